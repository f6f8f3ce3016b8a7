/* What only NVIDIA's driver knows: which GPUs this process may use, their memory and NVLinks. */
#include "base/checked.h"
#include "base/symbols.h"
#include "placement/machine/notation.h"
#include "placement/machine/readers/nvml_api.h"
#include "placement/machine/readers/readers.h"

#include <dlfcn.h>

enum { MOST_LINKS_ASKED = 36 }; /* NVML refuses the numbers past a GPU's last link */

typedef struct nvml {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of a declarator */
#define DECLARE(name, parameters) int(*name) parameters;
    NVML_FUNCTIONS(DECLARE)
#undef DECLARE
} nvml;

/* A GPU that NVML lets this process see. */
typedef struct listed_gpu {
    nvml_device *device;
    short_text address;
} listed_gpu;

typedef struct listing {
    listed_gpu gpus[MAX_GPUS];
    size_t count;
} listing;

/* Returns the name of a function that the library lacks, or NULL. */
static const char *load_functions(void *library, nvml *api)
{
    const wanted_symbol functions[] = {
#define LOCATE(name, parameters) {#name, &api->name},
        NVML_FUNCTIONS(LOCATE)
#undef LOCATE
    };
    return find_symbols(library, functions, COUNT_OF(functions));
}

static bool address_of(const nvml_pci *pci, short_text *out)
{
    return memchr(pci->address, '\0', sizeof pci->address) && pci_address(pci->address, out);
}

/* A GPU that refuses its handle or its address is one that the process may not use. */
static perch_status list_gpus(const nvml *api, unsigned count, listing *list, perch_error *err)
{
    if (count > MAX_GPUS)
        return fail(err, PERCH_EFORMAT, "NVML lists %u GPUs; perch's limit is %d", count, MAX_GPUS);
    for (unsigned i = 0; i < count; i++) {
        listed_gpu *gpu = &list->gpus[list->count];
        nvml_pci pci = {0};
        if (api->nvmlDeviceGetHandleByIndex_v2(i, &gpu->device) == NVML_SUCCESS &&
            api->nvmlDeviceGetPciInfo_v3(gpu->device, &pci) == NVML_SUCCESS &&
            address_of(&pci, &gpu->address))
            list->count++;
    }
    return PERCH_OK;
}

static bool is_listed(const listing *list, const char *address)
{
    for (size_t i = 0; i < list->count; i++)
        if (same_text(list->gpus[i].address.text, address))
            return true;
    return false;
}

/* In a container, the PCI bus still shows the GPUs that were given to others. */
static perch_status drop_unlisted_gpus(machine_spec *spec, const listing *list, perch_error *err)
{
    const size_t before = spec->gpu_count;
    spec->gpu_count = 0;
    for (size_t i = 0; i < before; i++)
        if (!spec->gpus[i].nvidia || is_listed(list, spec->gpus[i].pci))
            spec->gpus[spec->gpu_count++] = spec->gpus[i];
    if (spec->gpu_count == before)
        return PERCH_OK;
    spec_prune_switches(spec);
    return spec_note(spec, "GPUs that this process may not use are left out.", err);
}

/* An idle GPU slows its link down, and the PCI bus reports that speed, not the one under load. */
static void read_pcie(const nvml *api, nvml_device *device, figure *out)
{
    static const double gigatransfers[] = {0, 2.5, 5, 8, 16, 32, 64};
    unsigned generation;
    unsigned lanes;
    if (api->nvmlDeviceGetMaxPcieLinkGeneration(device, &generation) == NVML_SUCCESS &&
        api->nvmlDeviceGetCurrPcieLinkWidth(device, &lanes) == NVML_SUCCESS &&
        generation < COUNT_OF(gigatransfers))
        *out = stated(pcie_bandwidth(gigatransfers[generation], (int)lanes));
}

static perch_status read_gpu(machine_spec *spec, const nvml *api, const listed_gpu *listed,
                             perch_error *err)
{
    const int index = spec_find_gpu(spec, listed->address.text);
    spec_gpu *gpu = index == NONE ? NULL : &spec->gpus[index];
    if (!gpu) /* as where the PCI bus is hidden */
        TRY(spec_add_gpu(spec, slot_on_node(NONE), &gpu, err));
    char *model = arena_alloc(&spec->pool, NVML_NAME_BYTES + 1, 1);
    gpu->pci = arena_text(&spec->pool, listed->address.text);
    if (!model || !gpu->pci)
        return fail_memory(err, "a GPU's name");
    if (api->nvmlDeviceGetName(listed->device, model, NVML_NAME_BYTES) == NVML_SUCCESS)
        gpu->model = model;
    nvml_memory memory;
    if (api->nvmlDeviceGetMemoryInfo(listed->device, &memory) == NVML_SUCCESS)
        gpu->bytes = stated((double)memory.total);
    read_pcie(api, listed->device, &gpu->at.pcie);
    gpu->to_fabric = gpu->to_node = (bond){0};
    return PERCH_OK;
}

static void count_lane(machine_spec *spec, const nvml *api, const listed_gpu *listed, unsigned link)
{
    const int gpu = spec_find_gpu(spec, listed->address.text);
    unsigned far_end;
    if (api->nvmlDeviceGetNvLinkRemoteDeviceType(listed->device, link, &far_end) != NVML_SUCCESS)
        far_end = NVML_FAR_END_GPU; /* its address may still tell */
    nvml_pci pci = {0};
    short_text address;
    if (far_end == NVML_FAR_END_SWITCH) {
        spec->gpus[gpu].to_fabric.lanes++;
    } else if (far_end == NVML_FAR_END_CPU) {
        spec->gpus[gpu].to_node.lanes++;
    } else if (api->nvmlDeviceGetNvLinkRemotePciInfo_v2(listed->device, link, &pci) ==
                   NVML_SUCCESS &&
               address_of(&pci, &address)) {
        const int peer = spec_find_gpu(spec, address.text);
        if (peer > gpu) /* both ends report it */
            spec->peers[gpu][peer].lanes++;
    }
}

static void read_nvlinks(machine_spec *spec, const nvml *api, const listing *list)
{
    memset(spec->peers, 0, sizeof spec->peers);
    spec->peers_stated = list->count == spec->gpu_count;
    for (const listed_gpu *gpu = list->gpus; gpu < list->gpus + list->count; gpu++)
        for (unsigned link = 0; link < MOST_LINKS_ASKED; link++) {
            unsigned active;
            if (api->nvmlDeviceGetNvLinkState(gpu->device, link, &active) == NVML_SUCCESS && active)
                count_lane(spec, api, gpu, link);
        }
}

static perch_status note_failure(machine_spec *spec, int code, perch_error *err)
{
    return spec_note(
        spec, arena_printf(&spec->pool, "NVML failed with error %d, so is not used.", code), err);
}

static perch_status query(machine_spec *spec, const nvml *api, perch_error *err)
{
    unsigned count;
    const int code = api->nvmlDeviceGetCount_v2(&count);
    if (code != NVML_SUCCESS)
        return note_failure(spec, code, err);
    listing list = {0};
    TRY(list_gpus(api, count, &list, err));
    TRY(drop_unlisted_gpus(spec, &list, err));
    for (size_t i = 0; i < list.count; i++)
        TRY(read_gpu(spec, api, &list.gpus[i], err));
    spec_sort_gpus(spec);
    read_nvlinks(spec, api, &list);
    return PERCH_OK;
}

static perch_status use_library(machine_spec *spec, void *library, perch_error *err)
{
    nvml api;
    const char *missing = load_functions(library, &api);
    if (missing)
        return spec_note(spec, arena_printf(&spec->pool, "NVML lacks %s, so is not used.", missing),
                         err);
    const int code = api.nvmlInit_v2();
    if (code != NVML_SUCCESS)
        return note_failure(spec, code, err);
    const perch_status status = query(spec, &api, err);
    api.nvmlShutdown();
    return status;
}

perch_status read_nvml(machine_spec *spec, perch_error *err)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    if (library) {
        const perch_status status = use_library(spec, library, err);
        dlclose(library);
        return status;
    }
    for (size_t i = 0; i < spec->gpu_count; i++)
        if (spec->gpus[i].nvidia)
            return spec_note(spec, "NVML is not installed; the GPUs may not be usable.", err);
    return PERCH_OK;
}
