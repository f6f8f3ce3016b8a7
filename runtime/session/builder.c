#include "runtime/session/builder.h"

#include "base/clock.h"
#include "runtime/session/session.h"

#include <stdlib.h>

enum { ROOTS_WORTH_A_SWEEP = 32 };

static perch_status build(builder *self, perch_runtime *runtime, traffic *counts,
                          bool within_budget, perch_error *err)
{
    const store *rows = &runtime->rows;
    ledger *budget = within_budget ? &runtime->growth : NULL;
    TRY(sampler_create(rows, counts, budget, &self->host, err));
    if (!self->device)
        return PERCH_OK;
    const gpu_worker_request request = {
        .target = {rows, counts, (size_t)(self->device - rows->gpus), budget},
        .sample_on = runtime->stages.sample_on,
        .sampler = runtime->stages.sampler,
        .host = self->host,
    };
    return gpu_worker_create(&request, &self->on_gpu, err);
}

perch_status builder_create(perch_runtime *runtime, gpu *device, traffic *counts,
                            bool within_budget, builder **out, perch_error *err)
{
    builder *self = calloc(1, sizeof *self);
    if (!self)
        return fail_memory(err, "a sampler");
    self->device = device;
    const perch_status status = build(self, runtime, counts, within_budget, err);
    if (status == PERCH_OK)
        *out = self;
    else
        builder_destroy(self);
    return status;
}

void builder_destroy(builder *self)
{
    if (!self)
        return;
    gpu_worker_destroy(self->on_gpu);
    sampler_destroy(self->host);
    free(self);
}

perch_status builder_reserve(builder *self, const perch_runtime *runtime, const batch_bounds *most,
                             perch_error *err)
{
    sampler *host = self->host;
    if (runtime->stages.sample_on == SAMPLE_ON_CPU)
        TRY(sampler_reserve(host, most, err));
    TRY(spec_room_plan(&host->specs, host->data, &most->outline, &(uint64_t){0}, err));
    if (runtime->gpus_need_help)
        TRY(reader_reserve(&host->reader, bounds_most_rows(host->data, most), err));
    return self->on_gpu ? gpu_worker_reserve(self->on_gpu, most, true, err) : PERCH_OK;
}

static perch_status make(builder *self, const root_request *request, bool with_tables,
                         perch_batch *batch, stage_seconds *spent, perch_error *err)
{
    const double began = clock_seconds();
    batch_spec spec;
    TRY(spec_make(&self->host->specs, self->host->data, request, &spec, err));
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

perch_status builder_run(builder *self, const root_request *request, bool with_tables,
                         perch_batch *batch, stage_seconds *spent, perch_error *err)
{
    store_reader *reader = &self->host->reader;
    TRY(reader_begin_sampling(reader, err));
    const perch_status status = make(self, request, with_tables, batch, spent, err);
    /* Given roots may be a split's too, from perch_dataset_split. */
    const bool sweeps = request->split || request->count >= ROOTS_WORTH_A_SWEEP;
    return reader_end_sampling(reader, sweeps, status, err);
}
