/* The public face of groups. */
#include "runtime/session/session.h"

#include <unistd.h>

perch_status perch_job_set_group(perch_job *job, const perch_group *group, perch_error *err)
{
    REQUIRE(job, err);
    perch_group own;
    TRY(group_copy(&own, group, err));
    job->settings.group = own;
    job->settings.group_owner = getpid();
    return PERCH_OK;
}

int32_t perch_runtime_rank(const perch_runtime *runtime)
{
    return runtime ? runtime->peers.all.rank : 0;
}

int32_t perch_runtime_ranks(const perch_runtime *runtime)
{
    return runtime ? runtime->peers.all.ranks : 1;
}

perch_status perch_all_gather(perch_runtime *runtime, const void *mine, size_t bytes, void *all,
                              perch_error *err)
{
    REQUIRE(runtime, err);
    if (bytes && (!mine || !all))
        return fail(err, PERCH_EINVAL, "perch_all_gather: a buffer is NULL");
    TRY(session_check_process(runtime, err));
    return comm_allgather(&runtime->peers.ranks, mine, bytes, all, err);
}

perch_status perch_all_reduce(perch_runtime *runtime, void *values, size_t count, perch_dtype dtype,
                              perch_combine how, perch_error *err)
{
    REQUIRE(runtime, err);
    if (count)
        REQUIRE(values, err);
    if ((dtype != PERCH_F32 && dtype != PERCH_F64 && dtype != PERCH_I64) ||
        (how != PERCH_COMBINE_SUM && how != PERCH_COMBINE_MAX))
        return fail(err, PERCH_EINVAL, "perch_all_reduce takes the sum or max of f32, f64 or i64");
    TRY(session_check_process(runtime, err));
    return comm_allreduce(&runtime->peers.ranks, values, count, dtype, how, err);
}

void perch_abandon(perch_runtime *runtime, const char *why)
{
    if (runtime && !session_is_inherited(runtime) && runtime->peers.requests)
        exchange_abandon(runtime->peers.requests, why ? why : "it gave no reason");
}

perch_status perch_leave(perch_runtime *runtime, perch_error *err)
{
    REQUIRE(runtime, err);
    TRY(session_check_process(runtime, err));
    exchange *requests = runtime->peers.requests;
    return requests ? exchange_leave(requests, err) : PERCH_OK;
}
