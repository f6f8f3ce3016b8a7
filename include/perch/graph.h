/* Aggregation over every edge of a graph, forward and backward. docs/full-graph.md is the guide.
 *
 * A perch_graph is a runtime's graph, or any block of edges, laid out for that. It has its own
 * threads, and is for one calling thread at a time. Results do not depend on the number of threads.
 * Rows are dense f32. Nothing is kept of a call's arguments. */
#ifndef PERCH_GRAPH_H
#define PERCH_GRAPH_H

#include <perch/runtime.h>

typedef struct perch_graph perch_graph;

/* How the ranks of a group divide a graph. With any but the first, each has the rows of only some
 * nodes, and opening the graph and aggregating over it are collectives: one thread at a time may
 * make them, whichever of a runtime's graphs they are on. */
typedef enum perch_division {
    PERCH_WHOLE = 0,      /* each has all of it, and works alone */
    PERCH_BY_NODES = 1,   /* each has its nodes' edges, and folds in one peer's rows at a time */
    PERCH_BY_COLUMNS = 2, /* each has all edges, and aggregates a share of the columns */
} perch_division;

typedef struct perch_graph_options {
    size_t size; /* sizeof this struct; fields added later default to zero */
    perch_division division;
    bool self_loops;    /* adds one to every node, in each edge type within one node type */
    const char *weight; /* for PERCH_WEIGHTED: an edge table of one column, in `loader.omit` */
    bool keep_order;    /* visits nodes by id, and spares the search for a faster order */
    int32_t prefetch;   /* by nodes: how many peers' rows travel while one's are folded */

    /* By columns or on a GPU: the most that the columns in hand may take, which are then done in
     * chunks. What the budgets have left bounds it too; 0 is no other bound. */
    uint64_t chunk_bytes;
    const perch_device *device; /* that folds: one of the runtime's GPUs; NULL: the CPU */

    /* Nothing on the host is charged to `budget.host`, nor bounded by it. This is for a caller that
     * has counted it already, with perch_graph_forecast, together with rows of its own. */
    bool is_counted;
} perch_graph_options;

/* Reads all of the dataset's lists that this rank needs, whatever the job samples, less the edges
 * that it holds out. `options` may be NULL. The graph keeps the runtime alive, and its memory
 * counts against the budget. PERCH_EUNSUPPORTED: a type has 2^32 - 1 nodes or more. */
PERCH_API perch_status perch_graph_open(perch_runtime *runtime, const perch_graph_options *options,
                                        perch_graph **out, perch_error *err);

/* Edges in any order, such as one layer's of a batch. */
typedef struct perch_block {
    size_t size; /* sizeof this struct; fields added later default to zero */
    int64_t source_count;
    int64_t destination_count;
    int64_t edge_count;
    const int64_t *sources; /* rows */
    const int64_t *destinations;
    const float *weights;      /* for PERCH_WEIGHTED; may be NULL */
    const int64_t *source_ids; /* by row; they key attention's dropout. NULL: the rows do */
    const int64_t *destination_ids;
} perch_block;

/* Makes `*graph` a graph of just these edges, folded on the CPU. If `*graph` is not NULL it is one
 * that this call made, and its memory and threads are used again; after a failure it has no edges.
 * PERCH_ERANGE: an edge names a row that does not exist. */
PERCH_API perch_status perch_graph_of_block(perch_runtime *runtime, const perch_block *block,
                                            perch_graph **graph, perch_error *err);

/* NULL is allowed. */
PERCH_API void perch_graph_close(perch_graph *graph);

/* The nodes whose rows this rank has, as ascending int64 ids that last as long as the graph. */
PERCH_API perch_status perch_graph_nodes(const perch_graph *graph, const char *type,
                                         perch_array *out, perch_error *err);

/* Reads those nodes' rows of any of the dataset's node tables, "NAME" or "TYPE/NAME", as floats. */
PERCH_API perch_status perch_graph_read(perch_graph *graph, const char *table, float *out,
                                        size_t out_bytes, perch_error *err);

/* What a forward pass keeps for its backward pass: a few numbers for each node, and the rows
 * between hops. Start from NULL, and use one again for as long as you like. */
typedef struct perch_tape perch_tape;
/* NULL is allowed. */
PERCH_API void perch_tape_free(perch_tape *tape);

typedef struct perch_aggregation {
    size_t size;           /* sizeof this struct; fields added later default to zero */
    const char *edge_type; /* NULL: the only one */
    perch_reduce reduce;
    int32_t hops;     /* how many times over; 0 is 1. More need an edge type within one node type */
    perch_array rows; /* one for each source */

    /* PERCH_ATTENTION: the columns are divided evenly among the heads. In each, an edge's share is
     * the softmax, over its destination's edges, of LeakyReLU(the sum of its ends' scores). */
    perch_array source_scores; /* [sources, heads] */
    perch_array destination_scores;
    float slope; /* below zero, from 0 to 1; 0.2 is usual */
    /* The share of edges to drop after the softmax, chosen by their ends' ids and the key. */
    float dropout;
    uint64_t dropout_key;

    /* Where `rows` is on the graph's GPU, so is every array, and the call takes its place in this
     * stream. Otherwise all are on the host, and the call returns when it is done. */
    void *stream;
} perch_aggregation;

/* Writes a row for each destination; one without edges gets zeros. `out` must not overlap the
 * inputs. `tape` is NULL if no backward pass will follow.
 * PERCH_EPEER: a rank has failed. PERCH_EBUDGET: not even one column fits. */
PERCH_API perch_status perch_graph_forward(perch_graph *graph, const perch_aggregation *how,
                                           float *out, perch_tape **tape, perch_error *err);

typedef struct perch_gradients {
    size_t size;             /* sizeof this struct; fields added later default to zero */
    const float *out;        /* attention only: the forward pass's result, unchanged */
    const float *of_out;     /* given */
    float *of_rows;          /* written, or with `adds` added to */
    float *of_source_scores; /* these two are attention's, and are always written */
    float *of_destination_scores;
    bool adds;
} perch_gradients;

/* `how` is the forward pass's. Only PERCH_MAX and PERCH_ATTENTION read its arrays and the tape; for
 * the others, `rows` need only have its shape, and no forward pass is needed. The first call
 * reverses the graph's lists. */
PERCH_API perch_status perch_graph_backward(perch_graph *graph, const perch_aggregation *how,
                                            perch_tape *tape, const perch_gradients *gradients,
                                            perch_error *err);

/* Reports as JSON this rank's `nodes`, `edges`, `remote_rows` and `bytes`, the `seconds` spent on
 * `opening`, `ordering` and `waiting`, and running counts of `columns` aggregated, `layout_changes`
 * and `chunks`, and the runtime's `budget_left` on the host. Free `*json` with perch_free. */
PERCH_API perch_status perch_graph_report(const perch_graph *graph, char **json, perch_error *err);

/* The most that any one rank would have. Traffic is exact for a part to each rank, or by columns,
 * and otherwise a bound. */
typedef struct perch_graph_cost {
    size_t size;     /* sizeof this struct */
    int64_t sources; /* rows */
    int64_t destinations;
    uint64_t graph_bytes; /* for this edge type's lists, with their reverses */
    uint64_t tape_bytes;
    uint64_t work_bytes;       /* for peers' rows or chunks, shared by all calls on the graph */
    uint64_t least_work_bytes; /* that `chunk_bytes` can bring it down to */
    uint64_t forward_bytes;    /* received */
    uint64_t backward_bytes;
} perch_graph_cost;

/* Works that out without reading the lists. Of `how`'s arrays only the widths are read, and they
 * are taken to be on the host. */
PERCH_API perch_status perch_graph_forecast(const perch_dataset *dataset,
                                            const perch_graph_options *options, int32_t ranks,
                                            const perch_aggregation *how, perch_graph_cost *out,
                                            perch_error *err);

#endif
