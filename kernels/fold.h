/* Folding the rows that a list names into one row: all of aggregation, forward and backward. Valid
 * as C and as CUDA.
 *
 * Each list belongs to one *target*, and writes nothing but that target's rows. So lists may run in
 * any order, on any threads, and give the same bits. A backward pass is a fold too, over the
 * reversed lists: its targets are the edges' sources, and its entries their destinations. A node's
 * edges may come in several folds, each of which but the first `adds` to the result so far. */
#ifndef PERCH_KERNELS_FOLD_H
#define PERCH_KERNELS_FOLD_H

#include "base/exp.h"

#include <stdbool.h>

#define NO_WINNER UINT32_MAX

typedef struct fold_lists {
    const int64_t *offsets;  /* list i is entries offsets[i] .. offsets[i + 1] */
    const uint32_t *targets; /* of each list, none twice; NULL: i */
    const uint32_t *entries;
    int64_t first; /* the lists to fold */
    int64_t end;
} fold_lists;

typedef enum fold_kind {
    /* out = target_scale * the sum of weight * row, where a weight is the edge's, or else the
     * entry's scale, or else 1. */
    FOLD_SUM,

    /* out = the largest value of each column, and `winners` the key of the entry that had it: the
     * lowest, in a tie. NaN beats any number. With no entry they are 0 and NO_WINNER. */
    FOLD_MAX,

    /* Its gradient: out = the sum of the entries' values whose winner is the target's key. An entry
     * that repeats the one before it is skipped. */
    FOLD_TO_WINNERS,

    /* out = the sum of share * kept * row for each head, where the shares are the softmax of the
     * edges' logits. With `adds` the softmax runs on from `states`. With no entry, 0. */
    FOLD_ATTENTION,

    /* Its gradient comes in two halves. Both add to `score_gradients` whatever `adds` is, and there
     * an edge gives share * slope * (kept * g.z - along), for the destination's gradient g and the
     * source's row z.
     *
     * Over the destinations' lists, with z in `rows` and g in `target_rows`. Unless it `adds`, it
     * first sets each state's `along` to g.result. It writes no `out`. */
    FOLD_TO_DESTINATION_SCORES,

    /* And then over the reversed lists, with g in `rows` and z in `target_rows`. Also, out = the
     * sum of share * kept * g. */
    FOLD_TO_SOURCES,
} fold_kind;

/* One destination's softmax in one head. */
typedef struct softmax_state {
    float score; /* the destination's own */
    float top;   /* the largest logit so far */
    float total; /* of exp(logit - top); 0 until there has been an edge */
    float along;
} softmax_state;

/* The rows may be a stretch of the columns, which starts and ends in mid-head. Arrays of scores and
 * states have all the heads, and only those that the stretch touches are used. */
typedef struct fold_attention {
    int64_t heads;
    int64_t head_width;
    int64_t first_column;
    float slope;         /* of the leaky ReLU, below zero; from 0 to 1 */
    uint32_t drop_below; /* an edge is dropped if its 32 random bits are below this */
    float kept_scale;
    uint64_t stream;
    const float *source_scores;
    const float *destination_scores; /* read only by FOLD_ATTENTION, and only unless it adds */
    softmax_state *states;           /* by destination */
    const float *target_rows;
    const float *results;   /* FOLD_ATTENTION's final `out` */
    float *score_gradients; /* by target */
} fold_attention;

/* Every matrix of rows is dense, and `width` wide. */
typedef struct fold_job {
    fold_kind kind;
    bool adds;
    fold_lists lists;
    int64_t width;
    const float *rows; /* by entry */
    float *out;        /* by target */

    const float *weights; /* beside `entries`. Each of these three may be NULL */
    const float *entry_scales;
    const float *target_scales;

    /* What nodes are called, for winners and dropout, whatever their rows. NULL: by their rows. */
    const uint32_t *entry_keys;
    const uint32_t *target_keys;
    uint32_t *winners; /* by destination, `width` wide */

    fold_attention attention;
    const struct fold_segments *segments; /* see kernels.h; NULL: the lists are of `rows` */
} fold_job;

PORTABLE uint32_t target_of(const fold_lists *lists, int64_t list)
{
    return lists->targets ? lists->targets[list] : (uint32_t)list;
}

PORTABLE uint32_t key_of(const uint32_t *keys, uint32_t row)
{
    return keys ? keys[row] : row;
}

PORTABLE bool beats(float value, uint32_t key, float best, uint32_t winner)
{
    const bool wins_tie = key < winner;
    return (winner == NO_WINNER) | (value > best) | ((value == best) & wins_tie) |
           ((value != value) & ((best == best) | wins_tie)); /* NOLINT(misc-redundant-expression) */
}

/* An edge's logit is the sum of its ends' scores, times this. */
PORTABLE float slope_at(const fold_attention *how, float summed_scores)
{
    return summed_scores > 0 ? 1 : how->slope;
}

/* What dropout multiplies an edge's share by. */
PORTABLE float kept_share(const fold_attention *how, uint32_t source_key, uint32_t destination_key,
                          int64_t head)
{
    const uint64_t edge = (uint64_t)destination_key << 32 | source_key;
    const uint64_t bits = mix(mix(how->stream, (uint64_t)head), edge);
    return (uint32_t)(bits >> 32) < how->drop_below ? 0 : how->kept_scale;
}

/* The columns of one head that lie in a job's rows. */
typedef struct head_span {
    int64_t head;
    int64_t first;
    int64_t count;
} head_span;

PORTABLE head_span head_from(const fold_job *job, int64_t column)
{
    const int64_t global = job->attention.first_column + column;
    const int64_t head = global / job->attention.head_width;
    const int64_t left = (head + 1) * job->attention.head_width - global;
    const head_span span = {head, column, left < job->width - column ? left : job->width - column};
    return span;
}

#endif
