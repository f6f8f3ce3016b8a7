/* A session is an open job: its data, its ranks, its machine, and the snapshot that its batches now
 * read. The API calls one that has been planned and filled a perch_runtime. */
#ifndef PERCH_RUNTIME_SESSION_SESSION_H
#define PERCH_RUNTIME_SESSION_SESSION_H

#include "runtime/planning/planning.h"
#include "runtime/serve/server.h"
#include "runtime/session/affinity.h"
#include "runtime/session/devices.h"

typedef struct session_request {
    const perch_job *job;
    perch_dataset *dataset; /* NULL: the job's own */
    const char *machine;    /* NULL: this host */
    bool to_run;            /* a plan will be made real, so a profile will not do */
    const perch_observer *observer;
} session_request;

/* The producers and batches kept for direct calls, such as perch_sample. Their buffers are sized by
 * the caller's requests, and so lie outside the budgets, like the caller's own. */
typedef struct idle_pool {
    pthread_mutex_t lock;
    producer *producers;
    perch_batch *batches;
} idle_pool;

typedef struct perch_runtime {
    arena pool;
    atomic_int holders; /* the caller, its loaders and graphs, and batches from perch_sample */
    pid_t owner;

    cluster peers;
    catalog data; /* these two are empty when planning from a profile */
    scheme sampling;
    profile described; /* empty otherwise */
    policy_request policy;

    machine *host;
    int32_t hosts; /* that have plans of their own: a described cluster's, or else 1 */
    job_gpus gpus;
    resources place;
    cpu_affinity affinity;
    ledger budget;
    /* For the loaders' buffers on the host. A batch that outgrows the plan, whose size for it was
     * only an estimate, takes from what the machine has free. */
    ledger growth;

    snapshot_slot slot;
    snapshot *unfinished;    /* if filling failed: other ranks may be reading it all the same */
    gpu *fed[MOST_SURVEYED]; /* the GPUs that take batches, as the first plan has it */
    size_t fed_count;
    server serving;
    idle_pool idle;
    traffic *counts;    /* of the direct calls */
    atomic_int orphans; /* batches that are still held, of loaders that have stopped */
} session;

/* With `to_run` it is a collective, and also runs session_plan. */
perch_status session_open(const session_request *request, session **out, perch_error *err);

/* The last release returns once no other rank needs this one. NULL is allowed. */
void session_retain(session *self);
void session_release(session *self);

/* Threads and locks do not survive a fork, so a child must neither use nor free what it inherits.
 */
bool session_is_inherited(const session *self);
perch_status session_check_process(const session *self, perch_error *err);

/* snapshot_acquire for reports, which a child may ask for too. */
snapshot *session_snapshot(const session *self);

/* In machine.c. */

/* The step of session_open that finds the machine and the rank's share of it, and connects to the
 * other hosts. */
perch_status session_open_machine(session *self, const session_request *request, perch_error *err);

/* The GPU for a caller's device and stream, or NULL for the CPU. */
perch_status session_find_device(const session *self, perch_device wanted, void *stream, gpu **out,
                                 perch_error *err);

/* Starts threads, each pinned within its NUMA node. For the CPU they are the rank's first ones. */
perch_status session_start_workers(const session *self, const gpu *device, size_t count,
                                   workers **out, perch_error *err);
size_t session_worker_node(const session *self, const gpu *device, size_t worker);

/* In pool.c. `device` is NULL for the CPU. */

/* Calls producer_begin, and return_producer producer_end; it returns `status`. */
perch_status borrow_producer(session *self, gpu *device, producer **out, perch_error *err);
perch_status return_producer(session *self, producer *borrowed, perch_status status);

/* Releasing the batch returns it. */
perch_status borrow_batch(session *self, gpu *device, perch_batch **out, perch_error *err);
void pool_empty(idle_pool *pool);

/* In plan.c. */

/* planning_open for one of the session's hosts, and planning_run with the job's policy. */
perch_status session_open_planning(session *self, int32_t host, const perch_observer *observer,
                                   planning *out, perch_error *err);
perch_status session_decide(const session *self, planning *context, plan *out, perch_error *err);

/* Runs the policy, fills the plan's stores and swaps them in. For one thread at a time. The
 * budget must have room for them beside the old ones, which go on serving if it fails. Ranks may
 * call it only once, together: nothing yet tells a rank when its peers have left the old stores. */
perch_status session_plan(session *self, const perch_observer *observer, perch_error *err);

#endif
