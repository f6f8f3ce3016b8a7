/* A sampler's memory. */
#include "runtime/sampler/sampler.h"

#include "base/checked.h"
#include "runtime/sampler/remote_draws.h"
#include "runtime/sampler/search.h"

perch_status sampler_create(const store *rows, traffic *counts, ledger *budget, sampler **out,
                            perch_error *err)
{
    const perch_dataset *dataset = rows->data->dataset;
    arena pool = {0};
    sampler *self = arena_alloc(&pool, 1, sizeof *self);
    label_space *labels = arena_alloc(&pool, dataset->node_type_count, sizeof *labels);
    buffer *drawn = arena_alloc(&pool, dataset->edge_type_count, sizeof *drawn);
    if (!self || !labels || !drawn) {
        arena_free(&pool);
        return fail_memory(err, "a sampler");
    }
    const buffer empty = {.budget = budget};
    for (size_t i = 0; i < dataset->node_type_count; i++)
        labels[i] = (label_space){empty, empty, {.floor = 1}, 0};
    for (size_t i = 0; i < dataset->edge_type_count; i++)
        drawn[i] = empty;
    *self = (sampler){pool,   rows->data, reader_for(rows, counts, budget), spec_room_for(budget),
                      labels, drawn};
    self->lists = self->plain_ids = self->searches = self->taken = self->sorting[0] =
        self->sorting[1] = empty;
    *out = self;
    return PERCH_OK;
}

void sampler_destroy(sampler *self)
{
    if (!self)
        return;
    for (size_t i = 0; i < self->data->dataset->node_type_count; i++) {
        buffer_free(&self->labels[i].direct);
        buffer_free(&self->labels[i].hashed);
    }
    for (size_t i = 0; i < self->data->dataset->edge_type_count; i++)
        buffer_free(&self->drawn[i]);
    buffer_free(&self->lists);
    buffer_free(&self->plain_ids);
    buffer_free(&self->searches);
    buffer_free(&self->taken);
    buffer_free(&self->sorting[0]);
    buffer_free(&self->sorting[1]);
    remote_draws_destroy(self->ahead);
    spec_room_free(&self->specs);
    reader_free(&self->reader);
    arena pool = self->pool;
    arena_free(&pool);
}

int label_hash_bits(uint64_t most)
{
    int bits = 4;
    while (bits < 48 && UINT64_C(1) << bits < size_mul(most, 2))
        bits++;
    return bits;
}

int64_t label_limit(const catalog *data, const batch_spec *spec, size_t type)
{
    if (!data->disjoint)
        return data->dataset->nodes[type].count;
    return (int64_t)MIN(size_mul((uint64_t)spec_root_count(spec), UINT64_C(1) << data->id_bits),
                        INT64_MAX / 2);
}

/* A cell per node is the fastest, unless a hash table for this request is so much smaller that it
 * stays in the cache. */
perch_status labels_plan(label_space *space, uint64_t most, int64_t all, uint64_t *total,
                         perch_error *err)
{
    const int bits = label_hash_bits(most);
    const uint64_t hashed_bytes = sizeof(hashed_label) << bits;
    const uint64_t direct_bytes = size_mul((uint64_t)all, sizeof(uint32_t));
    const bool direct =
        space && space->keeps_form ? space->direct.data != NULL : direct_bytes < 4 * hashed_bytes;
    if (!space)
        return buffer_plan(NULL, direct ? direct_bytes : hashed_bytes, NULL, total, err);
    TRY(buffer_plan(direct ? &space->direct : &space->hashed, direct ? direct_bytes : hashed_bytes,
                    "relabelling", total, err));
    space->table.direct = direct ? space->direct.data : NULL;
    space->table.hashed = space->hashed.data;
    space->table.hash_bits = bits;
    return PERCH_OK;
}

perch_status sampler_plan_chunk(sampler *self, const catalog *data, uint64_t *total,
                                perch_error *err)
{
    const char *what = "sampling";
    if (data->disjoint)
        TRY(buffer_plan(PART(self, plain_ids), CHUNK_NODES * sizeof(int64_t), what, total, err));
    if (data->job.time.text || data->job.weight.text)
        TRY(buffer_plan(PART(self, searches), sizeof(search_room), what, total, err));
    return buffer_plan(PART(self, lists), CHUNK_NODES * sizeof(list_span), what, total, err);
}

static uint64_t most_in_a_chunk(const catalog *data, const batch_bounds *most)
{
    uint64_t edges = 0;
    for (size_t i = 0; i < data->dataset->edge_type_count; i++)
        for (int32_t hop = 0; hop < most->outline.fanout.hops; hop++) {
            const uint64_t fanout = (uint64_t)MAX(fanout_of(most->outline.fanout, i, hop), 0);
            edges = MAX(edges, MIN(CHUNK_NODES * fanout, most->edges[i]));
        }
    return edges;
}

static perch_status size_buffers(const catalog *data, const batch_bounds *most, sampler *self,
                                 uint64_t *total, perch_error *err)
{
    const char *what = "sampling";
    uint64_t sorted = 0;
    for (size_t i = 0; i < data->dataset->node_type_count; i++)
        TRY(labels_plan(PART(self, labels[i]), most->nodes[i], label_limit(data, &most->outline, i),
                        total, err));
    for (size_t i = 0; i < data->dataset->edge_type_count; i++) {
        TRY(buffer_plan(PART(self, drawn[i]), size_mul(most->expansions[i], sizeof(int64_t)), what,
                        total, err));
        sorted =
            MAX(sorted, reverses_bytes(most->edges[i], most->nodes[data->dataset->edges[i].to]));
    }
    for (size_t i = 0;
         data->job.subgraph == BIDIRECTIONAL && i < MIN(2, data->dataset->edge_type_count); i++)
        TRY(buffer_plan(PART(self, sorting[i]), sorted, what, total, err));
    if (data->job.weight.text)
        TRY(buffer_plan(PART(self, taken), most_in_a_chunk(data, most) * sizeof(weight_span), what,
                        total, err));
    if (data->dataset->part_count > 1 && (!self || catalog_has_remote_parts(data)))
        TRY(remote_draws_plan(self, data, most_in_a_chunk(data, most), total, err));
    TRY(sampler_plan_chunk(self, data, total, err));
    return spec_room_plan(PART(self, specs), data, &most->outline, total, err);
}

uint64_t sampler_bytes(const catalog *data, const batch_bounds *most)
{
    uint64_t total = reader_bytes(data, bounds_most_rows(data, most));
    size_buffers(data, most, NULL, &total, NULL);
    return total;
}

perch_status sampler_reserve(sampler *self, const batch_bounds *most, perch_error *err)
{
    TRY(reader_reserve(&self->reader, bounds_most_rows(self->data, most), err));
    TRY(size_buffers(self->data, most, self, &(uint64_t){0}, err));
    for (size_t i = 0; i < self->data->dataset->node_type_count; i++)
        self->labels[i].keeps_form = true;
    return PERCH_OK;
}
