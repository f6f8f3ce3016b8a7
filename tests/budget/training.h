#ifndef PERCH_TESTS_BUDGET_TRAINING_H
#define PERCH_TESTS_BUDGET_TRAINING_H

#include "tests/support/graph.h"

/* At each `budget`, "host" or "gpu", that the trainer opens at, it must get to its report, with the
 * same figures. */
void assert_trains(const char *keys, const char *budget, const perch_group *group);

#endif
