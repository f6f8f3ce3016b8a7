/* The files that a run writes, which are better refused before training than after hours of it. */
#ifndef PERCH_TRAINER_RUN_OUTPUTS_H
#define PERCH_TRAINER_RUN_OUTPUTS_H

#include "trainer/run/trainer.h"

/* Checks that the checkpoint and the predictions can be written, and are not the dataset's. */
perch_status check_outputs(trainer *self, perch_error *err);

/* Writes every node's class to `train.predictions`, by the path's end: as a .csv under the ids and
 * labels of the files that were imported, or as an int64 .npy of labels in the dataset's order. */
perch_status predictions_write(const trainer *self, const int32_t *classes, perch_error *err);

/* Fails if there is a file there that this job could not have written. */
perch_status predictions_check(const trainer *self, perch_error *err);

#endif
