/* A few passes over one array that holds, in turn, the slots of the drawn entries and the ids found
 * there. No pass waits on memory for what it learnt just before, so all of them can prefetch. */
#include "runtime/sampler/draw.h"

#include "base/checked.h"
#include "dataset/format/check.h"

perch_status reserve_ids(buffer *room, int64_t count, perch_error *err)
{
    return buffer_reserve(room, size_mul((uint64_t)count + WRITE_SLACK, sizeof(int64_t)), "a batch",
                          err);
}

const int64_t *plain_ids(sampler *self, const frontier_chunk *work)
{
    if (!self->sampling->disjoint)
        return work->picks.nodes;
    int64_t *ids = self->plain_ids.data;
    for (int64_t i = 0; i < work->picks.count; i++)
        ids[i] = work->picks.nodes[i] & ((INT64_C(1) << self->sampling->id_bits) - 1);
    return ids;
}

static draw_tools tools_of(sampler *self)
{
    return (draw_tools){self->sampling, &self->reader, self->lists.data, self->chunk_scratch.data,
                        &self->edge_scratch};
}

/* Edges without ids of their own go by their positions in the dataset, whichever copy the lists
 * came from. So the same picks are made again from the dataset's. */
static perch_status pick_positions(sampler *self, const frontier_chunk *work, const int64_t *nodes,
                                   int64_t *out, perch_error *err)
{
    const sampling_kind *kind = self->sampling->relations[work->relation].kind;
    const draw_tools with = tools_of(self);
    reader_find_lists(&self->reader, work->relation, nodes, work->picks.count, true, with.lists);
    if (kind->count(&work->picks, work->drawn) != work->edge_count)
        return refuse_changed_offsets(err);
    return kind->pick(&with, work, out, err);
}

static perch_status fetch_edge_ids(sampler *self, const frontier_chunk *work, const int64_t *slots,
                                   int64_t *out, perch_error *err)
{
    const edge_type *lists = &self->sampling->relations[work->relation].lists;
    TRY(reader_fetch(&self->reader, work->relation, ID_COLUMN, slots, work->edge_count, out, err));
    for (int64_t i = 0; i < work->edge_count; i++)
        if ((uint64_t)out[i] >= (uint64_t)lists->id_count)
            return refuse_damaged_lists(lists, true, err);
    return PERCH_OK;
}

void drop_links(sampler *self, frontier_chunk *work, pair_set links, batch_edges *edges)
{
    const link_role role = self->sampling->relations[work->relation].role;
    const int64_t *nodes = plain_ids(self, work);
    int64_t *sources = (int64_t *)edges->index.data + edges->count;
    int64_t *ids =
        self->sampling->data->edge_ids ? (int64_t *)edges->ids.data + edges->count : NULL;
    int64_t kept = 0;
    for (int64_t i = 0, edge = 0; i < work->picks.count; i++) {
        const int64_t before = kept;
        for (const int64_t end = edge + work->drawn[i]; edge < end; edge++) {
            sources[kept] = sources[edge];
            if (ids)
                ids[kept] = ids[edge];
            kept += !*pair_cell(links, pair_print(role, sources[edge], nodes[i]));
        }
        work->drawn[i] = kept - before;
    }
    work->edge_count = kept;
}

bool name_by_roots(const scheme *sampling, const frontier_chunk *work, batch_edges *edges)
{
    int64_t *sources = (int64_t *)edges->index.data + edges->count;
    const uint64_t limit =
        (uint64_t)sampling->dataset->nodes[sampling->dataset->edges[work->relation].from].count;
    bool fine = true;
    for (int64_t i = 0; i < work->picks.count; i++) {
        const int64_t root = work->picks.nodes[i] >> sampling->id_bits << sampling->id_bits;
        for (const int64_t *end = sources + work->drawn[i]; sources < end; sources++) {
            fine &= (uint64_t)*sources < limit;
            *sources |= root;
        }
    }
    return fine;
}

perch_status draw_lists(sampler *self, frontier_chunk *work, batch_edges *edges, perch_error *err)
{
    const catalog *data = self->sampling->data;
    const sampling_kind *kind = self->sampling->relations[work->relation].kind;
    const draw_tools with = tools_of(self);
    const int64_t *nodes = plain_ids(self, work);
    reader_find_lists(&self->reader, work->relation, nodes, work->picks.count, false, with.lists);
    if (kind->narrow)
        TRY(kind->narrow(&with, work, err));
    const int64_t count = work->edge_count = kind->count(&work->picks, work->drawn);

    TRY(reserve_ids(&edges->index, edges->count + count, err));
    int64_t *slots = (int64_t *)edges->index.data + edges->count;
    TRY(kind->pick(&with, work, slots, err));
    if (data->edge_ids) {
        TRY(reserve_ids(&edges->ids, edges->count + count, err));
        int64_t *ids = (int64_t *)edges->ids.data + edges->count;
        TRY(catalog_needs_origins(data, work->relation)
                ? pick_positions(self, work, nodes, ids, err)
                : fetch_edge_ids(self, work, slots, ids, err));
    }
    return reader_fetch(&self->reader, work->relation, SOURCE_COLUMN, slots, count, slots, err);
}
