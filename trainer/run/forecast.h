/* What a mode that trains on the whole graph would need of a rank. */
#ifndef PERCH_TRAINER_RUN_FORECAST_H
#define PERCH_TRAINER_RUN_FORECAST_H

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

#endif
