/* Which splits of edges a job holds out. */
#include "runtime/catalog/resolve.h"

#include "base/names.h"
#include "runtime/catalog/derive/derive.h"

const array_list *edge_splits(const catalog *data, size_t relation)
{
    return data->links.made_splits && relation == data->links.relation
               ? &data->links.splits
               : &data->dataset->edges[relation].splits;
}

/* A name without a type is of the job's links; or, in a job of nodes, of every edge type. */
static bool names_split(const catalog *data, const char *name, size_t relation, const char *split)
{
    const edge_type *edges = &data->dataset->edges[relation];
    const char *slash = strchr(name, '/');
    if (edges->reverse_of != NOT_A_REVERSE || !same_text(slash ? slash + 1 : name, split))
        return false;
    if (slash)
        return name + strlen(edges->name) == slash && starts_with(name, edges->name);
    return !catalog_has_links(data) || relation == data->links.relation;
}

bool is_held_out(const catalog *data, size_t relation, const char *split)
{
    const name_list named = data->job.hold_out;
    for (size_t i = 0; i < named.count; i++)
        if (names_split(data, named.names[i].text, relation, split))
            return true;
    return !named.given && catalog_has_links(data) && relation == data->links.relation &&
           data->roots.ids && !links_have_own_times(data) &&
           (same_text(split, "valid") || same_text(split, "test"));
}

static bool is_a_split(const catalog *data, const char *name)
{
    bool found = false;
    for (size_t i = 0; i < data->dataset->edge_type_count; i++) {
        const array_list *splits = edge_splits(data, i);
        found |= names_split(data, name, i, ALL_ROOTS);
        for (size_t k = 0; k < splits->count; k++)
            found |= names_split(data, name, i, splits->items[k].name);
    }
    return found;
}

/* A type without splits gets those that a job of its links would have, so that a job of nodes can
 * sample the graph that was trained on. */
static perch_status find_split(catalog *data, const char *name, const perch_observer *observer,
                               perch_error *err)
{
    const char *split;
    size_t relation = data->links.relation;
    if (!catalog_has_links(data) || strchr(name, '/'))
        TRY(find_link_type(data, name, &relation, &split, err));
    else
        split = name;
    if (!data->links.ends.name && edge_splits(data, relation)->count == 0) {
        data->links.relation = relation;
        TRY(open_links(data, observer, err));
    }
    const array_owner owner = {data->dataset->edges[relation].name,
                               .splits = (array_list *)edge_splits(data, relation)};
    return owner_split(owner, split, &(root_split){0}, err);
}

perch_status resolve_held_splits(catalog *data, const perch_observer *observer, perch_error *err)
{
    for (size_t i = 0; i < data->job.hold_out.count; i++) {
        const doc_node name = data->job.hold_out.names[i];
        if (!is_a_split(data, name.text))
            TRY_AT(find_split(data, name.text, observer, err), err, "%s: loader.hold_out",
                   name.place);
    }
    return PERCH_OK;
}
