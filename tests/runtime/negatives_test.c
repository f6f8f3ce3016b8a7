/* What keys a link's negatives, and batches of links to evaluate. */
#include "tests/support/graph.h"

#include "base/mix.h"

enum { NODES = 5000, LINKS = 300, PER_SPLIT = 100, RIVALS = 7 };

/* Link e has the time e. */
static perch_runtime *open_links(int64_t nodes, const char *loader)
{
    static const char *const names[] = {"train", "valid", "test"};
    int64_t *index = test_memory(2 * LINKS, sizeof *index);
    int64_t *numbers = test_memory(LINKS, sizeof *numbers);
    for (int64_t e = 0; e < LINKS; e++) {
        numbers[e] = e;
        for (int64_t end = 0; end < 2; end++)
            index[end * LINKS + e] = (int64_t)mix_below(mix(end, e), nodes);
    }
    perch_dataset *dataset;
    const perch_array edges = matrix_of(PERCH_I64, index, 2, LINKS);
    const perch_array times = vector_of(PERCH_I64, numbers, LINKS);
    assert_ok(perch_dataset_create(&dataset, ERR));
    assert_ok(perch_dataset_add_nodes(dataset, "node", nodes, ERR));
    assert_ok(perch_dataset_add_edges(dataset, &(perch_relation){"edge", "node", "node"}, &edges,
                                      false, ERR));
    assert_ok(perch_dataset_add_table(dataset, "edge", "time", &times, ERR));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const perch_array split = vector_of(PERCH_I64, numbers + i * PER_SPLIT, PER_SPLIT);
        assert_ok(perch_dataset_add_split(dataset, "edge", names[i], &split, ERR));
    }
    return open_job(text_of("{device: cpu, policy: host, loader: {fanout: [-1], %s}}", loader),
                    dataset);
}

/* The global ids of an array of local ones. */
static const int64_t *nodes_in(perch_runtime *runtime, perch_sample_request request,
                               const char *name)
{
    perch_batch *batch;
    request.size = sizeof request;
    assert_ok(perch_sample(runtime, &request, &batch, ERR));
    const perch_array *local = perch_batch_array(batch, NULL, name);
    const int64_t count = local->shape[0] * (local->ndim == 2 ? local->shape[1] : 1);
    int64_t *nodes = test_memory(count, sizeof *nodes);
    for (int64_t i = 0; i < count; i++)
        nodes[i] = ids_of(batch, "n_id")[((const int64_t *)local->data)[i]];
    perch_batch_release(batch, NULL);
    return nodes;
}

static const int64_t *negatives_of(perch_runtime *runtime, const char *split)
{
    return nodes_in(runtime, (perch_sample_request){.split = split}, "dst_neg_index");
}

static int count_equal(const int64_t *one, const int64_t *other)
{
    int equal = 0;
    for (int i = 0; i < PER_SPLIT; i++)
        equal += one[i] == other[i];
    return equal;
}

#define TRIPLETS "negative_mode: triplet, batch_size: 100"

TEST(each_split_but_train_has_negatives_of_its_own)
{
    perch_runtime *runtime = open_links(NODES, "links: train, " TRIPLETS);
    const int64_t *train = negatives_of(runtime, "train");
    const int64_t *valid = negatives_of(runtime, "valid");
    const int64_t *test = negatives_of(runtime, "test");
    assert_in_range(count_equal(train, valid) + count_equal(train, test) + count_equal(valid, test),
                    0, 1);
    assert_int_equal(count_equal(negatives_of(runtime, "edge/valid"), valid), PER_SPLIT);
    assert_int_equal(count_equal(negatives_of(runtime, "all"), train), PER_SPLIT);
    const perch_sample_request given = {
        .roots = valid, .destinations = test, .root_count = PER_SPLIT};
    assert_int_equal(count_equal(nodes_in(runtime, given, "dst_neg_index"), train), PER_SPLIT);

    perch_runtime *of_valid = open_links(NODES, "links: valid, " TRIPLETS);
    uint64_t digest;
    perch_batch *batch;
    take_digests(of_valid, (perch_loader_options){.batches = 1}, &digest);
    assert_ok(perch_sample(runtime,
                           &(perch_sample_request){sizeof(perch_sample_request), .split = "valid"},
                           &batch, ERR));
    assert_true(digest_of(batch) == digest);
    perch_batch_release(batch, NULL);
    perch_close(of_valid);
    perch_close(runtime);
}

TEST(so_has_a_split_that_the_job_made)
{
    const test_graph graph = random_graph(1, NODES, 4000, 1);
    perch_runtime *runtime =
        open_job("{device: cpu, loader: {links: train, " TRIPLETS "}}", wrap_graph(&graph));
    const int64_t *train = negatives_of(runtime, "train");
    assert_int_equal(count_equal(negatives_of(runtime, "all"), train), PER_SPLIT);
    assert_in_range(count_equal(negatives_of(runtime, "test"), train), 0, 1);
    perch_close(runtime);
}

TEST(an_evaluated_link_has_the_same_negatives_and_rivals_in_any_batch)
{
    perch_runtime *one = open_links(NODES, "links: train, negatives: 2, " TRIPLETS);
    perch_runtime *other = open_links(NODES, "links: train, negatives: 3, batch_size: 9");
    perch_sample_request all = {.split = "test", .link_count = PER_SPLIT};
    perch_sample_request some = {
        .split = "test", .key.batch = 5, .first_link = 40, .link_count = 10};
    assert_memory_equal(nodes_in(one, all, "dst_neg_index") + 40 * 2,
                        nodes_in(one, some, "dst_neg_index"), 10 * 2 * sizeof(int64_t));
    all.rivals = some.rivals = RIVALS;
    assert_memory_equal(nodes_in(one, all, "dst_neg_index") + 40 * RIVALS,
                        nodes_in(other, some, "dst_neg_index"), 10 * RIVALS * sizeof(int64_t));
    perch_close(one);
    perch_close(other);
}

TEST(a_rival_is_not_its_links_destination)
{
    perch_runtime *runtime = open_links(3, "links: train");
    const perch_sample_request request = {
        .split = "test", .link_count = PER_SPLIT, .rivals = RIVALS};
    const int64_t *own = nodes_in(runtime, request, "dst_pos_index");
    const int64_t *rivals = nodes_in(runtime, request, "dst_neg_index");
    for (int i = 0; i < PER_SPLIT * RIVALS; i++)
        assert_int_not_equal(rivals[i], own[i / RIVALS]);
    perch_close(runtime);
}

/* On three nodes, a hundred links join every pair, so excluding them would leave no edge. */
TEST(an_evaluated_link_and_its_rivals_see_all_that_is_earlier_and_nothing_else)
{
    static const char *const rules[] = {"before", "until"};
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        perch_runtime *runtime = open_links(
            3, text_of("links: train, time: time, edge_ids: true, time_rule: %s", rules[i]));
        const perch_sample_request request = {sizeof request, .split = "test",
                                              .link_count = PER_SPLIT, .rivals = 30};
        perch_batch *batch;
        assert_ok(perch_sample(runtime, &request, &batch, ERR));
        const int64_t edges = perch_batch_array(batch, NULL, "e_id")->shape[0];
        bool(*seen)[LINKS] = test_memory(PER_SPLIT, sizeof *seen);
        const int64_t *links = ids_of(batch, "batch");
        const int64_t *sources = ids_of(batch, "edge_index");
        const int64_t *ids = ids_of(batch, "e_id");
        for (int64_t e = 0; e < edges; e++)
            seen[links[sources[e]]][ids[e]] = true;
        for (int link = 0; link < PER_SPLIT; link++)
            for (int e = 0; e < LINKS; e++)
                assert_int_equal(seen[link][e], e < 2 * PER_SPLIT + link);
        perch_batch_release(batch, NULL);
        perch_close(runtime);
    }
}

TEST(a_range_of_links_is_checked)
{
    perch_runtime *runtime = open_links(NODES, "links: train");
    perch_batch *batch;
    int64_t size;
    assert_ok(perch_split_size(runtime, "valid", &size, ERR));
    assert_int_equal(size, PER_SPLIT);
    assert_fails(perch_split_size(runtime, "vaild", &size, ERR), PERCH_EINVAL, "no split");
    perch_sample_request request = {sizeof request, .split = "test", .rivals = 1};
    assert_fails(perch_sample(runtime, &request, &batch, ERR), PERCH_EINVAL, "link_count above 0");
    request.first_link = request.link_count = 51;
    assert_fails(perch_sample(runtime, &request, &batch, ERR), PERCH_ERANGE, "has 100 links");
    request.first_link = 0;
    request.rivals = INT64_MAX;
    assert_fails(perch_sample(runtime, &request, &batch, ERR), PERCH_EINVAL, "rivals in all");
    request.split = NULL;
    assert_fails(perch_sample(runtime, &request, &batch, ERR), PERCH_EINVAL, "a split");
    perch_close(runtime);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_split_but_train_has_negatives_of_its_own),
        cmocka_unit_test(so_has_a_split_that_the_job_made),
        cmocka_unit_test(an_evaluated_link_has_the_same_negatives_and_rivals_in_any_batch),
        cmocka_unit_test(a_rival_is_not_its_links_destination),
        cmocka_unit_test(an_evaluated_link_and_its_rivals_see_all_that_is_earlier_and_nothing_else),
        cmocka_unit_test(a_range_of_links_is_checked),
    };
    return run_tests_in_scratch(tests);
}
