#include "tests/gpu/gpus.h"

#include "base/dtype.h"
#include "base/mix.h"
#include "kernels/cuda/launch.h"

enum { ROWS = 100, WANTED = 70, WIDEST = 600 };
static const perch_dtype dtypes[] = {PERCH_F16, PERCH_BF16, PERCH_F32, PERCH_F64, PERCH_I8};
static const int64_t widths[] = {1, 3, 33, 100, WIDEST};
enum { TABLES = COUNT_OF(dtypes) * COUNT_OF(widths) };

static uint64_t noise[ROWS * WIDEST];
static int64_t ids[WANTED];
static const char *names = "";

static perch_array table_at(size_t index)
{
    return matrix_of(dtypes[index / COUNT_OF(widths)], noise, ROWS,
                     widths[index % COUNT_OF(widths)]);
}

static perch_dataset *wrap_tables(void)
{
    perch_dataset *dataset;
    assert_ok(perch_dataset_create(&dataset, ERR));
    assert_ok(perch_dataset_add_nodes(dataset, NULL, ROWS, ERR));
    names = "";
    for (size_t i = 0; i < COUNT_OF(noise); i++)
        ids[i % WANTED] = (int64_t)((noise[i] = mix(1, i)) % ROWS);
    for (size_t i = 0; i < TABLES; i++) {
        const perch_array rows = table_at(i);
        assert_ok(perch_dataset_add_table(dataset, NULL, text_of("t%zu", i), &rows, ERR));
        names = text_of("%st%zu, ", names, i);
    }
    return dataset;
}

static perch_runtime *open_tables(const char *placed)
{
    perch_dataset *dataset = wrap_tables();
    return open_job(
        text_of("{device: cuda, loader: {tables: [%s], batch_size: 1}, %s}", names, placed),
        dataset);
}

/* The output starts `skew` bytes into its buffer, and the bytes around it must stay as they were.
 */
static void assert_gathers(perch_runtime *runtime, consumer *user, size_t table, size_t skew)
{
    const perch_array rows = table_at(table);
    const size_t row_bytes = (size_t)rows.shape[1] * dtype_size(rows.dtype);
    const size_t bytes = round_up(skew + WANTED * row_bytes + 16, 4);
    buffer wanted = consumer_buffer(user, sizeof ids);
    buffer out = consumer_buffer(user, bytes);
    const perch_array on_gpu = ids_on(user, &wanted, ids, WANTED);
    assert_ok(queue_fill(user->queue, out.data, 0, bytes, ERR));
    assert_ok(perch_gather_on_gpu(runtime, text_of("t%zu", table), &on_gpu, (char *)out.data + skew,
                                  WANTED * row_bytes, user->queue.stream, ERR));
    char *expected = test_memory(bytes, 1);
    for (size_t i = 0; i < WANTED; i++)
        memcpy(expected + skew + i * row_bytes, (const char *)noise + ids[i] * row_bytes,
               row_bytes);
    assert_memory_equal(consumer_read(user, out.data, bytes), expected, bytes);
    buffer_free(&wanted);
    buffer_free(&out);
}

TEST(gathers_are_exact_for_every_dtype_width_and_cache)
{
    const int percents[] = {0, 99, 100};
    consumer *user = consumer_open(0);
    for (size_t i = 0; i < 2 * COUNT_OF(percents); i++) {
        perch_runtime *runtime =
            open_tables(placing("gpu", percents[i / 2], "sharded", i % 2 ? "file" : "pinned"));
        for (size_t table = 0; table < TABLES; table++)
            assert_gathers(runtime, user, table, 0);
        perch_close(runtime);
    }
    consumer_close(user);
}

TEST(the_output_need_not_be_aligned_and_a_cache_may_be_larger_than_its_table)
{
    consumer *user = consumer_open(0);
    perch_runtime *runtime = open_tables("policy: device_replicate, policy_options: {cache: 1GB}");
    for (size_t table = 0; table < TABLES; table++)
        assert_gathers(runtime, user, table, (size_t)1 << table % 4);
    perch_close(runtime);
    consumer_close(user);
}

TEST(bad_requests_are_refused_and_write_nothing)
{
    consumer *user = consumer_open(0);
    perch_runtime *runtime = open_tables("policy: device_replicate");
    buffer wanted = consumer_buffer(user, sizeof ids);
    buffer out = consumer_buffer(user, 4);
    cu_stream stream = user->queue.stream;
    assert_ok(queue_fill(user->queue, out.data, 7, 4, ERR));
    for (int64_t stray = -1; stray <= ROWS; stray += ROWS + 1) {
        const perch_array on_gpu = ids_on(user, &wanted, IDS(3, stray), 2);
        assert_fails(perch_gather_on_gpu(runtime, "t0", &on_gpu, out.data, 4, stream, ERR),
                     PERCH_ERANGE, "t0 has 100 rows");
        assert_fails(perch_gather_on_gpu(runtime, "t0", &on_gpu, out.data, 3, stream, ERR),
                     PERCH_EINVAL, "need 4 bytes");
    }
    const perch_array on_host = ID_VECTOR(1);
    assert_fails(perch_gather_on_gpu(runtime, "t0", &on_host, out.data, 4, stream, ERR),
                 PERCH_EINVAL, "on a GPU");
    assert_int_equal(*(uint32_t *)consumer_read(user, out.data, 4), 7);
    assert_gathers(runtime, user, 0, 0);

    uint16_t row;
    assert_ok(perch_gather(runtime, "t0", IDS(5), 1, &row, sizeof row, ERR));
    assert_int_equal(row, ((const uint16_t *)noise)[5]);
    buffer_free(&wanted);
    buffer_free(&out);
    perch_close(runtime);
    consumer_close(user);
}

/* All the tables share the pages of `noise`. */
TEST(the_caller_s_own_pin_does_no_harm_and_outlives_ours)
{
    consumer *user = consumer_open(0);
    const uint64_t page = buffer_footprint(1);
    const uint64_t lead = round_up((uintptr_t)noise, page) - (uintptr_t)noise;
    const buffer pages = {.data = (char *)noise + lead, .capacity = page};
    pin held;
    assert_ok(pin_buffer(&held, &user->device, &pages, "a test", "host memory", ERR));
    perch_runtime *runtime = open_tables("policy: host");
    assert_gathers(runtime, user, 3, 0);
    assert_gathers(runtime, user, 4, 0);
    perch_close(runtime);

    buffer address = consumer_buffer(user, sizeof(char *));
    buffer out = consumer_buffer(user, page);
    assert_ok(gpu_write(&user->device, address.data, &held.on_gpu, sizeof held.on_gpu, ERR));
    assert_ok(queue_gather(
        user->queue, (gather_rows_arguments){address.data, 1, (int64_t)page, out.data}, true, ERR));
    assert_memory_equal(consumer_read(user, out.data, page), pages.data, page);
    buffer_free(&address);
    buffer_free(&out);
    unpin(&held);
    consumer_close(user);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gathers_are_exact_for_every_dtype_width_and_cache),
        cmocka_unit_test(the_output_need_not_be_aligned_and_a_cache_may_be_larger_than_its_table),
        cmocka_unit_test(bad_requests_are_refused_and_write_nothing),
        cmocka_unit_test(the_caller_s_own_pin_does_no_harm_and_outlives_ours),
    };
    return run_tests_in_scratch(tests);
}
