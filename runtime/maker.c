#include "runtime/maker.h"

#include "base/clock.h"
#include "runtime/runtime.h"

#include <stdlib.h>

enum { ROOTS_WORTH_A_SWEEP = 32 };

static perch_status build(maker *self, perch_runtime *runtime, traffic *counts, bool within_budget,
                          perch_error *err)
{
    const store *rows = &runtime->rows;
    ledger *budget = within_budget ? &runtime->growth : NULL;
    TRY(sampler_create(rows, counts, budget, &self->host, err));
    if (!self->device)
        return PERCH_OK;
    const lane_request request = {
        .seat = {rows, counts, (size_t)(self->device - rows->gpus), budget},
        .sample_on = runtime->stages.sample_on,
        .sampler = runtime->stages.sampler,
        .host = self->host,
    };
    return lane_create(&request, &self->lane, err);
}

perch_status maker_create(perch_runtime *runtime, gpu *device, traffic *counts, bool within_budget,
                          maker **out, perch_error *err)
{
    maker *self = calloc(1, sizeof *self);
    if (!self)
        return fail_memory(err, "a sampler");
    self->device = device;
    const perch_status status = build(self, runtime, counts, within_budget, err);
    if (status == PERCH_OK)
        *out = self;
    else
        maker_destroy(self);
    return status;
}

void maker_destroy(maker *self)
{
    if (!self)
        return;
    lane_destroy(self->lane);
    sampler_destroy(self->host);
    free(self);
}

perch_status maker_reserve(maker *self, const perch_runtime *runtime, const batch_bounds *most,
                           perch_error *err)
{
    sampler *host = self->host;
    if (runtime->stages.sample_on == SAMPLE_ON_CPU)
        TRY(sampler_reserve(host, most, err));
    TRY(order_room_plan(&host->orders, host->data, &most->outline, &(uint64_t){0}, err));
    if (runtime->gpus_need_help)
        TRY(reader_reserve(&host->reader, bounds_most_rows(host->data, most), err));
    return self->lane ? lane_reserve(self->lane, most, true, err) : PERCH_OK;
}

static perch_status make(maker *self, const root_request *request, bool with_tables,
                         perch_batch *batch, stage_seconds *spent, perch_error *err)
{
    const double began = clock_seconds();
    sample_order order;
    TRY(order_make(&self->host->orders, self->host->data, request, &order, err));
    if (self->lane) {
        spent->sample += clock_seconds() - began;
        return lane_make(self->lane, &order, with_tables, batch, spent, err);
    }
    TRY(sampler_run(self->host, &order, batch, err));
    const double sampled = clock_seconds();
    spent->sample += sampled - began;
    if (with_tables)
        TRY(sampler_gather(self->host, batch, err));
    spent->gather += clock_seconds() - sampled;
    return PERCH_OK;
}

perch_status maker_make(maker *self, const root_request *request, bool with_tables,
                        perch_batch *batch, stage_seconds *spent, perch_error *err)
{
    store_reader *reader = &self->host->reader;
    TRY(reader_begin_sampling(reader, err));
    const perch_status status = make(self, request, with_tables, batch, spent, err);
    /* Given roots may be a split's too, from perch_dataset_split. */
    const bool sweeps = request->split || request->count >= ROOTS_WORTH_A_SWEEP;
    return reader_end_sampling(reader, sweeps, status, err);
}
