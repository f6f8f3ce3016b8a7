/* A builder is all that one thread needs to make batches for one device. */
#ifndef PERCH_RUNTIME_SESSION_BUILDER_H
#define PERCH_RUNTIME_SESSION_BUILDER_H

#include "runtime/gpu/worker.h"

typedef struct builder {
    const gpu *device; /* NULL: the CPU */
    sampler *host;
    gpu_worker *on_gpu;
    struct builder *next; /* for the pool that it belongs to */
} builder;

/* A loader's builders count against the budgets, and have `counts` of their own. */
perch_status builder_create(perch_runtime *runtime, gpu *device, traffic *counts,
                            bool within_budget, builder **out, perch_error *err);
void builder_destroy(builder *self);

/* After this, making a batch within those bounds allocates nothing. */
perch_status builder_reserve(builder *self, const perch_runtime *runtime, const batch_bounds *most,
                             perch_error *err);

perch_status builder_run(builder *self, const root_request *request, bool with_tables,
                         perch_batch *batch, stage_seconds *spent, perch_error *err);

#endif
