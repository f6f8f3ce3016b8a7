/* Writing a .npy file whose length is not known beforehand. */
#ifndef PERCH_DATASET_FORMAT_WRITER_H
#define PERCH_DATASET_FORMAT_WRITER_H

#include "dataset/format/matrix.h"

/* Set `fd`, `path` and all of `shape` but its rows. The descriptor remains the caller's. */
typedef struct array_writer {
    int fd;
    const char *path;
    perch_array shape;
    const char *name; /* of a dataset's array */
    const char *file; /* within the dataset's folder; NULL for a scratch file */
} array_writer;

static inline size_t writer_row_bytes(const array_writer *writer)
{
    return (size_t)array_width(&writer->shape) * dtype_size(writer->shape.dtype);
}

perch_status writer_append(array_writer *writer, const void *rows, int64_t count, perch_error *err);

/* Appends rows of ids, narrowing them in place if the dtype has 32 bits. */
perch_status writer_append_ids(array_writer *writer, int64_t *ids, int64_t count, perch_error *err);

/* Writes the header. */
perch_status writer_finish(const array_writer *writer, perch_error *err);

/* What has been written, for reading back. */
matrix writer_matrix(const array_writer *writer);

typedef struct hashed_file {
    int fd;
    uint64_t bytes;
    const char *path;
    const char *copy; /* NULL, or the file from `copy_offset` on, which is then not read again */
    uint64_t copy_offset;
} hashed_file;

/* The XXH3 hash of a whole file. */
perch_status hash_file(const hashed_file *file, const perch_observer *observer, uint64_t *out,
                       perch_error *err);

#endif
