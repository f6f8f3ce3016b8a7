/* The steps of catalog_open, in order. */
#ifndef PERCH_RUNTIME_CATALOG_RESOLVE_H
#define PERCH_RUNTIME_CATALOG_RESOLVE_H

#include "runtime/catalog/catalog.h"

/* Each edge type's fanout, times and weights. */
perch_status resolve_relations(catalog *data, perch_error *err);

/* The tables. Their sources come after those of the lists, which are left blank. */
perch_status resolve_tables(catalog *data, perch_error *err);

perch_status resolve_node_roots(catalog *data, const perch_observer *observer, perch_error *err);
perch_status resolve_links(catalog *data, const perch_observer *observer, perch_error *err);

/* Checks the names in loader.hold_out. */
perch_status resolve_held_splits(catalog *data, const perch_observer *observer, perch_error *err);

/* Refuses a table that would have the name of another array in this job's batches. */
perch_status check_delivered_names(const catalog *data, perch_error *err);

/* Derives the lists that need it, and fills in their sources and mirrors. */
perch_status resolve_lists(catalog *data, const perch_observer *observer, perch_error *err);

/* An owner's table for "NAME" or "TYPE/NAME", or NULL. */
const stored_array *table_of(array_owner owner, const char *name);

static inline array_owner node_owner(const catalog *data, size_t type)
{
    return dataset_owner_at(data->dataset, type);
}

static inline array_owner edge_owner(const catalog *data, size_t relation)
{
    return dataset_owner_at(data->dataset,
                            data->dataset->node_type_count + table_owner(data, relation));
}

#define ALL_ROOTS "all"

/* One of an owner's splits, or ALL_ROOTS. Its ids are not checked. */
perch_status owner_split(array_owner owner, const char *name, root_split *out, perch_error *err);

/* The edge type and the split that "TYPE/SPLIT" or "SPLIT" means. */
perch_status find_link_type(catalog *data, const char *name, size_t *relation, const char **split,
                            perch_error *err);

/* Derives the ends and the splits of `links.relation`. */
perch_status open_links(catalog *data, const perch_observer *observer, perch_error *err);

/* The dataset's, or those that were made up for the job. */
const array_list *edge_splits(const catalog *data, size_t relation);
bool is_held_out(const catalog *data, size_t relation, const char *split);

/* The role in which a link and its reverse share a print, for edges that run with links of that
 * type or against them. */
static inline link_role pair_role(const edge_type *links, link_role role)
{
    return role != NOT_LINKS && links->from == links->to ? EITHER_WAY : role;
}

/* Fails, suggesting names, unless some type has that table and all that do have one column. */
perch_status check_column(const catalog *data, placed_text name, const char *key, bool of_nodes,
                          bool of_edges, perch_error *err);

#endif
