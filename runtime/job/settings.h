/* A job's settings: a field for each key of keys.c. docs/jobs.md says what each means. */
#ifndef PERCH_RUNTIME_JOB_SETTINGS_H
#define PERCH_RUNTIME_JOB_SETTINGS_H

#include "base/document.h"

#include <perch/group.h>

#include <stdatomic.h>
#include <sys/types.h>

enum { MAX_HOPS = 16, MAX_THREADS = 1024 };

typedef struct job_device {
    enum { DEVICE_AUTO, DEVICE_CPU, DEVICE_CUDA, DEVICE_ONE_GPU } kind;
    int ordinal; /* of the one */
} job_device;

typedef enum expand_rule { EXPAND_NEW, EXPAND_ALL } expand_rule;
typedef enum time_rule { TIME_BEFORE, TIME_UNTIL } time_rule;
typedef enum time_strategy { TIME_UNIFORM, TIME_LAST } time_strategy;
typedef enum negative_mode { NEGATIVES_BINARY, NEGATIVES_TRIPLET } negative_mode;
typedef enum subgraph_kind { DIRECTIONAL, BIDIRECTIONAL, INDUCED } subgraph_kind;
typedef enum root_rule { ROOTS_GLOBAL, ROOTS_LOCAL } root_rule;

/* A setting that can only be checked against the dataset keeps its place, for the message. */
typedef struct placed_text {
    const char *text; /* NULL: not set */
    const char *place;
} placed_text;

typedef struct name_list {
    const doc_node *names;
    size_t count;
    bool given;
} name_list;

typedef struct hop_counts {
    placed_text type; /* the edge type; NULL: every other */
    int32_t per_hop[MAX_HOPS];
} hop_counts;

typedef struct fanout_setting {
    const hop_counts *lists;
    size_t count;
    int32_t hops;
} fanout_setting;

typedef struct optional_amount {
    amount size;
    bool given;
} optional_amount;

/* The keys of a section that perch passes on without knowing them. */
typedef struct open_setting {
    const char *key;
    doc_node value;
    const char *flow;   /* the value as text */
    const char *folder; /* what its paths are relative to */
} open_setting;

typedef struct open_section {
    const open_setting *items;
    size_t count;
} open_section;

typedef enum request_carrier { REQUESTS_TCP, REQUESTS_UCX } request_carrier;

/* A plain value. What it points to is never changed or freed while its job is retained, so a copy
 * stays as it is. */
typedef struct job_settings {
    placed_text dataset;
    placed_text policy; /* a built-in's name, or a path */
    open_section policy_options;
    uint64_t seed;
    int64_t threads; /* 0: every CPU that the process may use */
    job_device device;
    int isa; /* an index in kernel_set_names */
    optional_amount host_budget;
    optional_amount gpu_budget;

    placed_text roots;
    fanout_setting fanout;
    int64_t batch_size;
    int expand; /* an expand_rule */
    bool replace;
    bool shuffle;
    bool edge_ids;
    name_list tables;
    name_list omit;
    int subgraph; /* a subgraph_kind */
    bool disjoint;

    placed_text time;
    int time_rule;
    int time_strategy;
    placed_text time_window;
    placed_text root_time;
    placed_text weight;

    placed_text links;
    double negatives; /* negative: not given */
    int negative_mode;
    bool strict_negatives;
    placed_text link_labels;
    bool exclude_links;
    name_list hold_out;
    name_list mirrors;
    placed_text reverse_type;

    perch_group group; /* zeroed: none */
    pid_t group_owner; /* the process that set it */
    int route;         /* a peer_route */
    int cluster_roots; /* a root_rule */
    double timeout_seconds;
    placed_text nic;
    int64_t gid; /* negative: not given */
    int64_t traffic_class;
    int64_t service_level;
    int64_t partition_key; /* negative: not given */
    bool relaxed_ordering;
    int requests; /* a request_carrier */
    placed_text interface;
    placed_text ports;
    open_section train;

    uint64_t given; /* a bit per key that has been set */
} job_settings;

#endif
