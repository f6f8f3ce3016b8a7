/* Whole runs on typed graphs, on links, and under each kind of sampling. */
#include "tests/support/command.h"
#include "tests/trainer/shop.h"

#include <math.h>

enum { USERS = 600 };

static const json_t *report;

static perch_status run_until(int steps, const char *loader, const char *training)
{
    const shop graph = make_shop(USERS);
    return train_on(text_of("{loader: {fanout: [4, 3], batch_size: 200, %s}, train: {hidden: 12, "
                            "lr: 0.03, dropout: 0.1, %s}, policy: host}",
                            loader, training),
                    wrap_shop(&graph), steps, &report);
}

static perch_status run(const char *loader, const char *training)
{
    return run_until(0, loader, training);
}

#define LINKS "links: buys/train"

TEST(typed_nodes_are_learnt_under_every_kind_of_sampling)
{
    static const char *const kinds[][2] = {{"expand: new", "exact"},
                                           {"expand: all", "exact"},
                                           {"disjoint: true", "sampled"},
                                           {"weight: weight", "sampled"},
                                           {"time: time, root_time: 2000", "sampled"},
                                           {"subgraph: bidirectional", "sampled"},
                                           {"subgraph: induced", "sampled"}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        assert_ok(run(kinds[i][0], "epochs: 6"));
        assert_string_equal(text_in(report, "evaluation"), kinds[i][1]);
        assert_true(number_in(report, "test_accuracy") > 0.9);
    }
    assert_contains(recorded(), "'tag' has no table 'x'", "neighbours' mean features");
}

/* Tastes are all that there is to know, and a third of the negatives share their source's. That
 * allows an AUC of 0.82, so one well above it means that a held-out link was seen. */
TEST(links_are_learnt_and_no_better_than_can_be)
{
    static const char *const kinds[] = {"expand: new",
                                        "negative_mode: triplet, negatives: 2, expand: all",
                                        "time: time",
                                        "time: time, time_strategy: last, negative_mode: triplet",
                                        "weight: weight, strict_negatives: true, negatives: 1.5",
                                        "subgraph: bidirectional",
                                        "subgraph: induced"};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        assert_ok(run(text_of(LINKS ", %s", kinds[i]), "epochs: 3"));
        assert_near(number_in(report, "test_auc"), 0.8, 0.05);
        assert_near(number_in(report, "test_mrr"), 0.12, 0.04);
        assert_null(json_object_get(report, "test_accuracy"));
    }
    assert_contains(recorded(), "'tag' has no table 'x'", "degrees and seeded vectors");
    for (size_t i = 0; i < 3; i++)
        assert_true(number_in(report, text_of("epochs.%zu.valid_auc", i)) <=
                    number_in(report, "valid_auc"));
}

TEST(a_resumed_run_is_the_unbroken_run)
{
    static const char *const jobs[] = {"expand: new", LINKS,
                                       LINKS ", time: time, negative_mode: triplet"};
    for (size_t job = 0; job < COUNT_OF(jobs); job++) {
        assert_ok(run(jobs[job], "epochs: 2"));
        const char *unbroken = course_of(report);
        const char *resuming = text_of("epochs: 2, checkpoint: %zu.ckpt, resume: true", job);
        assert_fails(run_until(3, jobs[job], resuming), PERCH_ECANCELLED, ".ckpt");
        assert_ok(run(jobs[job], resuming));
        assert_string_equal(course_of(report), unbroken);
    }
}

TEST(a_checkpoint_knows_every_setting_that_decides_the_batches)
{
    static const char *const changes[][2] = {
        {"negatives", "2"},           {"negative_mode", "triplet"}, {"strict_negatives", "true"},
        {"exclude_links", "false"},   {"hold_out", "[test]"},       {"weight", "weight"},
        {"time_rule", "until"},       {"time_strategy", "last"},    {"time_window", "500"},
        {"subgraph", "bidirectional"}};
    const char *resuming = "epochs: 1, checkpoint: kept, resume: true";
    assert_ok(run(LINKS ", time: time", resuming));
    for (size_t i = 0; i < COUNT_OF(changes); i++)
        assert_fails(
            run(text_of(LINKS ", time: time, %s: %s", changes[i][0], changes[i][1]), resuming),
            PERCH_EINVAL, "cannot be resumed", text_of("loader.%s was", changes[i][0]));
    assert_fails(run(LINKS, resuming), PERCH_EINVAL, "loader.time was");
    assert_fails(run("links: buys/all, time: time", resuming), PERCH_EINVAL, "loader.links was");
    assert_ok(run(LINKS ", time: time, negatives: 1, edge_ids: true", resuming));
}

TEST(predictions_are_for_the_type_of_the_roots)
{
    static const char *const kinds[] = {"disjoint: false", "disjoint: true"};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        assert_ok(run(kinds[i], "epochs: 6, labels: user/y, predictions: p.csv"));
        const char *right =
            text_of("awk -F, 'NR > 1 && $1 >= %d && $1 %% 3 == $2' p.csv | wc -l", USERS * 4 / 5);
        assert_string_equal(run_shell("wc -l < p.csv").out, text_of("%d\n", USERS + 1));
        assert_true(number_in(report, "test_accuracy") > 0.9);
        assert_string_equal(run_shell(right).out,
                            text_of("%.0f\n", number_in(report, "test_accuracy") * USERS / 5));
    }
}

TEST(a_setting_that_does_not_fit_the_task_is_refused)
{
    assert_fails(run(LINKS ", negatives: 0", ""), PERCH_EINVAL, "loader.negatives is 0");
    assert_fails(run(LINKS, "predictions: p.csv"), PERCH_EINVAL, "train.predictions", "links");
    assert_fails(run(LINKS, "labels: y"), PERCH_EINVAL, "job.yaml:1", "train.labels", "links");
    assert_fails(run(LINKS ", link_labels: weight", ""), PERCH_EUNSUPPORTED, "loader.link_labels");
    assert_fails(run("roots: item/all", ""), PERCH_EINVAL, "'item'", "no table 'y'");
    assert_fails(run("", "features: item/z"), PERCH_EINVAL, "needs features", "'item/z'");
    assert_fails(run("", "labels: z"), PERCH_EINVAL, "--set loader.links=buys/train");
    const shop graph = make_shop(USERS);
    graph.features[1][0] = NAN;
    assert_fails(train_on("loader: {" LINKS "}", wrap_shop(&graph), 0, &report), PERCH_EINVAL,
                 "not finite");
}

static void assert_offer_works(const char *mode)
{
    const outcome refused =
        run_shell(text_of("perch train \"it's bare\" --set 'loader.fanout=[5, 5]' --set "
                          "'train={epochs: 2, hidden: 8, %spredictions: p.csv}'",
                          mode));
    assert_int_equal(refused.status, 1);
    assert_contains(refused.errors, "training needs labels", "run: perch train ");
    const char *offered = strstr(refused.errors, "perch train ");
    const outcome trained = run_shell(text_of("%.*s", (int)strcspn(offered, "\n"), offered));
    assert_int_equal(trained.status, 0);
    assert_contains(trained.out, "2 epochs", "valid AUC", "valid MRR", "test AUC", "test MRR");
}

TEST(the_command_offered_for_a_graph_without_labels_works)
{
    const shop graph = make_shop(USERS);
    FILE *edges = fopen("bare.csv", "w");
    assert_non_null(edges);
    for (int64_t e = 0; e < graph.edges; e++)
        fprintf(edges, "%d,%d\n", (int)graph.index[2][e], (int)graph.index[2][graph.edges + e]);
    assert_int_equal(fclose(edges), 0);
    perch_json("import --edges bare.csv --undirected -o \"it's bare\"");
    assert_offer_works("");
    assert_offer_works("mode: full, ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(typed_nodes_are_learnt_under_every_kind_of_sampling),
        cmocka_unit_test(links_are_learnt_and_no_better_than_can_be),
        cmocka_unit_test(a_resumed_run_is_the_unbroken_run),
        cmocka_unit_test(a_checkpoint_knows_every_setting_that_decides_the_batches),
        cmocka_unit_test(predictions_are_for_the_type_of_the_roots),
        cmocka_unit_test(a_setting_that_does_not_fit_the_task_is_refused),
        cmocka_unit_test(the_command_offered_for_a_graph_without_labels_works),
    };
    return run_tests_in_scratch(tests);
}
