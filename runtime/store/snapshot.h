/* A snapshot is what batches read: the stores that one plan made of the session's dataset, and
 * that plan's pipeline. It never changes. Whoever reads holds it meanwhile, so another can be
 * swapped in at any moment, and the old one goes with its last reader. */
#ifndef PERCH_RUNTIME_STORE_SNAPSHOT_H
#define PERCH_RUNTIME_STORE_SNAPSHOT_H

#include "runtime/store/store.h"
#include <pthread.h>

typedef struct snapshot {
    atomic_int holders;
    uint64_t generation; /* from 1, in the order of swapping in */
    store rows;

    pipeline stages; /* with the place where sampling does run */
    bool gpus_need_help;
    size_t workers_per_loader;
    char *plan_json;
    char *plan_json_without_rdma; /* NULL unless the plan counts on RDMA */
} snapshot;

/* An empty one, which the caller holds. */
perch_status snapshot_create(snapshot **out, perch_error *err);

/* NULL is allowed. */
void snapshot_release(snapshot *held);

/* Where readers find the current snapshot. Any thread may use it. */
typedef struct snapshot_slot {
    pthread_mutex_t lock;
    snapshot *current;
} snapshot_slot;

/* NULL before the first swap. Release it when the batch or request is done. */
snapshot *snapshot_acquire(snapshot_slot *slot);

/* The slot takes over the caller's hold on `next`, which may be NULL to empty it. */
void snapshot_swap(snapshot_slot *slot, snapshot *next);

#endif
