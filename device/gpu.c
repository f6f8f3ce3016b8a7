#include "device/gpu.h"

#include "base/number.h"
#include "device/driver.h"

#include <stdio.h>

void gpu_drain(const gpu *device)
{
    (void)IN_CONTEXT(device->context, NULL, cuCtxSynchronize, );
}

void gpus_drain(const gpu *devices, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (devices[i].context)
            gpu_drain(&devices[i]);
}

static const gpu *device_of(const allocator *self)
{
    return ((const gpu_allocator *)self)->device;
}

static perch_status take_memory(const allocator *self, uint64_t bytes, const char *what, void **out,
                                perch_error *err)
{
    const gpu *device = device_of(self);
    cu_address address = 0;
    TRY_AT(IN_CONTEXT(device->context, err, cuMemAlloc, &address, bytes), err,
           "cannot allocate %s for %s on cuda:%d", bytes_text(bytes).text, what, device->id.index);
    *out = pointer_to(address);
    return PERCH_OK;
}

static void give_memory_back(const allocator *self, void *data)
{
    const gpu *device = device_of(self);
    gpu_drain(device); /* cuMemFree may wait by itself, but need not */
    (void)IN_CONTEXT(device->context, NULL, cuMemFree, address_of(data));
}

static perch_status refuse_to_grow(const allocator *self, uint64_t bytes, const char *what,
                                   void **out, perch_error *err)
{
    *out = NULL;
    return fail(err, PERCH_EINVAL,
                "cannot allocate %s for %s on cuda:%d: its buffer maps another process's memory",
                bytes_text(bytes).text, what, device_of(self)->id.index);
}

static void close_mapping(const allocator *self, void *data)
{
    const gpu *device = device_of(self);
    gpu_drain(device);
    (void)IN_CONTEXT(device->context, NULL, cuIpcCloseMemHandle, address_of(data));
}

static perch_status load_kernels(gpu *device, const gpu_module *kernels, perch_error *err)
{
    TRY_AT(IN_CONTEXT(device->context, err, cuModuleLoadData, &device->module, kernels->image), err,
           "cannot load perch's kernels; the GPU or its driver may be older than perch's nvcc");
    for (size_t i = 0; i < kernels->kernel_count; i++)
        TRY(IN_CONTEXT(device->context, err, cuModuleGetFunction, &device->kernels[i],
                       device->module, kernels->kernel_names[i]));
    device->block_threads = kernels->block_threads;
    return PERCH_OK;
}

static perch_status start(gpu *device, gpu_facts *facts, const gpu_module *kernels,
                          perch_error *err)
{
    size_t free_bytes = 0;
    size_t total_bytes = 0;
    TRY(DRIVER(err, cuDeviceGet, &device->handle, facts->ordinal));
    TRY(DRIVER(err, cuDeviceGetAttribute, &device->multiprocessors, ATTRIBUTE_MULTIPROCESSORS,
               device->handle));
    TRY(DRIVER(err, cuDevicePrimaryCtxRetain, &device->context, device->handle));
    TRY(load_kernels(device, kernels, err));
    TRY(IN_CONTEXT(device->context, err, cuStreamCreate, &device->errands, STREAM_NON_BLOCKING));
    TRY(IN_CONTEXT(device->context, err, cuEventCreate, &device->probe, EVENT_UNTIMED));
    TRY(IN_CONTEXT(device->context, err, cuMemGetInfo, &free_bytes, &total_bytes));
    facts->free_bytes = free_bytes;
    return PERCH_OK;
}

perch_status gpu_open(gpu *out, gpu_facts *facts, const gpu_module *kernels, perch_error *err)
{
    out->memory = (gpu_allocator){{take_memory, give_memory_back}, out};
    out->mappings = (gpu_allocator){{refuse_to_grow, close_mapping}, out};
    out->id = (perch_device){PERCH_CUDA, facts->ordinal};
    snprintf(out->budget_name, sizeof out->budget_name, "budget.gpu of cuda:%d", facts->ordinal);
    out->budget.name = out->budget_name;
    out->growth = (ledger){.limit = UINT64_MAX, .planned = &out->budget};
    TRY_AT(start(out, facts, kernels, err), err, "cuda:%d (%s)", facts->ordinal, facts->model);
    return PERCH_OK;
}

void gpu_close(gpu *device)
{
    if (device->probe)
        (void)IN_CONTEXT(device->context, NULL, cuEventDestroy, device->probe);
    if (device->errands)
        (void)IN_CONTEXT(device->context, NULL, cuStreamDestroy, device->errands);
    if (device->module)
        (void)IN_CONTEXT(device->context, NULL, cuModuleUnload, device->module);
    if (device->context)
        cuda.cuDevicePrimaryCtxRelease(device->handle);
}

static perch_status enable_peer(const gpu *reader, const gpu *owner, perch_error *err)
{
    TRY(context_enter(reader->context, err));
    const unsigned code = cuda.cuCtxEnablePeerAccess(owner->context, 0);
    return context_leave(code == DRIVER_PEER_ALREADY_ENABLED ? DRIVER_SUCCESS : code,
                         "cuCtxEnablePeerAccess", err);
}

perch_status gpu_reach(const gpu *reader, const gpu *owner, perch_error *err)
{
    if (reader != owner)
        TRY_AT(enable_peer(reader, owner, err), err,
               "cuda:%d was refused access to the memory of cuda:%d; the policy device_replicate "
               "needs none",
               reader->id.index, owner->id.index);
    return PERCH_OK;
}

perch_status gpu_check_stream(const gpu *device, cu_stream stream, perch_error *err)
{
    perch_error cause;
    if (!stream ||
        IN_CONTEXT(device->context, &cause, cuEventRecord, device->probe, stream) == PERCH_OK)
        return PERCH_OK;
    return fail(err, PERCH_EINVAL, "the stream is not one of cuda:%d's primary context: %s",
                device->id.index, cause.message);
}

perch_status gpu_write(const gpu *device, void *to, const void *from, size_t bytes,
                       perch_error *err)
{
    if (bytes == 0)
        return PERCH_OK;
    TRY(IN_CONTEXT(device->context, err, cuMemcpyHtoDAsync, address_of(to), from, bytes,
                   device->errands));
    return IN_CONTEXT(device->context, err, cuStreamSynchronize, device->errands);
}

perch_status gpu_read(const gpu *device, cu_event after, void *to, const void *from, size_t bytes,
                      perch_error *err)
{
    if (bytes == 0)
        return PERCH_OK;
    if (after)
        TRY(IN_CONTEXT(device->context, err, cuStreamWaitEvent, device->errands, after, 0));
    TRY(IN_CONTEXT(device->context, err, cuMemcpyDtoHAsync, to, address_of(from), bytes,
                   device->errands));
    return IN_CONTEXT(device->context, err, cuStreamSynchronize, device->errands);
}
