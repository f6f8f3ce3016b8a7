/* Choosing a text table's columns: those that the user named, then those that a header names, and
 * last by their place. */
#include "dataset/import/schema/columns.h"

#include "base/names.h"
#include "base/observer.h"
#include "dataset/import/source/choices.h"
#include "dataset/import/text/column_names.h"
#include "dataset/import/text/values.h"

#include <stdio.h>

void take_column(column_choice *choice, column_list *list, size_t column)
{
    list->columns[list->count++] = column;
    choice->taken[column] = true;
}

static size_t free_count(const text_table *table, const column_choice *choice)
{
    size_t count = 0;
    for (size_t i = 0; i < table->width; i++)
        count += !choice->taken[i];
    return count;
}

size_t first_free(const text_table *table, const column_choice *choice)
{
    for (size_t i = 0; i < table->width; i++)
        if (!choice->taken[i])
            return i;
    return NO_COLUMN;
}

size_t column_of_type(const text_table *table, const column_choice *choice, const char *type)
{
    for (size_t i = 0; i < table->width; i++)
        if (!(choice && choice->taken[i]) && names_type(table->names[i], type))
            return i;
    return NO_COLUMN;
}

column_number number_of_column(size_t column)
{
    column_number number;
    snprintf(number.text, sizeof number.text, "%zu", column + 1);
    return number;
}

static size_t free_named(const text_table *table, const column_choice *choice,
                         const char *const *names)
{
    const size_t column = table_named(table, names);
    return column != NO_COLUMN && !choice->taken[column] ? column : NO_COLUMN;
}

static bool takes_several(input_kind kind)
{
    return kind == INPUT_FEATURES || kind == INPUT_TABLE || kind == INPUT_EACH_COLUMN ||
           kind == INPUT_LABELS;
}

static perch_status take_named(const text_table *table, const schema_input *input,
                               column_choice *choice, column_list *list, perch_error *err)
{
    if (input->kind == INPUT_ENDS) {
        const char *const named[] = {input->columns, input->destination};
        for (list->count = 0; list->count < 2; list->count++) {
            list->columns[list->count] = NO_COLUMN;
            if (named[list->count])
                TRY(table_column(table, named[list->count], &list->columns[list->count], err));
        }
    } else if (input->columns && takes_several(input->kind)) {
        TRY(table_columns(table, input->columns, list->columns, &list->count, err));
    } else if (input->columns) {
        TRY(table_column(table, input->columns, &list->columns[list->count++], err));
    }
    for (size_t i = 0; i < list->count; i++)
        if (list->columns[i] != NO_COLUMN)
            choice->taken[list->columns[i]] = true;
    return PERCH_OK;
}

/* Nearly all is enough, so that a repeated or damaged id is an error and not a feature. */
static bool starts_with_ids(const text_table *table)
{
    const column_profile first = profile_of(table, 0);
    return 4 * first.distinct >= 3 * first.rows || !table->numeric[0];
}

/* An index may only count the rows, and have the real ids beside it. */
static perch_status guess_beside_index(const text_table *table, bool has_spare_column,
                                       column_choice *choice, perch_error *err)
{
    enum { ENOUGH_ROWS = 4 };
    const size_t next = table->index_columns;
    const column_profile beside = profile_of(table, next);
    const char *name = table->names[next];
    choice->id = next - 1;
    if (choice->taken[next] || !has_spare_column)
        return PERCH_OK;
    const bool are_distinct = beside.distinct == beside.rows;
    const bool is_named = ends_with(name, "_id") || ends_with(name, "Id") || ends_with(name, "ID");
    if (!table->numeric[next] || (are_distinct && is_named))
        choice->id = next;
    if (choice->id == next || !are_distinct || beside.rows < ENOUGH_ROWS)
        return PERCH_OK;
    error_set(err, PERCH_EFORMAT, "%s: the nodes' ids could be the index in column %zu, or %s",
              table->path, next, title_of(table, next).text);
    for (size_t column = next + 1; column-- > next - 1;)
        offer(err, table->options.place, SETTINGS({"--id", "id", number_of_column(column).text}),
              "for %s", title_of(table, column).text);
    return PERCH_EFORMAT;
}

static perch_status guess_id(const text_table *table, size_t unnamed_inputs, column_choice *choice,
                             perch_error *err)
{
    const size_t left = free_count(table, choice);
    if (left <= unnamed_inputs || choice->taken[0])
        return PERCH_OK;
    choice->id_is_guessed = table->index_columns > 0 || starts_with_ids(table);
    if (table->index_columns > 0)
        return guess_beside_index(table, left > table->index_columns + unnamed_inputs, choice, err);
    choice->id = choice->id_is_guessed ? 0 : NO_COLUMN;
    return PERCH_OK;
}

static perch_status find_id(const schema_file *file, const text_table *table, column_choice *choice,
                            perch_error *err)
{
    const char *named = NULL;
    size_t unnamed_inputs = 0;
    for (size_t i = 0; i < file->count; i++) {
        const schema_input *input = file->inputs[i];
        named = input->id ? input->id : named;
        unnamed_inputs += !input->columns && input->kind != INPUT_SPLIT_IDS;
        if (input->kind != INPUT_SPLIT_IDS)
            continue;
        if (input->columns || table->width == table->index_columns + 1) {
            choice->id = input->columns ? choice->of_input[i].columns[0] : table->index_columns;
            return PERCH_OK;
        }
        if (table->first_row_count == 1 && !table->header)
            return fail(err, PERCH_EFORMAT, "%s has one row of %zu cells; give each id a line",
                        table->path, table->width);
    }
    if (table->width == 1)
        return PERCH_OK;
    if (named && !same_text(named, "none"))
        return table_column(table, named, &choice->id, err);
    choice->id = column_of_type(table, choice, file->type->found->name);
    if (choice->id == NO_COLUMN)
        choice->id = free_named(table, choice, id_names);
    return choice->id != NO_COLUMN || named ? PERCH_OK
                                            : guess_id(table, unnamed_inputs, choice, err);
}

perch_status columns_choose_id(const schema_file *file, text_table *table, column_choice *out,
                               perch_error *err)
{
    *out = (column_choice){.of_input = arena_alloc(&table->pool, file->count, sizeof(column_list)),
                           .id = NO_COLUMN,
                           .taken = arena_alloc(&table->pool, table->width, sizeof(bool))};
    if (!out->of_input || !out->taken)
        return fail_memory(err, "a table's columns");
    for (size_t i = 0; i < file->count; i++) {
        column_list *list = &out->of_input[i];
        list->columns = arena_alloc(&table->pool, table->width + 2, sizeof(size_t));
        if (!list->columns)
            return fail_memory(err, "a table's columns");
        TRY(take_named(table, file->inputs[i], out, list, err));
    }
    if (!file->type->found->from)
        TRY(find_id(file, table, out, err));
    if (out->id != NO_COLUMN)
        out->taken[out->id] = true;
    for (size_t i = 0; i < table->index_columns; i++)
        out->taken[i] = true;
    return PERCH_OK;
}

static perch_status choose_single(const schema_file *file, const text_table *table,
                                  const schema_input *input, column_choice *choice,
                                  column_list *list, perch_error *err)
{
    size_t column = free_named(table, choice,
                               input->kind == INPUT_SPLIT_NAMES ? split_column_names : label_names);
    if (column == NO_COLUMN || (input->kind != INPUT_SPLIT_NAMES && input->kind != INPUT_LABELS))
        column = free_named(table, choice, (const char *[]){input->name, NULL});
    const size_t left = free_count(table, choice);
    if (column == NO_COLUMN && left > 1 && input->kind == INPUT_LABELS)
        return labels_choose(file, table, input, choice, list, err);
    if (column == NO_COLUMN && left == 1)
        column = first_free(table, choice);
    if (column == NO_COLUMN)
        return fail(err, PERCH_EINVAL, "%s: nothing shows which column is the %s; name one",
                    table->path, input->kind == INPUT_LABELS ? "label" : input->name);
    take_column(choice, list, column);
    return PERCH_OK;
}

/* The labels may come from another file, or not be wanted, and still be in this one. */
static bool is_named_as_label(const schema_file *file, const text_table *table, size_t column)
{
    const schema_input *labels = schema_input_of(file->type, INPUT_LABELS);
    const cell name = cell_of(table->names[column]);
    const bool is_coordinate = table_named(table, (const char *[]){"x", NULL}) != NO_COLUMN;
    return cell_is_any(&name, label_names) || (cell_is(&name, "y") && !is_coordinate) ||
           (labels && labels->columns && kind_of(&name) == CELL_TEXT &&
            cell_is(&name, labels->columns));
}

static perch_status choose_remaining(const schema_file *file, const text_table *table,
                                     const schema_input *input, column_choice *choice,
                                     column_list *list, perch_error *err)
{
    for (size_t column = 0; column < table->width; column++) {
        if (choice->taken[column])
            continue;
        if (input->kind == INPUT_FEATURES && is_named_as_label(file, table, column))
            log_warning(observer_of(file),
                        "%s: %s is named as a label is, so it is left out of the features",
                        table->path, title_of(table, column).text);
        else
            list->columns[list->count++] = column;
        choice->taken[column] = true;
    }
    if (list->count == 0)
        return fail(err, PERCH_EFORMAT, "%s has no column left for the table %s", table->path,
                    input->name);
    return PERCH_OK;
}

static perch_status check_labels_apart(const schema_file *file, const text_table *table,
                                       const column_choice *choice, perch_error *err)
{
    const column_list *of_kind[INPUT_SPLIT_MASK + 1] = {0};
    for (size_t i = 0; i < file->count; i++)
        of_kind[file->inputs[i]->kind] = &choice->of_input[i];
    const column_list *labels = of_kind[INPUT_LABELS];
    const column_list *features = of_kind[INPUT_FEATURES];
    for (size_t i = 0; labels && features && i < labels->count; i++)
        for (size_t k = 0; k < features->count; k++)
            if (labels->columns[i] == features->columns[k])
                return fail(err, PERCH_EINVAL, "%s: %s is the label, so it cannot be a feature",
                            table->path, title_of(table, labels->columns[i]).text);
    return PERCH_OK;
}

/* Columns that the features were given are still open to the labels, so that the clash is seen. */
static perch_status choose_labels(const schema_file *file, const text_table *table,
                                  const schema_input *input, column_choice *choice,
                                  column_list *list, perch_error *err)
{
    const size_t named = table_named(table, label_names);
    if (input->kind != INPUT_LABELS || named == NO_COLUMN || named == choice->id)
        return choose_single(file, table, input, choice, list, err);
    take_column(choice, list, named);
    return PERCH_OK;
}

perch_status columns_choose_rest(const schema_file *file, const text_table *table,
                                 column_choice *choice, perch_error *err)
{
    for (size_t i = 0; i < file->count; i++) {
        const schema_input *input = file->inputs[i];
        column_list *list = &choice->of_input[i];
        const bool is_id_list = input->kind == INPUT_SPLIT_IDS && choice->id != NO_COLUMN;
        if (input->kind == INPUT_ENDS)
            TRY(ends_choose(file, table, choice, list->columns, err));
        else if (list->count == 0 && !is_id_list &&
                 (input->kind == INPUT_LABELS || !takes_several(input->kind)))
            TRY(choose_labels(file, table, input, choice, list, err));
    }
    for (size_t i = 0; i < file->count; i++)
        if (choice->of_input[i].count == 0 && takes_several(file->inputs[i]->kind))
            TRY(choose_remaining(file, table, file->inputs[i], choice, &choice->of_input[i], err));
    if (choice->id_is_guessed)
        log_info(observer_of(file),
                 "%s: %s is taken as the nodes' ids; --id names another, or none", table->path,
                 title_of(table, choice->id).text);
    const size_t left = free_count(table, choice);
    const size_t *ends = choice->of_input[0].columns;
    if (left == 0 && choice->end_is_guessed[0] && table->header)
        log_info(observer_of(file), "%s: edges run from %s to %s", table->path,
                 title_of(table, ends[0]).text, title_of(table, ends[1]).text);
    if (left > 0 && file->inputs[0]->kind == INPUT_ENDS)
        log_info(observer_of(file),
                 "%s: edges run from %s to %s, and %s%s left out; see --time, --weight and "
                 "--edge-columns",
                 table->path, title_of(table, ends[0]).text, title_of(table, ends[1]).text,
                 title_of(table, first_free(table, choice)).text,
                 left > 1 ? " and others are" : " is");
    return check_labels_apart(file, table, choice, err);
}
