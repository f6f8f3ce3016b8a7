/* A communicator is a group's collectives, with a rule for how long to wait in them. */
#ifndef PERCH_TRANSPORT_COMMUNICATOR_H
#define PERCH_TRANSPORT_COMMUNICATOR_H

#include "base/allgather.h"

#include <perch/group.h>

typedef struct communicator {
    perch_group group;
    double timeout;
    /* Until this is set, nothing tells a slow rank from a dead one, and a collective fails once it
     * has taken `timeout`. */
    perch_patience watch;
    /* For waits outside collectives, from any thread: it fails only once a rank has. A rank that is
     * closing joins no collective, but may be read for as long as the others need. May be unset. */
    perch_patience health;
} communicator;

/* The communicator of a process that is alone. */
communicator comm_of_one(double timeout);

perch_status comm_allgather(const communicator *ranks, const void *mine, size_t bytes, void *all,
                            perch_error *err);
perch_status comm_allreduce(const communicator *ranks, void *values, size_t count,
                            perch_dtype dtype, perch_combine how, perch_error *err);
perch_status comm_barrier(const communicator *ranks, perch_error *err);

/* As allgather_each. */
perch_status comm_allgather_each(const communicator *ranks, byte_span mine, arena *pool,
                                 const byte_span **all, perch_error *err);

/* Passes on this rank's `status`, whose message is in `err`. If that is PERCH_OK and another's is
 * not, fails with the lowest such rank's status and message. */
perch_status comm_agree(const communicator *ranks, perch_status status, perch_error *err);

#endif
