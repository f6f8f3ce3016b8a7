/* What threads do together: walking a grid, running totals, and counting. */
#pragma once

#include "kernels/cuda/arguments.h"

/* Without __grid_constant__, taking the struct's address would copy it to local memory. Asking for
 * only four blocks at a time stops the assembler from spilling registers to fit one more. */
#define KERNEL(name) KERNEL_IN_BLOCKS(name, 4)
#define KERNEL_IN_BLOCKS(name, at_a_time)                                                          \
    extern "C" __global__ void __launch_bounds__(GPU_BLOCK, at_a_time)                             \
        name(const __grid_constant__ name##_arguments given)

#define DEVICE static __device__ __forceinline__

DEVICE uint32_t thread_number()
{
    return blockIdx.x * GPU_BLOCK + threadIdx.x;
}

DEVICE uint32_t thread_count()
{
    return gridDim.x * GPU_BLOCK;
}

DEVICE int64_t length_of(gpu_range range)
{
    return *range.end - *range.begin;
}

/* Every thread of the block must call it. Returns the sum over the threads before this one. */
DEVICE uint32_t sum_before(uint32_t value, uint32_t *total)
{
    __shared__ uint32_t of_warp[GPU_BLOCK / GPU_WARP];
    const uint32_t lane = threadIdx.x % GPU_WARP;
    uint32_t through = value;
    for (uint32_t distance = 1; distance < GPU_WARP; distance *= 2) {
        const uint32_t earlier = __shfl_up_sync(UINT32_MAX, through, distance);
        through += lane >= distance ? earlier : 0;
    }
    __syncthreads(); /* the call before this one may still be reading */
    if (lane == GPU_WARP - 1)
        of_warp[threadIdx.x / GPU_WARP] = through;
    __syncthreads();
    uint32_t before = through - value;
    *total = 0;
    for (uint32_t warp = 0; warp < GPU_BLOCK / GPU_WARP; warp++) {
        before += warp < threadIdx.x / GPU_WARP ? of_warp[warp] : 0;
        *total += of_warp[warp];
    }
    return before;
}

/* Returns what the cell held before. */
DEVICE int64_t add_to_cell(int64_t *cell, uint32_t amount)
{
    return (int64_t)atomicAdd((unsigned long long *)cell, amount);
}

/* A block's count of reads from each slice of a view, kept off global memory until its end. Every
 * thread must call both functions. */
struct read_counts {
    uint32_t of_slice[GPU_MAX_SLICES];
};
static_assert(GPU_MAX_SLICES == GPU_BLOCK, "each thread looks after one count");

DEVICE void counts_begin(read_counts *counts)
{
    counts->of_slice[threadIdx.x] = 0;
    __syncthreads();
}

DEVICE void counts_end(const read_counts *counts, int64_t *totals)
{
    __syncthreads();
    if (counts->of_slice[threadIdx.x])
        add_to_cell(&totals[threadIdx.x], counts->of_slice[threadIdx.x]);
}

KERNEL(add_up_tiles)
{
    const int64_t tile_count = (length_of(given.items) + GPU_BLOCK - 1) / GPU_BLOCK;
    const running_total sum = given.totals[blockIdx.x];
    uint32_t carried = 0;
    for (int64_t first = 0; first < tile_count; first += GPU_BLOCK) {
        const int64_t tile = first + threadIdx.x;
        uint32_t total;
        const uint32_t before = sum_before(tile < tile_count ? sum.tiles[tile] : 0, &total);
        if (tile < tile_count)
            sum.tiles[tile] = carried + before;
        carried += total;
    }
    if (threadIdx.x == 0)
        *sum.after = *sum.before + carried;
}
