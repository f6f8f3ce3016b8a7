/* The graph as the trainer sees it: its types, and what the job's sampling comes to on them. */
#ifndef PERCH_TRAINER_MODEL_SCHEMA_H
#define PERCH_TRAINER_MODEL_SCHEMA_H

#include "trainer/model/settings.h"

enum { MOST_RELATIONS = 256 }; /* no job can read more */

typedef struct node_kind {
    const char *name;
    int64_t count;
    const char *features; /* its table, as perch_aggregate names it; NULL: it has none */
    const char *carried;  /* that table's name in a batch; NULL: it is read in place */
    int64_t width;        /* of its input rows, stored or made */
} node_kind;

typedef struct edge_kind {
    const char *name;
    size_t from;
    size_t to;
    bool drawn[MAX_LAYERS]; /* whether a batch can have any in each hop */
} edge_kind;

typedef struct graph_schema {
    node_kind *types;
    size_t type_count;
    edge_kind *relations;
    size_t relation_count;
    int64_t edge_count;
    const char *folder;     /* the dataset's, resolved; NULL for wrapped arrays */
    size_t root_type;       /* of the nodes to classify, or of the links' sources */
    const edge_kind *links; /* NULL: nodes are classified */
    bool holds_out; /* some edges are left out, so the dataset's degrees are not the job's */
    bool disjoint;
    bool timed;
    bool timed_links; /* they have times of their own, which hide them */
    bool by_hop;      /* edges are grouped by hop; otherwise every layer uses them all */
    bool expand_all;  /* a layer uses one hop, rather than all up to it */
    bool exact;       /* evaluation takes every neighbour, which the batches approximate */
} graph_schema;

/* The hops whose edges a layer uses. It computes the nodes that were known before `last_hop`. */
typedef struct hop_span {
    int64_t first_hop;
    int64_t last_hop;
} hop_span;

/* Reads the types, whose names stay the dataset's. The rest is allocated from `pool`. */
perch_status schema_read_types(graph_schema *out, arena *pool, const perch_dataset *dataset,
                               perch_dataset_info about, perch_error *err);

/* Completes it, once the job is open. */
perch_status schema_read_sampling(graph_schema *graph, const train_settings *settings,
                                  const perch_runtime_info *job, perch_error *err);

/* What a setting, "NAME" or "TYPE/NAME", calls the type's table; NULL if it names another's. */
const char *table_name_for(const char *setting, const node_kind *type);

/* Whether batches should bring any type's features with them. */
bool carries_features(const graph_schema *graph);

hop_span span_of_layer(const graph_schema *graph, int64_t layer, int64_t layers);

/* Whether a layer over those hops ever sees the relation. */
bool is_sampled(const graph_schema *graph, const edge_kind *relation, hop_span hops);

#endif
