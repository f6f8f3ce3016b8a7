/* `cluster.roots: local`: each rank's batches start from the roots that its own parts own.
 *
 * Every rank takes as many steps as the one with the most roots needs, and spreads its roots evenly
 * over them, so nothing is padded or dropped. */
#ifndef PERCH_RUNTIME_SAMPLER_LOCAL_ROOTS_H
#define PERCH_RUNTIME_SAMPLER_LOCAL_ROOTS_H

#include "runtime/scheme/scheme.h"

#include <perch/batch.h>

/* A zeroed one may be closed. */
typedef struct root_share {
    int64_t rank;
    int64_t ranks;
    int64_t steps; /* of each rank in an epoch */

    /* Ranks that hold the same part share its roots, and take turns at them. */
    size_t first_part;
    int64_t turn;
    int64_t sharers;
    buffer positions; /* int64, in the job's split */
    int64_t count;
} root_share;

static inline bool roots_are_local(const scheme *sampling, int64_t ranks)
{
    return sampling->job->cluster_roots == ROOTS_LOCAL && ranks > 1;
}

perch_status share_open(root_share *out, const scheme *sampling, int64_t rank, int64_t ranks,
                        perch_error *err);
void share_close(root_share *share);

/* The roots in one of the rank's batches, and the position in the split of the index-th. */
int64_t share_batch_size(const root_share *share, int64_t number);
int64_t share_position(const root_share *share, perch_key key, bool shuffle, int64_t index);

/* The id at a position of the job's split. */
int64_t root_at(const scheme *sampling, int64_t position);

#endif
