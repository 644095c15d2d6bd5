/* The module. liberg is linked into it, and the package finds erg.h's functions there with ctypes. */
#include "client/python/core/core.h"

#include <stdlib.h>

PyTypeObject *ndarray_type;

static int add_address(PyObject *module, const char *name, void *function)
{
    return PyModule_AddIntConstant(module, name, (long)(uintptr_t)function);
}

ERG_API PyObject *PyInit__core(void)
{
    static PyModuleDef definition = { PyModuleDef_HEAD_INIT, "erg._core", .m_size = -1, .m_methods = call_functions };
    PyObject *numpy = PyImport_ImportModule("numpy");
    ndarray_type = numpy ? (PyTypeObject *)PyObject_GetAttrString(numpy, "ndarray") : NULL;
    Py_XDECREF(numpy);
    PyObject *module = ndarray_type && resource_type_init() == 0 ? PyModule_Create(&definition) : NULL;
    if (module && (PyModule_AddFunctions(module, quick_functions) < 0 || PyModule_AddType(module, resource_type) < 0 ||
                   add_address(module, "RELAY_SHARE", relay_share) < 0 ||
                   add_address(module, "RELAY_PART", relay_part) < 0 || add_address(module, "FREE", free) < 0))
        Py_CLEAR(module);
    return module;
}
