/* Works out the hardware behind `nvidia-smi topo -m`, which tells only how each pair is joined. */
#include "placement/machine/assumptions.h"
#include "placement/machine/readers/readers.h"
#include "placement/machine/readers/smi_table.h"

static perch_status add_nodes(machine_spec *spec, const smi_table *table, perch_error *err)
{
    cpu_set_t all = {0};
    for (size_t i = 0; i < table->gpu_count; i++) {
        const smi_row *row = &table->rows[i];
        CPU_OR(&all, &all, &row->cpus);
        if (row->numa == NONE)
            continue;
        spec_node *node;
        TRY(spec_add_node(spec, row->numa, &node, err));
        CPU_OR(&node->cpus, &node->cpus, &row->cpus);
        node->cpu_count = CPU_COUNT(&node->cpus);
        node->cpus_stated = node->cpu_count > 0;
    }
    spec->cpu_count = CPU_COUNT(&all);
    return spec_note(spec, "The table shows only the CPUs and NUMA nodes next to GPUs.", err);
}

/* A NIC's row has no affinity, but it shares a node with any GPU that is nearer than SYS. */
static int numa_of(const smi_table *table, size_t device)
{
    if (device < table->gpu_count)
        return table->rows[device].numa;
    for (size_t gpu = 0; gpu < table->gpu_count; gpu++)
        if (table->rows[device].cells[gpu].path < SMI_SYS)
            return table->rows[gpu].numa;
    return NONE;
}

/* Marks `device`, and whatever it reaches by PCIe paths no longer than `reach`, as below a switch.
 * Going through third devices matters, as NV# hides the PCIe path between two GPUs. */
static void gather(const smi_table *table, size_t device, smi_path reach, int index, int *switches)
{
    switches[device] = index;
    for (size_t other = 0; other < table->count; other++) {
        const smi_path path = table->rows[device].cells[other].path;
        if (switches[other] == NONE && path >= SMI_PIX && path <= reach)
            gather(table, other, reach, index, switches);
    }
}

/* Puts a level of switches between the devices and whatever they are plugged into so far. */
static perch_status add_switches(machine_spec *spec, const smi_table *table, smi_path reach,
                                 slot *slots, perch_error *err)
{
    int switches[SMI_MAX_DEVICES];
    for (size_t i = 0; i < table->count; i++)
        switches[i] = NONE;
    for (size_t i = 0; i < table->count; i++) {
        if (switches[i] == NONE) {
            int index;
            TRY(spec_add_switch(spec, slots[i], &index, err));
            gather(table, i, reach, index, switches);
        }
        slots[i].above = switches[i];
    }
    return PERCH_OK;
}

static perch_status add_devices(machine_spec *spec, const smi_table *table, perch_error *err)
{
    slot slots[SMI_MAX_DEVICES];
    for (size_t i = 0; i < table->count; i++)
        slots[i] = slot_on_node(numa_of(table, i));
    TRY(add_switches(spec, table, SMI_PXB, slots, err));
    TRY(add_switches(spec, table, SMI_PIX, slots, err));
    for (size_t i = 0; i < table->count; i++) {
        if (i < table->gpu_count) {
            spec_gpu *gpu;
            TRY(spec_add_gpu(spec, slots[i], &gpu, err));
        } else {
            spec_nic *nic;
            TRY(spec_add_nic(spec, slots[i], &nic, err));
            nic->name = table->rows[i].name;
        }
    }
    spec_prune_switches(spec);
    return PERCH_OK;
}

/* Through NVSwitches, every pair is shown with all of a GPU's links. Taken as direct, those would
 * count once per peer. */
static bool shows_a_fabric(const smi_table *table)
{
    const int lanes = table->rows[0].cells[1].lanes;
    for (size_t b = 0; b < table->gpu_count; b++)
        for (size_t a = 0; a < b; a++)
            if (table->rows[a].cells[b].lanes != lanes)
                return false;
    return table->gpu_count > 2 && lanes * (table->gpu_count - 1) > ASSUMED_MOST_NVLINKS;
}

static perch_status add_nvlinks(machine_spec *spec, const smi_table *table, perch_error *err)
{
    spec->peers_stated = true;
    if (shows_a_fabric(table)) {
        for (size_t i = 0; i < table->gpu_count; i++)
            spec->gpus[i].to_fabric.lanes = table->rows[0].cells[1].lanes;
        return spec_note(spec, "NVSwitches are assumed: no GPU has so many direct links.", err);
    }
    for (size_t b = 0; b < table->gpu_count; b++)
        for (size_t a = 0; a < b; a++)
            spec->peers[a][b].lanes = table->rows[a].cells[b].lanes;
    return PERCH_OK;
}

perch_status read_nvidia_smi(machine_spec *spec, char *text, const char *file, perch_error *err)
{
    smi_table *table = arena_alloc(&spec->pool, 1, sizeof *table);
    if (!table)
        return fail_memory(err, file);
    TRY(smi_parse(text, file, table, err));
    TRY(add_nodes(spec, table, err));
    TRY(add_devices(spec, table, err));
    return add_nvlinks(spec, table, err);
}
