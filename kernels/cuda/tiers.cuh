/* Finding things in a view: in this GPU's memory, its peers' and pinned memory alike. */
#pragma once

#include "kernels/cuda/threads.cuh"

DEVICE bool tier_find(gpu_tier tier, int64_t id, int64_t *place)
{
    *place = id;
    if (!tier.directory)
        return true;
    const ulonglong2 word = __ldg((const ulonglong2 *)tier.directory + (id >> 6));
    return directory_find(directory_word{word.x, (int64_t)word.y}, id, place);
}

struct slice_item {
    uint32_t slice;
    int64_t index;
};

/* Where an item of one of the tier's arrays was dealt to. */
DEVICE slice_item item_in(gpu_tier tier, int64_t index, int stripe_shift)
{
    if (tier.slice_count == 1)
        return {tier.first_slice, index};
    const uint64_t stripe = (uint64_t)index >> stripe_shift;
    const uint64_t round = stripe / tier.slice_count;
    return {tier.first_slice + (uint32_t)(stripe - round * tier.slice_count),
            (int64_t)(round << stripe_shift) + (index & ((1 << stripe_shift) - 1))};
}

/* Reads an unsigned number of 4 or 8 bytes. */
DEVICE int64_t number_at(const char *array, int64_t index, uint32_t bytes)
{
    return bytes == sizeof(uint32_t) ? __ldg((const uint32_t *)array + index)
                                     : __ldg((const int64_t *)array + index);
}
