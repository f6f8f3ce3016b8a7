/* Large allocations: whole pages from the kernel, charged to a budget, placed on NUMA nodes. */
#ifndef PERCH_BASE_PAGES_H
#define PERCH_BASE_PAGES_H

#include "base/error.h"

#include <stdatomic.h>

/* Counts bytes against a limit, from any thread. */
typedef struct ledger {
    uint64_t limit;
    _Atomic uint64_t used;
    const char *name; /* as in "the 1 GiB NAME"; NULL: "budget.host" */

    /* If it is set, a buffer's first size is charged there, and only its growth here. Growth then
     * cannot take what was planned for another buffer, nor fail because the plan is full. */
    struct ledger *planned;
} ledger;

uint64_t ledger_left(const ledger *budget);

/* PERCH_EBUDGET, naming `what` and both sizes, if the bytes do not fit. */
perch_status ledger_charge(ledger *budget, uint64_t bytes, const char *what, perch_error *err);

/* Memory that is not the host's, and that the host cannot touch. */
typedef struct allocator {
    perch_status (*take)(const struct allocator *self, uint64_t bytes, const char *what, void **out,
                         perch_error *err);
    void (*give_back)(const struct allocator *self, void *data);
} allocator;

/* A zeroed buffer is empty, and charges nobody until `budget` is set. */
typedef struct buffer {
    void *data;
    size_t capacity;
    ledger *budget;
    const allocator *foreign; /* NULL: pages of the host */
    size_t growth;            /* how much of `capacity` is beyond what was planned */
} buffer;

/* What a buffer of `bytes` is charged. */
uint64_t buffer_footprint(uint64_t bytes);

/* Makes room for `bytes`, keeping the contents; new room is zero. Pages become resident as they
 * are first touched, and are huge pages when the buffer is large. A foreign buffer that grows keeps
 * nothing, and is not zeroed. */
perch_status buffer_reserve(buffer *room, uint64_t bytes, const char *what, perch_error *err);

/* Gives an empty buffer zeroed pages that other processes can map through `*fd`, which the caller
 * closes. They have no name, so they end with the last process that has them. It must not grow. */
perch_status buffer_share(buffer *room, uint64_t bytes, const char *what, int *fd,
                          perch_error *err);
perch_status buffer_attach(buffer *room, int fd, uint64_t bytes, const char *what,
                           perch_error *err);

/* For memory that is costly to replace: room to grow into, unless a budget counts it. */
uint64_t buffer_next_capacity(const buffer *room, uint64_t bytes);

/* Adds the footprint of `bytes` to `*total`, and reserves them unless `room` is NULL. One function
 * written with this can both plan a set of buffers and allocate it. */
perch_status buffer_plan(buffer *room, uint64_t bytes, const char *what, uint64_t *total,
                         perch_error *err);

/* For such a function: a member of its owner, which is NULL when only planning. */
#define MEMBER_OF(owner, member) ((owner) ? &(owner)->member : NULL)

enum { MOST_NUMA_NODES = 1024 };

/* Binds untouched pages to one NUMA node, or interleaves them over several. */
perch_status buffer_place(buffer *room, const int *nodes, size_t count, perch_error *err);

/* Gives back the pages that a buffer of the host has grown by, if the plan has no room for them. */
void buffer_shrink(buffer *room);

/* Makes every byte zero again. */
void buffer_clear(buffer *room);

void buffer_free(buffer *room);

/* The most memory that the process has had resident. */
uint64_t peak_resident_bytes(void);

#endif
