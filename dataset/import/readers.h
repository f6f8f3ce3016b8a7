/* The readers of each kind of source, and what they share. */
#ifndef PERCH_DATASET_IMPORT_READERS_H
#define PERCH_DATASET_IMPORT_READERS_H

#include "dataset/import/source.h"

perch_status read_npy(draft *work, const char *path, matrix *out, perch_error *err);

/* Each adds arrays to `found` as tables, under the names of their files. */
perch_status read_npy_folder(draft *work, const char *path, array_set *found, perch_error *err);
perch_status read_npz(draft *work, const char *path, array_set *found, perch_error *err);

/* Reads "source,destination" lines into a [2, E] array. */
perch_status read_numbered_edges(draft *work, const char *path, matrix *out, perch_error *err);

/* Maps the aliases that other libraries use to one name. */
const char *usual_name(const char *name);

/* Tells a split from a table by a name such as train_idx or val_mask, and gives it its own name. */
perch_status settle_use(arena *pool, found_array *array, perch_error *err);

/* Raises `*largest` to the largest id at an end of the edges in an [E, 2] array. */
enum { SOURCES, DESTINATIONS, BOTH_ENDS };
perch_status raise_to_largest(const matrix *ids, int end, const perch_observer *observer,
                              int64_t *largest, perch_error *err);

/* Makes one node type and one edge type of arrays named edge_index, x, y, train_idx and so on. */
perch_status survey_arrays(import_source *source, const array_set *found, perch_error *err);

perch_status read_ogb(import_source *source, const char *path, perch_error *err);
perch_status read_graphbolt(import_source *source, const char *metadata, perch_error *err);

/* Finds the JSON file that makes `folder` one of DGL's partition folders, or gives NULL. */
perch_status find_dgl_book(const import_source *source, const char *folder, const char **out,
                           perch_error *err);
perch_status read_dgl(import_source *source, const char *book, perch_error *err);

#endif
