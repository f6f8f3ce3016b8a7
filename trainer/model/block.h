/* The edges of a batch that one layer uses of one relation. */
#ifndef PERCH_TRAINER_MODEL_BLOCK_H
#define PERCH_TRAINER_MODEL_BLOCK_H

#include "trainer/model/schema.h"

/* The batch's nodes of a type that were known before `hop`: for hop 0, the roots. */
int64_t nodes_before(const perch_batch *batch, const node_kind *type, int64_t hop);

static inline const int64_t *global_ids(const perch_batch *batch, const node_kind *type)
{
    return perch_batch_array(batch, type->name, "n_id")->data;
}

/* For CLEANUP. */
static inline void release_batch(perch_batch **batch)
{
    perch_batch_release(*batch, NULL);
}

/* The arrays are the batch's own, in order of destination. Destinations and sources are the first
 * of its nodes of their types. */
perch_block block_of(const perch_batch *batch, const graph_schema *graph, const edge_kind *relation,
                     hop_span hops);

#endif
