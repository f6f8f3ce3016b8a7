/* What the modes that train on the whole graph would need of a rank (forecast.c), and which of them
 * fit a job's budgets (budget.c). */
#ifndef PERCH_TRAINER_RUN_BUDGET_H
#define PERCH_TRAINER_RUN_BUDGET_H

#include "trainer/model/state.h"

/* The most that any rank has of each. */
typedef struct mode_cost {
    train_mode mode;
    int32_t ranks;
    uint64_t fixed_bytes;
    uint64_t tape_bytes; /* those of them that are in the graph's tapes, in whole pages */
    uint64_t work_bytes; /* for peers' rows or chunks */
    uint64_t least_work_bytes;
    uint64_t least_gpu_bytes; /* 0: it aggregates on the CPU */
    uint64_t traffic;         /* received in an epoch's step */
} mode_cost;

/* `full` has one rank, and `sar` is on the CPU, whatever is asked. */
perch_status cost_of(const trainer *self, train_mode mode, int32_t ranks, bool on_gpu,
                     mode_cost *out, perch_error *err);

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
