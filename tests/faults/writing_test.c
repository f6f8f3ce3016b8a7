/* Whatever stops an import, a partition or a checkpoint, at whichever moment, the old data is
 * whole, what looks finished is finished, and doing it again works. */
#include "tests/support/command.h"

#include "base/file.h"
#include "trainer/run/train.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#define DISK "disk"
#define OUTPUT DISK "/output"

/* In a child, the calls that change the disk count down to its death. */
static atomic_int calls_left = -1;

/* NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses): the linker's names */
#define MORTAL(type, name, parameters, arguments)                                                  \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters                                                                  \
    {                                                                                              \
        if (calls_left >= 0 && calls_left-- == 0)                                                  \
            raise(SIGKILL);                                                                        \
        return __real_##name arguments;                                                            \
    }
MORTAL(ssize_t, pwrite, (int fd, const void *data, size_t bytes, off_t at), (fd, data, bytes, at))
MORTAL(int, fflush, (FILE * stream), (stream))
MORTAL(int, fsync, (int fd), (fd))
MORTAL(int, mkdir, (const char *path, mode_t mode), (path, mode))
MORTAL(int, rename, (const char *from, const char *to), (from, to))
/* NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses) */

typedef struct writer {
    void (*prepare)(void);
    perch_status (*write)(void);
    void (*check)(bool has_finished);
} writer;

static const char *expected; /* a fingerprint */

static perch_status import_shop(void)
{
    const perch_import_options options = {sizeof options, "1/shop-files/schema.yaml", OUTPUT};
    char *json = NULL;
    const perch_status status = perch_import(&options, NULL, &json, ERR);
    perch_free(json);
    return status;
}

static perch_status partition_shop(void)
{
    const perch_partition_options options = {sizeof options, "1/shop", OUTPUT, 2, "stream"};
    char *json = NULL;
    const perch_status status = perch_partition(&options, NULL, &json, ERR);
    perch_free(json);
    return status;
}

static const char *fingerprint_of(const char *dataset)
{
    char *json;
    assert_ok(perch_verify(dataset, NULL, &json, ERR));
    return text_of("%s", text_in(parsed(json), "fingerprint"));
}

static void remove_output(void)
{
    remove_tree(OUTPUT);
}

static void check_dataset(bool has_finished)
{
    if (!has_finished && !path_exists(OUTPUT))
        return;
    const char *found = fingerprint_of(OUTPUT);
    expected = expected ? expected : found;
    assert_string_equal(found, expected);
}

static perch_status train_to(const char *epochs, double *loss)
{
    perch_job *job;
    json_t *report = NULL;
    assert_ok(perch_job_create(&job, ERR));
    assert_ok(perch_job_read(job, "1/nodes.yaml", ERR));
    assert_ok(perch_job_set(
        job, "train", text_of("{epochs: %s, checkpoint: " OUTPUT ", checkpoint_every: 3}", epochs),
        ERR));
    const perch_status status = train(job, NULL, NULL, NULL, &report, ERR);
    *loss = json_number_at(json_array_get(json_object_get(report, "epochs"), 3), "loss");
    json_decref(report);
    perch_job_free(job);
    return status;
}

static void restore_checkpoint(void)
{
    assert_int_equal(run_shell("cp 1/nodes.ckpt " OUTPUT).status, 0);
}

static perch_status train_on(void)
{
    double loss;
    return train_to("4", &loss);
}

/* On a full disk it cannot go on, but the refusal of another model shows that the file is whole. */
static void check_checkpoint(bool has_finished)
{
    static double unbroken;
    double loss;
    assert_contains(run_shell("perch train 1/nodes.yaml --set train.hidden=5 "
                              "--set train.checkpoint=" OUTPUT)
                        .errors,
                    "cannot be resumed", "was 4");
    if (!has_finished)
        return;
    assert_ok(train_to("4", &loss));
    unbroken = unbroken > 0 ? unbroken : loss;
    assert_true(loss > 0 && loss == unbroken);
}

static const writer importer = {remove_output, import_shop, check_dataset};
static const writer partitioner = {remove_output, partition_shop, check_dataset};
static const writer checkpointer = {restore_checkpoint, train_on, check_checkpoint};

static void write_undisturbed(const writer *one)
{
    expected = NULL;
    remove_output();
    one->prepare();
    assert_ok(one->write());
    one->check(true);
}

static bool dies_after(const writer *one, int calls)
{
    const pid_t child = fork();
    if (child == 0) {
        calls_left = calls;
        _exit(one->write());
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
    return status != 0;
}

static void assert_only_output(void)
{
    assert_string_equal(run_shell("ls -A " DISK " | grep -vx output").out, "");
}

TEST(sigkill_at_each_write)
{
    const writer *one = *state;
    write_undisturbed(one);
    int calls = 0;
    for (; one->prepare(), dies_after(one, calls); calls++) {
        one->check(false);
        if (one == &checkpointer || !path_exists(OUTPUT))
            assert_ok(one->write());
        one->check(true);
    }
    assert_only_output();
    assert_true(calls >= 6);
    fingerprint_of("1/shop");
}

static void leave_free(uint64_t pages)
{
    struct statvfs disk;
    assert_int_equal(statvfs(DISK, &disk), 0);
    const uint64_t size = (disk.f_blocks - disk.f_bfree + pages) * disk.f_frsize;
    assert_int_equal(mount(NULL, DISK, NULL, MS_REMOUNT, text_of("size=%d", (int)size)), 0);
}

static bool has_own_disk;

TEST(a_disk_of_each_size)
{
    if (!has_own_disk)
        skip_without("the right to mount a file system");
    const writer *one = *state;
    write_undisturbed(one);
    uint64_t pages = one != &checkpointer; /* a size of 0 would be no limit */
    const uint64_t fewest = pages;
    for (one->prepare(), leave_free(pages); one->write() != PERCH_OK; leave_free(++pages)) {
        assert_int_equal(test_error.status, PERCH_EIO);
        assert_true(strstr(test_error.message, "No space") || strstr(test_error.message, " free"));
        assert_int_equal(path_exists(OUTPUT), one == &checkpointer);
        one->check(false);
        assert_only_output();
    }
    leave_free(10000);
    one->check(true);
    assert_true(pages > fewest);
}

static int set_up(void **state)
{
    if (enter_scratch_folder(state) != 0 ||
        run_shell("mkdir " DISK " && cp -R '" PERCH_SOURCE_DIR "/tests/released/1' .").status != 0)
        return -1;
    has_own_disk = unshare(CLONE_NEWNS) == 0 &&
                   mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
                   mount("tmpfs", DISK, "tmpfs", 0, "size=40m") == 0;
    return 0;
}

static int tear_down(void **state)
{
    return (has_own_disk && umount(DISK) != 0) || leave_scratch_folder(state);
}

#define OF(test, one)                                                                              \
    {                                                                                              \
#test ": " #one, test, .initial_state = (void *)&(one)                                     \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        OF(sigkill_at_each_write, importer),     OF(sigkill_at_each_write, partitioner),
        OF(sigkill_at_each_write, checkpointer), OF(a_disk_of_each_size, importer),
        OF(a_disk_of_each_size, partitioner),    OF(a_disk_of_each_size, checkpointer),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
