/* The little of NVML's binary interface that perch uses, so that building needs no NVIDIA header.
 */
#ifndef PERCH_PLACEMENT_MACHINE_READERS_NVML_API_H
#define PERCH_PLACEMENT_MACHINE_READERS_NVML_API_H

enum { NVML_SUCCESS = 0 };
enum { NVML_NAME_BYTES = 96 };
enum { NVML_FAR_END_GPU = 0, NVML_FAR_END_CPU = 1, NVML_FAR_END_SWITCH = 2 };

typedef struct nvml_device nvml_device;

typedef struct nvml_pci {
    char short_address[16];
    unsigned domain;
    unsigned bus;
    unsigned device;
    unsigned device_id;
    unsigned subsystem_id;
    char address[32];
} nvml_pci;

typedef struct nvml_memory {
    unsigned long long total;
    unsigned long long free;
    unsigned long long used;
} nvml_memory;

/* Each function's name and parameters. All return NVML_SUCCESS or the number of an error. */
#define NVML_FUNCTIONS(X)                                                                          \
    X(nvmlInit_v2, (void))                                                                         \
    X(nvmlShutdown, (void))                                                                        \
    X(nvmlDeviceGetCount_v2, (unsigned *count))                                                    \
    X(nvmlDeviceGetHandleByIndex_v2, (unsigned index, nvml_device **device))                       \
    X(nvmlDeviceGetPciInfo_v3, (nvml_device * device, nvml_pci * pci))                             \
    X(nvmlDeviceGetName, (nvml_device * device, char *name, unsigned bytes))                       \
    X(nvmlDeviceGetMemoryInfo, (nvml_device * device, nvml_memory * memory))                       \
    X(nvmlDeviceGetMaxPcieLinkGeneration, (nvml_device * device, unsigned *generation))            \
    X(nvmlDeviceGetCurrPcieLinkWidth, (nvml_device * device, unsigned *lanes))                     \
    X(nvmlDeviceGetNvLinkState, (nvml_device * device, unsigned link, unsigned *active))           \
    X(nvmlDeviceGetNvLinkRemotePciInfo_v2, (nvml_device * device, unsigned link, nvml_pci *pci))   \
    X(nvmlDeviceGetNvLinkRemoteDeviceType, (nvml_device * device, unsigned link, unsigned *type))

#endif
