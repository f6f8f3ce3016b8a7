/* Copies, products, attention's scores and Adam, on the CPU. */
#include "trainer/backend/cpu/cpu.h"

#include <cblas.h>
#include <float.h>

static void fill(tile at, int64_t width, const float *row, float *out)
{
    for (int64_t i = 0; i < at.rows; i++)
        if (row)
            memcpy(out + i * width, row, (size_t)width * sizeof *out);
        else
            memset(out + i * width, 0, (size_t)width * sizeof *out);
}

static void copy(tile at, int64_t width, const float *rows, const int64_t *ids, float *out)
{
    for (int64_t i = 0; i < at.rows; i++)
        memcpy(out + i * width, rows + (ids ? ids[i] : i) * width, (size_t)width * sizeof *out);
}

VECTORISED static void add(tile at, int64_t width, const float *rows, float *total, int64_t stride)
{
    for (int64_t i = 0; i < at.rows; i++)
        add_values(total + i * stride, rows + i * width, width);
}

static void scale(tile at, int64_t width, float factor, float *rows)
{
    for (int64_t i = 0; i < at.rows * width; i++)
        rows[i] *= factor;
}

static int64_t find_not_finite(tile at, int64_t width, const float *rows)
{
    for (int64_t row = 0; row < at.rows; row++) {
        int found = 0;
        for (int64_t i = 0; i < width; i++)
            found |= !(fabsf(rows[row * width + i]) <= FLT_MAX);
        if (found)
            return row;
    }
    return -1;
}

static void multiply(tile at, matrix weights, const float *rows, bool adds, float *out)
{
    const int inputs = (int)weights.rows;
    const int outputs = (int)weights.width;
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)at.rows, outputs, inputs, 1, rows,
                MAX(inputs, 1), weights.values, outputs, adds, out, outputs);
}

static void multiply_backward(tile at, matrix weights, const float *of_out, bool adds,
                              float *of_rows)
{
    const int inputs = (int)weights.rows;
    const int outputs = (int)weights.width;
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)at.rows, inputs, outputs, 1, of_out,
                outputs, weights.values, outputs, adds, of_rows, inputs);
}

static void add_weight_gradient(tile at, matrix of_weights, const float *rows, const float *of_out)
{
    const int inputs = (int)of_weights.rows;
    const int outputs = (int)of_weights.width;
    cblas_sgemm(CblasRowMajor, CblasTrans, CblasNoTrans, inputs, outputs, (int)at.rows, 1, rows,
                MAX(inputs, 1), of_out, outputs, 1, of_weights.values, outputs);
}

/* Partial sums in a fixed order, so that it vectorises and keeps its bits. */
static inline float dot(const float *one, const float *other, int64_t count)
{
    enum { LANES = 16 };
    float sums[LANES] = {0};
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES)
        for (int64_t lane = 0; lane < LANES; lane++)
            sums[lane] += one[i + lane] * other[i + lane];
    float total = 0;
    for (; i < count; i++)
        total += one[i] * other[i];
    for (int64_t half = LANES / 2; half > 0; half /= 2)
        for (int64_t lane = 0; lane < half; lane++)
            sums[lane] += sums[lane + half];
    return total + sums[0];
}

VECTORISED static void score_rows(tile at, matrix vectors, const float *rows, float *scores)
{
    for (int64_t row = 0; row < at.rows; row++)
        for (int64_t head = 0; head < vectors.rows; head++, rows += vectors.width)
            *scores++ = dot(rows, vectors.values + head * vectors.width, vectors.width);
}

VECTORISED static void add_by_head(const float *factors, int64_t heads, int64_t head_width,
                                   const float *restrict values, float *restrict total)
{
    for (int64_t head = 0; head < heads; head++)
        for (int64_t i = head * head_width; i < (head + 1) * head_width; i++)
            total[i] += factors[head] * values[i];
}

static void add_vector_gradient(tile at, matrix of_vectors, const float *rows,
                                const float *of_scores)
{
    const int64_t heads = of_vectors.rows;
    for (int64_t i = 0; i < at.rows; i++)
        add_by_head(of_scores + i * heads, heads, of_vectors.width,
                    rows + i * heads * of_vectors.width, of_vectors.values);
}

static void add_row_gradient(tile at, matrix vectors, const float *of_scores, float *of_rows)
{
    const int64_t heads = vectors.rows;
    for (int64_t i = 0; i < at.rows; i++)
        add_by_head(of_scores + i * heads, heads, vectors.width, vectors.values,
                    of_rows + i * heads * vectors.width);
}

/* Unused weights decay towards zero for ever, and subnormal floats would slow every product. */
static inline float flushed(float value)
{
    return fabsf(value) < 1e-30F ? 0 : value;
}

static void adam(tile at, const adam_step *step)
{
    const float beta1 = 0.9F;
    const float beta2 = 0.999F;
    const float epsilon = 1e-8F;
    const float rate = (float)(step->lr / (1 - pow(beta1, (double)step->number)));
    const float unbias = (float)(1 / sqrt(1 - pow(beta2, (double)step->number)));
    const float decay = step->decay;
    float *restrict weights = step->weights;
    float *restrict first = step->first_moment;
    float *restrict second = step->second_moment;
    for (int64_t i = at.first; i < at.first + at.rows; i++) {
        const float slope = step->gradient[i] + (i < step->decayed ? decay : 0) * weights[i];
        first[i] = flushed(beta1 * first[i] + (1 - beta1) * slope);
        second[i] = flushed(beta2 * second[i] + (1 - beta2) * slope * slope);
        weights[i] = flushed(weights[i] - rate * first[i] / (sqrtf(second[i]) * unbias + epsilon));
    }
}

const dense_operations cpu_dense = {
    .fill = fill,
    .copy = copy,
    .add = add,
    .scale = scale,
    .find_not_finite = find_not_finite,
    .multiply = multiply,
    .multiply_backward = multiply_backward,
    .add_weight_gradient = add_weight_gradient,
    .score = score_rows,
    .add_vector_gradient = add_vector_gradient,
    .add_row_gradient = add_row_gradient,
    .adam = adam,
};
