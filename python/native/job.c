/* <perch/job.h>, and opening a job. */
#include "native.h"

FUNCTION(job_create)
{
    perch_job *job = NULL;
    perch_error err;
    if (!PyArg_ParseTuple(args, ""))
        return NULL;
    const perch_status status = perch_job_create(&job, &err);
    return handle_unless_raised(status, &err, JOB, job, NULL);
}

FUNCTION(job_read)
{
    perch_job *job;
    const char *path;
    perch_error err;
    if (!PyArg_ParseTuple(args, "O&y", as_job, &job, &path))
        return NULL;
    return none_unless_raised(perch_job_read(job, path, &err), &err);
}

FUNCTION(job_set)
{
    perch_job *job;
    const char *key;
    const char *value;
    perch_error err;
    if (!PyArg_ParseTuple(args, "O&ss", as_job, &job, &key, &value))
        return NULL;
    return none_unless_raised(perch_job_set(job, key, value, &err), &err);
}

FUNCTION(job_open_dataset)
{
    perch_job *job;
    perch_dataset *dataset = NULL;
    perch_error err;
    perch_status status;
    if (!PyArg_ParseTuple(args, "O&", as_job, &job))
        return NULL;
    WITHOUT_GIL(status = perch_job_open_dataset(job, &dataset, &err));
    return handle_unless_raised(status, &err, DATASET, dataset, NULL);
}

/* The arguments stay alive with the runtime: the dataset's arrays, and the job's group. */
FUNCTION(runtime_open)
{
    perch_job *job;
    perch_dataset *dataset;
    PyObject *group;
    perch_runtime *runtime = NULL;
    perch_error err;
    perch_status status;
    if (!PyArg_ParseTuple(args, "O&O&O", as_job, &job, as_dataset, &dataset, &group))
        return NULL;
    catch_bus_errors();
    WITHOUT_GIL(status = perch_open(job, dataset, &python_observer, &runtime, &err));
    if (runtime && PyErr_Occurred())
        perch_abandon(runtime, "it was interrupted");
    return handle_unless_raised(status, &err, RUNTIME, runtime, args);
}

FUNCTION(runtime_gpus)
{
    perch_runtime *runtime;
    if (!PyArg_ParseTuple(args, "O&", as_runtime, &runtime))
        return NULL;
    Py_ssize_t count = 0;
    while (perch_runtime_device_at(runtime, (size_t)count))
        count++;
    PyObject *gpus = PyTuple_New(count);
    for (Py_ssize_t i = 0; gpus && i < count; i++) {
        PyObject *gpu = PyLong_FromLong(gpu_of(*perch_runtime_device_at(runtime, (size_t)i)));
        if (!gpu || PyTuple_SetItem(gpus, i, gpu) < 0)
            Py_CLEAR(gpus);
    }
    return gpus;
}

PyMethodDef job_functions[] = {EXPORT(job_create),
                               EXPORT(job_read),
                               EXPORT(job_set),
                               EXPORT(job_open_dataset),
                               EXPORT(runtime_open),
                               EXPORT(runtime_gpus),
                               {0}};
