#include "trainer/model/sublayer.h"

static const float ATTENTION_SLOPE = 0.2F;

perch_aggregation aggregation_of(const sublayer_shape *shape, const term *each, term_order order)
{
    const perch_array scores = {.ndim = each->heads ? 2 : 0, .shape = {0, each->heads}};
    return (perch_aggregation){
        .size = sizeof(perch_aggregation),
        .edge_type = each->relation ? each->relation->name : NULL,
        .reduce = each->reduce,
        .hops = (int32_t)each->hops,
        .rows = {.ndim = 2, .shape = {0, order == MULTIPLY_FIRST ? shape->outputs : each->width}},
        .source_scores = scores,
        .destination_scores = scores,
        .slope = each->heads ? ATTENTION_SLOPE : 0};
}

static perch_status bind_products(backend *on, term_state *each, int64_t destinations,
                                  perch_error *err)
{
    const int64_t sources = each->input.matrix.shape[0];
    const int64_t heads = each->shape->heads;
    TRY(reserve_rows(on, &each->products, sources, each->weights.width, err));
    each->edges.from = (row_source){
        .matrix = rows_view(&each->products, sources, each->weights.width), .by_local_id = true};
    if (!heads)
        return PERCH_OK;
    TRY(reserve_rows(on, &each->scores[SOURCES], sources, heads, err));
    TRY(reserve_rows(on, &each->scores[DESTINATIONS], destinations, heads, err));
    each->edges.how.source_scores = rows_view(&each->scores[SOURCES], sources, heads);
    each->edges.how.destination_scores =
        rows_view(&each->scores[DESTINATIONS], destinations, heads);
    return PERCH_OK;
}

perch_status term_bind(backend *on, sublayer *sub, size_t index, row_source input, term_order order,
                       perch_error *err)
{
    const term *shape = &sub->shape->terms[index];
    const int64_t outputs = sub->shape->outputs;
    term_state *each = &sub->terms[index];
    each->shape = shape;
    each->weights = (matrix){sub->parameters + shape->first_row * outputs, shape->width, outputs};
    each->order = order;
    each->input = each->edges.from = input;
    if (order == MULTIPLY_ONLY)
        return PERCH_OK;
    each->edges.how = aggregation_of(sub->shape, shape, order);
    const int64_t width = each->edges.how.rows.shape[1];
    TRY(reserve_rows(on, &each->aggregated, sub->rows, width, err));
    each->edges.out = rows_view(&each->aggregated, sub->rows, width);
    return order == MULTIPLY_FIRST ? bind_products(on, each, sub->rows, err) : PERCH_OK;
}

row_source input_in(const perch_batch *batch, const node_kind *type, row_source usual)
{
    const perch_array *rows =
        usual.table && type->carried ? perch_batch_array(batch, type->name, type->carried) : NULL;
    return rows ? (row_source){.matrix = *rows, .by_local_id = true} : usual;
}

static perch_status bind_edges(backend *on, term_state *each, const graph_schema *graph,
                               perch_block edges, perch_error *err)
{
    const aggregation_operations *ops = on->ops->aggregation;
    each->edges.how.edge_type = NULL;
    if (each->shape->self_loops)
        TRY(ops->add_loops(&edges, &each->loops, err));
    if (each->shape->reduce == PERCH_NORMALISED) {
        each->edges.how.reduce = PERCH_WEIGHTED;
        /* The whole graph's degrees would show a timed root its future, and count held-out edges;
         * and they do not bound the edges of a subgraph that is not directional. */
        const bool knows_all = graph->by_hop && !graph->timed && !graph->links && !graph->holds_out;
        TRY(ops->normalise(on, &edges, knows_all, &each->edge_weights, err));
    }
    const edge_layout layout = !each->shape->relation    ? OWN_ROWS
                               : each->shape->self_loops ? UNSORTED_EDGES
                                                         : SORTED_EDGES;
    return ops->set_edges(on, &each->edges, &edges, layout, err);
}

/* A batch has fewer destinations than sources, so only attention multiplies first. */
static term_order order_in_batch(const term *each, row_source input)
{
    if (!each->relation && input.by_local_id && input.matrix.dtype == PERCH_F32)
        return MULTIPLY_ONLY;
    return each->heads ? MULTIPLY_FIRST : AGGREGATE_FIRST;
}

perch_status sublayer_bind_batch(backend *on, sublayer *sub, const graph_schema *graph,
                                 const row_source *inputs, const perch_batch *batch, hop_span hops,
                                 perch_error *err)
{
    sub->nodes = global_ids(batch, &graph->types[sub->shape->type]);
    sub->rows = nodes_before(batch, &graph->types[sub->shape->type], hops.last_hop);
    const perch_block own_rows = {.destination_count = sub->rows, .source_ids = sub->nodes};
    for (size_t i = 0; i < sub->shape->term_count; i++) {
        const term *each = &sub->shape->terms[i];
        const row_source input = input_in(batch, &graph->types[each->type], inputs[each->type]);
        TRY(term_bind(on, sub, i, input, order_in_batch(each, input), err));
        if (sub->terms[i].order != MULTIPLY_ONLY)
            TRY(bind_edges(on, &sub->terms[i], graph,
                           each->relation ? block_of(batch, graph, each->relation, hops) : own_rows,
                           err));
    }
    return PERCH_OK;
}

const float *multiplied_rows(const term_state *each, tile at)
{
    const float *rows =
        each->order == AGGREGATE_FIRST ? each->aggregated.data : each->input.matrix.data;
    return rows + at.first * each->shape->width;
}

matrix scoring_vectors(const term_state *each, float *weights, int end)
{
    const int64_t heads = each->shape->heads;
    return (matrix){weights + (each->weights.rows + end) * each->weights.width, heads,
                    each->weights.width / heads};
}

perch_status sublayer_sum(const sublayer *sub, tile at, float *out, perch_error *err)
{
    const dense_operations *dense = at.ops->dense;
    const int64_t outputs = sub->shape->outputs;
    dense->fill(at, outputs, sub->shape->normalised ? NULL : bias_of(sub), out);
    for (const term_state *each = sub->terms; each < sub->terms + sub->shape->term_count; each++) {
        if (each->order != MULTIPLY_ONLY)
            TRY(at.ops->aggregation->forward_tile(at, &each->edges, err));
        if (each->order == MULTIPLY_FIRST)
            dense->add(at, outputs, rows_at(&each->aggregated, at.first, outputs), out, outputs);
        else
            dense->multiply(at, each->weights, multiplied_rows(each, at), true, out);
    }
    return PERCH_OK;
}

void sublayer_release(const backend *on, sublayer *sub)
{
    for (size_t i = 0; sub->terms && i < sub->shape->term_count; i++) {
        term_state *each = &sub->terms[i];
        on->ops->aggregation->release(&each->edges);
        buffer_free(&each->loops);
        buffer_free(&each->edge_weights);
        buffer_free(&each->aggregated);
        buffer_free(&each->products);
        for (int end = SOURCES; end < ENDS; end++) {
            buffer_free(&each->scores[end]);
            buffer_free(&each->score_gradients[end]);
        }
        *each = (term_state){0};
    }
    buffer_free(&sub->norm.sums);
    buffer_free(&sub->norm.vectors);
    buffer_free(&sub->sums);
    buffer_free(&sub->out);
    buffer_free(&sub->lengths);
}

perch_status sample_all_neighbours(perch_runtime *runtime, const graph_schema *graph,
                                   const sublayer_shape *shape, const int64_t *nodes, int64_t count,
                                   bool reads_features, perch_batch **out, perch_error *err)
{
    int32_t fanout[MOST_RELATIONS] = {0};
    for (size_t i = 0; i < shape->term_count; i++)
        if (shape->terms[i].relation)
            fanout[shape->terms[i].relation - graph->relations] = -1;
    const perch_sample_request request = {.size = sizeof request,
                                          .root_type = graph->types[shape->type].name,
                                          .roots = nodes,
                                          .root_count = count,
                                          .fanout = fanout,
                                          .hops = 1,
                                          .omit_tables =
                                              !reads_features || !carries_features(graph),
                                          .fanout_by_type = true,
                                          .device = &(const perch_device){PERCH_CPU}};
    return perch_sample(runtime, &request, out, err);
}
