/* Cuts of real graphs in four parts, against those of gpmetis 5.1.0 under the same three
 * constraints, which bench/partition.py measures. */
#include "tests/support/command.h"

static void assert_cuts(const char *source, const char *name, double of_gpmetis)
{
    perch_json(text_of("import %s --undirected -o %s", shared_data(source), name));
    for (int streams = 0; streams < 2; streams++) {
        const json_t *report =
            perch_json(text_of("partition %s --parts 4 --method %s -o %s-%d", name,
                               streams ? "stream" : "metis", name, streams));
        assert_true(number_in(report, "edge_cut") < (streams ? 0.3 : 1.1 * of_gpmetis));
        assert_true(number_in(report, "imbalance.nodes") < 0.1);
        assert_true(number_in(report, "imbalance.edges") < 0.1);
        assert_true(number_in(report, "imbalance.train") < 0.1);
    }
}

TEST(real_graphs_are_cut_little_and_evenly)
{
    assert_cuts("graphs/cora", "cora", 0.0748);
    assert_cuts("graphs/pubmed.npz", "pubmed", 0.1026);
    assert_cuts("graphs/acm", "acm", 0.1304);
}

int main(void)
{
    SKIP_WITHOUT_SHARED_DATA();
    const struct CMUnitTest tests[] = {cmocka_unit_test(real_graphs_are_cut_little_and_evenly)};
    return run_tests_in_scratch(tests);
}
