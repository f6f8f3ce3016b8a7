/* Finding a dataset's types and arrays by name. */
#include "dataset/format/dataset.h"

#include "base/names.h"
#include "dataset/format/check.h"
#include "dataset/format/integrity.h"

#include <stdio.h>

enum { LABEL_BYTES = 256 };

static const char *const role_names[] = {"table", "split", "edge table", "edge split"};

static bool is_of_edges(array_role role)
{
    return role == EDGE_TABLE || role == EDGE_SPLIT;
}

static bool is_split(array_role role)
{
    return role == NODE_SPLIT || role == EDGE_SPLIT;
}

array_owner dataset_owner_at(const perch_dataset *dataset, size_t position)
{
    if (position < dataset->node_type_count) {
        node_type *nodes = &dataset->nodes[position];
        return (array_owner){nodes->name,  false,          position,
                             nodes->count, &nodes->tables, &nodes->splits};
    }
    const size_t index = position - dataset->node_type_count;
    edge_type *edges = &dataset->edges[index];
    return (array_owner){edges->name, true, index, edges->id_count, &edges->tables, &edges->splits};
}

static const array_list *arrays_of(const array_owner *owner, array_role role)
{
    static const array_list none;
    if (owner->is_edges != is_of_edges(role))
        return &none;
    return is_split(role) ? owner->splits : owner->tables;
}

static perch_status find_type(const perch_dataset *dataset, bool of_edges, const char *type,
                              size_t *index, perch_error *err)
{
    const size_t first = of_edges ? dataset->node_type_count : 0;
    const size_t count = of_edges ? dataset->edge_type_count : dataset->node_type_count;
    for (size_t i = 0; i < count; i++)
        if (type ? same_text(dataset_owner_at(dataset, first + i).name, type) : count == 1) {
            *index = i;
            return PERCH_OK;
        }
    name_hint hint = hint_for(type ? type : "");
    for (size_t i = 0; i < count; i++)
        hint_offer(&hint, dataset_owner_at(dataset, first + i).name);
    if (!type)
        return fail(err, PERCH_EINVAL, "%s type must be named; %s", of_edges ? "an edge" : "a node",
                    hint_text(&hint));
    return fail(err, PERCH_EINVAL, "unknown %s type '%s'; %s", of_edges ? "edge" : "node", type,
                hint_text(&hint));
}

perch_status dataset_node_type(const perch_dataset *dataset, const char *type, size_t *index,
                               perch_error *err)
{
    return find_type(dataset, false, type, index, err);
}

perch_status dataset_edge_type(const perch_dataset *dataset, const char *type, size_t *index,
                               perch_error *err)
{
    return find_type(dataset, true, type, index, err);
}

perch_status dataset_owner(const perch_dataset *dataset, const char *type, array_owner *out,
                           perch_error *err)
{
    if (!type) {
        size_t index = 0;
        TRY(dataset_node_type(dataset, NULL, &index, err));
        *out = dataset_owner_at(dataset, index);
        return PERCH_OK;
    }
    name_hint hint = hint_for(type);
    for (size_t i = 0; i < dataset_owner_count(dataset); i++) {
        *out = dataset_owner_at(dataset, i);
        if (same_text(out->name, type))
            return PERCH_OK;
        hint_offer(&hint, out->name);
    }
    return fail(err, PERCH_EINVAL, "unknown type '%s'; %s", type, hint_text(&hint));
}

const stored_array *array_named(const array_list *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++)
        if (same_text(list->items[i].name, name))
            return &list->items[i];
    return NULL;
}

char *dataset_label(arena *pool, const perch_dataset *dataset, size_t type, const char *name)
{
    if (dataset->node_type_count == 1)
        return arena_text(pool, name);
    return arena_printf(pool, "%s/%s", dataset->nodes[type].name, name);
}

static void refuse_name(const perch_dataset *dataset, array_role role, const char *name,
                        perch_error *err)
{
    const size_t types = is_of_edges(role) ? dataset->edge_type_count : dataset->node_type_count;
    name_hint hint = hint_for(name);
    for (size_t type = 0; type < dataset_owner_count(dataset); type++) {
        const array_owner owner = dataset_owner_at(dataset, type);
        const array_list *list = arrays_of(&owner, role);
        for (size_t i = 0; i < list->count; i++) {
            char label[LABEL_BYTES];
            snprintf(label, sizeof label, "%s/%s", owner.name, list->items[i].name);
            hint_offer(&hint, types > 1 ? label : list->items[i].name);
        }
    }
    error_set(err, PERCH_EINVAL, "the dataset has no %s '%s'; %s", role_names[role], name,
              hint_text(&hint));
}

perch_status dataset_find(const perch_dataset *dataset, array_role role, const char *name,
                          size_t *type, const stored_array **out, perch_error *err)
{
    const char *slash = strchr(name, '/');
    const stored_array *found = NULL;
    for (size_t i = 0; i < dataset_owner_count(dataset); i++) {
        const array_owner owner = dataset_owner_at(dataset, i);
        if (slash && (name + strlen(owner.name) != slash || !starts_with(name, owner.name)))
            continue;
        const stored_array *array = array_named(arrays_of(&owner, role), slash ? slash + 1 : name);
        if (!array)
            continue;
        if (found)
            return fail(err, PERCH_EINVAL, "several %s types have a %s '%s'; name one, as '%s/%s'",
                        owner.is_edges ? "edge" : "node", is_split(role) ? "split" : "table", name,
                        owner.name, name);
        found = array;
        *type = owner.index;
    }
    if (!found) {
        refuse_name(dataset, role, name, err);
        return PERCH_EINVAL;
    }
    *out = found;
    return PERCH_OK;
}

perch_status perch_dataset_node_count(const perch_dataset *dataset, const char *type,
                                      int64_t *count, perch_error *err)
{
    REQUIRE(dataset, err);
    REQUIRE(count, err);
    size_t index = 0;
    TRY(dataset_node_type(dataset, type, &index, err));
    *count = dataset->nodes[index].count;
    return PERCH_OK;
}

static perch_status view_of(const perch_dataset *dataset, array_role role, const char *type,
                            const char *name, perch_array *out, perch_error *err)
{
    REQUIRE(dataset, err);
    REQUIRE(name, err);
    REQUIRE(out, err);
    array_owner owner = {0};
    if (type)
        TRY(dataset_owner(dataset, type, &owner, err));
    if (owner.is_edges)
        role = is_split(role) ? EDGE_SPLIT : EDGE_TABLE;
    char label[LABEL_BYTES];
    snprintf(label, sizeof label, "%s%s%s", type ? type : "", type ? "/" : "", name);
    size_t index;
    const stored_array *array;
    TRY(dataset_find(dataset, role, label, &index, &array, err));
    if (is_split(role))
        TRY(check_id_range(array, type ? owner.rows : dataset->nodes[index].count, err));
    *out = array->view;
    return PERCH_OK;
}

perch_status perch_dataset_table(const perch_dataset *dataset, const char *type, const char *name,
                                 perch_array *out, perch_error *err)
{
    TRY(view_of(dataset, NODE_TABLE, type, name, out, err));
    out->data = NULL;
    return PERCH_OK;
}

perch_status perch_dataset_split(const perch_dataset *dataset, const char *type, const char *name,
                                 perch_array *out, perch_error *err)
{
    return view_of(dataset, NODE_SPLIT, type, name, out, err);
}

perch_status perch_dataset_degrees(const perch_dataset *dataset, const char *type,
                                   const int64_t *nodes, int64_t count, int64_t *out,
                                   perch_error *err)
{
    REQUIRE(dataset, err);
    if (count < 0 || (count > 0 && (!nodes || !out)))
        return fail(err, PERCH_EINVAL, "nodes or out is NULL, or their count is negative");
    size_t relation;
    TRY(dataset_edge_type(dataset, type, &relation, err));
    const node_type *ends = &dataset->nodes[dataset->edges[relation].to];
    const int64_t *offsets = dataset->edges[relation].offsets.view.data;
    TRY(array_check(&dataset->edges[relation].offsets, NULL, err));
    for (int64_t i = 0; i < count; i++) {
        if ((uint64_t)nodes[i] >= (uint64_t)ends->count)
            return fail(err, PERCH_ERANGE, "there is no node %lld among the %lld of '%s'",
                        (long long)nodes[i], (long long)ends->count, ends->name);
        out[i] = offsets[nodes[i] + 1] - offsets[nodes[i]];
    }
    return array_confirm(&dataset->edges[relation].offsets, err);
}
