/* What OGB's plain and typed layouts share. */
#ifndef PERCH_DATASET_IMPORT_READERS_OGB_OGB_H
#define PERCH_DATASET_IMPORT_READERS_OGB_OGB_H

#include "dataset/import/arrays/arrays.h"

/* Adds the arrays of a folder's CSV and .npz files. A CSV file's array is named after it, as
 * "node-feat.csv.gz" gives "node_feat", and then `suffix`. */
perch_status ogb_read_folder(import_source *source, const char *folder, const char *suffix,
                             array_set *found, perch_error *err);

/* Tells whether raw/ holds a typed graph, and reads it if so. `scheme` is NULL or a folder. */
perch_status ogb_read_typed(import_source *source, const char *raw, const char *scheme,
                            bool *is_typed, perch_error *err);

/* Makes a plain graph's edges undirected if OGB's loader would, and refuses if that cannot be told.
 * Tells whether `folder` is one of OGB's own datasets. */
perch_status ogb_settle_direction(import_source *source, const char *folder, found_type *edges,
                                  bool *is_published, perch_error *err);

#endif
