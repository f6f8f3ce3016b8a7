/* Whether an edge list's first row is an edge, a header or a count of the rest. */
#include "dataset/import/schema/ends_check.h"

#include "base/checked.h"
#include "base/observer.h"
#include "dataset/import/source/choices.h"

#include <inttypes.h>

static bool has_plain_cell(const sample_row *row, int64_t value)
{
    for (size_t i = 0; i < row->count; i++)
        if (row->cells[i].is_plain && row->cells[i].plain == value)
            return true;
    return false;
}

static perch_status check_size_line(const edge_list *list, perch_error *err)
{
    const text_table *table = list->table;
    const sample_row *sizes = &table->size_line;
    if (sizes->count == 0 || table->options.has_size_line)
        return PERCH_OK;
    if (!has_plain_cell(sizes, list->count))
        return fail(err, PERCH_EFORMAT,
                    "%s:%" PRId64 ": %zu columns, but the table has %zu; nor does the row count "
                    "the %" PRId64 " below it",
                    table->path, sizes->line, sizes->count, table->width, list->count);
    log_info(observer_of(list->file), "%s:%" PRId64 ": the row counts the edges, and is left out",
             table->path, sizes->line);
    return PERCH_OK;
}

/* As "NODES EDGES" does, or "ROWS COLUMNS EDGES": no id below is above its count. */
static bool first_row_counts_the_rest(const edge_list *list)
{
    const sample_row *top = list->table->first_rows;
    const int64_t below = list->count - 1;
    if (below < ENOUGH_EDGES || !has_plain_cell(top, below))
        return false;
    for (int end = 0; end < 2; end++) {
        const cell *count = cell_at(list->table, 0, list->job->columns[end]);
        const cell *other = cell_at(list->table, 0, list->job->columns[!end]);
        const int64_t most = count->plain == below ? MAX(below, other->plain) : count->plain;
        if (!count->is_plain || most < profile_of(list->table, list->job->columns[end]).largest)
            return false;
    }
    return true;
}

/* Edges that are sorted, or numbered as they were met, go on from 0,1 with other small ids. */
static bool first_row_is_out_of_place(const edge_list *list)
{
    enum { ENOUGH_ROWS = 8, SMALL_ID = 3 };
    const text_table *table = list->table;
    if (!table->may_have_header || table->first_row_count < ENOUGH_ROWS)
        return false;
    const cell *source = cell_at(table, 1, 0);
    const cell *destination = cell_at(table, 1, 1);
    return !source->is_plain || !destination->is_plain ||
           MIN(source->plain, destination->plain) > SMALL_ID ||
           (source->plain == 0 && destination->plain <= 1);
}

static perch_status check_first_edge(const edge_list *list, perch_error *err)
{
    const text_table *table = list->table;
    if (table->options.header != HEADER_DETECTED || table->header || table->size_line.count > 0)
        return PERCH_OK;
    const bool counts = first_row_counts_the_rest(list);
    if (!counts && !first_row_is_out_of_place(list))
        return PERCH_OK;
    error_set(err, PERCH_EFORMAT, "%s:%" PRId64 ": the row may be an edge, or %s", table->path,
              table->data_line,
              counts ? "count the nodes and the edges below it"
                     : "the header that pandas gives columns without names");
    offer_header(err, table->options.place, table->options.header_flag);
    return PERCH_EFORMAT;
}

/* pandas heads a lone column "NAME,0", but an edge whose source is damaged looks the same. */
static perch_status check_header(const edge_list *list, perch_error *err)
{
    const text_table *table = list->table;
    const sample_row *header = table->header;
    if (table->options.header != HEADER_DETECTED || !header || header->count != 2 ||
        header->cells[0].is_plain || !header->cells[1].is_plain)
        return PERCH_OK;
    error_set(err, PERCH_EFORMAT, "%s:%" PRId64 ": '%s' is no id like those below it", table->path,
              header->line, excerpt_of(header->cells).text);
    offer(err, table->options.place, SETTINGS({table->options.header_flag, "header", "yes"}),
          "if the row is a header");
    return PERCH_EFORMAT;
}

perch_status check_first_row(const edge_list *list, perch_error *err)
{
    TRY(check_size_line(list, err));
    TRY(check_header(list, err));
    return check_first_edge(list, err);
}
