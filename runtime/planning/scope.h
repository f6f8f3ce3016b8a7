/* The host that a plan is for: which ranks it runs, and so which parts and roots are its own. */
#ifndef PERCH_RUNTIME_PLANNING_SCOPE_H
#define PERCH_RUNTIME_PLANNING_SCOPE_H

#include "runtime/sampler/spec.h"

/* A zeroed one may be closed. */
typedef struct host_scope {
    arena pool;
    bool on_host[MOST_PARTS];
    bool has_remote_parts;
    root_share *shares; /* of each of its ranks, if the roots are local */
    size_t share_count;
    buffer roots; /* all of theirs, as int64, if those are nodes */
    int64_t root_count;
} host_scope;

/* `hosts` has an entry for each rank; the host's are those where it is `which`. */
perch_status scope_open(host_scope *out, const scheme *sampling, const int32_t *hosts,
                        int32_t ranks, int32_t which, perch_error *err);
void scope_close(host_scope *scope);

/* The batches that the host makes of an epoch, or with global roots could be dealt; and the request
 * for the index-th. */
int64_t scope_batches(const host_scope *scope, const scheme *sampling);
root_request scope_request(const host_scope *scope, const scheme *sampling, int64_t epoch,
                           int64_t index);

/* A hash of which roots those are. */
uint64_t scope_print(const host_scope *scope);

#endif
