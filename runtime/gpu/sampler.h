/* Sampling on a GPU. A whole subgraph is queued at once, into buffers of the largest size that it
 * could have, and its true sizes come back afterwards. */
#ifndef PERCH_RUNTIME_GPU_SAMPLER_H
#define PERCH_RUNTIME_GPU_SAMPLER_H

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
    TAKEN_WEIGHTS,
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
perch_status gpu_sampler_plan(gpu_sampler *self, const catalog *data, const batch_bounds *most,
                              scratch_bytes *total, perch_error *err);

/* `batch` is on the sampler's GPU, and both have room for `most`, the spec's bounds. */
perch_status gpu_sampler_queue(gpu_sampler *self, gpu_queue queue, const batch_spec *spec,
                               const batch_bounds *most, perch_batch *batch, perch_error *err);

/* Where the GPU will have left the number of a table's rows. */
const int64_t *gpu_sampler_row_count(const gpu_sampler *self, const batch_spec *spec,
                                     batch_table table);

/* Once the queued work is done, gives any batch the subgraph's counts. */
perch_status gpu_sampler_finish(gpu_sampler *self, const batch_spec *spec, perch_batch *batch,
                                perch_error *err);

#endif
