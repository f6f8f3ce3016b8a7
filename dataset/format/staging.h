/* Where a dataset grows until it is whole, and how it is then put in place.
 *
 * Each writer has a folder of its own within a hidden one that all writers to one destination
 * share. Some file systems have no locks, and others keep them per host, so a lock only saves a
 * second writer its time. Renaming is what lets just one of them publish. */
#ifndef PERCH_DATASET_FORMAT_STAGING_H
#define PERCH_DATASET_FORMAT_STAGING_H

#include "base/arena.h"

/* A zeroed one may be ended. */
typedef struct staging {
    arena pool;
    const char *destination;
    bool is_within;     /* the destination is a folder already, and perhaps a mount point */
    const char *shared; /* the hidden folder; NULL unless `shared_fd` is open */
    int shared_fd;
    const char *folder; /* this writer's; NULL unless `folder_fd` is open */
    int folder_fd;
} staging;

/* Fails if `destination` exists and is not an empty folder. Call staging_end whatever the result.
 */
perch_status staging_begin(staging *out, const char *destination, perch_error *err);

/* Makes the folder's contents the destination's, unless another writer came first. */
perch_status staging_publish(staging *self, perch_error *err);

/* Removes whatever was not published. */
void staging_end(staging *self);

#endif
