#include "dataset/import/convert/fields.h"

#include "base/checked.h"
#include "dataset/import/source/source.h"
#include "dataset/import/text/values.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <xxhash.h>

/* A cell in hand. */
typedef struct field {
    const field_job *job;
    const row_cutter *row;
    field_batch *batch;
    const cell *cell;
    size_t index; /* among the job's columns */
} field;

static void note(const field *at, occurrence_kind kind)
{
    occurrences *seen = &at->batch->tally.seen[kind];
    if (seen->count++ == 0) {
        seen->line = at->row->line;
        seen->first = excerpt_of(at->cell);
    }
}

void tally_merge(field_tally *total, const field_tally *later)
{
    for (int kind = 0; kind < OCCURRENCE_KINDS; kind++)
        if (total->seen[kind].count == 0)
            total->seen[kind] = later->seen[kind];
        else
            total->seen[kind].count += later->seen[kind].count;
    total->finest_place = MIN(total->finest_place, later->finest_place);
    total->largest_time = MAX(total->largest_time, later->largest_time);
}

bool means_no_label(const field_job *job, const cell *one)
{
    for (const char *text = job->no_label; text;) {
        const size_t length = strcspn(text, ",");
        if (same_cell(one, &(cell){text, (uint32_t)length}))
            return true;
        text = text[length] ? text + length + 1 : NULL;
    }
    return false;
}

static perch_status convert_id(const field *at, int64_t *out, perch_error *err)
{
    const id_set *set = at->job->sets[at->index];
    if (at->job->kind == FIELD_CLASSES) {
        *out = MISSING_KEY;
        if (at->cell->length == 0 || means_no_label(at->job, at->cell))
            return PERCH_OK;
        if (at->cell->quoted && cell_is_missing(at->cell))
            note(at, SEEN_QUOTED_MISSING);
    } else if (set->may_count_from_one && ids_is_past_last(set, at->cell, at->row->form)) {
        *out = set->rows;
        note(at, at->index ? SEEN_SECOND_PAST_LAST_ID : SEEN_PAST_LAST_ID);
        return PERCH_OK;
    }
    bool is_text;
    TRY(ids_key_of(set, at->cell, at->row->form, &at->batch->texts, out, &is_text, err));
    if (is_text)
        note(at, at->index ? SEEN_SECOND_TEXT_ID : SEEN_TEXT_ID);
    return PERCH_OK;
}

static void convert_integer(const field *at, int64_t *out)
{
    const cell *one = at->cell;
    decimal number;
    *out = one->plain;
    if (at->job->no_label && means_no_label(at->job, one))
        *out = -1;
    else if (!one->is_plain && !(decimal_parse(one->text, one->length, &number) &&
                                 number.last_place == 0 && decimal_scaled(&number, 0, out)))
        note(at, SEEN_FRACTION);
}

static perch_status convert_real(const field *at, void *out, perch_error *err)
{
    const bool is_none = at->job->no_label && means_no_label(at->job, at->cell);
    if (at->job->classes && !is_none && kind_of(at->cell) == CELL_TEXT) {
        note(at, SEEN_CLASS_NAME);
        return PERCH_OK;
    }
    double value = NAN;
    if (!is_none)
        TRY(cell_real(at->cell, at->row->form, &value, err));
    if (at->job->kind == FIELD_WEIGHTS && !isfinite(value))
        return fail(err, PERCH_EFORMAT, "cannot be a weight, which is a finite number");
    if (isnan(value))
        note(at, SEEN_MISSING);
    else if (at->job->kind == FIELD_WEIGHTS && value < 0)
        note(at, SEEN_NEGATIVE);
    if (at->job->dtype == PERCH_F64) {
        ((double *)out)[at->index] = value;
        return PERCH_OK;
    }
    const bool vanishes = at->job->kind == FIELD_WEIGHTS && value != 0 && fabs(value) < FLT_MIN;
    if (vanishes || (isfinite(value) && fabs(value) > FLT_MAX)) {
        if (at->job->real != PERCH_F64)
            return fail(err, PERCH_EFORMAT, "is too large for a 32-bit float");
        note(at, SEEN_FRACTION);
        return PERCH_OK;
    }
    ((float *)out)[at->index] = (float)value;
    return PERCH_OK;
}

static cell joined(cell first, const cell *last)
{
    first.length = (uint32_t)(last->text + last->length - first.text);
    return first;
}

/* Where blanks separate cells, "1/31/2024 2:05 PM +0100" has been cut in four. */
static cell with_its_clock(const field *at)
{
    cell whole = *at->cell;
    const cell *next = at->cell + 1;
    const cell *end = at->row->cells + at->row->count;
    if (at->row->form.separator != ' ' || whole.quoted || next == end ||
        !memchr(next->text, ':', MIN(next->length, 3)))
        return whole;
    for (whole = joined(whole, next++); next < end; whole = joined(whole, next++)) {
        const cell longer = joined(whole, next);
        const bool is_small_number = next->length < strlen("+0100") && kind_of(next) == CELL_NUMBER;
        if (is_small_number || kind_of(&longer) != CELL_NUMBER)
            break;
    }
    return whole;
}

/* Until the order is known, the month is taken to come first. */
static perch_status read_date(const field *at, decimal *out, perch_error *err)
{
    const date_order order = at->job->order;
    const cell text = with_its_clock(at);
    moment date;
    if (cell_date(&text, order == ORDER_DAY_FIRST, &date)) {
        if (date.reversible)
            note(at, SEEN_REVERSIBLE_DATE);
        else if (date.needs_order && !cell_date(&text, true, &(moment){0}))
            note(at, SEEN_MONTH_FIRST);
    } else if (!cell_date(&text, order != ORDER_DAY_FIRST, &date)) {
        return fail(err, PERCH_EFORMAT,
                    "is neither a number nor a date such as 2024-01-31 or 2024-01-31T14:05:09Z");
    } else if (order != ORDER_UNKNOWN) {
        return fail(err, PERCH_EFORMAT, "has its day and month in the other order from the rest");
    } else {
        note(at, SEEN_DAY_FIRST);
    }
    note(at, SEEN_DATE);
    *out = decimal_from_nanos(date.seconds, date.nanoseconds);
    return PERCH_OK;
}

static perch_status store_time(const field *at, const decimal *time, void *out, perch_error *err)
{
    field_tally *tally = &at->batch->tally;
    switch (at->job->form) {
    case TIME_WHOLE:
        if (!decimal_scaled(time, 0, out))
            note(at, SEEN_FRACTION);
        break;
    case TIME_REAL:
        *(double *)out = decimal_real(time);
        tally->finest_place = MIN(tally->finest_place, time->exponent);
        tally->largest_time = MAX(tally->largest_time, fabs(*(double *)out));
        return isinf(tally->largest_time) ? fail(err, PERCH_EFORMAT, "is too large for a time")
                                          : PERCH_OK;
    case TIME_DIGEST:
        *(uint64_t *)out =
            XXH3_64bits_withSeed(time->digits, (size_t)time->count, (uint64_t)time->exponent);
        break;
    case TIME_NANOSECONDS:
        if (!decimal_scaled(time, 9, out))
            return fail(err, PERCH_EFORMAT,
                        "does not fit 64 bits as nanoseconds, and as 64-bit floats some distinct "
                        "times would be equal; round the times, or give them as integers");
    }
    return PERCH_OK;
}

static perch_status turn_into_seconds(const field *at, decimal *time, perch_error *err)
{
    const time_unit unit = at->job->unit;
    if (unit < UNIT_YYYYMMDD) {
        time->exponent -= time->count > 0 ? 3 * (int)(unit - UNIT_SECONDS) : 0;
        return PERCH_OK;
    }
    int64_t digits = 0;
    const bool is_whole = decimal_scaled(time, unit == UNIT_YYYY ? 4 : 0, &digits);
    digits += is_whole && unit == UNIT_YYYY ? 101 : 0;
    char text[48];
    snprintf(text, sizeof text, "%" PRId64 "-%02d-%02d", digits / 10000, (int)(digits / 100 % 100),
             (int)(digits % 100));
    const cell spelled = cell_of(text);
    moment date;
    if (!is_whole || digits < 10000101 || !cell_date(&spelled, false, &date))
        return fail(err, PERCH_EFORMAT, "is not a date such as %s",
                    unit == UNIT_YYYY ? "2024" : "20240131");
    *time = decimal_from_nanos(date.seconds, 0);
    return PERCH_OK;
}

static perch_status convert_time(const field *at, void *out, perch_error *err)
{
    if (at->cell->is_plain && at->job->form == TIME_WHOLE && !at->job->unit) {
        *(int64_t *)out = at->cell->plain;
        note(at, SEEN_NUMBER_AS_TIME);
        return PERCH_OK;
    }
    decimal time;
    if (cell_decimal(at->cell, at->row->form, &time, NULL) == PERCH_OK) {
        note(at, SEEN_NUMBER_AS_TIME);
        if (at->job->unit)
            TRY(turn_into_seconds(at, &time, err));
    } else if (decimal_parse(at->cell->text, at->cell->length, &time)) {
        return cell_decimal(at->cell, at->row->form, &time, err);
    } else {
        TRY(read_date(at, &time, err));
    }
    return store_time(at, &time, out, err);
}

static perch_status convert_split(const cell *one, uint8_t *out, perch_error *err)
{
    *out = (uint8_t)split_called(one->text, one->length);
    if (*out != SPLIT_NONE || cell_is_missing(one) || cell_is(one, "none") || cell_is(one, "-"))
        return PERCH_OK;
    return fail(err, PERCH_EFORMAT, "is not train, valid, test or empty");
}

bool cell_direction(const cell *one, bool *is_two_way)
{
    *is_two_way = cell_is(one, "undirected") || cell_is(one, "mutual");
    return *is_two_way || cell_is(one, "directed");
}

/* Gephi takes an edge without a Type as directed. */
static perch_status convert_direction(const field *at, uint8_t *out, perch_error *err)
{
    bool is_two_way;
    if (!cell_direction(at->cell, &is_two_way) && at->cell->length > 0)
        return fail(err, PERCH_EFORMAT, "is not Directed or Undirected, as those above it are");
    *out = is_two_way;
    if (is_two_way)
        note(at, SEEN_TWO_WAY);
    return PERCH_OK;
}

static perch_status convert_field(const field *at, void *out, perch_error *err)
{
    switch (at->job->kind) {
    case FIELD_IDS:
    case FIELD_CLASSES:
        return convert_id(at, (int64_t *)out + at->index, err);
    case FIELD_TIMES:
        return convert_time(at, out, err);
    case FIELD_SPLITS:
        return convert_split(at->cell, out, err);
    case FIELD_TWO_WAY:
        return convert_direction(at, out, err);
    default:
        if (at->job->dtype != PERCH_I64)
            return convert_real(at, out, err);
        convert_integer(at, (int64_t *)out + at->index);
        return PERCH_OK;
    }
}

static perch_status refuse_field(const text_table *table, const field *at, perch_status status,
                                 perch_error *err)
{
    if (!err)
        return status;
    const perch_error cause = *err;
    return fail(err, status, "%s:%" PRId64 ": %s, '%s', %s%s", table->path, at->row->line,
                title_of(table, at->job->columns[at->index]).text, excerpt_of(at->cell).text,
                cause.message, at->job->advice ? at->job->advice : "");
}

perch_status field_convert(const text_table *table, const field_job *job, const row_cutter *row,
                           field_batch *batch, void *out, perch_error *err)
{
    for (size_t i = 0; i < job->width; i++) {
        const cell *one = &row->cells[job->columns[i]];
        if (job->kind == FIELD_IDS && ids_plain_key(job->sets[i], one, (int64_t *)out + i))
            continue;
        const field at = {job, row, batch, one, i};
        const perch_status status = convert_field(&at, out, err);
        if (status != PERCH_OK)
            return refuse_field(table, &at, status, err);
    }
    return PERCH_OK;
}
