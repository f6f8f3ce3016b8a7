/* Whether ends that were taken as one type of node are two. */
#include "dataset/import/schema/ends_check.h"

#include "base/checked.h"
#include "dataset/import/source/choices.h"
#include "dataset/import/text/column_names.h"

#include <inttypes.h>
#include <stdio.h>

/* Two types that are numbered apart would make this many self-loops by chance. */
static bool lacks_the_loops_of_two_types(const end_counts *counts)
{
    enum { TELLING_LOOPS = 5 };
    const double by_chance = (double)counts->edges * (double)counts->shared /
                             (double)counts->distinct[0] / (double)counts->distinct[1];
    return counts->loops == 0 && by_chance >= TELLING_LOOPS;
}

/* Ids that are text or far apart do not meet by chance. */
static bool shares_too_much_for_two_types(const edge_list *list)
{
    const end_counts *counts = &list->counts;
    const int64_t fewer = MIN(counts->distinct[0], counts->distinct[1]);
    const bool are_sparse = 10 * counts->distinct[0] < list->job->id_ends[0] &&
                            10 * counts->distinct[1] < list->job->id_ends[1];
    return 5 * (are_sparse ? counts->shared : counts->shared_listed) >= fewer;
}

/* With no names to go by, two types show as ranges of ids of different lengths, both well filled,
 * or one if they differ greatly. A crawl looks so too. So may a small graph, which has no
 * self-loop, and one with each edge from its lower id or its higher. */
static perch_status has_two_ranges(edge_list *list, bool *out, perch_error *err)
{
    enum { SMALL_GRAPH = 100 };
    const int64_t *id_ends = list->job->id_ends;
    const int64_t shorter = MIN(id_ends[0], id_ends[1]);
    const int64_t longer = MAX(id_ends[0], id_ends[1]);
    *out = false;
    if (list->count < ENOUGH_EDGES || shorter < 3 || 20 * shorter > 19 * longer ||
        is_numbered_as_met(list))
        return PERCH_OK;
    TRY(count_ends(list, err));
    const end_counts *counts = &list->counts;
    int filled = 0;
    for (int end = 0; end < 2; end++)
        filled += 4 * counts->distinct[end] >= 3 * id_ends[end];
    const bool differ_greatly = 3 * shorter < 2 * longer;
    if (filled < (differ_greatly ? 1 : 2))
        return PERCH_OK;
    const bool runs_both_ways = counts->rising > 0 && counts->rising + counts->loops < list->count;
    *out = counts->loops > 0 ? runs_both_ways || differ_greatly
                             : runs_both_ways && list->count >= SMALL_GRAPH;
    return PERCH_OK;
}

static perch_status ask_for_types(const edge_list *list, bool by_names, perch_error *err)
{
    const text_table *table = list->table;
    const size_t *ends = list->job->columns;
    const parsed_name names[2] = {parse_name(table->names[ends[0]]),
                                  parse_name(table->names[ends[1]])};
    char both[2 * sizeof names->stem] = ROW_TYPE "," COLUMN_TYPE;
    if (by_names)
        snprintf(both, sizeof both, "%s,%s", names[0].stem, names[1].stem);
    error_set(err, PERCH_EFORMAT,
              "%s: nothing shows whether %s and %s are one type of node: %" PRId64 " ids are in "
              "both, but %s",
              table->path, title_of(table, ends[0]).text, title_of(table, ends[1]).text,
              list->counts.shared,
              by_names ? "their names differ" : "they span ranges of different lengths");
    offer(err, NULL, SETTINGS({"--node-types", .value = both}),
          "if they are two types, numbered apart");
    offer(err, NULL, SETTINGS({"--node-types", .value = PLAIN_NODE_TYPE}),
          "if an id is the same node in both");
    return PERCH_EFORMAT;
}

perch_status check_end_types(edge_list *list, perch_error *err)
{
    const char *const *names = list->table->names;
    const type_hint by_names =
        type_hint_of_names(names[list->job->columns[0]], names[list->job->columns[1]]);
    bool in_doubt = by_names == TWO_TYPES;
    if (!list->file->files->assumes_one_type || by_names == ONE_TYPE)
        return PERCH_OK;
    TRY(in_doubt ? count_ends(list, err) : has_two_ranges(list, &in_doubt, err));
    if (!in_doubt || list->counts.shared == 0 || lacks_the_loops_of_two_types(&list->counts) ||
        shares_too_much_for_two_types(list))
        return PERCH_OK;
    return ask_for_types(list, by_names == TWO_TYPES, err);
}
