/* Counter-based random bits: a value is a pure function of a stream and a position in it, so it
 * does not matter who computes it, or when. Valid as C and as CUDA. */
#ifndef PERCH_BASE_MIX_H
#define PERCH_BASE_MIX_H

#include <stdint.h>

#ifdef __CUDACC__
#define PORTABLE static __host__ __device__ __forceinline__
#else
#define PORTABLE static inline
#endif

/* The step and the finaliser of SplitMix64 (Steele, Lea and Flood, 2014). */
#define MIX_STEP UINT64_C(0x9e3779b97f4a7c15)
#define MIX_FIRST UINT64_C(0xbf58476d1ce4e5b9)
#define MIX_SECOND UINT64_C(0x94d049bb133111eb)

/* The bits at `position` of `stream`. They also serve as a stream, which is how keys nest. */
PORTABLE uint64_t mix(uint64_t stream, uint64_t position)
{
    uint64_t bits = stream + (position + 1) * MIX_STEP;
    bits = (bits ^ (bits >> 30)) * MIX_FIRST;
    bits = (bits ^ (bits >> 27)) * MIX_SECOND;
    return bits ^ (bits >> 31);
}

/* Maps random bits to [0, bound), with a bias below bound / 2^64. */
PORTABLE uint64_t mix_below(uint64_t bits, uint64_t bound)
{
#ifdef __CUDA_ARCH__
    return __umul64hi(bits, bound);
#else
    return (uint64_t)(__extension__((unsigned __int128)bits * bound) >> 64);
#endif
}

/* Where item `index` of a shuffle of [0, count) comes from. A Feistel network permutes a range of
 * 4^k values, and is reapplied until it lands within `count`. No order is ever stored, so a loader
 * starts anywhere in an epoch at no cost. A change to it changes imported splits, and needs a new
 * DRAWS_VERSION. */
PORTABLE int64_t shuffled_index(uint64_t stream, int64_t index, int64_t count)
{
    enum { ROUNDS = 8, LEAST_HALF_BITS = 3 }; /* narrower halves mix too poorly */
    int half = LEAST_HALF_BITS;
    while ((uint64_t)(count - 1) >> half >> half)
        half++;
    const uint64_t mask = (UINT64_C(1) << half) - 1;
    uint64_t value = (uint64_t)index;
    do {
        uint64_t left = value >> half;
        uint64_t right = value & mask;
        for (uint64_t round = 0; round < ROUNDS; round++) {
            const uint64_t mixed = left ^ (mix(stream, right * ROUNDS + round) & mask);
            left = right;
            right = mixed;
        }
        value = left << half | right;
    } while (value >= (uint64_t)count);
    return (int64_t)value;
}

/* Maps random bits to [0, 1). Not for sampling, which uses integers only. */
PORTABLE double mix_unit(uint64_t bits)
{
    return (double)(bits >> 11) * 0x1p-53;
}

#endif
