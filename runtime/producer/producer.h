/* A producer is all that one thread needs to make batches for one device. It follows the current
 * snapshot, and holds it only between producer_begin and producer_end. */
#ifndef PERCH_RUNTIME_PRODUCER_PRODUCER_H
#define PERCH_RUNTIME_PRODUCER_PRODUCER_H

#include "runtime/gpu/worker.h"
#include "runtime/store/snapshot.h"

#define CURRENT_NODE SIZE_MAX

typedef struct producer_settings {
    const scheme *sampling;
    snapshot_slot *slot;
    const gpu *device; /* NULL: the CPU */
    traffic *counts;   /* may be NULL */
    size_t node;       /* the NUMA node that its thread is pinned to, or CURRENT_NODE */

    /* A loader's. Batches within these bounds then allocate nothing. Without them, buffers grow
     * with the requests, outside the budgets. */
    const batch_bounds *most;
    ledger *budget;
} producer_settings;

typedef struct producer {
    producer_settings settings;
    snapshot *held;
    uint64_t generation; /* of the snapshot that these two were made for: */
    sampler *host;
    gpu_worker *on_gpu;
    struct producer *next; /* for the pool that it belongs to */
} producer;

perch_status producer_create(producer_settings settings, producer **out, perch_error *err);
void producer_destroy(producer *self);

/* The slot must have a snapshot. Call producer_end whatever the result; it returns `status`. */
perch_status producer_begin(producer *self, perch_error *err);
perch_status producer_end(producer *self, perch_status status);

/* Between those two. */
perch_status producer_run(producer *self, const root_request *request, bool with_tables,
                          perch_batch *batch, stage_seconds *spent, perch_error *err);

#endif
