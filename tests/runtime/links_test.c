/* Links as roots: their negatives, and what must not leak. */
#include "tests/support/kinds.h"
#include "tests/support/small.h"

static perch_batch *first_batch(const char *loader, perch_dataset *dataset)
{
    perch_batch *batch;
    assert_ok(try_first_batch(loader, dataset, &batch));
    return batch;
}

static const char *first_edges(const char *loader, perch_dataset *dataset)
{
    perch_batch *batch = first_batch(loader, dataset);
    const char *edges = edges_in(batch, NULL, NULL, NULL);
    perch_batch_release(batch, NULL);
    return edges;
}

/* The global id of one end of a binary batch's pair. */
static int64_t end_of(const perch_batch *batch, const char *type, int end, int64_t pair)
{
    const perch_array *index = perch_batch_array(batch, NULL, "edge_label_index");
    const int64_t *nodes = perch_batch_array(batch, type, "n_id")->data;
    return nodes[((const int64_t *)index->data)[end * index->shape[1] + pair]];
}

#define TRIANGLE "0>1 1>0 1>2 2>1 2>0 0>2"

TEST(a_link_and_its_reverse_are_in_no_hop)
{
    const char *link = "links: all, batch_size: 1";
    assert_string_equal(
        first_edges(text_of("%s, fanout: [-1, -1]", link), small_graph(3, TRIANGLE)),
        "2>0 2>1 1>2 0>2");
    assert_string_equal(first_edges(text_of("%s, fanout: [-1], exclude_links: false", link),
                                    small_graph(3, TRIANGLE)),
                        "1>0 2>0 0>1 2>1");
    const char *const others[] = {"fanout: [1, 1, 1], expand: all",
                                  "fanout: [-1, -1, -1], disjoint: true",
                                  "fanout: [-1], subgraph: induced",
                                  "fanout: [9, 9], replace: true, subgraph: bidirectional"};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        const char *edges =
            first_edges(text_of("%s, %s", link, others[i]), small_graph(3, TRIANGLE));
        assert_true(*edges && !strstr(edges, "0>1") && !strstr(edges, "1>0"));
    }
}

static perch_dataset *shop(const char *reverse)
{
    perch_dataset *dataset;
    const perch_array bought = matrix_of(PERCH_I64, IDS(0, 0, 1, 1, 0, 1), 2, 3);
    const perch_array seen = matrix_of(PERCH_I64, IDS(0, 1, 7, 1, 1, 2), 2, 3);
    const perch_array back = matrix_of(PERCH_I64, IDS(0, 1, 1, 0, 1, 0), 2, 3);
    assert_ok(perch_dataset_create(&dataset, ERR));
    assert_ok(perch_dataset_add_nodes(dataset, "user", 50, ERR));
    assert_ok(perch_dataset_add_nodes(dataset, "item", 3, ERR));
    assert_ok(perch_dataset_add_edges(dataset, &(perch_relation){"buys", "user", "item"}, &bought,
                                      !reverse, ERR));
    assert_ok(perch_dataset_add_edges(dataset, &(perch_relation){"views", "user", "item"}, &seen,
                                      false, ERR));
    if (reverse)
        assert_ok(perch_dataset_add_edges(dataset, &(perch_relation){reverse, "item", "user"},
                                          &back, false, ERR));
    return dataset;
}

TEST(exclusion_reaches_the_reverse_type_and_no_other)
{
    const char *const given[] = {NULL, "rev_buys", "sold_to"};
    for (size_t i = 0; i < COUNT_OF(given); i++) {
        perch_batch *batch =
            first_batch("links: buys/all, batch_size: 1, fanout: [-1]", shop(given[i]));
        assert_string_equal(edges_in(batch, "buys", "user", "item"), "1>1");
        assert_string_equal(edges_in(batch, "views", "user", "item"), "0>1 1>1");
        assert_string_equal(edges_in(batch, i == 2 ? given[i] : "rev_buys", "item", "user"), "0>0");
        perch_batch_release(batch, NULL);
    }
}

TEST(roots_are_sorted_and_the_label_index_leads_back)
{
    perch_dataset *dataset =
        with_table(small_graph(9, "7>2 2>5 7>5"), "edge", "stars", ID_VECTOR(4, 0, 2));
    perch_batch *batch = first_batch("links: all, fanout: [], link_labels: stars", dataset);
    assert_batch(batch, "n_id", 2, 5, 7);
    assert_batch(batch, "input_id", 0, 1, 2);
    assert_memory_equal(ids_of(batch, "edge_label_index"), IDS(2, 0, 2, 0, 1, 1),
                        6 * sizeof(int64_t));
    assert_memory_equal(perch_batch_array(batch, NULL, "edge_label")->data, ((float[]){4, 0, 2}),
                        3 * sizeof(float));
    perch_batch_release(batch, NULL);

    dataset = with_table(small_graph(9, "7>2 2>5 7>5"), "edge", "stars", ID_VECTOR(4, 0, 2));
    batch = first_batch(
        "links: all, fanout: [], link_labels: stars, negatives: 0.5, disjoint: true", dataset);
    assert_batch(batch, "batch", 0, 1, 2, 0, 1, 0, 1, 2, 0, 1);
    assert_true(end_of(batch, NULL, 0, 1) == 2 && end_of(batch, NULL, 1, 1) == 5);
    assert_memory_equal(perch_batch_array(batch, NULL, "edge_label")->data,
                        ((float[]){5, 1, 3, 0, 0}), 5 * sizeof(float));
    perch_batch_release(batch, NULL);
}

TEST(an_added_reverse_is_no_link_and_a_link_keeps_its_direction)
{
    perch_dataset *dataset;
    const perch_array index = matrix_of(PERCH_I64, IDS(3, 0, 1, 2), 2, 2);
    assert_ok(perch_dataset_create(&dataset, ERR));
    assert_ok(perch_dataset_add_nodes(dataset, NULL, 4, ERR));
    assert_ok(perch_dataset_add_edges(dataset, NULL, &index, true, ERR));
    perch_batch *batch = first_batch("links: all", dataset);
    assert_batch(batch, "input_id", 0, 1);
    assert_true(end_of(batch, NULL, 0, 0) == 3 && end_of(batch, NULL, 1, 0) == 1);
    assert_true(end_of(batch, NULL, 0, 1) == 0 && end_of(batch, NULL, 1, 1) == 2);
    perch_batch_release(batch, NULL);
}

TEST(negatives_are_uniform_over_the_right_types)
{
    enum { EACH = 5000 };
    perch_batch *batch =
        first_batch(text_of("links: buys/all, fanout: [], negatives: %d", EACH), shop(NULL));
    int counts[50 * 3] = {0};
    double chi_square = 0;
    for (int64_t i = 3; i < 3 + 3 * EACH; i++) {
        assert_true(end_of(batch, "user", 0, i) < 50 && end_of(batch, "item", 1, i) < 3);
        counts[3 * end_of(batch, "user", 0, i) + end_of(batch, "item", 1, i)]++;
    }
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        chi_square += (counts[i] - 100.0) * (counts[i] - 100.0) / 100;
    assert_true(chi_square < 208); /* the 99.9th percentile */
    perch_batch_release(batch, NULL);
}

/* How often each node is a negative of the first link. */
static void count_negatives(const char *keys, perch_dataset *dataset, int counts[6])
{
    perch_batch *batch = first_batch(
        text_of("links: all, fanout: [], negative_mode: triplet, negatives: 1000, %s", keys),
        dataset);
    const int64_t *nodes = ids_of(batch, "n_id");
    assert_int_equal(perch_batch_array(batch, NULL, "dst_neg_index")->shape[1], 1000);
    assert_true(nodes[ids_of(batch, "src_index")[0]] == 0 &&
                nodes[ids_of(batch, "dst_pos_index")[0]] == 1);
    memset(counts, 0, 6 * sizeof *counts);
    for (int i = 0; i < 1000; i++)
        counts[nodes[ids_of(batch, "dst_neg_index")[i]]]++;
    perch_batch_release(batch, NULL);
}

TEST(strict_negatives_are_never_edges_and_timed_ones_exist_by_then)
{
    int counts[6];
    count_negatives("strict_negatives: true", small_graph(6, "0>1 0>2 0>3 5>4"), counts);
    assert_true(counts[4] > 430 && counts[5] > 430 && counts[4] + counts[5] == 1000);
    count_negatives("strict_negatives: false", small_graph(6, "0>1 0>2 0>3"), counts);
    assert_true(counts[2] > 0);
    count_negatives("time: t",
                    with_table(small_graph(6, "0>1 4>5"), NULL, "t", ID_VECTOR(1, 3, 4, 2, 9, 9)),
                    counts);
    assert_true(counts[3] > 250 && counts[0] + counts[1] + counts[3] == 1000);
    count_negatives("time: t, strict_negatives: true, batch_size: 1",
                    with_table(small_graph(3, "0>1 1>2"), NULL, "t", ID_VECTOR(1, 2, 3)), counts);
    assert_int_equal(counts[2], 1000);
}

TEST(the_one_pair_that_is_no_edge_is_found_and_none_is_an_error)
{
    enum { NODES = 60 };
    test_graph graph = random_graph(1, NODES, NODES * NODES, 1);
    for (int64_t i = 0; i < graph.edges; i++) {
        graph.index[i] = i / NODES;
        graph.index[graph.edges + i] = i % NODES;
    }
    const char *loader =
        "links: all, fanout: [], batch_size: 4, negatives: 1, strict_negatives: true";
    assert_refused(loader, wrap_graph(&graph), "no strict negative", "every other");
    assert_refused(text_of("%s, negative_mode: triplet", loader), wrap_graph(&graph),
                   "no strict negative for node 0");
    graph.index[7 * NODES + 9] = 0;
    perch_batch *batch = first_batch(loader, wrap_graph(&graph));
    for (int64_t i = 4; i < 8; i++)
        assert_true(end_of(batch, NULL, 0, i) == 7 && end_of(batch, NULL, 1, i) == 9);
    perch_batch_release(batch, NULL);
}

static perch_dataset *with_splits(void)
{
    static const int64_t ids[] = {5, 1, 3};
    const char *const names[] = {"train", "valid", "test"};
    perch_dataset *dataset = small_graph(4, "3>0 1>0 0>1 2>0 0>2 0>3");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const perch_array split = vector_of(PERCH_I64, &ids[i], 1);
        assert_ok(perch_dataset_add_split(dataset, "edge", names[i], &split, ERR));
    }
    return dataset;
}

TEST(held_out_links_leave_the_graph_with_their_reverses)
{
    const char *loader = "links: train, fanout: [-1, -1], exclude_links: false";
    assert_string_equal(first_edges(loader, with_splits()), "3>0 0>3");
    assert_string_equal(first_edges(text_of("%s, hold_out: edge/test", loader), with_splits()),
                        "3>0 1>0 0>3 0>1");
    assert_string_equal(first_edges(text_of("%s, hold_out: []", loader), with_splits()),
                        "3>0 1>0 2>0 0>3 0>1 0>2");
    assert_refused("links: train, hold_out: tset", with_splits(), "loader.hold_out", "'test'");
}

static void note_pairs(perch_runtime *runtime, const char *split, char splits[USERS][USERS],
                       int64_t *total)
{
    int64_t batches;
    assert_ok(perch_split_batch_count(runtime, split, &batches, ERR));
    for (int64_t number = 0; number < batches; number++) {
        const perch_sample_request request = {sizeof request, .key.batch = number, .split = split};
        perch_batch *batch;
        assert_ok(perch_sample(runtime, &request, &batch, ERR));
        for (int64_t i = 0; i < perch_batch_array(batch, NULL, "input_id")->shape[0];
             i++, ++*total) {
            const int64_t u = end_of(batch, NULL, 0, i);
            const int64_t v = end_of(batch, NULL, 1, i);
            assert_true(!splits[u][v] || splits[u][v] == split[1]);
            splits[u][v] = splits[v][u] = split[1];
        }
        perch_batch_release(batch, NULL);
    }
}

TEST(made_up_splits_share_no_pair_and_the_graph_keeps_only_train)
{
    static char splits[USERS][USERS];
    import_follows("follows");
    perch_runtime *runtime = open_job("{dataset: follows, budget: {host: 90%}, loader: {links: "
                                      "train, batch_size: 100, fanout: []}}",
                                      NULL);
    assert_contains(recorded(), "'edge' has no splits", "85%");
    int64_t total = 0;
    note_pairs(runtime, "train", splits, &total);
    assert_in_range(total, FOLLOWS * 75 / 100, FOLLOWS * 92 / 100);
    note_pairs(runtime, "valid", splits, &total);
    note_pairs(runtime, "test", splits, &total);
    assert_int_equal(total, FOLLOWS);

    int64_t everyone[USERS];
    for (int64_t v = 0; v < USERS; v++)
        everyone[v] = v;
    const perch_sample_request request = {sizeof request, .roots = everyone, .root_count = USERS,
                                          .fanout = (int32_t[]){-1}, .hops = 1};
    perch_batch *batch;
    assert_ok(perch_sample(runtime, &request, &batch, ERR));
    const int64_t edges = *ids_of(batch, "num_sampled_edges");
    assert_true(edges > FOLLOWS);
    for (const int64_t *end = ids_of(batch, "edge_index");
         end < ids_of(batch, "edge_index") + edges; end++)
        assert_int_equal(splits[end[0]][end[edges]], 'r');
    perch_batch_release(batch, NULL);
    assert_fails(
        perch_sample(runtime,
                     &(perch_sample_request){sizeof request, .key.batch = 99, .split = "test"},
                     &batch, ERR),
        PERCH_ERANGE, "no batch 99");
    perch_close(runtime);
}

TEST(only_links_with_times_of_their_own_need_no_holding_out)
{
    const char *loader = "links: train, fanout: [-1, -1], exclude_links: false, time: t";
    assert_string_equal(
        first_edges(loader, with_table(with_splits(), NULL, "t", ID_VECTOR(0, 0, 0, 9))), "0>3");
    assert_contains(
        first_edges(loader, with_table(with_splits(), "edge", "t", ID_VECTOR(1, 1, 1, 1, 1, 9))),
        "1>0", "2>0");
}

TEST(made_up_splits_of_timed_links_go_by_time)
{
    perch_batch *batch =
        first_batch("links: test, time: t",
                    with_table(small_graph(3, TRIANGLE), "edge", "t", ID_VECTOR(5, 4, 9, 3, 2, 1)));
    assert_contains(recorded(), "dealt by time");
    assert_batch(batch, "input_id", 0);
    assert_true(end_of(batch, NULL, 0, 0) == 1 && end_of(batch, NULL, 1, 0) == 2);
    perch_batch_release(batch, NULL);
}

TEST(the_reverse_type_takes_a_bidirectional_subgraph_s_reverses)
{
    perch_batch_release(
        first_batch("links: buys/all, reverse_type: sold_to, subgraph: bidirectional",
                    shop("sold_to")),
        NULL);
    assert_null(strstr(recorded(), "'sold_to' stays directional"));
}

TEST(a_link_that_is_always_drawn_and_dropped_gets_a_warning)
{
    perch_batch_release(first_batch("links: all, time: t, time_rule: until, time_strategy: last",
                                    with_table(small_graph(2, "0>1"), "edge", "t", ID_VECTOR(1))),
                        NULL);
    assert_contains(recorded(), "warning", "one edge fewer");
}

TEST(a_piece_makes_the_loader_s_batch_from_the_same_links)
{
    const char *loader = "links: all, fanout: [2, 2], negatives: 2, time: t";
    perch_batch *expected = first_batch(
        loader, with_table(small_graph(3, TRIANGLE), "edge", "t", ID_VECTOR(6, 5, 4, 3, 2, 1)));
    perch_runtime *runtime = open_loading(
        loader, with_table(small_graph(3, TRIANGLE), "edge", "t", ID_VECTOR(6, 5, 4, 3, 2, 1)));
    perch_sample_request request = {sizeof request, .roots = IDS(0, 1, 1, 2, 2, 0), .root_count = 6,
                                    .destinations = IDS(1, 0, 2, 1, 0, 2)};
    const perch_array times = ID_VECTOR(6, 5, 4, 3, 2, 1);
    perch_batch *batch;
    assert_fails(perch_sample(runtime, &request, &batch, ERR), PERCH_EINVAL, "needs `times`");
    request.times = &times;
    assert_ok(perch_sample(runtime, &request, &batch, ERR));
    assert_int_equal(digest_of(batch), digest_of(expected));
    perch_batch_release(batch, NULL);
    perch_batch_release(expected, NULL);
    perch_close(runtime);
}

TEST(keys_that_contradict_are_refused)
{
    assert_refused("negatives: 1", small_graph(3, TRIANGLE), "loader.negatives",
                   "without loader.links");
    assert_refused("links: all, roots: all", small_graph(3, TRIANGLE), "loader.roots");
    assert_refused("links: all, negative_mode: triplet, negatives: 1.5", small_graph(3, TRIANGLE),
                   "whole number");
    assert_refused("links: all, strict_negatives: true", small_graph(3, TRIANGLE),
                   "not loader.negatives");
    assert_refused("links: trian", small_graph(3, TRIANGLE), "no split 'trian'", "'train'");
    assert_refused("links: all", shop(NULL), "several edge types", "'buys/all'");
    assert_refused("links: rev_buys/all", shop(NULL), "only mirrors 'buys'");
    assert_refused("links: buys/all, reverse_type: views", shop(NULL), "does not run against");
}

static perch_dataset *pair_with(const char *type, const char *table)
{
    return with_table(small_graph(2, "0>1 1>0"), type, table, ID_VECTOR(7, 8));
}

TEST(a_table_cannot_take_the_name_of_another_of_the_batch_s_arrays)
{
    assert_refused("links: all, tables: [edge_label]", pair_with("edge", "edge_label"),
                   "edge/edge_label", "loader.omit");
    assert_refused("links: all, negative_mode: triplet, tables: [src_index]",
                   pair_with("edge", "src_index"), "edge/src_index");
    assert_refused("disjoint: true, tables: [batch]", pair_with("node", "batch"), "node/batch");
    perch_close(open_loading("links: all, link_labels: edge_label, omit: [edge_label]",
                             pair_with("edge", "edge_label")));
    perch_close(open_loading("tables: [edge_label]", pair_with("edge", "edge_label")));
    perch_close(open_loading("tables: [batch]", pair_with("node", "batch")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_link_and_its_reverse_are_in_no_hop),
        cmocka_unit_test(exclusion_reaches_the_reverse_type_and_no_other),
        cmocka_unit_test(roots_are_sorted_and_the_label_index_leads_back),
        cmocka_unit_test(an_added_reverse_is_no_link_and_a_link_keeps_its_direction),
        cmocka_unit_test(negatives_are_uniform_over_the_right_types),
        cmocka_unit_test(strict_negatives_are_never_edges_and_timed_ones_exist_by_then),
        cmocka_unit_test(the_one_pair_that_is_no_edge_is_found_and_none_is_an_error),
        cmocka_unit_test(held_out_links_leave_the_graph_with_their_reverses),
        cmocka_unit_test(made_up_splits_share_no_pair_and_the_graph_keeps_only_train),
        cmocka_unit_test(only_links_with_times_of_their_own_need_no_holding_out),
        cmocka_unit_test(made_up_splits_of_timed_links_go_by_time),
        cmocka_unit_test(the_reverse_type_takes_a_bidirectional_subgraph_s_reverses),
        cmocka_unit_test(a_link_that_is_always_drawn_and_dropped_gets_a_warning),
        cmocka_unit_test(a_piece_makes_the_loader_s_batch_from_the_same_links),
        cmocka_unit_test(keys_that_contradict_are_refused),
        cmocka_unit_test(a_table_cannot_take_the_name_of_another_of_the_batch_s_arrays),
    };
    return run_tests_in_scratch(tests);
}
