/* Files that each hold a whole array, and the graph that the names of such arrays describe. */
#ifndef PERCH_DATASET_IMPORT_ARRAYS_ARRAYS_H
#define PERCH_DATASET_IMPORT_ARRAYS_ARRAYS_H

#include "dataset/import/source/source.h"

perch_status read_npy(dataset_builder *work, const char *path, matrix *out, perch_error *err);

/* Each adds arrays to `found` as tables, under the names of their files. */
perch_status read_npy_folder(dataset_builder *work, const char *path, array_set *found,
                             perch_error *err);
perch_status read_npz(dataset_builder *work, const char *path, array_set *found, perch_error *err);

/* Maps the aliases that other libraries use to one name. */
const char *usual_name(const char *name);

/* Tells a split from a table by a name such as train_idx or val_mask, and gives it its own name. */
perch_status classify_array(arena *pool, found_array *array, perch_error *err);

/* Raises `*largest` to the largest id at an end of the edges in an [E, 2] array. */
enum { SOURCES, DESTINATIONS, BOTH_ENDS };
perch_status raise_to_largest(const matrix *ids, int end, const perch_observer *observer,
                              int64_t *largest, perch_error *err);

/* Makes one node type and one edge type of arrays named edge_index, x, y, train_idx and so on. */
perch_status add_plain_graph(import_source *source, const array_set *found, perch_error *err);

#endif
