/* Host memory that every GPU reads and writes in place. The pages are perch's own, placed on their
 * NUMA node before they are pinned. */
#ifndef PERCH_DEVICE_PINNED_H
#define PERCH_DEVICE_PINNED_H

#include "device/gpu.h"

/* Drivers refuse very large ranges, so pinning goes in chunks. No one copy may span two. */
#define PIN_CHUNK_BYTES (UINT64_C(1) << 30)

/* A zeroed pin holds nothing. */
typedef struct pin {
    const gpu *device;
    char *on_host;
    char *on_gpu; /* the same bytes, as kernels name them */
    uint64_t bytes;
} pin;

/* Pins all of a buffer, or on failure none of it. `where` names the memory, for the message. */
perch_status pin_buffer(pin *out, const gpu *device, const buffer *room, const char *what,
                        const char *where, perch_error *err);

/* Waits for the work of the GPU that it was pinned through; any other must be done with it. */
void unpin(pin *held);

/* A buffer that is pinned whenever it has any room. */
typedef struct pinned_buffer {
    buffer room;
    pin held;
    int numa_id; /* where its pages go; -1: anywhere */
} pinned_buffer;

static inline pinned_buffer pinned_for(const gpu *device, int numa_id, ledger *budget)
{
    return (pinned_buffer){.room.budget = budget, .held.device = device, .numa_id = numa_id};
}

/* As buffer_plan. The contents are lost if it grows. */
perch_status pinned_plan(pinned_buffer *self, uint64_t bytes, const char *what, uint64_t *total,
                         perch_error *err);
void pinned_free(pinned_buffer *self);

#endif
