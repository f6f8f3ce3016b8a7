/* The store owns the memory that a plan describes, and knows where each reader finds each row. */
#ifndef PERCH_RUNTIME_STORE_H
#define PERCH_RUNTIME_STORE_H

#include "base/workers.h"
#include "device/pinned.h"
#include "kernels/cuda/arguments.h"
#include "placement/memory_usage.h"
#include "runtime/catalog/catalog.h"
#include "runtime/store/disk.h"
#include "runtime/store/striped.h"

enum { MAX_CACHE_TIERS = 127 };
_Static_assert(MAX_CACHE_TIERS + MOST_PARTS < MAX_TIERS, "a slot must name any tier");

typedef enum cache_array {
    DIRECTORY, /* empty when the cache has every row */
    OFFSETS,   /* of lists, by place */
    ORIGINS,   /* likewise; see catalog_needs_origins */
    FIRST_COLUMN,
    CACHE_ARRAYS = FIRST_COLUMN + MAX_COLUMNS,
} cache_array;

_Static_assert(CACHE_ARRAYS - 1 == MOST_LIST_ARRAYS, "plans count the arrays beside the directory");

static inline cache_array column_array(size_t column)
{
    return (cache_array)(FIRST_COLUMN + column);
}

/* One replica's part of one source, in order of id. */
typedef struct row_cache {
    size_t source;
    const size_t *memories; /* one, or several that it is dealt over */
    size_t memory_count;
    memory_kind kind; /* pinned memory is plain host memory to a job without GPUs */
    int64_t rows;
    buffer arrays[CACHE_ARRAYS]; /* on the host; a GPU's cache has some there until it is filled */
    int unshared[CACHE_ARRAYS];  /* their descriptors until the host's ranks have them; else -1 */
    pin pins[CACHE_ARRAYS];
    striped on_gpus[CACHE_ARRAYS]; /* but for the directory, of which GPUs have whole copies: */
    buffer *gpu_directories;       /* by GPU */
} row_cache;

/* Returns false if the cache lacks the row. */
static inline bool row_cache_find(const row_cache *held, int64_t id, int64_t *place)
{
    const directory_word *directory = held->arrays[DIRECTORY].data;
    *place = id;
    return !directory || directory_find(directory[id >> 6], id, place);
}

/* The rows or entries in each of its columns. */
static inline int64_t row_cache_units(const row_cache *held)
{
    const int64_t *offsets = held->arrays[OFFSETS].data;
    return offsets ? offsets[held->rows] : held->rows;
}

/* To a kernel, pinned pages are one array whichever nodes they lie on. */
static inline size_t row_cache_slices(const row_cache *held)
{
    return held->kind == MEMORY_GPU ? held->memory_count : 1;
}

/* A source as one reader reads it. Its tiers are the caches, cheapest first, and then home:
 * the dataset's array, or each held part's slice and then, as one tier, the other ranks. A
 * GPU's has only the caches that it reads in place, and a CPU brings it the rest. */
typedef struct source_view {
    const row_cache *caches[MAX_CACHE_TIERS];
    size_t cache_count;
    bool is_complete; /* the caches have every row */
    const char *bases[MAX_COLUMNS][MAX_TIERS];
    gpu_view for_kernels;
    buffer described; /* what `for_kernels` points to */
} source_view;

static inline bool view_has(const source_view *view, const row_cache *held)
{
    size_t tier = 0;
    while (tier < view->cache_count && view->caches[tier] != held)
        tier++;
    return tier < view->cache_count;
}

enum { MOST_EXPORTS = 3 }; /* of one table by one rank; the rows of any more are requested */

/* The rows of a table that another host can be read for one-sidedly. */
typedef struct export_list {
    size_t count;
    struct {
        region rows;
        const directory_word *directory; /* a copy; NULL if the region has every row */
    } items[MOST_EXPORTS];
} export_list;

typedef struct source_home {
    home_access access;
    size_t tier_count;
    disk_file (*files)[MAX_COLUMNS]; /* by tier */
    export_list *exports;            /* by part; NULL if no row can be read one-sidedly */
} source_home;

/* Of another host's cache, or another rank's range. */
typedef struct directory_copy {
    int32_t owner;
    size_t source;
    int32_t cache;
    buffer words;
    struct directory_copy *next;
} directory_copy;

typedef struct store {
    arena pool;
    const catalog *data;
    const resources *place; /* NULL for a store without caches */
    ledger *budget;
    gpu *gpus; /* the job's */
    size_t gpu_count;
    size_t own_gpu;     /* in a shared store, the only one that this rank has open */
    bool keeps_own_gpu; /* and it is the first rank there */
    directory_copy *directory_copies;
    uint64_t unallocated_bytes; /* of mapped files, which the budget counts too */
    uint64_t charged_bytes;     /* by store_charge */
    row_cache *caches;
    size_t cache_count;
    source_home *homes;
    source_view *views; /* by reader, as `place` numbers them, then by source */
    size_t reader_count;
} store;

static inline source_view *store_view(const store *rows, size_t reader, size_t source)
{
    return &rows->views[reader * rows->data->count + source];
}

/* Whether the host has other ranks, with which it is shared. */
static inline bool store_is_shared(const store *rows)
{
    return rows->data->peers->local.count > 1;
}

/* Whether this rank drives the GPU. */
static inline bool store_drives(const store *rows, size_t gpu_index)
{
    return !store_is_shared(rows) || gpu_index == rows->own_gpu;
}

/* Building has three steps, so that planning's memory can be freed before the last. The first takes
 * a store whose place, budget and GPUs alone are set. The second, which only the first rank of a
 * host takes, notes which rows go where. The third is a collective, which allocates and reads them.
 * Call store_free whatever the results. */
perch_status store_start(store *out, const catalog *data, size_t reader_count, perch_error *err);
perch_status store_lay_out(store *rows, const coverage *covered, const usage *used,
                           const perch_observer *observer, perch_error *err);
perch_status store_fill(store *rows, workers *pool, const perch_observer *observer,
                        perch_error *err);

/* Counts against the budget, until the store is freed, memory that its plan needs beside buffers.
 */
perch_status store_charge(store *rows, uint64_t bytes, const char *what, perch_error *err);

/* A store that leaves everything at home, for sampling while planning. */
perch_status store_at_home(store *out, const catalog *data, bool mapped, perch_error *err);

/* Unmaps other ranks' GPU memory, which must come before they free it. */
void store_leave_gpus(store *rows);
void store_free(store *rows);

/* This rank's share of the host memory that the caches and their indexes take. */
uint64_t store_bytes(const store *rows);

/* With `direct`, as disk_file_open says. */
void store_open_homes(store *rows, bool direct, const perch_observer *observer);
void store_close_homes(store *rows);

/* Gives the CPUs' views the addresses of their tiers. */
void store_point_views(store *rows);

/* An empty one. `memories` is borrowed. */
row_cache row_cache_for(const store *rows, size_t source, const size_t *memories,
                        size_t memory_count);
void row_cache_close_descriptors(row_cache *held);

/* Allocates one of a cache's arrays, whose pages go to the cache's nodes when first touched. */
perch_status row_cache_allocate(row_cache *held, cache_array which, uint64_t bytes,
                                const store *rows, const perch_observer *observer,
                                perch_error *err);

/* Allocates the rest of what a cache has on the host, and indexes its lists. */
perch_status row_cache_prepare(row_cache *held, const store *rows, const perch_observer *observer,
                               perch_error *err);

/* Reads this rank's share of the rows into it. */
perch_status row_cache_fill(row_cache *held, const store *rows, workers *pool,
                            const perch_observer *observer, perch_error *err);

/* Once a cache is filled, pins it, or else moves to its GPUs what is still on the host. */
perch_status row_cache_open_to_gpus(row_cache *held, store *rows, perch_error *err);

/* An array of the cache, of `count` items, in its GPUs. */
perch_status row_cache_allocate_on_gpus(row_cache *held, cache_array which, int64_t count,
                                        size_t item_bytes, const store *rows, perch_error *err);

/* Describes each GPU's views to its kernels, and gives it access to the peers that they name. */
perch_status store_describe_to_gpus(store *rows, perch_error *err);

#endif
