/* Importing has two halves. A reader describes a source as node and edge types with their arrays,
 * and `assemble` makes a dataset of those. Whatever cannot be read at random, such as text or a
 * compressed array, is first copied to a scratch file. */
#ifndef PERCH_DATASET_IMPORT_SOURCE_SOURCE_H
#define PERCH_DATASET_IMPORT_SOURCE_SOURCE_H

#include "dataset/format/builder.h"

#include <perch/tools.h>

typedef enum split_code { SPLIT_TRAIN, SPLIT_VALID, SPLIT_TEST, SPLIT_NONE } split_code;
enum { USUAL_SPLITS = SPLIT_NONE };

/* "train", "valid", "test" */
extern const char *const split_names[USUAL_SPLITS];

/* Takes "val", "Training" and the like too. SPLIT_NONE if it is none of the three. */
split_code split_called(const char *name, size_t length);

typedef enum array_use {
    AS_TABLE,
    AS_LABELS, /* a table, which becomes i64 if its floats are all whole or NaN */
    AS_SPLIT_IDS,
    AS_SPLIT_MASK,
    AS_SPLIT_CODES, /* a split_code per row, which makes all three splits */
} array_use;

static inline bool is_table(array_use use)
{
    return use <= AS_LABELS;
}

typedef struct found_array {
    const char *name;
    matrix values;
    array_use use;
    bool in_nanoseconds;
} found_array;

typedef struct array_set {
    found_array *items;
    size_t count;
} array_set;

/* Original ids, or names of classes. A matrix without a path is absent. */
typedef struct found_names {
    matrix values; /* the ids; or, with `text`, where each name starts in it */
    matrix text;
} found_names;

typedef struct found_type {
    const char *name; /* of edges: the relation, until `assemble` makes it unique */
    int64_t count;
    array_set arrays;

    const char *count_origin; /* follows "there are N nodes" in a message */
    found_names originals;
    found_names classes; /* of the table y */
    uint8_t *owners;     /* each node's part, if the source has parts */

    struct found_type *from; /* NULL for a type of node */
    struct found_type *to;
    matrix pairs;              /* [count, 2] */
    int64_t withheld_count;    /* the last so many are links that the graph lacks */
    bool has_sources_in_a_row; /* the format says that its array is [2, count] */
    bool undirected;
} found_type;

/* What the `split` option asks for. */
typedef struct split_option {
    enum { ASKED_NOTHING, ASKED_NO_SPLIT, ASKED_SHARES, ASKED_BY_NAME } kind;
    double shares[USUAL_SPLITS];
} split_option;

typedef struct import_source {
    dataset_builder output;
    perch_import_options options;
    split_option split;
    found_type **types; /* an edge type comes after its ends */
    size_t type_count;
    size_t part_count;    /* 0 unless the source is partitioned */
    perch_dataset *whole; /* what the parts were cut from, whose names `output` borrows */
} import_source;

static inline arena *source_pool(const import_source *source)
{
    return &source->output.dataset->pool;
}

/* Whether the source's own splits are wanted. */
static inline bool source_keeps_splits(const import_source *source)
{
    return source->split.kind == ASKED_NOTHING || source->split.kind == ASKED_BY_NAME;
}

perch_status source_join(const import_source *source, const char *folder, const char *name,
                         const char **out, perch_error *err);

perch_status source_add_nodes(import_source *source, const char *name, found_type **out,
                              perch_error *err);
perch_status source_add_edges(import_source *source, const char *from, const char *relation,
                              const char *to, found_type **out, perch_error *err);
perch_status source_nodes(const import_source *source, const char *name, found_type **out,
                          perch_error *err);

/* The edge type with these three names, or NULL. */
found_type *source_edges(const import_source *source, const char *from, const char *relation,
                         const char *to);

/* Cuts "FROM<mark>RELATION<mark>TO" in three. Gives NULLs if `text` is not of that form. */
perch_status cut_triple(arena *pool, const char *text, const char *mark, const char *out[3],
                        perch_error *err);

/* Refuses a second table, or a second split, of one name. */
perch_status arrays_add(arena *pool, array_set *set, found_array array, perch_error *err);
const matrix *arrays_table(const array_set *set, const char *name);

/* Gives an edge type its [2, E] or [E, 2] array. */
perch_status edges_set(const import_source *source, found_type *edges, const matrix *index,
                       perch_error *err);

/* An edge type's times, or NULL. */
const matrix *times_of(const found_type *type);

/* In any letter case, and whether or not ".gz" follows. */
bool has_extension(const char *path, const char *extension);

/* The one number in an array such as num_nodes. */
perch_status read_count(const matrix *values, int64_t *count, perch_error *err);
perch_status check_edge_count(const found_type *edges, const matrix *stated, perch_error *err);

#endif
