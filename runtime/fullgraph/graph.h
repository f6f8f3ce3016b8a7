/* The inside of a perch_graph. */
#ifndef PERCH_RUNTIME_FULLGRAPH_GRAPH_H
#define PERCH_RUNTIME_FULLGRAPH_GRAPH_H

#include "device/queue.h"
#include "runtime/fullgraph/lists.h"
#include "runtime/session/session.h"

#include <perch/graph.h>

/* What folds know of the nodes at one end of some edges, by row. Any of it may be empty. */
typedef struct row_info {
    int64_t count;
    fold_array keys;
    fold_array inverse_degrees; /* of destinations only */
    fold_array inverse_roots;   /* of the degrees; only within one node type */
} row_info;

/* The edges from one rank's nodes to this rank's. In round r those are rank - r's, and this rank
 * sends to rank + r. Round 0 has a list for every row, and later ones only for rows with edges. */
typedef struct shard {
    row_info sources;
    list_set lists;
    list_set reversed;
    bool is_reversed;
    fold_array sent; /* this rank's rows that rank + r reads */
} shard;

typedef struct relation_view {
    const char *name;
    bool is_square; /* within one node type */
    bool has_weights;
    int64_t source_rows; /* the caller's */
    int64_t destination_rows;
    row_info destinations;
    shard *shards; /* by round; only a division by nodes has more than one */
    int32_t shard_count;
} relation_view;

enum { SLOT_ROWS, SLOT_SCORES, SLOT_GRADIENT, SLOT_SCORE_GRADIENT, SLOT_ROOMS };

/* Where a peer's rows wait to be folded, and their gradient to be taken. */
typedef struct shard_slot {
    buffer rooms[SLOT_ROOMS];
    uint64_t mark; /* of its collections */
} shard_slot;

struct perch_graph {
    perch_runtime *runtime;
    arena pool;
    ledger *budget;      /* NULL for a block */
    uint64_t generation; /* tells a tape that it is of these edges */
    perch_graph_options options;
    int32_t rank; /* 0 of 1 unless it is divided */
    int32_t ranks;
    workers *threads;

    gpu *device;             /* NULL: folds run on the CPU */
    gpu_queue own_queues[2]; /* chunks take turns */
    gpu_event returned[2];   /* once a turn's result is on the host */
    gpu_queue queue;         /* that folds go to for now */
    gpu_event folded;        /* they share their room, so those in another queue wait for this */

    buffer *nodes; /* by type: this rank's, as int64 */
    int64_t *node_counts;
    relation_view *relations;
    size_t relation_count;

    shard_slot *slots;        /* 1 + prefetch of them */
    pinned_buffer chunk_room; /* on the host, and pinned only for a GPU */
    buffer fold_room;         /* where folds run */
    perch_tape *spare_tape;

    struct graph_totals {
        double opening, ordering, waiting;
        int64_t columns, layout_changes, chunks;
    } totals;
};

/* Makes a graph with threads and nothing else. Close it whatever the result. */
perch_status graph_create(perch_runtime *runtime, perch_graph **out, perch_error *err);
uint64_t graph_next_generation(void);

static inline const perch_dataset *graph_dataset(const perch_graph *graph)
{
    return graph->runtime->data.dataset;
}

/* An edge type's lists, less the edges that the job holds out. */
static inline const edge_type *graph_lists(const perch_graph *graph, size_t relation)
{
    const sampled_relation *how = &graph->runtime->sampling.relations[relation];
    return how->hides_edges ? &how->lists : &graph_dataset(graph)->edges[relation];
}

static inline mailbox *graph_mailbox(const perch_graph *graph)
{
    return &graph->runtime->serving.mail;
}

static inline int32_t rank_after(const perch_graph *graph, int32_t rounds)
{
    return (graph->rank + graph->ranks + rounds) % graph->ranks;
}

/* In node_ranks.c. */

/* Where a rank's even share of `count` things starts. */
static inline int64_t share_start(int64_t count, int64_t rank, int64_t ranks)
{
    return count * rank / ranks;
}

static inline int64_t share_size(int64_t count, int64_t rank, int64_t ranks)
{
    return share_start(count, rank + 1, ranks) - share_start(count, rank, ranks);
}

/* Also refuses what a graph cannot be opened with. */
perch_status check_division(const perch_dataset *dataset, const perch_graph_options *options,
                            int32_t ranks, perch_error *err);

/* Fills `out` with a uint16_t for each of the type's nodes. */
perch_status assign_nodes(const perch_dataset *dataset, size_t type, perch_division division,
                          int32_t ranks, buffer *out, perch_error *err);

/* In load.c and shards.c. */

/* Reads the lists of `nodes`, or with NULL of all, as lists without targets whose entries are ids.
 */
perch_status load_lists(perch_graph *graph, size_t relation, const int64_t *nodes, int64_t count,
                        list_set *out, perch_error *err);

/* Loads an edge type, and cuts it into shards. The ranks then tell one another what they read. */
perch_status shards_make(perch_graph *graph, size_t relation, perch_error *err);
perch_status shards_exchange_ids(perch_graph *graph, relation_view *edges, perch_error *err);

perch_status shards_reverse(perch_graph *graph, relation_view *edges, perch_error *err);

/* In executor.c, which runs folds on the graph's threads or on its GPU. */

/* Takes the device that the options name. Close it whatever the result. */
perch_status executor_open(perch_graph *graph, perch_error *err);
void executor_close(perch_graph *graph);

/* Frees the room for chunks and for the rows between hops. */
void executor_free_rooms(perch_graph *graph);

/* An empty buffer there. */
buffer executor_buffer(const perch_graph *graph);

/* Makes finished arrays readable there. */
perch_status executor_adopt_lists(perch_graph *graph, list_set *lists, perch_error *err);
perch_status executor_adopt_info(perch_graph *graph, row_info *info, perch_error *err);

/* These have only been queued when they return, if it is a GPU. The first sets the job's lists. */
perch_status executor_run(perch_graph *graph, fold_job job, const list_set *lists,
                          perch_error *err);
perch_status executor_clear(perch_graph *graph, float *values, int64_t count, perch_error *err);

/* On a GPU, the folds between these two go to `queue`, after all earlier ones in any queue. */
perch_status executor_begin(perch_graph *graph, gpu_queue queue, perch_error *err);
perch_status executor_end(perch_graph *graph, perch_error *err);

/* window_copy on the graph's threads. */
perch_status executor_copy(perch_graph *graph, row_window to, row_window from, bool adds,
                           perch_error *err);

#endif
