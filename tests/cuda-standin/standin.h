/* What the stand-in driver exports besides CUDA's functions, for tests to inspect and steer it.
 * Any thread may call these, before cuInit too. */
#ifndef PERCH_STANDIN_H
#define PERCH_STANDIN_H

#include <stdint.h>

typedef struct standin_reads {
    uint64_t local_bytes, peer_bytes, host_bytes; /* loaded by kernels */
    /* For each warp-wide execution of a load, the distinct 128-byte lines of host memory that it
     * touches, summed. */
    uint64_t host_lines;
} standin_reads;

/* What kernels have loaded, since it was made, from the allocation or registration that holds
 * `address` (a device address, or the host address of registered memory). Aborts if none does.
 * Only this process's kernels count: an import has counts of its own, from when it was opened. */
standin_reads standin_reads_of(const void *address);

typedef struct standin_inventory {
    /* Alive now. What a context's last release had to destroy still counts. */
    uint64_t device_bytes, allocations, pinned_bytes, registrations, streams, events, modules,
        contexts;
    uint64_t imports; /* mappings of other processes' memory, which device_bytes leaves out */
    uint64_t allocation_calls; /* ever: memory, imports, registrations, streams, events, modules */
    /* Ever: calls that may block the host on GPU work (synchronisations, and synchronous or
     * pageable copies). */
    uint64_t host_waits;
    uint64_t launches;
} standin_inventory;

standin_inventory standin_take_inventory(void);

/* The call of `function` (its name without a _v2 suffix) that comes after `successes` more
 * successful ones does nothing and returns `code`, once. Works for every function, cuInit included,
 * and for several at a time. NULL cancels them all. Aborts if there is no such function. */
void standin_fail(const char *function, int successes, int code);

/* Forgets everything, so that the next cuInit reads the environment again. Aborts if anything is
 * alive. */
void standin_reset(void);

#endif
