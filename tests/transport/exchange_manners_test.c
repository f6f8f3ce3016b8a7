/* What an exchange does to the process and the machine around it: next to nothing. */
#include "tests/transport/exchange_rig.h"

#include <dlfcn.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* The linker sends the calls of perch's own code through these. */
static _Atomic size_t allocations;
static bool hides_ucx;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void *__real_calloc(size_t count, size_t bytes);
void *__wrap_calloc(size_t count, size_t bytes);
void *__real_mmap(void *at, size_t bytes, int access, int flags, int fd, off_t offset);
void *__wrap_mmap(void *at, size_t bytes, int access, int flags, int fd, off_t offset);
void *__real_dlopen(const char *name, int flags);
void *__wrap_dlopen(const char *name, int flags);

void *__wrap_calloc(size_t count, size_t bytes)
{
    allocations++;
    return __real_calloc(count, bytes);
}

void *__wrap_mmap(void *at, size_t bytes, int access, int flags, int fd, off_t offset)
{
    allocations++;
    return __real_mmap(at, bytes, access, flags, fd, offset);
}

void *__wrap_dlopen(const char *name, int flags)
{
    return __real_dlopen(hides_ucx ? "/nowhere/libucp.so.0" : name, flags);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static size_t count_lines(const char *path, const char *part)
{
    FILE *file = fopen(path, "re");
    size_t count = 0;
    for (char line[1000]; file && fgets(line, sizeof line, file);)
        count += strstr(line, part) != NULL;
    assert_true(file && fclose(file) == 0);
    return count;
}

/* Only of those that the process opened itself, which come after the inherited ones. */
static size_t count_sockets(int option, int value)
{
    size_t count = 0;
    for (int fd = STDERR_FILENO + 1; fd < 200; fd++) {
        int found;
        count += getsockopt(fd, SOL_SOCKET, option, &found, &(socklen_t){sizeof found}) == 0 &&
                 found == value;
    }
    return count;
}

static size_t count_internet_sockets(void)
{
    return count_sockets(SO_DOMAIN, AF_INET) + count_sockets(SO_DOMAIN, AF_INET6);
}

static void keep_no_port(const perch_group *group, void *context)
{
    const size_t internet = count_internet_sockets();
    const size_t listening = count_sockets(SO_ACCEPTCONN, 1);
    rig self;
    rig_open(&self, group, LAYOUT(context), AMPLE_SECONDS);
    assert_int_equal(count_sockets(SO_ACCEPTCONN, 1), listening);
    assert_int_equal(count_internet_sockets() - internet, LAYOUT(context) == ONE_HOST ? 0 : 2);
    assert_ok(ask_for(&self, (self.rank + 1) % group->ranks, (order){1, 100}));
    assert_int_equal(count_lines("/proc/self/maps", "/libuc"), 0);
    rig_close(&self);
}

TEST(nothing_listens_once_the_ranks_have_met)
{
    run_ranks(3, keep_no_port, *state);
}

typedef struct surroundings {
    void (*handlers[SIGSYS])(int);
    char *environment[1000];
    char code[3][32];
    bool blocks_interrupts;
} surroundings;

static void survey(surroundings *out)
{
    memset(out, 0, sizeof *out);
    struct sigaction action;
    for (int signal = 1; signal < SIGSYS; signal++)
        out->handlers[signal] = sigaction(signal, NULL, &action) == 0 ? action.sa_handler : NULL;
    for (size_t i = 0; environ[i] && i < COUNT_OF(out->environment); i++)
        out->environment[i] = environ[i];
    void *libc = __real_dlopen("libc.so.6", RTLD_NOW);
    const char *const patched_by_ucx[] = {"mmap", "munmap", "madvise"};
    for (size_t i = 0; i < COUNT_OF(patched_by_ucx); i++)
        memcpy(out->code[i], dlsym(libc, patched_by_ucx[i]), sizeof out->code[i]);
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    out->blocks_interrupts = sigismember(&mask, SIGINT);
}

/* Some thread that does not block it would die of the signal. */
static void assert_no_thread_takes_signals(void)
{
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &wanted, NULL);
    kill(getpid(), SIGUSR1);
    nap(0.02);
    assert_int_equal(sigwaitinfo(&wanted, NULL), SIGUSR1);
}

static void be_a_good_guest(const perch_group *group, void *context)
{
    const int output = memfd_create("output", 0);
    assert_int_equal(dup2(output, STDOUT_FILENO), STDOUT_FILENO);
    setenv("UCX_TCP_TX_SEG_SIZE", "16k", 1);
    setenv("UCX_NO_SUCH_SETTING", "makes UCX warn", 1);
    surroundings before;
    surroundings after;
    survey(&before);
    const size_t shared = count_lines("/proc/self/maps", " rw-s ");
    rig self;
    rig_open(&self, group, LAYOUT(context), AMPLE_SECONDS);
    assert_ok(ask_for(&self, 1 - self.rank, (order){1, MIB}));
    survey(&after);
    assert_memory_equal(&before, &after, sizeof before);
    /* With no shared memory, none can be left behind by a rank that is killed. */
    assert_int_equal(count_lines("/proc/self/maps", " rw-s "), shared);
    assert_no_thread_takes_signals();
    rig_close(&self);
    fflush(stdout);
    assert_int_equal(lseek(output, 0, SEEK_END), 0);
}

TEST(signals_libc_the_environment_and_the_output_are_left_alone)
{
    run_ranks(2, be_a_good_guest, *state);
}

static void open_again_and_again(const perch_group *group, void *context)
{
    const size_t descriptors = count_entries("/proc/self/fd");
    size_t threads = 0;
    for (uint64_t round = 0; round < 10; round++) {
        rig self;
        rig_open(&self, group, LAYOUT(context), AMPLE_SECONDS);
        assert_ok(ask_for(&self, (self.rank + 1) % group->ranks, (order){round, 1000}));
        assert_ok(exchange_leave(self.line, ERR));
        rig_close(&self);
        assert_int_equal(count_entries("/proc/self/fd"), descriptors);
        nap(0.01); /* a thread that has been joined is listed a little longer */
        threads = count_entries("/proc/self/task");
    }
    assert_in_range(threads, 3, 4); /* with "." and "..", and perhaps a sanitizer's */
}

TEST(closing_gives_everything_back)
{
    run_ranks(3, open_again_and_again, *state);
}

static void ask_steadily(const perch_group *group, void *context)
{
    rig self;
    rig_open(&self, group, LAYOUT(context), AMPLE_SECONDS);
    const size_t before = allocations;
    for (uint64_t i = 0; i < 500; i++)
        assert_ok(ask_for(&self, 1 - self.rank, (order){i, 100 * KIB}));
    assert_ok(exchange_leave(self.line, ERR));
    assert_true(before > 0); /* or nothing is being counted */
    assert_in_range(allocations - before, 0, 30);
    rig_close(&self);
}

TEST(calls_allocate_nothing_once_under_way)
{
    run_ranks(2, ask_steadily, *state);
}

static void idle(const perch_group *group, void *context)
{
    rig self;
    rig_open(&self, group, LAYOUT(context), 10);
    assert_ok(ask_for(&self, (self.rank + 1) % group->ranks, (order){1, MIB}));
    assert_ok(comm_barrier(&self.ranks, ERR));
    const clock_t before = clock();
    if (self.rank == 0)
        nap(1);
    assert_ok(exchange_leave(self.line, ERR));
    assert_in_range(clock() - before, 0, CLOCKS_PER_SEC / 50);
    rig_close(&self);
}

TEST(ranks_sleep_when_idle_and_while_they_wait_to_close)
{
    run_ranks(4, idle, *state);
}

static void open_without_ucx(const perch_group *group, void *context)
{
    (void)context;
    const size_t descriptors = count_entries("/proc/self/fd");
    hides_ucx = group->rank == 2;
    rig self;
    rig_prepare(&self, group, PAIRS, AMPLE_SECONDS);
    self.uses_ucx = true;
    assert_fails(rig_try_open(&self), PERCH_EUNSUPPORTED, "did not load", "libucp.so.0");
    hides_ucx = false;
    if (group->rank == 1) /* its default has no TCP, and so nothing that runs on loopback */
        unsetenv("UCX_TLS");
    assert_fails(rig_try_open(&self), PERCH_EIO, "UCX cannot start", "UCX_TLS");
    assert_int_equal(count_entries("/proc/self/fd"), descriptors);
    rig_close(&self);
}

TEST(all_ranks_are_told_if_one_lacks_ucx)
{
    run_ranks(3, open_without_ucx, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_BOTH_CARRIERS(nothing_listens_once_the_ranks_have_met),
        ON_ALL_CARRIERS(signals_libc_the_environment_and_the_output_are_left_alone),
        ON_ALL_CARRIERS(closing_gives_everything_back),
        ON_BOTH_CARRIERS(calls_allocate_nothing_once_under_way),
        ON_LAYOUT(ranks_sleep_when_idle_and_while_they_wait_to_close, PAIRS),
        cmocka_unit_test(all_ranks_are_told_if_one_lacks_ucx),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
