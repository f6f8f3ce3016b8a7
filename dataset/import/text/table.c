#include "dataset/import/text/table.h"

#include "base/checked.h"
#include "base/names.h"
#include "base/number.h"
#include "base/observer.h"
#include "dataset/import/source/choices.h"

#include <inttypes.h>
#include <stdio.h>

#define LONGEST_ROW (64 * MIB)
enum { BLOCK_BYTES = 1 << 19, SAMPLE_BYTES = 1 << 17, LEAST_SAMPLE_LINES = 24 };

static perch_status refuse_long_row(const text_table *table, int64_t line, perch_error *err)
{
    return fail(err, PERCH_EFORMAT,
                "%s:%" PRId64 ": the row is longer than %s, or has a quote that is never closed",
                table->path, line, bytes_text(LONGEST_ROW).text);
}

/* Copies enough whole lines to judge the table by. */
static perch_status copy_start(text_table *table, size_t bytes, size_t *length, perch_error *err)
{
    text_stream *stream = &table->stream;
    TRY(stream_fill(stream, bytes, err));
    *length = stream->length ? whole_lines(stream->text.data, stream->length) : 0;
    char *start = arena_alloc(&table->pool, *length + TEXT_PADDING, 1);
    if (!start)
        return fail_memory(err, "a table's first rows");
    table->start = *length ? memcpy(start, stream->text.data, *length) : start;
    return PERCH_OK;
}

static perch_status take_sample(text_table *table, table_sample *sample, size_t *length,
                                perch_error *err)
{
    const char *name = basename(table->path);
    const bool names_separator = strcasestr(name, ".csv") || strcasestr(name, ".tsv");
    for (size_t bytes = SAMPLE_BYTES;; bytes *= 2) {
        TRY(copy_start(table, bytes, length, err));
        TRY(sample_take(&table->pool, table->start, *length, !names_separator, sample, err));
        if (table->stream.exhausted || sample->count >= LEAST_SAMPLE_LINES ||
            (bytes >= 4 * MIB && sample->count > 1))
            return PERCH_OK;
        if (bytes >= LONGEST_ROW)
            return refuse_long_row(table, 1 + count_lines(table->start, *length), err);
    }
}

/* Each time that pandas reads and saves a table, it gains an index, and the last is renamed. */
static bool is_index(const text_table *table, size_t column)
{
    const char *name = table->names[column];
    return (column == 0 && !*name) || starts_with(name, "Unnamed: 0") ||
           (same_text(name, "index") && column + 2 < table->width);
}

static perch_status take_names(text_table *table, const sample_row *header, perch_error *err)
{
    const size_t unnamed = header->count + 1 == table->width;
    for (size_t i = 0; i < header->count && i + unnamed < table->width; i++) {
        char *name = arena_alloc(&table->pool, header->cells[i].length + 1, 1);
        if (!name)
            return fail_memory(err, "a column's name");
        cell_copy(&header->cells[i], name, header->cells[i].length + 1);
        table->names[i + unnamed] = name + (i == 0 ? strspn(name, "#%") : 0);
    }
    while (table->index_columns + 1 < table->width && is_index(table, table->index_columns))
        table->index_columns++;
    return PERCH_OK;
}

/* SNAP and numpy.savetxt name the columns in the comment just above the data. */
static perch_status take_commented_names(text_table *table, perch_error *err)
{
    const char *line = table->start + table->data_offset;
    while (line > table->start && strchr("\r\n", line[-1]))
        line--;
    while (line > table->start && !strchr("\r\n", line[-1]))
        line--;
    if (line == table->start + table->data_offset || !strchr("#%", *line))
        return PERCH_OK;
    sample_row names;
    TRY(sample_line(&table->pool, line + strspn(line, "#% "), table->form, &names, err));
    return names.count == table->width && names.cells[0].length > 0 ? take_names(table, &names, err)
                                                                    : PERCH_OK;
}

static void report_titles(const text_table *table, const table_sample *sample,
                          const table_heading *heading, const perch_observer *observer)
{
    const size_t titles = heading->first_data - (heading->header != NULL);
    /* With no header below it, what looks like a title might have been meant as data. */
    for (size_t i = 0; i < titles; i++)
        (heading->header ? log_info : log_warning)(
            observer, "%s:%" PRId64 ": '%s' is taken as a title, and left out", table->path,
            sample->rows[i].line, excerpt_of(sample->rows[i].cells).text);
    if (heading->header && heading->header->cells[0].is_plain)
        log_warning(observer, "%s:%" PRId64 ": the row of numbers is taken as a header",
                    table->path, heading->header->line);
    else if (heading->header && heading->by_look)
        log_info(observer, "%s:%" PRId64 ": the row that starts '%s' is taken as a header",
                 table->path, heading->header->line, excerpt_of(heading->header->cells).text);
}

static bool starts_with_counts(const table_sample *sample)
{
    if (sample->count < 2 || sample->rows->count >= sample->width)
        return false;
    for (size_t i = 0; i < sample->rows->count; i++)
        if (!sample->rows->cells[i].is_plain)
            return false;
    return true;
}

static perch_status find_heading(text_table *table, table_sample *sample,
                                 const table_options *options, table_heading *out, perch_error *err)
{
    if (options->has_size_line && sample->count > 0) {
        table->size_line = sample->rows[0];
        table->width = sample->count > 1 ? sample->rows[1].count : 0;
        *out = (table_heading){1};
        return PERCH_OK;
    }
    *out = heading_find(sample, options->header, options->asked);
    if (out->in_doubt && options->header_flag) {
        error_set(err, PERCH_EFORMAT,
                  "%s:%" PRId64 ": nothing shows whether the row that starts '%s' is a header or "
                  "data",
                  table->path, sample->rows[out->first_data].line,
                  excerpt_of(sample->rows[out->first_data].cells).text);
        offer_header(err, options->place, options->header_flag);
        return PERCH_EFORMAT;
    }
    if (sample->commas_would_do)
        return fail(err, PERCH_EFORMAT,
                    "%s: its cells could be cut at the semicolons or at the commas; give it a "
                    "header, or put the cells that hold either in quotes",
                    table->path);
    report_titles(table, sample, out, options->observer);
    if (options->may_count_rows && out->first_data == 0 && starts_with_counts(sample)) {
        table->size_line = sample->rows[0];
        *out = (table_heading){1};
    }
    return PERCH_OK;
}

/* Where the text after the sample's rows starts, for a table that has no data among them. */
static size_t offset_after(const text_table *table, const table_sample *sample)
{
    if (sample->count == 0)
        return 0;
    const char *last = table->start + sample->rows[sample->count - 1].offset;
    return (size_t)(last - table->start) + strcspn(last, "\r\n");
}

perch_status table_open(text_table *table, const char *path, const table_options *options,
                        perch_error *err)
{
    *table = (text_table){.path = path, .options = *options};
    table_sample sample;
    table_heading heading;
    size_t length;
    TRY(stream_open(&table->stream, path, err));
    TRY(take_sample(table, &sample, &length, err));
    table->form = table->cutter.form = sample.form;
    table->width = sample.width;
    table->numeric = sample.numeric;
    TRY(find_heading(table, &sample, options, &heading, err));

    table->header = heading.header;
    table->may_have_header = heading.may_be_positions;
    table->first_rows = sample.rows + heading.first_data;
    table->first_row_count = sample.count - heading.first_data;
    table->data_offset =
        table->first_row_count ? table->first_rows->offset : offset_after(table, &sample);
    table->data_line = 1 + count_lines(table->start, table->data_offset);
    if (table->header && table->data_line > table->header->line + 1)
        table->first_empty_line = table->header->line + 1;
    table->names = arena_alloc(&table->pool, table->width + 1, sizeof *table->names);
    if (!table->names)
        return fail_memory(err, "the names of columns");
    for (size_t i = 0; i < table->width; i++)
        table->names[i] = "";
    return heading.header ? take_names(table, heading.header, err)
                          : take_commented_names(table, err);
}

void table_close(text_table *table)
{
    stream_close(&table->stream);
    cutter_free(&table->cutter);
    arena_free(&table->pool);
}

perch_status table_rewind(text_table *table, perch_error *err)
{
    if (table->next_line > 0) {
        stream_close(&table->stream);
        TRY(stream_open(&table->stream, table->path, err));
        TRY(stream_fill(&table->stream, table->data_offset + 1, err));
    }
    table->next_line = table->data_line;
    if (table->stream.length < table->data_offset)
        return fail(err, PERCH_EIO, "%s changed while it was being read", table->path);
    if (table->data_offset == 0)
        return PERCH_OK;
    buffer heading CLEANUP(buffer_free) = {0};
    return stream_take(&table->stream, table->data_offset, &heading, err);
}

/* A line end within quotes ends no row, and only cutting the rows tells which those are. */
static perch_status measure_whole_rows(text_table *table, size_t *length, perch_error *err)
{
    const char *text = table->stream.text.data;
    *length =
        table->stream.exhausted ? table->stream.length : whole_lines(text, table->stream.length);
    if (table->stream.exhausted || !memchr(text, '"', *length))
        return PERCH_OK;
    row_cutter *cutter = &table->cutter;
    cutter->at = text;
    cutter->end = text + *length;
    cutter->open_quote = false;
    do
        TRY(cutter_next(cutter, err));
    while (cutter->count > 0);
    if (cutter->open_quote)
        *length = (size_t)(cutter->row_start - text);
    return PERCH_OK;
}

perch_status table_next_block(text_table *table, text_block *block, perch_error *err)
{
    block->length = 0;
    for (size_t bytes = BLOCK_BYTES; block->length == 0; bytes *= 2) {
        if (bytes > LONGEST_ROW)
            return refuse_long_row(table, table->next_line, err);
        TRY(stream_fill(&table->stream, bytes, err));
        if (table->stream.length == 0)
            return PERCH_OK;
        TRY(measure_whole_rows(table, &block->length, err));
    }
    TRY(stream_take(&table->stream, block->length, &block->text, err));
    block->first_line = table->next_line;
    block->lines = count_lines(block->text.data, block->length);
    table->next_line += block->lines;
    return PERCH_OK;
}

size_t table_named(const text_table *table, const char *const *names)
{
    for (size_t i = 0; i < table->width; i++) {
        const cell name = cell_of(table->names[i]);
        if (name.length > 0 && cell_is_any(&name, names))
            return i;
    }
    return NO_COLUMN;
}

static perch_status refuse_name(const text_table *table, const char *wanted, perch_error *err)
{
    name_hint hint = hint_for(wanted);
    for (size_t i = 0; i < table->width; i++)
        if (*table->names[i])
            hint_offer(&hint, table->names[i]);
    if (!hint.offered[0])
        return fail(err, PERCH_EINVAL,
                    "%s has no header, so no column '%s'; give a number from 1 to %zu", table->path,
                    wanted, table->width);
    return fail(err, PERCH_EINVAL, "%s has no column '%s'; %s", table->path, wanted,
                hint_text(&hint));
}

perch_status table_column(const text_table *table, const char *wanted, size_t *out,
                          perch_error *err)
{
    int64_t number;
    if (parse_integer(wanted, &number)) {
        *out = (size_t)number - 1;
        if (*out >= table->width)
            return fail(err, PERCH_EINVAL, "%s has columns 1 to %zu, so no column %s", table->path,
                        table->width, wanted);
        return PERCH_OK;
    }
    *out = table_named(table, (const char *[]){wanted, NULL});
    if (*out == NO_COLUMN)
        return refuse_name(table, wanted, err);
    for (size_t i = *out + 1; i < table->width; i++) {
        const cell name = cell_of(table->names[i]);
        if (cell_is(&name, wanted))
            return fail(err, PERCH_EINVAL,
                        "%s: columns %zu and %zu are both '%s'; give one of those numbers",
                        table->path, *out + 1, i + 1, wanted);
    }
    return PERCH_OK;
}

static perch_status find_range(const text_table *table, char *wanted, size_t range[2],
                               perch_error *err)
{
    char *dash = wanted + strspn(wanted, "0123456789");
    const bool is_range =
        dash > wanted && *dash == '-' && dash[1] && !dash[1 + strspn(dash + 1, "0123456789")];
    if (is_range)
        *dash = '\0';
    TRY(table_column(table, wanted, &range[0], err));
    TRY(table_column(table, is_range ? dash + 1 : wanted, &range[1], err));
    if (range[0] > range[1])
        return fail(err, PERCH_EINVAL, "%s: the columns %s-%s run backwards", table->path, wanted,
                    dash + 1);
    return PERCH_OK;
}

perch_status table_columns(const text_table *table, const char *wanted, size_t *out, size_t *count,
                           perch_error *err)
{
    *count = 1;
    if (table_column(table, wanted, out, NULL) == PERCH_OK) /* a name may hold a comma */
        return PERCH_OK;
    *count = 0;
    do {
        char one[256];
        size_t range[2];
        wanted += strspn(wanted, " ");
        snprintf(one, sizeof one, "%.*s", (int)strcspn(wanted, ","), wanted);
        TRY(find_range(table, one, range, err));
        for (size_t i = 0; i < *count; i++)
            if (out[i] >= range[0] && out[i] <= range[1])
                return fail(err, PERCH_EINVAL, "%s: %s is named twice", table->path,
                            title_of(table, out[i]).text);
        for (size_t column = range[0]; column <= range[1]; column++)
            out[(*count)++] = column;
        wanted += strcspn(wanted, ",");
    } while (*wanted++);
    return PERCH_OK;
}

column_title title_of(const text_table *table, size_t column)
{
    column_title title;
    const char *name = table->names[column];
    snprintf(title.text, sizeof title.text, "column %zu%s%.40s%s", column + 1, *name ? " (" : "",
             name, *name ? ")" : "");
    return title;
}
