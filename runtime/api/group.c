/* The public face of groups. */
#include "runtime/api/group.h"

#include "base/options.h"
#include "runtime/session/session.h"

#include <unistd.h>

perch_status group_copy(perch_group *out, const perch_group *group, perch_error *err)
{
    TRY(OPTIONS_COPY(out, group, err));
    if (group && (out->rank < 0 || out->rank >= out->ranks))
        return fail(err, PERCH_EINVAL, "there is no rank %d among %d; they count from 0", out->rank,
                    out->ranks);
    if (group && (!out->all_gather || !out->all_reduce))
        return fail(err, PERCH_EINVAL, "a group needs both all_gather and all_reduce");
    return PERCH_OK;
}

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
    return runtime ? runtime->context.peers.all.rank : 0;
}

int32_t perch_runtime_ranks(const perch_runtime *runtime)
{
    return runtime ? runtime->context.peers.all.ranks : 1;
}

perch_status perch_all_gather(perch_runtime *runtime, const void *mine, size_t bytes, void *all,
                              perch_error *err)
{
    REQUIRE(runtime, err);
    if (bytes && (!mine || !all))
        return fail(err, PERCH_EINVAL, "perch_all_gather: a buffer is NULL");
    TRY(runtime_check_process(runtime, err));
    return team_gather(&runtime->context.peers.ranks, mine, bytes, all, err);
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
    TRY(runtime_check_process(runtime, err));
    return team_reduce(&runtime->context.peers.ranks, values, count, dtype, how, err);
}

void perch_abandon(perch_runtime *runtime, const char *why)
{
    if (runtime && !runtime_is_inherited(runtime) && runtime->context.peers.requests)
        exchange_abandon(runtime->context.peers.requests, why ? why : "it gave no reason");
}

perch_status perch_leave(perch_runtime *runtime, perch_error *err)
{
    REQUIRE(runtime, err);
    TRY(runtime_check_process(runtime, err));
    exchange *requests = runtime->context.peers.requests;
    return requests ? exchange_leave(requests, err) : PERCH_OK;
}
