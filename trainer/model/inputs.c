#include "trainer/model/inputs.h"

#include "base/mix.h"
#include "base/observer.h"

typedef struct derived_input {
    const input_set *inputs;
    sublayer_shape shape; /* a term for each relation that the rows are made from */
    bool of_means; /* the neighbours' mean features, rather than degrees and seeded columns */
    buffer rows;
} derived_input;

static void choose_terms(derived_input *out, const graph_schema *graph, bool may_see_all)
{
    const edge_kind *end = graph->relations + graph->relation_count;
    for (const edge_kind *each = graph->relations; may_see_all && each < end; each++)
        if (each->to == out->shape.type && graph->types[each->from].features)
            add_term(&out->shape, each, graph->types[each->from].width);
    out->of_means = out->shape.term_count > 0;
    for (const edge_kind *each = graph->relations; !out->of_means && each < end; each++)
        if (each->to == out->shape.type)
            add_term(&out->shape, each, 1);
}

perch_status inputs_choose(input_set *out, backend *on, graph_schema *graph,
                           train_settings *settings, const perch_observer *observer,
                           perch_error *err)
{
    arena *pool = &settings->pool;
    *out = (input_set){on, graph, settings->job.seed,
                       arena_alloc(pool, graph->type_count, sizeof *out->by_type),
                       arena_alloc(pool, graph->type_count, sizeof *out->derived)};
    if (!out->by_type || !out->derived)
        return fail_memory(err, "the model's inputs");
    const bool may_see_all = !graph->timed && !graph->links;
    for (size_t t = 0; t < graph->type_count; t++) {
        node_kind *type = &graph->types[t];
        out->by_type[t] =
            (row_source){type->features, .by_local_id = !type->features && !may_see_all};
        if (type->features)
            continue;
        derived_input *made = &out->derived[t];
        *made = (derived_input){out, {t, arena_alloc(pool, graph->relation_count, sizeof(term))}};
        if (!made->shape.terms)
            return fail_memory(err, "the model's inputs");
        choose_terms(made, graph, may_see_all);
        type->width = made->shape.inputs + (made->of_means ? 0 : SEEDED_COLUMNS);
        log_info(observer, "the type '%s' has no table '%s', so its nodes' inputs are %s",
                 type->name, settings->features,
                 made->of_means ? "their neighbours' mean features"
                                : "their degrees and seeded vectors");
    }
    return PERCH_OK;
}

/* In these two, the tile is the batch's first nodes of the type. */
static void write_seeded_rows(const derived_input *made, const perch_batch *batch, tile at,
                              float *out)
{
    const sublayer_shape *shape = &made->shape;
    const node_kind *type = &made->inputs->graph->types[shape->type];
    at.ops->dense->fill(at, type->width, NULL, out);
    for (size_t i = 0; i < shape->term_count; i++) {
        const perch_array *index =
            perch_batch_array(batch, shape->terms[i].relation->name, "edge_index");
        const int64_t *destinations = (const int64_t *)index->data + index->shape[1];
        at.ops->activation->count_edges(at, type->width, destinations, index->shape[1], out + i);
    }
    const uint64_t stream = mix(mix(mix(0, made->inputs->seed), FOR_INPUTS), shape->type);
    at.ops->activation->seed_inputs(at, type->width, stream, global_ids(batch, type), out);
}

static perch_status write_means(const derived_input *made, const term *each,
                                const perch_batch *batch, tile at, float *out, perch_error *err)
{
    const aggregation_operations *ops = at.ops->aggregation;
    const graph_schema *graph = made->inputs->graph;
    const perch_block edges = block_of(batch, graph, each->relation, (hop_span){0});
    aggregation mean = {
        input_in(batch, &graph->types[each->type], made->inputs->by_type[each->type]),
        {sizeof mean.how, .reduce = PERCH_MEAN},
        {out + each->first_row, PERCH_F32, 2, {at.rows, made->shape.inputs}}};
    perch_status status = ops->set_edges(at.on, &mean, &edges, SORTED_EDGES, err);
    if (status == PERCH_OK)
        status = ops->forward(&mean, err);
    if (status == PERCH_OK)
        status = ops->forward_tile(at, &mean, err);
    ops->release(&mean);
    return status;
}

static perch_status make_tile(const void *context, tile at, float *out, perch_error *err)
{
    const derived_input *made = context;
    int64_t nodes[TILE_ROWS];
    for (int64_t i = 0; i < TILE_ROWS; i++)
        nodes[i] = at.first + i;
    perch_batch *batch;
    TRY(sample_all_neighbours(at.on->runtime, made->inputs->graph, &made->shape, nodes, at.rows,
                              made->of_means, &batch, err));
    at.first = 0;
    perch_status status = PERCH_OK;
    for (size_t i = 0; made->of_means && status == PERCH_OK && i < made->shape.term_count; i++)
        status = write_means(made, &made->shape.terms[i], batch, at, out, err);
    if (!made->of_means)
        write_seeded_rows(made, batch, at, out);
    perch_batch_release(batch, NULL);
    return status;
}

perch_status inputs_make(input_set *inputs, rank_group *ranks, perch_error *err)
{
    for (size_t t = 0; t < inputs->graph->type_count; t++) {
        const node_kind *type = &inputs->graph->types[t];
        if (type->features || inputs->by_type[t].by_local_id)
            continue;
        derived_input *made = &inputs->derived[t];
        const distributed_rows job = {type->count, type->width, make_tile, made};
        TRY_AT(group_make_rows(ranks, inputs->on, &job, &made->rows, err), err, "inputs for '%s'",
               type->name);
        inputs->by_type[t].matrix = rows_view(&made->rows, type->count, type->width);
    }
    return PERCH_OK;
}

perch_status inputs_for_batch(input_set *inputs, const perch_batch *batch, perch_error *err)
{
    for (size_t t = 0; t < inputs->graph->type_count; t++) {
        if (!inputs->by_type[t].by_local_id)
            continue;
        const node_kind *type = &inputs->graph->types[t];
        derived_input *made = &inputs->derived[t];
        const int64_t count = nodes_before(batch, type, MAX_LAYERS);
        TRY(reserve_rows(inputs->on, &made->rows, count, type->width, err));
        inputs->by_type[t].matrix = rows_view(&made->rows, count, type->width);
        write_seeded_rows(made, batch, tile_of(inputs->on, count), made->rows.data);
    }
    return PERCH_OK;
}

void inputs_free(input_set *inputs)
{
    for (size_t t = 0; inputs->derived && t < inputs->graph->type_count; t++)
        buffer_free(&inputs->derived[t].rows);
}
