/* Activation, dropout and the first layer's inputs, on the CPU. */
#include "trainer/backend/cpu/cpu.h"

#include "base/exp.h"

/* A column is dropped if its 16 random bits are below this. */
static uint16_t drop_below(double rate)
{
    return (uint16_t)(rate * 0x1p16);
}

static float kept_scale(double rate)
{
    return (float)(1 / (1 - drop_below(rate) * 0x1p-16));
}

VECTORISED static void drop_row(const dropout *drop, int64_t row, int64_t width,
                                const float *values, float *out)
{
    enum { COLUMNS = 256, PER_DRAW = sizeof(uint64_t) / sizeof(uint16_t) };
    const uint64_t stream = mix(drop->stream, (uint64_t)drop->nodes[row]);
    const uint16_t threshold = drop_below(drop->rate);
    const float scale = kept_scale(drop->rate);
    for (int64_t first = 0; first < width; first += COLUMNS) {
        const int64_t count = MIN(width - first, COLUMNS);
        union {
            uint64_t draws[COLUMNS / PER_DRAW];
            uint16_t bits[COLUMNS];
        } random;
        for (int64_t i = 0; i < (count + PER_DRAW - 1) / PER_DRAW; i++)
            random.draws[i] = mix(stream, (uint64_t)(first / PER_DRAW + i));
        for (int64_t i = 0; i < count; i++)
            /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): they are drawn */
            out[first + i] = values[first + i] * (random.bits[i] < threshold ? 0 : scale);
    }
}

static void drop_out(tile at, int64_t width, const dropout *how, const float *rows, float *out)
{
    for (int64_t i = 0; i < at.rows; i++)
        drop_row(how, at.first + i, width, rows + i * width, out + i * width);
}

/* NaN passes through both, so that the loss shows it. */
VECTORISED static void activate_row(activation_function function, float *values, int64_t count)
{
    if (function == ELU)
        for (int64_t i = 0; i < count; i++) {
            const float below_zero = exp_of_negative(values[i] < 0 ? values[i] : 0) - 1;
            values[i] = values[i] < 0 ? below_zero : values[i];
        }
    else
        for (int64_t i = 0; i < count; i++)
            values[i] = values[i] < 0 ? 0 : values[i];
}

static void forward(tile at, int64_t width, const activation *how, float *rows)
{
    for (int64_t i = 0; i < at.rows; i++, rows += width) {
        activate_row(how->function, rows, width);
        if (how->drop.rate > 0)
            drop_row(&how->drop, at.first + i, width, rows, rows);
    }
}

/* The result alone gives the slope: 0 was dropped, and ELU's slope below zero is its value + 1. */
VECTORISED static void backward(tile at, int64_t width, const activation *how,
                                const float *restrict rows, float *restrict gradient)
{
    const float scale = kept_scale(how->drop.rate);
    if (how->function == ELU)
        for (int64_t i = 0; i < at.rows * width; i++)
            gradient[i] *= rows[i] > 0 ? scale : rows[i] < 0 ? rows[i] + scale : 0;
    else
        for (int64_t i = 0; i < at.rows * width; i++)
            gradient[i] *= rows[i] > 0 ? scale : 0;
}

static void normalise_inputs(tile at, int64_t width, float *rows)
{
    for (int64_t row = 0; row < at.rows; row++, rows += width) {
        double total = 0;
        for (int64_t i = 0; i < width; i++)
            total += fabsf(rows[i]);
        const float scale = total > 0 ? (float)(1 / total) : 1;
        for (int64_t i = 0; i < width; i++)
            rows[i] *= scale;
    }
}

static void count_edges(tile at, int64_t width, const int64_t *ids, int64_t count, float *rows)
{
    for (int64_t i = 0; i < count; i++)
        if (ids[i] < at.rows)
            rows[ids[i] * width]++;
}

static void seed_inputs(tile at, int64_t width, uint64_t stream, const int64_t *nodes, float *rows)
{
    const float size = 0.125F; /* so that they have length 1, and do not drown the degrees */
    const int64_t degrees = width - SEEDED_COLUMNS;
    for (int64_t row = 0; row < at.rows; row++, rows += width) {
        const uint64_t bits = mix(stream, (uint64_t)nodes[row]);
        for (int64_t i = 0; i < degrees; i++)
            rows[i] = log1pf(rows[i]);
        for (int64_t i = 0; i < SEEDED_COLUMNS; i++)
            rows[degrees + i] = (bits >> i) & 1 ? size : -size;
    }
}

const activation_operations cpu_activation = {
    .forward = forward,
    .backward = backward,
    .drop_out = drop_out,
    .normalise_inputs = normalise_inputs,
    .count_edges = count_edges,
    .seed_inputs = seed_inputs,
};
