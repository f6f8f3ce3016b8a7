/* A scheme is how a job samples: its `loader` keys resolved against its dataset. It owns the lists
 * that must be derived for that, and gives them to the catalog. */
#ifndef PERCH_RUNTIME_SCHEME_SCHEME_H
#define PERCH_RUNTIME_SCHEME_SCHEME_H

#include "runtime/catalog/catalog.h"
#include "runtime/job/fanout.h"
#include "runtime/scheme/times.h"

enum { MAX_NODE_TYPES = 128, NO_MIRROR = -1 };

typedef struct known_mirror {
    bool is_known;
    link_role role;
} known_mirror;

/* An edge type as the job samples it. */
typedef struct sampled_relation {
    edge_type lists;                  /* the dataset's, or derived from them */
    const struct sampling_kind *kind; /* see sampler/kinds/kind.h */
    bool is_derived;
    bool hides_edges;   /* which are held out */
    stored_array times; /* these two are named only if they were derived */
    stored_array weights;
    int64_t usual_degree; /* of the node that an edge leads to */

    const stored_array *time_table; /* of its edges, or else of its sources */
    bool has_edge_times;
    stored_array mirrored_times; /* named only if its edges take their originals' times */
    const stored_array *weight_table;
    link_role role;
    int64_t mirror;        /* the edge type that takes its reverses in a bidirectional subgraph */
    known_mirror *mirrors; /* by edge type: what mirror_role has found out */
} sampled_relation;

/* Nodes or edges that batches start from. */
typedef struct root_split {
    const stored_array *ids; /* NULL: every one */
    int64_t count;
    bool may_repeat;
} root_split;

typedef struct link_source {
    size_t relation;
    int64_t reverse; /* the edge type that holds its reverses, or NO_MIRROR */
    stored_array
        ends; /* [edges, 2], by id. It is named only if the job has links, or made_splits */
    pair_set withheld; /* the links that no list holds, if negatives are strict */
    array_list splits; /* the edge type's, or else made up */
    bool made_splits;
    const stored_array *labels;
    float label_shift;
    const stored_array *end_times[2]; /* of the sources' and destinations' types */
    int64_t oldest[2];
} link_source;

typedef struct scheme {
    arena pool;
    catalog *data;
    const job_settings *job; /* these two are the catalog's */
    const perch_dataset *dataset;

    sampled_relation *relations;
    fanouts fanout;
    bool disjoint;
    int id_bits; /* that any node's id fits in */
    time_scale clock;

    size_t root_type; /* with links, that of their sources */
    root_split roots;
    bool has_root_time; /* one for all */
    int64_t root_time;
    link_source links;
} scheme;

/* Call scheme_close whatever the result, before catalog_close. */
perch_status scheme_open(scheme *out, catalog *data, perch_error *err);

/* The rest of opening, which reads the data, and so needs the other ranks to be serving. */
perch_status scheme_resolve(scheme *sampling, const perch_observer *observer, perch_error *err);
void scheme_close(scheme *sampling);

static inline bool samples_links(const scheme *sampling)
{
    return sampling->job->links.text;
}

/* Whether time alone keeps the job's links, and later ones, out of their own subgraphs. */
static inline bool links_have_own_times(const scheme *sampling)
{
    return samples_links(sampling) && sampling->relations[sampling->links.relation].has_edge_times;
}

/* Why no GPU can sample the job's batches, as a sentence; NULL if one can. */
const char *scheme_why_cpu(const scheme *sampling);

/* A split of the type of the job's roots or links, or "all". */
perch_status scheme_split(const scheme *sampling, const char *name, root_split *out,
                          perch_error *err);
int64_t split_batches(const scheme *sampling, root_split split);
int64_t scheme_batches_per_epoch(const scheme *sampling);

/* The table that gives the times of roots of a node type. */
perch_status scheme_root_times(const scheme *sampling, size_t type, const stored_array **out,
                               perch_error *err);

/* What the job's sampling comes to; NULL when memory has run out. */
json_t *scheme_describe(const scheme *sampling);

/* As catalog_release_pages, with the derived arrays. */
void scheme_release_pages(const scheme *sampling);

#endif
