/* `perch plan`, with what training on the whole graph would need. */
#ifndef PERCH_TRAINER_RUN_PLAN_H
#define PERCH_TRAINER_RUN_PLAN_H

#include "base/json.h"

#include <perch/tools.h>

/* The report of perch_plan on the job, which this changes, with `training`. `ranks` is 0 for one on
 * each of the machine's hosts, and then only a job that trains on the whole graph gets that. */
perch_status plan_with_training(perch_job *job, const perch_plan_options *options, int64_t ranks,
                                const perch_observer *observer, json_t **plan, perch_error *err);

#endif
