/* Batch normalisation's running statistics. */
#include "tests/trainer/shop.h"

#include "trainer/model/pass.h"

#include <math.h>

static const json_t *report;

static perch_batch *run_on(trainer *self, perch_array roots)
{
    perch_batch *batch = sample_roots(self->runtime, roots, (perch_key){0});
    assert_ok(forward_pass(&(model_pass){self, batch}, ERR));
    return batch;
}

TEST(a_root_has_the_same_result_in_any_batch_and_on_the_whole_graph)
{
    static const char *const models[] = {"sage", "gcn", "gat"};
    const test_graph graph = random_graph(5, 200, 900, 4);
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        trainer self;
        open_trainer(&self, wrap_graph(&graph),
                     text_of("{loader: {fanout: [-1, -1]}, train: {model: %s, hidden: 8, "
                             "batch_norm: true}}",
                             models[i]));
        perch_batch *batch = first_batch(&self, "train");
        assert_ok(trainer_step(&self, batch, &(loss_totals){0}, ERR));
        perch_batch_release(batch, NULL);
        float expected[3];
        assert_ok(forward_pass(&(model_pass){&self}, ERR));
        memcpy(expected, rows_at(&output_layer(&self)->out, 7, 3), sizeof expected);
        for (int64_t roots = 1; roots <= 4; roots += 3) {
            batch = run_on(&self, vector_of(PERCH_I64, IDS(7, 50, 100, 150), roots));
            for (size_t class = 0; class < 3; class ++)
                assert_near(rows_at(&output_layer(&self)->out, 0, 3)[class], expected[class], 1e-4);
            perch_batch_release(batch, NULL);
        }
        trainer_close(&self);
    }
}

static backend cpu = {&cpu_operations};

static void step_on(float *running, const float *values, int64_t rows)
{
    batch_norm norm = {1, .sums = {(double[3]){0}}, .vectors = {(float[NORM_VECTORS]){0}}};
    double seen[3];
    cpu.ops->norm->measure((tile){cpu.ops, &cpu, 0, rows, .sums = norm.sums.data}, &norm, values);
    cpu.ops->norm->settle(&norm, seen);
    cpu.ops->norm->remember(tile_of(&cpu, 1), seen, 0.9, running);
}

TEST(the_statistics_start_at_the_first_batchs_and_come_to_move_by_a_tenth)
{
    float running[3] = {0};
    step_on(running, (const float[]){100}, 1);
    step_on(running, (const float[]){1, 3}, 2);
    assert_near(running[0], 2, 1e-6);
    assert_near(running[1], 2, 1e-6);
    for (int step = 0; step < 200; step++)
        step_on(running, (const float[]){1, 3}, 2);
    step_on(running, (const float[]){10, 14}, 2);
    assert_near(running[0], 0.9 * 2 + 0.1 * 12, 1e-5);
    assert_near(running[1], 0.9 * 2 + 0.1 * 8, 1e-5);

    batch_norm norm = {1, .vectors = {(float[NORM_VECTORS]){0}}};
    float out;
    cpu.ops->norm->recall(&norm, running);
    cpu.ops->norm->apply(tile_of(&cpu, 1), &norm, (const float[]){0.5F, 2}, (const float[]){4},
                         &out);
    assert_near(out, 0.5 + 2 * (4 - 3) / sqrt(2.6), 1e-4);
}

/* Features far from zero make stale statistics, or initial ones, useless. */
static perch_status run(int steps, const char *keys)
{
    const shop graph = make_shop(600);
    for (int64_t i = 0; i < graph.counts[1] * ITEM_WIDTH; i++)
        graph.features[1][i] += 1;
    return train_on(text_of("{loader: {fanout: [5, 5], batch_size: 120}, train: {hidden: 16, lr: "
                            "0.02, dropout: 0.1, batch_norm: true, %s}}",
                            keys),
                    wrap_shop(&graph), steps, &report);
}

TEST(a_run_of_a_few_steps_evaluates_well)
{
    static const char *const runs[] = {"epochs: 4", "epochs: 4, evaluation: sampled",
                                       "epochs: 12, mode: full"};
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        assert_ok(run(0, runs[i]));
        const size_t last = json_array_size(json_at(report, "epochs")) - 1;
        const double trained = number_in(report, text_of("epochs.%zu.train_accuracy", last));
        assert_true(trained > 0.7);
        assert_true(number_in(report, text_of("epochs.%zu.valid_accuracy", last)) > trained - 0.05);
    }
}

TEST(the_statistics_are_kept_with_the_best_weights_and_in_checkpoints)
{
    assert_ok(run(0, "epochs: 3"));
    const char *unbroken = course_of(report);
    const char *resuming = "epochs: 3, checkpoint: run.ckpt, resume: true";
    assert_fails(run(5, resuming), PERCH_ECANCELLED, "run.ckpt");
    for (int again = 0; again < 2; again++) { /* the second only tests the best weights */
        assert_ok(run(0, resuming));
        assert_string_equal(course_of(report), unbroken);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_root_has_the_same_result_in_any_batch_and_on_the_whole_graph),
        cmocka_unit_test(the_statistics_start_at_the_first_batchs_and_come_to_move_by_a_tenth),
        cmocka_unit_test(a_run_of_a_few_steps_evaluates_well),
        cmocka_unit_test(the_statistics_are_kept_with_the_best_weights_and_in_checkpoints),
    };
    return run_tests_in_scratch(tests);
}
