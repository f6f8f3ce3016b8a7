/* How folds use a warp. A team, which is a warp or a share of one, has a span of one list's
 * columns. Its lanes first take an edge each, so that the list is read in whole lines and no edge's
 * weight is worked out twice. They then take a pack of columns each, and go through those edges in
 * order.
 */
#pragma once

#include "kernels/cuda/threads.cuh"

#include <type_traits>

template <typename Value, int COUNT> struct pack {
    Value at[COUNT];
};

#define FOR_EACH_IN_PACK(i) _Pragma("unroll") for (int i = 0; i < PACK; i++)

template <int PACK> using pack_bits = std::conditional_t<PACK == 1, uint32_t, uint4>;

/* Of a matrix that the kernel only reads. */
template <int PACK, typename Value> DEVICE pack<Value, PACK> load_pack(const Value *from)
{
    const pack_bits<PACK> bits = __ldg((const pack_bits<PACK> *)from);
    pack<Value, PACK> values;
    memcpy(&values, &bits, sizeof bits);
    return values;
}

/* A target's row is used once, and should not push the entries' rows out of the cache. */
template <int PACK, typename Value> DEVICE pack<Value, PACK> load_own(const Value *from)
{
    const pack_bits<PACK> bits = __ldcs((const pack_bits<PACK> *)from);
    pack<Value, PACK> values;
    memcpy(&values, &bits, sizeof bits);
    return values;
}

template <int PACK, typename Value> DEVICE void store_own(Value *to, pack<Value, PACK> values)
{
    pack_bits<PACK> bits;
    memcpy(&bits, &values, sizeof bits);
    __stcs((pack_bits<PACK> *)to, bits);
}

struct team {
    uint32_t lanes;
    uint32_t lane;
    uint32_t mask;

    uint32_t target;
    int64_t first; /* of the list's entries */
    int64_t end;
    int32_t span; /* for attention, the head */
    int32_t first_column;
    int32_t end_column;
};

template <typename Fold> DEVICE void for_each_span(const fold_arguments &given, Fold fold)
{
    const fold_lists &lists = given.job.lists;
    team own;
    own.lanes = 1U << given.lane_shift;
    own.lane = threadIdx.x & (own.lanes - 1);
    own.mask = UINT32_MAX >> (GPU_WARP - own.lanes) << (threadIdx.x % GPU_WARP - own.lane);
    const uint64_t items = (uint64_t)(lists.end - lists.first) * given.spans;
#pragma unroll 1
    for (uint64_t item = thread_number() >> given.lane_shift; item < items;
         item += thread_count() >> given.lane_shift) {
        const int64_t list = lists.first + (int64_t)(item / given.spans);
        const int32_t index = (int32_t)(item % given.spans);
        const int32_t start = index * given.span_width - given.columns_missing;
        own.target = target_of(&lists, list);
        own.first = lists.offsets[list];
        own.end = lists.offsets[list + 1];
        own.span = given.first_span + index;
        own.first_column = max(start, 0);
        own.end_column = min(start + given.span_width, (int32_t)given.job.width);
        fold(own);
    }
}

/* Every lane gets the same bits. */
template <typename Join> DEVICE float across_team(const team &own, float value, Join join)
{
#pragma unroll 1
    for (uint32_t distance = own.lanes / 2; distance > 0; distance /= 2)
        value = join(value, __shfl_xor_sync(own.mask, value, distance));
    return value;
}

DEVICE float team_sum(const team &own, float value)
{
    return across_team(own, value, [](float a, float b) { return a + b; });
}

template <typename Value> DEVICE Value from_lane(const team &own, Value value, uint32_t lane)
{
    return __shfl_sync(own.mask, value, lane, own.lanes);
}

DEVICE float2 from_lane(const team &own, float2 value, uint32_t lane)
{
    return {from_lane(own, value.x, lane), from_lane(own, value.y, lane)};
}

/* One lane calls `note_of(position, entry)` for each edge. Then each lane whose `column` is in the
 * span calls `use(note, fetch(where the entry's pack is in a matrix))` for every edge in turn.
 * Several are fetched before any is used, to keep more loads in flight. */
template <int AT_ONCE = GPU_ROWS_AT_ONCE, typename NoteOf, typename Fetch, typename Use>
DEVICE void walk_list(const fold_job &job, const team &own, int32_t column, NoteOf note_of,
                      Fetch fetch, Use use)
{
#pragma unroll 1
    for (int64_t first = own.first; first < own.end; first += own.lanes) {
        const uint32_t count = (uint32_t)min((int64_t)own.lanes, own.end - first);
        const uint32_t wanted = column < own.end_column ? count : 0;
        uint32_t entry = 0;
        decltype(note_of(first, entry)) note = {};
        if (own.lane < count) {
            entry = __ldg(job.lists.entries + first + own.lane);
            note = note_of(first + own.lane, entry);
        }
#pragma unroll 1
        for (uint32_t edge = 0; edge < count; edge += AT_ONCE) {
            decltype(fetch(first)) fetched[AT_ONCE] = {};
#pragma unroll
            for (int i = 0; i < AT_ONCE; i++) {
                const uint64_t row = from_lane(own, entry, edge + i);
                if (edge + i < wanted)
                    fetched[i] = fetch(row * (uint32_t)job.width + column);
            }
#pragma unroll
            for (int i = 0; i < AT_ONCE; i++) {
                const auto its_note = from_lane(own, note, edge + i);
                if (edge + i < wanted)
                    use(its_note, fetched[i]);
            }
        }
    }
}

#define FOLD_KERNEL(name, fold, blocks_at_a_time)                                                  \
    KERNEL_IN_BLOCKS(name, blocks_at_a_time)                                                       \
    {                                                                                              \
        if (given.is_wide)                                                                         \
            for_each_span(given, [&](const team &own) { fold<GPU_PACK>(given.job, own); });        \
        else                                                                                       \
            for_each_span(given, [&](const team &own) { fold<1>(given.job, own); });               \
    }
