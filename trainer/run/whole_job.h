/* Adapting a job's keys to a run that makes no batches. */
#ifndef PERCH_TRAINER_RUN_WHOLE_JOB_H
#define PERCH_TRAINER_RUN_WHOLE_JOB_H

#include "trainer/model/settings.h"

/* For a mode that trains on the whole graph: refuses the keys that would change the task, and
 * clears those that only shape batches, listing them in `settings->unused_keys`. */
perch_status adapt_whole_job(train_settings *settings, perch_job *job, perch_error *err);

/* Gives the job the smallest batches that reach every relation within `hops`, and no stores. */
perch_status keep_nothing_for_batches(perch_job *job, int64_t hops, perch_error *err);

perch_status check_whole_device(const train_settings *settings, perch_error *err);

perch_graph_options whole_graph_options(const train_settings *settings, train_mode mode,
                                        const perch_runtime *runtime);

#endif
