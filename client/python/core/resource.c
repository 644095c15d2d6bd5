/* The type Resource. Its lock is re-entrant, so that Python can hold it around several calls. */
#include "client/python/core/core.h"

#include "protocol/deadline.h"

#define SIGNAL_INTERVAL_MS 20

PyTypeObject *resource_type;

static unsigned forks;
static pthread_t forker;

static void note_fork(void)
{
    forks++;
    forker = pthread_self();
}

/* No other thread lives on in a child. What one of them was changing is left alone for good. */
static void claim_after_fork(struct resource *self)
{
    self->forks = forks;
    if (self->depth && pthread_equal(self->owner, forker))
        return;
    if (self->in_call && self->fragile)
        self->pointer = NULL;
    self->depth = 0;
    self->in_call = false;
    sem_init(&self->turn, 0, 1);
}

static int await_turn(struct resource *self)
{
    for (;;) {
        struct timespec until = erg__timespec(erg__deadline(SIGNAL_INTERVAL_MS));
        PyThreadState *thread = PyEval_SaveThread();
        bool taken = sem_clockwait(&self->turn, CLOCK_MONOTONIC, &until) == 0;
        PyEval_RestoreThread(thread);
        if (taken)
            return 0;
        if (PyErr_CheckSignals() < 0)
            return -1;
    }
}

int resource_lock(struct resource *self)
{
    if (self->forks != forks)
        claim_after_fork(self);
    bool ours = self->depth && pthread_equal(self->owner, pthread_self());
    if (ours && self->in_call) {
        PyErr_SetString(PyExc_RuntimeError, "this object is in the middle of a call, so neither a callback nor a "
                                            "signal's handler can use it");
        return -1;
    }
    if (!ours && sem_trywait(&self->turn) < 0 && await_turn(self) < 0)
        return -1;
    self->owner = pthread_self();
    self->depth++;
    return 0;
}

void resource_unlock(struct resource *self)
{
    if (!--self->depth)
        sem_post(&self->turn);
}

static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    PyObject *address;
    int fragile = 0;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O|$p", (char *[]){ "release", "fragile", NULL }, &address,
                                     &fragile))
        return NULL;
    void *release = PyLong_AsVoidPtr(address);
    struct resource *self = PyErr_Occurred() ? NULL : (struct resource *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    self->release = (void (*)(void *))release;
    self->fragile = fragile;
    self->forks = forks;
    sem_init(&self->turn, 0, 1);
    return &self->head;
}

static void replace_pointer(struct resource *self, void *pointer)
{
    if (self->pointer)
        self->release(self->pointer);
    self->pointer = pointer;
}

static void destroy(struct resource *self)
{
    PyTypeObject *type = Py_TYPE(&self->head);
    if (self->forks != forks)
        claim_after_fork(self);
    replace_pointer(self, NULL);
    sem_destroy(&self->turn);
    PyObject_Free(self);
    Py_DECREF(type);
}

static PyObject *enter(struct resource *self, PyObject *Py_UNUSED(nothing))
{
    return resource_lock(self) < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *leave(struct resource *self, PyObject *Py_UNUSED(exception))
{
    resource_unlock(self);
    return Py_NewRef(Py_None);
}

static PyObject *replace(struct resource *self, PyObject *from)
{
    if (resource_lock(self) < 0)
        return NULL;
    struct resource *other = Py_IS_TYPE(from, resource_type) ? (struct resource *)from : NULL;
    replace_pointer(self, other ? other->pointer : NULL);
    if (other)
        other->pointer = NULL;
    resource_unlock(self);
    return Py_NewRef(Py_None);
}

static PyObject *get_pointer(struct resource *self, void *Py_UNUSED(closure))
{
    return PyLong_FromVoidPtr(self->pointer);
}

static PyObject *get_slot(struct resource *self, void *Py_UNUSED(closure))
{
    return PyLong_FromVoidPtr(&self->pointer);
}

int resource_type_init(void)
{
    static PyMethodDef methods[] = {
        { "__enter__", (PyCFunction)enter, METH_NOARGS, NULL },
        { "__exit__", (PyCFunction)leave, METH_VARARGS, NULL },
        { "replace", (PyCFunction)replace, METH_O, NULL },
        { 0 },
    };
    static PyGetSetDef properties[] = {
        { .name = "pointer", .get = (getter)get_pointer },
        { .name = "slot", .get = (getter)get_slot },
        { 0 },
    };
    static PyType_Slot slots[] = {
        { Py_tp_new, create },
        { Py_tp_dealloc, destroy },
        { Py_tp_methods, methods },
        { Py_tp_getset, properties },
        { 0 },
    };
    static PyType_Spec spec = { "erg._core.Resource", sizeof(struct resource), 0, Py_TPFLAGS_DEFAULT, slots };
    pthread_atfork(NULL, NULL, note_fork);
    resource_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return resource_type ? 0 : -1;
}
