/* What the stand-in can see of a host's arrays on their way through a GPU. */
#include "tests/fullgraph/trial.h"
#include "tests/gpu/standin_setup.h"

#include "device/driver_api.h"

static perch_graph *open_on_gpu(const market *edges, const char *more)
{
    model_gpus(1, NULL);
    perch_runtime *runtime =
        open_job(text_of("{" MARKET_JOB_ON_GPU ", %s}", more), wrap_market(edges));
    perch_graph *graph =
        open_graph(runtime, (perch_graph_options){.device = perch_runtime_device_at(runtime, 0)});
    perch_close(runtime);
    return graph;
}

TEST(the_next_chunk_is_queued_before_the_host_waits_and_no_copy_blocks)
{
    const market edges = random_market(40, 10, 100);
    perch_graph *graph = open_on_gpu(&edges, "");
    trial run = trial_begin(graph, (question){&edges.follows, PERCH_MEAN, 128});
    assert_ok(trial_forward(&run));
    assert_int_equal(reported(graph, "chunks"), 4);

    standin_inventory before = standin_take_inventory();
    assert_ok(trial_forward(&run));
    assert_int_equal(standin_take_inventory().host_waits - before.host_waits, 4);
    assert_int_equal(standin_take_inventory().allocation_calls, before.allocation_calls);

    before = standin_take_inventory();
    standin_fail("cuEventSynchronize", 0, DRIVER_OUT_OF_MEMORY);
    assert_int_not_equal(trial_forward(&run), PERCH_OK);
    assert_int_equal(standin_take_inventory().launches - before.launches, 2);
    trial_end(&run);
    perch_graph_close(graph);
    assert_nothing_alive();
}

/* The rows alone are larger than the budget, and the reversed lists stay in pinned memory. */
TEST(chunks_keep_within_the_gpu_s_budget)
{
    enum { BUDGET = 256 << 10, NODES = 1100, WIDTH = 64 };
    const market edges = random_market(NODES, 10, 8000);
    perch_graph *graph = open_on_gpu(&edges, text_of("budget: {gpu: %d}", BUDGET));
    const uint64_t pins = standin_take_inventory().registrations;
    assert_answers(graph, (question){&edges.follows, PERCH_MAX, WIDTH});
    assert_true(standin_take_inventory().device_bytes <= BUDGET);
    assert_true(standin_take_inventory().registrations > pins + 1);

    trial run = trial_begin(graph, (question){&edges.follows, PERCH_ATTENTION, WIDTH, 1, WIDTH});
    assert_fails(trial_forward(&run), PERCH_EBUDGET, "one column at a time needs");
    trial_end(&run);
    perch_graph_close(graph);
    assert_nothing_alive();
}

TEST(two_layers_of_ten_thousand_nodes_pass_through_room_for_a_thousand_rows)
{
    enum { NODES = 10000, WIDTH = 128, BUDGET = 1000 * WIDTH * sizeof(float) };
    const market edges = random_market(NODES, 10, 4000);
    perch_graph *graph = open_on_gpu(&edges, text_of("budget: {gpu: %d}", BUDGET));
    assert_answers(graph, (question){&edges.follows, PERCH_MEAN, WIDTH, 2});
    assert_true(standin_take_inventory().device_bytes <= BUDGET);
    perch_graph_close(graph);
}

TEST(a_failed_call_to_the_driver_is_reported_and_the_graph_works_on)
{
    const char *const calls[] = {"cuMemAlloc",        "cuMemHostRegister", "cuMemcpyHtoDAsync",
                                 "cuMemcpyDtoHAsync", "cuLaunchKernel",    "cuMemsetD32Async"};
    const market edges = random_market(20, 10, 40);
    const question asked = {&edges.follows, PERCH_ATTENTION, 4, 1, 2};
    for (size_t i = 0; i < 2 * COUNT_OF(calls); i++) {
        perch_graph *graph = open_on_gpu(&edges, "");
        trial run = trial_begin(graph, asked);
        standin_fail(calls[i / 2], (int)i % 2, DRIVER_OUT_OF_MEMORY);
        assert_true(trial_forward(&run) != PERCH_OK || trial_backward(&run) != PERCH_OK);
        assert_contains(test_error.message, calls[i / 2]);
        trial_end(&run);
        assert_answers(graph, asked);
        perch_graph_close(graph);
        assert_nothing_alive();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_next_chunk_is_queued_before_the_host_waits_and_no_copy_blocks),
        cmocka_unit_test(chunks_keep_within_the_gpu_s_budget),
        cmocka_unit_test(two_layers_of_ten_thousand_nodes_pass_through_room_for_a_thousand_rows),
        cmocka_unit_test(a_failed_call_to_the_driver_is_reported_and_the_graph_works_on),
    };
    return run_tests_in_scratch(tests);
}
