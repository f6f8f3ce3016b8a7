/* A caller's request for a batch, checked and restated for the sampler. */
#ifndef PERCH_RUNTIME_SAMPLER_REQUEST_H
#define PERCH_RUNTIME_SAMPLER_REQUEST_H

#include "runtime/sampler/spec.h"

#include <perch/runtime.h>

/* `what` is one of them, for the message. */
perch_status check_ids(const int64_t *ids, int64_t count, int64_t limit, const char *what,
                       perch_error *err);

/* `out` points into the request's arrays, and to `split`. */
perch_status request_read(const scheme *sampling, const perch_sample_request *request,
                          root_split *split, root_request *out, perch_error *err);

/* A request that needs nothing of its caller's. */
typedef struct kept_request {
    struct kept_request *next;
    root_request roots;
    bool omit_tables;
    root_split split;
    perch_array times;
    int64_t arrays[];
} kept_request;

/* The result is one allocation, for free(). */
perch_status request_keep(const scheme *sampling, const perch_sample_request *request,
                          kept_request **out, perch_error *err);

#endif
