/* Datasets that were edited, or put together wrongly: refusing, accepting and verifying them. */
#include "tests/support/command.h"

#include "base/file.h"
#include "tests/support/mpirun.h"
#include "tests/support/ranks.h"

#include <stdlib.h>

enum { NODES = 200, WIDTH = 4 };

static void shell(const char *line)
{
    const outcome result = run_shell(line);
    assert_string_equal(result.status ? result.errors : "", "");
    assert_int_equal(result.status, 0);
}

static const char *fresh(const char *folder)
{
    if (!path_exists("sound")) {
        generate_graph("sound", NODES, 2000, WIDTH);
        shell("perch partition sound --parts 2 --method stream -o parts");
    }
    shell(text_of("cp -R %s %s", strstr(folder, "parts") ? "parts" : "sound", folder));
    return folder;
}

static perch_status accept(const char *folder, const json_t **report)
{
    char *json;
    TRY(perch_accept(folder, NULL, &json, ERR));
    *report = parsed(json);
    return PERCH_OK;
}

static perch_array zeros(perch_dtype dtype, int64_t rows, int64_t width)
{
    return matrix_of(dtype, test_memory((size_t)(rows * width), sizeof(double)), rows, width);
}

TEST(a_table_of_another_width_and_dtype_is_refused_until_it_is_accepted)
{
    double rows[NODES][3] = {[7] = {1, 2, 3}};
    write_npy(text_of("%s/node/tables/x.npy", fresh("wider")),
              matrix_of(PERCH_F64, rows, NODES, 3));
    assert_fails(try_open("dataset: wider"), PERCH_EFORMAT, "wider/node/tables/x.npy",
                 "`perch verify --accept wider`");
    assert_contains(run_shell("perch verify --accept wider").out, "accepted node/tables/x.npy\n",
                    "wider is whole");
    shell("perch verify wider");
    perch_runtime *runtime = open_job("dataset: wider", NULL);
    assert_ok(perch_gather(runtime, "x", IDS(7), 1, rows[0], sizeof rows[0], ERR));
    assert_memory_equal(rows[0], rows[7], sizeof rows[0]);
    perch_close(runtime);
}

TEST(so_are_an_edited_manifest_a_shorter_split_and_a_new_one)
{
    const json_t *report = NULL;
    shell(text_of(
        "sed -i 's/\"x\":/\"z\":/; s|splits:|&\\n      few: {file: few.npy}|' %s/perch.yaml",
        fresh("renamed")));
    write_npy("renamed/few.npy", ID_VECTOR(5, 6));
    write_npy("renamed/node/splits/train.npy", ID_VECTOR(1, 2, 3));
    assert_ok(accept("renamed", &report));
    assert_int_equal(json_array_size(json_at(report, "accepted")), 2);
    report = perch_json("verify renamed");
    assert_true(number_in(report, "splits.few") == 2 && number_in(report, "splits.train") == 3);
    assert_string_equal(text_in(report, "tables.z.dtype"), "f32");

    shell("sed -i 's/\"z\":/\"x\":/' renamed/perch.yaml");
    assert_contains(run_shell("perch info renamed").errors, "renamed/perch.yaml: damaged",
                    "`perch verify --accept renamed`");
}

TEST(accepting_a_sound_dataset_changes_nothing)
{
    shell("for name in graph shop shop-parts; do cp -R '" PERCH_SOURCE_DIR
          "/tests/released/1/'$name . && perch verify --accept $name && diff -r $name "
          "'" PERCH_SOURCE_DIR "/tests/released/1/'$name || exit 1; done");
}

TEST(what_is_not_a_dataset_is_not_accepted)
{
    const json_t *report = NULL;
    write_npy(text_of("%s/node/splits/test.npy", fresh("wrong")), ID_VECTOR(NODES));
    assert_fails(accept("wrong", &report), PERCH_ERANGE, "test.npy", "is 200");
    write_npy("wrong/node/splits/test.npy", vector_of(PERCH_I32, (int32_t[]){1}, 1));
    assert_fails(accept("wrong", &report), PERCH_EFORMAT, "'test'", "i64");
    write_npy("wrong/node/tables/x.npy", zeros(PERCH_F32, NODES - 1, WIDTH));
    assert_fails(accept("wrong", &report), PERCH_EFORMAT, "'x' has 199 rows");
    shell("sed -i 's/False,/True, /' wrong/node/tables/x.npy");
    assert_fails(accept("wrong", &report), PERCH_EFORMAT, "x.npy", "ascontiguousarray");
    shell("cmp sound/perch.yaml wrong/perch.yaml");
}

TEST(parts_are_accepted_if_they_are_changed_alike)
{
    const json_t *report = NULL;
    const json_t *parts = perch_json(text_of("partition %s --parts 2 -o wide", fresh("whole")));
    const int64_t rows[] = {(int64_t)number_in(parts, "parts.0.nodes"),
                            (int64_t)number_in(parts, "parts.1.nodes")};
    write_npy("wide/part-1/node/tables/x.npy", zeros(PERCH_F16, rows[1], 6));
    assert_fails(accept("wide", &report), PERCH_EFORMAT, "part-1/node/tables/x.npy", "alike");
    write_npy("wide/part-0/node/tables/x.npy", zeros(PERCH_F16, rows[0], 6));
    assert_ok(accept("wide", &report));
    assert_near(number_in(report, "tables.x.shape.1"), 6, 0);
    assert_ok(try_open("dataset: wide"));

    shell("mv wide/part-0 away");
    write_npy("wide/part-1/node/tables/x.npy", zeros(PERCH_F16, rows[1], 6));
    shell("printf '<' | dd of=wide/part-1/node/tables/x.npy bs=1 seek=129 conv=notrunc");
    assert_ok(accept("wide", &report));
    shell("mv away wide/part-0 && perch verify wide");
}

TEST(a_run_does_not_resume_after_its_features_were_rewritten)
{
    const char *train = "perch train rerun --set 'train={checkpoint: run, hidden: 4}' --set ";
    fresh("rerun");
    shell(text_of("%strain.epochs=1", train));
    write_npy("rerun/node/tables/x.npy", zeros(PERCH_F32, NODES, WIDTH));
    const char *resume = text_of("%strain.epochs=2 --set train.resume=true", train);
    assert_contains(run_shell(resume).errors, "x.npy: damaged", "perch verify --accept rerun");
    shell("perch verify --accept rerun");
    const outcome accepted = run_shell(resume);
    assert_int_equal(accepted.status, 1);
    assert_contains(accepted.errors, "dataset");
}

static int cached_estimates(void)
{
    return (int)strtol(run_shell("ls estimates | grep -c estimate").out, NULL, 10);
}

/* The fingerprint does not cover the types' names, which settings go by. */
TEST(estimates_are_not_reused_once_types_have_swapped_names)
{
    const char *plan = "PERCH_CACHE=estimates perch profile swapped -o swapped.yaml "
                       "--set 'loader.fanout={buys: [1], rev_buys: [1], follows: [5]}'";
    shell(text_of("cp -R '" PERCH_SOURCE_DIR "/tests/released/1/shop' swapped && %s", plan));
    const int before = cached_estimates();
    assert_true(before > 0);
    shell(text_of("sed -i 's/\"follows\"/\"T\"/; s/\"buys\"/\"follows\"/; s/\"T\"/\"buys\"/' "
                  "swapped/perch.yaml && perch verify --accept swapped && %s",
                  plan));
    assert_int_equal(cached_estimates(), 2 * before);
}

/* Each rank has a folder of its own, with only its part. The second's has features of the same
 * shape, from an older partition. */
static void deal_with_a_stale_part(void)
{
    if (path_exists("host0"))
        return;
    shell(text_of("cp -R %s host0 && cp -R parts host1 && rm -r host0/part-1 host1/part-0",
                  fresh("stale-parts")));
    write_npy(text_of("%s/node/tables/x.npy", fresh("older")), zeros(PERCH_F32, NODES, WIDTH));
    shell("perch verify --accept older && perch partition older --parts 2 --method stream -o "
          "older-parts && for folder in stale-parts host1; do rm -r $folder/part-1 && "
          "cp -R older-parts/part-1 $folder; done");
}

static void meet_the_stale_part(const perch_group *group, void *context)
{
    (void)context;
    const char *folder = text_of("host%d", group->rank);
    perch_job *job;
    perch_runtime *runtime;
    char *json;
    assert_ok(perch_job_create(&job, ERR));
    assert_ok(perch_job_set(job, "dataset", folder, ERR));
    assert_ok(perch_job_set_group(job, group, ERR));
    assert_fails(perch_open(job, NULL, NULL, &runtime, ERR), PERCH_EFORMAT,
                 "host1/part-1/node/tables/x.npy", "another partition");
    perch_job_free(job);
    assert_fails(perch_verify_in_group(folder, group, NULL, &json, ERR), PERCH_EFORMAT,
                 "host1/part-1/node/tables/x.npy");
    assert_fails(perch_verify_in_group("host0", group, NULL, &json, ERR), PERCH_EIO,
                 "host0/part-1/");
    assert_fails(
        perch_verify_in_group(group->rank ? "older-parts" : "parts", group, NULL, &json, ERR),
        PERCH_EFORMAT, "fingerprint");
    assert_ok(perch_verify_in_group(group->rank ? "parts" : "host0", group, NULL, &json, ERR));
    const json_t *present = json_at(parsed(json), "parts.1.present");
    assert_true(json_is_true(present));
}

TEST(a_part_from_an_older_partition_is_refused_on_every_rank)
{
    deal_with_a_stale_part();
    assert_fails(try_open("dataset: stale-parts"), PERCH_EFORMAT, "part-1/node/tables/x.npy");
    run_ranks(2, meet_the_stale_part, NULL);
}

TEST(verify_under_a_launcher_checks_every_ranks_parts)
{
    if (!HAS_MPI)
        skip_without("MPI");
    deal_with_a_stale_part();
    const char *launch = "ASAN_OPTIONS=detect_leaks=0 " MPIRUN "--mca odls_base_sigkill_timeout 0 "
                         "-n 1 perch verify host0 : -n 1 perch verify";
    const outcome stale = run_shell(text_of("%s host1", launch));
    assert_int_not_equal(stale.status, 0);
    assert_contains(stale.errors, "rank 1", "host1/part-1/node/tables/x.npy: damaged");
    assert_contains(run_shell(text_of("%s parts", launch)).out, "host0 is whole");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_of_another_width_and_dtype_is_refused_until_it_is_accepted),
        cmocka_unit_test(so_are_an_edited_manifest_a_shorter_split_and_a_new_one),
        cmocka_unit_test(accepting_a_sound_dataset_changes_nothing),
        cmocka_unit_test(what_is_not_a_dataset_is_not_accepted),
        cmocka_unit_test(parts_are_accepted_if_they_are_changed_alike),
        cmocka_unit_test(a_run_does_not_resume_after_its_features_were_rewritten),
        cmocka_unit_test(estimates_are_not_reused_once_types_have_swapped_names),
        cmocka_unit_test(a_part_from_an_older_partition_is_refused_on_every_rank),
        cmocka_unit_test(verify_under_a_launcher_checks_every_ranks_parts),
    };
    return run_tests_in_scratch(tests);
}
