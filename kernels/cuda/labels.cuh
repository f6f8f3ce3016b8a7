/* Numbering nodes by first appearance, with all edges at once. Each edge bids its own position for
 * its source's mark, the lowest bid wins, and a running total of the winners gives the numbers. */
#pragma once

#include "kernels/cuda/threads.cuh"

/* Returns the cell of `id`. */
DEVICE uint32_t labels_bid(const gpu_labels &labels, int64_t id, uint32_t mark)
{
    uint32_t cell = (uint32_t)id;
    if (labels.keys) {
        cell = (uint32_t)(((uint64_t)id * MIX_STEP) >> (64 - labels.hash_bits));
        for (;; cell = (cell + 1) & (UINT32_MAX >> (32 - labels.hash_bits))) {
            const uint64_t key =
                atomicCAS((unsigned long long *)&labels.keys[cell], UINT64_MAX, id);
            if (key == UINT64_MAX || key == (uint64_t)id)
                break;
        }
    }
    atomicMin(&labels.marks[cell], mark);
    return cell;
}

KERNEL(add_roots)
{
    for (int64_t i = thread_number(); i < given.count; i += thread_count()) {
        const int64_t id = given.roots[i];
        given.labels.nodes[i] = id;
        labels_bid(given.labels, id, (uint32_t)i);
    }
    if (thread_number() == 0)
        *given.node_count = given.count;
}

KERNEL(mark_new_nodes)
{
    enum { HALF = 16 }; /* two running totals share a word */
    const int64_t count = *given.edges.count;
    for (int64_t tile = blockIdx.x; tile * GPU_BLOCK < count; tile += gridDim.x) {
        const int64_t edge = tile * GPU_BLOCK + threadIdx.x;
        const uint32_t cell = edge < count ? given.edges.cells[edge] : GPU_DROPPED;
        const bool kept = cell != GPU_DROPPED;
        const bool won = kept && given.labels.marks[cell] == GPU_UNNUMBERED + edge;
        uint32_t total;
        const uint32_t before = sum_before(won | kept << HALF, &total);
        if (edge < count)
            given.ranks[edge] = {(uint8_t)before, (uint8_t)(before >> HALF)};
        if (threadIdx.x == 0) {
            given.new_nodes.tiles[tile] = total % (1 << HALF);
            given.kept_edges.tiles[tile] = total >> HALF;
        }
    }
}

/* A winner stores its node's number while other edges read the mark. They come to the same number
 * whether they see the old mark or the new. */
DEVICE uint32_t source_number(const mark_new_nodes_arguments &marked, int64_t edge, uint32_t cell)
{
    volatile uint32_t *mark = &marked.labels.marks[cell];
    uint32_t local = *mark;
    if (local < GPU_UNNUMBERED)
        return local;
    const uint32_t winner = local - GPU_UNNUMBERED;
    local = (uint32_t)*marked.new_nodes.before + marked.new_nodes.tiles[winner / GPU_BLOCK] +
            marked.ranks[winner].new_nodes;
    if (winner == edge) {
        *mark = local;
        marked.labels.nodes[local] = marked.labels.keys ? marked.labels.keys[cell] : cell;
    }
    return local;
}

KERNEL(number_nodes)
{
    const mark_new_nodes_arguments &marked = given.marked;
    const int64_t count = *marked.edges.count;
    for (int64_t edge = thread_number(); edge < count; edge += thread_count()) {
        const uint32_t cell = marked.edges.cells[edge];
        if (cell == GPU_DROPPED)
            continue;
        const int64_t place = *marked.kept_edges.before +
                              marked.kept_edges.tiles[edge / GPU_BLOCK] +
                              marked.ranks[edge].kept_edges;
        given.sources[place] = source_number(marked, edge, cell);
        given.destinations[place] = marked.edges.destinations[edge];
        if (given.ids)
            given.ids[place] = marked.edges.ids[edge];
    }
}

KERNEL(split_ids_from_roots)
{
    const int64_t count = *given.count;
    for (int64_t i = thread_number(); i < count; i += thread_count()) {
        const int64_t name = given.nodes[i];
        given.groups[i] = given.roots[name >> given.id_bits].group;
        given.nodes[i] = name & ((INT64_C(1) << given.id_bits) - 1);
    }
}
