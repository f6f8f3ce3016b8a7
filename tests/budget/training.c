#include "tests/budget/training.h"

#include "tests/budget/seek.h"
#include "tests/trainer/shop.h"

#include <inttypes.h>

typedef struct course {
    const char *keys;
    const char *budget;
    const perch_group *group;
    const char *expected;
} course;

static void assert_gets_to_the_end(course *run, perch_job *job, const char *yaml)
{
    const json_t *report;
    const perch_status status = train_job_on(job, NULL, 0, &report);
    if (status != PERCH_OK)
        print_error("%s\n", yaml);
    assert_ok(status);
    run->expected = run->expected ? run->expected : course_of(report);
    assert_string_equal(course_of(report), run->expected);
}

static bool train_within(uint64_t budget, void *context)
{
    course *run = context;
    const char *yaml = text_of("{%s, budget: {%s: %" PRIu64 "}}", run->keys, run->budget, budget);
    perch_job *job = job_of(yaml);
    assert_ok(perch_job_set_group(job, run->group, ERR));
    trainer self;
    const bool opened = trainer_open(&self, job, NULL, NULL, NULL, ERR) == PERCH_OK;
    trainer_close(&self);
    if (opened)
        assert_gets_to_the_end(run, job, yaml);
    else
        assert_contains(test_error.message, "budget");
    perch_job_free(job);
    return opened;
}

void assert_trains(const char *keys, const char *budget, const perch_group *group)
{
    seek_least_budget(train_within, &(course){keys, budget, group});
}
