/* The piece-level API. Each call checks its ids, borrows a builder from the runtime's pool, and
 * works on the caller's thread. */
#include "runtime/session/pool.h"

#include "base/checked.h"
#include "base/options.h"
#include "dataset/format/wrap.h"
#include "runtime/sampler/request.h"

#include <inttypes.h>

static perch_status sample_into(perch_runtime *runtime, gpu *device, const root_request *roots,
                                const perch_sample_request *request, perch_batch *batch,
                                perch_error *err)
{
    builder *borrowed;
    TRY(borrow_builder(runtime, device, &borrowed, err));
    const perch_status status =
        builder_run(borrowed, roots, !request->omit_tables, batch, &(stage_seconds){0}, err);
    return_builder(runtime, borrowed);
    TRY(status);
    return perch_batch_hand_to(batch, request->stream, err);
}

perch_status perch_split_batch_count(const perch_runtime *runtime, const char *split,
                                     int64_t *count, perch_error *err)
{
    REQUIRE(runtime, err);
    REQUIRE(split, err);
    REQUIRE(count, err);
    root_split found;
    TRY(catalog_split(&runtime->context.data, split, &found, err));
    *count = split_batches(&runtime->context.data, found);
    return PERCH_OK;
}

perch_status perch_split_size(const perch_runtime *runtime, const char *split, int64_t *size,
                              perch_error *err)
{
    REQUIRE(runtime, err);
    REQUIRE(split, err);
    REQUIRE(size, err);
    root_split found;
    TRY(catalog_split(&runtime->context.data, split, &found, err));
    *size = found.count;
    return PERCH_OK;
}

perch_status perch_sample(perch_runtime *runtime, const perch_sample_request *request,
                          perch_batch **out, perch_error *err)
{
    REQUIRE(runtime, err);
    REQUIRE(request, err);
    REQUIRE(out, err);
    perch_sample_request own;
    root_split split;
    root_request roots;
    TRY(runtime_check_process(runtime, err));
    TRY(OPTIONS_COPY(&own, request, err));
    TRY(request_read(&runtime->context.data, &own, &split, &roots, err));

    gpu *device;
    perch_batch *batch;
    TRY(runtime_find_device(runtime, own.device ? *own.device : (perch_device){PERCH_CPU},
                            own.stream, &device, err));
    TRY(borrow_batch(runtime, device, &batch, err));
    const perch_status status = sample_into(runtime, device, &roots, &own, batch, err);
    if (status == PERCH_OK)
        *out = batch;
    else
        perch_batch_release(batch, NULL);
    return status;
}

static perch_status find_table(const perch_runtime *runtime, const char *table, size_t *source,
                               perch_error *err)
{
    REQUIRE(runtime, err);
    REQUIRE(table, err);
    TRY(runtime_check_process(runtime, err));
    return catalog_table(&runtime->context.data, table, source, err);
}

static perch_status check_room(const row_source *rows, int64_t count, size_t out_bytes,
                               perch_error *err)
{
    const uint64_t needed = size_mul((uint64_t)count, rows->row_bytes);
    if (needed > out_bytes)
        return fail(err, PERCH_EINVAL,
                    "%" PRId64 " rows of %s need %" PRIu64 " bytes, but out has %zu", count,
                    rows->name, needed, out_bytes);
    return PERCH_OK;
}

perch_status perch_gather(perch_runtime *runtime, const char *table, const int64_t *ids,
                          int64_t count, void *out, size_t out_bytes, perch_error *err)
{
    size_t source;
    TRY(find_table(runtime, table, &source, err));
    const row_source *rows = &runtime->context.data.sources[source];
    TRY(check_ids(ids, count, rows->rows, "id", err));
    TRY(check_room(rows, count, out ? out_bytes : 0, err));
    builder *borrowed;
    TRY(borrow_builder(runtime, NULL, &borrowed, err));
    const perch_status status =
        reader_gather(&borrowed->host->reader, source, ids, count, out, err);
    return_builder(runtime, borrowed);
    return status;
}

perch_status perch_gather_on_gpu(perch_runtime *runtime, const char *table, const perch_array *ids,
                                 void *out, size_t out_bytes, void *stream, perch_error *err)
{
    size_t source;
    gpu *device;
    TRY(find_table(runtime, table, &source, err));
    REQUIRE(ids, err);
    const int64_t count = ids->shape[0];
    if (ids->device.kind != PERCH_CUDA || ids->dtype != PERCH_I64 || ids->ndim != 1 || count < 0 ||
        (count > 0 && !ids->data))
        return fail(err, PERCH_EINVAL, "ids must be a vector of int64 on a GPU");
    TRY(runtime_find_device(runtime, ids->device, stream, &device, err));
    TRY(check_room(&runtime->context.data.sources[source], count, out ? out_bytes : 0, err));
    builder *borrowed;
    TRY(borrow_builder(runtime, device, &borrowed, err));
    const perch_status status =
        gpu_worker_gather(borrowed->on_gpu, source, ids->data, count, out, stream, err);
    return_builder(runtime, borrowed);
    return status;
}

/* Checks the caller's segments over `rows` rows of `width`, and restates them for the kernels. */
static perch_status read_segments(const perch_segments *segments, int64_t rows, int64_t width,
                                  aggregate_job *job, perch_error *err)
{
    REQUIRE(segments, err);
    perch_segments own;
    TRY(OPTIONS_COPY(&own, segments, err));
    if (own.count < 0 || (own.reduce != PERCH_SUM && own.reduce != PERCH_MEAN))
        return fail(err, PERCH_EINVAL,
                    "the segments' count is negative, or their reduction unknown");
    for (int64_t i = 0; own.offsets && i <= own.count; i++)
        if (own.offsets[i] < (i ? own.offsets[i - 1] : 0))
            return fail(err, PERCH_EINVAL,
                        "offset %" PRId64 " is negative, or below the one before", i);
    const int64_t *ids = own.ids && own.offsets ? own.ids + own.offsets[0] : own.ids;
    *job = (aggregate_job){ids, own.offsets, own.count, width, own.reduce == PERCH_MEAN};
    return check_ids(ids, group_start(job, own.count), rows, "id", err);
}

static perch_status check_output(const aggregate_job *job, const float *out, int64_t stride,
                                 perch_error *err)
{
    if (job->group_count > 0 && (!out || stride < job->width))
        return fail(err, PERCH_EINVAL,
                    "out is NULL, or its stride is less than the width, %" PRId64, job->width);
    return PERCH_OK;
}

perch_status perch_aggregate(perch_runtime *runtime, const char *table,
                             const perch_segments *segments, float *out, int64_t out_stride,
                             perch_error *err)
{
    size_t source;
    aggregate_job job;
    TRY(find_table(runtime, table, &source, err));
    const perch_array *rows = &runtime->context.data.entries[source].columns[0]->view;
    TRY(read_segments(segments, rows->shape[0], array_width(rows), &job, err));
    TRY(check_output(&job, out, out_stride, err));
    builder *borrowed;
    TRY(borrow_builder(runtime, NULL, &borrowed, err));
    const perch_status status =
        reader_aggregate(&borrowed->host->reader, source, job, out, out_stride, err);
    return_builder(runtime, borrowed);
    return status;
}

perch_status perch_aggregate_forward(perch_runtime *runtime, const perch_array *rows,
                                     const perch_segments *segments, float *out, int64_t out_stride,
                                     perch_error *err)
{
    REQUIRE(runtime, err);
    aggregate_job job;
    TRY(check_caller_array(rows, "rows", err));
    TRY(read_segments(segments, rows->shape[0], array_width(rows), &job, err));
    TRY(check_output(&job, out, out_stride, err));
    const char *base = rows->data;
    const tiers from = {&base, 1, (size_t)job.width * dtype_size(rows->dtype)};
    runtime->context.data.compute->aggregate(from, rows->dtype, &job, out, out_stride);
    return PERCH_OK;
}

perch_status perch_aggregate_backward(perch_runtime *runtime, const perch_array *out_gradient,
                                      const perch_segments *segments, float *row_gradient,
                                      int64_t row_count, perch_error *err)
{
    REQUIRE(runtime, err);
    aggregate_job job;
    TRY(check_caller_array(out_gradient, "out_gradient", err));
    TRY(read_segments(segments, MAX(row_count, 0), array_width(out_gradient), &job, err));
    if (out_gradient->dtype != PERCH_F32 || out_gradient->shape[0] != job.group_count)
        return fail(err, PERCH_EINVAL, "out_gradient must be f32, with a row per segment");
    if (row_count > 0)
        REQUIRE(row_gradient, err);
    runtime->context.data.compute->spread(out_gradient->data, &job, row_gradient);
    return PERCH_OK;
}
