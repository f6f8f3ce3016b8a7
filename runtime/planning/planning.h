/* Planning is a function, of the job, its data and the machine, to a plan. It changes none of them
 * and keeps nothing, so it can be run again at any time. */
#ifndef PERCH_RUNTIME_PLANNING_PLANNING_H
#define PERCH_RUNTIME_PLANNING_PLANNING_H

#include "lua/policy.h"
#include "runtime/planning/estimator.h"
#include "runtime/planning/halves.h"
#include "runtime/planning/profile.h"

typedef struct planning_inputs {
    const scheme *sampling; /* NULL when planning from a profile */
    const profile *described;
    const resources *place;
    ledger *budget; /* for the estimates and rankings */
    int32_t hosts;  /* that have plans of their own: a described cluster's, or else 1 */
    int32_t host;   /* among those */
    const perch_observer *observer;
} planning_inputs;

/* The estimates and rankings of one run, for any number of policies. Their plans last as long as it
 * does. It points into itself, so it must not move. */
typedef struct planning {
    arena pool;
    planning_inputs given;
    host_scope scope;
    estimator estimates;
    halves split;
    workload work;
    planner shared;
} planning;

/* Estimates nothing yet. Call planning_close whatever the result. */
perch_status planning_open(planning *out, const planning_inputs *inputs, perch_error *err);
perch_status planning_run(planning *self, policy_request policy, plan *out, perch_error *err);
void planning_close(planning *self);

#endif
