#include "placement/read_price.h"

#include "base/checked.h"

#include <math.h>

/* A CPU's random reads are bound by latency, which these stretch. */
#define OTHER_NODE_SLOWDOWN 1.6
#define SMALL_PAGE_SLOWDOWN 1.3 /* a mapped file or the caller's array, against huge pages */

#define PROBE_COST 0.3 /* of an edge: it is not relabelled, and is often in the cache */

#define CPU_SECONDS_PER_FILE_READ 2e-6

/* What a row from another host costs the CPUs at both ends, besides finding and copying it. */
#define CPU_SECONDS_PER_POSTED_READ 5e-8
#define CPU_SECONDS_PER_SENT_BYTE 5e-10
#define ASSUMED_NETWORK_BYTES 1.25e9 /* 10 Gb/s, for a machine that names no NIC */

/* The least that a read moves. */
#define CPU_LINE_BYTES 64.0
#define GPU_SECTOR_BYTES 32.0
#define STORAGE_BLOCK_BYTES 512.0

size_t nearest_host_memory(const resources *usable, size_t reader)
{
    return reader < usable->gpu_count
               ? resources_host_memory(usable, resources_gpu_node(usable, reader))
               : reader;
}

bool can_reach(const resources *usable, size_t reader, size_t memory_index)
{
    const machine_gpu *gpus = usable->host->gpus;
    return memory_index >= usable->gpu_count ||
           (reader < usable->gpu_count && gpus[reader].clique == gpus[memory_index].clique);
}

bool reaches_all_of(const resources *usable, size_t reader, const replica *copy)
{
    for (size_t i = 0; i < copy->memory_count; i++)
        if (!can_reach(usable, reader, copy->memories[i]))
            return false;
    return true;
}

/* A list costs one unit for its offsets and one for each entry drawn. */
static double bytes_moved(read_kind kind, double unit)
{
    return kind.is_list ? (1 + kind.entries + kind.probes) * unit : ceil(kind.bytes / unit) * unit;
}

static double cpu_seconds(const resources *usable, read_kind kind)
{
    const machine_rates *rates = &usable->host->rates;
    const double lookup = kind.is_divided ? 1 / rates->cpu_rows.value : 0;
    if (kind.is_list)
        return lookup + (1 + kind.entries + PROBE_COST * kind.probes) / rates->cpu_edges.value;
    return lookup + 1 / rates->cpu_rows.value + kind.bytes / rates->cpu_bytes.value;
}

/* Adds the copy to the GPU, if the reader is one. */
static price staged(const resources *usable, size_t reader, read_kind kind, price cost)
{
    if (reader >= usable->gpu_count)
        return cost;
    cost.legs[1].path = resources_route(usable, nearest_host_memory(usable, reader), reader);
    cost.legs[1].bytes = kind.bytes;
    cost.gpu_seconds = kind.bytes / cost.legs[1].path->bandwidth;
    return cost;
}

price price_from_memory(const resources *usable, size_t reader, size_t memory_index, read_kind kind)
{
    const memory *from = &usable->memories[memory_index];
    price cost = {0};
    if (reader < usable->gpu_count && memory_kinds[from->kind].gpus_read_in_place) {
        cost.legs[0].path = resources_route(usable, memory_index, reader);
        cost.legs[0].bytes = bytes_moved(kind, GPU_SECTOR_BYTES);
        cost.gpu_seconds = cost.legs[0].bytes / cost.legs[0].path->bandwidth +
                           kind.entries / usable->host->rates.gpu_edges.value;
        return cost;
    }
    const size_t cpus = nearest_host_memory(usable, reader);
    const bool local = usable->memories[cpus].index == from->index;
    cost.legs[0].path = resources_route(usable, memory_index, cpus);
    cost.legs[0].bytes = bytes_moved(kind, CPU_LINE_BYTES);
    cost.cpu_seconds = cpu_seconds(usable, kind) * (local ? 1 : OTHER_NODE_SLOWDOWN);
    return staged(usable, reader, kind, cost);
}

price price_in_place(const resources *usable, size_t reader, size_t node, read_kind kind)
{
    price cost = price_from_memory(usable, reader, resources_host_memory(usable, node), kind);
    cost.cpu_seconds *= SMALL_PAGE_SLOWDOWN;
    return cost;
}

price price_from_storage(const resources *usable, size_t reader, const route *storage,
                         read_kind kind)
{
    price cost = {.cpu_seconds = cpu_seconds(usable, kind) + CPU_SECONDS_PER_FILE_READ,
                  .storage_reads = 1 + kind.probes};
    cost.legs[0].path = storage;
    cost.legs[0].bytes = kind.bytes + STORAGE_BLOCK_BYTES; /* the mean, at any alignment */
    return staged(usable, reader, kind, cost);
}

price price_from_network(const resources *usable, size_t reader, const route *nic, read_kind kind,
                         bool one_sided)
{
    const double bytes = kind.bytes + (kind.is_list ? sizeof(uint32_t) : 0);
    price cost = {.network_bytes = bytes + (one_sided ? 0 : sizeof(int64_t))};
    cost.cpu_seconds =
        one_sided ? cpu_seconds(usable, kind) + CPU_SECONDS_PER_POSTED_READ
                  : 2 * cpu_seconds(usable, kind) + cost.network_bytes * CPU_SECONDS_PER_SENT_BYTE;
    cost.legs[0].path = nic;
    cost.legs[0].bytes = cost.network_bytes;
    return staged(usable, reader, kind, cost);
}

/* A rank uses one NIC. */
double network_bandwidth(const resources *usable)
{
    const machine *host = usable->host;
    double total = 0;
    double fastest = 0;
    for (size_t i = 0; i < host->nic_count; i++) {
        total += host->nics[i].bandwidth.value;
        fastest = MAX(fastest, host->nics[i].bandwidth.value);
    }
    return host->nic_count ? MIN(total, fastest * (double)usable->ranks) : ASSUMED_NETWORK_BYTES;
}

/* The mean over the replica's reachable memories; infinite if there are none. */
static double replica_seconds(const resources *usable, size_t reader, const replica *copy)
{
    const read_kind typical = {.bytes = 512};
    double total = 0;
    size_t reached = 0;
    for (size_t i = 0; i < copy->memory_count; i++)
        if (can_reach(usable, reader, copy->memories[i])) {
            const price cost = price_from_memory(usable, reader, copy->memories[i], typical);
            /* Two routes often share their narrowest link; the shorter leaves more to others. */
            const double detour = 1 + 1e-3 * (double)cost.legs[0].path->step_count;
            total += (cost.cpu_seconds + cost.gpu_seconds) * detour;
            reached++;
        }
    const bool staged_for_gpu =
        reader < usable->gpu_count &&
        !memory_kinds[usable->memories[copy->memories[0]].kind].gpus_read_in_place;
    return reached ? total / (double)reached + staged_for_gpu : INFINITY;
}

size_t replicas_by_price(const coverage *covered, size_t reader, size_t *order)
{
    const resources *usable = covered->subject->shared->usable;
    size_t count = 0;
    for (size_t i = 0; i < covered->replica_count; i++) {
        const double seconds = replica_seconds(usable, reader, &covered->replicas[i]);
        if (isinf(seconds))
            continue;
        size_t at = count++;
        for (;
             at > 0 && replica_seconds(usable, reader, &covered->replicas[order[at - 1]]) > seconds;
             at--)
            order[at] = order[at - 1];
        order[at] = i;
    }
    return count;
}
