/* Going on from a checkpoint of version 1. That has no running statistics, and its figures may have
 * been measured otherwise: by batches of the job's size, or with a link in sight. */
#ifndef PERCH_TRAINER_RUN_MIGRATION_H
#define PERCH_TRAINER_RUN_MIGRATION_H

#include "trainer/run/history.h"

/* Gathers the statistics, and measures the weights that the checkpoint has again. */
perch_status migrate_run(trainer *self, progress *reached, held_out *valid,
                         const perch_observer *observer, perch_error *err);

#endif
