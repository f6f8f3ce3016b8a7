#include "tests/cuda-standin/driver/context.h"

#include "tests/cuda-standin/driver/device.h"
#include "tests/cuda-standin/driver/event.h"
#include "tests/cuda-standin/driver/module.h"
#include "tests/cuda-standin/driver/region.h"
#include "tests/cuda-standin/driver/stream.h"

enum { MOST_PUSHED = 256 };

static _Thread_local struct {
    uint64_t ids[MOST_PUSHED];
    int depth;
} stack;

static context *context_with_id(uint64_t id)
{
    for (int i = 0; i < driver.device_count; i++)
        if (driver.contexts[i].id == id)
            return &driver.contexts[i];
    return NULL;
}

context *current_context(void)
{
    context *top = stack.depth ? context_with_id(stack.ids[stack.depth - 1]) : NULL;
    if (!top) /* whatever the stack holds is from before standin_reset() */
        stack.depth = 0;
    return top;
}

CUresult find_context(CUcontext handle, context **out)
{
    *out = context_with_id((uintptr_t)handle);
    if (*out && (*out)->retains)
        return CUDA_SUCCESS;
    return refuse(CUDA_ERROR_INVALID_CONTEXT, "%p is no retained context", (void *)handle);
}

CUresult context_retain(CUcontext *out, CUdevice device)
{
    TRY_CUDA(need_device(device));
    TRY_CUDA(need_pointer(out));
    context *self = &driver.contexts[device];
    if (self->retains++ == 0) {
        self->legacy = queue_create(self, true);
        driver.inventory.contexts++;
    }
    *out = as_pointer(self->id);
    return CUDA_SUCCESS;
}

/* Work that is still queued runs first, as on hardware it would have run already. */
static CUresult reset(context *self)
{
    const CUresult known = self->fault;
    run_context(self);
    const CUresult result = self->fault == known ? CUDA_SUCCESS : self->fault;
    if (result != CUDA_SUCCESS) {
        spoil_exit();
        complain_of_call("work that nothing had waited for has faulted");
    }
    driver.inventory.contexts--;
    const standin_inventory before = driver.inventory;
    drop_streams(self);
    drop_events(self);
    drop_modules(self);
    drop_regions(self);
    record_leaks(self, before);
    for (int i = 0; i < driver.device_count; i++)
        driver.contexts[i].reaches &= ~(1U << self->ordinal);
    *self = (context){.id = self->id, .ordinal = self->ordinal, .physical = self->physical};
    return result;
}

CUresult context_release(CUdevice device)
{
    TRY_CUDA(need_device(device));
    context *self = &driver.contexts[device];
    if (!self->retains)
        return refuse(CUDA_ERROR_INVALID_CONTEXT, "device %d's context is not retained", device);
    return --self->retains ? CUDA_SUCCESS : reset(self);
}

CUresult context_push(CUcontext handle)
{
    context *pushed;
    TRY_CUDA(find_context(handle, &pushed));
    if (current_context() && stack.depth == MOST_PUSHED)
        return refuse(CUDA_ERROR_OUT_OF_MEMORY, "%d pushes have had no pop", MOST_PUSHED);
    stack.ids[stack.depth++] = pushed->id;
    return CUDA_SUCCESS;
}

CUresult context_pop(CUcontext *out)
{
    const context *top = current_context();
    if (!top)
        return refuse(CUDA_ERROR_INVALID_CONTEXT, "this thread has no current context");
    stack.depth--;
    if (out)
        *out = as_pointer(top->id);
    return CUDA_SUCCESS;
}

CUresult context_get(CUcontext *out)
{
    TRY_CUDA(need_pointer(out));
    const context *top = current_context();
    *out = top ? as_pointer(top->id) : NULL;
    return CUDA_SUCCESS;
}

CUresult context_set(CUcontext handle)
{
    context *checked;
    if (handle)
        TRY_CUDA(find_context(handle, &checked));
    if (current_context())
        stack.depth--;
    return handle ? context_push(handle) : CUDA_SUCCESS;
}

CUresult context_synchronize(void)
{
    context *self = current_context();
    driver.inventory.host_waits++;
    run_context(self);
    return self->fault;
}

CUresult context_enable_peer(CUcontext peer, unsigned flags)
{
    context *self = current_context();
    context *other;
    TRY_CUDA(need_flags(flags, 0));
    TRY_CUDA(find_context(peer, &other));
    if (other == self)
        return refuse(CUDA_ERROR_INVALID_CONTEXT, "a context is not its own peer");
    if (!devices_are_linked(self->ordinal, other->ordinal))
        return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
    if (self->reaches >> other->ordinal & 1)
        return CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
    self->reaches |= 1U << other->ordinal;
    return CUDA_SUCCESS;
}
