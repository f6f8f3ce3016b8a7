/* Counts of the bytes read from each memory, which outlast any one store. Any thread may add to
 * them. */
#ifndef PERCH_RUNTIME_STORE_TRAFFIC_H
#define PERCH_RUNTIME_STORE_TRAFFIC_H

#include "runtime/store/store.h"

typedef struct traffic {
    const catalog *data;
    const resources *place;
    _Atomic uint64_t bytes[]; /* by source, then by memory or one of the other origins */
} traffic;

/* Free it with free(). */
perch_status traffic_create(const catalog *data, const resources *place, traffic **out,
                            perch_error *err);

/* `held` is NULL for the source's home. */
void traffic_add(traffic *counts, size_t source, const row_cache *held, uint64_t bytes);

/* From another rank's part. That of one on this host counts as home. */
void traffic_add_remote(traffic *counts, size_t source, size_t part_index, bool one_sided,
                        uint64_t bytes);

/* What a GPU's kernels counted: reads of `bytes_each` from each slice of its view. */
void traffic_add_slices(traffic *counts, const store *rows, size_t reader, size_t source,
                        const int64_t *reads, uint64_t bytes_each);

/* `traffic`, with bytes by source and memory, and `share`. NULL when memory has run out. */
json_t *traffic_report(const traffic *counts);

#endif
