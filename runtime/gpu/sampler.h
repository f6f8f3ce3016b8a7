/* Sampling on a GPU. A whole subgraph is queued at once, into buffers of the largest size that it
 * could have, and its true sizes come back afterwards. */
#ifndef PERCH_RUNTIME_GPU_SAMPLER_H
#define PERCH_RUNTIME_GPU_SAMPLER_H

#include "runtime/gpu/layout.h"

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
