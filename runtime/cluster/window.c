#include "runtime/cluster/window.h"

#include "base/checked.h"

#include <string.h>

enum { ROWS_AHEAD = 8 };

row_window window_rows(row_window rows, int64_t first, int64_t count)
{
    if (rows.picks)
        rows.picks += first;
    else
        rows.data += first * rows.stride;
    rows.count = count;
    return rows;
}

static float *row_in(row_window rows, int64_t index)
{
    return rows.data + (rows.picks ? rows.picks[index] : index) * rows.stride;
}

static void add_row(float *restrict total, const float *restrict more, int64_t width)
{
    for (int64_t i = 0; i < width; i++)
        total[i] += more[i];
}

void window_copy(row_window to, row_window from, bool adds)
{
    for (int64_t i = 0; i < to.count; i++) {
        const int64_t later = MIN(i + ROWS_AHEAD, to.count - 1);
        __builtin_prefetch(row_in(from, later));
        __builtin_prefetch(row_in(to, later));
        if (adds)
            add_row(row_in(to, i), row_in(from, i), to.width);
        else
            memcpy(row_in(to, i), row_in(from, i), (size_t)to.width * sizeof(float));
    }
}
