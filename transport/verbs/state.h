/* What the files of transport/verbs/ share. */
#ifndef PERCH_TRANSPORT_VERBS_STATE_H
#define PERCH_TRANSPORT_VERBS_STATE_H

#include "base/workers.h"
#include "transport/verbs/link.h"

#include <unistd.h>

typedef struct exposure {
    struct ibv_mr *registration;
    struct exposure *next;
} exposure;

struct verbs {
    const communicator *ranks;
    const rank_map *all;
    pid_t opened_by;
    arena pool;

    adapter nic; /* zeroed if there is none, and then: */
    perch_error why_no_nic;
    rdma_link *links;         /* by rank */
    const char **unreachable; /* by rank: why, or NULL */
    uint64_t trial_word;      /* what peers read as a trial */
    exposure *_Atomic exposures;

    /* A thread that sleeps until a chain completes and posts the next, so that reads go on while
     * their callers do other work. */
    workers *progress_thread;
    int stop_progress; /* an eventfd */
};

/* A forked child shares the parent's queues, and so must leave them alone. */
static inline bool verbs_is_inherited(const verbs *self)
{
    return self->opened_by != getpid();
}

static inline perch_status verbs_refuse_child(const verbs *self, perch_error *err)
{
    if (verbs_is_inherited(self))
        return fail(err, PERCH_EFORKED,
                    "the RDMA device was opened before fork(), and a child process cannot use it");
    return PERCH_OK;
}

/* The collective that connects and tries the links, and fills in `unreachable`. */
perch_status verbs_connect(verbs *self, perch_error *err);

perch_status progress_start(verbs *self, perch_error *err);
void progress_stop(verbs *self);

/* verbs_await, giving up when the link has made no progress for `timeout`. */
perch_status verbs_await_within(verbs *self, row_read *read, double timeout, perch_error *err);

/* Ends every exposure. */
void verbs_unexpose_all(verbs *self);

#endif
