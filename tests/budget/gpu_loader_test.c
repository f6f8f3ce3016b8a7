/* A loader that opens on a GPU finishes, under the GPU's budget and under the host's. */
#include "tests/budget/loading.h"
#include "tests/gpu/standin_setup.h"
#include "tests/support/kinds.h"

static test_graph graph;
static test_graph skewed;

static perch_dataset *wrap_plain(void)
{
    return wrap_graph(&graph);
}

static int make_graphs(void **state)
{
    graph = random_graph(1, 1500, 5000, 16);
    skewed = random_graph(2, 40, 2000, 4);
    return enter_scratch_folder(state);
}

static bool outgrows(const char *loader, perch_dataset *(*wrap)(void), const char *policy,
                     const char *budget)
{
    model_gpus(1, NULL);
    const bool grew =
        assert_finishes((tight_job){text_of("loader: {%s}", loader),
                                    text_of("device: cuda, threads: 2, %s", policy), wrap, budget});
    assert_nothing_alive();
    return grew;
}

#define PLAIN "batch_size: 374, fanout: [2]"

TEST(where_the_gpu_samples)
{
    assert_false(outgrows(PLAIN, wrap_plain, "policy: auto", "gpu"));
    assert_false(outgrows(PLAIN, wrap_plain, placing("gpu", 30, "replicated", "pinned"), "host"));
    assert_false(outgrows(text_of("batch_size: 290, %s", typed_kinds[1]), wrap_ratings,
                          "policy: host", "gpu"));
    assert_false(
        outgrows("batch_size: 1400, links: follows/all, fanout: [1], negatives: 1, weight: weight",
                 wrap_ratings, "policy: host", "gpu"));
}

TEST(where_the_host_samples_and_brings_rows)
{
    assert_false(outgrows(PLAIN, wrap_plain, placing("cpu", 30, "sharded", "host"), "host"));
    assert_false(outgrows(PLAIN ", subgraph: bidirectional", wrap_plain, "policy: auto", "gpu"));
}

static perch_dataset *wrap_skewed(void)
{
    return wrap_graph(&skewed);
}

TEST(where_a_batch_is_larger_than_its_estimate)
{
    const char *loader = "roots: all, batch_size: 1, fanout: [-1], disjoint: true";
    assert_true(outgrows(loader, wrap_skewed, "policy: host", "gpu"));
    assert_true(outgrows(loader, wrap_skewed, "policy: file", "host"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(where_the_gpu_samples),
        cmocka_unit_test(where_the_host_samples_and_brings_rows),
        cmocka_unit_test(where_a_batch_is_larger_than_its_estimate),
    };
    return cmocka_run_group_tests(tests, make_graphs, leave_scratch_folder);
}
