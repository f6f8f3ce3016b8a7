/* The model's two passes, over a batch or over this rank's share of the whole graph. Binding a
 * layer to one of those is all that tells the modes apart. */
#ifndef PERCH_TRAINER_MODEL_PASS_H
#define PERCH_TRAINER_MODEL_PASS_H

#include "trainer/model/state.h"

typedef struct model_pass {
    trainer *self;
    const perch_batch *batch; /* NULL: the whole graph */
    model_array weights;
    bool training; /* with dropout, and normalised by the statistics of its own rows */
} model_pass;

/* Leaves the roots' rows, or all of this rank's, in the `out` of output_layer(). */
perch_status forward_pass(const model_pass *pass, perch_error *err);

/* Sets the model's gradient, after a pass in training whose output the loss has replaced with its
 * gradient. */
perch_status backward_pass(const model_pass *pass, perch_error *err);

/* Puts the first layer's inputs in `self->hidden`. */
perch_status bind_inputs(const model_pass *pass, perch_error *err);

/* Finds what each of the layer's sublayers reads, makes room, and offers their outputs to the next.
 */
perch_status bind_layer(const model_pass *pass, int64_t layer, perch_error *err);

/* These give up memory that the next pass will take again. */
void release_inputs(trainer *self);
void release_layer(trainer *self, int64_t layer);

term_order order_on_whole_graph(const train_settings *settings, int64_t layer,
                                const sublayer_shape *shape, const term *each);

/* Whether a layer's inputs are the same in every step on the whole graph. */
static inline bool has_fixed_inputs(const train_settings *settings, int64_t layer)
{
    return layer == 0 && trains_whole(settings) && settings->input_dropout == 0;
}

/* What the tiles of one sublayer are given. */
typedef struct sublayer_job {
    const model_pass *pass;
    int64_t layer;
    sublayer *sub;
} sublayer_job;

static inline bool is_hidden(const sublayer_job *job)
{
    return job->layer + 1 < job->pass->self->net.layer_count;
}

/* A sole term that multiplies first gives the sum already. */
static inline bool term_has_sums(const sublayer *sub)
{
    return sub->shape->term_count == 1 && sub->terms->order == MULTIPLY_FIRST;
}

/* A tile's rows before normalisation. */
static inline float *sums_at(const sublayer *sub, tile at)
{
    const buffer *sums = term_has_sums(sub) ? &sub->terms->aggregated : &sub->sums;
    return rows_at(sums, at.first, sub->shape->outputs);
}

static inline float *out_at(const sublayer *sub, tile at)
{
    return rows_at(&sub->out, at.first, sub->shape->outputs);
}

/* Sets batch normalisation's sums to those of this rank's tiles; and then to those of all the ranks
 * that have rows of the pass. */
perch_status measure_norm(const sublayer_job *job, tile_function measure, perch_error *err);
perch_status join_norm(const sublayer_job *job, perch_error *err);

#endif
