/* Batches pass between perch's streams and the consumer's without the host waiting for either. */
#include "tests/gpu/gpus.h"

#include "base/dtype.h"
#include "device/driver.h"

#include <sys/wait.h>
#include <unistd.h>

enum { NODES = 400, BATCHES = 12, SLOT_BYTES = NODES * sizeof(int64_t), DELAY_BYTES = 4 << 20 };

/* Row v of x is v. */
static perch_runtime *open_ring(const char *placed)
{
    const char *edges = "";
    for (int v = 0; v < NODES; v += 4)
        edges = text_of("%s %d>%d %d>%d", edges, (v + 1) % NODES, v, (7 * v + 3) % NODES, v);
    const test_graph graph = graph_of(NODES, edges + 1);
    return open_job(
        text_of("{device: cuda, threads: 4, loader: {roots: all, batch_size: 30, fanout: [2]}, %s}",
                placed),
        wrap_graph(&graph));
}

static perch_loader *open_loader(perch_runtime *runtime, const consumer *user)
{
    const perch_loader_options options = {
        .size = sizeof options, .device = &user->device.id, .stream = user->queue.stream};
    perch_loader *loader;
    assert_ok(perch_loader_open(runtime, &options, &loader, ERR));
    return loader;
}

/* What a consumer's stream saw of a batch, whenever it came to look. */
typedef struct sighting {
    buffer ids;
    buffer rows;
    int64_t count;
} sighting;

static void look_later(consumer *user, const perch_batch *batch, const buffer *delay, sighting *out)
{
    const perch_array *ids = perch_batch_array(batch, NULL, "n_id");
    const perch_array *rows = perch_batch_array(batch, NULL, "x");
    out->count = ids->shape[0];
    for (int i = 0; i < 8; i++)
        assert_ok(queue_fill(user->queue, delay->data, 0, DELAY_BYTES, ERR));
    assert_ok(
        queue_copy(user->queue, &user->device, out->ids.data, ids->data, array_bytes(ids), ERR));
    assert_ok(
        queue_copy(user->queue, &user->device, out->rows.data, rows->data, array_bytes(rows), ERR));
}

static void assert_saw(consumer *user, sighting *seen, const perch_batch *expected)
{
    const int64_t *ids = consumer_read(user, seen->ids.data, SLOT_BYTES);
    const float *rows = consumer_read(user, seen->rows.data, SLOT_BYTES);
    const perch_array found = vector_of(PERCH_I64, ids, seen->count);
    assert_ids(&found, *perch_batch_array(expected, NULL, "n_id"));
    for (int64_t i = 0; i < seen->count; i++)
        assert_int_equal((int64_t)rows[i], ids[i]);
    buffer_free(&seen->ids);
    buffer_free(&seen->rows);
}

static void assert_saw_all(perch_runtime *runtime, consumer *user, sighting seen[BATCHES])
{
    perch_loader *loader;
    assert_ok(perch_loader_open(runtime, NULL, &loader, ERR));
    for (size_t i = 0; i < BATCHES; i++) {
        perch_batch *batch;
        perch_batch *copy;
        assert_ok(perch_loader_next(loader, &batch, ERR));
        assert_ok(perch_batch_on_cpu(batch, &copy, ERR));
        assert_saw(user, &seen[i], copy);
        perch_batch_release(copy, NULL);
        perch_batch_release(batch, NULL);
    }
    perch_loader_close(loader);
}

/* With `second`, the batch has another holder, and only that one's stream reads it. */
static void consume_late(const char *placed, bool second)
{
    consumer *user = consumer_open(0);
    consumer *reader = second ? consumer_open(0) : user;
    perch_runtime *runtime = open_ring(placed);
    buffer delay = consumer_buffer(user, DELAY_BYTES);
    sighting seen[BATCHES];
    for (size_t i = 0; i < BATCHES; i++)
        seen[i] = (sighting){consumer_buffer(user, SLOT_BYTES), consumer_buffer(user, SLOT_BYTES)};
    perch_loader *loader = open_loader(runtime, user);
    for (size_t i = 0; i < BATCHES; i++) {
        perch_batch *batch;
        assert_ok(perch_loader_next(loader, &batch, ERR));
        if (second) {
            perch_batch_retain(batch);
            assert_ok(perch_batch_hand_to(batch, reader->queue.stream, ERR));
        }
        look_later(reader, batch, &delay, &seen[i]);
        if (second)
            perch_batch_release(batch, reader->queue.stream);
        perch_batch_release(batch, user->queue.stream);
    }
    perch_loader_close(loader);
    assert_saw_all(runtime, reader, seen);
    buffer_free(&delay);
    perch_close(runtime);
    if (second)
        consumer_close(reader);
    consumer_close(user);
}

TEST(a_slow_stream_sees_each_batch_whole_though_it_was_released_long_before)
{
    consume_late(placing("gpu", 50, "sharded", "file"), false);
    consume_late(placing("cpu", 50, "sharded", "pinned"), false);
    consume_late(placing("one", 50, "sharded", "file"), false);
}

TEST(so_does_the_stream_of_a_holder_that_is_not_the_last)
{
    consume_late("policy: auto", true);
}

TEST(pieces_take_their_place_in_the_caller_s_stream)
{
    consumer *user = consumer_open(0);
    perch_runtime *runtime = open_ring("policy: host");
    buffer delay = consumer_buffer(user, DELAY_BYTES);
    buffer rows = consumer_buffer(user, SLOT_BYTES);
    sighting seen = {consumer_buffer(user, SLOT_BYTES), consumer_buffer(user, SLOT_BYTES)};
    perch_batch *batch = sample_on_gpu(runtime, ID_VECTOR(8, 4), user->queue.stream);
    look_later(user, batch, &delay, &seen);

    /* These ids are not there until the stream gets to them. */
    perch_array ids = vector_of(PERCH_I64, seen.ids.data, seen.count);
    ids.device = user->device.id;
    assert_ok(
        perch_gather_on_gpu(runtime, "x", &ids, rows.data, SLOT_BYTES, user->queue.stream, ERR));
    assert_memory_equal(consumer_read(user, rows.data, SLOT_BYTES),
                        consumer_read(user, seen.rows.data, SLOT_BYTES),
                        seen.count * sizeof(float));
    perch_batch *expected = sample_roots(runtime, ID_VECTOR(8, 4), (perch_key){0});
    assert_saw(user, &seen, expected);
    perch_batch_release(expected, NULL);
    perch_batch_release(batch, user->queue.stream);
    buffer_free(&delay);
    buffer_free(&rows);
    perch_close(runtime);
    consumer_close(user);
}

TEST(held_batches_stay_as_they_are_and_outlive_their_runtime)
{
    perch_runtime *runtime = open_ring("policy: auto");
    perch_loader *loader;
    perch_batch *held[BATCHES];
    uint64_t digests[BATCHES];
    take_digests(runtime, (perch_loader_options){.batches = BATCHES}, digests);
    assert_ok(perch_loader_open(runtime, NULL, &loader, ERR));
    for (size_t i = 0; i < BATCHES; i++)
        assert_ok(perch_loader_next(loader, &held[i], ERR));
    perch_loader_close(loader);
    perch_close(runtime);
    for (size_t i = 0; i < BATCHES; i++) {
        assert_int_equal(perch_batch_array(held[i], NULL, "x")->device.kind, PERCH_CUDA);
        assert_int_equal(perch_batch_array(held[i], NULL, "num_sampled_nodes")->device.kind,
                         PERCH_CPU);
        assert_int_equal(digest_of(held[i]), digests[i]);
        perch_batch_release(held[i], NULL);
    }
}

TEST(ranks_take_the_gpus_in_turn_and_the_caller_s_context_is_left_alone)
{
    consumer *user = consumer_open(0);
    assert_ok(context_enter(user->device.context, ERR));
    perch_runtime *runtime = open_ring("policy: auto");
    for (int32_t rank = 0; rank < 3; rank++) {
        const perch_loader_options options = {.size = sizeof options, .rank = rank, .ranks = 3};
        perch_loader *loader;
        perch_batch *batch;
        assert_ok(perch_loader_open(runtime, &options, &loader, ERR));
        assert_ok(perch_loader_next(loader, &batch, ERR));
        assert_int_equal(perch_batch_array(batch, NULL, "x")->device.index, rank % gpu_count());
        perch_batch_release(batch, NULL);
        perch_loader_close(loader);
    }
    const perch_loader_options elsewhere = {.size = sizeof elsewhere,
                                            .device = &(perch_device){PERCH_CUDA, 99}};
    assert_fails(perch_loader_open(runtime, &elsewhere, &(perch_loader *){NULL}, ERR), PERCH_EINVAL,
                 "cuda:99");
    perch_close(runtime);
    cu_context current;
    assert_ok(DRIVER(ERR, cuCtxPopCurrent, &current));
    assert_ptr_equal(current, user->device.context);
    consumer_close(user);
}

TEST(a_forked_child_is_refused_at_once_and_the_parent_goes_on)
{
    perch_runtime *runtime = open_ring("policy: auto");
    perch_batch *batch = sample_on_gpu(runtime, ID_VECTOR(0), NULL);
    const uint64_t digest = digest_of(batch);
    perch_job *job = job_of("device: cuda");
    const pid_t child = fork();
    if (child == 0) {
        perch_runtime *another;
        const bool refused = perch_batch_digest(batch, &(uint64_t){0}, NULL) == PERCH_EFORKED &&
                             perch_open(job, (perch_dataset *)perch_runtime_dataset(runtime), NULL,
                                        &another, NULL) == PERCH_EFORKED;
        perch_batch_release(batch, NULL);
        perch_close(runtime);
        _exit(!refused);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_int_equal(digest_of(batch), digest);
    perch_batch_release(batch, NULL);
    perch_job_free(job);
    perch_close(runtime);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slow_stream_sees_each_batch_whole_though_it_was_released_long_before),
        cmocka_unit_test(so_does_the_stream_of_a_holder_that_is_not_the_last),
        cmocka_unit_test(pieces_take_their_place_in_the_caller_s_stream),
        cmocka_unit_test(held_batches_stay_as_they_are_and_outlive_their_runtime),
        cmocka_unit_test(ranks_take_the_gpus_in_turn_and_the_caller_s_context_is_left_alone),
        cmocka_unit_test(a_forked_child_is_refused_at_once_and_the_parent_goes_on),
    };
    return run_tests_in_scratch(tests);
}
