/* What standin.h and the mode and seed let a test see and decide. */
#include "tests/cuda-standin/tests/alone.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static standin_reads reads_at(CUdeviceptr address)
{
    const void *pointer;
    memcpy(&pointer, &address, sizeof pointer);
    return standin_reads_of(pointer);
}

static void assert_reads(standin_reads found, standin_reads expected)
{
    assert_int_equal(found.local_bytes, expected.local_bytes);
    assert_int_equal(found.peer_bytes, expected.peer_bytes);
    assert_int_equal(found.host_bytes, expected.host_bytes);
    assert_int_equal(found.host_lines, expected.host_lines);
}

static void read_each_tier(void)
{
    CUcontext first = use_device(0);
    const CUdeviceptr table = counting_page(0);
    const CUdeviceptr out = device_bytes(PAGE_BYTES);
    uint32_t *host = host_pages(1, 0);
    const CUdeviceptr pinned = pin(host, PAGE_BYTES, PIN_FOR_ALL);
    launch("copy_words", 2, NULL, out, table, 300);
    launch("copy_words", 2, NULL, out, pinned, 64);
    word_at(table, 0, NULL);
    assert_reads(standin_reads_of(host + 9), (standin_reads){.host_bytes = 256, .host_lines = 2});
    launch("copy_words", 2, NULL, out, pinned + 4, 64);
    launch("add_up_quads", 1, NULL, out, pinned, 24);
    assert_cuda(cuCtxSynchronize());
    assert_reads(reads_at(pinned), (standin_reads){.host_bytes = 896, .host_lines = 2 + 4 + 3});

    use_device(1);
    assert_cuda(cuCtxEnablePeerAccess(first, 0));
    launch("copy_words", 1, NULL, out, table, 5);
    assert_cuda(cuCtxSynchronize());
    assert_reads(reads_at(table + 99), (standin_reads){.local_bytes = 1200, .peer_bytes = 20});
    assert_reads(reads_at(out), (standin_reads){0});
}

TEST(loads_are_counted_by_tier_and_line)
{
    assert_quiet(read_each_tier, "");
}

#define LOAD " ld.global.u32 word, [in]; "

/* One warp runs `body`, in which every lane loads the same word. */
static uint64_t warp_loads_in(const char *body)
{
    uint32_t *host = host_pages(1, 0);
    CUdeviceptr in = pin(host, PAGE_BYTES, PIN_FOR_ALL);
    CUmodule module = load_module(
        text_of(PTX_HEADER ".entry k(.param .u64 given) { .reg .b64 in; .reg .b32 t, i, j, word;"
                           ".reg .pred odd, p; ld.param.u64 in, [given]; mov.u32 t, %%tid.x;"
                           "and.b32 i, t, 1; setp.ne.u32 odd, i, 0; mov.u32 i, 0; %s }",
                body));
    assert_cuda(
        cuLaunchKernel(kernel_in(module, "k"), 1, 1, 1, 32, 1, 1, 0, NULL, (void *[]){&in}, NULL));
    assert_cuda(cuCtxSynchronize());
    return standin_reads_of(host).host_lines;
}

static void part_and_load(void)
{
    use_device(0);
    assert_int_equal(warp_loads_in("@odd bra arm;" LOAD "ret; arm:" LOAD), 2);
    /* An arm that lies after the place where it joins. */
    assert_int_equal(warp_loads_in("@odd bra arm; join:" LOAD "ret; arm: bra join;"), 1);
    /* A loop that lanes leave one by one, for a place before it. */
    assert_int_equal(warp_loads_in("bra head; done:" LOAD "ret; head: setp.eq.u32 p, i, t;"
                                   "@p bra done; add.u32 i, i, 1; bra head;"),
                     1);
    /* Three turns, in which odd lanes go back early. */
    assert_int_equal(warp_loads_in("head:" LOAD "add.u32 i, i, 1; setp.eq.u32 p, i, 3; @p ret;"
                                   "@odd bra head; add.u32 j, i, 1; bra head;"),
                     3);
    /* Three turns of an outer loop, to whose head the inner loop exits. */
    assert_int_equal(warp_loads_in("outer:" LOAD "add.u32 i, i, 1; setp.eq.u32 p, i, 3; @p ret;"
                                   "mov.u32 j, 0; inner: setp.eq.u32 p, j, t; @p bra outer;"
                                   "add.u32 j, j, 1; bra inner;"),
                     3);
}

TEST(parted_lanes_come_together_before_they_load)
{
    assert_quiet(part_and_load, "");
}

static void count_things(void)
{
    use_device(0);
    const CUdeviceptr room = device_bytes(100);
    uint32_t *pageable = host_pages(1, 0);
    uint32_t *pinned = host_pages(1, 0);
    pin(pinned, PAGE_BYTES, 0);
    CUstream stream = new_stream(0);
    CUevent event = new_event(0);
    launch("copy_words", 1, stream, room, room, 1);
    assert_cuda(cuMemcpyHtoDAsync(room, pinned, 4, stream));
    assert_cuda(cuMemcpyDtoHAsync(pinned, room, 4, stream));
    assert_cuda(cuEventRecord(event, stream));
    assert_cuda(cuStreamWaitEvent(NULL, event, 0));
    standin_inventory inventory = standin_take_inventory();
    assert_memory_equal(&inventory,
                        (&(standin_inventory){100, 1, PAGE_BYTES, 1, 1, 1, 1, 1, 0, 5, 0, 1}),
                        sizeof inventory);

    assert_cuda(cuEventSynchronize(event));
    assert_cuda(cuStreamSynchronize(stream));
    assert_cuda(cuCtxSynchronize());
    assert_cuda(cuMemcpyHtoD(room, pinned, 4));
    assert_cuda(cuMemcpyDtoH(pinned, room, 4));
    assert_cuda(cuMemcpyHtoDAsync(room, pageable, 4, stream));
    assert_cuda(cuMemcpyDtoHAsync(pageable, room, 4, stream));
    assert_int_equal(standin_take_inventory().host_waits, 7);
    clear_rig(NULL);
    inventory = standin_take_inventory();
    assert_memory_equal(&inventory, (&(standin_inventory){.allocation_calls = 5, 8, 1}),
                        sizeof inventory);
}

TEST(the_census_counts_what_lives_and_what_waits)
{
    assert_quiet(count_things, LAZY);
    assert_quiet(count_things, EAGER);
}

static void inject_failures(void)
{
    standin_fail("cuInit", 0, CUDA_ERROR_SYSTEM_DRIVER_MISMATCH);
    assert_int_equal(cuInit(0), CUDA_ERROR_SYSTEM_DRIVER_MISMATCH);
    use_device(0);
    CUdeviceptr address;
    CUstream stream;
    standin_fail("cuMemAlloc", 2, CUDA_ERROR_UNKNOWN);
    standin_fail("cuStreamCreate", 0, CUDA_ERROR_OUT_OF_MEMORY);
    device_bytes(1);
    assert_int_equal(cuMemAlloc(&address, SIZE_MAX), CUDA_ERROR_OUT_OF_MEMORY);
    device_bytes(1);
    assert_int_equal(cuMemAlloc(&address, 1), CUDA_ERROR_UNKNOWN);
    device_bytes(1);
    assert_int_equal(standin_take_inventory().allocations, 3);
    assert_int_equal(cuStreamCreate(&stream, 0), CUDA_ERROR_OUT_OF_MEMORY);

    standin_fail("cuDeviceGetCount", 0, CUDA_ERROR_UNKNOWN);
    CUdevice device;
    assert_cuda(cuDeviceGet(&device, 0));
    standin_fail(NULL, 0, 0);
    assert_cuda(cuDeviceGetCount(&device));
}

static void misspell_function(void)
{
    standin_fail("cuMalloc", 0, CUDA_ERROR_UNKNOWN);
}

static void ask_about_unknown_memory(void)
{
    standin_reads_of("pageable");
}

TEST(a_chosen_call_fails_once)
{
    assert_quiet(inject_failures, "");
}

static void change_machine(void)
{
    int count;
    CUcontext stale;
    assert_cuda(cuInit(0));
    assert_cuda(cuDevicePrimaryCtxRetain(&stale, 0));
    assert_cuda(cuCtxPushCurrent(stale));
    assert_cuda(cuDevicePrimaryCtxRelease(0));
    setenv("PERCH_STANDIN_GPUS", "5", 1);
    assert_cuda(cuInit(0));
    assert_cuda(cuDeviceGetCount(&count));
    assert_int_equal(count, 2);

    standin_fail("cuInit", 0, CUDA_ERROR_UNKNOWN);
    standin_reset();
    assert_cuda(cuInit(0));
    assert_cuda(cuDeviceGetCount(&count));
    assert_int_equal(count, 5);
    assert_cuda(cuCtxGetCurrent(&stale));
    assert_null(stale);
}

static void reset_too_soon(void)
{
    use_device(0);
    standin_reset();
}

TEST(a_reset_lets_the_machine_change)
{
    assert_quiet(change_machine, "");
}

TEST(a_tests_own_mistake_stops_it)
{
    assert_contains(run_alone(misspell_function, "", CRASHES), "no function \"cuMalloc\"");
    assert_contains(run_alone(ask_about_unknown_memory, "", CRASHES), "in no allocation");
    assert_contains(run_alone(reset_too_soon, "", CRASHES), "at standin_reset: contexts=1");
}

static void wait_for_part_of_a_stream(void)
{
    use_device(0);
    uint32_t *host = host_pages(1, 0);
    const CUdeviceptr pinned = pin(host, PAGE_BYTES, PIN_FOR_ALL);
    CUstream maker = new_stream(CU_STREAM_NON_BLOCKING);
    CUstream user = new_stream(CU_STREAM_NON_BLOCKING);
    CUevent start = new_event(0);
    CUevent end = new_event(0);
    assert_cuda(cuEventRecord(start, maker));
    assert_cuda(cuMemsetD32Async(pinned, 1, 1, maker));
    assert_cuda(cuEventRecord(end, maker));
    assert_cuda(cuStreamWaitEvent(user, end, 0));
    assert_cuda(cuMemsetD32Async(pinned, 2, 1, maker));
    assert_cuda(cuEventRecord(end, maker));

    assert_cuda(cuStreamSynchronize(NULL));
    assert_int_equal(cuStreamQuery(user), CUDA_ERROR_NOT_READY);
    assert_int_equal(cuEventQuery(end), CUDA_ERROR_NOT_READY);
    assert_int_equal(host[0], 0);
    assert_cuda(cuStreamSynchronize(user));
    assert_int_equal(host[0], 1);

    float milliseconds;
    assert_int_equal(cuEventElapsedTime(&milliseconds, start, end), CUDA_ERROR_NOT_READY);
    assert_cuda(cuEventSynchronize(end));
    assert_int_equal(host[0], 2);
    CUresult (*older)(float *, CUevent, CUevent);
    void *symbol = dlsym(RTLD_DEFAULT, "cuEventElapsedTime");
    memcpy(&older, &symbol, sizeof older);
    assert_cuda(older(&milliseconds, start, end));
    assert_true(milliseconds > 0);
}

TEST(a_lazy_stream_runs_no_further_than_it_must)
{
    assert_quiet(wait_for_part_of_a_stream, "");
}

static void print_arrivals(void)
{
    enum { BLOCKS = 3, THREADS = BLOCKS * BLOCK };
    use_device(0);
    const CUdeviceptr list = counting_page(0);
    uint32_t order[THREADS];
    launch("list_arrivals", BLOCKS, NULL, list, 0, 0);
    assert_cuda(cuMemcpyDtoH(order, list + 4, sizeof order));
    assert_true(order[0] >= BLOCK);
    uint32_t first_lanes = 0;
    for (int i = 0; i < THREADS; i += 32) {
        fprintf(stderr, "%u ", order[i]);
        first_lanes |= 1U << order[i] % 32;
    }
    assert_true(__builtin_popcount(first_lanes) > 1);
}

TEST(the_seed_decides_the_order_of_threads)
{
    const char *first = run_alone(print_arrivals, "PERCH_STANDIN_SEED=1", 0);
    assert_string_equal(run_alone(print_arrivals, "PERCH_STANDIN_SEED=1", 0), first);
    assert_string_not_equal(run_alone(print_arrivals, "PERCH_STANDIN_SEED=2", 0), first);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loads_are_counted_by_tier_and_line),
        cmocka_unit_test(parted_lanes_come_together_before_they_load),
        cmocka_unit_test(the_census_counts_what_lives_and_what_waits),
        cmocka_unit_test(a_chosen_call_fails_once),
        cmocka_unit_test(a_reset_lets_the_machine_change),
        cmocka_unit_test(a_tests_own_mistake_stops_it),
        cmocka_unit_test(a_lazy_stream_runs_no_further_than_it_must),
        cmocka_unit_test(the_seed_decides_the_order_of_threads),
    };
    return run_tests_in_scratch(tests);
}
