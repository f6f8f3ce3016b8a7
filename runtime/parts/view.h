/* A dataset as one rank has it for one job: a copy of its description, in which each divided array
 * leads to the slices that are here and to the ranks that have the rest. */
#ifndef PERCH_RUNTIME_PARTS_VIEW_H
#define PERCH_RUNTIME_PARTS_VIEW_H

#include "runtime/parts/dist_array.h"

/* It points into itself, so it must not move. A zeroed one may be closed. */
typedef struct parts_view {
    arena pool;
    perch_dataset view; /* borrows the dataset's whole arrays */
    part_ranks parts;
    owner_map
        *owner_maps;    /* as dataset_owner_at numbers the types; `owners` is NULL until needed */
    list_index *lists;  /* by edge type: the dataset's, and then those derived from them */
    dist_array *arrays; /* by key */
    size_t array_count;
    size_t most_arrays;
} parts_view;

bool dataset_is_divided(const perch_dataset *dataset);

/* A collective. Opens the held parts' node tables and lists. */
perch_status parts_view_open(parts_view *out, const perch_dataset *dataset, cluster *peers,
                             perch_error *err);
void parts_view_close(parts_view *self);

/* An edge type's owner map takes a pass over all of its edges, so its tables are opened only on
 * demand.
 */
perch_status parts_view_open_edges(parts_view *self, size_t relation, perch_error *err);

/* Makes `array` a divided one, whose slices the caller then writes, and which parts_view_publish
 * opens to readers. Every rank must add the same arrays in the same order. */
perch_status parts_view_add(parts_view *self, stored_array *array, const owner_map *index,
                            const list_index *lists, perch_error *err);
perch_status parts_view_publish(const stored_array *array, perch_error *err);

/* The memory that its owner maps and indexes take, were what it holds dealt over `ranks`. */
uint64_t parts_view_bytes(const parts_view *self, size_t ranks);
void parts_view_release_pages(const parts_view *self);

/* A held part's lists as an edge type of their own, in which every other node has none. */
typedef struct part_lists {
    edge_type edges;
    buffer offsets; /* for the caller to free */
} part_lists;

perch_status lists_of_part(part_lists *out, const edge_type *whole, size_t held, perch_error *err);

#endif
