/* A catalog is a job's settings resolved against its dataset: which arrays it reads, how, and from
 * which roots. */
#ifndef PERCH_RUNTIME_CATALOG_H
#define PERCH_RUNTIME_CATALOG_H

#include "kernels/kernels.h"
#include "placement/workload.h"
#include "runtime/catalog/times.h"
#include "runtime/job/fanout.h"
#include "runtime/parts/view.h"

enum { MAX_NODE_TYPES = 128, NO_MIRROR = -1 };

typedef struct known_mirror {
    bool is_known;
    link_role role;
} known_mirror;

/* An edge type as the job samples it. */
typedef struct sampled_relation {
    edge_type lists; /* the dataset's, or derived from them */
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

typedef struct catalog_entry {
    size_t type; /* the node type whose ids index it; of an edge table, the edge type */
    const stored_array *columns[MAX_COLUMNS]; /* NULL for those that the job does not read */
} catalog_entry;

/* A table's rows for one type's nodes or edges, which batches carry. */
typedef struct batch_table {
    size_t source;
    bool of_edges;
    size_t type;
} batch_table;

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

typedef struct catalog {
    arena pool;
    perch_job *job_holder;
    job_settings job;
    perch_dataset *handle;  /* the caller's dataset, or the job's */
    perch_dataset *dataset; /* that, or else the view of its parts */
    parts_view *divided;    /* NULL if every array is whole */
    cluster *peers;
    const kernels *compute;

    sampled_relation *relations;
    fanouts fanout;
    bool edge_ids; /* asked for, or needed for an edge table */
    bool disjoint;
    int id_bits; /* that any node's id fits in */
    time_scale clock;

    /* Two views of the same sources: each edge type's lists under its own index, then the tables.
     */
    row_source *sources;
    catalog_entry *entries;
    size_t count;
    batch_table *deliveries;
    size_t delivery_count;

    size_t root_type; /* with links, that of their sources */
    root_split roots;
    bool has_root_time; /* one for all */
    int64_t root_time;
    link_source links;
} catalog;

/* `dataset` is NULL to open the job's own. Call catalog_close whatever the result. */
perch_status catalog_open(catalog *out, const perch_job *job, perch_dataset *dataset,
                          cluster *peers, perch_error *err);

/* The rest of opening, which reads the data, and so needs the other ranks to be serving. */
perch_status catalog_resolve(catalog *data, const perch_observer *observer, perch_error *err);
void catalog_close(catalog *data);

static inline bool catalog_has_links(const catalog *data)
{
    return data->job.links.text;
}

/* Whether other ranks hold some parts. */
static inline bool catalog_has_remote_parts(const catalog *data)
{
    return data->divided && data->divided->parts.held.count < data->divided->parts.count;
}

/* The source's first column if that is divided, else NULL. */
static inline const dist_array *dist_array_of(const catalog *data, size_t source)
{
    return data->entries[source].columns[0]->dist;
}

/* Whether time alone keeps the job's links, and later ones, out of their own subgraphs. */
static inline bool links_have_own_times(const catalog *data)
{
    return catalog_has_links(data) && data->relations[data->links.relation].has_edge_times;
}

/* The edge type whose tables an edge type's ids index: itself, or the one that it mirrors. */
static inline size_t table_owner(const catalog *data, size_t relation)
{
    const int64_t original = data->dataset->edges[relation].reverse_of;
    return original == NOT_A_REVERSE ? relation : (size_t)original;
}

/* Whether an edge type's ids are wanted and are positions in the dataset, which a copy of some
 * lists does not preserve. A GPU then needs to know where each list came from. */
bool catalog_needs_origins(const catalog *data, size_t source);

/* In bytes, over all the sources. */
size_t catalog_widest_row(const catalog *data);

/* Why no GPU can sample the job's batches, as a sentence; NULL if one can. */
const char *catalog_why_cpu(const catalog *data);

/* The source of a table that the job reads, by "NAME" or "TYPE/NAME". */
perch_status catalog_table(const catalog *data, const char *name, size_t *source, perch_error *err);

/* A split of the type of the job's roots or links, or "all". */
perch_status catalog_split(const catalog *data, const char *name, root_split *out,
                           perch_error *err);
int64_t split_batches(const catalog *data, root_split split);
int64_t catalog_batches_per_epoch(const catalog *data);

/* The table that gives the times of roots of a node type. */
perch_status catalog_root_times(const catalog *data, size_t type, const stored_array **out,
                                perch_error *err);

/* What the job's sampling comes to; NULL when memory has run out. */
json_t *catalog_describe(const catalog *data);

/* Lets go of the pages of mapped files that planning has touched. */
void catalog_release_pages(const catalog *data);

#endif
