/* Which ranks hold which parts. With more parts than ranks each rank has a run of them, and with
 * fewer, neighbouring ranks share one. */
#ifndef PERCH_RUNTIME_PARTS_RANKS_H
#define PERCH_RUNTIME_PARTS_RANKS_H

#include "runtime/cluster/cluster.h"

typedef struct part_run {
    size_t first;
    size_t count;
} part_run;

part_run parts_of_rank(size_t parts, int64_t rank, int64_t ranks);

static inline bool run_has(part_run run, size_t part_index)
{
    return part_index - run.first < run.count;
}

/* As one rank sees it. */
typedef struct part_ranks {
    cluster *peers;
    size_t count;
    part_run held;
    int32_t servers[MOST_PARTS]; /* the rank to ask: one of this host if there is any */
} part_ranks;

void part_ranks_init(part_ranks *out, size_t parts, cluster *peers);

static inline bool part_is_on_host(const part_ranks *parts, size_t part_index)
{
    return shares_host_with(&parts->peers->all, parts->servers[part_index]);
}

/* This rank's turn among those of its host that copy a part into the host's stores: the ones that
 * hold it, or else all. The index is negative if it has no turn. */
local_rank turn_to_copy(const part_ranks *parts, size_t part_index);

#endif
