/* Placement changes speed, never results: batches made on however many GPUs there are, against the
 * reference kernels. */
#include "tests/gpu/gpus.h"
#include "tests/support/kinds.h"
#include "tests/support/policies.h"

static const char *const loaders[] = {
    "{fanout: [10, 5, 3], batch_size: 24, edge_ids: true}",
    "{fanout: [4, 3], batch_size: 300, expand: all, roots: all}",
    "{fanout: [40, 2], batch_size: 3, replace: true, shuffle: false, edge_ids: true}",
    "{fanout: [-1, 0, 2], batch_size: 16, expand: all}",
    "{fanout: [35], batch_size: 2, roots: all, shuffle: false}", /* small enough to be hashed */
};

static test_graph graph;

static void prepare(void)
{
    graph = random_graph(11, 1500, 15000, 9);
    import_graph(&graph, "graph");
}

static const char *job_in_turn(size_t turn)
{
    return text_of("dataset: graph, seed: 3, loader: %s", loaders[turn % COUNT_OF(loaders)]);
}

TEST(every_kind_of_sampling_is_the_same_with_everything_on_the_gpus)
{
    for (size_t i = 0; i < COUNT_OF(loaders); i++)
        assert_as_on_the_cpu(job_in_turn(i), "policy: auto", NULL);
}

TEST(built_in_policies_change_nothing_with_no_cache_some_and_all)
{
    assert_built_ins_as_on_the_cpu(job_in_turn);
}

TEST(neither_does_the_place_of_sampling_or_of_the_lists)
{
    const char *const places[] = {"gpu", "cpu", "one"};
    size_t turn = 3;
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        assert_as_on_the_cpu(job_in_turn(turn++), placing(places[i], 0, "sharded", "pinned"), NULL);
        assert_as_on_the_cpu(job_in_turn(turn++), placing(places[i], 30, "sharded", "file"), NULL);
        assert_as_on_the_cpu(job_in_turn(turn++), placing(places[i], 30, "replicated", "host"),
                             NULL);
        assert_as_on_the_cpu(job_in_turn(turn++), placing(places[i], 100, "sharded", "pinned"),
                             NULL);
    }
}

TEST(neither_do_random_policies)
{
    for (size_t seed = 0; seed < 12; seed++)
        assert_as_on_the_cpu(
            job_in_turn(seed),
            text_of("policy: " RANDOM_POLICY ", policy_options: {seed: %zu}", seed), NULL);
}

/* Two types of node, and an edge type whose 64-bit lists are the caller's and have no ids. */
static perch_dataset *typed_arrays(void)
{
    enum { TAGS = 40, EACH = 3 };
    perch_dataset *dataset = wrap_graph(&graph);
    int64_t *offsets = test_memory(graph.nodes + 1, sizeof *offsets);
    int64_t *tags = test_memory(EACH * graph.nodes, sizeof *tags);
    for (int64_t i = 0; i < EACH * graph.nodes; i++) {
        offsets[i / EACH + 1] = i + 1;
        tags[i] = graph.index[i] % TAGS;
    }
    const perch_array starts = vector_of(PERCH_I64, offsets, graph.nodes + 1);
    const perch_array sources = vector_of(PERCH_I64, tags, EACH * graph.nodes);
    const perch_array back = matrix_of(PERCH_I64, tags, 2, 200);
    const perch_array names = matrix_of(PERCH_F16, graph.x, TAGS, 3);
    assert_ok(perch_dataset_add_nodes(dataset, "tag", TAGS, ERR));
    assert_ok(perch_dataset_add_table(dataset, "tag", "x", &names, ERR));
    assert_ok(perch_dataset_add_csc(dataset, &(perch_relation){"marks", "tag", "node"}, &starts,
                                    &sources, ERR));
    assert_ok(perch_dataset_add_edges(dataset, &(perch_relation){"has", "node", "tag"}, &back,
                                      false, ERR));
    return dataset;
}

TEST(neither_do_types_or_wrapped_arrays)
{
    const char *job = "loader: {fanout: [3, 2, 2], batch_size: 20, edge_ids: true}";
    assert_as_on_the_cpu(job, "policy: auto", typed_arrays);
    assert_as_on_the_cpu(job, placing("gpu", 40, "sharded", "pinned"), typed_arrays);
    assert_as_on_the_cpu(job, placing("one", 40, "replicated", "file"), typed_arrays);
    assert_as_on_the_cpu(job, placing("cpu", 40, "sharded", "file"), typed_arrays);
}

TEST(times_weights_and_links_are_the_same_too)
{
    const char *const places[] = {"one", "cpu", "gpu"};
    for (size_t i = 0; typed_kinds[i]; i++) {
        const char *job = text_of("loader: {batch_size: 12, %s}", typed_kinds[i]);
        assert_as_on_the_cpu(job, placing("gpu", 50, "sharded", "pinned"), wrap_ratings);
        assert_as_on_the_cpu(job, placing(places[i % 3], 30, "replicated", "file"), wrap_ratings);
    }
    import_follows("follows");
    for (size_t i = 0; plain_kinds[i]; i++) {
        const char *job = text_of("dataset: follows, loader: {batch_size: 30, %s}", plain_kinds[i]);
        assert_as_on_the_cpu(job, "policy: auto, policy_options: {cache: 20%}", NULL);
        assert_as_on_the_cpu(job, placing("one", 50, "sharded", "file"), NULL);
    }
}

TEST(the_plan_says_which_kinds_the_cpu_samples)
{
    for (size_t i = 0; typed_kinds[i]; i++) {
        const json_t *report;
        perch_dataset *dataset = wrap_ratings();
        assert_ok(try_plan(
            text_of("{policy: device_replicate, loader: {batch_size: 12, %s}}", typed_kinds[i]),
            (perch_plan_options){.dataset = dataset}, &report));
        perch_dataset_close(dataset);
        const bool by_cpu = strstr(typed_kinds[i], "subgraph") || strstr(typed_kinds[i], "[-1]");
        assert_string_equal(text_in(report, "pipeline.sample_on"), by_cpu ? "cpu" : "gpu");
        if (by_cpu)
            assert_contains(text_in(report, "reasons.0"), "Sampling runs on the CPU, because");
    }
}

static void assert_same_piece(perch_runtime *const runtimes[2], perch_sample_request request)
{
    perch_batch *batches[2];
    request.size = sizeof request;
    for (size_t i = 0; i < 2; i++) {
        request.device = perch_runtime_device_at(runtimes[i], 0);
        assert_ok(perch_sample(runtimes[i], &request, &batches[i], ERR));
    }
    assert_int_equal(perch_batch_array(batches[1], NULL, "n_id")->device.kind, PERCH_CUDA);
    assert_int_equal(digest_of(batches[0]), digest_of(batches[1]));
    for (size_t i = 0; i < 2; i++)
        perch_batch_release(batches[i], NULL);
}

TEST(pieces_of_any_size_are_the_same_too)
{
    const test_graph star = graph_of(5, "1>0 2>0 3>0 4>0 0>1");
    const char *const places[] = {"gpu", "cpu", "one"};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        const char *loader = "loader: {roots: all, fanout: [-1, -1], edge_ids: true}";
        perch_runtime *const runtimes[] = {
            open_job(text_of("{device: cpu, %s}", loader), wrap_graph(&star)),
            open_job(text_of("{device: cuda, %s, %s}", loader,
                             placing(places[i], 50, "sharded", "file")),
                     wrap_graph(&star))};
        assert_same_piece(runtimes, (perch_sample_request){.roots = IDS(4), .root_count = 1});
        assert_same_piece(runtimes, (perch_sample_request){.root_count = 0});
        assert_same_piece(runtimes, (perch_sample_request){
                                        .roots = IDS(1, 0), .root_count = 2, .omit_tables = true});
        assert_same_piece(
            runtimes,
            (perch_sample_request){.roots = IDS(1), .root_count = 1, .fanout = (int32_t[]){0}});
        /* Far more nodes and edges than the graph has. */
        assert_same_piece(runtimes,
                          (perch_sample_request){.roots = test_memory(3000, sizeof(int64_t)),
                                                 .root_count = 3000});
        perch_close(runtimes[0]);
        perch_close(runtimes[1]);
    }
}

TEST(so_are_a_held_out_splits_negatives_and_rivals)
{
    const test_graph small = random_graph(1, 300, 2000, 2);
    const char *loader = "loader: {links: train, negatives: 1, fanout: [3, 2], batch_size: 50}";
    perch_runtime *const runtimes[] = {
        open_job(text_of("{device: cpu, %s}", loader), wrap_graph(&small)),
        open_job(text_of("{device: cuda, %s, %s}", loader, placing("gpu", 50, "sharded", "file")),
                 wrap_graph(&small))};
    assert_same_piece(runtimes, (perch_sample_request){.split = "valid"});
    for (int64_t rivals = 0; rivals <= 20; rivals += 20)
        assert_same_piece(runtimes,
                          (perch_sample_request){
                              .split = "test", .first_link = 3, .link_count = 9, .rivals = rivals});
    perch_close(runtimes[0]);
    perch_close(runtimes[1]);
}

TEST(a_running_total_over_more_tiles_than_a_block_has_threads_is_right)
{
    assert_as_on_the_cpu("dataset: graph, loader: {fanout: [260], replace: true, batch_size: 300, "
                         "roots: all, tables: []}",
                         "policy: auto", NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_sampling_is_the_same_with_everything_on_the_gpus),
        cmocka_unit_test(built_in_policies_change_nothing_with_no_cache_some_and_all),
        cmocka_unit_test(neither_does_the_place_of_sampling_or_of_the_lists),
        cmocka_unit_test(neither_do_random_policies),
        cmocka_unit_test(neither_do_types_or_wrapped_arrays),
        cmocka_unit_test(times_weights_and_links_are_the_same_too),
        cmocka_unit_test(the_plan_says_which_kinds_the_cpu_samples),
        cmocka_unit_test(pieces_of_any_size_are_the_same_too),
        cmocka_unit_test(so_are_a_held_out_splits_negatives_and_rivals),
        cmocka_unit_test(a_running_total_over_more_tiles_than_a_block_has_threads_is_right),
    };
    return run_tests_after(prepare, tests);
}
