/* The table of all memory that a GPU knows, by device address.
 *
 * Device addresses lie above all that a process can map, so the host faults on following one. */
#ifndef PERCH_STANDIN_REGION_H
#define PERCH_STANDIN_REGION_H

#include "tests/cuda-standin/driver/driver.h"
#include "tests/cuda-standin/driver/segment.h"
#include "tests/cuda-standin/ptx/ptx.h"

#define DEVICE_MEMORY_START (UINT64_C(1) << 52)
/* Added to the host address of registered memory, which keeps neighbours side by side. */
#define REGISTERED_START (UINT64_C(1) << 48)

typedef enum region_kind {
    REGION_DEVICE,
    REGION_IMPORTED, /* another process's device memory; its owner is the context that opened it */
    REGION_REGISTERED,
    REGION_HOST_ALLOCATED, /* its device address is its host address, as cuda.h promises */
} region_kind;

typedef struct region {
    region_kind kind;
    uint64_t id;
    uint64_t start, bytes;
    unsigned char *data;
    context *owner;
    bool portable, mapped, read_only;
    standin_reads reads;
    segment *shared; /* if it is exported or imported */
    int opens;       /* of an import, that have had no close */
    bool on_peer;    /* an import from another GPU than its owner's */
} region;

static inline bool region_is_on_device(const region *self)
{
    return self->kind == REGION_DEVICE || self->kind == REGION_IMPORTED;
}

/* Whether it is an import that its exporter has freed. */
static inline bool region_is_withdrawn(const region *self)
{
    return self->shared && *self->shared->withdrawn;
}

/* Device memory is stored XORed with poison, so that pages never touched read as poison. */
static inline uint64_t region_disguise(const region *self)
{
    return region_is_on_device(self) ? POISON_WORD : 0;
}

/* An address is never used again, lies far from its neighbours, and has no more alignment than
 * CUDA promises. */
uint64_t fresh_device_address(uint64_t bytes);

/* These three keep the inventory, and move the other regions. Removing one frees what it allocated.
 */
void region_add(region made);
void region_remove(region *self);
void drop_regions(const context *owner);

/* The first that overlaps the range, or NULL. */
region *region_within(uint64_t address, uint64_t bytes);
region *pinned_within(const void *host, uint64_t bytes);
/* The context's mapping of a segment, or NULL. */
region *region_imported(const context *opener, uint64_t token);

/* The window_finder of a kernel, whose viewer is its context. */
const char *find_window(const void *viewer, uint64_t address, window *out);

#endif
