/* What follows the reading of files: settling what they leave open, and numbering the ids. */
#ifndef PERCH_DATASET_IMPORT_SCHEMA_FINISH_H
#define PERCH_DATASET_IMPORT_SCHEMA_FINISH_H

#include "dataset/import/schema/schema.h"

/* Numbers a type's ids, and puts its rows in that order. */
perch_status finish_nodes(schema *files, schema_type *nodes, perch_error *err);

/* Comes after finish_nodes of both its ends. */
perch_status finish_edges(schema *files, schema_type *edges, perch_error *err);

/* Adds the reverses that a column of directions asks for. Comes once the ends are numbered. */
perch_status directions_apply(schema *files, schema_type *edges, perch_error *err);

/* Refuses types whose times cannot be in one unit. */
perch_status check_time_units(const schema *files, perch_error *err);

/* Of a type of node whose ids may be a file's rows. This comes once such files are read. */
perch_status rows_prepare(schema *files, schema_type *nodes, perch_error *err);

/* Once every file is read. */
perch_status rows_settle_first_id(schema *files, schema_type *nodes, perch_error *err);

/* Once the edges are numbered. */
perch_status rows_check_last(schema *files, schema_type *nodes, perch_error *err);

#endif
