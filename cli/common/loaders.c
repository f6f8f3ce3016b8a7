#include "cli/common/loaders.h"

#include "base/checked.h"

#include <perch/group.h>

perch_status loaders_open(loader_set *out, perch_runtime *runtime, perch_loader_options options,
                          perch_error *err)
{
    *out = (loader_set){.count = 1,
                        .number = options.start_batch,
                        .left = options.batches ? options.batches : INT64_MAX};
    const bool takes_every_device = options.ranks <= 1 && perch_runtime_ranks(runtime) == 1;
    if (takes_every_device)
        for (options.ranks = 1; perch_runtime_device_at(runtime, (size_t)options.ranks);)
            options.ranks++;
    TRY(perch_loader_open(runtime, &options, &out->loaders[0], err));
    out->per_epoch = perch_loader_batches_per_epoch(out->loaders[0]);
    while (takes_every_device && out->count < MIN(options.ranks, out->per_epoch)) {
        options.rank = out->count;
        TRY(perch_loader_open(runtime, &options, &out->loaders[out->count++], err));
    }
    return PERCH_OK;
}

void loaders_close(loader_set *self)
{
    for (int32_t i = 0; i < self->count; i++)
        perch_loader_close(self->loaders[i]);
    *self = (loader_set){0};
}

perch_status loaders_next(loader_set *self, perch_batch **out, perch_error *err)
{
    *out = NULL;
    if (self->left == 0)
        return PERCH_OK;
    self->number %= self->per_epoch;
    self->left--;
    return perch_loader_next(self->loaders[self->number++ % self->count], out, err);
}

/* Adds `weight` times each number to the same member of `total`. False if memory has run out. */
static bool add_members(json_t *total, json_t *more, double weight)
{
    bool added = true;
    const char *key;
    json_t *value;
    json_object_foreach(more, key, value)
    {
        if (!json_is_object(value) && !json_is_number(value))
            continue;
        const json_t *so_far = json_object_get(total, key);
        json_t *sum = json_is_object(value) ? (so_far ? json_copy((json_t *)so_far) : json_object())
                      : json_is_integer(value)
                          ? json_integer(json_integer_value(so_far) + json_integer_value(value))
                          : json_real(json_real_value(so_far) + weight * json_real_value(value));
        added &= !json_is_object(value) || add_members(sum, value, weight);
        added &= json_object_set_new(total, key, sum) == 0;
    }
    return added;
}

static double bytes_read(const json_t *report)
{
    double bytes = 0;
    json_t *tables = json_object_get(json_object_get(report, "traffic"), "tables");
    for (void *at = json_object_iter(tables); at; at = json_object_iter_next(tables, at)) {
        json_t *table = json_object_iter_value(at);
        for (void *from = json_object_iter(table); from; from = json_object_iter_next(table, from))
            bytes += json_number_value(json_object_iter_value(from));
    }
    return bytes;
}

json_t *add_reports(const json_t *reports)
{
    json_t *total = json_object();
    json_t *weighted = json_object();
    json_t *share = json_object();
    bool added = true;
    for (size_t i = 0; i < json_array_size(reports); i++) {
        json_t *report = json_array_get(reports, i);
        added &= add_members(total, report, 1) &&
                 add_members(weighted, json_object_get(report, "share"), bytes_read(report));
    }
    added &= add_members(share, weighted, 1 / MAX(bytes_read(total), 1));
    json_decref(weighted);
    json_put(&total, "share", share);
    if (!added)
        json_decref(total);
    return added ? total : NULL;
}

perch_status loaders_report(const loader_set *self, json_t **out, perch_error *err)
{
    json_auto_t *reports = json_array();
    for (int32_t i = 0; i < self->count; i++) {
        char *text;
        json_t *report;
        TRY(perch_loader_report(self->loaders[i], &text, err));
        TRY(json_adopt(text, &report, err));
        json_push(&reports, report);
    }
    *out = reports ? add_reports(reports) : NULL;
    return *out ? PERCH_OK : fail_memory(err, "a report");
}
