/* Estimates kept between runs, in $PERCH_CACHE or else perch/ under the user's cache folder.
 *
 * An entry is named by a hash of all that it depends on, so a change to the data or the sampling
 * simply misses. The cache only saves time: a damaged entry is a miss, and a failed write a
 * warning. */
#ifndef PERCH_BASE_CACHE_H
#define PERCH_BASE_CACHE_H

#include "base/arena.h"

/* NULL if there is nowhere, or if the user has set PERCH_CACHE to nothing. */
const char *cache_folder(arena *pool);

/* $TMPDIR, or else /tmp. */
const char *temporary_folder(void);

typedef struct cache_entry {
    const char *kind;
    uint64_t key;
    void *data;
    size_t bytes;
} cache_entry;

/* On a miss the data is left zeroed. */
bool cache_load(const cache_entry *entry);
void cache_store(const cache_entry *entry, const perch_observer *observer);

#endif
