/* What is held out stays unseen, whatever the edge types that repeat it are called. */
#include "base/mix.h"
#include "tests/cluster/rig.h"
#include "tests/support/small.h"

#include <math.h>

#define EVERY_EDGE "fanout: [-1], batch_size: 9999"

static void add_edges(perch_dataset *dataset, perch_relation ends, const char *edges,
                      bool undirected)
{
    const test_graph graph = graph_of(9, edges);
    const perch_array index = matrix_of(PERCH_I64, graph.index, 2, graph.edges);
    assert_ok(perch_dataset_add_edges(dataset, &ends, &index, undirected, ERR));
}

static perch_dataset *with_split(perch_dataset *dataset, const char *type, const char *name,
                                 perch_array ids)
{
    const size_t bytes = (size_t)ids.shape[0] * sizeof(int64_t);
    ids.data = memcpy(test_memory(bytes, 1), ids.data, bytes);
    assert_ok(perch_dataset_add_split(dataset, type, name, &ids, ERR));
    return dataset;
}

static perch_dataset *users_and_items(int64_t count)
{
    perch_dataset *dataset;
    assert_ok(perch_dataset_create(&dataset, ERR));
    assert_ok(perch_dataset_add_nodes(dataset, "user", count, ERR));
    assert_ok(perch_dataset_add_nodes(dataset, "item", count, ERR));
    return dataset;
}

static perch_dataset *shop(const char *rates, const char *rated_by, bool undirected)
{
    perch_dataset *dataset = users_and_items(9);
    add_edges(dataset, (perch_relation){"rates", "user", "item"}, rates, undirected);
    add_edges(dataset, (perch_relation){"rated_by", "item", "user"}, rated_by, undirected);
    return dataset;
}

/* The ids of an edge type's edges in a job's first batch, in ascending order. */
static const char *ids_seen(const char *loader, perch_dataset *dataset, const char *type)
{
    perch_batch *batch;
    assert_ok(try_first_batch(text_of(EVERY_EDGE ", %s", loader), dataset, &batch));
    const perch_array *ids = perch_batch_array(batch, type, "e_id");
    const char *text = "";
    for (int64_t id = 0; id < 10; id++)
        for (int64_t i = 0; i < ids->shape[0]; i++)
            if (((const int64_t *)ids->data)[i] == id)
                text = text_of("%s%d", text, (int)id);
    perch_batch_release(batch, NULL);
    return text;
}

static perch_dataset *split_shop(bool undirected)
{
    return with_split(shop("0>1 2>3 4>5", "5>4 1>0 3>2", undirected), "rates", "test",
                      ID_VECTOR(1));
}

TEST(a_job_of_nodes_holds_out_only_if_it_is_asked_to)
{
    assert_string_equal(ids_seen("roots: item/all", split_shop(false), "rates"), "012");
    assert_string_equal(ids_seen("roots: item/all, hold_out: test", split_shop(false), "rates"),
                        "02");
    assert_string_equal(
        ids_seen("roots: user/all, hold_out: rates/test", split_shop(false), "rated_by"), "01");
    assert_string_equal(
        ids_seen("roots: item/all, hold_out: test", split_shop(true), "rev_rated_by"), "01");
    assert_string_equal(
        ids_seen("roots: user/all, hold_out: rates/all", split_shop(true), "rev_rates"), "");
    assert_refused("roots: user/all, hold_out: rates/tset", split_shop(false), "loader.hold_out",
                   "'test'");
    assert_refused("roots: user/all, hold_out: valid", split_shop(false), "'rates/valid'");
}

TEST(without_splits_it_holds_out_what_a_job_of_links_would)
{
    const test_graph graph = random_graph(1, 50, 400, 1);
    const char *const loaders[] = {"roots: all, hold_out: [valid, test]", "links: train"};
    uint64_t digests[2];
    for (size_t i = 0; i < COUNT_OF(loaders); i++) {
        perch_runtime *runtime =
            open_loading(text_of("fanout: [-1, -1], %s", loaders[i]), wrap_graph(&graph));
        int64_t everyone[50];
        for (int64_t v = 0; v < graph.nodes; v++)
            everyone[v] = v;
        perch_batch *batch =
            sample_roots(runtime, vector_of(PERCH_I64, everyone, graph.nodes), (perch_key){0});
        assert_in_range(perch_batch_array(batch, NULL, "e_id")->shape[0], 250, 380);
        digests[i] = digest_of(batch);
        perch_batch_release(batch, NULL);
        perch_close(runtime);
    }
    assert_int_equal(digests[0], digests[1]);
}

TEST(the_whole_graph_is_without_them_too)
{
    perch_runtime *runtime = open_loading("roots: user/all, hold_out: test", split_shop(false));
    perch_graph *graph;
    float sums[9];
    const float rows[9] = {1, 1, 1, 1, 1, 1, 1, 1, 1};
    const perch_aggregation sum = {sizeof sum, "rated_by", PERCH_SUM,
                                   .rows = matrix_of(PERCH_F32, rows, 9, 1)};
    assert_ok(perch_graph_open(runtime, NULL, &graph, ERR));
    assert_ok(perch_graph_forward(graph, &sum, sums, NULL, ERR));
    assert_memory_equal(sums, ((float[9]){1, 0, 0, 0, 1}), sizeof sums);
    perch_graph_close(graph);
    perch_close(runtime);
}

/* The pair of the test link 3 is also that of edges 0 to 2 and 4. */
static perch_dataset *repeats(void)
{
    perch_dataset *dataset = small_graph(3, "0>1 1>0 0>1 0>1 0>1 2>1");
    return with_split(with_split(dataset, "edge", "train", ID_VECTOR(0, 1, 2, 5)), "edge", "test",
                      ID_VECTOR(3));
}

TEST(a_training_edge_stays_when_its_pair_recurs)
{
    const char *loader = "roots: all, hold_out: test";
    assert_string_equal(ids_seen(loader, repeats(), NULL), "025");
    assert_string_equal(
        ids_seen(loader, with_table(repeats(), "edge", "time", ID_VECTOR(1, 2, 7, 7, 8, 9)), NULL),
        "015");
    assert_string_equal(
        ids_seen(loader, with_table(repeats(), "edge", "edge_time", REALS(7, 7, 0.5, 7, NAN, 9)),
                 NULL),
        "25");
    assert_string_equal(ids_seen("links: train, exclude_links: false", repeats(), NULL), "025");
}

TEST(and_so_does_its_mirror_image_but_not_the_link_s)
{
    perch_dataset *dataset = shop("0>1 0>1 2>3 0>1", "3>2 1>0 1>0 1>0", false);
    with_split(with_split(dataset, "rates", "train", ID_VECTOR(0, 3)), "rates", "test",
               ID_VECTOR(1, 2));
    assert_string_equal(ids_seen("roots: user/all, hold_out: test", dataset, "rated_by"), "13");
}

static perch_dataset *timed_shop(bool undirected, perch_array times)
{
    return with_table(shop("0>1 2>3 0>1 4>5", "5>4 1>0 3>2 1>0", undirected), "rates", "t", times);
}

TEST(a_mirror_without_times_follows_its_original)
{
    const perch_array times = ID_VECTOR(8, 9, 2, 4);
    const char *users = "roots: user/all, time: t, root_time: 5";
    assert_string_equal(ids_seen(users, timed_shop(false, times), "rated_by"), "03");
    assert_string_equal(ids_seen(users, timed_shop(false, REALS(-0.5, 9, 5, 7)), "rated_by"), "1");
    assert_string_equal(
        ids_seen(text_of("%s, time_window: 2", users), timed_shop(false, times), "rated_by"), "0");
    assert_string_equal(
        ids_seen("roots: item/all, time: t, root_time: 5", timed_shop(true, times), "rev_rated_by"),
        "03");
    assert_string_equal(ids_seen("links: rated_by/all, time: t, exclude_links: false",
                                 timed_shop(false, times), "rates"),
                        "2");
}

TEST(a_reply_does_not_lend_its_time_to_the_first_message)
{
    perch_dataset *dataset = small_graph(9, "0>1 1>0 2>3 4>5");
    add_edges(dataset, (perch_relation){"heard_from", "node", "node"}, "0>1 1>0 3>2 5>4", false);
    with_table(dataset, "edge", "t", ID_VECTOR(1, 9, 9, 9));
    assert_string_equal(ids_seen("roots: all, time: t, root_time: 5", dataset, "heard_from"), "1");
}

enum { NODES = 500, LINKS = 2000 };

/* Edges [first, end) of one random sequence. */
static void add_random(perch_dataset *dataset, const char *name, bool turned, int64_t first,
                       int64_t end)
{
    const int64_t count = end - first;
    int64_t *ends = test_memory(2 * count, sizeof *ends);
    for (int64_t i = 0; i < count; i++) {
        ends[turned ? count + i : i] = (int64_t)(mix(1, first + i) % NODES);
        ends[turned ? i : count + i] = (int64_t)(mix(2, first + i) % NODES);
    }
    const perch_array index = matrix_of(PERCH_I64, ends, 2, count);
    const perch_relation relation = {name, turned ? "item" : "user", turned ? "user" : "item"};
    assert_ok(perch_dataset_add_edges(dataset, &relation, &index, false, ERR));
}

static perch_dataset *overlapping(bool turned, int64_t first, int64_t end)
{
    perch_dataset *dataset = users_and_items(NODES);
    add_random(dataset, "rates", false, 0, LINKS);
    add_random(dataset, "other", turned, first, end);
    return dataset;
}

/* How many edges `other` has left once all of `rates` is held out. */
static int64_t left_of_other(const char *keys, perch_dataset *dataset)
{
    perch_batch *batch;
    assert_ok(try_first_batch(
        text_of("fanout: [-1, -1], links: rates/all, batch_size: 9999, negatives: 9, hold_out: "
                "all, exclude_links: false, %s",
                keys),
        dataset, &batch));
    const int64_t left = perch_batch_array(batch, "other", "e_id")->shape[0];
    perch_batch_release(batch, NULL);
    return left;
}

TEST(a_mirror_may_be_a_part_of_its_original_or_have_a_few_edges_more)
{
    assert_int_equal(left_of_other("", overlapping(true, 100, 300)), 0);
    assert_int_equal(left_of_other("", overlapping(false, 100, 300)), 0);
    assert_in_range(left_of_other("", overlapping(true, 0, LINKS + 500)), 480, 500);
}

TEST(other_data_between_the_same_types_is_left_whole)
{
    assert_int_equal(left_of_other("", overlapping(true, LINKS * 3 / 4, 2 * LINKS)), LINKS * 5 / 4);
    assert_int_equal(left_of_other("", overlapping(false, 0, 3 * LINKS)), 3 * LINKS);
    perch_dataset *viewed = overlapping(true, 0, 3 * LINKS);
    add_random(viewed, "views", false, 0, 3 * LINKS);
    assert_int_equal(left_of_other("", viewed), 3 * LINKS);
}

TEST(the_reverses_of_two_types_in_one_do_not_pass_for_those_of_the_larger)
{
    perch_dataset *dataset = overlapping(true, 0, 3 * LINKS);
    add_random(dataset, "views", false, LINKS, 3 * LINKS);
    assert_refused("links: rates/train", dataset, "loader.mirrors=[other]");
}

TEST(what_could_be_either_is_refused_until_the_job_says)
{
    assert_refused("links: rates/train", overlapping(true, 0, 3 * LINKS), "'other' is 'rates'",
                   "loader.mirrors=[other]", "loader.mirrors=[]");
    assert_int_equal(left_of_other("mirrors: []", overlapping(true, 0, 3 * LINKS)), 3 * LINKS);
    assert_in_range(left_of_other("mirrors: [other]", overlapping(true, 0, 3 * LINKS)),
                    2 * LINKS - 100, 2 * LINKS);
    assert_int_equal(left_of_other("mirrors: []", overlapping(true, 0, LINKS)), LINKS);
    assert_refused("links: rates/train, mirrors: [othre]", overlapping(true, 0, 9), "'other'");
    assert_refused("roots: user/all, mirrors: [other]", overlapping(true, 0, 9), "no meaning");
    assert_refused("links: all, mirrors: [edge]", small_graph(2, "0>1"), "no other edge type");
}

/* Of a model that looks the pair up among its batch's edges, which is all that a leak needs. */
static double auc_of_looking_up(const char *keys, perch_dataset *dataset, const char *mirror)
{
    perch_batch *batch;
    assert_ok(try_first_batch(
        text_of(EVERY_EDGE ", links: rates/test, negatives: 1, exclude_links: false, %s", keys),
        dataset, &batch));
    const perch_array *pairs = perch_batch_array(batch, "rates", "edge_label_index");
    const perch_array *edges = perch_batch_array(batch, mirror, "edge_index");
    const int64_t *pair = pairs->data;
    const int64_t *edge = edges->data;
    const int64_t links = pairs->shape[1] / 2;
    double found[2] = {0};
    for (int64_t i = 0; i < 2 * links; i++) {
        bool is_edge = false;
        for (int64_t k = 0; k < edges->shape[1]; k++)
            is_edge |= edge[edges->shape[1] + k] == pair[i] && edge[k] == pair[2 * links + i];
        found[i >= links] += is_edge;
    }
    perch_batch_release(batch, NULL);
    return 0.5 + (found[0] - found[1]) / (double)(2 * links);
}

TEST(a_random_graph_scores_a_half_whatever_its_mirror_is_called)
{
    const char *const names[] = {"rev_rates", "rated_by"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        perch_dataset *dataset = users_and_items(NODES);
        add_random(dataset, "rates", false, 0, LINKS);
        add_random(dataset, names[i], true, 0, LINKS);
        assert_near(auc_of_looking_up("", dataset, names[i]), 0.5, 0.05);
    }
    assert_near(auc_of_looking_up("hold_out: []", overlapping(true, 0, LINKS), "other"), 1, 0.05);
}

static const char *const on_ranks[] = {
    "links: rates/train, negatives: 1",
    "links: rates/train, negatives: 1, time: time",
    "roots: user/all, hold_out: [rates/valid, rates/test]",
};

static perch_dataset *timed_ratings(void)
{
    perch_dataset *dataset = overlapping(true, 0, LINKS);
    int64_t times[LINKS];
    for (int64_t i = 0; i < LINKS; i++)
        times[i] = (int64_t)(mix(3, i) % 100);
    return with_table(dataset, "rates", "time", vector_of(PERCH_I64, times, LINKS));
}

static const char *rank_job(size_t index, const char *keys)
{
    return text_of("{loader: {fanout: [3, 3], batch_size: 99, %s}, %s}", on_ranks[index], keys);
}

static void compare_on_rank(const perch_group *group, void *context)
{
    const uint64_t(*expected)[2] = context;
    for (size_t i = 0; i < COUNT_OF(on_ranks); i++) {
        uint64_t digest;
        perch_runtime *runtime =
            open_on(group, rank_job(i, "dataset: parts, cluster: {route: ucx}"), NULL);
        take_digests(runtime, (perch_loader_options){.batches = 1}, &digest);
        assert_int_equal(digest, expected[i][group->rank]);
        perch_close(runtime);
    }
}

TEST(ranks_hide_the_same_edges_as_one_process)
{
    uint64_t expected[COUNT_OF(on_ranks)][2];
    for (size_t i = 0; i < COUNT_OF(on_ranks); i++) {
        perch_runtime *runtime = open_job(rank_job(i, "policy: host"), timed_ratings());
        take_digests(runtime, (perch_loader_options){.batches = 2}, expected[i]);
        perch_close(runtime);
    }
    scatter(timed_ratings(), 2, "parts");
    run_ranks(2, compare_on_rank, expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_of_nodes_holds_out_only_if_it_is_asked_to),
        cmocka_unit_test(without_splits_it_holds_out_what_a_job_of_links_would),
        cmocka_unit_test(the_whole_graph_is_without_them_too),
        cmocka_unit_test(a_training_edge_stays_when_its_pair_recurs),
        cmocka_unit_test(and_so_does_its_mirror_image_but_not_the_link_s),
        cmocka_unit_test(a_mirror_without_times_follows_its_original),
        cmocka_unit_test(a_reply_does_not_lend_its_time_to_the_first_message),
        cmocka_unit_test(a_mirror_may_be_a_part_of_its_original_or_have_a_few_edges_more),
        cmocka_unit_test(other_data_between_the_same_types_is_left_whole),
        cmocka_unit_test(the_reverses_of_two_types_in_one_do_not_pass_for_those_of_the_larger),
        cmocka_unit_test(what_could_be_either_is_refused_until_the_job_says),
        cmocka_unit_test(a_random_graph_scores_a_half_whatever_its_mirror_is_called),
        cmocka_unit_test(ranks_hide_the_same_edges_as_one_process),
    };
    return run_tests_in_scratch(tests);
}
