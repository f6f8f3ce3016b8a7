/* A dataset in memory: its description, and its arrays, which are mapped files or the caller's. */
#ifndef PERCH_DATASET_FORMAT_DATASET_H
#define PERCH_DATASET_FORMAT_DATASET_H

#include "base/arena.h"
#include "base/json.h"
#include "dataset/format/array.h"

#include <perch/dataset.h>

#include <stdatomic.h>

#define PLAIN_NODE_TYPE "node"
#define PLAIN_EDGE_TYPE "edge"
#define REVERSE_PREFIX "rev_"
#define COMMON_FOLDER "common"
#define PART_FOLDER "part-%zu"

enum { DATASET_VERSION = 1, NOT_A_REVERSE = -1, MOST_PARTS = UINT8_MAX + 1 };

/* Import packs ids into 40 bits. */
#define MOST_IDS (INT64_C(1) << 40)

typedef struct array_list {
    stored_array *items;
    size_t count;
} array_list;

#define NAME_NUMBERS "numbers"
#define NAME_STARTS "starts"
#define NAME_TEXT "text" /* bytes, with a zero after each name */

typedef struct node_type {
    const char *name;
    int64_t count;
    array_list tables;
    array_list splits;

    /* Each is empty, or holds NAME_NUMBERS, or NAME_STARTS and NAME_TEXT, in ascending order. */
    array_list originals; /* the ids in the user's files */
    array_list classes;   /* the labels that the numbers in the table y stand for */

    /* Named only in a dataset of several parts. */
    stored_array owners; /* u8: each node's part */
    stored_array halo;   /* divided: the other parts' nodes that a part's lists name, ascending */
} node_type;

/* Node v's list is entries offsets[v] .. offsets[v + 1] of `sources` and `ids`. */
typedef struct edge_type {
    const char *name;
    size_t from; /* node types */
    size_t to;
    int64_t count;    /* entries, with added reverses */
    int64_t id_count; /* edges in the user's list: the rows of an edge table */
    int64_t max_degree;
    stored_array offsets;
    stored_array sources;
    stored_array ids; /* without a name: an edge's id is its position */
    array_list tables;
    array_list splits; /* edge ids, u32 or i64 */

    /* The edge type that this one mirrors across two node types, or NOT_A_REVERSE. A mirror shares
     * its original's ids, and has no tables or splits of its own. */
    int64_t reverse_of;

    /* Named only where reverses were added within the type. Bit id % 8 of byte id / 8 is set if the
     * user's edge had source <= destination, which tells an entry from its added reverse. */
    stored_array ascending;

    /* The last ids may be links that the source kept out of its graph. They have rows in the tables
     * and places in the splits, but no list holds them or their reverses. */
    int64_t withheld_count; /* a mirror has its original's */
    stored_array withheld;  /* i64 [withheld_count, 2]: their ends. Not named in a mirror */

    /* Named only in a dataset of several parts, and not in a mirror. u8, by edge id: the part of
     * the destination of the user's edge. */
    stored_array owners;
} edge_type;

/* The dtype in which ids below `limit` are stored. */
static inline perch_dtype dtype_of_ids(int64_t limit)
{
    return limit <= UINT32_MAX ? PERCH_U32 : PERCH_I64;
}

static inline perch_array shape_of_ids(int64_t limit)
{
    return (perch_array){.dtype = dtype_of_ids(limit), .ndim = 1};
}

/* The lists hold the ids below this, and the withheld links have the rest. */
static inline int64_t listed_id_count(const edge_type *edges)
{
    return edges->id_count - edges->withheld_count;
}

struct perch_dataset {
    arena pool;
    atomic_int holders;
    atomic_bool sealed; /* a runtime depends on it */
    const char *path;   /* NULL: wrapped arrays */
    uint64_t manifest_checksum;
    bool takes_files_as_found; /* while it is accepted: their headers overrule the manifest */
    size_t part_count;
    node_type *nodes;
    size_t node_type_count;
    edge_type *edges;
    size_t edge_type_count;
    perch_observer observer; /* of the calls that add to it */
};

void dataset_retain(perch_dataset *dataset);

/* For CLEANUP. */
static inline void dataset_drop(perch_dataset **dataset)
{
    perch_dataset_close(*dataset);
}

/* As perch_dataset_open, into an empty dataset. */
perch_status dataset_open_folder(perch_dataset *dataset, const char *path, perch_error *err);

/* Steps through every array. A divided one comes once, as a whole.
 *     for (array_cursor at = {dataset}; next_array(&at);) */
typedef struct array_cursor {
    const perch_dataset *dataset;
    stored_array *array;
    size_t group;
    size_t index;
} array_cursor;

bool next_array(array_cursor *at);

/* Whether a dataset of several parts divides a table among them. Labels and times are wanted for
 * any node at any moment, and are small enough for every host to have. */
static inline bool table_is_divided(bool of_edges, const perch_array *table)
{
    return of_edges || array_width(table) > 1;
}

/* Look-ups. A NULL type is the only one. Failures suggest the right name. */
perch_status dataset_node_type(const perch_dataset *dataset, const char *type, size_t *index,
                               perch_error *err);
perch_status dataset_edge_type(const perch_dataset *dataset, const char *type, size_t *index,
                               perch_error *err);
const stored_array *array_named(const array_list *list, const char *name);

typedef enum array_role { NODE_TABLE, NODE_SPLIT, EDGE_TABLE, EDGE_SPLIT } array_role;

/* Finds "TYPE/NAME", or a "NAME" that only one type has. `*type` indexes the node types or the edge
 * types, as the role does. */
perch_status dataset_find(const perch_dataset *dataset, array_role role, const char *name,
                          size_t *type, const stored_array **out, perch_error *err);

/* What tables and splits belong to: a node type or an edge type. */
typedef struct array_owner {
    const char *name;
    bool is_edges;
    size_t index;
    int64_t rows; /* of its tables, and the limit of its splits' ids */
    array_list *tables;
    array_list *splits;
} array_owner;

/* Node types come first, then edge types. */
static inline size_t dataset_owner_count(const perch_dataset *dataset)
{
    return dataset->node_type_count + dataset->edge_type_count;
}
array_owner dataset_owner_at(const perch_dataset *dataset, size_t position);

/* Finds a type of either kind. NULL is the only node type. */
perch_status dataset_owner(const perch_dataset *dataset, const char *type, array_owner *out,
                           perch_error *err);

/* "NAME" where there is one node type, else "TYPE/NAME". */
char *dataset_label(arena *pool, const perch_dataset *dataset, size_t type, const char *name);

perch_status dataset_check_name(const char *name, perch_error *err);

/* Building. Each checks that the name is well formed and new, and copies it. */
perch_status dataset_add_node_type(perch_dataset *dataset, const char *name, int64_t count,
                                   perch_error *err);
perch_status dataset_add_edge_type(perch_dataset *dataset, const edge_type *edges,
                                   perch_error *err);
/* Names and orients the mirror of edge type `original`, and leaves its lists to the caller. */
perch_status dataset_start_reverse(perch_dataset *dataset, size_t original, edge_type *out,
                                   perch_error *err);
perch_status dataset_add_array(perch_dataset *dataset, array_list *list, const stored_array *array,
                               perch_error *err);

/* A hash of a folder's description and checksums. */
uint64_t dataset_fingerprint(const perch_dataset *dataset);

#endif
