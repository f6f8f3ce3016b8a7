/* Rewriting one stretch of an edge type's lists as a job samples them. */
#ifndef PERCH_RUNTIME_SCHEME_DERIVE_REWRITE_H
#define PERCH_RUNTIME_SCHEME_DERIVE_REWRITE_H

#include "runtime/scheme/derive/stream.h"

typedef struct rewrite {
    const list_stretch *read;
    buffer lengths;              /* int64, as are: */
    buffer columns[MAX_COLUMNS]; /* of the entries that are kept */
    int64_t count;
    buffer kept; /* scratch space */
    buffer spare;
    buffer weights;
    buffer values;
} rewrite;

/* `read` must be set. `edges` is the edge type, or one part's lists.
 * `hidden` is a bitset of the ids to leave out, or NULL. */
perch_status rewrite_run(rewrite *self, const scheme *sampling, size_t relation,
                         const edge_type *edges, const uint64_t *hidden, perch_error *err);
void rewrite_free(rewrite *self);

#endif
