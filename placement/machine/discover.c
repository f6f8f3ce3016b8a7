/* This host. hwloc's view goes through its XML, so that a live machine and a saved one are read by
 * the same code. */
#include "base/checked.h"
#include "base/fork.h"
#include "placement/machine/cgroup.h"
#include "placement/machine/free_memory.h"
#include "placement/machine/readers.h"

#include <hwloc.h>
#include <limits.h>
#include <pthread.h>
#include <unistd.h>

static perch_status load_topology(hwloc_topology_t topology, perch_error *err)
{
    /* The last of these leaks each time, and only names the devices that sysfs lists. The others
     * would start GPU drivers, which is slow and breaks a later fork. Naming one that this hwloc
     * lacks fails, harmlessly. */
    static const char *const unwanted[] = {"cuda",      "opencl", "nvml", "rsmi",
                                           "levelzero", "gl",     "pci"};
    for (size_t i = 0; i < COUNT_OF(unwanted); i++)
        hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST,
                                      unwanted[i]);
    if (hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING) != 0 ||
        hwloc_topology_set_cache_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE) != 0 ||
        hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT) != 0 ||
        hwloc_topology_load(topology) != 0)
        return fail_errno(err, "hwloc cannot read this host's topology");
    if (!hwloc_topology_is_thissystem(topology))
        return fail(err, PERCH_EINVAL,
                    "hwloc describes another machine than this host; unset HWLOC_XMLFILE, "
                    "HWLOC_SYNTHETIC and HWLOC_FSROOT, or set HWLOC_THISSYSTEM=1");
    return PERCH_OK;
}

static perch_status export_topology(hwloc_topology_t topology, arena *pool,
                                    const xml_element **root, perch_error *err)
{
    TRY(load_topology(topology, err));
    char *text;
    int length;
    if (hwloc_topology_export_xmlbuffer(topology, &text, &length, 0) != 0)
        return fail_errno(err, "hwloc cannot export this host's topology");
    const perch_status status = xml_parse(pool, text, "this host's topology", 0, root, err);
    hwloc_free_xmlbuffer(topology, text);
    return status;
}

static perch_status read_topology(draft *sketch, perch_error *err)
{
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) != 0)
        return fail_memory(err, "this host's topology");
    const xml_element *root = NULL;
    const perch_status status = export_topology(topology, &sketch->pool, &root, err);
    hwloc_topology_destroy(topology);
    TRY(status);
    return read_hwloc(sketch, root, err);
}

/* One thread at a time: hwloc uses libudev, whose first calls race with each other. */
static perch_status ask_libraries(draft *sketch, perch_error *err)
{
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    TRY(fork_guard_enter(&loading_libraries, err));
    pthread_mutex_lock(&turn);
    perch_status status = read_topology(sketch, err);
    if (status == PERCH_OK)
        status = read_nvml(sketch, err);
    pthread_mutex_unlock(&turn);
    fork_guard_leave(&loading_libraries);
    return status;
}

/* hwloc has already left out what the cpuset forbids, but not what the affinity does. */
static perch_status apply_affinity(draft *sketch, perch_error *err)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return fail_errno(err, "cannot tell which CPUs this process may use");
    for (size_t i = 0; i < sketch->node_count; i++) {
        draft_node *node = &sketch->nodes[i];
        CPU_AND(&node->cpus, &node->cpus, &allowed);
        node->cpu_count = CPU_COUNT(&node->cpus);
    }
    return PERCH_OK;
}

static perch_status draft_this_host(draft *sketch, const gpu_survey *usable, perch_error *err)
{
    char *name = arena_alloc(&sketch->pool, HOST_NAME_MAX + 1, 1);
    if (!name)
        return fail_memory(err, "this host's name");
    if (gethostname(name, HOST_NAME_MAX + 1) != 0)
        return fail_errno(err, "cannot tell this host's name");
    sketch->name = name;
    sketch->format = "live";
    TRY(ask_libraries(sketch, err));
    if (usable)
        TRY(read_survey(sketch, usable, err));
    return apply_affinity(sketch, err);
}

static perch_status add_live_state(draft *sketch, machine *host, perch_error *err)
{
    uint64_t on_host;
    uint64_t in_cgroup;
    TRY(host_free_bytes(&sketch->pool, "", &on_host, err));
    TRY(cgroup_free_bytes(&sketch->pool, "", &in_cgroup, err));
    const uint64_t bound = MIN(on_host, in_cgroup);
    uint64_t on_nodes = 0;
    for (size_t i = 0; i < host->node_count; i++) {
        numa_node *node = &host->nodes[i];
        uint64_t on_node;
        TRY(node_free_bytes(&sketch->pool, "", node->id, &on_node, err));
        node->free_bytes = MIN(node->free_bytes, MIN(on_node, bound));
        node->cpus = sketch->nodes[i].cpus;
        on_nodes += node->free_bytes;
    }
    host->free_bytes = MIN(on_nodes, bound);
    host->live = true;
    TRY(cgroup_cpu_quota(&sketch->pool, "", &host->cpu_quota, err));
    machine_count_cpus(host);
    return PERCH_OK;
}

static perch_status discover(draft *sketch, const gpu_survey *usable, machine **host,
                             perch_error *err)
{
    TRY(draft_this_host(sketch, usable, err));
    TRY(draft_finish(sketch, host, err));
    for (size_t i = 0; usable && i < usable->count; i++) {
        (*host)->gpus[i].ordinal = usable->gpus[i].ordinal;
        (*host)->gpus[i].free_bytes = usable->gpus[i].free_bytes;
    }
    return add_live_state(sketch, *host, err);
}

perch_status machine_discover(const gpu_survey *usable, machine **out, perch_error *err)
{
    draft *sketch;
    TRY(draft_create(&sketch, err));
    machine *host = NULL;
    const perch_status status = discover(sketch, usable, &host, err);
    draft_free(sketch);
    if (status == PERCH_OK)
        *out = host;
    else
        machine_free(host);
    return status;
}
