/* Classifying nodes: their labels, and cross-entropy. */
#ifndef PERCH_TRAINER_TASKS_NODES_H
#define PERCH_TRAINER_TASKS_NODES_H

#include "trainer/tasks/task.h"

/* Reads the roots' type's table, and makes a class of each label that occurs, in their order. */
perch_status read_labels(trainer *self, int64_t *classes, perch_error *err);

static inline int32_t class_of(const trainer *self, int64_t node)
{
    return ((const int32_t *)self->task->classes.data)[node];
}

static inline int32_t label_of_class(const trainer *self, int64_t class)
{
    return ((const int32_t *)self->task->labels.data)[class];
}

/* The nodes that are trained on. `data` is NULL if they are all of their type. */
perch_status find_roots(const trainer *self, perch_array *out, perch_error *err);

/* Fills `out` with a uint32_t for each of this rank's nodes of the roots' type, in the whole graph:
 * how often it is among `nodes`. The second does so for the roots, and counts them. */
perch_status count_repeats(const trainer *self, const perch_array *nodes, buffer *out,
                           perch_error *err);
perch_status count_roots(trainer *self, perch_error *err);

/* After a forward pass: the last layer's. */
logit_rows output_logits(const trainer *self);

/* Adds the rows with labels to `*total`. `sharers` are the ranks that have the other rows, or NULL.
 * Fails, on all of them, if a row is not finite. */
perch_status classify(trainer *self, logit_rows rows, rank_group *sharers, loss_totals *total,
                      perch_error *err);

/* After a forward pass in training: adds the loss to `*total`, and leaves the gradient of its mean
 * in place of the logits. */
perch_status take_class_loss(trainer *self, loss_totals *total, perch_error *err);

#endif
