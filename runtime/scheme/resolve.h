/* The steps of scheme_open and scheme_resolve, in order. */
#ifndef PERCH_RUNTIME_SCHEME_RESOLVE_H
#define PERCH_RUNTIME_SCHEME_RESOLVE_H

#include "runtime/scheme/scheme.h"

/* Each edge type's fanout, times and weights. */
perch_status resolve_relations(scheme *sampling, perch_error *err);

perch_status resolve_node_roots(scheme *sampling, const perch_observer *observer, perch_error *err);
perch_status resolve_links(scheme *sampling, const perch_observer *observer, perch_error *err);

/* Checks the names in loader.hold_out. */
perch_status resolve_held_splits(scheme *sampling, const perch_observer *observer,
                                 perch_error *err);

/* Derives the lists that need it, and fills in their sources and mirrors. */
perch_status resolve_lists(scheme *sampling, const perch_observer *observer, perch_error *err);

#define ALL_ROOTS "all"

/* One of an owner's splits, or ALL_ROOTS. Its ids are not checked. */
perch_status owner_split(array_owner owner, const char *name, root_split *out, perch_error *err);

/* The edge type and the split that "TYPE/SPLIT" or "SPLIT" means. */
perch_status find_link_type(scheme *sampling, const char *name, size_t *relation,
                            const char **split, perch_error *err);

/* Derives the ends and the splits of `links.relation`. */
perch_status open_links(scheme *sampling, const perch_observer *observer, perch_error *err);

/* The dataset's, or those that were made up for the job. */
const array_list *edge_splits(const scheme *sampling, size_t relation);
bool is_held_out(const scheme *sampling, size_t relation, const char *split);

/* The role in which a link and its reverse share a print, for edges that run with links of that
 * type or against them. */
static inline link_role pair_role(const edge_type *links, link_role role)
{
    return role != NOT_LINKS && links->from == links->to ? EITHER_WAY : role;
}

#endif
