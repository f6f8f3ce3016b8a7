/* The forward pass: a layer at a time, and a tile per task. */
#include "trainer/model/pass.h"

#include <string.h>

/* Makes a term's products, and any scores, for a tile of sources. Destinations are the first of the
 * sources. */
static perch_status multiply_tile(const void *context, tile at, perch_error *err)
{
    (void)err;
    const term_state *each = context;
    const int64_t heads = each->shape->heads;
    float *products = rows_at(&each->products, at.first, each->weights.width);
    at.ops->dense->multiply(at, each->weights, multiplied_rows(each, at), false, products);
    const tile ends[ENDS] = {at, clipped(at, each->edges.out.shape[0])};
    for (int end = SOURCES; heads && end < ENDS && ends[end].rows; end++)
        at.ops->dense->score(ends[end], scoring_vectors(each, each->weights.values, end), products,
                             rows_at(&each->scores[end], at.first, heads));
    return PERCH_OK;
}

/* Does what a term needs before its destinations' tiles. */
static perch_status begin_term(trainer *self, int64_t layer, term_state *each, perch_error *err)
{
    if (each->order == MULTIPLY_ONLY || each->is_kept)
        return PERCH_OK;
    if (each->order == MULTIPLY_FIRST)
        TRY(for_tiles(&self->compute, each->input.matrix.shape[0], multiply_tile, each, err));
    TRY(self->compute.ops->aggregation->forward(&each->edges, err));
    each->is_kept = each->order == AGGREGATE_FIRST && has_fixed_inputs(&self->settings, layer);
    return PERCH_OK;
}

static perch_status sum_tile(const sublayer *sub, tile at, perch_error *err)
{
    return term_has_sums(sub) ? at.ops->aggregation->forward_tile(at, &sub->terms->edges, err)
                              : sublayer_sum(sub, at, sums_at(sub, at), err);
}

static perch_status measure_tile(const void *context, tile at, perch_error *err)
{
    const sublayer *sub = ((const sublayer_job *)context)->sub;
    TRY(sum_tile(sub, at, err));
    at.ops->norm->measure(at, &sub->norm, sums_at(sub, at));
    return PERCH_OK;
}

perch_status measure_norm(const sublayer_job *job, tile_function measure, perch_error *err)
{
    batch_norm *norm = &job->sub->norm;
    const tile_sums sums = {norm->sums.data, norm_statistics_size(norm->width), PERCH_F64};
    memset(sums.total, 0, sums.count * sizeof(double));
    return sum_over_tiles(&job->pass->self->compute, job->sub->rows, measure, job, sums, err);
}

perch_status join_norm(const sublayer_job *job, perch_error *err)
{
    const batch_norm *norm = &job->sub->norm;
    return job->pass->batch ? PERCH_OK
                            : group_sum(&job->pass->self->ranks, norm->sums.data,
                                        norm_statistics_size(norm->width), PERCH_F64, err);
}

static perch_status find_statistics(const sublayer_job *job, perch_error *err)
{
    const trainer *self = job->pass->self;
    const norm_operations *norm = self->compute.ops->norm;
    const size_t start = job->sub->shape->statistics;
    if (!job->pass->training) {
        norm->recall(&job->sub->norm, model_statistics(&self->net, job->pass->weights) + start);
        return PERCH_OK;
    }
    TRY(measure_norm(job, measure_tile, err));
    TRY(join_norm(job, err));
    norm->settle(&job->sub->norm, self->net.seen + start);
    return PERCH_OK;
}

static perch_status finish_tile(const void *context, tile at, perch_error *err)
{
    const sublayer_job *job = context;
    const sublayer *sub = job->sub;
    float *out = out_at(sub, at);
    if (sub->shape->normalised && !job->pass->training)
        TRY(sum_tile(sub, at, err));
    if (sub->shape->normalised)
        at.ops->norm->apply(at, &sub->norm, bias_of(sub), sums_at(sub, at), out);
    else
        TRY(sublayer_sum(sub, at, out, err));
    if (is_hidden(job))
        at.ops->activation->forward(at, sub->shape->outputs, &sub->activation, out);
    return PERCH_OK;
}

static perch_status forward_sublayer(const sublayer_job *job, perch_error *err)
{
    trainer *self = job->pass->self;
    for (size_t i = 0; i < job->sub->shape->term_count; i++)
        TRY(begin_term(self, job->layer, &job->sub->terms[i], err));
    if (job->sub->shape->normalised)
        TRY(find_statistics(job, err));
    return for_tiles(&self->compute, job->sub->rows, finish_tile, job, err);
}

perch_status forward_pass(const model_pass *pass, perch_error *err)
{
    trainer *self = pass->self;
    /* Between epochs of batches, the whole graph's rows are not worth their room. */
    const bool frees_rows = !pass->batch && !trains_whole(&self->settings);
    TRY(bind_inputs(pass, err));
    for (int64_t layer = 0; layer < self->net.layer_count; layer++) {
        TRY(bind_layer(pass, layer, err));
        for (size_t i = 0; i < self->net.layers[layer].count; i++)
            TRY(forward_sublayer(&(sublayer_job){pass, layer, &self->layers[layer][i]}, err));
        if (frees_rows && layer == 0)
            release_inputs(self);
        else if (frees_rows)
            release_layer(self, layer - 1);
    }
    return PERCH_OK;
}
