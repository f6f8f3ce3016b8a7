/* The inside of a perch_job. */
#ifndef PERCH_RUNTIME_JOB_H
#define PERCH_RUNTIME_JOB_H

#include "runtime/job/settings.h"

struct perch_job {
    arena pool;
    atomic_int holders;
    job_settings settings;
};

/* perch_job_free undoes it. */
perch_job *job_retain(const perch_job *job);

/* Fills in the defaults that depend on other keys, and refuses keys that contradict one another. */
perch_status job_complete(job_settings *job, perch_error *err);

/* Checks a caller's table. NULL gives one of zeros. */
perch_status group_copy(perch_group *out, const perch_group *group, perch_error *err);

#define PROFILE_FORMAT "perch-profile"

bool declares_profile(const doc_node *root);

#endif
