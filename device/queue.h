/* Queueing work on a stream, and ordering streams with events. Only event_await waits. */
#ifndef PERCH_DEVICE_QUEUE_H
#define PERCH_DEVICE_QUEUE_H

#include "device/pinned.h"

/* One of perch's streams, or one of the caller's. */
typedef struct gpu_queue {
    const gpu *device;
    cu_stream stream;
} gpu_queue;

/* Closing waits for the work in it. A zeroed queue may be closed. */
perch_status queue_open(gpu_queue *out, const gpu *device, perch_error *err);
void queue_close(gpu_queue *queue);

/* `threads` is how many could be busy at most; the kernels make do with fewer. */
perch_status queue_kernel(gpu_queue queue, size_t kernel, uint64_t threads, void *arguments,
                          perch_error *err);

/* `bytes` is a multiple of 4. */
perch_status queue_fill(gpu_queue queue, void *to, uint32_t value, size_t bytes, perch_error *err);
perch_status queue_upload(gpu_queue queue, void *to, const pin *from, size_t offset, size_t bytes,
                          perch_error *err);
perch_status queue_download(gpu_queue queue, const pin *to, size_t offset, const void *from,
                            size_t bytes, perch_error *err);

/* From the queue's GPU to any, itself included. */
perch_status queue_copy(gpu_queue queue, const gpu *receiver, void *to, const void *from,
                        size_t bytes, perch_error *err);

typedef struct gpu_event {
    const gpu *device;
    cu_event handle;
} gpu_event;

/* A zeroed event may be closed. Waiting for one that was never recorded does nothing. */
perch_status event_open(gpu_event *out, const gpu *device, bool timed, perch_error *err);
void event_close(gpu_event *event);
perch_status queue_record(gpu_queue queue, gpu_event event, perch_error *err);
perch_status queue_wait(gpu_queue queue, gpu_event event, perch_error *err);

/* Sleeps until the event has happened. */
perch_status event_await(gpu_event event, perch_error *err);

/* Adds the time between two timed events that have both happened. */
perch_status add_time_between(gpu_event start, gpu_event end, double *seconds, perch_error *err);

#endif
