/* What a trainer needs to know of a job, a dataset and a runtime, as structs.
 *
 * Set `out->size` to the struct's size first, or the call fails with PERCH_EINVAL. Fields that this
 * version does not know become zero. Strings and arrays last as long as what they describe. Nothing
 * here allocates, reads a file or needs another rank. */
#ifndef PERCH_DESCRIBE_H
#define PERCH_DESCRIBE_H

#include <perch/runtime.h>

/* Keys of a job, as they are before it is opened. docs/jobs.md says what each means. */
typedef struct perch_job_info {
    size_t size;
    uint64_t seed;
    bool needs_gpu;    /* `device` is cuda, rather than cpu or auto */
    int32_t hops;      /* of `loader.fanout` */
    bool expands_all;  /* `loader.expand` is all */
    const char *roots; /* this and the next two: NULL unless that key of `loader` is given */
    const char *links;
    const char *link_labels;
    double negatives;       /* below 0 unless `loader.negatives` is given */
    int32_t hold_out_count; /* -1 unless `loader.hold_out` is given */
    int32_t threads;        /* 0 unless `threads` is given */
} perch_job_info;

PERCH_API perch_status perch_job_get_info(const perch_job *job, perch_job_info *out,
                                          perch_error *err);

/* The index-th split in `loader.hold_out`, or NULL past the last. */
PERCH_API const char *perch_job_hold_out_at(const perch_job *job, size_t index);

typedef struct perch_dataset_info {
    size_t size;
    int32_t node_types;
    int32_t edge_types;
    int32_t parts;        /* 1 unless it has been partitioned */
    const char *path;     /* NULL for wrapped arrays */
    uint64_t fingerprint; /* of a folder's contents; 0 for wrapped arrays */
} perch_dataset_info;

PERCH_API perch_status perch_dataset_get_info(const perch_dataset *dataset, perch_dataset_info *out,
                                              perch_error *err);

typedef struct perch_type_info {
    size_t size;
    const char *name;
    int64_t count; /* of nodes, or of edges with their added reverses */
    int32_t from;  /* an edge type's node types, by index; -1 for a node type */
    int32_t to;
} perch_type_info;

/* Describes the index-th node type, or with `of_edges` edge type. PERCH_ERANGE: there is none. */
PERCH_API perch_status perch_dataset_get_type(const perch_dataset *dataset, bool of_edges,
                                              int32_t index, perch_type_info *out,
                                              perch_error *err);

/* What a job has come to on its dataset and its machine. Types are by index. */
typedef struct perch_runtime_info {
    size_t size;
    int32_t root_type; /* of the roots, or of the links' sources */
    int32_t link_type; /* -1: the job samples from nodes */
    int32_t hops;
    const int32_t *fanout; /* `hops` numbers for each edge type in turn */
    bool directional;      /* `loader.subgraph` is, so a batch's edges are grouped by hop */
    bool disjoint;
    bool weighted;
    bool timed;
    bool timed_links; /* they have times of their own */

    int32_t threads;
    int32_t hosts;        /* of the group's ranks */
    bool has_remote_rows; /* reading some table may mean asking another rank */
    uint64_t host_budget; /* in bytes */
    uint64_t host_budget_left;
    uint64_t gpu_budget; /* the least of any of the job's GPUs; 0 without one */
} perch_runtime_info;

PERCH_API perch_status perch_runtime_get_info(const perch_runtime *runtime, perch_runtime_info *out,
                                              perch_error *err);

#endif
