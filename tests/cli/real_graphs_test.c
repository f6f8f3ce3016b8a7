/* Public graphs, from their files to a trained model. */
#include "tests/support/command.h"

/* The mean of a figure over the first seeds. Other tests have the other CPUs. */
static double mean_over_seeds(const char *job, const char *figure, int seeds)
{
    double total = 0;
    for (int seed = 0; seed < seeds; seed++)
        total += number_in(perch_json(text_of("train %s --set seed=%d --set threads=1", job, seed)),
                           figure);
    print_message("%s: mean %s %.4f over %d seeds\n", job, figure, total / seeds, seeds);
    return total / seeds;
}

/* One of the jobs in configs/, on a dataset in the scratch folder. */
#define JOB(name, dataset) PERCH_SOURCE_DIR "/configs/" name ".yaml --set dataset=" dataset

/* The default model learns most of these in a few epochs, and would then wait out its patience. A
 * run that is cut short is the start of the whole one, with fewer epochs to choose the best from.
 */
#define FOR_EPOCHS(count) " --set train.epochs=" #count

static void check_graph(const char *name, const char *flags, const char *limit,
                        double least_accuracy)
{
    json_t *all = json_load_file(shared_data("graphs/expected.json"), 0, NULL);
    const json_t *expected = json_object_get(all, name);
    const json_t *found = perch_json(
        text_of("import %s %s -o %s.set", shared_data(text_of("graphs/%s", name)), flags, name));
    assert_near(number_in(found, "nodes"), number_in(expected, "nodes"), 0);
    assert_near(number_in(found, "edges"), 2 * number_in(expected, "undirected_edges"), 0);
    assert_near(number_in(found, "edge_types.0.max_degree"), number_in(expected, "max_degree"), 0);
    assert_near(number_in(found, "tables.x.shape.1"), number_in(expected, "features"), 0);
    assert_near(number_in(found, "splits.train"), number_in(expected, "train"), 0);
    assert_near(number_in(found, "splits.test"), number_in(expected, "test"), 0);
    json_decref(all);
    assert_true(mean_over_seeds(text_of("%s.set%s", name, limit), "test_accuracy", 5) >=
                least_accuracy);
}

TEST(cora_imports_and_trains)
{
    check_graph("cora", "--undirected", FOR_EPOCHS(15), 0.78);
}

TEST(pubmed_imports_and_trains)
{
    check_graph("pubmed.npz", "", FOR_EPOCHS(40), 0.74);
}

/* docs/performance.md has the means over ten seeds, and Pubmed's. */
TEST(gcn_and_gat_come_near_their_papers_on_cora)
{
    assert_near(mean_over_seeds(JOB("planetoid-gcn", "cora.set"), "test_accuracy", 2), 0.815,
                0.015);
    assert_near(
        mean_over_seeds(JOB("planetoid-gat", "cora.set") FOR_EPOCHS(150), "test_accuracy", 1), 0.83,
        0.02);
}

TEST(acm_is_classified)
{
    perch_json(text_of("import %s --undirected -o acm", shared_data("graphs/acm")));
    assert_true(mean_over_seeds(JOB("acm", "acm"), "test_accuracy", 2) >= 0.85);
    assert_true(mean_over_seeds("acm" FOR_EPOCHS(12), "test_accuracy", 1) >= 0.85);
}

TEST(coras_held_out_links_are_predicted)
{
    perch_json(text_of("import %s --undirected -o cora", shared_data("graphs/cora")));
    assert_true(mean_over_seeds(JOB("cora-links", "cora"), "test_auc", 2) >= 0.88);
    assert_true(mean_over_seeds("cora --set loader.links=train" FOR_EPOCHS(8), "test_auc", 1) >=
                0.88);
}

TEST(bitcoins_later_links_are_predicted_from_the_earlier)
{
    perch_json(text_of("import --edges %s --time 4 --reverse-all -o bitcoin",
                       shared_data("graphs/soc-sign-bitcoinotc.csv.gz")));
    assert_true(mean_over_seeds(JOB("bitcoin-links", "bitcoin") FOR_EPOCHS(1), "test_auc", 1) >=
                0.88);
}

int main(void)
{
    SKIP_WITHOUT_SHARED_DATA();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cora_imports_and_trains),
        cmocka_unit_test(pubmed_imports_and_trains),
        cmocka_unit_test(gcn_and_gat_come_near_their_papers_on_cora),
        cmocka_unit_test(acm_is_classified),
        cmocka_unit_test(coras_held_out_links_are_predicted),
        cmocka_unit_test(bitcoins_later_links_are_predicted_from_the_earlier),
    };
    return run_tests_in_scratch(tests);
}
