/* All-gathers of varying length, made from one in which every rank gives as many bytes. */
#ifndef PERCH_BASE_ALLGATHER_H
#define PERCH_BASE_ALLGATHER_H

#include "base/arena.h"
#include "base/json.h"

/* `run` takes `bytes` from each rank, and gives those of all in order of rank. */
typedef struct fixed_allgather {
    perch_status (*run)(void *context, const void *mine, size_t bytes, void *all, perch_error *err);
    void *context;
    int32_t ranks;
} fixed_allgather;

typedef struct byte_span {
    const void *data;
    size_t bytes;
} byte_span;

/* Gives each rank's bytes in `pool`, aligned for any type and followed by a zero. All are padded to
 * the longest on the way, so this is no broadcast for something large. */
perch_status allgather_each(fixed_allgather over, byte_span mine, arena *pool,
                            const byte_span **all, perch_error *err);

/* Gives the same bytes end to end. */
perch_status allgather_joined(fixed_allgather over, byte_span mine, arena *pool, void **all,
                              size_t *bytes, perch_error *err);

/* Takes over `mine`, where NULL is "out of memory", and gives a list of each rank's. */
perch_status allgather_json(fixed_allgather over, json_t *mine, json_t **all, perch_error *err);

#endif
