/* A profile stands in for a dataset when planning: sizes, reads per batch, and curves of how
 * unevenly those fall. docs/planning.md describes the file.
 *
 * It is made into a small dataset of the same shape, each of whose items stands for many rows, so
 * that the rest of planning has no second path. */
#ifndef PERCH_RUNTIME_PLANNING_PROFILE_H
#define PERCH_RUNTIME_PLANNING_PROFILE_H

#include "placement/workload.h"
#include "runtime/job/job.h"

enum { PROFILE_VERSION = 1 };

typedef struct profile {
    arena pool;
    const char *path; /* NULL: none was read */
    bool skew_is_measured;
    const perch_observer *observer;
    bool warned_of_degree;
    row_source *sources;
    demand *demands;
    const double **random; /* per source, values to rank by */
    size_t count;
    workload work;
} profile;

/* Reads the job's `dataset`. Call profile_free whatever the result. */
perch_status profile_read(profile *out, const job_settings *job, const perch_observer *observer,
                          perch_error *err);
void profile_free(profile *described);

#endif
