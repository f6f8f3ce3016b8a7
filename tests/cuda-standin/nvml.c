/* NVML's view of the modelled machine: every GPU, whatever CUDA_VISIBLE_DEVICES says. */
#include "placement/machine/readers/nvml_api.h"
#include "tests/cuda-standin/machine.h"

#include <pthread.h>
#include <stdio.h>

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of a declarator */
#define DECLARE(name, parameters) EXPORTED int name parameters;
NVML_FUNCTIONS(DECLARE)
#undef DECLARE

enum { UNINITIALIZED = 1, INVALID_ARGUMENT = 2, INSUFFICIENT_SIZE = 7, UNKNOWN = 999 };
enum { LANES_PER_LINK = 2, PCIE_GENERATION = 4, PCIE_LANES = 16, NVIDIA_VENDOR = 0x10de };

struct nvml_device {
    char unused;
};

static nvml_device devices[MOST_GPUS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int users;
/* It changes only while there is no user, so a user reads it without the lock. */
static modelled_machine machine;

int nvmlInit_v2(void)
{
    pthread_mutex_lock(&lock);
    const bool ready = users > 0 || machine_from_environment(&machine);
    users += ready;
    pthread_mutex_unlock(&lock);
    return ready ? NVML_SUCCESS : UNKNOWN;
}

int nvmlShutdown(void)
{
    pthread_mutex_lock(&lock);
    const bool was_ready = users > 0;
    users -= was_ready;
    pthread_mutex_unlock(&lock);
    return was_ready ? NVML_SUCCESS : UNINITIALIZED;
}

static int check_call(const void *answer)
{
    pthread_mutex_lock(&lock);
    const bool ready = users > 0;
    pthread_mutex_unlock(&lock);
    if (!ready)
        return UNINITIALIZED;
    return answer ? NVML_SUCCESS : INVALID_ARGUMENT;
}

static int check_device(const nvml_device *device, const void *answer)
{
    const int status = check_call(answer);
    if (status != NVML_SUCCESS)
        return status;
    const uintptr_t index = (uintptr_t)device - (uintptr_t)devices;
    return index < (uintptr_t)machine.gpu_count ? NVML_SUCCESS : INVALID_ARGUMENT;
}

static int find_far_end(const nvml_device *device, unsigned link, const void *answer, int *peer)
{
    const int status = check_device(device, answer);
    if (status != NVML_SUCCESS)
        return status;
    unsigned earlier = link / LANES_PER_LINK;
    for (*peer = 0; *peer < machine.gpu_count; ++*peer)
        if (gpus_are_linked(&machine, (int)(device - devices), *peer) && earlier-- == 0)
            return NVML_SUCCESS;
    return INVALID_ARGUMENT;
}

static int answer_with(int status, unsigned *out, unsigned value)
{
    if (status == NVML_SUCCESS)
        *out = value;
    return status;
}

static void describe_pci(int gpu, nvml_pci *pci)
{
    *pci =
        (nvml_pci){.domain = GPU_PCI_DOMAIN, .bus = gpu_pci_bus(gpu), .device_id = NVIDIA_VENDOR};
    snprintf(pci->short_address, sizeof pci->short_address, "%04X:%02X:00.0", pci->domain,
             pci->bus);
    snprintf(pci->address, sizeof pci->address, "%08X:%02X:00.0", pci->domain, pci->bus);
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    const int status = check_call(count);
    if (status == NVML_SUCCESS)
        *count = machine.gpu_count;
    return status;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, nvml_device **device)
{
    const int status = check_device(index < MOST_GPUS ? &devices[index] : NULL, device);
    if (status == NVML_SUCCESS)
        *device = &devices[index];
    return status;
}

int nvmlDeviceGetPciInfo_v3(nvml_device *device, nvml_pci *pci)
{
    const int status = check_device(device, pci);
    if (status == NVML_SUCCESS)
        describe_pci((int)(device - devices), pci);
    return status;
}

int nvmlDeviceGetName(nvml_device *device, char *name, unsigned bytes)
{
    const int status = check_device(device, name);
    if (status != NVML_SUCCESS)
        return status;
    return (unsigned)snprintf(name, bytes, GPU_NAME) < bytes ? NVML_SUCCESS : INSUFFICIENT_SIZE;
}

int nvmlDeviceGetMemoryInfo(nvml_device *device, nvml_memory *memory)
{
    const int status = check_device(device, memory);
    if (status == NVML_SUCCESS)
        *memory = (nvml_memory){.total = machine.memory_bytes, .free = machine.memory_bytes};
    return status;
}

int nvmlDeviceGetMaxPcieLinkGeneration(nvml_device *device, unsigned *generation)
{
    return answer_with(check_device(device, generation), generation, PCIE_GENERATION);
}

int nvmlDeviceGetCurrPcieLinkWidth(nvml_device *device, unsigned *lanes)
{
    return answer_with(check_device(device, lanes), lanes, PCIE_LANES);
}

int nvmlDeviceGetNvLinkState(nvml_device *device, unsigned link, unsigned *active)
{
    int peer;
    return answer_with(find_far_end(device, link, active, &peer), active, true);
}

int nvmlDeviceGetNvLinkRemotePciInfo_v2(nvml_device *device, unsigned link, nvml_pci *pci)
{
    int peer;
    const int status = find_far_end(device, link, pci, &peer);
    if (status == NVML_SUCCESS)
        describe_pci(peer, pci);
    return status;
}

int nvmlDeviceGetNvLinkRemoteDeviceType(nvml_device *device, unsigned link, unsigned *type)
{
    int peer;
    return answer_with(find_far_end(device, link, type, &peer), type, NVML_FAR_END_GPU);
}
