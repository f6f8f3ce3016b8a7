/* The components in a YAML description. A key that is absent leaves the spec as it is, which is all
 * that extending another file takes. */
#include "placement/machine/readers/yaml.h"

#include "placement/machine/notation.h"
#include "placement/machine/rates.h"

enum { MAX_CPUS = 65536 };

/* `numa`, `switches`, `gpus` and `nics` are sections. Each is a count, a list with a map per item,
 * or one map for all the items, in which a list gives a value per item. */
typedef struct item {
    const doc_node *section;
    size_t index;
} item;

static const doc_node *field(item of, const char *key)
{
    if (of.section->kind == DOC_LIST)
        return doc_find(&of.section->items[of.index], key);
    const doc_node *value = doc_find(of.section, key);
    if (value && value->kind == DOC_LIST)
        value = &value->items[of.index];
    return value && value->kind != DOC_NULL ? value : NULL;
}

typedef struct section_form {
    const char *key;
    const char *const *fields; /* "count" first, as it is not an item's own */
    int most;
    perch_status (*read_item)(machine_spec *spec, item of, perch_error *err);
} section_form;

static perch_status count_shared_map(const doc_node *section, const section_form *form, int *count,
                                     perch_error *err)
{
    TRY(doc_check_keys(section, form->fields, err));
    const doc_node *stated_count = doc_find(section, "count");
    if (!stated_count && *count == 0)
        return fail(err, PERCH_EINVAL, "%s: %s needs a count", section->place, form->key);
    TRY(read_int(stated_count, 0, form->most, count, err));
    for (size_t i = 0; i < section->count; i++) {
        const doc_node *value = &section->items[i];
        if (value->kind == DOC_LIST && value->count != (size_t)*count)
            return fail(err, PERCH_EINVAL, "%s: %s has %zu values, but the count of %s is %d",
                        value->place, value->key, value->count, form->key, *count);
    }
    return PERCH_OK;
}

/* `count` comes in as the number of items that the spec already has. */
static perch_status count_items(const doc_node *section, const section_form *form, int *count,
                                perch_error *err)
{
    if (section->kind == DOC_SCALAR)
        return read_int(section, 0, form->most, count, err);
    if (section->kind == DOC_MAP)
        return count_shared_map(section, form, count, err);
    if (section->count > (size_t)form->most)
        return fail(err, PERCH_EINVAL, "%s: %s has more than %d items, which is perch's limit",
                    section->place, form->key, form->most);
    for (size_t i = 0; i < section->count; i++)
        TRY(doc_check_keys(&section->items[i], form->fields + 1, err));
    *count = (int)section->count;
    return PERCH_OK;
}

static perch_status read_section(machine_spec *spec, const doc_node *root, const section_form *form,
                                 size_t inherited, perch_error *err)
{
    const doc_node *section = doc_find(root, form->key);
    if (!section)
        return PERCH_OK;
    int count = (int)inherited;
    TRY(count_items(section, form, &count, err));
    if (inherited && (size_t)count != inherited)
        return fail(err, PERCH_EINVAL, "%s: %s has %d items, but %zu in the file that it extends",
                    section->place, form->key, count, inherited);
    for (int i = 0; i < count; i++)
        TRY(form->read_item(spec, (item){section, i}, err));
    return PERCH_OK;
}

static perch_status read_node_id(const machine_spec *spec, const doc_node *node, int *id,
                                 perch_error *err)
{
    TRY(read_int(node, 0, CPU_SETSIZE - 1, id, err));
    if (node && spec_find_node(spec, *id) == NONE)
        return doc_refuse(node, "the id of a node in the numa section", err);
    return PERCH_OK;
}

static perch_status find_or_add_node(machine_spec *spec, item of, spec_node **out, perch_error *err)
{
    const doc_node *stated_id = field(of, "id");
    if (of.index < spec->node_count) {
        *out = &spec->nodes[of.index];
        int id = (*out)->id;
        TRY(read_int(stated_id, 0, CPU_SETSIZE - 1, &id, err));
        return id == (*out)->id ? PERCH_OK
                                : doc_refuse(stated_id, "as in the file that this extends", err);
    }
    int id = of.index ? spec->nodes[of.index - 1].id + 1 : 0;
    TRY(read_int(stated_id, id, CPU_SETSIZE - 1, &id, err));
    return spec_add_node(spec, id, out, err);
}

static perch_status read_node(machine_spec *spec, item of, perch_error *err)
{
    spec_node *node;
    TRY(find_or_add_node(spec, of, &node, err));
    TRY(read_int(field(of, "cpus"), 0, MAX_CPUS, &node->cpu_count, err));
    node->cpus_stated |= field(of, "cpus") != NULL;
    TRY(read_figure(field(of, "memory"), MEASURE_SIZE, &node->bytes, err));
    return read_figure(field(of, "memory_bandwidth"), MEASURE_BANDWIDTH, &node->bandwidth, err);
}

/* `switch_count` of the switches may be above it. */
static perch_status read_slot(machine_spec *spec, item of, size_t switch_count, slot *at,
                              perch_error *err)
{
    const doc_node *above = field(of, "switch");
    if (above && switch_count == 0)
        return doc_refuse(above, "the number of an earlier item of the switches section", err);
    TRY(read_int(above, 0, (int)switch_count - 1, &at->above, err));
    TRY(read_figure(field(of, "pcie"), MEASURE_BANDWIDTH, &at->pcie, err));

    /* A device's node is that of its topmost switch, so stating one can settle the other. */
    slot *top = at;
    while (top->above != NONE)
        top = &spec->switches[top->above];
    const int before = top->numa;
    TRY(read_node_id(spec, field(of, "numa"), &top->numa, err));
    if (top != at && before != NONE && before != top->numa)
        return doc_refuse(field(of, "numa"), "the node of its PCIe switch", err);
    return PERCH_OK;
}

static perch_status read_switch(machine_spec *spec, item of, perch_error *err)
{
    int index = (int)of.index;
    if (of.index == spec->switch_count)
        TRY(spec_add_switch(spec, slot_on_node(NONE), &index, err));
    return read_slot(spec, of, index, &spec->switches[index], err);
}

static perch_status read_address(machine_spec *spec, item of, perch_error *err)
{
    const doc_node *node = field(of, "pci");
    if (!node)
        return PERCH_OK;
    short_text address;
    if (node->kind != DOC_SCALAR || !pci_address(node->text, &address))
        return doc_refuse(node, "a PCI address such as 0000:3b:00.0", err);
    for (size_t i = 0; i < of.index; i++)
        if (spec->gpus[i].pci && pci_compare(spec->gpus[i].pci, address.text) >= 0)
            return doc_refuse(node, "higher than the addresses of earlier GPUs", err);
    spec->gpus[of.index].pci = arena_text(&spec->pool, address.text);
    return spec->gpus[of.index].pci ? PERCH_OK : fail_memory(err, node->place);
}

static perch_status read_gpu(machine_spec *spec, item of, perch_error *err)
{
    spec_gpu *gpu = &spec->gpus[of.index];
    if (of.index == spec->gpu_count)
        TRY(spec_add_gpu(spec, slot_on_node(NONE), &gpu, err));
    TRY(doc_optional_text(field(of, "model"), &gpu->model, err));
    TRY(read_address(spec, of, err));
    TRY(read_figure(field(of, "memory"), MEASURE_SIZE, &gpu->bytes, err));
    TRY(read_figure(field(of, "memory_bandwidth"), MEASURE_BANDWIDTH, &gpu->bandwidth, err));
    return read_slot(spec, of, spec->switch_count, &gpu->at, err);
}

static perch_status read_nic(machine_spec *spec, item of, perch_error *err)
{
    spec_nic *nic = &spec->nics[of.index];
    if (of.index == spec->nic_count)
        TRY(spec_add_nic(spec, slot_on_node(NONE), &nic, err));
    TRY(doc_optional_text(field(of, "name"), &nic->name, err));
    TRY(read_figure(field(of, "bandwidth"), MEASURE_BANDWIDTH, &nic->bandwidth, err));
    return read_slot(spec, of, spec->switch_count, &nic->at, err);
}

#define SLOT_KEYS "numa", "switch", "pcie"

static perch_status read_sections(machine_spec *spec, const doc_node *root, perch_error *err)
{
    const section_form nodes = {"numa", KEYS("count", "id", "cpus", "memory", "memory_bandwidth"),
                                MAX_NODES, read_node};
    const section_form switches = {"switches", KEYS("count", SLOT_KEYS), MAX_SWITCHES, read_switch};
    const section_form gpus = {
        "gpus", KEYS("count", "model", "pci", "memory", "memory_bandwidth", SLOT_KEYS), MAX_GPUS,
        read_gpu};
    const section_form nics = {"nics", KEYS("count", "name", "bandwidth", SLOT_KEYS), MAX_NICS,
                               read_nic};
    TRY(read_section(spec, root, &nodes, spec->node_count, err));
    TRY(read_section(spec, root, &switches, spec->switch_count, err));
    TRY(read_section(spec, root, &gpus, spec->gpu_count, err));
    return read_section(spec, root, &nics, spec->nic_count, err);
}

static perch_status refuse_if_also_per_node(const machine_spec *spec, const doc_node *root,
                                            const doc_node *total, perch_error *err)
{
    const doc_node *section = doc_find(root, "numa");
    for (size_t i = 0; section && i < spec->node_count; i++)
        if (field((item){section, i}, total->key))
            return fail(err, PERCH_EINVAL, "%s: %s is also in the numa section; keep one of them",
                        total->place, total->key);
    return PERCH_OK;
}

/* A figure for the whole host replaces those that the nodes have inherited. */
static perch_status read_totals(machine_spec *spec, const doc_node *root, perch_error *err)
{
    const doc_node *cpus = doc_find(root, "cpus");
    const doc_node *memory = doc_find(root, "memory");
    const doc_node *bandwidth = doc_find(root, "memory_bandwidth");
    const doc_node *const totals[] = {cpus, memory, bandwidth};
    for (size_t i = 0; i < COUNT_OF(totals); i++)
        if (totals[i])
            TRY(refuse_if_also_per_node(spec, root, totals[i], err));
    for (size_t i = 0; i < spec->node_count; i++) {
        if (cpus)
            spec->nodes[i].cpus_stated = false;
        if (memory)
            spec->nodes[i].bytes = (figure){0};
        if (bandwidth)
            spec->nodes[i].bandwidth = (figure){0};
    }
    TRY(read_int(cpus, 1, MAX_CPUS, &spec->cpu_count, err));
    TRY(read_figure(memory, MEASURE_SIZE, &spec->bytes, err));
    return read_figure(bandwidth, MEASURE_BANDWIDTH, &spec->memory_bandwidth, err);
}

static perch_status read_storage(machine_spec *spec, const doc_node *storage, perch_error *err)
{
    if (!storage)
        return PERCH_OK;
    TRY(doc_check_keys(storage, KEYS("numa", "bandwidth"), err));
    TRY(read_node_id(spec, doc_find(storage, "numa"), &spec->storage_numa, err));
    return read_figure(doc_find(storage, "bandwidth"), MEASURE_BANDWIDTH, &spec->storage_bandwidth,
                       err);
}

static perch_status read_rates(machine_spec *spec, const doc_node *rates, perch_error *err)
{
    if (!rates)
        return PERCH_OK;
    const char *keys[RATE_COUNT + 1] = {0};
    for (size_t i = 0; i < RATE_COUNT; i++)
        keys[i] = rate_fields[i].name;
    TRY(doc_check_keys(rates, keys, err));
    for (size_t i = 0; i < RATE_COUNT; i++)
        TRY(read_figure(doc_find(rates, keys[i]), rate_fields[i].measure, rate_at(&spec->rates, i),
                        err));
    return PERCH_OK;
}

perch_status read_yaml(machine_spec *spec, const doc_node *root, perch_error *err)
{
    TRY(doc_check_keys(root,
                       KEYS("extends", "name", "hosts", "cpus", "memory", "memory_bandwidth",
                            "numa", "switches", "gpus", "nics", "nvswitch", "links",
                            "lane_bandwidth", "sockets", "storage", "rates"),
                       err));
    TRY(doc_optional_text(doc_find(root, "name"), &spec->name, err));
    TRY(read_int(doc_find(root, "hosts"), 1, MAX_HOSTS, &spec->hosts, err));
    TRY(read_sections(spec, root, err));
    TRY(read_totals(spec, root, err));
    TRY(read_yaml_links(spec, root, err));
    TRY(read_storage(spec, doc_find(root, "storage"), err));
    return read_rates(spec, doc_find(root, "rates"), err);
}
