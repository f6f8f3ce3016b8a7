/* The GPU kernels and what each is given. Valid as C and as CUDA; every pointer is a GPU's.
 *
 * Sizes that depend on the draws stay on the GPU, in cells that one kernel writes and later ones
 * read, so that the host can queue a whole batch without waiting for any of it. */
#ifndef PERCH_KERNELS_CUDA_ARGUMENTS_H
#define PERCH_KERNELS_CUDA_ARGUMENTS_H

#include "kernels/allowed.h"
#include "kernels/directory.h"
#include "kernels/draw.h"
#include "kernels/fold.h"

/* Kernel NAME takes one NAME_arguments. */
#define GPU_KERNELS(X)                                                                             \
    X(add_roots)                                                                                   \
    X(find_lists)                                                                                  \
    X(add_up_tiles)                                                                                \
    X(draw_edges)                                                                                  \
    X(mark_new_nodes)                                                                              \
    X(number_nodes)                                                                                \
    X(append_destinations)                                                                         \
    X(split_ids_from_roots)                                                                        \
    X(locate_rows)                                                                                 \
    X(gather_rows)                                                                                 \
    X(fold_sum)                                                                                    \
    X(fold_max)                                                                                    \
    X(fold_to_winners)                                                                             \
    X(fold_attend)                                                                                 \
    X(fold_to_destination_scores)                                                                  \
    X(fold_to_sources)

enum {
    GPU_WARP = 32,
    GPU_BLOCK = 256, /* threads in a block, and items in a tile of a running total */
    GPU_LINE_BYTES = 128,
    GPU_WORD_BYTES = 16, /* the widest load */
    GPU_MAX_SLICES = 256,
    GPU_ROWS_AT_ONCE = 4,
    GPU_PACK = 4, /* floats in the widest load */

    /* An array that lies in several GPUs is dealt out in stripes of 2^shift items. */
    TABLE_STRIPE_SHIFT = 0,
    LIST_STRIPE_SHIFT = 5,
};

/* One memory's slice of a tier. All are NULL if this GPU cannot reach it. */
typedef struct gpu_slice {
    const char *offsets; /* of lists, by place */
    const char *origins; /* where each list starts in the dataset, if that gives its edges' ids */
    const char *columns[MAX_COLUMNS];
} gpu_slice;

typedef struct gpu_tier {
    const directory_word *directory; /* NULL: it has every row */
    uint32_t first_slice;
    uint32_t slice_count;
} gpu_tier;

/* A source as one GPU reads it, the cheapest tier first. */
typedef struct gpu_view {
    const gpu_tier *tiers;
    const gpu_slice *slices;
    uint32_t tier_count;
    uint32_t slice_count;
} gpu_view;

/* Two cells, that bound a stretch of a batch's nodes or edges. */
typedef struct gpu_range {
    const int64_t *begin;
    const int64_t *end;
} gpu_range;

/* Maps global ids to local ones. It starts with every bit set. A mark is a local id, or else
 * GPU_UNNUMBERED plus the first of the current edges that names the node. */
typedef struct gpu_labels {
    uint32_t *marks;
    uint64_t *keys; /* NULL: a cell per global id. Else 2^hash_bits, at most half of them used */
    int32_t hash_bits;
    int64_t *nodes; /* global ids by local id */
} gpu_labels;

#define GPU_UNNUMBERED (UINT32_C(1) << 31)

typedef struct add_roots_arguments {
    const int64_t *roots;
    int64_t count;
    gpu_labels labels;
    int64_t *node_count;
} add_roots_arguments;

typedef struct found_list {
    int64_t first; /* of the allowed entries, in its tier's columns */
    int64_t length;
    int64_t origin;
    weight_span weights;
    int32_t tier;
    uint32_t drawn_before; /* by the earlier lists of its tile */
} found_list;

typedef struct find_lists_arguments {
    gpu_view view;
    const int64_t *nodes;
    int64_t id_mask; /* the rest of a node's name is its root's position */
    int32_t id_bits;
    gpu_range frontier;
    int32_t fanout;
    bool replace;
    bool weighted;
    bool most_recent;
    const disjoint_root *roots; /* NULL unless the lists have times */
    found_list *lists;
    uint32_t *tiles;
} find_lists_arguments;

/* Each tile's total becomes the total before it, and *after is *before plus all of them. */
typedef struct running_total {
    uint32_t *tiles;
    const int64_t *before;
    int64_t *after;
} running_total;

/* A block for each total. */
typedef struct add_up_tiles_arguments {
    gpu_range items;
    running_total totals[2];
} add_up_tiles_arguments;

enum { FAULT_NODE_ID = 1, FAULT_EDGE_ID = 2 };

/* The edges of one hop over one edge type, before those that join a link's ends are dropped. */
typedef struct drawn_edges {
    const int64_t *count;
    uint32_t *cells; /* of each source in the labels, or GPU_DROPPED */
    uint32_t *destinations;
    int64_t *ids; /* may be NULL */
} drawn_edges;

#define GPU_DROPPED UINT32_MAX

typedef struct draw_edges_arguments {
    find_lists_arguments found;
    uint64_t stream; /* hop_stream() */
    uint32_t threads_per_list;
    uint32_t source_bytes;
    uint32_t id_bytes; /* 0 for edge ids that are positions */
    int64_t node_limit;
    int64_t edge_id_limit;
    weight_span *taken; /* by edge. With it, a list has one thread, since its picks go in turn */
    pair_set excluded;
    link_role role;
    gpu_labels labels;
    drawn_edges edges;
    int64_t *reads; /* entries per slice */
    int64_t *fault;
} draw_edges_arguments;

/* What the earlier edges of an edge's tile come to. */
typedef struct edge_rank {
    uint8_t new_nodes;
    uint8_t kept_edges;
} edge_rank;

typedef struct mark_new_nodes_arguments {
    gpu_labels labels;
    drawn_edges edges;
    edge_rank *ranks;
    running_total new_nodes;
    running_total kept_edges;
} mark_new_nodes_arguments;

typedef struct number_nodes_arguments {
    mark_new_nodes_arguments marked;
    int64_t *sources;
    uint32_t *destinations;
    int64_t *ids;
} number_nodes_arguments;

typedef struct split_ids_from_roots_arguments {
    int64_t *nodes;
    const int64_t *count;
    int32_t id_bits;
    const disjoint_root *roots;
    int64_t *groups;
} split_ids_from_roots_arguments;

typedef struct append_destinations_arguments {
    const uint32_t *destinations;
    const int64_t *edge_count;
    int64_t *edge_index;
} append_destinations_arguments;

/* Finds each row's address. A row in no tier gets the next place in `staged`, and its id goes to
 * the same place in `missed`, for the host to bring it. An id out of range gets NULL. */
typedef struct locate_rows_arguments {
    gpu_view view;
    const int64_t *ids;
    const int64_t *count_cell; /* NULL: `count` is it */
    int64_t count;
    int64_t id_limit;
    int64_t row_bytes;
    const char **addresses;
    int64_t *missed;
    const char *staged;
    int64_t *reads; /* rows per slice */
    int64_t *miss_count;
    int64_t *fault;
} locate_rows_arguments;

typedef struct gather_rows_arguments {
    const char *const *addresses;
    int64_t count;
    int64_t row_bytes;
    char *out;
    uint32_t unit_bytes;  /* of a store: it divides `out` and `row_bytes` */
    uint32_t word_bytes;  /* of a load: GPU_WORD_BYTES, or else a whole row */
    uint32_t start_bytes; /* a row's loads start at the multiple of this at or before it */
    uint32_t lane_shift;  /* a row has 2^lane_shift threads */
} gather_rows_arguments;

/* A team of threads folds one span of one list's columns: see teams.cuh. */
typedef struct fold_arguments {
    fold_job job;
    uint32_t spans;
    int32_t span_width;
    int32_t first_span;
    int32_t columns_missing; /* from the start of the first */
    uint32_t lane_shift;     /* a team has 2^lane_shift threads, and at least GPU_ROWS_AT_ONCE */
    bool is_wide;            /* every span of every row is made of aligned packs */
} fold_arguments;

typedef fold_arguments fold_sum_arguments, fold_max_arguments, fold_to_winners_arguments,
    fold_attend_arguments, fold_to_destination_scores_arguments, fold_to_sources_arguments;

#endif
