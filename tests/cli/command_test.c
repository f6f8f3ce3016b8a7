#include "tests/support/command.h"
#include "tests/support/policies.h"

#include "base/file.h"
#include "base/npy.h"

#include <zip.h>

static void assert_exits(const char *line, int status, const char *message)
{
    const outcome result = run_shell(line);
    assert_contains(status ? result.errors : result.out, message);
    assert_int_equal(result.status, status);
    if (status)
        assert_string_equal(result.out, "");
    if (status == 1)
        assert_ptr_equal(strchr(result.errors, '\n'), strchr(result.errors, '\0') - 1);
}

TEST(each_command_reports_for_people_and_as_json)
{
    assert_exits("perch generate -o graph --nodes 2000 --features 8", 0,
                 "2,000 nodes, 40,000 edges");
    assert_exits("perch verify graph", 0, "is whole");
    assert_exits("perch topo", 0, "CPUs");
    assert_exits("perch plan graph", 0, "no hotness was needed");
    assert_exits("perch sample graph", 0, "digest");
    assert_exits("perch bench graph --batches 2", 0, "per batch");
    assert_exits("perch train graph --set train.epochs=1", 0, "test accuracy");
    assert_exits("perch help import", 0, "--undirected");
    assert_exits("perch --version", 0, perch_version());

    assert_near(number_in(perch_json("info graph"), "tables.x.shape.1"), 8, 0);
    assert_true(json_is_array(json_at(perch_json("topo"), "numa_nodes")));
    const json_t *plan = perch_json("plan graph --set policy=file");
    assert_true(number_in(plan, "memories.0.used") < number_in(plan, "memories.0.capacity"));
    assert_near(number_in(plan, "predicted.share.file"), 1, 0);
    const json_t *trained = perch_json("train graph --set 'train={epochs: 2, predictions: p.csv}'");
    assert_true(number_in(trained, "epochs.1.loss") < number_in(trained, "epochs.0.loss"));
    assert_true(number_in(trained, "ranks.0.peak_rss_bytes") > 0);
    assert_exits("head -n 1 p.csv; wc -l <p.csv", 0, "node,class\n2001");
}

TEST(every_stage_can_be_benchmarked)
{
    const char *const stages[] = {"sample", "gather", "load", "train"};
    for (size_t i = 0; i < COUNT_OF(stages); i++) {
        const json_t *figures =
            perch_json(text_of("bench graph --stage %s --batches 2 --set policy=file", stages[i]));
        assert_true(number_in(figures, "seconds_per_batch") > 0 &&
                    number_in(figures, "startup_seconds") > 0);
        assert_true(number_in(figures, "edges_per_batch") > number_in(figures, "nodes_per_batch"));
        assert_near(number_in(figures, "share.file"), i > 0, 0);
    }
}

TEST(wrong_usage_exits_with_2)
{
    assert_exits("perch", 2, "usage");
    assert_exits("perch trian graph", 2, "did you mean 'train'?");
    assert_exits("perch sample graph --batchs 2", 2, "did you mean '--batches'?");
    assert_exits("perch sample graph --batches none", 2, "whole number");
    assert_exits("perch sample graph --rank 2/2", 2, "--rank");
    assert_exits("perch sample graph --start 3", 2, "--start");
    assert_exits("perch sample graph --set seed", 2, "KEY=VALUE");
    assert_exits("perch bench graph --stage laod", 2, "'load'");
    assert_exits("perch import graph", 2, "-o DATASET is missing");
    assert_exits("perch info graph graph", 2, "unexpected");
}

TEST(bad_input_exits_with_1_and_one_line)
{
    assert_exits("perch info nowhere", 1, "nowhere");
    assert_exits("perch generate -o graph", 1, "already exists");
    assert_exits("perch plan graph --set loader.fanot=[1]", 1, "did you mean 'loader.fanout'?");
    assert_exits("perch plan graph --set train.epoch=1", 1, "did you mean 'train.epochs'?");
    assert_exits("perch sample graph --set budget.host=10kB", 1, "over budget");
    assert_exits(text_of("perch train graph --set policy=%s", policy_of("error('no')")), 1,
                 "policy.lua:2: no");
    assert_exits("echo 'dataset: graph' >j.yaml; perch profile j.yaml -o j.yaml", 1,
                 "not a profile");
    assert_exits("perch info graph >/dev/full", 1, "cannot write");
    assert_exits("ulimit -f 20; perch generate -o cramped", 1, "cannot write");
    assert_false(path_exists("cramped") || path_exists(".cramped.partial"));
}

TEST(digests_are_the_same_in_every_process_and_from_any_start)
{
    const char *sample = "sample graph --set loader.batch_size=100";
    const json_t *whole = perch_json(text_of("%s --batches 8", sample));
    const json_t *later =
        perch_json(text_of("%s --batches 2 --start 0:3 --set threads=8 --set policy=file", sample));
    const json_t *rank = perch_json(text_of("%s --batches 3 --rank 1/2 -o saved", sample));
    assert_string_equal(text_in(later, "digests.1"), text_in(whole, "digests.4"));
    assert_string_equal(text_in(rank, "digests.2"), text_in(whole, "digests.5"));
    assert_string_not_equal(text_in(whole, "digests.0"), text_in(whole, "digests.4"));
}

TEST(saved_batches_hold_their_arrays_under_the_usual_names)
{
    const test_graph graph = graph_of(3, "0>1 1>2 2>0");
    perch_json(text_of("sample %s -o batches --set 'loader={shuffle: false, fanout: [1]}'",
                       import_graph(&graph, "ring")));
    const char *const names[] = {
        "n_id", "edge_index", "e_id", "num_sampled_nodes", "num_sampled_edges", "y"};
    const perch_array expected[] = {ID_VECTOR(0, 2, 1), matrix_of(PERCH_I64, IDS(1, 2, 0, 1), 2, 2),
                                    ID_VECTOR(2, 1),    ID_VECTOR(2, 1),
                                    ID_VECTOR(2),       ID_VECTOR(0, 2, 1)};
    zip_t *archive = zip_open("batches/batch-000000.npz", ZIP_RDONLY, NULL);
    assert_int_equal(zip_get_num_entries(archive, 0), COUNT_OF(names) + 1);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char found[256];
        char header[NPY_HEADER_BYTES];
        zip_file_t *member = zip_fopen(archive, text_of("%s.npy", names[i]), 0);
        assert_int_equal(zip_fread(member, found, sizeof found),
                         sizeof header + array_bytes(&expected[i]));
        npy_format_header(&expected[i], header);
        assert_memory_equal(found, header, sizeof header);
        assert_memory_equal(found + sizeof header, expected[i].data, array_bytes(&expected[i]));
        zip_fclose(member);
    }
    zip_discard(archive);
}

TEST(training_on_held_out_nodes_gets_a_warning)
{
    const char *line = "perch train graph -q --set train.epochs=1";
    assert_string_equal(run_shell(line).errors, "");
    assert_contains(run_shell(text_of("%s --set loader.roots=all", line)).errors,
                    "warning: the test nodes are trained on, so there is no test accuracy");
}

TEST(a_terminal_gets_a_progress_bar_and_a_pipe_does_not)
{
    const char *training = "perch train graph --set train.epochs=1";
    assert_null(strchr(run_shell(training).errors, '\r'));
    assert_contains(run_shell(text_of("TERM=xterm script -qec '%s' /dev/null", training)).out, "[#",
                    "%\033[K");
}

TEST(a_printed_policy_plans_as_the_built_in_does)
{
    assert_exits("perch policy", 0, "p2p_clique_replicate");
    assert_exits("perch policy --definitions", 0, "---@class perch.Plan");
    assert_exits("perch policy atuo", 1, "did you mean 'auto'?");
    assert_int_equal(run_shell("perch policy auto >mine.lua").status, 0);
    const char *plan = "plan graph --machine " PERCH_SOURCE_DIR
                       "/configs/machines/dgx1-v100.yaml --set policy_options.cache=5%";
    const json_t *built_in = perch_json(plan);
    const json_t *copy = perch_json(text_of("%s --set policy=mine.lua", plan));
    assert_true(json_equal(json_at(copy, "memories"), json_at(built_in, "memories")));
    assert_true(json_equal(json_at(copy, "predicted"), json_at(built_in, "predicted")));
}

TEST(three_relations_give_the_same_batches_in_fresh_processes_of_any_thread_count)
{
    const char *sample = "sample '" PERCH_SOURCE_DIR "/tests/released/1/shop' --batches 2 "
                         "--set 'loader={roots: user/all, batch_size: 4, fanout: [2, 2]}'";
    const json_t *first = perch_json(text_of("%s --set threads=1", sample));
    assert_true(json_equal(perch_json(text_of("%s --set threads=2", sample)), first));
    assert_true(json_equal(perch_json(text_of("%s --set threads=8", sample)), first));
    assert_string_not_equal(text_in(perch_json(text_of("%s --start 1:0", sample)), "digests.0"),
                            text_in(first, "digests.0"));
    assert_string_not_equal(text_in(perch_json(text_of("%s --rank 1/2", sample)), "digests.0"),
                            text_in(first, "digests.0"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_command_reports_for_people_and_as_json),
        cmocka_unit_test(every_stage_can_be_benchmarked),
        cmocka_unit_test(wrong_usage_exits_with_2),
        cmocka_unit_test(bad_input_exits_with_1_and_one_line),
        cmocka_unit_test(digests_are_the_same_in_every_process_and_from_any_start),
        cmocka_unit_test(saved_batches_hold_their_arrays_under_the_usual_names),
        cmocka_unit_test(training_on_held_out_nodes_gets_a_warning),
        cmocka_unit_test(a_terminal_gets_a_progress_bar_and_a_pipe_does_not),
        cmocka_unit_test(a_printed_policy_plans_as_the_built_in_does),
        cmocka_unit_test(
            three_relations_give_the_same_batches_in_fresh_processes_of_any_thread_count),
    };
    return run_tests_in_scratch(tests);
}
