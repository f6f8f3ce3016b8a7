/* A GPU sampler's buffers, and how its counts, labels and copy of the spec lie in them. */
#ifndef PERCH_RUNTIME_GPU_LAYOUT_H
#define PERCH_RUNTIME_GPU_LAYOUT_H

#include "runtime/gpu/target.h"
#include "runtime/sampler/batch.h"

/* The buffers that serve each hop of each edge type in turn, and those of the spec. */
typedef enum gpu_scratch {
    FOUND_LISTS,
    LIST_TILES, /* which then count new nodes */
    EDGE_TILES,
    DRAWN_CELLS,
    DRAWN_DESTINATIONS,
    DRAWN_IDS,
    EDGE_RANKS,
    EDGE_SCRATCH, /* the kind of sampling's */
    SPEC_COPY,
    COUNTS,
    GPU_SCRATCH_COUNT,
} gpu_scratch;

typedef struct gpu_sampler {
    arena pool;
    gpu_target target;
    buffer *labels;       /* by node type */
    buffer *destinations; /* by edge type */
    buffer scratch[GPU_SCRATCH_COUNT];
    pinned_buffer counts_on_host;
    pinned_buffer spec;
} gpu_sampler;

/* Call gpu_sampler_free whatever the result. A zeroed one may be freed too. */
perch_status gpu_sampler_init(gpu_sampler *out, gpu_target target, perch_error *err);
void gpu_sampler_free(gpu_sampler *self);

/* Adds up its buffers, and reserves them unless `self` is NULL. */
perch_status gpu_sampler_plan(gpu_sampler *self, const scheme *sampling, const batch_bounds *most,
                              scratch_bytes *total, perch_error *err);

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

static inline size_t counts_bytes(const scheme *sampling)
{
    return sizeof(subgraph_counts) + sampling->dataset->edge_type_count * sizeof(relation_counts);
}

/* The cell with the number of nodes of a type just before a step. It reads nothing, and so serves
 * for the GPU's counts and for their copy on the host. */
const int64_t *gpu_nodes_before(const subgraph_counts *counts, const perch_dataset *dataset,
                                const batch_spec *spec, size_t type, int32_t hop, size_t relation);

uint64_t gpu_label_bytes(const scheme *sampling, const batch_bounds *most, size_t type);
gpu_labels gpu_labels_of(const gpu_sampler *self, const batch_bounds *most, size_t type,
                         const perch_batch *batch);

/* Where each of a spec's arrays starts, in bytes. The roots are first. */
typedef struct spec_layout {
    size_t subgraphs;
    size_t excluded;
    size_t link_arrays;
    size_t end;
} spec_layout;

spec_layout layout_of(const scheme *sampling, const batch_spec *spec);

#endif
