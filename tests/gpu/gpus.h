/* What the GPU tests share. */
#ifndef PERCH_TESTS_GPU_GPUS_H
#define PERCH_TESTS_GPU_GPUS_H

#include "device/queue.h"
#include "tests/support/graph.h"

size_t gpu_count(void);

/* The test's own hold on a GPU and a stream there, as an embedding trainer has them. */
typedef struct consumer {
    gpu device;
    gpu_queue queue;
} consumer;

consumer *consumer_open(int ordinal);
void consumer_close(consumer *self);
buffer consumer_buffer(consumer *self, uint64_t bytes);

/* Writes ids to such a buffer, and describes them there. */
perch_array ids_on(consumer *user, const buffer *room, const int64_t *values, int64_t count);

/* Waits for the consumer's stream, and gives a copy that lasts until the tests end. */
void *consumer_read(consumer *self, const void *on_gpu, size_t bytes);

/* As sample_roots, on the runtime's first GPU. `stream` may be NULL. */
perch_batch *sample_on_gpu(perch_runtime *runtime, perch_array roots, void *stream);

/* The first batches of `job`, made by a loader on each of its GPUs, must be those that the
 * reference kernels make on the CPU. `placed` has the keys that the GPU's job adds. `wrap` may be
 * NULL for the job's own dataset. */
void assert_as_on_the_cpu(const char *job, const char *placed, perch_dataset *(*wrap)(void));

/* The same under every built-in policy, with a cache of nothing, some and all. */
void assert_built_ins_as_on_the_cpu(const char *(*job_in_turn)(size_t turn));

/* Job keys for the policy that samples in `place` ("gpu", "cpu" or "one"), and keeps a share of
 * every table and list in `memories` ("replicated", "sharded") and the rest in `rest` ("pinned",
 * "host" or "file"). */
const char *placing(const char *place, int percent, const char *memories, const char *rest);

#endif
