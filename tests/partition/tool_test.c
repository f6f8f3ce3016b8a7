/* `perch partition`: both methods on graphs whose best parts are known, and what is refused. */
#include "base/file.h"
#include "base/mix.h"
#include "dataset/format/walk.h"
#include "dataset/partition/merged_graph.h"
#include "dataset/partition/transpose.h"
#include "tests/partition/parts.h"
#include "tests/support/command.h"
#include "tests/support/kinds.h"

static const char *const methods[] = {"metis", "stream"};

/* Partitions a dataset, and compares every byte of the result with it. */
static const json_t *partition(const char *dataset, const char *flags, const char *output)
{
    const json_t *report = perch_json(text_of("partition %s %s -o %s", dataset, flags, output));
    perch_dataset *whole = open_dataset(dataset);
    assert_divided(whole, output, report);
    perch_dataset_close(whole);
    return report;
}

static void assert_even(const json_t *report)
{
    assert_true(number_in(report, "imbalance.nodes") < 0.1);
    assert_true(number_in(report, "imbalance.edges") < 0.1);
    assert_true(number_in(report, "imbalance.train") < 0.1);
}

TEST(ten_nodes_keep_their_ids_and_their_rows)
{
    test_graph graph = graph_of(10, "0>2 2>4 4>6 6>8 8>0 1>3 3>5 5>7 7>9 9>1");
    graph.width = 2;
    graph.x = test_memory(20, sizeof(float));
    for (int v = 0; v < 10; v++)
        graph.x[2 * (size_t)v] = (float)v;
    import_graph(&graph, "ten");
    for (size_t m = 0; m < COUNT_OF(methods); m++) {
        const char *folder = text_of("ten-%s", methods[m]);
        partition("ten", text_of("--parts 2 --method %s", methods[m]), folder);
        perch_dataset *dataset = open_dataset(folder);
        const uint8_t *owners = dataset->nodes[0].owners.view.data;
        for (size_t part = 0; part < 2; part++) {
            stored_array slice = array_named(&dataset->nodes[0].tables, "x")->slices[part];
            assert_ok(array_open(&slice, ERR));
            assert_in_range(slice.view.shape[0], 4, 6);
            for (size_t v = 0, row = 0; v < 10; v++)
                if (owners[v] == part)
                    assert_int_equal(((const float *)slice.view.data)[2 * row++], v);
            array_unmap(&slice);
        }
        perch_dataset_close(dataset);
    }
}

/* Each user buys items of one of four shelves. No edge leads to a user, so only a method that
 * follows edges backwards can tell where a user belongs. */
static const char *import_shop(const char *folder, const char *flags)
{
    enum { BUYERS = 2000, GOODS = 400, EACH = 8, SHELVES = 4 };
    FILE *edges = fopen(write_text(text_of("%s-csv/user__buys__item.csv", folder), ""), "w");
    fputs("user,item\n", edges);
    for (uint64_t i = 0; i < (uint64_t)BUYERS * EACH; i++)
        fprintf(edges, "%d,%d\n", (int)(i / EACH),
                (int)(mix(1, i) % (GOODS / SHELVES) * SHELVES + mix(2, i / EACH) % SHELVES));
    fclose(edges);
    perch_json(text_of("import %s-csv %s -o %s", folder, flags, folder));
    return folder;
}

TEST(planted_parts_are_found_across_types_and_against_the_edges)
{
    const char *const shops[] = {import_shop("one-way", ""),
                                 import_shop("two-way", "--undirected")};
    for (size_t i = 0; i < 2 * COUNT_OF(methods); i++) {
        const json_t *report = partition(
            shops[i % 2], text_of("--parts 4 --method %s", methods[i / 2]), text_of("shop-%zu", i));
        assert_true(number_in(report, "edge_cut") < (i / 2 ? 0.3 : 0.05)); /* by chance, 0.75 */
        assert_even(report);
    }
}

TEST(the_same_seed_gives_the_same_files)
{
    generate_graph("graph", 3000, 40000, 4);
    for (size_t m = 0; m < COUNT_OF(methods); m++) {
        const char *flags = text_of("--parts 3 --method %s", methods[m]);
        assert_even(partition("graph", text_of("%s --seed 5", flags), "first"));
        perch_json(text_of("partition graph %s --seed 5 --budget 50%% -o again", flags));
        perch_json(text_of("partition graph %s --seed 6 -o other", flags));
        assert_int_equal(run_shell("diff -r first again").status, 0);
        assert_int_equal(run_shell("diff -r first other").status, 1);
        assert_int_equal(run_shell("rm -r first again other").status, 0);
    }
}

TEST(awkward_graphs_fill_every_part_in_silence)
{
    const test_graph star = graph_of(9, "1>0 2>0 3>0 4>0 5>0 6>0 7>0 8>0 0>0 1>0");
    import_graph(&star, "star");
    write_npy("bare-npy/x.npy", matrix_of(PERCH_F32, test_memory(18, sizeof(float)), 9, 2));
    perch_json("import bare-npy --split none -o bare");
    for (size_t i = 0; i < 8; i++) {
        const json_t *report =
            partition(i % 2 ? "star" : "bare",
                      text_of("--parts %d --method %s", i / 2 % 2 ? 9 : 3, methods[i / 4]),
                      text_of("awkward-%zu", i)); /* METIS's complaints would spoil the JSON */
        for (size_t part = 0; part < json_array_size(json_at(report, "parts")); part++)
            assert_true(number_in(report, text_of("parts.%zu.nodes", part)) >= 1);
    }
    assert_contains(run_shell("perch partition star --parts 3 -o hub").errors,
                    "edges are 200% from an even");
    assert_contains(run_shell("perch partition bare --parts 2 --balance train -o no").errors,
                    "no training nodes");
    assert_contains(run_shell("perch partition star --parts 10 -o no").errors, "9 nodes",
                    "10 parts");
}

/* A dense half and a sparse half: even nodes need no cut, and even edges do. */
TEST(only_the_named_loads_are_balanced)
{
    const char *edges = "";
    for (int v = 0; v < 20; v++) {
        edges = text_of("%s %d>%d", edges, 20 + v, 20 + (v + 1) % 20);
        for (int step = 1; step <= 5; step++)
            edges = text_of("%s %d>%d", edges, v, (v + step) % 20);
    }
    const test_graph graph = graph_of(40, edges + 1);
    import_graph(&graph, "halves");
    assert_near(number_in(partition("halves", "--parts 2 --balance nodes", "by-nodes"), "edge_cut"),
                0, 0);
    assert_even(partition("halves", "--parts 2 --balance train,edges,nodes", "by-all"));
}

TEST(streaming_is_chosen_when_metis_cannot_hold_the_graph)
{
    generate_graph("big", 20000, 400000, 2);
    const outcome tight = run_shell("perch partition big --parts 2 --budget 10MiB -o streamed");
    assert_contains(tight.out, "method: stream, because METIS would need", "the budget is 10");
    assert_contains(
        run_shell("perch partition big --parts 2 --budget 10MiB --method metis -o no").errors,
        "METIS would need", "'stream'");
    assert_string_equal(
        text_in(partition(import_follows("follows"), "--parts 2", "roomy"), "method"), "metis");

    assert_true(metis_can_index(&(walked_graph){{100000000}, 1000000000}));
    assert_false(metis_can_index(&(walked_graph){{111059956}, 3231371744}));
    assert_false(metis_can_index(&(walked_graph){{1000000000}, 10}));
}

TEST(lists_are_turned_around_a_window_at_a_time)
{
    const test_graph graph = random_graph(3, 5000, 700000, 1);
    perch_dataset *dataset = wrap_graph(&graph);
    uint64_t *sums = test_memory(graph.nodes, sizeof *sums);
    for (int64_t i = 0; i < graph.edges; i++)
        sums[graph.index[i]] += mix(0, graph.index[graph.edges + i]);
    dataset_builder work;
    edge_type turned;
    assert_ok(builder_begin(&work, "unused", NULL, ERR));
    assert_ok(transpose_lists(&work, dataset, dataset->edges,
                              transpose_bytes(dataset, dataset->edges), &turned, ERR));
    int64_t *offsets = test_memory(graph.nodes + 1, sizeof *offsets);
    uint32_t *ends = test_memory(graph.edges, sizeof *ends);
    assert_ok(array_read(&turned.offsets, 0, array_bytes(&turned.offsets.view), offsets, ERR));
    assert_ok(array_read(&turned.sources, 0, array_bytes(&turned.sources.view), ends, ERR));
    for (int64_t v = 0; v < graph.nodes; v++) {
        for (int64_t at = offsets[v]; at < offsets[v + 1]; at++)
            sums[v] -= mix(0, ends[at]);
        assert_int_equal(sums[v], 0);
    }
    builder_end(&work);
    perch_dataset_close(dataset);
}

static void assert_refused(const char *arguments, int status, const char *words)
{
    const outcome result = run_shell(text_of("perch partition %s", arguments));
    assert_int_equal(result.status, status);
    assert_contains(result.errors, words);
    assert_false(path_exists("no") || path_exists(".no.partial"));
}

TEST(mistakes_are_named_and_leave_nothing)
{
    partition(generate_graph("small", 200, 1000, 4), "--parts 2", "done");
    assert_refused("small -o no", 2, "--parts");
    assert_refused("small --parts 0 -o no", 2, "--parts");
    assert_refused("small --parts 2 --budget lots -o no", 2, "must be a size");
    assert_refused("small --parts 2 --budget 0.00001% -o no", 1, "needs at least");
    assert_refused("small --parts 1 -o no", 1, "share the dataset as it is");
    assert_refused("small --parts 257 -o no", 1, "from 2 to 256");
    assert_refused("small --parts 2 --method metys -o no", 1, "metis");
    assert_refused("small --parts 2 --balance nodes,edge -o no", 1, "cannot balance 'edge'");
    assert_refused("small --parts 2 --budget 1MiB -o no", 1, "needs at least");
    assert_refused("small --parts 2 -o done", 1, "already exists");
    assert_refused("done --parts 3 -o no", 1, "already in 2 parts");
    assert_int_equal(
        run_shell("printf x | dd of=small/node/tables/x.npy bs=1 seek=999 conv=notrunc").status, 0);
    assert_refused("small --parts 2 -o no", 1, "x.npy: damaged");
}

static bool count_down(void *left)
{
    return --*(int *)left < 0;
}

TEST(cancelling_at_any_point_leaves_nothing)
{
    const test_graph graph = random_graph(1, 200, 900, 2);
    const perch_partition_options options = {sizeof options, import_graph(&graph, "patient"),
                                             "late", 2};
    char *report = NULL;
    for (int allowed = 0; !report; allowed += 1 + allowed / 4) {
        int left = allowed;
        const perch_observer observer = {
            .size = sizeof observer, .context = &left, .cancelled = count_down};
        const perch_status status = perch_partition(&options, &observer, &report, ERR);
        assert_int_equal(status, left < 0 ? PERCH_ECANCELLED : PERCH_OK);
        assert_int_equal(path_exists("late"), status == PERCH_OK);
        assert_false(path_exists(".late.partial"));
    }
    perch_free(report);
}

TEST(wrapped_arrays_are_written_in_the_parts_that_the_caller_chose)
{
    const test_graph graph = graph_of(5, "0>1 1>2 4>3 3>0");
    perch_dataset *whole = wrap_graph(&graph);
    perch_array owners = vector_of(PERCH_U8, (uint8_t[]){1, 1, 0, 2, 2}, 5);
    perch_parts_options options = {sizeof options, whole, "chosen", 2, &owners, 1};
    char *text;
    assert_fails(perch_write_parts(&options, NULL, &text, ERR), PERCH_ERANGE, "node 3 ", "part 2");
    options.parts = 3;
    owners.shape[0] = 4;
    assert_fails(perch_write_parts(&options, NULL, &text, ERR), PERCH_EINVAL, "its 5 nodes");
    assert_false(path_exists("chosen"));
    owners.shape[0] = 5;
    assert_ok(perch_write_parts(&options, NULL, &text, ERR));
    const json_t *report = parsed(text);
    assert_near(number_in(report, "edge_cut"), 0.5, 0);
    assert_near(number_in(report, "parts.0.nodes"), 1, 0);
    assert_divided(whole, "chosen", report);
    perch_dataset_close(whole);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ten_nodes_keep_their_ids_and_their_rows),
        cmocka_unit_test(planted_parts_are_found_across_types_and_against_the_edges),
        cmocka_unit_test(the_same_seed_gives_the_same_files),
        cmocka_unit_test(awkward_graphs_fill_every_part_in_silence),
        cmocka_unit_test(only_the_named_loads_are_balanced),
        cmocka_unit_test(streaming_is_chosen_when_metis_cannot_hold_the_graph),
        cmocka_unit_test(lists_are_turned_around_a_window_at_a_time),
        cmocka_unit_test(mistakes_are_named_and_leave_nothing),
        cmocka_unit_test(cancelling_at_any_point_leaves_nothing),
        cmocka_unit_test(wrapped_arrays_are_written_in_the_parts_that_the_caller_chose),
    };
    return run_tests_in_scratch(tests);
}
