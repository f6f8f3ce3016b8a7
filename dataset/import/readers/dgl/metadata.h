/* The JSON file of a DGL partition folder: its types, which part owns which ids, and its files. */
#ifndef PERCH_DATASET_IMPORT_READERS_DGL_METADATA_H
#define PERCH_DATASET_IMPORT_READERS_DGL_METADATA_H

#include "dataset/import/source/source.h"

/* DGL numbers all nodes together, part by part and within a part type by type, and the edges
 * likewise. It also numbers those of each type from 0, in the same order, and perch keeps that. */
typedef struct dgl_range {
    int64_t start; /* among all types */
    int64_t count;
    int64_t first; /* within the type */
} dgl_range;

/* Of the nodes, or of the edges. */
typedef struct dgl_numbering {
    bool of_edges;
    size_t type_count;
    const char **names; /* DGL's */
    found_type **types;
    dgl_range *ranges; /* [parts, types], which is ascending order */
    int64_t total;
} dgl_numbering;

typedef struct dgl_part_files {
    const char *graph;
    const char *node_features;
    const char *edge_features;
} dgl_part_files;

typedef struct dgl_metadata {
    const char *path;
    size_t part_count;
    dgl_part_files *parts;
    dgl_numbering nodes;
    dgl_numbering edges;
} dgl_metadata;

/* Also adds the types to `source`, with their counts. */
perch_status dgl_metadata_read(import_source *source, const char *path, dgl_metadata *out,
                               perch_error *err);

/* A range per type. */
static inline const dgl_range *dgl_part_ranges(const dgl_numbering *ids, size_t part)
{
    return &ids->ranges[part * ids->type_count];
}

#endif
