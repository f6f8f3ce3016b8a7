/* The calling thread reads blocks of rows and stores their values, in the file's order, while
 * workers convert the blocks in between. */
#include "dataset/import/convert/convert.h"

#include "base/checked.h"
#include "base/observer.h"
#include "base/workers.h"
#include "dataset/import/source/choices.h"

#include <inttypes.h>

/* More workers than this would only wait for the thread that feeds them. */
enum { MOST_WORKERS = 4, BLOCKS_PER_ROUND = 8 };

typedef struct block_work {
    text_block block;
    field_batch *batches; /* per job */
    int64_t rows;
    int64_t first_empty_line;
    int64_t last_line; /* that has data */
    buffer cells;
} block_work;

typedef struct round {
    const struct conversion *owner;
    block_work blocks[BLOCKS_PER_ROUND];
    size_t count;
} round;

typedef struct conversion {
    dataset_builder *output;
    text_table *table;
    field_job *jobs;
    field_job *settings; /* the workers' copy, apart from what storing changes */
    size_t job_count;
    workers *pool;
    round rounds[2];
    bool starts_again;
} conversion;

static perch_status check_width(const text_table *table, const row_cutter *row, perch_error *err)
{
    size_t count = row->count;
    while (count > table->width && row->cells[count - 1].length == 0)
        count--;
    if (count == table->width)
        return PERCH_OK;
    return fail(err, PERCH_EFORMAT, "%s:%" PRId64 ": %zu columns, but the table has %zu",
                table->path, row->line, count, table->width);
}

/* Among text ids, nothing else would give away the header of a second file that was appended. */
static perch_status check_is_data(const text_table *table, const row_cutter *row, perch_error *err)
{
    const sample_row *header = table->header;
    if (row->cells->is_plain || !header || header->count != row->count)
        return PERCH_OK;
    for (size_t i = 0; i < row->count; i++)
        if (!same_cell(&row->cells[i], &header->cells[i]))
            return PERCH_OK;
    return fail(err, PERCH_EFORMAT, "%s:%" PRId64 ": the row repeats the header; remove it",
                table->path, row->line);
}

static perch_status convert_rows(const conversion *work, block_work *chunk, row_cutter *row,
                                 perch_error *err)
{
    const text_table *table = work->table;
    const size_t most_rows =
        MIN((size_t)chunk->block.lines, chunk->block.length / MAX(table->width, 1) + 1);
    for (size_t k = 0; k < work->job_count; k++) {
        field_batch *batch = &chunk->batches[k];
        const field_job *job = &work->settings[k];
        batch->row_bytes = job->width * (job->sets[0] ? sizeof(int64_t) : dtype_size(job->dtype));
        TRY(buffer_reserve(&batch->values, most_rows * batch->row_bytes, "a table's values", err));
        batch->texts.used = 0;
        batch->tally = (field_tally){0};
    }
    for (size_t rows = 0;; rows++) {
        TRY(cutter_next(row, err));
        if (row->count == 0) {
            chunk->rows = (int64_t)rows;
            chunk->first_empty_line = row->first_empty_line;
            break;
        }
        TRY(check_width(table, row, err));
        TRY(check_is_data(table, row, err));
        chunk->last_line = row->line;
        for (size_t k = 0; k < work->job_count; k++) {
            const field_job *job = &work->settings[k];
            field_batch *batch = &chunk->batches[k];
            void *out = (char *)batch->values.data + rows * batch->row_bytes;
            TRY(field_convert(table, job, row, batch, out, err));
        }
    }
    if (row->open_quote)
        return fail(err, PERCH_EFORMAT, "%s:%" PRId64 ": a quote is never closed", table->path,
                    row->line);
    return PERCH_OK;
}

static perch_status convert_block(void *context, size_t task, size_t worker, perch_error *err)
{
    (void)worker;
    round *own = context;
    block_work *chunk = &own->blocks[task];
    const char *text = chunk->block.text.data;
    row_cutter row = {own->owner->table->form,    text,
                      text + chunk->block.length, chunk->block.first_line,
                      .cells = chunk->cells.data, .room = chunk->cells};
    const perch_status status = convert_rows(own->owner, chunk, &row, err);
    chunk->cells = row.room;
    return status;
}

static perch_status read_round(conversion *work, round *next, perch_error *err)
{
    for (next->count = 0; next->count < BLOCKS_PER_ROUND; next->count++) {
        text_block *block = &next->blocks[next->count].block;
        TRY(table_next_block(work->table, block, err));
        if (block->length == 0)
            break;
    }
    const text_stream *stream = &work->table->stream;
    return report_progress(work->output->observer, "reading text", gzoffset(stream->file),
                           (int64_t)stream->file_bytes, err);
}

/* Starting again costs little, for a column nearly always shows its nature in its first rows. */
static bool adapt(field_job *job, const field_tally *tally)
{
    if (tally->seen[SEEN_DAY_FIRST].count > 0)
        job->order = ORDER_DAY_FIRST;
    else if (tally->seen[SEEN_CLASS_NAME].count > 0)
        *job =
            (field_job){FIELD_CLASSES,  job->columns, 1, {job->classes}, .no_label = job->no_label,
                        .out = job->out};
    else if (tally->seen[SEEN_FRACTION].count == 0)
        return false;
    else if (job->kind == FIELD_TIMES)
        job->form = TIME_REAL;
    else
        job->dtype = job->real;
    return true;
}

static perch_status store_batch(field_job *job, field_batch *batch, int64_t rows, perch_error *err)
{
    tally_merge(&job->tally, &batch->tally);
    if (!job->sets[0])
        return writer_append(&job->out, batch->values.data, rows, err);
    int64_t *keys = batch->values.data;
    for (size_t i = 0; i < job->width; i++)
        TRY(ids_enter(job->sets[i], keys + i, job->width, rows, &batch->texts, &job->id_ends[i],
                      err));
    return writer_append_ids(&job->out, keys, rows, err);
}

static void note_gap(text_table *table, const block_work *chunk)
{
    if (!table->first_empty_line)
        table->first_empty_line = chunk->first_empty_line;
    table->has_gap |=
        table->first_empty_line && chunk->rows > 0 && table->first_empty_line < chunk->last_line;
}

static perch_status store_round(conversion *work, round *done, perch_error *err)
{
    for (block_work *chunk = done->blocks; chunk < done->blocks + done->count; chunk++) {
        note_gap(work->table, chunk);
        for (size_t k = 0; k < work->job_count; k++)
            work->starts_again =
                work->starts_again || adapt(&work->jobs[k], &chunk->batches[k].tally);
        for (size_t k = 0; k < work->job_count && !work->starts_again; k++)
            TRY(store_batch(&work->jobs[k], &chunk->batches[k], chunk->rows, err));
    }
    return PERCH_OK;
}

static perch_dtype dtype_of(const field_job *job)
{
    if (job->kind == FIELD_TIMES)
        return job->form == TIME_REAL ? PERCH_F64 : PERCH_I64;
    if (job->kind == FIELD_SPLITS || job->kind == FIELD_TWO_WAY)
        return PERCH_U8;
    if (!job->sets[0])
        return job->dtype;
    return ids_need_64_bits(job->sets[0]) || ids_need_64_bits(job->sets[job->width - 1])
               ? PERCH_I64
               : PERCH_I32;
}

static perch_status restart_jobs(conversion *work, perch_error *err)
{
    work->starts_again = false;
    for (size_t k = 0; k < work->job_count; k++) {
        field_job *job = &work->jobs[k];
        job->dtype = dtype_of(job);
        job->tally = (field_tally){0};
        job->out.path = work->table->path;
        job->out.shape = (perch_array){.dtype = job->dtype,
                                       .ndim = job->width == 1 ? 1 : 2,
                                       .shape = {0, (int64_t)job->width}};
        work->settings[k] = *job;
        for (size_t i = 0; job->sets[0] && i < job->width; i++)
            TRY(ids_expect(job->sets[i], work->table->stream.file_bytes, err));
    }
    return PERCH_OK;
}

/* While the workers convert one round, the other is stored and then read anew. */
static perch_status make_pass(conversion *work, perch_error *err)
{
    TRY(restart_jobs(work, err));
    round *converting = &work->rounds[0];
    round *other = &work->rounds[1];
    other->count = 0;
    TRY(table_rewind(work->table, err));
    TRY(read_round(work, converting, err));
    while (converting->count > 0 && !work->starts_again) {
        workers_start(work->pool, converting->count, convert_block, converting);
        perch_status status = store_round(work, other, err);
        if (status == PERCH_OK)
            status = read_round(work, other, err);
        TRY(workers_wait(work->pool, err));
        TRY(status);
        round *converted = converting;
        converting = other;
        other = converted;
    }
    return work->starts_again ? PERCH_OK : store_round(work, other, err);
}

static perch_status refuse_text_id(const id_set *set, perch_error *err)
{
    offer(err, set->place, SETTINGS({"--text-ids", "text_ids"}), "if it is an id");
    return PERCH_EFORMAT;
}

/* "Total", "Sum:" or "Total: 12 edges", but not "Total Recall". */
static bool names_a_total(const char *text)
{
    static const char *const words[] = {"total", "totals", "grand total", "subtotal", "sum", NULL};
    size_t length = strcspn(text, ":(0123456789");
    const bool is_set_apart = length > 0 && (text[length - 1] == ' ' || text[length] == ':');
    if (text[length] && !is_set_apart)
        return false;
    length -= length > 0 && text[length - 1] == ' ';
    return cell_is_any(&(cell){text, (uint32_t)length}, words);
}

/* Among text ids, nothing but its word gives away a last row of totals. */
static perch_status check_last_row(const text_table *table, const field_job *job, perch_error *err)
{
    const matrix handles = writer_matrix(&job->out);
    int64_t last[2];
    if (handles.layout.rows == 0)
        return PERCH_OK;
    TRY(matrix_read_integers(&handles, handles.layout.rows - 1, 1, last, err));
    for (size_t i = 0; i < job->width; i++) {
        const char *text = job->sets[i]->verbatim ? NULL : ids_text_of(job->sets[i], last[i]);
        if (!text || !names_a_total(text))
            continue;
        error_set(err, PERCH_EFORMAT,
                  "%s: the last row has '%.40s' in %s; if it is a row of totals, remove it",
                  table->path, text, title_of(table, job->columns[i]).text);
        return refuse_text_id(job->sets[i], err);
    }
    return PERCH_OK;
}

static perch_status check_ids(const text_table *table, const field_job *job, perch_error *err)
{
    for (size_t i = 0; i < job->width; i++) {
        const occurrences *texts = &job->tally.seen[i ? SEEN_SECOND_TEXT_ID : SEEN_TEXT_ID];
        if (job->sets[i]->verbatim || texts->count == 0 ||
            2 * texts->count > job->out.shape.shape[0])
            continue;
        error_set(err, PERCH_EFORMAT,
                  "%s:%" PRId64 ": %s, '%s', is not a whole number, as the column's other ids "
                  "mostly are",
                  table->path, texts->line, title_of(table, job->columns[i]).text,
                  texts->first.text);
        return refuse_text_id(job->sets[i], err);
    }
    return check_last_row(table, job, err);
}

static perch_status check_dates(const text_table *table, const field_job *job, perch_error *err)
{
    const occurrences *seen = job->tally.seen;
    const occurrences *number = &seen[SEEN_NUMBER_AS_TIME];
    const occurrences *reversible = &seen[SEEN_REVERSIBLE_DATE];
    if (number->count > 0 && seen[SEEN_DATE].count > 0)
        return fail(err, PERCH_EFORMAT,
                    "%s:%" PRId64 ": the time '%s' is a number, but line %" PRId64
                    " has the date '%s'",
                    table->path, number->line, number->first.text, seen[SEEN_DATE].line,
                    seen[SEEN_DATE].first.text);
    if (job->order != ORDER_UNKNOWN || reversible->count == 0 || seen[SEEN_MONTH_FIRST].count > 0)
        return PERCH_OK;
    error_set(err, PERCH_EFORMAT,
              "%s:%" PRId64 ": no date shows whether '%s' starts with its day or its month",
              table->path, reversible->line, reversible->first.text);
    offer(err, NULL, SETTINGS({"--dates", .value = "dmy"}), "if the day comes first");
    offer(err, NULL, SETTINGS({"--dates", .value = "mdy"}), "if the month does");
    return PERCH_EFORMAT;
}

static perch_status prepare(conversion *work, perch_error *err)
{
    arena *pool = &work->table->pool;
    work->settings = arena_alloc(pool, work->job_count, sizeof *work->settings);
    bool fits = work->settings;
    for (round *each = work->rounds; each < work->rounds + COUNT_OF(work->rounds); each++) {
        each->owner = work;
        for (size_t i = 0; i < BLOCKS_PER_ROUND; i++) {
            each->blocks[i].batches = arena_alloc(pool, work->job_count, sizeof(field_batch));
            fits = fits && each->blocks[i].batches;
        }
    }
    if (!fits)
        return fail_memory(err, "reading a table");
    for (field_job *job = work->jobs; job < work->jobs + work->job_count; job++)
        TRY(builder_scratch(work->output, &job->out.fd, err));
    const size_t spare_cpus = cpus_allowed() - 1;
    return workers_create(MAX(1, MIN(spare_cpus, MOST_WORKERS)), NULL, &work->pool, err);
}

static perch_status convert_all(conversion *work, perch_error *err)
{
    TRY(prepare(work, err));
    do
        TRY(make_pass(work, err));
    while (work->starts_again);
    for (const field_job *job = work->jobs; job < work->jobs + work->job_count; job++)
        TRY((job->sets[0] ? check_ids : check_dates)(work->table, job, err));
    return PERCH_OK;
}

static void free_block(block_work *chunk, size_t job_count)
{
    buffer_free(&chunk->block.text);
    buffer_free(&chunk->cells);
    for (size_t k = 0; chunk->batches && k < job_count; k++) {
        buffer_free(&chunk->batches[k].values);
        buffer_free(&chunk->batches[k].texts.room);
    }
}

perch_status table_convert(dataset_builder *work, text_table *table, field_job *jobs, size_t count,
                           perch_error *err)
{
    conversion state = {.output = work, .table = table, .jobs = jobs, .job_count = count};
    const perch_status status = convert_all(&state, err);
    workers_destroy(state.pool);
    for (size_t i = 0; i < COUNT_OF(state.rounds); i++)
        for (size_t k = 0; k < BLOCKS_PER_ROUND; k++)
            free_block(&state.rounds[i].blocks[k], count);
    return status;
}

perch_status read_number_table(dataset_builder *work, const char *path, perch_dtype real,
                               matrix *out, perch_error *err)
{
    text_table table CLEANUP(table_close) = {0};
    TRY(table_open(&table, path, &(table_options){.observer = work->observer}, err));
    const size_t width = MAX(table.width - table.index_columns, 1);
    size_t *columns = arena_alloc(&table.pool, width, sizeof *columns);
    if (!columns)
        return fail_memory(err, "reading a table");
    for (size_t i = 0; i < width; i++)
        columns[i] = i + table.index_columns;
    field_job job = {FIELD_NUMBERS, columns, width, .dtype = PERCH_I64, .real = real};
    TRY(table_convert(work, &table, &job, 1, err));
    *out = writer_matrix(&job.out);
    return PERCH_OK;
}

perch_status read_numbered_edges(dataset_builder *work, const char *path, matrix *out,
                                 perch_error *err)
{
    TRY(read_number_table(work, path, PERCH_F64, out, err));
    if (out->layout.rows > 0 && out->layout.width != 2)
        return fail(err, PERCH_EFORMAT, "%s: an edge has 2 columns, not %d", path,
                    (int)out->layout.width);
    out->layout.width = out->layout.ndim = 2;
    *out = matrix_transposed(*out);
    return PERCH_OK;
}
