/* Whether columns that were taken as the ends by their place hold something else. */
#include "dataset/import/schema/ends_check.h"

#include "base/checked.h"
#include "dataset/import/source/choices.h"
#include "dataset/import/text/column_names.h"

#include <inttypes.h>

static void offer_ends(const edge_list *list, size_t source, size_t destination, perch_error *err)
{
    offer(err, list->table->options.place,
          SETTINGS({"--source", "source", number_of_column(source).text},
                   {"--destination", "destination", number_of_column(destination).text}),
          "for edges from %s to %s", title_of(list->table, source).text,
          title_of(list->table, destination).text);
}

/* `suspect` is the end that was taken, and `why` what else it looks like. */
static void doubt_end(const edge_list *list, int suspect, const char *why, perch_error *err)
{
    error_set(err, PERCH_EFORMAT,
              "%s: nothing shows which columns are the ends of the edges: %s %s", list->table->path,
              title_of(list->table, list->job->columns[suspect]).text, why);
}

/* Offers the third column in place of the suspect, and then of the other end if that was guessed.
 */
static perch_status ask_for_ends(const edge_list *list, int suspect, const char *why, size_t third,
                                 perch_error *err)
{
    const size_t *ends = list->job->columns;
    doubt_end(list, suspect, why, err);
    offer_ends(list, MIN(ends[!suspect], third), MAX(ends[!suspect], third), err);
    if (list->choice->end_is_guessed[!suspect])
        offer_ends(list, MIN(ends[suspect], third), MAX(ends[suspect], third), err);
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
        const parsed_name parsed = parse_name(table->names[from]);
        if (parsed.role != ROLE_FROM || names_a_time(parsed.stem) ||
            !could_be_end(table, list->choice, from))
            continue;
        for (size_t to = 0; to < table->width; to++)
            if (names_are_a_pair(table->names[from], table->names[to]) &&
                could_be_end(table, list->choice, to)) {
                doubt_end(list, 0, "comes first, but others are named as ends are", err);
                offer_ends(list, from, to, err);
                offer_ends(list, list->job->columns[0], list->job->columns[1], err);
                return PERCH_EFORMAT;
            }
    }
    return PERCH_OK;
}

static bool are_near(int64_t one, int64_t other)
{
    return one / 4 <= other && other / 4 <= one;
}

static bool look_alike(const text_table *table, size_t one, size_t other)
{
    const column_profile profiles[2] = {profile_of(table, one), profile_of(table, other)};
    if (columns_overlap(table, one, other))
        return true;
    if (profiles[0].largest >= 0 && profiles[1].largest >= 0)
        return are_near(profiles[0].largest, profiles[1].largest);
    return profiles[0].largest < 0 && profiles[1].largest < 0 &&
           *cell_at(table, 0, one)->text == *cell_at(table, 0, other)->text;
}

/* Numbered relations have a short range, and the third column has the other end's. Weights and
 * times have a range of their own. */
static bool has_ranges_of_triples(const edge_list *list, int end, int64_t largest_third)
{
    const int64_t *id_ends = list->job->id_ends;
    const int64_t largest_entity = profile_of(list->table, list->job->columns[!end]).largest;
    return 2 * id_ends[end] <= id_ends[!end] && largest_third / 2 <= id_ends[!end] &&
           largest_third >= MAX(largest_entity / 8, 0) && !is_numbered_as_met(list);
}

/* Numbered relations are told by their range. Entities with names may have nothing in common in the
 * first rows, so between two columns of texts it is enough that the second has very few values. */
static perch_status is_relation(edge_list *list, int end, size_t third, bool *out, perch_error *err)
{
    enum { ENTITIES_PER_RELATION = 16 };
    const text_table *table = list->table;
    const size_t own = list->job->columns[end];
    const size_t entities = list->job->columns[!end];
    const column_profile others = profile_of(table, third);
    const bool are_numbered = table->numeric[own] && table->numeric[entities];
    const bool is_between_texts = end == 1 && !table->numeric[entities] && !table->numeric[third];
    const bool are_alike = are_numbered ? has_ranges_of_triples(list, end, others.largest)
                                        : look_alike(table, entities, third);
    *out = false;
    if (profile_of(table, own).distinct >= others.distinct || !(are_alike || is_between_texts) ||
        (!are_numbered && columns_overlap(table, own, entities)))
        return PERCH_OK;
    TRY(count_ends(list, err));
    const int64_t *distinct = list->counts.distinct;
    *out = table->numeric[third]
               ? 2 * distinct[end] <= distinct[!end]
               : list->counts.shared == 0 &&
                     (are_alike || ENTITIES_PER_RELATION * distinct[end] <= distinct[!end]);
    return PERCH_OK;
}

/* Such as the times in "t i j": the next two columns have ids in common, and the first hardly any.
 */
static perch_status stands_apart(edge_list *list, size_t third, bool *out, perch_error *err)
{
    enum { ENOUGH_IDS = 16 };
    const text_table *table = list->table;
    const size_t second = list->job->columns[1];
    const column_profile others = profile_of(table, third);
    *out = false;
    if (others.distinct < ENOUGH_IDS || !columns_overlap(table, second, third) ||
        !are_near(others.largest, profile_of(table, second).largest))
        return PERCH_OK;
    TRY(count_ends(list, err));
    const end_counts *counts = &list->counts;
    *out = 10 * counts->shared < MIN(counts->distinct[0], counts->distinct[1]);
    return PERCH_OK;
}

/* A tree that lists each node's parent counts its rows too. But a weight or a time after the parent
 * has another range than the nodes, and a tree has about as many nodes as edges. */
static bool could_follow_row_numbers(const edge_list *list, size_t third)
{
    const int64_t largest = profile_of(list->table, third).largest;
    return are_near(largest, profile_of(list->table, list->job->columns[1]).largest) ||
           are_near(largest, list->job->id_ends[1]) ||
           (3 * list->counts.distinct[1] <= list->count && largest <= list->count);
}

/* The edges' own ids never repeat, and either count the rows or are no node's. */
static perch_status is_edge_id(edge_list *list, size_t third, bool *out, perch_error *err)
{
    const column_profile sources = profile_of(list->table, list->job->columns[0]);
    *out = false;
    if (list->count < ENOUGH_EDGES || sources.distinct < sources.rows ||
        ids_count(list->job->sets[0]) < list->count)
        return PERCH_OK;
    TRY(count_ends(list, err));
    const end_counts *counts = &list->counts;
    *out = counts->distinct[0] == list->count &&
           (counts->shared == 0 || (sources.ascends && counts->distinct[1] < list->count &&
                                    could_follow_row_numbers(list, third)));
    return PERCH_OK;
}

/* An edge list is long and narrow. A matrix with a row for each end, or for each node, is not. */
static perch_status check_shape(const edge_list *list, perch_error *err)
{
    enum { WIDE = 6 };
    const text_table *table = list->table;
    const bool is_square = list->count == (int64_t)table->width;
    if (table->header || table->width < WIDE || (!is_square && list->count != 2))
        return PERCH_OK;
    for (size_t i = 0; i < table->width; i++)
        if (!table->numeric[i] || list->choice->taken[i] != (i < 2))
            return PERCH_OK;
    error_set(err, PERCH_EFORMAT,
              "%s has %" PRId64 " rows of %zu numbers, as %s does; if it is one, save it with a "
              "row for each edge",
              table->path, list->count, table->width,
              is_square ? "an adjacency matrix" : "an edge_index");
    offer_ends(list, list->job->columns[0], list->job->columns[1], err);
    return PERCH_EFORMAT;
}

perch_status check_end_columns(edge_list *list, perch_error *err)
{
    const text_table *table = list->table;
    const size_t *ends = list->job->columns;
    const bool *is_guessed = list->choice->end_is_guessed;
    if (type_hint_of_names(table->names[ends[0]], table->names[ends[1]]) == ONE_TYPE)
        return PERCH_OK;
    if (is_guessed[0] && is_guessed[1]) {
        TRY(check_shape(list, err));
        TRY(check_named_pair(list, err));
    }
    size_t third = 0;
    while (third < table->width && !could_be_end(table, list->choice, third))
        third++;
    if (third == table->width)
        return PERCH_OK;
    bool found = false;
    for (int end = 1; end >= 0; end--) {
        if (is_guessed[end] && (list->count >= ENOUGH_EDGES || !table->numeric[third]))
            TRY(is_relation(list, end, third, &found, err));
        if (found)
            return ask_for_ends(list, end, "has few values, as the relations of triples do", third,
                                err);
    }
    if (!is_guessed[0])
        return PERCH_OK;
    TRY(is_edge_id(list, third, &found, err));
    if (found)
        return ask_for_ends(list, 0, "never repeats, as the edges' own ids do not", third, err);
    TRY(stands_apart(list, third, &found, err));
    return found ? ask_for_ends(list, 0, "has few of the ids that the next two share", third, err)
                 : PERCH_OK;
}
