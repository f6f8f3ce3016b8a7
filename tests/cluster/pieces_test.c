/* Ranks that do not march in step: servers, tables without a graph, and roots of their own. */
#include "tests/cluster/rig.h"
#include "tests/support/command.h"
#include "tests/support/policies.h"

#include "base/names.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NODES = 2000, WIDTH = 64, REQUESTS = 100, THREADS = 4, MOST_STEPS = 16 };

static const char *const routes[] = {"shm", "tcp", "ucx, requests: ucx"};
static test_graph graph;

static int make_parts(void **state)
{
    const int status = enter_scratch_folder(state);
    graph = random_graph(3, NODES, 16000, WIDTH);
    scatter(open_folder(import_graph(&graph, "whole")), 2, "parts");
    return status;
}

static const char *job_over(const char *route, const char *more)
{
    return text_of("{dataset: parts, threads: 2, loader: {fanout: [3, 3], batch_size: 128}, "
                   "cluster: {route: %s}, %s}",
                   route, more);
}

static uint64_t digest_for(perch_runtime *runtime, int64_t node)
{
    perch_batch *batch = sample_roots(runtime, ID_VECTOR(node), (perch_key){7, 0, node});
    const uint64_t digest = digest_of(batch);
    perch_batch_release(batch, NULL);
    return digest;
}

static uint64_t answers[REQUESTS];

static void *make_requests(void *runtime)
{
    for (int64_t node = 0; node < REQUESTS; node++)
        assert_int_equal(digest_for(runtime, node), answers[node]);
    return NULL;
}

/* Rank 1 asks nothing, and is closing before rank 0 begins. */
static void serve_one_sidedly(const perch_group *group, void *route)
{
    perch_runtime *runtime = open_on(group, job_over(route, "policy: file"), NULL);
    pthread_t threads[THREADS];
    if (group->rank == 0) {
        usleep(300000);
        for (size_t i = 0; i < THREADS; i++)
            assert_int_equal(pthread_create(&threads[i], NULL, make_requests, runtime), 0);
        for (size_t i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
        assert_true(number_in(report_of(runtime), "cluster.bytes_sent") > 0);
    }
    perch_close(runtime);
}

TEST(a_rank_that_has_finished_serves_another_s_threads_until_they_have)
{
    perch_runtime *alone = open_job("{dataset: whole, loader: {fanout: [3, 3]}}", NULL);
    for (int64_t node = 0; node < REQUESTS; node++)
        answers[node] = digest_for(alone, node);
    perch_close(alone);
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        run_ranks(2, serve_one_sidedly, (void *)routes[i]);
}

static void supply_ranges(const perch_group *group, void *route)
{
    const int64_t starts[] = {0, 1301, 1301, NODES}; /* rank 1 has none */
    const char *const policies[] = {
        "auto", "host", "file", "partition_cache, policy_options: {hotness: random, cache: 10%}"};
    const int64_t *own = starts + group->rank;
    perch_runtime *runtime;
    for (size_t i = 0; i < COUNT_OF(policies); i++) {
        const char *yaml =
            text_of("{cluster: {route: %s}, policy: %s}", (char *)route, policies[i]);
        runtime = open_on(group, yaml, wrap_range(&graph, own[0], own[1]));
        assert_ok(gather_all(runtime, &graph));
        perch_close(runtime);
    }
    assert_fails(try_open_on(group, "{}", wrap_range(&graph, 0, 10), &runtime), PERCH_EINVAL,
                 "30 rows", "2,000");
}

TEST(each_rank_supplies_a_range_of_a_table_that_has_no_graph)
{
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        run_ranks(3, supply_ranges, (void *)routes[i]);
}

/* The bytes of shared stores in this process, each page divided by how many processes map it. */
static int64_t proportional_bytes(void)
{
    FILE *maps = fopen("/proc/self/smaps", "r");
    assert_non_null(maps);
    int64_t total = 0;
    bool is_store = false;
    for (char line[1024]; fgets(line, sizeof line, maps);) {
        is_store |= strstr(line, "/memfd:") != NULL;
        if (is_store && strncmp(line, "Pss:", 4) == 0) {
            total += strtoll(line + 4, NULL, 10) * 1024;
            is_store = false;
        }
    }
    fclose(maps);
    return total;
}

static void share_a_store(const perch_group *group, void *dataset)
{
    perch_runtime *runtime = open_on(
        group, text_of("{dataset: %s, policy: host, loader: {tables: [x]}}", (char *)dataset),
        NULL);
    assert_ok(gather_all(runtime, &graph));
    assert_near(number_in(report_of(runtime), "share.host"), 1, 0);
    int64_t total = 0;
    assert_ok(perch_all_reduce(runtime, &total, 1, PERCH_I64, PERCH_COMBINE_SUM, ERR));
    total = proportional_bytes();
    assert_ok(perch_all_reduce(runtime, &total, 1, PERCH_I64, PERCH_COMBINE_SUM, ERR));
    const int64_t table = (int64_t)sizeof(float) * NODES * WIDTH;
    assert_in_range(total, table * 9 / 10, table * 3 / 2);
    perch_close(runtime);
}

TEST(the_ranks_of_a_host_hold_one_copy_of_a_table)
{
    run_ranks(3, share_a_store, "whole");
    run_ranks(3, share_a_store, "parts");
}

static void share_beside_a_tiny_dev_shm(const perch_group *group, void *dataset)
{
    assert_int_equal(unshare(CLONE_NEWNS), 0);
    assert_int_equal(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL), 0);
    assert_int_equal(mount("tmpfs", "/dev/shm", "tmpfs", 0, "size=4k"), 0);
    share_a_store(group, dataset);
}

TEST(the_size_of_dev_shm_does_not_matter)
{
    if (IS_SANITIZED)
        skip();
    if (run_shell("unshare --mount true").status != 0)
        skip_without("the right to mount a file system");
    run_ranks(2, share_beside_a_tiny_dev_shm, "whole");
}

typedef struct local_epoch {
    _Atomic int times_drawn[NODES];
    int64_t steps[MOST_TEST_RANKS];
    uint64_t digests[MOST_TEST_RANKS][MOST_STEPS];
} local_epoch;

static const char *const local_job = "{dataset: parts, loader: {fanout: [3, 3], batch_size: 128}, "
                                     "cluster: {roots: local, route: ucx}}";

static void draw_own_roots(const perch_group *group, void *context)
{
    local_epoch *seen = context;
    perch_runtime *runtime = open_on(group, local_job, NULL);
    const perch_loader_options options = {sizeof options, .epochs = 1};
    perch_loader *loader;
    perch_batch *batch;
    assert_ok(perch_loader_open(runtime, &options, &loader, ERR));
    for (int64_t *step = &seen->steps[group->rank];; ++*step) {
        assert_ok(perch_loader_next(loader, &batch, ERR));
        if (!batch)
            break;
        for (int64_t i = 0; i < ids_of(batch, "num_sampled_nodes")[0]; i++) {
            const int64_t root = ids_of(batch, "n_id")[i];
            assert_int_equal(scattered_owner(0, root, 2), group->rank * 2 / group->ranks);
            seen->times_drawn[root]++;
        }
        seen->digests[group->rank][*step] = digest_of(batch);
        perch_batch_release(batch, NULL);
    }
    perch_loader_close(loader);
    perch_close(runtime);
}

TEST(local_roots_are_each_drawn_once_in_equal_steps_and_one_process_replays_them)
{
    for (int32_t ranks = 2; ranks <= 3; ranks++) {
        local_epoch *seen = shared_by_ranks(sizeof *seen);
        run_ranks(ranks, draw_own_roots, seen);
        for (int64_t node = 0; node < NODES; node++)
            assert_int_equal(seen->times_drawn[node], node % 2 == graph.train[0]);
        perch_runtime *alone = open_job(local_job, NULL);
        for (int32_t rank = 0; rank < ranks; rank++) {
            uint64_t replayed[MOST_STEPS];
            assert_int_equal(seen->steps[rank], seen->steps[0]);
            take_digests(
                alone,
                (perch_loader_options){.batches = seen->steps[0], .rank = rank, .ranks = ranks},
                replayed);
            assert_memory_equal(replayed, seen->digests[rank], seen->steps[0] * sizeof *replayed);
        }
        perch_close(alone);
    }
}

static void fork_a_child(const perch_group *group, void *route)
{
    perch_runtime *runtime = open_on(group, job_over(route, "policy: host"), NULL);
    const pid_t child = fork();
    if (child == 0) {
        assert_fails(gather_all(runtime, &graph), PERCH_EFORKED, "fork");
        assert_fails(perch_all_reduce(runtime, &(double){0}, 1, PERCH_F64, PERCH_COMBINE_SUM, ERR),
                     PERCH_EFORKED, "fork");
        perch_close(runtime);
        if (starts_with(route, "ucx")) {
            char *findings;
            assert_ok(perch_doctor(&findings, ERR));
            assert_contains(findings, "forked while UCX was running");
        }
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_ok(gather_all(runtime, &graph));
    perch_close(runtime);
}

TEST(a_rank_s_child_is_refused_and_the_ranks_carry_on)
{
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        run_ranks(2, fork_a_child, (void *)routes[i]);
}

static void leave_holding_a_batch(const perch_group *group, void *context)
{
    atomic_bool *second_is_done = context;
    perch_runtime *runtime = open_on(group, job_over("tcp", "policy: file"), NULL);
    perch_batch *held = sample_roots(runtime, ID_VECTOR(1, 2, 3), (perch_key){0});
    const uint64_t digest = digest_of(held);
    if (group->rank == 1) {
        usleep(100000);
        assert_ok(gather_all(runtime, &graph));
        *second_is_done = true;
    }
    assert_ok(perch_leave(runtime, ERR));
    assert_true(*second_is_done);
    perch_close(runtime);
    assert_int_equal(digest_of(held), digest);
    perch_batch_release(held, NULL);
}

TEST(leaving_waits_for_the_others_though_a_batch_is_held)
{
    run_ranks(2, leave_holding_a_batch, shared_by_ranks(sizeof(atomic_bool)));
}

static void wait_on_a_stopped_peer(const perch_group *group, void *context)
{
    _Atomic pid_t *second = context;
    if (group->rank == 1)
        *second = getpid();
    perch_runtime *runtime = open_on(group, job_over("tcp", "policy: file"), NULL);
    assert_ok(perch_all_reduce(runtime, &(int64_t){0}, 1, PERCH_I64, PERCH_COMBINE_SUM, ERR));
    if (group->rank == 0) {
        perch_loader *loader;
        bool ready;
        stop_process(*second);
        assert_ok(perch_loader_open(runtime, NULL, &loader, ERR));
        assert_ok(perch_loader_wait(loader, 0.05, &ready, ERR));
        assert_false(ready);
        kill(*second, SIGCONT);
        assert_ok(perch_loader_wait(loader, 500, &ready, ERR));
        assert_true(ready);
        perch_loader_close(loader);
    }
    perch_close(runtime);
}

TEST(a_wait_for_a_batch_ends_on_time)
{
    run_ranks(2, wait_on_a_stopped_peer, shared_by_ranks(sizeof(pid_t)));
}

static void gather_through_caches(const perch_group *group, void *small)
{
    const int caches[] = {0, 99, 100, 200};
    for (size_t i = 0; i < COUNT_OF(caches); i++) {
        perch_runtime *runtime = open_on(
            group,
            text_of("{dataset: small, policy: policy.lua, policy_options: {rows: %d}}", caches[i]),
            NULL);
        assert_ok(gather_all(runtime, small));
        assert_near(number_in(report_of(runtime), "share.host"), MIN(caches[i], 100) / 100.0, 1e-9);
        perch_close(runtime);
    }
}

TEST(a_second_process_gathers_exactly_through_a_cache_of_any_size)
{
    test_graph small = random_graph(5, 100, 400, 3);
    import_graph(&small, "small");
    policy_of("plan:shard(data.tables.x:ranked('random'):split(options.rows), machine.host)");
    run_ranks(2, gather_through_caches, &small);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rank_that_has_finished_serves_another_s_threads_until_they_have),
        cmocka_unit_test(each_rank_supplies_a_range_of_a_table_that_has_no_graph),
        cmocka_unit_test(the_ranks_of_a_host_hold_one_copy_of_a_table),
        cmocka_unit_test(the_size_of_dev_shm_does_not_matter),
        cmocka_unit_test(
            local_roots_are_each_drawn_once_in_equal_steps_and_one_process_replays_them),
        cmocka_unit_test(a_rank_s_child_is_refused_and_the_ranks_carry_on),
        cmocka_unit_test(leaving_waits_for_the_others_though_a_batch_is_held),
        cmocka_unit_test(a_wait_for_a_batch_ends_on_time),
        cmocka_unit_test(a_second_process_gathers_exactly_through_a_cache_of_any_size),
    };
    return cmocka_run_group_tests(tests, make_parts, leave_scratch_folder);
}
