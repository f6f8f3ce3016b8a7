#include "dataset/import/text/sample.h"

#include "base/checked.h"
#include "dataset/import/text/values.h"

#include <string.h>

enum { MOST_ROWS = 1000, ROWS_TO_COMPARE = 64 };

/* A tie goes to the wider rows, since a title is narrower than its table. */
static size_t usual_width(const table_sample *sample)
{
    size_t width = 0;
    size_t most = 0;
    for (size_t i = 0; i < MIN(sample->count, ROWS_TO_COMPARE); i++) {
        const size_t candidate = sample->rows[i].count;
        size_t alike = 0;
        for (size_t k = 0; k < sample->count; k++)
            alike += sample->rows[k].count == candidate;
        if (alike > most || (alike == most && candidate > width)) {
            most = alike;
            width = candidate;
        }
    }
    return width;
}

static perch_status cut_sample(arena *pool, const char *text, size_t length, dialect form,
                               size_t most, table_sample *out, perch_error *err)
{
    row_cutter cutter CLEANUP(cutter_free) = {form, text, text + length, 1};
    *out = (table_sample){.form = form};
    out->rows = arena_alloc(pool, most, sizeof *out->rows);
    if (!out->rows)
        return fail_memory(err, "a table's first rows");
    while (out->count < most) {
        TRY(cutter_next(&cutter, err));
        if (cutter.count == 0)
            break;
        cell *cells = arena_alloc(pool, cutter.count, sizeof *cells);
        if (!cells)
            return fail_memory(err, "a table's first rows");
        out->rows[out->count++] =
            (sample_row){memcpy(cells, cutter.cells, cutter.count * sizeof *cells), cutter.count,
                         cutter.line, (size_t)(cutter.row_start - text)};
    }
    out->width = usual_width(out);
    return PERCH_OK;
}

perch_status sample_line(arena *pool, const char *line, dialect form, sample_row *out,
                         perch_error *err)
{
    table_sample sample;
    TRY(cut_sample(pool, line, strcspn(line, "\r\n") + 1, form, 1, &sample, err));
    *out = sample.rows[0];
    return PERCH_OK;
}

static bool ends_in_numbers(const table_sample *sample)
{
    if (sample->width < 2)
        return false;
    const sample_row *last = &sample->rows[sample->count - 1];
    for (size_t i = 0; i < last->count; i++)
        if (kind_of(&last->cells[i]) == CELL_TEXT)
            return false;
    return true;
}

static bool is_even(const table_sample *sample)
{
    for (size_t i = 0; i < sample->count; i++)
        if (sample->rows[i].count != sample->width)
            return false;
    return sample->width > 1;
}

/* As in "ann,<tab>bob", where the tab only lines the cells up. */
static bool follows_a_separator(const table_sample *sample)
{
    const sample_row *last = &sample->rows[sample->count - 1];
    for (const cell *one = last->cells; one + 1 < last->cells + last->count; one++)
        if (one->quoted || one->length == 0 || !strchr(",;", one->text[one->length - 1]))
            return false;
    return last->count > 1;
}

static bool has_comma_in_text(const table_sample *sample)
{
    const sample_row *last = &sample->rows[sample->count - 1];
    for (const cell *one = last->cells; one < last->cells + last->count; one++)
        if (!one->quoted && memchr(one->text, ',', one->length) && kind_of(one) == CELL_TEXT)
            return true;
    return false;
}

/* As in "Smith, Ann;Jones, Bo". */
static bool commas_are_prose(const table_sample *sample)
{
    const sample_row *last = &sample->rows[sample->count - 1];
    for (const cell *one = last->cells; one < last->cells + last->count; one++)
        for (size_t i = 0; i < one->length; i++)
            if (one->text[i] == ',' && one->text[i + 1] != ' ')
                return false;
    return true;
}

/* The first separator that cuts most rows wins, for commas also turn up in what the earlier ones
 * separate. But "1,2,a;b" under a header with no semicolon is three cells. */
static perch_status choose_mark(arena *trials, const char *text, size_t length, dialect form,
                                table_sample *out, perch_error *err)
{
    for (const char *candidate = "\t;,|"; *candidate; candidate++) {
        form.separator = *candidate;
        TRY(cut_sample(trials, text, length, form, ROWS_TO_COMPARE, out, err));
        if (out->width > 1 && !(*candidate == '\t' && follows_a_separator(out)))
            break;
    }
    if (form.separator != ';' || !has_comma_in_text(out))
        return PERCH_OK;
    table_sample by_commas;
    form.separator = ',';
    TRY(cut_sample(trials, text, length, form, ROWS_TO_COMPARE, &by_commas, err));
    if (is_even(&by_commas) && !is_even(out))
        *out = by_commas;
    else
        out->commas_would_do = is_even(&by_commas) && !commas_are_prose(out);
    return PERCH_OK;
}

/* "1 2 0,5" is three numbers, not a text and a number. */
static perch_status choose_separator(const char *text, size_t length, bool blanks_may_separate,
                                     dialect *form, bool *commas_would_do, perch_error *err)
{
    arena trials CLEANUP(arena_free) = {0};
    table_sample marked;
    table_sample blank;
    TRY(choose_mark(&trials, text, length, *form, &marked, err));
    *form = marked.form;
    *commas_would_do = marked.commas_would_do;
    if (ends_in_numbers(&marked))
        return PERCH_OK;
    const dialect by_blanks = {' ', form->tight_comments};
    TRY(cut_sample(&trials, text, length, by_blanks, ROWS_TO_COMPARE, &blank, err));
    if (ends_in_numbers(&blank) || (marked.width < 2 && blank.width > 1 && blanks_may_separate))
        form->separator = ' ';
    else if (marked.width < 2)
        form->separator = ',';
    return PERCH_OK;
}

static bool is_empty_column(const table_sample *sample, size_t column)
{
    for (size_t i = 0; i < sample->count; i++)
        if (column < sample->rows[i].count && sample->rows[i].cells[column].length > 0)
            return false;
    return true;
}

static bool is_numeric_column(const table_sample *sample, size_t column)
{
    size_t kinds[CELL_TEXT + 1] = {0};
    for (size_t i = sample->count / 2; i < sample->count; i++)
        if (column < sample->rows[i].count)
            kinds[kind_of(&sample->rows[i].cells[column])]++;
    return kinds[CELL_NUMBER] > 0 && kinds[CELL_NUMBER] >= kinds[CELL_TEXT];
}

static bool has_decimal_mark(const table_sample *sample, char mark)
{
    decimal number;
    for (const sample_row *row = sample->rows; row < sample->rows + sample->count; row++)
        for (const cell *one = row->cells; one < row->cells + row->count; one++)
            if (!one->is_plain && memchr(one->text, mark, one->length) && !may_be_thousands(one) &&
                decimal_parse(one->text, one->length, &number))
                return true;
    return false;
}

/* Semicolons separate cells where the comma is the decimal mark, and 1.200 may be thousands. */
static bool uses_decimal_comma(const table_sample *sample)
{
    return (sample->form.separator == ';' || has_decimal_mark(sample, ',')) &&
           !has_decimal_mark(sample, '.');
}

static perch_status sample_with(arena *pool, const char *text, size_t length,
                                bool blanks_may_separate, dialect form, table_sample *out,
                                perch_error *err)
{
    bool commas_would_do;
    TRY(choose_separator(text, length, blanks_may_separate, &form, &commas_would_do, err));
    TRY(cut_sample(pool, text, length, form, MOST_ROWS, out, err));
    out->commas_would_do = commas_would_do && form.separator == ';';
    while (out->width > 1 && is_empty_column(out, out->width - 1))
        out->width--;
    out->numeric = arena_alloc(pool, out->width + 1, sizeof *out->numeric);
    if (!out->numeric)
        return fail_memory(err, "a table's first rows");
    for (size_t column = 0; column < out->width; column++)
        out->numeric[column] = is_numeric_column(out, column);
    out->form.decimal_comma = uses_decimal_comma(out);
    return PERCH_OK;
}

perch_status sample_take(arena *pool, const char *text, size_t length, bool blanks_may_separate,
                         table_sample *out, perch_error *err)
{
    TRY(sample_with(pool, text, length, blanks_may_separate, (dialect){.tight_comments = true}, out,
                    err));
    if (out->numeric[0])
        return PERCH_OK;
    /* Where the first column is text, "#perch" may be a hashtag. */
    return sample_with(pool, text, length, blanks_may_separate, (dialect){0}, out, err);
}
