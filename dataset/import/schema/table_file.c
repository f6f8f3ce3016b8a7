/* Reading a schema's inputs from a text table, all in one pass. */
#include "dataset/import/schema/columns.h"

#include "base/number.h"
#include "base/observer.h"
#include "dataset/import/convert/convert.h"
#include "dataset/import/source/choices.h"

#include <inttypes.h>

typedef struct table_reading {
    schema_file *file;
    text_table table;
    declaration says;
    column_choice choice;
} table_reading;

static void end_reading(table_reading *work)
{
    table_close(&work->table);
}

bool is_text_table(const char *path)
{
    return !has_extension(path, ".npy") && !has_extension(path, ".json");
}

bool has_text_table(const schema_type *type)
{
    for (size_t i = 0; i < type->input_count; i++)
        if (is_text_table(type->inputs[i]->path))
            return true;
    return false;
}

perch_status file_keys_create(const schema_file *file, const array_writer *handles, file_keys **out,
                              perch_error *err)
{
    *out = arena_alloc(source_pool(file->files->source), 1, sizeof **out);
    if (!*out)
        return fail_memory(err, "a file's ids");
    (*out)->handles = *handles;
    return PERCH_OK;
}

static perch_status open_table(const schema_file *file, bool quietly, table_reading *work,
                               perch_error *err)
{
    const bool of_edges = file->type->found->from;
    table_options options = {.header_flag = of_edges ? "--header" : "--node-header",
                             .place = file->inputs[0]->place,
                             .may_count_rows = file->inputs[0]->kind == INPUT_ENDS,
                             .asked = "",
                             .observer = quietly ? NULL : observer_of(file)};
    for (size_t i = 0; i < file->count; i++) {
        const schema_input *input = file->inputs[i];
        options.header = input->header ? input->header : options.header;
        options.asked =
            arena_printf(source_pool(file->files->source), "%s,%s,%s,%s", options.asked,
                         input->columns ? input->columns : "",
                         input->destination ? input->destination : "", input->id ? input->id : "");
        if (!options.asked)
            return fail_memory(err, "the names of columns");
    }
    if (file->inputs[0]->kind == INPUT_ENDS)
        TRY(declaration_read(file->inputs[0]->path, &work->says, err));
    options.has_size_line = work->says.is_market;
    TRY(table_open(&work->table, file->inputs[0]->path, &options, err));
    if (work->table.first_row_count == 0)
        return fail(err, PERCH_EFORMAT, "%s has no rows of data", work->table.path);
    return PERCH_OK;
}

static field_job job_for(const table_reading *work, const schema_input *input, column_list list)
{
    schema_type *type = work->file->type;
    field_job job = {FIELD_NUMBERS, list.columns, list.count, .dtype = PERCH_I64,
                     .real = list.count > 1 ? PERCH_F32 : PERCH_F64};
    switch (input->kind) {
    case INPUT_ENDS:
        return (field_job){FIELD_IDS, list.columns, 2, {&type->ends[0]->ids, &type->ends[1]->ids}};
    case INPUT_FEATURES:
        job.dtype = job.real = PERCH_F32;
        job.advice = "; if the column is no feature, name it as the labels or the ids, or name the "
                     "feature columns";
        return job;
    case INPUT_LABELS:
        return labels_job(type, &work->table, list);
    case INPUT_TIME:
        return (field_job){FIELD_TIMES, list.columns, 1, .order = work->file->files->order,
                           .unit = type->unit};
    case INPUT_DIRECTIONS:
        return (field_job){FIELD_TWO_WAY, list.columns, 1};
    case INPUT_WEIGHT:
        return (field_job){FIELD_WEIGHTS, list.columns, 1, .dtype = PERCH_F32, .real = PERCH_F64};
    case INPUT_SPLIT_NAMES:
        return (field_job){FIELD_SPLITS, list.columns, 1};
    default:
        return job;
    }
}

/* Replaces INPUT_EACH_COLUMN with a table for each, named as the header does. */
static perch_status expand_columns(table_reading *work, bool *expanded, perch_error *err)
{
    schema_file *file = work->file;
    arena *pool = source_pool(file->files->source);
    for (size_t i = 0; i < file->count; i++) {
        schema_input *input = file->inputs[i];
        const column_list list = work->choice.of_input[i];
        if (input->kind != INPUT_EACH_COLUMN)
            continue;
        if (list.count == 0)
            return fail(err, PERCH_EINVAL, "%s: the columns to keep must be named", input->path);
        for (size_t k = 0; k < list.count; k++) {
            const char *name = work->table.names[list.columns[k]];
            schema_input table = *input;
            table.kind = INPUT_TABLE;
            table.columns = arena_printf(pool, "%zu", list.columns[k] + 1);
            table.name = *name ? arena_text(pool, name)
                               : arena_printf(pool, "column_%zu", list.columns[k] + 1);
            if (!table.columns || !table.name)
                return fail_memory(err, "a name");
            if (k + 1 < list.count)
                TRY(schema_add_input(file->files, file->type, table, err));
            else
                *input = table;
        }
        *expanded = true;
    }
    return PERCH_OK;
}

static void report_oddities(const table_reading *work, const schema_input *input,
                            const field_job *job)
{
    const perch_observer *observer = observer_of(work->file);
    const occurrences *missing = &job->tally.seen[SEEN_MISSING];
    const occurrences *negative = &job->tally.seen[SEEN_NEGATIVE];
    if (missing->count > 0 && input->kind != INPUT_LABELS)
        log_warning(observer,
                    "%s:%" PRId64 ": a value of %s is missing, and stored as NaN (%s in all)",
                    input->path, missing->line, input->name, count_text(missing->count).text);
    if (negative->count > 0)
        log_warning(observer,
                    "%s:%" PRId64 ": the weight %s is negative (%s are); the weights are kept, but "
                    "cannot be sampled by",
                    input->path, negative->line, negative->first.text,
                    count_text(negative->count).text);
}

static void note_past_last(const table_reading *work, const field_job *job, int end,
                           schema_type *nodes)
{
    const occurrences *seen = &job->tally.seen[end ? SEEN_SECOND_PAST_LAST_ID : SEEN_PAST_LAST_ID];
    if (seen->count == 0 || nodes->past_last_path)
        return;
    nodes->past_last_path = work->table.path;
    nodes->past_last_line = seen->line;
}

static perch_status keep_ends(const table_reading *work, schema_input *input, const field_job *job,
                              perch_error *err)
{
    if (work->says.counts_rows && input->values.layout.rows != work->says.sizes[2])
        return fail(err, PERCH_EFORMAT,
                    "%s has %" PRId64 " entries, but line %" PRId64 " says %" PRId64, input->path,
                    input->values.layout.rows,
                    work->says.is_market ? work->table.size_line.line : 2, work->says.sizes[2]);
    for (int end = 0; end < 2; end++)
        note_past_last(work, job, end, work->file->type->ends[end]);
    if (!work->says.is_market && !work->says.is_konect)
        TRY(ends_check(work->file, &work->table, &work->choice, job, err));
    return file_keys_create(work->file, &job->out, &input->keys, err);
}

static perch_status keep_result(table_reading *work, schema_input *input, field_job *job,
                                perch_error *err)
{
    if (input->kind == INPUT_LABELS)
        TRY(labels_settle(work->file, &work->table, job, err));
    input->values = writer_matrix(&job->out);
    input->column = job->columns[0];
    input->order = job->order;
    input->is_in_seconds = job->unit || job->tally.seen[SEEN_DATE].count > 0;
    input->two_way_count = job->tally.seen[SEEN_TWO_WAY].count;
    report_oddities(work, input, job);
    if (job->kind == FIELD_TIMES && !work->file->files->needs_nanoseconds)
        return times_were_merged(output_of(work->file), &work->table, job,
                                 &work->file->files->needs_nanoseconds, err);
    if (input->kind == INPUT_LABELS && work->choice.labels_are_one_hot)
        return labels_from_one_hot(work->file, job, input, err);
    return input->kind == INPUT_ENDS ? keep_ends(work, input, job, err) : PERCH_OK;
}

static perch_status keep_keys(const table_reading *work, const field_job *job, file_keys **out,
                              perch_error *err)
{
    note_past_last(work, job, 0, work->file->type);
    TRY(file_keys_create(work->file, &job->out, out, err));
    if (!work->choice.id_is_guessed)
        return PERCH_OK;
    (*out)->guess = arena_text(source_pool(work->file->files->source),
                               title_of(&work->table, work->choice.id).text);
    return (*out)->guess ? PERCH_OK : fail_memory(err, "a message");
}

static perch_status convert_inputs(table_reading *work, perch_error *err)
{
    const schema_file *file = work->file;
    const bool has_ids = work->choice.id != NO_COLUMN;
    field_job *jobs = arena_alloc(&work->table.pool, file->count + 1, sizeof *jobs);
    if (!jobs)
        return fail_memory(err, "reading a table");
    size_t count = 0;
    if (has_ids)
        jobs[count++] = (field_job){FIELD_IDS, &work->choice.id, 1, {&file->type->ids}};
    for (size_t i = 0; i < file->count; i++)
        if (!has_ids || file->inputs[i]->kind != INPUT_SPLIT_IDS)
            jobs[count++] = job_for(work, file->inputs[i], work->choice.of_input[i]);
    TRY(table_convert(output_of(file), &work->table, jobs, count, err));

    file_keys *keys = NULL;
    if (has_ids)
        TRY(keep_keys(work, jobs++, &keys, err));
    for (size_t i = 0; i < file->count; i++) {
        schema_input *input = file->inputs[i];
        input->is_read = true;
        input->keys = keys;
        if (!has_ids || input->kind != INPUT_SPLIT_IDS)
            TRY(keep_result(work, input, jobs++, err));
    }
    return PERCH_OK;
}

/* A first look, which says nothing, may show that the file must wait or has more inputs. */
static perch_status look_first(schema_file *file, bool *waits, perch_error *err)
{
    table_reading work CLEANUP(end_reading) = {file};
    TRY(open_table(file, true, &work, err));
    TRY(columns_choose_id(file, &work.table, &work.choice, err));
    *waits = file->unless_keyed && work.choice.id != NO_COLUMN;
    TRY(directions_find(file, &work.table, waits, err));
    return expand_columns(&work, waits, err);
}

/* Fractions are written either with one number of digits, or without zeros at the end. */
static bool could_be_fractions(const text_table *table, size_t column)
{
    bool lengths_differ = false;
    bool some_end_in_zero = false;
    for (size_t row = 0; row < table->first_row_count; row++) {
        const cell *digits = cell_at(table, row, column);
        lengths_differ |= digits->length != cell_at(table, 0, column)->length;
        some_end_in_zero |= digits->length > 1 && digits->text[digits->length - 1] == '0';
    }
    return !lengths_differ || !some_end_in_zero;
}

/* A column of 0 and 1 is hardly the digits of fractions. */
static bool could_be_decimal_commas(const text_table *table)
{
    if (table->form.separator != ',' || table->width != 2 || table->header)
        return false;
    for (const sample_row *row = table->first_rows;
         row < table->first_rows + table->first_row_count; row++)
        if (row->count != 2 ||
            strspn(row->cells->text, "-0123456789,") <= row->cells->length + row->cells[1].length)
            return false;
    const column_profile second = profile_of(table, 1);
    return second.bits < second.rows && could_be_fractions(table, 1);
}

/* A first column that looks like ids is judged later, by whether the edges have them. */
static perch_status check_decimal_commas(const table_reading *work, perch_error *err)
{
    const schema_file *file = work->file;
    const schema_input *input = file->inputs[0];
    if (file->count > 1 || input->kind != INPUT_FEATURES || input->columns || input->id ||
        work->choice.id != NO_COLUMN || !could_be_decimal_commas(&work->table))
        return PERCH_OK;
    error_set(err, PERCH_EFORMAT,
              "%s may be two columns of whole numbers, or one with decimal commas; if it is one, "
              "save it with points",
              input->path);
    offer(err, input->place, SETTINGS({"--id", "id", "none"}), "if it is two");
    return PERCH_EFORMAT;
}

/* Some programs end each line twice. */
static bool is_double_spaced(const text_table *table)
{
    for (size_t row = 1; row < table->first_row_count; row++)
        if (table->first_rows[row].line != table->first_rows[row - 1].line + 2)
            return false;
    return table->first_row_count > 2;
}

perch_status file_read_table(schema_file *file, perch_error *err)
{
    bool waits = false;
    TRY(look_first(file, &waits, err));
    if (waits)
        return PERCH_OK;
    table_reading work CLEANUP(end_reading) = {file};
    const text_table *table = &work.table;
    TRY(open_table(file, false, &work, err));
    TRY(columns_choose_id(file, &work.table, &work.choice, err));
    TRY(check_decimal_commas(&work, err));
    TRY(columns_choose_rest(file, table, &work.choice, err));
    TRY(convert_inputs(&work, err));
    for (size_t i = 0; i < file->count; i++) {
        schema_input *input = file->inputs[i];
        input->may_have_header = table->may_have_header;
        input->gap_line = table->has_gap && !is_double_spaced(table) ? table->first_empty_line : 0;
    }
    return PERCH_OK;
}

perch_status file_reread_times(const schema_file *file, schema_input *input, perch_error *err)
{
    table_reading work CLEANUP(end_reading) = {0};
    field_job job = {FIELD_TIMES,           &input->column,          1, .form = TIME_NANOSECONDS,
                     .order = input->order, .unit = file->type->unit};
    TRY(open_table(file, true, &work, err));
    TRY(table_convert(output_of(file), &work.table, &job, 1, err));
    input->values = writer_matrix(&job.out);
    return PERCH_OK;
}
