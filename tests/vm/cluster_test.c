/* Whole jobs whose rows are read one-sidedly, on the Soft-RoCE device of the guest. */
#include "tests/cluster/compare.h"

#include "tests/support/policies.h"
#include "transport/verbs/library.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NOBODY = 65534 };

static test_graph graph;

static int make_parts(void **state)
{
    const int status = enter_scratch_folder(state);
    graph = random_graph(3, 600, 2000, 1024);
    scatter(wrap_graph(&graph), 2, "parts");
    return status;
}

static const char *job_with(const char *policy, const char *route)
{
    return text_of("{dataset: parts, threads: 1, policy: %s, cluster: {route: %s, timeout: 20s}}",
                   policy, route);
}

static double bytes_by(const perch_runtime *runtime, const char *memory)
{
    return bytes_from(report_of(runtime), "tables", memory);
}

/* Opening a job is slow in the guest, so each kind runs once. Draws go over TCP even here, and
 * cluster/promise has every kind on every number of ranks over that. */
TEST(batches_of_every_kind_are_those_of_one_process)
{
    for (int32_t ranks = 2; ranks <= 4; ranks++)
        assert_kinds_as_in_one_process("rdma", (size_t)ranks, ranks, (size_t)ranks - 2, 3);
}

static void gather_from_stopped(const perch_group *group, void *context)
{
    (void)context;
    perch_runtime *runtime =
        open_on(group, job_with("partition_cache, policy_options: {cache: 0}", "rdma"), NULL);
    pid_t pids[2];
    assert_ok(perch_all_gather(runtime, &(pid_t){getpid()}, sizeof(pid_t), pids, ERR));
    if (group->rank == 0) {
        stop_process(pids[1]);
        assert_ok(gather_all(runtime, &graph));
        assert_true(is_stopped(pids[1]));
        kill(pids[1], SIGCONT);
        assert_true(bytes_by(runtime, "rdma") > 0 && bytes_by(runtime, "requested") == 0);
    }
    perch_close(runtime);
}

TEST(rows_are_still_gathered_from_a_stopped_rank)
{
    run_ranks(2, gather_from_stopped, NULL);
}

static void gather_hot_and_cold(const perch_group *group, void *context)
{
    perch_runtime *runtime = open_on(group, job_with(context, "rdma"), NULL);
    assert_ok(gather_all(runtime, &graph));
    const double one_sided = bytes_by(runtime, "rdma");
    assert_near(one_sided / (one_sided + bytes_by(runtime, "requested")), 0.25, 0.01);
    assert_contains(text_in(report_of(runtime), "plan.reasons.1"), "part of x", "must request");
    perch_close(runtime);
}

TEST(rows_that_their_owner_leaves_in_files_are_requested_and_the_plan_says_so)
{
    const char *policy =
        policy_of("plan:shard(data.tables.x:owned():ranked('random'):split('25%'), machine.host)");
    run_ranks(2, gather_hot_and_cold, (void *)policy);
}

static void supply_a_range(const perch_group *group, void *context)
{
    (void)context;
    const int64_t first = group->rank ? 250 : 0;
    const int64_t end = group->rank ? graph.nodes : 250;
    perch_runtime *runtime =
        open_on(group, "{cluster: {route: rdma}, policy: file}", wrap_range(&graph, first, end));
    assert_ok(gather_all(runtime, &graph));
    assert_near(bytes_by(runtime, "rdma"), (double)((graph.nodes - end + first) * graph.width * 4),
                0);
    perch_close(runtime);
}

TEST(a_range_that_a_rank_supplies_is_read_where_it_lies)
{
    run_ranks(2, supply_a_range, NULL);
}

static void gather_until_killed(const perch_group *group, void *context)
{
    (void)context;
    perch_runtime *runtime = open_on(group, job_with("host", "rdma"), NULL);
    perch_status status;
    while ((status = gather_all(runtime, &graph)) == PERCH_OK)
        if (group->rank == 1)
            raise(SIGKILL);
    assert_fails(status, PERCH_EPEER, "rank 1");
    perch_close(runtime);
}

TEST(a_killed_rank_is_named_and_no_wrong_row_comes)
{
    rank_crew crew = start_ranks(2, gather_until_killed, NULL);
    finish_ranks(&crew, 1);
}

typedef struct shortage {
    rlim_t limit;
    const char *need;
    const char *limit_text;
} shortage;

/* So that `auto` takes the ranks for hosts. */
static void take_own_name(const perch_group *group)
{
    assert_int_equal(unshare(CLONE_NEWUTS), 0);
    assert_int_equal(sethostname(text_of("host%d", group->rank), 5), 0);
}

static void assert_fell_back(const perch_runtime *runtime, const perch_group *group)
{
    const json_t *report = report_of(runtime);
    assert_contains(recorded(), "over TCP instead");
    assert_true(bytes_by(runtime, "rdma") == 0 && bytes_by(runtime, "requested") > 0);
    assert_string_equal(text_in(report, text_of("cluster.routes.%d", 1 - group->rank)), "tcp");
    assert_contains(text_in(report, "plan.reasons.0"), "Without RDMA");
}

static void lock_too_little(const perch_group *group, void *context)
{
    const shortage *lack = context;
    take_own_name(group);
    assert_int_equal(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){lack->limit, lack->limit}), 0);
    assert_int_equal(setuid(NOBODY), 0);
    perch_runtime *runtime;
    assert_fails(try_open_on(group, job_with("host", "rdma"), NULL, &runtime), PERCH_ENOMEM,
                 lack->need, lack->limit_text);
    runtime = open_on(group, job_with("host", "auto"), NULL);
    assert_contains(recorded(), lack->limit_text);
    assert_ok(gather_all(runtime, &graph));
    assert_fell_back(runtime, group);
    perch_close(runtime);
}

TEST(too_little_locked_memory_is_an_error_or_a_reported_fallback)
{
    assert_int_equal(chmod(".", 0777), 0);
    run_ranks(2, lock_too_little, &(shortage){64 * KIB, "needs 1.", "limit is 64.0 KiB"});
    /* This has room for a rank's rows, but not for the buffers in which it gets the other's. */
    run_ranks(2, lock_too_little,
              &(shortage){2 * MIB, "buffers of remote rows", "limit is 2.00 MiB"});
}

/* Stand-ins for two calls of libibverbs, which watch or refuse them and pass on the rest. */
static verbs_library real;
static size_t largest_region = SIZE_MAX;
static unsigned ordering; /* a bit for each way in which memory was registered */
static struct ibv_ah_attr last_path;

enum { STRICT = 1, RELAXED = 2 };

static struct ibv_mr *register_memory(struct ibv_pd *domain, void *data, size_t bytes,
                                      uint64_t address, unsigned access)
{
    ordering |= access & IBV_ACCESS_RELAXED_ORDERING ? RELAXED : STRICT;
    errno = EFAULT;
    return bytes > largest_region ? NULL : real.reg_mr(domain, data, bytes, address, access);
}

static int modify_queue_pair(struct ibv_qp *pair, struct ibv_qp_attr *settings, int mask)
{
    if (mask & IBV_QP_AV)
        last_path = settings->ah_attr;
    return real.modify_qp(pair, settings, mask);
}

static void stand_in_for_verbs(void)
{
    assert_ok(verbs_library_load(ERR));
    real = ibv;
    ibv.reg_mr = register_memory;
    ibv.modify_qp = modify_queue_pair;
}

static void be_refused(const perch_group *group, void *context)
{
    (void)context;
    take_own_name(group);
    stand_in_for_verbs();
    perch_runtime *runtime = open_on(group, job_with("host", "auto"), NULL);
    largest_region = group->rank == 1 ? 4 * KIB : SIZE_MAX;
    assert_ok(gather_all(runtime, &graph));
    assert_true(bytes_by(runtime, group->rank == 1 ? "requested" : "rdma") > 0);
    perch_close(runtime);

    assert_fails(try_open_on(group, job_with("host", "rdma"), NULL, &runtime), PERCH_EUNSUPPORTED,
                 "the RDMA device refused x");
    runtime = open_on(group, job_with("host", "auto"), NULL);
    assert_contains(recorded(), group->rank == 1 ? "the RDMA device refused x" : "another rank");
    assert_ok(gather_all(runtime, &graph));
    assert_fell_back(runtime, group);
    perch_close(runtime);
}

TEST(a_refused_registration_is_an_error_or_a_reported_fallback)
{
    run_ranks(2, be_refused, NULL);
}

static void suit_the_fabric(const perch_group *group, void *context)
{
    (void)context;
    stand_in_for_verbs();
    perch_runtime *runtime;
    assert_fails(
        try_open_on(group, job_with("host", "rdma, partition_key: 0x8001"), NULL, &runtime),
        PERCH_EINVAL, "cluster.partition_key is 0x8001", "0xffff");
    for (int is_strict = 0; is_strict < 2; is_strict++) {
        const char *keys =
            is_strict ? "rdma, relaxed_ordering: false"
                      : "rdma, traffic_class: 106, service_level: 3, partition_key: 0x7fff";
        ordering = 0;
        runtime = open_on(group, job_with("host", keys), NULL);
        assert_ok(gather_all(runtime, &graph));
        assert_true(bytes_by(runtime, "rdma") > 0);
        assert_int_equal(ordering, is_strict ? STRICT : RELAXED);
        assert_int_equal(last_path.grh.traffic_class, is_strict ? 0 : 106);
        assert_int_equal(last_path.sl, is_strict ? 0 : 3);
        perch_close(runtime);
    }
}

TEST(the_fabric_s_keys_reach_the_device)
{
    run_ranks(2, suit_the_fabric, NULL);
}

static void assert_asks_over_ucx(perch_runtime *runtime, const perch_group *group)
{
    assert_ok(gather_all(runtime, &graph));
    assert_true(bytes_by(runtime, "requested") > 0);
    assert_string_equal(text_in(report_of(runtime), text_of("cluster.routes.%d", 1 - group->rank)),
                        "ucx");
    perch_close(runtime);
}

/* UCX's datagrams, which its default needs, go unanswered on some kernels' Soft-RoCE. */
static void ask_over_the_fabric(const perch_group *group, void *context)
{
    (void)context;
    setenv("UCX_TLS", "rc_verbs,tcp", 1);
    setenv("UCX_NET_DEVICES", "rxe0:1,lo", 1);
    assert_asks_over_ucx(open_on(group, job_with("host", "ucx, requests: ucx"), NULL), group);

    unsetenv("UCX_TLS");
    perch_runtime *runtime;
    const perch_status status = try_open_on(group,
                                            "{dataset: parts, threads: 1, policy: host, "
                                            "cluster: {route: ucx, requests: ucx, timeout: 10s}}",
                                            NULL, &runtime);
    if (status == PERCH_OK)
        assert_asks_over_ucx(runtime, group);
    else
        assert_fails(status, PERCH_EPEER, "cannot all reach one another over UCX",
                     "without cluster.requests");
}

TEST(requests_go_over_ucx_if_the_job_chooses_or_it_fails_in_time)
{
    run_ranks(2, ask_over_the_fabric, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(batches_of_every_kind_are_those_of_one_process),
        cmocka_unit_test(rows_are_still_gathered_from_a_stopped_rank),
        cmocka_unit_test(rows_that_their_owner_leaves_in_files_are_requested_and_the_plan_says_so),
        cmocka_unit_test(a_range_that_a_rank_supplies_is_read_where_it_lies),
        cmocka_unit_test(a_killed_rank_is_named_and_no_wrong_row_comes),
        cmocka_unit_test(too_little_locked_memory_is_an_error_or_a_reported_fallback),
        cmocka_unit_test(a_refused_registration_is_an_error_or_a_reported_fallback),
        cmocka_unit_test(the_fabric_s_keys_reach_the_device),
        cmocka_unit_test(requests_go_over_ucx_if_the_job_chooses_or_it_fails_in_time),
    };
    return cmocka_run_group_tests(tests, make_parts, leave_scratch_folder);
}
