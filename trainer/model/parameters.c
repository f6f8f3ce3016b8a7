#include "trainer/model/parameters.h"

#include "base/mix.h"
#include "base/number.h"

#include <math.h>
#include <unistd.h>

void add_term(sublayer_shape *shape, const edge_kind *relation, int64_t width)
{
    shape->terms[shape->term_count++] =
        (term){relation, relation ? relation->from : shape->type, width, shape->inputs, PERCH_MEAN};
    shape->inputs += width;
}

static uint64_t sublayer_stream(uint64_t stream, int64_t layer, size_t type)
{
    return mix(stream, (uint64_t)layer + MAX_LAYERS * type);
}

static void draw_rows(const sublayer_shape *shape, int64_t first, int64_t end, int64_t fan,
                      uint64_t stream, float *weights)
{
    const double limit = sqrt(6 / (double)fan);
    for (int64_t row = first; row < end; row++)
        for (int64_t column = 0; column < shape->outputs; column++) {
            const double unit = mix_unit(mix(mix(stream, (uint64_t)row), (uint64_t)column));
            weights[row * shape->outputs + column] = (float)(limit * (2 * unit - 1));
        }
}

static void draw_weights(const sublayer_shape *shape, uint64_t stream, float *weights)
{
    for (const term *each = shape->terms; each < shape->terms + shape->term_count; each++) {
        const int64_t end = each->first_row + each->width;
        draw_rows(shape, each->first_row, end, each->width + shape->outputs, stream, weights);
        if (each->heads)
            draw_rows(shape, end, end + 2, each->heads + shape->outputs / each->heads, stream,
                      weights);
    }
    for (int64_t column = 0; shape->normalised && column < shape->outputs; column++)
        weights[(shape->inputs + 1) * shape->outputs + column] = 1;
}

bool layer_reads(const model_layer *layer, size_t type)
{
    for (const sublayer_shape *shape = layer->shapes; shape < layer->shapes + layer->count; shape++)
        for (size_t i = 0; i < shape->term_count; i++)
            if (shape->terms[i].type == type)
                return true;
    return false;
}

static bool is_needed(const model *net, int64_t layer, size_t type)
{
    if (layer + 1 == net->layer_count)
        return type == net->graph->root_type ||
               (net->graph->links && type == net->graph->links->to);
    return layer_reads(&net->layers[layer + 1], type);
}

static int64_t input_width(const model *net, int64_t layer, size_t type)
{
    return layer ? net->settings->hidden : net->graph->types[type].width;
}

/* A relation that the layer's batches never hold gets no term: its weights would stay as they were
 * drawn, and exact evaluation would then apply them to real neighbours. */
static void add_relation_terms(sublayer_shape *shape, const model *net, int64_t layer)
{
    const hop_span hops = span_of_layer(net->graph, layer, net->layer_count);
    for (size_t r = 0; r < net->graph->relation_count; r++) {
        const edge_kind *relation = &net->graph->relations[r];
        if (relation->to == shape->type && is_sampled(net->graph, relation, hops))
            add_term(shape, relation, input_width(net, layer, relation->from));
    }
    for (size_t i = 0; i < shape->term_count; i++)
        shape->terms[i].reduce = net->settings->model->reduce;
    add_term(shape, NULL, input_width(net, layer, shape->type));
}

/* With self-loops there is one term, in which a node is one of its own neighbours. */
static void add_sole_term(sublayer_shape *shape, const model *net, int64_t layer)
{
    const bool is_last = layer + 1 == net->layer_count;
    add_term(shape, is_last || !net->settings->decoupled ? net->graph->relations : NULL,
             input_width(net, layer, shape->type));
    term *sole = shape->terms;
    if (!sole->relation)
        return;
    sole->reduce = net->settings->model->reduce;
    sole->self_loops = true;
    sole->hops = net->settings->decoupled ? net->layer_count : 0;
    if (sole->reduce == PERCH_ATTENTION)
        sole->heads = is_last ? 1 : net->settings->heads;
    shape->inputs = term_rows(sole);
}

static perch_status shape_layer(model *net, int64_t layer, perch_error *err)
{
    const bool is_last = layer + 1 == net->layer_count;
    model_layer *out = &net->layers[layer];
    out->shapes = arena_alloc(&net->pool, net->graph->type_count, sizeof *out->shapes);
    for (size_t type = 0; type < net->graph->type_count; type++) {
        if (!is_needed(net, layer, type))
            continue;
        term *terms = arena_alloc(&net->pool, net->graph->relation_count + 1, sizeof *terms);
        if (!out->shapes || !terms)
            return fail_memory(err, "the model");
        sublayer_shape *shape = &out->shapes[out->count++];
        *shape = (sublayer_shape){.type = type,
                                  .terms = terms,
                                  .outputs = is_last ? net->outputs : net->settings->hidden,
                                  .normalised = net->settings->batch_norm && !is_last};
        (has_self_loops(net->settings) ? add_sole_term : add_relation_terms)(shape, net, layer);
    }
    return PERCH_OK;
}

static perch_status allocate(model *net, perch_error *err)
{
    for (int64_t i = 0; i < net->layer_count; i++)
        for (size_t s = 0; s < net->layers[i].count; s++) {
            sublayer_shape *shape = &net->layers[i].shapes[s];
            shape->start = net->size;
            shape->statistics = net->statistics_size;
            net->size += layer_size(shape);
            net->statistics_size += shape->normalised ? norm_statistics_size(shape->outputs) : 0;
        }
    net->seen = arena_alloc(&net->pool, net->statistics_size + 1, sizeof *net->seen);
    if (!net->seen)
        return fail_memory(err, "the model");
    const uint64_t bytes = (MODEL_ARRAYS * net->size + 2 * net->statistics_size) * sizeof(float);
    if (bytes > (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) / 2)
        return fail(err, PERCH_ENOMEM,
                    "the model would take %s, over half of this machine's memory: train.hidden is "
                    "%s, and there are %s outputs (in classifying, one for each class)",
                    bytes_text(bytes).text, count_text(net->settings->hidden).text,
                    count_text(net->outputs).text);
    return net->on->ops->reserve(&net->arrays, bytes, "the model", err);
}

perch_status model_init(model *out, backend *on, const train_settings *settings,
                        const graph_schema *graph, int64_t outputs, perch_error *err)
{
    *out = (model){.on = on,
                   .settings = settings,
                   .graph = graph,
                   .layer_count = settings->layers,
                   .outputs = outputs};
    for (int64_t i = out->layer_count; i-- > 0;)
        TRY(shape_layer(out, i, err));
    TRY(allocate(out, err));
    const uint64_t stream = stream_for(out, FOR_WEIGHTS);
    for (int64_t i = 0; i < out->layer_count; i++)
        for (size_t s = 0; s < out->layers[i].count; s++) {
            const sublayer_shape *shape = &out->layers[i].shapes[s];
            draw_weights(shape, sublayer_stream(stream, i, shape->type),
                         model_values(out, WEIGHTS) + shape->start);
        }
    return PERCH_OK;
}

void model_free(model *net)
{
    buffer_free(&net->arrays);
    arena_free(&net->pool);
}

void model_scale_gradient(model *net, float factor)
{
    const tile all = tile_of(net->on, 1);
    if (factor == 0)
        all.ops->dense->fill(all, (int64_t)net->size, NULL, model_values(net, GRADIENT));
    else
        all.ops->dense->scale(all, (int64_t)net->size, factor, model_values(net, GRADIENT));
}

bool model_gradient_is_finite(const model *net)
{
    const tile all = tile_of(net->on, 1);
    return all.ops->dense->find_not_finite(all, (int64_t)net->size, model_values(net, GRADIENT)) <
           0;
}

void model_update(model *net)
{
    const train_settings *settings = net->settings;
    const size_t decayed = settings->decayed_layers < net->layer_count
                               ? net->layers[settings->decayed_layers].shapes->start
                               : net->size;
    const adam_step step = {.number = ++net->steps,
                            .lr = settings->lr,
                            .decay = (float)settings->weight_decay,
                            .decayed = (int64_t)decayed,
                            .gradient = model_values(net, GRADIENT),
                            .weights = model_values(net, WEIGHTS),
                            .first_moment = model_values(net, FIRST_MOMENT),
                            .second_moment = model_values(net, SECOND_MOMENT)};
    net->on->ops->dense->adam(tile_of(net->on, (int64_t)net->size), &step);
}

void model_remember(model *net, model_array weights, double kept)
{
    for (int64_t i = 0; i < net->layer_count; i++)
        for (size_t s = 0; s < net->layers[i].count; s++) {
            const sublayer_shape *shape = &net->layers[i].shapes[s];
            if (shape->normalised)
                net->on->ops->norm->remember(tile_of(net->on, shape->outputs),
                                             net->seen + shape->statistics, kept,
                                             model_statistics(net, weights) + shape->statistics);
        }
}

void model_keep_as_best(model *net)
{
    const tile all = tile_of(net->on, 1);
    all.ops->dense->copy(all, (int64_t)net->size, model_values(net, WEIGHTS), NULL,
                         model_values(net, BEST_WEIGHTS));
    all.ops->dense->copy(all, (int64_t)net->statistics_size, model_statistics(net, WEIGHTS), NULL,
                         model_statistics(net, BEST_WEIGHTS));
}

uint64_t stream_for(const model *net, purpose which)
{
    return mix(mix(0, net->settings->job.seed), which);
}

uint64_t dropout_stream(const model *net, purpose which, int64_t layer, size_t type)
{
    return sublayer_stream(mix(stream_for(net, which), (uint64_t)net->steps), layer, type);
}
