/* The direct calls that reduce segments of rows. */
#include "base/checked.h"
#include "base/options.h"
#include "dataset/format/array.h"
#include "runtime/api/tables.h"
#include "runtime/sampler/request.h"

#include <inttypes.h>

/* Checks the caller's segments over `rows`, and restates them for the kernels. */
static perch_status read_segments(const perch_segments *segments, const perch_array *rows,
                                  fold_segments *job, perch_error *err)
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
    *job = (fold_segments){ids,
                           own.offsets,
                           own.count,
                           array_width(rows),
                           own.reduce == PERCH_MEAN,
                           .dtype = rows->dtype};
    return check_ids(ids, segment_start(job, own.count), rows->shape[0], "id", err);
}

static perch_status set_output(fold_segments *job, const float *out, int64_t stride,
                               perch_error *err)
{
    if (job->count > 0 && (!out || stride < job->width))
        return fail(err, PERCH_EINVAL,
                    "out is NULL, or its stride is less than the width, %" PRId64, job->width);
    job->out_stride = stride;
    return PERCH_OK;
}

perch_status perch_aggregate(perch_runtime *runtime, const char *table,
                             const perch_segments *segments, float *out, int64_t out_stride,
                             perch_error *err)
{
    size_t source;
    fold_segments job;
    TRY(find_table(runtime, table, &source, err));
    const perch_array *rows = &runtime->data.entries[source].columns[0]->view;
    TRY(read_segments(segments, rows, &job, err));
    TRY(set_output(&job, out, out_stride, err));
    producer *borrowed;
    TRY(borrow_producer(runtime, NULL, &borrowed, err));
    return return_producer(runtime, borrowed,
                           reader_aggregate(&borrowed->host->reader, source, job, out, err));
}

perch_status perch_aggregate_forward(perch_runtime *runtime, const perch_array *rows,
                                     const perch_segments *segments, float *out, int64_t out_stride,
                                     perch_error *err)
{
    REQUIRE(runtime, err);
    fold_segments job;
    TRY(check_caller_array(rows, "rows", err));
    TRY(read_segments(segments, rows, &job, err));
    TRY(set_output(&job, out, out_stride, err));
    const char *base = rows->data;
    job.from = (tiers){&base, 1, (size_t)job.width * dtype_size(rows->dtype)};
    sum_segments(runtime->data.compute, &job, out);
    return PERCH_OK;
}

perch_status perch_aggregate_backward(perch_runtime *runtime, const perch_array *out_gradient,
                                      const perch_segments *segments, float *row_gradient,
                                      int64_t row_count, perch_error *err)
{
    REQUIRE(runtime, err);
    fold_segments job;
    TRY(check_caller_array(out_gradient, "out_gradient", err));
    const perch_array rows = {.ndim = 2, .shape = {MAX(row_count, 0), array_width(out_gradient)}};
    TRY(read_segments(segments, &rows, &job, err));
    if (out_gradient->dtype != PERCH_F32 || out_gradient->shape[0] != job.count)
        return fail(err, PERCH_EINVAL, "out_gradient must be f32, with a row per segment");
    if (row_count > 0)
        REQUIRE(row_gradient, err);
    runtime->data.compute->scatter(&job, out_gradient->data, row_gradient);
    return PERCH_OK;
}
