/* Training on ranks that the test forks. */
#ifndef PERCH_TESTS_TRAINER_CREW_H
#define PERCH_TESTS_TRAINER_CREW_H

#include "tests/support/ranks.h"
#include "tests/trainer/shop.h"
#include "trainer/eval/evaluate.h"

enum { USERS = 1800, MOST_WEIGHTS = 2048, TEXT_BYTES = 8192 };

/* What a rank leaves for the test to look at. */
typedef struct finding {
    float gradient[MOST_WEIGHTS];
    float weights[MOST_WEIGHTS];
    loss_totals total;
    metrics valid;
    metrics test;
    int32_t classes[USERS];
    perch_error error;
    char report[TEXT_BYTES];
} finding;

typedef struct trial {
    const char *yaml;
    perch_dataset *dataset;
    int steps_until_cancelled; /* on every rank; 0: never */
    bool has_own_folders;
    finding *found; /* by rank */
} trial;

/* `dataset` stays the caller's, and is NULL for the job's own. */
trial trial_of(const char *yaml, perch_dataset *dataset);
perch_job *job_in(const perch_group *group, const trial *each);

/* A rank_body, which leaves the report or the error. */
void train_to_the_end(const perch_group *group, void *context);

/* Rank 0's report, with which the others' must agree. */
const json_t *trained(int32_t ranks, trial each);

#endif
