/* Adding up the memory and the traffic of a step on the whole graph. */
#include "trainer/run/budget.h"

#include "trainer/model/pass.h"
#include "trainer/run/whole_job.h"

typedef struct estimate {
    const trainer *self;
    perch_graph_options options;
    int64_t *rows;            /* by type */
    int64_t *gradient_widths; /* by type */
    uint64_t lane_bytes;
    uint64_t list_bytes;
    mode_cost cost;
} estimate;

static uint64_t float_bytes(int64_t rows, int64_t width)
{
    return size_mul((uint64_t)rows, (uint64_t)width * sizeof(float));
}

static void add_rows(estimate *sum, int64_t rows, int64_t width)
{
    sum->cost.fixed_bytes = size_add(sum->cost.fixed_bytes, float_bytes(rows, width));
}

static perch_status price(const estimate *sum, const perch_aggregation *how, perch_graph_cost *out,
                          perch_error *err)
{
    *out = (perch_graph_cost){sizeof *out};
    return perch_graph_forecast(perch_runtime_dataset(sum->self->runtime), &sum->options,
                                sum->cost.ranks, how, out, err);
}

static perch_status add_lists(estimate *sum, perch_error *err)
{
    const graph_schema *graph = &sum->self->graph;
    for (size_t type = 0; type < graph->type_count; type++)
        sum->rows[type] =
            (int64_t)divide_up((uint64_t)graph->types[type].count, (uint64_t)sum->cost.ranks);
    for (const edge_kind *each = graph->relations; each < graph->relations + graph->relation_count;
         each++) {
        perch_graph_cost cost;
        const perch_aggregation how = {sizeof how, each->name, .rows = {.ndim = 1}};
        TRY(price(sum, &how, &cost, err));
        sum->list_bytes += cost.graph_bytes;
        sum->rows[each->from] = cost.sources;
        sum->rows[each->to] = cost.destinations;
    }
    return PERCH_OK;
}

static perch_status add_term_cost(estimate *sum, int64_t layer, const sublayer_shape *shape,
                                  const term *each, perch_error *err)
{
    const train_settings *settings = &sum->self->settings;
    const term_order order = order_on_whole_graph(settings, layer, shape, each);
    if (order == MULTIPLY_ONLY)
        return PERCH_OK;
    const perch_aggregation how = aggregation_of(shape, each, order);
    const int64_t width = how.rows.shape[1];
    perch_graph_cost cost;
    TRY(price(sum, &how, &cost, err));
    add_rows(sum, cost.destinations, width + 2 * each->heads);
    if (order == MULTIPLY_FIRST)
        add_rows(sum, cost.sources, width + 2 * each->heads);
    if (each->heads || (order == AGGREGATE_FIRST && layer > 0))
        sum->gradient_widths[each->type] = MAX(sum->gradient_widths[each->type], width);
    mode_cost *total = &sum->cost;
    total->fixed_bytes += buffer_footprint(cost.tape_bytes);
    total->tape_bytes += buffer_footprint(cost.tape_bytes);
    total->work_bytes = MAX(total->work_bytes, cost.work_bytes);
    total->least_work_bytes = MAX(total->least_work_bytes, cost.least_work_bytes);
    if (order == MULTIPLY_FIRST || layer > 0)
        total->traffic += cost.forward_bytes + cost.backward_bytes;
    else if (!has_fixed_inputs(settings, layer))
        total->traffic += cost.forward_bytes;
    return PERCH_OK;
}

static perch_status add_sublayer_cost(estimate *sum, int64_t layer, const sublayer_shape *shape,
                                      perch_error *err)
{
    for (size_t i = 0; i < shape->term_count; i++)
        TRY(add_term_cost(sum, layer, shape, &shape->terms[i], err));
    const bool term_sums =
        shape->term_count == 1 &&
        order_on_whole_graph(&sum->self->settings, layer, shape, shape->terms) == MULTIPLY_FIRST;
    const int64_t rows = sum->rows[shape->type];
    add_rows(sum, rows, shape->outputs * (shape->normalised && !term_sums ? 2 : 1));
    sum->lane_bytes =
        MAX(sum->lane_bytes, float_bytes(lanes_for(rows), (int64_t)layer_size(shape)));
    return PERCH_OK;
}

static void add_the_rest(estimate *sum)
{
    const trainer *self = sum->self;
    for (size_t t = 0; t < self->graph.type_count; t++) {
        const node_kind *type = &self->graph.types[t];
        add_rows(sum, sum->rows[t], sum->gradient_widths[t]);
        if (layer_reads(self->net.layers, t))
            add_rows(sum, sum->rows[t], type->width * (self->settings.input_dropout > 0 ? 2 : 1));
        if (!type->features)
            add_rows(sum, type->count, type->width);
    }
    add_rows(sum, root_kind(self)->count + 2 * sum->rows[self->graph.root_type], 1);
    add_rows(sum, 2 * (int64_t)workers_count(self->compute.pool) * TILE_ROWS,
             self->settings.hidden);
    add_rows(sum, MODEL_ARRAYS, (int64_t)self->net.size);
    const int64_t ranks = sum->cost.ranks;
    sum->cost.fixed_bytes += sum->lane_bytes + sum->list_bytes;
    sum->cost.traffic += float_bytes(2 * (ranks - 1), (int64_t)self->net.size) / (uint64_t)ranks;
}

static perch_status add_up(estimate *sum, perch_error *err)
{
    const model *net = &sum->self->net;
    TRY(add_lists(sum, err));
    for (int64_t layer = 0; layer < net->layer_count; layer++)
        for (size_t i = 0; i < net->layers[layer].count; i++)
            TRY(add_sublayer_cost(sum, layer, &net->layers[layer].shapes[i], err));
    add_the_rest(sum);
    /* The lists get up to half of a GPU's budget, and leave the rest to the chunks. */
    const uint64_t chunk = sum->cost.least_work_bytes;
    sum->cost.least_gpu_bytes =
        sum->options.device ? size_add(chunk, MIN(sum->list_bytes, chunk)) : 0;
    return PERCH_OK;
}

perch_status cost_of(const trainer *self, train_mode mode, int32_t ranks, bool on_gpu,
                     mode_cost *out, perch_error *err)
{
    arena pool CLEANUP(arena_free) = {0};
    estimate sum = {.self = self,
                    .options = whole_graph_options(&self->settings, mode, self->runtime),
                    .rows = arena_alloc(&pool, self->graph.type_count, sizeof *sum.rows),
                    .gradient_widths =
                        arena_alloc(&pool, self->graph.type_count, sizeof *sum.gradient_widths),
                    .cost = {mode, mode == FULL ? 1 : ranks}};
    static const perch_device any_gpu = {PERCH_CUDA}; /* a plan's machine need not be this one */
    sum.options.device = on_gpu && mode != SAR ? &any_gpu : NULL;
    if (!sum.rows || !sum.gradient_widths)
        return fail_memory(err, "a forecast");
    TRY(add_up(&sum, err));
    *out = sum.cost;
    return PERCH_OK;
}
