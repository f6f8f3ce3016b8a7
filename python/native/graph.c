/* <perch/graph.h> */
#include "native.h"

FUNCTION(graph_open)
{
    perch_runtime *runtime;
    perch_graph_options options = {sizeof options};
    int division;
    int self_loops;
    int gpu;
    if (!PyArg_ParseTuple(args, "O&ipzi", as_runtime, &runtime, &division, &self_loops,
                          &options.weight, &gpu))
        return NULL;
    const perch_device device = device_of(gpu);
    options.division = (perch_division)division;
    options.self_loops = self_loops;
    options.device = gpu < 0 ? NULL : &device;
    perch_graph *graph = NULL;
    perch_error err;
    perch_status status;
    WITHOUT_GIL(status = perch_graph_open(runtime, &options, &graph, &err));
    return handle_unless_raised(status, &err, GRAPH, graph, args);
}

FUNCTION(graph_nodes)
{
    perch_graph *graph;
    const char *type;
    perch_array nodes;
    perch_error err;
    if (!PyArg_ParseTuple(args, "O&z", as_graph, &graph, &type) ||
        raised(perch_graph_nodes(graph, type, &nodes, &err), &err))
        return NULL;
    return describe_array(&nodes);
}

FUNCTION(graph_read)
{
    perch_graph *graph;
    const char *table;
    perch_array out;
    perch_error err;
    perch_status status;
    if (!PyArg_ParseTuple(args, "O&sO&", as_graph, &graph, &table, as_array, &out))
        return NULL;
    const size_t bytes = (size_t)(out.shape[0] * out.shape[1]) * sizeof(float);
    WITHOUT_GIL(status = perch_graph_read(graph, table, (float *)out.data, bytes, &err));
    return none_unless_raised(status, &err);
}

/* From a perch.autograd._Aggregation, three arrays and a stream. */
static int as_aggregation(PyObject *tuple, void *out)
{
    perch_aggregation *how = out;
    int reduce = 0;
    *how = (perch_aggregation){sizeof *how};
    const int is_read = PyArg_ParseTuple(
        tuple, "ziiffKO&O&O&O&", &how->edge_type, &reduce, &how->hops, &how->slope, &how->dropout,
        &how->dropout_key, as_array, &how->rows, as_array, &how->source_scores, as_array,
        &how->destination_scores, as_address, &how->stream);
    how->reduce = (perch_reduce)reduce;
    return is_read;
}

/* Returns the tape, or None. */
FUNCTION(graph_forward)
{
    perch_graph *graph;
    perch_aggregation how;
    float *out;
    int is_taped;
    if (!PyArg_ParseTuple(args, "O&O&O&p", as_graph, &graph, as_aggregation, &how, as_address, &out,
                          &is_taped))
        return NULL;
    perch_tape *tape = NULL;
    perch_error err;
    perch_status status;
    WITHOUT_GIL(status = perch_graph_forward(graph, &how, out, is_taped ? &tape : NULL, &err));
    return handle_unless_raised(status, &err, TAPE, tape, PyTuple_GetItem(args, 0));
}

FUNCTION(graph_backward)
{
    perch_graph *graph;
    perch_aggregation how;
    perch_tape *tape;
    perch_gradients gradients = {sizeof gradients};
    perch_error err;
    perch_status status;
    if (!PyArg_ParseTuple(args, "O&O&O&(O&O&O&O&O&)", as_graph, &graph, as_aggregation, &how,
                          as_tape, &tape, as_address, &gradients.out, as_address, &gradients.of_out,
                          as_address, &gradients.of_rows, as_address, &gradients.of_source_scores,
                          as_address, &gradients.of_destination_scores))
        return NULL;
    WITHOUT_GIL(status = perch_graph_backward(graph, &how, tape, &gradients, &err));
    return none_unless_raised(status, &err);
}

PyMethodDef graph_functions[] = {EXPORT(graph_open),
                                 EXPORT(graph_nodes),
                                 EXPORT(graph_read),
                                 EXPORT(graph_forward),
                                 EXPORT(graph_backward),

                                 {0}};
