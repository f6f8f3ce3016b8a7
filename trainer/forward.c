#include "trainer/passes.h"

static perch_status project_tile(const void *context, const tile *sources, perch_error *err)
{
    (void)err;
    const part_pass *pass = context;
    term_project(&pass->part, pass->term, sources);
    return PERCH_OK;
}

/* Does what a term needs of a perch_graph, which cannot be done a tile at a time. */
static perch_status reduce_term(const part_pass *pass, perch_error *err)
{
    trainer *self = pass->view->self;
    operand *read = &pass->part.operands[pass->term];
    if (read->way == BY_GRAPH && !read->is_kept) {
        TRY(perch_graph_forward(read->graph, &read->how, read->rows.data, NULL, err));
        read->is_kept = has_fixed_inputs(&self->settings, pass->layer);
    }
    if (read->way != PROJECTED)
        return PERCH_OK;
    TRY(for_tiles(&self->tiles, read->how.rows.shape[0], project_tile, pass, err));
    return perch_graph_forward(read->graph, &read->how, read->result.data, &read->tape, err);
}

static perch_status sum_tile(const part_pass *pass, const tile *nodes, perch_error *err)
{
    return operand_has_sums(&pass->part) ? PERCH_OK
                                         : layer_sum(&pass->part, nodes, sums_at(pass, nodes), err);
}

static perch_status measure_tile(const void *context, const tile *nodes, perch_error *err)
{
    const part_pass *pass = context;
    TRY(sum_tile(pass, nodes, err));
    norm_measure(&pass->state->norm, sums_at(pass, nodes), nodes->rows, nodes->sums);
    return PERCH_OK;
}

static perch_status find_statistics(const part_pass *pass, perch_error *err)
{
    trainer *self = pass->view->self;
    const layer_shape *shape = pass->part.shape;
    part_state *state = pass->state;
    if (!pass->view->training)
        return norm_recall(&state->norm,
                           model_statistics(&self->net, pass->view->weights) + shape->statistics,
                           shape->outputs, err);
    tile_sums sums;
    TRY(norm_begin(&state->norm, shape->outputs, &sums, err));
    TRY(sum_over_tiles(&self->tiles, state->rows, measure_tile, pass, sums, err));
    TRY(norm_settle(&state->norm, state->rows, sharers_of(pass->view), err));
    norm_observe(&state->norm, self->net.seen + shape->statistics);
    return PERCH_OK;
}

static perch_status finish_tile(const void *context, const tile *nodes, perch_error *err)
{
    const part_pass *pass = context;
    float *out = out_at(pass, nodes);
    if (pass->part.shape->normalised && !pass->view->training)
        TRY(sum_tile(pass, nodes, err));
    if (pass->part.shape->normalised)
        norm_apply(&pass->state->norm, bias_of(&pass->part), sums_at(pass, nodes), nodes->rows,
                   out);
    else
        TRY(layer_sum(&pass->part, nodes, out, err));
    if (!pass->is_last)
        activate(&pass->how, nodes->first, nodes->rows, pass->part.shape->outputs, out);
    return PERCH_OK;
}

static perch_status forward_part(part_pass pass, perch_error *err)
{
    for (; pass.term < pass.part.shape->term_count; pass.term++)
        TRY(reduce_term(&pass, err));
    if (pass.part.shape->normalised)
        TRY(find_statistics(&pass, err));
    return for_tiles(&pass.view->self->tiles, pass.state->rows, finish_tile, &pass, err);
}

perch_status forward_pass(const scene *view, perch_error *err)
{
    trainer *self = view->self;
    /* Between epochs of batches, the whole graph's rows are not worth their room. */
    const bool is_visit = !view->batch && !trains_whole(&self->settings);
    TRY(bind_inputs(view, err));
    for (int64_t layer = 0; layer < self->net.layer_count; layer++) {
        TRY(bind_layer(view, layer, err));
        for (size_t part = 0; part < self->net.layers[layer].part_count; part++)
            TRY(forward_part(pass_over(view, layer, part), err));
        if (is_visit && layer == 0)
            release_inputs(self);
        else if (is_visit)
            release_layer(self, layer - 1);
    }
    return PERCH_OK;
}
