/* Which of the dataset's tables the trainer reads. This is settled before the stores are filled, so
 * that a dataset which cannot be trained on is refused at once. */
#ifndef PERCH_TRAINER_RUN_TABLES_H
#define PERCH_TRAINER_RUN_TABLES_H

#include "trainer/model/state.h"

/* Gives each type of `self->graph` its features, and has the job place the tables. `command` is as
 * for trainer_open. */
perch_status choose_tables(trainer *self, perch_job *job, const perch_dataset *dataset,
                           bool in_parts, const char *command, perch_error *err);

#endif
