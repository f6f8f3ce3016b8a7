/* Which of the modes that train on the whole graph fit a job's budgets. */
#ifndef PERCH_TRAINER_RUN_BUDGET_H
#define PERCH_TRAINER_RUN_BUDGET_H

#include "trainer/run/trainer.h"

#include <perch/tools.h>

/* PERCH_EBUDGET, with the size needed and a mode that would fit, unless the job's own does. Gives
 * the room for its chunks of columns, or 0 if they need no limit. It is a collective. */
perch_status check_budget(trainer *self, uint64_t *chunk_bytes, perch_error *err);

/* The report of perch_plan on the job, which this changes, with `training`. `ranks` is 0 for one on
 * each of the machine's hosts, and then only a job that trains on the whole graph gets that. */
perch_status plan_with_training(perch_job *job, const perch_plan_options *options, int64_t ranks,
                                const perch_observer *observer, json_t **plan, perch_error *err);

#endif
