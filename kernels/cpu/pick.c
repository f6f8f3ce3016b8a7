/* Draws for several nodes at once, one per vector lane. Floyd's method is serial within a list, but
 * lists are independent, and across lanes its tests become selects instead of branches. */
#include "kernels/cpu/tuned.h"

#include <string.h>

#if defined(__AVX512F__)
enum { LANES = 8 };
#elif defined(__AVX2__)
enum { LANES = 4 };
#else
enum { LANES = 1 };
#endif
enum { WIDEST_FANOUT = PICK_SLACK };

typedef uint64_t lanes __attribute__((vector_size(LANES * sizeof(uint64_t))));
typedef int64_t signed_lanes __attribute__((vector_size(sizeof(lanes))));

/* The end of mix(), for a position that has been added already. */
static inline lanes finish_mix(lanes bits)
{
    bits = (bits ^ (bits >> 30)) * MIX_FIRST;
    bits = (bits ^ (bits >> 27)) * MIX_SECOND;
    return bits ^ (bits >> 31);
}

/* mix_below() for bounds below 2^32, which need no product wider than a lane. */
static inline lanes below(lanes bits, lanes bound)
{
    return ((bits >> 32) * bound + ((bits & UINT32_MAX) * bound >> 32)) >> 32;
}

static inline lanes either(signed_lanes mask, lanes if_set, lanes if_clear)
{
    return ((lanes)mask & if_set) | (~(lanes)mask & if_clear);
}

SPECIALISED void draw_block(lanes streams, lanes lengths, int64_t fanout, bool replace,
                            lanes *chosen)
{
    const signed_lanes whole = (signed_lanes)lengths <= fanout;
    for (int64_t i = 0; i < fanout; i++) {
        const lanes top = replace ? lengths - 1 : lengths - (uint64_t)(fanout - i);
        streams += MIX_STEP;
        const lanes drawn = below(finish_mix(streams), top + 1);
        signed_lanes taken = {0};
        for (int64_t j = 0; !replace && j < i; j++)
            taken |= chosen[j] == drawn;
        chosen[i] =
            replace ? drawn : either(whole, (lanes){0} + (uint64_t)i, either(taken, top, drawn));
    }
}

/* Returns NULL, having written nothing, if a list is too long for below(). */
SPECIALISED int64_t *pick_block(const pick_job *job, bool replace, int64_t *out)
{
    const int64_t fanout = job->fanout;
    lanes nodes;
    lanes firsts;
    lanes lengths;
    int64_t *outs[LANES];
    int64_t any_length = 0;
    memcpy(&nodes, job->nodes, sizeof nodes);
    for (int lane = 0; lane < LANES; lane++) {
        const list_span list = job->lists[lane];
        firsts[lane] = (uint64_t)list.first;
        lengths[lane] = (uint64_t)list.length;
        any_length |= list.length;
        outs[lane] = out;
        out += replace ? (list.length ? fanout : 0) : (list.length < fanout ? list.length : fanout);
    }
    if (any_length > UINT32_MAX)
        return NULL;

    lanes chosen[WIDEST_FANOUT];
    draw_block(finish_mix(job->stream + (nodes + 1) * MIX_STEP), lengths, fanout, replace, chosen);

    /* A short list writes a full fanout too. Its surplus lands on earlier draws of the lists after
     * it, so the last draws go first, and are overwritten. */
    for (int64_t i = fanout; i-- > 0;) {
        const lanes slots = firsts + chosen[i];
        for (int lane = 0; lane < LANES; lane++)
            outs[lane][i] = (int64_t)slots[lane];
    }
    return out;
}

void TUNED(pick)(const pick_job *job, int64_t *slots)
{
    pick_job rest = *job;
    while (rest.fanout >= 0 && rest.fanout <= WIDEST_FANOUT && rest.count >= LANES) {
        int64_t *end =
            rest.replace ? pick_block(&rest, true, slots) : pick_block(&rest, false, slots);
        if (!end)
            break;
        slots = end;
        rest.nodes += LANES;
        rest.lists += LANES;
        rest.count -= LANES;
    }
    reference_kernels.pick(&rest, slots);
}
