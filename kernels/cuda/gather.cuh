/* Gathering: every row is first given an address, so that one kernel copies from all memories. */
#pragma once

#include "kernels/cuda/tiers.cuh"

/* NULL if no tier that this GPU can reach has the row. */
DEVICE const char *row_address(const locate_rows_arguments &given, int64_t id, read_counts *reads)
{
    for (uint32_t i = 0; i < given.view.tier_count; i++) {
        const gpu_tier tier = given.view.tiers[i];
        int64_t place;
        if (!tier_find(tier, id, &place))
            continue;
        const slice_item row = item_in(tier, place, TABLE_STRIPE_SHIFT);
        const char *base = given.view.slices[row.slice].columns[0];
        if (base) {
            atomicAdd(&reads->of_slice[row.slice], 1);
            return base + row.index * given.row_bytes;
        }
    }
    return nullptr;
}

KERNEL(locate_rows)
{
    __shared__ read_counts reads;
    counts_begin(&reads);
    const int64_t count = given.count_cell ? *given.count_cell : given.count;
    for (int64_t i = thread_number(); i < count; i += thread_count()) {
        const int64_t id = given.ids[i];
        const char *address = nullptr;
        if ((uint64_t)id >= (uint64_t)given.id_limit) {
            *given.fault = FAULT_NODE_ID;
        } else if (!(address = row_address(given, id, &reads))) {
            const int64_t place = add_to_cell(given.miss_count, 1);
            given.missed[place] = id;
            address = given.staged + place * given.row_bytes;
        }
        given.addresses[i] = address;
    }
    counts_end(&reads, given.reads);
}

/* Stores those units of a word, which starts `at` bytes into its row, that lie within the row. */
template <typename Word, typename Unit>
DEVICE void store_within(char *row, int64_t row_bytes, int64_t at, Word word)
{
    Unit units[sizeof(Word) / sizeof(Unit)];
    memcpy(units, &word, sizeof word);
#pragma unroll
    for (int i = 0; i < sizeof(Word) / sizeof(Unit); i++, at += sizeof(Unit))
        if ((uint64_t)at < (uint64_t)row_bytes)
            __stcs((Unit *)(row + at), units[i]);
}

/* A row's threads load aligned words, whatever its width, and a long row's start on a line. So each
 * line of a row is asked for once, which is what counts over PCIe. Several rows are loaded before
 * any is stored, to keep more loads in flight. */
template <typename Word, typename Unit> DEVICE void copy_rows(const gather_rows_arguments &given)
{
    const uint32_t lanes = 1U << given.lane_shift;
    const int64_t teams = thread_count() >> given.lane_shift;
    const int64_t reach = given.row_bytes + given.start_bytes - sizeof(Unit);
    for (int64_t first = thread_number() >> given.lane_shift; first < given.count;
         first += teams * GPU_ROWS_AT_ONCE) {
        const char *rows[GPU_ROWS_AT_ONCE];
#pragma unroll
        for (int i = 0; i < GPU_ROWS_AT_ONCE; i++)
            rows[i] =
                first + i * teams < given.count ? given.addresses[first + i * teams] : nullptr;
#pragma unroll 1
        for (int64_t step = (threadIdx.x & (lanes - 1)) * sizeof(Word); step < reach;
             step += lanes * sizeof(Word)) {
            Word words[GPU_ROWS_AT_ONCE] = {};
            int64_t at[GPU_ROWS_AT_ONCE];
#pragma unroll
            for (int i = 0; i < GPU_ROWS_AT_ONCE; i++) {
                at[i] = rows[i] ? step - ((uintptr_t)rows[i] & (given.start_bytes - 1))
                                : given.row_bytes;
                if (at[i] > -(int64_t)sizeof(Word) && at[i] < given.row_bytes)
                    words[i] = __ldg((const Word *)(rows[i] + at[i]));
            }
#pragma unroll
            for (int i = 0; i < GPU_ROWS_AT_ONCE; i++)
                store_within<Word, Unit>(given.out + (first + i * teams) * given.row_bytes,
                                         given.row_bytes, at[i], words[i]);
        }
    }
}

template <typename Unit> DEVICE void copy_rows_by(const gather_rows_arguments &given)
{
    if (given.word_bytes == GPU_WORD_BYTES)
        copy_rows<uint4, Unit>(given);
    else
        copy_rows<Unit, Unit>(given);
}

KERNEL(gather_rows)
{
    if (given.unit_bytes == GPU_WORD_BYTES)
        copy_rows<uint4, uint4>(given);
    else if (given.unit_bytes == sizeof(uint64_t))
        copy_rows_by<uint64_t>(given);
    else if (given.unit_bytes == sizeof(uint32_t))
        copy_rows_by<uint32_t>(given);
    else if (given.unit_bytes == sizeof(uint16_t))
        copy_rows_by<uint16_t>(given);
    else
        copy_rows_by<uint8_t>(given);
}
