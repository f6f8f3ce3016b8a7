/* <perch/dataset.h>, writing a dataset in parts, and what wrapping arrays needs to know. */
#include "native.h"

#include <xxhash.h>

FUNCTION(dataset_open)
{
    const char *path;
    perch_dataset *dataset = NULL;
    perch_error err;
    perch_status status;
    if (!PyArg_ParseTuple(args, "y", &path))
        return NULL;
    catch_bus_errors();
    WITHOUT_GIL(status = perch_dataset_open(path, &dataset, &err));
    return handle_unless_raised(status, &err, DATASET, dataset, NULL);
}

FUNCTION(dataset_create)
{
    PyObject *borrowed;
    perch_dataset *dataset = NULL;
    perch_error err;
    if (!PyArg_ParseTuple(args, "O", &borrowed))
        return NULL;
    perch_status status = perch_dataset_create(&dataset, &err);
    if (status == PERCH_OK)
        status = perch_dataset_observe(dataset, &python_observer, &err);
    return handle_unless_raised(status, &err, DATASET, dataset, borrowed);
}

FUNCTION(add_nodes)
{
    perch_dataset *dataset;
    const char *type;
    long long count;
    perch_error err;
    if (!PyArg_ParseTuple(args, "O&zL", as_dataset, &dataset, &type, &count))
        return NULL;
    return none_unless_raised(perch_dataset_add_nodes(dataset, type, count, &err), &err);
}

FUNCTION(add_edges)
{
    perch_dataset *dataset;
    perch_relation names;
    perch_array edges;
    int undirected;
    perch_error err;
    perch_status status;
    if (!PyArg_ParseTuple(args, "O&(zzz)O&p", as_dataset, &dataset, &names.from, &names.type,
                          &names.to, as_array, &edges, &undirected))
        return NULL;
    WITHOUT_GIL(status = perch_dataset_add_edges(dataset, &names, &edges, undirected, &err));
    return none_unless_raised(status, &err);
}

FUNCTION(add_csc)
{
    perch_dataset *dataset;
    perch_relation names;
    perch_array offsets;
    perch_array sources;
    perch_error err;
    perch_status status;
    if (!PyArg_ParseTuple(args, "O&(zzz)O&O&", as_dataset, &dataset, &names.from, &names.type,
                          &names.to, as_array, &offsets, as_array, &sources))
        return NULL;
    WITHOUT_GIL(status = perch_dataset_add_csc(dataset, &names, &offsets, &sources, &err));
    return none_unless_raised(status, &err);
}

typedef perch_status array_adder(perch_dataset *dataset, const char *type, const char *name,
                                 const perch_array *array, perch_error *err);

static PyObject *add_array(array_adder *add, PyObject *args)
{
    perch_dataset *dataset;
    const char *type;
    const char *name;
    perch_array array;
    perch_error err;
    if (!PyArg_ParseTuple(args, "O&zsO&", as_dataset, &dataset, &type, &name, as_array, &array))
        return NULL;
    return none_unless_raised(add(dataset, type, name, &array, &err), &err);
}

FUNCTION(add_table)
{
    return add_array(perch_dataset_add_table, args);
}

FUNCTION(add_range)
{
    return add_array(perch_dataset_add_range, args);
}

FUNCTION(add_split)
{
    return add_array(perch_dataset_add_split, args);
}

typedef perch_status array_finder(const perch_dataset *dataset, const char *type, const char *name,
                                  perch_array *out, perch_error *err);

static PyObject *find_array(array_finder *find, PyObject *args)
{
    perch_dataset *dataset;
    const char *type;
    const char *name;
    perch_array array;
    perch_error err;
    if (!PyArg_ParseTuple(args, "O&zs", as_dataset, &dataset, &type, &name) ||
        raised(find(dataset, type, name, &array, &err), &err))
        return NULL;
    return describe_array(&array);
}

FUNCTION(dataset_table)
{
    return find_array(perch_dataset_table, args);
}

FUNCTION(dataset_split)
{
    return find_array(perch_dataset_split, args);
}

FUNCTION(usual_split)
{
    const char *name;
    bool is_mask = false;
    if (!PyArg_ParseTuple(args, "s", &name))
        return NULL;
    const char *split = perch_usual_split(name, &is_mask);
    return Py_BuildValue("zN", split, PyBool_FromLong(is_mask));
}

FUNCTION(original_id)
{
    perch_dataset *dataset;
    const char *type;
    long long node;
    perch_original id;
    perch_error err;
    if (!PyArg_ParseTuple(args, "O&zL", as_dataset, &dataset, &type, &node) ||
        raised(perch_dataset_original_id(dataset, type, node, &id, &err), &err))
        return NULL;
    return id.text ? PyUnicode_DecodeFSDefault(id.text) : PyLong_FromLongLong(id.number);
}

FUNCTION(find_node)
{
    perch_dataset *dataset;
    const char *type;
    perch_original id = {0};
    int64_t node;
    perch_error err;
    if (!PyArg_ParseTuple(args, "O&zy", as_dataset, &dataset, &type, &id.text) ||
        raised(perch_dataset_find_node(dataset, type, &id, &node, &err), &err))
        return NULL;
    return PyLong_FromLongLong(node);
}

FUNCTION(write_parts)
{
    perch_parts_options options = {sizeof options};
    PyObject *views;
    if (!PyArg_ParseTuple(args, "O&yLO!", as_dataset, &options.dataset, &options.output,
                          &options.parts, &PyTuple_Type, &views))
        return NULL;
    options.owner_count = (size_t)PyTuple_Size(views);
    perch_array *owners = PyMem_Calloc(options.owner_count, sizeof *owners);
    if (!owners)
        return PyErr_NoMemory();
    options.owners = owners;
    bool is_read = true;
    for (size_t i = 0; is_read && i < options.owner_count; i++)
        is_read = as_array(PyTuple_GetItem(views, (Py_ssize_t)i), &owners[i]);
    char *json = NULL;
    perch_error err;
    perch_status status = PERCH_EINVAL;
    if (is_read)
        WITHOUT_GIL(status = perch_write_parts(&options, &python_observer, &json, &err));
    PyMem_Free(owners);
    return is_read ? report_unless_raised(status, json, &err) : NULL;
}

/* Of memory that a dataset was made from. */
FUNCTION(checksum)
{
    void *address;
    Py_ssize_t bytes;
    uint64_t sum;
    if (!PyArg_ParseTuple(args, "O&n", as_address, &address, &bytes))
        return NULL;
    WITHOUT_GIL(sum = XXH3_64bits(address, (size_t)bytes));
    return PyLong_FromUnsignedLongLong(sum);
}

FUNCTION(topo)
{
    char *json = NULL;
    perch_error err;
    if (!PyArg_ParseTuple(args, ""))
        return NULL;
    const perch_status status = perch_topo(NULL, NULL, &json, &err);
    return report_unless_raised(status, json, &err);
}

PyMethodDef dataset_functions[] = {EXPORT(dataset_open),
                                   EXPORT(dataset_create),
                                   EXPORT(add_nodes),
                                   EXPORT(add_edges),
                                   EXPORT(add_csc),
                                   EXPORT(add_table),
                                   EXPORT(add_range),
                                   EXPORT(add_split),
                                   EXPORT(dataset_table),
                                   EXPORT(dataset_split),
                                   EXPORT(usual_split),
                                   EXPORT(original_id),
                                   EXPORT(find_node),
                                   EXPORT(write_parts),
                                   EXPORT(checksum),
                                   EXPORT(topo),
                                   {0}};
