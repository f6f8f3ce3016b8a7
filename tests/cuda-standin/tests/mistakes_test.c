/* Each mistake that the stand-in is there to catch, planted. A scenario asserts what the program
 * that made the mistake would see, and its test asserts what is printed and how the process ends.
 */
#include "tests/cuda-standin/tests/alone.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* A scenario takes no arguments, so its test sets these first. */
static struct {
    const char *kernel; /* or PTX, or an image */
    uint32_t number;
    CUresult fault;
} planted;

static void assert_copy_faults(CUdeviceptr out, CUdeviceptr in, uint32_t words)
{
    launch("copy_words", 2, NULL, out, in, words);
    assert_int_equal(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
}

static void follow_device_pointer(void)
{
    use_device(0);
    const CUdeviceptr address = counting_page(0);
    const volatile uint32_t *pointer;
    memcpy(&pointer, &address, sizeof address);
    fputs("following\n", stderr);
    assert_int_not_equal(*pointer, *pointer + 1);
}

TEST(the_host_follows_a_device_pointer)
{
    assert_string_equal(run_alone(follow_device_pointer, LAZY, CRASHES), "following\n");
}

static void read_pageable_memory(void)
{
    use_device(0);
    assert_copy_faults(counting_page(0), (uintptr_t)host_pages(1, 0), 1);
}

static void read_by_host_address(void)
{
    use_device(0);
    uint32_t *page = host_pages(1, 0);
    pin(page, PAGE_BYTES, PIN_FOR_ALL);
    assert_copy_faults(counting_page(0), (uintptr_t)page, 1);
}

static void read_what_another_context_pinned(void)
{
    use_device(0);
    uint32_t *page = host_pages(1, 0);
    CUdeviceptr address = pin(page, PAGE_BYTES, CU_MEMHOSTREGISTER_DEVICEMAP);
    use_device(1);
    assert_int_equal(cuMemHostGetDevicePointer(&address, page, 0), CUDA_ERROR_INVALID_VALUE);
    assert_copy_faults(counting_page(0), address, 1);
}

static void read_on_into_unmapped_memory(void)
{
    use_device(0);
    uint32_t *pages = host_pages(2, 0);
    CUdeviceptr address = pin(pages, PAGE_BYTES, PIN_FOR_ALL);
    pin(pages + PAGE_WORDS, PAGE_BYTES, CU_MEMHOSTREGISTER_PORTABLE);
    assert_int_equal(cuMemHostGetDevicePointer(&address, pages + PAGE_WORDS, 0),
                     CUDA_ERROR_INVALID_VALUE);
    assert_copy_faults(counting_page(0), address + PAGE_BYTES, 1);
}

static void write_read_only_memory(void)
{
    use_device(0);
    void *page = mmap(NULL, PAGE_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_int_equal(cuMemHostRegister(page, PAGE_BYTES, PIN_FOR_ALL), CUDA_ERROR_INVALID_VALUE);
    const CUdeviceptr address = pin(page, PAGE_BYTES, PIN_FOR_ALL | CU_MEMHOSTREGISTER_READ_ONLY);
    assert_int_equal(cuMemcpyDtoH(page, counting_page(0), 4), CUDA_ERROR_INVALID_VALUE);
    assert_copy_faults(address, counting_page(0), 1);
}

TEST(host_memory_is_not_pinned_as_a_kernel_needs)
{
    assert_told(read_pageable_memory, 0, "no memory that the GPU knows");
    assert_told(read_by_host_address, 0, "the host's address of registered memory");
    assert_told(read_what_another_context_pinned, 0, "without PORTABLE");
    assert_told(read_on_into_unmapped_memory, 0, "without DEVICEMAP");
    assert_told(write_read_only_memory, 0, "not all writable", "is read-only");
}

static void read_peer_against_the_grain(void)
{
    CUcontext first = use_device(0);
    const CUdeviceptr on_first = counting_page(7);
    use_device(1);
    const CUdeviceptr on_second = counting_page(0);
    assert_cuda(cuCtxEnablePeerAccess(first, 0));
    launch("copy_words", 1, NULL, on_second, on_first, 1);
    assert_int_equal(word_at(on_second, 0, NULL), 7);
    use_device(0);
    assert_int_equal(cuMemsetD8Async(on_second, 0, 1, NULL), CUDA_ERROR_INVALID_VALUE);
    assert_copy_faults(on_first, on_second, 1);
}

TEST(peer_access_goes_one_way)
{
    assert_told(read_peer_against_the_grain, 0, "fault on device 0", "peer access is not enabled");
}

static void overrun_by_a_word(void)
{
    use_device(0);
    const CUdeviceptr in = counting_page(0);
    const CUdeviceptr out = device_bytes(1200);
    device_bytes(1200);
    assert_copy_faults(out, in, 301);

    CUdeviceptr more;
    assert_int_equal(cuMemAlloc(&more, 1), CUDA_ERROR_ILLEGAL_ADDRESS);
    assert_int_equal(cuStreamSynchronize(NULL), CUDA_ERROR_ILLEGAL_ADDRESS);
    use_device(1);
    assert_int_equal(word_at(counting_page(3), 0, NULL), 3);
    clear_rig(NULL);
    use_device(0);
    assert_int_equal(word_at(counting_page(4), 0, NULL), 4);
}

static void overrun_by_a_byte(void)
{
    use_device(0);
    assert_copy_faults(counting_page(0), device_bytes(7), 2);
}

static void copy_out_of_bounds(void)
{
    CUcontext context = use_device(0);
    const CUdeviceptr room = device_bytes(2 * PAGE_BYTES);
    uint32_t *pages = host_pages(3, 0);
    assert_int_equal(cuMemcpyHtoD(room + 1, pages, 2 * PAGE_BYTES), CUDA_ERROR_INVALID_VALUE);
    assert_int_equal(cuMemsetD32Async(room, 0, 2 * PAGE_WORDS + 1, NULL), CUDA_ERROR_INVALID_VALUE);
    assert_int_equal(cuMemsetD32Async(room + 2, 0, 1, NULL), CUDA_ERROR_INVALID_VALUE);
    assert_int_equal(cuMemcpyDtoDAsync(room + 4, room, 8, NULL), CUDA_ERROR_INVALID_VALUE);
    pin(pages + PAGE_WORDS, PAGE_BYTES, PIN_FOR_ALL);
    pin(pages + 2 * PAGE_WORDS, PAGE_BYTES, PIN_FOR_ALL);
    assert_int_equal(cuMemcpyHtoD(room, pages, 2 * PAGE_BYTES), CUDA_ERROR_INVALID_VALUE);
    assert_int_equal(cuMemcpyDtoHAsync(pages + PAGE_WORDS, room, 2 * PAGE_BYTES, NULL),
                     CUDA_ERROR_INVALID_VALUE);
    assert_int_equal(cuMemcpyPeerAsync(room, use_device(1), room + 8, context, 4, NULL),
                     CUDA_ERROR_INVALID_VALUE);
}

TEST(an_access_is_out_of_bounds)
{
    assert_told(overrun_by_a_word, 0, "kernel copy_words, PTX line ", "(st.global.u32 ",
                "block (1,0,0), thread (44,0,0)", "the 4-byte write at 0x", "5b0 is in no alloc");
    assert_told(overrun_by_a_byte, 0, "thread (1,0,0)", "runs past the end");
    assert_told(copy_out_of_bounds, 0, "within one allocation", "within one registration",
                "misaligned", "overlap", "not in the context");
}

static void load_misaligned_quad(void)
{
    use_device(0);
    launch("add_up_quads", 1, NULL, counting_page(0), counting_page(0) + 8, 1);
    assert_int_equal(cuCtxSynchronize(), CUDA_ERROR_MISALIGNED_ADDRESS);
}

TEST(a_vector_is_misaligned)
{
    assert_told(load_misaligned_quad, 0, "the 16-byte read", "is misaligned");
}

static void launch_after_free(void)
{
    use_device(0);
    CUdeviceptr gone;
    assert_cuda(cuMemAlloc(&gone, PAGE_BYTES));
    assert_cuda(cuMemFree(gone));
    assert_int_equal(cuMemFree(gone), CUDA_ERROR_INVALID_VALUE);
    assert_copy_faults(counting_page(0), gone, 1);
}

static void free_under_queued_kernel(void)
{
    use_device(0);
    CUdeviceptr gone;
    assert_cuda(cuMemAlloc(&gone, PAGE_BYTES));
    launch("copy_words", 1, NULL, counting_page(0), gone, 1);
    assert_cuda(cuMemFree(gone));
    assert_int_equal(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
}

static void unpin_under_queued_copy(void)
{
    use_device(0);
    uint32_t *page = host_pages(1, 0);
    assert_cuda(cuMemHostRegister(page, PAGE_BYTES, 0));
    assert_cuda(cuMemcpyHtoDAsync(device_bytes(4), page, 4, NULL));
    assert_cuda(cuMemHostUnregister(page));
    pin(page, PAGE_BYTES, 0);
    assert_int_equal(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
}

static void unload_under_queued_kernel(void)
{
    use_device(0);
    CUmodule module;
    assert_cuda(cuModuleLoadData(&module, PTX_HEADER ".entry idle() { ret; }"));
    CUfunction kernel = kernel_in(module, "idle");
    assert_cuda(try_launch(kernel, 1, NULL, 0, 0, 0));
    assert_cuda(cuModuleUnload(module));
    assert_int_equal(try_launch(kernel, 1, NULL, 0, 0, 0), CUDA_ERROR_INVALID_HANDLE);
    assert_int_equal(cuCtxSynchronize(), CUDA_ERROR_LAUNCH_FAILED);
}

static void free_and_leave_without_waiting(void)
{
    CUcontext context;
    CUdeviceptr gone;
    assert_cuda(cuInit(0));
    assert_cuda(cuDevicePrimaryCtxRetain(&context, 0));
    assert_cuda(cuCtxSetCurrent(context));
    assert_cuda(cuMemAlloc(&gone, 1));
    assert_cuda(cuMemsetD8Async(gone, 0, 1, NULL));
    assert_cuda(cuMemFree(gone));
    assert_int_equal(cuDevicePrimaryCtxRelease(0), CUDA_ERROR_ILLEGAL_ADDRESS);
}

static void use_destroyed_handles(void)
{
    use_device(0);
    CUstream stream;
    CUevent event;
    assert_cuda(cuStreamCreate(&stream, 0));
    assert_cuda(cuEventCreate(&event, 0));
    assert_cuda(cuEventRecord(event, stream));
    assert_cuda(cuStreamDestroy(stream));
    assert_cuda(cuEventDestroy(event));
    assert_int_equal(cuStreamSynchronize(stream), CUDA_ERROR_INVALID_HANDLE);
    assert_int_equal(cuEventSynchronize(event), CUDA_ERROR_INVALID_HANDLE);
}

TEST(something_is_used_after_it_is_freed)
{
    assert_told(launch_after_free, 0, "no live allocation starts at", "out of bounds, or freed");
    assert_told(use_destroyed_handles, 0, "no live stream", "no live event");
    assert_contains(run_alone(free_under_queued_kernel, LAZY, 0), "out of bounds, or freed");
    assert_contains(run_alone(unpin_under_queued_copy, LAZY, 0),
                    "since been freed or unregistered");
    assert_contains(run_alone(unload_under_queued_kernel, LAZY, 0), "was unloaded");
    assert_contains(run_alone(free_and_leave_without_waiting, LAZY, 1), "nothing had waited for");
}

static void read_before_synchronising(void)
{
    use_device(0);
    void *pinned;
    assert_cuda(cuMemHostAlloc(&pinned, PAGE_BYTES, 0));
    assert_cuda(cuMemcpyDtoHAsync(pinned, counting_page(7), 4, NULL));
    assert_int_equal(*(uint32_t *)pinned, POISON);
    assert_cuda(cuStreamSynchronize(NULL));
    assert_int_equal(*(uint32_t *)pinned, 7);
    assert_cuda(cuMemFreeHost(pinned));
}

static void consume_without_waiting(void)
{
    use_device(0);
    const CUdeviceptr middle = device_bytes(PAGE_BYTES);
    const CUdeviceptr out = counting_page(0);
    launch("copy_words", 1, new_stream(CU_STREAM_NON_BLOCKING), middle, counting_page(7), 1);
    launch("copy_words", 1, new_stream(CU_STREAM_NON_BLOCKING), out, middle, 1);
    assert_cuda(cuCtxSynchronize());
    assert_int_equal(word_at(out, 0, NULL), POISON);
}

static void trust_a_pageable_copy_to_have_arrived(void)
{
    use_device(0);
    const CUdeviceptr room = device_bytes(4);
    assert_cuda(cuMemcpyHtoD(room, host_pages(1, 7), 4));
    assert_int_equal(word_at(room, 0, new_stream(CU_STREAM_NON_BLOCKING)), POISON);
    assert_int_equal(word_at(room, 0, NULL), 7);
}

static void reuse_pinned_input_early(void)
{
    use_device(0);
    const CUdeviceptr room = device_bytes(4);
    uint32_t *input = host_pages(1, 7);
    pin(input, PAGE_BYTES, 0);
    assert_cuda(cuMemcpyHtoDAsync(room, input, 4, NULL));
    input[0] = 8;
    assert_int_equal(word_at(room, 0, NULL), 8);
}

/* The opposite mistake, which only the eager mode shows. */
static void fill_pinned_input_late(void)
{
    use_device(0);
    const CUdeviceptr room = device_bytes(4);
    uint32_t *input = host_pages(1, 0);
    launch("copy_words", 1, NULL, room, pin(input, PAGE_BYTES, PIN_FOR_ALL), 1);
    input[0] = 7;
    assert_int_equal(word_at(room, 0, NULL), 0);
}

TEST(a_missing_wait_gives_a_wrong_result)
{
    assert_quiet(read_before_synchronising, LAZY);
    assert_quiet(consume_without_waiting, LAZY);
    assert_quiet(trust_a_pageable_copy_to_have_arrived, LAZY);
    assert_quiet(reuse_pinned_input_early, LAZY);
    assert_quiet(fill_pinned_input_late, EAGER);
}

static void run_faulty_kernel(void)
{
    use_device(0);
    const CUdeviceptr out = device_bytes(PAGE_BYTES);
    assert_cuda(cuMemsetD8Async(out, 0, PAGE_BYTES, NULL));
    launch(planted.kernel, 2, NULL, out, counting_page(0), planted.number);
    assert_int_equal(cuCtxSynchronize(), planted.fault);
}

#define assert_kernel_faults(name, argument, code, ...)                                            \
    do {                                                                                           \
        planted.kernel = name;                                                                     \
        planted.number = argument;                                                                 \
        planted.fault = code;                                                                      \
        assert_told(run_faulty_kernel, 0, name, __VA_ARGS__);                                      \
    } while (0)

static void reverse_without_barrier(void)
{
    use_device(0);
    const CUdeviceptr out = device_bytes(PAGE_BYTES);
    launch("reverse_in_global", 1, NULL, out, counting_page(0), false);
    int poisoned = 0;
    for (int i = 0; i < BLOCK; i++)
        poisoned += word_at(out, i, NULL) == POISON;
    assert_true(poisoned > 0);
}

static void claim_without_atomics(void)
{
    use_device(0);
    const CUdeviceptr out = device_bytes(PAGE_BYTES);
    assert_cuda(cuMemsetD8Async(out, 0, PAGE_BYTES, NULL));
    launch("claim_keys", 1, NULL, out, 0, false);
    assert_true(word_at(out, 0, NULL) > 32);
}

TEST(threads_race)
{
    assert_kernel_faults("reverse_in_shared", false, CUDA_ERROR_LAUNCH_FAILED, "race: thread ");
    assert_kernel_faults("reverse_twice", false, CUDA_ERROR_LAUNCH_FAILED, "race: thread ");
    assert_kernel_faults("swap_neighbours", false, CUDA_ERROR_LAUNCH_FAILED, "wrote shared");
    assert_kernel_faults("overwrite_after", 2, CUDA_ERROR_LAUNCH_FAILED, "thread 1 read shared");
    assert_kernel_faults("overwrite_after", 1U << 31 | 2, CUDA_ERROR_LAUNCH_FAILED,
                         "thread 1 read");
    for (int seed = 0; seed < 4; seed++) {
        const char *settings = text_of("%s PERCH_STANDIN_SEED=%d", seed % 2 ? EAGER : LAZY, seed);
        assert_quiet(reverse_without_barrier, settings);
        assert_quiet(claim_without_atomics, settings);
    }
}

TEST(threads_wait_for_ever)
{
    assert_kernel_faults("meet_below", 40, CUDA_ERROR_LAUNCH_TIMEOUT, "deadlock: 40 of 256");
    assert_kernel_faults("shuffle_below", 16, CUDA_ERROR_LAUNCH_TIMEOUT, "deadlock: 128 of 256");
    assert_kernel_faults("wait_for_all_blocks", 0, CUDA_ERROR_LAUNCH_TIMEOUT, "one at a time");
}

static void shuffle_from_absent_lane(void)
{
    use_device(0);
    const CUdeviceptr out = counting_page(0);
    launch("shuffle_from_absent_lane", 1, NULL, out, 0, 0);
    assert_int_equal(word_at(out, 0, NULL), POISON);
}

TEST(a_kernel_does_what_is_undefined)
{
    assert_quiet(shuffle_from_absent_lane, "");
    assert_kernel_faults("read_shared_at", BLOCK, CUDA_ERROR_ILLEGAL_ADDRESS, "no shared variable");
    assert_kernel_faults("shuffle_with_mask", 1, CUDA_ERROR_LAUNCH_FAILED, "not in its mask, 0x1");
    assert_kernel_faults("divide_by", 0, CUDA_ERROR_LAUNCH_FAILED, "division by zero");
    assert_kernel_faults("trap_in", 77, CUDA_ERROR_LAUNCH_FAILED, "thread (77,0,0): it trapped");
}

static void call_without_context(void)
{
    CUdeviceptr address;
    CUcontext context;
    assert_int_equal(cuMemAlloc(&address, 1), CUDA_ERROR_NOT_INITIALIZED);
    assert_cuda(cuInit(0));
    assert_cuda(cuDevicePrimaryCtxRetain(&context, 0));
    assert_int_equal(cuMemAlloc(&address, 1), CUDA_ERROR_INVALID_CONTEXT);
    assert_cuda(cuCtxPushCurrent(context));
    assert_cuda(cuDevicePrimaryCtxRelease(0));
    assert_int_equal(cuMemAlloc(&address, 1), CUDA_ERROR_CONTEXT_IS_DESTROYED);
    assert_int_equal(cuCtxPushCurrent(context), CUDA_ERROR_INVALID_CONTEXT);
    assert_int_equal(cuDevicePrimaryCtxRelease(0), CUDA_ERROR_INVALID_CONTEXT);
}

static void mix_contexts(void)
{
    use_device(0);
    CUfunction kernel = test_kernel("copy_words");
    CUstream stream = new_stream(0);
    use_device(1);
    assert_int_equal(try_launch(kernel, 1, NULL, 0, 0, 0), CUDA_ERROR_INVALID_HANDLE);
    assert_int_equal(try_launch(kernel, 1, stream, 0, 0, 0), CUDA_ERROR_INVALID_HANDLE);
    assert_int_equal(try_launch(test_kernel("copy_words"), 1, stream, 0, 0, 0),
                     CUDA_ERROR_INVALID_HANDLE);
    assert_int_equal(cuEventRecord(new_event(0), stream), CUDA_ERROR_INVALID_HANDLE);
}

TEST(the_context_is_absent_or_wrong)
{
    assert_told(call_without_context, 0, "cuInit has not", "no current context", "been released");
    assert_told(mix_contexts, 0, "copy_words is device 0's", "the event is device 1's");
}

static void call_after_fork(void)
{
    use_device(0);
    CUdeviceptr address = device_bytes(1);
    const pid_t child = fork();
    if (child == 0) {
        const char *text;
        assert_int_equal(cuInit(0), CUDA_ERROR_NOT_INITIALIZED);
        assert_int_equal(cuMemFree(address), CUDA_ERROR_NOT_INITIALIZED);
        assert_cuda(cuGetErrorString(CUDA_ERROR_NOT_INITIALIZED, &text));
        exit(0);
    }
    int ending;
    assert_int_equal(waitpid(child, &ending, 0), child);
    assert_int_equal(ending, 0);
}

TEST(a_forked_child_calls)
{
    assert_told(call_after_fork, 0, "cuMemFree_v2: cuInit was called before fork()");
}

static void run_out_of_memory(void)
{
    use_device(0);
    CUdeviceptr address;
    size_t free_bytes;
    size_t total_bytes;
    device_bytes(600);
    assert_cuda(cuMemGetInfo(&free_bytes, &total_bytes));
    assert_int_equal(free_bytes, 400);
    assert_int_equal(total_bytes, 1000);
    assert_int_equal(cuMemAlloc(&address, 401), CUDA_ERROR_OUT_OF_MEMORY);
    assert_int_equal(cuMemAlloc(&address, SIZE_MAX), CUDA_ERROR_OUT_OF_MEMORY);
    assert_cuda(cuMemAlloc(&address, 400));
    assert_cuda(cuMemFree(address));
    device_bytes(400);
    use_device(1);
    device_bytes(1000);
}

TEST(memory_runs_out)
{
    assert_quiet(run_out_of_memory, "PERCH_STANDIN_MEMORY=1000");
}

static void leak_one_of_each(void)
{
    CUdeviceptr address;
    void *pinned;
    CUstream stream;
    CUevent event;
    CUmodule module;
    use_device(0);
    assert_cuda(cuMemAlloc(&address, 10));
    assert_cuda(cuMemHostAlloc(&pinned, 20, 0));
    assert_cuda(cuStreamCreate(&stream, 0));
    assert_cuda(cuEventCreate(&event, 0));
    assert_cuda(cuModuleLoadData(&module, PTX_HEADER));
}

static void leak_past_the_last_release(void)
{
    leak_one_of_each();
    clear_rig(NULL);
    assert_int_equal(standin_take_inventory().device_bytes, 10);
    standin_reset();
}

static void leak_the_context(void)
{
    leak_one_of_each();
    exit(0);
}

TEST(something_leaks)
{
    const char *each = "device_bytes=10 allocations=1 pinned_bytes=20 registrations=1 streams=1 "
                       "events=1 modules=1";
    assert_told(leak_past_the_last_release, 1, "at the last release of device 0", each);
    assert_told(leak_the_context, 1, "at exit", each, "contexts=1");
}

static void load_bad_image(void)
{
    use_device(0);
    CUmodule module;
    assert_int_equal(cuModuleLoadData(&module, planted.kernel), planted.fault);
}

TEST(ptx_has_what_the_interpreter_lacks)
{
    static const char *const cases[][2] = {
        {"sin.approx.f32 r, r;", "line 5: unknown instruction \"sin.approx.f32\""},
        {"add.rz.f32 r, r, r;", "unknown instruction"},
        {"add.sat.s32 r, r, r;", "unknown instruction"},
        {"add.global.s32 r, r, r;", "unknown instruction"},
        {"add r, r, r;", "unknown instruction"},
        {"cvt.u32 r, r;", "unknown instruction"},
        {"ld.const.u32 r, [r];", "unknown instruction"},
        {"ld.local.u32 r, [r];", "local memory is used"},
        {".local .b8 depot[8];", "local memory is declared"},
        {"bar.sync 0, 64;", "expected \";\""},
        {"ld.v2.u32 r, [r];", "expected 2 elements"},
        {"mov.b32 r, {r, r, r};", "cannot pack"},
        {"mov.u32 r, %clock;", "unknown name \"%clock\""},
        {"mov.u32 %tid.x, r;", "no register to write"},
        {"mov.f32 r, 1.5;", "expected an integer"},
        {"bra nowhere;", "unknown label"},
        {"twice: twice:", "is repeated"},
        {"{", "expected \"}\""},
        {"} .func f() {", "unknown directive \".func\""},
        {"} .target sm_90 .entry f() {", "is for sm_90"},
    };
    planted.fault = CUDA_ERROR_INVALID_PTX;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        planted.kernel = text_of(PTX_HEADER ".entry k() { .reg .b32 r;\n%s }", cases[i][0]);
        assert_contains(run_alone(load_bad_image, LAZY, 1), cases[i][1]);
    }
}

TEST(an_image_has_no_ptx)
{
    planted.fault = CUDA_ERROR_NO_BINARY_FOR_GPU;
    planted.kernel = "\177ELF";
    assert_contains(run_alone(load_bad_image, LAZY, 1), "cubin");
    const uint32_t compressed[] = {0xba55ed50, 0x100001, 32, 0, 1, 24, 8, 0, 8, 0, 0, 0};
    planted.kernel = (const char *)compressed;
    assert_contains(run_alone(load_bad_image, LAZY, 1), "--no-compress");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_host_follows_a_device_pointer),
        cmocka_unit_test(host_memory_is_not_pinned_as_a_kernel_needs),
        cmocka_unit_test(peer_access_goes_one_way),
        cmocka_unit_test(an_access_is_out_of_bounds),
        cmocka_unit_test(a_vector_is_misaligned),
        cmocka_unit_test(something_is_used_after_it_is_freed),
        cmocka_unit_test(a_missing_wait_gives_a_wrong_result),
        cmocka_unit_test(threads_race),
        cmocka_unit_test(threads_wait_for_ever),
        cmocka_unit_test(a_kernel_does_what_is_undefined),
        cmocka_unit_test(the_context_is_absent_or_wrong),
        cmocka_unit_test(a_forked_child_calls),
        cmocka_unit_test(memory_runs_out),
        cmocka_unit_test(something_leaks),
        cmocka_unit_test(ptx_has_what_the_interpreter_lacks),
        cmocka_unit_test(an_image_has_no_ptx),
    };
    return run_tests_in_scratch(tests);
}
