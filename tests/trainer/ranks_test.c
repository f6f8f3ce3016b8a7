/* Several ranks that train together, against one process. */
#include "tests/trainer/crew.h"

#include "base/file.h"

#include <math.h>
#include <unistd.h>

static void open_in_group(trainer *self, const perch_group *group, const trial *each)
{
    perch_job *job = job_in(group, each);
    assert_ok(trainer_open(self, job, each->dataset, NULL, NULL, ERR));
    perch_job_free(job);
    assert_in_range(self->net.size + self->net.statistics_size, 1, MOST_WEIGHTS);
}

/* The job's first epoch has a batch of that number, or else this gives NULL. */
static perch_batch *batch_numbered(const trainer *self, int64_t number)
{
    int64_t batches;
    perch_batch *batch = NULL;
    const perch_sample_request request = {sizeof request, .key.batch = number, .split = "train"};
    assert_ok(perch_split_batch_count(self->runtime, "train", &batches, ERR));
    if (number < batches)
        assert_ok(perch_sample(self->runtime, &request, &batch, ERR));
    return batch;
}

static void take_one_step(const perch_group *group, void *context)
{
    const trial *each = context;
    finding *own = &each->found[group->rank];
    trainer self;
    open_in_group(&self, group, each);
    perch_batch *batch = batch_numbered(&self, group->rank);
    assert_ok(trainer_step(&self, batch, &own->total, ERR));
    memcpy(own->gradient, model_values(&self.net, GRADIENT), self.net.size * sizeof(float));
    memcpy(own->weights, model_values(&self.net, WEIGHTS), self.net.size * sizeof(float));
    memcpy(own->weights + self.net.size, model_statistics(&self.net, WEIGHTS),
           self.net.statistics_size * sizeof(float));
    if (batch)
        perch_batch_release(batch, NULL);
    trainer_close(&self);
}

/* Three ranks share two batches, the second of which is short. */
static void check_step(const char *loader, bool normalised)
{
    const shop graph = make_shop(60);
    graph.labels[1] = -1;
    trial each = trial_of(text_of("{threads: 1, policy: host, loader: {fanout: [3, 2], %s}, "
                                  "train: {hidden: 5, batch_norm: %s}}",
                                  loader, normalised ? "true" : "false"),
                          wrap_shop(&graph));
    run_ranks(3, take_one_step, &each);

    trainer alone;
    open_in_group(&alone, NULL, &each);
    double *sum = test_memory(alone.net.size, sizeof *sum);
    loss_totals total = {0};
    for (int64_t number = 0; number < 2; number++) {
        perch_batch *batch = batch_numbered(&alone, number);
        const int64_t before = total.labelled;
        assert_ok(trainer_gradient(&alone, batch, &total, ERR));
        model_remember(&alone.net, WEIGHTS, 1);
        for (size_t i = 0; i < alone.net.size; i++)
            sum[i] += model_values(&alone.net, GRADIENT)[i] * (double)(total.labelled - before);
        perch_batch_release(batch, NULL);
    }
    assert_null(batch_numbered(&alone, 2));
    for (size_t i = 0; i < alone.net.size; i++)
        assert_near(each.found->gradient[i], sum[i] / (double)total.labelled,
                    1e-6 * (1 + fabs(sum[i])));
    for (size_t i = 0; i < alone.net.statistics_size; i++)
        assert_near(each.found->weights[alone.net.size + i],
                    model_statistics(&alone.net, WEIGHTS)[i], 1e-5);
    assert_int_equal(each.found->total.labelled, total.labelled);
    assert_near(each.found->total.loss, total.loss, 1e-9);
    assert_memory_not_equal(each.found->weights, model_values(&alone.net, WEIGHTS),
                            alone.net.size * sizeof(float));
    assert_memory_equal(&each.found[1], each.found, sizeof(finding));
    assert_memory_equal(&each.found[2], each.found, sizeof(finding));
    trainer_close(&alone);
    perch_dataset_close(each.dataset);
}

TEST(a_step_weighs_each_ranks_gradient_by_its_terms_and_leaves_equal_weights)
{
    check_step("batch_size: 30", false);
    check_step("batch_size: 30", true);
    check_step("batch_size: 100, links: buys/train, negatives: 1.5", false);
    check_step("batch_size: 100, links: buys/train, negative_mode: triplet, time: time", false);
}

static void measure(const perch_group *group, void *context)
{
    const trial *each = context;
    finding *own = &each->found[group->ranks == 1 ? MOST_TEST_RANKS - 1 : group->rank];
    trainer self;
    held_out splits[HELD_OUT_SPLITS];
    buffer classes = {0};
    open_in_group(&self, group, each);
    memcpy(model_values(&self.net, BEST_WEIGHTS), model_values(&self.net, WEIGHTS),
           self.net.size * sizeof(float));
    for (split_role role = VALID; role < HELD_OUT_SPLITS; role++)
        assert_ok(held_out_find(&splits[role], &self, role, NULL, ERR));
    assert_ok(evaluate(&self, &splits[VALID], WEIGHTS, true, NULL, &own->valid, ERR));
    if (!self.graph.links) {
        assert_ok(predict_classes(&self, &splits[TEST], NULL, &classes, &own->test, ERR));
        memcpy(own->classes, classes.data, sizeof own->classes);
    }
    buffer_free(&classes);
    held_out_free(&splits[VALID]);
    held_out_free(&splits[TEST]);
    trainer_close(&self);
}

static void check_figures(const char *loader)
{
    const shop graph = make_shop(USERS);
    trial each = trial_of(text_of("{threads: 1, policy: host, loader: {fanout: [3, 2], batch_size: "
                                  "100, %s}, train: {hidden: 5}}",
                                  loader),
                          wrap_shop(&graph));
    run_ranks(3, measure, &each);
    run_ranks(1, measure, &each);
    const finding *alone = &each.found[MOST_TEST_RANKS - 1];
    const metrics valid = each.found->valid;
    assert_near(valid.loss, alone->valid.loss, 1e-12);
    if (isnan(valid.auc)) {
        assert_near(valid.accuracy, alone->valid.accuracy, 0);
        assert_near(each.found->test.accuracy, alone->test.accuracy, 0);
        assert_memory_equal(each.found->classes, alone->classes, sizeof alone->classes);
    } else {
        assert_near(valid.auc, alone->valid.auc, 0);
        assert_near(valid.mrr, alone->valid.mrr, 0);
    }
    assert_memory_equal(&each.found[1], each.found, sizeof(finding));
    assert_memory_equal(&each.found[2], each.found, sizeof(finding));
    perch_dataset_close(each.dataset);
}

TEST(every_rank_gets_the_figures_that_one_process_would)
{
    check_figures("expand: new");
    check_figures("weight: weight");
    check_figures("links: buys/train");
    check_figures("links: buys/train, time: time, time_window: 300");
}

static void assert_same_course(const json_t *found, const json_t *expected)
{
    static const char *const keys[] = {"loss", "valid_loss", "train_accuracy", "valid_accuracy"};
    const size_t epochs = json_array_size(json_at(expected, "epochs"));
    assert_int_equal(json_array_size(json_at(found, "epochs")), epochs);
    for (size_t i = 0; i < epochs * COUNT_OF(keys); i++) {
        const char *path = text_of("epochs.%zu.%s", i / COUNT_OF(keys), keys[i % COUNT_OF(keys)]);
        assert_near(number_in(found, path), number_in(expected, path), 1e-5);
    }
    assert_near(number_in(found, "test_accuracy"), number_in(expected, "test_accuracy"), 0);
}

/* With every neighbour, a batch is the union of any batches that divide its roots. */
static const json_t *trained_on_everything(perch_dataset *dataset, int32_t ranks, int batch_size,
                                           const char *training)
{
    return trained(ranks, trial_of(text_of("{threads: 1, policy: host, loader: {fanout: [-1, -1], "
                                           "batch_size: %d}, train: {hidden: 5, %s}}",
                                           batch_size, training),
                                   dataset));
}

TEST(nine_roots_on_two_ranks_in_batches_of_four_train_as_one_process_in_batches_of_eight)
{
    const shop graph = make_shop(15);
    perch_dataset *dataset = wrap_shop(&graph);
    const json_t *alone = trained_on_everything(dataset, 1, 8, "epochs: 3");
    const json_t *both = trained_on_everything(dataset, 2, 4, "epochs: 3");
    assert_same_course(both, alone);
    assert_near(remainder(9 * number_in(both, "epochs.0.train_accuracy"), 1), 0, 1e-9);
    assert_true(number_in(both, "ranks.1.bytes_sent") > 0);
    assert_near(number_in(alone, "ranks.0.bytes_sent"), 0, 0);
    perch_dataset_close(dataset);
}

TEST(ranks_that_never_get_a_batch_keep_in_step_and_all_stop_early_together)
{
    const shop graph = make_shop(60);
    for (int64_t valid = 36; valid < 48; valid++) /* wrong labels, so that learning does harm */
        graph.labels[valid] = (valid + 1) % TASTES;
    perch_dataset *dataset = wrap_shop(&graph);
    const char *training = "epochs: 40, patience: 1, lr: 0.1";
    const json_t *alone = trained_on_everything(dataset, 1, 36, training);
    assert_true(json_is_true(json_at(alone, "stopped_early")));
    assert_same_course(trained_on_everything(dataset, 4, 20, training), alone);
    perch_dataset_close(dataset);
}

TEST(the_first_rank_alone_writes_files_and_a_resumed_run_is_the_unbroken_run)
{
    const shop graph = make_shop(60);
    const char *job = "{threads: 1, policy: host, loader: {fanout: [3, 2], batch_size: 8}, train: "
                      "{hidden: 5, epochs: 3%s}}";
    perch_dataset *dataset = wrap_shop(&graph);
    const char *unbroken = course_of(trained(2, trial_of(text_of(job, ""), dataset)));

    trial each = trial_of(text_of(job, ", resume: true"), dataset);
    each.has_own_folders = true;
    each.steps_until_cancelled = 4;
    run_ranks(2, train_to_the_end, &each);
    assert_contains(each.found->error.message, "go on from", "run.ckpt");
    each.steps_until_cancelled = 0;
    run_ranks(1, train_to_the_end, &each);
    assert_contains(each.found->error.message, "number of ranks was 2, and is now 1");
    assert_string_equal(course_of(trained(2, each)), unbroken);
    assert_true(path_exists("host0/run.ckpt") && path_exists("host0/classes.npy"));
    assert_int_equal(rmdir("host1"), 0);
    perch_dataset_close(dataset);
}

TEST(a_loss_that_is_not_finite_on_one_rank_stops_all_with_its_batch)
{
    const test_graph graph = graph_of(4, "1>0 3>2");
    graph.x[3] = NAN;
    trial each =
        trial_of("{threads: 1, loader: {batch_size: 1, shuffle: false}, train: {hidden: 2, "
                 "checkpoint: spoilt}}",
                 wrap_graph(&graph));
    run_ranks(2, train_to_the_end, &each);
    assert_contains(each.found[0].error.message, "not finite in epoch 0, batch 1");
    assert_contains(each.found[1].error.message, "not finite in epoch 0, batch 1");
    assert_false(path_exists("spoilt"));
    perch_dataset_close(each.dataset);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_step_weighs_each_ranks_gradient_by_its_terms_and_leaves_equal_weights),
        cmocka_unit_test(every_rank_gets_the_figures_that_one_process_would),
        cmocka_unit_test(
            nine_roots_on_two_ranks_in_batches_of_four_train_as_one_process_in_batches_of_eight),
        cmocka_unit_test(ranks_that_never_get_a_batch_keep_in_step_and_all_stop_early_together),
        cmocka_unit_test(the_first_rank_alone_writes_files_and_a_resumed_run_is_the_unbroken_run),
        cmocka_unit_test(a_loss_that_is_not_finite_on_one_rank_stops_all_with_its_batch),
    };
    return run_tests_in_scratch(tests);
}
