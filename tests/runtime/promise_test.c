/* Placement changes speed, never results: every way of making a batch, against the reference
 * kernels on one thread. */
#include "tests/support/graph.h"
#include "tests/support/policies.h"

#include "kernels/kernels.h"

enum { BATCHES = 5 };

enum { RANDOM_POLICIES = IS_SANITIZED ? 8 : 24 };
enum { NODES = IS_THREAD_SANITIZED ? 500 : IS_SANITIZED ? 1500 : 6000 };

static const char *const loaders[] = {
    "{fanout: [10, 5, 3], batch_size: 700, edge_ids: true}",
    "{fanout: [4, 3], batch_size: 5000, expand: all, roots: all}",
    "{fanout: [40, 2], batch_size: 3, replace: true, shuffle: false, edge_ids: true}",
    "{fanout: [-1, 2], batch_size: 64, expand: all, replace: true}",
};

static test_graph graph;
static uint64_t expected[COUNT_OF(loaders)][BATCHES];

static void digest(size_t loader, const char *settings, perch_dataset *wrapped, uint64_t *out)
{
    perch_runtime *runtime = open_job(
        text_of("{dataset: graph, seed: 3, loader: %s, %s}", loaders[loader], settings), wrapped);
    take_digests(runtime, (perch_loader_options){.batches = BATCHES}, out);
    perch_close(runtime);
}

static void assert_digests(size_t loader, const char *settings, perch_dataset *wrapped,
                           const uint64_t *reference)
{
    uint64_t found[BATCHES];
    digest(loader, settings, wrapped, found);
    if (memcmp(found, reference, sizeof found) != 0)
        print_error("%s with %s\n", loaders[loader], settings);
    assert_memory_equal(found, reference, sizeof found);
}

static void assert_same(size_t loader, const char *settings, perch_dataset *wrapped)
{
    assert_digests(loader, settings, wrapped, expected[loader]);
}

static void assert_always_same(const char *settings)
{
    for (size_t loader = 0; loader < COUNT_OF(loaders); loader++)
        assert_same(loader, settings, NULL);
}

static void prepare(void)
{
    graph = random_graph(11, NODES, 10 * NODES, 50);
    import_graph(&graph, "graph");
    for (size_t loader = 0; loader < COUNT_OF(loaders); loader++)
        digest(loader, "isa: reference, threads: 1, policy: host", NULL, expected[loader]);
}

TEST(the_reference_gives_batches_that_differ)
{
    for (size_t loader = 0; loader < COUNT_OF(loaders); loader++)
        for (size_t i = 1; i < BATCHES; i++)
            assert_true(expected[loader][i] != expected[loader][i - 1]);
}

TEST(threads_change_nothing)
{
    assert_always_same("threads: 1");
    assert_always_same("threads: 2");
    assert_always_same("threads: 8");
}

TEST(instruction_sets_change_nothing)
{
    for (const char *const *name = kernel_set_names; *name; name++)
        if (kernels_choose(*name, &(const kernels *){NULL}, NULL) == PERCH_OK)
            assert_always_same(text_of("isa: %s", *name));
}

TEST(built_in_policies_change_nothing)
{
    const char *const policies[] = {"auto", "host", "file", "numa_interleave", "numa_replicate"};
    for (size_t i = 0; i < COUNT_OF(policies); i++) {
        assert_always_same(text_of("policy: %s", policies[i]));
        assert_same(i % COUNT_OF(loaders),
                    text_of("policy: %s, policy_options: {cache: 20%%}", policies[i]), NULL);
    }
    assert_same(2, "threads: 1, budget: {host: 1600KiB}", NULL);
}

TEST(random_policies_change_nothing)
{
    for (size_t seed = 0; seed < RANDOM_POLICIES; seed++)
        assert_same(seed % COUNT_OF(loaders),
                    text_of("policy: " RANDOM_POLICY ", policy_options: {seed: %zu}", seed), NULL);
}

TEST(wrapping_the_same_arrays_changes_nothing)
{
    for (size_t loader = 0; loader < COUNT_OF(loaders); loader++) {
        assert_same(loader, "policy: auto", wrap_graph(&graph));
        assert_same(loader,
                    text_of("policy: " RANDOM_POLICY ", policy_options: {seed: %zu}", loader),
                    wrap_graph(&graph));
    }
}

static perch_dataset *three_relations(void)
{
    perch_dataset *dataset = wrap_graph(&graph);
    const perch_array first = matrix_of(PERCH_I64, graph.index, 2, NODES * 3 / 2);
    const perch_array offsets =
        vector_of(PERCH_I64, test_memory(graph.nodes + 1, sizeof(int64_t)), graph.nodes + 1);
    const perch_array sources = vector_of(PERCH_I64, graph.index, 3 * graph.nodes);
    for (int64_t v = 0; v <= graph.nodes; v++)
        ((int64_t *)offsets.data)[v] = 3 * v;
    assert_ok(
        perch_dataset_add_edges(dataset, &(perch_relation){.type = "second"}, &first, true, ERR));
    assert_ok(perch_dataset_add_csc(dataset, &(perch_relation){.type = "third"}, &offsets, &sources,
                                    ERR));
    return dataset;
}

TEST(several_relations_keep_the_promise_too)
{
    uint64_t reference[BATCHES];
    digest(0, "isa: reference, threads: 1", three_relations(), reference);
    for (size_t seed = 0; seed < 4; seed++)
        assert_digests(0,
                       text_of("threads: %d, policy: " RANDOM_POLICY
                               ", policy_options: {seed: %zu}",
                               1 << seed, seed),
                       three_relations(), reference);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_reference_gives_batches_that_differ),
        cmocka_unit_test(threads_change_nothing),
        cmocka_unit_test(instruction_sets_change_nothing),
        cmocka_unit_test(built_in_policies_change_nothing),
        cmocka_unit_test(random_policies_change_nothing),
        cmocka_unit_test(wrapping_the_same_arrays_changes_nothing),
        cmocka_unit_test(several_relations_keep_the_promise_too),
    };
    return run_tests_after(prepare, tests);
}
