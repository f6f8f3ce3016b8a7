/* Exact inference for plain GraphSAGE, straight from the store. It goes a layer at a time, so each
 * node's hidden row is computed once however many others need it, and only if one does. Ranks
 * divide each layer among them, and all get the result. */
#include "trainer/eval/evaluate.h"

#include "base/bitset.h"
#include "trainer/tasks/nodes.h"

#include <stdlib.h>

typedef struct type_rows {
    buffer marks;  /* a bit for each node that is read */
    buffer out[2]; /* layers take turns */
    buffer row_of; /* by node: its row in the latest finished layer's */
} type_rows;

typedef struct inference {
    const evaluation *job;
    trainer *self;
    int64_t layer;

    arena pool;
    row_source *inputs;  /* by type */
    type_rows *rows;     /* by type */
    sublayer *sublayers; /* the one in hand, for each worker */
} inference;

static node_list *needed_of(const inference *run, int64_t layer, size_t type)
{
    return &run->job->split->needed[layer * run->self->graph.type_count + type];
}

static perch_status sample_tile(const inference *run, const sublayer_shape *shape, int64_t first,
                                perch_batch **out, perch_error *err)
{
    const node_list *nodes = needed_of(run, run->layer, shape->type);
    return sample_all_neighbours(run->self->runtime, &run->self->graph, shape,
                                 (const int64_t *)nodes->ids.data + first,
                                 MIN(TILE_ROWS, nodes->count - first), run->layer == 0, out, err);
}

/* Marks the nodes whose rows a sublayer reads for this rank's share of its own. */
static perch_status mark_read(const inference *run, const sublayer_shape *shape, perch_error *err)
{
    const graph_schema *graph = &run->self->graph;
    const rank_group *ranks = &run->self->ranks;
    const int64_t count = needed_of(run, run->layer, shape->type)->count;
    for (int64_t first = ranks->rank * TILE_ROWS; first < count;
         first += ranks->count * TILE_ROWS) {
        perch_batch *batch CLEANUP(release_batch) = NULL;
        TRY(sample_tile(run, shape, first, &batch, err));
        for (size_t type = 0; type < graph->type_count; type++) {
            const perch_array *found = perch_batch_array(batch, graph->types[type].name, "n_id");
            for (int64_t i = 0; i < found->shape[0]; i++)
                bitset_put(run->rows[type].marks.data, (size_t)node_at(found, i), true);
        }
    }
    return PERCH_OK;
}

static perch_status join_marks(rank_group *ranks, uint64_t *marks, size_t words, perch_error *err)
{
    const size_t step = MIN(words, MIB / (size_t)ranks->count + 1);
    buffer all CLEANUP(buffer_free) = {0};
    TRY(buffer_reserve(&all, (size_t)ranks->count * step * sizeof *marks, "evaluation", err));
    for (size_t done = 0; done < words; done += step) {
        const size_t length = MIN(step, words - done);
        TRY(group_gather(ranks, marks + done, length * sizeof *marks, all.data, err));
        for (size_t i = 0; i < (size_t)ranks->count * length; i++)
            marks[done + i % length] |= ((const uint64_t *)all.data)[i];
    }
    return PERCH_OK;
}

/* Lists the nodes that any rank has marked. */
static perch_status list_marked(rank_group *ranks, buffer *marks, int64_t node_count,
                                node_list *out, perch_error *err)
{
    if (ranks->count > 1)
        TRY(join_marks(ranks, marks->data, bitset_words(node_count), err));
    TRY(buffer_reserve(&out->ids, (size_t)node_count * sizeof(int64_t), "evaluation", err));
    for (int64_t node = 0; node < node_count; node++)
        if (bitset_has(marks->data, (size_t)node))
            ((int64_t *)out->ids.data)[out->count++] = node;
    return PERCH_OK;
}

/* The last layer needs the split's nodes, and each other those of the next and their neighbours, in
 * order of id. */
static perch_status find_needed(inference *run, perch_error *err)
{
    trainer *self = run->self;
    const graph_schema *graph = &self->graph;
    held_out *split = run->job->split;
    if (!(split->needed = calloc(MAX_LAYERS * graph->type_count, sizeof *split->needed)))
        return fail_memory(err, "evaluation");
    split->needed_count = MAX_LAYERS * graph->type_count;
    node_list *last = needed_of(run, self->net.layer_count - 1, split->type);
    TRY(buffer_reserve(&last->ids, (size_t)split->size * sizeof(int64_t), "evaluation", err));
    for (; last->count < split->size; last->count++)
        ((int64_t *)last->ids.data)[last->count] = node_at(&split->nodes, last->count);
    for (size_t type = 0; type < graph->type_count; type++)
        TRY(buffer_reserve(&run->rows[type].marks,
                           bitset_words(graph->types[type].count) * sizeof(uint64_t), "evaluation",
                           err));
    for (run->layer = self->net.layer_count - 1; run->layer > 0; run->layer--) {
        for (size_t i = 0; i < self->net.layers[run->layer].count; i++)
            TRY(mark_read(run, &self->net.layers[run->layer].shapes[i], err));
        for (size_t type = 0; type < graph->type_count; type++)
            TRY(list_marked(&self->ranks, &run->rows[type].marks, graph->types[type].count,
                            needed_of(run, run->layer - 1, type), err));
    }
    return PERCH_OK;
}

static perch_status infer_tile(const void *context, tile at, float *out, perch_error *err)
{
    const inference *run = context;
    const trainer *self = run->self;
    sublayer *sub = &run->sublayers[at.worker];
    perch_batch *batch CLEANUP(release_batch) = NULL;
    TRY(sample_tile(run, sub->shape, at.first, &batch, err));
    TRY(sublayer_bind_batch(at.on, sub, &self->graph, run->inputs, batch, (hop_span){0}, err));
    for (size_t i = 0; i < sub->shape->term_count; i++)
        if (sub->terms[i].order != MULTIPLY_ONLY)
            TRY(at.ops->aggregation->forward(&sub->terms[i].edges, err));
    at.first = 0;
    TRY(sublayer_sum(sub, at, out, err));
    const activation how = {self->settings.model->activation};
    if (run->layer + 1 < self->net.layer_count)
        at.ops->activation->forward(at, sub->shape->outputs, &how, out);
    return PERCH_OK;
}

static perch_status infer_sublayer(inference *run, const sublayer_shape *shape, perch_error *err)
{
    trainer *self = run->self;
    sublayer *end = run->sublayers + workers_count(self->compute.pool);
    for (sublayer *sub = run->sublayers; sub < end; sub++) {
        *sub = (sublayer){shape, arena_alloc(&run->pool, shape->term_count, sizeof *sub->terms),
                          model_values(&self->net, run->job->weights) + shape->start};
        if (!sub->terms)
            return fail_memory(err, "evaluation");
    }
    const distributed_rows job = {needed_of(run, run->layer, shape->type)->count, shape->outputs,
                                  infer_tile, run, run->job->observer};
    buffer *out = &run->rows[shape->type].out[run->layer % 2];
    const perch_status status = group_make_rows(&self->ranks, &self->compute, &job, out, err);
    for (sublayer *sub = run->sublayers; sub < end; sub++)
        sublayer_release(&self->compute, sub);
    return status;
}

static perch_status offer_to_next_layer(inference *run, const sublayer_shape *shape,
                                        perch_error *err)
{
    const node_list *nodes = needed_of(run, run->layer, shape->type);
    const int64_t count = run->self->graph.types[shape->type].count;
    type_rows *rows = &run->rows[shape->type];
    TRY(buffer_reserve(&rows->row_of, (size_t)count * sizeof(int64_t), "evaluation", err));
    for (int64_t row = 0; row < nodes->count; row++)
        ((int64_t *)rows->row_of.data)[((const int64_t *)nodes->ids.data)[row]] = row;
    run->inputs[shape->type] =
        (row_source){.matrix = rows_view(&rows->out[run->layer % 2], nodes->count, shape->outputs),
                     .row_of = rows->row_of.data};
    return PERCH_OK;
}

static void inference_free(inference *run)
{
    for (size_t type = 0; run->rows && type < run->self->graph.type_count; type++) {
        buffer_free(&run->rows[type].marks);
        buffer_free(&run->rows[type].out[0]);
        buffer_free(&run->rows[type].out[1]);
        buffer_free(&run->rows[type].row_of);
    }
    arena_free(&run->pool);
}

perch_status classify_layerwise(evaluation *job, perch_error *err)
{
    trainer *self = job->self;
    inference run CLEANUP(inference_free) = {job, self};
    run.inputs = arena_alloc(&run.pool, self->graph.type_count, sizeof *run.inputs);
    run.rows = arena_alloc(&run.pool, self->graph.type_count, sizeof *run.rows);
    run.sublayers = arena_alloc(&run.pool, workers_count(self->compute.pool), sizeof(sublayer));
    if (!run.inputs || !run.rows || !run.sublayers)
        return fail_memory(err, "evaluation");
    if (!job->split->needed)
        TRY(find_needed(&run, err));
    for (size_t type = 0; type < self->graph.type_count; type++)
        run.inputs[type] = self->types[type].source;
    for (run.layer = 0; run.layer < self->net.layer_count; run.layer++) {
        const model_layer *layer = &self->net.layers[run.layer];
        for (size_t i = 0; i < layer->count; i++)
            TRY(infer_sublayer(&run, &layer->shapes[i], err));
        for (size_t i = 0; i < layer->count; i++)
            TRY(offer_to_next_layer(&run, &layer->shapes[i], err));
    }
    const size_t roots = job->split->type;
    const logit_rows rows = {
        {(float *)run.inputs[roots].matrix.data, job->split->size, self->net.outputs},
        needed_of(&run, run.layer - 1, roots)->ids.data,
        .predicted = job->classes};
    /* Every rank scores every node, but hosts may round differently, and must stop together. */
    return classify(self, rows, NULL, self->ranks.rank == 0 ? &job->total : &(loss_totals){0}, err);
}
