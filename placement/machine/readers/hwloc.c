/* The NUMA nodes and the PCI tree in hwloc's XML, versions 1 to 3.
 *
 * hwloc's own loader is not used: it refuses versions newer than itself, names no line, and may
 * print or abort on a damaged file. The little that perch needs is alike in every version. */
#include "placement/machine/readers/hwloc.h"

#include "placement/machine/assumptions.h"
#include "placement/machine/notation.h"

enum {
    CLASS_NETWORK = 0x02, /* a base class; the others include a subclass */
    CLASS_VGA = 0x0300,
    CLASS_3D = 0x0302,
    CLASS_OTHER_DISPLAY = 0x0380,
    CLASS_ACCELERATOR = 0x1200,
};

typedef struct pci_type {
    uint32_t class;
    uint32_t vendor;
    uint32_t device;
} pci_type;

/* The first <info> of that name in or below `object`, or NULL. */
static const xml_element *find_info(const xml_element *object, const char *name)
{
    for (const xml_element *at = object; at; at = xml_following(at, object))
        if (xml_is(at, "info") && same_text(xml_value(at, "name"), name))
            return at;
    return NULL;
}

static const char *info_text(const xml_element *object, const char *name)
{
    const xml_element *info = find_info(object, name);
    return info ? xml_value(info, "value") : NULL;
}

static perch_status read_cpuset(const xml_element *object, cpu_set_t *out, perch_error *err)
{
    if (!parse_mask(xml_value(object, "cpuset"), out))
        return xml_refuse(object, "cpuset", "a mask of CPUs below 1024", err);
    return PERCH_OK;
}

/* Several nodes can be local to a CPU (DRAM and then HBM or CXL); the first one gets it. */
static perch_status read_node(machine_spec *spec, const xml_element *object, cpu_set_t *unclaimed,
                              perch_error *err)
{
    double id;
    double bytes;
    cpu_set_t cpus;
    TRY(xml_number(object, "os_index", CPU_SETSIZE - 1, &id, err));
    TRY(xml_number(object, "local_memory", MAX_FIGURE, &bytes, err));
    TRY(read_cpuset(object, &cpus, err));
    spec_node *node;
    TRY_IN(object, spec_add_node(spec, (int)id, &node, err), err);
    node->bytes = stated(bytes);
    CPU_AND(&node->cpus, &cpus, unclaimed);
    CPU_XOR(unclaimed, unclaimed, &node->cpus);
    return PERCH_OK;
}

/* Where some nodes have memory, one without is no place for rows and must not get an assumed size.
 * Its CPUs become strays. */
static perch_status drop_empty_nodes(machine_spec *spec, cpu_set_t *strays, perch_error *err)
{
    size_t kept = 0;
    for (size_t i = 0; i < spec->node_count; i++)
        kept += is_known(spec->nodes[i].bytes);
    if (kept == 0 || kept == spec->node_count)
        return PERCH_OK;
    kept = 0;
    for (size_t i = 0; i < spec->node_count; i++) {
        if (is_known(spec->nodes[i].bytes))
            spec->nodes[kept++] = spec->nodes[i];
        else
            CPU_OR(strays, strays, &spec->nodes[i].cpus);
    }
    spec->node_count = kept;
    return spec_note(spec, "NUMA nodes without memory are left out.", err);
}

static perch_status read_nodes(machine_spec *spec, const xml_element *top, perch_error *err)
{
    cpu_set_t strays;
    TRY(read_cpuset(top, &strays, err));
    spec->cpu_count = CPU_COUNT(&strays);
    for (const xml_element *at = top; at; at = xml_following(at, top))
        if (is_object(at, "NUMANode"))
            TRY(read_node(spec, at, &strays, err));
    if (spec->node_count == 0) { /* version 1 has no node on a machine with only one */
        spec->bytes.origin = ORIGIN_STATED;
        return xml_number(top, "local_memory", MAX_FIGURE, &spec->bytes.value, err);
    }

    TRY(drop_empty_nodes(spec, &strays, err));
    if (CPU_COUNT(&strays) > 0)
        TRY(spec_note(spec, "CPUs with no memory of their own count as the first node's.", err));
    CPU_OR(&spec->nodes[0].cpus, &spec->nodes[0].cpus, &strays);
    for (size_t i = 0; i < spec->node_count; i++) {
        spec->nodes[i].cpu_count = CPU_COUNT(&spec->nodes[i].cpus);
        spec->nodes[i].cpus_stated = true;
    }
    return PERCH_OK;
}

/* The id of the one node in a nodeset, or of the only one in it that has CPUs; else NONE. */
static int sole_node(const machine_spec *spec, const char *nodeset)
{
    cpu_set_t ids;
    if (!parse_mask(nodeset, &ids)) /* such as "0xf...f", for "any node" */
        return NONE;
    int found = NONE;
    for (size_t i = 0; i < spec->node_count; i++) {
        const spec_node *node = &spec->nodes[i];
        if (!CPU_ISSET(node->id, &ids) || (node->cpu_count == 0 && CPU_COUNT(&ids) > 1))
            continue;
        if (found != NONE)
            return NONE;
        found = node->id;
    }
    return found;
}

/* "0302 [10de:1db8] [10de:131d] a1" */
static bool parse_pci_type(const char *text, pci_type *out)
{
    if (!scan_hex(&text, &out->class) || !starts_with(text, " ["))
        return false;
    text += 2;
    return scan_hex(&text, &out->vendor) && *text++ == ':' && scan_hex(&text, &out->device);
}

/* A server's console chip and a laptop's integrated graphics are display devices too. */
static bool is_gpu(const xml_element *object, pci_type type)
{
    const bool computes = type.class == CLASS_3D || type.class == CLASS_OTHER_DISPLAY ||
                          type.class == CLASS_ACCELERATOR;
    if (type.vendor == PCI_VENDOR_NVIDIA)
        return computes || type.class == CLASS_VGA;
    return type.vendor == PCI_VENDOR_AMD && (computes || find_info(object, "GPUModel"));
}

perch_status add_xml_gpu(machine_spec *spec, const xml_element *element, const char *attribute,
                         slot at, spec_gpu **out, perch_error *err)
{
    short_text address;
    if (!pci_address(xml_value(element, attribute), &address))
        return xml_refuse(element, attribute, "a PCI address such as 0000:3b:00.0", err);
    if (spec_find_gpu(spec, address.text) != NONE)
        return xml_refuse(element, attribute, "an address that no other GPU has", err);
    TRY_IN(element, spec_add_gpu(spec, at, out, err), err);
    (*out)->pci = arena_text(&spec->pool, address.text);
    return (*out)->pci ? PERCH_OK : fail_memory(err, element->file);
}

static perch_status read_gpu(machine_spec *spec, const xml_element *object, pci_type type, slot at,
                             perch_error *err)
{
    static const char *const sizes[] = {"CUDAGlobalMemorySize", "RSMIVRAMSize",
                                        "OpenCLGlobalMemorySize"};
    spec_gpu *gpu;
    TRY(add_xml_gpu(spec, object, "pci_busid", at, &gpu, err));
    gpu->nvidia = type.vendor == PCI_VENDOR_NVIDIA;
    gpu->model = info_text(object, "GPUModel");
    if (!gpu->model)
        gpu->model = gpu_model_of(type.vendor, type.device);
    if (!gpu->model)
        gpu->model = info_text(object, "PCIDevice");

    for (size_t i = 0; i < COUNT_OF(sizes) && !is_known(gpu->bytes); i++) {
        const xml_element *info = find_info(object, sizes[i]);
        if (!info)
            continue;
        const char *text = xml_value(info, "value");
        char digits[24]; /* version 3 writes the unit after them */
        snprintf(digits, sizeof digits, "%.*s", (int)strcspn(text, "K"), text);
        uint64_t kibibytes;
        if (!parse_unsigned(digits, &kibibytes) || (double)kibibytes * KIB > MAX_FIGURE)
            return xml_refuse(info, "value", "a size in KiB", err);
        gpu->bytes = stated((double)kibibytes * KIB);
    }
    return PERCH_OK;
}

/* The verbs device of a NIC, by which RDMA's ports are known, or else its first interface. Its type
 * is 3 up to version 2, and a bit from then on. */
static const xml_element *naming_device(const xml_element *nic)
{
    enum { OPENFABRICS = 3, OPENFABRICS_BIT = 1 << 5 };
    for (const xml_element *child = nic->first_child; child; child = child->next) {
        uint64_t type;
        if (is_object(child, "OSDev") && parse_unsigned(xml_value(child, "osdev_type"), &type) &&
            (type == OPENFABRICS || type & OPENFABRICS_BIT))
            return child;
    }
    return xml_child(nic, "object");
}

static perch_status read_device(machine_spec *spec, const xml_element *object, slot at,
                                perch_error *err)
{
    pci_type type;
    if (!parse_pci_type(xml_value(object, "pci_type"), &type))
        return xml_refuse(object, "pci_type", "like '0302 [10de:1db8] [10de:131d] a1'", err);
    if (is_gpu(object, type))
        return read_gpu(spec, object, type, at, err);
    if (type.class >> 8 != CLASS_NETWORK)
        return PERCH_OK;

    spec_nic *nic;
    TRY_IN(object, spec_add_nic(spec, at, &nic, err), err);
    const xml_element *interface = naming_device(object);
    if (interface && *xml_value(interface, "name"))
        nic->name = xml_value(interface, "name");
    return PERCH_OK;
}

/* Every bridge below a host bridge becomes a switch, and pruning leaves the real ones. */
static perch_status read_devices(machine_spec *spec, const xml_element *object, slot at,
                                 perch_error *err)
{
    double gigabytes;
    TRY(xml_number(object, "pci_link_speed", 1e6, &gigabytes, err));
    at.pcie = stated(gigabytes * 1e9);
    if (is_object(object, "PCIDev"))
        return read_device(spec, object, at, err);
    if (*xml_value(object, "nodeset"))
        at.numa = sole_node(spec, xml_value(object, "nodeset"));
    if (is_object(object, "Bridge") && *xml_value(object, "pci_busid"))
        TRY_IN(object, spec_add_switch(spec, at, &at.above, err), err);
    for (const xml_element *child = object->first_child; child; child = child->next)
        if (xml_is(child, "object"))
            TRY(read_devices(spec, child, at, err));
    return PERCH_OK;
}

perch_status read_hwloc(machine_spec *spec, const xml_element *root, perch_error *err)
{
    const char *version = xml_value(root, "version");
    if (*version && !starts_with(version, "2.") && !starts_with(version, "3."))
        return xml_refuse(root, "version", "2.x or 3.x, or absent as in hwloc 1", err);
    const xml_element *top = xml_child(root, "object");
    if (!top)
        return fail(err, PERCH_EFORMAT, "%s:%zu: the topology holds no object", root->file,
                    root->line);
    TRY(read_nodes(spec, top, err));
    TRY(read_devices(spec, top, slot_on_node(NONE), err));
    spec_prune_switches(spec);
    spec_sort_gpus(spec);
    return read_hwloc_links(spec, root, err);
}
