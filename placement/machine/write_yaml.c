/* A machine as a YAML description, with a line for each component and link. */
#include "placement/machine/machine.h"

#include "placement/machine/rates.h"

static void write_quoted(FILE *stream, const char *text)
{
    fputc('"', stream);
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c < ' ' || *c == '"' || *c == '\\' || *c == 0x7f)
            fprintf(stream, "\\x%02x", *c);
        else
            fputc(*c, stream);
    }
    fputc('"', stream);
}

/* `before` is the key with whatever punctuation leads up to it. */
static void put_figure(FILE *stream, const char *before, figure quantity, measure what)
{
    fprintf(stream, "%s: ", before);
    write_figure(stream, quantity, what);
}

static void put_text(FILE *stream, const char *before, const char *text)
{
    if (!text)
        return;
    fprintf(stream, "%s: ", before);
    write_quoted(stream, text);
}

static figure uplink_bandwidth(const machine *host, size_t component_index)
{
    return host->links[host->components[component_index].uplink].bandwidth;
}

static void put_numa(FILE *stream, const machine *host, size_t component_index)
{
    const int numa = host->components[component_index].numa;
    if (numa >= 0)
        fprintf(stream, ", numa: %d", host->nodes[numa].id);
}

/* Opens a device's line with where it is plugged in. */
static void begin_device(FILE *stream, const machine *host, size_t device)
{
    const machine_link *link = host->links;
    while (link->kind != LINK_PCIE || link->ends[0] != device)
        link++;
    put_figure(stream, "\n  - {pcie", link->bandwidth, MEASURE_BANDWIDTH);
    if (host->components[link->ends[1]].kind != COMPONENT_PCIE_SWITCH) {
        put_numa(stream, host, device);
        return;
    }
    size_t number = 0;
    for (size_t i = 0; i < link->ends[1]; i++)
        number += host->components[i].kind == COMPONENT_PCIE_SWITCH;
    fprintf(stream, ", switch: %zu", number);
}

static void write_nodes(FILE *stream, const machine *host)
{
    const numa_node *first = &host->nodes[0];
    if (host->numa_assumed) {
        if (!host->cpus_assumed)
            fprintf(stream, "\ncpus: %d", first->cpu_count);
        put_figure(stream, "\nmemory", first->bytes, MEASURE_SIZE);
        put_figure(stream, "\nmemory_bandwidth", uplink_bandwidth(host, first->memory),
                   MEASURE_BANDWIDTH);
        return;
    }
    fputs("\nnuma:", stream);
    for (const numa_node *node = first; node < first + host->node_count; node++) {
        fprintf(stream, "\n  - {id: %d", node->id);
        if (!host->cpus_assumed || node->cpu_count != ASSUMED_NODE_CPUS)
            fprintf(stream, ", cpus: %d", node->cpu_count);
        put_figure(stream, ", memory", node->bytes, MEASURE_SIZE);
        put_figure(stream, ", memory_bandwidth", uplink_bandwidth(host, node->memory),
                   MEASURE_BANDWIDTH);
        fputc('}', stream);
    }
}

static void write_switches(FILE *stream, const machine *host)
{
    const char *heading = "\nswitches:";
    for (size_t i = 0; i < host->component_count; i++) {
        if (host->components[i].kind != COMPONENT_PCIE_SWITCH)
            continue;
        fputs(heading, stream);
        heading = "";
        begin_device(stream, host, i);
        fputc('}', stream);
    }
}

static void write_gpus(FILE *stream, const machine *host)
{
    fputs(host->gpu_count ? "\ngpus:" : "", stream);
    for (const machine_gpu *gpu = host->gpus; gpu < host->gpus + host->gpu_count; gpu++) {
        begin_device(stream, host, gpu->component);
        put_text(stream, ", pci", gpu->pci);
        put_text(stream, ", model", gpu->model);
        put_figure(stream, ",\n     memory", gpu->bytes, MEASURE_SIZE);
        put_figure(stream, ", memory_bandwidth", uplink_bandwidth(host, gpu->memory),
                   MEASURE_BANDWIDTH);
        fputc('}', stream);
    }
}

static void write_nics(FILE *stream, const machine *host)
{
    fputs(host->nic_count ? "\nnics:" : "", stream);
    for (const machine_nic *nic = host->nics; nic < host->nics + host->nic_count; nic++) {
        begin_device(stream, host, nic->component);
        put_text(stream, ", name", nic->name);
        put_figure(stream, ", bandwidth", nic->bandwidth, MEASURE_BANDWIDTH);
        fputc('}', stream);
    }
}

static bool is_gpu_link(const machine_link *link)
{
    return link->kind == LINK_NVLINK || link->kind == LINK_XGMI;
}

/* There is one for every two nodes, so those that would be assumed again are left out. */
static bool is_notable_socket(const machine_link *link)
{
    return link->kind == LINK_SOCKET && (link->bandwidth.origin != ORIGIN_ASSUMED ||
                                         link->bandwidth.value != ASSUMED_SOCKET_BANDWIDTH);
}

/* Returns how many there were. */
static size_t write_links(FILE *stream, const machine *host, const char *key,
                          bool (*belongs)(const machine_link *))
{
    size_t count = 0;
    for (const machine_link *link = host->links; link < host->links + host->link_count; link++) {
        if (!belongs(link))
            continue;
        if (count++ == 0)
            fprintf(stream, "\n%s:", key);
        fprintf(stream, "\n  - {between: [%s, %s]", host->components[link->ends[0]].name,
                host->components[link->ends[1]].name);
        if (link->kind == LINK_XGMI)
            fputs(", kind: xgmi", stream);
        if (link->lanes)
            fprintf(stream, ", lanes: %d", link->lanes);
        put_figure(stream, ", bandwidth", link->bandwidth, MEASURE_BANDWIDTH);
        fputc('}', stream);
    }
    return count;
}

void machine_write_yaml(const machine *host, FILE *stream)
{
    put_text(stream, "name", host->name);
    fprintf(stream, "\nhosts: %d", host->hosts);
    write_nodes(stream, host);
    write_switches(stream, host);
    write_gpus(stream, host);
    write_nics(stream, host);
    if (write_links(stream, host, "links", is_gpu_link) == 0 && !host->peers_assumed)
        fputs("\nlinks: []", stream);
    write_links(stream, host, "sockets", is_notable_socket);

    put_figure(stream, "\nstorage: {bandwidth", uplink_bandwidth(host, host->storage),
               MEASURE_BANDWIDTH);
    put_numa(stream, host, host->storage);
    fputs("}\nrates:\n", stream);
    for (size_t i = 0; i < RATE_COUNT; i++) {
        fputs("  ", stream);
        put_figure(stream, rate_fields[i].name, rate_of(host->rates, i), rate_fields[i].measure);
        fputc('\n', stream);
    }
}
