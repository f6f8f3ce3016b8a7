/* Reading the dataset's lists and tables, wherever their parts are, without making them resident.
 */
#include "runtime/fullgraph/graph.h"

#include "base/checked.h"
#include "dataset/format/check.h"

enum { CHUNK_BYTES = 1 << 20 };

typedef struct loading {
    const edge_type *edges;
    const stored_array *weights; /* NULL: none */
    int64_t source_count;
    bool self_loops;
    const int64_t *nodes;
    list_arrays out;
    buffer raw;
    buffer ids;
    buffer raw_weights;
} loading;

static int64_t node_at(const loading *job, int64_t index)
{
    return job->nodes ? job->nodes[index] : index;
}

static int64_t stored_start(const loading *job, int64_t node)
{
    return ((const int64_t *)job->edges->offsets.view.data)[node];
}

static int64_t stored_length(const loading *job, int64_t index)
{
    return stored_start(job, node_at(job, index) + 1) - stored_start(job, node_at(job, index));
}

/* Only the nodes of parts are scattered; others are a range of ids. */
static perch_status read_column(loading *job, const stored_array *column, int64_t first,
                                int64_t end, int64_t entries, perch_error *err)
{
    const size_t bytes = array_row_bytes(column);
    TRY(buffer_reserve(&job->raw, (uint64_t)entries * bytes + 1, "the graph's lists", err));
    if (job->nodes && column->dist)
        return read_rows(column, (row_choice){job->nodes + first, end - first}, job->raw.data, err);
    return read_range(column, stored_start(job, node_at(job, first)), entries, job->raw.data, err);
}

static perch_status take_sources(loading *job, int64_t first, int64_t end, perch_error *err)
{
    const perch_dtype dtype = job->edges->sources.view.dtype;
    uint64_t largest = 0;
    int64_t read = 0;
    for (int64_t i = first; i < end; i++) {
        uint32_t *list = job->out.entries + job->out.offsets[i];
        const int64_t length = stored_length(job, i);
        for (int64_t k = 0; k < length; k++) {
            const int64_t source = id_at(dtype, job->raw.data, read++);
            largest = MAX(largest, (uint64_t)source);
            list[k] = (uint32_t)source;
        }
        if (job->self_loops)
            list[length] = (uint32_t)node_at(job, i);
    }
    return read == 0 || largest < (uint64_t)job->source_count
               ? PERCH_OK
               : refuse_damaged_lists(job->edges, false, err);
}

static perch_status read_edge_ids(loading *job, int64_t first, int64_t end, int64_t entries,
                                  perch_error *err)
{
    const stored_array *column = &job->edges->ids;
    TRY(buffer_reserve(&job->ids, (uint64_t)entries * sizeof(int64_t) + 1, "the graph's weights",
                       err));
    if (column->name)
        TRY(read_column(job, column, first, end, entries, err));
    int64_t *ids = job->ids.data;
    for (int64_t i = first, at = 0; i < end; i++)
        for (int64_t k = 0; k < stored_length(job, i); k++, at++) {
            ids[at] = column->name ? id_at(column->view.dtype, job->raw.data, at)
                                   : stored_start(job, node_at(job, i)) + k;
            if ((uint64_t)ids[at] >= (uint64_t)job->edges->id_count)
                return refuse_damaged_lists(job->edges, true, err);
        }
    return PERCH_OK;
}

static perch_status take_weights(loading *job, int64_t first, int64_t end, int64_t entries,
                                 perch_error *err)
{
    TRY(read_edge_ids(job, first, end, entries, err));
    TRY(buffer_reserve(&job->raw_weights, (uint64_t)entries * array_row_bytes(job->weights) + 1,
                       "the graph's weights", err));
    TRY(read_rows(job->weights, (row_choice){job->ids.data, entries, true}, job->raw_weights.data,
                  err));
    size_t read = 0;
    for (int64_t i = first; i < end; i++)
        for (int64_t k = 0; k < job->out.offsets[i + 1] - job->out.offsets[i]; k++)
            job->out.weights[job->out.offsets[i] + k] =
                k < stored_length(job, i)
                    ? (float)dtype_real_at(job->weights->view.dtype, job->raw_weights.data, read++)
                    : 1;
    return PERCH_OK;
}

static perch_status read_lists(loading *job, int64_t count, perch_error *err)
{
    for (int64_t first = 0, end = 0; first < count; first = end) {
        int64_t entries = 0;
        while (end < count && entries < CHUNK_BYTES / (int64_t)sizeof(uint32_t))
            entries += stored_length(job, end++);
        TRY(read_column(job, &job->edges->sources, first, end, entries, err));
        TRY(take_sources(job, first, end, err));
        if (job->weights)
            TRY(take_weights(job, first, end, entries, err));
    }
    return PERCH_OK;
}

static perch_status find_weights(const perch_graph *graph, size_t relation,
                                 const stored_array **out, perch_error *err)
{
    const char *name = graph->options.weight;
    const catalog *data = &graph->runtime->data;
    const edge_type *owner = &data->dataset->edges[table_owner(data, relation)];
    *out = name ? array_named(&owner->tables, name) : NULL;
    if (name && (!*out || array_width(&(*out)->view) != 1))
        return fail(err, PERCH_EINVAL, "the edge type '%s' has no table '%s' of one column",
                    owner->name, name);
    if (name && (*out)->slices && !(*out)->dist)
        return fail(err, PERCH_EINVAL,
                    "the ranks serve '%s/%s' only if it is in the job's loader.omit", owner->name,
                    name);
    if (name && graph->runtime->sampling.relations[relation].hides_edges && !data->edge_ids)
        return fail(err, PERCH_EINVAL,
                    "the job holds out edges of '%s', so the others' weights need loader.edge_ids",
                    owner->name);
    return PERCH_OK;
}

perch_status load_lists(perch_graph *graph, size_t relation, const int64_t *nodes, int64_t count,
                        list_set *out, perch_error *err)
{
    const perch_dataset *dataset = graph_dataset(graph);
    const edge_type *edges = graph_lists(graph, relation);
    loading job = {edges, NULL, dataset->nodes[edges->from].count,
                   graph->options.self_loops && edges->from == edges->to, nodes};
    TRY(find_weights(graph, relation, &job.weights, err));
    TRY(check_offsets(edges, &(int64_t){0}, err));
    int64_t entries = 0;
    for (int64_t i = 0; i < count; i++)
        entries += stored_length(&job, i) + job.self_loops;
    TRY(lists_reserve(out, (list_room){count, entries, false, job.weights, graph->budget}, err));
    job.out = arrays_of(out);
    for (int64_t i = 0; i < count; i++)
        job.out.offsets[i + 1] = job.out.offsets[i] + stored_length(&job, i) + job.self_loops;
    const perch_status status = read_lists(&job, count, err);
    buffer_free(&job.raw);
    buffer_free(&job.ids);
    buffer_free(&job.raw_weights);
    return status;
}

static perch_status read_as_floats(const stored_array *table, const int64_t *nodes, int64_t count,
                                   float *out, perch_error *err)
{
    buffer raw CLEANUP(buffer_free) = {0};
    const int64_t width = array_width(&table->view);
    const int64_t step = 1 + CHUNK_BYTES / (int64_t)(array_row_bytes(table) + 1);
    if (table->view.dtype == PERCH_F32)
        return read_rows(table, (row_choice){nodes, count}, out, err);
    TRY(buffer_reserve(&raw, (uint64_t)step * array_row_bytes(table) + 1, table->name, err));
    for (int64_t first = 0; first < count; first += step) {
        const int64_t rows = MIN(step, count - first);
        TRY(read_rows(table, (row_choice){nodes + first, rows}, raw.data, err));
        for (int64_t i = 0; i < rows * width; i++)
            *out++ = (float)dtype_real_at(table->view.dtype, raw.data, (size_t)i);
    }
    return PERCH_OK;
}

perch_status perch_graph_read(perch_graph *graph, const char *table, float *out, size_t out_bytes,
                              perch_error *err)
{
    REQUIRE(graph, err);
    REQUIRE(table, err);
    size_t type;
    const stored_array *rows;
    perch_array nodes;
    TRY(session_check_process(graph->runtime, err));
    TRY(dataset_find(graph_dataset(graph), NODE_TABLE, table, &type, &rows, err));
    TRY(perch_graph_nodes(graph, graph_dataset(graph)->nodes[type].name, &nodes, err));
    const uint64_t needed =
        size_mul((uint64_t)nodes.shape[0], (uint64_t)array_width(&rows->view) * sizeof *out);
    if (needed > (out ? out_bytes : 0))
        return fail(err, PERCH_EINVAL, "this rank's rows of %s need %llu bytes, but out has %zu",
                    table, (unsigned long long)needed, out ? out_bytes : 0);
    return out ? read_as_floats(rows, nodes.data, nodes.shape[0], out, err) : PERCH_OK;
}
