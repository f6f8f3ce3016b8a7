/* Sampling, gathering and loaders. */
#include "native.h"

/* A perch._requests.Request, and the buffers that it points into. */
typedef struct request {
    perch_sample_request asked;
    perch_array times;
    Py_buffer roots, destinations, fanout;
} request;

/* Unless this fails, call request_release. */
static bool request_parse(PyObject *tuple, request *out)
{
    perch_sample_request *asked = &out->asked;
    int by_type;
    int with_tables;
    *asked = (perch_sample_request){sizeof *asked};
    if (!PyArg_ParseTuple(tuple, "z*(KLL)z*O&zz*ippz", &out->roots, &asked->key.seed,
                          &asked->key.epoch, &asked->key.batch, &out->destinations, as_array,
                          &out->times, &asked->root_type, &out->fanout, &asked->hops, &by_type,
                          &with_tables, &asked->split))
        return false;
    asked->roots = out->roots.buf;
    asked->root_count = out->roots.len / (Py_ssize_t)sizeof(int64_t);
    asked->destinations = out->destinations.buf;
    asked->times = out->times.ndim ? &out->times : NULL;
    asked->fanout = out->fanout.buf;
    asked->fanout_by_type = by_type;
    asked->omit_tables = !with_tables;
    return true;
}

static void request_release(request *parsed)
{
    PyBuffer_Release(&parsed->roots);
    PyBuffer_Release(&parsed->destinations);
    PyBuffer_Release(&parsed->fanout);
}

FUNCTION(sample)
{
    perch_runtime *runtime;
    PyObject *tuple;
    int gpu;
    request parsed;
    if (!PyArg_ParseTuple(args, "O&Oi", as_runtime, &runtime, &tuple, &gpu) ||
        !request_parse(tuple, &parsed))
        return NULL;
    const perch_device device = device_of(gpu);
    perch_batch *batch = NULL;
    perch_error err;
    perch_status status;
    parsed.asked.device = &device;
    WITHOUT_GIL(status = perch_sample(runtime, &parsed.asked, &batch, &err));
    request_release(&parsed);
    return handle_unless_raised(status, &err, BATCH, batch, NULL);
}

FUNCTION(gather)
{
    perch_runtime *runtime;
    const char *table;
    perch_array ids;
    perch_array out;
    void *stream;
    perch_error err;
    perch_status status;
    if (!PyArg_ParseTuple(args, "O&sO&O&O&", as_runtime, &runtime, &table, as_array, &ids, as_array,
                          &out, as_address, &stream))
        return NULL;
    void *rows = (void *)out.data;
    const size_t bytes = (size_t)(out.shape[0] * out.shape[1]) * perch_dtype_size(out.dtype);
    if (ids.device.kind == PERCH_CUDA)
        WITHOUT_GIL(status = perch_gather_on_gpu(runtime, table, &ids, rows, bytes, stream, &err));
    else
        WITHOUT_GIL(status =
                        perch_gather(runtime, table, ids.data, ids.shape[0], rows, bytes, &err));
    return none_unless_raised(status, &err);
}

FUNCTION(loader_open)
{
    perch_runtime *runtime;
    perch_loader_options options = {sizeof options};
    PyObject *gpu;
    int with_tables;
    int on_request;
    if (!PyArg_ParseTuple(args, "O&(LL)LLiiOpp", as_runtime, &runtime, &options.start_epoch,
                          &options.start_batch, &options.epochs, &options.batches, &options.rank,
                          &options.ranks, &gpu, &with_tables, &on_request))
        return NULL;
    const perch_device device = device_of(gpu == Py_None ? -1 : (int)PyLong_AsLong(gpu));
    if (PyErr_Occurred())
        return NULL;
    options.device = gpu == Py_None ? NULL : &device;
    options.omit_tables = !with_tables;
    options.on_request = on_request;
    perch_loader *loader = NULL;
    perch_error err;
    perch_status status;
    WITHOUT_GIL(status = perch_loader_open(runtime, &options, &loader, &err));
    return handle_unless_raised(status, &err, LOADER, loader, args);
}

FUNCTION(loader_submit)
{
    perch_loader *loader;
    PyObject *tuple;
    request parsed;
    perch_error err;
    if (!PyArg_ParseTuple(args, "O&O", as_loader, &loader, &tuple) ||
        !request_parse(tuple, &parsed))
        return NULL;
    const perch_status status = perch_loader_submit(loader, &parsed.asked, &err);
    request_release(&parsed);
    return none_unless_raised(status, &err);
}

/* The batch, None after the last, or False if it is not ready in time. */
FUNCTION(loader_next)
{
    perch_loader *loader;
    double seconds;
    perch_batch *batch = NULL;
    bool ready = false;
    perch_error err;
    if (!PyArg_ParseTuple(args, "O&d", as_loader, &loader, &seconds))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    perch_status status = perch_loader_wait(loader, seconds, &ready, &err);
    if (ready)
        status = perch_loader_next(loader, &batch, &err);
    PyEval_RestoreThread(thread);
    if (status == PERCH_OK && !ready)
        return Py_NewRef(Py_False);
    return handle_unless_raised(status, &err, BATCH, batch, NULL);
}

FUNCTION(loader_batches_per_epoch)
{
    perch_loader *loader;
    if (!PyArg_ParseTuple(args, "O&", as_loader, &loader))
        return NULL;
    return PyLong_FromLongLong(perch_loader_batches_per_epoch(loader));
}

PyMethodDef sampling_functions[] = {EXPORT(sample),
                                    EXPORT(gather),
                                    EXPORT(loader_open),
                                    EXPORT(loader_submit),
                                    EXPORT(loader_next),
                                    EXPORT(loader_batches_per_epoch),
                                    {0}};
