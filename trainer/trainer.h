/* The reference trainer: GraphSAGE, GCN and GAT that classify nodes or predict links, through
 * perch's public API. */
#ifndef PERCH_TRAINER_TRAINER_H
#define PERCH_TRAINER_TRAINER_H

#include "trainer/activation.h"
#include "trainer/inputs.h"
#include "trainer/layer.h"
#include "trainer/norm.h"

#include <perch/loader.h>

/* What one part of a layer keeps of the pass in hand. */
typedef struct part_state {
    operand *operands; /* by term */
    int64_t rows;
    const int64_t *nodes; /* the rows' global ids */
    buffer sums;          /* before normalisation, unless an operand has them */
    batch_norm norm;
    buffer out; /* the backward pass leaves the gradient at the sums here, if anything needs it */
    buffer lengths; /* for links, in the last layer: those that the rows of `out` had */
} part_state;

/* What is kept for each node type. */
typedef struct type_state {
    operand dense;  /* its `rows` are the first layer's inputs, where those need a matrix */
    buffer dropped; /* the whole graph's, after dropout */
    buffer inflow;  /* the gradient that a perch_graph has sent back to a layer's rows */
    bool has_inflow;
    perch_array nodes; /* this rank's, in the whole graph */
} type_state;

/* All the edges, for the modes that train on them, or for exact evaluation. */
typedef struct whole_graph {
    perch_graph *graph;  /* NULL: not needed */
    buffer root_repeats; /* uint32_t: how often each of this rank's rows is a root */
    int64_t roots;       /* over all ranks */
    int64_t labelled_roots;
} whole_graph;

typedef struct trainer {
    train_settings settings;
    graph_schema graph;
    perch_runtime *runtime;
    peer_set peers;
    tiler tiles;
    input_set inputs;
    model net;
    whole_graph whole;
    const char *dataset_folder; /* resolved; NULL for wrapped arrays */
    buffer classes;             /* int32_t per node of the roots' type; none for links */
    buffer labels;              /* int32_t per class, ascending: its value in the table */
    bool keeps_gaps;            /* every number up to the largest label is a class */
    int64_t steps_per_epoch;

    part_state *layers[MAX_LAYERS]; /* by part */
    type_state *types;
    layer_input *hidden;      /* by node type: the output of the layer before */
    buffer tile_gradients;    /* two per worker */
    buffer link_gradients[2]; /* by part of the last layer */
} trainer;

/* Changes the job so that batches carry no tables that the trainer can read in place, and so that
 * links have negatives, and opens it. `dataset` is NULL for the job's own. `command` is the command
 * line that asked for this, if there was one, for advice to build on. Call trainer_close whatever
 * the result. */
perch_status trainer_open(trainer *out, perch_job *job, perch_dataset *dataset, const char *command,
                          const perch_observer *observer, perch_error *err);
void trainer_close(trainer *self);

/* The same, but only as far as the model's shape: nothing can be trained. */
perch_status trainer_outline(trainer *out, perch_job *job, perch_dataset *dataset,
                             const char *command, const perch_observer *observer, perch_error *err);

/* trainer_open in two halves, between which a checkpoint can decide `keeps_gaps`. */
perch_status trainer_study(trainer *out, perch_job *job, perch_dataset *dataset,
                           const char *command, const perch_observer *observer, perch_error *err);
perch_status trainer_build(trainer *self, const perch_observer *observer, perch_error *err);

/* The loader is NULL for a mode that trains on the whole graph. */
perch_status open_training_batches(const trainer *self, int64_t epoch, int64_t batch,
                                   perch_loader **out, perch_error *err);

/* This rank's batch, on the CPU, in the step that starts at the epoch's batch `first`. It is NULL
 * without a loader, or if the epoch has none left for this rank. */
perch_status next_training_batch(const trainer *self, perch_loader *loader, int64_t first,
                                 perch_batch **out, perch_error *err);

/* Totals over the loss's terms: labelled nodes, pairs of nodes, or triplets. */
typedef struct score {
    double loss;
    int64_t labelled;
    int64_t correct; /* nodes only */
} score;

/* Sets the model's gradient to that of the batch's mean loss, and adds the batch to `*total`. A
 * mode that trains on the whole graph has no batch, and gives this rank's share of both. */
perch_status trainer_gradient(trainer *self, const perch_batch *batch, score *total,
                              perch_error *err);

/* One step of Adam on the union of the ranks' batches, all of which are added to `*total`. Among
 * several ranks, `batch` may be NULL, as it is for the whole graph. Fails if the loss is no longer
 * finite; any failure leaves the weights and `*total` as they were. */
perch_status trainer_step(trainer *self, const perch_batch *batch, score *total, perch_error *err);

/* A step that only adds to the running statistics of `weights`, and forgets none of them. */
perch_status trainer_observe(trainer *self, const perch_batch *batch, model_array weights,
                             perch_error *err);

/* Replaces each rank's totals with those of all. */
perch_status score_over_ranks(trainer *self, score *total, perch_error *err);

/* Or of links. */
int64_t batch_root_count(const trainer *self, const perch_batch *batch);

static inline const node_kind *root_kind(const trainer *self)
{
    return &self->graph.types[self->graph.root_type];
}

/* The last layer's parts. */
static inline part_state *output_parts(const trainer *self)
{
    return self->layers[self->net.layer_count - 1];
}

static inline size_t output_part_count(const trainer *self)
{
    return self->net.layers[self->net.layer_count - 1].part_count;
}

#endif
