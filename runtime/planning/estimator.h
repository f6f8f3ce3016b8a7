/* Answers planning's questions about hotness and demand from the data, each at most once, and only
 * if it is asked. */
#ifndef PERCH_RUNTIME_PLANNING_ESTIMATOR_H
#define PERCH_RUNTIME_PLANNING_ESTIMATOR_H

#include "runtime/planning/trial.h"

typedef enum estimate_kind {
    BY_DEGREE,
    BY_PRESAMPLE,
    BY_PROBABILITY,
    BY_BLEND, /* of the last two; the cost model uses it */
    ESTIMATE_KINDS,
} estimate_kind;

/* Values to rank one type by: a table's, or random ones. */
typedef struct value_column {
    const stored_array *table;
    size_t type; /* as dataset_owner_at numbers them */
    buffer values;
    struct value_column *next;
} value_column;

typedef struct estimator {
    arena pool;
    trial_request trials; /* what all of its trials share */
    sampled_graph graph;
    estimate estimates[ESTIMATE_KINDS];
    value_column *columns;
    trial_totals totals;
    bool has_totals;
} estimator;

/* Sets the workload's callbacks. Call estimator_free whatever the result. */
perch_status estimator_init(estimator *out, const trial_request *trials, workload *work,
                            perch_error *err);
void estimator_free(estimator *self);

/* An estimate of the right size, all zero. */
perch_status estimator_blank(estimator *self, estimate *out, perch_error *err);

#endif
