/* Sorting an edge list into neighbour lists, in little memory whatever its size. */
#ifndef PERCH_DATASET_FORMAT_LISTS_H
#define PERCH_DATASET_FORMAT_LISTS_H

#include "dataset/format/builder.h"

typedef struct list_request {
    matrix edges;                 /* [E, 2]: source, destination */
    int64_t withheld_count;       /* the last so many get ids, and are in no list */
    const char *count_origins[2]; /* why each end has as many nodes as it has, for messages */
    bool undirected;
    bool reverse_all; /* with that: even the edges that have a reverse already */
} list_request;

/* Adds the edge type that `edges` names and orients, and its mirror if the request is undirected
 * and the ends differ in type. A failure adds neither. */
perch_status relation_add(dataset_builder *work, edge_type edges, list_request request,
                          perch_error *err);

/* A step of that: the counts, offsets, sources and ids of `edges`. A mirror's destinations are the
 * first column. A scratch file takes up to 12 bytes per entry for a while. */
perch_status lists_build(dataset_builder *output, const list_request *request, edge_type *edges,
                         perch_error *err);

#endif
