/* Batches on several ranks, or in one process, must be those of a whole dataset. */
#ifndef PERCH_TESTS_CLUSTER_COMPARE_H
#define PERCH_TESTS_CLUSTER_COMPARE_H

#include "tests/cluster/rig.h"

/* For one of the `groups` into which the kinds of sampling are divided, on scattered parts. `turn`
 * chooses the group, and each kind's policy. It also asserts that the ranks took the route, and
 * that rows and draws came by it. */
void assert_kinds_as_in_one_process(const char *route, size_t parts, int32_t ranks, size_t turn,
                                    size_t groups);

#endif
