/* The ranks that train together. Every call is a collective, and does nothing for a lone rank. */
#ifndef PERCH_TRAINER_PEERS_H
#define PERCH_TRAINER_PEERS_H

#include "base/json.h"
#include "base/pages.h"

#include <perch/group.h>

typedef struct peer_set {
    perch_runtime *runtime;
    int32_t rank;
    int32_t count;
    uint64_t bytes_sent; /* by these calls, if a sum is taken in slices, as over MPI */
} peer_set;

peer_set peers_of(perch_runtime *runtime);

/* Whether this rank is the one that takes a batch, or any other numbered piece of work. */
static inline bool is_my_turn(const peer_set *peers, int64_t number)
{
    return number % peers->count == peers->rank;
}

/* For what should be logged once, and not by every rank. */
static inline const perch_observer *first_ranks_observer(const peer_set *peers,
                                                         const perch_observer *observer)
{
    return peers->rank == 0 ? observer : NULL;
}

perch_status peers_reduce(peer_set *peers, void *values, size_t count, perch_dtype dtype,
                          perch_combine how, perch_error *err);
perch_status peers_gather(peer_set *peers, const void *mine, size_t bytes, void *all,
                          perch_error *err);
perch_status peers_wait(peer_set *peers, perch_error *err);

/* Gives every rank the first's `*bytes`, and that much of its `data`. */
perch_status peers_broadcast(peer_set *peers, buffer *data, uint64_t *bytes, perch_error *err);

/* Gives every rank the `*bytes` of `data` of all, end to end in order of rank. */
perch_status peers_concatenate(peer_set *peers, buffer *data, uint64_t *bytes, perch_error *err);

/* Takes over `mine`, where NULL is "out of memory", and gives a list of each rank's. */
perch_status peers_gather_json(peer_set *peers, json_t *mine, json_t **all, perch_error *err);

/* This rank's `peak_rss_bytes`, `store_bytes`, `bytes_sent` and `routes`. Not a collective. */
perch_status peers_describe_rank(const peer_set *peers, json_t **out, perch_error *err);

/* After a failure, has the others fail too rather than wait for this rank. `runtime` may be NULL.
 */
void abandon_on_failure(perch_runtime *runtime, perch_status status, const perch_error *err);

#endif
