/* Planning again swaps the stores under running loaders and requests. */
#include "tests/support/graph.h"
#include "tests/support/policies.h"

#include "base/checked.h"
#include "base/file.h"
#include "runtime/session/session.h"

#include <stdlib.h>

enum { BATCHES = 24, NODES = 1500 };

static perch_runtime *open_graph(void)
{
    const test_graph graph = random_graph(5, NODES, 10 * NODES, 20);
    if (!path_exists("graph"))
        import_graph(&graph, "graph");
    const char *device = getenv("PERCH_STANDIN_GPUS") ? "cuda" : "cpu";
    return open_job(
        text_of(
            "{dataset: graph, device: %s, threads: 2, loader: {fanout: [4, 3], batch_size: 16}}",
            device),
        NULL);
}

static perch_status plan_again(perch_runtime *runtime, const char *policy)
{
    assert_ok(strchr(policy, '.') ? policy_read(&runtime->pool, policy, &runtime->policy.text, ERR)
                                  : policy_builtin(policy, &runtime->policy.text, ERR));
    return session_plan(runtime, NULL, ERR);
}

static uint64_t consume(perch_batch *batch)
{
    const uint64_t digest = digest_of(batch);
    perch_batch_release(batch, NULL);
    return digest;
}

static uint64_t request_digest(perch_runtime *runtime)
{
    return consume(sample_roots(runtime, ID_VECTOR(1, 2), (perch_key){0}));
}

static uint64_t next_digest(perch_loader *loader)
{
    perch_batch *batch;
    assert_ok(perch_loader_next(loader, &batch, ERR));
    return consume(batch);
}

TEST(a_running_loader_follows_each_plan_and_gives_the_same_batches)
{
    const char *const policies[] = {"file", "host", "auto", "partition_cache"};
    perch_runtime *runtime = open_graph();
    uint64_t expected[BATCHES];
    take_digests(runtime, (perch_loader_options){.batches = BATCHES}, expected);

    perch_loader *loader;
    assert_ok(perch_loader_open(runtime, NULL, &loader, ERR));
    for (size_t i = 0; i < BATCHES; i++) {
        if (i % 2)
            assert_ok(plan_again(runtime, policies[i / 2 % COUNT_OF(policies)]));
        assert_int_equal(next_digest(loader), expected[i]);
    }
    assert_ok(plan_again(runtime, "file"));
    for (size_t i = 0; i < BATCHES; i++)
        next_digest(loader);
    char *report;
    assert_ok(perch_loader_report(loader, &report, ERR));
    const double from_files = number_in(parsed(report), "share.file");
    assert_true(from_files > 0 && from_files < 1);
    perch_loader_close(loader);
    perch_close(runtime);
}

TEST(the_old_stores_go_with_their_last_reader)
{
    perch_runtime *runtime = open_graph();
    assert_ok(plan_again(runtime, "file"));
    const uint64_t for_files = runtime->budget.used;
    assert_ok(plan_again(runtime, "host"));
    const uint64_t for_host = runtime->budget.used;
    request_digest(runtime); /* its producer is then idle, and must not hold the stores */

    snapshot *held = snapshot_acquire(&runtime->slot);
    assert_ok(plan_again(runtime, "file"));
    assert_int_equal(runtime->budget.used, for_host + for_files);
    snapshot_release(held);
    assert_int_equal(runtime->budget.used, for_files);
    assert_int_not_equal(for_host, 0);
    perch_close(runtime);
}

TEST(a_plan_that_fails_leaves_the_old_one_serving)
{
    perch_runtime *runtime = open_graph();
    const uint64_t before = request_digest(runtime);
    assert_int_equal(plan_again(runtime, policy_of("error('no')")), PERCH_EPOLICY);
    assert_int_equal(request_digest(runtime), before);
    assert_ok(plan_again(runtime, "file"));
    assert_int_equal(request_digest(runtime), before);
    perch_close(runtime);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_running_loader_follows_each_plan_and_gives_the_same_batches),
        cmocka_unit_test(the_old_stores_go_with_their_last_reader),
        cmocka_unit_test(a_plan_that_fails_leaves_the_old_one_serving),
    };
    return run_tests_in_scratch(tests);
}
