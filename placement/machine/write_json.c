/* A machine as JSON. NUMA nodes appear by the operating system's id, and components by name. */
#include "placement/machine/machine.h"

#include "placement/machine/rates.h"

typedef json_t *(*item_describer)(const machine *host, size_t index);

static json_t *list_of(const machine *host, size_t count, item_describer describe)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_push(&list, describe(host, i));
    return list;
}

static json_t *node_id(const machine *host, size_t index)
{
    return json_integer(host->nodes[index].id);
}

static json_t *numa_of(const machine *host, size_t component_index)
{
    const int numa = host->components[component_index].numa;
    return numa < 0 || host->numa_assumed ? json_null() : node_id(host, numa);
}

static json_t *name_of(const machine *host, size_t component_index)
{
    return json_text(host->components[component_index].name);
}

static void put_memory(json_t **object, figure bytes)
{
    json_put(object, "bytes", json_unsigned((uint64_t)bytes.value));
    json_put(object, "origin", json_text(origin_name(bytes.origin)));
}

static void put_bandwidth(json_t **object, figure bandwidth)
{
    json_put(object, "bandwidth", json_real(bandwidth.value));
    json_put(object, "origin", json_text(origin_name(bandwidth.origin)));
}

static json_t *describe_node(const machine *host, size_t index)
{
    const numa_node *node = &host->nodes[index];
    json_t *object = json_object();
    json_put(&object, "name", name_of(host, node->component));
    json_put(&object, "id", node_id(host, index));
    json_put(&object, "cpus", json_integer(node->cpu_count));
    put_memory(&object, node->bytes);
    json_put(&object, "free_bytes", json_unsigned(node->free_bytes));
    return object;
}

static json_t *describe_gpu(const machine *host, size_t index)
{
    const machine_gpu *gpu = &host->gpus[index];
    json_t *object = json_object();
    json_put(&object, "name", name_of(host, gpu->component));
    json_put(&object, "model", json_text(gpu->model));
    json_put(&object, "pci", json_text(gpu->pci));
    json_put(&object, "cuda", gpu->ordinal < 0 ? json_null() : json_integer(gpu->ordinal));
    json_put(&object, "numa", numa_of(host, gpu->component));
    put_memory(&object, gpu->bytes);
    json_put(&object, "clique", json_unsigned(gpu->clique));
    return object;
}

static json_t *describe_nic(const machine *host, size_t index)
{
    const machine_nic *nic = &host->nics[index];
    json_t *object = json_object();
    json_put(&object, "name", json_text(nic->name));
    json_put(&object, "part", name_of(host, nic->component));
    json_put(&object, "numa", numa_of(host, nic->component));
    put_bandwidth(&object, nic->bandwidth);
    return object;
}

static json_t *describe_clique(const machine *host, size_t index)
{
    json_t *gpus = json_array();
    for (size_t i = 0; i < host->cliques[index].count; i++)
        json_push(&gpus, json_unsigned(host->cliques[index].gpus[i]));
    return gpus;
}

static json_t *describe_component(const machine *host, size_t index)
{
    static const char *const kinds[] = {
        [COMPONENT_NUMA] = "numa",
        [COMPONENT_MEMORY] = "memory",
        [COMPONENT_GPU] = "gpu",
        [COMPONENT_NIC] = "nic",
        [COMPONENT_PCIE_SWITCH] = "pcie_switch",
        [COMPONENT_FABRIC] = "fabric",
        [COMPONENT_STORAGE] = "storage",
    };
    json_t *object = json_object();
    json_put(&object, "name", name_of(host, index));
    json_put(&object, "kind", json_text(kinds[host->components[index].kind]));
    json_put(&object, "numa", numa_of(host, index));
    return object;
}

static json_t *describe_link(const machine *host, size_t index)
{
    const machine_link *link = &host->links[index];
    json_t *object = json_object();
    json_put(&object, "from", name_of(host, link->ends[0]));
    json_put(&object, "to", name_of(host, link->ends[1]));
    json_put(&object, "kind", json_text(link_kind_name(link->kind)));
    json_put(&object, "lanes", link->lanes ? json_integer(link->lanes) : json_null());
    put_bandwidth(&object, link->bandwidth);
    return object;
}

static json_t *describe_note(const machine *host, size_t index)
{
    return json_text(host->notes[index]);
}

static json_t *describe_rates(const machine *host)
{
    json_t *rates = json_object();
    for (size_t i = 0; i < RATE_COUNT; i++) {
        const figure rate = rate_of(host->rates, i);
        json_put(&rates, rate_fields[i].name,
                 json_pack("{sfss}", "value", rate.value, "origin", origin_name(rate.origin)));
    }
    return rates;
}

json_t *machine_describe(const machine *host)
{
    const size_t mentioned_nodes = host->numa_assumed ? 0 : host->node_count;
    json_t *object = json_object();
    json_put(&object, "name", json_text(host->name));
    json_put(&object, "format", json_text(host->format));
    json_put(&object, "hosts", json_integer(host->hosts));
    json_put(&object, "cpus", json_integer(host->cpu_count));
    json_put(&object, "free_bytes", json_unsigned(host->free_bytes));
    json_put(&object, "numa_nodes", list_of(host, mentioned_nodes, node_id));
    json_put(&object, "nodes", list_of(host, host->node_count, describe_node));
    json_put(&object, "gpus", list_of(host, host->gpu_count, describe_gpu));
    json_put(&object, "cliques", list_of(host, host->clique_count, describe_clique));
    json_put(&object, "nics", list_of(host, host->nic_count, describe_nic));
    json_put(&object, "parts", list_of(host, host->component_count, describe_component));
    json_put(&object, "links", list_of(host, host->link_count, describe_link));
    json_put(&object, "rates", describe_rates(host));
    json_put(&object, "notes", list_of(host, host->note_count, describe_note));
    return object;
}
