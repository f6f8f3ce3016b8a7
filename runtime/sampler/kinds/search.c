#include "runtime/sampler/kinds/search.h"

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

perch_status run_searches(const draw_tools *with, size_t relation, size_t column, int64_t count,
                          bool has_values, perch_error *err)
{
    search_room *room = with->chunk_scratch;
    int64_t left = 0;
    for (int64_t i = 0; i < count; i++) {
        room->unfinished[left] = (uint16_t)i;
        left += room->searches[i].low < room->searches[i].high;
    }
    for (int step = 1; left > 0; step++) {
        const bool guess = has_values && step % (GUESSES_PER_HALVING + 1) != 0;
        for (int64_t i = 0; i < left; i++)
            room->probes[i] = next_probe(&room->searches[room->unfinished[i]], guess);
        TRY(reader_fetch(with->reader, relation, column, room->probes, left, room->values, err));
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

perch_status note_starts(const draw_tools *with, const frontier_chunk *work, perch_error *err)
{
    (void)err;
    search_room *room = with->chunk_scratch;
    for (int64_t i = 0; i < work->picks.count; i++)
        room->starts[i] = with->lists[i].first;
    return PERCH_OK;
}
