/* GPU memory that one process allocates and fills, and that others on its host map.
 *
 * Nothing here orders the processes. The owner's writes must have finished before others read, and
 * every other process must have freed its mapping before the owner frees the memory. */
#ifndef PERCH_DEVICE_SHARED_H
#define PERCH_DEVICE_SHARED_H

#include "device/gpu.h"

/* Plain data, to be sent as it is. */
typedef struct gpu_share {
    char opaque[64];
} gpu_share;

/* What to reserve for `bytes` that will be shared: a multiple of 2 MiB. The driver may cut any
 * other size from a larger block, and would then share all of that block. */
uint64_t gpu_share_footprint(uint64_t bytes);

/* `room` is from gpu_buffer(), and its capacity a gpu_share_footprint(); else PERCH_EINVAL. */
perch_status gpu_share_out(const buffer *room, gpu_share *out, perch_error *err);

/* Maps another process's memory for kernels on `reader`, which must be the owner's GPU or a peer of
 * it; this process need not see the owner's. `out` becomes a buffer of the owner's capacity that
 * cannot grow and is charged to no budget, or on failure an empty one. buffer_free closes the
 * mapping, after waiting for the GPU's work. */
perch_status gpu_share_in(gpu *reader, const gpu_share *share, buffer *out, perch_error *err);

#endif
