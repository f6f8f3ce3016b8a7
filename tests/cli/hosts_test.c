/* The command on several hosts, which are network namespaces with a disk each. */
#include "tests/support/command.h"

#include "base/file.h"

#include <stdlib.h>
#include <unistd.h>

#define ON_HOSTS "ASAN_OPTIONS=detect_leaks=0 bash " PERCH_SOURCE_DIR "/tests/cli/hosts.sh "
#define SETTINGS " --set 'loader={batch_size: 128, fanout: [4, 3]}' --set threads=1 "

/* Gives each host a dataset folder in which the others' parts are missing. */
static void deal_parts(int hosts)
{
    if (!path_exists("graph"))
        generate_graph("graph", 3000, 30000, 8);
    assert_int_equal(run_shell("rm -rf parts view-*").status, 0);
    perch_json(text_of("partition graph --parts %d -o parts", hosts));
    for (int host = 0; host < hosts; host++) {
        const char *copy = text_of("mkdir view-%d && cp -R parts/perch.yaml parts/common "
                                   "parts/part-%d view-%d",
                                   host, host, host);
        assert_int_equal(run_shell(copy).status, 0);
    }
}

static const json_t *report_from(int hosts, const char *arguments)
{
    const outcome result = run_shell(text_of(ON_HOSTS "%d perch %s --json", hosts, arguments));
    if (result.status != 0)
        print_error("%s", result.errors);
    assert_int_equal(result.status, 0);
    return parsed(strdup(result.out));
}

TEST(hosts_that_each_have_one_part_sample_what_one_process_does)
{
    for (int hosts = 2; hosts <= 4; hosts++) {
        deal_parts(hosts);
        const json_t *together = report_from(hosts, "sample data --batches 12" SETTINGS);
        assert_int_equal(json_array_size(json_at(together, "digests")), 12);
        assert_true(json_equal(together, perch_json("sample graph --batches 12" SETTINGS)));
    }
}

TEST(they_train_as_they_would_with_the_whole_graph_each)
{
#define TRAINING SETTINGS "--set 'train={hidden: 8, epochs: 2}'"
    deal_parts(2);
    const json_t *in_parts = report_from(2, "train data" TRAINING);
    const json_t *whole = report_from(2, "train graph" TRAINING);
    assert_string_equal(text_in(in_parts, "ranks.0.routes.1"), "tcp");
    assert_true(number_in(in_parts, "ranks.1.bytes_sent") > number_in(whole, "ranks.1.bytes_sent"));
    static const char *const figures[] = {"epochs.1.loss", "epochs.1.valid_loss", "test_accuracy"};
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        assert_near(number_in(in_parts, figures[i]), number_in(whole, figures[i]), 0);
}

/* The run would take hours, and the timeout is far below the one that the hosts' script sets. */
TEST(a_host_that_is_cut_off_fails_the_others_who_name_it_and_keep_their_work)
{
    deal_parts(3);
    const outcome result = run_shell(
        "{ timeout 100 sh -c 'until [ -e run.ckpt ]; do sleep 0.02; done'; touch cut-now; } & "
        "CUT=2 " ON_HOSTS "3 perch train data -q --set cluster.timeout=6s" SETTINGS
        "--set 'train={hidden: 8, epochs: 1000000, patience: 0, checkpoint: run.ckpt}'");
    const char *told = strstr(result.errors, "perch: ");
    assert_non_null(told);
    assert_contains(text_of("%.*s", (int)strcspn(told, "\n"), told), "rank 2", "run.ckpt");
    assert_null(strstr(result.errors, "perch: rank 2: "));
    assert_int_equal(result.status, 1);
}

/* Each rank lists its ports once the job is running. The launcher's address is on no rank's host.
 */
TEST(the_ports_that_mpi_opens_answer_only_the_ranks_hosts)
{
    deal_parts(2);
    write_text(
        "rank.sh",
        "me=$OMPI_COMM_WORLD_RANK\n"
        "ip addr add 2001:db8::$((me + 1))/64 dev eth0 nodad\n"
        "[ $me = 1 ] || ip -n launcher addr add 2001:db8::9/64 dev launcher nodad\n"
        "perch train data -q --set 'train={epochs: 1000000, patience: 0, checkpoint: open}' & "
        "job=$!\n"
        "[ $me = 0 ] || { wait; exit; }\n"
        "until [ -e open ] || ! kill -0 $job; do sleep 0.02; done\n"
        "call() { ip netns exec $1 timeout $2 bash -c \": </dev/tcp/$own/$port\"; echo $1 $?; }\n"
        "ss -Hltnp | grep pid=$job, | while read -r _ _ _ at _; do\n"
        "    port=${at##*:} own=198.51.100.1\n"
        "    [ ${at%:*} = 0.0.0.0 ] || own=2001:db8::1\n"
        "    call launcher 0.5; call host1 60\n"
        "done >calls\n"
        "kill $job\n");
    run_shell(ON_HOSTS "2 bash rank.sh");
    assert_string_equal(run_shell("sort -u calls").out, "host1 0\nlauncher 124\n");
}

int main(void)
{
    /* NOLINTNEXTLINE(cert-env33-c): only trying tells whether a container allows it */
    if (geteuid() != 0 || system("unshare --net --mount ip link add br0 type bridge") != 0)
        return exit_status_without("the right to make network namespaces");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hosts_that_each_have_one_part_sample_what_one_process_does),
        cmocka_unit_test(they_train_as_they_would_with_the_whole_graph_each),
        cmocka_unit_test(a_host_that_is_cut_off_fails_the_others_who_name_it_and_keep_their_work),
        cmocka_unit_test(the_ports_that_mpi_opens_answer_only_the_ranks_hosts),
    };
    return run_tests_in_scratch(tests);
}
