#include "trainer/norm.h"

#include <math.h>
#include <string.h>

static const double EPSILON = 1e-5;

enum { MEAN, INVERSE_DEVIATION, MEAN_GRADIENT, MEAN_PRODUCT, COLUMN_FACTS };

static float *column_facts(const batch_norm *norm, int which)
{
    return rows_at(&norm->columns, which, norm->width);
}

perch_status norm_begin(batch_norm *norm, int64_t width, tile_sums *out, perch_error *err)
{
    const size_t bytes = (size_t)(2 * width + 1) * sizeof(double);
    norm->width = width;
    TRY(reserve_rows(&norm->columns, COLUMN_FACTS, width, err));
    TRY(buffer_reserve(&norm->sums, bytes, "batch normalisation", err));
    *out = (tile_sums){memset(norm->sums.data, 0, bytes), 2 * (size_t)width, PERCH_F64};
    return PERCH_OK;
}

VECTORISED static void add_moments(const float *values, int64_t width, double *restrict sums,
                                   double *restrict squares)
{
    for (int64_t i = 0; i < width; i++) {
        sums[i] += values[i];
        squares[i] += (double)values[i] * values[i];
    }
}

void norm_measure(const batch_norm *norm, const float *values, int64_t rows, double *sums)
{
    for (int64_t row = 0; row < rows; row++)
        add_moments(values + row * norm->width, norm->width, sums, sums + norm->width);
}

static perch_status join_sums(batch_norm *norm, peer_set *peers, perch_error *err)
{
    return peers ? peers_reduce(peers, norm->sums.data, 2 * (size_t)norm->width + 1, PERCH_F64,
                                PERCH_COMBINE_SUM, err)
                 : PERCH_OK;
}

static double mean_of(const batch_norm *norm, int64_t column)
{
    return ((const double *)norm->sums.data)[column] / norm->rows;
}

static double variance_of(const batch_norm *norm, int64_t column)
{
    const double mean = mean_of(norm, column);
    const double variance = mean_of(norm, norm->width + column) - mean * mean;
    return variance < 0 ? 0 : variance;
}

static void set_column(batch_norm *norm, int64_t column, double mean, double variance)
{
    column_facts(norm, MEAN)[column] = (float)mean;
    column_facts(norm, INVERSE_DEVIATION)[column] = (float)(1 / sqrt(variance + EPSILON));
}

perch_status norm_settle(batch_norm *norm, int64_t rows, peer_set *peers, perch_error *err)
{
    double *sums = norm->sums.data;
    sums[2 * norm->width] = (double)rows;
    TRY(join_sums(norm, peers, err));
    norm->rows = fmax(sums[2 * norm->width], 1);
    for (int64_t i = 0; i < norm->width; i++)
        set_column(norm, i, mean_of(norm, i), variance_of(norm, i));
    return PERCH_OK;
}

/* The variance is the unbiased one, as in PyTorch, so a single row says nothing. */
void norm_observe(const batch_norm *norm, double *seen)
{
    const double rows = norm->rows > 1 ? norm->rows : 0;
    for (int64_t i = 0; i < norm->width; i++) {
        seen[i] = rows * mean_of(norm, i);
        seen[norm->width + i] = rows * rows / (rows - 1) * variance_of(norm, i);
    }
    seen[2 * norm->width] = rows;
}

void norm_remember(float *running, const double *seen, int64_t width, double kept)
{
    if (seen[2 * width] == 0)
        return;
    const double earlier = kept * running[2 * width];
    const double rows = earlier + seen[2 * width];
    for (int64_t i = 0; i < 2 * width; i++)
        running[i] = (float)((earlier * running[i] + seen[i]) / rows);
    running[2 * width] = (float)rows;
}

perch_status norm_recall(batch_norm *norm, const float *running, int64_t width, perch_error *err)
{
    norm->width = width;
    TRY(reserve_rows(&norm->columns, COLUMN_FACTS, width, err));
    for (int64_t i = 0; i < width; i++)
        set_column(norm, i, running[i], running[2 * width] > 0 ? running[width + i] : 1);
    return PERCH_OK;
}

VECTORISED static void apply_to_row(const batch_norm *norm, const float *affine,
                                    const float *values, float *restrict out)
{
    const int64_t width = norm->width;
    const float *mean = column_facts(norm, MEAN);
    const float *inverse = column_facts(norm, INVERSE_DEVIATION);
    for (int64_t i = 0; i < width; i++)
        out[i] = (values[i] - mean[i]) * inverse[i] * affine[width + i] + affine[i];
}

void norm_apply(const batch_norm *norm, const float *affine, const float *values, int64_t rows,
                float *out)
{
    for (int64_t row = 0; row < rows; row++)
        apply_to_row(norm, affine, values + row * norm->width, out + row * norm->width);
}

VECTORISED static void add_gradient_moments(const batch_norm *norm, const float *values,
                                            const float *gradient, double *restrict sums)
{
    const int64_t width = norm->width;
    const float *mean = column_facts(norm, MEAN);
    const float *inverse = column_facts(norm, INVERSE_DEVIATION);
    double *restrict products = sums + width;
    for (int64_t i = 0; i < width; i++)
        sums[i] += gradient[i];
    for (int64_t i = 0; i < width; i++)
        products[i] += gradient[i] * ((values[i] - mean[i]) * inverse[i]);
}

void norm_measure_gradient(const batch_norm *norm, const float *values, const float *gradient,
                           int64_t rows, double *sums)
{
    for (int64_t row = 0; row < rows; row++)
        add_gradient_moments(norm, values + row * norm->width, gradient + row * norm->width, sums);
}

perch_status norm_settle_gradient(batch_norm *norm, peer_set *peers, float *of_affine,
                                  perch_error *err)
{
    const double *sums = norm->sums.data;
    for (int64_t i = 0; i < 2 * norm->width; i++)
        of_affine[i] = (float)sums[i];
    TRY(join_sums(norm, peers, err));
    for (int64_t i = 0; i < 2 * norm->width; i++)
        column_facts(norm, MEAN_GRADIENT)[i] = (float)(sums[i] / norm->rows);
    return PERCH_OK;
}

VECTORISED static void row_backward(const batch_norm *norm, const float *scale, const float *values,
                                    float *restrict gradient)
{
    const int64_t width = norm->width;
    const float *mean = column_facts(norm, MEAN);
    const float *inverse = column_facts(norm, INVERSE_DEVIATION);
    const float *mean_gradient = column_facts(norm, MEAN_GRADIENT);
    const float *mean_product = column_facts(norm, MEAN_PRODUCT);
    for (int64_t i = 0; i < width; i++) {
        const float standard = (values[i] - mean[i]) * inverse[i];
        gradient[i] =
            (gradient[i] - mean_gradient[i] - standard * mean_product[i]) * scale[i] * inverse[i];
    }
}

void norm_backward(const batch_norm *norm, const float *affine, const float *values, int64_t rows,
                   float *gradient)
{
    for (int64_t row = 0; row < rows; row++)
        row_backward(norm, affine + norm->width, values + row * norm->width,
                     gradient + row * norm->width);
}

void norm_free(batch_norm *norm)
{
    buffer_free(&norm->sums);
    buffer_free(&norm->columns);
}
