/* Making a sampler, and sizing its buffers for a job's batches. */
#include "runtime/sampler/sampler.h"

#include "base/checked.h"
#include "runtime/sampler/kinds/kind.h"
#include "runtime/sampler/remote_draws.h"
#include "runtime/sampler/reverses.h"

perch_status sampler_create(const scheme *sampling, const store *rows, traffic *counts,
                            ledger *budget, sampler **out, perch_error *err)
{
    const perch_dataset *dataset = sampling->dataset;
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
    *self = (sampler){pool,   sampling, reader_for(rows, counts, budget), spec_room_for(budget),
                      labels, drawn};
    self->lists = self->plain_ids = self->chunk_scratch = self->edge_scratch = self->sorting[0] =
        self->sorting[1] = empty;
    *out = self;
    return PERCH_OK;
}

void sampler_destroy(sampler *self)
{
    if (!self)
        return;
    for (size_t i = 0; i < self->sampling->dataset->node_type_count; i++) {
        buffer_free(&self->labels[i].direct);
        buffer_free(&self->labels[i].hashed);
    }
    for (size_t i = 0; i < self->sampling->dataset->edge_type_count; i++)
        buffer_free(&self->drawn[i]);
    buffer_free(&self->lists);
    buffer_free(&self->plain_ids);
    buffer_free(&self->chunk_scratch);
    buffer_free(&self->edge_scratch);
    buffer_free(&self->sorting[0]);
    buffer_free(&self->sorting[1]);
    remote_draws_destroy(self->ahead);
    spec_room_free(&self->specs);
    reader_free(&self->reader);
    arena_free(&self->pool);
}

static uint64_t most_in_a_chunk(const scheme *sampling, const batch_bounds *most)
{
    uint64_t edges = 0;
    for (size_t i = 0; i < sampling->dataset->edge_type_count; i++)
        for (int32_t hop = 0; hop < most->outline.fanout.hops; hop++) {
            const uint64_t fanout = (uint64_t)MAX(fanout_of(most->outline.fanout, i, hop), 0);
            edges = MAX(edges, MIN(CHUNK_NODES * fanout, most->edges[i]));
        }
    return edges;
}

static perch_status size_buffers(const scheme *sampling, const batch_bounds *most, sampler *self,
                                 uint64_t *total, perch_error *err)
{
    const char *what = "sampling";
    uint64_t sorted = 0;
    for (size_t i = 0; i < sampling->dataset->node_type_count; i++)
        TRY(labels_plan(MEMBER_OF(self, labels[i]), most->nodes[i],
                        label_limit(sampling, &most->outline, i), total, err));
    for (size_t i = 0; i < sampling->dataset->edge_type_count; i++) {
        TRY(buffer_plan(MEMBER_OF(self, drawn[i]), size_mul(most->expansions[i], sizeof(int64_t)),
                        what, total, err));
        sorted = MAX(sorted,
                     reverses_bytes(most->edges[i], most->nodes[sampling->dataset->edges[i].to]));
    }
    for (size_t i = 0;
         sampling->job->subgraph == BIDIRECTIONAL && i < MIN(2, sampling->dataset->edge_type_count);
         i++)
        TRY(buffer_plan(MEMBER_OF(self, sorting[i]), sorted, what, total, err));
    const size_t for_an_edge = scratch_of_kinds(sampling).for_an_edge;
    if (for_an_edge)
        TRY(buffer_plan(MEMBER_OF(self, edge_scratch),
                        most_in_a_chunk(sampling, most) * for_an_edge, what, total, err));
    if (sampling->dataset->part_count > 1 && (!self || catalog_has_remote_parts(sampling->data)))
        TRY(remote_draws_plan(self, sampling, most_in_a_chunk(sampling, most), total, err));
    TRY(sampler_plan_chunk(self, sampling, total, err));
    return spec_room_plan(MEMBER_OF(self, specs), sampling, &most->outline, total, err);
}

uint64_t sampler_bytes(const scheme *sampling, const batch_bounds *most)
{
    uint64_t total = reader_bytes(sampling->data, bounds_most_rows(sampling, most));
    size_buffers(sampling, most, NULL, &total, NULL);
    return total;
}

perch_status sampler_reserve(sampler *self, const batch_bounds *most, perch_error *err)
{
    TRY(reader_reserve(&self->reader, bounds_most_rows(self->sampling, most), err));
    TRY(size_buffers(self->sampling, most, self, &(uint64_t){0}, err));
    for (size_t i = 0; i < self->sampling->dataset->node_type_count; i++)
        self->labels[i].keeps_form = true;
    return PERCH_OK;
}
