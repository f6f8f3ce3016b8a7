/* The yardsticks for gathering on a GPU: prints the bytes per second of a plain copy of BYTES to
 * cuda:0, from pinned memory and from its own. */
#include "base/number.h"
#include "device/queue.h"
#include "kernels/cuda/launch.h"

#include <stdio.h>

enum { COPIES = 20 };

typedef struct rig {
    gpu device;
    gpu_queue queue;
    gpu_event start;
    gpu_event end;
    pinned_buffer pinned;
    buffer from;
    buffer to;
} rig;

static perch_status set_up(rig *self, uint64_t bytes, perch_error *err)
{
    gpu_survey found;
    TRY(gpu_check_build(err));
    TRY(gpu_survey_take(&found, err));
    if (found.count == 0)
        return fail(err, PERCH_EUNSUPPORTED, "CUDA finds no GPU");
    TRY(gpu_open(&self->device, &found.gpus[0], &graph_kernels, err));
    TRY(queue_open(&self->queue, &self->device, err));
    TRY(event_open(&self->start, &self->device, true, err));
    TRY(event_open(&self->end, &self->device, true, err));
    self->pinned = pinned_for(&self->device, -1, NULL);
    self->from = self->to = gpu_buffer(&self->device, false);
    TRY(pinned_plan(&self->pinned, bytes, "copying", &(uint64_t){0}, err));
    TRY(buffer_reserve(&self->from, bytes, "copying", err));
    return buffer_reserve(&self->to, bytes, "copying", err);
}

static perch_status measure(rig *self, bool pinned, uint64_t bytes, double *rate, perch_error *err)
{
    for (int i = -1; i < COPIES; i++) {
        if (i == 0)
            TRY(queue_record(self->queue, self->start, err));
        TRY(pinned ? queue_upload(self->queue, self->from.data, &self->pinned.held, 0, bytes, err)
                   : queue_copy(self->queue, &self->device, self->to.data, self->from.data, bytes,
                                err));
    }
    double seconds = 0;
    TRY(queue_record(self->queue, self->end, err));
    TRY(event_await(self->end, err));
    TRY(add_time_between(self->start, self->end, &seconds, err));
    *rate = COPIES * (double)bytes / seconds;
    return PERCH_OK;
}

static perch_status report(rig *self, uint64_t bytes, perch_error *err)
{
    double pinned;
    double own;
    TRY(set_up(self, bytes, err));
    TRY(measure(self, true, bytes, &pinned, err));
    TRY(measure(self, false, bytes, &own, err));
    printf("{\"pinned\": %.0f, \"gpu\": %.0f}\n", pinned, own);
    return PERCH_OK;
}

int main(int argc, char **argv)
{
    uint64_t bytes;
    if (argc != 2 || !parse_unsigned(argv[1], &bytes) || bytes == 0) {
        fputs("usage: gpu_copy_rate BYTES\n", stderr);
        return 2;
    }
    static rig self;
    perch_error err;
    const perch_status status = report(&self, bytes, &err);
    if (status != PERCH_OK)
        fprintf(stderr, "gpu_copy_rate: %s\n", err.message);
    queue_close(&self.queue);
    event_close(&self.start);
    event_close(&self.end);
    pinned_free(&self.pinned);
    buffer_free(&self.from);
    buffer_free(&self.to);
    gpu_close(&self.device);
    return status != PERCH_OK;
}
