/* Turning an edge type's lists around, to give each source's destinations. */
#ifndef PERCH_DATASET_PARTITION_TRANSPOSE_H
#define PERCH_DATASET_PARTITION_TRANSPOSE_H

#include "dataset/format/builder.h"

/* The least `memory` that it takes. More saves it passes over the lists. */
uint64_t transpose_bytes(const perch_dataset *dataset, const edge_type *edges);

/* `out` has offsets and sources alone, in scratch files of the builder, which are not mapped. */
perch_status transpose_lists(dataset_builder *work, const perch_dataset *dataset,
                             const edge_type *edges, uint64_t memory, edge_type *out,
                             perch_error *err);

#endif
