/* A file without ids gives its rows to the nodes in order. A row too many or too few, or ids that
 * count from 1, would give every row to the wrong node, so each must be ruled out. */
#include "dataset/import/schema/finish.h"

#include "base/checked.h"
#include "base/observer.h"
#include "dataset/import/arrays/arrays.h"
#include "dataset/import/schema/files.h"
#include "dataset/import/source/choices.h"

#include <inttypes.h>
#include <stdio.h>

static bool is_in_order(const schema_input *input)
{
    return input->is_read && !input->keys && input->kind != INPUT_SPLIT_IDS;
}

/* An empty row is how a spreadsheet saves a node without values. It is no node only if something
 * else has counted them, and the counts are compared later. */
static perch_status check_gaps(const schema_type *nodes, perch_error *err)
{
    const schema_input *gapped = NULL;
    for (size_t i = 0; i < nodes->input_count && nodes->is_counted_by_rows; i++) {
        if (is_in_order(nodes->inputs[i]) && !nodes->inputs[i]->gap_line)
            return PERCH_OK;
        gapped = !gapped && is_in_order(nodes->inputs[i]) ? nodes->inputs[i] : gapped;
    }
    if (!gapped)
        return PERCH_OK;
    char count[24];
    snprintf(count, sizeof count, "%" PRId64, gapped->values.layout.rows);
    error_set(err, PERCH_EFORMAT,
              "%s:%" PRId64 ": the rows are the nodes, and this one is empty; for a node without "
              "values, write NA",
              gapped->path, gapped->gap_line);
    offer(err, nodes->place, SETTINGS({"--nodes", "count", count}), "if empty rows are no nodes");
    return PERCH_EFORMAT;
}

static bool is_an_end(const schema_type *edges, const schema_type *nodes)
{
    return edges->ends[0] == nodes || edges->ends[1] == nodes;
}

/* An array's ids count from 0. */
static bool has_only_text_edges(const schema *files, const schema_type *nodes)
{
    bool any = false;
    for (size_t i = 0; i < files->type_count; i++) {
        if (is_an_end(files->types[i], nodes) && !is_text_table(files->types[i]->inputs[0]->path))
            return false;
        any |= is_an_end(files->types[i], nodes);
    }
    return any;
}

perch_status rows_prepare(schema *files, schema_type *nodes, perch_error *err)
{
    id_set *ids = &nodes->ids;
    TRY(check_gaps(nodes, err));
    if (nodes->first_id == FIRST_ID_UNKNOWN)
        ids->may_count_from_one = nodes->is_counted_by_rows && has_only_text_edges(files, nodes);
    else if (ids->rows_origin)
        ids->first = nodes->first_id == FIRST_ID_ONE;
    else if (nodes->has_first_id_key)
        return fail(err, PERCH_EINVAL,
                    "%s: first_id does not apply without count or a file whose rows are the nodes",
                    nodes->place);
    files->first_id_applies |= ids->rows_origin != NULL;
    return PERCH_OK;
}

/* Looks in one column of the handles, which nearly always ends early. */
static perch_status find_zero(const file_keys *keys, int column, bool *found, perch_error *err)
{
    enum { ROWS_AT_A_TIME = 2048 };
    const matrix ids = writer_matrix(&keys->handles);
    int64_t chunk[2 * ROWS_AT_A_TIME];
    for (int64_t first = 0; first < ids.layout.rows && !*found; first += ROWS_AT_A_TIME) {
        const int64_t rows = MIN(ROWS_AT_A_TIME, ids.layout.rows - first);
        TRY(matrix_read_integers(&ids, first, rows, chunk, err));
        for (int64_t i = 0; i < rows; i++)
            *found |= chunk[i * ids.layout.width + column] == 0;
    }
    return PERCH_OK;
}

static perch_status has_id_zero(const schema *files, const schema_type *nodes, bool *found,
                                perch_error *err)
{
    *found = false;
    for (size_t i = 0; i < nodes->input_count; i++)
        if (nodes->inputs[i]->keys)
            TRY(find_zero(nodes->inputs[i]->keys, 0, found, err));
    for (size_t i = 0; i < files->type_count; i++)
        for (int end = 0; end < 2; end++)
            if (files->types[i]->ends[end] == nodes)
                TRY(find_zero(files->types[i]->inputs[0]->keys, end, found, err));
    return PERCH_OK;
}

perch_status rows_settle_first_id(schema *files, schema_type *nodes, perch_error *err)
{
    id_set *ids = &nodes->ids;
    bool has_zero;
    if (!ids->may_count_from_one)
        return PERCH_OK;
    TRY(has_id_zero(files, nodes, &has_zero, err));
    if (has_zero && nodes->past_last_path)
        return fail(err, PERCH_ERANGE,
                    "%s:%" PRId64 ": the id '%" PRId64 "' is out of range: there are %" PRId64
                    " nodes %s, and ids run from 0",
                    nodes->past_last_path, nodes->past_last_line, ids->rows, ids->rows,
                    ids->rows_origin);
    if (has_zero)
        return PERCH_OK;
    if (nodes->past_last_path) {
        ids->first = ids->shift = 1;
        log_info(files->source->output.observer,
                 "the ids of '%s' run from 1 to %" PRId64 ", so id 1 is the first row",
                 nodes->found->name, ids->rows);
        return PERCH_OK;
    }
    const char *place = nodes->has_keys ? nodes->place : NULL;
    error_set(err, PERCH_EFORMAT,
              "nothing shows whether the ids of '%s' count from 0 or from 1: there are %" PRId64
              " nodes %s, and neither 0 nor %" PRId64 " has an edge",
              nodes->found->name, ids->rows, ids->rows_origin, ids->rows);
    offer(err, place, SETTINGS({"--first-id", "first_id", "1"}), "if the first row is node 1");
    offer(err, place, SETTINGS({"--first-id", "first_id", "0"}), "if it is node 0");
    return PERCH_EFORMAT;
}

/* The first file, if each that counts the nodes may start with pandas's header. */
static const schema_input *input_in_doubt(const schema_type *nodes)
{
    const schema_input *first = NULL;
    for (size_t i = 0; i < nodes->input_count && nodes->is_counted_by_rows; i++) {
        const schema_input *input = nodes->inputs[i];
        if (is_in_order(input) && !input->may_have_header)
            return NULL;
        first = !first && is_in_order(input) ? input : first;
    }
    return first;
}

/* A header that is taken for a node leaves a last node that no edge names. */
perch_status rows_check_last(schema *files, schema_type *nodes, perch_error *err)
{
    const schema_input *input = input_in_doubt(nodes);
    if (!input)
        return PERCH_OK;
    int64_t largest = -1;
    for (size_t i = 0; i < files->type_count; i++)
        for (int end = 0; end < 2; end++)
            if (files->types[i]->ends[end] == nodes)
                TRY(raise_to_largest(&files->types[i]->found->pairs, end,
                                     files->source->output.observer, &largest, err));
    if (largest + 1 == nodes->found->count)
        return PERCH_OK;
    error_set(err, PERCH_EFORMAT,
              "%s has more rows than the edges have nodes, and its first may be the header that "
              "pandas gives columns without names",
              input->path);
    offer_header(err, input->place, "--node-header");
    return PERCH_EFORMAT;
}
