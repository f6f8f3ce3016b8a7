/* Classifying nodes: their labels, and cross-entropy. */
#ifndef PERCH_TRAINER_CLASSES_H
#define PERCH_TRAINER_CLASSES_H

#include "trainer/trainer.h"

#include <string.h>

enum { NO_LABEL = -1 };

/* Reads the roots' type's table, and makes a class of each label that occurs, in their order. */
perch_status read_labels(trainer *self, int64_t *classes, perch_error *err);

static inline int32_t class_of(const trainer *self, int64_t node)
{
    return ((const int32_t *)self->classes.data)[node];
}

static inline int32_t label_of_class(const trainer *self, int64_t class)
{
    return ((const int32_t *)self->labels.data)[class];
}

/* The name in "NAME" or "TYPE/NAME". */
static inline const char *without_type(const char *split)
{
    return strchr(split, '/') ? strchr(split, '/') + 1 : split;
}

/* The nodes that are trained on. `data` is NULL if they are all of their type. */
perch_status find_roots(const trainer *self, perch_array *out, perch_error *err);

typedef struct logit_rows {
    float *logits; /* are spoilt */
    const int64_t *nodes;
    int64_t count;
    const uint32_t *repeats; /* how often each row counts; NULL: once */
    int32_t *classes;        /* gets each row's likeliest; may be NULL */
    peer_set *sharers;       /* the ranks that have the other rows; may be NULL */
} logit_rows;

/* After a forward pass: the last layer's. */
logit_rows output_logits(const trainer *self);

/* Adds the rows with labels to `*total`. Fails, on all the sharers, if a row is not finite. */
perch_status classify(trainer *self, const logit_rows *rows, score *total, perch_error *err);

/* After a forward pass in training: adds the loss to `*total`, and leaves the gradient of its mean
 * in place of the logits. */
perch_status take_class_loss(trainer *self, score *total, perch_error *err);

#endif
