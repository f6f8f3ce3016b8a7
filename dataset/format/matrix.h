/* A user's array, in a file or in memory, in whatever layout it came. Reading it gives native,
 * row-major values, so that nothing further on has to care. */
#ifndef PERCH_DATASET_FORMAT_MATRIX_H
#define PERCH_DATASET_FORMAT_MATRIX_H

#include "base/npy.h"

typedef struct matrix {
    const char *path; /* for messages */
    npy_header layout;
    int fd;
    const void *data; /* if set, `fd` is not used */
} matrix;

matrix matrix_of_array(const perch_array *array, const char *name);
matrix matrix_transposed(matrix values);

static inline size_t matrix_row_bytes(const matrix *values)
{
    return (size_t)values->layout.width * dtype_size(values->layout.dtype);
}

perch_status matrix_read(const matrix *values, int64_t first_row, int64_t rows, void *out,
                         perch_error *err);

/* The same, converted. Fails at a value that is not a whole number. */
perch_status matrix_read_integers(const matrix *values, int64_t first_row, int64_t rows,
                                  int64_t *out, perch_error *err);

/* Turns the i32 or u32 at the start of `values` into i64. */
void widen_in_place(int64_t *values, int64_t count, perch_dtype dtype);

#endif
