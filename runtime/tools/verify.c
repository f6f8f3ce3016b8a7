/* `perch verify` in a group: each rank checks what it would read in a job, and ranks that see the
 * same folder share the work. */
#include "base/mix.h"
#include "base/observer.h"
#include "base/options.h"
#include "dataset/format/check.h"
#include "runtime/parts/ranks.h"

#include <perch/tools.h>

#include <inttypes.h>
#include <sys/stat.h>

typedef struct rank_copy {
    uint64_t folder; /* tells it from the host's other copies */
    uint64_t fingerprint;
} rank_copy;

typedef struct verification {
    arena pool;
    perch_observer observer;
    communicator ranks;
    rank_map all;
    perch_dataset *dataset;
    rank_copy *copies; /* by rank */
} verification;

/* One rank may have hours more to read than another, so only the caller can end a wait. */
static perch_status unless_cancelled(void *observer, perch_error *err)
{
    return check_cancelled(observer, err);
}

static perch_status open_copy(verification *work, const char *path, rank_copy *out,
                              perch_error *err)
{
    struct stat folder;
    work->copies = arena_alloc(&work->pool, (size_t)work->all.ranks, sizeof *work->copies);
    if (!work->copies)
        return fail_memory(err, "the list of ranks");
    TRY(perch_dataset_open(path, &work->dataset, err));
    if (stat(path, &folder) != 0)
        return fail_errno(err, "%s", path);
    *out = (rank_copy){mix(folder.st_dev, folder.st_ino), dataset_fingerprint(work->dataset)};
    return PERCH_OK;
}

static perch_status compare_copies(const verification *work, perch_error *err)
{
    const rank_copy *copies = work->copies;
    for (int32_t rank = 1; rank < work->all.ranks; rank++)
        if (copies[rank].fingerprint != copies[0].fingerprint)
            return fail(err, PERCH_EFORMAT,
                        "the ranks differ: the dataset's fingerprint is %016" PRIx64
                        " on rank 0, but %016" PRIx64 " on rank %d",
                        copies[0].fingerprint, copies[rank].fingerprint, rank);
    return PERCH_OK;
}

static bool shares_folder(const verification *work, int32_t rank)
{
    return shares_host_with(&work->all, rank) &&
           work->copies[rank].folder == work->copies[work->all.rank].folder;
}

/* Whether this rank is the first of its folder to hold the part, of `parts`. */
static bool falls_to_us(const verification *work, size_t part, size_t parts)
{
    int32_t rank = 0;
    while (rank < work->all.ranks && !(shares_folder(work, rank) &&
                                       run_has(parts_of_rank(parts, rank, work->all.ranks), part)))
        rank++;
    return rank == work->all.rank;
}

/* Every rank holds the common files, as it would the only part. */
static perch_status verify_common(const verification *work, perch_error *err)
{
    if (!falls_to_us(work, 0, 1))
        return PERCH_OK;
    TRY(check_whole_files(work->dataset, &work->observer, err));
    return verify_common_ids(work->dataset, err);
}

static perch_status verify_own_parts(const verification *work, perch_error *err)
{
    const size_t parts = work->dataset->part_count;
    for (size_t part = 0; parts > 1 && part < parts; part++)
        if (falls_to_us(work, part, parts))
            TRY_AT(verify_part(work->dataset, part, &work->observer, err), err, "part %zu", part);
    return PERCH_OK;
}

/* Each part is with some rank, whether or not this host has it. */
static perch_status report(const verification *work, char **json, perch_error *err)
{
    char *text;
    json_t *facts;
    TRY(perch_dataset_describe(work->dataset, &text, err));
    TRY(json_adopt(text, &facts, err));
    const json_t *parts = json_object_get(facts, "parts");
    for (size_t part = 0; part < json_array_size(parts); part++)
        json_object_set_new(json_array_get(parts, part), "present", json_true());
    return json_finish(facts, json, err);
}

static perch_status verify_together(verification *work, const char *path, perch_error *err)
{
    const communicator *ranks = &work->ranks;
    rank_copy own;
    TRY(rank_map_gather(ranks, ROUTE_AUTO, &work->pool, &work->all, err));
    TRY(comm_agree(ranks, open_copy(work, path, &own, err), err));
    TRY(comm_allgather(ranks, &own, sizeof own, work->copies, err));
    TRY(compare_copies(work, err));
    TRY(comm_agree(ranks, verify_common(work, err), err));
    return comm_agree(ranks, verify_own_parts(work, err), err);
}

perch_status perch_verify_in_group(const char *dataset, const perch_group *group,
                                   const perch_observer *observer, char **json, perch_error *err)
{
    REQUIRE(dataset, err);
    REQUIRE(group, err);
    REQUIRE(json, err);
    verification work = {0};
    TRY(OPTIONS_COPY(&work.observer, observer, err));
    TRY(group_copy(&work.ranks.group, group, err));
    work.ranks.watch = (perch_patience){&work.observer, unless_cancelled};
    perch_status status = verify_together(&work, dataset, err);
    if (status == PERCH_OK)
        status = report(&work, json, err);
    perch_dataset_close(work.dataset);
    arena_free(&work.pool);
    return status;
}
