#include "transport/communicator.h"

#include "base/clock.h"

#include <string.h>

typedef struct waiting {
    const communicator *ranks;
    double began;
} waiting;

static perch_status check_patience(void *context, perch_error *err)
{
    const waiting *so_far = context;
    const communicator *ranks = so_far->ranks;
    if (ranks->watch.check)
        return ranks->watch.check(ranks->watch.context, err);
    if (clock_seconds() - so_far->began < ranks->timeout)
        return PERCH_OK;
    return fail(err, PERCH_EPEER, "not all %d ranks opened the job within cluster.timeout, %g s",
                ranks->group.ranks, ranks->timeout);
}

communicator comm_of_one(double timeout)
{
    return (communicator){{.size = sizeof(perch_group), .ranks = 1}, timeout};
}

perch_status comm_allgather(const communicator *ranks, const void *mine, size_t bytes, void *all,
                            perch_error *err)
{
    const perch_group *group = &ranks->group;
    if (bytes == 0)
        return PERCH_OK;
    if (group->ranks == 1) {
        memmove(all, mine, bytes);
        return PERCH_OK;
    }
    const perch_patience patience = {&(waiting){ranks, clock_seconds()}, check_patience};
    return group->all_gather(group->context, mine, bytes, all, &patience,
                             err ? err : &(perch_error){0});
}

perch_status comm_allreduce(const communicator *ranks, void *values, size_t count,
                            perch_dtype dtype, perch_combine how, perch_error *err)
{
    const perch_group *group = &ranks->group;
    if (group->ranks == 1 || count == 0)
        return PERCH_OK;
    const perch_patience patience = {&(waiting){ranks, clock_seconds()}, check_patience};
    return group->all_reduce(group->context, values, count, dtype, how, &patience,
                             err ? err : &(perch_error){0});
}

perch_status comm_barrier(const communicator *ranks, perch_error *err)
{
    return comm_allreduce(ranks, &(int64_t){0}, 1, PERCH_I64, PERCH_COMBINE_MAX, err);
}

static perch_status gather_over(void *ranks, const void *mine, size_t bytes, void *all,
                                perch_error *err)
{
    return comm_allgather(ranks, mine, bytes, all, err);
}

perch_status comm_allgather_each(const communicator *ranks, byte_span mine, arena *pool,
                                 const byte_span **all, perch_error *err)
{
    const fixed_allgather over = {gather_over, (void *)ranks, ranks->group.ranks};
    return allgather_each(over, mine, pool, all, err);
}

static perch_status first_failure(const communicator *ranks, byte_span mine, perch_error *err)
{
    arena pool CLEANUP(arena_free) = {0};
    const byte_span *all;
    TRY(comm_allgather_each(ranks, mine, &pool, &all, err));
    for (int32_t rank = 0; rank < ranks->group.ranks; rank++) {
        const perch_error *theirs = all[rank].data;
        if (all[rank].bytes)
            return fail(err, theirs->status, "rank %d: %s", rank, theirs->message);
    }
    return PERCH_OK;
}

perch_status comm_agree(const communicator *ranks, perch_status status, perch_error *err)
{
    if (status == PERCH_OK)
        return first_failure(ranks, (byte_span){0}, err);
    perch_error own = {status};
    if (err)
        error_set(&own, status, "%s", err->message);
    first_failure(ranks, (byte_span){&own, sizeof own}, NULL);
    return status;
}
