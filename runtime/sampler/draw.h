/* The draw: the half of a hop that needs only the frontier's lists. */
#ifndef PERCH_RUNTIME_SAMPLER_DRAW_H
#define PERCH_RUNTIME_SAMPLER_DRAW_H

#include "runtime/sampler/sampler.h"

/* One chunk of one hop over one edge type. */
typedef struct chunk {
    const batch_spec *spec;
    size_t relation;
    pick_job picks; /* its nodes are as the batch names them, and its lists the sampler's */
    bool has_roots; /* some of the nodes may be ends of the batch's links */
    int64_t *drawn; /* per node */
    int64_t edge_count;
    const disjoint_root *roots; /* by node, in another rank's chunk, which has no spec */
} chunk;

static inline const disjoint_root *chunk_root(const catalog *data, const chunk *work, int64_t index)
{
    return work->spec ? &work->spec->subgraphs[work->picks.nodes[index] >> data->id_bits]
                      : &work->roots[index];
}

/* The ids of the chunk's nodes, until the next call. */
const int64_t *plain_ids(sampler *self, const chunk *work);

/* The stage of a draw that the lists' owner can do. It writes the sources' ids, and the edges'. */
perch_status draw_lists(sampler *self, chunk *work, batch_edges *edges, perch_error *err);

/* Writes the chunk's edges after the batch's, as the names of their sources, and does not yet count
 * them as the batch's. */
perch_status draw_chunk(sampler *self, chunk *work, batch_edges *edges, perch_error *err);

perch_status reserve_ids(buffer *room, int64_t count, perch_error *err);

#endif
