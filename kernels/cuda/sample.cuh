/* One hop over one edge type: find the lists, count what each will give, and draw. Positions are
 * chosen before anything is read, so a list in pinned memory costs only the entries drawn. */
#pragma once

#include "kernels/cuda/labels.cuh"
#include "kernels/cuda/tiers.cuh"

/* Some tier has every list: the host samples by itself otherwise. */
DEVICE found_list list_of(const gpu_view &view, int64_t node)
{
    found_list list = {};
    int64_t place;
    while (!tier_find(view.tiers[list.tier], node, &place))
        list.tier++;
    const slice_item start = item_in(view.tiers[list.tier], place, LIST_STRIPE_SHIFT);
    const slice_item end = item_in(view.tiers[list.tier], place + 1, LIST_STRIPE_SHIFT);
    const char *origins = view.slices[start.slice].origins;
    list.first = number_at(view.slices[start.slice].offsets, start.index, sizeof(int64_t));
    list.length =
        number_at(view.slices[end.slice].offsets, end.index, sizeof(int64_t)) - list.first;
    list.origin = origins ? number_at(origins, start.index, sizeof(int64_t)) : list.first;
    return list;
}

/* A time or a running total of weights. */
DEVICE int64_t value_at(const gpu_view &view, int32_t tier, int column, int64_t index)
{
    const slice_item entry = item_in(view.tiers[tier], index, LIST_STRIPE_SHIFT);
    return number_at(view.slices[entry.slice].columns[column], entry.index, sizeof(int64_t));
}

/* The first of entries [low, high) whose value is above `key`, or else `high`. It narrows `values`
 * to that from the value before it to its own. */
DEVICE int64_t first_above(const gpu_view &view, int32_t tier, int column, int64_t low,
                           int64_t high, int64_t key, int64_t values[2])
{
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        const int64_t value = value_at(view, tier, column, middle);
        if (value > key) {
            high = middle;
            values[1] = value;
        } else {
            low = middle + 1;
            values[0] = value;
        }
    }
    return low;
}

DEVICE void narrow_by_time(const find_lists_arguments &given, disjoint_root root, found_list *list)
{
    int64_t unused[2];
    const int64_t end = first_above(given.view, list->tier, TIME_COLUMN, list->first,
                                    list->first + list->length, root.latest, unused);
    if (root.earliest != INT64_MIN)
        list->first = first_above(given.view, list->tier, TIME_COLUMN, list->first, end,
                                  root.earliest - 1, unused);
    if (given.most_recent)
        list->first += too_old_to_draw(end - list->first, given.fanout);
    list->length = end - list->first;
}

DEVICE found_list allowed_list_of(const find_lists_arguments &given, int64_t name)
{
    found_list list = list_of(given.view, name & given.id_mask);
    const int64_t start = list.first;
    if (given.roots)
        narrow_by_time(given, given.roots[name >> given.id_bits], &list);
    if (given.weighted && list.length > 0 &&
        !draws_whole_list(list.length, given.fanout, given.replace)) {
        if (list.first > start)
            list.weights.start = value_at(given.view, list.tier, WEIGHT_COLUMN, list.first - 1);
        list.weights.width =
            value_at(given.view, list.tier, WEIGHT_COLUMN, list.first + list.length - 1) -
            list.weights.start;
    }
    return list;
}

KERNEL(find_lists)
{
    const int64_t count = length_of(given.frontier);
    for (int64_t tile = blockIdx.x; tile * GPU_BLOCK < count; tile += gridDim.x) {
        const int64_t i = tile * GPU_BLOCK + threadIdx.x;
        found_list list = {};
        if (i < count)
            list = allowed_list_of(given, given.nodes[*given.frontier.begin + i]);
        uint32_t total;
        list.drawn_before =
            sum_before((uint32_t)draw_count(list.length, given.fanout, given.replace), &total);
        if (i < count)
            given.lists[i] = list;
        if (threadIdx.x == 0)
            given.tiles[tile] = total;
    }
}

/* A damaged id is reported, and replaced by one that is safe to go on with. */
DEVICE int64_t checked_id(int64_t id, int64_t limit, int64_t *fault, int64_t kind)
{
    if ((uint64_t)id < (uint64_t)limit)
        return id;
    *fault = kind;
    return 0;
}

/* `open` is what the list's earlier picks have left of its weights. */
DEVICE int64_t position_by_weight(const draw_edges_arguments &given, const found_list &list,
                                  uint64_t stream, uint32_t pick, uint32_t first_edge,
                                  weight_span *open)
{
    weight_span *taken = given.taken ? given.taken + first_edge : nullptr;
    const int64_t point = draw_weight(stream, pick, *open, taken);
    int64_t values[] = {list.weights.start, list.weights.start + list.weights.width};
    const int64_t entry = first_above(given.found.view, list.tier, WEIGHT_COLUMN, list.first,
                                      list.first + list.length - 1, point, values);
    if (taken)
        take_weight({values[0], values[1] - values[0]}, pick, open, taken);
    return entry - list.first;
}

/* Returns the slice that it read from. */
DEVICE uint32_t take_entry(const draw_edges_arguments &given, const found_list &list, int64_t name,
                           int64_t position, uint32_t edge)
{
    const gpu_view &view = given.found.view;
    const slice_item entry =
        item_in(view.tiers[list.tier], list.first + position, LIST_STRIPE_SHIFT);
    const gpu_slice &slice = view.slices[entry.slice];
    const int64_t source =
        checked_id(number_at(slice.columns[SOURCE_COLUMN], entry.index, given.source_bytes),
                   given.node_limit, given.fault, FAULT_NODE_ID);
    if (given.edges.ids) {
        const int64_t id = given.id_bytes
                               ? number_at(slice.columns[ID_COLUMN], entry.index, given.id_bytes)
                               : list.origin + position;
        given.edges.ids[edge] = checked_id(id, given.edge_id_limit, given.fault, FAULT_EDGE_ID);
    }
    const int64_t id_mask = given.found.id_mask;
    const bool dropped = given.excluded.cells &&
                         *pair_cell(given.excluded, pair_print(given.role, source, name & id_mask));
    given.edges.cells[edge] =
        dropped ? GPU_DROPPED
                : labels_bid(given.labels, source | (name & ~id_mask), GPU_UNNUMBERED + edge);
    return entry.slice;
}

KERNEL(draw_edges)
{
    __shared__ read_counts reads;
    counts_begin(&reads);
    const find_lists_arguments &found = given.found;
    const uint32_t teams = thread_count() / given.threads_per_list;
    const uint32_t team = thread_number() / given.threads_per_list;
    const uint32_t count = team < teams ? (uint32_t)length_of(found.frontier) : 0;
    for (uint32_t i = team; i < count; i += teams) {
        const found_list list = found.lists[i];
        const uint32_t local = (uint32_t)*found.frontier.begin + i;
        const int64_t name = found.nodes[local];
        const uint64_t stream = mix(given.stream, (uint64_t)name);
        const uint32_t first_edge = found.tiles[i / GPU_BLOCK] + list.drawn_before;
        const uint32_t picks = (uint32_t)draw_count(list.length, found.fanout, found.replace);
        weight_span open = list.weights;
        for (uint32_t pick = thread_number() - team * given.threads_per_list; pick < picks;
             pick += given.threads_per_list) {
            const int64_t position =
                list.weights.width
                    ? position_by_weight(given, list, stream, pick, first_edge, &open)
                    : draw_position(stream, list.length, found.fanout, found.replace, pick);
            atomicAdd(&reads.of_slice[take_entry(given, list, name, position, first_edge + pick)],
                      1);
            given.edges.destinations[first_edge + pick] = local;
        }
    }
    counts_end(&reads, given.reads);
}

/* The second row of edge_index starts where the first ends, so it is written last. */
KERNEL(append_destinations)
{
    const int64_t count = *given.edge_count;
    for (int64_t edge = thread_number(); edge < count; edge += thread_count())
        given.edge_index[count + edge] = given.destinations[edge];
}
