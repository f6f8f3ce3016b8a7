/* Where the scratch space of a GPU's sampler or reader comes from. */
#ifndef PERCH_RUNTIME_GPU_TARGET_H
#define PERCH_RUNTIME_GPU_TARGET_H

#include "runtime/scheme/scheme.h"
#include "runtime/store/traffic.h"

typedef struct gpu_target {
    const scheme *sampling;
    const store *rows;
    traffic *counts;
    size_t index;    /* of the GPU, among the job's */
    ledger *on_host; /* NULL: the space is outside the budgets, on the GPU too */
} gpu_target;

typedef struct scratch_bytes {
    uint64_t on_gpu;
    uint64_t on_host;
} scratch_bytes;

static inline gpu *target_gpu(gpu_target target)
{
    return &target.rows->gpus[target.index];
}

static inline buffer target_buffer(gpu_target target)
{
    return target.on_host ? gpu_loader_buffer(target_gpu(target))
                          : gpu_buffer(target_gpu(target), false);
}

static inline pinned_buffer target_pinned(gpu_target target)
{
    const resources *place = target.rows->place;
    const int node = place->host->nodes[resources_gpu_node(place, target.index)].id;
    return pinned_for(target_gpu(target), place->host->node_count > 1 ? node : -1, target.on_host);
}

#endif
