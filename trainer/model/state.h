/* All that a trainer holds: its job, its model, and the rows of the pass in hand. */
#ifndef PERCH_TRAINER_MODEL_STATE_H
#define PERCH_TRAINER_MODEL_STATE_H

#include "trainer/backend/rank_group.h"
#include "trainer/model/sublayer.h"

/* What is kept for each node type. */
typedef struct type_state {
    row_source source;      /* of the first layer's inputs: its features, or else derived rows */
    sublayer_shape derived; /* a term for each relation that those are made from */
    bool derives_means; /* the neighbours' mean features, rather than degrees and seeded columns */
    buffer derived_rows;

    buffer inputs; /* the first layer's, where those need a matrix */
    bool keeps_inputs;
    aggregation gather; /* that fills them */
    buffer dropped;     /* the whole graph's inputs, after dropout */
    buffer gradient;    /* at a layer's rows, as far as the next has sent it back for all at once */
    bool has_gradient;
    perch_array nodes; /* this rank's, in the whole graph */
} type_state;

typedef struct trainer {
    train_settings settings;
    graph_schema graph;
    perch_runtime *runtime;
    rank_group ranks;
    backend compute;
    model net;
    perch_graph *whole;      /* all the edges, to train or to evaluate on; NULL: not needed */
    struct task_state *task; /* what is learnt, which the model knows nothing of */

    sublayer *layers[MAX_LAYERS];
    type_state *types;
    row_source *hidden;    /* by node type: the output of the layer before */
    buffer tile_gradients; /* two per worker */
} trainer;

/* In inputs.c. The first chooses and logs each type's source, and sets the widths that the graph
 * lacks. The others derive the rows that come from the whole graph, and those from a batch. */
perch_status inputs_choose(trainer *self, const perch_observer *observer, perch_error *err);
perch_status inputs_make(trainer *self, perch_error *err);
perch_status inputs_for_batch(trainer *self, const perch_batch *batch, perch_error *err);

static inline const node_kind *root_kind(const trainer *self)
{
    return &self->graph.types[self->graph.root_type];
}

/* The last layer's sublayers: that of the roots, or those of the links' ends. */
static inline sublayer *output_layer(const trainer *self)
{
    return self->layers[self->net.layer_count - 1];
}

static inline size_t output_type_count(const trainer *self)
{
    return self->net.layers[self->net.layer_count - 1].count;
}

#endif
