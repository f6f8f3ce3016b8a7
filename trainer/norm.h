/* Batch normalisation, by the statistics of the rows in hand in training, and by running averages
 * of those in evaluation.
 *
 * Each direction is two passes, with the ranks' sums joined between them. The sums are doubles,
 * since a variance from them cancels. */
#ifndef PERCH_TRAINER_NORM_H
#define PERCH_TRAINER_NORM_H

#include "trainer/peers.h"
#include "trainer/tiles.h"

typedef struct batch_norm {
    int64_t width;
    double rows;    /* of all ranks */
    buffer sums;    /* two for each column, and the number of rows */
    buffer columns; /* each column's mean, 1 / deviation, and the backward pass's two means */
} batch_norm;

/* Zeroes the sums, and gives them for the tiles to add to. */
perch_status norm_begin(batch_norm *norm, int64_t width, tile_sums *out, perch_error *err);

void norm_measure(const batch_norm *norm, const float *values, int64_t rows, double *sums);

/* `peers` is NULL unless other ranks have more of the rows. */
perch_status norm_settle(batch_norm *norm, int64_t rows, peer_set *peers, perch_error *err);

/* Statistics are each column's mean, then each one's variance, and then the rows that they are of.
 */
static inline size_t norm_statistics_size(int64_t width)
{
    return 2 * (size_t)width + 1;
}

/* After norm_settle: gives its statistics, with the means and variances multiplied by the rows so
 * that ranks can add theirs up. */
void norm_observe(const batch_norm *norm, double *seen);

/* Adds those to running statistics, which start as zeros, and whose rows now count by `kept`. So
 * the first step's replace them, and a short batch weighs little. */
void norm_remember(float *running, const double *seen, int64_t width, double kept);

/* In place of all the above: normalises by running statistics. */
perch_status norm_recall(batch_norm *norm, const float *running, int64_t width, perch_error *err);

/* `affine` is the bias, and then the scale. */
void norm_apply(const batch_norm *norm, const float *affine, const float *values, int64_t rows,
                float *out);

void norm_measure_gradient(const batch_norm *norm, const float *values, const float *gradient,
                           int64_t rows, double *sums);

/* Also sets the gradient of the bias and the scale to this rank's share. */
perch_status norm_settle_gradient(batch_norm *norm, peer_set *peers, float *of_affine,
                                  perch_error *err);

/* Turns the gradient at the result into that at `values`. */
void norm_backward(const batch_norm *norm, const float *affine, const float *values, int64_t rows,
                   float *gradient);

void norm_free(batch_norm *norm);

#endif
