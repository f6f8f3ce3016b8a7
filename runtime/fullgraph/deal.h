/* Which rank has each node's rows. Split by nodes, a rank has those of its parts, and ranks that
 * share a part divide it in order of id. Otherwise each has an even range of ids. */
#ifndef PERCH_RUNTIME_FULLGRAPH_DEAL_H
#define PERCH_RUNTIME_FULLGRAPH_DEAL_H

#include "base/pages.h"
#include "dataset/format/dataset.h"

#include <perch/graph.h>

/* Where a rank's even share of `count` things starts. */
static inline int64_t share_start(int64_t count, int64_t rank, int64_t ranks)
{
    return count * rank / ranks;
}

static inline int64_t share_size(int64_t count, int64_t rank, int64_t ranks)
{
    return share_start(count, rank + 1, ranks) - share_start(count, rank, ranks);
}

/* Also refuses what a graph cannot be opened with. */
perch_status check_deal(const perch_dataset *dataset, const perch_graph_options *options,
                        int32_t ranks, perch_error *err);

/* Fills `out` with a uint16_t for each of the type's nodes. */
perch_status deal_nodes(const perch_dataset *dataset, size_t type, perch_division division,
                        int32_t ranks, buffer *out, perch_error *err);

#endif
