/* The modelled machine, as the environment describes it and as CUDA and NVML each report it. */
#include "placement/machine/readers/nvml_api.h"
#include "tests/cuda-standin/tests/alone.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of a declarator */
#define DECLARE(name, parameters) int name parameters;
NVML_FUNCTIONS(DECLARE)
#undef DECLARE

static int attribute_of(CUdevice_attribute attribute, CUdevice device)
{
    int value;
    assert_cuda(cuDeviceGetAttribute(&value, attribute, device));
    return value;
}

/* Prints cuInit's error, or each device's bus and the ordinals of its peers. */
static void list_devices(void)
{
    const CUresult started = cuInit(0);
    const char *name;
    assert_cuda(cuGetErrorName(started, &name));
    int count = 0;
    if (started == CUDA_SUCCESS)
        assert_cuda(cuDeviceGetCount(&count));
    else
        fputs(name, stderr);
    for (CUdevice device = 0; device < count; device++) {
        fprintf(stderr, "%x(", attribute_of(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, device));
        for (CUdevice peer = 0; peer < count; peer++) {
            int can;
            assert_cuda(cuDeviceCanAccessPeer(&can, device, peer));
            if (can)
                fprintf(stderr, "%d", peer);
        }
        fputs(")", stderr);
    }
}

static const char *devices_with(const char *settings)
{
    return run_alone(list_devices, settings, 0);
}

TEST(the_environment_gives_gpus_and_links)
{
    assert_string_equal(devices_with(""), "1a(1)22(0)");
    assert_string_equal(devices_with("PERCH_STANDIN_GPUS=3"), "1a(12)22(02)2a(01)");
    assert_string_equal(devices_with("PERCH_STANDIN_LINKS=none"), "1a()22()");
    assert_string_equal(devices_with("PERCH_STANDIN_GPUS=4 PERCH_STANDIN_LINKS=0-3,1-2"),
                        "1a(3)22(2)2a(1)32(0)");
    assert_string_equal(devices_with("PERCH_STANDIN_GPUS=16 CUDA_VISIBLE_DEVICES=15"), "92()");
    assert_string_equal(devices_with("PERCH_STANDIN_GPUS=0"), "CUDA_ERROR_NO_DEVICE");
}

static void print_third_uuid(void)
{
    CUuuid uuid;
    assert_cuda(cuInit(0));
    assert_cuda(cuDeviceGetUuid(&uuid, 2));
    for (int i = 0; i < 16; i++)
        fprintf(stderr, "%02x%s", (unsigned char)uuid.bytes[i],
                i > 2 && i < 10 && i % 2 ? "-" : "");
}

static const char *visible(const char *list)
{
    return devices_with(
        text_of("PERCH_STANDIN_GPUS=4 PERCH_STANDIN_LINKS=0-3 CUDA_VISIBLE_DEVICES=%s", list));
}

TEST(visible_devices_are_renumbered)
{
    assert_string_equal(visible("3,1,0"), "32(2)22()1a(0)");
    assert_string_equal(visible("2,-1,0"), "2a()");
    assert_string_equal(visible("1,4,0"), "22()");
    assert_string_equal(visible(""), "CUDA_ERROR_NO_DEVICE");
    assert_string_equal(visible("none,0"), "CUDA_ERROR_NO_DEVICE");
    assert_string_equal(visible("GPU-"), "CUDA_ERROR_NO_DEVICE");
    assert_contains(visible("1,1"), "twice", "CUDA_ERROR_INVALID_DEVICE");
    const char *uuid = run_alone(print_third_uuid, "PERCH_STANDIN_GPUS=4", 0);
    assert_string_equal(visible(text_of("GPU-%s", uuid)), "2a()");
    assert_string_equal(visible(text_of("GPU-%.6s,0", uuid)), "2a()1a()");
    assert_string_equal(visible(text_of("GPU-%s0", uuid)), "CUDA_ERROR_NO_DEVICE");
}

static void fail_to_start(void)
{
    assert_int_equal(cuInit(0), CUDA_ERROR_INVALID_VALUE);
    assert_int_not_equal(nvmlInit_v2(), NVML_SUCCESS);
    assert_int_not_equal(nvmlShutdown(), NVML_SUCCESS);
}

TEST(a_bad_value_fails_the_start)
{
    static const char *const settings[][2] = {
        {"GPUS", "17"},   {"GPUS", "-1"},   {"GPUS", ""},      {"LINKS", "0-2"},
        {"LINKS", "1-1"}, {"LINKS", "0"},   {"LINKS", "0-1,"}, {"LINKS", "0-1;"},
        {"MEMORY", "0"},  {"MEMORY", "1G"}, {"MODE", "fast"},  {"SEED", "99999999999999999999"},
    };
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        const char *name = text_of("PERCH_STANDIN_%s", settings[i][0]);
        assert_contains(run_alone(fail_to_start, text_of("%s=%s", name, settings[i][1]), 0),
                        text_of("%s is \"%s\"; it must be", name, settings[i][1]));
    }
}

static void describe_device(void)
{
    use_device(1);
    char text[32];
    size_t bytes;
    assert_cuda(cuDeviceGetName(text, sizeof text, 1));
    assert_string_equal(text, "Stand-in GPU");
    assert_cuda(cuDeviceGetPCIBusId(text, 13, 1));
    assert_string_equal(text, "005D:22:00.0");
    assert_cuda(cuDeviceTotalMem(&bytes, 1));
    assert_int_equal(bytes, 16 * GIB);
    assert_int_equal(attribute_of(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 1), 2);
    assert_int_equal(attribute_of(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 1), 8);
    assert_int_equal(attribute_of(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 1), 0);

    assert_int_equal(word_at(device_bytes(bytes), bytes / 4 - 1, NULL), POISON);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    assert_true(usage.ru_maxrss * KIB < GIB);
}

TEST(a_device_has_memory_that_costs_nothing_untouched)
{
    assert_quiet(describe_device, "");
}

static void use_peers(void)
{
    CUcontext unlinked = use_device(2);
    uint32_t *pages = host_pages(2, 0);
    const CUdeviceptr pinned = pin(pages, PAGE_BYTES, PIN_FOR_ALL);
    const CUdeviceptr far = device_bytes(4);
    CUevent filled = new_event(0);
    assert_cuda(cuMemsetD32Async(far, 7, 1, NULL));
    assert_cuda(cuEventRecord(filled, NULL));
    CUcontext linked = use_device(1);
    CUcontext own = use_device(0);
    assert_cuda(cuCtxEnablePeerAccess(linked, 0));
    assert_int_equal(cuCtxEnablePeerAccess(linked, 0), CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
    assert_int_equal(cuCtxEnablePeerAccess(unlinked, 0), CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
    for (int peer = 1; peer <= 2; peer++) {
        int can;
        assert_cuda(
            cuDeviceGetP2PAttribute(&can, CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED, 0, peer));
        assert_int_equal(can, peer == 1);
    }

    const CUdeviceptr near = device_bytes(2 * PAGE_BYTES);
    assert_cuda(cuStreamWaitEvent(NULL, filled, 0));
    assert_cuda(cuMemcpyPeerAsync(near, own, far, unlinked, 4, NULL));
    assert_int_equal(word_at(near, 0, NULL), 7);

    assert_int_not_equal(pinned, (uintptr_t)pages);
    assert_int_equal(pin(pages + PAGE_WORDS, PAGE_BYTES, PIN_FOR_ALL), pinned + PAGE_BYTES);
    launch("copy_words", 1, NULL, near, pinned + 4, 2 * PAGE_WORDS - 1);
    assert_int_equal(word_at(near, PAGE_WORDS, NULL), PAGE_WORDS + 1);

    clear_rig(NULL);
    linked = use_device(1);
    use_device(0);
    assert_cuda(cuCtxEnablePeerAccess(linked, 0));
}

TEST(devices_share_memory_and_events)
{
    assert_quiet(use_peers, "PERCH_STANDIN_GPUS=3 PERCH_STANDIN_LINKS=0-1 " LAZY);
    assert_quiet(use_peers, "PERCH_STANDIN_GPUS=3 PERCH_STANDIN_LINKS=0-1 " EAGER);
}

static void print_nvml_gpu(nvml_device *device)
{
    nvml_pci pci;
    nvml_memory memory;
    char name[NVML_NAME_BYTES];
    unsigned generation;
    unsigned lanes;
    assert_int_equal(nvmlDeviceGetPciInfo_v3(device, &pci), NVML_SUCCESS);
    assert_int_equal(nvmlDeviceGetName(device, name, sizeof name), NVML_SUCCESS);
    assert_int_equal(nvmlDeviceGetMemoryInfo(device, &memory), NVML_SUCCESS);
    assert_int_equal(nvmlDeviceGetMaxPcieLinkGeneration(device, &generation), NVML_SUCCESS);
    assert_int_equal(nvmlDeviceGetCurrPcieLinkWidth(device, &lanes), NVML_SUCCESS);
    fprintf(stderr, "%s %s %llu %ux%u", pci.address, name, memory.total, generation, lanes);
    unsigned active;
    for (unsigned link = 0; nvmlDeviceGetNvLinkState(device, link, &active) == 0 && active;
         link++) {
        unsigned far_end;
        assert_int_equal(nvmlDeviceGetNvLinkRemoteDeviceType(device, link, &far_end), NVML_SUCCESS);
        assert_int_equal(far_end, NVML_FAR_END_GPU);
        assert_int_equal(nvmlDeviceGetNvLinkRemotePciInfo_v2(device, link, &pci), NVML_SUCCESS);
        fprintf(stderr, " %x", pci.bus);
    }
    fputs("\n", stderr);
}

static void list_through_nvml(void)
{
    unsigned count;
    assert_int_not_equal(nvmlDeviceGetCount_v2(&count), NVML_SUCCESS);
    assert_int_equal(nvmlInit_v2(), NVML_SUCCESS);
    nvml_device *device;
    for (unsigned i = 0; nvmlDeviceGetHandleByIndex_v2(i, &device) == NVML_SUCCESS; i++)
        print_nvml_gpu(device);
    assert_int_equal(nvmlShutdown(), NVML_SUCCESS);

    setenv("PERCH_STANDIN_GPUS", "5", 1);
    assert_int_equal(nvmlInit_v2(), NVML_SUCCESS);
    assert_int_equal(nvmlDeviceGetCount_v2(&count), NVML_SUCCESS);
    assert_int_equal(count, 5);
}

TEST(nvml_sees_every_gpu)
{
    assert_string_equal(run_alone(list_through_nvml,
                                  "PERCH_STANDIN_GPUS=3 PERCH_STANDIN_LINKS=0-2,2-1 "
                                  "PERCH_STANDIN_MEMORY=999 CUDA_VISIBLE_DEVICES=1",
                                  0),
                        "0000005D:1A:00.0 Stand-in GPU 999 4x16 2a 2a\n"
                        "0000005D:22:00.0 Stand-in GPU 999 4x16 2a 2a\n"
                        "0000005D:2A:00.0 Stand-in GPU 999 4x16 1a 1a 22 22\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_environment_gives_gpus_and_links),
        cmocka_unit_test(visible_devices_are_renumbered),
        cmocka_unit_test(a_bad_value_fails_the_start),
        cmocka_unit_test(a_device_has_memory_that_costs_nothing_untouched),
        cmocka_unit_test(devices_share_memory_and_events),
        cmocka_unit_test(nvml_sees_every_gpu),
    };
    return run_tests_in_scratch(tests);
}
