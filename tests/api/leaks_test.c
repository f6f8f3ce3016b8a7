/* A process that opens and closes for as long as it runs must end where it began. */
#include "tests/api/tour.h"

#include "base/file.h"

#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

enum { WARM_ROUNDS = 10, ROUNDS = 200, SMALLEST_BLOCK = 32 };

typedef struct holdings {
    size_t threads;
    size_t descriptors;
    size_t mapped_pages;
    size_t heap_bytes;
} holdings;

static size_t entries_in(const char *folder)
{
    arena pool = {0};
    char **names;
    size_t count;
    assert_ok(folder_list(&pool, folder, &names, &count, ERR));
    arena_free(&pool);
    return count;
}

static holdings count_holdings(void)
{
    /* A thread is still listed for a moment after it has been joined. */
    for (int naps = 0; naps < 60000 && entries_in("/proc/self/task") > 1; naps++)
        usleep(1000);
    arena pool = {0};
    char *sizes;
    assert_ok(file_read_text(&pool, "/proc/self/statm", KIB, &sizes, ERR));
    const size_t pages = strtoull(sizes, NULL, 10);
    arena_free(&pool);
    const struct mallinfo2 heap = mallinfo2();
    return (holdings){entries_in("/proc/self/task"), entries_in("/proc/self/fd"),
                      pages - heap.arena / (size_t)getpagesize(), heap.uordblks + heap.hblkhd};
}

static void assert_leaks_nothing(void (*round)(const perch_job *job), perch_job *job)
{
    for (int i = 0; i < WARM_ROUNDS; i++)
        round(job);
    const holdings before = count_holdings();
    for (int i = 0; i < ROUNDS; i++)
        round(job);
    const holdings after = count_holdings();
    assert_int_equal(after.threads, 1);
    assert_int_equal(after.descriptors, before.descriptors);
    assert_in_range(after.mapped_pages, 0, before.mapped_pages + ROUNDS - 1);
    assert_in_range(after.heap_bytes, 0, before.heap_bytes + ROUNDS * SMALLEST_BLOCK - 1);
    perch_job_free(job);
}

static void use_everything(const perch_job *job)
{
    assert_ok(tour_once(job, NULL, 1, &(uint64_t){0}, ERR));
}

TEST(opening_and_closing_two_hundred_times_leaks_nothing)
{
    assert_leaks_nothing(use_everything, tour_job("graph", 1, true));
}

static void be_refused(const perch_job *job)
{
    assert_fails(tour_once(job, NULL, 1, &(uint64_t){0}, ERR), PERCH_EBUDGET, "budget");
}

TEST(nor_does_failing_to_open)
{
    perch_job *job = tour_job("too-large", 1, false);
    assert_ok(perch_job_set(job, "budget.host", "10kB", ERR));
    assert_leaks_nothing(be_refused, job);
}

int main(int argc, char **argv)
{
    /* Otherwise malloc counts its caches as in use, and maps more arenas at no fixed time. */
    if (argc == 1 &&
        setenv("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0:glibc.malloc.arena_max=1", 1) == 0)
        return execl("/proc/self/exe", argv[0], "tuned", (char *)NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(opening_and_closing_two_hundred_times_leaks_nothing),
        cmocka_unit_test(nor_does_failing_to_open),
    };
    return run_tests_in_scratch(tests);
}
