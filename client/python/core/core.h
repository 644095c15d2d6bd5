/* erg._core: what the Python package cannot do quickly or safely by itself. resource.c owns and locks liberg's objects,
 * call.c makes any call interruptible, and quick.c has the calls whose microseconds count.
 *
 * Everything here runs with the GIL unless it says otherwise. Only the stable ABI is used, and
 * no Py_RETURN_NONE: in the headers of Python 3.12 that takes no reference, which 3.11 needs. */
#ifndef ERG_PYTHON_CORE_H
#define ERG_PYTHON_CORE_H

#define Py_LIMITED_API 0x030b0000
#include <Python.h>

#include "erg.h"
#include "protocol/base.h"

#include <pthread.h>
#include <semaphore.h>

/* One object of liberg's, and the lock that keeps it to one thread at a time. */
struct resource {
    PyObject head;
    void *pointer; /* NULL before it is made, and once it is closed */
    void (*release)(void *pointer);
    int fragile; /* Calls change it, so a child that is forked in the middle of one cannot use it. */
    sem_t turn;
    pthread_t owner;
    unsigned depth, forks;
    bool in_call;
};

extern PyTypeObject *resource_type;
int resource_type_init(void);
/* Returns -1 with an exception if a signal's handler raises one, or if this thread is inside a call on the object. */
int resource_lock(struct resource *self);
void resource_unlock(struct resource *self);

/* A call of liberg under way. A callback may begin another. */
struct call {
    struct call *outer;
    /* Callbacks take the GIL by this. PyGILState_Ensure() would crash a thread that has outlived the interpreter. */
    PyThreadState *thread;
    PyObject *type, *value, *traceback; /* what a callback has raised */
    bool interrupted;
};

void call_begin(struct call *call);
/* Returns 0, or -1 with an exception: a callback's, or the library's if `result` is negative. */
int call_end(struct call *call, long result);
/* For struct erg_watcher and erg_contacts_in_place(), with no GIL. `callable` is a borrowed Python object. */
int relay_share(void *callable, double share_done);
int relay_part(void *callable, const struct erg_contact_part *part);

extern PyTypeObject *ndarray_type;
extern PyMethodDef call_functions[], quick_functions[];

#define FASTCALL(function) (PyCFunction)(void (*)(void))(function), METH_FASTCALL, NULL

#endif
