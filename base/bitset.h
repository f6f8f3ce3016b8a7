/* Sets of small integers, as arrays of 64-bit words. */
#ifndef PERCH_BASE_BITSET_H
#define PERCH_BASE_BITSET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline size_t bitset_words(int64_t members)
{
    return (size_t)members / 64 + 1;
}

static inline size_t bitset_size(int64_t members)
{
    return bitset_words(members) * sizeof(uint64_t);
}

static inline bool bitset_has(const uint64_t *words, size_t member)
{
    return words[member / 64] >> member % 64 & 1;
}

static inline void bitset_put(uint64_t *words, size_t member, bool present)
{
    const uint64_t bit = UINT64_C(1) << member % 64;
    words[member / 64] = present ? words[member / 64] | bit : words[member / 64] & ~bit;
}

#endif
