/* NCCL's and RCCL's topology XML: <cpu> elements that hold trees of <pci>. A dump also has <gpu>,
 * <nvlink> and <net> elements; a cloud vendor's file may have little more than addresses. */
#include "placement/machine/assumptions.h"
#include "placement/machine/notation.h"
#include "placement/machine/readers/readers.h"

enum {
    BASE_CLASS_NETWORK = 0x02,
    BASE_CLASS_DISPLAY = 0x03,
    CLASS_NVSWITCH = 0x068000,
    CLASS_CPU = 0x068001, /* NCCL's own invention */
};

/* 0 if the attribute is absent or empty. */
static perch_status read_hex(const xml_element *element, const char *attribute, uint32_t *out,
                             perch_error *err)
{
    const char *text = xml_value(element, attribute);
    *out = 0;
    if (*text && (!scan_hex(&text, out) || *text))
        return xml_refuse(element, attribute, "a hexadecimal number", err);
    return PERCH_OK;
}

/* link_speed is the kernel's text: "8 GT/s", "32.0 GT/s PCIe", or something like "Unknown". */
static perch_status read_pcie(const xml_element *pci, figure *out, perch_error *err)
{
    double lanes;
    TRY(xml_number(pci, "link_width", 32, &lanes, err));
    const char *speed = xml_value(pci, "link_speed");
    char number[8];
    snprintf(number, sizeof number, "%.*s", (int)strspn(speed, "0123456789."), speed);
    double gigatransfers;
    const bool known = parse_real(number, &gigatransfers);
    *out = stated(known ? pcie_bandwidth(gigatransfers, (int)lanes) : 0);
    return PERCH_OK;
}

static perch_status read_gpu(machine_spec *spec, const xml_element *pci, slot at, perch_error *err)
{
    uint32_t vendor;
    uint32_t device;
    TRY(read_hex(pci, "vendor", &vendor, err));
    TRY(read_hex(pci, "device", &device, err));
    spec_gpu *gpu;
    TRY(add_xml_gpu(spec, pci, "busid", at, &gpu, err));
    gpu->model = gpu_model_of(vendor, device);
    return PERCH_OK;
}

static perch_status read_nic(machine_spec *spec, const xml_element *pci, slot at, perch_error *err)
{
    spec_nic *nic;
    TRY_IN(pci, spec_add_nic(spec, at, &nic, err), err);
    const xml_element *ports = xml_child(pci, "nic");
    const xml_element *net = ports ? xml_child(ports, "net") : NULL;
    if (!net)
        return PERCH_OK;
    if (*xml_value(net, "name"))
        nic->name = xml_value(net, "name");
    double megabits = 0;
    if (!same_text(xml_value(net, "speed"), "-1")) /* the kernel's "unknown" */
        TRY(xml_number(net, "speed", 1e9, &megabits, err));
    nic->bandwidth = stated(megabits * 1e6 / 8);
    return PERCH_OK;
}

/* Reads the <pci> children of `parent`, and counts those that do not say what they are. */
static perch_status read_devices(machine_spec *spec, const xml_element *parent, slot above,
                                 size_t *unidentified, perch_error *err)
{
    for (const xml_element *pci = parent->first_child; pci; pci = pci->next) {
        if (!xml_is(pci, "pci"))
            continue;
        slot at = above;
        uint32_t class;
        TRY(read_pcie(pci, &at.pcie, err));
        TRY(read_hex(pci, "class", &class, err));
        if (xml_child(pci, "gpu") || class >> 16 == BASE_CLASS_DISPLAY) {
            TRY(read_gpu(spec, pci, at, err));
        } else if (xml_child(pci, "nic") || class >> 16 == BASE_CLASS_NETWORK) {
            TRY(read_nic(spec, pci, at, err));
        } else if (xml_child(pci, "pci")) {
            TRY_IN(pci, spec_add_switch(spec, at, &at.above, err), err);
            TRY(read_devices(spec, pci, at, unidentified, err));
        } else {
            *unidentified += class == 0;
        }
    }
    return PERCH_OK;
}

static perch_status read_cpu(machine_spec *spec, const xml_element *cpu, size_t *unidentified,
                             perch_error *err)
{
    int64_t id; /* -1 is the kernel's "no node" */
    if (!parse_integer(xml_value(cpu, "numaid"), &id) || id < NONE || id >= CPU_SETSIZE)
        return xml_refuse(cpu, "numaid", "a number from -1 to 1023", err);
    const char *affinity = xml_value(cpu, "affinity");
    cpu_set_t cpus;
    if (!parse_mask(*affinity ? affinity : "0", &cpus))
        return xml_refuse(cpu, "affinity", "a mask of CPUs below 1024", err);
    if (id == NONE) {
        spec->cpu_count = CPU_COUNT(&cpus);
    } else {
        spec_node *node;
        TRY_IN(cpu, spec_add_node(spec, (int)id, &node, err), err);
        node->cpu_count = CPU_COUNT(&cpus);
        node->cpus_stated = node->cpu_count > 0;
    }
    return read_devices(spec, cpu, slot_on_node((int)id), unidentified, err);
}

static int gpu_at(const machine_spec *spec, const xml_element *element, const char *attribute)
{
    short_text address;
    return pci_address(xml_value(element, attribute), &address) ? spec_find_gpu(spec, address.text)
                                                                : NONE;
}

/* Counts in `dangling` a link that leads to no other component of the file. */
static perch_status read_link(machine_spec *spec, const xml_element *link, int gpu,
                              size_t *dangling, perch_error *err)
{
    double lanes;
    uint32_t class;
    TRY(xml_number(link, "count", MAX_LANES, &lanes, err));
    TRY(read_hex(link, "tclass", &class, err));
    const int peer = gpu_at(spec, link, "target");
    const bool xgmi = xml_is(link, "xgmi");
    if (class == CLASS_NVSWITCH || class == CLASS_CPU) {
        spec_gpu *from = &spec->gpus[gpu];
        bond *total = class == CLASS_CPU ? &from->to_node : &from->to_fabric;
        *total = (bond){.xgmi = xgmi, .lanes = total->lanes + (int)lanes};
    } else if (peer != NONE && peer != gpu) {
        *spec_peers(spec, gpu, peer) = (bond){.xgmi = xgmi, .lanes = (int)lanes};
    } else {
        ++*dangling;
    }
    return PERCH_OK;
}

static perch_status read_links(machine_spec *spec, const xml_element *root, perch_error *err)
{
    size_t dangling = 0;
    for (const xml_element *at = root; at; at = xml_following(at, root)) {
        const int gpu = xml_is(at, "gpu") ? gpu_at(spec, at->parent, "busid") : NONE;
        if (gpu == NONE)
            continue;
        spec->peers_stated = true;
        for (const xml_element *link = at->first_child; link; link = link->next)
            if (xml_is(link, "nvlink") || xml_is(link, "xgmi"))
                TRY(read_link(spec, link, gpu, &dangling, err));
    }
    if (dangling)
        TRY(spec_note(spec, "Links that lead to no other GPU in the file are left out.", err));
    return PERCH_OK;
}

perch_status read_nccl(machine_spec *spec, const xml_element *root, perch_error *err)
{
    if (!xml_child(root, "cpu"))
        return fail(err, PERCH_EFORMAT, "%s:%zu: the system holds no <cpu>", root->file,
                    root->line);
    size_t unidentified = 0;
    for (const xml_element *cpu = root->first_child; cpu; cpu = cpu->next)
        if (xml_is(cpu, "cpu"))
            TRY(read_cpu(spec, cpu, &unidentified, err));
    if (unidentified)
        TRY(spec_note(spec, "PCI devices without a class are left out; some may be GPUs.", err));
    spec_prune_switches(spec);
    spec_sort_gpus(spec);
    return read_links(spec, root, err);
}
