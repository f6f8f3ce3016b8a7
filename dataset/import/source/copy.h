/* Copying an array's rows: as they are, converted, or each to its own place. */
#ifndef PERCH_DATASET_IMPORT_SOURCE_COPY_H
#define PERCH_DATASET_IMPORT_SOURCE_COPY_H

#include "dataset/format/builder.h"

/* Appends every row, to a writer of the same width whose dtype is the same, or i64, or f64. */
perch_status copy_rows(const dataset_builder *work, const matrix *values, array_writer *writer,
                       perch_error *err);

/* Starts a scratch array of such a dtype with them. */
perch_status start_copy(dataset_builder *work, const matrix *values, perch_dtype dtype,
                        array_writer *out, perch_error *err);

/* Replaces `values` with such a copy. */
perch_status widen_rows(dataset_builder *work, matrix *values, perch_dtype dtype, perch_error *err);

/* A fill of all ones is -1 in every signed integer, and NaN in every float. */
enum { FILL_MISSING = 0xff };

/* Starts a scratch array of `count` rows, shaped as those of `like`, whose every byte is `fill`. */
perch_status blank_rows(dataset_builder *work, const matrix *like, int64_t count, int fill,
                        array_writer *out, perch_error *err);

/* Writes row i of `values` over row ids[i] of what `writer` has written. */
perch_status place_rows(const dataset_builder *work, const matrix *values, const matrix *ids,
                        const array_writer *writer, perch_error *err);

#endif
