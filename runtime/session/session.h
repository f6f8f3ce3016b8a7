#ifndef PERCH_RUNTIME_SESSION_SESSION_H
#define PERCH_RUNTIME_SESSION_SESSION_H

#include "runtime/planning/planning.h"
#include "runtime/session/builder.h"

#include <perch/runtime.h>

#include <pthread.h>

struct perch_runtime {
    atomic_int holders; /* the caller, its loaders, and batches from perch_sample */
    pid_t owner;
    planning context; /* its estimates and plans are gone; the catalog, site and budget stay */
    store rows;
    pipeline stages; /* with the place where sampling does run */
    bool gpus_need_help;
    size_t workers_per_loader;
    gpu *fed[MOST_SURVEYED]; /* the GPUs that take batches */
    size_t fed_count;
    uint64_t others_bytes; /* the buffers of the host's other ranks, which share its budget */
    char *plan_json;
    char *plan_json_without_rdma; /* NULL unless the plan counts on RDMA */

    /* For the loaders' buffers on the host. A batch that outgrows the plan, whose size for it was
     * only an estimate, takes from what the machine has free. */
    ledger growth;
    atomic_int orphans; /* batches that are still held, of loaders that have stopped */

    /* See pool.h. */
    traffic *counts;
    pthread_mutex_t lock;
    builder *idle_builders;
    perch_batch *idle_batches;
};

/* perch_close undoes it. */
void runtime_retain(perch_runtime *runtime);

/* Threads and locks do not survive a fork, so a child must neither use nor free what it inherits.
 */
bool runtime_is_inherited(const perch_runtime *runtime);
perch_status runtime_check_process(const perch_runtime *runtime, perch_error *err);

/* The GPU for a caller's device and stream, or NULL for the CPU. */
perch_status runtime_find_device(const perch_runtime *runtime, perch_device wanted, void *stream,
                                 gpu **out, perch_error *err);

/* Starts threads, each pinned within its NUMA node. For the CPU they are the site's first ones. */
perch_status runtime_start_workers(const perch_runtime *runtime, const gpu *device, size_t count,
                                   workers **out, perch_error *err);
size_t runtime_worker_node(const perch_runtime *runtime, const gpu *device, size_t worker);

#endif
