/* An edge list that says of each edge whether it is undirected, as Gephi's column Type does. */
#include "dataset/import/schema/columns.h"

#include "base/checked.h"
#include "base/number.h"
#include "base/observer.h"
#include "dataset/import/schema/finish.h"
#include "dataset/import/source/choices.h"
#include "dataset/import/source/copy.h"

enum { ROWS_AT_A_TIME = 1024 };

static bool holds_directions(const text_table *table, size_t column)
{
    size_t filled = 0;
    for (size_t row = 0; row < table->first_row_count; row++) {
        const cell *one = cell_at(table, row, column);
        bool is_two_way;
        if (one->length > 0 && !cell_direction(one, &is_two_way))
            return false;
        filled += one->length > 0;
    }
    return filled > 0;
}

perch_status directions_find(const schema_file *file, const text_table *table, bool *found,
                             perch_error *err)
{
    if (file->inputs[0]->kind != INPUT_ENDS || schema_input_of(file->type, INPUT_DIRECTIONS))
        return PERCH_OK;
    for (size_t column = 2; column < table->width; column++) {
        if (!holds_directions(table, column))
            continue;
        const schema_input input = {
            INPUT_DIRECTIONS, "direction", file->inputs[0]->path,
            arena_text(source_pool(file->files->source), number_of_column(column).text)};
        *found = true;
        return input.columns ? schema_add_input(file->files, file->type, input, err)
                             : fail_memory(err, "a name");
    }
    return PERCH_OK;
}

typedef struct repetition {
    dataset_builder *output;
    matrix pairs;
    matrix two_way;
} repetition;

/* Appends a second row for each undirected edge that is no self-loop. */
static perch_status append_repeats(repetition *work, const matrix *values, bool are_pairs,
                                   array_writer *writer, perch_error *err)
{
    const size_t bytes = matrix_row_bytes(values);
    int64_t pairs[ROWS_AT_A_TIME][2];
    uint8_t two_way[ROWS_AT_A_TIME];
    buffer room CLEANUP(buffer_free) = {0};
    TRY(buffer_reserve(&room, ROWS_AT_A_TIME * bytes, "edges", err));
    char *rows = room.data;
    for (int64_t first = 0; first < values->layout.rows; first += ROWS_AT_A_TIME) {
        const int64_t count = MIN(ROWS_AT_A_TIME, values->layout.rows - first);
        TRY(matrix_read_integers(&work->pairs, first, count, pairs[0], err));
        TRY(matrix_read(&work->two_way, first, count, two_way, err));
        TRY(matrix_read(values, first, count, rows, err));
        int64_t kept = 0;
        for (int64_t i = 0; i < count; i++) {
            const int64_t ends[2] = {pairs[i][0], pairs[i][1]};
            memmove(rows + kept * bytes, rows + i * bytes, bytes);
            pairs[kept][0] = ends[1];
            pairs[kept][1] = ends[0];
            kept += two_way[i] && ends[0] != ends[1];
        }
        TRY(are_pairs ? writer_append_ids(writer, pairs[0], kept, err)
                      : writer_append(writer, rows, kept, err));
    }
    return PERCH_OK;
}

static perch_status repeat_rows(repetition *work, matrix *values, bool are_pairs, perch_error *err)
{
    array_writer writer;
    if (values->layout.rows != work->pairs.layout.rows)
        return fail(err, PERCH_EFORMAT, "%s has %s rows, but there are %s edges in %s",
                    values->path, count_text(values->layout.rows).text,
                    count_text(work->pairs.layout.rows).text, work->pairs.path);
    TRY(start_copy(work->output, values, values->layout.dtype, &writer, err));
    TRY(append_repeats(work, values, are_pairs, &writer, err));
    *values = writer_matrix(&writer);
    return PERCH_OK;
}

/* A type whose reverses share their ids is taken to be symmetric, so here each is an edge of its
 * own, after the file's. */
static perch_status add_reverses(repetition *work, schema_type *edges, perch_error *err)
{
    for (size_t i = 1; i < edges->input_count; i++) {
        schema_input *input = edges->inputs[i];
        if (input->kind != INPUT_DIRECTIONS && input->kind != INPUT_SPLIT_IDS)
            TRY(repeat_rows(work, &input->values, false, err));
    }
    TRY(repeat_rows(work, &edges->found->pairs, true, err));
    edges->found->count = edges->found->pairs.layout.rows;
    return PERCH_OK;
}

perch_status directions_apply(schema *files, schema_type *edges, perch_error *err)
{
    const schema_input *input = schema_input_of(edges, INPUT_DIRECTIONS);
    if (!input || input->two_way_count == 0 || edges->found->undirected ||
        files->source->options.directed)
        return PERCH_OK;
    if (input->two_way_count == edges->found->count) {
        declare_undirected(files, edges, input->path);
        return PERCH_OK;
    }
    if (edges->ends[0] != edges->ends[1]) {
        error_set(err, PERCH_EUNSUPPORTED,
                  "%s has directed and undirected edges between two types; give each kind a file",
                  input->path);
        offer(err, NULL, SETTINGS({"--undirected"}), "to give every edge a reverse");
        return PERCH_EUNSUPPORTED;
    }
    log_info(
        files->source->output.observer,
        "%s says that %s of its edges are undirected, so their reverses are added after the rest",
        input->path, count_text(input->two_way_count).text);
    repetition work = {&files->source->output, edges->found->pairs, input->values};
    return add_reverses(&work, edges, err);
}
