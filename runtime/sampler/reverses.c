#include "runtime/sampler/reverses.h"

#include "base/checked.h"
#include "runtime/sampler/draw.h"

#include <stdlib.h>

typedef struct sorted_edge {
    uint32_t source;
    uint32_t is_reverse; /* so that an edge that was drawn keeps its own id */
    int64_t id;
} sorted_edge;

/* One edge type's edges and its mirror's reverses, grouped by destination. */
typedef struct grouping {
    int64_t *ends; /* of each destination's */
    sorted_edge *edges;
} grouping;

uint64_t reverses_bytes(uint64_t edges, uint64_t nodes)
{
    return size_add(size_mul(edges, sizeof(sorted_edge)), size_mul(nodes + 2, sizeof(int64_t)));
}

static const int64_t *row_of(const batch_edges *edges, bool destinations)
{
    return (const int64_t *)edges->index.data + (destinations ? edges->count : 0);
}

static perch_status group_edges(const perch_batch *batch, size_t relation, buffer *room,
                                grouping *out, perch_error *err)
{
    const sampled_relation *how = &batch->sampling->relations[relation];
    const batch_edges *const both_ways[] = {
        &batch->edges[relation], how->mirror == NO_MIRROR ? NULL : &batch->edges[how->mirror]};
    const int64_t nodes = batch->nodes[how->lists.to].count;
    TRY(buffer_reserve(
        room, reverses_bytes(both_ways[0]->count + (both_ways[1] ? both_ways[1]->count : 0), nodes),
        "sampling", err));
    int64_t *starts = memset(room->data, 0, (size_t)(nodes + 2) * sizeof *starts);
    *out = (grouping){starts, (sorted_edge *)(starts + nodes + 2)};
    for (uint32_t reverse = 0; reverse < 2 && both_ways[reverse]; reverse++)
        for (int64_t i = 0; i < both_ways[reverse]->count; i++)
            starts[row_of(both_ways[reverse], !reverse)[i] + 1]++;
    for (int64_t v = 0; v < nodes; v++)
        starts[v + 1] += starts[v];
    for (uint32_t reverse = 0; reverse < 2 && both_ways[reverse]; reverse++) {
        const batch_edges *edges = both_ways[reverse];
        for (int64_t i = 0; i < edges->count; i++)
            out->edges[starts[row_of(edges, !reverse)[i]]++] = (sorted_edge){
                (uint32_t)row_of(edges, reverse)[i], reverse,
                batch->sampling->data->edge_ids ? ((const int64_t *)edges->ids.data)[i] : 0};
    }
    return PERCH_OK;
}

static int by_source(const void *one, const void *other)
{
    const sorted_edge *a = one;
    const sorted_edge *b = other;
    if (a->source != b->source)
        return a->source < b->source ? -1 : 1;
    if (a->is_reverse != b->is_reverse)
        return a->is_reverse ? 1 : -1;
    return (a->id > b->id) - (a->id < b->id);
}

/* Keeps each pair of nodes once, and returns how many edges that leaves. */
static int64_t drop_repeats(grouping group, int64_t nodes)
{
    int64_t kept = 0;
    for (int64_t v = 0, start = 0; v < nodes; v++) {
        const int64_t first_kept = kept;
        qsort(group.edges + start, (size_t)(group.ends[v] - start), sizeof *group.edges, by_source);
        for (; start < group.ends[v]; start++)
            if (kept == first_kept || group.edges[start].source != group.edges[kept - 1].source)
                group.edges[kept++] = group.edges[start];
        group.ends[v] = kept;
    }
    return kept;
}

static perch_status write_edges(perch_batch *batch, size_t relation, grouping group,
                                perch_error *err)
{
    batch_edges *edges = &batch->edges[relation];
    const int64_t nodes = batch->nodes[batch->sampling->dataset->edges[relation].to].count;
    edges->count = drop_repeats(group, nodes);
    TRY(reserve_ids(&edges->index, 2 * edges->count, err));
    if (batch->sampling->data->edge_ids)
        TRY(reserve_ids(&edges->ids, edges->count, err));
    int64_t *index = edges->index.data;
    for (int64_t v = 0, i = 0; v < nodes; v++)
        for (; i < group.ends[v]; i++) {
            index[i] = group.edges[i].source;
            index[edges->count + i] = v;
            if (batch->sampling->data->edge_ids)
                ((int64_t *)edges->ids.data)[i] = group.edges[i].id;
        }
    return PERCH_OK;
}

/* An edge type and its mirror are both read before either is written. */
perch_status add_reverses(sampler *self, perch_batch *batch, perch_error *err)
{
    for (size_t relation = 0; relation < self->sampling->dataset->edge_type_count; relation++) {
        const int64_t mirror = self->sampling->relations[relation].mirror;
        if (mirror != NO_MIRROR && mirror < (int64_t)relation)
            continue;
        const size_t both[] = {relation, (size_t)mirror};
        const size_t count = mirror > (int64_t)relation ? 2 : 1;
        grouping groups[2];
        for (size_t i = 0; i < count; i++)
            TRY(group_edges(batch, both[i], &self->sorting[i], &groups[i], err));
        for (size_t i = 0; i < count; i++)
            TRY(write_edges(batch, both[i], groups[i], err));
    }
    return PERCH_OK;
}
