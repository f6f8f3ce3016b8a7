/* A team is a group's collectives, with a rule for how long to wait in them. */
#ifndef PERCH_TRANSPORT_TEAM_H
#define PERCH_TRANSPORT_TEAM_H

#include "base/allgather.h"

#include <perch/group.h>

typedef struct team {
    perch_group group;
    double timeout;
    /* Until this is set, nothing tells a slow rank from a dead one, and a collective fails once it
     * has taken `timeout`. */
    perch_patience watch;
    /* For waits outside collectives, from any thread: it fails only once a rank has. A rank that is
     * closing joins no collective, but may be read for as long as the others need. May be unset. */
    perch_patience health;
} team;

/* The team of a process that is alone. */
team team_of_one(double timeout);

perch_status team_gather(const team *ranks, const void *mine, size_t bytes, void *all,
                         perch_error *err);
perch_status team_reduce(const team *ranks, void *values, size_t count, perch_dtype dtype,
                         perch_combine how, perch_error *err);
perch_status team_barrier(const team *ranks, perch_error *err);

/* As allgather_each. */
perch_status team_gather_parcels(const team *ranks, parcel mine, arena *pool, const parcel **all,
                                 perch_error *err);

/* Passes on this rank's `status`, whose message is in `err`. If that is PERCH_OK and another's is
 * not, fails with the lowest such rank's status and message. */
perch_status team_agree(const team *ranks, perch_status status, perch_error *err);

#endif
