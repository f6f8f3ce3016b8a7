#include "tests/cuda-standin/driver/stream.h"

#include "tests/cuda-standin/driver/context.h"

static stream *created_stream(CUstream handle)
{
    stream *found = object_with_id(OBJECT_STREAM, (uintptr_t)handle);
    if (found && !found->abandoned && found != found->base.owner->legacy)
        return found;
    complain_of_call("%p is no live stream", (void *)handle);
    return NULL;
}

CUresult find_stream(CUstream handle, stream **out)
{
    const bool legacy = !handle || handle == CU_STREAM_LEGACY;
    *out = legacy ? current_context()->legacy : created_stream(handle);
    return *out ? (*out)->base.owner->fault : CUDA_ERROR_INVALID_HANDLE;
}

CUresult host_wait(mark point, const context *where)
{
    driver.inventory.host_waits++;
    run_through(point);
    return where->fault;
}

/* Their work has all run, so none is abandoned. */
void drop_streams(const context *owner)
{
    queue_abandon(owner->legacy);
    for (stream *left; (left = object_owned_by(OBJECT_STREAM, owner));) {
        queue_abandon(left);
        driver.inventory.streams--;
    }
}

CUresult stream_create(CUstream *out, unsigned flags)
{
    TRY_CUDA(need_pointer(out));
    TRY_CUDA(need_flags(flags, CU_STREAM_NON_BLOCKING));
    *out = as_pointer(queue_create(current_context(), !flags)->base.id);
    driver.inventory.streams++;
    driver.inventory.allocation_calls++;
    return CUDA_SUCCESS;
}

CUresult stream_destroy(CUstream handle)
{
    stream *self = created_stream(handle);
    if (!self)
        return CUDA_ERROR_INVALID_HANDLE;
    queue_abandon(self);
    driver.inventory.streams--;
    return CUDA_SUCCESS;
}

CUresult stream_synchronize(CUstream handle)
{
    stream *self;
    TRY_CUDA(find_stream(handle, &self));
    return host_wait(queue_end(self), self->base.owner);
}

CUresult stream_query(CUstream handle)
{
    stream *self;
    TRY_CUDA(find_stream(handle, &self));
    return poll_work(queue_end(self)) ? self->base.owner->fault : CUDA_ERROR_NOT_READY;
}
