/* The backward pass. Each tile pulls its gradient from the terms that read it in the next layer.
 * Pushing instead would need another matrix as large as the activations, and locks. */
#include "trainer/model/pass.h"

/* In a batch, only the first rows are the next layer's own. */
static void pull_through_weights(const sublayer *reader, const term_state *each, tile at,
                                 gradient_sum *sum)
{
    const bool is_own = each->order == MULTIPLY_ONLY;
    const tile read = is_own ? clipped(at, reader->rows) : at;
    const int64_t width = each->weights.rows;
    if (!sum->is_begun)
        at.ops->dense->fill(tile_of(at.on, at.rows - read.rows), width, NULL,
                            sum->total + read.rows * width);
    if (read.rows > 0)
        at.ops->dense->multiply_backward(
            read, each->weights,
            rows_at(is_own ? &reader->out : &each->products, at.first, each->weights.width),
            sum->is_begun, sum->total);
    sum->is_begun = true;
}

static perch_status pull_from(const sublayer *reader, size_t type, tile at, gradient_sum *sum,
                              perch_error *err)
{
    for (size_t i = 0; i < reader->shape->term_count; i++) {
        const term_state *each = &reader->terms[i];
        if (each->shape->type == type && each->order == AGGREGATE_FIRST)
            TRY(at.ops->aggregation->backward_tile(at, &each->edges, sum, err));
        else if (each->shape->type == type)
            pull_through_weights(reader, each, at, sum);
    }
    return PERCH_OK;
}

/* Gives the gradient before a hidden tile's activation. */
static perch_status pull_gradient(const sublayer_job *job, tile at, float **out, perch_error *err)
{
    const trainer *self = job->pass->self;
    const sublayer *sub = job->sub;
    const int64_t width = sub->shape->outputs;
    const type_state *own = &self->types[sub->shape->type];
    float *room = rows_at(&self->tile_gradients, 2 * (int64_t)at.worker, TILE_ROWS * width);
    gradient_sum sum = {own->has_gradient ? rows_at(&own->gradient, at.first, width) : room,
                        room + TILE_ROWS * width, own->has_gradient};
    for (size_t i = 0; i < self->net.layers[job->layer + 1].count; i++)
        TRY(pull_from(&self->layers[job->layer + 1][i], sub->shape->type, at, &sum, err));
    at.ops->activation->backward(at, width, &sub->activation, out_at(sub, at), sum.total);
    *out = sum.total;
    return PERCH_OK;
}

static perch_status measure_tile(const void *context, tile at, perch_error *err)
{
    const sublayer_job *job = context;
    float *gradient;
    TRY(pull_gradient(job, at, &gradient, err));
    at.ops->norm->measure_gradient(at, &job->sub->norm, sums_at(job->sub, at), gradient);
    at.ops->dense->copy(at, job->sub->shape->outputs, gradient, NULL, out_at(job->sub, at));
    return PERCH_OK;
}

/* Whether anything reads the gradient at the sums once the sublayer's tiles are done. */
static bool is_read_later(const sublayer_job *job)
{
    bool found = false;
    for (size_t i = 0; i < job->sub->shape->term_count; i++) {
        const term_order order = job->sub->terms[i].order;
        found |= order == MULTIPLY_FIRST || (order == MULTIPLY_ONLY && job->layer > 0);
    }
    return found;
}

/* The first row of parameters whose gradient the destinations' tiles add up. */
static int64_t first_summed_row(const sublayer *sub)
{
    for (size_t i = 0; i < sub->shape->term_count; i++)
        if (sub->terms[i].order != MULTIPLY_FIRST)
            return sub->shape->terms[i].first_row;
    return sub->shape->inputs;
}

/* With `to_inputs`, also replaces what each term has aggregated with its gradient. */
static void sum_backward(const sublayer *sub, tile at, const float *gradient, bool to_inputs)
{
    const dense_operations *dense = at.ops->dense;
    const int64_t outputs = sub->shape->outputs;
    const int64_t first = first_summed_row(sub);
    float *sums = at.sums;
    if (!sub->shape->normalised)
        dense->add(at, outputs, gradient, sums + (sub->shape->inputs - first) * outputs, 0);
    for (const term_state *each = sub->terms; each < sub->terms + sub->shape->term_count; each++) {
        if (each->order == MULTIPLY_FIRST)
            continue;
        const int64_t width = each->shape->width;
        const matrix of_weights = {sums + (each->shape->first_row - first) * outputs, width,
                                   outputs};
        dense->add_weight_gradient(at, of_weights, multiplied_rows(each, at), gradient);
        if (!to_inputs || each->order == MULTIPLY_ONLY)
            continue;
        dense->multiply_backward(at, each->weights, gradient, false,
                                 rows_at(&each->aggregated, at.first, width));
        at.ops->aggregation->prepare_backward(at, &each->edges);
    }
}

static perch_status finish_tile(const void *context, tile at, perch_error *err)
{
    const sublayer_job *job = context;
    const sublayer *sub = job->sub;
    float *gradient = out_at(sub, at);
    if (sub->shape->normalised) {
        at.ops->norm->backward(at, &sub->norm, bias_of(sub), sums_at(sub, at), gradient);
    } else if (is_hidden(job)) {
        TRY(pull_gradient(job, at, &gradient, err));
        if (is_read_later(job))
            at.ops->dense->copy(at, sub->shape->outputs, gradient, NULL, out_at(sub, at));
    }
    sum_backward(sub, at, gradient, job->layer > 0);
    return PERCH_OK;
}

static tile_sums gradient_rows(const sublayer_job *job, int64_t first, int64_t rows)
{
    const sublayer_shape *shape = job->sub->shape;
    float *all = model_values(&job->pass->self->net, GRADIENT) + shape->start;
    return (tile_sums){all + first * shape->outputs, (size_t)(rows * shape->outputs), PERCH_F32};
}

static perch_status back_through_sum(const sublayer_job *job, perch_error *err)
{
    backend *on = &job->pass->self->compute;
    sublayer *sub = job->sub;
    if (sub->shape->normalised) {
        TRY(measure_norm(job, measure_tile, err));
        on->ops->norm->affine_gradient(&sub->norm, gradient_rows(job, sub->shape->inputs, 2).total);
        TRY(join_norm(job, err));
        on->ops->norm->settle_gradient(&sub->norm);
    }
    const int64_t first = first_summed_row(sub);
    return sum_over_tiles(on, sub->rows, finish_tile, job,
                          gradient_rows(job, first, sub->shape->inputs + 1 - first), err);
}

typedef struct product_job {
    const term_state *each;
    const buffer *of_products; /* from the aggregation */
} product_job;

/* Replaces a tile's products with their gradient, which also comes through the scores. */
static void back_through_scores(const product_job *job, tile at, float *products)
{
    const dense_operations *dense = at.ops->dense;
    const term_state *each = job->each;
    const int64_t width = each->weights.width;
    const int64_t heads = each->shape->heads;
    const tile ends[ENDS] = {at, clipped(at, each->edges.out.shape[0])};
    for (int end = SOURCES; end < ENDS && ends[end].rows; end++)
        dense->add_vector_gradient(ends[end], scoring_vectors(each, at.sums, end), products,
                                   rows_at(&each->score_gradients[end], at.first, heads));
    dense->copy(at, width, rows_at(job->of_products, at.first, width), NULL, products);
    for (int end = SOURCES; end < ENDS && ends[end].rows; end++)
        dense->add_row_gradient(ends[end], scoring_vectors(each, each->weights.values, end),
                                rows_at(&each->score_gradients[end], at.first, heads), products);
}

static perch_status product_tile(const void *context, tile at, perch_error *err)
{
    (void)err;
    const product_job *job = context;
    const matrix of_weights = {at.sums, job->each->weights.rows, job->each->weights.width};
    float *products = rows_at(&job->each->products, at.first, of_weights.width);
    if (job->each->shape->heads)
        back_through_scores(job, at, products);
    at.ops->dense->add_weight_gradient(at, of_weights, multiplied_rows(job->each, at), products);
    return PERCH_OK;
}

/* Attention reads its products again, so their gradient first goes to the type's, which such a
 * model has no other use for. */
static perch_status back_through_products(const sublayer_job *job, term_state *each,
                                          perch_error *err)
{
    backend *on = &job->pass->self->compute;
    const term *shape = each->shape;
    const int64_t sources = each->input.matrix.shape[0];
    buffer *of_scores = each->score_gradients;
    buffer *of_products =
        shape->heads ? &job->pass->self->types[shape->type].gradient : &each->products;
    TRY(reserve_rows(on, &of_scores[SOURCES], sources, shape->heads, err));
    TRY(reserve_rows(on, &of_scores[DESTINATIONS], job->sub->rows, shape->heads, err));
    const perch_gradients given = {.size = sizeof given,
                                   .out = each->aggregated.data,
                                   .of_out = job->sub->out.data,
                                   .of_source_scores = of_scores[SOURCES].data,
                                   .of_destination_scores = of_scores[DESTINATIONS].data};
    TRY(on->ops->aggregation->backward(on, &each->edges, given, of_products, &(bool){false}, err));
    return sum_over_tiles(on, sources, product_tile, &(product_job){each, of_products},
                          gradient_rows(job, shape->first_row, term_rows(shape)), err);
}

static perch_status back_through_terms(const sublayer_job *job, perch_error *err)
{
    backend *on = &job->pass->self->compute;
    for (size_t i = 0; i < job->sub->shape->term_count; i++) {
        term_state *each = &job->sub->terms[i];
        type_state *sources = &job->pass->self->types[each->shape->type];
        const perch_gradients given = {.size = sizeof given, .of_out = each->aggregated.data};
        if (each->order == MULTIPLY_FIRST)
            TRY(back_through_products(job, each, err));
        else if (each->order == AGGREGATE_FIRST && job->layer > 0)
            TRY(on->ops->aggregation->backward(on, &each->edges, given, &sources->gradient,
                                               &sources->has_gradient, err));
    }
    return PERCH_OK;
}

perch_status backward_pass(const model_pass *pass, perch_error *err)
{
    trainer *self = pass->self;
    backend *on = &self->compute;
    TRY(reserve_rows(on, &self->tile_gradients, 2 * (int64_t)workers_count(on->pool) * TILE_ROWS,
                     self->settings.hidden, err));
    model_scale_gradient(&self->net, 0);
    for (int64_t layer = self->net.layer_count; layer-- > 0;) {
        sublayer *end = self->layers[layer] + self->net.layers[layer].count;
        for (sublayer *sub = self->layers[layer]; sub < end; sub++)
            TRY(back_through_sum(&(sublayer_job){pass, layer, sub}, err));
        /* Only now has every sublayer taken its type's gradient. */
        for (size_t type = 0; type < self->graph.type_count; type++)
            self->types[type].has_gradient = false;
        for (sublayer *sub = self->layers[layer]; sub < end; sub++)
            TRY(back_through_terms(&(sublayer_job){pass, layer, sub}, err));
    }
    return PERCH_OK;
}
