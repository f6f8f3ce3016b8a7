#include "tests/support/graph.h"
#include "tests/support/policies.h"
#include "tests/support/seal.h"
#include "tests/trainer/shop.h"

#include "base/file.h"
#include "base/npy.h"

#include <fcntl.h>
#include <math.h>
#include <unistd.h>

static const json_t *report;
static int steps_until_cancelled;

static perch_status train_job(const char *yaml, perch_dataset *dataset)
{
    const int steps = steps_until_cancelled;
    steps_until_cancelled = 0;
    return train_on(yaml, dataset, steps, &report);
}

/* Four batches an epoch. */
static perch_status run(const char *settings, const char *training)
{
    if (!path_exists("graph"))
        generate_graph("graph", 3000, 40000, 16);
    return train_job(text_of("{dataset: graph, loader: {batch_size: 150, fanout: [5, 5]}, train: "
                             "{hidden: 24, lr: 0.02, %s}, %s}",
                             training, settings),
                     NULL);
}

TEST(losses_are_equal_under_every_policy_thread_count_and_instruction_set)
{
    assert_ok(run("policy: host, threads: 1, isa: reference", "epochs: 2"));
    const char *expected = course_of(report);
    const char *const others[] = {"policy: auto, threads: 2", "policy: file, threads: 8",
                                  "policy: numa_replicate, isa: baseline",
                                  "policy: numa_interleave, policy_options: {cache: 30%}"};
    for (size_t i = 0; i < COUNT_OF(others) + 3; i++) {
        assert_ok(run(i < COUNT_OF(others)
                          ? others[i]
                          : text_of("policy: " RANDOM_POLICY ", policy_options: {seed: %zu}", i),
                      "epochs: 2"));
        assert_string_equal(course_of(report), expected);
    }
    assert_ok(run("seed: 1", "epochs: 2"));
    assert_string_not_equal(course_of(report), expected);
}

static const char *typed_course(const char *loader, const char *settings)
{
    const shop graph = make_shop(240);
    assert_ok(
        train_job(text_of("{loader: {fanout: [3, 2], batch_size: 288, %s}, train: {hidden: 6, "
                          "epochs: 1}, %s}",
                          loader, settings),
                  wrap_shop(&graph)));
    return course_of(report);
}

TEST(so_are_those_of_typed_graphs_and_links)
{
    static const char *const trials[][2] = {
        {"expand: new", "threads: 3, policy_options: {seed: 1}, policy: " RANDOM_POLICY},
        {"links: buys/train", "threads: 3, policy: file"},
        {"links: buys/train, time: time, negative_mode: triplet", "threads: 2, policy: host"}};
    for (size_t i = 0; i < COUNT_OF(trials); i++) {
        const char *expected =
            typed_course(trials[i][0], "policy: host, threads: 1, isa: reference");
        assert_string_equal(typed_course(trials[i][0], trials[i][1]), expected);
    }
}

TEST(a_run_that_is_interrupted_and_resumed_is_the_unbroken_run)
{
    assert_ok(run("", "epochs: 4"));
    const char *unbroken = course_of(report);
    const char *resuming = "checkpoint: run/model.ckpt, resume: true";
    steps_until_cancelled = 6;
    assert_fails(run("", text_of("epochs: 4, %s", resuming)), PERCH_ECANCELLED, "run/model.ckpt");
    assert_ok(run("threads: 1", text_of("epochs: 3, %s", resuming)));
    assert_ok(run("policy: file", text_of("epochs: 4, checkpoint_every: 1, %s", resuming)));
    assert_string_equal(course_of(report), unbroken);
}

TEST(a_checkpoint_is_never_overwritten_by_accident_or_resumed_wrongly)
{
    const char *resuming = "epochs: 2, checkpoint: kept, resume: true";
    assert_ok(run("", "epochs: 1, checkpoint: kept"));
    assert_fails(run("", "epochs: 1, checkpoint: kept"), PERCH_EINVAL, "kept already exists");
    assert_fails(run("seed: 5", resuming), PERCH_EINVAL, "seed", "\"0\"", "\"5\"");
    assert_fails(run("", "resume: true"), PERCH_EINVAL, "needs train.checkpoint");
    const int fd = open("kept", O_WRONLY);
    assert_ok(file_write_at(fd, "????", 4, 2000, "kept", ERR));
    assert_fails(run("", resuming), PERCH_EFORMAT, "kept", "checksum");
    assert_int_equal(ftruncate(fd, 2000), 0);
    assert_fails(run("", resuming), PERCH_EFORMAT, "truncated");
    close(fd);
}

TEST(the_best_epoch_is_kept_and_its_predictions_are_written)
{
    assert_ok(run("", "epochs: 60, patience: 2, predictions: classes.npy"));
    const int best = (int)number_in(report, "best_epoch");
    const double accuracy = number_in(report, "test_accuracy");
    assert_int_equal(json_array_size(json_at(report, "epochs")), best + 3);
    assert_true(accuracy > 0.9);
    assert_ok(run("", text_of("epochs: %d", best + 1)));
    assert_near(number_in(report, "test_accuracy"), accuracy, 1e-3);

    int64_t classes[3000];
    int fd;
    int right = 0;
    assert_ok(file_open("classes.npy", &fd, NULL, ERR));
    assert_ok(file_read_at(fd, classes, sizeof classes, NPY_HEADER_BYTES, "classes", ERR));
    close(fd);
    for (int node = 0; node < 3000; node++)
        right += classes[node] == node % 8;
    assert_near(right / 3000.0, accuracy, 0.03);
}

TEST(no_output_replaces_an_input)
{
    assert_fails(run("", "predictions: ./graph/node/tables/y.npy"), PERCH_EINVAL,
                 "dataset's own files");
    assert_fails(run("", "predictions: a.npy, checkpoint: ./a.npy"), PERCH_EINVAL, "both");
    assert_fails(run("", "checkpoint: true"), PERCH_EINVAL, "a file's path");
}

TEST(held_out_nodes_are_checked_too)
{
    const test_graph graph = graph_of(4, "2>0");
    write_npy("held-npy/test_idx.npy", ID_VECTOR(3));
    graph.x[3] = NAN;
    const char *job = text_of("{dataset: %s, train: {epochs: 1, predictions: p.npy}}",
                              import_graph(&graph, "held"));
    assert_fails(train_job(job, NULL), PERCH_EINVAL, "node 3", "not finite");
    write_npy("held/node/splits/test.npy", ID_VECTOR(INT64_C(1) << 40));
    seal_dataset("held");
    assert_fails(train_job(job, NULL), PERCH_ERANGE, "test.npy");

    write_npy("misnamed-npy/trains_idx.npy", ID_VECTOR(0));
    assert_int_equal(unlink(text_of("%s/train_idx.npy", write_graph(&graph, "misnamed-npy"))), 0);
    char *text;
    assert_ok(perch_import(
        &(perch_import_options){sizeof(perch_import_options), "misnamed-npy", "misnamed"}, NULL,
        &text, ERR));
    perch_free(text);
    assert_fails(train_job("dataset: misnamed", NULL), PERCH_EINVAL, "did you mean 'trains'?");
}

TEST(so_are_those_of_every_model_in_batches_and_on_the_whole_graph)
{
    static const char *const models[] = {
        "model: gcn, batch_norm: true", "model: gat, attention_dropout: 0.1",
        "mode: full, batch_norm: true", "model: gat, mode: full, input_dropout: 0.1"};
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        const test_graph graph = random_graph(2, 1500, 6000, 6);
        const char *job = "{threads: %d, policy: %s, loader: {fanout: [3, 3]}, train: {%s, hidden: "
                          "8, epochs: 2}}";
        assert_ok(train_on(text_of(job, 1, "host", models[i]), wrap_graph(&graph), 0, &report));
        const char *course = course_of(report);
        assert_ok(train_on(text_of(job, 3, "file", models[i]), wrap_graph(&graph), 0, &report));
        assert_string_equal(course_of(report), course);
    }
}

TEST(a_key_that_the_model_or_the_mode_has_no_use_for_is_refused_or_warned_of)
{
    assert_fails(run("", "heads: 2"), PERCH_EINVAL, "job.yaml:1",
                 "train.heads needs train.model gat");
    assert_fails(run("", "model: gat, heads: 5"), PERCH_EINVAL, "divided evenly among 5");
    assert_fails(run("", "model: gat, mode: full, decoupled: true, heads: 2"), PERCH_EINVAL,
                 "one head");
    assert_fails(run("", "attention_dropout: 0.1"), PERCH_EINVAL, "needs train.model gat");
    assert_fails(run("", "decoupled: true"), PERCH_EINVAL, "needs train.mode tensor");
    assert_fails(run("", "mode: full, prefetch: 2"), PERCH_EINVAL, "needs train.mode sar");
    assert_fails(run("", "mode: full, evaluation: sampled"), PERCH_EINVAL, "train.evaluation");
    assert_fails(run("", "mode: full, layers: 1, dropout: 0.1"), PERCH_EINVAL, "input_dropout");
    assert_fails(run("", "mode: full, layers: 1"), PERCH_EINVAL, "hidden needs a hidden layer");
    assert_fails(run("", "decayed_layers: 3"), PERCH_EINVAL, "that many layers");
    const shop graph = make_shop(30);
    assert_fails(train_job("train: {model: gcn}", wrap_shop(&graph)), PERCH_EUNSUPPORTED,
                 "one node type");
    assert_fails(train_job("{loader: {weight: weight}, train: {mode: full}}", wrap_shop(&graph)),
                 PERCH_EUNSUPPORTED, "loader.weight", "minibatch");
    assert_fails(
        train_job("{loader: {weight: weight}, train: {evaluation: exact}}", wrap_shop(&graph)),
        PERCH_EINVAL, "can be exact only");
    assert_fails(train_job("{device: cuda, train: {mode: sar}}", wrap_shop(&graph)),
                 PERCH_EUNSUPPORTED, "tensor");
    assert_ok(train_job(
        "{policy: host, loader: {batch_size: 7, fanout: [2]}, train: {mode: full, epochs: 1}}",
        wrap_shop(&graph)));
    assert_contains(recorded(), "no use for", "policy", "loader.batch_size",
                    "loader.fanout (but for its length)");
}

TEST(what_cannot_be_trained_is_refused_with_the_cause)
{
    assert_fails(run("", "hiden: 3"), PERCH_EINVAL, "job.yaml:1", "did you mean 'train.hidden'?");
    assert_fails(run("", "layers: 3"), PERCH_EINVAL, "train.layers is 3", "2 hops");
    assert_fails(run("", "dropout: 1"), PERCH_EINVAL, "train.dropout");
    assert_fails(run("", "model: gin"), PERCH_EINVAL, "train.model", "gcn");
    assert_fails(run("", "labels: z"), PERCH_EINVAL, "training needs labels", "'z'");
    assert_fails(run("", "labels: x, features: y"), PERCH_EUNSUPPORTED, "16 columns");
    const test_graph graph = graph_of(4, "1>0");
    graph.x[1] = NAN;
    assert_fails(train_job("", wrap_graph(&graph)), PERCH_EINVAL, "not finite", "NaN");
    graph.x[1] = 0;
    graph.y[0] = graph.y[2] = -1;
    assert_fails(train_job("", wrap_graph(&graph)), PERCH_EINVAL, "none of the roots has a label");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(losses_are_equal_under_every_policy_thread_count_and_instruction_set),
        cmocka_unit_test(so_are_those_of_typed_graphs_and_links),
        cmocka_unit_test(a_run_that_is_interrupted_and_resumed_is_the_unbroken_run),
        cmocka_unit_test(a_checkpoint_is_never_overwritten_by_accident_or_resumed_wrongly),
        cmocka_unit_test(the_best_epoch_is_kept_and_its_predictions_are_written),
        cmocka_unit_test(no_output_replaces_an_input),
        cmocka_unit_test(held_out_nodes_are_checked_too),
        cmocka_unit_test(so_are_those_of_every_model_in_batches_and_on_the_whole_graph),
        cmocka_unit_test(a_key_that_the_model_or_the_mode_has_no_use_for_is_refused_or_warned_of),
        cmocka_unit_test(what_cannot_be_trained_is_refused_with_the_cause),
    };
    return run_tests_in_scratch(tests);
}
