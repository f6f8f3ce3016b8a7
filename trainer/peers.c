#include "trainer/peers.h"

#include "base/allgather.h"
#include "base/checked.h"
#include "base/dtype.h"

static const char WHAT[] = "what the ranks tell one another";

peer_set peers_of(perch_runtime *runtime)
{
    return (peer_set){runtime, perch_runtime_rank(runtime), perch_runtime_ranks(runtime)};
}

perch_status peers_reduce(peer_set *peers, void *values, size_t count, perch_dtype dtype,
                          perch_combine how, perch_error *err)
{
    const uint64_t slice = divide_up(count * dtype_size(dtype), (uint64_t)peers->count);
    peers->bytes_sent += 2 * (uint64_t)(peers->count - 1) * slice;
    return perch_all_reduce(peers->runtime, values, count, dtype, how, err);
}

perch_status peers_gather(peer_set *peers, const void *mine, size_t bytes, void *all,
                          perch_error *err)
{
    peers->bytes_sent += (uint64_t)(peers->count - 1) * bytes;
    return perch_all_gather(peers->runtime, mine, bytes, all, err);
}

perch_status peers_wait(peer_set *peers, perch_error *err)
{
    return peers_reduce(peers, &(int64_t){0}, 1, PERCH_I64, PERCH_COMBINE_MAX, err);
}

/* The others give zeros, so that a sum of whole words leaves the first's bytes. */
perch_status peers_broadcast(peer_set *peers, buffer *data, uint64_t *bytes, perch_error *err)
{
    const uint64_t own = *bytes = peers->rank == 0 ? *bytes : 0;
    TRY(peers_reduce(peers, bytes, 1, PERCH_I64, PERCH_COMBINE_MAX, err));
    const uint64_t words = divide_up(*bytes, sizeof(int64_t));
    if (words == 0)
        return PERCH_OK;
    TRY(buffer_reserve(data, words * sizeof(int64_t), WHAT, err));
    memset((char *)data->data + own, 0, words * sizeof(int64_t) - own);
    return peers_reduce(peers, data->data, words, PERCH_I64, PERCH_COMBINE_SUM, err);
}

static perch_status gather_over(void *peers, const void *mine, size_t bytes, void *all,
                                perch_error *err)
{
    return peers_gather(peers, mine, bytes, all, err);
}

perch_status peers_concatenate(peer_set *peers, buffer *data, uint64_t *bytes, perch_error *err)
{
    if (peers->count == 1)
        return PERCH_OK;
    arena pool = {0};
    void *joined;
    perch_status status =
        allgather_joined((fixed_allgather){gather_over, peers, peers->count},
                         (parcel){data->data, *bytes}, &pool, &joined, bytes, err);
    if (status == PERCH_OK)
        status = buffer_reserve(data, *bytes, WHAT, err);
    if (status == PERCH_OK && *bytes)
        memcpy(data->data, joined, *bytes);
    arena_free(&pool);
    return status;
}

perch_status peers_gather_json(peer_set *peers, json_t *mine, json_t **all, perch_error *err)
{
    return allgather_json((fixed_allgather){gather_over, peers, peers->count}, mine, all, err);
}

perch_status peers_describe_rank(const peer_set *peers, json_t **out, perch_error *err)
{
    char *text;
    json_t *report;
    TRY(perch_runtime_report(peers->runtime, &text, err));
    TRY(json_adopt(text, &report, err));
    const json_t *cluster = json_object_get(report, "cluster");
    *out =
        json_pack("{sI sI sI sO}", "peak_rss_bytes", (json_int_t)peak_resident_bytes(),
                  "store_bytes", (json_int_t)json_integer_at(cluster, "store_bytes"), "bytes_sent",
                  (json_int_t)peers->bytes_sent + json_integer_at(cluster, "bytes_sent"), "routes",
                  json_object_get(cluster, "routes"));
    json_decref(report);
    return *out ? PERCH_OK : fail_memory(err, "a report");
}

void abandon_on_failure(perch_runtime *runtime, perch_status status, const perch_error *err)
{
    if (runtime && status != PERCH_OK)
        perch_abandon(runtime, err ? err->message : "it gave no reason");
}
