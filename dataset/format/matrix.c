#include "dataset/format/matrix.h"

#include "base/checked.h"
#include "base/file.h"

#include <inttypes.h>

matrix matrix_of_array(const perch_array *array, const char *name)
{
    const npy_header layout = {.dtype = array->dtype,
                               .ndim = array->ndim,
                               .rows = array->shape[0],
                               .width = array_width(array)};
    return (matrix){.path = name, .layout = layout, .fd = -1, .data = array->data};
}

matrix matrix_transposed(matrix values)
{
    const int64_t rows = values.layout.rows;
    values.layout.rows = values.layout.width;
    values.layout.width = rows;
    values.layout.column_major = !values.layout.column_major;
    return values;
}

static perch_status read_elements(const matrix *values, int64_t first, int64_t count, void *out,
                                  perch_error *err)
{
    const size_t size = dtype_size(values->layout.dtype);
    const uint64_t offset = values->layout.data_offset + (uint64_t)first * size;
    if (!values->data)
        return file_read_at(values->fd, out, (size_t)count * size, offset, values->path, err);
    memcpy(out, (const char *)values->data + offset, (size_t)count * size);
    return PERCH_OK;
}

static void scatter(const char *from, int64_t count, size_t size, size_t stride, char *to)
{
    for (int64_t i = 0; i < count; i++, from += size, to += stride)
        if (size == sizeof(int64_t)) /* the usual edge list, worth sparing the call */
            memcpy(to, from, sizeof(int64_t));
        else
            memcpy(to, from, size);
}

static perch_status read_by_columns(const matrix *values, int64_t first_row, int64_t rows,
                                    char *out, perch_error *err)
{
    enum { CHUNK = 4096 };
    const size_t size = dtype_size(values->layout.dtype);
    const size_t row_bytes = matrix_row_bytes(values);
    char chunk[CHUNK * sizeof(int64_t)];
    for (int64_t row = 0; row < rows; row += CHUNK)
        for (int64_t column = 0; column < values->layout.width; column++) {
            const int64_t count = MIN(CHUNK, rows - row);
            TRY(read_elements(values, column * values->layout.rows + first_row + row, count, chunk,
                              err));
            scatter(chunk, count, size, row_bytes, out + row * row_bytes + column * size);
        }
    return PERCH_OK;
}

static void swap_bytes(char *values, int64_t count, size_t size)
{
    for (int64_t i = 0; i < count; i++, values += size)
        for (size_t low = 0, high = size - 1; low < high; low++, high--) {
            const char byte = values[low];
            values[low] = values[high];
            values[high] = byte;
        }
}

perch_status matrix_read(const matrix *values, int64_t first_row, int64_t rows, void *out,
                         perch_error *err)
{
    const npy_header *layout = &values->layout;
    if (layout->column_major && layout->width > 1)
        TRY(read_by_columns(values, first_row, rows, out, err));
    else
        TRY(read_elements(values, first_row * layout->width, rows * layout->width, out, err));
    if (layout->big_endian)
        swap_bytes(out, rows * layout->width, dtype_size(layout->dtype));
    return PERCH_OK;
}

/* A float beyond this may have been rounded from another id. */
static int64_t largest_exact(perch_dtype dtype)
{
    static const int digits[] = {
        [PERCH_F32] = 24, [PERCH_F64] = 53, [PERCH_F16] = 11, [PERCH_BF16] = 8};
    return dtype_is_real(dtype) ? (INT64_C(1) << digits[dtype]) - 1 : INT64_MAX;
}

/* Goes from the end, a few at a time, which the compiler can vectorise though they overlap. */
void widen_in_place(int64_t *values, int64_t count, perch_dtype dtype)
{
    enum { GROUP = 64 };
    int32_t narrow[GROUP];
    for (int64_t end = count; end > 0; end -= GROUP) {
        const int64_t size = MIN(GROUP, end);
        memcpy(narrow, (char *)values + (end - size) * sizeof *narrow,
               (size_t)size * sizeof *narrow);
        for (int64_t i = 0; i < size; i++)
            values[end - size + i] = dtype == PERCH_I32 ? narrow[i] : (int64_t)(uint32_t)narrow[i];
    }
}

perch_status matrix_read_integers(const matrix *values, int64_t first_row, int64_t rows,
                                  int64_t *out, perch_error *err)
{
    const npy_header *layout = &values->layout;
    TRY(matrix_read(values, first_row, rows, out, err));
    if (layout->dtype == PERCH_I32)
        widen_in_place(out, rows * layout->width, PERCH_I32);
    if (layout->dtype == PERCH_I64 || layout->dtype == PERCH_I32)
        return PERCH_OK;
    const int64_t exact = largest_exact(layout->dtype);
    /* Widening from the end overwrites only what has been read. */
    for (int64_t i = rows * layout->width; i-- > 0;) {
        int64_t value;
        if (!dtype_integer_at(layout->dtype, out, (size_t)i, &value) || value > exact)
            return fail(err, PERCH_EFORMAT,
                        "%s: entry %" PRId64 " is %.17g, which cannot be an id: it is not whole, "
                        "or too large for its dtype to hold exactly",
                        values->path, first_row + i / layout->width,
                        dtype_real_at(layout->dtype, out, (size_t)i));
        out[i] = value;
    }
    return PERCH_OK;
}
