/* The first layer's input rows: a type's features, or for a type that has none, derived rows.
 *
 * What is worked out once from the whole graph would show a timed root its future, and a link
 * itself. So for those jobs the rows are made from each batch, which holds only what may be seen.
 */
#include "trainer/model/state.h"

#include "base/mix.h"
#include "base/observer.h"

static void choose_terms(type_state *out, const graph_schema *graph, bool may_see_all)
{
    const edge_kind *end = graph->relations + graph->relation_count;
    for (const edge_kind *each = graph->relations; may_see_all && each < end; each++)
        if (each->to == out->derived.type && graph->types[each->from].features)
            add_term(&out->derived, each, graph->types[each->from].width);
    out->derives_means = out->derived.term_count > 0;
    for (const edge_kind *each = graph->relations; !out->derives_means && each < end; each++)
        if (each->to == out->derived.type)
            add_term(&out->derived, each, 1);
}

perch_status inputs_choose(trainer *self, const perch_observer *observer, perch_error *err)
{
    const graph_schema *graph = &self->graph;
    arena *pool = &self->settings.pool;
    const bool may_see_all = !graph->timed && !graph->links;
    if (!(self->types = arena_alloc(pool, graph->type_count, sizeof *self->types)))
        return fail_memory(err, "the model's inputs");
    for (size_t t = 0; t < graph->type_count; t++) {
        node_kind *type = &graph->types[t];
        type_state *own = &self->types[t];
        own->source = (row_source){type->features, .by_local_id = !type->features && !may_see_all};
        if (type->features)
            continue;
        own->derived = (sublayer_shape){t, arena_alloc(pool, graph->relation_count, sizeof(term))};
        if (!own->derived.terms)
            return fail_memory(err, "the model's inputs");
        choose_terms(own, graph, may_see_all);
        type->width = own->derived.inputs + (own->derives_means ? 0 : SEEDED_COLUMNS);
        log_info(observer, "the type '%s' has no table '%s', so its nodes' inputs are %s",
                 type->name, self->settings.features,
                 own->derives_means ? "their neighbours' mean features"
                                    : "their degrees and seeded vectors");
    }
    return PERCH_OK;
}

typedef struct derivation {
    const trainer *self;
    const sublayer_shape *shape;
} derivation;

/* In these two, the tile is the batch's first nodes of the type. */
static void write_seeded_rows(derivation job, const perch_batch *batch, tile at, float *out)
{
    const node_kind *type = &job.self->graph.types[job.shape->type];
    at.ops->dense->fill(at, type->width, NULL, out);
    for (size_t i = 0; i < job.shape->term_count; i++) {
        const perch_array *index =
            perch_batch_array(batch, job.shape->terms[i].relation->name, "edge_index");
        const int64_t *destinations = (const int64_t *)index->data + index->shape[1];
        at.ops->activation->count_edges(at, type->width, destinations, index->shape[1], out + i);
    }
    const uint64_t stream = mix(stream_for(&job.self->net, FOR_INPUTS), job.shape->type);
    at.ops->activation->seed_inputs(at, type->width, stream, global_ids(batch, type), out);
}

static perch_status write_means(derivation job, const term *each, const perch_batch *batch, tile at,
                                float *out, perch_error *err)
{
    const aggregation_operations *ops = at.ops->aggregation;
    const graph_schema *graph = &job.self->graph;
    float *columns = out + each->first_row;
    const perch_block edges = block_of(batch, graph, each->relation, (hop_span){0});
    aggregation mean = {
        input_in(batch, &graph->types[each->type], job.self->types[each->type].source),
        {sizeof mean.how, .reduce = PERCH_MEAN},
        {columns, PERCH_F32, 2, {at.rows, job.shape->inputs}}};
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
    const derivation job = *(const derivation *)context;
    const bool of_means = job.self->types[job.shape->type].derives_means;
    int64_t nodes[TILE_ROWS];
    for (int64_t i = 0; i < TILE_ROWS; i++)
        nodes[i] = at.first + i;
    perch_batch *batch CLEANUP(release_batch) = NULL;
    TRY(sample_all_neighbours(at.on->runtime, &job.self->graph, job.shape, nodes, at.rows, of_means,
                              &batch, err));
    at.first = 0;
    for (size_t i = 0; of_means && i < job.shape->term_count; i++)
        TRY(write_means(job, &job.shape->terms[i], batch, at, out, err));
    if (!of_means)
        write_seeded_rows(job, batch, at, out);
    return PERCH_OK;
}

perch_status inputs_make(trainer *self, perch_error *err)
{
    for (size_t t = 0; t < self->graph.type_count; t++) {
        const node_kind *type = &self->graph.types[t];
        type_state *own = &self->types[t];
        if (type->features || own->source.by_local_id)
            continue;
        const distributed_rows job = {type->count, type->width, make_tile,
                                      &(derivation){self, &own->derived}};
        TRY_AT(group_make_rows(&self->ranks, &self->compute, &job, &own->derived_rows, err), err,
               "inputs for '%s'", type->name);
        own->source.matrix = rows_view(&own->derived_rows, type->count, type->width);
    }
    return PERCH_OK;
}

perch_status inputs_for_batch(trainer *self, const perch_batch *batch, perch_error *err)
{
    for (size_t t = 0; t < self->graph.type_count; t++) {
        const node_kind *type = &self->graph.types[t];
        type_state *own = &self->types[t];
        if (!own->source.by_local_id)
            continue;
        const tile all = tile_of(&self->compute, nodes_before(batch, type, MAX_LAYERS));
        TRY(reserve_rows(all.on, &own->derived_rows, all.rows, type->width, err));
        own->source.matrix = rows_view(&own->derived_rows, all.rows, type->width);
        write_seeded_rows((derivation){self, &own->derived}, batch, all, own->derived_rows.data);
    }
    return PERCH_OK;
}
