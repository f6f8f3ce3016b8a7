/* The library's handles as capsules, which close them, and their reports. */
#include "native.h"

#include <string.h>

static const char names[][16] = {
    [BATCH] = "perch_batch", [DATASET] = "perch_dataset", [GRAPH] = "perch_graph",
    [JOB] = "perch_job",     [LOADER] = "perch_loader",   [RUNTIME] = "perch_runtime",
    [TAPE] = "perch_tape"};

static void close_handle(handle_kind kind, void *handle)
{
    switch (kind) {
    case BATCH:
        perch_batch_release(handle, NULL);
        break;
    case DATASET:
        perch_dataset_close(handle);
        break;
    case GRAPH:
        WITHOUT_GIL(perch_graph_close(handle));
        break;
    case JOB:
        perch_job_free(handle);
        break;
    case LOADER:
        WITHOUT_GIL(perch_loader_close(handle));
        break;
    case RUNTIME:
        WITHOUT_GIL(perch_close(handle));
        break;
    case TAPE:
        perch_tape_free(handle);
        break;
    }
}

/* Of a capsule that was made here, whose name is one of `names` itself. */
static handle_kind kind_of(PyObject *capsule)
{
    const char *name = PyCapsule_GetName(capsule);
    handle_kind kind = BATCH;
    while (kind < TAPE && names[kind] != name)
        kind++;
    return kind;
}

static void destroy(PyObject *capsule)
{
    const handle_kind kind = kind_of(capsule);
    close_handle(kind, PyCapsule_GetPointer(capsule, names[kind]));
    Py_XDECREF((PyObject *)PyCapsule_GetContext(capsule));
}

PyObject *handle_unless_raised(perch_status status, const perch_error *err, handle_kind kind,
                               void *made, PyObject *needed)
{
    PyObject *capsule = NULL;
    if (!raised(status, err))
        capsule = made ? PyCapsule_New(made, names[kind], destroy) : Py_NewRef(Py_None);
    if (made && capsule)
        PyCapsule_SetContext(capsule, Py_XNewRef(needed));
    else if (made)
        close_handle(kind, made);
    return capsule;
}

static int unwrap(PyObject *capsule, handle_kind kind, void *out)
{
    void *handle = capsule == Py_None ? NULL : PyCapsule_GetPointer(capsule, names[kind]);
    memcpy(out, &handle, sizeof handle);
    return handle || capsule == Py_None;
}

#define CONVERTER(name, kind)                                                                      \
    int name(PyObject *capsule, void *out)                                                         \
    {                                                                                              \
        return unwrap(capsule, kind, out);                                                         \
    }
CONVERTER(as_batch, BATCH)
CONVERTER(as_dataset, DATASET)
CONVERTER(as_graph, GRAPH)
CONVERTER(as_job, JOB)
CONVERTER(as_loader, LOADER)
CONVERTER(as_runtime, RUNTIME)
CONVERTER(as_tape, TAPE)

static perch_status describe(handle_kind kind, void *handle, char **json, perch_error *err)
{
    switch (kind) {
    case DATASET:
        return perch_dataset_describe(handle, json, err);
    case GRAPH:
        return perch_graph_report(handle, json, err);
    case JOB:
        return perch_job_describe(handle, json, err);
    case LOADER:
        return perch_loader_report(handle, json, err);
    default:
        return perch_runtime_report(kind == RUNTIME ? handle : NULL, json, err);
    }
}

FUNCTION(report)
{
    PyObject *capsule;
    void *handle;
    char *json = NULL;
    perch_error err;
    if (!PyArg_ParseTuple(args, "O!", &PyCapsule_Type, &capsule) ||
        !unwrap(capsule, kind_of(capsule), &handle))
        return NULL;
    const perch_status status = describe(kind_of(capsule), handle, &json, &err);
    return report_unless_raised(status, json, &err);
}

PyMethodDef handle_functions[] = {EXPORT(report), {0}};
