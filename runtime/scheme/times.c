#include "runtime/scheme/times.h"

#include "runtime/parts/dist_array.h"

#include <inttypes.h>
#include <math.h>

/* Its own inverse: it turns the order of the negative doubles round. */
static int64_t in_order(int64_t bits)
{
    return bits < 0 ? bits ^ INT64_MAX : bits;
}

static int64_t key_of_real(double time)
{
    int64_t bits;
    time += 0.0; /* -0 is 0 */
    memcpy(&bits, &time, sizeof bits);
    return in_order(bits);
}

static double real_of_key(int64_t key)
{
    double time;
    key = in_order(key);
    memcpy(&time, &key, sizeof time);
    return time;
}

perch_status time_scale_read(time_scale *scale, const job_settings *job, perch_error *err)
{
    const placed_text window = job->time_window;
    scale->until = job->time_rule == TIME_UNTIL;
    scale->has_window = window.text;
    if (!window.text)
        return PERCH_OK;
    if (!parse_seconds(window.text, &scale->real_window) || !(scale->real_window > 0))
        return fail(err, PERCH_EINVAL,
                    "%s: loader.time_window must be a positive number, or a duration such as 30d, "
                    "not '%s'",
                    window.place, window.text);
    const bool has_unit = !parse_real(window.text, &(double){0});
    if (has_unit && scale->in_nanoseconds)
        scale->real_window = round(scale->real_window * 1e9);
    if (!parse_integer(window.text, &scale->whole_window))
        scale->whole_window =
            scale->real_window < 0x1p63 ? (int64_t)ceil(scale->real_window) : INT64_MAX;
    return PERCH_OK;
}

bool time_key(const time_scale *scale, perch_dtype dtype, const void *values, int64_t index,
              int64_t *key)
{
    if (!scale->is_real)
        return dtype_integer_at(dtype, values, (size_t)index, key) && *key != INT64_MIN;
    const double time = dtype_real_at(dtype, values, (size_t)index);
    *key = key_of_real(time);
    return dtype_is_real(dtype) ? !isnan(time) : fabs(time) < 0x1p53;
}

int64_t time_of_key(const time_scale *scale, int64_t key)
{
    return scale->is_real ? in_order(key) : key;
}

int64_t oldest_key(const time_scale *scale)
{
    return scale->is_real ? key_of_real(-INFINITY) : INT64_MIN + 1;
}

perch_status refuse_time(const char *name, perch_dtype dtype, const void *values, int64_t index,
                         int64_t row, perch_error *err)
{
    const double time = dtype_real_at(dtype, values, (size_t)index);
    return fail(err, PERCH_EINVAL, "%s: the time in row %" PRId64 " is %.17g, which %s", name, row,
                time,
                isnan(time) || time == -0x1p63 ? "is not a time"
                                               : "cannot be compared exactly with the other times");
}

perch_status times_of_rows(const time_scale *scale, const stored_array *table, const int64_t *ids,
                           int64_t first, int64_t count, int64_t *keys, perch_error *err)
{
    const size_t bytes = array_row_bytes(table);
    TRY(ids ? read_rows(table, (row_choice){ids, count}, keys, err)
            : read_range(table, first, count, keys, err));
    /* From the last, since a key may be wider than the value that it replaces. */
    for (int64_t i = count, value; i-- > 0;) {
        memcpy(&value, (const char *)keys + (size_t)i * bytes, bytes);
        if (!time_key(scale, table->view.dtype, &value, 0, &keys[i]))
            return refuse_time(table->path, table->view.dtype, &value, 0, ids ? ids[i] : first + i,
                               err);
    }
    return PERCH_OK;
}

perch_status time_of_row(const time_scale *scale, const stored_array *table, int64_t row,
                         int64_t *key, perch_error *err)
{
    return times_of_rows(scale, table, NULL, row, 1, key, err);
}

void time_limits(const time_scale *scale, int64_t key, disjoint_root *out)
{
    int64_t too_old;
    out->earliest = INT64_MIN;
    out->latest = scale->until ? key : key - 1;
    if (scale->has_window && scale->is_real)
        out->earliest = key_of_real(real_of_key(key) - scale->real_window) + 1;
    else if (scale->has_window && !__builtin_sub_overflow(key, scale->whole_window, &too_old))
        out->earliest = too_old + 1;
}
