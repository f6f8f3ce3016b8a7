/* `perch bench`: the time that one stage takes per batch, once it has warmed up. */
#include "cli/bench/measurement.h"
#include "cli/commands/commands.h"
#include "cli/common/batches.h"

#include "base/checked.h"
#include "base/clock.h"
#include "base/dtype.h"
#include "base/observer.h"
#include "trainer/run/host_batch.h"
#include "trainer/run/trainer.h"

typedef enum stage { SAMPLE, GATHER, LOAD, TRAIN, AGGREGATE } stage;
static const char *const stage_names[] = {"sample", "gather", "load", "train", "aggregate", NULL};
static const int64_t usual_batches[] = {200, 60, 100, 20}; /* for each rank */

/* The ids of one batch's rows of one table. */
typedef struct gather_request {
    const char *table;
    size_t row_bytes;
    int64_t *ids;
    int64_t count;
} gather_request;

typedef struct benchmark {
    arena pool;
    stage which;
    int64_t batches; /* over all ranks; 0: the usual number */
    const perch_observer *observer;
    perch_runtime *runtime;
    trainer learner;
    rank_group peers;
    loader_set loaders;
    bool on_gpus;
    int64_t threads;
    measurement own;

    gather_request *requests;
    size_t request_count;
    buffer *outputs; /* one per thread */
    workers *pool_of_threads;
} benchmark;

static bool is_table(const perch_batch_entry *entry)
{
    static const char *const others[] = {
        "n_id",       "e_id",      "edge_index",    "batch",        "input_id", "edge_label_index",
        "edge_label", "src_index", "dst_pos_index", "dst_neg_index"};
    bool other = starts_with(entry->name, "num_sampled_");
    for (size_t i = 0; i < COUNT_OF(others); i++)
        other |= same_text(entry->name, others[i]);
    return !other;
}

static void count_batch(benchmark *run, const perch_batch *batch)
{
    run->own.batches++;
    run->own.nodes += batch_node_count(batch);
    run->own.edges += batch_edge_count(batch);
    const perch_batch_entry *entry;
    for (size_t i = 0; (entry = perch_batch_entry_at(batch, i)); i++)
        run->own.bytes += is_table(entry) ? array_bytes(&entry->array) : 0;
}

static perch_status note_requests(benchmark *run, const perch_batch *batch, perch_error *err)
{
    const perch_batch_entry *entry;
    for (size_t i = 0; (entry = perch_batch_entry_at(batch, i)); i++) {
        if (!is_table(entry))
            continue;
        const perch_array *ids = perch_batch_array(batch, entry->type, "n_id");
        ids = ids ? ids : perch_batch_array(batch, entry->type, "e_id");
        const gather_request request = {
            arena_printf(&run->pool, "%s/%s", entry->type, entry->name),
            (size_t)array_width(&entry->array) * dtype_size(entry->array.dtype),
            arena_alloc(&run->pool, array_bytes(ids), 1), ids->shape[0]};
        if (!request.table || !request.ids)
            return fail_memory(err, "the ids to gather");
        memcpy(request.ids, ids->data, array_bytes(ids));
        TRY(ARENA_APPEND(&run->pool, run->requests, run->request_count, request, "the ids", err));
    }
    return PERCH_OK;
}

static perch_status consume(benchmark *run, bool counted, perch_error *err)
{
    perch_batch *batch;
    TRY(loaders_next(&run->loaders, &batch, err));
    if (run->which == TRAIN)
        TRY(move_to_host(&batch, err));
    perch_status status = PERCH_OK;
    if (counted)
        count_batch(run, batch);
    if (run->which == TRAIN)
        status = trainer_step(&run->learner, batch, &(loss_totals){0}, err);
    if (run->which == GATHER && counted && !run->on_gpus)
        status = note_requests(run, batch, err);
    perch_batch_release(batch, NULL);
    return status;
}

/* What the loaders say that they have spent on gathering, and on how many batches. */
typedef struct gathering {
    double seconds;
    double batches;
} gathering;

static perch_status read_gathering(const benchmark *run, gathering *out, perch_error *err)
{
    json_t *report;
    TRY(loaders_report(&run->loaders, &report, err));
    *out = (gathering){json_number_at(json_object_get(report, "seconds"), "gather"),
                       json_number_at(report, "batches")};
    json_decref(report);
    return PERCH_OK;
}

/* The ranks that get batches: all, unless an epoch has too few. */
static int64_t ranks_at_work(const benchmark *run)
{
    return MIN(run->peers.count, run->loaders.per_epoch);
}

/* `count` is over all ranks. In training, one that has no batch must still take the step. */
static perch_status consume_several(benchmark *run, int64_t count, bool counted, perch_error *err)
{
    const int64_t at_work = ranks_at_work(run);
    for (int64_t done = 0; done < count; done += at_work) {
        if (run->peers.rank < MIN(at_work, count - done))
            TRY(consume(run, counted, err));
        else if (run->which == TRAIN)
            TRY(trainer_step(&run->learner, NULL, &(loss_totals){0}, err));
        TRY(report_progress(run->observer, counted ? stage_names[run->which] : "warming up", done,
                            count, err));
    }
    return PERCH_OK;
}

/* The loaders have no end, so that they are as far ahead when the clock stops as when it started.
 * For the same reason the ranks wait for one another before warming up, and not after. */
static perch_status time_loaders(benchmark *run, double opened_at, perch_error *err)
{
    const perch_loader_options options = {.size = sizeof options,
                                          .omit_tables = run->which == TRAIN &&
                                                         !carries_features(&run->learner.graph)};
    TRY(loaders_open(&run->loaders, run->runtime, options, err));
    perch_batch *first;
    TRY(loaders_next(&run->loaders, &first, err));
    run->own.startup_seconds = clock_seconds() - opened_at;
    if (first)
        perch_batch_release(first, NULL);
    run->own.gpus = run->on_gpus ? run->loaders.count : 0;
    run->batches = run->batches ? run->batches : usual_batches[run->which] * ranks_at_work(run);

    int64_t busy = run->on_gpus ? run->loaders.count : run->threads;
    TRY(group_max(&run->peers, &busy, 1, err));
    gathering before;
    gathering after;
    TRY(consume_several(run, (run->which == TRAIN ? 4 : 2 * busy + 2) * ranks_at_work(run), false,
                        err));
    TRY(read_gathering(run, &before, err));
    const double began = clock_seconds();
    TRY(consume_several(run, run->batches, true, err));
    run->own.seconds = clock_seconds() - began;
    TRY(read_gathering(run, &after, err));
    /* A GPU times its own gathers, and the GPUs work side by side. */
    if (run->which == GATHER && run->on_gpus)
        run->own.seconds = (after.seconds - before.seconds) /
                           MAX(after.batches - before.batches, 1) * (double)run->own.batches /
                           run->loaders.count;
    return PERCH_OK;
}

static perch_status gather_task(void *context, size_t task, size_t worker, perch_error *err)
{
    benchmark *run = context;
    const gather_request *request = &run->requests[task];
    buffer *out = &run->outputs[worker];
    return perch_gather(run->runtime, request->table, request->ids, request->count, out->data,
                        out->capacity, err);
}

/* Repeats the gathers of the loaded batches with nothing else going on. */
static perch_status time_gathers(benchmark *run, perch_error *err)
{
    loaders_close(&run->loaders);
    size_t largest = 0;
    for (size_t i = 0; i < run->request_count; i++)
        largest = MAX(largest, (size_t)run->requests[i].count * run->requests[i].row_bytes);
    run->outputs = arena_alloc(&run->pool, (size_t)run->threads, sizeof(buffer));
    if (!run->outputs)
        return fail_memory(err, "gathered rows");
    for (int64_t i = 0; i < run->threads; i++) {
        TRY(buffer_reserve(&run->outputs[i], largest, "gathered rows", err));
        buffer_clear(&run->outputs[i]); /* takes the page faults now */
    }
    TRY(workers_create((size_t)run->threads, NULL, &run->pool_of_threads, err));
    TRY(group_wait(&run->peers, err));
    const double began = clock_seconds();
    TRY(workers_run(run->pool_of_threads, run->request_count, gather_task, run, err));
    run->own.seconds = clock_seconds() - began;
    return PERCH_OK;
}

static perch_status open_stage(benchmark *run, perch_job *job, perch_error *err)
{
    if (run->which == TRAIN) {
        TRY(trainer_open(&run->learner, job, NULL, NULL, run->observer, err));
        run->runtime = run->learner.runtime;
    } else {
        if (run->which == SAMPLE)
            TRY(perch_job_set(job, "loader", "{tables: [], omit: []}", err));
        TRY(perch_open(job, NULL, run->observer, &run->runtime, err));
    }
    run->peers = rank_group_of(run->runtime);
    perch_runtime_info opened = {sizeof opened};
    TRY(perch_runtime_get_info(run->runtime, &opened, err));
    run->threads = opened.threads;
    run->on_gpus = perch_runtime_device_at(run->runtime, 0)->kind == PERCH_CUDA;
    return PERCH_OK;
}

static perch_status measure(benchmark *run, perch_job *job, json_t **report, perch_error *err)
{
    const double opened_at = clock_seconds();
    TRY(open_stage(run, job, err));
    if (run->which == TRAIN && trains_whole(&run->learner.settings))
        return bench_whole_training(
            &(whole_request){run->batches, .opened_at = opened_at, .observer = run->observer},
            &run->learner, report, err);
    TRY(time_loaders(run, opened_at, err));
    int64_t most_bytes = (int64_t)run->own.bytes;
    TRY(group_max(&run->peers, &most_bytes, 1, err));
    if (run->which == GATHER && most_bytes == 0)
        return fail(err, PERCH_EINVAL,
                    "there is nothing to gather: the job's batches carry no table");
    if (run->which == GATHER && !run->on_gpus)
        TRY(time_gathers(run, err));
    else if (run->which == GATHER)
        TRY(group_wait(&run->peers, err)); /* as ranks without a GPU do */
    /* The trainer and the repeated gathers read rows without a loader. */
    run->own.readers = run->which != TRAIN && run->loaders.count > 0 ? &run->loaders : NULL;
    run->peers.bytes_sent += run->learner.ranks.bytes_sent;
    return bench_report(&run->own, &run->peers, report, err);
}

static perch_status aggregate_job(invocation *call, perch_job *job, json_t **report,
                                  perch_error *err)
{
    whole_request asked = {.width = 128,
                           .keep_order = flag_value(call, "--keep-order"),
                           .opened_at = clock_seconds(),
                           .observer = call->observer};
    TRY(flag_integer(call, "--batches", 1, &asked.passes, err));
    TRY(flag_integer(call, "--width", 1, &asked.width, err));
    return bench_aggregation(&asked, job, report, err);
}

static perch_status bench_job(invocation *call, perch_job *job, json_t **report, perch_error *err)
{
    const char *name = flag_value(call, "--stage");
    int which = LOAD;
    if (name && choose_name(name, stage_names, "stage", &which, err) != PERCH_OK) {
        call->misused = true;
        return PERCH_EINVAL;
    }
    if (which == AGGREGATE)
        return aggregate_job(call, job, report, err);
    if (flag_value(call, "--width") || flag_value(call, "--keep-order"))
        return misuse(call, err, "--width and --keep-order are for --stage aggregate");
    benchmark run = {
        .which = (stage)which, .observer = call->observer, .own.stage = stage_names[which]};
    TRY(flag_integer(call, "--batches", 1, &run.batches, err));
    const perch_status status = measure(&run, job, report, err);
    abandon_on_failure(run.which == TRAIN ? run.learner.runtime : run.runtime, status, err);
    workers_destroy(run.pool_of_threads);
    for (int64_t i = 0; run.outputs && i < run.threads; i++)
        buffer_free(&run.outputs[i]);
    loaders_close(&run.loaders);
    if (run.which == TRAIN)
        trainer_close(&run.learner);
    else
        perch_close(run.runtime);
    arena_free(&run.pool);
    return status;
}

const command bench_command = {
    "bench",
    "JOB",
    "Time one stage of the pipeline",
    {{"--stage", "STAGE", "sample, gather, load (both; the default), train or aggregate"},
     {"--batches", "N", "how many to time over all ranks, after warming up"},
     {"--width", "N", "of the rows to aggregate; 128 unless given"},
     {"--keep-order", NULL, "aggregate in order of id, without looking for a faster one"},
     SET_FLAG},
    .run_job = bench_job,
    .print = print_bench_report,
    .joins_ranks = true,
};
