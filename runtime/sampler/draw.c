/* A few passes over one array that holds, in turn, the slots of the drawn entries and the ids found
 * there. No pass waits on memory for what it learnt just before, so all of them can prefetch. */
#include "runtime/sampler/draw.h"

#include "base/checked.h"
#include "dataset/format/check.h"
#include "kernels/draw.h"
#include "runtime/sampler/remote_draws.h"
#include "runtime/sampler/search.h"

perch_status reserve_ids(buffer *room, int64_t count, perch_error *err)
{
    return buffer_reserve(room, size_mul((uint64_t)count + WRITE_SLACK, sizeof(int64_t)), "a batch",
                          err);
}

const int64_t *plain_ids(sampler *self, const chunk *work)
{
    if (!self->data->disjoint)
        return work->picks.nodes;
    int64_t *ids = self->plain_ids.data;
    for (int64_t i = 0; i < work->picks.count; i++)
        ids[i] = work->picks.nodes[i] & ((INT64_C(1) << self->data->id_bits) - 1);
    return ids;
}

static perch_status find_edge_ids(sampler *self, const chunk *work, const int64_t *nodes,
                                  const int64_t *slots, int64_t *out, perch_error *err)
{
    const edge_type *lists = &self->data->relations[work->relation].lists;
    /* Without ids of their own, they are positions in the dataset, whichever copy the lists came
     * from. */
    if (catalog_needs_origins(self->data, work->relation)) {
        reader_find_lists(&self->reader, work->relation, nodes, work->picks.count, true,
                          self->lists.data);
        const pick_job *picks = &work->picks;
        for (int64_t i = 0; i < picks->count; i++)
            if (draw_count(picks->lists[i].length, picks->fanout, picks->replace) != work->drawn[i])
                return refuse_changed_offsets(err);
        self->data->compute->pick(picks, out);
        return PERCH_OK;
    }
    TRY(reader_fetch(&self->reader, work->relation, ID_COLUMN, slots, work->edge_count, out, err));
    for (int64_t i = 0; i < work->edge_count; i++)
        if ((uint64_t)out[i] >= (uint64_t)lists->id_count)
            return refuse_damaged_lists(lists, true, err);
    return PERCH_OK;
}

/* `ids` may be NULL. */
static void drop_links(chunk *work, link_role role, const int64_t *nodes, int64_t *sources,
                       int64_t *ids)
{
    int64_t kept = 0;
    for (int64_t i = 0, edge = 0; i < work->picks.count; i++) {
        const int64_t before = kept;
        for (const int64_t end = edge + work->drawn[i]; edge < end; edge++) {
            sources[kept] = sources[edge];
            if (ids)
                ids[kept] = ids[edge];
            kept += !*pair_cell(work->spec->excluded, pair_print(role, sources[edge], nodes[i]));
        }
        work->drawn[i] = kept - before;
    }
    work->edge_count = kept;
}

/* Gives each source its destination's root. False if one is not a node. */
static bool name_by_roots(const catalog *data, const chunk *work, int64_t *sources)
{
    const uint64_t limit =
        (uint64_t)data->dataset->nodes[data->dataset->edges[work->relation].from].count;
    bool fine = true;
    for (int64_t i = 0; i < work->picks.count; i++) {
        const int64_t root = work->picks.nodes[i] >> data->id_bits << data->id_bits;
        for (const int64_t *end = sources + work->drawn[i]; sources < end; sources++) {
            fine &= (uint64_t)*sources < limit;
            *sources |= root;
        }
    }
    return fine;
}

perch_status draw_lists(sampler *self, chunk *work, batch_edges *edges, perch_error *err)
{
    const catalog *data = self->data;
    const sampled_relation *how = &data->relations[work->relation];
    const pick_job *picks = &work->picks;
    const int64_t *nodes = plain_ids(self, work);
    reader_find_lists(&self->reader, work->relation, nodes, picks->count, false, self->lists.data);
    if (how->times.name || how->weights.name)
        TRY(narrow_lists(self, work, err));
    int64_t count = 0;
    for (int64_t i = 0; i < picks->count; i++)
        count += work->drawn[i] = draw_count(picks->lists[i].length, picks->fanout, picks->replace);
    work->edge_count = count;

    TRY(reserve_ids(&edges->index, edges->count + count, err));
    int64_t *slots = (int64_t *)edges->index.data + edges->count;
    if (how->weights.name && picks->fanout > 0)
        TRY(pick_by_weight(self, work, slots, err));
    else
        data->compute->pick(picks, slots);
    if (data->edge_ids) {
        TRY(reserve_ids(&edges->ids, edges->count + count, err));
        TRY(find_edge_ids(self, work, nodes, slots, (int64_t *)edges->ids.data + edges->count,
                          err));
    }
    return reader_fetch(&self->reader, work->relation, SOURCE_COLUMN, slots, count, slots, err);
}

perch_status draw_chunk(sampler *self, chunk *work, batch_edges *edges, perch_error *err)
{
    const catalog *data = self->data;
    const sampled_relation *how = &data->relations[work->relation];
    TRY((reader_may_ask(&self->reader, work->relation) ? remote_draw : draw_lists)(self, work,
                                                                                   edges, err));
    int64_t *sources = (int64_t *)edges->index.data + edges->count;
    if (work->has_roots && work->spec->excluded.cells && how->role != NOT_LINKS)
        drop_links(work, how->role, plain_ids(self, work), sources,
                   data->edge_ids ? (int64_t *)edges->ids.data + edges->count : NULL);
    if (data->disjoint && !name_by_roots(data, work, sources))
        return refuse_damaged_lists(&how->lists, false, err);
    return PERCH_OK;
}
