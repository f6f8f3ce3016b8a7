/* Estimates of how often rows are read that need the graph but no sampling. */
#ifndef PERCH_PLACEMENT_HOTNESS_H
#define PERCH_PLACEMENT_HOTNESS_H

#include "base/pages.h"

typedef struct relation_shape {
    size_t from;
    size_t to;
    const int64_t *offsets;
    size_t id_bytes; /* 4 or 8 */
    const int32_t *fanout;
    /* The chance that one visit to a list draws a given entry. */
    float (*inclusion)(int64_t length, int32_t fanout, bool replace);
    int64_t table_rows; /* of its edge tables, if the job reads any; else 0 */
} relation_shape;

/* A graph whose lists are streamed, so that it need not fit in memory, and how it is sampled. */
typedef struct sampled_graph {
    const int64_t *node_counts;
    size_t node_type_count;
    const relation_shape *relations;
    size_t relation_count;
    void *context;
    perch_status (*read_sources)(void *context, size_t relation, int64_t first, int64_t count,
                                 void *out, perch_error *err);

    int32_t hops;
    bool replace;
    bool expand_all;
    size_t root_type;
    const int64_t *roots; /* NULL: every node */
    int64_t root_count;
    int64_t batch_size;
    const relation_shape *links; /* NULL unless the roots are its edges */
    double negatives;
} sampled_graph;

/* Reads per batch: of each node's row, by node type, of each list, by relation, and of each edge's
 * row, by relation. They share one buffer, in that order. */
typedef struct estimate {
    const sampled_graph *graph;
    buffer values;
} estimate;

size_t estimate_bytes(const sampled_graph *graph);
float *estimate_rows(const estimate *reads, size_t node_type_index);
float *estimate_lists(const estimate *reads, size_t relation);
float *estimate_edges(const estimate *reads, size_t relation);

/* Each fills a zeroed estimate, but for its edges. Scratch space is charged to the same budget as
 * its values. */

/* In proportion to the number of lists that a node is in. Blind to the roots and the fanout. */
perch_status estimate_by_degree(estimate *out, perch_error *err);

/* The chance of being in a batch, if all draws were independent. */
perch_status estimate_by_probability(estimate *out, perch_error *err);

/* Where neighbours share neighbours, draws are not independent and the probabilities are biased;
 * counts from a few sampled batches are unbiased but noisy. In bands of similar probability, this
 * scales the probabilities to the counts, and then believes each count by as much as the counts
 * scatter more than chance would have them (empirical Bayes). The result overwrites `observed`. */
void blend_estimates(const float *predicted, float *observed, int64_t count, int64_t batches);

#endif
