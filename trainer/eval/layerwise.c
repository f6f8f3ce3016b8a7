#include "trainer/eval/layerwise.h"

#include "base/bitset.h"
#include "trainer/tasks/nodes.h"

#include <string.h>

static perch_status sample_tile(const trainer *self, const sublayer_shape *shape,
                                const node_list *nodes, int64_t first, bool reads_features,
                                perch_batch **out, perch_error *err)
{
    return sample_all_neighbours(self->runtime, &self->graph, shape,
                                 (const int64_t *)nodes->ids.data + first,
                                 MIN(TILE_ROWS, nodes->count - first), reads_features, out, err);
}

/* Marks, by type, the nodes whose rows a sublayer reads for this rank's share of `nodes`. */
static perch_status mark_read(const trainer *self, const sublayer_shape *shape,
                              const node_list *nodes, buffer *marks, perch_error *err)
{
    for (int64_t first = 0; first < nodes->count; first += TILE_ROWS) {
        if (!is_my_turn(&self->ranks, first / TILE_ROWS))
            continue;
        perch_batch *batch;
        TRY(sample_tile(self, shape, nodes, first, false, &batch, err));
        for (size_t type = 0; type < self->graph.type_count; type++) {
            const perch_array *found =
                perch_batch_array(batch, self->graph.types[type].name, "n_id");
            for (int64_t i = 0; i < found->shape[0]; i++)
                bitset_put(marks[type].data, (size_t)((const int64_t *)found->data)[i], true);
        }
        perch_batch_release(batch, NULL);
    }
    return PERCH_OK;
}

static perch_status unite_marks(rank_group *ranks, uint64_t *marks, size_t words, perch_error *err)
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
        TRY(unite_marks(ranks, marks->data, bitset_words(node_count), err));
    TRY(buffer_reserve(&out->ids, (size_t)node_count * sizeof(int64_t), "evaluation", err));
    for (int64_t node = 0; node < node_count; node++)
        if (bitset_has(marks->data, (size_t)node))
            ((int64_t *)out->ids.data)[out->count++] = node;
    return PERCH_OK;
}

/* Sets each layer's nodes to those of the next and their neighbours, in order of id. */
static perch_status widen(layerwise *needed, trainer *self, buffer *marks, perch_error *err)
{
    const graph_schema *graph = &self->graph;
    for (size_t type = 0; type < graph->type_count; type++)
        TRY(buffer_reserve(&marks[type], bitset_words(graph->types[type].count) * sizeof(uint64_t),
                           "evaluation", err));
    for (int64_t layer = self->net.layer_count - 1; layer > 0; layer--) {
        for (size_t i = 0; i < self->net.layers[layer].count; i++) {
            const sublayer_shape *shape = &self->net.layers[layer].shapes[i];
            TRY(mark_read(self, shape, &needed->nodes[layer][shape->type], marks, err));
        }
        for (size_t type = 0; type < graph->type_count; type++)
            TRY(list_marked(&self->ranks, &marks[type], graph->types[type].count,
                            &needed->nodes[layer - 1][type], err));
    }
    return PERCH_OK;
}

static perch_status find_needed(layerwise *out, trainer *self, const int64_t *targets,
                                int64_t count, perch_error *err)
{
    out->type_count = self->graph.type_count;
    buffer *marks = arena_alloc(&out->pool, out->type_count, sizeof *marks);
    node_list *lists = arena_alloc(&out->pool, MAX_LAYERS * out->type_count, sizeof *lists);
    if (!marks || !lists)
        return fail_memory(err, "evaluation");
    for (size_t layer = 0; layer < MAX_LAYERS; layer++)
        out->nodes[layer] = lists + layer * out->type_count;

    node_list *last = &out->nodes[self->net.layer_count - 1][self->graph.root_type];
    TRY(buffer_reserve(&last->ids, (size_t)count * sizeof(int64_t), "evaluation", err));
    for (; last->count < count; last->count++)
        ((int64_t *)last->ids.data)[last->count] = targets ? targets[last->count] : last->count;
    const perch_status status = widen(out, self, marks, err);
    for (size_t type = 0; type < out->type_count; type++)
        buffer_free(&marks[type]);
    return status;
}

void layerwise_free(layerwise *needed)
{
    for (size_t layer = 0; layer < MAX_LAYERS; layer++)
        for (size_t type = 0; needed->nodes[layer] && type < needed->type_count; type++)
            buffer_free(&needed->nodes[layer][type].ids);
    arena_free(&needed->pool);
}

typedef struct type_rows {
    buffer out[2]; /* layers take turns */
    buffer row_of; /* by node: its row in the latest finished layer's */
} type_rows;

typedef struct inference {
    trainer *self;
    const layerwise *needed;
    int64_t layer;

    arena pool;
    row_source *inputs;  /* by type */
    type_rows *rows;     /* by type */
    sublayer *sublayers; /* the one in hand, for each worker */
} inference;

static perch_status infer_batch(const inference *run, const perch_batch *batch, tile at, float *out,
                                perch_error *err)
{
    const trainer *self = run->self;
    sublayer *sub = &run->sublayers[at.worker];
    TRY(sublayer_bind_batch(at.on, sub, &self->graph, run->inputs, batch, (hop_span){0}, err));
    for (size_t i = 0; i < sub->shape->term_count; i++)
        if (sub->terms[i].order != MULTIPLY_ONLY)
            TRY(at.ops->aggregation->forward(&sub->terms[i].edges, err));
    at.first = 0;
    TRY(sublayer_sum(sub, at, out, err));
    if (run->layer + 1 < self->net.layer_count)
        at.ops->activation->forward(at, sub->shape->outputs,
                                    &(activation){self->settings.model->activation}, out);
    return PERCH_OK;
}

static perch_status infer_tile(const void *context, tile at, float *out, perch_error *err)
{
    const inference *run = context;
    const sublayer_shape *shape = run->sublayers->shape;
    perch_batch *batch;
    TRY(sample_tile(run->self, shape, &run->needed->nodes[run->layer][shape->type], at.first,
                    run->layer == 0, &batch, err));
    const perch_status status = infer_batch(run, batch, at, out, err);
    perch_batch_release(batch, NULL);
    return status;
}

static perch_status infer_sublayer(inference *run, const sublayer_shape *shape, model_array weights,
                                   const perch_observer *observer, perch_error *err)
{
    trainer *self = run->self;
    sublayer *end = run->sublayers + workers_count(self->compute.pool);
    for (sublayer *sub = run->sublayers; sub < end; sub++) {
        *sub = (sublayer){shape, arena_alloc(&run->pool, shape->term_count, sizeof *sub->terms),
                          model_values(&self->net, weights) + shape->start};
        if (!sub->terms)
            return fail_memory(err, "evaluation");
    }
    const distributed_rows job = {run->needed->nodes[run->layer][shape->type].count, shape->outputs,
                                  infer_tile, run, observer};
    const perch_status status = group_make_rows(&self->ranks, &self->compute, &job,
                                                &run->rows[shape->type].out[run->layer % 2], err);
    for (sublayer *sub = run->sublayers; sub < end; sub++)
        sublayer_release(&self->compute, sub);
    return status;
}

/* Makes a sublayer's output the next layer's input. */
static perch_status hand_on(inference *run, const sublayer_shape *shape, perch_error *err)
{
    const node_list *nodes = &run->needed->nodes[run->layer][shape->type];
    type_rows *rows = &run->rows[shape->type];
    TRY(buffer_reserve(&rows->row_of,
                       (size_t)run->self->graph.types[shape->type].count * sizeof(int64_t),
                       "evaluation", err));
    for (int64_t row = 0; row < nodes->count; row++)
        ((int64_t *)rows->row_of.data)[((const int64_t *)nodes->ids.data)[row]] = row;
    run->inputs[shape->type] =
        (row_source){.matrix = rows_view(&rows->out[run->layer % 2], nodes->count, shape->outputs),
                     .row_of = rows->row_of.data};
    return PERCH_OK;
}

static perch_status infer_layers(inference *run, model_array weights,
                                 const perch_observer *observer, perch_error *err)
{
    const trainer *self = run->self;
    run->inputs = arena_alloc(&run->pool, self->graph.type_count, sizeof *run->inputs);
    run->rows = arena_alloc(&run->pool, self->graph.type_count, sizeof *run->rows);
    run->sublayers = arena_alloc(&run->pool, workers_count(self->compute.pool), sizeof(sublayer));
    if (!run->inputs || !run->rows || !run->sublayers)
        return fail_memory(err, "evaluation");
    memcpy(run->inputs, self->inputs.by_type, self->graph.type_count * sizeof *run->inputs);
    for (; run->layer < self->net.layer_count; run->layer++) {
        const model_layer *layer = &self->net.layers[run->layer];
        for (size_t i = 0; i < layer->count; i++)
            TRY(infer_sublayer(run, &layer->shapes[i], weights, observer, err));
        for (size_t i = 0; i < layer->count; i++)
            TRY(hand_on(run, &layer->shapes[i], err));
    }
    return PERCH_OK;
}

perch_status evaluate_layerwise(layerwise *needed, trainer *self, const perch_array *targets,
                                model_array weights, const perch_observer *observer,
                                int32_t *classes, score *out, perch_error *err)
{
    if (!needed->type_count)
        TRY(find_needed(needed, self, targets->data, targets->shape[0], err));
    inference run = {self, needed};
    perch_status status = infer_layers(&run, weights, observer, err);
    const int64_t last = self->net.layer_count - 1;
    const size_t roots = self->graph.root_type;
    *out = (score){0};
    if (status == PERCH_OK) {
        const matrix logits = {run.rows[roots].out[last % 2].data, targets->shape[0],
                               self->net.outputs};
        const logit_rows rows = {logits, needed->nodes[last][roots].ids.data, .predicted = classes};
        status = classify(self, rows, NULL, out, err);
    }
    for (size_t type = 0; run.rows && type < self->graph.type_count; type++) {
        buffer_free(&run.rows[type].out[0]);
        buffer_free(&run.rows[type].out[1]);
        buffer_free(&run.rows[type].row_of);
    }
    arena_free(&run.pool);
    return status;
}
