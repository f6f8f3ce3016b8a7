#include "trainer/backend/rank_group.h"

#include "base/allgather.h"
#include "base/dtype.h"

static const char WHAT[] = "what the ranks tell one another";

rank_group rank_group_of(perch_runtime *runtime)
{
    return (rank_group){runtime, perch_runtime_rank(runtime), perch_runtime_ranks(runtime)};
}

static perch_status reduce(rank_group *ranks, void *values, size_t count, perch_dtype dtype,
                           perch_combine how, perch_error *err)
{
    const uint64_t slice = divide_up(count * dtype_size(dtype), (uint64_t)ranks->count);
    ranks->bytes_sent += 2 * (uint64_t)(ranks->count - 1) * slice;
    return perch_all_reduce(ranks->runtime, values, count, dtype, how, err);
}

perch_status group_sum(rank_group *ranks, void *values, size_t count, perch_dtype dtype,
                       perch_error *err)
{
    return reduce(ranks, values, count, dtype, PERCH_COMBINE_SUM, err);
}

perch_status group_max(rank_group *ranks, int64_t *values, size_t count, perch_error *err)
{
    return reduce(ranks, values, count, PERCH_I64, PERCH_COMBINE_MAX, err);
}

perch_status group_add_totals(rank_group *ranks, loss_totals *total, perch_error *err)
{
    double sums[] = {total->loss, (double)total->labelled, (double)total->correct};
    TRY(group_sum(ranks, sums, COUNT_OF(sums), PERCH_F64, err));
    *total = (loss_totals){sums[0], (int64_t)sums[1], (int64_t)sums[2]};
    return PERCH_OK;
}

perch_status group_gather(rank_group *ranks, const void *mine, size_t bytes, void *all,
                          perch_error *err)
{
    ranks->bytes_sent += (uint64_t)(ranks->count - 1) * bytes;
    return perch_all_gather(ranks->runtime, mine, bytes, all, err);
}

perch_status group_wait(rank_group *ranks, perch_error *err)
{
    return group_max(ranks, &(int64_t){0}, 1, err);
}

/* The others give zeros, so that a sum of whole words leaves the first's bytes. */
perch_status group_broadcast(rank_group *ranks, buffer *data, uint64_t *bytes, perch_error *err)
{
    const uint64_t own = *bytes = ranks->rank == 0 ? *bytes : 0;
    TRY(group_max(ranks, (int64_t *)bytes, 1, err));
    const uint64_t words = divide_up(*bytes, sizeof(int64_t));
    if (words == 0)
        return PERCH_OK;
    TRY(buffer_reserve(data, words * sizeof(int64_t), WHAT, err));
    memset((char *)data->data + own, 0, words * sizeof(int64_t) - own);
    return group_sum(ranks, data->data, words, PERCH_I64, err);
}

static perch_status gather_over(void *ranks, const void *mine, size_t bytes, void *all,
                                perch_error *err)
{
    return group_gather(ranks, mine, bytes, all, err);
}

perch_status group_concatenate(rank_group *ranks, buffer *data, uint64_t *bytes, perch_error *err)
{
    if (ranks->count == 1)
        return PERCH_OK;
    arena pool CLEANUP(arena_free) = {0};
    void *joined;
    TRY(allgather_joined((fixed_allgather){gather_over, ranks, ranks->count},
                         (byte_span){data->data, *bytes}, &pool, &joined, bytes, err));
    TRY(buffer_reserve(data, *bytes, WHAT, err));
    if (*bytes)
        memcpy(data->data, joined, *bytes);
    return PERCH_OK;
}

perch_status group_gather_json(rank_group *ranks, json_t *mine, json_t **all, perch_error *err)
{
    return allgather_json((fixed_allgather){gather_over, ranks, ranks->count}, mine, all, err);
}

perch_status describe_own_rank(const rank_group *ranks, json_t **out, perch_error *err)
{
    char *text;
    json_auto_t *report = NULL;
    TRY(perch_runtime_report(ranks->runtime, &text, err));
    TRY(json_adopt(text, &report, err));
    json_int_t stored;
    json_int_t sent;
    json_t *routes;
    if (json_unpack(report, "{s{sI sI so}}", "cluster", "store_bytes", &stored, "bytes_sent", &sent,
                    "routes", &routes) != 0)
        return fail(err, PERCH_EFORMAT, "the runtime's report lacks the cluster's figures");
    *out = json_pack("{sI sI sI sO}", "peak_rss_bytes", (json_int_t)peak_resident_bytes(),
                     "store_bytes", stored, "bytes_sent", (json_int_t)ranks->bytes_sent + sent,
                     "routes", routes);
    return *out ? PERCH_OK : fail_memory(err, "a report");
}

void abandon_on_failure(perch_runtime *runtime, perch_status status, const perch_error *err)
{
    if (runtime && status != PERCH_OK)
        perch_abandon(runtime, err ? err->message : "it gave no reason");
}
