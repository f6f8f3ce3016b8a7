/* Reading a table's columns into scratch arrays, in one pass and in little memory. */
#ifndef PERCH_DATASET_IMPORT_CONVERT_CONVERT_H
#define PERCH_DATASET_IMPORT_CONVERT_CONVERT_H

#include "dataset/format/builder.h"
#include "dataset/import/convert/fields.h"

/* Leaves each job's array in its `out`, and what was met in its `tally`. Refuses a column that is
 * in doubt as a whole: a few texts among numeric ids, or dates whose order nothing shows. */
perch_status table_convert(dataset_builder *work, text_table *table, field_job *jobs, size_t count,
                           perch_error *err);

/* Reads every column of a file of numbers into one array. That is i64 if every cell is written as
 * an integer, and otherwise `real`, which is f32 or f64. */
perch_status read_number_table(dataset_builder *work, const char *path, perch_dtype real,
                               matrix *out, perch_error *err);

/* Reads "source,destination" lines into a [2, E] array. */
perch_status read_numbered_edges(dataset_builder *work, const char *path, matrix *out,
                                 perch_error *err);

/* Tells whether a converted job of times gave one value to two that the file has as distinct. */
perch_status times_were_merged(dataset_builder *work, text_table *table, const field_job *job,
                               bool *merged, perch_error *err);

#endif
