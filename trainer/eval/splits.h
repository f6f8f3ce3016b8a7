/* The splits that a model is measured on, and the batches that measure it. Those have one size and
 * one key, so no figure depends on the job's batch size, its seed or the number of ranks. */
#ifndef PERCH_TRAINER_EVAL_SPLITS_H
#define PERCH_TRAINER_EVAL_SPLITS_H

#include "trainer/eval/layerwise.h"

/* NaN where the task has no such figure, or there was nothing to measure. */
typedef struct figures {
    double loss;
    double accuracy;
    double auc;
    double mrr;
} figures;

figures figures_of(score total);

typedef enum split_role { VALID, TEST, HELD_OUT_SPLITS } split_role;

typedef struct held_out {
    split_role role;
    const char *name;
    int64_t size;      /* 0: there is no such split, or none of it is held out */
    perch_array nodes; /* those that are not trained on; none for links */
    buffer untrained;  /* which they are in */
    layerwise exact;   /* prepared at its first use, unless the next is */
    buffer repeats;    /* of this rank's rows of the whole graph */
} held_out;

/* Leaves out, with a warning, whatever the model is trained on or can see. */
perch_status held_out_find(held_out *out, const trainer *self, split_role role,
                           const perch_observer *observer, perch_error *err);
void held_out_free(held_out *split);

enum { EVALUATED_ROOTS = 1024 }; /* in a batch */

/* A request without its roots. HELD_OUT_SPLITS is the role of batches of all the nodes. */
perch_sample_request fixed_request(const trainer *self, split_role role, int64_t batch);

typedef struct node_batches {
    split_role role;
    size_t type;
    const int64_t *nodes;
    int64_t count;
    model_array weights;
} node_batches;

typedef perch_status (*row_taker)(trainer *self, int64_t first, void *context, perch_error *err);

/* Runs the model on this rank's share of the batches of some nodes, or of all of a type's if
 * `nodes` is NULL. After each, `take` finds their rows, from node `first` on, in output_layer(). */
perch_status infer_nodes(trainer *self, node_batches job, row_taker take, void *context,
                         const perch_observer *observer, perch_error *err);

#endif
