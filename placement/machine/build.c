/* Turns a spec into a machine: makes the components and links, and assumes what was not stated. */
#include "placement/machine/build.h"

#include "placement/machine/rates.h"

#include <math.h>
#include <stdlib.h>

typedef struct builder {
    const machine_spec *spec;
    machine *host;
    size_t first_switch; /* the component */
    bool out_of_memory;  /* for a name; the arrays are allocated beforehand */
} builder;

static figure or_assume(figure quantity, double assumption)
{
    return is_known(quantity) ? quantity : (figure){assumption, ORIGIN_ASSUMED};
}

static const char *keep_text(builder *b, const char *text)
{
    const char *copy = text ? arena_text(&b->host->pool, text) : NULL;
    b->out_of_memory |= text && !copy;
    return copy;
}

/* The component is called by `stem` and, unless it is NONE, `number`. */
static size_t add_component(builder *b, component_kind kind, const char *stem, int number, int numa)
{
    machine *host = b->host;
    const char *name = number == NONE ? stem : arena_printf(&host->pool, "%s%d", stem, number);
    b->out_of_memory |= !name;
    host->components[host->component_count] = (component){.kind = kind, .name = name, .numa = numa};
    return host->component_count++;
}

static size_t add_link(builder *b, link_kind kind, size_t from, size_t to, figure bandwidth)
{
    machine *host = b->host;
    host->links[host->link_count] = (machine_link){kind, {from, to}, bandwidth, 0};
    return host->link_count++;
}

static void add_uplink(builder *b, link_kind kind, size_t from, size_t to, figure bandwidth)
{
    b->host->components[from].uplink = add_link(b, kind, from, to, bandwidth);
}

static size_t add_bond(builder *b, bond lanes, size_t from, size_t to)
{
    figure total = or_assume(b->spec->lane_bandwidth, lanes.xgmi ? ASSUMED_XGMI_LANE_BANDWIDTH
                                                                 : ASSUMED_NVLINK_LANE_BANDWIDTH);
    total.value *= lanes.lanes;
    const size_t link = add_link(b, lanes.xgmi ? LINK_XGMI : LINK_NVLINK, from, to,
                                 is_known(lanes.bandwidth) ? lanes.bandwidth : total);
    b->host->links[link].lanes = lanes.lanes;
    return link;
}

/* A component whose node is unknown is joined to the first. */
static size_t node_component(const machine *host, int numa)
{
    return host->nodes[numa == NONE ? 0 : numa].component;
}

static int node_cpu_count(builder *b, const spec_node *node, size_t index)
{
    const int total = b->spec->cpu_count;
    const int nodes = (int)b->host->node_count;
    if (node->cpus_stated)
        return node->cpu_count;
    if (total > 0)
        return total / nodes + ((int)index < total % nodes);
    b->host->cpus_assumed = true;
    return ASSUMED_NODE_CPUS;
}

static void add_node(builder *b, const spec_node *source, size_t index)
{
    machine *host = b->host;
    const machine_spec *spec = b->spec;
    const figure share = {ceil(spec->bytes.value / (double)host->node_count), spec->bytes.origin};
    numa_node *node = &host->nodes[index];
    node->id = source->id;
    node->component = add_component(b, COMPONENT_NUMA, "numa", node->id, (int)index);
    node->memory = add_component(b, COMPONENT_MEMORY, "dram", node->id, (int)index);
    node->bytes = or_assume(is_known(source->bytes) ? source->bytes : share, ASSUMED_NODE_BYTES);
    node->free_bytes = (uint64_t)node->bytes.value;
    node->cpu_count = node_cpu_count(b, source, index);
    host->free_bytes = size_add(host->free_bytes, node->free_bytes);
    host->cpu_count += node->cpu_count;

    const figure speed = is_known(source->bandwidth) ? source->bandwidth : spec->memory_bandwidth;
    add_uplink(b, LINK_MEMORY, node->memory, node->component,
               or_assume(speed, ASSUMED_DRAM_BANDWIDTH));
    for (size_t other = 0; other < index; other++)
        add_link(b, LINK_SOCKET, host->nodes[other].component, node->component,
                 or_assume(spec->sockets[other][index], ASSUMED_SOCKET_BANDWIDTH));
}

static size_t plug_in(builder *b, component_kind kind, const char *stem, size_t number, slot at)
{
    const bool direct = at.above == NONE;
    const size_t above = b->first_switch + at.above;
    const int numa = direct ? spec_find_node(b->spec, at.numa) : b->host->components[above].numa;
    const size_t device = add_component(b, kind, stem, (int)number, numa);
    add_uplink(b, LINK_PCIE, device, direct ? node_component(b->host, numa) : above,
               or_assume(at.pcie, ASSUMED_PCIE_BANDWIDTH));
    return device;
}

static void add_gpu(builder *b, const spec_gpu *source, size_t index)
{
    machine *host = b->host;
    machine_gpu *gpu = &host->gpus[index];
    gpu->component = plug_in(b, COMPONENT_GPU, "gpu", index, source->at);
    const int numa = host->components[gpu->component].numa;
    gpu->memory = add_component(b, COMPONENT_MEMORY, "vram", (int)index, numa);
    gpu->model = keep_text(b, source->model);
    gpu->pci = keep_text(b, source->pci);
    gpu->bytes = or_assume(source->bytes, assumed_gpu_bytes(source->model));
    gpu->free_bytes = (uint64_t)gpu->bytes.value;
    gpu->ordinal = NONE;
    add_uplink(b, LINK_MEMORY, gpu->memory, gpu->component,
               or_assume(source->bandwidth, assumed_gpu_bandwidth(source->model)));

    /* A GPU with NVLinks to its CPU reads host memory over those, not over PCIe. */
    if (is_linked(source->to_node))
        host->components[gpu->component].uplink =
            add_bond(b, source->to_node, gpu->component, node_component(host, numa));
    for (size_t other = 0; other < index; other++)
        if (is_linked(b->spec->peers[other][index]))
            add_bond(b, b->spec->peers[other][index], host->gpus[other].component, gpu->component);
}

static void add_fabric(builder *b)
{
    machine *host = b->host;
    const size_t fabric = host->component_count;
    for (size_t i = 0; i < host->gpu_count; i++) {
        if (!is_linked(b->spec->gpus[i].to_fabric))
            continue;
        const size_t link =
            add_bond(b, b->spec->gpus[i].to_fabric, host->gpus[i].component, fabric);
        if (host->component_count == fabric)
            host->components[add_component(b, COMPONENT_FABRIC, "fabric", NONE, NONE)].uplink =
                link;
    }
}

static void add_nic(builder *b, const spec_nic *source, size_t index)
{
    machine_nic *nic = &b->host->nics[index];
    nic->component = plug_in(b, COMPONENT_NIC, "nic", index, source->at);
    nic->name =
        source->name ? keep_text(b, source->name) : b->host->components[nic->component].name;
    nic->bandwidth = or_assume(source->bandwidth, ASSUMED_NIC_BANDWIDTH);
}

static void add_storage(builder *b)
{
    const int numa = spec_find_node(b->spec, b->spec->storage_numa);
    b->host->storage = add_component(b, COMPONENT_STORAGE, "storage", NONE, numa);
    add_uplink(b, LINK_STORAGE, b->host->storage, node_component(b->host, numa),
               or_assume(b->spec->storage_bandwidth, ASSUMED_STORAGE_BANDWIDTH));
}

static perch_status allocate_arrays(const machine_spec *spec, machine *host, perch_error *err)
{
    const size_t nodes = host->node_count = MAX(spec->node_count, 1);
    const size_t gpus = host->gpu_count = spec->gpu_count;
    host->nic_count = spec->nic_count;
    const size_t most_components = 2 * nodes + 2 * gpus + spec->switch_count + spec->nic_count + 2;
    const size_t most_links = most_components + nodes * (nodes - 1) / 2 + gpus * (gpus + 3) / 2;
    host->components = arena_alloc(&host->pool, most_components, sizeof *host->components);
    host->links = arena_alloc(&host->pool, most_links, sizeof *host->links);
    host->nodes = arena_alloc(&host->pool, nodes, sizeof *host->nodes);
    host->gpus = arena_alloc(&host->pool, gpus, sizeof *host->gpus);
    host->nics = arena_alloc(&host->pool, host->nic_count, sizeof *host->nics);
    if (!host->components || !host->links || !host->nodes || !host->gpus || !host->nics)
        return fail_memory(err, "a machine");
    return PERCH_OK;
}

static perch_status check_switch_depth(const machine_spec *spec, perch_error *err)
{
    for (size_t i = 0; i < spec->switch_count; i++) {
        int depth = 0;
        for (int at = (int)i; at != NONE; at = spec->switches[at].above)
            depth++;
        if (depth > MAX_SWITCH_DEPTH)
            return fail(err, PERCH_EFORMAT, "PCIe switches nest %d deep, and perch's limit is %d",
                        depth, MAX_SWITCH_DEPTH);
    }
    return PERCH_OK;
}

static perch_status build_graph(const machine_spec *spec, machine *host, perch_error *err)
{
    builder b = {.spec = spec, .host = host};
    const spec_node made_up = {.id = 0};
    host->name = keep_text(&b, spec->name);
    host->numa_assumed = spec->node_count == 0;
    for (size_t i = 0; i < host->node_count; i++)
        add_node(&b, host->numa_assumed ? &made_up : &spec->nodes[i], i);
    b.first_switch = host->component_count;
    for (size_t i = 0; i < spec->switch_count; i++)
        plug_in(&b, COMPONENT_PCIE_SWITCH, "pcie", i, spec->switches[i]);
    for (size_t i = 0; i < host->gpu_count; i++)
        add_gpu(&b, &spec->gpus[i], i);
    add_fabric(&b);
    for (size_t i = 0; i < host->nic_count; i++)
        add_nic(&b, &spec->nics[i], i);
    add_storage(&b);
    return b.out_of_memory ? fail_memory(err, "a machine") : PERCH_OK;
}

static perch_status build(const machine_spec *spec, machine *host, perch_error *err)
{
    host->format = spec->format;
    host->hosts = spec->hosts;
    host->peers_assumed = !spec->peers_stated;
    host->peers_refused = spec->peers_refused;
    for (size_t i = 0; i < RATE_COUNT; i++)
        *rate_at(&host->rates, i) = or_assume(rate_of(spec->rates, i), rate_fields[i].assumed);
    TRY(check_switch_depth(spec, err));
    TRY(allocate_arrays(spec, host, err));
    TRY(build_graph(spec, host, err));
    if (host->cpu_count == 0)
        return fail(err, PERCH_EFORMAT, "no NUMA node has a CPU");
    TRY(find_cliques(spec, host, err));
    return write_notes(spec, host, err);
}

perch_status machine_build(const machine_spec *spec, machine **out, perch_error *err)
{
    machine *host = calloc(1, sizeof *host);
    if (!host)
        return fail_memory(err, "a machine");
    const perch_status status = build(spec, host, err);
    if (status == PERCH_OK)
        *out = host;
    else
        machine_free(host);
    return status;
}
