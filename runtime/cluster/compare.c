/* Each rank describes what decides its batches, and holds the others' against the first's. */
#include "runtime/cluster/cluster.h"

#include "base/checked.h"
#include "base/mix.h"
#include "kernels/draw.h"
#include "runtime/job/keys.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

/* Wrapped arrays have no checksums, so their bytes are hashed; of a range, only its form. */
static uint64_t hash_wrapped(uint64_t hash, const stored_array *array)
{
    hash = mix(mix(hash, array->view.dtype), (uint64_t)array_width(&array->view));
    if (array->is_range)
        return hash;
    return XXH3_64bits_withSeed(array->view.data, array_bytes(&array->view), hash);
}

static json_t *describe_rank(const job_settings *job, const perch_dataset *dataset)
{
    static const char *const each_ranks_own[] = {"threads",      "device",      "isa",
                                                 "cluster.nic",  "cluster.gid", "cluster.interface",
                                                 "cluster.ports"};
    json_t *facts = json_pack("{ss si}", "the version of perch", perch_version(),
                              "the version of the draws", DRAWS_VERSION);
    json_merge(&facts, describe_settings(job));
    for (size_t i = 0; i < COUNT_OF(each_ranks_own); i++)
        json_object_del(facts, each_ranks_own[i]);
    /* Hosts may keep their files in different folders. */
    uint64_t print = dataset_fingerprint(dataset);
    for (array_cursor at = {dataset}; !dataset->path && next_array(&at);)
        print = hash_wrapped(print, at.array);
    json_object_del(facts, "dataset");
    json_put(&facts, "the dataset's fingerprint", json_sprintf("%016" PRIx64, print));
    const char *slash = strrchr(job->policy.text, '/');
    json_put(&facts, "policy", json_text(slash ? slash + 1 : job->policy.text));
    return facts;
}

static perch_status refuse_difference(const char *key, const json_t *first, const json_t *other,
                                      int32_t rank, perch_error *err)
{
    char *texts[] = {json_dumps(first, JSON_ENCODE_ANY), json_dumps(other, JSON_ENCODE_ANY)};
    error_set(err, PERCH_EINVAL, "the ranks differ: %s is %s on rank 0, but %s on rank %d", key,
              texts[0] ? texts[0] : "unknown", texts[1] ? texts[1] : "unknown", rank);
    free(texts[0]);
    free(texts[1]);
    return PERCH_EINVAL;
}

static perch_status compare_with(json_t *first, const char *text, int32_t rank, perch_error *err)
{
    json_auto_t *other = json_loads(text, 0, NULL);
    if (!first || !other)
        return fail_memory(err, "comparing the ranks");
    const char *key;
    json_t *value;
    json_object_foreach(first, key, value)
    {
        if (!json_equal(value, json_object_get(other, key)))
            return refuse_difference(key, value, json_object_get(other, key), rank, err);
    }
    return PERCH_OK;
}

perch_status cluster_compare(cluster *peers, const job_settings *job, const perch_dataset *dataset,
                             perch_error *err)
{
    if (cluster_is_alone(peers))
        return PERCH_OK;
    char *text;
    TRY(json_finish(describe_rank(job, dataset), &text, err));
    arena pool CLEANUP(arena_free) = {0};
    const byte_span *all;
    const perch_status status =
        cluster_gather(peers, (byte_span){text, strlen(text)}, &pool, &all, err);
    free(text);
    TRY(status);
    json_auto_t *first = json_loads(all[0].data, 0, NULL);
    for (int32_t rank = 1; rank < peers->all.ranks; rank++)
        TRY(compare_with(first, all[rank].data, rank, err));
    return PERCH_OK;
}
