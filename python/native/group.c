/* <perch/group.h>, with the collectives of a perch.Group. */
#include "native.h"

#include <stdio.h>
#include <stdlib.h>

#define PATIENCE "perch_patience"

/* Ends a callback. `outcome` is None, or the status and the message of a failure, or NULL after an
 * exception, which the caller of the library then gets in place of this status. */
static perch_status conclude(PyObject *outcome, callback_state state, perch_error *err)
{
    int status = PERCH_OK;
    const char *message = "";
    if (!outcome || (outcome != Py_None && !PyArg_ParseTuple(outcome, "is", &status, &message))) {
        status = PERCH_ECANCELLED;
        message = "a collective was interrupted";
    }
    if (status != PERCH_OK) {
        err->status = (perch_status)status;
        snprintf(err->message, sizeof err->message, "%s", message);
    }
    Py_XDECREF(outcome);
    leave_python(state);
    return (perch_status)status;
}

static PyObject *memory_at(const void *address, size_t bytes, int access)
{
    return PyMemoryView_FromMemory((char *)address, (Py_ssize_t)bytes, access);
}

static size_t ranks_of(PyObject *group)
{
    PyObject *number = PyObject_GetAttrString(group, "ranks");
    const size_t ranks = number ? PyLong_AsSize_t(number) : 0;
    Py_XDECREF(number);
    return ranks;
}

static perch_status all_gather(void *group, const void *mine, size_t bytes, void *all,
                               const perch_patience *patience, perch_error *err)
{
    const callback_state state = enter_python();
    const size_t ranks = ranks_of(group);
    if (PyErr_Occurred())
        return conclude(NULL, state, err);
    PyObject *outcome =
        PyObject_CallMethod(group, "_gather", "NNN", memory_at(mine, bytes, PyBUF_READ),
                            memory_at(all, ranks * bytes, PyBUF_WRITE),
                            PyCapsule_New((void *)patience, PATIENCE, NULL));
    return conclude(outcome, state, err);
}

static perch_status all_reduce(void *group, void *values, size_t count, perch_dtype dtype,
                               perch_combine how, const perch_patience *patience, perch_error *err)
{
    const callback_state state = enter_python();
    PyObject *outcome = PyObject_CallMethod(
        group, "_reduce", "NiiN", memory_at(values, count * perch_dtype_size(dtype), PyBUF_WRITE),
        (int)dtype, (int)how, PyCapsule_New((void *)patience, PATIENCE, NULL));
    return conclude(outcome, state, err);
}

/* The caller keeps the group alive. */
FUNCTION(job_set_group)
{
    perch_job *job;
    perch_group group = {sizeof group, .all_gather = all_gather, .all_reduce = all_reduce};
    perch_error err;
    if (!PyArg_ParseTuple(args, "O&Oii", as_job, &job, &group.context, &group.rank, &group.ranks))
        return NULL;
    return none_unless_raised(perch_job_set_group(job, &group, &err), &err);
}

FUNCTION(check_patience)
{
    PyObject *capsule;
    perch_error err;
    if (!PyArg_ParseTuple(args, "O", &capsule))
        return NULL;
    const perch_patience *patience = PyCapsule_GetPointer(capsule, PATIENCE);
    return patience ? none_unless_raised(patience->check(patience->context, &err), &err) : NULL;
}

FUNCTION(abandon)
{
    perch_runtime *runtime;
    const char *why;
    if (!PyArg_ParseTuple(args, "O&y", as_runtime, &runtime, &why))
        return NULL;
    WITHOUT_GIL(perch_abandon(runtime, why));
    return Py_NewRef(Py_None);
}

FUNCTION(leave)
{
    perch_runtime *runtime;
    perch_error err;
    perch_status status;
    if (!PyArg_ParseTuple(args, "O&", as_runtime, &runtime))
        return NULL;
    WITHOUT_GIL(status = perch_leave(runtime, &err));
    return none_unless_raised(status, &err);
}

/* It needs no interpreter, which may be gone. `list` ends with NULL, and is freed. */
static void leave_all(int status, void *list)
{
    char why[32];
    snprintf(why, sizeof why, "it exited with status %d", status);
    for (perch_runtime **each = list; status != 0 && *each; each++)
        perch_abandon(*each, why);
    perch_error err;
    for (perch_runtime **each = list; *each; each++)
        if (perch_leave(*each, &err) == PERCH_EPEER && status == 0)
            fprintf(stderr, "perch: %s\n", err.message);
    free(list);
}

static perch_runtime **list_runtimes(PyObject *capsules)
{
    const Py_ssize_t count = PyTuple_Size(capsules);
    perch_runtime **list = count < 0 ? NULL : calloc((size_t)count + 1, sizeof(perch_runtime *));
    for (Py_ssize_t i = 0; list && i < count; i++)
        if (!as_runtime(PyTuple_GetItem(capsules, i), &list[i])) {
            free(list);
            return NULL;
        }
    if (!list && !PyErr_Occurred())
        PyErr_NoMemory();
    return list;
}

FUNCTION(leave_with_status)
{
    PyObject *capsules;
    int status;
    perch_runtime **list;
    if (!PyArg_ParseTuple(args, "Oi", &capsules, &status) || !(list = list_runtimes(capsules)))
        return NULL;
    WITHOUT_GIL(leave_all(status, list));
    return Py_NewRef(Py_None);
}

FUNCTION(leave_at_exit)
{
    PyObject *capsules;
    perch_runtime **list;
    if (!PyArg_ParseTuple(args, "O", &capsules) || !(list = list_runtimes(capsules)))
        return NULL;
    if (on_exit(leave_all, list) != 0) {
        free(list);
        return PyErr_NoMemory();
    }
    Py_INCREF(capsules); /* so that they, and the arrays that they serve, outlive the interpreter */
    return Py_NewRef(Py_None);
}

PyMethodDef group_functions[] = {EXPORT(job_set_group),
                                 EXPORT(check_patience),
                                 EXPORT(abandon),
                                 EXPORT(leave),
                                 EXPORT(leave_with_status),
                                 EXPORT(leave_at_exit),
                                 {0}};
