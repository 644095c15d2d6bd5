/* Any call of liberg: with its objects locked, open to signals, and with its failure turned into an exception. */
#include "client/python/core/core.h"

#include <string.h>
#include <unistd.h>

static _Thread_local struct call *current;

/* The exception must wait, since ctypes may lie between here and call_end(). */
static void keep_exception(struct call *call)
{
    Py_CLEAR(call->type);
    Py_CLEAR(call->value);
    Py_CLEAR(call->traceback);
    PyErr_Fetch(&call->type, &call->value, &call->traceback);
}

/* Python handles signals only on the main thread, so no other need queue for the GIL. */
static int check_signals(void *context)
{
    struct call *call = context;
    if (call->interrupted || gettid() != getpid())
        return call->interrupted;
    PyGILState_STATE gil = PyGILState_Ensure();
    call->interrupted = PyErr_CheckSignals() < 0;
    if (call->interrupted)
        keep_exception(call);
    PyGILState_Release(gil);
    return call->interrupted;
}

int relay_share(void *callable, double share_done)
{
    PyEval_RestoreThread(current->thread);
    if (!current->type)
        Py_XDECREF(PyObject_CallFunction(callable, "d", share_done));
    if (PyErr_Occurred())
        keep_exception(current);
    PyEval_SaveThread();
    return current->type != NULL;
}

int relay_part(void *callable, const struct erg_contact_part *part)
{
    PyEval_RestoreThread(current->thread);
    Py_XDECREF(PyObject_CallFunction(callable, "K", (unsigned long long)(uintptr_t)part));
    if (PyErr_Occurred())
        keep_exception(current);
    PyEval_SaveThread();
    return current->type != NULL;
}

void call_begin(struct call *call)
{
    *call = (struct call){ .outer = current, .thread = PyThreadState_Get() };
    current = call;
    erg_set_interrupt(check_signals, call);
}

static void raise_error(long code)
{
    PyObject *message = PyBytes_FromString(erg_message());
    /* A signal may be why a read has failed. */
    PyObject *errors = message && PyErr_CheckSignals() == 0 ? PyImport_ImportModule("erg._errors") : NULL;
    PyObject *error = errors ? PyObject_CallMethod(errors, "from_code", "lO", code, message) : NULL;
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    Py_XDECREF(errors);
    Py_XDECREF(message);
}

int call_end(struct call *call, long result)
{
    current = call->outer;
    erg_set_interrupt(current ? check_signals : NULL, current);
    if (call->type) {
        PyErr_Restore(call->type, call->value, call->traceback);
        return -1;
    }
    if (result < 0)
        raise_error(result);
    return result < 0 ? -1 : 0;
}

/* Of an array that the caller keeps alive. NULL comes with an exception. */
static void *items_of(PyObject *array)
{
    Py_buffer view;
    if (PyObject_GetBuffer(array, &view, PyBUF_SIMPLE) < 0)
        return NULL;
    PyBuffer_Release(&view);
    return view.buf;
}

static PyObject *address(PyObject *Py_UNUSED(module), PyObject *array)
{
    void *items = items_of(array);
    return !items && PyErr_Occurred() ? NULL : PyLong_FromVoidPtr(items);
}

/* split_contacts(part, first, pairs, distances, energies). NumPy is several times as slow at copying fields. */
static PyObject *split_contacts(PyObject *Py_UNUSED(module), PyObject *const *given, Py_ssize_t Py_UNUSED(count))
{
    const struct erg_contact_part *part = PyLong_AsVoidPtr(given[0]);
    const size_t first = PyLong_AsSize_t(given[1]);
    int32_t(*pairs)[2] = items_of(given[2]);
    double *distances = items_of(given[3]), *energies = part->energies ? items_of(given[4]) : NULL;
    if (!pairs || !distances || PyErr_Occurred())
        return NULL;
    for (size_t k = 0; k < part->count; k++) {
        memcpy(pairs[first + k], &part->pairs[k], sizeof *pairs);
        distances[first + k] = part->pairs[k].distance;
    }
    if (energies)
        memcpy(energies + first, part->energies, part->count * sizeof *energies);
    return Py_NewRef(Py_None);
}

/* A resource stays locked if this succeeds. */
static PyObject *take_argument(PyObject *argument)
{
    if (Py_IS_TYPE(argument, ndarray_type))
        return address(NULL, argument);
    if (!Py_IS_TYPE(argument, resource_type))
        return Py_NewRef(argument);
    struct resource *resource = (struct resource *)argument;
    if (resource_lock(resource) < 0)
        return NULL;
    PyObject *pointer = resource->pointer ? PyLong_FromVoidPtr(resource->pointer)
                                          : PyErr_Format(PyExc_ValueError, "this object has been closed");
    resource->in_call = pointer != NULL;
    if (!pointer)
        resource_unlock(resource);
    return pointer;
}

static void give_back(PyObject *argument)
{
    if (!Py_IS_TYPE(argument, resource_type))
        return;
    ((struct resource *)argument)->in_call = false;
    resource_unlock((struct resource *)argument);
}

static PyObject *call_with(PyObject *function, PyObject *arguments)
{
    struct call call;
    call_begin(&call);
    PyObject *result = PyObject_Call(function, arguments, NULL);
    if (call_end(&call, result && PyLong_Check(result) ? PyLong_AsLong(result) : 0) < 0)
        Py_CLEAR(result);
    return result;
}

/* call(function, *arguments) */
static PyObject *call(PyObject *Py_UNUSED(module), PyObject *const *given, Py_ssize_t count)
{
    PyObject *arguments = PyTuple_New(count - 1), *argument = arguments;
    Py_ssize_t taken = 0;
    while (argument && taken < count - 1 && (argument = take_argument(given[1 + taken])))
        PyTuple_SetItem(arguments, taken++, argument);
    PyObject *result = argument ? call_with(given[0], arguments) : NULL;
    for (; taken; taken--)
        give_back(given[taken]);
    Py_XDECREF(arguments);
    return result;
}

/* call_and_keep(kept, news, function, *arguments). In Python, Ctrl-C could come between the call and the update. */
static PyObject *call_and_keep(PyObject *module, PyObject *const *given, Py_ssize_t count)
{
    PyObject *result = call(module, given + 2, count - 2);
    if (result && PyDict_Update(given[0], given[1]) < 0)
        Py_CLEAR(result);
    return result;
}

PyMethodDef call_functions[] = {
    { "call", FASTCALL(call) },
    { "call_and_keep", FASTCALL(call_and_keep) },
    { "split_contacts", FASTCALL(split_contacts) },
    { "address", address, METH_O, NULL },
    { 0 },
};
