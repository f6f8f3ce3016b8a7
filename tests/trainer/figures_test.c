/* What the reported figures may and may not depend on, and what is done with the results. */
#include "tests/support/command.h"
#include "tests/trainer/shop.h"

#include "base/file.h"
#include "base/npy.h"

#include <unistd.h>

enum { USERS = 240 };

static const json_t *report;

/* The weights stay as they were drawn, so only the measuring can differ. */
static const json_t *measure(perch_dataset *dataset, const char *loader, const char *training)
{
    assert_ok(train_on(text_of("{threads: 1, policy: host, loader: {fanout: [3, 2], %s}, train: "
                               "{hidden: 6, lr: 0, epochs: 1, %s}}",
                               loader, training),
                       dataset, 0, &report));
    return json_incref((json_t *)report);
}

static perch_dataset *a_shop(void)
{
    const shop graph = make_shop(USERS);
    return wrap_shop(&graph);
}

static perch_dataset *few_links(void)
{
    const test_graph graph = random_graph(2, 3000, 400, 3);
    return wrap_graph(&graph);
}

static void assert_same(const json_t *one, const json_t *other, const char *figure)
{
    static const char *const splits[] = {"valid", "test"};
    for (size_t i = 0; i < COUNT_OF(splits); i++) {
        const char *key = text_of("%s_%s", splits[i], figure);
        assert_true(number_in(one, key) > 0);
        assert_near(number_in(one, key), number_in(other, key), 0);
    }
}

static void check_links(perch_dataset *(*make)(void), const char *loader)
{
    const json_t *usual = measure(make(), loader, "");
    const json_t *small = measure(make(), text_of("%s, batch_size: 40", loader), "");
    const json_t *other =
        measure(make(), text_of("%s, negatives: 3, negative_mode: triplet", loader), "");
    assert_same(usual, small, "auc");
    assert_same(usual, small, "mrr");
    assert_same(usual, other, "mrr");
    json_decref((json_t *)usual);
    json_decref((json_t *)small);
    json_decref((json_t *)other);
}

TEST(links_figures_do_not_depend_on_the_batch_size_nor_the_mrr_on_the_negatives)
{
    check_links(a_shop, "links: buys/train");
    check_links(a_shop, "links: buys/train, time: time");
    check_links(few_links, "links: train");
}

TEST(sampled_accuracy_depends_neither_on_the_batch_size_nor_on_predictions)
{
    const json_t *usual = measure(a_shop(), "weight: weight", "");
    const json_t *other = measure(a_shop(), "weight: weight, batch_size: 7", "predictions: w.npy");
    assert_same(usual, other, "accuracy");
    assert_near(number_in(usual, "epochs.0.valid_loss"), number_in(other, "epochs.0.valid_loss"),
                0);
    json_decref((json_t *)usual);
    json_decref((json_t *)other);
}

static bool has(perch_dataset *dataset, const char *loader, const char *figure)
{
    json_t *found = (json_t *)measure(dataset, loader, "");
    const bool is_given = !json_is_null(json_at(found, figure));
    json_decref(found);
    return is_given;
}

/* Its split "more" is the first half of the test split. The other half's users have wrong labels.
 */
static perch_dataset *with_overlap(const char *type, int64_t count)
{
    const shop graph = make_shop(USERS);
    for (int64_t user = USERS * 9 / 10; user < USERS; user++)
        graph.labels[user] = (user + 1) % TASTES;
    perch_dataset *dataset = wrap_shop(&graph);
    const perch_array ids = vector_of(PERCH_I64, graph.numbers + count * 4 / 5, count / 10);
    assert_ok(perch_dataset_add_split(dataset, type, "more", &ids, ERR));
    return dataset;
}

TEST(what_is_trained_on_or_in_sight_gives_no_figure)
{
    assert_false(has(a_shop(), "links: buys/all", "test_auc"));
    assert_contains(recorded(), "valid links are trained on", "no test AUC or MRR");
    assert_false(has(a_shop(), "links: buys/all, time: time", "test_mrr"));
    assert_false(has(with_overlap("buys", 4 * USERS), "links: buys/more", "test_auc"));
    assert_true(has(with_overlap("buys", 4 * USERS), "links: buys/more", "valid_auc"));
    assert_false(has(a_shop(), "links: buys/train, hold_out: [valid]", "test_auc"));
    assert_contains(recorded(), "test links are in the graph");
    assert_true(has(a_shop(), "links: buys/train, hold_out: [valid]", "valid_auc"));
    assert_false(has(a_shop(), "roots: user/all", "test_accuracy"));
    assert_contains(recorded(), "test nodes are trained on, so there is no test accuracy");
}

TEST(nodes_that_are_trained_on_are_left_out_of_the_accuracy)
{
    assert_ok(train_on("{loader: {roots: user/more, fanout: [3]}, train: {epochs: 9, lr: 0.1}}",
                       with_overlap("user", USERS), 0, &report));
    assert_contains(recorded(), "24 of the test nodes are trained on");
    assert_true(number_in(report, "valid_accuracy") > 0.8);
    assert_true(number_in(report, "test_accuracy") < 0.2);
}

static perch_status classify_as(const int64_t labels[TASTES], const char *training)
{
    const shop graph = make_shop(USERS);
    for (int64_t user = 0; user < USERS; user++)
        graph.labels[user] = labels[user % TASTES];
    return train_on(text_of("{loader: {fanout: [3, 2]}, train: {hidden: 8, lr: 0.05, epochs: 5, "
                            "%s}}",
                            training),
                    wrap_shop(&graph), 0, &report);
}

static const int64_t *read_predictions(const char *path)
{
    int fd;
    int64_t *labels = test_memory(USERS, sizeof *labels);
    assert_ok(file_open(path, &fd, NULL, ERR));
    assert_ok(file_read_at(fd, labels, USERS * sizeof *labels, NPY_HEADER_BYTES, path, ERR));
    close(fd);
    return labels;
}

TEST(the_model_has_an_output_for_each_label_that_occurs)
{
    static const int64_t sparse[] = {10001, 999999, 2000000000};
    assert_ok(classify_as(IDS(0, 1, 2), "predictions: dense.npy"));
    const char *course = course_of(report);
    assert_ok(classify_as(sparse, "predictions: sparse.npy"));
    assert_string_equal(course_of(report), course);
    const int64_t *classes = read_predictions("dense.npy");
    const int64_t *labels = read_predictions("sparse.npy");
    for (int64_t user = 0; user < USERS; user++)
        assert_int_equal(labels[user], sparse[classes[user]]);
    assert_ok(classify_as(sparse, "predictions: sparse.csv"));
    assert_string_equal(run_shell("cut -d, -f2 sparse.csv | LC_ALL=C sort -u").out,
                        "10001\n2000000000\n999999\nclass\n");
    assert_fails(classify_as(IDS(0, 1, INT64_C(1) << 31), ""), PERCH_EINVAL, "whole numbers below");
}

static void assert_kept(const char *path)
{
    const char *before = run_shell(text_of("cksum %s", path)).out;
    assert_fails(classify_as(IDS(0, 1, 2), text_of("predictions: %s", path)), PERCH_EIO, path,
                 "does not hold predictions");
    assert_null(strstr(recorded(), "epoch"));
    assert_string_equal(run_shell(text_of("cksum %s", path)).out, before);
}

TEST(predictions_replace_only_predictions)
{
    for (int run = 0; run < 2; run++) {
        assert_ok(classify_as(IDS(0, 1, 2), "predictions: again.csv"));
        assert_ok(classify_as(IDS(0, 1, 2), "predictions: again.npy"));
    }
    assert_ok(classify_as(IDS(0, 1, 2), text_of("predictions: %s", write_text("empty.csv", ""))));
    assert_kept(write_text("edges.csv", "source,target\n0,1\n"));
    run_shell("head -n 9 again.csv > fewer.csv; sed 's/^7,/77,/' again.csv > others.csv; "
              "sed '5s/$/,note/' again.csv > wider.csv; (cat again.csv; echo 240,1) > more.csv");
    assert_kept("fewer.csv");
    assert_kept("others.csv");
    assert_kept("wider.csv");
    assert_kept("more.csv");
    const shop graph = make_shop(USERS);
    write_npy("edges.npy", matrix_of(PERCH_I64, graph.labels, 2, USERS / 2));
    write_npy("numbers.npy", vector_of(PERCH_I64, graph.numbers, USERS));
    assert_kept("edges.npy");
    assert_kept("numbers.npy");
}

TEST(no_other_command_replaces_a_file_of_another_form)
{
    static const char *const commands[][2] = {
        {"plan graph --html page", "page"},
        {"profile graph -o profile", "profile"},
        {"sample graph --batches 1 -o .", "batch-000000.npz"},
        {"train graph --set 'train={epochs: 1, checkpoint: run, resume: true}'", "run"},
        {"probe -o machine", "machine"}};
    generate_graph("graph", 40, 160, 2);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        const char *line = text_of("perch %s", commands[i][0]);
        const char *path = write_text(commands[i][1], "name: mine\nhosts: all\n");
        const outcome refused = run_shell(line);
        assert_int_equal(refused.status, 1);
        assert_contains(refused.errors, path);
        assert_string_equal(run_shell(text_of("cat %s", path)).out, "name: mine\nhosts: all\n");
        assert_int_equal(unlink(path), 0);
        for (int run = 0; run < 2 && i + 1 < COUNT_OF(commands); run++) /* probing is slow */
            assert_int_equal(run_shell(line).status, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            links_figures_do_not_depend_on_the_batch_size_nor_the_mrr_on_the_negatives),
        cmocka_unit_test(sampled_accuracy_depends_neither_on_the_batch_size_nor_on_predictions),
        cmocka_unit_test(what_is_trained_on_or_in_sight_gives_no_figure),
        cmocka_unit_test(nodes_that_are_trained_on_are_left_out_of_the_accuracy),
        cmocka_unit_test(the_model_has_an_output_for_each_label_that_occurs),
        cmocka_unit_test(predictions_replace_only_predictions),
        cmocka_unit_test(no_other_command_replaces_a_file_of_another_form),
    };
    return run_tests_in_scratch(tests);
}
