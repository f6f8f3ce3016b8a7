/* A file without ids gives its rows to the nodes in order. A row too many or too few, or ids that
 * count from 1, would give every row to the wrong node, so each must be ruled out. */
#ifndef PERCH_DATASET_IMPORT_SCHEMA_ROWS_H
#define PERCH_DATASET_IMPORT_SCHEMA_ROWS_H

#include "dataset/import/schema/schema.h"

/* Each takes a type of node. This comes once its files without ids are read. */
perch_status rows_prepare(schema *files, schema_type *nodes, perch_error *err);

/* Once every file is read. */
perch_status rows_settle_first_id(schema *files, schema_type *nodes, perch_error *err);

/* Once the edges are numbered. */
perch_status rows_check_last(schema *files, schema_type *nodes, perch_error *err);

#endif
