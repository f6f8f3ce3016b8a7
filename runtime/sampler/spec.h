/* A batch's spec says all that decides a batch but for the graph: its key, its roots, and what each
 * root may see. The host always makes it, wherever the batch is then sampled. */
#ifndef PERCH_RUNTIME_SAMPLER_SPEC_H
#define PERCH_RUNTIME_SAMPLER_SPEC_H

#include "base/pages.h"
#include "runtime/sampler/local_roots.h"

#include <perch/batch.h>

/* Links of a split to evaluate, as perch_sample_request describes. */
typedef struct link_range {
    int64_t first;
    int64_t count; /* 0: the batch is an ordinary one */
    int64_t rivals;
} link_range;

static inline bool excludes_links(const scheme *sampling, link_range evaluated)
{
    return sampling->job->exclude_links && !evaluated.count;
}

/* What a batch is asked to start from. */
typedef struct root_request {
    perch_key key;
    fanouts fanout;
    bool of_links;
    size_t type;             /* of roots that are nodes */
    const root_split *split; /* batch `key.batch` of this; or, if it is NULL: */
    const int64_t *ids;      /* in range, as are: */
    const int64_t *destinations;
    int64_t count;
    const perch_array *times; /* may be NULL */
    const root_share *share;  /* of the split, if the batch is one rank's of local roots */
    link_range evaluated;     /* of the split, in place of a batch of it */
} root_request;

/* `share` is NULL, or zeroed, unless the roots are local. */
root_request job_request(const scheme *sampling, const root_share *share, int64_t epoch,
                         int64_t number);

typedef struct root_set {
    size_t type;
    const int64_t *ids; /* in a disjoint batch, with each root's position above them */
    int64_t count;
} root_set;

/* A batch's link arrays lie end to end: `input_id`, the local ids of the sources, those of the
 * destinations, and `edge_label` if the negatives are binary. */
typedef struct link_shape {
    bool present;
    int64_t count;
    int64_t sources; /* with the negatives' */
    int64_t destinations;
    bool triplets;
    int64_t per_link; /* the negatives of each triplet */
} link_shape;

static inline uint64_t link_bytes(link_shape shape)
{
    return (uint64_t)(shape.count + shape.sources + shape.destinations) * sizeof(int64_t) +
           (uint64_t)shape.destinations * sizeof(float);
}

enum { ROOT_SETS = 2 };

typedef struct batch_spec {
    perch_key key;
    fanouts fanout;
    root_set roots[ROOT_SETS]; /* the second is for the destinations of links between two types */
    bool roots_may_repeat;
    const disjoint_root *subgraphs; /* of a disjoint batch, by root, running on through both sets */
    pair_set excluded;
    link_shape links;
    const void *link_arrays;
} batch_spec;

static inline int64_t spec_root_count(const batch_spec *spec)
{
    return spec->roots[0].count + spec->roots[1].count;
}

/* The spec without any of its arrays, and with as many roots as it could have. */
batch_spec spec_outline(const scheme *sampling, const root_request *request);

/* What a spec points to. */
typedef struct spec_room {
    buffer ends; /* nodes; for links, all of the sources and then all of the destinations */
    buffer roots;
    buffer subgraphs;
    buffer excluded;
    buffer link_arrays;
} spec_room;

spec_room spec_room_for(ledger *budget);
void spec_room_free(spec_room *room);

/* Adds up the room for an outline, and reserves it unless `room` is NULL. */
perch_status spec_room_plan(spec_room *room, const scheme *sampling, const batch_spec *outline,
                            uint64_t *total, perch_error *err);

/* The spec lasts until the room is next used. */
perch_status spec_make(spec_room *room, const scheme *sampling, const root_request *request,
                       batch_spec *out, perch_error *err);

/* The index-th root of a batch of a split: its position there, and its id. */
perch_status split_member(const scheme *sampling, const root_request *request, int64_t index,
                          int64_t limit, int64_t *position, int64_t *id, perch_error *err);

/* The rest of spec_make, for links. */
perch_status spec_links(spec_room *room, const scheme *sampling, const root_request *request,
                        batch_spec *out, perch_error *err);

/* The time that the caller gave for a root. */
perch_status requested_time(const scheme *sampling, const root_request *request, int64_t index,
                            int64_t *key, perch_error *err);

#endif
