/* The parts in a YAML description. A key that is absent leaves the draft as it is, which is all
 * that extending another file takes. */
#include "placement/machine/read_yaml.h"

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
    perch_status (*read_item)(draft *sketch, item of, perch_error *err);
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

/* `count` comes in as the number of items that the draft already has. */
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

static perch_status read_section(draft *sketch, const doc_node *root, const section_form *form,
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
        TRY(form->read_item(sketch, (item){section, i}, err));
    return PERCH_OK;
}

static perch_status read_node_id(const draft *sketch, const doc_node *node, int *id,
                                 perch_error *err)
{
    TRY(read_int(node, 0, CPU_SETSIZE - 1, id, err));
    if (node && draft_find_node(sketch, *id) == NONE)
        return doc_refuse(node, "the id of a node in the numa section", err);
    return PERCH_OK;
}

static perch_status find_or_add_node(draft *sketch, item of, draft_node **out, perch_error *err)
{
    const doc_node *stated_id = field(of, "id");
    if (of.index < sketch->node_count) {
        *out = &sketch->nodes[of.index];
        int id = (*out)->id;
        TRY(read_int(stated_id, 0, CPU_SETSIZE - 1, &id, err));
        return id == (*out)->id ? PERCH_OK
                                : doc_refuse(stated_id, "as in the file that this extends", err);
    }
    int id = of.index ? sketch->nodes[of.index - 1].id + 1 : 0;
    TRY(read_int(stated_id, id, CPU_SETSIZE - 1, &id, err));
    return draft_add_node(sketch, id, out, err);
}

static perch_status read_node(draft *sketch, item of, perch_error *err)
{
    draft_node *node;
    TRY(find_or_add_node(sketch, of, &node, err));
    TRY(read_int(field(of, "cpus"), 0, MAX_CPUS, &node->cpu_count, err));
    node->cpus_stated |= field(of, "cpus") != NULL;
    TRY(read_figure(field(of, "memory"), MEASURE_SIZE, &node->bytes, err));
    return read_figure(field(of, "memory_bandwidth"), MEASURE_BANDWIDTH, &node->bandwidth, err);
}

/* `switch_count` of the switches may be above it. */
static perch_status read_slot(draft *sketch, item of, size_t switch_count, slot *at,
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
        top = &sketch->switches[top->above];
    const int before = top->numa;
    TRY(read_node_id(sketch, field(of, "numa"), &top->numa, err));
    if (top != at && before != NONE && before != top->numa)
        return doc_refuse(field(of, "numa"), "the node of its PCIe switch", err);
    return PERCH_OK;
}

static perch_status read_switch(draft *sketch, item of, perch_error *err)
{
    int index = (int)of.index;
    if (of.index == sketch->switch_count)
        TRY(draft_add_switch(sketch, slot_on_node(NONE), &index, err));
    return read_slot(sketch, of, index, &sketch->switches[index], err);
}

static perch_status read_address(draft *sketch, item of, perch_error *err)
{
    const doc_node *node = field(of, "pci");
    if (!node)
        return PERCH_OK;
    short_text address;
    if (node->kind != DOC_SCALAR || !pci_address(node->text, &address))
        return doc_refuse(node, "a PCI address such as 0000:3b:00.0", err);
    for (size_t i = 0; i < of.index; i++)
        if (sketch->gpus[i].pci && pci_compare(sketch->gpus[i].pci, address.text) >= 0)
            return doc_refuse(node, "higher than the addresses of earlier GPUs", err);
    sketch->gpus[of.index].pci = arena_text(&sketch->pool, address.text);
    return sketch->gpus[of.index].pci ? PERCH_OK : fail_memory(err, node->place);
}

static perch_status read_gpu(draft *sketch, item of, perch_error *err)
{
    draft_gpu *gpu = &sketch->gpus[of.index];
    if (of.index == sketch->gpu_count)
        TRY(draft_add_gpu(sketch, slot_on_node(NONE), &gpu, err));
    TRY(doc_optional_text(field(of, "model"), &gpu->model, err));
    TRY(read_address(sketch, of, err));
    TRY(read_figure(field(of, "memory"), MEASURE_SIZE, &gpu->bytes, err));
    TRY(read_figure(field(of, "memory_bandwidth"), MEASURE_BANDWIDTH, &gpu->bandwidth, err));
    return read_slot(sketch, of, sketch->switch_count, &gpu->at, err);
}

static perch_status read_nic(draft *sketch, item of, perch_error *err)
{
    draft_nic *nic = &sketch->nics[of.index];
    if (of.index == sketch->nic_count)
        TRY(draft_add_nic(sketch, slot_on_node(NONE), &nic, err));
    TRY(doc_optional_text(field(of, "name"), &nic->name, err));
    TRY(read_figure(field(of, "bandwidth"), MEASURE_BANDWIDTH, &nic->bandwidth, err));
    return read_slot(sketch, of, sketch->switch_count, &nic->at, err);
}

#define SLOT_KEYS "numa", "switch", "pcie"

static perch_status read_sections(draft *sketch, const doc_node *root, perch_error *err)
{
    const section_form nodes = {"numa", KEYS("count", "id", "cpus", "memory", "memory_bandwidth"),
                                MAX_NODES, read_node};
    const section_form switches = {"switches", KEYS("count", SLOT_KEYS), MAX_SWITCHES, read_switch};
    const section_form gpus = {
        "gpus", KEYS("count", "model", "pci", "memory", "memory_bandwidth", SLOT_KEYS), MAX_GPUS,
        read_gpu};
    const section_form nics = {"nics", KEYS("count", "name", "bandwidth", SLOT_KEYS), MAX_NICS,
                               read_nic};
    TRY(read_section(sketch, root, &nodes, sketch->node_count, err));
    TRY(read_section(sketch, root, &switches, sketch->switch_count, err));
    TRY(read_section(sketch, root, &gpus, sketch->gpu_count, err));
    return read_section(sketch, root, &nics, sketch->nic_count, err);
}

static perch_status refuse_if_also_per_node(const draft *sketch, const doc_node *root,
                                            const doc_node *total, perch_error *err)
{
    const doc_node *section = doc_find(root, "numa");
    for (size_t i = 0; section && i < sketch->node_count; i++)
        if (field((item){section, i}, total->key))
            return fail(err, PERCH_EINVAL, "%s: %s is also in the numa section; keep one of them",
                        total->place, total->key);
    return PERCH_OK;
}

/* A figure for the whole host replaces those that the nodes have inherited. */
static perch_status read_totals(draft *sketch, const doc_node *root, perch_error *err)
{
    const doc_node *cpus = doc_find(root, "cpus");
    const doc_node *memory = doc_find(root, "memory");
    const doc_node *bandwidth = doc_find(root, "memory_bandwidth");
    const doc_node *const totals[] = {cpus, memory, bandwidth};
    for (size_t i = 0; i < COUNT_OF(totals); i++)
        if (totals[i])
            TRY(refuse_if_also_per_node(sketch, root, totals[i], err));
    for (size_t i = 0; i < sketch->node_count; i++) {
        if (cpus)
            sketch->nodes[i].cpus_stated = false;
        if (memory)
            sketch->nodes[i].bytes = (figure){0};
        if (bandwidth)
            sketch->nodes[i].bandwidth = (figure){0};
    }
    TRY(read_int(cpus, 1, MAX_CPUS, &sketch->cpu_count, err));
    TRY(read_figure(memory, MEASURE_SIZE, &sketch->bytes, err));
    return read_figure(bandwidth, MEASURE_BANDWIDTH, &sketch->memory_bandwidth, err);
}

static perch_status read_storage(draft *sketch, const doc_node *storage, perch_error *err)
{
    if (!storage)
        return PERCH_OK;
    TRY(doc_check_keys(storage, KEYS("numa", "bandwidth"), err));
    TRY(read_node_id(sketch, doc_find(storage, "numa"), &sketch->storage_numa, err));
    return read_figure(doc_find(storage, "bandwidth"), MEASURE_BANDWIDTH,
                       &sketch->storage_bandwidth, err);
}

static perch_status read_rates(draft *sketch, const doc_node *rates, perch_error *err)
{
    if (!rates)
        return PERCH_OK;
    const char *keys[RATE_COUNT + 1] = {0};
    for (size_t i = 0; i < RATE_COUNT; i++)
        keys[i] = rate_fields[i].name;
    TRY(doc_check_keys(rates, keys, err));
    for (size_t i = 0; i < RATE_COUNT; i++)
        TRY(read_figure(doc_find(rates, keys[i]), rate_fields[i].measure,
                        rate_at(&sketch->rates, i), err));
    return PERCH_OK;
}

perch_status read_yaml(draft *sketch, const doc_node *root, perch_error *err)
{
    TRY(doc_check_keys(root,
                       KEYS("extends", "name", "hosts", "cpus", "memory", "memory_bandwidth",
                            "numa", "switches", "gpus", "nics", "nvswitch", "links",
                            "lane_bandwidth", "sockets", "storage", "rates"),
                       err));
    TRY(doc_optional_text(doc_find(root, "name"), &sketch->name, err));
    TRY(read_int(doc_find(root, "hosts"), 1, MAX_HOSTS, &sketch->hosts, err));
    TRY(read_sections(sketch, root, err));
    TRY(read_totals(sketch, root, err));
    TRY(read_yaml_links(sketch, root, err));
    TRY(read_storage(sketch, doc_find(root, "storage"), err));
    return read_rates(sketch, doc_find(root, "rates"), err);
}
