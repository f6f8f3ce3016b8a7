#include "native.h"

#include <perch/signals.h>

void catch_bus_errors(void)
{
    perch_catch_bus_errors();
}

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "perch._native"};

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
    PyMethodDef *const tables[] = {batch_functions,   dataset_functions, graph_functions,
                                   group_functions,   handle_functions,  job_functions,
                                   sampling_functions};
    PyObject *module = PyModule_Create(&definition);
    bool failed = !module || PyModule_AddStringConstant(module, "version", perch_version()) < 0 ||
                  PyModule_AddIntConstant(module, "draws_version", perch_draws_version()) < 0;
    for (size_t i = 0; !failed && i < sizeof tables / sizeof(PyMethodDef *); i++)
        failed = PyModule_AddFunctions(module, tables[i]) < 0;
    if (failed)
        Py_CLEAR(module);
    return module;
}
