#include "device/queue.h"

#include "base/checked.h"
#include "device/driver.h"

enum { BLOCKS_PER_MULTIPROCESSOR = 8 };

perch_status queue_open(gpu_queue *out, const gpu *device, perch_error *err)
{
    *out = (gpu_queue){device, NULL};
    return IN_CONTEXT(device->context, err, cuStreamCreate, &out->stream, STREAM_NON_BLOCKING);
}

void queue_close(gpu_queue *queue)
{
    if (queue->stream) {
        (void)IN_CONTEXT(queue->device->context, NULL, cuStreamSynchronize, queue->stream);
        (void)IN_CONTEXT(queue->device->context, NULL, cuStreamDestroy, queue->stream);
    }
    *queue = (gpu_queue){0};
}

perch_status queue_kernel(gpu_queue queue, size_t kernel, uint64_t threads, void *arguments,
                          perch_error *err)
{
    const gpu *device = queue.device;
    const uint64_t most = (uint64_t)device->multiprocessors * BLOCKS_PER_MULTIPROCESSOR;
    const unsigned blocks = (unsigned)MAX(1, MIN(divide_up(threads, device->block_threads), most));
    return IN_CONTEXT(device->context, err, cuLaunchKernel, device->kernels[kernel], blocks, 1, 1,
                      device->block_threads, 1, 1, 0, queue.stream, &arguments, NULL);
}

perch_status queue_fill(gpu_queue queue, void *to, uint32_t value, size_t bytes, perch_error *err)
{
    return IN_CONTEXT(queue.device->context, err, cuMemsetD32Async, address_of(to), value,
                      bytes / sizeof value, queue.stream);
}

static size_t chunk_at(size_t offset, size_t left)
{
    return MIN(left, PIN_CHUNK_BYTES - offset % PIN_CHUNK_BYTES);
}

perch_status queue_upload(gpu_queue queue, void *to, const pin *from, size_t offset, size_t bytes,
                          perch_error *err)
{
    for (size_t done = 0, chunk; done < bytes; done += chunk) {
        chunk = chunk_at(offset + done, bytes - done);
        TRY(IN_CONTEXT(queue.device->context, err, cuMemcpyHtoDAsync, address_of(to) + done,
                       from->on_host + offset + done, chunk, queue.stream));
    }
    return PERCH_OK;
}

perch_status queue_download(gpu_queue queue, const pin *to, size_t offset, const void *from,
                            size_t bytes, perch_error *err)
{
    for (size_t done = 0, chunk; done < bytes; done += chunk) {
        chunk = chunk_at(offset + done, bytes - done);
        TRY(IN_CONTEXT(queue.device->context, err, cuMemcpyDtoHAsync, to->on_host + offset + done,
                       address_of(from) + done, chunk, queue.stream));
    }
    return PERCH_OK;
}

perch_status queue_copy(gpu_queue queue, const gpu *receiver, void *to, const void *from,
                        size_t bytes, perch_error *err)
{
    if (bytes == 0)
        return PERCH_OK;
    return IN_CONTEXT(queue.device->context, err, cuMemcpyPeerAsync, address_of(to),
                      receiver->context, address_of(from), queue.device->context, bytes,
                      queue.stream);
}

perch_status event_open(gpu_event *out, const gpu *device, bool timed, perch_error *err)
{
    *out = (gpu_event){device, NULL};
    return IN_CONTEXT(device->context, err, cuEventCreate, &out->handle,
                      EVENT_BLOCKING_SYNC | (timed ? 0 : EVENT_UNTIMED));
}

void event_close(gpu_event *event)
{
    if (event->handle)
        (void)IN_CONTEXT(event->device->context, NULL, cuEventDestroy, event->handle);
    *event = (gpu_event){0};
}

perch_status queue_record(gpu_queue queue, gpu_event event, perch_error *err)
{
    return IN_CONTEXT(queue.device->context, err, cuEventRecord, event.handle, queue.stream);
}

perch_status queue_wait(gpu_queue queue, gpu_event event, perch_error *err)
{
    return IN_CONTEXT(queue.device->context, err, cuStreamWaitEvent, queue.stream, event.handle, 0);
}

perch_status event_await(gpu_event event, perch_error *err)
{
    return IN_CONTEXT(event.device->context, err, cuEventSynchronize, event.handle);
}

perch_status add_time_between(gpu_event start, gpu_event end, double *seconds, perch_error *err)
{
    float milliseconds = 0;
    TRY(IN_CONTEXT(end.device->context, err, cuEventElapsedTime, &milliseconds, start.handle,
                   end.handle));
    *seconds += milliseconds / 1e3;
    return PERCH_OK;
}
