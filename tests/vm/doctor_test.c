/* The doctor, as root in the guest that run.sh boots with Soft-RoCE. */
#include "tests/support/findings.h"
#include "tests/support/graph.h"
#include "tests/support/ranks.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

enum { NOBODY = 65534 };

static const json_t *examined(void)
{
    char *text;
    assert_ok(perch_doctor(&text, ERR));
    return parsed(text);
}

static void be_healthy(const perch_group *group, void *context)
{
    (void)group, (void)context;
    const json_t *report = examined();
    const json_t *findings = json_at(report, "findings");
    assert_string_equal(
        findings_of(findings, "rdma"),
        "ok: rxe0:1 is active on Ethernet; perch chooses GID 1 (RoCE v2, 192.0.2.1); \n");
    assert_int_equal(number_in(report, "ports.0.gid"), 1);
    assert_int_equal(number_in(report, "ports.0.mtu"), 4096);
    assert_contains(findings_of(findings, "tcp"), "ok: other hosts can be served on wire");
    assert_contains(findings_of(findings, "ucx"), "ok: UCX starts");
    assert_contains(findings_of(findings, "locked_memory"), "ok: ");
    assert_contains(findings_of(findings, "cpuset"), "ok: ");
    assert_contains(findings_of(findings, "cuda"), "note: ");
}

TEST(the_device_its_gid_and_its_interface_are_found)
{
    run_ranks(1, be_healthy, NULL);
}

static void be_cramped(const perch_group *group, void *context)
{
    (void)group, (void)context;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(1, &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_int_equal(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){64 * KIB, 64 * KIB}), 0);
    assert_int_equal(setuid(NOBODY), 0);
    const json_t *findings = json_at(examined(), "findings");
    assert_contains(findings_of(findings, "locked_memory"), "warning: the limit is 64.0 KiB",
                    "ulimit -l unlimited");
    assert_contains(findings_of(findings, "cpuset"), "warning: this process is bound to 1 of",
                    "--bind-to none");
}

TEST(a_low_limit_and_a_binding_to_one_core_are_warned_of)
{
    run_ranks(1, be_cramped, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_device_its_gid_and_its_interface_are_found),
        cmocka_unit_test(a_low_limit_and_a_binding_to_one_core_are_warned_of),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
