/* Ranks that gather from each other's GPU memory. Only they start the driver, never their parent.
 * What needs the stand-in's controls is left out on a real driver. */
#include "device/shared.h"
#include "kernels/cuda/launch.h"
#include "tests/cuda-standin/standin.h"
#include "tests/gpu/gpus.h"
#include "tests/support/ranks.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { RANKS = 2, ROWS = 600, ROW_WORDS = 24, ROW_BYTES = ROW_WORDS * sizeof(uint32_t) };
enum { TABLE_BYTES = ROWS * ROW_BYTES, STRIPE_BYTES = TABLE_BYTES / RANKS };
enum { CUDA_MAP_FAILED = 205 };

/* NULL on a real driver. */
static __typeof__(&standin_reads_of) reads_of;
static __typeof__(&standin_fail) make_fail;

static void find_controls(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    assert_non_null(library);
    void *found[] = {dlsym(library, "standin_reads_of"), dlsym(library, "standin_fail")};
    memcpy(&reads_of, &found[0], sizeof reads_of);
    memcpy(&make_fail, &found[1], sizeof make_fail);
}

static perch_status keep_waiting(void *context, perch_error *err)
{
    (void)context, (void)err;
    return PERCH_OK;
}

static void exchange(const perch_group *group, const void *mine, size_t bytes, void *all)
{
    const perch_patience patience = {.check = keep_waiting};
    assert_ok(group->all_gather(group->context, mine, bytes, all, &patience, ERR));
}

static void meet(const perch_group *group)
{
    char all[RANKS];
    exchange(group, "", 1, all);
}

/* Row r is in stripe r % RANKS, and the table's words count up. */
static uint32_t *fill_stripe(uint32_t *words, int32_t rank)
{
    for (uint32_t i = 0; i < STRIPE_BYTES / sizeof *words; i++)
        words[i] = (i / ROW_WORDS * RANKS + rank) * ROW_WORDS + i % ROW_WORDS;
    return words;
}

typedef struct shard {
    consumer *user;
    buffer stripes[RANKS];
    gpu_share shares[RANKS];
    buffer *mine, *theirs;
    const gpu_share *their_share;
    buffer addresses, rows;
} shard;

static shard *shard_offer(const perch_group *group, int ordinal)
{
    shard *self = test_memory(1, sizeof *self);
    gpu_share share;
    self->user = consumer_open(ordinal);
    self->addresses = consumer_buffer(self->user, ROWS * sizeof(char *));
    self->rows = consumer_buffer(self->user, TABLE_BYTES);
    self->mine = &self->stripes[group->rank];
    self->theirs = &self->stripes[1 - group->rank];
    self->their_share = &self->shares[1 - group->rank];
    *self->mine = consumer_buffer(self->user, gpu_share_footprint(STRIPE_BYTES));
    assert_ok(gpu_write(&self->user->device, self->mine->data,
                        fill_stripe(test_memory(STRIPE_BYTES, 1), group->rank), STRIPE_BYTES, ERR));
    assert_ok(gpu_share_out(self->mine, &share, ERR));
    exchange(group, &share, sizeof share, self->shares);
    return self;
}

static perch_status shard_map(shard *self)
{
    return gpu_share_in(&self->user->device, self->their_share, self->theirs, ERR);
}

static void shard_close(shard *self)
{
    buffer_free(self->mine);
    buffer_free(&self->addresses);
    buffer_free(&self->rows);
    consumer_close(self->user);
}

static void queue_table(shard *self, const char *even_rows, const char *odd_rows)
{
    const char *addresses[ROWS];
    for (size_t row = 0; row < ROWS; row++)
        addresses[row] = (row % RANKS ? odd_rows : even_rows) + row / RANKS * ROW_BYTES;
    assert_ok(
        gpu_write(&self->user->device, self->addresses.data, addresses, sizeof addresses, ERR));
    const gather_rows_arguments rows = {self->addresses.data, ROWS, ROW_BYTES, self->rows.data};
    assert_ok(queue_gather(self->user->queue, rows, false, ERR));
}

static void assert_table_arrives(shard *self)
{
    const uint32_t *words = consumer_read(self->user, self->rows.data, TABLE_BYTES);
    for (uint32_t i = 0; i < ROWS * ROW_WORDS; i++)
        assert_int_equal(words[i], i);
}

static void gather_from_both(const perch_group *group, int ordinal, bool on_peers)
{
    shard *self = shard_offer(group, ordinal);
    assert_ok(shard_map(self));
    assert_int_equal(self->theirs->capacity, self->mine->capacity);
    assert_null(self->theirs->budget);
    assert_ptr_equal(gpu_of(self->theirs), &self->user->device);
    queue_table(self, self->stripes[0].data, self->stripes[1].data);
    assert_table_arrives(self);
    if (reads_of) {
        assert_int_equal(reads_of(self->mine->data).local_bytes, STRIPE_BYTES);
        assert_int_equal(reads_of(self->theirs->data).local_bytes, on_peers ? 0 : STRIPE_BYTES);
        assert_int_equal(reads_of(self->theirs->data).peer_bytes, on_peers ? STRIPE_BYTES : 0);
    }

    /* Closing must wait for a gather that is still queued. */
    assert_ok(queue_fill(self->user->queue, self->rows.data, 0, TABLE_BYTES, ERR));
    queue_table(self, self->stripes[0].data, self->stripes[1].data);
    buffer_free(self->theirs);
    assert_table_arrives(self);
    meet(group);
    shard_close(self);
}

static void share_one_gpu(const perch_group *group, void *context)
{
    (void)context;
    gather_from_both(group, 0, false);
}

TEST(two_ranks_share_one_gpu)
{
    run_ranks(RANKS, share_one_gpu, NULL);
}

static void share_with_a_peer(const perch_group *group, void *context)
{
    _Atomic bool *linked = context;
    gpu_survey found;
    assert_ok(gpu_survey_take(&found, ERR));
    if (found.count < RANKS || !(found.gpus[0].peers & 2) || !(found.gpus[1].peers & 1))
        return;
    *linked = true;
    gather_from_both(group, group->rank, true);
}

TEST(two_ranks_read_each_other_s_gpus)
{
    _Atomic bool *linked = shared_by_ranks(sizeof *linked);
    run_ranks(RANKS, share_with_a_peer, (void *)linked);
    assert_true(*linked || !reads_of);
    if (!*linked)
        skip_without("two linked GPUs");
}

static void see_only_own_gpu(const perch_group *group, const char *links)
{
    setenv("PERCH_STANDIN_LINKS", links, 1);
    setenv("CUDA_VISIBLE_DEVICES", text_of("%d", group->rank), 1);
}

static void share_with_a_hidden_peer(const perch_group *group, void *context)
{
    (void)context;
    see_only_own_gpu(group, "0-1");
    gather_from_both(group, 0, true);
}

static void share_without_a_link(const perch_group *group, void *context)
{
    (void)context;
    see_only_own_gpu(group, "none");
    shard *self = shard_offer(group, 0);
    assert_fails(shard_map(self), PERCH_EDEVICE, "cuda:0 cannot map", "no peer access");
    assert_null(self->theirs->data);
    shard_close(self);
}

TEST(ranks_that_each_see_one_gpu_need_only_a_link)
{
    if (!reads_of)
        skip_without("the stand-in driver");
    run_ranks(RANKS, share_with_a_hidden_peer, NULL);
    run_ranks(RANKS, share_without_a_link, NULL);
}

static void share_the_wrong_things(const perch_group *group, void *context)
{
    (void)context;
    shard *self = shard_offer(group, 0);
    gpu *device = &self->user->device;
    gpu_share share = {0};
    buffer other = gpu_buffer(device, false);
    assert_fails(gpu_share_out(&other, &share, ERR), PERCH_EINVAL, "that it has allocated");
    assert_fails(gpu_share_out(&(buffer){&share, 2 * MIB}, &share, ERR), PERCH_EINVAL, "only GPU");
    assert_fails(gpu_share_out(&self->rows, &share, ERR), PERCH_EINVAL, "multiple of 2 MiB");
    assert_fails(gpu_share_in(device, &share, &other, ERR), PERCH_EDEVICE, "cannot map");
    assert_fails(gpu_share_in(device, &self->shares[group->rank], &other, ERR), PERCH_EDEVICE,
                 "cuIpcOpenMemHandle");
    assert_ok(shard_map(self));
    assert_fails(gpu_share_out(self->theirs, &share, ERR), PERCH_EINVAL, "that it has allocated");
    assert_fails(buffer_reserve(self->theirs, 4 * MIB, "more rows", ERR), PERCH_EINVAL, "more rows",
                 "another process's memory");
    buffer_free(self->theirs);
    meet(group);
    shard_close(self);
}

TEST(only_whole_blocks_of_a_rank_s_own_are_shared)
{
    assert_int_equal(gpu_share_footprint(0), 2 * MIB);
    assert_int_equal(gpu_share_footprint(2 * MIB), 2 * MIB);
    assert_int_equal(gpu_share_footprint(2 * MIB + 1), 4 * MIB);
    run_ranks(RANKS, share_the_wrong_things, NULL);
}

/* The stand-in fails a rank that ends with a mapping open. */
static void meet_refusals(const perch_group *group, void *context)
{
    (void)context;
    shard *self = shard_offer(group, 0);
    gpu_share share;
    make_fail("cuIpcGetMemHandle", 0, CUDA_MAP_FAILED);
    assert_fails(gpu_share_out(self->mine, &share, ERR), PERCH_EDEVICE, "cannot share memory of");
    const char *const calls[] = {"cuIpcOpenMemHandle", "cuMemGetAddressRange"};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        make_fail(calls[i], 0, CUDA_MAP_FAILED);
        assert_fails(shard_map(self), PERCH_EDEVICE, "cuda:0 cannot map", calls[i]);
        assert_null(self->theirs->data);
    }
    meet(group);
    shard_close(self);
}

TEST(a_refusal_by_the_driver_leaves_nothing_open)
{
    if (!make_fail)
        skip_without("the stand-in driver");
    run_ranks(RANKS, meet_refusals, NULL);
}

/* The rank that is to die reads nothing, so the other may free its own stripe at any time. */
static void outlive_the_owner(const perch_group *group, void *context)
{
    (void)context;
    shard *self = shard_offer(group, 0);
    if (group->rank == 0)
        assert_ok(shard_map(self));
    meet(group);
    if (group->rank == 1)
        raise(SIGKILL);
    do { /* until the other has died */
        usleep(1000);
        buffer_free(self->theirs);
    } while (shard_map(self) == PERCH_OK);
    assert_contains(test_error.message, "cuda:0 cannot map", "invalid handle");
    shard_close(self);
}

TEST(the_share_of_a_killed_rank_is_refused)
{
    if (!reads_of)
        skip_without("the stand-in driver");
    rank_crew crew = start_ranks(RANKS, outlive_the_owner, NULL);
    finish_ranks(&crew, 1);
}

/* Each writes its stripe after both have pinned the pages, and reads both. */
static void pin_shared_pages(const perch_group *group, void *context)
{
    shard *self = shard_offer(group, 0);
    const size_t bytes = buffer_footprint(TABLE_BYTES);
    char *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, *(const int *)context, 0);
    assert_ptr_not_equal(pages, MAP_FAILED);
    pin held;
    assert_ok(
        pin_buffer(&held, &self->user->device, &(buffer){pages, bytes}, "rows", "a memfd", ERR));
    meet(group);
    fill_stripe((uint32_t *)(pages + group->rank * STRIPE_BYTES), group->rank);
    meet(group);
    queue_table(self, held.on_gpu, held.on_gpu + STRIPE_BYTES);
    assert_table_arrives(self);
    if (reads_of)
        assert_int_equal(reads_of(held.on_gpu).host_bytes, TABLE_BYTES);
    unpin(&held);
    munmap(pages, bytes);
    shard_close(self);
}

TEST(every_rank_pins_the_same_memfd)
{
    int file = memfd_create("rows", MFD_CLOEXEC);
    assert_int_equal(ftruncate(file, (off_t)buffer_footprint(TABLE_BYTES)), 0);
    run_ranks(RANKS, pin_shared_pages, &file);
    close(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_ranks_share_one_gpu),
        cmocka_unit_test(two_ranks_read_each_other_s_gpus),
        cmocka_unit_test(ranks_that_each_see_one_gpu_need_only_a_link),
        cmocka_unit_test(only_whole_blocks_of_a_rank_s_own_are_shared),
        cmocka_unit_test(a_refusal_by_the_driver_leaves_nothing_open),
        cmocka_unit_test(the_share_of_a_killed_rank_is_refused),
        cmocka_unit_test(every_rank_pins_the_same_memfd),
    };
    find_controls();
    return run_tests_in_scratch(tests);
}
