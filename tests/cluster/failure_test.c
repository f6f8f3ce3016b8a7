/* Ranks that die, freeze, differ or fail to open. The others must say which, and never hang. */
#include "tests/cluster/rig.h"

#include "base/clock.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

/* Only a frozen rank is found by waiting, so only its test has a timeout that a busy machine could
 * come near. */
enum { SHORT_TIMEOUT = 4, AMPLE_TIMEOUT = 120, VICTIM = 2 };

static test_graph graph;

static int make_parts(void **state)
{
    const int status = enter_scratch_folder(state);
    graph = random_graph(3, 3000, 24000, 16);
    scatter(open_folder(import_graph(&graph, "whole")), 3, "parts");
    return status;
}

static const char *job_over(const char *route, const char *policy, int timeout)
{
    return text_of("{dataset: parts, policy: %s, threads: 2, cluster: {route: %s, timeout: %ds},"
                   " loader: {fanout: [4, 4], batch_size: 64, tables: [x]}}",
                   policy, route, timeout);
}

typedef struct mishap {
    const char *job;
    int signal;
    _Atomic double *struck_at;
} mishap;

static void assert_rows_are_right(const perch_batch *batch)
{
    const perch_array *x = perch_batch_array(batch, NULL, "x");
    const int64_t *ids = ids_of(batch, "n_id");
    for (int64_t i = 0; i < x->shape[0]; i++)
        assert_memory_equal((const float *)x->data + i * graph.width,
                            graph.x + ids[i] * graph.width, graph.width * sizeof(float));
}

static void load_until_struck(const perch_group *group, void *context)
{
    const mishap *what = context;
    perch_runtime *runtime = open_on(group, what->job, NULL);
    perch_loader *loader;
    perch_batch *batch;
    perch_status status;
    assert_ok(perch_loader_open(runtime, NULL, &loader, ERR));
    for (int made = 0; (status = perch_loader_next(loader, &batch, ERR)) == PERCH_OK; made++) {
        assert_rows_are_right(batch);
        perch_batch_release(batch, NULL);
        if (group->rank == VICTIM && made == 5) {
            *what->struck_at = clock_seconds();
            raise(what->signal);
        }
    }
    assert_fails(status, PERCH_EPEER, "rank 2");
    assert_true(clock_seconds() - *what->struck_at < AMPLE_TIMEOUT / 3.0);
    const double found_at = clock_seconds();
    assert_fails(gather_all(runtime, &graph), PERCH_EPEER, "rank 2");
    assert_fails(perch_all_reduce(runtime, &(double){0}, 1, PERCH_F64, PERCH_COMBINE_SUM, ERR),
                 PERCH_EPEER, "rank 2");
    perch_loader_close(loader);
    perch_close(runtime);
    /* A rank that is known to have failed is not waited for again. */
    assert_true(clock_seconds() - found_at <
                (what->signal == SIGSTOP ? SHORT_TIMEOUT : AMPLE_TIMEOUT));
}

static void strike(const char *job, int signal)
{
    mishap what = {job, signal, shared_by_ranks(sizeof(double))};
    rank_crew crew = start_ranks(3, load_until_struck, &what);
    finish_ranks(&crew, VICTIM);
}

TEST(a_rank_that_is_killed_amid_batches_is_named_and_no_wrong_row_comes)
{
    strike(job_over("ucx", "host", AMPLE_TIMEOUT), SIGKILL);
    strike(job_over("shm", "file", AMPLE_TIMEOUT), SIGKILL);
}

TEST(so_is_one_that_freezes)
{
    strike(job_over("ucx", "host", SHORT_TIMEOUT), SIGSTOP);
    strike(job_over("shm", "file", SHORT_TIMEOUT), SIGSTOP);
}

/* The named objects of shared memory that a process maps, and the nameless ones. */
static void count_shared(pid_t pid, int *named, int *nameless)
{
    FILE *maps = fopen(text_of("/proc/%d/maps", pid), "r");
    assert_non_null(maps);
    for (char line[1024]; fgets(line, sizeof line, maps);) {
        char mode[5] = "";
        if (sscanf(line, "%*s %4s", mode) != 1 || mode[3] != 's' || strstr(line, "/dev/zero"))
            continue;
        *nameless += strstr(line, "/memfd:") != NULL;
        *named += strstr(line, "/dev/shm/") || strstr(line, "/SYSV") || strstr(line, "hugepages");
    }
    fclose(maps);
}

static void open_and_wait(const perch_group *group, void *context)
{
    _Atomic int *opened = context;
    open_on(group, job_over("shm", "host", AMPLE_TIMEOUT), NULL);
    ++*opened;
    pause();
}

/* What has no name ends with the last process that holds it, however that ends. */
TEST(nothing_is_left_in_shared_memory_after_sigkill)
{
    _Atomic int *opened = shared_by_ranks(sizeof *opened);
    for (int run = 1; run <= 2; run++) {
        rank_crew crew = start_ranks(3, open_and_wait, opened);
        for (const double start = clock_seconds(); *opened < 3 * run; usleep(1000))
            assert_true(clock_seconds() - start < 60);
        for (int32_t rank = 0; rank < 3; rank++) {
            int named = 0;
            int nameless = 0;
            count_shared(crew.pids[rank], &named, &nameless);
            assert_int_equal(named, 0);
            assert_true(nameless > 0);
        }
        kill_ranks(&crew);
    }
}

typedef struct difference {
    const char *first;
    const char *last; /* the job of the last rank */
    perch_status status;
    const char *cause;
    const char *whose; /* as the other ranks are told */
} difference;

static void open_differently(const perch_group *group, void *context)
{
    for (const difference *given = context; given->first; given++) {
        perch_runtime *runtime;
        const char *yaml = group->rank == group->ranks - 1 ? given->last : given->first;
        assert_fails(try_open_on(group, yaml, NULL, &runtime), given->status, given->cause);
        if (group->rank < group->ranks - 1)
            assert_contains(test_error.message, given->whose);
    }
    perch_runtime *runtime = open_on(group, "dataset: parts", NULL);
    assert_ok(gather_all(runtime, &graph));
    perch_close(runtime);
}

TEST(ranks_with_different_data_or_settings_are_refused_at_the_start)
{
    const test_graph other = random_graph(4, 3000, 24000, 16);
    scatter(open_folder(import_graph(&other, "other")), 3, "other-parts");
    const char *plain = "{dataset: parts}";
    const difference cases[] = {
        {plain, "{dataset: other-parts}", PERCH_EINVAL, "fingerprint", "on rank 2"},
        {plain, "{dataset: whole}", PERCH_EINVAL, "fingerprint", "on rank 2"},
        {plain, "{dataset: parts, seed: 1}", PERCH_EINVAL, "seed is", "on rank 2"},
        {plain, "{dataset: parts, loader: {fanout: [2]}}", PERCH_EINVAL, "loader.fanout",
         "on rank 2"},
        {plain, "{dataset: parts, policy: file}", PERCH_EINVAL, "policy is", "on rank 2"},
        {plain, "{dataset: parts, cluster: {roots: local}}", PERCH_EINVAL, "cluster.roots",
         "on rank 2"},
        {plain, "{dataset: parts, cluster: {route: ucx}}", PERCH_EINVAL, "cluster.route", "rank 2"},
        {plain, "{dataset: parts, train: {lr: 0.1}}", PERCH_EINVAL, "train", "on rank 2"},
        {0},
    };
    run_ranks(3, open_differently, (void *)cases);
}

TEST(a_network_that_cannot_be_had_is_refused)
{
    const char *nowhere = "{dataset: parts, cluster: {route: tcp, interface: none0}}";
    const char *both = "{dataset: parts, cluster: {route: tcp, requests: ucx}}";
    const difference cases[] = {
        {"{dataset: parts, cluster: {route: tcp, interface: lo}}", nowhere, PERCH_EINVAL,
         "cluster.interface is none0", "rank 2"},
        {both, both, PERCH_EINVAL, "cluster.route is tcp", "cluster.requests is ucx"},
        {0},
    };
    run_ranks(3, open_differently, (void *)cases);

    static const char *const bad[][2] = {
        {"cluster.ports", "9-1"},           {"cluster.ports", "65536"},
        {"cluster.ports", "0-9"},           {"cluster.partition_key", "0x10000"},
        {"cluster.partition_key", "0x80g"}, {"cluster.service_level", "16"},
        {"cluster.traffic_class", "256"},
    };
    perch_job *job;
    assert_ok(perch_job_create(&job, ERR));
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_fails(perch_job_set(job, bad[i][0], bad[i][1], ERR), PERCH_EINVAL, bad[i][0],
                     bad[i][1]);
    perch_job_free(job);
}

TEST(a_rank_that_cannot_open_the_job_fails_them_all_with_its_cause)
{
    scatter(open_folder("whole"), 3, "lacking");
    assert_int_equal(rename("lacking/part-2", "elsewhere"), 0);
    const char *lacking = "{dataset: lacking, cluster: {route: ucx}}";
    const char *starved = "{dataset: parts, budget: {host: 1kB}}";
    const char *rdma = "{dataset: parts, cluster: {route: rdma, nic: none0}}";
    const difference cases[] = {
        {"{dataset: parts}", "{dataset: absent}", PERCH_EIO, "absent", "rank 2"},
        {lacking, lacking, PERCH_EIO, "part-2", "rank 2"},
        {starved, starved, PERCH_EBUDGET, "budget.host", ""},
        {rdma, rdma, PERCH_EINVAL, "none0", ""},
        {0},
    };
    run_ranks(3, open_differently, (void *)cases);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rank_that_is_killed_amid_batches_is_named_and_no_wrong_row_comes),
        cmocka_unit_test(so_is_one_that_freezes),
        cmocka_unit_test(nothing_is_left_in_shared_memory_after_sigkill),
        cmocka_unit_test(ranks_with_different_data_or_settings_are_refused_at_the_start),
        cmocka_unit_test(a_network_that_cannot_be_had_is_refused),
        cmocka_unit_test(a_rank_that_cannot_open_the_job_fails_them_all_with_its_cause),
    };
    return cmocka_run_group_tests(tests, make_parts, leave_scratch_folder);
}
