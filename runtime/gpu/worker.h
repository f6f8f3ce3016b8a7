/* A GPU worker is one thread's way of making batches for one GPU: its streams and its scratch
 * space.
 *
 * The thread waits once per batch, when the subgraph has been sampled and its rows located. It then
 * knows the sizes, brings any rows that the GPU cannot reach, and queues the gather. That wait also
 * proves that all earlier work of the worker is over, so its pinned buffers may be written again.
 */
#ifndef PERCH_RUNTIME_GPU_WORKER_H
#define PERCH_RUNTIME_GPU_WORKER_H

#include "runtime/gpu/target.h"
#include "runtime/sampler/sampler.h"

typedef struct gpu_worker gpu_worker;

typedef struct stage_seconds {
    double sample;
    double gather;
} stage_seconds;

typedef struct gpu_worker_request {
    gpu_target target; /* where batches go */
    sampling_place sample_on;
    size_t sampler; /* for SAMPLE_ON_ONE_GPU */
    sampler *host;  /* borrowed, for the CPU's share of the work */
} gpu_worker_request;

/* Call gpu_worker_destroy whatever the result. */
perch_status gpu_worker_create(const gpu_worker_request *request, gpu_worker **out,
                               perch_error *err);
void gpu_worker_destroy(gpu_worker *worker);

/* The most that a worker takes on any one GPU, or on the host beside a batch and a sampler. */
uint64_t gpu_worker_bytes(const scheme *sampling, const batch_bounds *most);

/* What the two take on the host when the CPU neither samples nor brings rows. */
uint64_t gpu_worker_spec_bytes(const scheme *sampling, const batch_bounds *most);

perch_status gpu_worker_reserve(gpu_worker *worker, const batch_bounds *most, bool with_tables,
                                perch_error *err);

/* The batch is complete once its `last_use` has happened. The time of its gather is known, and
 * added to `spent`, only by the next call. */
perch_status gpu_worker_make(gpu_worker *worker, const batch_spec *spec, bool with_tables,
                             perch_batch *batch, stage_seconds *spent, perch_error *err);

/* Gathers between the caller's own arrays, in the order of the caller's stream. */
perch_status gpu_worker_gather(gpu_worker *worker, size_t source, const int64_t *ids, int64_t count,
                               void *out, cu_stream stream, perch_error *err);

#endif
