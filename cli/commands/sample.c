/* `perch sample`: a job's batches, as digests or files. */
#include "cli/commands/commands.h"
#include "cli/common/batches.h"
#include "cli/common/loaders.h"
#include "cli/output/npz.h"
#include "cli/output/text.h"

#include "base/checked.h"
#include "base/file.h"
#include "base/observer.h"
#include "trainer/backend/rank_group.h"
#include "trainer/run/host_batch.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

typedef struct sampling {
    perch_runtime *runtime;
    rank_group peers;
    loader_set loaders;
    int64_t start;  /* the first batch's number */
    int64_t count;  /* of the batches, over all ranks */
    json_t *listed; /* this rank's */
} sampling;

static perch_status read_options(invocation *call, perch_loader_options *options, perch_error *err)
{
    int64_t start[2] = {0, 0};
    int64_t rank[2] = {0, 1};
    *options = (perch_loader_options){.size = sizeof *options};
    TRY(flag_integer(call, "--batches", 1, &options->batches, err));
    TRY(flag_pair(call, "--start", ':', start, err));
    TRY(flag_pair(call, "--rank", '/', rank, err));
    if (rank[0] >= rank[1] || rank[1] > INT32_MAX)
        return misuse(call, err, "--rank R/N needs R from 0 to N - 1");
    if (call->group && flag_value(call, "--rank"))
        return misuse(call, err,
                      "--rank replays a rank in one process, so run it without a launcher");
    options->start_epoch = start[0];
    options->start_batch = start[1];
    options->rank = (int32_t)rank[0];
    options->ranks = call->group ? 0 : (int32_t)rank[1];
    options->epochs = options->batches ? 0 : 1;
    return PERCH_OK;
}

static bool has_several_types(const perch_batch *batch)
{
    int node_types = 0;
    int edge_types = 0;
    const perch_batch_entry *entry;
    for (size_t i = 0; (entry = perch_batch_entry_at(batch, i)); i++) {
        node_types += same_text(entry->name, "n_id");
        edge_types += same_text(entry->name, "edge_index");
    }
    return node_types > 1 || edge_types > 1;
}

static const char *path_of(const char *folder, int64_t index, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/batch-%06" PRId64 ".npz", folder, index);
    return path;
}

/* The rank that makes the index-th of the batches. */
static int64_t rank_of_batch(const sampling *run, int64_t index)
{
    return (run->start + index) % run->loaders.per_epoch % run->peers.count;
}

static perch_status record(sampling *run, perch_batch *batch, const char *folder, int64_t index,
                           perch_error *err)
{
    const perch_key key = perch_batch_key(batch);
    char path[PATH_MAX];
    if (folder)
        TRY(write_batch_npz(path_of(folder, index, path), batch, has_several_types(batch), err));
    uint64_t digest;
    TRY(perch_batch_digest(batch, &digest, err));
    json_push(&run->listed,
              json_pack("[o {sI sI sI sI}]", json_sprintf("%016" PRIx64, digest), "epoch",
                        (json_int_t)key.epoch, "batch", (json_int_t)key.batch, "nodes",
                        (json_int_t)batch_node_count(batch), "edges",
                        (json_int_t)batch_edge_count(batch)));
    return run->listed ? PERCH_OK : fail_memory(err, "a report");
}

/* The library compares the ranks' jobs, but knows nothing of these flags. */
static perch_status check_same_batches(rank_group *peers, const perch_loader_options *options,
                                       perch_error *err)
{
    int64_t bounds[] = {options->batches,  options->start_epoch,  options->start_batch,
                        -options->batches, -options->start_epoch, -options->start_batch};
    TRY(group_max(peers, bounds, COUNT_OF(bounds), err));
    if (bounds[0] != -bounds[3] || bounds[1] != -bounds[4] || bounds[2] != -bounds[5])
        return fail(err, PERCH_EINVAL, "the ranks differ in --batches or --start");
    return PERCH_OK;
}

static perch_status open_loaders(invocation *call, perch_job *job, sampling *run, perch_error *err)
{
    perch_loader_options options;
    TRY(read_options(call, &options, err));
    TRY(perch_open(job, NULL, call->observer, &run->runtime, err));
    run->peers = rank_group_of(run->runtime);
    TRY(check_same_batches(&run->peers, &options, err));
    TRY(loaders_open(&run->loaders, run->runtime, options, err));
    run->start = options.start_batch;
    /* A replayed rank's own loader says where its epoch ends. */
    const int64_t done = options.ranks > 1 ? 0 : run->start % run->loaders.per_epoch;
    run->count = options.batches ? options.batches : run->loaders.per_epoch - done;
    return PERCH_OK;
}

static perch_status take_batches(const invocation *call, sampling *run, perch_error *err)
{
    const char *folder = flag_value(call, "--output");
    if (folder)
        TRY(folder_make(folder, err));
    for (int64_t index = 0; index < run->count; index++) {
        TRY(report_progress(call->observer, "sampling", index, run->count, err));
        if (rank_of_batch(run, index) != run->peers.rank)
            continue;
        perch_batch *batch;
        TRY(loaders_next(&run->loaders, &batch, err));
        if (!batch) { /* a replayed rank has only some of its epoch */
            run->count = index;
            break;
        }
        TRY(move_to_host(&batch, err));
        const perch_status status = record(run, batch, folder, index, err);
        perch_batch_release(batch, NULL);
        TRY(status);
    }
    char next[PATH_MAX];
    if (folder && run->peers.rank == 0 && path_exists(path_of(folder, run->count, next)))
        log_warning(call->observer, "%s and any after it are from an earlier run", next);
    return PERCH_OK;
}

/* Puts the ranks' batches in the order in which one process would have made them. */
static perch_status make_report(sampling *run, json_t **report, perch_error *err)
{
    json_t *by_rank;
    TRY(group_gather_json(&run->peers, json_incref(run->listed), &by_rank, err));
    size_t *taken = calloc((size_t)run->peers.count, sizeof *taken);
    json_t *digests = taken ? json_array() : NULL;
    json_t *batches = json_array();
    for (int64_t index = 0; digests && index < run->count; index++) {
        const size_t rank = (size_t)rank_of_batch(run, index);
        const json_t *entry = json_array_get(json_array_get(by_rank, rank), taken[rank]++);
        json_push(&digests, json_incref(json_array_get(entry, 0)));
        json_push(&batches, json_incref(json_array_get(entry, 1)));
    }
    free(taken);
    json_decref(by_rank);
    *report = json_pack("{so so}", "digests", digests, "batches", batches);
    return *report ? PERCH_OK : fail_memory(err, "a report");
}

static perch_status take_and_report(invocation *call, perch_job *job, sampling *run,
                                    json_t **report, perch_error *err)
{
    TRY(open_loaders(call, job, run, err));
    TRY(take_batches(call, run, err));
    return make_report(run, report, err);
}

static perch_status sample_job(invocation *call, perch_job *job, json_t **report, perch_error *err)
{
    sampling run = {.listed = json_array()};
    const perch_status status = take_and_report(call, job, &run, report, err);
    abandon_on_failure(run.runtime, status, err);
    json_decref(run.listed);
    loaders_close(&run.loaders);
    perch_close(run.runtime);
    return status;
}

static void print_batches(const json_t *report)
{
    printf("%5s %7s %11s %11s  %s\n", "epoch", "batch", "nodes", "edges", "digest");
    const json_t *batch;
    for (size_t i = 0; (batch = item_of(report, "batches", i)); i++)
        printf("%5s %7s %11s %11s  %s\n", count_at(batch, "epoch").text,
               count_at(batch, "batch").text, count_at(batch, "nodes").text,
               count_at(batch, "edges").text, json_string_value(item_of(report, "digests", i)));
}

const command sample_command = {
    "sample",
    "JOB",
    "Make batches, and print their digests or save them",
    {{"--batches", "N", "how many, running on into later epochs; default: to the epoch's end"},
     {"--start", "EPOCH:BATCH", "where to begin; both count from 0"},
     {"--rank", "R/N", "replay rank R of N, in this one process"},
     {"--output", "DIR", "write batch-000000.npz and so on", "-o"},
     SET_FLAG},
    .run_job = sample_job,
    /* With or without -o, so that the digests are the same either way. */
    .job_default = {"loader.edge_ids", "true"},
    .print = print_batches,
    .joins_ranks = true,
};
