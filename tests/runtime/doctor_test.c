/* The doctor's findings on made-up hosts, and the command on this one. tests/vm has it meet a real
 * RDMA device. */
#include "tests/support/command.h"
#include "tests/support/findings.h"

#include "base/file.h"
#include "runtime/doctor/findings.h"

#define HUGE_PAGES "sys/kernel/mm/transparent_hugepage/"

static diagnosis doctor;

static int make_host(void **state)
{
    (void)state;
    static int hosts;
    doctor = (diagnosis){text_of("host%d", hosts++), json_array(), json_array()};
    return 0;
}

static int forget_host(void **state)
{
    (void)state;
    json_decref(doctor.findings);
    json_decref(doctor.ports);
    return 0;
}

static void give_host(const char *path, const char *line)
{
    write_text(text_of("%s/%s", doctor.root, path), text_of("%s\n", line));
}

static const char *found(const char *check)
{
    return findings_of(doctor.findings, check);
}

static const char *found_by(void (*examine)(diagnosis *), const char *check)
{
    json_array_clear(doctor.findings);
    examine(&doctor);
    return found(check);
}

TEST(huge_pages_are_judged_for_private_and_for_shared_memory)
{
    assert_contains(found_by(check_huge_pages, "huge_pages"), "note: the kernel shows no");
    give_host(HUGE_PAGES "enabled", "always madvise [never]");
    give_host(HUGE_PAGES "shmem_enabled", "always within_size [advise] never deny force");
    assert_contains(found_by(check_huge_pages, "huge_pages"), "warning: enabled is never",
                    "`echo madvise >/" HUGE_PAGES "enabled`");
    assert_contains(found("shared_huge_pages"), "ok: shmem_enabled is advise");

    give_host(HUGE_PAGES "enabled", "always [madvise] never");
    give_host(HUGE_PAGES "hugepages-2048kB/enabled", "always [inherit] madvise never");
    give_host(HUGE_PAGES "hugepages-2048kB/shmem_enabled", "always inherit advise [never]");
    assert_contains(found_by(check_huge_pages, "huge_pages"), "ok: enabled is madvise");
    assert_contains(found("shared_huge_pages"), "note: shmem_enabled is never",
                    "`echo advise >/" HUGE_PAGES "hugepages-2048kB/shmem_enabled`");

    give_host("proc/self/status", "Name:\tperch\nTHP_enabled:\t0");
    assert_contains(found_by(check_huge_pages, "huge_pages"), "warning", "PR_SET_THP_DISABLE");
}

static const char *found_on_cpus(const char *cpus, const char *nodes)
{
    give_host("proc/self/status",
              text_of("Cpus_allowed_list:\t%s\nMems_allowed_list:\t%s", cpus, nodes));
    return found_by(check_cpus, "cpuset");
}

TEST(a_binding_is_told_from_a_cpuset_and_one_core_from_several)
{
    assert_contains(found_by(check_cpus, "cpuset"), "note: the kernel does not say");
    give_host("sys/devices/system/cpu/online", "0-15");
    give_host("sys/devices/system/cpu/cpu2/topology/thread_siblings_list", "2,10");
    give_host("sys/devices/system/node/has_memory", "0-1");
    assert_string_equal(found_on_cpus("0-15", "0-1"),
                        "ok: this process may use every CPU (0-15); \n");
    assert_contains(found_on_cpus("2,10", "0-1"), "warning: this process is bound to 2 of the 16",
                    "one core", "--bind-to none");
    assert_contains(found_on_cpus("2-3", "0-1"), "note: this process is bound to 2 of the 16");

    give_host("proc/self/cpuset", "/job");
    give_host("sys/fs/cgroup/cpuset/job/cpuset.effective_cpus", "0-3");
    assert_contains(found_on_cpus("0-3", "0"), "note: its cpuset confines this process to 4 of",
                    "--cpus-per-task", "NUMA nodes 0, out of 0-1");
    give_host("sys/fs/cgroup/job/cpuset.cpus.effective", "2");
    assert_contains(found_on_cpus("2", "0-1"), "warning: its cpuset confines", "one core");
}

static const char *found_on_ports(rdma_port *ports, size_t count)
{
    json_array_clear(doctor.findings);
    check_ports(&doctor, &(port_list){ports, count});
    return found("rdma");
}

TEST(ports_are_judged_by_their_state_and_their_best_address)
{
    const gid_entry gids[] = {{0, GID_ROCE_V2, {0xfe, 0x80, [15] = 1}},
                              {3, GID_ROCE_V2, {[10] = 0xff, 0xff, 192, 0, 2, 7}}};
    rdma_port ports[] = {
        {"a", "a:1", 1, PORT_UNMANAGED},
        {"b", "b:1", 1, PORT_ACTIVE, true, .mtu = 1024, .gids = gids, .gid_count = 2},
        {"c", "c:1", 1, PORT_ACTIVE, true, .mtu = 4096, .gids = gids, .gid_count = 1},
        {"d", "d:1", 1, PORT_ACTIVE, .lid = 12, .mtu = 4096, .gids = gids, .gid_count = 1},
    };
    assert_contains(found_on_ports(ports, 4), "note: a:1 is waiting for a subnet manager",
                    "ok: b:1 is active on Ethernet; perch chooses GID 3 (RoCE v2, 192.0.2.7)",
                    "note: b:1 has an MTU of 1024", "warning: c:1", "no router",
                    "ok: d:1 is active on InfiniBand, with LID 12");
    assert_true(json_is_null(json_at(doctor.ports, "0.gid")));
    assert_int_equal(number_in(doctor.ports, "1.gid"), 3);
    assert_contains(found_on_ports(ports, 1), "warning: a:1", "opensm");
    assert_contains(found_on_ports(ports, 0), "note: there is no RDMA device");
    give_host("sys/class/infiniband/mlx5_0/node_type", "1: CA");
    assert_contains(found_on_ports(ports, 0), "warning", "ibverbs-providers");
}

TEST(a_limit_on_locked_memory_is_a_warning_only_beside_rdma)
{
    give_host("proc/meminfo", "MemTotal:       1048576 kB");
    check_locked_memory(&doctor, 64 * KIB);
    doctor.has_rdma = true;
    check_locked_memory(&doctor, 8 * MIB);
    check_locked_memory(&doctor, GIB);
    check_locked_memory(&doctor, UINT64_MAX);
    assert_contains(found("locked_memory"), "note: the limit is 64.0 KiB",
                    "warning: the limit is 8.00 MiB", "ulimit -l unlimited", "ok: the limit, 1.00",
                    "ok: there is no limit");
}

TEST(a_gpu_without_a_driver_is_a_warning_and_no_gpu_a_note)
{
    const char *bare = found_by(check_gpus, "cuda");
    assert_true(starts_with(bare, "note: "));
    if (strstr(bare, "the driver offers"))
        skip();
    give_host("sys/bus/pci/devices/0000:3b:00.0/vendor", "0x10de");
    give_host("sys/bus/pci/devices/0000:3b:00.0/class", "0x068000");
    assert_contains(found_by(check_gpus, "cuda"), "note: there is no NVIDIA GPU");
    give_host("sys/bus/pci/devices/0000:3b:00.0/class", "0x030200");
    assert_contains(found_by(check_gpus, "cuda"), "warning", "no CUDA driver", "install");
}

static const char *command_finds(const char *prefix, const char *check)
{
    const outcome result =
        run_shell(text_of("UCX_TLS=tcp UCX_NET_DEVICES=lo %s perch doctor --json", prefix));
    assert_int_equal(result.status, 0);
    return findings_of(json_at(parsed(strdup(result.out)), "findings"), check);
}

TEST(the_command_reports_every_check)
{
    const outcome result = run_shell("UCX_TLS=tcp UCX_NET_DEVICES=lo perch doctor");
    assert_int_equal(result.status, 0);
    assert_contains(result.out, " cuda ", " rdma ", " locked_memory ", " tcp ", "ok       ucx ",
                    " mpi ", " huge_pages ", " cpuset ");
    assert_true(starts_with(command_finds("", "mpi"),
                            path_exists(LIBRARY_FOLDER "/libperch_mpi.so.0") ? "ok" : "note"));
    assert_contains(command_finds("UCX_NET_DEVICES=absent0", "ucx"), "warning", "is absent0");
    assert_contains(command_finds("UCX_TCP_PORT_RANGE=9-1", "ucx"), "warning", "is '9-1'");
}

TEST(the_command_runs_without_its_optional_libraries)
{
    write_text("broken/libibverbs.so.1", "");
    write_text("broken/libucp.so.0", "");
    const char *prefix = "LD_LIBRARY_PATH=broken";
    assert_contains(command_finds(prefix, "rdma"), "libibverbs cannot be loaded", "libibverbs1");
    assert_contains(command_finds(prefix, "ucx"), "note: ", "install libucx0");

    assert_int_equal(run_shell("mkdir alone && cp '" LIBRARY_FOLDER "/libperch.so.0' alone").status,
                     0);
    assert_contains(command_finds("LD_LIBRARY_PATH=alone", "mpi"),
                    "note: there is no alone/libperch_mpi.so.0", "libopenmpi-dev");
}

TEST(the_command_tries_each_gpu_of_the_stand_in)
{
    if (!path_exists(STANDIN_FOLDER "/libcuda.so.1"))
        skip_without("the stand-in driver");
    const char *driver = "LD_LIBRARY_PATH='" STANDIN_FOLDER "'";
    assert_contains(command_finds(text_of("%s CUDA_VISIBLE_DEVICES=0,1", driver), "cuda"),
                    "ok: cuda:0 ", "ok: cuda:1 ", "loads perch's kernels");
    assert_contains(command_finds(text_of("%s CUDA_VISIBLE_DEVICES=", driver), "cuda"),
                    "note: the driver offers no GPU", "unset CUDA_VISIBLE_DEVICES");
}

#define ON_A_HOST(test) cmocka_unit_test_setup_teardown(test, make_host, forget_host)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_A_HOST(huge_pages_are_judged_for_private_and_for_shared_memory),
        ON_A_HOST(a_binding_is_told_from_a_cpuset_and_one_core_from_several),
        ON_A_HOST(ports_are_judged_by_their_state_and_their_best_address),
        ON_A_HOST(a_limit_on_locked_memory_is_a_warning_only_beside_rdma),
        ON_A_HOST(a_gpu_without_a_driver_is_a_warning_and_no_gpu_a_note),
        cmocka_unit_test(the_command_reports_every_check),
        cmocka_unit_test(the_command_runs_without_its_optional_libraries),
        cmocka_unit_test(the_command_tries_each_gpu_of_the_stand_in),
    };
    return run_tests_in_scratch(tests);
}
