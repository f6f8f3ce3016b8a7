/* The files of earlier releases still open, hold what they held, and can be trained on. */
#include "tests/support/command.h"

#include <math.h>

static const char *take_copy(void)
{
    assert_int_equal(
        run_shell("rm -rf 1 && cp -R '" PERCH_SOURCE_DIR "/tests/released/1' .").status, 0);
    return "1";
}

TEST(datasets_verify_and_keep_their_fingerprints)
{
    const char *const datasets[][2] = {{"graph", "892102858d4fd8b0"},
                                       {"nanoseconds", "48b14aad4e617d7b"},
                                       {"shop", "506f59b717ba4e27"},
                                       {"shop-parts", "7e882c98615c9ce3"}};
    const char *folder = take_copy();
    for (size_t i = 0; i < COUNT_OF(datasets); i++)
        assert_string_equal(
            text_in(perch_json(text_of("verify %s/%s", folder, datasets[i][0])), "fingerprint"),
            datasets[i][1]);
}

/* The values are those of the line "ud,0.453125,0.125,paid,train" of users.csv, and so on. */
static void assert_shop(const char *folder)
{
    perch_runtime *runtime = open_job(text_of("{dataset: %s, device: cpu}", folder), NULL);
    const perch_dataset *shop = perch_runtime_dataset(runtime);
    int64_t user;
    int64_t item;
    int64_t label;
    float row[3];
    const char *class;
    assert_ok(perch_dataset_find_node(shop, "user", &(perch_original){.text = "ud"}, &user, ERR));
    assert_ok(perch_dataset_find_node(shop, "item", &(perch_original){.number = 205}, &item, ERR));
    assert_ok(perch_gather(runtime, "user/x", &user, 1, row, sizeof row, ERR));
    assert_memory_equal(row, ((float[]){0.453125F, 0.125F}), 2 * sizeof *row);
    assert_ok(perch_gather(runtime, "item/x", &item, 1, row, sizeof row, ERR));
    assert_memory_equal(row, ((float[]){0.25F, 0.5F, 1.25F}), sizeof row);
    assert_ok(perch_gather(runtime, "user/y", &user, 1, &label, sizeof label, ERR));
    assert_ok(perch_dataset_class_name(shop, "user", "y", label, &class, ERR));
    assert_string_equal(class, "paid");
    perch_close(runtime);
}

TEST(rows_come_back_under_their_original_ids)
{
    const char *folder = take_copy();
    assert_shop(text_of("%s/shop", folder));
    assert_shop(text_of("%s/shop-parts", folder));
}

static const char *first_digest(const char *job)
{
    return text_in(perch_json(text_of("sample %s --batches 1", job)), "digests.0");
}

TEST(jobs_train_on_the_same_batches)
{
    const char *folder = take_copy();
    assert_string_equal(first_digest(text_of("%s/nodes.yaml", folder)), "c619a6af3fadfe8a");
    assert_string_equal(first_digest(text_of("%s/links.yaml", folder)), "6424dfef4382fa14");
}

/* Another processor's BLAS may round otherwise. */
TEST(checkpoints_go_on_as_an_unbroken_run_does)
{
    const char *const jobs[] = {"nodes", "links", "whole"};
    const char *folder = take_copy();
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        const char *train = text_of("train %s/%s.yaml --set train.epochs=3", folder, jobs[i]);
        const double unbroken = number_in(
            perch_json(text_of("%s --set train.checkpoint=%s", train, jobs[i])), "epochs.2.loss");
        const outcome resumed = run_shell(text_of("perch %s --json", train));
        assert_contains(resumed.errors, "resum");
        assert_null(strstr(resumed.errors, "epoch   0"));
        assert_near(number_in(parsed(strdup(resumed.out)), "epochs.2.loss"), unbroken, 1e-4);
    }
}

/* Resumes a copy of a folder's job, whose checkpoint is from the middle of an epoch. */
static const json_t *resumed(const char *folder, const char *job, const char *more)
{
    assert_int_equal(
        run_shell(text_of("from='" PERCH_SOURCE_DIR "/tests/released'; rm -rf jobs 1-training && "
                          "cp -R \"$from/%s\" jobs && cp -R \"$from/1-training\" .",
                          folder))
            .status,
        0);
    const outcome run = run_shell(text_of("perch train jobs/%s.yaml %s --json", job, more));
    assert_contains(run.errors, "resuming at epoch 3, batch 2");
    return parsed(strdup(run.out));
}

/* The figures are those of the release's own unbroken runs. */
TEST(a_model_with_outputs_for_the_gaps_in_its_labels_keeps_them)
{
    const json_t *report = resumed("1-training", "gaps", "--set train.epochs=4");
    assert_near(number_in(report, "epochs.1.valid_loss"), 1.05370323557129, 1e-12);
    assert_near(number_in(report, "epochs.3.loss"), 0.939348443731557, 1e-4);
    report = perch_json("train jobs/gaps.yaml --set train.predictions=p.csv");
    assert_near(number_in(report, "epochs.4.valid_loss"), 0.911441204494158, 1e-4);
    assert_near(number_in(report, "test_accuracy"), 4.0 / 6, 1e-9);
    assert_near(number_in(report, "best_epoch"), 3, 0);
    assert_string_equal(run_shell("cut -d, -f2 p.csv | LC_ALL=C sort -u").out, "1\n2\n5\nclass\n");
}

TEST(batch_normalisation_gets_running_statistics)
{
    const json_t *report = resumed("1-training", "norm", "");
    assert_near(number_in(report, "epochs.4.loss"), 0.161331763369963, 1e-4);
    assert_true(json_is_null(json_at(report, "epochs.1.valid_accuracy")));
    report = resumed("1-training", "norm", "--set train.epochs=3"); /* no step is left to take */
    assert_near(number_in(report, "valid_accuracy"), 1, 0);
    assert_near(number_in(report, "epochs.2.valid_loss"), 0.0775492551757431, 0.03);
}

/* Its best epoch was the first, so a patience of 2 would have run out. */
TEST(figures_that_were_measured_otherwise_are_not_compared)
{
    const json_t *report = resumed("1-training", "links", "--set train.patience=2");
    assert_near(number_in(report, "epochs.4.loss"), 0.764003154177661, 1e-4);
    assert_true(fabs(number_in(report, "epochs.0.valid_loss") - 1.25577737537232) > 1e-3);
    assert_true(json_is_null(json_at(report, "epochs.2.valid_auc")));
    const double auc = number_in(report, "test_auc");
    assert_near(number_in(perch_json("train jobs/links.yaml"), "test_auc"), auc, 0);
}

TEST(checkpoints_of_version_2_go_on_as_an_unbroken_run_does)
{
    static const char *const jobs[] = {"norm", "links"};
    static const char *const figures[] = {"epochs.2.valid_loss", "epochs.3.valid_loss",
                                          "epochs.4.loss"};
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        const json_t *report = resumed("2", jobs[i], "");
        const json_t *unbroken =
            perch_json(text_of("train jobs/%s.yaml --set train.checkpoint=jobs/new", jobs[i]));
        for (size_t k = 0; k < COUNT_OF(figures); k++)
            assert_near(number_in(report, figures[k]), number_in(unbroken, figures[k]), 1e-4);
    }
}

TEST(a_profile_plans_on_a_machine_file)
{
    const char *folder = take_copy();
    const json_t *plan =
        perch_json(text_of("plan %s/graph.profile --machine %s/machine.yaml", folder, folder));
    assert_near(number_in(plan, "predicted.share.gpu"), 1, 1e-9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(datasets_verify_and_keep_their_fingerprints),
        cmocka_unit_test(rows_come_back_under_their_original_ids),
        cmocka_unit_test(jobs_train_on_the_same_batches),
        cmocka_unit_test(checkpoints_go_on_as_an_unbroken_run_does),
        cmocka_unit_test(a_model_with_outputs_for_the_gaps_in_its_labels_keeps_them),
        cmocka_unit_test(batch_normalisation_gets_running_statistics),
        cmocka_unit_test(figures_that_were_measured_otherwise_are_not_compared),
        cmocka_unit_test(checkpoints_of_version_2_go_on_as_an_unbroken_run_does),
        cmocka_unit_test(a_profile_plans_on_a_machine_file),
    };
    return run_tests_in_scratch(tests);
}
