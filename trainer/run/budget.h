/* Which of the modes that train on the whole graph fit a job's budgets. */
#ifndef PERCH_TRAINER_RUN_BUDGET_H
#define PERCH_TRAINER_RUN_BUDGET_H

#include "trainer/model/state.h"

/* budget.host, the least budget.gpu, and the hosts that each have them. */
typedef struct budgets {
    uint64_t host_bytes;
    uint64_t gpu_bytes;
    int64_t hosts;
} budgets;

/* PERCH_EBUDGET, with the size needed and a mode that would fit, unless the job's own does. Gives
 * the room for its chunks of columns, or 0 if they need no limit. It is a collective. */
perch_status check_budget(trainer *self, uint64_t *chunk_bytes, perch_error *err);

/* Adds `training` to a plan's report: what each mode would need of so many ranks. */
perch_status describe_modes(const trainer *self, budgets given, int32_t ranks, json_t **plan,
                            perch_error *err);

#endif
