/* Datasets: a folder in perch's format, or the caller's own arrays wrapped as one.
 *
 * Nodes and edges have types. Wherever a type is asked for, NULL names the only one; when adding,
 * NULL stands for "node" or "edge". Tables and splits belong to a type of either kind, so no two
 * types share a name, and there NULL names the only node type. Building a dataset is for one
 * thread; once a runtime has opened it, it no longer changes and any thread may query it. */
#ifndef PERCH_DATASET_H
#define PERCH_DATASET_H

#include <perch/array.h>

typedef struct perch_dataset perch_dataset;

/* Opens a folder. Checks the manifest, and every file's header and length. A file's checksum is
 * checked by the first call that uses it. PERCH_EFORMAT, from any such call: the file is damaged,
 * or has changed since this one. */
PERCH_API perch_status perch_dataset_open(const char *path, perch_dataset **out, perch_error *err);

/* For a handler of SIGBUS, such as that of perch/signals.h. True if `address` is in a dataset's
 * file that has been truncated or cannot be read: the handler should then return, and whatever uses
 * the file fails. */
PERCH_API bool perch_recover_bus_error(const void *address);

/* Makes an empty dataset for the perch_dataset_add_* calls. Names are always copied. An array that
 * is said to be borrowed must stay valid and unchanged until the dataset and every runtime on it
 * are closed. A failed add leaves the dataset as it was. */
PERCH_API perch_status perch_dataset_create(perch_dataset **out, perch_error *err);

/* Has later calls of perch_dataset_add_edges report their progress, and lets them be cancelled. The
 * observer is copied. NULL undoes it. */
PERCH_API perch_status perch_dataset_observe(perch_dataset *dataset, const perch_observer *observer,
                                             perch_error *err);

PERCH_API perch_status perch_dataset_add_nodes(perch_dataset *dataset, const char *type,
                                               int64_t count, perch_error *err);

typedef struct perch_relation {
    const char *type; /* the edge type */
    const char *from; /* the node type of the sources */
    const char *to;   /* the node type of the destinations */
} perch_relation;

/* Adds edges from an integer array of shape [2, E]: sources, then destinations. The array is
 * sorted into a copy and not kept. `relation` may be NULL for a plain graph. `undirected` adds a
 * reverse to each edge that has none; across two node types, all of them, as the type "rev_TYPE".
 * A reverse shares its original's id, tables and splits.
 * PERCH_ERANGE: an edge names a node that does not exist; the message gives its position. */
PERCH_API perch_status perch_dataset_add_edges(perch_dataset *dataset,
                                               const perch_relation *relation,
                                               const perch_array *edge_index, bool undirected,
                                               perch_error *err);

/* Adds edges that are already grouped by destination: node v's in-neighbours are
 * sources[offsets[v] .. offsets[v + 1]), and an edge's id is its position in `sources`.
 * `offsets` is int64 and `sources` a 32- or 64-bit integer. Both are checked, then borrowed. */
PERCH_API perch_status perch_dataset_add_csc(perch_dataset *dataset, const perch_relation *relation,
                                             const perch_array *offsets, const perch_array *sources,
                                             perch_error *err);

/* Adds a table with one row per node or edge of `type`. `rows` is borrowed. */
PERCH_API perch_status perch_dataset_add_table(perch_dataset *dataset, const char *type,
                                               const char *name, const perch_array *rows,
                                               perch_error *err);

/* For a job in a group: adds a node table of which each rank supplies a range. The ranges follow
 * one another in order of rank, and must come to the type's count; a rank's may be empty, and is
 * the same for all of a type's tables. `rows` is borrowed. */
PERCH_API perch_status perch_dataset_add_range(perch_dataset *dataset, const char *type,
                                               const char *name, const perch_array *rows,
                                               perch_error *err);

/* Adds a named list of nodes or edges, such as "train". `ids` is int64, or for edges also u32; it
 * is checked, then borrowed. */
PERCH_API perch_status perch_dataset_add_split(perch_dataset *dataset, const char *type,
                                               const char *name, const perch_array *ids,
                                               perch_error *err);

/* The split that import makes of an array called `name`, such as "val_mask" or "idx_train":
 * "train", "valid", "test", or else NULL. `is_mask`, which may be NULL, is told whether the name
 * says so. */
PERCH_API const char *perch_usual_split(const char *name, bool *is_mask);

PERCH_API perch_status perch_dataset_node_count(const perch_dataset *dataset, const char *type,
                                                int64_t *count, perch_error *err);

/* Gives a table's dtype and shape. `data` is NULL: read rows with perch_gather. */
PERCH_API perch_status perch_dataset_table(const perch_dataset *dataset, const char *type,
                                           const char *name, perch_array *out, perch_error *err);

/* Gives a split's ids, which stay valid while the dataset is open: int64 for nodes, and u32 or
 * int64 for edges. PERCH_EINVAL: there is no such split. PERCH_ERANGE: it is damaged. */
PERCH_API perch_status perch_dataset_split(const perch_dataset *dataset, const char *type,
                                           const char *name, perch_array *out, perch_error *err);

/* Writes the in-degree of each of `nodes` in an edge type. It needs no other rank.
 * PERCH_ERANGE: there is no such node. */
PERCH_API perch_status perch_dataset_degrees(const perch_dataset *dataset, const char *type,
                                             const int64_t *nodes, int64_t count, int64_t *out,
                                             perch_error *err);

/* A node's id in the files that it was imported from. */
typedef struct perch_original {
    int64_t number;
    const char *text; /* NULL if the id is `number` */
} perch_original;

/* Gives a node's original id, which is its own unless the import numbered the nodes. A text stays
 * valid while the dataset is open. PERCH_ERANGE: there is no such node. */
PERCH_API perch_status perch_dataset_original_id(const perch_dataset *dataset, const char *type,
                                                 int64_t node, perch_original *out,
                                                 perch_error *err);

/* The reverse. An integer id may be given as a number or as its digits.
 * PERCH_ERANGE: no node had that id. */
PERCH_API perch_status perch_dataset_find_node(const perch_dataset *dataset, const char *type,
                                               const perch_original *id, int64_t *node,
                                               perch_error *err);

/* Gives the text that a number in a node table stands for, valid while the dataset is open; or NULL
 * if the table was not imported from text labels. PERCH_ERANGE: it was, and has no such class. */
PERCH_API perch_status perch_dataset_class_name(const perch_dataset *dataset, const char *type,
                                                const char *table, int64_t label, const char **name,
                                                perch_error *err);

/* Describes the dataset as JSON: `nodes`, `edges`, `tables`, `splits`, the types, and for a folder
 * a `fingerprint` of its contents. Free `*json` with perch_free. */
PERCH_API perch_status perch_dataset_describe(const perch_dataset *dataset, char **json,
                                              perch_error *err);

/* Gives up the handle; runtimes on the dataset keep it alive. NULL is allowed. */
PERCH_API void perch_dataset_close(perch_dataset *dataset);

#endif
