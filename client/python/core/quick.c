/* The calls that are made once a step. Each returns NotImplemented unless its handle is open and its arrays can be used
 * as they lie. Python then converts them or says what is wrong, and calls again. */
#include "client/python/core/core.h"

#include <stdlib.h>
#include <string.h>

#define FEW_ATOMS 128
#define UNFIT 1

/* The arrays of one call. */
struct views {
    Py_buffer items[3];
    int count;
};

/* A subclass may have units or a mask, so only a plain array will do. */
static const Py_buffer *view_of(struct views *views, PyObject *array, int flags)
{
    Py_buffer *view = &views->items[views->count];
    if (!Py_IS_TYPE(array, ndarray_type))
        return NULL;
    if (PyObject_GetBuffer(array, view, flags | PyBUF_ND | PyBUF_FORMAT) < 0) {
        PyErr_Clear();
        return NULL;
    }
    views->count++;
    return view;
}

/* Of shape (rows, 3), or for one row (3,). NumPy gives an array that is not aligned another format. */
static double *vectors_of(struct views *views, PyObject *array, Py_ssize_t rows, int flags)
{
    const Py_buffer *view = view_of(views, array, flags);
    bool fits = view && strcmp(view->format, "d") == 0 && (view->ndim == 1 || view->ndim == 2) &&
                view->shape[view->ndim - 1] == 3 && view->len == rows * (Py_ssize_t)sizeof(double[3]);
    return fits ? view->buf : NULL;
}

/* Returns as call_end() does, or UNFIT. `run` is called with no GIL. */
static int run_locked(PyObject *object, int (*run)(erg_handle *handle, void *subject), void *subject)
{
    struct resource *handle = (struct resource *)object;
    if (resource_lock(handle) < 0)
        return -1;
    int state = UNFIT;
    if (handle->pointer) {
        struct call call;
        call_begin(&call);
        handle->in_call = true;
        PyThreadState *thread = PyEval_SaveThread();
        int result = run(handle->pointer, subject);
        PyEval_RestoreThread(thread);
        handle->in_call = false;
        state = call_end(&call, result);
    }
    resource_unlock(handle);
    return state;
}

static void release(struct views *views)
{
    while (views->count)
        PyBuffer_Release(&views->items[--views->count]);
}

static PyObject *finish(struct views *views, int state, double answer)
{
    release(views);
    if (state == UNFIT)
        return Py_NewRef(Py_NotImplemented);
    return state < 0 ? NULL : PyFloat_FromDouble(answer);
}

struct frame {
    double *positions, *box, *forces, energy;
};

static int run_frame(erg_handle *handle, void *subject)
{
    struct frame *frame = subject;
    return erg_energy(handle, frame->positions, frame->box, &frame->energy, frame->forces);
}

/* energy(handle, atoms, positions, box, forces) */
static PyObject *energy(PyObject *Py_UNUSED(module), PyObject *const *given, Py_ssize_t Py_UNUSED(count))
{
    struct views views;
    struct frame frame = { 0 };
    Py_ssize_t atoms = PyLong_AsSsize_t(given[1]);
    views.count = 0;
    bool fits = (frame.positions = vectors_of(&views, given[2], atoms, 0)) &&
                (given[3] == Py_None || (frame.box = vectors_of(&views, given[3], 3, 0))) &&
                (given[4] == Py_None || (frame.forces = vectors_of(&views, given[4], atoms, PyBUF_WRITABLE)));
    int state = fits ? run_locked(given[0], run_frame, &frame) : UNFIT;
    return finish(&views, state, frame.energy);
}

/* Of shape (count, rows, 3). */
static double *frames_of(struct views *views, PyObject *array, Py_ssize_t count, Py_ssize_t rows)
{
    const Py_buffer *view = view_of(views, array, 0);
    bool fits = view && strcmp(view->format, "d") == 0 && view->ndim == 3 && view->shape[0] == count &&
                view->shape[1] == rows && view->shape[2] == 3;
    return fits ? view->buf : NULL;
}

static int run_request(erg_handle *handle, void *request)
{
    return erg_evaluate(handle, request);
}

/* energies(handle, atoms, positions, boxes, energies) */
static PyObject *energies(PyObject *Py_UNUSED(module), PyObject *const *given, Py_ssize_t Py_UNUSED(count))
{
    struct views views;
    struct erg_request request = { 0 };
    views.count = 0;
    const Py_buffer *out = view_of(&views, given[4], PyBUF_WRITABLE);
    const Py_ssize_t frames = out ? out->shape[0] : 0;
    bool fits = frames && (request.positions = frames_of(&views, given[2], frames, PyLong_AsSsize_t(given[1]))) &&
                (given[3] == Py_None || (request.boxes = frames_of(&views, given[3], frames, 3)));
    request.frames = (size_t)frames;
    request.energies = fits ? out->buf : NULL;
    return finish(&views, fits ? run_locked(given[0], run_request, &request) : UNFIT, 0);
}

/* -1 for anything but a Python int that could be an index. */
static int32_t index_of(PyObject *number)
{
    int overflow;
    long atom = PyLong_CheckExact(number) ? PyLong_AsLongAndOverflow(number, &overflow) : -1;
    return atom < 0 || atom > INT32_MAX ? -1 : (int32_t)atom;
}

static bool read_array_of_atoms(struct erg_move *move, int32_t few[FEW_ATOMS], const Py_buffer *view)
{
    if (!view || view->ndim != 1)
        return false;
    move->count = (size_t)view->shape[0];
    if (strcmp(view->format, "i") == 0) {
        move->atoms = view->buf;
        return true;
    }
    if (strcmp(view->format, "l") != 0 || move->count > FEW_ATOMS)
        return false;
    const long *atoms = view->buf;
    for (size_t k = 0; k < move->count; k++)
        if ((few[k] = (int32_t)atoms[k]) != atoms[k])
            return false;
    return true;
}

/* From one index, a list or tuple of a few, or an array. */
static bool read_atoms(struct erg_move *move, int32_t few[FEW_ATOMS], struct views *views, PyObject *atoms)
{
    move->atoms = few;
    move->count = 1;
    if (PyLong_CheckExact(atoms))
        return (few[0] = index_of(atoms)) >= 0;
    bool is_list = PyList_CheckExact(atoms);
    if (!is_list && !PyTuple_CheckExact(atoms))
        return read_array_of_atoms(move, few, view_of(views, atoms, 0));
    move->count = (size_t)Py_SIZE(atoms);
    for (size_t k = 0; k < move->count; k++)
        if (k == FEW_ATOMS || (few[k] = index_of((is_list ? PyList_GetItem : PyTuple_GetItem)(atoms, k))) < 0)
            return false;
    return true;
}

struct candidate {
    struct erg_move move;
    double change;
};

static int run_candidate(erg_handle *handle, void *subject)
{
    struct candidate *candidate = subject;
    return erg_trial(handle, &candidate->move, 1, &candidate->change);
}

/* trial(handle, atoms, positions) */
static PyObject *trial(PyObject *Py_UNUSED(module), PyObject *const *given, Py_ssize_t Py_UNUSED(count))
{
    struct views views;
    struct candidate candidate = { .move.kind = ERG_MOVE_ATOMS };
    int32_t few[FEW_ATOMS];
    views.count = 0;
    bool fits = read_atoms(&candidate.move, few, &views, given[1]) &&
                (candidate.move.positions = vectors_of(&views, given[2], candidate.move.count, 0));
    int state = fits ? run_locked(given[0], run_candidate, &candidate) : UNFIT;
    return finish(&views, state, candidate.change);
}

struct candidates {
    size_t count;
    struct erg_move *moves;
    double *changes;
};

static int run_candidates(erg_handle *handle, void *subject)
{
    const struct candidates *candidates = subject;
    return erg_trial(handle, candidates->moves, candidates->count, candidates->changes);
}

/* What a move points to. */
struct held {
    struct views views;
    int32_t few[FEW_ATOMS];
};

/* An index out of range is left to Python, which has its own kind of error for that. */
static bool read_move(struct erg_move *move, struct held *held, PyObject *pair, uint32_t atoms)
{
    *move = (struct erg_move){ .kind = ERG_MOVE_ATOMS };
    held->views.count = 0;
    bool fits = read_atoms(move, held->few, &held->views, PyTuple_GetItem(pair, 0)) &&
                (move->positions = vectors_of(&held->views, PyTuple_GetItem(pair, 1), (Py_ssize_t)move->count, 0));
    for (size_t k = 0; fits && k < move->count; k++)
        fits = (uint32_t)move->atoms[k] < atoms;
    return fits;
}

/* trials(handle, atoms, moves, changes), where each move is a tuple of atoms and positions */
static PyObject *trials(PyObject *Py_UNUSED(module), PyObject *const *given, Py_ssize_t Py_UNUSED(count))
{
    struct views views;
    views.count = 0;
    const Py_buffer *out = view_of(&views, given[3], PyBUF_WRITABLE);
    const size_t count = (size_t)PyList_Size(given[2]);
    struct candidates candidates = { count, reallocarray(NULL, count, sizeof(struct erg_move)), out ? out->buf : NULL };
    struct held *held = reallocarray(NULL, count, sizeof *held);
    bool fits = count && out && held && candidates.moves;
    size_t read = 0;
    for (; fits && read < count; read++)
        fits = read_move(&candidates.moves[read], &held[read], PyList_GetItem(given[2], (Py_ssize_t)read),
                         (uint32_t)index_of(given[1]));
    int state = fits ? run_locked(given[0], run_candidates, &candidates) : UNFIT;
    while (read)
        release(&held[--read].views);
    free(held);
    free(candidates.moves);
    return finish(&views, state, 0);
}

/* exchange(handle, sizes, molecule, positions): an insertion, or with no positions a deletion. `sizes` is a list of
 * each molecule's count of atoms. */
static PyObject *exchange(PyObject *Py_UNUSED(module), PyObject *const *given, Py_ssize_t Py_UNUSED(count))
{
    struct views views;
    int32_t molecule = index_of(given[2]);
    bool deletes = given[3] == Py_None;
    struct candidate candidate = { .move = { deletes ? ERG_MOVE_DELETE : ERG_MOVE_INSERT, .molecule = molecule } };
    views.count = 0;
    bool fits = molecule >= 0 && molecule < PyList_Size(given[1]) &&
                (deletes || (candidate.move.positions =
                                 vectors_of(&views, given[3], index_of(PyList_GetItem(given[1], molecule)), 0)));
    int state = fits ? run_locked(given[0], run_candidate, &candidate) : UNFIT;
    return finish(&views, state, candidate.change);
}

static int run_commit(erg_handle *handle, void *candidate)
{
    return erg_commit(handle, *(int32_t *)candidate);
}

/* commit(handle, candidate) */
static PyObject *commit(PyObject *Py_UNUSED(module), PyObject *const *given, Py_ssize_t Py_UNUSED(count))
{
    int32_t candidate = index_of(given[1]);
    int state = candidate < 0 ? UNFIT : run_locked(given[0], run_commit, &candidate);
    return state < 0 ? NULL : Py_NewRef(state == UNFIT ? Py_NotImplemented : Py_None);
}

PyMethodDef quick_functions[] = {
    { "energy", FASTCALL(energy) },
    { "energies", FASTCALL(energies) },
    { "trial", FASTCALL(trial) },
    { "trials", FASTCALL(trials) },
    { "exchange", FASTCALL(exchange) },
    { "commit", FASTCALL(commit) },
    { 0 },
};
