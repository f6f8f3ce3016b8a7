/* Reading one of a schema's files, for all the inputs that a type takes from it. */
#ifndef PERCH_DATASET_IMPORT_SCHEMA_FILES_H
#define PERCH_DATASET_IMPORT_SCHEMA_FILES_H

#include "dataset/import/schema/schema.h"

typedef struct schema_file {
    schema *files;
    schema_type *type;
    schema_input **inputs;
    size_t count;
    bool unless_keyed; /* leave it unread if it has ids, which must wait for the edges */
} schema_file;

static inline dataset_builder *output_of(const schema_file *file)
{
    return &file->files->source->output;
}

static inline const perch_observer *observer_of(const schema_file *file)
{
    return output_of(file)->observer;
}

/* Each sets the inputs' `is_read`, `values` and `keys`. */
perch_status file_read_table(schema_file *file, perch_error *err);
perch_status file_read_json(const schema_file *file, perch_error *err);

/* Reads an input's times again, as nanoseconds. */
perch_status file_reread_times(const schema_file *file, schema_input *input, perch_error *err);

bool is_text_table(const char *path);
bool has_text_table(const schema_type *type);

perch_status file_keys_create(const schema_file *file, const array_writer *handles, file_keys **out,
                              perch_error *err);

/* Gives the file's type an input for a column of directions, if there is one, and sets `*found`. */
perch_status directions_find(const schema_file *file, const text_table *table, bool *found,
                             perch_error *err);

/* What an edge list says of itself in its first lines. For most, all is zero. */
typedef struct declaration {
    bool is_market;
    bool is_konect;
    bool has_values;
    bool is_symmetric;
    bool is_bipartite;
    bool has_sizes;
    bool counts_rows; /* the last size is the number of rows of data */
    int64_t sizes[3]; /* sources, destinations, edges */
} declaration;

perch_status declaration_read(const char *path, declaration *out, perch_error *err);

/* Settles what an edge type's file declares: its nodes, whose ids count from 1, its weights and its
 * symmetry. */
perch_status declaration_apply(schema *files, schema_type *edges, perch_error *err);

/* Makes the edges undirected, as `path` says they are. */
void declare_undirected(const schema *files, schema_type *edges, const char *path);

#endif
