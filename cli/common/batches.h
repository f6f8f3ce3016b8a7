/* Sizes of a batch, over all of its types. */
#ifndef PERCH_CLI_COMMON_BATCHES_H
#define PERCH_CLI_COMMON_BATCHES_H

#include "base/names.h"

#include <perch/batch.h>

/* Adds up one extent of every array called `name`. */
static inline int64_t batch_total(const perch_batch *batch, const char *name, int dimension)
{
    int64_t total = 0;
    const perch_batch_entry *entry;
    for (size_t i = 0; (entry = perch_batch_entry_at(batch, i)); i++)
        total += same_text(entry->name, name) ? entry->array.shape[dimension] : 0;
    return total;
}

static inline int64_t batch_node_count(const perch_batch *batch)
{
    return batch_total(batch, "n_id", 0);
}

static inline int64_t batch_edge_count(const perch_batch *batch)
{
    return batch_total(batch, "edge_index", 1);
}

#endif
