/* Times of different types are compared with each other, so they must be in one unit. */
#include "dataset/import/schema/finish.h"

#include "base/checked.h"
#include "dataset/import/schema/files.h"
#include "dataset/import/source/choices.h"

#include <math.h>

const char *const time_unit_names[] = {"s", "ms", "us", "ns", "yyyymmdd", "yyyy", NULL};

typedef struct time_span {
    const schema_type *type;
    const schema_input *input;
    double least;
    double most;
} time_span;

static perch_status measure(time_span *span, bool in_nanoseconds, perch_error *err)
{
    enum { ROWS_AT_A_TIME = 4096 };
    const matrix *times = &span->input->values;
    double chunk[ROWS_AT_A_TIME];
    span->least = INFINITY;
    span->most = -INFINITY;
    for (int64_t first = 0; first < times->layout.rows; first += ROWS_AT_A_TIME) {
        const int64_t rows = MIN(ROWS_AT_A_TIME, times->layout.rows - first);
        TRY(matrix_read(times, first, rows, chunk, err));
        for (size_t i = 0; i < (size_t)rows; i++) {
            const double time = dtype_real_at(times->layout.dtype, chunk, i);
            span->least = MIN(span->least, time);
            span->most = MAX(span->most, time);
        }
    }
    span->least /= in_nanoseconds ? 1e9 : 1;
    span->most /= in_nanoseconds ? 1e9 : 1;
    return PERCH_OK;
}

/* Any two of the units in use differ fifty times over. Small numbers may be steps from a start of
 * their own, and times that are all 0 are a way of saying "from the beginning". */
static bool is_far_below(const time_span *low, const time_span *high)
{
    const bool are_known[2] = {low->input->is_in_seconds, high->input->is_in_seconds};
    if ((are_known[0] && are_known[1]) || (low->least == 0 && low->most == 0) ||
        low->most >= high->least)
        return false;
    if (are_known[0] || are_known[1])
        return high->least > 10 * MAX(low->most, 1);
    return low->least >= 1000 && high->least > 50 * low->most;
}

/* The unit in which these numbers are dates of our time. */
static time_unit likely_unit(const time_span *span)
{
    if (span->least >= 1000 && span->most <= 9999)
        return UNIT_YYYY;
    if (span->least >= 10000101 && span->most <= 29991231)
        return UNIT_YYYYMMDD;
    return span->most > 1e17   ? UNIT_NANOSECONDS
           : span->most > 1e14 ? UNIT_MICROSECONDS
           : span->most > 1e11 ? UNIT_MILLISECONDS
                               : UNIT_SECONDS;
}

static void offer_unit(const time_span *span, time_unit unit, perch_error *err)
{
    static const char *const meanings[] = {"seconds since 1970",      "milliseconds since 1970",
                                           "microseconds since 1970", "nanoseconds since 1970",
                                           "dates such as 20240131",  "years"};
    offer(err, span->type->place,
          SETTINGS({.key = "time_unit", .value = time_unit_names[unit - UNIT_SECONDS]}),
          "if those of %s are %s", span->input->path, meanings[unit - UNIT_SECONDS]);
}

static perch_status refuse_units(const time_span *low, const time_span *high, perch_error *err)
{
    const char *const kinds[] = {"numbers", "dates, in seconds"};
    error_set(err, PERCH_EFORMAT,
              "the times of %s (%s from %.15g to %.15g) and of %s (%s from %.15g to %.15g) are too "
              "far apart to be in one unit",
              low->input->path, kinds[low->input->is_in_seconds], low->least, low->most,
              high->input->path, kinds[high->input->is_in_seconds], high->least, high->most);
    const time_span *const spans[] = {low, high};
    for (int i = 0; i < 2; i++) {
        const time_unit unit = likely_unit(spans[i]);
        if (spans[i]->input->is_in_seconds)
            continue;
        if (unit != UNIT_SECONDS && is_text_table(spans[i]->input->path))
            offer_unit(spans[i], unit, err);
        if (unit == UNIT_SECONDS
                ? likely_unit(spans[!i]) == UNIT_SECONDS || spans[!i]->input->is_in_seconds
                : spans[!i]->input->is_in_seconds)
            offer_unit(spans[i], UNIT_SECONDS, err);
    }
    return PERCH_EFORMAT;
}

perch_status check_time_units(const schema *files, perch_error *err)
{
    time_span *spans = arena_alloc(source_pool(files->source), files->type_count, sizeof *spans);
    if (!spans)
        return fail_memory(err, "times");
    size_t count = 0;
    for (size_t i = 0; i < files->type_count; i++) {
        spans[count] = (time_span){files->types[i], schema_input_of(files->types[i], INPUT_TIME)};
        const schema_input *input = spans[count].input;
        count += input && input->values.layout.width == 1 && input->values.layout.rows > 0;
    }
    for (size_t i = 0; i < count && count > 1; i++)
        TRY(measure(&spans[i], files->needs_nanoseconds, err));
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < count; k++)
            if (i != k && is_far_below(&spans[i], &spans[k]))
                return refuse_units(&spans[i], &spans[k], err);
    return PERCH_OK;
}
