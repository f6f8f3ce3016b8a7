/* A pool of threads that run numbered tasks. */
#ifndef PERCH_BASE_WORKERS_H
#define PERCH_BASE_WORKERS_H

#include "base/error.h"

#include <sched.h>

typedef struct workers workers;

/* `worker` is below the pool's size, and no two tasks run with the same one at once. */
typedef perch_status (*task_function)(void *context, size_t task, size_t worker, perch_error *err);

/* Worker i is pinned to `cpus[i]`. With NULL, the calling thread's CPUs are shared among them.
 * Workers block every signal but SIGBUS. */
perch_status workers_create(size_t count, const cpu_set_t *cpus, workers **out, perch_error *err);
void workers_destroy(workers *pool);
size_t workers_count(const workers *pool);

/* How many CPUs the calling thread may use. */
size_t cpus_allowed(void);

/* The index-th of `count` runs of neighbouring CPUs in `cpus`. Given a run rather than one CPU,
 * workers never share a CPU while there are enough, and several processes do not all pile onto the
 * first ones. */
cpu_set_t cpus_share(const cpu_set_t *cpus, size_t index, size_t count);

/* Runs tasks 0 .. count-1, one round at a time. After a failure no more are started, and the error
 * is that of the lowest-numbered task, so that it does not depend on timing. */
perch_status workers_run(workers *pool, size_t count, task_function run, void *context,
                         perch_error *err);

/* The two halves of workers_run. */
void workers_start(workers *pool, size_t count, task_function run, void *context);
perch_status workers_wait(workers *pool, perch_error *err);

#endif
