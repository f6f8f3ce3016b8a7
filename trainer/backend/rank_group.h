/* The ranks that train together. Every call is a collective, and does nothing for a lone rank. */
#ifndef PERCH_TRAINER_BACKEND_RANK_GROUP_H
#define PERCH_TRAINER_BACKEND_RANK_GROUP_H

#include "base/json.h"
#include "trainer/backend/backend.h"

#include <perch/group.h>

typedef struct rank_group {
    perch_runtime *runtime;
    int32_t rank;
    int32_t count;
    uint64_t bytes_sent; /* by these calls, if a sum is taken in slices, as over MPI */
} rank_group;

rank_group rank_group_of(perch_runtime *runtime);

/* Whether this rank is the one that takes a batch, or any other numbered unit of work. */
static inline bool is_own_turn(const rank_group *ranks, int64_t number)
{
    return number % ranks->count == ranks->rank;
}

/* For what should be logged once, and not by every rank. */
static inline const perch_observer *first_ranks_observer(const rank_group *ranks,
                                                         const perch_observer *observer)
{
    return ranks->rank == 0 ? observer : NULL;
}

/* In place. */
perch_status group_sum(rank_group *ranks, void *values, size_t count, perch_dtype dtype,
                       perch_error *err);
perch_status group_max(rank_group *ranks, int64_t *values, size_t count, perch_error *err);
perch_status group_add_totals(rank_group *ranks, loss_totals *total, perch_error *err);

perch_status group_gather(rank_group *ranks, const void *mine, size_t bytes, void *all,
                          perch_error *err);
perch_status group_wait(rank_group *ranks, perch_error *err);

/* Gives every rank the first's `*bytes`, and that much of its `data`. */
perch_status group_broadcast(rank_group *ranks, buffer *data, uint64_t *bytes, perch_error *err);

/* Gives every rank the `*bytes` of `data` of all, end to end in order of rank. */
perch_status group_concatenate(rank_group *ranks, buffer *data, uint64_t *bytes, perch_error *err);

/* Takes over `mine`, where NULL is "out of memory", and gives a list of each rank's. */
perch_status group_gather_json(rank_group *ranks, json_t *mine, json_t **all, perch_error *err);

typedef struct distributed_rows {
    int64_t rows;
    int64_t width;
    perch_status (*make_tile)(const void *context, tile at, float *out, perch_error *err);
    const void *context;
    const perch_observer *observer; /* of an evaluation; may be NULL */
} distributed_rows;

/* Divides the tiles among the ranks, and gives every rank all the rows. The tiles are those that
 * one rank would make, and so are the bits. */
perch_status group_make_rows(rank_group *ranks, backend *on, const distributed_rows *job,
                             buffer *out, perch_error *err);

/* This rank's `peak_rss_bytes`, `store_bytes`, `bytes_sent` and `routes`. Not a collective. */
perch_status describe_own_rank(const rank_group *ranks, json_t **out, perch_error *err);

/* After a failure, has the others fail too rather than wait for this rank. `runtime` may be NULL.
 */
void abandon_on_failure(perch_runtime *runtime, perch_status status, const perch_error *err);

#endif
