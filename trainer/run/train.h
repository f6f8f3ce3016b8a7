/* `perch train`, from a job to its report. */
#ifndef PERCH_TRAINER_RUN_TRAIN_H
#define PERCH_TRAINER_RUN_TRAIN_H

#include "base/json.h"

#include <perch/perch.h>

/* Trains to the end, and gives the report of `perch train`. Each epoch is logged as it finishes.
 * The job is changed, and `dataset` and `command` are, as trainer_open says. If the job has a
 * group, every rank calls this and gets the report, and the first alone logs and writes files. */
perch_status train(perch_job *job, perch_dataset *dataset, const char *command,
                   const perch_observer *observer, json_t **report, perch_error *err);

#endif
