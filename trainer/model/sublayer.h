/* One node type's share of a layer, on a tile at a time, for every model and mode:
 *
 *     out[v] = activate(normalise(the sum over terms of reduce(in[u] for v's u) * weights) + bias)
 *
 * A reduction is linear in the rows, so the weights may come before it or after. Attention scores
 * the products, so there they come before. */
#ifndef PERCH_TRAINER_MODEL_SUBLAYER_H
#define PERCH_TRAINER_MODEL_SUBLAYER_H

#include "trainer/model/block.h"
#include "trainer/model/parameters.h"

/* How a term is worked out. The result is the same, but for rounding. */
typedef enum term_order {
    MULTIPLY_ONLY,   /* the nodes' own rows, in place */
    AGGREGATE_FIRST, /* their neighbours' rows, or their own where those must be gathered */
    MULTIPLY_FIRST,
} term_order;

/* A term, bound to the rows that it reads. Zero it before its first use. */
typedef struct term_state {
    const term *shape;
    matrix weights;
    term_order order;
    row_source input;
    aggregation edges;
    buffer loops; /* these two have a batch's edges, where those are not its own */
    buffer edge_weights;

    /* Of these two, the backward pass replaces the one that comes first with its gradient. */
    buffer aggregated;
    buffer products;
    bool is_kept; /* `aggregated` holds from one step to the next */
    buffer scores[ENDS];
    buffer score_gradients[ENDS];
} term_state;

typedef struct sublayer {
    const sublayer_shape *shape;
    term_state *terms;
    float *parameters;
    int64_t rows;
    const int64_t *nodes; /* the rows' global ids */
    activation activation;
    buffer sums; /* before normalisation, unless a term has them */
    batch_norm norm;
    buffer out; /* the backward pass leaves the gradient at the sums here, if anything needs it */
    buffer lengths; /* for links, in the last layer: those that the rows of `out` had */
} sublayer;

/* And then batch normalisation's scale. */
static inline const float *bias_of(const sublayer *sub)
{
    return sub->parameters + sub->shape->inputs * sub->shape->outputs;
}

/* A term's aggregation, without its arrays' data or lengths. */
perch_aggregation aggregation_of(const sublayer_shape *shape, const term *each, term_order order);

/* Makes room for a term, and has it read `input` in that order. It still lacks its edges. */
perch_status term_bind(backend *on, sublayer *sub, size_t index, row_source input, term_order order,
                       perch_error *err);

/* Binds the sublayer to the batch's nodes and edges within `hops`. `inputs` is by node type. */
perch_status sublayer_bind_batch(backend *on, sublayer *sub, const graph_schema *graph,
                                 const row_source *inputs, const perch_batch *batch, hop_span hops,
                                 perch_error *err);

/* The rows that the batch has brought of a stored table, or else the usual input. */
row_source input_in(const perch_batch *batch, const node_kind *type, row_source usual);

/* What the term's weights multiply. */
const float *multiplied_rows(const term_state *each, tile at);

/* Attention's vector for one end, in `weights` or their gradient, as a row for each head. */
matrix scoring_vectors(const term_state *each, float *weights, int end);

/* The rows of a tile that are among the first `count`. */
static inline tile clipped(tile at, int64_t count)
{
    at.rows = MAX(MIN(at.rows, count - at.first), 0);
    return at;
}

/* Gives the sum of the terms, with the bias unless that follows normalisation. The call for all
 * rows of each term's aggregation must have been made. */
perch_status sublayer_sum(const sublayer *sub, tile at, float *out, perch_error *err);

/* Frees all that it has reserved. It may then be bound again. */
void sublayer_release(const backend *on, sublayer *sub);

/* A batch of one hop from nodes of the shape's type, with every neighbour that its terms read. */
perch_status sample_all_neighbours(perch_runtime *runtime, const graph_schema *graph,
                                   const sublayer_shape *shape, const int64_t *nodes, int64_t count,
                                   bool reads_features, perch_batch **out, perch_error *err);

#endif
