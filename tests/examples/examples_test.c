/* The examples, run as their comments say. */
#include "tests/support/command.h"
#include "tests/support/mpirun.h"

#include <stdlib.h>

static int make_graph(void **state)
{
    const int status = enter_scratch_folder(state);
    perch_json("generate -o graph --nodes 3000 --features 16 --classes 4");
    return status;
}

static const char *output_of(const char *line)
{
    const outcome result = run_shell(text_of("PATH='" EXAMPLES_FOLDER "':$PATH; %s", line));
    assert_string_equal(result.errors, "");
    assert_int_equal(result.status, 0);
    return result.out;
}

static double number_after(const char *text, const char *words)
{
    assert_contains(text, words);
    return strtod(strstr(text, words) + strlen(words), NULL);
}

TEST(embed_wraps_its_own_arrays)
{
    assert_contains(output_of("embed"),
                    "batch 2: ", " rows, 4 edges\nthe neighbours of node 3 average 3, 30\n");
}

TEST(the_trainer_learns_the_same_under_any_policy)
{
    const char *log = output_of("trainer graph 4");
    assert_true(number_after(log, "epoch 4: loss ") < number_after(log, "epoch 0: loss "));
    assert_true(number_after(log, "test accuracy ") > 0.7);
    write_text("job.yaml", "{dataset: graph, policy: file, threads: 3}");
    assert_string_equal(output_of("trainer job.yaml 4"), log);
}

TEST(the_server_s_threads_answer_as_one_does_and_survive_bad_requests)
{
    const char *serve = "{ echo 3000; echo nobody; seq 0 299; } | server graph";
    const char *answers = output_of(text_of("%s 16 > answers && sort answers", serve));
    assert_string_equal(answers, output_of(text_of("%s 1 | sort", serve)));
    assert_contains(answers, "\n3000 error: ", "\nnobody error: ");
    assert_string_equal(output_of("awk 'NF == 1 + 16 && !/error/' answers | wc -l"), "300\n");
    assert_true(strtol(output_of("cut -d ' ' -f 2- answers | sort -u | wc -l"), NULL, 10) > 290);
}

TEST(each_team_of_mpi_ranks_trains_on_its_own_communicator)
{
#ifndef HAS_MPI
    skip_without("MPI");
#elif defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    skip(); /* Open MPI's own leaks and races would be reported */
#endif
    perch_json("partition graph --parts 2 -o parts");
    const char *log = output_of(MPIRUN "-n 4 mpi_trainer parts 4");
    const double fast = number_after(log, "rate 0.5 on 2 ranks: loss ");
    assert_true(fast < number_after(log, "rate 0.05 on 2 ranks: loss "));
    /* Two ranks' batches of 32 are one process's of 64, but for the neighbours that are drawn. */
    assert_near(fast, number_after(output_of("trainer graph 4"), "epoch 4: loss "), 0.2 * fast);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(embed_wraps_its_own_arrays),
        cmocka_unit_test(the_trainer_learns_the_same_under_any_policy),
        cmocka_unit_test(the_server_s_threads_answer_as_one_does_and_survive_bad_requests),
        cmocka_unit_test(each_team_of_mpi_ranks_trains_on_its_own_communicator),
    };
    return cmocka_run_group_tests(tests, make_graph, leave_scratch_folder);
}
