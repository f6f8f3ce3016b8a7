/* The ids and labels that nodes had in the user's files. */
#include "dataset/format/check.h"

#include "base/names.h"
#include "base/number.h"
#include "dataset/format/integrity.h"

#include <inttypes.h>
#include <stdio.h>

/* The numbers, or the starts of the texts; NULL if nothing is kept. */
static const stored_array *values_of(const array_list *names)
{
    const stored_array *numbers = array_named(names, NAME_NUMBERS);
    return numbers ? numbers : array_named(names, NAME_STARTS);
}

static perch_status name_at(const array_list *names, int64_t index, perch_original *out,
                            perch_error *err)
{
    const stored_array *values = values_of(names);
    const stored_array *text = array_named(names, NAME_TEXT);
    const int64_t value = values ? ((const int64_t *)values->view.data)[index] : index;
    *out = (perch_original){.number = text ? 0 : value};
    if (!text)
        return PERCH_OK;
    const char *bytes = text->view.data;
    if (value < 0 || value >= text->view.shape[0] || bytes[text->view.shape[0] - 1] != '\0')
        return fail(err, PERCH_EFORMAT, "%s: damaged: name %" PRId64 " is not within it",
                    text->path, index);
    out->text = bytes + value;
    return PERCH_OK;
}

static int compare_names(const perch_original *one, const perch_original *other)
{
    if (one->text && other->text)
        return strcmp(one->text, other->text);
    return (one->number > other->number) - (one->number < other->number);
}

perch_status check_names(const array_list *names, perch_error *err)
{
    const stored_array *values = values_of(names);
    perch_original earlier = {0};
    for (int64_t i = 0; values && i < values->view.shape[0]; i++) {
        perch_original name;
        TRY(name_at(names, i, &name, err));
        if (i > 0 && compare_names(&earlier, &name) >= 0)
            return fail(err, PERCH_EFORMAT, "%s: entry %" PRId64 " is out of order", values->path,
                        i);
        earlier = name;
    }
    return PERCH_OK;
}

/* Ends a look-up with its result, unless the names' files are to blame for it. */
static perch_status after_checking(const array_list *names, perch_status status, perch_error *err)
{
    for (size_t i = 0; i < names->count; i++)
        TRY(array_check(&names->items[i], NULL, err));
    return status;
}

static perch_status nodes_of(const perch_dataset *dataset, const char *type, const node_type **out,
                             perch_error *err)
{
    size_t index = 0;
    TRY(dataset_node_type(dataset, type, &index, err));
    *out = &dataset->nodes[index];
    return PERCH_OK;
}

perch_status perch_dataset_original_id(const perch_dataset *dataset, const char *type, int64_t node,
                                       perch_original *out, perch_error *err)
{
    REQUIRE(dataset, err);
    REQUIRE(out, err);
    const node_type *nodes;
    TRY(nodes_of(dataset, type, &nodes, err));
    if (node < 0 || node >= nodes->count)
        return fail(err, PERCH_ERANGE, "there is no node %" PRId64 " among the %s of '%s'", node,
                    count_text(nodes->count).text, nodes->name);
    return after_checking(&nodes->originals, name_at(&nodes->originals, node, out, err), err);
}

static perch_status search_originals(const node_type *nodes, const perch_original *id,
                                     int64_t *node, perch_error *err)
{
    char spelled[24];
    snprintf(spelled, sizeof spelled, "%" PRId64, id->number);
    perch_original wanted = {id->number, id->text ? id->text : spelled};
    const bool can_exist =
        array_named(&nodes->originals, NAME_TEXT) || parse_integer(wanted.text, &wanted.number);
    for (int64_t low = 0, high = can_exist ? nodes->count : 0; low < high;) {
        const int64_t middle = low + (high - low) / 2;
        perch_original name;
        TRY(name_at(&nodes->originals, middle, &name, err));
        const int order = compare_names(&name, &wanted);
        if (order == 0) {
            *node = middle;
            return PERCH_OK;
        }
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return fail(err, PERCH_ERANGE, "no node of '%s' had the id '%.200s'", nodes->name, wanted.text);
}

perch_status perch_dataset_find_node(const perch_dataset *dataset, const char *type,
                                     const perch_original *id, int64_t *node, perch_error *err)
{
    REQUIRE(dataset, err);
    REQUIRE(id, err);
    REQUIRE(node, err);
    const node_type *nodes;
    TRY(nodes_of(dataset, type, &nodes, err));
    return after_checking(&nodes->originals, search_originals(nodes, id, node, err), err);
}

perch_status perch_dataset_class_name(const perch_dataset *dataset, const char *type,
                                      const char *table, int64_t label, const char **name,
                                      perch_error *err)
{
    REQUIRE(dataset, err);
    REQUIRE(table, err);
    REQUIRE(name, err);
    const node_type *nodes;
    TRY(nodes_of(dataset, type, &nodes, err));
    const stored_array *starts = same_text(table, "y") ? values_of(&nodes->classes) : NULL;
    perch_original found = {0};
    if (starts && (label < 0 || label >= starts->view.shape[0]))
        return fail(err, PERCH_ERANGE, "there is no class %" PRId64 " among the %s of '%s'", label,
                    count_text(starts->view.shape[0]).text, nodes->name);
    if (starts)
        TRY(after_checking(&nodes->classes, name_at(&nodes->classes, label, &found, err), err));
    *name = found.text;
    return PERCH_OK;
}
