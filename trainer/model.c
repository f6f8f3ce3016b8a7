#include "trainer/model.h"

#include "base/mix.h"
#include "base/number.h"
#include "trainer/norm.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

void add_term(layer_shape *shape, const edge_kind *relation, int64_t width)
{
    shape->terms[shape->term_count++] =
        (term){relation, relation ? relation->from : shape->type, width, shape->inputs, PERCH_MEAN};
    shape->inputs += width;
}

static uint64_t part_stream(uint64_t stream, int64_t layer, size_t type)
{
    return mix(stream, (uint64_t)layer + MAX_LAYERS * type);
}

static void draw_rows(const layer_shape *shape, int64_t first, int64_t end, int64_t fan,
                      uint64_t stream, float *weights)
{
    const double limit = sqrt(6 / (double)fan);
    for (int64_t row = first; row < end; row++)
        for (int64_t column = 0; column < shape->outputs; column++) {
            const double unit = mix_unit(mix(mix(stream, (uint64_t)row), (uint64_t)column));
            weights[row * shape->outputs + column] = (float)(limit * (2 * unit - 1));
        }
}

static void draw_weights(const layer_shape *shape, uint64_t stream, float *weights)
{
    for (const term *each = shape->terms; each < shape->terms + shape->term_count; each++) {
        const int64_t end = each->column + each->width;
        draw_rows(shape, each->column, end, each->width + shape->outputs, stream, weights);
        if (each->heads)
            draw_rows(shape, end, end + 2, each->heads + shape->outputs / each->heads, stream,
                      weights);
    }
    for (int64_t column = 0; shape->normalised && column < shape->outputs; column++)
        weights[(shape->inputs + 1) * shape->outputs + column] = 1;
}

bool layer_reads(const model_layer *layer, size_t type)
{
    for (size_t part = 0; part < layer->part_count; part++)
        for (size_t i = 0; i < layer->parts[part].term_count; i++)
            if (layer->parts[part].terms[i].type == type)
                return true;
    return false;
}

static bool is_needed(const model *net, const graph_schema *graph, int64_t layer, size_t type)
{
    if (layer + 1 == net->layer_count)
        return type == graph->root_type || (graph->links && type == graph->links->to);
    return layer_reads(&net->layers[layer + 1], type);
}

static int64_t input_width(const train_settings *settings, const graph_schema *graph, int64_t layer,
                           size_t type)
{
    return layer ? settings->hidden : graph->types[type].width;
}

/* A relation that the layer's batches never hold gets no term: its weights would stay as they were
 * drawn, and exact evaluation would then apply them to real neighbours. */
static void add_sage_terms(layer_shape *shape, const train_settings *settings,
                           const graph_schema *graph, int64_t layer)
{
    const hop_span hops = span_of_layer(graph, layer, settings->layers);
    for (size_t r = 0; r < graph->relation_count; r++) {
        const edge_kind *relation = &graph->relations[r];
        if (relation->to == shape->type && is_sampled(graph, relation, hops))
            add_term(shape, relation, input_width(settings, graph, layer, relation->from));
    }
    add_term(shape, NULL, input_width(settings, graph, layer, shape->type));
}

/* The other models have one term, in which a node is one of its own neighbours. */
static void add_sole_term(layer_shape *shape, const train_settings *settings,
                          const graph_schema *graph, int64_t layer)
{
    static const perch_reduce reduces[] = {
        [SAGE] = PERCH_MEAN, [GCN] = PERCH_NORMALISED, [GAT] = PERCH_ATTENTION};
    const bool is_last = layer + 1 == settings->layers;
    add_term(shape, is_last || !settings->decoupled ? graph->relations : NULL,
             input_width(settings, graph, layer, shape->type));
    term *sole = shape->terms;
    if (!sole->relation)
        return;
    sole->reduce = reduces[settings->model];
    sole->hops = settings->decoupled ? settings->layers : 0;
    if (settings->model == GAT)
        sole->heads = is_last ? 1 : settings->heads;
    shape->inputs = term_rows(sole);
}

static perch_status shape_layer(model *net, const train_settings *settings,
                                const graph_schema *graph, int64_t layer, perch_error *err)
{
    const bool is_last = layer + 1 == net->layer_count;
    model_layer *out = &net->layers[layer];
    out->parts = arena_alloc(&net->pool, graph->type_count, sizeof *out->parts);
    for (size_t type = 0; type < graph->type_count; type++) {
        if (!is_needed(net, graph, layer, type))
            continue;
        term *terms = arena_alloc(&net->pool, graph->relation_count + 1, sizeof *terms);
        if (!out->parts || !terms)
            return fail_memory(err, "the model");
        layer_shape *shape = &out->parts[out->part_count++];
        *shape = (layer_shape){.type = type,
                               .terms = terms,
                               .outputs = is_last ? net->outputs : settings->hidden,
                               .normalised = settings->batch_norm && !is_last};
        (has_self_loops(settings) ? add_sole_term : add_sage_terms)(shape, settings, graph, layer);
    }
    return PERCH_OK;
}

static perch_status allocate(model *net, int64_t hidden, perch_error *err)
{
    for (int64_t i = 0; i < net->layer_count; i++)
        for (size_t part = 0; part < net->layers[i].part_count; part++) {
            layer_shape *shape = &net->layers[i].parts[part];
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
                    bytes_text(bytes).text, count_text(hidden).text, count_text(net->outputs).text);
    return buffer_reserve(&net->arrays, bytes, "the model", err);
}

perch_status model_init(model *out, const train_settings *settings, const graph_schema *graph,
                        int64_t outputs, perch_error *err)
{
    *out = (model){.layer_count = settings->layers, .outputs = outputs};
    for (int64_t i = out->layer_count; i-- > 0;)
        TRY(shape_layer(out, settings, graph, i, err));
    TRY(allocate(out, settings->hidden, err));
    const uint64_t stream = mix(mix(0, settings->seed), FOR_WEIGHTS);
    for (int64_t i = 0; i < out->layer_count; i++)
        for (size_t part = 0; part < out->layers[i].part_count; part++) {
            const layer_shape *shape = &out->layers[i].parts[part];
            draw_weights(shape, part_stream(stream, i, shape->type),
                         model_values(out, WEIGHTS) + shape->start);
        }
    return PERCH_OK;
}

void model_free(model *net)
{
    buffer_free(&net->arrays);
    arena_free(&net->pool);
}

/* Unused weights decay towards zero for ever, and subnormal floats would slow every product. */
static inline float flushed(float value)
{
    return fabsf(value) < 1e-30F ? 0 : value;
}

void model_update(model *net, const train_settings *settings)
{
    const float beta1 = 0.9F;
    const float beta2 = 0.999F;
    const float epsilon = 1e-8F;
    const double steps = (double)++net->steps;
    const float rate = (float)(settings->lr / (1 - pow(beta1, steps)));
    const float unbias = (float)(1 / sqrt(1 - pow(beta2, steps)));
    const size_t decayed = settings->decayed_layers < net->layer_count
                               ? net->layers[settings->decayed_layers].parts->start
                               : net->size;
    float *restrict weights = model_values(net, WEIGHTS);
    float *restrict first = model_values(net, FIRST_MOMENT);
    float *restrict second = model_values(net, SECOND_MOMENT);
    const float *restrict gradient = model_values(net, GRADIENT);
    for (size_t i = 0; i < net->size; i++) {
        const float decay = i < decayed ? (float)settings->weight_decay : 0;
        const float slope = gradient[i] + decay * weights[i];
        first[i] = flushed(beta1 * first[i] + (1 - beta1) * slope);
        second[i] = flushed(beta2 * second[i] + (1 - beta2) * slope * slope);
        weights[i] = flushed(weights[i] - rate * first[i] / (sqrtf(second[i]) * unbias + epsilon));
    }
}

void model_remember(model *net, model_array weights, double kept)
{
    for (int64_t i = 0; i < net->layer_count; i++)
        for (size_t part = 0; part < net->layers[i].part_count; part++) {
            const layer_shape *shape = &net->layers[i].parts[part];
            if (shape->normalised)
                norm_remember(model_statistics(net, weights) + shape->statistics,
                              net->seen + shape->statistics, shape->outputs, kept);
        }
}

void model_keep_as_best(model *net)
{
    memcpy(model_values(net, BEST_WEIGHTS), model_values(net, WEIGHTS), net->size * sizeof(float));
    memcpy(model_statistics(net, BEST_WEIGHTS), model_statistics(net, WEIGHTS),
           net->statistics_size * sizeof(float));
}

uint64_t dropout_stream(const model *net, uint64_t seed, purpose which, int64_t layer, size_t type)
{
    return part_stream(mix(mix(mix(0, seed), which), (uint64_t)net->steps), layer, type);
}
