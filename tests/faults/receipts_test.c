/* A large file is read through once, and again only if its stamp has moved. */
#include "tests/support/command.h"

#include "base/file.h"
#include "base/names.h"
#include "dataset/format/file_state.h"
#include "tests/support/ranks.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <time.h>
#include <unistd.h>

enum { NODES = 2000, WIDTH = 256, X_BYTES = NODES * WIDTH * 4 + 128 };

/* A file system whose times are multiples of this many nanoseconds, or which has none. */
enum { NO_TIMES = -1 };
static long tick = 1;

int __real_fstat(int fd, struct stat *out); // NOLINT
int __wrap_fstat(int fd, struct stat *out); // NOLINT
int __wrap_fstat(int fd, struct stat *out)  // NOLINT
{
    const int result = __real_fstat(fd, out);
    struct timespec *const times[] = {&out->st_mtim, &out->st_ctim};
    for (size_t i = 0; result == 0 && i < COUNT_OF(times); i++)
        *times[i] = tick == NO_TIMES
                        ? (struct timespec){1}
                        : (struct timespec){times[i]->tv_sec, times[i]->tv_nsec / tick * tick};
    return result;
}

/* What the scratch folder's file system passes for; 0: itself. */
static long system_type = EXT4_SUPER_MAGIC;

int __real_fstatfs(int fd, struct statfs *out); // NOLINT
int __wrap_fstatfs(int fd, struct statfs *out); // NOLINT
int __wrap_fstatfs(int fd, struct statfs *out)  // NOLINT
{
    const int result = __real_fstatfs(fd, out);
    out->f_type = system_type ? system_type : out->f_type;
    return result;
}

static atomic_long bytes_read;

ssize_t __real_pread(int fd, void *out, size_t bytes, off_t at); // NOLINT
ssize_t __wrap_pread(int fd, void *out, size_t bytes, off_t at); // NOLINT
ssize_t __wrap_pread(int fd, void *out, size_t bytes, off_t at)  // NOLINT
{
    bytes_read += (long)bytes;
    return __real_pread(fd, out, bytes, at);
}

static atomic_int *passes; /* over x, by any rank */
static bool cancels;
static bool is_hashing;

static void note_progress(void *context, const char *task, int64_t done, int64_t total)
{
    (void)context;
    is_hashing = same_text(task, "checksums") && total == X_BYTES;
    *passes += is_hashing && done == total;
}

static bool is_cancelled(void *context)
{
    (void)context;
    return cancels && is_hashing;
}

static perch_status open_with(const char *folder, const char *key, const char *value,
                              const perch_group *group)
{
    const perch_observer observer = {sizeof observer, .progress = note_progress,
                                     .cancelled = is_cancelled};
    perch_job *job;
    perch_runtime *runtime = NULL;
    assert_ok(perch_job_create(&job, ERR));
    assert_ok(perch_job_set(job, "dataset", folder, ERR));
    assert_ok(perch_job_set(job, "policy", "file", ERR));
    assert_ok(perch_job_set(job, key, value, ERR));
    assert_ok(perch_job_set_group(job, group, ERR));
    is_hashing = false;
    const perch_status status = perch_open(job, NULL, &observer, &runtime, ERR);
    perch_close(runtime);
    perch_job_free(job);
    return status;
}

static perch_status open_plainly(const char *folder)
{
    return open_with(folder, "threads", "1", NULL);
}

static int passes_to_open(const char *folder)
{
    *passes = 0;
    assert_ok(open_plainly(folder));
    return *passes;
}

static const char *copy_to(const char *folder)
{
    assert_int_equal(run_shell(text_of("cp -R made %s", folder)).status, 0);
    *passes = 0;
    return folder;
}

static void flip_in_x(const char *folder)
{
    char byte;
    const int fd = open(text_of("%s/node/tables/x.npy", folder), O_RDWR);
    assert_ok(file_read_at(fd, &byte, 1, X_BYTES / 2, "x", ERR));
    assert_ok(file_write_at(fd, &(char){(char)(byte ^ 1)}, 1, X_BYTES / 2, "x", ERR));
    close(fd);
}

static void assert_refused(const char *folder)
{
    assert_fails(open_plainly(folder), PERCH_EFORMAT, "x.npy: damaged", "perch verify --accept");
}

TEST(what_perch_writes_counts_as_checked)
{
    passes = shared_by_ranks(sizeof *passes);
    assert_int_equal(passes_to_open(generate_graph("made", NODES, 4000, WIDTH)), 0);
    char *json;
    const perch_partition_options options = {sizeof options, "made", "parts", 2, "stream"};
    assert_ok(perch_partition(&options, NULL, &json, ERR));
    perch_free(json);
    bytes_read = 0;
    assert_ok(open_plainly("parts"));
    assert_true(bytes_read < X_BYTES / 4);
}

TEST(a_copy_is_read_once_and_nothing_is_written_in_it)
{
    assert_int_equal(passes_to_open(copy_to("copy")), 1);
    assert_int_equal(passes_to_open("copy"), 0);
    assert_int_equal(run_shell("diff -r made copy").status, 0);
}

TEST(a_table_that_the_job_does_not_use_is_not_read)
{
    flip_in_x(copy_to("unused"));
    assert_ok(open_with("unused", "loader.tables", "[y]", NULL));
    assert_refused("unused");
}

TEST(one_that_goes_whole_into_memory_is_checked_there)
{
    copy_to("loaded");
    bytes_read = 0;
    assert_ok(open_with("loaded", "policy", "host", NULL));
    assert_int_equal(*passes, 1);
    assert_in_range(bytes_read, X_BYTES - 128, X_BYTES * 3 / 2);
    assert_int_equal(passes_to_open("loaded"), 0);
    flip_in_x("loaded");
    assert_fails(open_with("loaded", "policy", "host", NULL), PERCH_EFORMAT, "x.npy: damaged");
}

TEST(an_interrupted_check_counts_for_nothing)
{
    cancels = true;
    assert_fails(open_plainly(copy_to("interrupted")), PERCH_ECANCELLED, "interrupted");
    cancels = false;
    assert_int_equal(*passes, 0);
    assert_int_equal(passes_to_open("interrupted"), 1);
}

static void open_as_a_rank(const perch_group *group, void *in_group)
{
    assert_ok(open_with(in_group ? "together" : "apart", "threads", "1", in_group ? group : NULL));
}

TEST(the_ranks_of_a_host_read_it_once_between_them)
{
    run_ranks(3, open_as_a_rank, (void *)copy_to("together"));
    assert_int_equal(*passes, 1);
    copy_to("apart");
    run_ranks(3, open_as_a_rank, NULL);
    assert_int_equal(*passes, 1);
}

TEST(a_write_is_seen_though_its_time_is_put_back)
{
    assert_int_equal(passes_to_open(copy_to("backdated")), 1);
    struct stat before;
    assert_int_equal(stat("backdated/node/tables/x.npy", &before), 0);
    flip_in_x("backdated");
    const struct timespec times[] = {before.st_atim, before.st_mtim};
    assert_int_equal(utimensat(AT_FDCWD, "backdated/node/tables/x.npy", times, 0), 0);
    assert_refused("backdated");
}

TEST(or_falls_in_the_same_tick_of_a_coarse_clock)
{
    tick = 100000000;
    copy_to("racy");
    for (int i = 0; i < 3; i++) {
        assert_int_equal(passes_to_open("racy"), 1);
        flip_in_x("racy");
        assert_refused("racy");
        flip_in_x("racy");
    }
    tick = 1;
}

static uint64_t of_coarse_clock(int (*ask)(clockid_t, struct timespec *))
{
    struct timespec time;
    assert_int_equal(ask(CLOCK_REALTIME_COARSE, &time), 0);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

TEST(a_tick_ends_by_the_clock_that_stamps_files)
{
    const uint64_t length = of_coarse_clock(clock_getres);
    for (int i = 0; i < 20; i++) {
        const file_state written = {.changed =
                                        (of_coarse_clock(clock_gettime) - length * 3 / 4) | 1};
        await_settling(file_state_settles_at(&written));
        assert_true(of_coarse_clock(clock_gettime) >= written.changed + length);
    }
}

TEST(or_goes_through_a_mapping_to_a_page_that_was_dirty_already)
{
    system_type = 0;
    const int fd = open(text_of("%s/node/tables/x.npy", copy_to("mapped")), O_RDWR);
    volatile char *bytes = mmap(NULL, X_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    bytes[X_BYTES / 2] ^= 0;
    assert_int_equal(passes_to_open("mapped"), 1);
    bytes[X_BYTES / 2] ^= 1;
    assert_refused("mapped");
    munmap((void *)bytes, X_BYTES);
    close(fd);
    system_type = EXT4_SUPER_MAGIC;
}

TEST(nothing_is_remembered_of_tmpfs_whose_stamps_miss_such_writes)
{
    system_type = TMPFS_MAGIC;
    assert_int_equal(passes_to_open("made"), 1);
    assert_int_equal(passes_to_open("made"), 1);
    system_type = EXT4_SUPER_MAGIC;
}

TEST(verify_reads_all_whatever_is_remembered_and_jobs_heed_what_it_finds)
{
    char *json;
    tick = NO_TIMES;
    assert_int_equal(passes_to_open(copy_to("rotten")), 1);
    flip_in_x("rotten");
    assert_fails(perch_verify("rotten", NULL, &json, ERR), PERCH_EFORMAT, "x.npy: damaged");
    assert_refused("rotten");
    tick = 1;
}

/* Comes last, as it changes the environment. */
TEST(without_a_cache_folder_the_temporary_one_serves_and_without_that_nothing_is_trusted)
{
    assert_ok(folder_make("temporary", ERR));
    setenv("TMPDIR", "temporary", 1);
    setenv("PERCH_CACHE", "made/perch.yaml/cache", 1);
    assert_int_equal(passes_to_open(copy_to("homeless")), 1);
    assert_int_equal(passes_to_open("homeless"), 0);
    assert_int_equal(run_shell("chmod 777 temporary/perch-checked-*").status, 0);
    assert_int_equal(passes_to_open("homeless"), 1);
    assert_ok(try_open("dataset: homeless"));
    assert_contains(recorded(), "PERCH_CACHE");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_perch_writes_counts_as_checked),
        cmocka_unit_test(a_copy_is_read_once_and_nothing_is_written_in_it),
        cmocka_unit_test(a_table_that_the_job_does_not_use_is_not_read),
        cmocka_unit_test(one_that_goes_whole_into_memory_is_checked_there),
        cmocka_unit_test(an_interrupted_check_counts_for_nothing),
        cmocka_unit_test(the_ranks_of_a_host_read_it_once_between_them),
        cmocka_unit_test(a_write_is_seen_though_its_time_is_put_back),
        cmocka_unit_test(or_falls_in_the_same_tick_of_a_coarse_clock),
        cmocka_unit_test(a_tick_ends_by_the_clock_that_stamps_files),
        cmocka_unit_test(or_goes_through_a_mapping_to_a_page_that_was_dirty_already),
        cmocka_unit_test(nothing_is_remembered_of_tmpfs_whose_stamps_miss_such_writes),
        cmocka_unit_test(verify_reads_all_whatever_is_remembered_and_jobs_heed_what_it_finds),
        cmocka_unit_test(
            without_a_cache_folder_the_temporary_one_serves_and_without_that_nothing_is_trusted),
    };
    return run_tests_in_scratch(tests);
}
