/* What segments need beside the folds' own loop: a sum in memory, for rows that are not floats or
 * that carry an earlier sum on, and their gradient. Both keep each column in the entries' order. */
#include "base/dtype.h"
#include "kernels/cpu/tuned.h"

SPECIALISED float element(perch_dtype dtype, const char *row, int64_t column)
{
    switch (dtype) {
    case PERCH_F32:
        return ((const float *)row)[column];
    case PERCH_F16:
        return float_from_f16(((const uint16_t *)row)[column]);
    case PERCH_BF16:
        return float_from_bf16(((const uint16_t *)row)[column]);
    case PERCH_F64:
        return (float)((const double *)row)[column];
    case PERCH_I8:
        return ((const int8_t *)row)[column];
    case PERCH_U8:
        return ((const uint8_t *)row)[column];
    default:
        return (float)dtype_real_at(dtype, row, (size_t)column);
    }
}

SPECIALISED void widen_as(const fold_job *job, perch_dtype dtype)
{
    const fold_segments all = *job->segments;
    const int64_t ahead = rows_ahead(all.from.row_bytes);
    const int64_t last = segment_start(&all, all.count);
    for (int64_t segment = 0; segment < all.count; segment++) {
        float *restrict sum = job->out + segment * all.out_stride;
        const int64_t end = segment_start(&all, segment + 1);
        if (segment > 0 || !all.carried)
            memset(sum, 0, (size_t)all.width * sizeof *sum);
        for (int64_t i = segment_start(&all, segment); i < end; i++) {
            if (i + ahead < last)
                prefetch_row(all.from, all.slots[i + ahead]);
            const char *restrict row = slot_address(all.from, all.slots[i]);
            for (int64_t column = 0; column < all.width; column++)
                sum[column] += element(dtype, row, column);
        }
        const float scale = segment_scale(&all, segment);
        for (int64_t column = 0; scale != 1 && column < all.width; column++)
            sum[column] *= scale;
    }
}

void TUNED(fold_widening)(const fold_job *job)
{
    const perch_dtype dtype = job->segments->dtype;
    if (dtype == PERCH_F32)
        widen_as(job, PERCH_F32);
    else if (dtype == PERCH_F16)
        widen_as(job, PERCH_F16);
    else if (dtype == PERCH_BF16)
        widen_as(job, PERCH_BF16);
    else if (dtype == PERCH_F64)
        widen_as(job, PERCH_F64);
    else if (dtype == PERCH_I8)
        widen_as(job, PERCH_I8);
    else if (dtype == PERCH_U8 || dtype == PERCH_BOOL)
        widen_as(job, PERCH_U8);
    else
        widen_as(job, dtype);
}

void TUNED(scatter)(const fold_segments *job, const float *of_segments, float *of_rows)
{
    const int64_t width = job->width;
    const char *base = (const char *)of_rows;
    const tiers onto = {&base, 1, (size_t)width * sizeof *of_rows};
    const int64_t ahead = rows_ahead(onto.row_bytes);
    const int64_t last = segment_start(job, job->count);
    for (int64_t segment = 0; segment < job->count; segment++) {
        const float *restrict gradient = of_segments + segment * width;
        const int64_t end = segment_start(job, segment + 1);
        const float scale = segment_scale(job, segment);
        for (int64_t i = segment_start(job, segment); i < end; i++) {
            if (i + ahead < last)
                prefetch_row(onto, job->slots[i + ahead]);
            float *restrict row = of_rows + job->slots[i] * width;
            for (int64_t column = 0; column < width; column++)
                row[column] += gradient[column] * scale;
        }
    }
}
