/* What one job may use of a machine: its memories within the budgets, and its threads. */
#ifndef PERCH_PLACEMENT_RESOURCES_H
#define PERCH_PLACEMENT_RESOURCES_H

#include "base/number.h"
#include "placement/machine/machine.h"

/* The tiers that rules can name. Each GPU has the first, and each NUMA node all the others. */
typedef enum memory_kind { MEMORY_GPU, MEMORY_HOST, MEMORY_PINNED, MEMORY_KINDS } memory_kind;

/* All that planning knows of a kind, but for the price of a read, which read_price.c gives. */
typedef struct memory_traits {
    const char *name;        /* as policies and reports spell it */
    bool gpus_read_in_place; /* otherwise a CPU reads its rows, and copies them to the GPU */
    bool is_reported_if_empty;
} memory_traits;

extern const memory_traits memory_kinds[MEMORY_KINDS];

/* A NUMA node's memories share one capacity. */
typedef struct memory {
    const char *name;
    memory_kind kind;
    size_t index; /* in machine.gpus, or in machine.nodes */
    size_t component;
    uint64_t capacity;
} memory;

typedef struct resources_request {
    bool use_gpus;
    int64_t threads;           /* 0: one per CPU */
    const amount *host_budget; /* NULL: what is free, less room for the model */
    const amount *gpu_budget;
    size_t ranks;    /* that share the host's stores; 0 means 1 */
    uint64_t rivals; /* other processes with stores of their own, for which defaults leave room */
} resources_request;

typedef struct resources {
    arena pool;
    const machine *host;
    size_t gpu_count; /* 0 when batches are for the CPU */
    memory *memories; /* by kind, and within that by GPU or node */
    size_t memory_count;
    uint64_t host_budget;
    bool host_budget_is_default;
    size_t ranks;
    uint64_t gpu_block_bytes; /* to which ranks round the GPU arrays that they share; else 0 */
    bool reads_by_rdma;       /* those of other hosts' rows that they keep in memory */
    size_t threads;           /* of all the ranks */
    size_t *thread_nodes;     /* where each thread runs; any prefix of them is spread evenly too */
    route *routes;            /* see resources_route */
} resources;

/* The share of free memory that a default budget leaves to the model. */
#define HOST_ROOM_FOR_MODEL 0.2
#define GPU_ROOM_FOR_MODEL 0.25

/* Call resources_free whatever the result. */
perch_status resources_init(resources *out, const machine *host, const resources_request *request,
                            const perch_observer *observer, perch_error *err);
void resources_free(resources *usable);

static inline size_t resources_node_memory(const resources *usable, memory_kind kind, size_t node)
{
    return usable->gpu_count + (kind - MEMORY_HOST) * usable->host->node_count + node;
}

static inline size_t resources_host_memory(const resources *usable, size_t node)
{
    return resources_node_memory(usable, MEMORY_HOST, node);
}

/* A reader is a GPU or a NUMA node's CPUs. It is named by its own memory: the GPU's, or the node's
 * host memory. */
static inline size_t resources_reader_count(const resources *usable)
{
    return usable->gpu_count + usable->host->node_count;
}

static inline const route *resources_route(const resources *usable, size_t from_memory,
                                           size_t reader)
{
    return &usable->routes[from_memory * resources_reader_count(usable) + reader];
}

/* The node nearest a GPU. Where that is unknown, GPUs are shared evenly among the nodes. */
size_t resources_gpu_node(const resources *usable, size_t gpu);

/* The node that the calling thread is running on. */
size_t resources_current_node(const resources *usable);

/* Lower is nearer. Of two that are as near, the faster is preferred. */
double resources_nic_distance(const resources *usable, size_t reader, size_t nic);

/* Writes the indices of the machine's NICs, the nearest to a reader first. Readers that are equally
 * near several start at different ones, by `turn`. */
void resources_nics_for(const resources *usable, size_t reader, size_t turn, size_t *order);

#endif
