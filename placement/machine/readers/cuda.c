/* CUDA numbers GPUs in its own way, and CUDA_VISIBLE_DEVICES hides and renumbers them, so they are
 * matched to the topology by PCI address. That one GPU may read another's memory does not make a
 * link, since it may do so slowly over PCIe; that it may not does break one. */
#include "placement/machine/notation.h"
#include "placement/machine/readers/readers.h"

#include <string.h>

static perch_status match_gpu(machine_spec *spec, const machine_spec *before,
                              const gpu_facts *facts, int *index, perch_error *err)
{
    short_text address;
    if (!pci_address(facts->pci, &address))
        return fail(err, PERCH_EDEVICE, "CUDA gives '%s' as a GPU's PCI address", facts->pci);
    spec_gpu *gpu;
    TRY(spec_add_gpu(spec, slot_on_node(NONE), &gpu, err));
    *index = spec_find_gpu(before, address.text);
    if (*index != NONE)
        *gpu = before->gpus[*index];
    else
        spec->peers_stated = false;
    gpu->pci = arena_text(&spec->pool, address.text);
    gpu->model = facts->model;
    gpu->bytes = stated((double)facts->bytes);
    return gpu->pci ? PERCH_OK : fail_memory(err, "a GPU's address");
}

static void cut_refused_links(machine_spec *spec, const gpu_survey *usable)
{
    for (size_t b = 0; b < usable->count; b++)
        for (size_t a = 0; a < b; a++) {
            const gpu_facts *one = &usable->gpus[a];
            const gpu_facts *other = &usable->gpus[b];
            if (one->peers >> other->ordinal & other->peers >> one->ordinal & 1)
                continue;
            const bool switched =
                is_linked(spec->gpus[a].to_fabric) && is_linked(spec->gpus[b].to_fabric);
            spec->peers_refused |= switched || is_linked(spec->peers[a][b]);
            spec->peers[a][b] = (bond){0};
            if (switched)
                spec->gpus[b].to_fabric = (bond){0};
        }
}

perch_status read_cuda(machine_spec *spec, const gpu_survey *usable, perch_error *err)
{
    machine_spec *before = arena_alloc(&spec->pool, 1, sizeof *before);
    if (!before)
        return fail_memory(err, "a machine");
    *before = *spec;
    int was[MAX_GPUS];
    spec->gpu_count = 0;
    memset(spec->peers, 0, sizeof spec->peers);
    for (size_t b = 0; b < usable->count; b++) {
        TRY(match_gpu(spec, before, &usable->gpus[b], &was[b], err));
        for (size_t a = 0; a < b; a++)
            if (was[a] != NONE && was[b] != NONE)
                spec->peers[a][b] = *spec_peers(before, was[a], was[b]);
    }
    cut_refused_links(spec, usable);
    spec_prune_switches(spec);
    if (spec->peers_refused)
        TRY(spec_note(spec, "CUDA refuses peer access over some links, which are left out.", err));
    if (before->gpu_count > usable->count)
        TRY(spec_note(spec, "GPUs that CUDA or the job does not use are left out.", err));
    return PERCH_OK;
}
