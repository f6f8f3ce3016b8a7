/* The draw: the half of a hop that needs only the frontier's lists. */
#ifndef PERCH_RUNTIME_SAMPLER_DRAW_H
#define PERCH_RUNTIME_SAMPLER_DRAW_H

#include "runtime/sampler/scratch.h"

/* The ids of the chunk's nodes, until the next call. */
const int64_t *plain_ids(sampler *self, const frontier_chunk *work);

/* The stage of a draw that the lists' owner can do. It writes the sources' ids, and the edges',
 * after the batch's, and does not yet count them as the batch's. */
perch_status draw_lists(sampler *self, frontier_chunk *work, batch_edges *edges, perch_error *err);

/* Drops the drawn edges that join the ends of one of these links. */
void drop_links(sampler *self, frontier_chunk *work, pair_set links, batch_edges *edges);

/* In a disjoint batch, gives each drawn source its destination's root. False if one is not a node.
 */
bool name_by_roots(const scheme *sampling, const frontier_chunk *work, batch_edges *edges);

perch_status reserve_ids(buffer *room, int64_t count, perch_error *err);

#endif
