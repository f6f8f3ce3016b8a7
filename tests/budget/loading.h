#ifndef PERCH_TESTS_BUDGET_LOADING_H
#define PERCH_TESTS_BUDGET_LOADING_H

#include "tests/cluster/rig.h"

typedef struct tight_job {
    const char *keys;             /* those that decide the batches */
    const char *placed;           /* the others */
    perch_dataset *(*wrap)(void); /* NULL: the job's own dataset */
    const char *budget;           /* "host" or "gpu" */
    const perch_group *group;
} tight_job;

/* At each budget that it opens at, its epochs must be those of an ample one. Returns whether any
 * batch outgrew the plan. */
bool assert_finishes(tight_job job);

/* The same under `budget.host` on the CPU, with the built-in policies taking turns. */
bool outgrows_on_host(const char *keys, perch_dataset *(*wrap)(void), const perch_group *group);

/* With these keys, the 5 roots of its epoch's last batch would be relabelled by a hash table, and a
 * full batch by a cell per node. The braces are left open. */
test_graph sparse_graph(void);
#define SPARSE_LOADER "seed: 3, loader: {batch_size: 399, fanout: [3, 2]"

#endif
