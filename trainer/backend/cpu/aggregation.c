/* Aggregation on the CPU. A sum or a mean over a batch's sorted edges is done a tile at a time,
 * straight from the store if need be. Anything else is done for all rows, by a perch_graph. */
#include "trainer/backend/cpu/cpu.h"

static const char WHAT[] = "a batch's edges";

static perch_status add_loops(perch_block *edges, buffer *room, perch_error *err)
{
    const int64_t drawn = edges->edge_count;
    const int64_t count = drawn + edges->destination_count;
    TRY(buffer_reserve(room, (2 * (size_t)count + 1) * sizeof(int64_t), WHAT, err));
    int64_t *sources = room->data;
    int64_t *destinations = sources + count;
    for (int64_t i = 0; i < count; i++) {
        sources[i] = i < drawn ? edges->sources[i] : i - drawn;
        destinations[i] = i < drawn ? edges->destinations[i] : i - drawn;
    }
    edges->sources = sources;
    edges->destinations = destinations;
    edges->edge_count = count;
    return PERCH_OK;
}

static perch_status normalise(backend *on, perch_block *edges, bool knows_all, buffer *room,
                              perch_error *err)
{
    const size_t degree_bytes = (size_t)edges->source_count * sizeof(int64_t);
    const int64_t first_loop = edges->edge_count - edges->destination_count;
    TRY(buffer_reserve(room, 2 * degree_bytes + (size_t)edges->edge_count * sizeof(float), WHAT,
                       err));
    int64_t *drawn = memset(room->data, 0, degree_bytes);
    for (int64_t i = 0; i < first_loop; i++)
        drawn[edges->destinations[i]]++;
    int64_t *degrees = knows_all ? drawn + edges->source_count : drawn;
    if (knows_all)
        TRY(perch_dataset_degrees(perch_runtime_dataset(on->runtime), NULL, edges->source_ids,
                                  edges->source_count, degrees, err));
    float *weights = (float *)(drawn + 2 * edges->source_count);
    for (int64_t i = 0; i < first_loop; i++) { /* those drawn stand for all of a destination's */
        const int64_t to = edges->destinations[i];
        const float degree = (float)degrees[to];
        weights[i] = degree / (float)drawn[to] /
                     sqrtf((degree + 1) * (float)(degrees[edges->sources[i]] + 1));
    }
    for (int64_t node = 0; node < edges->destination_count; node++)
        weights[first_loop + node] = 1 / (float)(degrees[node] + 1);
    edges->weights = weights;
    return PERCH_OK;
}

/* Leaves offsets[g + shift] at the start of group g. */
static perch_status count_groups(buffer *room, const int64_t *group_of, int64_t count,
                                 int64_t groups, int64_t shift, perch_error *err)
{
    const size_t bytes = (size_t)(groups + 1 + shift) * sizeof(int64_t);
    TRY(buffer_reserve(room, bytes, WHAT, err));
    int64_t *offsets = memset(room->data, 0, bytes);
    for (int64_t i = 0; i < count; i++)
        offsets[group_of[i] + 1 + shift]++;
    for (int64_t g = 0; g < groups + shift; g++)
        offsets[g + 1] += offsets[g];
    return PERCH_OK;
}

/* `local` is NULL for 0, 1, 2 and so on. */
static perch_status find_rows(aggregation *job, const int64_t *local, int64_t count,
                              perch_error *err)
{
    const row_source from = job->from;
    const int64_t *global = job->edges.source_ids;
    job->ids = local;
    if (local && from.by_local_id)
        return PERCH_OK;
    TRY(buffer_reserve(&job->own_ids, (size_t)count * sizeof(int64_t), WHAT, err));
    int64_t *rows = job->own_ids.data;
    for (int64_t i = 0; i < count; i++)
        rows[i] = from.by_local_id ? i : global[local ? local[i] : i];
    for (int64_t i = 0; from.row_of && i < count; i++)
        rows[i] = from.row_of[rows[i]];
    job->ids = rows;
    return PERCH_OK;
}

static perch_status set_edges(backend *on, aggregation *job, const perch_block *edges,
                              edge_layout layout, perch_error *err)
{
    job->edges = *edges;
    job->layout = layout;
    job->graph = NULL;
    if (layout == UNSORTED_EDGES || job->how.reduce > PERCH_MEAN) {
        TRY(perch_graph_of_block(on->runtime, edges, &job->block_graph, err));
        job->graph = job->block_graph;
        return PERCH_OK;
    }
    if (layout == OWN_ROWS)
        return find_rows(job, NULL, edges->destination_count, err);
    TRY(find_rows(job, edges->sources, edges->edge_count, err));
    return count_groups(&job->offsets, edges->destinations, edges->edge_count,
                        edges->destination_count, 0, err);
}

static perch_status forward(aggregation *job, perch_error *err)
{
    job->how.rows = job->from.matrix;
    return job->graph
               ? perch_graph_forward(job->graph, &job->how, (float *)job->out.data, &job->tape, err)
               : PERCH_OK;
}

static float *out_of(tile at, const aggregation *job)
{
    return (float *)job->out.data + at.first * job->out.shape[1];
}

static perch_status forward_tile(tile at, const aggregation *job, perch_error *err)
{
    if (job->graph)
        return PERCH_OK;
    const int64_t *offsets = job->layout == OWN_ROWS ? NULL : job->offsets.data;
    const perch_segments segments = {.size = sizeof segments,
                                     .ids = offsets ? job->ids : job->ids + at.first,
                                     .offsets = offsets ? offsets + at.first : NULL,
                                     .count = at.rows,
                                     .reduce = job->how.reduce};
    perch_runtime *runtime = at.on->runtime;
    const int64_t stride = job->out.shape[1];
    if (job->from.table)
        return perch_aggregate(runtime, job->from.table, &segments, out_of(at, job), stride, err);
    return perch_aggregate_forward(runtime, &job->from.matrix, &segments, out_of(at, job), stride,
                                   err);
}

/* Divides a mean's gradient among its neighbours, so that a source has only to add up its edges. */
VECTORISED static void prepare_backward(tile at, const aggregation *job)
{
    if (job->graph || job->how.reduce != PERCH_MEAN)
        return;
    const int64_t *offsets = (const int64_t *)job->offsets.data + at.first;
    const int64_t width = job->out.shape[1];
    float *gradient = out_of(at, job);
    for (int64_t row = 0; row < at.rows; row++) {
        const int64_t degree = offsets[row + 1] - offsets[row];
        const float share = degree ? 1.0F / (float)degree : 0;
        for (int64_t column = 0; column < width; column++)
            gradient[row * width + column] *= share;
    }
}

static perch_status reverse_edges(aggregation *job, perch_error *err)
{
    const perch_block edges = job->edges;
    TRY(count_groups(&job->reverse_offsets, edges.sources, edges.edge_count, edges.source_count, 1,
                     err));
    TRY(buffer_reserve(&job->reverse_ids, (size_t)edges.edge_count * sizeof(int64_t), WHAT, err));
    /* Filling a group moves its shifted offset to its end, which is the next group's start. */
    int64_t *next = (int64_t *)job->reverse_offsets.data + 1;
    for (int64_t i = 0; i < edges.edge_count; i++)
        ((int64_t *)job->reverse_ids.data)[next[edges.sources[i]]++] = edges.destinations[i];
    return PERCH_OK;
}

static perch_status backward(backend *on, aggregation *job, perch_gradients gradients,
                             buffer *of_rows, bool *is_begun, perch_error *err)
{
    if (!job->graph)
        return reverse_edges(job, err);
    TRY(reserve_rows(on, of_rows, job->how.rows.shape[0], job->how.rows.shape[1], err));
    gradients.of_rows = of_rows->data;
    gradients.adds = *is_begun;
    *is_begun = true;
    return perch_graph_backward(job->graph, &job->how, job->tape, &gradients, err);
}

static perch_status backward_tile(tile at, const aggregation *job, gradient_sum *sum,
                                  perch_error *err)
{
    if (job->graph)
        return PERCH_OK;
    const int64_t width = job->out.shape[1];
    const perch_segments readers = {sizeof readers, job->reverse_ids.data,
                                    (const int64_t *)job->reverse_offsets.data + at.first, at.rows};
    TRY(perch_aggregate_forward(at.on->runtime, &job->out, &readers,
                                sum->is_begun ? sum->spare : sum->total, width, err));
    if (sum->is_begun)
        add_values(sum->total, sum->spare, at.rows * width);
    sum->is_begun = true;
    return PERCH_OK;
}

static void release(aggregation *job)
{
    perch_graph_close(job->block_graph);
    perch_tape_free(job->tape);
    buffer_free(&job->own_ids);
    buffer_free(&job->offsets);
    buffer_free(&job->reverse_offsets);
    buffer_free(&job->reverse_ids);
    *job = (aggregation){0};
}

const aggregation_operations cpu_aggregation = {
    .add_loops = add_loops,
    .normalise = normalise,
    .set_edges = set_edges,
    .forward = forward,
    .forward_tile = forward_tile,
    .prepare_backward = prepare_backward,
    .backward = backward,
    .backward_tile = backward_tile,
    .release = release,
};
