/* What a pass runs over: a batch, or this rank's share of the whole graph. Binding a layer to it is
 * all that tells the modes apart. */
#ifndef PERCH_TRAINER_SCENE_H
#define PERCH_TRAINER_SCENE_H

#include "trainer/trainer.h"

typedef struct scene {
    trainer *self;
    const perch_batch *batch; /* NULL: the whole graph */
    model_array weights;
    bool training; /* with dropout, and normalised by the scene's own statistics */
} scene;

/* Puts the first layer's inputs in `self->hidden`. */
perch_status bind_inputs(const scene *view, perch_error *err);

/* Finds what each of the layer's parts reads, makes room, and offers their outputs to the next. */
perch_status bind_layer(const scene *view, int64_t layer, perch_error *err);

operand_way way_on_whole_graph(const train_settings *settings, int64_t layer,
                               const layer_shape *shape, const term *each);

/* Whether a layer's inputs are the same in every step on the whole graph. */
static inline bool has_fixed_inputs(const train_settings *settings, int64_t layer)
{
    return layer == 0 && trains_whole(settings) && settings->input_dropout == 0;
}

/* A term's call to a perch_graph, without its arrays' data or lengths. */
perch_aggregation aggregation_of(const layer_shape *shape, const term *each, operand_way way);

/* One part of a layer in a pass. */
typedef struct part_pass {
    const scene *view;
    int64_t layer;
    bool is_last;
    layer_part part;
    part_state *state;
    activation how;
    size_t term; /* for work on one */
} part_pass;

part_pass pass_over(const scene *view, int64_t layer, size_t part);

/* A sole PROJECTED term's result is the sum already. */
static inline bool operand_has_sums(const layer_part *part)
{
    return part->shape->term_count == 1 && part->operands->way == PROJECTED;
}

/* A tile's rows before normalisation. */
static inline float *sums_at(const part_pass *pass, const tile *nodes)
{
    return rows_at(operand_has_sums(&pass->part) ? &pass->part.operands->result
                                                 : &pass->state->sums,
                   nodes->first, pass->part.shape->outputs);
}

static inline float *out_at(const part_pass *pass, const tile *nodes)
{
    return rows_at(&pass->state->out, nodes->first, pass->part.shape->outputs);
}

/* The ranks that have the scene's other rows; NULL if there are none. */
static inline peer_set *sharers_of(const scene *view)
{
    return view->batch ? NULL : &view->self->peers;
}

/* These give up memory that the next pass will take again. */
void release_inputs(trainer *self);
void release_layer(trainer *self, int64_t layer);

#endif
