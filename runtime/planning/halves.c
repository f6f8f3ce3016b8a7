#include "runtime/planning/halves.h"

static perch_status get_demand(void *context, size_t source, bool per_item, demand *out,
                               perch_error *err)
{
    halved_demand *self = context;
    const row_source *half = &self->work->sources[source];
    TRY(self->whole.get(self->whole.context, whole_source(self->work, source),
                        per_item || half->ids, out, err));
    if (!half->ids)
        return PERCH_OK;
    for (int64_t i = 0; !self->known[source] && i < half->items; i++)
        self->reads[source] += out->item_reads[half->ids[i]];
    self->known[source] = true;
    out->entries *= out->reads > 0 ? self->reads[source] / out->reads : 0;
    out->reads = self->reads[source];
    return PERCH_OK;
}

demand_source halve_demand(halved_demand *out, const workload *work, demand_source whole)
{
    *out = (halved_demand){work, whole};
    return (demand_source){out, get_demand};
}

static perch_status get_hotness(void *context, const char *name, size_t source, hotness *out,
                                perch_error *err)
{
    const halves *self = context;
    return self->whole.hotness(self->whole.hotness_context, name,
                               whole_source(self->expected.work, source), out, err);
}

static perch_status halve(const owner_map *index, const bool *on_host, buffer *ids, row_source *own,
                          row_source *remote, perch_error *err)
{
    if (own->rows > UINT32_MAX)
        return fail(err, PERCH_EUNSUPPORTED, "%s has more than 2^32 rows, too many for a cluster",
                    own->name);
    TRY(buffer_reserve(ids, (uint64_t)own->rows * sizeof(uint32_t), "planning a cluster", err));
    int64_t owned = 0;
    for (size_t i = 0; i < index->parts->count; i++)
        owned += on_host[i] ? index->owned[i] : 0;
    own->items = own->entries = 0;
    *remote = *own;
    uint32_t *lists[] = {ids->data, (uint32_t *)ids->data + owned};
    own->ids = lists[0];
    remote->ids = lists[1];
    remote->is_remote = true;
    for (int64_t id = 0; id < own->rows; id++) {
        const bool is_remote = !on_host[index->owners[id]];
        row_source *half = is_remote ? remote : own;
        lists[is_remote][half->items++] = (uint32_t)id;
        half->entries += own->offsets ? own->offsets[id + 1] - own->offsets[id] : 0;
    }
    return PERCH_OK;
}

perch_status halves_make(halves *out, const catalog *data, const bool *on_host, ledger *budget,
                         workload *work, perch_error *err)
{
    row_source *sources = arena_alloc(&out->pool, 2 * data->count, sizeof *sources);
    if (!sources)
        return fail_memory(err, "planning a cluster");
    out->whole = *work;
    for (size_t i = 0; i < data->count; i++) {
        sources[i] = data->sources[i];
        if (!dist_array_of(data, i))
            continue;
        out->ids[i].budget = budget;
        sources[i].whole = i;
        TRY(halve(dist_array_of(data, i)->index, on_host, &out->ids[i], &sources[i],
                  &sources[work->source_count++], err));
    }
    work->sources = sources;
    work->expected = halve_demand(&out->expected, work, out->whole.expected);
    work->hotness = get_hotness;
    work->hotness_context = out;
    return PERCH_OK;
}

void halves_free(halves *self)
{
    for (size_t i = 0; i < MAX_SOURCES; i++)
        buffer_free(&self->ids[i]);
    arena_free(&self->pool);
}
