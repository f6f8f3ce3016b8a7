/* Running the job's real sampler, without tables, to count what its batches read. */
#ifndef PERCH_RUNTIME_PLANNING_TRIAL_H
#define PERCH_RUNTIME_PLANNING_TRIAL_H

#include "placement/hotness.h"
#include "runtime/planning/scope.h"

typedef struct trial_request {
    const scheme *sampling;
    const host_scope *scope;
    size_t threads;
    ledger *budget;
    const perch_observer *observer;
    int64_t batches;
    /* Trials for planning use epochs -1, -2 and so on, which no loader can. The others count from
     * 0. */
    bool unseen_epochs;
} trial_request;

/* Means per batch. */
typedef struct trial_totals {
    double nodes[MAX_NODE_TYPES];
    double expansions[MAX_SOURCES]; /* by edge type */
    double edges[MAX_SOURCES];
    double edge_rows[MAX_SOURCES]; /* with those of its mirror, which has the same tables */
} trial_totals;

/* `reads` is a zeroed estimate, or NULL if the totals are enough. */
perch_status trial_run(const trial_request *asked, estimate *reads, trial_totals *totals,
                       perch_error *err);

/* One source's share of a trial's results. */
demand trial_demand(const scheme *sampling, size_t source, const trial_totals *totals,
                    const estimate *reads);

const float *estimate_of_source(const scheme *sampling, const estimate *reads, size_t source);

#endif
