/* Once every file is read: numbering a type's ids, and putting its rows in that order. */
#ifndef PERCH_DATASET_IMPORT_SCHEMA_FINISH_H
#define PERCH_DATASET_IMPORT_SCHEMA_FINISH_H

#include "dataset/import/schema/schema.h"

perch_status finish_nodes(schema *files, schema_type *nodes, perch_error *err);

/* Comes after finish_nodes of both its ends. */
perch_status finish_edges(schema *files, schema_type *edges, perch_error *err);

/* Adds the reverses that a column of directions asks for. Comes once the ends are numbered. */
perch_status directions_apply(schema *files, schema_type *edges, perch_error *err);

/* Refuses types whose times cannot be in one unit. */
perch_status check_time_units(const schema *files, perch_error *err);

#endif
