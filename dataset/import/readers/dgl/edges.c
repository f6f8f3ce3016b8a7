/* A part's graph has its own numbers for nodes and edges, and includes a halo of other parts'. Its
 * data `_ID` gives their ids among all types, and `inner_edge` marks the edges that it owns. */
#include "dataset/import/readers/dgl/parts.h"

#include "base/checked.h"
#include "base/observer.h"
#include "base/pages.h"

#include <inttypes.h>

enum { AT_A_TIME = 2048 };

typedef struct local_node {
    int64_t id; /* within its type */
    uint32_t type;
    uint32_t part;
} local_node;

typedef struct part_reading {
    const perch_observer *observer;
    const dgl_metadata *metadata;
    size_t part;
    const char *path;
    const dgl_graph *graph;
    array_writer *pairs;

    local_node *nodes;
    size_t type; /* of the next edge that the part owns */
} part_reading;

static perch_status find_data(const part_reading *work, bool of_edges, const char *name,
                              const matrix **out, perch_error *err)
{
    const dgl_graph *graph = work->graph;
    const int64_t rows = of_edges ? graph->minor.layout.rows : graph->node_count;
    *out = arrays_table(of_edges ? &graph->edge_data : &graph->node_data, name);
    if (*out && (*out)->layout.rows == rows && (*out)->layout.width == 1)
        return PERCH_OK;
    return fail(err, PERCH_EFORMAT, "%s is not the graph of a part: it lacks one %s for each %s",
                work->path, name, of_edges ? "edge" : "node");
}

/* The last range that starts at or before `id`, which is therefore not an empty one. */
static local_node place_node(const dgl_metadata *metadata, int64_t id)
{
    const dgl_numbering *ids = &metadata->nodes;
    size_t low = 0;
    for (size_t high = metadata->part_count * ids->type_count; high - low > 1;) {
        const size_t middle = (low + high) / 2;
        *(ids->ranges[middle].start <= id ? &low : &high) = middle;
    }
    return (local_node){ids->ranges[low].first + id - ids->ranges[low].start,
                        (uint32_t)(low % ids->type_count), (uint32_t)(low / ids->type_count)};
}

static perch_status check_own_nodes(const part_reading *work, perch_error *err)
{
    const dgl_numbering *ids = &work->metadata->nodes;
    const local_node *nodes = work->nodes;
    int64_t found = 0;
    int64_t stated = 0;
    for (int64_t i = 0; i < work->graph->node_count; i++)
        found += nodes[i].part == work->part;
    for (size_t type = 0; type < ids->type_count; type++)
        stated += dgl_part_ranges(ids, work->part)[type].count;
    if (found == stated)
        return PERCH_OK;
    return fail(err, PERCH_EFORMAT,
                "%s has %" PRId64 " of the nodes that %s gives part %zu, and not %" PRId64,
                work->path, found, work->metadata->path, work->part, stated);
}

static perch_status place_nodes(part_reading *work, buffer *room, perch_error *err)
{
    const int64_t total = work->graph->node_count;
    const matrix *global;
    TRY(find_data(work, false, "_ID", &global, err));
    TRY(buffer_reserve(room, (uint64_t)total * sizeof(local_node), work->path, err));
    work->nodes = room->data;
    int64_t ids[AT_A_TIME];
    for (int64_t first = 0; first < total; first += AT_A_TIME) {
        const int64_t count = MIN(AT_A_TIME, total - first);
        TRY(matrix_read_integers(global, first, count, ids, err));
        for (int64_t i = 0; i < count; i++) {
            if (ids[i] < 0 || ids[i] >= work->metadata->nodes.total)
                return fail(err, PERCH_EFORMAT,
                            "%s has the node %" PRId64 ", but %s counts %" PRId64, work->path,
                            ids[i], work->metadata->path, work->metadata->nodes.total);
            work->nodes[first + i] = place_node(work->metadata, ids[i]);
        }
    }
    return check_own_nodes(work, err);
}

/* Gives the id that the part's next own edge must have, and how many of its type are `left` from
 * there on: none when the part has no more. */
static int64_t next_edge(part_reading *work, int64_t *left)
{
    const dgl_numbering *ids = &work->metadata->edges;
    for (*left = 0; work->type < ids->type_count; work->type++) {
        const dgl_range *range = &dgl_part_ranges(ids, work->part)[work->type];
        const int64_t done = work->pairs[work->type].shape.shape[0] - range->first;
        *left = range->count - done;
        if (*left > 0)
            return range->start + done;
    }
    return -1;
}

static perch_status translate_edge(const part_reading *work, int64_t id, const int64_t local[2],
                                   int64_t out[2], perch_error *err)
{
    const dgl_metadata *metadata = work->metadata;
    const found_type *edges = metadata->edges.types[work->type];
    for (int end = 0; end < 2; end++) {
        if (local[end] < 0 || local[end] >= work->graph->node_count)
            return fail(err, PERCH_EFORMAT,
                        "%s: damaged: the edge %" PRId64 " ends at a node that the part lacks",
                        work->path, id);
        const local_node *node = &work->nodes[local[end]];
        if (metadata->nodes.types[node->type] != (end ? edges->to : edges->from))
            return fail(err, PERCH_EFORMAT,
                        "%s: the edge %" PRId64 " is of the type %s, but its %s is of the type %s",
                        work->path, id, metadata->edges.names[work->type],
                        end ? "destination" : "source", metadata->nodes.names[node->type]);
        if (end && node->part != work->part)
            return fail(err, PERCH_EFORMAT,
                        "%s: the edge %" PRId64 " is in part %zu, but its destination is in part "
                        "%" PRIu32,
                        work->path, id, work->part, node->part);
        out[end] = node->id;
    }
    return PERCH_OK;
}

typedef struct edge_chunk {
    int64_t ends[2][AT_A_TIME];
    int64_t ids[AT_A_TIME];
    int64_t is_own[AT_A_TIME];
} edge_chunk;

/* DGL keeps a part's own edges in the order of their ids, as it does their features. */
static perch_status append_chunk(part_reading *work, const edge_chunk *chunk, int64_t count,
                                 perch_error *err)
{
    int64_t pairs[AT_A_TIME][2];
    for (int64_t i = 0; i < count;) {
        int64_t left;
        int64_t id = next_edge(work, &left);
        int64_t found = 0;
        for (; i < count && (found < left || found == 0); i++) {
            if (!chunk->is_own[i])
                continue;
            if (left == 0 || chunk->ids[i] != id)
                return fail(err, PERCH_EFORMAT,
                            "%s owns the edge %" PRId64
                            ", which is not the next that %s gives part %zu",
                            work->path, chunk->ids[i], work->metadata->path, work->part);
            TRY(translate_edge(work, id++, (int64_t[]){chunk->ends[0][i], chunk->ends[1][i]},
                               pairs[found++], err));
        }
        if (found > 0)
            TRY(writer_append(&work->pairs[work->type], pairs, found, err));
    }
    return PERCH_OK;
}

perch_status dgl_append_edges(const dataset_builder *output, const dgl_metadata *metadata,
                              size_t part, const dgl_graph *graph, array_writer *pairs,
                              perch_error *err)
{
    part_reading work = {
        output->observer, metadata, part, metadata->parts[part].graph, graph, pairs};
    buffer nodes CLEANUP(buffer_free) = {0};
    buffer expanded CLEANUP(buffer_free) = {0};
    const int64_t total = graph->minor.layout.rows;
    const matrix *ids;
    const matrix *is_own;
    matrix ends[2];
    TRY(find_data(&work, true, "_ID", &ids, err));
    TRY(find_data(&work, true, "inner_edge", &is_own, err));
    TRY(place_nodes(&work, &nodes, err));
    TRY(dgl_graph_ends(graph, work.observer, &expanded, ends, err));
    edge_chunk chunk;
    for (int64_t first = 0; first < total; first += AT_A_TIME) {
        const int64_t count = MIN(AT_A_TIME, total - first);
        TRY(matrix_read_integers(&ends[0], first, count, chunk.ends[0], err));
        TRY(matrix_read_integers(&ends[1], first, count, chunk.ends[1], err));
        TRY(matrix_read_integers(ids, first, count, chunk.ids, err));
        TRY(matrix_read_integers(is_own, first, count, chunk.is_own, err));
        TRY(append_chunk(&work, &chunk, count, err));
        TRY(report_progress(work.observer, "reading a part's edges", first + count, total, err));
    }
    int64_t left;
    const int64_t lacking = next_edge(&work, &left);
    if (left > 0)
        return fail(err, PERCH_EFORMAT, "%s lacks the edge %" PRId64 ", which %s gives part %zu",
                    work.path, lacking, metadata->path, part);
    return PERCH_OK;
}
