/* What a process takes of this host by default, under a launcher or in a container. */
#include "tests/support/graph.h"
#include "tests/support/ranks.h"

#include "base/checked.h"
#include "base/workers.h"
#include "placement/machine/host_share.h"
#include "placement/resources.h"
#include "runtime/tools/probe.h"

#include <stdlib.h>
#include <unistd.h>

/* The linker puts these in the place of the kernel's answers. */
static uint64_t quota = UINT64_MAX;
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#define ANSWERED(name, value)                                                                      \
    perch_status __wrap_##name(arena *pool, const char *root, uint64_t *out, perch_error *err);    \
    perch_status __wrap_##name(arena *pool, const char *root, uint64_t *out, perch_error *err)     \
    {                                                                                              \
        (void)pool, (void)root, (void)err;                                                         \
        *out = (value);                                                                            \
        return PERCH_OK;                                                                           \
    }
ANSWERED(cgroup_cpu_quota, quota)
ANSWERED(cgroup_free_bytes, 100 * MIB)

long __wrap_mbind(void);
long __wrap_mbind(void)
{
    errno = EPERM;
    return -1;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static const json_t *report_of(const char *settings, const perch_group *group)
{
    perch_job *job = job_of(text_of("{dataset: graph, loader: {fanout: [2]}, %s}", settings));
    perch_runtime *runtime;
    char *text;
    assert_ok(perch_job_set_group(job, group, ERR));
    assert_ok(perch_open(job, NULL, NULL, &runtime, ERR));
    assert_ok(perch_runtime_report(runtime, &text, ERR));
    assert_ok(perch_leave(runtime, ERR));
    perch_close(runtime);
    perch_job_free(job);
    return parsed(text);
}

static int make_graph(void **state)
{
    (void)state;
    const test_graph graph = random_graph(1, 100, 500, 4);
    import_graph(&graph, "graph");
    return 0;
}

TEST(a_launchers_processes_divide_the_default_memory_and_cpus)
{
    assert_near(number_in(report_of("", NULL), "plan.budget.host"), 80 * MIB, 1);
    setenv("LOCAL_WORLD_SIZE", "4", 1);
    const json_t *usual = report_of("", NULL);
    const json_t *chosen = report_of("threads: 3, budget: {host: 90MiB}", NULL);
    unsetenv("LOCAL_WORLD_SIZE");
    assert_near(number_in(usual, "plan.budget.host"), 20 * MIB, 1);
    assert_int_equal(number_in(usual, "threads"), MAX(cpus_allowed() / 4, 1));
    assert_near(number_in(chosen, "plan.budget.host"), 90 * MIB, 0);
    assert_int_equal(number_in(chosen, "threads"), 3);
}

static host_share share_with(const char *name, const char *value, int cpus)
{
    setenv(name, value, 1);
    const host_share share =
        share_of_host(&(machine){.live = true, .cpu_count = cpus, .cpu_quota = UINT64_MAX});
    unsetenv(name);
    return share;
}

TEST(each_launcher_is_understood)
{
    assert_int_equal(share_with("LOCAL_WORLD_SIZE", "3", 64).cpus, 21);
    assert_int_equal(share_with("LOCAL_WORLD_SIZE", "-3", 64).processes, 1);
    assert_int_equal(share_with("MPI_LOCALNRANKS", "5", 64).processes, 5);
    static const uint64_t tasks[] = {4, 2, 2, 2, 3, 1};
    for (size_t node = 0; node < COUNT_OF(tasks); node++) {
        setenv("SLURM_NODEID", text_of("%zu", node), 1);
        assert_int_equal(share_with("SLURM_STEP_TASKS_PER_NODE", "4,2(x3),3", 1).processes,
                         tasks[node]);
    }
    unsetenv("SLURM_NODEID");
    const int online = (int)sysconf(_SC_NPROCESSORS_ONLN);
    const int half = MAX(online / 2, 1);
    assert_int_equal(share_with("OMPI_COMM_WORLD_LOCAL_SIZE", "2", online).cpus, half);
    assert_int_equal(share_with("OMPI_COMM_WORLD_LOCAL_SIZE", "2", half).cpus, half);
}

TEST(rivals_divide_the_gpus_that_all_of_them_use)
{
    machine *host;
    resources place;
    assert_ok(machine_read(MACHINE("dgx-a100"), &host, ERR));
    assert_ok(resources_init(&place, host, &(resources_request){.use_gpus = true, .rivals = 2},
                             NULL, ERR));
    assert_near((double)place.memories[0].capacity, (double)host->gpus[0].free_bytes / 4, 1);
    resources_free(&place);
    machine_free(host);
}

static void take_one_thread(const perch_group *group, void *context)
{
    (void)context;
    const json_t *report = report_of("", group);
    assert_int_equal(number_in(report, "threads"), 1);
}

TEST(a_quota_of_cpu_time_limits_the_threads)
{
    quota = 1;
    take_one_thread(NULL, NULL);
    run_ranks(2, take_one_thread, NULL);
    quota = UINT64_MAX;

    numa_node nodes[2] = {0};
    for (int cpu = 0; cpu < 64; cpu++)
        CPU_SET(cpu, &nodes[cpu / 32].cpus);
    machine host = {.nodes = nodes, .node_count = 2, .cpu_quota = 5};
    machine_count_cpus(&host);
    assert_true(host.cpu_count == 5 && nodes[0].cpu_count == 3 && nodes[1].cpu_count == 2);
}

/* Two made-up NUMA nodes, on this host's CPUs unless the second has none. */
static size_t links_measured(bool second_has_cpus)
{
    machine *host;
    assert_ok(machine_read(MACHINE("dgx1-v100"), &host, ERR));
    assert_int_equal(host->node_count, 2);
    host->free_bytes = 16 * MIB;
    host->cpu_quota = 2;
    for (size_t i = 0; i < (second_has_cpus ? 2U : 1U); i++)
        CPU_SET(sched_getcpu(), &host->nodes[i].cpus);
    machine_count_cpus(host);
    assert_ok(probe_memory(host, NULL, ERR));
    size_t count = 0;
    for (size_t i = 0; i < host->link_count; i++)
        count += host->links[i].bandwidth.origin == ORIGIN_MEASURED;
    machine_free(host);
    return count;
}

TEST(memory_is_probed_where_mbind_is_refused)
{
    assert_int_equal(links_measured(true), 3);
    assert_int_equal(links_measured(false), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_launchers_processes_divide_the_default_memory_and_cpus,
                               make_graph),
        cmocka_unit_test(each_launcher_is_understood),
        cmocka_unit_test(rivals_divide_the_gpus_that_all_of_them_use),
        cmocka_unit_test(a_quota_of_cpu_time_limits_the_threads),
        cmocka_unit_test(memory_is_probed_where_mbind_is_refused),
    };
    return run_tests_in_scratch(tests);
}
