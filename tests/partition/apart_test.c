/* The child process that METIS runs in. */
#include "tests/support/check.h" /* first, or it would undefine fail() */

#include "base/pages.h"
#include "dataset/partition/methods/subprocess.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static perch_status answer_rudely(const void *context, void *answer, perch_error *err)
{
    signal(SIGTERM, SIG_IGN);
    if (write(STDOUT_FILENO, "noise\n", 6) > 0 || write(STDERR_FILENO, "noise\n", 6) > 0)
        return fail(err, PERCH_EIO, "it could print");
    *(int *)answer = *(const int *)context + 1;
    return PERCH_OK;
}

static perch_status refuse(const void *context, void *answer, perch_error *err)
{
    (void)context, (void)answer;
    return fail(err, PERCH_ERANGE, "its own words");
}

static perch_status die(const void *number, void *answer, perch_error *err)
{
    (void)answer, (void)err;
    raise(*(const int *)number);
    return PERCH_OK;
}

static perch_status take_memory_and_wait(const void *context, void *answer, perch_error *err)
{
    (void)context, (void)answer;
    buffer room = {0};
    TRY(buffer_reserve(&room, 32 * MIB, "a test", err));
    memset(room.data, 1, 32 * MIB);
    pause();
    return PERCH_OK;
}

static perch_status try_errand(subprocess task, int input, int *answer)
{
    task.name = "the errand";
    task.context = &input;
    task.answer_bytes = sizeof *answer;
    task.memory = task.memory ? task.memory : UINT64_MAX;
    const perch_status status = run_subprocess(&task, answer, ERR);
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1); /* no child is left */
    return status;
}

TEST(only_the_answer_comes_back)
{
    int answer = 0;
    assert_ok(try_errand((subprocess){.run = answer_rudely}, 41, &answer));
    assert_int_equal(answer, 42);
    assert_true(signal(SIGTERM, SIG_DFL) == SIG_DFL);

    signal(SIGCHLD, SIG_IGN);
    assert_ok(try_errand((subprocess){.run = answer_rudely}, 6, &answer));
    assert_int_equal(answer, 7);
    signal(SIGCHLD, SIG_DFL);
}

TEST(a_failure_or_a_death_is_an_error)
{
    int answer = 0;
    assert_fails(try_errand((subprocess){.run = refuse}, 0, &answer), PERCH_ERANGE,
                 "its own words");
    assert_fails(try_errand((subprocess){.run = die}, SIGTERM, &answer), PERCH_EIO, "the errand",
                 "signal 15");
    assert_fails(try_errand((subprocess){.run = die}, SIGKILL, &answer), PERCH_ENOMEM,
                 "was killed");
}

static bool at_once(void *context)
{
    (void)context;
    return true;
}

TEST(it_is_stopped_when_too_large_or_cancelled)
{
    int answer = 0;
    assert_fails(
        try_errand((subprocess){.run = take_memory_and_wait, .memory = 16 * MIB}, 0, &answer),
        PERCH_EBUDGET, "outgrew");
    const perch_observer impatient = {.size = sizeof impatient, .cancelled = at_once};
    assert_int_equal(
        try_errand((subprocess){.run = take_memory_and_wait, .observer = &impatient}, 0, &answer),
        PERCH_ECANCELLED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_answer_comes_back),
        cmocka_unit_test(a_failure_or_a_death_is_an_error),
        cmocka_unit_test(it_is_stopped_when_too_large_or_cancelled),
    };
    return run_tests_in_scratch(tests);
}
