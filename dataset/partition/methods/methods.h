/* Deciding which part owns each node: few edges between parts, and even loads. */
#ifndef PERCH_DATASET_PARTITION_METHODS_METHODS_H
#define PERCH_DATASET_PARTITION_METHODS_METHODS_H

#include "dataset/format/dataset.h"

/* What a node adds to its part: itself, the entries of its lists, and whether it is trained on. */
enum { LOAD_NODES, LOAD_EDGES, LOAD_TRAIN, LOADS };

typedef struct graph_visitor {
    void *context;

    /* Called any number of times for a node, with neighbours `first + ids[i]`. */
    void (*neighbours)(void *context, int64_t node, int64_t first, const int64_t *ids,
                       int64_t count);

    /* Then called once. */
    void (*node)(void *context, int64_t node, const int64_t loads[LOADS]);
} graph_visitor;

/* A graph that need not be in memory, with its types merged into one range of ids. If u is a
 * neighbour of v, then v is one of u. Neighbours may repeat, and a node may be its own. */
typedef struct walked_graph {
    int64_t totals[LOADS];
    int64_t neighbours; /* that one walk gives */

    /* Visits the nodes in ascending order. `task` names its progress. */
    perch_status (*walk)(void *context, const graph_visitor *visitor, const char *task,
                         perch_error *err);
    void *context;
} walked_graph;

typedef struct partition_request {
    const walked_graph *graph;
    size_t parts;
    bool balances[LOADS]; /* at least one, and none whose total is 0 */
    uint64_t seed;
    const perch_observer *observer;
} partition_request;

/* Each method fills `owners`, a byte per node, as a function of the order alone. */

/* Needs no other memory. */
perch_status partition_by_streaming(const partition_request *request, uint8_t *owners,
                                    perch_error *err);

/* Whether METIS's integers can number the graph, and an estimate of the memory that it takes. */
bool metis_can_index(const walked_graph *graph);
uint64_t metis_bytes(const walked_graph *graph);

/* PERCH_EBUDGET or PERCH_ENOMEM: it took more than `memory`, or more than there is. */
perch_status partition_by_metis(const partition_request *request, uint64_t memory, uint8_t *owners,
                                perch_error *err);

typedef struct partition_quality {
    bool is_balanced;
    int64_t cut; /* neighbours in another part, over all nodes */
} partition_quality;

/* Moves nodes as the streaming method does, but only if a load is far from even. */
perch_status partition_rebalance(const partition_request *request, uint8_t *owners,
                                 partition_quality *quality, perch_error *err);

#endif
