/* Sampling in proportion to weights, whose running totals are a column of the lists. */

#include "base/checked.h"
#include "runtime/sampler/kinds/kind.h"
#include "runtime/sampler/kinds/search.h"

static bool has_weights(const scheme *sampling, const sampled_relation *edges)
{
    (void)sampling;
    return edges->weights.name;
}

/* Writes the lists that are taken whole, and returns the number of the others. */
static int64_t take_whole_lists(search_room *room, const frontier_chunk *work, int64_t *slots)
{
    const pick_job *picks = &work->picks;
    int64_t drawing = 0;
    for (int64_t i = 0, edge = 0; i < picks->count; edge += work->drawn[i++]) {
        const list_span list = picks->lists[i];
        if (list.length > 0 && !draws_whole_list(list.length, picks->fanout, picks->replace)) {
            room->first_edges[drawing] = edge;
            room->drawing[drawing++] = (uint16_t)i;
            continue;
        }
        for (int64_t k = 0; k < list.length; k++)
            slots[edge + k] = list.first + k;
    }
    return drawing;
}

static perch_status find_open_weights(const draw_tools *with, const frontier_chunk *work,
                                      int64_t drawing, perch_error *err)
{
    search_room *room = with->chunk_scratch;
    const list_span *lists = work->picks.lists;
    int64_t narrowed = 0;
    for (int64_t i = 0; i < drawing; i++)
        room->probes[i] = lists[room->drawing[i]].first + lists[room->drawing[i]].length - 1;
    TRY(reader_fetch(with->reader, work->relation, WEIGHT_COLUMN, room->probes, drawing, room->ends,
                     err));
    for (int64_t i = 0; i < drawing; i++)
        if (lists[room->drawing[i]].first > room->starts[room->drawing[i]])
            room->probes[narrowed++] = lists[room->drawing[i]].first - 1;
    TRY(reader_fetch(with->reader, work->relation, WEIGHT_COLUMN, room->probes, narrowed,
                     room->values, err));
    for (int64_t i = 0, next = 0; i < drawing; i++) {
        const bool has_earlier = lists[room->drawing[i]].first > room->starts[room->drawing[i]];
        const int64_t start = has_earlier ? room->values[next++] : 0;
        room->open[i] = (weight_span){start, room->ends[i] - start};
    }
    return PERCH_OK;
}

/* All lists take their first pick together, then their second, and so on. */
static perch_status pick_in_step(const draw_tools *with, const frontier_chunk *work, int64_t *slots,
                                 perch_error *err)
{
    search_room *room = with->chunk_scratch;
    const pick_job *picks = &work->picks;
    const int64_t drawing = take_whole_lists(room, work, slots);
    TRY(find_open_weights(with, work, drawing, err));
    TRY(buffer_reserve(with->edge_scratch,
                       picks->replace ? 0 : size_mul(drawing * picks->fanout, sizeof(weight_span)),
                       "sampling", err));
    weight_span *taken = picks->replace ? NULL : with->edge_scratch->data;
    for (int64_t i = 0; i < drawing; i++)
        room->streams[i] = mix(picks->stream, (uint64_t)picks->nodes[room->drawing[i]]);
    for (int64_t pick = 0; drawing > 0 && pick < picks->fanout; pick++) {
        for (int64_t i = 0; i < drawing; i++) {
            const list_span list = picks->lists[room->drawing[i]];
            const int64_t point = draw_weight(room->streams[i], pick, room->open[i],
                                              taken ? taken + i * picks->fanout : NULL);
            room->searches[i] = (search){list.first, list.first + list.length - 1, point,
                                         room->open[i].start, room->ends[i]};
        }
        TRY(run_searches(with, work->relation, WEIGHT_COLUMN, drawing, true, err));
        for (int64_t i = 0; i < drawing; i++) {
            const search *found = &room->searches[i];
            slots[room->first_edges[i] + pick] = found->low;
            if (taken)
                take_weight((weight_span){found->below, found->above - found->below}, pick,
                            &room->open[i], taken + i * picks->fanout);
        }
    }
    return PERCH_OK;
}

perch_status pick_by_weight(const draw_tools *with, const frontier_chunk *work, int64_t *slots,
                            perch_error *err)
{
    if (work->picks.fanout <= 0)
        return pick_uniformly(with, work, slots, err);
    const search_room *room = with->chunk_scratch;
    weighted_job job = {work->picks, .starts = room->starts};
    if (!reader_in_memory(with->reader, work->relation, WEIGHT_COLUMN, &job.totals))
        return pick_in_step(with, work, slots, err);
    const int64_t most = MIN(work->picks.fanout, work->edge_count);
    TRY(buffer_reserve(with->edge_scratch, (uint64_t)most * sizeof(weight_span), "sampling", err));
    job.taken = with->edge_scratch->data;
    with->sampling->data->compute->pick_weighted(&job, slots);
    return PERCH_OK;
}

/* Without replacement a list's picks go in turn, and so have one thread. */
void weights_on_gpu(const scheme *sampling, void *edge_scratch, draw_edges_arguments *draw)
{
    (void)sampling;
    draw->found.weighted = true;
    if (edge_scratch && draw->found.fanout > 0) {
        draw->taken = edge_scratch;
        draw->threads_per_list = 1;
    }
}

const sampling_kind weighted_kind = {
    .applies = has_weights,
    .count = count_by_fanout,
    .chunk_scratch_bytes = sizeof(search_room),
    .edge_scratch_bytes = sizeof(weight_span),
    .narrow = note_starts,
    .pick = pick_by_weight,
    .on_gpu = weights_on_gpu,
    .inclusion = uniform_inclusion, /* trial batches correct for the weights */
};
