#include "placement/machine/machine.h"

#include <stdlib.h>

void machine_count_cpus(machine *host)
{
    host->cpu_count = 0;
    for (size_t i = 0; i < host->node_count; i++)
        host->cpu_count += host->nodes[i].cpu_count = CPU_COUNT(&host->nodes[i].cpus);
    for (; (uint64_t)host->cpu_count > host->cpu_quota; host->cpu_count--) {
        numa_node *largest = host->nodes;
        for (size_t i = 1; i < host->node_count; i++)
            largest = host->nodes[i].cpu_count >= largest->cpu_count ? &host->nodes[i] : largest;
        largest->cpu_count--;
    }
}

void machine_free(machine *host)
{
    if (host)
        arena_free(&host->pool);
    free(host);
}

const char *origin_name(origin source)
{
    static const char *const names[] = {
        [ORIGIN_ASSUMED] = "assumed",
        [ORIGIN_STATED] = "stated",
        [ORIGIN_MEASURED] = "measured",
    };
    return names[source];
}

const char *link_kind_name(link_kind kind)
{
    static const char *const names[] = {
        [LINK_MEMORY] = "memory", [LINK_NVLINK] = "nvlink", [LINK_XGMI] = "xgmi",
        [LINK_PCIE] = "pcie",     [LINK_SOCKET] = "socket", [LINK_STORAGE] = "storage",
    };
    return names[kind];
}
