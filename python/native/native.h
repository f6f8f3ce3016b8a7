/* perch._native: the C API as functions over capsules, on Python's stable ABI. It is private to the
 * package, and trusts the addresses that it is given. Calls that may take long release the GIL. */
#ifndef PERCH_PYTHON_NATIVE_H
#define PERCH_PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <perch/perch.h>

extern PyMethodDef batch_functions[];
extern PyMethodDef dataset_functions[];
extern PyMethodDef graph_functions[];
extern PyMethodDef group_functions[];
extern PyMethodDef handle_functions[];
extern PyMethodDef job_functions[];
extern PyMethodDef sampling_functions[];

/* Do not use Py_RETURN_NONE and its like: the headers of Python 3.12 make them skip a reference
 * that 3.11 needs. */

/* Starts one of those functions. */
#define FUNCTION(name) static PyObject *name(PyObject *Py_UNUSED(module), PyObject *args)
#define EXPORT(name)                                                                               \
    {                                                                                              \
#name, name, METH_VARARGS, NULL                                                            \
    }

#define WITHOUT_GIL(statement)                                                                     \
    do {                                                                                           \
        PyThreadState *saved_thread = PyEval_SaveThread();                                         \
        statement;                                                                                 \
        PyEval_RestoreThread(saved_thread);                                                        \
    } while (0)

/* Whether a call went wrong, in which case an exception is now set. One that a callback raised
 * comes before the library's own. */
bool raised(perch_status status, const perch_error *err);
PyObject *none_unless_raised(perch_status status, const perch_error *err);

/* Parses `json`, and frees it. */
PyObject *report_unless_raised(perch_status status, char *json, const perch_error *err);

/* Brackets a callback's use of Python. The first exception of any callback stays set on the calling
 * thread, for raised() to find. */
typedef struct callback_state {
    PyGILState_STATE gil;
    PyObject *type, *value, *traceback;
} callback_state;
callback_state enter_python(void);

/* Returns whether an exception is pending. */
bool leave_python(callback_state state);

/* Logs through the logger "perch", and cancels a call when a signal's handler raises. */
extern const perch_observer python_observer;

typedef enum handle_kind { BATCH, DATASET, GRAPH, JOB, LOADER, RUNTIME, TAPE } handle_kind;

/* Wraps what a call made, unless it raised. The capsule closes it, and until then keeps `needed`
 * alive, which may be NULL. A call's arguments hold their capsules, so no thread can close what
 * another is using. */
PyObject *handle_unless_raised(perch_status status, const perch_error *err, handle_kind kind,
                               void *made, PyObject *needed);

/* Converters for "O&". None is NULL, which the library refuses or allows as it sees fit. */
int as_batch(PyObject *capsule, void *out);
int as_dataset(PyObject *capsule, void *out);
int as_graph(PyObject *capsule, void *out);
int as_job(PyObject *capsule, void *out);
int as_loader(PyObject *capsule, void *out);
int as_runtime(PyObject *capsule, void *out);
int as_tape(PyObject *capsule, void *out);
int as_address(PyObject *number, void *out);

/* A perch_array from a perch._views.View; a zeroed one from None. */
int as_array(PyObject *view, void *out);

/* Python numbers the GPUs from 0, and calls the CPU -1. */
static inline perch_device device_of(int gpu)
{
    return gpu < 0 ? (perch_device){PERCH_CPU, 0} : (perch_device){PERCH_CUDA, gpu};
}

static inline int gpu_of(perch_device device)
{
    return device.kind == PERCH_CUDA ? device.index : -1;
}

/* (address, dtype, shape, gpu) */
PyObject *describe_array(const perch_array *array);

/* Before files are opened, each time, since faulthandler may have been enabled meanwhile. */
void catch_bus_errors(void);

#endif
