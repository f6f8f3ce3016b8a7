/* Lists of 32-bit rows, as folds read them, and the ways of rearranging them. */
#ifndef PERCH_RUNTIME_FULLGRAPH_LISTS_H
#define PERCH_RUNTIME_FULLGRAPH_LISTS_H

#include "base/workers.h"
#include "device/pinned.h"
#include "kernels/fold.h"

/* An array that is made on the host, and read by folds wherever they run. */
typedef struct fold_array {
    buffer host;
    uint64_t bytes;
    buffer on_gpu; /* a copy; or else: */
    pin held;
    const void *readable; /* by folds, once the executor has adopted it; NULL if it is empty */
} fold_array;

perch_status fold_array_reserve(fold_array *array, uint64_t count, size_t item_bytes,
                                ledger *budget, perch_error *err);
void fold_array_free(fold_array *array);

/* As fold_lists. A zeroed one has none. */
typedef struct list_set {
    int64_t count;
    fold_array offsets;
    fold_array targets;
    fold_array entries;
    fold_array weights;
} list_set;

typedef struct list_room {
    int64_t lists;
    int64_t entries;
    bool has_targets;
    bool has_weights;
    ledger *budget;
} list_room;

perch_status lists_reserve(list_set *out, list_room room, perch_error *err);
void lists_free(list_set *lists);

/* The host's arrays. The first two are never NULL. */
typedef struct list_arrays {
    int64_t *offsets;
    uint32_t *entries;
    uint32_t *targets;
    float *weights;
} list_arrays;

list_arrays arrays_of(const list_set *lists);

static inline int64_t lists_entry_count(const list_set *lists)
{
    return lists->offsets.bytes ? arrays_of(lists).offsets[lists->count] : 0;
}

/* Puts lists that have no targets in another order. */
perch_status lists_reorder(list_set *lists, const uint32_t *order, workers *pool, perch_error *err);

/* Gives a list to each of the `rows` that entries name, in `order` unless that is NULL. Each has
 * its entries in ascending order, so that the order of the lists changes no sum. */
perch_status lists_reverse(const list_set *lists, int64_t target_rows, int64_t rows,
                           const uint32_t *order, list_set *out, perch_error *err);

/* Reorders lists that have no targets, so that those which name the same rows come together and
 * find them in the cache. Only entries below the number of lists count, each as that list's node.
 * The order may differ from run to run; no result depends on it. */
perch_status order_for_locality(list_set *lists, workers *pool, perch_error *err);

#endif
