/* Checking a launch, queueing it, and handing it to the interpreter. */
#include "tests/cuda-standin/driver/context.h"
#include "tests/cuda-standin/driver/device.h"
#include "tests/cuda-standin/driver/module.h"
#include "tests/cuda-standin/driver/region.h"
#include "tests/cuda-standin/driver/stream.h"

#include <string.h>

typedef struct queued_launch {
    work base;
    CUfunction function;
    ptx_launch launch;
    unsigned char parameters[];
} queued_launch;

static CUresult run_launch(work *item, context *where)
{
    static const CUresult results[] = {
        [PTX_FINISHED] = CUDA_SUCCESS,
        [PTX_BAD_ADDRESS] = CUDA_ERROR_ILLEGAL_ADDRESS,
        [PTX_MISALIGNED] = CUDA_ERROR_MISALIGNED_ADDRESS,
        [PTX_STUCK] = CUDA_ERROR_LAUNCH_TIMEOUT,
        [PTX_FAILED] = CUDA_ERROR_LAUNCH_FAILED,
    };
    const queued_launch *self = (const queued_launch *)item;
    const context *owner;
    char message[MESSAGE_BYTES] = "a kernel's module was unloaded while its launch was queued";
    const ptx_outcome outcome =
        kernel_of(self->function, &owner) ? ptx_run(&self->launch, message) : PTX_FAILED;
    if (outcome != PTX_FINISHED)
        complain("fault on device %d: %s", where->ordinal, message);
    return results[outcome];
}

static CUresult check_shape(const ptx_launch *shape, const ptx_kernel *kernel)
{
    const uint32_t *grid = shape->grid;
    const uint32_t *block = shape->block;
    const uint64_t threads = size_mul(size_mul(block[0], block[1]), block[2]);
    if (!grid[0] || !grid[1] || !grid[2] || grid[0] > INT32_MAX ||
        MAX(grid[1], grid[2]) > MAX_GRID_HEIGHT)
        return refuse(CUDA_ERROR_INVALID_VALUE, "%s cannot have a grid of %u by %u by %u",
                      kernel->name, grid[0], grid[1], grid[2]);
    if (!threads || threads > kernel->max_threads || block[2] > MAX_BLOCK_DEPTH)
        return refuse(CUDA_ERROR_INVALID_VALUE, "%s cannot have a block of %u by %u by %u",
                      kernel->name, block[0], block[1], block[2]);
    if (shape->dynamic_shared_bytes > MAX_SHARED_BYTES - kernel->shared_bytes)
        return refuse(CUDA_ERROR_INVALID_VALUE, "%s cannot have %u more bytes of shared memory",
                      kernel->name, shape->dynamic_shared_bytes);
    return CUDA_SUCCESS;
}

static void enqueue_launch(stream *queue, CUfunction handle, ptx_launch launch, void **parameters)
{
    const ptx_kernel *kernel = launch.kernel;
    queued_launch *item = must_allocate(1, sizeof *item + kernel->parameter_bytes);
    launch.parameters = item->parameters;
    launch.seed = driver.machine.seed;
    launch.find_window = find_window;
    launch.viewer = queue->base.owner;
    *item = (queued_launch){{run_launch}, handle, launch};
    for (size_t i = 0; parameters && i < kernel->parameter_count; i++)
        memcpy(item->parameters + kernel->parameters[i].start, parameters[i],
               kernel->parameters[i].bytes);
    enqueue(queue, &item->base);
}

CUresult launch_kernel(CUfunction handle, ptx_launch shape, CUstream in, void **parameters,
                       void **extra)
{
    stream *queue;
    const context *owner;
    TRY_CUDA(find_stream(in, &queue));
    shape.kernel = kernel_of(handle, &owner);
    if (!shape.kernel)
        return refuse(CUDA_ERROR_INVALID_HANDLE, "%p is no loaded kernel", (void *)handle);
    if (owner != current_context() || owner != queue->base.owner)
        return refuse(CUDA_ERROR_INVALID_HANDLE,
                      "%s is device %d's, the stream device %d's, and the context device %d's",
                      shape.kernel->name, owner->ordinal, queue->base.owner->ordinal,
                      current_context()->ordinal);
    if (extra)
        return refuse(CUDA_ERROR_NOT_SUPPORTED, "parameters in `extra` are not modelled");
    if (shape.kernel->parameter_count)
        TRY_CUDA(need_pointer(parameters));
    TRY_CUDA(check_shape(&shape, shape.kernel));
    enqueue_launch(queue, handle, shape, parameters);
    driver.inventory.launches++;
    return CUDA_SUCCESS;
}
