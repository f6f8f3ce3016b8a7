/* One checked call: some hops of one aggregation, forward or backward. */
#ifndef PERCH_RUNTIME_FULLGRAPH_PASS_H
#define PERCH_RUNTIME_FULLGRAPH_PASS_H

#include "runtime/fullgraph/graph.h"

/* All that its memory depends on. */
typedef struct pass_shape {
    perch_reduce reduce;
    int64_t hops;
    int64_t width;
    int64_t heads; /* 0 without attention */
    int64_t sources;
    int64_t destinations;
} pass_shape;

typedef struct pass {
    perch_graph *graph;
    relation_view *edges;
    pass_shape shape;
    const float *rows;
    float *out;
    fold_attention attention; /* with the settings and the scores */

    const float *of_out;
    float *of_rows;
    float *of_source_scores; /* pass_backward adds to these two */
    float *of_destination_scores;
    bool adds;

    void *tape;  /* of tape_bytes() */
    void *spare; /* of spare_bytes() */
} pass;

/* Whether the gradient depends on the rows. */
static inline bool reads_rows_again(perch_reduce reduce)
{
    return reduce == PERCH_MAX || reduce == PERCH_ATTENTION;
}

/* Checks all of a call that does not depend on its rows, and leaves their numbers at zero. */
perch_status read_shape(const perch_aggregation *how, const char *edges, bool is_square,
                        pass_shape *out, perch_error *err);

uint64_t tape_bytes(pass_shape shape);
uint64_t spare_bytes(pass_shape shape);

/* These take arrays where folds run, with the rows that the shards have. */
perch_status pass_forward(const pass *step, perch_error *err);
perch_status pass_backward(const pass *step, perch_error *err);

/* One hop, whose job lacks only what depends on the shard. Backward, `job` is the fold over the
 * reversed lists. */
perch_status hop_forward(const pass *step, fold_job job, perch_error *err);
perch_status hop_backward(const pass *step, fold_job job, perch_error *err);

/* Takes the caller's own rows on the host, and does the above for a chunk of columns at a time.
 * Nothing is kept between the two directions: backward makes each chunk's tape again. */
perch_status pass_by_columns(const pass *step, bool backward, perch_error *err);

typedef struct chunking {
    int64_t chunks; /* of each rank's share; 0 if one column does not fit */
    uint64_t bytes; /* that they take, or that one column would */
} chunking;

/* `shape` has all the rows and columns. */
chunking choose_chunks(pass_shape shape, int32_t ranks, bool on_gpu, bool backward, uint64_t room);

/* mailbox_await, counted as waiting. */
perch_status await_rows(perch_graph *graph, uint64_t mark, perch_error *err);

#endif
