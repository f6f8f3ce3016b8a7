/* The command under mpirun, on this host. */
#include "tests/support/command.h"
#include "tests/support/mpirun.h"

#include "base/file.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

/* Five batches an epoch. */
#define JOB "graph --set 'loader={batch_size: 128, fanout: [4, 3]}' --set threads=1 "

/* Open MPI keeps memory to the end, in plug-ins that it has unloaded by then. After a failure it
 * would also sleep between the signals that end the other ranks. */
static outcome launch(const char *line)
{
    if (!path_exists("graph"))
        generate_graph("graph", 3000, 30000, 8);
    return run_shell(text_of(
        "ASAN_OPTIONS=detect_leaks=0 " MPIRUN "--mca odls_base_sigkill_timeout 0 %s", line));
}

static const json_t *report_of(int ranks, const char *arguments)
{
    const outcome result = launch(text_of("-n %d perch %s --json", ranks, arguments));
    if (result.status != 0)
        print_error("%s", result.errors);
    assert_int_equal(result.status, 0);
    return parsed(strdup(result.out));
}

static int count_of(const char *text, const char *part)
{
    int count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static void assert_told_once(outcome result, int status, const char *cause)
{
    assert_contains(result.errors, cause);
    assert_int_equal(count_of(result.errors, "perch: "), 1);
    assert_int_equal(result.status, status);
    assert_string_equal(result.out, "");
}

TEST(ranks_sample_what_one_process_does_in_its_order_and_under_its_names)
{
    const json_t *together = report_of(3, "sample " JOB "--start 1:4 --batches 8 -o three");
    assert_true(json_equal(together, perch_json("sample " JOB "--start 1:4 --batches 8 -o one")));
    assert_int_equal(json_array_size(json_at(together, "digests")), 8);
    assert_string_equal(run_shell("ls three").out, run_shell("ls one").out);
    assert_string_equal(text_in(perch_json("sample " JOB "--start 2:0 --rank 1/3"), "digests.1"),
                        text_in(together, "digests.5"));

    together = report_of(3, "sample " JOB "--set loader.batch_size=400");
    assert_int_equal(json_array_size(json_at(together, "digests")), 2);
    assert_true(json_equal(together, perch_json("sample " JOB "--set loader.batch_size=400")));
}

TEST(a_benchmark_is_over_all_ranks_even_if_one_has_no_batch)
{
    static const char *const stages[] = {"gather", "train"};
    for (size_t i = 0; i < COUNT_OF(stages); i++) {
        const json_t *report = report_of(
            3, text_of("bench " JOB "--set loader.batch_size=400 --set train.hidden=8 --batches 5 "
                       "--stage %s",
                       stages[i]));
        assert_near(number_in(report, "batches"), 5, 0);
        for (int rank = 0; rank < 3; rank++) {
            const json_t *own = json_at(report, text_of("ranks.%d", rank));
            assert_near(number_in(own, "batches"), rank < 2 ? 3 - rank : 0, 0);
            assert_true(number_in(own, "seconds") <=
                        5.001 * number_in(report, "seconds_per_batch"));
            assert_true(number_in(own, "peak_rss_bytes") <= number_in(report, "peak_rss_bytes"));
        }
        assert_near(number_in(report, "share.host"), 1, 1e-9);
    }
}

TEST(training_is_reported_once_with_what_each_rank_sent)
{
    const outcome result =
        launch("-n 2 perch train " JOB "--set 'train={hidden: 16, epochs: 3, lr: 0.05}' --json");
    assert_int_equal(result.status, 0);
    assert_int_equal(count_of(result.errors, "epoch   2"), 1);
    const json_t *report = parsed(strdup(result.out));
    assert_true(number_in(report, "epochs.2.loss") < number_in(report, "epochs.0.loss"));
    const double gradient_bytes = sizeof(float) * ((2 * 8 + 1) * 16 + (2 * 16 + 1) * 8);
    assert_true(number_in(report, "ranks.1.bytes_sent") > 3 * 3 * gradient_bytes);
    assert_true(number_in(report, "ranks.1.peak_rss_bytes") > 0);
}

TEST(a_failure_on_all_ranks_or_on_one_is_told_once)
{
    assert_told_once(launch("-n 3 perch train " JOB "--set train.hiden=3"), 1,
                     "perch: setting train.hiden");
    assert_told_once(launch("-n 2 perch sample " JOB "--rank 0/2"), 2, "without a launcher");
    assert_told_once(launch("-n 2 perch sample " JOB ": -n 1 perch sample " JOB "--set seed=1"), 1,
                     "the ranks differ: seed");
    assert_told_once(launch("-n 2 perch sample " JOB ": -n 1 perch sample absent"), 1,
                     "rank 2: absent: No such file");
}

TEST(a_rank_that_fails_in_mid_run_ends_the_others)
{
    assert_ok(folder_make("blocked/batch-000001.npz", ERR));
    assert_told_once(launch("-n 3 perch sample " JOB "-o blocked"), 1, "batch-000001.npz");
}

TEST(ranks_that_are_interrupted_leave_a_checkpoint_to_go_on_from)
{
    /* The ranks themselves are signalled, since mpirun would kill them a second later. */
#define TRAINING                                                                                   \
    "-n 2 sh -c 'echo $$ >>pids; exec perch \"$@\"' - train " JOB                                  \
    "-q --set 'train={hidden: 8, checkpoint: run, resume: true}' "
    const outcome stopped = run_shell(
        "ASAN_OPTIONS=detect_leaks=0 " MPIRUN TRAINING
        "--set 'train={epochs: 1000000, patience: 0}' & "
        "timeout 100 sh -c 'until [ -e run ]; do sleep 0.02; done'; kill $(cat pids); wait $!");
    assert_int_not_equal(stopped.status, 0);
    assert_contains(stopped.errors, "set train.resume=true to go on from run");
    assert_int_equal(count_of(stopped.errors, "perch: "), 1);
    assert_int_equal(launch(TRAINING "--set train.epochs=1").status, 0);
}

TEST(other_commands_run_on_the_first_rank_alone)
{
    const outcome result = launch("-n 3 perch generate --nodes 100 -o once --json");
    assert_int_equal(result.status, 0);
    assert_int_equal(count_of(result.errors, "only the first of the 3 ranks"), 1);
    assert_near(number_in(parsed(strdup(result.out)), "nodes"), 100, 0);
    assert_int_equal(count_of(launch("-n 3 perch train --help").out, "usage:"), 1);
}

TEST(the_doctor_sees_every_rank_and_tells_how_they_differ)
{
    const outcome result =
        launch("-n 2 perch doctor : -n 1 env UCX_NET_DEVICES=nonesuch perch doctor");
    assert_int_equal(result.status, 0);
    assert_contains(result.out, "rank 0, on ", "is as rank 0\nrank 2, on ",
                    "differs from rank 0:\nwarning  ucx");
    assert_int_equal(count_of(result.out, " locked_memory "), 1);
    assert_string_equal(text_in(report_of(2, "doctor"), "ranks.1.findings.0.check"), "cuda");
}

TEST(ranks_that_cannot_be_joined_do_not_run_alone)
{
    assert_told_once(run_shell("SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=4 perch sample graph"), 1,
                     "cannot join 4 ranks: srun started them without PMIx");
    assert_told_once(
        run_shell("mkdir bare && cp -L \"$(dirname \"$(command -v perch)\")/../lib/libperch.so.0\" "
                  "bare && LD_LIBRARY_PATH=$PWD/bare PMI_RANK=0 PMI_SIZE=2 perch sample graph"),
        1, "bare/libperch_mpi.so.0");
    assert_int_equal(run_shell("SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1 perch sample graph").status,
                     0);
}

TEST(torchruns_ranks_are_refused_unless_they_are_mpis_too)
{
    assert_told_once(run_shell("RANK=0 WORLD_SIZE=2 perch sample graph"), 1,
                     "cannot join 2 ranks: torchrun and its like give them no MPI; start them with "
                     "`mpirun");
    assert_told_once(run_shell("RANK=0 WORLD_SIZE=8 PMI_RANK=0 PMI_SIZE=1 perch train graph"), 1,
                     "cannot join 8 ranks");
    assert_int_equal(run_shell("RANK=0 WORLD_SIZE=1 perch sample graph").status, 0);
    assert_contains(run_shell("RANK=1 WORLD_SIZE=2 perch info graph").out, "3,000");
    assert_contains(run_shell("RANK=1 WORLD_SIZE=2 perch verify graph").out, "is whole");
    assert_contains(run_shell("RANK=1 WORLD_SIZE=2 perch doctor").out, "cpuset");
    assert_int_equal(launch("-n 2 env RANK=0 WORLD_SIZE=2 perch sample " JOB).status, 0);
}

TEST(ranks_that_only_pmix_numbers_are_joined)
{
#define ONLY_PMIX "-n 2 env -u OMPI_COMM_WORLD_RANK -u OMPI_COMM_WORLD_SIZE "
    const outcome result = launch(ONLY_PMIX "SLURM_STEP_NUM_TASKS=1 perch sample " JOB "--json");
    assert_int_equal(result.status, 0);
    assert_string_equal(result.out, run_shell("perch sample " JOB "--json").out);
    assert_int_equal(count_of(launch(ONLY_PMIX "perch --version").out, "perch"), 1);
}

TEST(resuming_after_an_epochs_last_batch_samples_the_next)
{
    const char *next = run_shell("perch sample " JOB "--start 1:0").out;
    assert_string_equal(launch("-n 2 perch sample " JOB "--start 0:5").out, next);
    next = run_shell("perch sample " JOB "--rank 1/2 --start 1:0").out;
    assert_string_equal(run_shell("perch sample " JOB "--rank 1/2 --start 0:4").out, next);
}

TEST(more_threads_than_a_rank_is_bound_to_get_a_warning)
{
    if (sysconf(_SC_NPROCESSORS_ONLN) < 2)
        skip();
    const outcome result =
        launch(text_of("-n 2 taskset -c %d perch sample " JOB "--set threads=2", sched_getcpu()));
    assert_int_equal(result.status, 0);
    assert_int_equal(count_of(result.errors, "is bound to 1 CPU;"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_sample_what_one_process_does_in_its_order_and_under_its_names),
        cmocka_unit_test(a_benchmark_is_over_all_ranks_even_if_one_has_no_batch),
        cmocka_unit_test(training_is_reported_once_with_what_each_rank_sent),
        cmocka_unit_test(a_failure_on_all_ranks_or_on_one_is_told_once),
        cmocka_unit_test(a_rank_that_fails_in_mid_run_ends_the_others),
        cmocka_unit_test(ranks_that_are_interrupted_leave_a_checkpoint_to_go_on_from),
        cmocka_unit_test(other_commands_run_on_the_first_rank_alone),
        cmocka_unit_test(the_doctor_sees_every_rank_and_tells_how_they_differ),
        cmocka_unit_test(ranks_that_cannot_be_joined_do_not_run_alone),
        cmocka_unit_test(torchruns_ranks_are_refused_unless_they_are_mpis_too),
        cmocka_unit_test(ranks_that_only_pmix_numbers_are_joined),
        cmocka_unit_test(resuming_after_an_epochs_last_batch_samples_the_next),
        cmocka_unit_test(more_threads_than_a_rank_is_bound_to_get_a_warning),
    };
    return run_tests_in_scratch(tests);
}
