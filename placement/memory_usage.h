/* How full a plan makes each memory. */
#ifndef PERCH_PLACEMENT_MEMORY_USAGE_H
#define PERCH_PLACEMENT_MEMORY_USAGE_H

#include "placement/coverage.h"

typedef struct memory_usage {
    uint64_t rows;
    uint64_t table_rows; /* `rows` without the lists */
    uint64_t index;      /* for finding a row among those held, and lists in their file */
    uint64_t buffers;    /* the pipeline's */
} memory_usage;

typedef enum home_access {
    HOME_UNUSED,
    HOME_IN_MEMORY,
    HOME_MAPPED,
    HOME_READ,
    HOME_REMOTE
} home_access;

/* Lives in its coverage's arena. */
typedef struct usage {
    memory_usage *memories;
    home_access *homes; /* per source */
    uint64_t mapped;    /* bytes of mapped files, which count against the host's budget */

    /* The pipeline's choice, unless no GPU does this kind of sampling, or one could not read some
     * list in place and so would wait for the host in every hop. */
    sampling_place sample_on;
    bool gpus_need_help; /* see plan_host_buffer_bytes */
} usage;

/* A sentence for when that overrules the pipeline. */
const char *why_on_the_cpu(const workload *work);

/* Each GPU has room set aside for this many directories of each source's pinned copies, so that a
 * rule for the host never overfills a GPU. It reads any more in place. */
enum { PINNED_DIRECTORIES_PER_GPU = 2 };

perch_status usage_of(coverage *covered, usage *out, perch_error *err);

static inline uint64_t usage_total(memory_usage used)
{
    return used.rows + used.index + used.buffers;
}

/* The share of a source's bytes that is in the host's memory, where other hosts can read it. */
double share_in_memory(const coverage *covered, size_t source);

/* What counts against a memory's capacity: on a NUMA node, all its memories together. */
uint64_t usage_against(const resources *usable, const usage *used, size_t memory_index);

/* What counts against budget.host: every node, and mapped files. */
uint64_t usage_on_host(const resources *usable, const usage *used);

#endif
