/* The labels of links. A source may give ratings or classes, or only 1 for a link and 0 for a
 * negative, and does not say which. */
#include "dataset/import/links/links.h"

#include "base/checked.h"
#include "base/names.h"
#include "base/observer.h"
#include "dataset/import/source/choices.h"
#include "dataset/import/source/copy.h"

perch_status zeros_as_declared(link_pairs *links, perch_error *err)
{
    static const char *const readings[] = {"negative", "value", NULL};
    const char *given = links->source->options.zero_label;
    for (int split = 0; split < USUAL_SPLITS; split++)
        if (links->sets[split].is_ranked)
            links->zeros = ZERO_IS_NEGATIVE;
    if (!given)
        return PERCH_OK;
    int reading;
    TRY(choose_name(given, readings, "--zero-label", &reading, err));
    links->zeros = reading == 0 ? ZERO_IS_NEGATIVE : ZERO_IS_VALUE;
    return PERCH_OK;
}

typedef struct link_tally {
    int64_t count;
    int64_t edges;
} link_tally;

static link_tally tally_of(const link_pairs *links, int last_split, bool of_zeros)
{
    link_tally tally = {0};
    for (const link_pair *pair = links->items; pair < links->items + links->count; pair++)
        if (pair->split <= last_split && pair->is_zero == of_zeros) {
            tally.count++;
            tally.edges += pair->id != UNMATCHED;
        }
    return tally;
}

/* A few negatives are edges by chance. */
static bool are_edges(link_tally tally)
{
    return 2 * tally.edges > tally.count;
}

/* Training links are the evidence, since a graph may lack the later ones whatever their labels. */
static zero_reading reading_that_fits(const link_pairs *links)
{
    const link_tally zeros = tally_of(links, SPLIT_TRAIN, true);
    if (are_edges(zeros.count > 0 ? zeros : tally_of(links, SPLIT_TEST, true)))
        return ZERO_IS_VALUE;
    const bool graph_shuns_zeros =
        zeros.count > 0 && are_edges(tally_of(links, SPLIT_TRAIN, false));
    if (links->is_graded)
        return graph_shuns_zeros ? ZERO_UNKNOWN : ZERO_IS_VALUE;
    return graph_shuns_zeros || zeros.count == 0 ? ZERO_IS_NEGATIVE : ZERO_UNKNOWN;
}

perch_status zeros_by_evidence(link_pairs *links, perch_error *err)
{
    links->zeros = reading_that_fits(links);
    /* Without the splits, a link that is no edge is left out under either reading. */
    if (links->zeros == ZERO_UNKNOWN && !source_keeps_splits(links->source))
        links->zeros = ZERO_IS_NEGATIVE;
    if (links->zeros != ZERO_UNKNOWN)
        return PERCH_OK;
    error_set(err, PERCH_EFORMAT, "%s: nothing shows what a label of 0 means",
              links->sets[SPLIT_TRAIN].labels.path);
    offer(err, NULL, SETTINGS({"--zero-label", .value = "negative"}),
          "if it marks a pair that is no link");
    offer(err, NULL, SETTINGS({"--zero-label", .value = "value"}),
          "if it is a link's class or rating");
    return PERCH_EFORMAT;
}

/* Gives a matrix of the table's kind. It has NaN for an edge without a label, and so is of f64 if
 * the labels' own dtype lacks that. */
static perch_status shape_table(const link_pairs *links, matrix *like, perch_error *err)
{
    int64_t labelled = 0;
    for (const link_pair *pair = links->items; pair < links->items + links->count; pair++)
        labelled += pair->id != UNMATCHED && links->sets[pair->split].labels.path;
    *like = (matrix){0};
    for (const link_set *set = links->sets; set < links->sets + USUAL_SPLITS; set++) {
        const npy_header *layout = &set->labels.layout;
        if (!set->labels.path)
            continue;
        if (!like->path)
            *like = set->labels;
        if (layout->width != like->layout.width)
            return fail(err, PERCH_EFORMAT, "%s must have as many columns as %s", set->labels.path,
                        like->path);
        if (layout->dtype != like->layout.dtype ||
            (labelled < links->edges->count && !dtype_is_real(layout->dtype)))
            like->layout.dtype = PERCH_F64;
    }
    like->layout.ndim = like->layout.width == 1 ? 1 : 2;
    return PERCH_OK;
}

/* The id of each row of a set. One that became no edge has the id after the last. */
static perch_status ids_by_row(const link_pairs *links, int split, matrix *out, perch_error *err)
{
    const matrix *labels = &links->sets[split].labels;
    const link_pair *pair = links->items;
    const link_pair *end = pair + links->count;
    while (pair < end && pair->split < split)
        pair++;
    array_writer writer;
    int64_t ids[LINKS_AT_A_TIME];
    TRY(builder_scratch_array(&links->source->output, labels->path, PERCH_I64, 1, &writer, err));
    for (int64_t first = 0; first < labels->layout.rows; first += LINKS_AT_A_TIME) {
        const int64_t count = MIN(LINKS_AT_A_TIME, labels->layout.rows - first);
        for (int64_t i = 0; i < count; i++)
            ids[i] = links->edges->count;
        for (; pair < end && pair->split == split && pair->row < first + count; pair++)
            if (pair->id != UNMATCHED)
                ids[pair->row - first] = pair->id;
        TRY(writer_append(&writer, ids, count, err));
    }
    *out = writer_matrix(&writer);
    return PERCH_OK;
}

perch_status links_keep_labels(const link_pairs *links, perch_error *err)
{
    dataset_builder *output = &links->source->output;
    found_type *edges = links->edges;
    const bool have_values =
        links->is_graded || (links->zero_count > 0 && links->zeros == ZERO_IS_VALUE);
    if (!have_values || arrays_table(&edges->arrays, LINK_LABELS))
        return PERCH_OK;
    matrix like;
    array_writer table;
    TRY(shape_table(links, &like, err));
    TRY(blank_rows(output, &like, edges->count + 1, FILL_MISSING, &table, err));
    for (int split = 0; split < USUAL_SPLITS; split++) {
        matrix labels = links->sets[split].labels;
        matrix ids;
        if (!labels.path)
            continue;
        if (labels.layout.dtype != like.layout.dtype)
            TRY(widen_rows(output, &labels, PERCH_F64, err));
        TRY(ids_by_row(links, split, &ids, err));
        TRY(place_rows(output, &labels, &ids, &table, err));
    }
    table.shape.shape[0] = edges->count;
    log_info(output->observer, "the links' labels are the table '" LINK_LABELS "' of '%s'",
             edges->name);
    return arrays_add(source_pool(links->source), &edges->arrays,
                      (found_array){LINK_LABELS, writer_matrix(&table)}, err);
}
