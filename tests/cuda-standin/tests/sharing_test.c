/* Device memory between two processes: what is allowed, and each mistake, planted. The process that
 * is run alone exports a block, and its child imports it. */
#include "tests/cuda-standin/tests/alone.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define BLOCK_BYTES (2 * MIB)
#define ENABLE_PEER CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS

enum { FIRST_WORD = 700 };

/* A scenario takes no arguments, so its test sets these first. */
static struct cast {
    void (*importer)(void);
    void (*exporter)(void); /* NULL: it waits for the importer to end, and then frees the block */
    const char *importer_sees, *exporter_sees; /* CUDA_VISIBLE_DEVICES. NULL: all */
    int importer_status;
} cast;

static int line; /* to the other process */
static pid_t other;
static CUipcMemHandle handle;
static CUdeviceptr block;

static void pass_turn(void)
{
    assert_int_equal(write(line, &handle, sizeof handle), sizeof handle);
}

static void await_turn(void)
{
    assert_int_equal(recv(line, &handle, sizeof handle, MSG_WAITALL), sizeof handle);
}

static void take_turns(void)
{
    pass_turn();
    await_turn();
}

static void await_importer(void)
{
    int ending;
    assert_int_equal(waitpid(other, &ending, 0), other);
    assert_int_equal(WIFEXITED(ending) ? WEXITSTATUS(ending) : CRASHES, cast.importer_status);
}

static void free_block_last(void)
{
    await_importer();
    assert_cuda(cuMemFree(block));
}

/* The copy is still queued when the handle is taken, if it is lazy. */
static void export_block(void)
{
    assert_cuda(cuMemAlloc(&block, BLOCK_BYTES));
    assert_cuda(cuMemcpyHtoD(block, host_pages(1, FIRST_WORD), PAGE_BYTES));
    assert_cuda(cuIpcGetMemHandle(&handle, block));
    assert_cuda(cuCtxSynchronize());
}

static void play(void)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    other = fork();
    assert_true(other >= 0);
    line = ends[other == 0];
    close(ends[other != 0]);
    const char *visible = other ? cast.exporter_sees : cast.importer_sees;
    if (visible)
        setenv("CUDA_VISIBLE_DEVICES", visible, 1);
    use_device(0);
    if (other == 0) {
        await_turn();
        cast.importer();
        return;
    }
    export_block();
    pass_turn();
    (cast.exporter ? cast.exporter : free_block_last)();
}

static CUdeviceptr open_block(void)
{
    assert_cuda(cuIpcOpenMemHandle(&block, handle, ENABLE_PEER));
    return block;
}

static CUresult try_open(void)
{
    CUdeviceptr address;
    return cuIpcOpenMemHandle(&address, handle, ENABLE_PEER);
}

static void assert_kernel_reads(uint32_t first)
{
    const CUdeviceptr out = device_bytes(PAGE_BYTES);
    launch("copy_words", 1, NULL, out, block, 10);
    assert_int_equal(word_at(out, 9, NULL), first + 9);
}

static void assert_kernel_faults(CUdeviceptr in)
{
    launch("copy_words", 1, NULL, device_bytes(PAGE_BYTES), in, 2);
    assert_int_equal(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
}

static void read_and_count(uint64_t local_bytes, uint64_t peer_bytes)
{
    const void *pointer;
    open_block();
    assert_kernel_reads(FIRST_WORD);
    assert_int_equal(word_at(block, PAGE_WORDS, NULL), POISON);
    memcpy(&pointer, &block, sizeof block);
    assert_int_equal(standin_reads_of(pointer).local_bytes, local_bytes);
    assert_int_equal(standin_reads_of(pointer).peer_bytes, peer_bytes);
    assert_int_equal(standin_take_inventory().imports, 1);
    assert_int_equal(standin_take_inventory().device_bytes, PAGE_BYTES);
    assert_cuda(cuIpcCloseMemHandle(block));
    assert_int_equal(standin_take_inventory().imports, 0);
}

static void read_as_local(void)
{
    read_and_count(40, 0);
}

static void read_as_peer(void)
{
    read_and_count(0, 40);
}

static void find_no_link(void)
{
    assert_int_equal(try_open(), CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
}

TEST(gpus_are_told_apart_physically)
{
    const struct cast casts[] = {
        {read_as_local},
        {read_as_local, .importer_sees = "2,0", .exporter_sees = "2"},
        {read_as_peer, .importer_sees = "3", .exporter_sees = "0"},
        {read_as_peer, .importer_sees = "1,2", .exporter_sees = "2,1"},
        {find_no_link, .importer_sees = "1", .exporter_sees = "0"},
        {find_no_link, .importer_sees = "0,3", .exporter_sees = "2,1"},
    };
    for (size_t i = 0; i < COUNT_OF(casts); i++) {
        cast = casts[i];
        assert_quiet(play, "PERCH_STANDIN_GPUS=4 PERCH_STANDIN_LINKS=0-3,1-2");
    }
}

static void write_back(void)
{
    open_block();
    take_turns();
    assert_kernel_reads(5);
    launch("copy_words", 1, NULL, block, counting_page(90), 10);
    assert_cuda(cuCtxSynchronize());
    assert_cuda(cuIpcCloseMemHandle(block));
}

static void write_after_the_open(void)
{
    CUipcMemHandle again;
    await_turn();
    assert_cuda(cuIpcGetMemHandle(&again, block));
    assert_memory_equal(&again, &handle, sizeof handle);
    launch("copy_words", 1, NULL, block, counting_page(5), 10);
    assert_cuda(cuCtxSynchronize());
    pass_turn();
    await_importer();
    assert_kernel_reads(90);
    assert_cuda(cuMemFree(block));
}

TEST(each_sees_the_other_s_later_writes)
{
    cast = (struct cast){write_back, write_after_the_open, .importer_sees = "1"};
    assert_quiet(play, LAZY);
    assert_quiet(play, EAGER);
}

/* The exporter's descriptor is the lowest that was free, and so the next file would have it. */
static void export_a_large_block(void)
{
    struct stat file;
    use_device(0);
    const CUdeviceptr large = device_bytes(16 * BLOCK_BYTES);
    assert_cuda(cuMemsetD32Async(large + BLOCK_BYTES, 77, 1, NULL));
    assert_cuda(cuCtxSynchronize());
    const int descriptor = open("/dev/null", O_RDONLY | O_CLOEXEC);
    close(descriptor);
    assert_cuda(cuIpcGetMemHandle(&handle, large));
    assert_int_equal(word_at(large + BLOCK_BYTES, 0, NULL), 77);
    assert_int_equal(fstat(descriptor, &file), 0);
    assert_int_equal(file.st_nlink, 0);
    assert_in_range(file.st_blocks * 512, 1, 2 * BLOCK_BYTES);
    clear_rig(NULL);
    assert_int_equal(fstat(descriptor, &file), -1);
}

TEST(an_export_keeps_its_contents_in_a_sparse_file_with_no_name)
{
    assert_quiet(export_a_large_block, LAZY);
}

static void misuse_the_export(void)
{
    void *host;
    CUipcMemHandle unused;
    const CUdeviceptr wrong[] = {
        block + 256, device_bytes(BLOCK_BYTES + PAGE_BYTES),
        pin(host_pages(BLOCK_BYTES / PAGE_BYTES, 0), BLOCK_BYTES, PIN_FOR_ALL), 0};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_int_equal(cuIpcGetMemHandle(&unused, wrong[i]), CUDA_ERROR_INVALID_VALUE);
    assert_cuda(cuMemHostAlloc(&host, BLOCK_BYTES, 0));
    assert_int_equal(cuIpcGetMemHandle(&unused, (uintptr_t)host), CUDA_ERROR_INVALID_VALUE);
    assert_cuda(cuMemFreeHost(host));
    assert_int_equal(cuIpcCloseMemHandle(block), CUDA_ERROR_INVALID_VALUE);
    assert_int_equal(try_open(), CUDA_ERROR_INVALID_CONTEXT);
    use_device(1);
    assert_int_equal(try_open(), CUDA_ERROR_INVALID_CONTEXT);
    free_block_last();
}

static void misuse_the_import(void)
{
    CUipcMemHandle unused = {0};
    assert_int_equal(cuIpcOpenMemHandle(&block, handle, 0), CUDA_ERROR_INVALID_VALUE);
    assert_int_equal(cuIpcOpenMemHandle(&block, unused, ENABLE_PEER), CUDA_ERROR_INVALID_VALUE);
    assert_int_equal(cuMemFree(open_block()), CUDA_ERROR_INVALID_VALUE);
    assert_int_equal(cuIpcGetMemHandle(&unused, block), CUDA_ERROR_INVALID_VALUE);
    assert_int_equal(cuIpcCloseMemHandle(block + 256), CUDA_ERROR_INVALID_VALUE);
    use_device(1);
    assert_int_equal(cuIpcCloseMemHandle(block), CUDA_ERROR_INVALID_VALUE);
    assert_kernel_faults(block);
    use_device(0);
    assert_kernel_faults(block + BLOCK_BYTES - 4);
    assert_int_equal(cuIpcCloseMemHandle(block), CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST(calls_are_given_the_wrong_memory)
{
    cast = (struct cast){read_as_local, misuse_the_export};
    assert_told(play, 0, "no live allocation by cuMemAlloc", "no multiple of 2 MiB",
                "no mapping that this context has opened", "cannot open its own handle");
    cast = (struct cast){misuse_the_import};
    assert_told(play, 0, "must be LAZY_ENABLE_PEER_ACCESS", "this is no handle",
                "to be closed and not freed", "imported by another context", "out of bounds");
}

static void close_once_too_often(void)
{
    CUdeviceptr start;
    size_t bytes;
    const CUdeviceptr first = open_block();
    assert_int_equal(open_block(), first);
    assert_cuda(cuIpcCloseMemHandle(block));
    assert_kernel_reads(FIRST_WORD);
    assert_cuda(cuMemGetAddressRange(&start, &bytes, block + 100));
    assert_int_equal(start, block);
    assert_int_equal(bytes, BLOCK_BYTES);
    assert_cuda(cuIpcCloseMemHandle(block));
    assert_int_equal(cuIpcCloseMemHandle(block), CUDA_ERROR_INVALID_VALUE);
    assert_int_equal(cuMemGetAddressRange(&start, &bytes, block), CUDA_ERROR_NOT_FOUND);
}

static void close_under_a_kernel(void)
{
    launch("copy_words", 1, NULL, device_bytes(PAGE_BYTES), open_block(), 1);
    assert_cuda(cuIpcCloseMemHandle(block));
    assert_int_equal(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
}

static void never_close(void)
{
    open_block();
}

TEST(an_import_is_closed_too_often_too_early_or_never)
{
    cast = (struct cast){close_once_too_often};
    assert_told(play, 0, "no mapping that this context has opened");
    cast = (struct cast){close_under_a_kernel};
    assert_contains(run_alone(play, LAZY, 0), "fault on device 0", "or freed");
    cast = (struct cast){never_close, .importer_status = 1};
    assert_told(play, 0, "leak", "imports=1");
}

/* The next block takes the descriptor that the first one had. */
static void free_on_request(void)
{
    CUipcMemHandle next;
    await_turn();
    assert_cuda(cuMemFree(block));
    assert_cuda(cuIpcGetMemHandle(&next, device_bytes(BLOCK_BYTES)));
    pass_turn();
    await_importer();
}

static void read_after_the_free(void)
{
    open_block();
    assert_kernel_reads(FIRST_WORD);
    take_turns();
    assert_int_equal(try_open(), CUDA_ERROR_INVALID_HANDLE);
    assert_kernel_faults(block);
    assert_int_equal(cuIpcCloseMemHandle(block), CUDA_ERROR_ILLEGAL_ADDRESS);
}

static void copy_after_the_free(void)
{
    uint32_t word;
    open_block();
    take_turns();
    assert_int_equal(cuMemcpyDtoH(&word, block, sizeof word), CUDA_ERROR_ILLEGAL_ADDRESS);
    assert_int_equal(cuIpcCloseMemHandle(block), CUDA_ERROR_ILLEGAL_ADDRESS);
}

static void open_after_the_free(void)
{
    assert_cuda(cuIpcCloseMemHandle(open_block()));
    take_turns();
    assert_int_equal(try_open(), CUDA_ERROR_INVALID_HANDLE);
}

TEST(the_exporter_frees_too_early)
{
    cast = (struct cast){read_after_the_free, free_on_request};
    assert_told(play, 1, "freed while another process has it open",
                "freed by the process that exported it");
    cast = (struct cast){copy_after_the_free, free_on_request};
    assert_told(play, 1, "freed while another process has it open", "has since been freed");
    cast = (struct cast){open_after_the_free, free_on_request};
    assert_told(play, 0, "has freed this memory, or has ended");
}

static void die_with_it_open(void)
{
    open_block();
    raise(SIGKILL);
}

TEST(a_killed_importer_no_longer_holds_the_memory)
{
    cast = (struct cast){die_with_it_open, .importer_status = CRASHES};
    assert_quiet(play, LAZY);
}

static void meet_planned_failures(void)
{
    CUipcMemHandle unused;
    standin_fail("cuIpcGetMemHandle", 0, CUDA_ERROR_NOT_SUPPORTED);
    standin_fail("cuIpcOpenMemHandle", 1, CUDA_ERROR_TOO_MANY_PEERS);
    standin_fail("cuIpcCloseMemHandle", 0, CUDA_ERROR_MAP_FAILED);
    assert_int_equal(cuIpcGetMemHandle(&unused, device_bytes(BLOCK_BYTES)),
                     CUDA_ERROR_NOT_SUPPORTED);
    open_block();
    assert_int_equal(try_open(), CUDA_ERROR_TOO_MANY_PEERS);
    assert_int_equal(cuIpcCloseMemHandle(block), CUDA_ERROR_MAP_FAILED);
    assert_cuda(cuIpcCloseMemHandle(block));
}

TEST(each_call_can_be_made_to_fail)
{
    cast = (struct cast){meet_planned_failures};
    assert_quiet(play, LAZY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gpus_are_told_apart_physically),
        cmocka_unit_test(each_sees_the_other_s_later_writes),
        cmocka_unit_test(an_export_keeps_its_contents_in_a_sparse_file_with_no_name),
        cmocka_unit_test(calls_are_given_the_wrong_memory),
        cmocka_unit_test(an_import_is_closed_too_often_too_early_or_never),
        cmocka_unit_test(the_exporter_frees_too_early),
        cmocka_unit_test(a_killed_importer_no_longer_holds_the_memory),
        cmocka_unit_test(each_call_can_be_made_to_fail),
    };
    return run_tests_in_scratch(tests);
}
