/* The links in a YAML description, but for PCIe and memory links, which their devices state. */
#include "placement/machine/readers/yaml.h"

#include "base/checked.h"

/* What `between` names. A GPU's index is its number; a node's is its place in the spec. */
typedef struct link_end {
    component_kind kind;
    size_t index;
} link_end;

typedef perch_status (*pair_reader)(machine_spec *spec, const doc_node *entry, link_end a,
                                    link_end b, perch_error *err);

static bool is_numbered(const char *text, const char *stem, uint64_t limit, uint64_t *number)
{
    return starts_with(text, stem) && parse_unsigned(text + strlen(stem), number) &&
           *number < limit;
}

static perch_status read_end(const machine_spec *spec, const doc_node *node, link_end *out,
                             perch_error *err)
{
    const char *name;
    TRY(doc_text(node, &name, err));
    uint64_t number;
    if (same_text(name, "fabric"))
        *out = (link_end){COMPONENT_FABRIC, 0};
    else if (is_numbered(name, "gpu", spec->gpu_count, &number))
        *out = (link_end){COMPONENT_GPU, number};
    else if (is_numbered(name, "numa", CPU_SETSIZE, &number) &&
             spec_find_node(spec, (int)number) != NONE)
        *out = (link_end){COMPONENT_NUMA, spec_find_node(spec, (int)number)};
    else if (same_text(name, "numa0") && spec->node_count == 0)
        *out = (link_end){COMPONENT_NUMA, 0};
    else
        return doc_refuse(node, "parts that this machine has, such as gpu0, numa0 or fabric", err);
    return PERCH_OK;
}

static perch_status read_bond(const doc_node *entry, bond *link, perch_error *err)
{
    int kind = link->xgmi;
    if (doc_find(entry, "kind"))
        TRY(doc_choice(doc_find(entry, "kind"), KEYS("nvlink", "xgmi"), &kind, err));
    link->xgmi = kind == 1;
    TRY(read_int(doc_find(entry, "lanes"), 1, MAX_LANES, &link->lanes, err));
    TRY(read_figure(doc_find(entry, "bandwidth"), MEASURE_BANDWIDTH, &link->bandwidth, err));
    if (!is_linked(*link))
        return fail(err, PERCH_EINVAL, "%s: a link needs lanes or a bandwidth", entry->place);
    return PERCH_OK;
}

/* The index of the node that the GPU will be joined to. */
static size_t node_of_gpu(const machine_spec *spec, size_t gpu)
{
    slot top = spec->gpus[gpu].at;
    while (top.above != NONE)
        top = spec->switches[top.above];
    const int node = spec_find_node(spec, top.numa);
    return node == NONE ? 0 : node;
}

static perch_status read_gpu_link(machine_spec *spec, const doc_node *entry, link_end a, link_end b,
                                  perch_error *err)
{
    const link_end gpu = a.kind == COMPONENT_GPU ? a : b;
    const link_end other = a.kind == COMPONENT_GPU ? b : a;
    if (gpu.kind != COMPONENT_GPU)
        return fail(err, PERCH_EINVAL, "%s: a link needs a GPU at one end", entry->place);
    if (other.kind == COMPONENT_GPU)
        return read_bond(entry, spec_peers(spec, gpu.index, other.index), err);
    if (other.kind == COMPONENT_FABRIC)
        return read_bond(entry, &spec->gpus[gpu.index].to_fabric, err);
    if (other.index != node_of_gpu(spec, gpu.index))
        return fail(err, PERCH_EINVAL, "%s: gpu%zu can be linked to no NUMA node but its own",
                    entry->place, gpu.index);
    return read_bond(entry, &spec->gpus[gpu.index].to_node, err);
}

static perch_status read_socket(machine_spec *spec, const doc_node *entry, link_end a, link_end b,
                                perch_error *err)
{
    if (a.kind != COMPONENT_NUMA || b.kind != COMPONENT_NUMA)
        return fail(err, PERCH_EINVAL, "%s: a socket link joins NUMA nodes", entry->place);
    const doc_node *bandwidth;
    TRY(doc_require(entry, "bandwidth", &bandwidth, err));
    return read_figure(bandwidth, MEASURE_BANDWIDTH,
                       &spec->sockets[MIN(a.index, b.index)][MAX(a.index, b.index)], err);
}

/* An entry joins every two of the components that it is `between`. */
static perch_status read_entry(machine_spec *spec, const doc_node *entry, pair_reader read_pair,
                               perch_error *err)
{
    const doc_node *between;
    TRY(doc_require(entry, "between", &between, err));
    if (between->kind != DOC_LIST || between->count < 2 || between->count > MAX_NODES)
        return doc_refuse(between, "a list of two or more parts", err);
    link_end ends[MAX_NODES];
    for (size_t i = 0; i < between->count; i++) {
        TRY(read_end(spec, &between->items[i], &ends[i], err));
        for (size_t j = 0; j < i; j++) {
            if (ends[j].kind == ends[i].kind && ends[j].index == ends[i].index)
                return fail(err, PERCH_EINVAL, "%s: %s is linked to itself", between->place,
                            between->items[i].text);
            TRY(read_pair(spec, entry, ends[j], ends[i], err));
        }
    }
    return PERCH_OK;
}

static perch_status read_entries(machine_spec *spec, const doc_node *list, const char *const *keys,
                                 pair_reader read_pair, perch_error *err)
{
    if (!list)
        return PERCH_OK;
    TRY(doc_expect(list, DOC_LIST, err));
    for (size_t i = 0; i < list->count; i++) {
        TRY(doc_check_keys(&list->items[i], keys, err));
        TRY(read_entry(spec, &list->items[i], read_pair, err));
    }
    return PERCH_OK;
}

static perch_status read_nvswitch(machine_spec *spec, const doc_node *nvswitch, perch_error *err)
{
    if (!nvswitch)
        return PERCH_OK;
    TRY(doc_check_keys(nvswitch, KEYS("lanes", "bandwidth"), err));
    if (spec->gpu_count == 0)
        return fail(err, PERCH_EINVAL, "%s: there are no GPUs to link", nvswitch->place);
    for (size_t i = 0; i < spec->gpu_count; i++)
        TRY(read_bond(nvswitch, &spec->gpus[i].to_fabric, err));
    return PERCH_OK;
}

perch_status read_yaml_links(machine_spec *spec, const doc_node *root, perch_error *err)
{
    const doc_node *nvswitch = doc_find(root, "nvswitch");
    const doc_node *links = doc_find(root, "links");
    spec->peers_stated |= nvswitch || links;
    TRY(read_nvswitch(spec, nvswitch, err));
    TRY(read_entries(spec, links, KEYS("between", "kind", "lanes", "bandwidth"), read_gpu_link,
                     err));
    TRY(read_entries(spec, doc_find(root, "sockets"), KEYS("between", "bandwidth"), read_socket,
                     err));
    return read_figure(doc_find(root, "lane_bandwidth"), MEASURE_BANDWIDTH, &spec->lane_bandwidth,
                       err);
}
