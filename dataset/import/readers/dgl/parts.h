/* Joining what the parts of a DGL partition folder own into the arrays of one whole graph. */
#ifndef PERCH_DATASET_IMPORT_READERS_DGL_PARTS_H
#define PERCH_DATASET_IMPORT_READERS_DGL_PARTS_H

#include "base/pages.h"
#include "dataset/import/readers/dgl/container.h"
#include "dataset/import/readers/dgl/metadata.h"

/* Gives the sources and the destinations, unchecked, in the order of the edges' data. COO is left
 * where it lies; CSR and CSC have another order, and are expanded into `room`. */
perch_status dgl_graph_ends(const dgl_graph *graph, const perch_observer *observer, buffer *room,
                            matrix ends[2], perch_error *err);

/* Appends a part's own edges to `pairs`, which has a writer of i64 per edge type. */
perch_status dgl_append_edges(const dataset_builder *output, const dgl_metadata *metadata,
                              size_t part, const dgl_graph *graph, array_writer *pairs,
                              perch_error *err);

/* One of DGL's features, as far as the parts so far go. */
typedef struct dgl_feature {
    const char *key; /* "TYPE/NAME" */
    size_t type;
    array_writer rows;
} dgl_feature;

typedef struct dgl_features {
    const dgl_numbering *ids;
    dgl_feature *items;
    size_t count;
} dgl_features;

/* Appends the arrays of a part's file of features, which is at `path`. */
perch_status dgl_append_features(dataset_builder *work, dgl_features *features, size_t part,
                                 const array_set *arrays, const char *path, perch_error *err);

/* Gives each to its type, as a table or a split. */
perch_status dgl_finish_features(const import_source *source, dgl_features *features,
                                 perch_error *err);

#endif
