/* An open GPU: its primary context, which PyTorch uses too, one module of kernels, and its memory.
 */
#ifndef PERCH_DEVICE_GPU_H
#define PERCH_DEVICE_GPU_H

#include "base/pages.h"
#include "device/driver_api.h"
#include "device/survey.h"

#include <perch/array.h>

enum { MOST_KERNELS = 32 };

/* Compiled kernels. Each takes one struct, and loops over however much work there is. */
typedef struct gpu_module {
    const void *image; /* a fatbin */
    const char *const *kernel_names;
    size_t kernel_count;
    unsigned block_threads;
} gpu_module;

typedef struct gpu_allocator {
    allocator calls; /* first, so that its functions can find the rest */
    const struct gpu *device;
} gpu_allocator;

/* It points into itself, so it must not move. Once it is open, any thread may use it. */
typedef struct gpu {
    gpu_allocator memory;
    gpu_allocator mappings; /* of other processes' memory: see shared.h */
    perch_device id;
    int handle;
    cu_context context;
    cu_module module;
    cu_function kernels[MOST_KERNELS];
    unsigned block_threads;
    int multiprocessors;
    cu_stream errands; /* for the copies that are waited for at once */
    cu_event probe;    /* only a stream of this GPU can record it */
    ledger budget;
    char budget_name[32];
    ledger growth; /* of the loaders' buffers beyond `budget`, which only the driver limits */
} gpu;

/* Also sets `facts->free_bytes`. `out` must be zeroed. Call gpu_close whatever the result. */
perch_status gpu_open(gpu *out, gpu_facts *facts, const gpu_module *kernels, perch_error *err);
void gpu_close(gpu *device);

/* An empty buffer in the GPU's memory. Freeing or growing it first waits for all of the GPU's work.
 */
static inline buffer gpu_buffer(gpu *device, bool within_budget)
{
    return (buffer){.budget = within_budget ? &device->budget : NULL,
                    .foreign = &device->memory.calls};
}

static inline buffer gpu_loader_buffer(gpu *device)
{
    return (buffer){.budget = &device->growth, .foreign = &device->memory.calls};
}

static inline const gpu *gpu_of(const buffer *room)
{
    return ((const gpu_allocator *)room->foreign)->device;
}

/* Lets kernels on `reader` read `owner`'s memory. It is never undone, since others in the process
 * may have come to rely on it. */
perch_status gpu_reach(const gpu *reader, const gpu *owner, perch_error *err);

/* PERCH_EINVAL unless a caller's stream is this GPU's. */
perch_status gpu_check_stream(const gpu *device, cu_stream stream, perch_error *err);

/* Each has finished when it returns. `after` is an event to wait for first, or NULL. */
perch_status gpu_write(const gpu *device, void *to, const void *from, size_t bytes,
                       perch_error *err);
perch_status gpu_read(const gpu *device, cu_event after, void *to, const void *from, size_t bytes,
                      perch_error *err);

/* Waits for everything on the GPU, whoever queued it. */
void gpu_drain(const gpu *device);

/* The same for each of these that is open. */
void gpus_drain(const gpu *devices, size_t count);

#endif
