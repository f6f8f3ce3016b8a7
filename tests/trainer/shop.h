/* A small typed, timed and weighted graph with something to learn, and running the trainer. */
#ifndef PERCH_TESTS_TRAINER_SHOP_H
#define PERCH_TESTS_TRAINER_SHOP_H

#include "tests/support/graph.h"
#include "trainer/run/trainer.h"

enum { TASTES = 3, ITEM_WIDTH = 5, USER_WIDTH = 2 };

/* Node v of any type has the taste v % TASTES, and most edges join nodes of one taste. Users have
 * their taste as `y`, and an `x` that says nothing; an item's `x` shows its taste; tags have no
 * tables. Users and `buys` have splits, and `buys` has `time`, which is its id, and `weight`. */
typedef struct shop {
    int64_t counts[3]; /* of users, items and tags */
    int64_t edges;     /* of each relation */
    int64_t *index[3]; /* user buys item, item has tag, and user follows user, the only one that is
                          not given reverses */
    float *features[2];
    int64_t *labels;
    int64_t *numbers; /* 0, 1, 2 and so on: the splits are runs of it */
    float *weights;
} shop;

shop make_shop(int64_t users);
perch_dataset *wrap_shop(const shop *graph);

/* Trains a job, and closes `dataset`, which may be NULL. `*report` is NULL after a failure. With
 * `steps` above 0 it is cancelled after that many. */
perch_status train_on(const char *yaml, perch_dataset *dataset, int steps, const json_t **report);

/* The same for a job and a dataset that stay the caller's. */
perch_status train_job_on(perch_job *job, perch_dataset *dataset, int steps, const json_t **report);

/* Every figure of a report that does not depend on the clock. */
const char *course_of(const json_t *report);

/* Opens a trainer whose every parameter is away from its start, and closes `dataset`. */
void open_trainer(trainer *self, perch_dataset *dataset, const char *yaml);
perch_batch *first_batch(const trainer *self, const char *split);

#endif
