#include "tests/cuda-standin/tests/rig.h"

#include <stdlib.h>

extern const unsigned char test_kernels[];

enum { MOST_DEVICES = 16, MOST_HELD = 1024 };

/* One of its handles is set. */
typedef struct held {
    CUcontext context;
    CUdeviceptr allocation;
    void *pages, *pinned;
    CUstream stream;
    CUevent event;
    CUmodule module;
} held;

static struct {
    CUcontext contexts[MOST_DEVICES];
    CUmodule kernels[MOST_DEVICES];
    int current;
    held things[MOST_HELD];
    size_t count;
} rig;

static held *hold(void)
{
    assert_true(rig.count < MOST_HELD);
    rig.things[rig.count] = (held){.context = rig.contexts[rig.current]};
    return &rig.things[rig.count++];
}

CUcontext use_device(int ordinal)
{
    if (!rig.contexts[ordinal]) {
        CUdevice device;
        assert_cuda(cuInit(0));
        assert_cuda(cuDeviceGet(&device, ordinal));
        assert_cuda(cuDevicePrimaryCtxRetain(&rig.contexts[ordinal], device));
    }
    assert_cuda(cuCtxSetCurrent(rig.contexts[ordinal]));
    rig.current = ordinal;
    return rig.contexts[ordinal];
}

/* Results are ignored because a test may have made a fault. The inventory at exit finds any leak.
 */
static void let_go(const held *thing)
{
    cuCtxSetCurrent(thing->context);
    if (thing->allocation)
        cuMemFree(thing->allocation);
    if (thing->pinned)
        cuMemHostUnregister(thing->pinned);
    if (thing->stream)
        cuStreamDestroy(thing->stream);
    if (thing->event)
        cuEventDestroy(thing->event);
    if (thing->module)
        cuModuleUnload(thing->module);
    free(thing->pages);
}

int clear_rig(void **state)
{
    (void)state;
    for (int i = 0; i < MOST_DEVICES; i++)
        if (rig.contexts[i]) {
            use_device(i);
            cuCtxSynchronize();
        }
    while (rig.count)
        let_go(&rig.things[--rig.count]);
    for (int i = 0; i < MOST_DEVICES; i++)
        if (rig.contexts[i]) {
            assert_cuda(cuCtxSetCurrent(NULL));
            assert_cuda(cuDevicePrimaryCtxRelease(i));
        }
    memset(&rig, 0, sizeof rig);
    return 0;
}

CUdeviceptr device_bytes(size_t bytes)
{
    held *thing = hold();
    assert_cuda(cuMemAlloc(&thing->allocation, bytes));
    return thing->allocation;
}

CUdeviceptr counting_page(uint32_t first)
{
    const CUdeviceptr page = device_bytes(PAGE_BYTES);
    assert_cuda(cuMemcpyHtoD(page, host_pages(1, first), PAGE_BYTES));
    assert_cuda(cuStreamSynchronize(NULL));
    return page;
}

uint32_t *host_pages(size_t count, uint32_t first)
{
    uint32_t *words = aligned_alloc(PAGE_BYTES, count * PAGE_BYTES);
    if (!words)
        abort();
    for (uint32_t i = 0; i < count * PAGE_WORDS; i++)
        words[i] = first + i;
    hold()->pages = words;
    return words;
}

CUdeviceptr pin(void *host, size_t bytes, unsigned flags)
{
    CUdeviceptr address = 0;
    assert_cuda(cuMemHostRegister(host, bytes, flags));
    hold()->pinned = host;
    if (flags & CU_MEMHOSTREGISTER_DEVICEMAP)
        assert_cuda(cuMemHostGetDevicePointer(&address, host, 0));
    return address;
}

CUstream new_stream(unsigned flags)
{
    held *thing = hold();
    assert_cuda(cuStreamCreate(&thing->stream, flags));
    return thing->stream;
}

CUevent new_event(unsigned flags)
{
    held *thing = hold();
    assert_cuda(cuEventCreate(&thing->event, flags));
    return thing->event;
}

CUmodule load_module(const void *image)
{
    held *thing = hold();
    assert_cuda(cuModuleLoadData(&thing->module, image));
    return thing->module;
}

CUfunction kernel_in(CUmodule module, const char *name)
{
    CUfunction kernel;
    assert_cuda(cuModuleGetFunction(&kernel, module, name));
    return kernel;
}

CUfunction test_kernel(const char *name)
{
    if (!rig.kernels[rig.current])
        rig.kernels[rig.current] = load_module(test_kernels);
    return kernel_in(rig.kernels[rig.current], name);
}

CUresult try_launch(CUfunction kernel, unsigned blocks, CUstream stream, CUdeviceptr out,
                    CUdeviceptr in, uint32_t number)
{
    void *parameters[] = {&out, &in, &number};
    return cuLaunchKernel(kernel, blocks, 1, 1, BLOCK, 1, 1, 0, stream, parameters, NULL);
}

void launch(const char *name, unsigned blocks, CUstream stream, CUdeviceptr out, CUdeviceptr in,
            uint32_t number)
{
    assert_cuda(try_launch(test_kernel(name), blocks, stream, out, in, number));
}

uint32_t word_at(CUdeviceptr address, size_t index, CUstream stream)
{
    uint32_t word;
    assert_cuda(cuMemcpyDtoHAsync(&word, address + index * sizeof word, sizeof word, stream));
    assert_cuda(cuStreamSynchronize(stream));
    return word;
}
