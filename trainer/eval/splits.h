/* The splits that a model is measured on, and the batches that measure it. Those have one size and
 * one key, so no figure depends on the job's batch size, its seed or the number of ranks. */
#ifndef PERCH_TRAINER_EVAL_SPLITS_H
#define PERCH_TRAINER_EVAL_SPLITS_H

#include "trainer/model/state.h"

/* NaN where the task has no such figure, or there was nothing to measure. */
typedef struct metrics {
    double loss;
    double accuracy;
    double auc;
    double mrr;
} metrics;

metrics metrics_of(loss_totals total);

typedef enum split_role { VALID, TEST, HELD_OUT_SPLITS } split_role;

typedef struct node_list {
    buffer ids;
    int64_t count;
} node_list;

typedef struct held_out {
    split_role role;
    const char *name;
    size_t type;       /* of its nodes */
    int64_t size;      /* 0: there is no such split, or none of it is held out */
    perch_array nodes; /* those that are not trained on; none for links */
    buffer untrained;  /* which they are in */

    /* Exact evaluation makes one of these at its first use. */
    buffer repeats;    /* of this rank's rows of the whole graph */
    node_list *needed; /* by layer and then by type: the nodes whose rows the layer must give */
    size_t needed_count;
} held_out;

/* Leaves out, with a warning, whatever the model is trained on or can see. */
perch_status held_out_find(held_out *out, const trainer *self, split_role role,
                           const perch_observer *observer, perch_error *err);
void held_out_free(held_out *split);

/* A split whose role is HELD_OUT_SPLITS. */
held_out all_nodes_of(const trainer *self, size_t type);

/* One pass of some weights over a split. */
typedef struct evaluation {
    trainer *self;
    held_out *split;
    model_array weights;
    const perch_observer *observer;
    int32_t *classes;  /* gets that of each of the split's nodes; NULL: not wanted */
    buffer *rows;      /* or their rows of the last layer */
    loss_totals total; /* this rank's share */
} evaluation;

enum { EVALUATED_ROOTS = 1024 }; /* in a batch */

/* A request without its roots. */
perch_sample_request fixed_request(const trainer *self, split_role role, int64_t batch);

/* Runs the model on this rank's share of the batches of the split's nodes. After each, `take` finds
 * their rows, from node `first` on, in output_layer(). */
typedef perch_status (*batch_function)(evaluation *job, int64_t first, perch_error *err);
perch_status infer_nodes(evaluation *job, batch_function take, perch_error *err);

#endif
