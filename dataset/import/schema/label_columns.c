/* Finding the labels among columns that are not named as such. */
#include "dataset/import/schema/columns.h"

#include "base/checked.h"
#include "base/observer.h"
#include "dataset/import/source/choices.h"
#include "dataset/import/text/values.h"

#include <inttypes.h>
#include <stdio.h>

enum { MOST_OFFERS = 3, ENOUGH_ROWS = 5, BAG_OF_WORDS = 8 };

/* The free columns, by what they could be. Each list starts with the last of its kind. */
typedef struct label_search {
    column_list all;
    column_list texts;   /* that repeat */
    column_list numbers; /* whole, repeating, and not all 0 or 1 */
    column_list bits;
} label_search;

static perch_status sort_columns(arena *pool, const text_table *table, const column_choice *choice,
                                 label_search *out, perch_error *err)
{
    column_list *const lists[] = {&out->all, &out->texts, &out->numbers, &out->bits};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        *lists[i] = (column_list){arena_alloc(pool, table->width, sizeof(size_t))};
        if (!lists[i]->columns)
            return fail_memory(err, "a table's columns");
    }
    for (size_t column = table->width; column-- > 0;) {
        if (choice->taken[column])
            continue;
        const column_profile cells = profile_of(table, column);
        const bool repeats = cells.rows < ENOUGH_ROWS || 10 * cells.distinct < 9 * cells.ids;
        column_list *kind = cells.bits == cells.rows ? &out->bits
                            : cells.texts > 0        ? &out->texts
                                                     : &out->numbers;
        out->all.columns[out->all.count++] = column;
        if (kind == &out->bits || (repeats && cells.ids + cells.missing >= cells.rows))
            kind->columns[kind->count++] = column;
    }
    return PERCH_OK;
}

static bool is_one_hot(const text_table *table, const column_list *bits)
{
    for (size_t row = 0; row < table->first_row_count; row++) {
        double sum = 0;
        for (size_t i = 0; i < bits->count; i++) {
            double bit = 0;
            cell_real(cell_at(table, row, bits->columns[i]), table->form, &bit, NULL);
            sum += bit;
        }
        if (sum > 1)
            return false;
    }
    return true;
}

static void offer_columns(const schema_file *file, const schema_input *input, size_t first,
                          size_t last, const char *meaning, perch_error *err)
{
    char value[sizeof err->message];
    snprintf(value, sizeof value, "%s:%zu%s%s", path_as_written(file->files, input->path),
             first + 1, last > first ? "-" : "", last > first ? number_of_column(last).text : "");
    offer(err, file->type->place, SETTINGS({"--labels", "labels", value}), "for %s", meaning);
}

static void offer_each_as_a_label(const schema_file *file, const schema_input *input, size_t first,
                                  size_t last, perch_error *err)
{
    char meaning[96];
    snprintf(meaning, sizeof meaning, "a label in each of columns %zu to %zu", first + 1, last + 1);
    offer_columns(file, input, first, last, meaning, err);
}

static perch_status ask_for_column(const schema_file *file, const text_table *table,
                                   const schema_input *input, const label_search *found,
                                   perch_error *err)
{
    const size_t last = found->all.columns[0];
    const column_list *bits = &found->bits;
    size_t run = 0;
    while (run < bits->count && bits->columns[run] == last - run)
        run++;
    error_set(err, PERCH_EFORMAT, "%s: nothing shows which column holds the labels", table->path);
    const bool offers_run =
        run > 1 && run + !!schema_input_of(file->type, INPUT_FEATURES) <= found->all.count;
    if (offers_run)
        offer_each_as_a_label(file, input, last + 1 - run, last, err);
    offer_columns(file, input, last, last, title_of(table, last).text, err);
    const column_list *const lists[] = {&found->texts, &found->numbers, bits};
    size_t offers = 1 + offers_run;
    for (size_t k = 0; k < COUNT_OF(lists); k++)
        for (size_t i = 0; i < lists[k]->count && offers < MOST_OFFERS; i++) {
            const size_t column = lists[k]->columns[i];
            if (column == last || (offers_run && column > last - run))
                continue;
            offer_columns(file, input, column, column, title_of(table, column).text, err);
            offers++;
        }
    return PERCH_EFORMAT;
}

static bool shares_file_with_features(const schema_file *file)
{
    for (size_t i = 0; i < file->count; i++)
        if (file->inputs[i]->kind == INPUT_FEATURES && !file->inputs[i]->columns)
            return true;
    return false;
}

/* Features are numbers, so a text beside them can only be the label. Otherwise the last column is
 * taken if no other could hold classes. Columns of 0 and 1 could, unless they are very many, or
 * several in a file of features. */
static size_t sole_candidate(const label_search *found, bool beside_features)
{
    if (beside_features && found->texts.count == 1)
        return found->texts.columns[0];
    const size_t last = found->all.columns[0];
    const bool bits_are_features =
        found->bits.count > BAG_OF_WORDS || (beside_features && found->bits.count > 1);
    const size_t rivals =
        found->texts.count + found->numbers.count + (bits_are_features ? 0 : found->bits.count);
    const bool last_is_one = (found->texts.count > 0 && found->texts.columns[0] == last) ||
                             (found->numbers.count > 0 && found->numbers.columns[0] == last) ||
                             (found->bits.count == 1 && found->bits.columns[0] == last);
    return rivals == 1 && last_is_one ? last : NO_COLUMN;
}

perch_status labels_choose(const schema_file *file, const text_table *table,
                           const schema_input *input, column_choice *choice, column_list *list,
                           perch_error *err)
{
    const perch_observer *observer = observer_of(file);
    const bool beside_features = shares_file_with_features(file);
    label_search found;
    TRY(sort_columns(source_pool(file->files->source), table, choice, &found, err));
    if (!beside_features && found.bits.count == found.all.count && is_one_hot(table, &found.bits)) {
        for (size_t i = found.bits.count; i-- > 0;)
            take_column(choice, list, found.bits.columns[i]);
        choice->labels_are_one_hot = true;
        log_info(observer, "%s: the labels are one-hot, so its %zu columns are classes 0 to %zu",
                 table->path, list->count, list->count - 1);
        return PERCH_OK;
    }
    const size_t column = sole_candidate(&found, beside_features);
    if (column == NO_COLUMN)
        return ask_for_column(file, table, input, &found, err);
    take_column(choice, list, column);
    log_info(observer, "%s: the labels are taken from %s; FILE:COLUMN names another", table->path,
             title_of(table, column).text);
    return PERCH_OK;
}

/* Gives -1 for a row of zeros, and false for any other that is not one-hot. */
static bool class_of_row(const int64_t *row, size_t width, int64_t *out)
{
    *out = -1;
    for (size_t i = 0; i < width; i++) {
        if (row[i] != 0 && (row[i] != 1 || *out >= 0))
            return false;
        *out = row[i] ? (int64_t)i : *out;
    }
    return true;
}

perch_status labels_from_one_hot(const schema_file *file, const field_job *job, schema_input *input,
                                 perch_error *err)
{
    enum { ROWS_AT_A_TIME = 256 };
    dataset_builder *output = output_of(file);
    const matrix rows = input->values;
    int64_t classes[ROWS_AT_A_TIME];
    int64_t *cells =
        arena_alloc(source_pool(file->files->source), job->width, ROWS_AT_A_TIME * sizeof *cells);
    if (!cells)
        return fail_memory(err, "labels");
    array_writer writer;
    TRY(builder_scratch_array(output, input->path, PERCH_I64, 1, &writer, err));
    for (int64_t first = 0; first < rows.layout.rows; first += ROWS_AT_A_TIME) {
        const int64_t count = MIN(ROWS_AT_A_TIME, rows.layout.rows - first);
        TRY(matrix_read_integers(&rows, first, count, cells, err));
        for (int64_t i = 0; i < count; i++) {
            if (class_of_row(cells + i * job->width, job->width, &classes[i]))
                continue;
            error_set(err, PERCH_EFORMAT,
                      "%s: row %" PRId64 " of the data is not one-hot, as those above it are",
                      input->path, first + i + 1);
            offer_each_as_a_label(file, input, job->columns[0], job->columns[job->width - 1], err);
            return PERCH_EFORMAT;
        }
        TRY(writer_append(&writer, classes, count, err));
    }
    builder_release(output, rows.fd);
    input->values = writer_matrix(&writer);
    return PERCH_OK;
}
