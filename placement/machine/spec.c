#include "placement/machine/spec.h"

#include "base/checked.h"
#include "base/names.h"
#include "placement/machine/notation.h"

#include <stdlib.h>

perch_status spec_create(machine_spec **out, perch_error *err)
{
    machine_spec *spec = calloc(1, sizeof *spec);
    if (!spec)
        return fail_memory(err, "a machine");
    spec->hosts = 1;
    spec->storage_numa = NONE;
    *out = spec;
    return PERCH_OK;
}

void spec_free(machine_spec *spec)
{
    arena_free(&spec->pool);
    free(spec);
}

int spec_find_node(const machine_spec *spec, int id)
{
    for (size_t i = 0; i < spec->node_count; i++)
        if (spec->nodes[i].id == id)
            return (int)i;
    return NONE;
}

int spec_find_gpu(const machine_spec *spec, const char *pci)
{
    for (size_t i = 0; i < spec->gpu_count; i++)
        if (spec->gpus[i].pci && same_text(spec->gpus[i].pci, pci))
            return (int)i;
    return NONE;
}

static perch_status check_room(size_t count, size_t limit, const char *what, perch_error *err)
{
    if (count == limit)
        return fail(err, PERCH_EFORMAT, "more than %zu %s, which is perch's limit", limit, what);
    return PERCH_OK;
}

perch_status spec_add_node(machine_spec *spec, int id, spec_node **out, perch_error *err)
{
    int index = spec_find_node(spec, id);
    if (index == NONE) {
        TRY(check_room(spec->node_count, MAX_NODES, "NUMA nodes", err));
        for (index = (int)spec->node_count++; index > 0 && spec->nodes[index - 1].id > id; index--)
            spec->nodes[index] = spec->nodes[index - 1];
        spec->nodes[index] = (spec_node){.id = id};
    }
    *out = &spec->nodes[index];
    return PERCH_OK;
}

perch_status spec_add_switch(machine_spec *spec, slot at, int *index, perch_error *err)
{
    TRY(check_room(spec->switch_count, MAX_SWITCHES, "PCIe switches", err));
    *index = (int)spec->switch_count++;
    spec->switches[*index] = at;
    return PERCH_OK;
}

perch_status spec_add_gpu(machine_spec *spec, slot at, spec_gpu **out, perch_error *err)
{
    TRY(check_room(spec->gpu_count, MAX_GPUS, "GPUs", err));
    *out = &spec->gpus[spec->gpu_count++];
    **out = (spec_gpu){.at = at};
    return PERCH_OK;
}

perch_status spec_add_nic(machine_spec *spec, slot at, spec_nic **out, perch_error *err)
{
    TRY(check_room(spec->nic_count, MAX_NICS, "NICs", err));
    *out = &spec->nics[spec->nic_count++];
    **out = (spec_nic){.at = at};
    return PERCH_OK;
}

bond *spec_peers(machine_spec *spec, size_t a, size_t b)
{
    return &spec->peers[MIN(a, b)][MAX(a, b)];
}

perch_status spec_note(machine_spec *spec, const char *sentence, perch_error *err)
{
    if (!sentence)
        return fail_memory(err, "a machine's notes");
    return ARENA_APPEND(&spec->pool, spec->notes, spec->note_count, sentence, "a machine's notes",
                        err);
}

static int compare_gpus(const void *a, const void *b)
{
    return pci_compare(((const spec_gpu *)a)->pci, ((const spec_gpu *)b)->pci);
}

void spec_sort_gpus(machine_spec *spec)
{
    qsort(spec->gpus, spec->gpu_count, sizeof *spec->gpus, compare_gpus);
}

enum { MAX_SLOTS = MAX_SWITCHES + MAX_GPUS + MAX_NICS };

static size_t list_slots(machine_spec *spec, slot *slots[MAX_SLOTS])
{
    size_t count = 0;
    for (size_t i = 0; i < spec->switch_count; i++)
        slots[count++] = &spec->switches[i];
    for (size_t i = 0; i < spec->gpu_count; i++)
        slots[count++] = &spec->gpus[i].at;
    for (size_t i = 0; i < spec->nic_count; i++)
        slots[count++] = &spec->nics[i].at;
    return count;
}

static figure narrower(figure a, figure b)
{
    return !is_known(a) || (is_known(b) && b.value < a.value) ? b : a;
}

static void remove_if_unshared(machine_spec *spec, int index)
{
    slot *slots[MAX_SLOTS];
    const size_t count = list_slots(spec, slots);
    size_t below = 0;
    for (size_t i = 0; i < count; i++)
        below += slots[i]->above == index;
    if (below >= 2)
        return;

    const slot removed = spec->switches[index];
    for (size_t i = 0; i < count; i++) {
        if (slots[i]->above == index)
            *slots[i] = (slot){removed.numa, removed.above, narrower(slots[i]->pcie, removed.pcie)};
        else if (slots[i]->above > index)
            slots[i]->above--;
    }
    spec->switch_count--;
    memmove(&spec->switches[index], &spec->switches[index + 1],
            (spec->switch_count - index) * sizeof removed);
}

void spec_prune_switches(machine_spec *spec)
{
    for (int index = (int)spec->switch_count - 1; index >= 0; index--)
        remove_if_unshared(spec, index);
}
