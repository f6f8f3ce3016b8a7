/* What the operations of backend.h work on. */
#ifndef PERCH_TRAINER_BACKEND_ARGUMENTS_H
#define PERCH_TRAINER_BACKEND_ARGUMENTS_H

#include "base/pages.h"

#include <perch/graph.h>

typedef struct matrix {
    float *values;
    int64_t rows;
    int64_t width;
} matrix;

typedef struct tile_sums {
    void *total; /* added to */
    size_t count;
    perch_dtype dtype; /* f32 or f64 */
} tile_sums;

/* Weight decay is added to the gradient, as in PyTorch. */
typedef struct adam_step {
    int64_t number; /* from 1 */
    double lr;
    float decay;
    int64_t decayed; /* how many of the first weights are */
    const float *gradient;
    float *weights;
    float *first_moment;
    float *second_moment;
} adam_step;

/* One node type's rows: a stored table, read in place, or a matrix. */
typedef struct row_source {
    const char *table; /* NULL for a matrix */
    perch_array matrix;
    bool by_local_id;      /* the rows are in the batch's order, or the rank's */
    const int64_t *row_of; /* otherwise by global id; NULL: that is the row */
} row_source;

typedef enum edge_layout {
    OWN_ROWS,     /* there are no edges, and each destination reads its own row */
    SORTED_EDGES, /* by destination */
    UNSORTED_EDGES,
} edge_layout;

/* Reduces each destination's sources to one row, over a batch's edges or the whole graph's. Only
 * own rows, and a sum or a mean over sorted edges, can be read from anything but a matrix by local
 * id. */
typedef struct aggregation {
    row_source from;
    perch_aggregation how;
    perch_array out;    /* f32, and at least as wide as the rows */
    perch_graph *graph; /* the whole graph, unless set_edges says otherwise */

    /* The rest is the back end's own, and starts as zeros. */
    perch_block edges;
    edge_layout layout;
    perch_graph *block_graph;
    perch_tape *tape;
    const int64_t *ids; /* rows of `from`, by edge */
    buffer own_ids;
    buffer offsets;         /* by destination, into `ids` */
    buffer reverse_offsets; /* by source, into `reverse_ids` */
    buffer reverse_ids;
} aggregation;

/* A tile's gradient, as the terms that read it are added in. */
typedef struct gradient_sum {
    float *total;
    float *spare;
    bool is_begun; /* the first term writes `total` itself, which spares a pass over it */
} gradient_sum;

typedef struct dropout {
    double rate;
    uint64_t stream;
    const int64_t *nodes; /* the global id of each row, which keys its mask */
} dropout;

typedef enum activation_function { RELU, ELU } activation_function;

typedef struct activation {
    activation_function function;
    dropout drop;
} activation;

enum { SEEDED_COLUMNS = 64 }; /* one draw's bits */

enum { NORM_MEAN, NORM_INVERSE_DEVIATION, NORM_MEAN_GRADIENT, NORM_MEAN_PRODUCT, NORM_VECTORS };

typedef struct batch_norm {
    int64_t width;
    double rows;    /* of all ranks */
    buffer sums;    /* laid out as statistics; doubles, since a variance from them cancels */
    buffer vectors; /* NORM_VECTORS rows */
} batch_norm;

/* Statistics are each column's mean, then each one's variance, and then the number of rows. */
static inline size_t norm_statistics_size(int64_t width)
{
    return 2 * (size_t)width + 1;
}

/* Totals over the loss's terms: labelled nodes, pairs of nodes, or triplets. */
typedef struct loss_totals {
    double loss;
    int64_t labelled;
    int64_t correct; /* nodes only */
} loss_totals;

enum { NO_LABEL = -1 };
enum { TOTAL_LOSS, TOTAL_LABELLED, TOTAL_CORRECT, TOTAL_NOT_FINITE, CLASS_TOTALS };

typedef struct logit_rows {
    matrix logits; /* are overwritten; a row that was not finite stays so */
    const int64_t *nodes;
    const int32_t *class_of; /* by node, or NO_LABEL */
    const uint32_t *repeats; /* how often each row counts; NULL: once */
    int32_t *predicted;      /* gets each row's likeliest class; may be NULL */
    int64_t mean_over; /* the terms of the mean loss whose gradient replaces the logits; 0: none */
} logit_rows;

enum { SOURCES, DESTINATIONS, ENDS };

/* A batch's links and negatives, by local id, with their ends' rows at unit length. */
typedef struct link_batch {
    int64_t links;
    int64_t negatives;
    int64_t per_link; /* triplets' negatives, which keep their link's source; 0 for binary ones */
    const int64_t *sources;      /* of the links, then of binary negatives */
    const int64_t *destinations; /* of the links */
    const int64_t *negative_destinations;
    const float *rows[ENDS];
    int64_t width;
} link_batch;

#endif
