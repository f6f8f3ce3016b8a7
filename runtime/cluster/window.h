#ifndef PERCH_RUNTIME_CLUSTER_WINDOW_H
#define PERCH_RUNTIME_CLUSTER_WINDOW_H

#include <stdbool.h>
#include <stdint.h>

/* Rows of a matrix of floats, or of any 4-byte words unless they are added. */
typedef struct row_window {
    float *data;
    int64_t stride;
    int64_t width;
    int64_t count;
    const uint32_t *picks; /* NULL: the first `count` */
} row_window;

static inline row_window dense_window(const void *data, int64_t count, int64_t width)
{
    return (row_window){(float *)data, width, width, count};
}

/* Some of its rows, of which there is at least one. */
row_window window_rows(row_window rows, int64_t first, int64_t count);

/* The two have the same size. */
void window_copy(row_window to, row_window from, bool adds);

#endif
