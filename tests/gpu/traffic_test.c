/* What the kernels really load and the host really waits for, as the stand-in counts it. */
#include "tests/gpu/standin_setup.h"

#include "placement/cost.h"
#include "runtime/session/session.h"

enum { BATCHES = 24, LINE = GPU_LINE_BYTES };

static const char *job_on(const char *dataset, const char *placed)
{
    return text_of("{dataset: %s, device: cuda, threads: 8, loader: {batch_size: 40, fanout: [4, "
                   "3], tables: [x]}, %s}",
                   dataset, placed);
}

/* Takes the job's first BATCHES, and adds up what the loaders say that they read of x. */
static void run_loaders(perch_runtime *runtime, double reported[ORIGIN_CLASSES])
{
    const int32_t ranks = (int32_t)runtime->fed_count;
    for (int32_t rank = 0; rank < ranks; rank++) {
        const perch_loader_options options = {sizeof options, .batches = BATCHES / ranks,
                                              .rank = rank, .ranks = ranks};
        perch_loader *loader;
        perch_batch *batch;
        double bytes = 0;
        char *text;
        assert_ok(perch_loader_open(runtime, &options, &loader, ERR));
        for (int64_t i = 0; i < options.batches; i++) {
            assert_ok(perch_loader_next(loader, &batch, ERR));
            bytes += (double)array_bytes(perch_batch_array(batch, NULL, "x"));
            perch_batch_release(batch, NULL);
        }
        assert_ok(perch_loader_report(loader, &text, ERR));
        const json_t *share = json_at(parsed(text), "share");
        for (int i = 0; i < ORIGIN_CLASSES; i++)
            reported[i] += bytes * number_in(share, origin_class_names[i]);
        perch_loader_close(loader);
    }
}

static void add_reads(standin_reads *total, const void *array)
{
    const standin_reads reads = standin_reads_of(array);
    total->local_bytes += reads.local_bytes;
    total->peer_bytes += reads.peer_bytes;
    total->host_bytes += reads.host_bytes;
    total->host_lines += reads.host_lines;
}

/* From every copy of a source's first column. */
static standin_reads loaded_from(const perch_runtime *runtime, size_t source)
{
    standin_reads total = {0};
    const store *rows = &runtime->slot.current->rows;
    for (const row_cache *held = rows->caches; held < rows->caches + rows->cache_count; held++) {
        const striped *column = &held->on_gpus[FIRST_COLUMN];
        for (size_t i = 0; held->source == source && i < column->count; i++)
            add_reads(&total, column->slices[i].data);
        if (held->source == source && held->pins[FIRST_COLUMN].bytes)
            add_reads(&total, held->pins[FIRST_COLUMN].on_host);
    }
    return total;
}

/* A replay takes the GPUs of a shard to serve equal parts of it, so only the sum of `gpu` and
 * `peer` is exact. */
static void assert_reads_as_replayed(const char *placed)
{
    const char *job = job_on("graph", placed);
    const json_t *report;
    double replayed[ORIGIN_CLASSES];
    double reported[ORIGIN_CLASSES] = {0};
    assert_ok(try_plan(job, (perch_plan_options){.replay = BATCHES}, &report));
    const double all = BATCHES * number_in(report, "replayed.feature_bytes_per_batch");
    const double edges = BATCHES * number_in(report, "replayed.edges_per_batch");
    const bool on_cpu = strcmp(text_in(report, "pipeline.sample_on"), "cpu") == 0;
    for (int i = 0; i < ORIGIN_CLASSES; i++)
        replayed[i] = all * number_in(json_at(report, "replayed.share"), origin_class_names[i]);

    perch_runtime *runtime = open_job(job, NULL);
    run_loaders(runtime, reported);
    const standin_reads lists = loaded_from(runtime, 0);
    const standin_reads x = loaded_from(runtime, 1);
    perch_close(runtime);

    assert_near((double)(x.local_bytes + x.peer_bytes), replayed[FROM_GPU] + replayed[FROM_PEER],
                1);
    assert_near((double)x.peer_bytes, replayed[FROM_PEER], 0.02 * all);
    assert_near((double)x.host_bytes, replayed[FROM_HOST], 1);
    assert_near(reported[FROM_GPU], (double)x.local_bytes, 1);
    assert_near(reported[FROM_PEER], (double)x.peer_bytes, 1);
    assert_near(reported[FROM_HOST], (double)x.host_bytes, 1);
    assert_near(reported[FROM_FILE], replayed[FROM_FILE], 1);
    assert_near((double)(lists.local_bytes + lists.peer_bytes + lists.host_bytes),
                on_cpu ? 0 : edges * sizeof(uint32_t), 1);
}

TEST(kernels_read_from_each_tier_what_the_replay_says)
{
    const test_graph graph = random_graph(5, 2000, 16000, 8);
    import_graph(&graph, "graph");
    const char *const policies[] = {"auto", "device_replicate", "p2p_clique_replicate"};
    for (int gpus = 1; gpus <= 4; gpus *= 2) {
        model_gpus(gpus, gpus == 4 ? "0-3,1-2" : NULL);
        for (size_t i = 0; i < COUNT_OF(policies); i++)
            assert_reads_as_replayed(
                text_of("policy: %s, policy_options: {cache: 15%%}", policies[i]));
        assert_reads_as_replayed(placing("gpu", 0, "sharded", "pinned"));
        assert_reads_as_replayed(placing("cpu", 100, "sharded", "pinned"));
        assert_reads_as_replayed(placing("one", 40, "sharded", "file"));
    }
}

TEST(host_reads_touch_only_the_lines_that_the_rows_span)
{
    const int64_t widths[] = {1, 3, 25, 33, 100, 128, 129, 1433};
    model_gpus(1, NULL);
    for (size_t i = 0; i < COUNT_OF(widths); i++) {
        const test_graph graph = random_graph(5, 300, 900, widths[i]);
        perch_runtime *runtime = open_job(job_on("none", "policy: host"), wrap_graph(&graph));
        perch_batch *batch = sample_on_gpu(runtime, vector_of(PERCH_I64, graph.train, 40), NULL);
        perch_batch *copy;
        assert_ok(perch_batch_on_cpu(batch, &copy, ERR));
        const int64_t row_bytes = widths[i] * (int64_t)sizeof(float);
        const int64_t *ids = ids_of(copy, "n_id");
        const int64_t rows = perch_batch_array(copy, NULL, "n_id")->shape[0];
        int64_t spanned = 0;
        for (int64_t k = 0; k < rows; k++)
            spanned += ((ids[k] + 1) * row_bytes - 1) / LINE - ids[k] * row_bytes / LINE + 1;
        const standin_reads reads = loaded_from(runtime, 1);
        assert_in_range(reads.host_lines, row_bytes >= LINE ? spanned : 1, spanned);
        assert_in_range(reads.host_bytes, rows * row_bytes,
                        rows * (row_bytes + 2 * GPU_WORD_BYTES));
        perch_batch_release(copy, NULL);
        perch_batch_release(batch, NULL);
        perch_close(runtime);
    }
}

/* Counts from just before the loader opens until it has made all of its batches. */
static standin_inventory cost_of_batches(perch_runtime *runtime, int64_t batches)
{
    const perch_loader_options options = {sizeof options, .batches = batches};
    const standin_inventory before = standin_take_inventory();
    perch_loader *loader;
    perch_batch *batch;
    assert_ok(perch_loader_open(runtime, &options, &loader, ERR));
    for (int64_t i = 0; i < batches; i++) {
        assert_ok(perch_loader_next(loader, &batch, ERR));
        perch_batch_release(batch, NULL);
    }
    standin_inventory spent = standin_take_inventory();
    perch_loader_close(loader);
    spent.host_waits -= before.host_waits;
    spent.allocation_calls -= before.allocation_calls;
    return spent;
}

TEST(a_batch_takes_one_wait_and_no_allocation)
{
    const char *const places[] = {"gpu", "cpu", "one"};
    model_gpus(2, NULL);
    for (size_t i = 0; i < 2 * COUNT_OF(places); i++) {
        perch_runtime *runtime = open_job(
            job_on("graph", placing(places[i / 2], 30, "sharded", i % 2 ? "file" : "pinned")),
            NULL);
        const standin_inventory few = cost_of_batches(runtime, 1);
        const standin_inventory many = cost_of_batches(runtime, 30);
        assert_int_equal(many.host_waits, 30);
        assert_int_equal(many.allocation_calls, few.allocation_calls);
        perch_close(runtime);
    }
}

TEST(a_job_stays_within_what_its_plan_says_of_each_gpu)
{
    const char *const policies[] = {"auto", "device_replicate", "p2p_clique_replicate",
                                    PERCH_SOURCE_DIR "/examples/policies/one_gpu_samples.lua"};
    const test_graph graph = random_graph(5, 20000, 200000, 33);
    import_graph(&graph, "large");
    model_gpus(4, "0-1,1-2,0-2");
    for (size_t i = 0; i < COUNT_OF(policies); i++) {
        const char *job =
            job_on("large", text_of("policy: %s, budget: {gpu: 1500kB}", policies[i]));
        perch_runtime *runtime = open_job(job, NULL);
        perch_loader *loaders[4];
        const int32_t ranks = (int32_t)runtime->fed_count;
        for (int32_t rank = 0; rank < ranks; rank++) {
            const perch_loader_options options = {sizeof options, .batches = 1, .rank = rank,
                                                  .ranks = ranks};
            assert_ok(perch_loader_open(runtime, &options, &loaders[rank], ERR));
        }
        assert_in_range(standin_take_inventory().device_bytes, 4 * 1000000, 4 * 1500000);
        for (int32_t rank = 0; rank < ranks; rank++)
            perch_loader_close(loaders[rank]);
        perch_close(runtime);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernels_read_from_each_tier_what_the_replay_says),
        cmocka_unit_test(host_reads_touch_only_the_lines_that_the_rows_span),
        cmocka_unit_test(a_batch_takes_one_wait_and_no_allocation),
        cmocka_unit_test(a_job_stays_within_what_its_plan_says_of_each_gpu),
    };
    return run_tests_in_scratch(tests);
}
