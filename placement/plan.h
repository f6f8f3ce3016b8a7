/* A plan: rules that put rows in memories, and a pipeline. It allocates none of what it describes.
 *
 * Rules and reasons are chains that run backwards and never change, so copying the struct copies
 * the plan, and a policy can try alternatives for nothing. */
#ifndef PERCH_PLACEMENT_PLAN_H
#define PERCH_PLACEMENT_PLAN_H

#include "placement/resources.h"
#include "placement/row_set.h"

enum { MAX_RULES = 256, MAX_PREFETCH = 1024 };

typedef enum verb { REPLICATE, SHARD } verb;

typedef struct rule {
    const struct rule *previous;
    verb verb;
    const row_set *rows;
    const size_t *memories; /* ascending, and all of one kind */
    size_t memory_count;
    const char *place; /* "policy.lua:12" */
} rule;

typedef struct reason {
    const struct reason *previous;
    const char *text;
} reason;

typedef enum sampling_place { SAMPLE_ON_CPU, SAMPLE_ON_EACH_GPU, SAMPLE_ON_ONE_GPU } sampling_place;

/* How rows that stay in files are read. FILES_AUTO maps each file that the budget has room for. */
typedef enum file_access { FILES_AUTO, FILES_MAP, FILES_READ } file_access;

typedef struct pipeline {
    sampling_place sample_on;
    size_t sampler;  /* for SAMPLE_ON_ONE_GPU: the GPU that samples, and takes no batches itself */
    size_t prefetch; /* batches that a loader makes ahead of the one being consumed */
    file_access files;
    const char *place;
} pipeline;

/* What the plans of one job on one machine share. */
typedef struct planner {
    arena pool;
    const workload *work;
    const resources *usable;
    rankings known;
    size_t made; /* rules and reasons, over all of its plans */
} planner;

void planner_init(planner *out, const workload *work, const resources *usable, ledger *budget);
void planner_free(planner *shared);

typedef struct plan {
    planner *shared;
    const char *policy;
    const rule *last_rule;
    size_t rule_count;
    const reason *last_reason;
    pipeline pipeline;
} plan;

/* Every row at home, and the default pipeline. */
plan plan_empty(planner *shared, const char *policy);

/* Checks and copies `wanted`, whose memories may be in any order. */
perch_status plan_add_rule(plan *subject, const rule *wanted, perch_error *err);
perch_status plan_add_reason(plan *subject, const char *text, perch_error *err);
perch_status plan_set_pipeline(plan *subject, pipeline wanted, perch_error *err);

/* Sorts memories, and refuses an empty list, a repeat, and a mixture of kinds. */
perch_status check_memory_list(const resources *usable, size_t *memories, size_t count,
                               perch_error *err);

/* Whether batches are delivered to this GPU. */
bool plan_feeds_gpu(const plan *chosen, size_t gpu);
size_t plan_loader_count(const plan *chosen);

/* Whether the GPU reads lists, or else tables, when sampling runs in that place. */
bool gpu_reads(const plan *chosen, sampling_place sample_on, size_t gpu, bool lists);

/* The threads that make one loader's batches, and all loaders'. For the CPU, they are the job's
 * first ones. */
size_t plan_workers_per_loader(const plan *chosen);
size_t plan_worker_count(const plan *chosen);

/* What the pipeline's buffers take on a GPU, and on the whole host. `gpus_need_help` says that the
 * CPU samples for them, or brings them rows. */
uint64_t plan_gpu_buffer_bytes(const plan *chosen, size_t gpu);
uint64_t plan_host_buffer_bytes(const plan *chosen, bool gpus_need_help);

#endif
