/* Where the scratch space of a GPU's sampler or reader comes from. */
#ifndef PERCH_RUNTIME_GPU_SCRATCH_H
#define PERCH_RUNTIME_GPU_SCRATCH_H

#include "runtime/store/traffic.h"

typedef struct gpu_seat {
    const store *rows;
    traffic *counts;
    size_t index;    /* of the GPU, in the site */
    ledger *on_host; /* NULL: the space is outside the budgets, on the GPU too */
} gpu_seat;

typedef struct scratch_bytes {
    uint64_t on_gpu;
    uint64_t on_host;
} scratch_bytes;

static inline gpu *seat_gpu(gpu_seat seat)
{
    return &seat.rows->gpus[seat.index];
}

static inline buffer seat_buffer(gpu_seat seat)
{
    return seat.on_host ? gpu_loader_buffer(seat_gpu(seat)) : gpu_buffer(seat_gpu(seat), false);
}

static inline pinned_buffer seat_pinned(gpu_seat seat)
{
    const site *place = seat.rows->place;
    const int node = place->host->nodes[site_gpu_node(place, seat.index)].id;
    return pinned_for(seat_gpu(seat), place->host->node_count > 1 ? node : -1, seat.on_host);
}

#endif
