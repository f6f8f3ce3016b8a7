/* Telling the texts that are classes from those that mean no label. Unless the user has said which
 * are which, all are first read as classes, and then looked over. */
#include "dataset/import/schema/columns.h"

#include "base/checked.h"
#include "base/names.h"
#include "base/number.h"
#include "base/observer.h"
#include "dataset/import/convert/convert.h"
#include "dataset/import/source/choices.h"
#include "dataset/import/text/values.h"

#include <stdio.h>

enum { MOST_ODD_TEXTS = 8 };

typedef struct text_list {
    int64_t handles[MOST_ODD_TEXTS];
    size_t count;
    char joined[256]; /* between commas */
} text_list;

typedef struct odd_labels {
    text_list none; /* that surely mean no label */
    text_list doubtful;
    text_list either;
    bool among_numbers;
} odd_labels;

field_job labels_job(schema_type *nodes, const text_table *table, column_list list)
{
    const field_job numbers = {FIELD_NUMBERS,
                               list.columns,
                               list.count,
                               .dtype = PERCH_I64,
                               .real = list.count > 1 ? PERCH_F32 : PERCH_F64,
                               .no_label = nodes->no_label};
    const bool other_texts_are_damage =
        table->numeric[list.columns[0]] && nodes->no_label && *nodes->no_label;
    if (list.count > 1 || other_texts_are_damage)
        return numbers;
    field_job job = numbers;
    job.classes = &nodes->classes; /* the first rows may have no labels at all */
    for (size_t row = 0; row < table->first_row_count; row++) {
        const cell *one = cell_at(table, row, list.columns[0]);
        if (kind_of(one) == CELL_TEXT && !means_no_label(&job, one))
            return (field_job){
                FIELD_CLASSES, list.columns, 1, {job.classes}, .no_label = job.no_label};
    }
    return job;
}

static void add_text(text_list *list, int64_t handle, const char *text)
{
    const size_t used = strlen(list->joined);
    if (list->count == MOST_ODD_TEXTS || used + strlen(text) + 2 > sizeof list->joined)
        return;
    snprintf(list->joined + used, sizeof list->joined - used, "%s%s", used ? "," : "", text);
    list->handles[list->count++] = handle;
}

/* Where a file has bare codes such as EU, its NA may be one too. R would have quoted them. */
static bool has_bare_codes(const text_table *table, size_t column)
{
    for (size_t row = 0; row < table->first_row_count; row++) {
        const cell *one = cell_at(table, row, column);
        if (!one->quoted && one->length == 2 && !cell_is_missing(one) &&
            strspn(one->text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") >= 2)
            return true;
    }
    return false;
}

/* As programs write it, to the letter. */
static bool is_usual_missing(const char *text, const text_table *table, const field_job *job)
{
    const field_job usual = {.no_label = "NaN,nan,N/A,n/a,#N/A,<NA>,null,NULL,\\N"};
    const cell one = cell_of(text);
    if (job->tally.seen[SEEN_QUOTED_MISSING].count > 0)
        return false;
    return same_text(text, "NA") ? !has_bare_codes(table, job->columns[0])
                                 : means_no_label(&usual, &one);
}

/* Beside "+", a dash is a sign. */
static bool is_placeholder(const cell *one, const id_set *classes)
{
    for (int64_t i = 0; cell_is_any(one, (const char *[]){"-", NULL}) && i < classes->listed_count;
         i++)
        if (same_text(ids_text_of(classes, -1 - i), "+"))
            return false;
    static const char *const words[] = {"unknown", "unk",        "unlabeled", "unlabelled", "none",
                                        "missing", "undefined",  "no label",  "no_label",   "?",
                                        "-",       "unassigned", "-1",        NULL};
    return cell_is_any(one, words);
}

/* The column is mostly numbers, or has several and only one text. */
static bool is_among_numbers(const text_table *table, const field_job *job)
{
    int64_t kinds[CELL_TEXT + 1] = {0};
    for (int64_t i = 0; i < job->sets[0]->listed_count; i++) {
        const cell one = cell_of(ids_text_of(job->sets[0], -1 - i));
        kinds[kind_of(&one)]++;
    }
    return table->numeric[job->columns[0]] || (kinds[CELL_TEXT] == 1 && kinds[CELL_NUMBER] > 1);
}

static odd_labels classify_texts(const text_table *table, const field_job *job)
{
    odd_labels out = {.among_numbers = is_among_numbers(table, job)};
    for (int64_t handle = -1; handle >= -job->sets[0]->listed_count; handle--) {
        const char *text = ids_text_of(job->sets[0], handle);
        const cell one = cell_of(text);
        const cell_kind kind = kind_of(&one);
        if (kind == CELL_MISSING && (out.among_numbers || is_usual_missing(text, table, job)))
            add_text(&out.none, handle, text);
        else if (out.among_numbers ? kind == CELL_TEXT
                                   : kind == CELL_MISSING || is_placeholder(&one, job->sets[0]))
            add_text(&out.doubtful, handle, text);
        else
            continue;
        add_text(&out.either, handle, text);
    }
    return out;
}

static perch_status count_cells(const field_job *job, const text_list *texts, int64_t *out,
                                perch_error *err)
{
    enum { ROWS_AT_A_TIME = 4096 };
    const matrix handles = writer_matrix(&job->out);
    int64_t chunk[ROWS_AT_A_TIME];
    *out = 0;
    for (int64_t first = 0; first < handles.layout.rows; first += ROWS_AT_A_TIME) {
        const int64_t rows = MIN(ROWS_AT_A_TIME, handles.layout.rows - first);
        TRY(matrix_read_integers(&handles, first, rows, chunk, err));
        for (int64_t i = 0; i < rows; i++)
            for (size_t k = 0; k < texts->count; k++)
                *out += chunk[i] == texts->handles[k];
    }
    return PERCH_OK;
}

static perch_status ask_for_texts(const schema_file *file, const text_table *table,
                                  const field_job *job, const odd_labels *found, perch_error *err)
{
    const char *place = file->type->has_keys ? file->type->place : NULL;
    int64_t count;
    TRY(count_cells(job, &found->doubtful, &count, err));
    error_set(err, PERCH_EFORMAT, "%s: %s labels in %s are '%s', which may be %s or mean no label",
              table->path, count_text(count).text, title_of(table, job->columns[0]).text,
              found->doubtful.joined, found->doubtful.count > 1 ? "classes" : "a class");
    offer(err, place, SETTINGS({"--no-label", "no_label", found->either.joined}),
          "if those nodes have no label");
    offer(err, place,
          SETTINGS({"--no-label", "no_label", found->among_numbers ? "" : found->none.joined}),
          "if they have one");
    return PERCH_EFORMAT;
}

perch_status labels_settle(const schema_file *file, text_table *table, field_job *job,
                           perch_error *err)
{
    dataset_builder *output = output_of(file);
    if (job->kind != FIELD_CLASSES || job->no_label)
        return PERCH_OK;
    const odd_labels found = classify_texts(table, job);
    if (found.doubtful.count > 0)
        return ask_for_texts(file, table, job, &found, err);
    if (found.none.count == 0)
        return PERCH_OK;
    int64_t count;
    TRY(count_cells(job, &found.none, &count, err));
    log_info(output->observer, "%s: %s labels are '%s', which is taken to mean none", table->path,
             count_text(count).text, found.none.joined);
    builder_release(output, job->out.fd);
    ids_free(job->sets[0]);
    *job->sets[0] = (id_set){.verbatim = true};
    *job = (field_job){FIELD_CLASSES,
                       job->columns,
                       1,
                       {job->sets[0]},
                       .no_label = arena_text(&table->pool, found.none.joined)};
    return job->no_label ? table_convert(output, table, job, 1, err) : fail_memory(err, "labels");
}
