#include "runtime/producer/producer.h"

#include "base/clock.h"

#include <stdlib.h>

enum { ROOTS_WORTH_A_SWEEP = 32 };

perch_status producer_create(producer_settings settings, producer **out, perch_error *err)
{
    *out = calloc(1, sizeof **out);
    if (!*out)
        return fail_memory(err, "a sampler");
    (*out)->settings = settings;
    return PERCH_OK;
}

static void free_scratch(producer *self)
{
    gpu_worker_destroy(self->on_gpu);
    sampler_destroy(self->host);
    *self = (producer){self->settings, self->held};
}

void producer_destroy(producer *self)
{
    if (self)
        free_scratch(self);
    free(self);
}

static perch_status reserve(producer *self, const batch_bounds *most, perch_error *err)
{
    sampler *host = self->host;
    if (self->held->stages.sample_on == SAMPLE_ON_CPU)
        TRY(sampler_reserve(host, most, err));
    TRY(spec_room_plan(&host->specs, host->sampling, &most->outline, &(uint64_t){0}, err));
    if (self->held->gpus_need_help)
        TRY(reader_reserve(&host->reader, bounds_most_rows(host->sampling, most), err));
    return self->on_gpu ? gpu_worker_reserve(self->on_gpu, most, true, err) : PERCH_OK;
}

/* Where batches are sampled, and which buffers that takes, are the plan's to say. */
static perch_status make_scratch(producer *self, perch_error *err)
{
    const producer_settings *given = &self->settings;
    const store *rows = &self->held->rows;
    free_scratch(self);
    TRY(sampler_create(given->sampling, rows, given->counts, given->budget, &self->host, err));
    if (given->device) {
        const size_t index = (size_t)(given->device - rows->gpus);
        const gpu_worker_request request = {
            .target = {given->sampling, rows, given->counts, index, given->budget},
            .sample_on = self->held->stages.sample_on,
            .sampler = self->held->stages.sampler,
            .host = self->host,
        };
        TRY(gpu_worker_create(&request, &self->on_gpu, err));
    }
    return given->most ? reserve(self, given->most, err) : PERCH_OK;
}

perch_status producer_begin(producer *self, perch_error *err)
{
    self->held = snapshot_acquire(self->settings.slot);
    if (self->generation != self->held->generation)
        TRY(make_scratch(self, err));
    self->generation = self->held->generation;
    const resources *place = self->held->rows.place;
    if (place)
        self->host->reader.node = self->settings.node == CURRENT_NODE
                                      ? resources_current_node(place)
                                      : self->settings.node;
    return PERCH_OK;
}

perch_status producer_end(producer *self, perch_status status)
{
    snapshot_release(self->held);
    self->held = NULL;
    return status;
}

static perch_status make(producer *self, const root_request *request, bool with_tables,
                         perch_batch *batch, stage_seconds *spent, perch_error *err)
{
    const double began = clock_seconds();
    batch_spec spec;
    TRY(spec_make(&self->host->specs, self->host->sampling, request, &spec, err));
    if (self->on_gpu) {
        spent->sample += clock_seconds() - began;
        return gpu_worker_make(self->on_gpu, &spec, with_tables, batch, spent, err);
    }
    TRY(sampler_run(self->host, &spec, batch, err));
    const double sampled = clock_seconds();
    spent->sample += sampled - began;
    if (with_tables)
        TRY(sampler_gather(self->host, batch, err));
    spent->gather += clock_seconds() - sampled;
    return PERCH_OK;
}

perch_status producer_run(producer *self, const root_request *request, bool with_tables,
                          perch_batch *batch, stage_seconds *spent, perch_error *err)
{
    store_reader *reader = &self->host->reader;
    TRY(reader_begin_sampling(reader, err));
    const perch_status status = make(self, request, with_tables, batch, spent, err);
    /* Given roots may be a split's too, from perch_dataset_split. */
    const bool sweeps = request->split || request->count >= ROOTS_WORTH_A_SWEEP;
    return reader_end_sampling(reader, sweeps, status, err);
}
