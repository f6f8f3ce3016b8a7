#include "tests/support/graph.h"
#include "tests/support/policies.h"

#include "base/file.h"

#include <stdlib.h>
#include <sys/stat.h>

/* The expected reads of the first rows by some ranking, as `print` shows them. */
static const char *reads_by(const char *dataset, const char *loader, const char *rows,
                            const char *ranking)
{
    plan_of(text_of("{dataset: %s, loader: %s, policy: %s}", dataset, loader,
                    policy_of(text_of(
                        "local rest, row, text = %s:ranked(%s), nil, ''\n"
                        "while rest:count() > 0 do row, rest = rest:split(1)\n"
                        "text = text .. string.format(' %%.1f', row:reads()) end print(text)",
                        rows, ranking))),
            NULL);
    return text_of("%s", recorded());
}

TEST(each_estimate_ranks_what_is_read_and_not_what_is_big)
{
    /* Root 0 draws one of 1 and 3; then 1 leads to 5. Node 4 is in the most lists, but out of
     * reach. */
    test_graph graph = graph_of(8, "1>0 3>0 5>1 4>6 4>7 4>2");
    graph.train_count = 1;
    import_graph(&graph, "tree");
    const char *loader = "{fanout: [1, 1]}";
    assert_contains(reads_by("tree", loader, "data.tables.x", "'probability'"),
                    " 1.0 0.5 0.5 0.5 0.0 0.0 0.0 0.0");
    assert_contains(reads_by("tree", loader, "data.tables.x", "'presample'"),
                    " 1.0 0.5 0.5 0.5 0.0 0.0 0.0 0.0");
    assert_contains(reads_by("tree", loader, "data.tables.x", "'degree'"),
                    " 0.0 0.5 0.5 0.5 1.0 0.0 0.0 0.0");
    assert_contains(
        reads_by("tree", loader, "data.tables.x", "'probability', { order = 'ascending' }"),
        " 0.0 0.5 0.5 0.5 1.0");
    assert_contains(reads_by("tree", loader, "data.tables.x", "'y'"),
                    " 0.0 0.5 0.5 0.0 0.0 1.0 0.5 0.0");
    /* Per byte, the empty list of 3 (8 bytes) ties with the root's (16), and beats that of 1 (12).
     */
    assert_contains(reads_by("tree", loader, "data.graph", "'probability'"), " 1.0 0.5 0.5 0.0");
    assert_contains(
        reads_by("tree", "{fanout: [1, 1], expand: all}", "data.graph", "'probability'"),
        " 2.0 0.5 0.5 0.0");
}

static const json_t *cached_plan(const char *settings, const char *hotness)
{
    const json_t *report;
    const char *job = text_of("{dataset: graph, policy: device_replicate, policy_options: {cache: "
                              "10%%, hotness: %s}, %s}",
                              hotness, settings);
    assert_ok(try_plan(job, (perch_plan_options){.machine = MACHINE("workstation"), .replay = 200},
                       &report));
    return report;
}

TEST(predicted_shares_are_those_of_a_replay)
{
    generate_graph("graph", 20000, 300000, 8);
    const char *const loaders[] = {
        "loader: {batch_size: 32, fanout: [8, 4]}",
        "loader: {batch_size: 32, fanout: [8, 4], expand: all, replace: true}"};
    const char *const rankings[] = {"probability", "presample", "degree", "random"};
    for (size_t i = 0; i < COUNT_OF(loaders) * COUNT_OF(rankings); i++) {
        const json_t *report = cached_plan(loaders[i / 4], rankings[i % 4]);
        const double replayed = number_in(report, "replayed.share.gpu");
        assert_near(number_in(report, "predicted.share.gpu"), replayed, 0.03);
        assert_true(i % 4 == 3 ? replayed < 0.13 : replayed > 0.2);
    }
}

TEST(a_replay_counts_exactly_what_a_loader_reads)
{
    const char *job = "{dataset: graph, loader: {batch_size: 32}, policy_options: {cache: 10%}}";
    const json_t *planned;
    assert_ok(try_plan(job, (perch_plan_options){.replay = 20}, &planned));
    perch_runtime *runtime = open_job(job, NULL);
    perch_loader *loader;
    assert_ok(perch_loader_open(
        runtime, &(perch_loader_options){sizeof(perch_loader_options), .batches = 20}, &loader,
        ERR));
    for (perch_batch *batch; perch_loader_next(loader, &batch, ERR) == PERCH_OK && batch;)
        perch_batch_release(batch, NULL);
    char *text;
    assert_ok(perch_loader_report(loader, &text, ERR));
    assert_near(number_in(parsed(text), "share.host"), number_in(planned, "replayed.share.host"),
                1e-6);
    perch_loader_close(loader);
    perch_close(runtime);
}

static size_t cache_entries(const char **first)
{
    arena pool = {0};
    char **names;
    size_t listed = 0;
    size_t count = 0;
    if (path_exists("cache"))
        assert_ok(folder_list(&pool, "cache", &names, &listed, ERR));
    for (size_t i = 0; i < listed; i++)
        if (strstr(names[i], ".estimate") && count++ == 0 && first)
            *first = text_of("cache/%s", names[i]);
    arena_free(&pool);
    return count;
}

static ino_t inode_of(const char *path)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return status.st_ino;
}

TEST(estimates_are_cached_until_the_data_or_the_sampling_changes)
{
    const char *job = "{dataset: %s, policy: numa_interleave, policy_options: {cache: 10%%}, "
                      "loader: {batch_size: 64, fanout: %s}}";
    const char *entry = "";
    setenv("PERCH_CACHE", "cache", 1);
    assert_ok(try_open(text_of(job, "graph", "[3]")));
    assert_int_equal(cache_entries(&entry), 1);
    const ino_t first = inode_of(entry);
    assert_ok(try_open(text_of(job, "graph", "[3]")));
    assert_int_equal(inode_of(entry), first);

    write_text(entry, "damaged");
    assert_ok(try_open(text_of(job, "graph", "[3]")));
    assert_int_not_equal(inode_of(entry), first);
    assert_ok(try_open(text_of(job, "graph", "[4]")));
    assert_ok(try_open(text_of(job, generate_graph("other", 20000, 300002, 8), "[3]")));
    assert_int_equal(cache_entries(NULL), 3);

    setenv("PERCH_CACHE", "job.yaml/cache", 1);
    assert_ok(try_open(text_of(job, "graph", "[3]")));
    assert_contains(recorded(), "warning:", "worked out again");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_estimate_ranks_what_is_read_and_not_what_is_big),
        cmocka_unit_test(predicted_shares_are_those_of_a_replay),
        cmocka_unit_test(a_replay_counts_exactly_what_a_loader_reads),
        cmocka_unit_test(estimates_are_cached_until_the_data_or_the_sampling_changes),
    };
    return run_tests_in_scratch(tests);
}
