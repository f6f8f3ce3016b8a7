/* What is better learnt before training than after hours of it. */
#ifndef PERCH_TRAINER_RUN_OUTPUT_PATHS_H
#define PERCH_TRAINER_RUN_OUTPUT_PATHS_H

#include "trainer/run/trainer.h"

/* Checks that the checkpoint and the predictions can be written, and are not the dataset's. */
perch_status check_outputs(trainer *self, perch_error *err);

#endif
