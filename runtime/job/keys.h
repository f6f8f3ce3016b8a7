/* The job's keys, in one table that parsing, defaults, suggestions and descriptions all use. */
#ifndef PERCH_RUNTIME_JOB_KEYS_H
#define PERCH_RUNTIME_JOB_KEYS_H

#include "base/json.h"
#include "runtime/job/settings.h"

extern const job_settings default_settings;

/* What follows "SECTION." in `key`, or NULL. */
const char *key_within(const char *key, const char *section);
bool policy_is_file(const char *policy);

extern const char *const subgraph_names[];

typedef struct assignment {
    arena *pool;
    job_settings *settings;
    const char *folder; /* what relative paths start from */
} assignment;

/* Sets a dotted key. A section's map sets each of its keys, and null restores a default. */
perch_status assign_key(const assignment *target, const char *key, const doc_node *value,
                        perch_error *err);

json_t *describe_settings(const job_settings *settings);

/* The first key of `section` that `job` sets to something else than `other` has; NULL if none. */
const char *first_contradiction(const job_settings *job, const job_settings *other,
                                const char *section);

bool is_given(const job_settings *settings, const char *key);

/* One section's keys, without its name before them. */
json_t *describe_section(const job_settings *settings, const char *section, bool only_given);

/* Refuses a key that is set without the one that it modifies. */
perch_status check_keys_apply(const job_settings *settings, perch_error *err);

#endif
