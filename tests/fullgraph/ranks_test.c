/* Graphs that ranks divide. Each rank checks its own rows against the oracle. */
#include "tests/cluster/rig.h"
#include "tests/fullgraph/trial.h"

#define DGL(name) PERCH_SOURCE_DIR "/tests/runtime/dgl/" name

enum { USERS = 120, ITEMS = 31 };

static market edges;

static int make_parts(void **state)
{
    const int status = enter_scratch_folder(state);
    edges = random_market(USERS, ITEMS, 700);
    scatter(wrap_market(&edges), 3, "parts");
    return status;
}

typedef struct setting {
    const char *folder; /* NULL: each rank wraps all of the edges */
    const char *route;
    const market *edges;
} setting;

static perch_runtime *open_market(const perch_group *group, const setting *given)
{
    return open_on(group,
                   text_of("{" MARKET_LOADER ", threads: 2, cluster: {route: %s}}", given->route),
                   given->folder ? open_folder(given->folder) : wrap_market(given->edges));
}

static void assert_each_user_has_one_rank(perch_runtime *runtime, perch_graph *graph)
{
    int64_t holders[USERS] = {0};
    float x[USERS][2];
    perch_array nodes;
    assert_ok(perch_graph_nodes(graph, "user", &nodes, ERR));
    assert_ok(perch_graph_read(graph, "user/x", x[0], sizeof x, ERR));
    const int64_t *ids = nodes.data;
    for (int64_t row = 0; row < nodes.shape[0]; row++) {
        assert_true(row == 0 || ids[row] > ids[row - 1]);
        assert_near(x[row][1], 2 * (double)ids[row] + 1, 0);
        holders[ids[row]]++;
    }
    assert_ok(perch_all_reduce(runtime, holders, USERS, PERCH_I64, PERCH_COMBINE_SUM, ERR));
    for (size_t user = 0; user < USERS; user++)
        assert_int_equal(holders[user], 1);
}

static void split_by_nodes(const perch_group *group, void *context)
{
    perch_runtime *runtime = open_market(group, context);
    const edge_list looped = with_self_loops(&edges.follows);
    uint64_t digests[3];
    for (int32_t prefetch = 0; prefetch < 3; prefetch++) {
        perch_graph *graph =
            open_graph(runtime, (perch_graph_options){0, PERCH_BY_NODES, prefetch == 1, "weight",
                                                      false, prefetch});
        assert_each_user_has_one_rank(runtime, graph);
        digests[prefetch] =
            assert_answers_all(graph, prefetch == 1 ? &looped : &edges.follows, 6, 2);
        assert_answers_all(graph, &edges.buys, 6, 2);
        perch_graph_close(graph);
    }
    assert_int_equal(digests[0], digests[2]);
    perch_close(runtime);
}

TEST(by_nodes_a_whole_dataset_gives_one_process_s_results)
{
    for (int32_t ranks = 2; ranks <= 4; ranks++)
        run_ranks(ranks, split_by_nodes, &(setting){NULL, "shm", &edges});
}

TEST(so_do_parts_with_fewer_or_as_many_or_more_ranks)
{
    run_ranks(2, split_by_nodes, &(setting){"parts", "shm"});
    run_ranks(3, split_by_nodes, &(setting){"parts", "ucx"});
    run_ranks(4, split_by_nodes, &(setting){"parts", "shm"});
}

static void assert_columns_are_even(perch_runtime *runtime, perch_graph *graph, int64_t width)
{
    const int32_t ranks = perch_runtime_ranks(runtime);
    const int64_t changes = reported(graph, "layout_changes");
    int64_t columns = -reported(graph, "columns");
    trial run = trial_begin(graph, (question){&edges.follows, PERCH_NORMALISED, width, 3});
    assert_ok(trial_forward(&run));
    columns += reported(graph, "columns");
    assert_ok(trial_backward(&run));
    trial_end(&run);
    assert_int_equal(reported(graph, "layout_changes") - changes, 4);
    assert_in_range(columns, width / ranks, (width + ranks - 1) / ranks);
    assert_ok(perch_all_reduce(runtime, &columns, 1, PERCH_I64, PERCH_COMBINE_SUM, ERR));
    assert_int_equal(columns, width);
}

static void split_by_columns(const perch_group *group, void *context)
{
    perch_runtime *runtime = open_market(group, context);
    perch_graph_options options = {.division = PERCH_BY_COLUMNS, .weight = "weight"};
    perch_graph *graph = open_graph(runtime, options);
    assert_each_user_has_one_rank(runtime, graph);
    const int64_t shapes[][2] = {{1, 1}, {2, 2}, {15, 3}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        assert_answers_all(graph, &edges.follows, shapes[i][0], shapes[i][1]);
        assert_columns_are_even(runtime, graph, shapes[i][0]);
    }
    assert_answers_all(graph, &edges.buys, 7, 1);
    perch_graph_close(graph);

    options.chunk_bytes = 20480 + 4096 * group->rank; /* the least counts */
    graph = open_graph(runtime, options);
    const int64_t before = reported(graph, "bytes");
    assert_answers_all(graph, &edges.follows, 46, 2);
    assert_true(reported(graph, "chunks") > reported(graph, "layout_changes"));
    assert_true(reported(graph, "bytes") <= 2 * before + 20480 + 4096);
    perch_graph_close(graph);
    perch_close(runtime);
}

TEST(by_columns_any_width_gives_one_process_s_results_in_even_shares)
{
    run_ranks(2, split_by_columns, &(setting){NULL, "ucx", &edges});
    run_ranks(3, split_by_columns, &(setting){"parts", "shm"});
    run_ranks(4, split_by_columns, &(setting){NULL, "shm", &edges});
}

static void split_both_ways(const perch_group *group, void *context)
{
    const setting *given = context;
    perch_runtime *runtime = open_market(group, given);
    for (perch_division division = PERCH_WHOLE; division <= PERCH_BY_COLUMNS; division++) {
        perch_graph *graph =
            open_graph(runtime, (perch_graph_options){.division = division, .weight = "weight"});
        assert_answers_all(graph, &given->edges->follows, 4, 2);
        assert_answers_all(graph, &given->edges->buys, 4, 2);
        perch_graph_close(graph);
    }
    perch_close(runtime);
}

TEST(ranks_may_outnumber_the_nodes)
{
    const market tiny = random_market(3, 2, 8);
    run_ranks(4, split_both_ways, &(setting){NULL, "shm", &tiny});
}

static void pass_many_rows(const perch_group *group, void *context)
{
    const setting *given = context;
    perch_runtime *runtime = open_market(group, given);
    for (perch_division division = PERCH_BY_NODES; division <= PERCH_BY_COLUMNS; division++) {
        perch_graph *graph = open_graph(runtime, (perch_graph_options){.division = division});
        assert_answers(graph, (question){&given->edges->follows, PERCH_ATTENTION, 256, 1, 2});
        perch_graph_close(graph);
    }
    perch_close(runtime);
}

/* Each rank's nodes are reordered, and its rows take more transfers than a receiver has at once. */
TEST(large_shards_travel_in_pieces)
{
    const market large = random_market(9000, 10, 20000);
    run_ranks(2, pass_many_rows, &(setting){NULL, "shm", &large});
}

static edge_list edges_of_dgl(const char *folder, perch_relation names)
{
    json_t *expected = json_load_file(text_of("%s.expected.json", folder), 0, NULL);
    const json_t *types = json_at(expected, "types");
    const json_t *own = json_at(types, names.type);
    const edge_list list =
        blank_edges(names, (int64_t)json_array_size(json_at(json_at(types, names.from), "owners")),
                    (int64_t)json_array_size(json_at(json_at(types, names.to), "owners")),
                    (int64_t)json_array_size(json_at(own, "sources")));
    const bool has_weights = json_object_get(json_at(own, "tables"), "weight");
    for (int i = 0; i < list.count; i++) {
        list.ends[SOURCE][i] = (int64_t)number_in(own, text_of("sources.%d", i));
        list.ends[DESTINATION][i] = (int64_t)number_in(own, text_of("destinations.%d", i));
        if (has_weights)
            list.weights[i] = (float)number_in(own, text_of("tables.weight.values.%d", i));
    }
    json_decref(expected);
    return list;
}

static void aggregate_dgl_parts(const perch_group *group, void *context)
{
    (void)context;
    const edge_list plain = edges_of_dgl(DGL("plain"), (perch_relation){"edge", "node", "node"});
    const edge_list typed = edges_of_dgl(DGL("typed"), (perch_relation){"lures", "item", "user"});
    perch_runtime *runtime =
        open_on(group, "{dataset: plain, loader: {omit: [edge/weight]}}", NULL);
    for (perch_division division = PERCH_BY_NODES; division <= PERCH_BY_COLUMNS; division++) {
        perch_graph *graph =
            open_graph(runtime, (perch_graph_options){.division = division, .weight = "weight"});
        assert_answers_all(graph, &plain, 4, 2);
        perch_graph_close(graph);
    }
    perch_close(runtime);
    runtime = open_on(group, "{dataset: typed, loader: {roots: user/train}}", NULL);
    perch_graph *graph = open_graph(runtime, (perch_graph_options){.division = PERCH_BY_NODES});
    for (const question *asked = questions_about(&typed, 4, 2); asked->edges; asked++)
        if (asked->reduce != PERCH_WEIGHTED)
            assert_answers(graph, *asked);
    perch_graph_close(graph);
    perch_close(runtime);
}

static void import_to(const char *source, const char *folder)
{
    char *report;
    assert_ok(perch_import(&(perch_import_options){sizeof(perch_import_options), source, folder},
                           NULL, &report, ERR));
    perch_free(report);
}

TEST(parts_that_dgl_made_serve_too)
{
    import_to(DGL("plain"), "plain");
    import_to(DGL("typed"), "typed");
    run_ranks(2, aggregate_dgl_parts, NULL);
    run_ranks(3, aggregate_dgl_parts, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(by_nodes_a_whole_dataset_gives_one_process_s_results),
        cmocka_unit_test(so_do_parts_with_fewer_or_as_many_or_more_ranks),
        cmocka_unit_test(by_columns_any_width_gives_one_process_s_results_in_even_shares),
        cmocka_unit_test(ranks_may_outnumber_the_nodes),
        cmocka_unit_test(large_shards_travel_in_pieces),
        cmocka_unit_test(parts_that_dgl_made_serve_too),
    };
    return cmocka_run_group_tests(tests, make_parts, leave_scratch_folder);
}
