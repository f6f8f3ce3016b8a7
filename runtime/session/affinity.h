/* Which CPUs a rank's threads use, and so what its host has to plan with. */
#ifndef PERCH_RUNTIME_SESSION_AFFINITY_H
#define PERCH_RUNTIME_SESSION_AFFINITY_H

#include "placement/resources.h"
#include "runtime/cluster/cluster.h"

typedef struct cpu_affinity {
    size_t threads;
    size_t *thread_nodes;
    cpu_set_t *cpus; /* by NUMA node */
} cpu_affinity;

/* For a process that is alone. */
perch_status affinity_alone(cpu_affinity *out, const resources *place, arena *pool,
                            perch_error *err);

/* A collective. Ranks that may use the same CPUs divide them. `host` is left with the CPUs of the
 * host's ranks and its share of the free memory, and `*host_threads` with all their threads. */
perch_status affinity_of_rank(cpu_affinity *out, cluster *peers, int64_t threads, machine *host,
                              int64_t *host_threads, arena *pool, perch_error *err);

#endif
