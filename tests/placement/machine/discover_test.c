/* This host, and its free memory as made-up kernel files tell it. */
#include "tests/support/check.h"

#include "base/cgroup.h"
#include "base/checked.h"
#include "base/file.h"
#include "base/free_memory.h"
#include "placement/machine/machine.h"

#include <stdlib.h>

static void put(const char *path, const char *text)
{
    arena pool = {0};
    assert_ok(folder_make(path_folder(&pool, path), ERR));
    arena_free(&pool);
    write_text(path, text);
}

static uint64_t cgroup_room(const char *root)
{
    arena pool = {0};
    uint64_t room;
    assert_ok(cgroup_free_bytes(&pool, root, &room, ERR));
    arena_free(&pool);
    return room;
}

static uint64_t cpu_quota(const char *root)
{
    arena pool = {0};
    uint64_t cpus;
    assert_ok(cgroup_cpu_quota(&pool, root, &cpus, ERR));
    arena_free(&pool);
    return cpus;
}

TEST(this_host_has_cpus_and_memory)
{
    cpu_set_t allowed;
    assert_int_equal(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    machine *host;
    assert_ok(machine_discover(NULL, &host, ERR));
    assert_true(host->live);
    assert_int_equal(host->cpu_count, MIN((uint64_t)CPU_COUNT(&allowed), cpu_quota("")));
    assert_true(host->free_bytes > 0);
    assert_int_equal(host->nodes[0].bytes.origin, ORIGIN_STATED);
    assert_true(host->nodes[0].free_bytes < (uint64_t)host->nodes[0].bytes.value);
    assert_int_equal(machine_route(host, host->nodes[0].memory, host->storage).step_count, 2);

    json_t *report = machine_describe(host);
    assert_string_equal(json_text_at(report, "format"), "live");
    assert_int_equal(json_array_size(json_object_get(report, "numa_nodes")), host->node_count);
    json_decref(report);
    machine_free(host);
}

TEST(affinity_narrows_the_cpus)
{
    cpu_set_t before;
    cpu_set_t one;
    CPU_ZERO(&one);
    const int cpu = sched_getcpu();
    CPU_SET(cpu, &one);
    assert_int_equal(sched_getaffinity(0, sizeof before, &before), 0);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    machine *host;
    assert_ok(machine_discover(NULL, &host, ERR));
    assert_int_equal(sched_setaffinity(0, sizeof before, &before), 0);

    assert_int_equal(host->cpu_count, 1);
    for (size_t i = 0; i < host->node_count; i++)
        assert_int_equal(CPU_EQUAL(&host->nodes[i].cpus, &one), host->nodes[i].cpu_count);
    machine_free(host);
}

TEST(another_machine_from_the_environment_is_refused)
{
    machine *host;
    setenv("HWLOC_SYNTHETIC", "numa:2 pu:2", 1);
    const perch_status status = machine_discover(NULL, &host, ERR);
    unsetenv("HWLOC_SYNTHETIC");
    assert_fails(status, PERCH_EINVAL, "HWLOC_SYNTHETIC");
}

TEST(cgroup_v2_takes_the_tightest_ancestor_and_frees_page_cache)
{
    put("v2/proc/self/cgroup", "0::/jobs/mine\n");
    put("v2/proc/self/mountinfo", "1 0 8:1 / / rw - ext4 /dev/sda rw\n"
                                  "2 1 0:9 / /cg rw shared:4 - cgroup2 none rw\n");
    put("v2/cg/jobs/mine/memory.max", "max\n");
    assert_true(cgroup_room("v2") == UINT64_MAX);

    put("v2/cg/jobs/memory.max", "1000\n");
    put("v2/cg/jobs/memory.current", "900\n");
    put("v2/cg/jobs/memory.stat", "file 700\ninactive_file 200\nactive_file 100\n");
    assert_int_equal(cgroup_room("v2"), 400);

    put("v2/cg/jobs/mine/memory.high", "300\n");
    put("v2/cg/jobs/mine/memory.current", "50\n");
    assert_int_equal(cgroup_room("v2"), 250);

    put("v2/cg/jobs/mine/memory.current", "350\n");
    assert_int_equal(cgroup_room("v2"), 0);
}

TEST(cgroup_v1_is_found_where_a_container_mounts_its_own)
{
    put("v1/proc/self/cgroup", "5:cpu:/other\n4:blkio,memory:/docker/abc\n0::/\n");
    put("v1/proc/self/mountinfo", "2 1 0:8 /other /cpu rw - cgroup cgroup rw,cpu\n"
                                  "3 1 0:9 /docker/abc /mem rw - cgroup cgroup rw,blkio,memory\n");
    put("v1/mem/memory.limit_in_bytes", "9223372036854771712\n");
    assert_true(cgroup_room("v1") == UINT64_MAX);

    put("v1/mem/memory.limit_in_bytes", "5000\n");
    put("v1/mem/memory.usage_in_bytes", "3000\n");
    put("v1/mem/memory.stat", "active_file 1\ntotal_inactive_file 500\ntotal_active_file 250\n");
    assert_int_equal(cgroup_room("v1"), 2750);
}

TEST(a_quota_of_cpu_time_is_the_tightest_ancestors_in_whole_cpus)
{
    put("q2/proc/self/cgroup", "0::/jobs/mine\n");
    put("q2/proc/self/mountinfo", "2 1 0:9 / /cg rw shared:4 - cgroup2 none rw\n");
    put("q2/cg/jobs/mine/cpu.max", "max 100000\n");
    assert_true(cpu_quota("q2") == UINT64_MAX);
    put("q2/cg/jobs/cpu.max", "250000 100000\n");
    assert_int_equal(cpu_quota("q2"), 3);
    put("q2/cg/jobs/mine/cpu.max", "1000 50000\n");
    assert_int_equal(cpu_quota("q2"), 1);

    put("q1/proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/abc\n0::/\n");
    put("q1/proc/self/mountinfo", "3 1 0:9 /docker/abc /cpu rw - cgroup cgroup rw,cpu,cpuacct\n");
    put("q1/cpu/cpu.cfs_period_us", "50000\n");
    put("q1/cpu/cpu.cfs_quota_us", "-1\n");
    assert_true(cpu_quota("q1") == UINT64_MAX);
    put("q1/cpu/cpu.cfs_quota_us", "200000\n");
    assert_int_equal(cpu_quota("q1"), 4);
}

TEST(page_cache_counts_as_free_on_the_host_and_its_nodes)
{
    put("host/proc/meminfo", "MemFree:  10 kB\nMemAvailable:   70 kB\n");
    put("host/sys/devices/system/node/node8/meminfo",
        "Node 8 MemFree:  10 kB\nNode 8 Active(file):  20 kB\nNode 8 Inactive(file): 30 kB\n");
    arena pool = {0};
    uint64_t bytes;
    assert_ok(host_free_bytes(&pool, "host", &bytes, ERR));
    assert_int_equal(bytes, 70 * KIB);
    assert_ok(node_free_bytes(&pool, "host", 8, &bytes, ERR));
    assert_int_equal(bytes, 60 * KIB);
    assert_ok(node_free_bytes(&pool, "host", 0, &bytes, ERR));
    assert_true(bytes == UINT64_MAX);
    assert_true(cgroup_room("host") == UINT64_MAX);
    arena_free(&pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(this_host_has_cpus_and_memory),
        cmocka_unit_test(affinity_narrows_the_cpus),
        cmocka_unit_test(another_machine_from_the_environment_is_refused),
        cmocka_unit_test(cgroup_v2_takes_the_tightest_ancestor_and_frees_page_cache),
        cmocka_unit_test(cgroup_v1_is_found_where_a_container_mounts_its_own),
        cmocka_unit_test(a_quota_of_cpu_time_is_the_tightest_ancestors_in_whole_cpus),
        cmocka_unit_test(page_cache_counts_as_free_on_the_host_and_its_nodes),
    };
    return run_tests_in_scratch(tests);
}
