#include "tests/cuda-standin/driver/event.h"

#include "tests/cuda-standin/driver/context.h"
#include "tests/cuda-standin/driver/stream.h"

typedef struct event {
    object base;
    bool timed;
    uint64_t records;
    mark latest;
    uint64_t nanoseconds; /* when the latest record ran */
} event;

typedef struct recording {
    work base;
    uint64_t event, number;
} recording;

static CUresult find_event(CUevent handle, event **out)
{
    *out = object_with_id(OBJECT_EVENT, (uintptr_t)handle);
    if (*out)
        return CUDA_SUCCESS;
    return refuse(CUDA_ERROR_INVALID_HANDLE, "%p is no live event", (void *)handle);
}

static void drop_event(event *self)
{
    object_destroy(OBJECT_EVENT, &self->base);
    driver.inventory.events--;
}

void drop_events(const context *owner)
{
    for (event *left; (left = object_owned_by(OBJECT_EVENT, owner));)
        drop_event(left);
}

CUresult event_create(CUevent *out, unsigned flags)
{
    TRY_CUDA(need_pointer(out));
    TRY_CUDA(need_flags(flags, CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING));
    event *made = object_create(OBJECT_EVENT, sizeof *made, current_context());
    made->timed = !(flags & CU_EVENT_DISABLE_TIMING);
    *out = as_pointer(made->base.id);
    driver.inventory.events++;
    driver.inventory.allocation_calls++;
    return CUDA_SUCCESS;
}

CUresult event_destroy(CUevent handle)
{
    event *self;
    TRY_CUDA(find_event(handle, &self));
    drop_event(self);
    return CUDA_SUCCESS;
}

static CUresult note_time(work *item, context *where)
{
    (void)where;
    const recording *self = (const recording *)item;
    event *recorded = object_with_id(OBJECT_EVENT, self->event);
    if (recorded && recorded->records == self->number)
        recorded->nanoseconds = worked_nanoseconds();
    return CUDA_SUCCESS;
}

CUresult event_record(CUevent handle, CUstream in)
{
    event *self;
    stream *queue;
    TRY_CUDA(find_event(handle, &self));
    TRY_CUDA(find_stream(in, &queue));
    if (self->base.owner != queue->base.owner)
        return refuse(CUDA_ERROR_INVALID_HANDLE, "the event is device %d's, the stream device %d's",
                      self->base.owner->ordinal, queue->base.owner->ordinal);
    const recording item = {{note_time}, self->base.id, ++self->records};
    self->latest = enqueue(queue, must_copy(&item, sizeof item));
    return CUDA_SUCCESS;
}

CUresult event_hold_back(CUevent handle, CUstream waiter, unsigned flags)
{
    event *self;
    stream *queue;
    TRY_CUDA(need_flags(flags, 0));
    TRY_CUDA(find_event(handle, &self));
    TRY_CUDA(find_stream(waiter, &queue));
    enqueue_wait(queue, self->latest);
    return CUDA_SUCCESS;
}

CUresult event_synchronize(CUevent handle)
{
    event *self;
    TRY_CUDA(find_event(handle, &self));
    return host_wait(self->latest, self->base.owner);
}

CUresult event_query(CUevent handle)
{
    event *self;
    TRY_CUDA(find_event(handle, &self));
    const context *owner = self->base.owner;
    return owner->fault || poll_work(self->latest) ? owner->fault : CUDA_ERROR_NOT_READY;
}

CUresult event_interval(float *milliseconds, CUevent start, CUevent end)
{
    event *first;
    event *last;
    TRY_CUDA(need_pointer(milliseconds));
    TRY_CUDA(find_event(start, &first));
    TRY_CUDA(find_event(end, &last));
    if (!first->timed || !last->timed || !first->records || !last->records ||
        first->base.owner != last->base.owner)
        return refuse(CUDA_ERROR_INVALID_HANDLE,
                      "both events must be timed, recorded, and of one context");
    TRY_CUDA(first->base.owner->fault);
    if (!is_done(first->latest) || !is_done(last->latest))
        return CUDA_ERROR_NOT_READY;
    *milliseconds = (float)((double)(int64_t)(last->nanoseconds - first->nanoseconds) / 1e6);
    return CUDA_SUCCESS;
}
