/* A job's batches in order, from one loader for each of its devices. */
#ifndef PERCH_CLI_COMMON_LOADERS_H
#define PERCH_CLI_COMMON_LOADERS_H

#include "base/json.h"

#include <perch/loader.h>

enum { MOST_DEVICES = 64 };

/* A zeroed one may be closed. */
typedef struct loader_set {
    perch_loader *loaders[MOST_DEVICES];
    int32_t count;
    int64_t per_epoch;
    int64_t number; /* of the next batch in its epoch */
    int64_t left;
} loader_set;

/* With more than one rank in `options` or in the runtime's group, it is that rank's loader alone.
 * Call loaders_close whatever the result. */
perch_status loaders_open(loader_set *out, perch_runtime *runtime, perch_loader_options options,
                          perch_error *err);
void loaders_close(loader_set *self);

/* As perch_loader_next. */
perch_status loaders_next(loader_set *self, perch_batch **out, perch_error *err);

/* The loaders' reports, added up. */
perch_status loaders_report(const loader_set *self, json_t **out, perch_error *err);

/* Adds up the numbers of a list of reports, with each `share` weighted by its `traffic`. NULL if
 * memory has run out. */
json_t *add_reports(const json_t *reports);

#endif
