/* Failures, callbacks and arguments: what all of the module's functions share. */
#include "native.h"

#include <string.h>

/* A message may quote a path, or be cut short in the middle of a character. */
static PyObject *text_of(const char *message)
{
    return PyUnicode_DecodeUTF8(message, (Py_ssize_t)strlen(message), "replace");
}

static PyObject *tell(const char *function, int number, const char *message)
{
    PyObject *errors = PyImport_ImportModule("perch.errors");
    PyObject *result =
        errors ? PyObject_CallMethod(errors, function, "iN", number, text_of(message)) : NULL;
    Py_XDECREF(errors);
    return result;
}

bool raised(perch_status status, const perch_error *err)
{
    if (PyErr_Occurred())
        return true;
    if (status == PERCH_OK)
        return false;
    PyObject *error = tell("_error_for", (int)status, err->message);
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    return true;
}

PyObject *none_unless_raised(perch_status status, const perch_error *err)
{
    return raised(status, err) ? NULL : Py_NewRef(Py_None);
}

PyObject *report_unless_raised(perch_status status, char *json, const perch_error *err)
{
    PyObject *parser = raised(status, err) ? NULL : PyImport_ImportModule("json");
    PyObject *report = parser ? PyObject_CallMethod(parser, "loads", "N", text_of(json)) : NULL;
    Py_XDECREF(parser);
    if (status == PERCH_OK)
        perch_free(json);
    return report;
}

callback_state enter_python(void)
{
    callback_state state = {PyGILState_Ensure()};
    PyErr_Fetch(&state.type, &state.value, &state.traceback);
    return state;
}

bool leave_python(callback_state state)
{
    if (state.type)
        PyErr_Restore(state.type, state.value, state.traceback);
    const bool is_pending = PyErr_Occurred();
    PyGILState_Release(state.gil);
    return is_pending;
}

static void log_message(void *context, perch_log_level level, const char *message)
{
    (void)context;
    const callback_state state = enter_python();
    Py_XDECREF(tell("_log", (int)level, message));
    leave_python(state);
}

static bool is_interrupted(void *context)
{
    (void)context;
    const callback_state state = enter_python();
    PyErr_CheckSignals();
    return leave_python(state);
}

const perch_observer python_observer = {
    .size = sizeof python_observer, .log = log_message, .cancelled = is_interrupted};

int as_address(PyObject *number, void *out)
{
    void *address = number == Py_None ? NULL : PyLong_AsVoidPtr(number);
    memcpy(out, &address, sizeof address);
    return address || !PyErr_Occurred();
}

int as_array(PyObject *view, void *out)
{
    perch_array *array = out;
    PyObject *owner;
    int dtype = 0;
    int gpu = -1;
    *array = (perch_array){0};
    if (view != Py_None &&
        !PyArg_ParseTuple(view, "O&iiLLiO", as_address, &array->data, &dtype, &array->ndim,
                          &array->shape[0], &array->shape[1], &gpu, &owner))
        return 0;
    array->dtype = (perch_dtype)dtype;
    array->device = device_of(gpu);
    return 1;
}

PyObject *describe_array(const perch_array *array)
{
    PyObject *shape =
        Py_BuildValue(array->ndim == 1 ? "(L)" : "(LL)", array->shape[0], array->shape[1]);
    return Py_BuildValue("NiNi", PyLong_FromVoidPtr((void *)array->data), (int)array->dtype, shape,
                         gpu_of(array->device));
}
