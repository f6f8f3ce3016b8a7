/* A graph that lies in the user's own tables, which need not number their nodes from 0. A reader
 * says what each file or column is, and schema_load does the rest. */
#ifndef PERCH_DATASET_IMPORT_SCHEMA_SCHEMA_H
#define PERCH_DATASET_IMPORT_SCHEMA_SCHEMA_H

#include "dataset/import/convert/fields.h"

typedef enum input_kind {
    INPUT_ENDS, /* an edge type's sources and destinations */
    INPUT_FEATURES,
    INPUT_LABELS,
    INPUT_TABLE,
    INPUT_TIME,
    INPUT_WEIGHT,
    INPUT_EACH_COLUMN, /* a table for each of its columns */
    INPUT_DIRECTIONS,  /* a column that says which edges are undirected */
    INPUT_SPLIT_NAMES, /* a column that says train, valid or test */
    INPUT_SPLIT_IDS,
    INPUT_SPLIT_MASK,
} input_kind;

/* What one file, or some of its columns, gives to a type. A NULL column is to be worked out. */
typedef struct schema_input {
    input_kind kind;
    const char *name; /* of the table or split that it becomes */
    const char *path;
    const char *columns;     /* of INPUT_ENDS, the source */
    const char *destination; /* of INPUT_ENDS */
    const char *id;          /* "none": the first column is not one */
    header_rule header;
    const char *place; /* where a schema would say more of the file; see offer */

    /* Set by reading. */
    const char *file; /* the same for every path to one file */
    bool is_read;
    bool may_have_header;  /* see text_table */
    int64_t gap_line;      /* of an empty row that may be a node, or 0 */
    bool is_in_seconds;    /* of times: they were dates, or had a unit */
    int64_t two_way_count; /* of INPUT_DIRECTIONS */
    matrix values;
    size_t column; /* the first that it took */
    date_order order;
    struct file_keys *keys; /* NULL if its rows are in the order of the nodes or edges */
} schema_input;

/* The ids that a file has a row for, or an edge file's ends. */
typedef struct file_keys {
    array_writer handles;
    const char *guess; /* the column's title, if nothing but its look made it the ids */
    int64_t new_ids;   /* that no earlier file had */
    bool is_translated;
    bool is_in_order;
    bool lacks_an_extreme; /* the first node or the last has no row */
} file_keys;

typedef enum first_id { FIRST_ID_UNKNOWN, FIRST_ID_ZERO, FIRST_ID_ONE } first_id;

typedef struct schema_type {
    found_type *found;
    const char *place; /* where a schema describes it, or would; see offer */
    bool has_keys;     /* it is in a YAML schema */
    schema_input **inputs;
    size_t input_count;
    time_unit unit;
    struct schema_type *ends[2]; /* of an edge type */

    /* Of a node type. */
    id_set ids;
    id_set classes;
    const char *no_label; /* NULL, or the texts that mean none, between commas */
    first_id first_id;    /* of the first row, if its ids are rows */
    bool has_first_id_key;
    bool is_counted_by_rows;    /* of a file without ids */
    const char *past_last_path; /* the first file with the id `ids.rows`, or NULL */
    int64_t past_last_line;
} schema_type;

typedef struct schema {
    import_source *source;
    schema_type **types;
    size_t type_count;
    const char *folder;    /* of a YAML schema */
    const char *place;     /* of the types and inputs that are added next */
    bool assumes_one_type; /* nothing has said that both ends of the edges are one type */
    bool first_id_applies;
    date_order order;
    bool needs_nanoseconds;
} schema;

/* The types of a matrix that is not square, or of any two sides without names. */
#define ROW_TYPE "row"
#define COLUMN_TYPE "column"

#define PLACE_OF_FOLDER "a YAML schema of these files"

/* In the order of time_unit, from UNIT_SECONDS. Ends with NULL. */
extern const char *const time_unit_names[];

/* Takes "0" or "1". */
perch_status first_id_parse(const char *text, first_id *out, perch_error *err);

perch_status schema_add_nodes(schema *files, const char *name, schema_type **out, perch_error *err);
perch_status schema_add_edges(schema *files, const char *from, const char *relation, const char *to,
                              schema_type **out, perch_error *err);
schema_type *schema_nodes(const schema *files, const char *name);

/* Checks that the input's file exists. */
perch_status schema_add_input(schema *files, schema_type *type, schema_input input,
                              perch_error *err);

/* The type's first input of a kind, or NULL. */
schema_input *schema_input_of(const schema_type *type, input_kind kind);

/* Sets an input's path and columns from "FILE" or "FILE:COLUMNS", taken from `folder`. */
perch_status input_locate(arena *pool, const char *folder, const char *text, schema_input *input,
                          perch_error *err);

/* An input's path as a schema would have it. */
const char *path_as_written(const schema *files, const char *path);

/* Reads every file, numbers the ids, and fills in the source's types. */
perch_status schema_load(schema *files, perch_error *err);

#endif
