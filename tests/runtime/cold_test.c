/* Reading from files when the system refuses the fast ways, or the file fails. */
#include "tests/support/graph.h"
#include "tests/support/policies.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { BATCHES = 3 };

static perch_runtime *open_cold(const char *dataset)
{
    return open_job(text_of("{dataset: %s, policy: %s, loader: {batch_size: 50, edge_ids: true}}",
                            dataset, policy_of("plan:pipeline { files = 'read' }")),
                    NULL);
}

/* From now on, this process fails that call whenever its third argument has any of `flags`. */
static void refuse_call(uint32_t call, uint32_t flags, uint32_t code)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, flags, 0, flags ? 1 : 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | code),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog program = {COUNT_OF(steps), steps};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
        skip_without("seccomp");
}

TEST(a_file_cut_short_while_open_is_an_error)
{
    const test_graph graph = random_graph(1, 1000, 100, 16);
    perch_runtime *runtime = open_cold(import_graph(&graph, "cut"));
    float rows[2 * 16];
    assert_int_equal(truncate("cut/node/tables/x.npy", 8000), 0);
    assert_fails(perch_gather(runtime, "x", IDS(1, 999), 2, rows, sizeof rows, ERR), PERCH_EFORMAT,
                 "x.npy", "truncated");
    assert_fails(perch_gather(runtime, "x", IDS(1), 1, rows, sizeof rows, ERR), PERCH_EFORMAT,
                 "x.npy", "truncated");
    perch_close(runtime);
}

static void assert_same_batches(const uint64_t *expected)
{
    uint64_t found[BATCHES];
    perch_runtime *runtime = open_cold("graph");
    take_digests(runtime, (perch_loader_options){.batches = BATCHES}, found);
    assert_memory_equal(found, expected, sizeof found);
    perch_close(runtime);
}

/* Comes last, because the refusals cannot be undone. */
TEST(each_refusal_is_reported_and_changes_no_batch)
{
    const test_graph graph = random_graph(2, 2000, 30000, 25);
    uint64_t expected[BATCHES];
    perch_runtime *runtime =
        open_job(text_of("{dataset: %s, loader: {batch_size: 50, edge_ids: true}}",
                         import_graph(&graph, "graph")),
                 NULL);
    take_digests(runtime, (perch_loader_options){.batches = BATCHES}, expected);
    perch_close(runtime);
    assert_same_batches(expected);
    const bool has_ring = !strstr(recorded(), "io_uring");

    refuse_call(SYS_openat, O_DIRECT, EINVAL);
    assert_same_batches(expected);
    assert_contains(recorded(), has_ring ? "warning: direct I/O is refused" : "io_uring");
    refuse_call(SYS_io_uring_setup, 0, EPERM);
    assert_same_batches(expected);
    assert_contains(recorded(), "warning: io_uring is refused", "plain reads");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_cut_short_while_open_is_an_error),
        cmocka_unit_test(each_refusal_is_reported_and_changes_no_batch),
    };
    return run_tests_in_scratch(tests);
}
