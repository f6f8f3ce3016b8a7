/* Splits of edges that a source gives as pairs of nodes, as link-prediction benchmarks do. */
#ifndef PERCH_DATASET_IMPORT_LINKS_LINKS_H
#define PERCH_DATASET_IMPORT_LINKS_LINKS_H

#include "dataset/import/source/source.h"

#define LINK_LABELS "labels"

/* A matrix without a path is absent. */
typedef struct link_set {
    matrix ends[2]; /* one [n, 2] array, or two of [n] */
    matrix labels;
    array_set tables; /* rows for edge tables, by the tables' names with or without "edge_" */
    bool is_ranked; /* its links are grouped in queries, in which those labelled 0 are the rivals */
    bool is_withheld; /* the source is known to keep these links out of its graph */
} link_set;

/* Makes train, valid and test of `sets`, if the source's splits are wanted, and an edge table of
 * their labels. A link that is not an edge of the graph is withheld. This holds 40 bytes per link
 * in memory. */
perch_status add_link_sets(import_source *source, found_type *edges,
                           const link_set sets[USUAL_SPLITS], perch_error *err);

#endif
