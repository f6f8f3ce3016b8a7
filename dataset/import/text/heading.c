#include "dataset/import/text/heading.h"

#include "base/checked.h"
#include "dataset/import/text/column_names.h"
#include "dataset/import/text/values.h"

#include <string.h>

enum { MOST_TITLE_ROWS = 20 };

const char *const id_names[] = {"id",      "node", "node_id", "nodeid",
                                "node id", "nid",  "vertex",  NULL};
const char *const label_names[] = {"label", "labels", "class", "target", NULL};
const char *const split_column_names[] = {"split", "set", "subset", NULL};

static bool is_usual_name(const cell *one)
{
    static const char *const others[] = {
        "node1", "node2",   "node_1",  "node_2", "id1",      "id2",    "id_1", "id_2",      "user",
        "item",  "user_id", "item_id", "name",   "category", "weight", "time", "timestamp", NULL};
    const char *const *const lists[] = {id_names, label_names, split_column_names, others};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (cell_is_any(one, lists[i]))
            return true;
    return names_an_end(one, 0) || names_an_end(one, 1);
}

static bool is_asked_for(const cell *one, const char *asked)
{
    if (kind_of(one) != CELL_TEXT)
        return false;
    for (; asked && *asked; asked += strcspn(asked, ","), asked += *asked == ',') {
        char name[128];
        cell_copy(&(cell){asked, (uint32_t)strcspn(asked, ",")}, name, sizeof name);
        if (cell_is(one, name))
            return true;
    }
    return false;
}

/* What a row holds. Numbers and texts are counted in the numeric columns only. */
typedef struct row_counts {
    size_t filled;
    size_t numbers;
    size_t texts;
    size_t usual_names;
    size_t asked_names;
} row_counts;

static row_counts counts_of(const table_sample *sample, const sample_row *row, const char *asked)
{
    row_counts counts = {0};
    for (size_t i = 0; i < MIN(row->count, sample->width); i++) {
        const cell *one = &row->cells[i];
        const cell_kind kind = kind_of(one);
        counts.filled += one->length > 0;
        counts.numbers += sample->numeric[i] && kind == CELL_NUMBER;
        counts.texts += sample->numeric[i] && kind == CELL_TEXT;
        counts.usual_names += kind == CELL_TEXT && is_usual_name(one);
        counts.asked_names += is_asked_for(one, asked);
    }
    return counts;
}

static bool fills_the_table(const table_sample *sample, const sample_row *row, row_counts counts)
{
    return row->count >= sample->width && counts.filled >= MIN(2, sample->width);
}

static bool counts_from(const table_sample *sample, const sample_row *row, size_t first)
{
    for (size_t i = first; i < sample->width; i++)
        if (i >= row->count || !row->cells[i].is_plain ||
            row->cells[i].plain != (int64_t)(i - first))
            return false;
    return true;
}

/* pandas names columns 0, 1, 2 when they have no names. That is also a fine row of data, so it
 * takes more evidence: an index or a name before it, many columns, or fractions below it. */
static bool names_are_positions(const table_sample *sample, const sample_row *row)
{
    const size_t first = !row->cells[0].is_plain;
    if (sample->width < 2 || row + 1 == sample->rows + sample->count ||
        !counts_from(sample, row, first))
        return false;
    if (first)
        return row->cells[0].length == 0 ||
               (sample->numeric[0] && kind_of(&row->cells[0]) == CELL_TEXT);
    decimal below;
    return sample->width > 4 ||
           (decimal_parse(row[1].cells[0].text, row[1].cells[0].length, &below) &&
            below.exponent < 0);
}

static bool could_be_header(const table_sample *sample, const sample_row *row, row_counts counts)
{
    const bool is_named = counts.usual_names + counts.asked_names > 0;
    if (row->count + 1 == sample->width) /* as R leaves its row names without a heading */
        return counts.numbers == 0 && row->count > 1 &&
               (row->cells[0].quoted || counts.usual_names + counts.asked_names > 1);
    const size_t names = sample->width - (row->cells[0].length == 0);
    return names_are_positions(sample, row) ||
           (row->count >= sample->width && counts.texts > 0 &&
            (counts.filled == names || counts.usual_names > 1) &&
            (counts.numbers == 0 || is_named));
}

/* Data repeats its ids, and a header's names appear once. A few names are enough to tell by. */
static bool recurs_below(const table_sample *sample, const sample_row *top)
{
    for (const sample_row *row = top + 1; row < sample->rows + sample->count; row++)
        for (const cell *one = row->cells; one < row->cells + row->count; one++)
            for (const cell *name = top->cells; name < top->cells + MIN(top->count, 4); name++)
                if (!name->is_plain && one->length > 0 && same_cell(one, name))
                    return true;
    return false;
}

static table_heading under(const table_sample *sample, const sample_row *header)
{
    return (table_heading){(size_t)(header - sample->rows) + 1, header};
}

/* A header has text above columns of numbers. Nothing with a number in it is dropped as a title
 * unless a header follows, so a damaged first row is an error and not a loss. */
static table_heading find_above_numbers(const table_sample *sample, const char *asked)
{
    const sample_row *header = NULL;
    size_t titles = 0;
    for (size_t i = 0; i < MIN(sample->count, MOST_TITLE_ROWS); i++) {
        const sample_row *row = &sample->rows[i];
        const row_counts counts = counts_of(sample, row, asked);
        if (could_be_header(sample, row, counts)) {
            if (counts.usual_names + counts.asked_names > 0)
                return under(sample, row);
            if (row->cells[0].length > 0 && recurs_below(sample, row))
                break;
            header = header ? header : row;
        } else if (counts.texts == 0 &&
                   (counts.numbers > 0 || fills_the_table(sample, row, counts))) {
            break;
        }
        titles += titles == i && counts.numbers == 0;
    }
    if (!header)
        return (table_heading){titles};
    table_heading found = under(sample, header);
    found.by_look = true;
    return found;
}

static bool has_digit(const cell *one)
{
    return cell_has_any(one, "0123456789");
}

/* Whether some column has a digit in every cell below `top`, and `top_too` tells that of `top`. */
static bool has_digits_below(const table_sample *sample, const sample_row *top, bool top_too)
{
    for (size_t column = 0; column < sample->width; column++) {
        bool all = has_digit(&top->cells[column]) == top_too;
        for (const sample_row *row = top + 1; all && row < sample->rows + sample->count; row++)
            all = column < row->count && has_digit(&row->cells[column]);
        if (all)
            return true;
    }
    return false;
}

static size_t first_full_row(const table_sample *sample)
{
    for (size_t i = 0; i < MIN(sample->count, MOST_TITLE_ROWS); i++)
        if (fills_the_table(sample, &sample->rows[i], counts_of(sample, &sample->rows[i], NULL)) ||
            (i + 1 < sample->count && names_are_positions(sample, &sample->rows[i])))
            return i;
    return 0;
}

/* As in "gene1,gene2", above ids of another spelling. */
static bool starts_with_numbered_names(const table_sample *sample, const sample_row *top)
{
    const cell *names = top->cells;
    if (sample->width < 2 || names[0].length < 2 || names[1].length != names[0].length)
        return false;
    const cell stem = {names[0].text, names[0].length - 1};
    const char number = names[0].text[stem.length];
    if (has_digit(&stem) || !same_cell(&stem, &(cell){names[1].text, stem.length}) ||
        (number != '0' && number != '1') || names[1].text[stem.length] != number + 1)
        return false;
    for (const sample_row *row = top + 1; row < sample->rows + sample->count; row++)
        if (row->cells->length > stem.length &&
            same_cell(&stem, &(cell){row->cells->text, stem.length}))
            return false;
    return true;
}

/* A row with two names that are usual or were asked for. What is above it must be no data. */
static const sample_row *plain_header(const table_sample *sample, const char *asked)
{
    enum { MOST_WIDE_TITLES = 3 };
    const size_t end = MIN(first_full_row(sample) + MOST_WIDE_TITLES + 1, sample->count);
    for (const sample_row *row = sample->rows; row < sample->rows + end; row++) {
        const row_counts counts = counts_of(sample, row, asked);
        if (row->count >= sample->width && MAX(counts.usual_names, counts.asked_names) > 1)
            return row;
        if (recurs_below(sample, row))
            break;
    }
    return NULL;
}

static table_heading find_above_text(const table_sample *sample, const char *asked)
{
    const sample_row *plain = plain_header(sample, asked);
    if (plain)
        return under(sample, plain);
    const size_t first = first_full_row(sample);
    const sample_row *top = &sample->rows[first];
    const row_counts counts = counts_of(sample, top, asked);
    const bool is_alone = first + 1 == sample->count;
    if (top->count < sample->width)
        return (table_heading){first};
    if (counts.asked_names > 0 || names_are_positions(sample, top))
        return under(sample, top);
    if (recurs_below(sample, top))
        return (table_heading){first};
    const bool is_numbered = !is_alone && starts_with_numbered_names(sample, top);
    const bool like_the_rest = !is_alone && !is_numbered && has_digits_below(sample, top, true);
    const bool stands_out = is_numbered || (!is_alone && has_digits_below(sample, top, false));
    if (like_the_rest && !stands_out)
        return (table_heading){first};
    if (counts.usual_names > 0)
        return under(sample, top);
    if (stands_out && !like_the_rest)
        return (table_heading){first + 1, top, .by_look = true};
    return (table_heading){first, .in_doubt = !is_alone || sample->width > 1};
}

table_heading heading_find(const table_sample *sample, header_rule rule, const char *asked)
{
    if (sample->count == 0 || rule == HEADER_ABSENT)
        return (table_heading){0};
    bool any_numeric = false;
    for (size_t column = 0; column < sample->width; column++)
        any_numeric |= sample->numeric[column];
    table_heading found =
        any_numeric ? find_above_numbers(sample, asked) : find_above_text(sample, asked);
    if (rule == HEADER_PRESENT && !found.header && found.first_data < sample->count)
        return under(sample, &sample->rows[found.first_data]);
    found.may_be_positions = found.first_data == 0 && sample->count > 1 &&
                             sample->form.separator == ',' && counts_from(sample, sample->rows, 0);
    return found;
}
