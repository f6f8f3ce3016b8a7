/* How a GPU sampler's counts, labels and copy of the spec are laid out. */
#ifndef PERCH_RUNTIME_GPU_LAYOUT_H
#define PERCH_RUNTIME_GPU_LAYOUT_H

#include "runtime/gpu/sampler.h"

/* A step is one hop over one edge type, and each has cells of its own, so that no kernel reads a
 * cell that it writes. */
typedef struct relation_counts {
    int64_t drawn[MAX_HOPS];
    int64_t edges_before[MAX_HOPS + 1];
    int64_t nodes_after[MAX_HOPS]; /* of its sources' type */
    int64_t reads[GPU_MAX_SLICES];
    int64_t fault;
} relation_counts;

typedef struct subgraph_counts {
    int64_t zero;
    int64_t roots[ROOT_SETS];
    relation_counts of[];
} subgraph_counts;

static inline size_t counts_bytes(const catalog *data)
{
    return sizeof(subgraph_counts) + data->dataset->edge_type_count * sizeof(relation_counts);
}

/* The cell with the number of nodes of a type just before a step. It reads nothing, and so serves
 * for the GPU's counts and for their copy on the host. */
const int64_t *gpu_nodes_before(const subgraph_counts *counts, const perch_dataset *dataset,
                                const batch_spec *spec, size_t type, int32_t hop, size_t relation);

uint64_t gpu_label_bytes(const catalog *data, const batch_bounds *most, size_t type);
gpu_labels gpu_labels_of(const gpu_sampler *self, const batch_bounds *most, size_t type,
                         const perch_batch *batch);

/* Where each of a spec's arrays starts, in bytes. The roots are first. */
typedef struct spec_layout {
    size_t subgraphs;
    size_t excluded;
    size_t link_arrays;
    size_t end;
} spec_layout;

spec_layout layout_of(const catalog *data, const batch_spec *spec);

#endif
