/* This host. hwloc's view goes through its XML, so that a live machine and a saved one are read by
 * the same code. */
#include "base/cgroup.h"
#include "base/checked.h"
#include "base/fork.h"
#include "base/free_memory.h"
#include "placement/machine/readers/readers.h"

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

static perch_status read_topology(machine_spec *spec, perch_error *err)
{
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) != 0)
        return fail_memory(err, "this host's topology");
    const xml_element *root = NULL;
    const perch_status status = export_topology(topology, &spec->pool, &root, err);
    hwloc_topology_destroy(topology);
    TRY(status);
    return read_hwloc(spec, root, err);
}

/* One thread at a time: hwloc uses libudev, whose first calls race with each other. */
static perch_status ask_libraries(machine_spec *spec, perch_error *err)
{
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    TRY(fork_guard_enter(&loading_libraries, err));
    pthread_mutex_lock(&turn);
    perch_status status = read_topology(spec, err);
    if (status == PERCH_OK)
        status = read_nvml(spec, err);
    pthread_mutex_unlock(&turn);
    fork_guard_leave(&loading_libraries);
    return status;
}

/* hwloc has already left out what the cpuset forbids, but not what the affinity does. */
static perch_status apply_affinity(machine_spec *spec, perch_error *err)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return fail_errno(err, "cannot tell which CPUs this process may use");
    for (size_t i = 0; i < spec->node_count; i++) {
        spec_node *node = &spec->nodes[i];
        CPU_AND(&node->cpus, &node->cpus, &allowed);
        node->cpu_count = CPU_COUNT(&node->cpus);
    }
    return PERCH_OK;
}

static perch_status read_this_host(machine_spec *spec, const gpu_survey *usable, perch_error *err)
{
    char *name = arena_alloc(&spec->pool, HOST_NAME_MAX + 1, 1);
    if (!name)
        return fail_memory(err, "this host's name");
    if (gethostname(name, HOST_NAME_MAX + 1) != 0)
        return fail_errno(err, "cannot tell this host's name");
    spec->name = name;
    spec->format = "live";
    TRY(ask_libraries(spec, err));
    if (usable)
        TRY(read_cuda(spec, usable, err));
    return apply_affinity(spec, err);
}

static perch_status add_live_state(machine_spec *spec, machine *host, perch_error *err)
{
    uint64_t on_host;
    uint64_t in_cgroup;
    TRY(host_free_bytes(&spec->pool, "", &on_host, err));
    TRY(cgroup_free_bytes(&spec->pool, "", &in_cgroup, err));
    const uint64_t bound = MIN(on_host, in_cgroup);
    uint64_t on_nodes = 0;
    for (size_t i = 0; i < host->node_count; i++) {
        numa_node *node = &host->nodes[i];
        uint64_t on_node;
        TRY(node_free_bytes(&spec->pool, "", node->id, &on_node, err));
        node->free_bytes = MIN(node->free_bytes, MIN(on_node, bound));
        node->cpus = spec->nodes[i].cpus;
        on_nodes += node->free_bytes;
    }
    host->free_bytes = MIN(on_nodes, bound);
    host->live = true;
    TRY(cgroup_cpu_quota(&spec->pool, "", &host->cpu_quota, err));
    machine_count_cpus(host);
    return PERCH_OK;
}

static perch_status discover(machine_spec *spec, const gpu_survey *usable, machine **host,
                             perch_error *err)
{
    TRY(read_this_host(spec, usable, err));
    TRY(machine_build(spec, host, err));
    for (size_t i = 0; usable && i < usable->count; i++) {
        (*host)->gpus[i].ordinal = usable->gpus[i].ordinal;
        (*host)->gpus[i].free_bytes = usable->gpus[i].free_bytes;
    }
    return add_live_state(spec, *host, err);
}

perch_status machine_discover(const gpu_survey *usable, machine **out, perch_error *err)
{
    machine_spec *spec;
    TRY(spec_create(&spec, err));
    machine *host = NULL;
    const perch_status status = discover(spec, usable, &host, err);
    spec_free(spec);
    if (status == PERCH_OK)
        *out = host;
    else
        machine_free(host);
    return status;
}
