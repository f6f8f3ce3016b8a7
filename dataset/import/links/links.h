/* Splits of edges that a source gives as pairs of nodes, as link-prediction benchmarks do. */
#ifndef PERCH_DATASET_IMPORT_LINKS_LINKS_H
#define PERCH_DATASET_IMPORT_LINKS_LINKS_H

#include "dataset/import/links/pairs.h"

/* Makes train, valid and test of `sets`, if the source's splits are wanted, and an edge table of
 * their labels. A link that is not an edge of the graph is withheld. This holds 40 bytes per link
 * in memory. */
perch_status add_link_sets(import_source *source, found_type *edges,
                           const link_set sets[USUAL_SPLITS], perch_error *err);

#endif
