/* DGL's two binary files, as save_tensors and save_graphs write them.
 *
 * A file is given as a matrix of u8, in memory or on disk. Only its headers are read: each array
 * comes back as a view of the same bytes that lies wholly within them, and is not aligned. What the
 * arrays hold is for the caller to check. */
#ifndef PERCH_DATASET_IMPORT_READERS_DGL_CONTAINER_H
#define PERCH_DATASET_IMPORT_READERS_DGL_CONTAINER_H

#include "dataset/import/source/source.h"

/* The values are the bits that DGL gives the forms. */
typedef enum dgl_form { DGL_COO = 1, DGL_CSR = 2, DGL_CSC = 4 } dgl_form;

/* A graph of one node type and one edge type, as every part is. Its three arrays are vectors. */
typedef struct dgl_graph {
    int64_t node_count;
    dgl_form form; /* the first that was saved */
    matrix major;  /* COO: the sources. Else where each node's list starts, and the last ends */
    matrix minor;  /* COO: the destinations. Else the lists. An entry per edge either way */
    matrix places; /* each entry's place in `edge_data`; empty if that is its own */
    array_set node_data;
    array_set edge_data;
} dgl_graph;

perch_status dgl_parse_tensors(arena *pool, const matrix *file, array_set *out, perch_error *err);
perch_status dgl_parse_graph(arena *pool, const matrix *file, dgl_graph *out, perch_error *err);

#endif
