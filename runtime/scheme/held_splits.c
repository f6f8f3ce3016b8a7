/* Which splits of edges a job holds out. */
#include "runtime/scheme/resolve.h"

#include "base/names.h"

const array_list *edge_splits(const scheme *sampling, size_t relation)
{
    return sampling->links.made_splits && relation == sampling->links.relation
               ? &sampling->links.splits
               : &sampling->dataset->edges[relation].splits;
}

/* A name without a type is of the job's links; or, in a job of nodes, of every edge type. */
static bool names_split(const scheme *sampling, const char *name, size_t relation,
                        const char *split)
{
    const edge_type *edges = &sampling->dataset->edges[relation];
    const char *slash = strchr(name, '/');
    if (edges->reverse_of != NOT_A_REVERSE || !same_text(slash ? slash + 1 : name, split))
        return false;
    if (slash)
        return name + strlen(edges->name) == slash && starts_with(name, edges->name);
    return !samples_links(sampling) || relation == sampling->links.relation;
}

bool is_held_out(const scheme *sampling, size_t relation, const char *split)
{
    const name_list named = sampling->job->hold_out;
    for (size_t i = 0; i < named.count; i++)
        if (names_split(sampling, named.names[i].text, relation, split))
            return true;
    return !named.given && samples_links(sampling) && relation == sampling->links.relation &&
           sampling->roots.ids && !links_have_own_times(sampling) &&
           (same_text(split, "valid") || same_text(split, "test"));
}

static bool is_a_split(const scheme *sampling, const char *name)
{
    bool found = false;
    for (size_t i = 0; i < sampling->dataset->edge_type_count; i++) {
        const array_list *splits = edge_splits(sampling, i);
        found |= names_split(sampling, name, i, ALL_ROOTS);
        for (size_t k = 0; k < splits->count; k++)
            found |= names_split(sampling, name, i, splits->items[k].name);
    }
    return found;
}

/* A type without splits gets those that a job of its links would have, so that a job of nodes can
 * sample the graph that was trained on. */
static perch_status find_split(scheme *sampling, const char *name, const perch_observer *observer,
                               perch_error *err)
{
    const char *split;
    size_t relation = sampling->links.relation;
    if (!samples_links(sampling) || strchr(name, '/'))
        TRY(find_link_type(sampling, name, &relation, &split, err));
    else
        split = name;
    if (!sampling->links.ends.name && edge_splits(sampling, relation)->count == 0) {
        sampling->links.relation = relation;
        TRY(open_links(sampling, observer, err));
    }
    const array_owner owner = {sampling->dataset->edges[relation].name,
                               .splits = (array_list *)edge_splits(sampling, relation)};
    return owner_split(owner, split, &(root_split){0}, err);
}

perch_status resolve_held_splits(scheme *sampling, const perch_observer *observer, perch_error *err)
{
    for (size_t i = 0; i < sampling->job->hold_out.count; i++) {
        const doc_node name = sampling->job->hold_out.names[i];
        if (!is_a_split(sampling, name.text))
            TRY_AT(find_split(sampling, name.text, observer, err), err, "%s: loader.hold_out",
                   name.place);
    }
    return PERCH_OK;
}
