/* The losses of nodes and of links, on the CPU. */
#include "trainer/backend/cpu/cpu.h"

#include "base/exp.h"

#include <cblas.h>

VECTORISED static void exponentiate(float *logits, int64_t classes, float top)
{
    for (int64_t i = 0; i < classes; i++)
        logits[i] = exp_of_negative(logits[i] - top);
}

typedef struct softmax {
    int32_t best;
    double loss; /* NaN if the row is not finite */
    double total;
} softmax;

/* Leaves the probabilities, times the total. */
static softmax take_softmax(float *logits, int64_t classes, int32_t label)
{
    softmax out = {0};
    for (int32_t i = 1; i < classes; i++)
        out.best = logits[i] > logits[out.best] ? i : out.best;
    const float top = logits[out.best];
    const float of_label = label == NO_LABEL ? top : logits[label];
    exponentiate(logits, classes, top);
    for (int64_t i = 0; i < classes; i++)
        out.total += logits[i];
    out.loss = log(out.total) + top - of_label;
    return out;
}

static void write_gradient(float *values, int64_t classes, softmax row, int32_t label, float weight)
{
    const float share = (float)(1 / row.total);
    for (int64_t i = 0; i < classes; i++) /* never subnormal */
        values[i] = values[i] < 1e-20F ? 0 : values[i] * share * weight;
    values[label] -= weight;
}

static void cross_entropy(tile at, const logit_rows *job)
{
    const int64_t classes = job->logits.width;
    double *totals = at.sums;
    for (int64_t i = at.first; i < at.first + at.rows; i++) {
        float *values = job->logits.values + i * classes;
        const int32_t label = job->class_of[job->nodes[i]];
        const double repeats = job->repeats ? job->repeats[i] : 1;
        if (repeats == 0 || (job->mean_over && label == NO_LABEL)) {
            memset(values, 0, (size_t)classes * sizeof *values);
            continue;
        }
        const softmax row = take_softmax(values, classes, label);
        if (job->predicted)
            job->predicted[i] = row.best;
        totals[TOTAL_NOT_FINITE] += isnan(row.total);
        if (label == NO_LABEL)
            continue;
        totals[TOTAL_LOSS] += repeats * row.loss;
        totals[TOTAL_LABELLED] += repeats;
        totals[TOTAL_CORRECT] += repeats * (row.best == label);
        if (job->mean_over)
            write_gradient(values, classes, row, label, (float)(repeats / (double)job->mean_over));
    }
}

/* A score is SHARPNESS * cosine + OFFSET. Unrelated rows are near right angles, so the offset lets
 * them count as negatives without having to point apart, which only a few could. */
static const float SHARPNESS = 5;
static const float OFFSET = -2;

/* Added to a squared length, so that a row of zeros has a gradient of a sane size. */
static const float LEAST_SQUARE = 1e-6F;

static void to_unit_length(tile at, int64_t width, float *rows, float *lengths)
{
    for (int64_t row = 0; row < at.rows; row++, rows += width) {
        lengths[row] = sqrtf(cblas_sdot((int)width, rows, 1, rows, 1) + LEAST_SQUARE);
        for (int64_t i = 0; i < width; i++)
            rows[i] /= lengths[row];
    }
}

static void unit_length_backward(tile at, int64_t width, const float *lengths,
                                 const float *gradient, float *rows)
{
    for (int64_t row = 0; row < at.rows; row++, rows += width, gradient += width) {
        const float along = cblas_sdot((int)width, rows, 1, gradient, 1);
        for (int64_t i = 0; i < width; i++)
            rows[i] = (gradient[i] - along * rows[i]) / lengths[row];
    }
}

/* Where the row of one end of a pair starts. The links are numbered first, then the negatives. */
static int64_t start_of(const link_batch *pairs, int64_t pair, int end)
{
    const int64_t negative = pair - pairs->links;
    if (end == DESTINATIONS)
        return (negative < 0 ? pairs->destinations[pair] : pairs->negative_destinations[negative]) *
               pairs->width;
    const bool of_triplet = negative >= 0 && pairs->per_link;
    return pairs->sources[of_triplet ? negative / pairs->per_link : pair] * pairs->width;
}

static const float *row_of(const link_batch *pairs, int64_t pair, int end)
{
    return pairs->rows[end] + start_of(pairs, pair, end);
}

static float pair_score(const link_batch *pairs, int64_t pair)
{
    const float cosine = cblas_sdot((int)pairs->width, row_of(pairs, pair, SOURCES), 1,
                                    row_of(pairs, pair, DESTINATIONS), 1);
    return SHARPNESS * cosine + OFFSET;
}

static void score_pairs(tile at, const link_batch *pairs, float *scores)
{
    for (int64_t i = 0; i < at.rows; i++)
        scores[i] = pair_score(pairs, i);
}

/* `slope` is the loss's, at the pair's score. */
static void push_slope(const link_batch *pairs, int64_t pair, double slope, float *const *of_rows)
{
    if (!of_rows || fabs(slope) < 1e-20) /* subnormal floats would slow every product */
        return;
    for (int end = SOURCES; end < ENDS; end++)
        cblas_saxpy((int)pairs->width, SHARPNESS * (float)slope, row_of(pairs, pair, 1 - end), 1,
                    of_rows[end] + start_of(pairs, pair, end), 1);
}

/* Adds -log(sigmoid(margin)) to the total, and returns its slope. */
static double logistic_loss(double margin, loss_totals *total)
{
    total->loss += log1p(exp(-fabs(margin))) + (margin < 0 ? -margin : 0);
    total->labelled++;
    return -1 / (1 + exp(margin));
}

static void binary_loss(tile at, const link_batch *pairs, float *const *of_rows, loss_totals *total)
{
    for (int64_t pair = 0; pair < at.rows; pair++) {
        const double sign = pair < pairs->links ? 1 : -1;
        const double slope = logistic_loss(sign * pair_score(pairs, pair), total);
        push_slope(pairs, pair, sign * slope / (double)at.rows, of_rows);
    }
}

static void triplet_loss(tile at, const link_batch *pairs, float *const *of_rows,
                         loss_totals *total)
{
    for (int64_t negative = pairs->links; negative < at.rows; negative++) {
        const int64_t link = (negative - pairs->links) / pairs->per_link;
        const double margin = (double)pair_score(pairs, link) - pair_score(pairs, negative);
        const double slope = logistic_loss(margin, total) / (double)pairs->negatives;
        push_slope(pairs, link, slope, of_rows);
        push_slope(pairs, negative, -slope, of_rows);
    }
}

static void link_loss(tile at, const link_batch *pairs, float *const *of_rows, loss_totals *total)
{
    (pairs->per_link ? triplet_loss : binary_loss)(at, pairs, of_rows, total);
}

const loss_operations cpu_loss = {
    .cross_entropy = cross_entropy,
    .to_unit_length = to_unit_length,
    .unit_length_backward = unit_length_backward,
    .score_pairs = score_pairs,
    .link_loss = link_loss,
};
