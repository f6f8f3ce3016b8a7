#include "runtime/session/affinity.h"

#include "base/checked.h"
#include "base/workers.h"

perch_status affinity_alone(cpu_affinity *out, const resources *place, arena *pool,
                            perch_error *err)
{
    const machine *host = place->host;
    *out = (cpu_affinity){place->threads, place->thread_nodes,
                          arena_alloc(pool, host->node_count, sizeof(cpu_set_t))};
    for (size_t node = 0; out->cpus && node < host->node_count; node++)
        out->cpus[node] = host->nodes[node].cpus;
    return out->cpus ? PERCH_OK : fail_memory(err, "worker threads");
}

static perch_status find_own_cpus(cluster *peers, const machine *host, arena *pool, cpu_set_t *out,
                                  perch_error *err)
{
    const rank_map *all = &peers->all;
    cpu_set_t allowed;
    CPU_ZERO(&allowed);
    for (size_t node = 0; node < host->node_count; node++)
        CPU_OR(&allowed, &allowed, &host->nodes[node].cpus);
    const byte_span *sets;
    TRY(cluster_gather(peers, (byte_span){&allowed, sizeof allowed}, pool, &sets, err));
    size_t before = 0;
    size_t alike = 0;
    for (int32_t rank = 0; rank < all->ranks; rank++) {
        const bool same = all->machines[rank] == all->machines[all->rank] &&
                          CPU_EQUAL(&allowed, (const cpu_set_t *)sets[rank].data);
        before += same && rank < all->rank;
        alike += same;
    }
    *out = cpus_share(&allowed, before, alike);
    return PERCH_OK;
}

/* What each rank tells its host. */
typedef struct cpu_claim {
    size_t threads;
    cpu_set_t cpus[]; /* by NUMA node */
} cpu_claim;

static perch_status join_claims(const rank_map *all, const byte_span *claims, machine *host,
                                int64_t *host_threads, perch_error *err)
{
    *host_threads = 0;
    for (size_t node = 0; node < host->node_count; node++)
        CPU_ZERO(&host->nodes[node].cpus);
    for (int32_t rank = 0; rank < all->ranks; rank++) {
        const cpu_claim *claim = claims[rank].data;
        if (!shares_host_with(all, rank))
            continue;
        if (claims[rank].bytes != claims[all->rank].bytes)
            return fail(err, PERCH_EUNSUPPORTED,
                        "ranks %d and %d may use different NUMA nodes, and so cannot share their "
                        "stores; give them one cpuset, or set cluster.route to tcp",
                        all->rank, rank);
        *host_threads += (int64_t)claim->threads;
        for (size_t node = 0; node < host->node_count; node++)
            CPU_OR(&host->nodes[node].cpus, &host->nodes[node].cpus, &claim->cpus[node]);
    }
    machine_count_cpus(host);
    return PERCH_OK;
}

/* A forced route makes several hosts of one machine. */
static void divide_memory(const rank_map *all, machine *host)
{
    uint64_t hosts = 1;
    for (int32_t rank = 0; rank < all->ranks; rank++)
        hosts += all->machines[rank] == all->machines[all->rank] && all->hosts[rank] == rank &&
                 !shares_host_with(all, rank);
    host->free_bytes /= hosts;
    for (size_t node = 0; node < host->node_count; node++)
        host->nodes[node].free_bytes /= hosts;
}

perch_status affinity_of_rank(cpu_affinity *out, cluster *peers, int64_t threads, machine *host,
                              int64_t *host_threads, arena *pool, perch_error *err)
{
    cpu_set_t own;
    TRY(find_own_cpus(peers, host, pool, &own, err));
    const size_t cpus = (size_t)CPU_COUNT(&own);
    const size_t claim_bytes = sizeof(cpu_claim) + host->node_count * sizeof(cpu_set_t);
    cpu_claim *claim = arena_alloc(pool, 1, claim_bytes);
    const local_rank local = local_rank_of(&peers->all, peers->all.machines, peers->all.rank);
    const uint64_t quota = MAX(host->cpu_quota / (uint64_t)local.count, 1);
    out->threads = threads ? (size_t)threads : MIN(cpus, quota);
    out->thread_nodes = arena_alloc(pool, out->threads, sizeof(size_t));
    if (!claim || !out->thread_nodes)
        return fail_memory(err, "worker threads");
    claim->threads = out->threads;
    out->cpus = claim->cpus;
    for (size_t node = 0, seen = 0, thread = 0; node < host->node_count; node++) {
        CPU_AND(&out->cpus[node], &own, &host->nodes[node].cpus);
        seen += (size_t)CPU_COUNT(&out->cpus[node]);
        while (thread < out->threads && thread * cpus < seen * out->threads)
            out->thread_nodes[thread++] = node;
    }
    const byte_span *claims;
    TRY(cluster_gather(peers, (byte_span){claim, claim_bytes}, pool, &claims, err));
    divide_memory(&peers->all, host);
    return join_claims(&peers->all, claims, host, host_threads, err);
}
