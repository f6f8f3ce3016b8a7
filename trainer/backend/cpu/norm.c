/* Batch normalisation on the CPU. */
#include "trainer/backend/cpu/cpu.h"

static const double EPSILON = 1e-5;

static float *vector_of(const batch_norm *norm, int which)
{
    return rows_at(&norm->vectors, which, norm->width);
}

VECTORISED static void measure(tile at, const batch_norm *norm, const float *rows)
{
    const int64_t width = norm->width;
    double *restrict sums = at.sums;
    double *restrict squares = sums + width;
    for (int64_t row = 0; row < at.rows; row++, rows += width)
        for (int64_t i = 0; i < width; i++) {
            sums[i] += rows[i];
            squares[i] += (double)rows[i] * rows[i];
        }
    squares[width] += (double)at.rows;
}

static void set_column(batch_norm *norm, int64_t column, double mean, double variance)
{
    vector_of(norm, NORM_MEAN)[column] = (float)mean;
    vector_of(norm, NORM_INVERSE_DEVIATION)[column] = (float)(1 / sqrt(variance + EPSILON));
}

/* The variance that is seen is the unbiased one, as in PyTorch, so a single row says nothing. */
static void settle(batch_norm *norm, double *seen)
{
    const double *sums = norm->sums.data;
    const int64_t width = norm->width;
    norm->rows = fmax(sums[2 * width], 1);
    const double rows = seen[2 * width] = norm->rows > 1 ? norm->rows : 0;
    for (int64_t i = 0; i < width; i++) {
        const double mean = sums[i] / norm->rows;
        const double excess = sums[width + i] / norm->rows - mean * mean;
        const double variance = excess < 0 ? 0 : excess;
        set_column(norm, i, mean, variance);
        seen[i] = rows * mean;
        seen[width + i] = rows * rows / (rows - 1) * variance;
    }
}

static void recall(batch_norm *norm, const float *running)
{
    const int64_t width = norm->width;
    for (int64_t i = 0; i < width; i++)
        set_column(norm, i, running[i], running[2 * width] > 0 ? running[width + i] : 1);
}

VECTORISED static void apply(tile at, const batch_norm *norm, const float *affine,
                             const float *rows, float *restrict out)
{
    const int64_t width = norm->width;
    const float *mean = vector_of(norm, NORM_MEAN);
    const float *inverse = vector_of(norm, NORM_INVERSE_DEVIATION);
    for (int64_t row = 0; row < at.rows; row++, rows += width, out += width)
        for (int64_t i = 0; i < width; i++)
            out[i] = (rows[i] - mean[i]) * inverse[i] * affine[width + i] + affine[i];
}

static void remember(tile at, const double *seen, double kept, float *running)
{
    const int64_t width = at.rows;
    if (seen[2 * width] == 0)
        return;
    const double earlier = kept * running[2 * width];
    const double rows = earlier + seen[2 * width];
    for (int64_t i = 0; i < 2 * width; i++)
        running[i] = (float)((earlier * running[i] + seen[i]) / rows);
    running[2 * width] = (float)rows;
}

VECTORISED static void measure_gradient(tile at, const batch_norm *norm, const float *rows,
                                        const float *gradient)
{
    const int64_t width = norm->width;
    const float *mean = vector_of(norm, NORM_MEAN);
    const float *inverse = vector_of(norm, NORM_INVERSE_DEVIATION);
    double *restrict sums = at.sums;
    double *restrict products = sums + width;
    for (int64_t row = 0; row < at.rows; row++, rows += width, gradient += width) {
        for (int64_t i = 0; i < width; i++)
            sums[i] += gradient[i];
        for (int64_t i = 0; i < width; i++)
            products[i] += gradient[i] * ((rows[i] - mean[i]) * inverse[i]);
    }
}

static void affine_gradient(const batch_norm *norm, float *of_affine)
{
    for (int64_t i = 0; i < 2 * norm->width; i++)
        of_affine[i] = (float)((const double *)norm->sums.data)[i];
}

static void settle_gradient(batch_norm *norm)
{
    const double *sums = norm->sums.data;
    for (int64_t i = 0; i < 2 * norm->width; i++)
        vector_of(norm, NORM_MEAN_GRADIENT)[i] = (float)(sums[i] / norm->rows);
}

VECTORISED static void backward(tile at, const batch_norm *norm, const float *affine,
                                const float *rows, float *restrict gradient)
{
    const int64_t width = norm->width;
    const float *scale = affine + width;
    const float *mean = vector_of(norm, NORM_MEAN);
    const float *inverse = vector_of(norm, NORM_INVERSE_DEVIATION);
    const float *mean_gradient = vector_of(norm, NORM_MEAN_GRADIENT);
    const float *mean_product = vector_of(norm, NORM_MEAN_PRODUCT);
    for (int64_t row = 0; row < at.rows; row++, rows += width, gradient += width)
        for (int64_t i = 0; i < width; i++) {
            const float standard = (rows[i] - mean[i]) * inverse[i];
            gradient[i] = (gradient[i] - mean_gradient[i] - standard * mean_product[i]) * scale[i] *
                          inverse[i];
        }
}

const norm_operations cpu_norm = {
    .measure = measure,
    .settle = settle,
    .recall = recall,
    .apply = apply,
    .remember = remember,
    .measure_gradient = measure_gradient,
    .affine_gradient = affine_gradient,
    .settle_gradient = settle_gradient,
    .backward = backward,
};
