/* Choosing the columns that hold an edge list's ends. ends_check.c judges a choice by place. */
#include "dataset/import/schema/columns.h"

#include "base/names.h"
#include "dataset/import/text/column_names.h"

static size_t named_as_end(const text_table *table, const column_choice *choice, int end,
                           bool of_triple)
{
    for (size_t i = 0; i < table->width; i++) {
        const cell name = cell_of(table->names[i]);
        const bool is_of_triple =
            starts_with(parse_name(table->names[i]).stem, end ? "object" : "subject");
        if (!choice->taken[i] && names_an_end(&name, end) && is_of_triple == of_triple)
            return i;
    }
    return NO_COLUMN;
}

static void take_end(column_choice *choice, size_t ends[2], int end, size_t column)
{
    if (ends[end] != NO_COLUMN || column == NO_COLUMN)
        return;
    ends[end] = column;
    choice->taken[column] = true;
}

/* "target" alone is as likely a label, so the names count only if both ends are then known. An
 * e-mail has a subject too, so that goes only with an object. */
static void take_by_usual_names(const text_table *table, column_choice *choice, bool of_triple,
                                size_t ends[2])
{
    const size_t named[2] = {named_as_end(table, choice, 0, of_triple),
                             named_as_end(table, choice, 1, of_triple)};
    if ((ends[0] != NO_COLUMN || named[0] != NO_COLUMN) &&
        (ends[1] != NO_COLUMN || named[1] != NO_COLUMN))
        for (int end = 0; end < 2; end++)
            take_end(choice, ends, end, named[end]);
}

static void take_by_types(const schema_type *edges, const text_table *table, column_choice *choice,
                          size_t ends[2])
{
    for (int end = 0; end < 2 && edges->ends[0] != edges->ends[1]; end++)
        take_end(choice, ends, end, column_of_type(table, choice, edges->ends[end]->found->name));
}

/* The next free column from `first`. One that is named as something else comes last. */
static size_t next_candidate(const text_table *table, const column_choice *choice, size_t first)
{
    for (size_t i = first; i < table->width; i++)
        if (!choice->taken[i] && !names_no_end(table->names[i]))
            return i;
    return NO_COLUMN;
}

static bool holds_ids(const text_table *table, size_t column)
{
    const column_profile profile = profile_of(table, column);
    return profile.ids == profile.rows;
}

bool could_be_end(const text_table *table, const column_choice *choice, size_t column)
{
    return !choice->taken[column] && !names_no_end(table->names[column]) &&
           holds_ids(table, column);
}

/* Takes a pair such as "to_user,from_user", at the start or after a column of the edges' own ids.
 */
static void take_by_pair(const text_table *table, column_choice *choice, size_t ends[2])
{
    const char *const *names = table->names;
    size_t one = next_candidate(table, choice, 0);
    size_t other = one == NO_COLUMN ? NO_COLUMN : next_candidate(table, choice, one + 1);
    if (ends[0] != NO_COLUMN || ends[1] != NO_COLUMN || other == NO_COLUMN)
        return;
    if (!names_are_a_pair(names[one], names[other])) {
        const column_profile first = profile_of(table, one);
        const size_t third = next_candidate(table, choice, other + 1);
        if (third == NO_COLUMN || first.distinct < first.rows ||
            !names_are_a_pair(names[other], names[third]) || !holds_ids(table, other) ||
            !holds_ids(table, third))
            return;
        one = other;
        other = third;
    }
    const bool is_backwards = parse_name(names[one]).role == ROLE_TO;
    take_end(choice, ends, is_backwards, one);
    take_end(choice, ends, !is_backwards, other);
}

static void take_by_place(const text_table *table, column_choice *choice, size_t ends[2])
{
    const size_t wanted = (ends[0] == NO_COLUMN) + (ends[1] == NO_COLUMN);
    size_t candidates = 0;
    for (size_t i = 0; (i = next_candidate(table, choice, i)) != NO_COLUMN; i++)
        candidates++;
    for (int end = 0; end < 2; end++) {
        choice->end_is_guessed[end] = ends[end] == NO_COLUMN;
        take_end(choice, ends, end,
                 candidates >= wanted ? next_candidate(table, choice, 0)
                                      : first_free(table, choice));
    }
}

perch_status ends_choose(const schema_file *file, const text_table *table, column_choice *choice,
                         size_t ends[2], perch_error *err)
{
    take_by_usual_names(table, choice, false, ends);
    take_by_usual_names(table, choice, true, ends);
    take_by_types(file->type, table, choice, ends);
    take_by_pair(table, choice, ends);
    take_by_place(table, choice, ends);
    for (int end = 0; end < 2; end++)
        if (ends[end] == NO_COLUMN)
            return fail(err, PERCH_EFORMAT,
                        "%s has %zu column%s, which leaves none for the %s of its edges",
                        table->path, table->width, table->width == 1 ? "" : "s",
                        end ? "destinations" : "sources");
    if (ends[0] == ends[1])
        return fail(err, PERCH_EINVAL, "%s: %s cannot be both ends of the edges", table->path,
                    title_of(table, ends[0]).text);
    return PERCH_OK;
}
