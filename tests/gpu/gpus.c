#include "tests/gpu/gpus.h"
#include "kernels/cuda/launch.h"

enum { MOST_BATCHES = 8 };

size_t gpu_count(void)
{
    gpu_survey found;
    assert_ok(gpu_survey_take(&found, ERR));
    assert_true(found.count > 0);
    return found.count;
}

consumer *consumer_open(int ordinal)
{
    gpu_survey found;
    consumer *self = test_memory(1, sizeof *self);
    assert_ok(gpu_survey_take(&found, ERR));
    assert_true((size_t)ordinal < found.count);
    assert_ok(gpu_open(&self->device, &found.gpus[ordinal], &graph_kernels, ERR));
    assert_ok(queue_open(&self->queue, &self->device, ERR));
    return self;
}

void consumer_close(consumer *self)
{
    queue_close(&self->queue);
    gpu_close(&self->device);
}

buffer consumer_buffer(consumer *self, uint64_t bytes)
{
    buffer room = gpu_buffer(&self->device, false);
    assert_ok(buffer_reserve(&room, bytes, "a test", ERR));
    return room;
}

perch_array ids_on(consumer *user, const buffer *room, const int64_t *values, int64_t count)
{
    assert_ok(gpu_write(&user->device, room->data, values, count * sizeof *values, ERR));
    perch_array array = vector_of(PERCH_I64, room->data, count);
    array.device = user->device.id;
    return array;
}

void *consumer_read(consumer *self, const void *on_gpu, size_t bytes)
{
    void *copy = test_memory(bytes + 1, 1);
    gpu_event done;
    assert_ok(event_open(&done, &self->device, false, ERR));
    assert_ok(queue_record(self->queue, done, ERR));
    assert_ok(gpu_read(&self->device, done.handle, copy, on_gpu, bytes, ERR));
    event_close(&done);
    return copy;
}

perch_batch *sample_on_gpu(perch_runtime *runtime, perch_array roots, void *stream)
{
    const perch_sample_request request = {
        sizeof request, .roots = roots.data, .root_count = roots.shape[0],
        .device = perch_runtime_device_at(runtime, 0), .stream = stream};
    perch_batch *batch;
    assert_ok(perch_sample(runtime, &request, &batch, ERR));
    return batch;
}

static void assert_rank_as_on_the_cpu(perch_runtime *on_cpu, perch_runtime *on_gpus,
                                      perch_loader_options options, const char *what)
{
    uint64_t expected[MOST_BATCHES];
    uint64_t found[MOST_BATCHES];
    take_digests(on_cpu, options, expected);
    take_digests(on_gpus, options, found);
    if (memcmp(found, expected, options.batches * sizeof *found) != 0)
        print_error("rank %d of %s\n", options.rank, what);
    assert_memory_equal(found, expected, options.batches * sizeof *found);
}

void assert_as_on_the_cpu(const char *job, const char *placed, perch_dataset *(*wrap)(void))
{
    const char *yaml = text_of("{%s, device: cuda, threads: 8, %s}", job, placed);
    perch_runtime *on_gpus = open_job(yaml, wrap ? wrap() : NULL);
    perch_runtime *on_cpu =
        open_job(text_of("{%s, device: cpu, isa: reference, threads: 1, policy: host}", job),
                 wrap ? wrap() : NULL);
    int32_t ranks = 0;
    for (; perch_runtime_device_at(on_gpus, (size_t)ranks); ranks++)
        assert_int_equal(perch_runtime_device_at(on_gpus, (size_t)ranks)->kind, PERCH_CUDA);
    /* The first loader goes on for long enough to reuse its buffers. */
    for (int32_t rank = 0; rank < ranks; rank++)
        assert_rank_as_on_the_cpu(
            on_cpu, on_gpus,
            (perch_loader_options){.batches = rank ? 1 : 4, .rank = rank, .ranks = ranks}, yaml);
    perch_close(on_cpu);
    perch_close(on_gpus);
}

void assert_built_ins_as_on_the_cpu(const char *(*job_in_turn)(size_t turn))
{
    const char *const cached[] = {"auto", "device_replicate", "p2p_clique_replicate"};
    const char *const plain[] = {"host", "file", "numa_interleave", "numa_replicate"};
    const int percents[] = {0, 20, 100};
    size_t turn = 0;
    for (size_t i = 0; i < COUNT_OF(cached); i++)
        for (size_t k = 0; k < COUNT_OF(percents); k++)
            assert_as_on_the_cpu(
                job_in_turn(turn++),
                text_of("policy: %s, policy_options: {cache: %d%%}", cached[i], percents[k]), NULL);
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        assert_as_on_the_cpu(job_in_turn(turn++), text_of("policy: %s", plain[i]), NULL);
}

const char *placing(const char *place, int percent, const char *memories, const char *rest)
{
    return text_of("policy: " PERCH_SOURCE_DIR "/tests/gpu/tiers.lua, policy_options: {sample_on: "
                   "%s, hot: %d%%, as: %s, rest: %s}",
                   place, percent, memories, rest);
}
