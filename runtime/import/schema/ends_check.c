/* Judging an edge list once it is read. What was only assumed of it stands unless the file has the
 * marks of another reading, and then the user is asked. */
#include "runtime/import/schema/columns.h"

#include "base/checked.h"
#include "base/names.h"
#include "base/observer.h"
#include "runtime/import/schema/census.h"
#include "runtime/import/text/choices.h"
#include "runtime/import/text/column_names.h"

#include <inttypes.h>
#include <stdio.h>

/* With fewer edges, any of these marks may be chance. */
enum { ENOUGH_EDGES = 4 };

typedef struct edge_list {
    const schema_file *file;
    const text_table *table;
    const column_choice *choice;
    const field_job *job;
    matrix handles;
    int64_t count;
    ends_census census;
} edge_list;

static perch_status take_census(edge_list *list, perch_error *err)
{
    return ends_census_take(list->file->files, list->file->type, &list->handles, &list->census,
                            err);
}

static bool has_plain_cell(const sample_row *row, int64_t value)
{
    for (size_t i = 0; i < row->count; i++)
        if (row->cells[i].is_plain && row->cells[i].plain == value)
            return true;
    return false;
}

static perch_status check_size_line(const edge_list *list, perch_error *err)
{
    const text_table *table = list->table;
    const sample_row *sizes = &table->size_line;
    if (sizes->count == 0 || table->options.has_size_line)
        return PERCH_OK;
    if (!has_plain_cell(sizes, list->count))
        return fail(err, PERCH_EFORMAT,
                    "%s:%" PRId64 ": %zu columns, but the table has %zu; nor does the row count "
                    "the %" PRId64 " below it",
                    table->path, sizes->line, sizes->count, table->width, list->count);
    log_info(list->file->files->source->output.observer,
             "%s:%" PRId64 ": the row counts the edges, and is left out", table->path, sizes->line);
    return PERCH_OK;
}

/* As "NODES EDGES" does, or "ROWS COLUMNS EDGES": no id below is above its count. */
static bool first_row_counts_the_rest(const edge_list *list)
{
    const sample_row *top = list->table->first_rows;
    const int64_t below = list->count - 1;
    if (below < ENOUGH_EDGES || !has_plain_cell(top, below))
        return false;
    for (int end = 0; end < 2; end++) {
        const cell *count = cell_at(list->table, 0, list->job->columns[end]);
        const cell *other = cell_at(list->table, 0, list->job->columns[!end]);
        const int64_t most = count->plain == below ? MAX(below, other->plain) : count->plain;
        if (!count->is_plain || most < profile_of(list->table, list->job->columns[end]).largest)
            return false;
    }
    return true;
}

/* Edges that are sorted, or numbered as they were met, go on from 0,1 with other small ids. */
static bool first_row_is_out_of_place(const edge_list *list)
{
    enum { ENOUGH_ROWS = 8, SMALL_ID = 3 };
    const text_table *table = list->table;
    if (!table->may_have_header || table->first_row_count < ENOUGH_ROWS)
        return false;
    const cell *source = cell_at(table, 1, 0);
    const cell *destination = cell_at(table, 1, 1);
    return !source->is_plain || !destination->is_plain ||
           MIN(source->plain, destination->plain) > SMALL_ID ||
           (source->plain == 0 && destination->plain <= 1);
}

static perch_status check_first_row(const edge_list *list, perch_error *err)
{
    const text_table *table = list->table;
    if (table->options.header != HEADER_DETECTED || table->header || table->size_line.count > 0)
        return PERCH_OK;
    const bool counts = first_row_counts_the_rest(list);
    if (!counts && !first_row_is_out_of_place(list))
        return PERCH_OK;
    error_set(err, PERCH_EFORMAT, "%s:%" PRId64 ": the row may be an edge, or %s", table->path,
              table->data_line,
              counts ? "count the nodes and the edges below it"
                     : "the header that pandas gives columns without names");
    offer_header(err, table->options.place, table->options.header_flag);
    return PERCH_EFORMAT;
}

/* pandas heads a lone column "NAME,0", but an edge whose source is damaged looks the same. */
static perch_status check_header(const edge_list *list, perch_error *err)
{
    const text_table *table = list->table;
    const sample_row *header = table->header;
    if (table->options.header != HEADER_DETECTED || !header || header->count != 2 ||
        header->cells[0].is_plain || !header->cells[1].is_plain)
        return PERCH_OK;
    error_set(err, PERCH_EFORMAT, "%s:%" PRId64 ": '%s' is no id like those below it", table->path,
              header->line, excerpt_of(header->cells).text);
    offer(err, table->options.place, SETTINGS({table->options.header_flag, "header", "yes"}),
          "if the row is a header");
    return PERCH_EFORMAT;
}

static void offer_ends(const edge_list *list, size_t source, size_t destination, perch_error *err)
{
    offer(err, list->table->options.place,
          SETTINGS({"--source", "source", number_of_column(source).text},
                   {"--destination", "destination", number_of_column(destination).text}),
          "for edges from %s to %s", title_of(list->table, source).text,
          title_of(list->table, destination).text);
}

/* `suspect` is the end that was taken, and `why` what else it looks like. */
static perch_status ask_for_ends(const edge_list *list, int suspect, const char *why, size_t source,
                                 size_t destination, perch_error *err)
{
    const size_t *ends = list->job->columns;
    error_set(err, PERCH_EFORMAT,
              "%s: nothing shows which columns are the ends of the edges: %s %s", list->table->path,
              title_of(list->table, ends[suspect]).text, why);
    offer_ends(list, source, destination, err);
    offer_ends(list, ends[0], ends[1], err);
    return PERCH_EFORMAT;
}

static bool names_a_time(const char *stem)
{
    return strstr(stem, "time") || strstr(stem, "date") || strstr(stem, "year") || !*stem;
}

/* Such as "from_address" and "to_address", far to the right. */
static perch_status check_named_pair(const edge_list *list, perch_error *err)
{
    const text_table *table = list->table;
    for (size_t from = 0; from < table->width; from++) {
        const name_parts parts = parts_of_name(table->names[from]);
        if (parts.role != ROLE_FROM || names_a_time(parts.stem) ||
            !could_be_end(table, list->choice, from))
            continue;
        for (size_t to = 0; to < table->width; to++)
            if (names_are_a_pair(table->names[from], table->names[to]) &&
                could_be_end(table, list->choice, to))
                return ask_for_ends(list, 0, "comes first, but others are named as ends are", from,
                                    to, err);
    }
    return PERCH_OK;
}

static bool look_alike(const text_table *table, size_t one, size_t other)
{
    const column_profile profiles[2] = {profile_of(table, one), profile_of(table, other)};
    if (columns_overlap(table, one, other))
        return true;
    if (profiles[0].largest >= 0 && profiles[1].largest >= 0)
        return profiles[0].largest / 4 <= profiles[1].largest &&
               profiles[1].largest / 4 <= profiles[0].largest;
    return profiles[0].largest < 0 && profiles[1].largest < 0 &&
           *cell_at(table, 0, one)->text == *cell_at(table, 0, other)->text;
}

/* The relations of triples are few beside their entities, and are not among them. Where both are
 * numbered from 0, only their range shows that. */
static perch_status is_relation(edge_list *list, int end, size_t third, bool *out, perch_error *err)
{
    const text_table *table = list->table;
    const size_t own = list->job->columns[end];
    const size_t entities = list->job->columns[!end];
    const int64_t *id_ends = list->job->id_ends;
    const column_profile relations = profile_of(table, own);
    const column_profile others = profile_of(table, third);
    const bool are_numbered = table->numeric[own] && table->numeric[entities];
    *out = false;
    if (relations.distinct >= others.distinct)
        return PERCH_OK;
    if (are_numbered ? 2 * id_ends[end] > id_ends[!end] || others.largest / 2 > id_ends[!end] ||
                           others.largest < 0
                     : columns_overlap(table, own, entities) || !look_alike(table, entities, third))
        return PERCH_OK;
    TRY(take_census(list, err));
    *out = !table->numeric[third] ? list->census.shared == 0
                                  : 2 * list->census.distinct[end] <= list->census.distinct[!end];
    return PERCH_OK;
}

/* The edges' own ids never repeat, and either count the rows or are no node's. */
static perch_status is_edge_id(edge_list *list, bool *out, perch_error *err)
{
    const column_profile sources = profile_of(list->table, list->job->columns[0]);
    *out = false;
    if (list->count < ENOUGH_EDGES || sources.distinct < sources.rows ||
        ids_count(list->job->sets[0]) < list->count)
        return PERCH_OK;
    TRY(take_census(list, err));
    const ends_census *census = &list->census;
    *out = census->distinct[0] == list->count &&
           (census->shared == 0 || (sources.ascends && census->distinct[1] < list->count));
    return PERCH_OK;
}

static perch_status check_columns(edge_list *list, perch_error *err)
{
    const text_table *table = list->table;
    const size_t *ends = list->job->columns;
    const bool *is_guessed = list->choice->end_is_guessed;
    if (is_guessed[0] && is_guessed[1])
        TRY(check_named_pair(list, err));
    size_t third = 0;
    while (third < table->width && !could_be_end(table, list->choice, third))
        third++;
    if (third == table->width ||
        kinship_of_names(table->names[ends[0]], table->names[ends[1]]) == ONE_TYPE)
        return PERCH_OK;
    bool found = false;
    for (int end = 1; end >= 0; end--) {
        if (is_guessed[end] && (list->count >= ENOUGH_EDGES || !table->numeric[third]))
            TRY(is_relation(list, end, third, &found, err));
        if (found)
            return ask_for_ends(list, end, "has few values, as the relations of triples do",
                                MIN(ends[!end], third), MAX(ends[!end], third), err);
    }
    if (is_guessed[0])
        TRY(is_edge_id(list, &found, err));
    return found ? ask_for_ends(list, 0, "never repeats, as the edges' own ids do not",
                                MIN(ends[1], third), MAX(ends[1], third), err)
                 : PERCH_OK;
}

/* Two types that are numbered apart would make this many self-loops by chance. */
static bool lacks_the_loops_of_two_types(const ends_census *census)
{
    enum { TELLING_LOOPS = 5 };
    const double by_chance = (double)census->edges * (double)census->shared /
                             (double)census->distinct[0] / (double)census->distinct[1];
    return census->loops == 0 && by_chance >= TELLING_LOOPS;
}

/* Ids that are text or far apart do not meet by chance. */
static bool shares_too_much_for_two_types(const edge_list *list)
{
    const ends_census *census = &list->census;
    const int64_t fewer = MIN(census->distinct[0], census->distinct[1]);
    const bool are_sparse = 10 * census->distinct[0] < list->job->id_ends[0] &&
                            10 * census->distinct[1] < list->job->id_ends[1];
    return 5 * (are_sparse ? census->shared : census->shared_listed) >= fewer;
}

/* With no names to go by, two types show as ranges of ids of different lengths, both well filled,
 * or one if they differ greatly. A small graph, or one with each edge from its lower id, may look
 * so too, but has no self-loop. */
static perch_status has_two_ranges(edge_list *list, bool *out, perch_error *err)
{
    enum { SMALL_GRAPH = 100 };
    const int64_t *id_ends = list->job->id_ends;
    const int64_t shorter = MIN(id_ends[0], id_ends[1]);
    const int64_t longer = MAX(id_ends[0], id_ends[1]);
    *out = false;
    if (list->count < ENOUGH_EDGES || shorter < 3 || 20 * shorter > 19 * longer)
        return PERCH_OK;
    TRY(take_census(list, err));
    const ends_census *census = &list->census;
    int filled = 0;
    for (int end = 0; end < 2; end++)
        filled += 4 * census->distinct[end] >= 3 * id_ends[end];
    if (filled < (3 * shorter < 2 * longer ? 1 : 2))
        return PERCH_OK;
    *out = census->loops > 0 ||
           (list->count >= SMALL_GRAPH && census->rising > 0 && census->rising < list->count);
    return PERCH_OK;
}

static perch_status ask_for_types(const edge_list *list, bool by_names, perch_error *err)
{
    const text_table *table = list->table;
    const size_t *ends = list->job->columns;
    const name_parts names[2] = {parts_of_name(table->names[ends[0]]),
                                 parts_of_name(table->names[ends[1]])};
    char both[2 * sizeof names->stem] = ROW_TYPE "," COLUMN_TYPE;
    if (by_names)
        snprintf(both, sizeof both, "%s,%s", names[0].stem, names[1].stem);
    error_set(err, PERCH_EFORMAT,
              "%s: nothing shows whether %s and %s are one type of node: %" PRId64 " ids are in "
              "both, but %s",
              table->path, title_of(table, ends[0]).text, title_of(table, ends[1]).text,
              list->census.shared,
              by_names ? "their names differ" : "they span ranges of different lengths");
    offer(err, NULL, SETTINGS({"--node-types", .value = both}),
          "if they are two types, numbered apart");
    offer(err, NULL, SETTINGS({"--node-types", .value = PLAIN_NODE_TYPE}),
          "if an id is the same node in both");
    return PERCH_EFORMAT;
}

static perch_status check_types(edge_list *list, perch_error *err)
{
    const char *const *names = list->table->names;
    const kinship by_names =
        kinship_of_names(names[list->job->columns[0]], names[list->job->columns[1]]);
    bool in_doubt = by_names == TWO_TYPES;
    if (!list->file->files->assumes_one_type || by_names == ONE_TYPE)
        return PERCH_OK;
    TRY(in_doubt ? take_census(list, err) : has_two_ranges(list, &in_doubt, err));
    if (!in_doubt || list->census.shared == 0 || lacks_the_loops_of_two_types(&list->census) ||
        shares_too_much_for_two_types(list))
        return PERCH_OK;
    return ask_for_types(list, by_names == TWO_TYPES, err);
}

perch_status ends_check(const schema_file *file, const text_table *table,
                        const column_choice *choice, const field_job *job, perch_error *err)
{
    edge_list list = {file, table, choice, job, writer_matrix(&job->out), job->out.shape.shape[0]};
    TRY(check_size_line(&list, err));
    TRY(check_header(&list, err));
    TRY(check_first_row(&list, err));
    TRY(check_columns(&list, err));
    return check_types(&list, err);
}
