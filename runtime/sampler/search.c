#include "runtime/sampler/search.h"

#include "base/checked.h"

/* Running totals rise fairly evenly, so a guess from the values mostly lands within a cache line.
 * Halving every few steps bounds the worst case. */
enum { GUESSES_PER_HALVING = 4 };

static inline int64_t next_probe(const search *at, bool guess)
{
    const int64_t range = at->high - at->low;
    if (!guess)
        return at->low + range / 2;
    const double share = (double)(at->key - at->below) / (double)(at->above - at->below);
    return at->low + MIN((int64_t)(share * (double)(range + 1)), range - 1);
}

/* `has_values` says that every `below` and `above` is set. */
static perch_status run_searches(sampler *self, size_t relation, size_t column, int64_t count,
                                 bool has_values, perch_error *err)
{
    search_room *room = self->searches.data;
    int64_t left = 0;
    for (int64_t i = 0; i < count; i++) {
        room->unfinished[left] = (uint16_t)i;
        left += room->searches[i].low < room->searches[i].high;
    }
    for (int step = 1; left > 0; step++) {
        const bool guess = has_values && step % (GUESSES_PER_HALVING + 1) != 0;
        for (int64_t i = 0; i < left; i++)
            room->probes[i] = next_probe(&room->searches[room->unfinished[i]], guess);
        TRY(reader_fetch(&self->reader, relation, column, room->probes, left, room->values, err));
        const int64_t probed = left;
        left = 0;
        for (int64_t i = 0; i < probed; i++) {
            search *at = &room->searches[room->unfinished[i]];
            const int64_t value = room->values[i];
            const int64_t above = -(int64_t)(value > at->key); /* a coin toss, so no branch */
            at->high = (room->probes[i] & above) | (at->high & ~above);
            at->above = (value & above) | (at->above & ~above);
            at->low = (at->low & above) | ((room->probes[i] + 1) & ~above);
            at->below = (at->below & above) | (value & ~above);
            room->unfinished[left] = room->unfinished[i];
            left += at->low < at->high;
        }
    }
    return PERCH_OK;
}

/* Cuts each list where its times pass the latest, or else reach the earliest, of its root's. */
static perch_status cut_lists(sampler *self, const chunk *work, bool at_latest, perch_error *err)
{
    search_room *room = self->searches.data;
    list_span *lists = self->lists.data;
    for (int64_t i = 0; i < work->picks.count; i++) {
        const disjoint_root *root = chunk_root(self->data, work, i);
        const bool unlimited = !at_latest && root->earliest == INT64_MIN;
        room->searches[i] =
            (search){lists[i].first, lists[i].first + (unlimited ? 0 : lists[i].length),
                     at_latest ? root->latest : root->earliest - !unlimited};
    }
    TRY(run_searches(self, work->relation, TIME_COLUMN, work->picks.count, false, err));
    for (int64_t i = 0; i < work->picks.count; i++) {
        const int64_t before = room->searches[i].low - lists[i].first;
        lists[i] = at_latest ? (list_span){lists[i].first, before}
                             : (list_span){lists[i].first + before, lists[i].length - before};
    }
    return PERCH_OK;
}

perch_status narrow_lists(sampler *self, const chunk *work, perch_error *err)
{
    search_room *room = self->searches.data;
    list_span *lists = self->lists.data;
    for (int64_t i = 0; i < work->picks.count; i++)
        room->starts[i] = lists[i].first;
    if (!self->data->relations[work->relation].times.name)
        return PERCH_OK;
    TRY(cut_lists(self, work, true, err));
    if (self->data->clock.has_window)
        TRY(cut_lists(self, work, false, err));
    for (int64_t i = 0; self->data->job.time_strategy == TIME_LAST && i < work->picks.count; i++) {
        const int64_t passed = too_old_to_draw(lists[i].length, work->picks.fanout);
        lists[i] = (list_span){lists[i].first + passed, lists[i].length - passed};
    }
    return PERCH_OK;
}

/* Writes the lists that are taken whole, and returns the number of the others. */
static int64_t take_whole_lists(search_room *room, const chunk *work, int64_t *slots)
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

static perch_status find_open_weights(sampler *self, const chunk *work, int64_t drawing,
                                      perch_error *err)
{
    search_room *room = self->searches.data;
    const list_span *lists = work->picks.lists;
    int64_t narrowed = 0;
    for (int64_t i = 0; i < drawing; i++)
        room->probes[i] = lists[room->drawing[i]].first + lists[room->drawing[i]].length - 1;
    TRY(reader_fetch(&self->reader, work->relation, WEIGHT_COLUMN, room->probes, drawing,
                     room->ends, err));
    for (int64_t i = 0; i < drawing; i++)
        if (lists[room->drawing[i]].first > room->starts[room->drawing[i]])
            room->probes[narrowed++] = lists[room->drawing[i]].first - 1;
    TRY(reader_fetch(&self->reader, work->relation, WEIGHT_COLUMN, room->probes, narrowed,
                     room->values, err));
    for (int64_t i = 0, next = 0; i < drawing; i++) {
        const bool has_earlier = lists[room->drawing[i]].first > room->starts[room->drawing[i]];
        const int64_t start = has_earlier ? room->values[next++] : 0;
        room->open[i] = (weight_span){start, room->ends[i] - start};
    }
    return PERCH_OK;
}

/* All lists take their first pick together, then their second, and so on. */
static perch_status pick_in_step(sampler *self, const chunk *work, int64_t *slots, perch_error *err)
{
    search_room *room = self->searches.data;
    const pick_job *picks = &work->picks;
    const int64_t drawing = take_whole_lists(room, work, slots);
    TRY(find_open_weights(self, work, drawing, err));
    TRY(buffer_reserve(&self->taken,
                       picks->replace ? 0 : size_mul(drawing * picks->fanout, sizeof(weight_span)),
                       "sampling", err));
    weight_span *taken = picks->replace ? NULL : self->taken.data;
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
        TRY(run_searches(self, work->relation, WEIGHT_COLUMN, drawing, true, err));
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

perch_status pick_by_weight(sampler *self, const chunk *work, int64_t *slots, perch_error *err)
{
    const search_room *room = self->searches.data;
    weighted_job job = {work->picks, .starts = room->starts};
    if (!reader_in_memory(&self->reader, work->relation, WEIGHT_COLUMN, &job.totals))
        return pick_in_step(self, work, slots, err);
    const int64_t most = MIN(work->picks.fanout, work->edge_count);
    TRY(buffer_reserve(&self->taken, (uint64_t)most * sizeof(weight_span), "sampling", err));
    job.taken = self->taken.data;
    self->data->compute->pick_weighted(&job, slots);
    return PERCH_OK;
}
