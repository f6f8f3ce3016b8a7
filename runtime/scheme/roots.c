/* The nodes or links that a job's batches start from. */
#include "runtime/scheme/resolve.h"

#include "base/checked.h"
#include "base/names.h"
#include "base/observer.h"
#include "dataset/format/check.h"
#include "runtime/scheme/derive/derive.h"
#include "runtime/scheme/mirrors.h"

#include <math.h>

enum { ROWS_AT_A_TIME = 4096 };

/* For "all" or "TYPE/all"; the type of the first is NULL. */
static bool names_all(scheme *sampling, const char *name, const char **type)
{
    const int length = (int)strlen(name) - (int)strlen("/" ALL_ROOTS);
    *type =
        ends_with(name, "/" ALL_ROOTS) ? arena_printf(&sampling->pool, "%.*s", length, name) : NULL;
    return *type || same_text(name, ALL_ROOTS);
}

static perch_status take_split(const stored_array *ids, int64_t limit, root_split *out,
                               perch_error *err)
{
    *out = (root_split){ids, ids->view.shape[0]};
    const int64_t *nodes = ids->view.data;
    for (int64_t i = 1; i < out->count && !out->may_repeat; i++)
        out->may_repeat = nodes[i] <= nodes[i - 1];
    return check_id_range(ids, limit, err);
}

static array_owner root_owner(const scheme *sampling)
{
    if (!samples_links(sampling))
        return node_owner(sampling->data, sampling->root_type);
    array_owner owner = edge_owner(sampling->data, sampling->links.relation);
    owner.splits = (array_list *)&sampling->links.splits;
    return owner;
}

perch_status owner_split(array_owner owner, const char *name, root_split *out, perch_error *err)
{
    if (starts_with(name, owner.name) && name[strlen(owner.name)] == '/')
        name += strlen(owner.name) + 1;
    const stored_array *ids = array_named(owner.splits, name);
    *out = (root_split){ids, ids ? ids->view.shape[0] : owner.rows, ids != NULL};
    if (ids || same_text(name, ALL_ROOTS))
        return PERCH_OK;
    name_hint hint = hint_for(name);
    hint_offer(&hint, ALL_ROOTS);
    for (size_t i = 0; i < owner.splits->count; i++)
        hint_offer(&hint, owner.splits->items[i].name);
    return fail(err, PERCH_EINVAL, "'%s' has no split '%s'; %s", owner.name, name,
                hint_text(&hint));
}

/* Its ids are checked as they are used. */
perch_status scheme_split(const scheme *sampling, const char *name, root_split *out,
                          perch_error *err)
{
    return owner_split(root_owner(sampling), name, out, err);
}

static perch_status find_nodes(scheme *sampling, const char *name, perch_error *err)
{
    const perch_dataset *dataset = sampling->dataset;
    const char *type;
    if (names_all(sampling, name, &type)) {
        TRY(dataset_node_type(dataset, type, &sampling->root_type, err));
        return scheme_split(sampling, ALL_ROOTS, &sampling->roots, err);
    }
    const stored_array *split;
    TRY(dataset_find(dataset, NODE_SPLIT, name, &sampling->root_type, &split, err));
    return take_split(split, dataset->nodes[sampling->root_type].count, &sampling->roots, err);
}

perch_status scheme_root_times(const scheme *sampling, size_t type, const stored_array **out,
                               perch_error *err)
{
    const placed_text name =
        sampling->job->root_time.text ? sampling->job->root_time : sampling->job->time;
    *out = table_of(node_owner(sampling->data, type), name.text);
    if (!*out)
        return fail(err, PERCH_EINVAL,
                    "%s: the roots have no times, since '%s' has no table '%s'; set "
                    "loader.root_time to a table or a time, or sample from loader.links",
                    name.place, sampling->dataset->nodes[type].name, name.text);
    return PERCH_OK;
}

static perch_status find_root_time(scheme *sampling, perch_error *err)
{
    const placed_text given = sampling->job->root_time;
    int64_t whole;
    double real;
    sampling->has_root_time = given.text && parse_real(given.text, &real);
    if (!sampling->has_root_time) {
        if (given.text)
            TRY(check_column(sampling->data, given, "loader.root_time", true, false, err));
        return scheme_root_times(sampling, sampling->root_type, &(const stored_array *){NULL}, err);
    }
    if (parse_integer(given.text, &whole)
            ? time_key(&sampling->clock, PERCH_I64, &whole, 0, &sampling->root_time)
            : time_key(&sampling->clock, PERCH_F64, &real, 0, &sampling->root_time))
        return PERCH_OK;
    return fail(err, PERCH_EINVAL,
                "%s: loader.root_time: %s cannot be compared exactly with the times in '%s'",
                given.place, given.text, sampling->job->time.text);
}

static void warn_if_no_edges(const scheme *sampling, const perch_observer *observer)
{
    bool reachable = sampling->dataset->edge_type_count == 0 || sampling->fanout.hops == 0;
    for (size_t i = 0; i < sampling->dataset->edge_type_count; i++)
        reachable |= sampling->dataset->edges[i].to == sampling->root_type;
    if (!reachable)
        log_warning(
            observer,
            "batches will have no edges: sampling follows edges into the roots, and no edge "
            "type ends at '%s'; importing with --undirected adds their reverses",
            sampling->dataset->nodes[sampling->root_type].name);
}

perch_status resolve_node_roots(scheme *sampling, const perch_observer *observer, perch_error *err)
{
    const placed_text asked = sampling->job->roots;
    bool has_splits = false;
    for (size_t type = 0; type < sampling->dataset->node_type_count; type++)
        has_splits |= sampling->dataset->nodes[type].splits.count > 0;
    if (asked.text || has_splits)
        TRY_AT(find_nodes(sampling, asked.text ? asked.text : "train", err), err, "%s",
               asked.text ? asked.place : "loader.roots");
    else
        TRY(scheme_split(sampling, ALL_ROOTS, &sampling->roots, err));
    if (sampling->job->time.text)
        TRY(find_root_time(sampling, err));
    if (!asked.text && !has_splits)
        log_info(observer, "there are no splits, so every %s is a root",
                 sampling->dataset->nodes[0].name);
    warn_if_no_edges(sampling, observer);
    return PERCH_OK;
}

/* A split's name is enough where one edge type has it, or where there is only one to have it. */
perch_status find_link_type(scheme *sampling, const char *name, size_t *relation,
                            const char **split, perch_error *err)
{
    const perch_dataset *dataset = sampling->dataset;
    const char *slash = strchr(name, '/');
    size_t originals = 0;
    *split = slash ? slash + 1 : name;
    for (size_t i = dataset->edge_type_count; i-- > 0;)
        if (dataset->edges[i].reverse_of == NOT_A_REVERSE) {
            originals++;
            *relation = i;
        }
    if (!slash && dataset_edge_type(dataset, name, relation, NULL) == PERCH_OK &&
        !same_text(name, ALL_ROOTS))
        return fail(err, PERCH_EINVAL,
                    "'%s' is an edge type; name a split of it, as '%s/train' or '%s/all'", name,
                    name, name);
    if (slash) {
        const char *type = arena_printf(&sampling->pool, "%.*s", (int)(slash - name), name);
        TRY(type ? dataset_edge_type(dataset, type, relation, err) : fail_memory(err, "a name"));
    } else if (originals == 0) {
        return fail(err, PERCH_EINVAL, "the dataset has no edges");
    } else if (originals > 1 && dataset_find(dataset, EDGE_SPLIT, name, relation,
                                             &(const stored_array *){NULL}, NULL)) {
        return fail(err, PERCH_EINVAL, "there are several edge types; name one, as '%s/%s'",
                    dataset->edges[*relation].name, name);
    }
    if (dataset->edges[*relation].reverse_of != NOT_A_REVERSE)
        return fail(err, PERCH_EINVAL, "'%s' only mirrors '%s'; take the links from that",
                    dataset->edges[*relation].name, edge_owner(sampling->data, *relation).name);
    return PERCH_OK;
}

static perch_status find_reverse(scheme *sampling, perch_error *err)
{
    const placed_text named = sampling->job->reverse_type;
    const edge_type *links = &sampling->dataset->edges[sampling->links.relation];
    int64_t reverse = reverse_by_name(sampling->dataset, sampling->links.relation);
    if (named.text) {
        size_t index;
        TRY_AT(dataset_edge_type(sampling->dataset, named.text, &index, err), err, "%s",
               named.place);
        if (sampling->dataset->edges[index].from != links->to ||
            sampling->dataset->edges[index].to != links->from)
            return fail(err, PERCH_EINVAL,
                        "%s: loader.reverse_type: '%s' does not run against '%s'", named.place,
                        named.text, links->name);
        reverse = (int64_t)index;
    }
    sampling->links.reverse = reverse;
    return PERCH_OK;
}

/* Says from which edge types a batch's own links are excluded. */
static perch_status assign_roles(scheme *sampling, const perch_observer *observer, perch_error *err)
{
    const edge_type *links = &sampling->dataset->edges[sampling->links.relation];
    for (size_t i = 0; sampling->job->exclude_links && i < sampling->dataset->edge_type_count;
         i++) {
        link_role role;
        TRY(mirror_role(sampling, sampling->links.relation, i, observer, &role, err));
        sampling->relations[i].role = pair_role(links, role);
    }
    if (links_have_own_times(sampling) && sampling->clock.until && sampling->job->exclude_links &&
        sampling->job->time_strategy == TIME_LAST)
        log_warning(observer,
                    "with time_rule: until, a link is always among the last edges and is then "
                    "dropped, so its ends have one edge fewer than a negative's, which a model can "
                    "learn; prefer before");
    return PERCH_OK;
}

static perch_status find_end_times(scheme *sampling, size_t end, size_t type, perch_error *err)
{
    const stored_array *table =
        table_of(node_owner(sampling->data, type), sampling->job->time.text);
    sampling->links.end_times[end] = table;
    int64_t keys[ROWS_AT_A_TIME];
    for (int64_t v = 0, least = INT64_MAX; table && v < table->view.shape[0]; v++) {
        if (v % ROWS_AT_A_TIME == 0)
            TRY(times_of_rows(&sampling->clock, table, NULL, v,
                              MIN(ROWS_AT_A_TIME, table->view.shape[0] - v), keys, err));
        sampling->links.oldest[end] =
            keys[v % ROWS_AT_A_TIME] < least ? v : sampling->links.oldest[end];
        least = MIN(least, keys[v % ROWS_AT_A_TIME]);
    }
    return PERCH_OK;
}

static perch_status find_link_times(scheme *sampling, perch_error *err)
{
    const sampled_relation *links = &sampling->relations[sampling->links.relation];
    TRY(find_end_times(sampling, 0, links->lists.from, err));
    TRY(find_end_times(sampling, 1, links->lists.to, err));
    if (!links->has_edge_times && !sampling->links.end_times[0] && !sampling->links.end_times[1])
        return fail(err, PERCH_EINVAL,
                    "%s: the links have no times: neither '%s' nor its ends have a table '%s'",
                    sampling->job->time.place, links->lists.name, sampling->job->time.text);
    return PERCH_OK;
}

static perch_status find_link_labels(scheme *sampling, perch_error *err)
{
    const placed_text name = sampling->job->link_labels;
    TRY(check_column(sampling->data, name, "loader.link_labels", false, true, err));
    const stored_array *table =
        table_of(edge_owner(sampling->data, sampling->links.relation), name.text);
    if (!table)
        return fail(err, PERCH_EINVAL, "%s: loader.link_labels: '%s' has no table '%s'", name.place,
                    sampling->dataset->edges[sampling->links.relation].name, name.text);
    double least = INFINITY;
    int64_t raw[ROWS_AT_A_TIME];
    for (int64_t first = 0; first < table->view.shape[0]; first += ROWS_AT_A_TIME) {
        const int64_t count = MIN(ROWS_AT_A_TIME, table->view.shape[0] - first);
        TRY(read_range(table, first, count, raw, err));
        for (int64_t i = 0; i < count; i++)
            least = fmin(least, dtype_real_at(table->view.dtype, raw, i));
    }
    sampling->links.labels = table;
    sampling->links.label_shift = (float)(least == 0 && sampling->job->negatives > 0);
    return PERCH_OK;
}

perch_status open_links(scheme *sampling, const perch_observer *observer, perch_error *err)
{
    sampled_relation *links = &sampling->relations[sampling->links.relation];
    links->role = pair_role(&links->lists, ALONG_LINKS);
    if (sampling->data->divided)
        TRY(parts_view_open_edges(sampling->data->divided, sampling->links.relation, err));
    TRY(cluster_meet(sampling->data->peers, err));
    TRY(derive_links(sampling, observer, err));
    return derive_link_splits(sampling, err);
}

perch_status resolve_links(scheme *sampling, const perch_observer *observer, perch_error *err)
{
    const char *split;
    const char *place = sampling->job->links.place;
    TRY_AT(
        find_link_type(sampling, sampling->job->links.text, &sampling->links.relation, &split, err),
        err, "%s: loader.links", place);
    const edge_type *links = &sampling->dataset->edges[sampling->links.relation];
    sampling->root_type = links->from;
    TRY(find_reverse(sampling, err));
    TRY(assign_roles(sampling, observer, err));
    if (sampling->job->time.text)
        TRY(find_link_times(sampling, err));
    TRY(open_links(sampling, observer, err));
    if (sampling->job->link_labels.text)
        TRY(find_link_labels(sampling, err));
    TRY_AT(scheme_split(sampling, split, &sampling->roots, err), err, "%s: loader.links", place);
    if (sampling->links.made_splits && sampling->roots.ids)
        log_info(observer,
                 "'%s' has no splits, so its links are dealt %s: 85%% to "
                 "train, 5%% to valid and 10%% to test",
                 links->name,
                 links_have_own_times(sampling) ? "by time" : "at random, pair by pair");
    return sampling->roots.ids ? check_id_range(sampling->roots.ids, links->id_count, err)
                               : PERCH_OK;
}
