/* Everything that a policy is run with: the job and its data, the machine, and the estimates. */
#ifndef PERCH_RUNTIME_PLANNING_H
#define PERCH_RUNTIME_PLANNING_H

#include "lua/policy.h"
#include "runtime/planning/estimator.h"
#include "runtime/planning/halves.h"
#include "runtime/planning/profile.h"
#include "runtime/serve/server.h"
#include "runtime/session/affinity.h"
#include "runtime/session/devices.h"

typedef struct planning_request {
    const perch_job *job;
    perch_dataset *dataset; /* NULL: the job's own */
    const char *machine;    /* NULL: this host */
    bool to_run;            /* the plan will be made real, so a profile will not do */
    const perch_observer *observer;
} planning_request;

/* It points into itself, so it must not move. */
typedef struct planning {
    arena pool;
    cluster peers;
    catalog data; /* empty when planning from a profile */
    server server;
    profile described; /* empty otherwise */
    machine *host;
    job_gpus gpus;
    site place;
    cpu_affinity affinity;
    int32_t hosts; /* that have plans of their own: a described cluster's, or else 1 */
    host_scope scope;
    halves split;
    ledger budget;
    workload work;
    estimator self;
    planner shared;
    policy_request policy; /* the job's */
} planning;

/* With `to_run`, a collective. Call planning_close whatever the result. */
perch_status planning_open(planning *out, const planning_request *request, perch_error *err);

/* Turns to another of a described cluster's hosts, forgetting the last. */
perch_status planning_turn_to(planning *context, int32_t host, perch_error *err);

/* Runs the job's policy. */
perch_status planning_decide(planning *context, plan *out, perch_error *err);

/* Frees the estimates, the rankings and every plan; the rest stays. */
void planning_forget(planning *context);

/* Returns once no other rank needs this one. */
void planning_stop_serving(planning *context);
void planning_close(planning *context);

#endif
