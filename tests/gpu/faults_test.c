/* When the driver refuses, the error names the cause and nothing is left behind. */
#include "tests/gpu/standin_setup.h"

#include "base/npy.h"
#include "device/driver.h"
#include "tests/support/seal.h"

#include <stdio.h>

enum { NOT_PERMITTED = 800, TOO_MANY_PEERS = 711, NO_BINARY_FOR_GPU = 209, UNKNOWN = 999 };

static const char *job_with(const char *placed)
{
    return text_of("{dataset: graph, device: cuda, threads: 1, loader: {batch_size: 4, fanout: "
                   "[2], edge_ids: true}, %s}",
                   placed);
}

static perch_status take_batches(perch_runtime *runtime, perch_loader **loader)
{
    const perch_loader_options options = {sizeof options, .batches = 2};
    TRY(perch_loader_open(runtime, &options, loader, ERR));
    for (int64_t i = 0; i < options.batches; i++) {
        perch_batch *batch;
        TRY(perch_loader_next(*loader, &batch, ERR));
        const perch_status status = perch_batch_digest(batch, &(uint64_t){0}, ERR);
        perch_batch_release(batch, NULL);
        TRY(status);
    }
    return PERCH_OK;
}

static perch_status run_job(const char *yaml)
{
    perch_job *job = job_of(yaml);
    perch_runtime *runtime = NULL;
    perch_loader *loader = NULL;
    perch_status status = perch_open(job, NULL, recorder(), &runtime, ERR);
    if (status == PERCH_OK)
        status = take_batches(runtime, &loader);
    perch_loader_close(loader);
    perch_close(runtime);
    perch_job_free(job);
    assert_nothing_alive();
    return status;
}

/* Fails the first call, then the second, and so on, until the job gets by. Returns how many failed.
 */
static int fail_each(const char *function, int code, const char *yaml, perch_status expected,
                     const char *message)
{
    for (int successes = 0;; successes++) {
        standin_fail(function, successes, code);
        const perch_status status = run_job(yaml);
        standin_fail(NULL, 0, 0);
        if (status == PERCH_OK)
            return successes;
        assert_fails(status, expected, function, message);
    }
}

TEST(running_out_of_gpu_memory_at_any_point_names_the_size_and_the_gpu)
{
    const test_graph graph = random_graph(2, 200, 800, 4);
    import_graph(&graph, "graph");
    model_gpus(2, NULL);
    assert_true(fail_each("cuMemAlloc", DRIVER_OUT_OF_MEMORY,
                          job_with(placing("one", 50, "sharded", "file")), PERCH_ENOMEM,
                          "KiB for ") > 30);
    assert_contains(test_error.message, "on cuda:");
}

TEST(a_failed_pin_names_the_memory_and_undoes_the_earlier_ones)
{
    const char *job = job_with(placing("cpu", 50, "sharded", "pinned"));
    assert_true(fail_each("cuMemHostRegister", NOT_PERMITTED, job, PERCH_EDEVICE, "cannot pin") >
                8);
    standin_fail("cuMemHostRegister", 2, NOT_PERMITTED);
    assert_fails(run_job(job), PERCH_EDEVICE, "KiB for edge in pinned");
}

TEST(a_large_range_is_pinned_in_pieces_or_not_at_all)
{
    consumer *user = consumer_open(0);
    buffer room = {0};
    pin held;
    assert_ok(buffer_reserve(&room, 2 * PIN_CHUNK_BYTES + MIB, "a test", ERR));
    standin_fail("cuMemHostRegister", 2, DRIVER_OUT_OF_MEMORY);
    assert_fails(pin_buffer(&held, &user->device, &room, "x", "pinned0", ERR), PERCH_ENOMEM,
                 "2.00 GiB for x in pinned0");
    assert_int_equal(standin_take_inventory().registrations, 0);

    assert_ok(pin_buffer(&held, &user->device, &room, "x", "pinned0", ERR));
    assert_int_equal(standin_take_inventory().registrations, 3);
    buffer out = consumer_buffer(user, 8);
    memcpy((char *)room.data + PIN_CHUNK_BYTES - 4, "the seam", 8);
    assert_ok(queue_upload(user->queue, out.data, &held, PIN_CHUNK_BYTES - 4, 8, ERR));
    assert_string_equal(consumer_read(user, out.data, 8), "the seam");
    unpin(&held);
    buffer_free(&room);
    buffer_free(&out);
    consumer_close(user);
    assert_nothing_alive();
}

TEST(refused_peer_access_is_an_error_only_for_a_plan_that_needs_it)
{
    assert_true(fail_each("cuCtxEnablePeerAccess", TOO_MANY_PEERS,
                          job_with("policy: p2p_clique_replicate"), PERCH_EDEVICE,
                          "was refused access to the memory of cuda:") >= 2);
    standin_fail("cuCtxEnablePeerAccess", 0, TOO_MANY_PEERS);
    assert_ok(run_job(job_with("policy: device_replicate, policy_options: {cache: 10%}")));
    standin_fail(NULL, 0, 0);
}

TEST(any_other_failure_is_reported_too)
{
    const char *const functions[] = {"cuInit",
                                     "cuDeviceGetPCIBusId",
                                     "cuDevicePrimaryCtxRetain",
                                     "cuModuleGetFunction",
                                     "cuMemGetInfo",
                                     "cuStreamCreate",
                                     "cuEventCreate",
                                     "cuLaunchKernel",
                                     "cuMemsetD32Async",
                                     "cuMemcpyPeerAsync",
                                     "cuMemcpyHtoDAsync",
                                     "cuMemcpyDtoHAsync",
                                     "cuMemHostGetDevicePointer",
                                     "cuEventSynchronize"};
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        assert_true(fail_each(functions[i], UNKNOWN,
                              job_with(placing("one", 100, "replicated", "file")), PERCH_EDEVICE,
                              "CUDA error 999") > 0);
}

TEST(auto_does_without_the_gpus_that_it_cannot_open)
{
    standin_fail("cuModuleLoadData", 0, NO_BINARY_FOR_GPU);
    assert_ok(run_job("{dataset: graph, policy: device_replicate}"));
    assert_contains(recorded(), "warning: going on without cuda:0", "cannot load perch's kernels");
    model_gpus(1, NULL);
    standin_fail("cuModuleLoadData", 0, NO_BINARY_FOR_GPU);
    assert_ok(run_job("{dataset: graph}"));
    assert_contains(recorded(), "batches go to the CPU: cuda:0", "cannot load perch's kernels");
}

TEST(another_gpu_s_stream_is_refused)
{
    model_gpus(2, NULL);
    consumer *user = consumer_open(0);
    perch_runtime *runtime = open_job(job_with(""), NULL);
    const perch_loader_options options = {sizeof options, .rank = 1, .ranks = 2,
                                          .stream = user->queue.stream};
    assert_fails(perch_loader_open(runtime, &options, &(perch_loader *){NULL}, ERR), PERCH_EINVAL,
                 "not one of cuda:1's");
    perch_close(runtime);
    consumer_close(user);
}

TEST(gpus_that_hold_everything_need_next_to_nothing_of_the_host)
{
    const test_graph graph = random_graph(2, 4000, 40000, 100);
    import_graph(&graph, "wide");
    assert_ok(run_job(
        "{dataset: wide, device: cuda, budget: {host: 1500kB}, loader: {batch_size: 500}}"));
}

TEST(budgets_follow_what_is_free_and_holding_too_many_batches_never_hangs)
{
    model_gpus(1, NULL);
    set_or_unset("PERCH_STANDIN_MEMORY", "4000000");
    consumer *user = consumer_open(0);
    buffer weights = consumer_buffer(user, 3 * MIB);
    assert_near(number_in(plan_of(job_with(""), NULL), "memories.0.capacity"),
                0.75 * (4000000 - 3 * MIB), 1);

    perch_runtime *runtime = open_job(job_with(""), NULL);
    perch_loader *loader;
    perch_batch *held[100];
    size_t count = 0;
    assert_ok(perch_loader_open(runtime, NULL, &loader, ERR));
    while (count < COUNT_OF(held) && perch_loader_next(loader, &held[count], NULL) == PERCH_OK)
        count++;
    assert_fails(perch_loader_next(loader, &(perch_batch *){NULL}, ERR), PERCH_EBUDGET,
                 "budget.gpu of cuda:0");
    perch_batch_release(held[0], NULL);
    assert_ok(perch_loader_next(loader, &held[0], ERR));
    while (count > 0)
        perch_batch_release(held[--count], NULL);
    perch_loader_close(loader);
    perch_close(runtime);
    buffer_free(&weights);
    consumer_close(user);
    assert_nothing_alive();
}

TEST(two_hundred_runtimes_leave_nothing)
{
    model_gpus(1, NULL);
    for (int i = 0; i < 200; i++)
        assert_ok(run_job(job_with("policy: host")));
}

static void spoil_all(const char *path)
{
    FILE *file = fopen(path, "r+e");
    assert_non_null(file);
    assert_int_equal(fseek(file, NPY_HEADER_BYTES, SEEK_SET), 0);
    for (size_t i = 0; i < 800 * sizeof(uint32_t); i++)
        fputc(0x7f, file);
    assert_int_equal(fclose(file), 0);
    seal_dataset("graph");
}

TEST(damaged_lists_are_errors_and_never_wild_reads)
{
    spoil_all("graph/edge/lists/ids.npy");
    assert_fails(run_job(job_with("policy: host")), PERCH_EFORMAT, "ids.npy", "damaged");
    spoil_all("graph/edge/lists/sources.npy");
    assert_fails(run_job("{dataset: graph, device: cuda, policy: host}"), PERCH_EFORMAT,
                 "sources.npy", "damaged");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(running_out_of_gpu_memory_at_any_point_names_the_size_and_the_gpu),
        cmocka_unit_test(a_failed_pin_names_the_memory_and_undoes_the_earlier_ones),
        cmocka_unit_test(a_large_range_is_pinned_in_pieces_or_not_at_all),
        cmocka_unit_test(refused_peer_access_is_an_error_only_for_a_plan_that_needs_it),
        cmocka_unit_test(any_other_failure_is_reported_too),
        cmocka_unit_test(auto_does_without_the_gpus_that_it_cannot_open),
        cmocka_unit_test(another_gpu_s_stream_is_refused),
        cmocka_unit_test(gpus_that_hold_everything_need_next_to_nothing_of_the_host),
        cmocka_unit_test(budgets_follow_what_is_free_and_holding_too_many_batches_never_hangs),
        cmocka_unit_test(two_hundred_runtimes_leave_nothing),
        cmocka_unit_test(damaged_lists_are_errors_and_never_wild_reads),
    };
    return run_tests_in_scratch(tests);
}
