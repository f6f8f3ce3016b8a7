/* A dataset as the one undirected graph that a partitioner walks. */
#ifndef PERCH_DATASET_PARTITION_MERGED_GRAPH_H
#define PERCH_DATASET_PARTITION_MERGED_GRAPH_H

#include "base/pages.h"
#include "dataset/format/builder.h"
#include "dataset/partition/methods/methods.h"

typedef struct merged_graph {
    walked_graph graph;
    dataset_builder *work;
    const perch_dataset *dataset;
    int64_t *firsts;             /* by node type: the merged id of its node 0 */
    bool *is_one_way;            /* by edge type: no type holds its edges in the other direction */
    edge_type *transposed;       /* by edge type; named for those, once the graph is completed */
    struct list_reader *readers; /* room to read every type in both directions */
    buffer is_train;             /* a bitset of merged ids */
} merged_graph;

/* Finds the graph's size, which takes a pass over the lists. End it whatever the result, and
 * before the builder. */
perch_status merged_measure(merged_graph *out, dataset_builder *work, const perch_dataset *dataset,
                            perch_error *err);

/* What it holds while it is walked, and the least that merged_complete takes beside that. */
uint64_t merged_held_bytes(const merged_graph *self);
uint64_t merged_completing_bytes(const merged_graph *self);

/* Makes it ready to be walked. */
perch_status merged_complete(merged_graph *self, uint64_t memory, perch_error *err);

void merged_end(merged_graph *self);

#endif
