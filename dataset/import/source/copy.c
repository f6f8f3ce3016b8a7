#include "dataset/import/source/copy.h"

#include "base/checked.h"
#include "base/file.h"
#include "base/observer.h"
#include "base/pages.h"

#include <inttypes.h>

enum { IDS_AT_A_TIME = 4096 };

static int64_t rows_at_a_time(size_t row_bytes)
{
    return (int64_t)(MIB / row_bytes) + 1;
}

static perch_status read_as(perch_dtype dtype, const matrix *values, int64_t first, int64_t rows,
                            void *out, perch_error *err)
{
    if (dtype == PERCH_I64)
        return matrix_read_integers(values, first, rows, out, err);
    TRY(matrix_read(values, first, rows, out, err));
    if (dtype == values->layout.dtype)
        return PERCH_OK;
    /* From the end, so that no value is overwritten before it is widened. */
    for (size_t i = (size_t)(rows * values->layout.width); i-- > 0;) {
        const double value = dtype_real_at(values->layout.dtype, out, i);
        memcpy((double *)out + i, &value, sizeof value);
    }
    return PERCH_OK;
}

perch_status copy_rows(const dataset_builder *work, const matrix *values, array_writer *writer,
                       perch_error *err)
{
    buffer chunk CLEANUP(buffer_free) = {0};
    const size_t row_bytes = writer_row_bytes(writer);
    const int64_t total = values->layout.rows;
    const int64_t step = rows_at_a_time(row_bytes);
    TRY(buffer_reserve(&chunk, (uint64_t)step * row_bytes, values->path, err));
    for (int64_t first = 0; first < total; first += step) {
        const int64_t rows = MIN(step, total - first);
        TRY(read_as(writer->shape.dtype, values, first, rows, chunk.data, err));
        TRY(writer_append(writer, chunk.data, rows, err));
        TRY(report_progress(work->observer, "copying tables", first + rows, total, err));
    }
    return PERCH_OK;
}

perch_status start_copy(dataset_builder *work, const matrix *values, perch_dtype dtype,
                        array_writer *out, perch_error *err)
{
    TRY(builder_scratch_array(work, values->path, dtype, values->layout.width, out, err));
    out->shape.ndim = MAX(values->layout.ndim, 1);
    return copy_rows(work, values, out, err);
}

perch_status widen_rows(dataset_builder *work, matrix *values, perch_dtype dtype, perch_error *err)
{
    array_writer writer;
    TRY(start_copy(work, values, dtype, &writer, err));
    *values = writer_matrix(&writer);
    return PERCH_OK;
}

perch_status blank_rows(dataset_builder *work, const matrix *like, int64_t count, int fill,
                        array_writer *out, perch_error *err)
{
    TRY(builder_scratch_array(work, like->path, like->layout.dtype, like->layout.width, out, err));
    out->shape.ndim = MAX(like->layout.ndim, 1);
    const int64_t step = rows_at_a_time(writer_row_bytes(out));
    const size_t bytes = (size_t)MIN(step, count) * writer_row_bytes(out);
    buffer chunk CLEANUP(buffer_free) = {0};
    TRY(buffer_reserve(&chunk, bytes, out->path, err));
    memset(chunk.data, fill, bytes);
    for (int64_t first = 0; first < count; first += step)
        TRY(writer_append(out, chunk.data, MIN(step, count - first), err));
    return PERCH_OK;
}

/* Rows that go to neighbouring places are written together. */
static perch_status place_chunk(const array_writer *writer, const char *rows, const int64_t *ids,
                                int64_t count, perch_error *err)
{
    const size_t row_bytes = writer_row_bytes(writer);
    for (int64_t start = 0, end = 1; start < count; start = end++) {
        while (end < count && ids[end] - 1 == ids[end - 1])
            end++;
        TRY(file_write_at(writer->fd, rows + start * row_bytes, (size_t)(end - start) * row_bytes,
                          NPY_HEADER_BYTES + (uint64_t)ids[start] * row_bytes, "a scratch file",
                          err));
    }
    return PERCH_OK;
}

perch_status place_rows(const dataset_builder *work, const matrix *values, const matrix *ids,
                        const array_writer *writer, perch_error *err)
{
    buffer chunk CLEANUP(buffer_free) = {0};
    const int64_t total = values->layout.rows;
    const int64_t step = MIN(IDS_AT_A_TIME, rows_at_a_time(writer_row_bytes(writer)));
    int64_t places[IDS_AT_A_TIME];
    TRY(buffer_reserve(&chunk, (uint64_t)step * writer_row_bytes(writer), values->path, err));
    for (int64_t first = 0; first < total; first += step) {
        const int64_t count = MIN(step, total - first);
        TRY(matrix_read(values, first, count, chunk.data, err));
        TRY(matrix_read_integers(ids, first, count, places, err));
        for (int64_t i = 0; i < count; i++)
            if (places[i] < 0 || places[i] >= writer->shape.shape[0])
                return fail(err, PERCH_ERANGE,
                            "%s: entry %" PRId64 " (counting from 0) is %" PRId64
                            ", which is out of range: there are %" PRId64 " nodes",
                            ids->path, first + i, places[i], writer->shape.shape[0]);
        TRY(place_chunk(writer, chunk.data, places, count, err));
        TRY(report_progress(work->observer, "ordering rows", first + count, total, err));
    }
    return PERCH_OK;
}
