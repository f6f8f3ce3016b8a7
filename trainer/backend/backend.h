/* The table of operations, through which all of the trainer's arithmetic goes.
 *
 * Work on a matrix is cut into tiles of TILE_ROWS, and an operation works on one tile. A pointer
 * among its arguments is to the tile's first row, and one within a struct to row 0. Matrices are
 * dense floats. An operation that returns nothing may only queue its work, and then the next one
 * that returns a status waits for it and reports its failure. */
#ifndef PERCH_TRAINER_BACKEND_BACKEND_H
#define PERCH_TRAINER_BACKEND_BACKEND_H

#include "base/checked.h"
#include "base/pages.h"
#include "base/workers.h"
#include "trainer/backend/arguments.h"

typedef struct operations operations;

typedef struct backend {
    const operations *ops;
    perch_runtime *runtime;
    workers *pool;
    buffer lanes; /* of sum_over_tiles */
} backend;

enum { TILE_ROWS = 512, MOST_LANES = 64 };

typedef struct tile {
    const operations *ops;
    backend *on;
    int64_t first;
    int64_t rows;
    size_t worker;
    void *sums; /* to add to, in sum_over_tiles */
} tile;

typedef perch_status (*tile_function)(const void *context, tile at, perch_error *err);

typedef struct dense_operations {
    /* Sets every row to `row`, or to zeros if that is NULL. */
    void (*fill)(tile at, int64_t width, const float *row, float *out);
    /* Row i is row ids[i] of `rows`; or row i, if `ids` is NULL. */
    void (*copy)(tile at, int64_t width, const float *rows, const int64_t *ids, float *out);
    /* With a `stride` of 0, all the rows are added to one. */
    void (*add)(tile at, int64_t width, const float *rows, float *total, int64_t stride);
    void (*scale)(tile at, int64_t width, float factor, float *rows);
    /* The first row with a value that is not finite, or -1. */
    int64_t (*find_not_finite)(tile at, int64_t width, const float *rows);

    /* out = rows * weights, and the gradients at the rows and at the weights. */
    void (*multiply)(tile at, matrix weights, const float *rows, bool adds, float *out);
    void (*multiply_backward)(tile at, matrix weights, const float *of_out, bool adds,
                              float *of_rows);
    void (*add_weight_gradient)(tile at, matrix of_weights, const float *rows, const float *of_out);

    /* Attention's scores: in each head, a row's dot product with that head's row of `vectors`. */
    void (*score)(tile at, matrix vectors, const float *rows, float *scores);
    /* The two halves of its gradient, which add to the vectors' and to the rows'. */
    void (*add_vector_gradient)(tile at, matrix of_vectors, const float *rows,
                                const float *of_scores);
    void (*add_row_gradient)(tile at, matrix vectors, const float *of_scores, float *of_rows);

    /* A row is one weight. */
    void (*adam)(tile at, const adam_step *step);
} dense_operations;

/* A back end may aggregate all rows at once, or each tile's while they are in the cache for their
 * product. So each direction has a call for all and then one for every tile, and the caller makes
 * both without knowing which does the work. */
typedef struct aggregation_operations {
    /* These two keep a batch's new arrays in `room`. The first adds a self-loop for each
     * destination. The second follows it, and gives GCN's weights: by the whole graph's degrees if
     * the batch `knows_all`, and else by its own. */
    perch_status (*add_loops)(perch_block *edges, buffer *room, perch_error *err);
    perch_status (*normalise)(backend *on, perch_block *edges, bool knows_all, buffer *room,
                              perch_error *err);

    /* Has the job use a batch's edges, whose arrays must last through the backward pass. */
    perch_status (*set_edges)(backend *on, aggregation *job, const perch_block *edges,
                              edge_layout layout, perch_error *err);
    perch_status (*forward)(aggregation *job, perch_error *err);
    perch_status (*forward_tile)(tile at, const aggregation *job, perch_error *err);

    /* Comes first, for each tile of destinations whose gradient has replaced the job's `out`. */
    void (*prepare_backward)(tile at, const aggregation *job);
    /* It may put the sources' gradient in `of_rows`, or add it if `*is_begun`, which it sets. */
    perch_status (*backward)(backend *on, aggregation *job, perch_gradients gradients,
                             buffer *of_rows, bool *is_begun, perch_error *err);
    /* Adds whatever that has not, for a tile of sources. */
    perch_status (*backward_tile)(tile at, const aggregation *job, gradient_sum *sum,
                                  perch_error *err);
    void (*release)(aggregation *job);
} aggregation_operations;

typedef struct activation_operations {
    /* The function, and then dropout. */
    void (*forward)(tile at, int64_t width, const activation *how, float *rows);
    /* Turns the gradient at the activated `rows` into that before activation. */
    void (*backward)(tile at, int64_t width, const activation *how, const float *rows,
                     float *gradient);
    void (*drop_out)(tile at, int64_t width, const dropout *how, const float *rows, float *out);

    /* Divides each row by the sum of its absolute values. */
    void (*normalise_inputs)(tile at, int64_t width, float *rows);
    /* Adds 1 to the first value of each row that `ids` names. Those beyond the tile are skipped. */
    void (*count_edges)(tile at, int64_t width, const int64_t *ids, int64_t count, float *rows);
    /* Takes log(1 + each of those counts), and draws the SEEDED_COLUMNS that follow them. */
    void (*seed_inputs)(tile at, int64_t width, uint64_t stream, const int64_t *nodes, float *rows);
} activation_operations;

/* Batch normalisation. Each direction measures the tiles into `at.sums`, settles the sums once the
 * ranks have joined them, and passes over the tiles again. `affine` is the bias, then the scale. */
typedef struct norm_operations {
    void (*measure)(tile at, const batch_norm *norm, const float *rows);
    /* Also gives its statistics, multiplied by the rows so that ranks can add theirs up. */
    void (*settle)(batch_norm *norm, double *seen);
    /* In place of those two, in evaluation. */
    void (*recall)(batch_norm *norm, const float *running);
    void (*apply)(tile at, const batch_norm *norm, const float *affine, const float *rows,
                  float *out);
    /* Adds `seen` to running statistics, which start as zeros, and whose rows now count by `kept`.
     * So the first step's replace them, and a short batch weighs little. A row is one column. */
    void (*remember)(tile at, const double *seen, double kept, float *running);

    void (*measure_gradient)(tile at, const batch_norm *norm, const float *rows,
                             const float *gradient);
    /* Before the ranks join their sums, since each has only its share of a weight's gradient. */
    void (*affine_gradient)(const batch_norm *norm, float *of_affine);
    void (*settle_gradient)(batch_norm *norm);
    /* Turns the gradient at the result into that at `rows`. */
    void (*backward)(tile at, const batch_norm *norm, const float *affine, const float *rows,
                     float *gradient);
} norm_operations;

typedef struct loss_operations {
    /* Adds to the CLASS_TOTALS doubles of `at.sums`. */
    void (*cross_entropy)(tile at, const logit_rows *job);

    /* Scales rows to unit length, and gives the lengths that they had. */
    void (*to_unit_length)(tile at, int64_t width, float *rows, float *lengths);
    /* Replaces the unit rows with the gradient at the rows that they were made from. */
    void (*unit_length_backward)(tile at, int64_t width, const float *lengths,
                                 const float *gradient, float *rows);
    /* In these two a row is one pair, and the tile has all the pairs. The second adds the loss to
     * `*total`, and the gradient of its mean to `of_rows`, by end, unless that is NULL. */
    void (*score_pairs)(tile at, const link_batch *pairs, float *scores);
    void (*link_loss)(tile at, const link_batch *pairs, float *const *of_rows, loss_totals *total);
} loss_operations;

struct operations {
    /* Call `close` whatever the result. */
    perch_status (*open)(backend *out, perch_runtime *runtime, int64_t threads, perch_error *err);
    void (*close)(backend *on);

    /* As buffer_reserve, of memory that both the operations and the host can use. */
    perch_status (*reserve)(buffer *room, uint64_t bytes, const char *what, perch_error *err);

    /* Runs the tiles in any order. With `sums`, each adds to its `sums`, and those are added to the
     * total in an order that does not depend on the number of threads. */
    perch_status (*run_tiles)(backend *on, int64_t rows, tile_function run, const void *context,
                              const tile_sums *sums, perch_error *err);

    const dense_operations *dense;
    const aggregation_operations *aggregation;
    const activation_operations *activation;
    const norm_operations *norm;
    const loss_operations *loss;
};

extern const operations cpu_operations;

/* One tile of all the rows, for the calling thread. */
static inline tile tile_of(backend *on, int64_t rows)
{
    return (tile){on->ops, on, .rows = rows};
}

static inline perch_status for_tiles(backend *on, int64_t rows, tile_function run,
                                     const void *context, perch_error *err)
{
    return on->ops->run_tiles(on, rows, run, context, NULL, err);
}

static inline perch_status sum_over_tiles(backend *on, int64_t rows, tile_function run,
                                          const void *context, tile_sums sums, perch_error *err)
{
    return on->ops->run_tiles(on, rows, run, context, &sums, err);
}

/* How many copies of the sums that takes. */
static inline int64_t lanes_for(int64_t rows)
{
    return MIN((rows + TILE_ROWS - 1) / TILE_ROWS, MOST_LANES);
}

static inline perch_status reserve_rows(const backend *on, buffer *room, int64_t rows,
                                        int64_t width, perch_error *err)
{
    return on->ops->reserve(room, size_mul((uint64_t)rows, (uint64_t)width * sizeof(float)),
                            "the model's rows", err);
}

static inline float *rows_at(const buffer *room, int64_t row, int64_t width)
{
    return (float *)room->data + row * width;
}

static inline perch_array rows_view(const buffer *room, int64_t rows, int64_t width)
{
    return (perch_array){.data = room->data, .ndim = 2, .shape = {rows, width}};
}

#endif
