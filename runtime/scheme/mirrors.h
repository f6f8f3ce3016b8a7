/* A mirror is an edge type that repeats the edges of another, as `cited_by` does those of `cites`.
 * Whatever hides an edge from a batch must hide it in each mirror too, or the mirror gives it away.
 * Names prove nothing, so mirrors are found by their edges. */
#ifndef PERCH_RUNTIME_SCHEME_MIRRORS_H
#define PERCH_RUNTIME_SCHEME_MIRRORS_H

#include "runtime/scheme/scheme.h"

/* Checks the names in loader.mirrors. */
perch_status check_named_mirrors(const scheme *sampling, perch_error *err);

/* Gives ALONG_LINKS if `other` repeats the edges of `relation` as they are, AGAINST_LINKS if it
 * turns them round, and otherwise NOT_LINKS. `relation` is not an added reverse. Every rank comes
 * to the same answer by itself. PERCH_EINVAL: the edges leave it open. */
perch_status mirror_role(scheme *sampling, size_t relation, size_t other,
                         const perch_observer *observer, link_role *out, perch_error *err);

/* Whether some entry runs from `source` to `destination`. */
perch_status lists_join(const edge_type *edges, int64_t source, int64_t destination, bool *found,
                        perch_error *err);

/* The edge type called "rev_NAME" that runs the other way, or the one that this is so of. */
int64_t reverse_by_name(const perch_dataset *dataset, size_t relation);

#endif
