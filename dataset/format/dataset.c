/* A dataset's life, and the building of its description. */
#include "dataset/format/dataset.h"

#include "base/checked.h"
#include "base/names.h"
#include "base/number.h"

#include <stdlib.h>

enum { LONGEST_NAME = 100, GROUPS_PER_TYPE = 8 };

perch_status perch_dataset_create(perch_dataset **out, perch_error *err)
{
    REQUIRE(out, err);
    perch_dataset *dataset = calloc(1, sizeof *dataset);
    if (!dataset)
        return fail_memory(err, "a dataset");
    atomic_init(&dataset->holders, 1);
    dataset->part_count = 1;
    *out = dataset;
    return PERCH_OK;
}

void dataset_retain(perch_dataset *dataset)
{
    atomic_fetch_add(&dataset->holders, 1);
}

void perch_dataset_close(perch_dataset *dataset)
{
    if (!dataset || atomic_fetch_sub(&dataset->holders, 1) > 1)
        return;
    for (array_cursor at = {dataset}; next_array(&at);)
        array_unmap(at.array);
    arena_free(&dataset->pool);
    free(dataset);
}

static array_list if_named(stored_array *array)
{
    return (array_list){array, array->name != NULL};
}

/* Fingerprints depend on this order. */
static array_list group_at(const perch_dataset *dataset, size_t group)
{
    const size_t type = group / GROUPS_PER_TYPE;
    if (type < dataset->node_type_count) {
        node_type *nodes = &dataset->nodes[type];
        const array_list groups[GROUPS_PER_TYPE] = {nodes->tables,
                                                    nodes->splits,
                                                    nodes->originals,
                                                    nodes->classes,
                                                    if_named(&nodes->owners),
                                                    if_named(&nodes->halo)};
        return groups[group % GROUPS_PER_TYPE];
    }
    edge_type *edges = &dataset->edges[type - dataset->node_type_count];
    const array_list groups[GROUPS_PER_TYPE] = {{&edges->offsets, 1},
                                                {&edges->sources, 1},
                                                if_named(&edges->ids),
                                                if_named(&edges->ascending),
                                                if_named(&edges->withheld),
                                                if_named(&edges->owners),
                                                edges->tables,
                                                edges->splits};
    return groups[group % GROUPS_PER_TYPE];
}

bool next_array(array_cursor *at)
{
    for (; at->group < GROUPS_PER_TYPE * dataset_owner_count(at->dataset); at->group++) {
        const array_list group = group_at(at->dataset, at->group);
        if (at->index < group.count) {
            at->array = &group.items[at->index++];
            return true;
        }
        at->index = 0;
    }
    return false;
}

/* Names become file names, keys of .npz archives and halves of "TYPE/NAME". */
perch_status dataset_check_name(const char *name, perch_error *err)
{
    bool fine = name[0] && name[0] != '.' && strlen(name) <= LONGEST_NAME;
    for (const unsigned char *c = (const unsigned char *)name; *c; c++)
        fine = fine && *c >= ' ' && *c != 0x7f && !strchr("/\\\"", *c);
    json_error_t complaint = {0};
    json_decref(json_pack_ex(&complaint, 0, "s", name)); /* which checks that it is UTF-8 */
    if (fine && json_error_code(&complaint) != json_error_invalid_utf8)
        return PERCH_OK;
    return fail(err, PERCH_EINVAL,
                "'%.120s' cannot be a name: it must be 1 to %d bytes of UTF-8, without slashes, "
                "double quotes or a leading dot",
                name, LONGEST_NAME);
}

static perch_status check_type_name(const perch_dataset *dataset, const char *name,
                                    perch_error *err)
{
    for (size_t i = 0; i < dataset_owner_count(dataset); i++)
        if (same_text(dataset_owner_at(dataset, i).name, name))
            return fail(err, PERCH_EINVAL, "there is already a type called '%s'", name);
    return dataset_check_name(name, err);
}

perch_status dataset_add_node_type(perch_dataset *dataset, const char *name, int64_t count,
                                   perch_error *err)
{
    TRY(check_type_name(dataset, name, err));
    if (count < 0 || count > MOST_IDS)
        return fail(err, PERCH_EINVAL, "a type can have from 0 to %s nodes, not %s",
                    count_text(MOST_IDS).text, count_text(count).text);
    const node_type added = {.name = arena_text(&dataset->pool, name), .count = count};
    if (!added.name)
        return fail_memory(err, "a node type");
    return ARENA_APPEND(&dataset->pool, dataset->nodes, dataset->node_type_count, added,
                        "a node type", err);
}

perch_status dataset_add_edge_type(perch_dataset *dataset, const edge_type *edges, perch_error *err)
{
    TRY(check_type_name(dataset, edges->name, err));
    edge_type added = *edges;
    added.name = arena_text(&dataset->pool, edges->name);
    if (!added.name)
        return fail_memory(err, "an edge type");
    return ARENA_APPEND(&dataset->pool, dataset->edges, dataset->edge_type_count, added,
                        "an edge type", err);
}

perch_status dataset_start_reverse(perch_dataset *dataset, size_t original, edge_type *out,
                                   perch_error *err)
{
    const edge_type *edges = &dataset->edges[original];
    *out = (edge_type){.name = arena_printf(&dataset->pool, REVERSE_PREFIX "%s", edges->name),
                       .from = edges->to,
                       .to = edges->from,
                       .reverse_of = (int64_t)original};
    if (!out->name)
        return fail_memory(err, "an edge type");
    TRY_AT(check_type_name(dataset, out->name, err), err, "the reverse of '%s'", edges->name);
    return PERCH_OK;
}

perch_status dataset_add_array(perch_dataset *dataset, array_list *list, const stored_array *array,
                               perch_error *err)
{
    static const char *const batch_arrays[] = {"n_id", "e_id", "edge_index", "num_sampled_nodes",
                                               "num_sampled_edges"};
    TRY(dataset_check_name(array->name, err));
    if (array_named(list, array->name))
        return fail(err, PERCH_EINVAL, "there are two arrays called '%s'", array->name);
    for (size_t i = 0; i < COUNT_OF(batch_arrays); i++)
        if (same_text(array->name, batch_arrays[i]))
            return fail(err, PERCH_EINVAL, "the name '%s' is taken by an array of every batch",
                        array->name);
    stored_array added = *array;
    added.name = arena_text(&dataset->pool, array->name);
    if (!added.name)
        return fail_memory(err, "an array's description");
    added.path = array->path ? array->path : added.name;
    return ARENA_APPEND(&dataset->pool, list->items, list->count, added, "an array's description",
                        err);
}
