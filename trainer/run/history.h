/* How far training has come, and which of its epochs was the best. */
#ifndef PERCH_TRAINER_RUN_HISTORY_H
#define PERCH_TRAINER_RUN_HISTORY_H

#include "trainer/eval/splits.h"
#include "trainer/run/trainer.h"

/* With the model, it is all that the rest of the run depends on. */
typedef struct progress {
    json_t *epochs;     /* a report on each finished epoch; their number is the current epoch's */
    int64_t next_batch; /* of the current epoch, over all ranks */
    loss_totals so_far; /* likewise */
    double seconds;     /* likewise */
    int64_t best_epoch; /* -1: none yet */
    int64_t patient_since; /* the best epoch, or a later one up to which the figures are lost */
} progress;

static inline int64_t current_epoch(const progress *reached)
{
    return (int64_t)json_array_size(reached->epochs);
}

json_t *number_or_null(double value);

/* Sets the task's figures for a split, as in "valid_accuracy". */
void put_metrics(json_t **object, const trainer *self, split_role role, metrics measured);

metrics validation_of(const progress *reached, int64_t epoch);
perch_status set_validation(progress *reached, const trainer *self, int64_t epoch, metrics valid,
                            perch_error *err);

/* What chooses the best epoch. */
double main_metric(const trainer *self, metrics measured);

/* Records the validation of the last finished epoch, whose weights the model has, and keeps them
 * if they are the best so far. */
perch_status validate_last_epoch(progress *reached, trainer *self, metrics valid, perch_error *err);

#endif
