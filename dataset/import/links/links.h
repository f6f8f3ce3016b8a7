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

/* The rest serves that, while the links are being told from the graph's edges. */
enum { LINKS_AT_A_TIME = 2048, UNMATCHED = -1 };

typedef struct link_pair {
    int64_t ends[2];
    int64_t row; /* of its set */
    int64_t id;
    int split;
    bool is_zero; /* its label */
} link_pair;

typedef enum zero_reading { ZERO_UNKNOWN, ZERO_IS_NEGATIVE, ZERO_IS_VALUE } zero_reading;

typedef struct link_pairs {
    import_source *source;
    found_type *edges;
    const link_set *sets;
    link_pair *items; /* in order of split and row */
    int64_t count;

    zero_reading zeros;
    int64_t zero_count;
    bool is_graded; /* some label is neither 0 nor 1 */
} link_pairs;

/* Gives each link the id of an edge that joins its ends and that no earlier link took, or else
 * UNMATCHED. */
perch_status links_match(link_pairs *links, perch_error *err);

/* Unmatches the later links that only recur: their edges are history, and not they. */
void links_spare_history(link_pairs *links);

/* Sets `zeros` if the source or the options say what a label of 0 means. */
perch_status zeros_as_declared(link_pairs *links, perch_error *err);

/* Otherwise tells it from the matched links, or refuses. */
perch_status zeros_by_evidence(link_pairs *links, perch_error *err);

/* Adds the labels to the edge tables, unless all that they say is which links exist. */
perch_status links_keep_labels(const link_pairs *links, perch_error *err);

#endif
