#include "dataset/import/links/links.h"

#include "base/checked.h"
#include "base/names.h"
#include "base/number.h"
#include "base/observer.h"
#include "base/pages.h"
#include "dataset/import/source/copy.h"

#include <inttypes.h>

static perch_status check_set(const link_set *set, perch_error *err)
{
    const matrix *ends = set->ends;
    const int64_t rows = ends[0].layout.rows;
    if (rows > 0 && ends[0].layout.width != (ends[1].path ? 1 : 2))
        return fail(err, PERCH_EFORMAT, "%s has %" PRId64 " columns, which are not a link's ends",
                    ends[0].path, ends[0].layout.width);
    const matrix *const columns[] = {&ends[1], &set->labels};
    const int64_t widest[] = {1, INT64_MAX};
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        const npy_header *layout = &columns[i]->layout;
        if (columns[i]->path &&
            (layout->rows != rows || layout->width < 1 || layout->width > widest[i]))
            return fail(err, PERCH_EFORMAT, "%s must have one value for each row of %s",
                        columns[i]->path, ends[0].path);
    }
    return PERCH_OK;
}

static perch_status note_zeros(link_pairs *links, const matrix *labels, int64_t first,
                               int64_t count, bool *are_zeros, perch_error *err)
{
    links->is_graded |= labels->layout.width > 1;
    if (labels->layout.width != 1)
        return PERCH_OK;
    double values[LINKS_AT_A_TIME];
    TRY(matrix_read(labels, first, count, values, err));
    for (size_t i = 0; i < (size_t)count; i++) {
        const double label = dtype_real_at(labels->layout.dtype, values, i);
        are_zeros[i] = label == 0;
        links->zero_count += label == 0;
        links->is_graded |= label != 0 && label != 1;
    }
    return PERCH_OK;
}

static void keep_unless_negative(link_pairs *links, link_pair pair)
{
    if (!pair.is_zero || links->zeros != ZERO_IS_NEGATIVE)
        links->items[links->count++] = pair;
}

static perch_status read_pairs(link_pairs *links, int split, int64_t first, int64_t count,
                               perch_error *err)
{
    const link_set *set = &links->sets[split];
    int64_t ends[2 * LINKS_AT_A_TIME];
    bool are_zeros[LINKS_AT_A_TIME] = {0};
    TRY(matrix_read_integers(&set->ends[0], first, count, ends, err));
    if (set->ends[1].path)
        TRY(matrix_read_integers(&set->ends[1], first, count, ends + count, err));
    TRY(note_zeros(links, &set->labels, first, count, are_zeros, err));
    for (int64_t i = 0; i < count; i++) {
        const link_pair pair = {
            {ends[set->ends[1].path ? i : 2 * i], ends[set->ends[1].path ? count + i : 2 * i + 1]},
            .row = first + i,
            .split = split,
            .is_zero = are_zeros[i]};
        if ((uint64_t)pair.ends[0] >= (uint64_t)links->edges->from->count ||
            (uint64_t)pair.ends[1] >= (uint64_t)links->edges->to->count)
            return fail(err, PERCH_ERANGE,
                        "%s: link %" PRId64 " (counting from 0), from %" PRId64 " to %" PRId64
                        ", names a node that does not exist",
                        set->ends[0].path, pair.row, pair.ends[0], pair.ends[1]);
        keep_unless_negative(links, pair);
    }
    return PERCH_OK;
}

static perch_status load_pairs(link_pairs *links, buffer *room, perch_error *err)
{
    uint64_t total = 0;
    for (int split = 0; split < USUAL_SPLITS; split++) {
        TRY(check_set(&links->sets[split], err));
        total += (uint64_t)links->sets[split].ends[0].layout.rows;
    }
    TRY(buffer_reserve(room, size_mul(total + 1, sizeof(link_pair)), "the links", err));
    links->items = room->data;
    for (int split = 0; split < USUAL_SPLITS; split++) {
        const int64_t rows = links->sets[split].ends[0].layout.rows;
        for (int64_t first = 0; first < rows; first += LINKS_AT_A_TIME)
            TRY(read_pairs(links, split, first, MIN(LINKS_AT_A_TIME, rows - first), err));
    }
    return PERCH_OK;
}

/* If the zeros prove to be negatives, the edges that any of them took are offered again. */
static perch_status settle_zeros(link_pairs *links, perch_error *err)
{
    TRY(zeros_by_evidence(links, err));
    if (links->zeros == ZERO_IS_VALUE)
        return PERCH_OK;
    const int64_t loaded = links->count;
    links->count = 0;
    for (int64_t i = 0; i < loaded; i++)
        keep_unless_negative(links, links->items[i]);
    return links_match(links, err);
}

static int64_t first_withheld(const found_type *edges)
{
    return edges->count - edges->withheld_count;
}

/* Appends the ids of a split's links; or, for SPLIT_NONE, the ends of every withheld link. */
static perch_status append_pairs(const link_pairs *links, int split, array_writer *writer,
                                 perch_error *err)
{
    int64_t chunk[LINKS_AT_A_TIME][2];
    int64_t *next = chunk[0];
    int64_t held = 0;
    for (const link_pair *pair = links->items; pair < links->items + links->count; pair++) {
        if (split == SPLIT_NONE && pair->id >= first_withheld(links->edges))
            memcpy(chunk[held++], pair->ends, sizeof pair->ends);
        else if (pair->split == split)
            next[held++] = pair->id;
        if (held == LINKS_AT_A_TIME) {
            TRY(writer_append(writer, chunk, held, err));
            held = 0;
        }
    }
    return writer_append(writer, chunk, held, err);
}

static const matrix *rows_for(const link_set *set, const found_array *table)
{
    const matrix *rows = arrays_table(&set->tables, table->name);
    if (!rows && starts_with(table->name, "edge_"))
        rows = arrays_table(&set->tables, table->name + strlen("edge_"));
    const npy_header *wanted = &table->values.layout;
    return rows && rows->layout.dtype == wanted->dtype && rows->layout.width == wanted->width &&
                   rows->layout.rows == set->ends[0].layout.rows
               ? rows
               : NULL;
}

static perch_status extend_table(const link_pairs *links, found_array *table, perch_error *err)
{
    dataset_builder *output = &links->source->output;
    const bool has_nan = dtype_is_real(table->values.layout.dtype);
    array_writer writer;
    void *row = arena_alloc(source_pool(links->source), 1, matrix_row_bytes(&table->values));
    if (!row)
        return fail_memory(err, "a row");
    TRY(start_copy(output, &table->values, table->values.layout.dtype, &writer, err));
    int64_t unknown = 0;
    for (const link_pair *pair = links->items; pair < links->items + links->count; pair++) {
        if (pair->id < first_withheld(links->edges))
            continue;
        const matrix *rows = rows_for(&links->sets[pair->split], table);
        unknown += !rows;
        memset(row, has_nan ? FILL_MISSING : 0, matrix_row_bytes(&table->values));
        if (rows)
            TRY(matrix_read(rows, pair->row, 1, row, err));
        TRY(writer_append(&writer, row, 1, err));
    }
    if (unknown > 0 && !has_nan && times_of(links->edges) == &table->values)
        return fail(err, PERCH_EFORMAT,
                    "%s has no times for %s links that the graph lacks. Give each set of links an "
                    "array '%s' of that dtype, or give --split none to do without the links",
                    table->values.path, count_text(unknown).text, table->name);
    if (unknown > 0)
        log_warning(output->observer, "%s has no rows for %s of the withheld links, which get %s",
                    table->values.path, count_text(unknown).text, has_nan ? "NaN" : "zeros");
    table->values = writer_matrix(&writer);
    return PERCH_OK;
}

/* Gives the unmatched links ids after the graph's edges, and rows in its tables. */
static perch_status withhold_unmatched(link_pairs *links, perch_error *err)
{
    found_type *edges = links->edges;
    const int64_t listed = edges->count;
    for (link_pair *pair = links->items; pair < links->items + links->count; pair++)
        if (pair->id == UNMATCHED)
            pair->id = edges->count++;
    edges->withheld_count = edges->count - listed;
    if (edges->withheld_count == 0)
        return PERCH_OK;
    array_writer writer;
    TRY(start_copy(&links->source->output, &edges->pairs, PERCH_I64, &writer, err));
    TRY(append_pairs(links, SPLIT_NONE, &writer, err));
    edges->pairs = writer_matrix(&writer);
    log_info(links->source->output.observer,
             "%s links of the splits are not among the %s edges of %s, and stay out of the graph",
             count_text(edges->withheld_count).text, count_text(listed).text, edges->pairs.path);
    for (size_t i = 0; i < edges->arrays.count; i++) {
        found_array *table = &edges->arrays.items[i];
        if (table->values.layout.rows != listed || table->values.layout.width == 0)
            return fail(err, PERCH_EFORMAT, "%s does not have a row for each edge of %s",
                        table->values.path, edges->pairs.path);
        TRY(extend_table(links, table, err));
    }
    return PERCH_OK;
}

static perch_status add_splits(link_pairs *links, perch_error *err)
{
    import_source *source = links->source;
    if (links->zeros == ZERO_IS_NEGATIVE && links->zero_count > 0)
        log_info(source->output.observer,
                 "%s negative links are left out: the loader draws its own",
                 count_text(links->zero_count).text);
    TRY(withhold_unmatched(links, err));
    for (int split = 0; split < USUAL_SPLITS; split++) {
        const char *path = links->sets[split].ends[0].path;
        if (!path)
            continue;
        array_writer writer;
        TRY(builder_scratch_array(&source->output, path, PERCH_I64, 1, &writer, err));
        TRY(append_pairs(links, split, &writer, err));
        const found_array ids = {split_names[split], writer_matrix(&writer), AS_SPLIT_IDS};
        TRY(arrays_add(source_pool(source), &links->edges->arrays, ids, err));
    }
    return PERCH_OK;
}

perch_status add_link_sets(import_source *source, found_type *edges,
                           const link_set sets[USUAL_SPLITS], perch_error *err)
{
    link_pairs links = {.source = source, .edges = edges, .sets = sets};
    buffer room CLEANUP(buffer_free) = {0};
    TRY(zeros_as_declared(&links, err));
    TRY(load_pairs(&links, &room, err));
    TRY(links_match(&links, err));
    if (links.zeros == ZERO_UNKNOWN && links.zero_count > 0)
        TRY(settle_zeros(&links, err));
    links_spare_history(&links);
    if (source_keeps_splits(source))
        TRY(add_splits(&links, err));
    return links_keep_labels(&links, err);
}
