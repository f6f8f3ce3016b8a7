/* A graph of the caller's own edges. */
#include "runtime/fullgraph/graph.h"

#include "base/checked.h"
#include "base/options.h"

static perch_status check_block(const perch_block *block, perch_error *err)
{
    if ((uint64_t)block->source_count >= UINT32_MAX ||
        (uint64_t)block->destination_count >= UINT32_MAX || block->edge_count < 0)
        return fail(
            err, PERCH_EINVAL,
            "a block's counts must not be negative, and its rows must be fewer than 2^32 - 1");
    if (block->edge_count > 0 && (!block->sources || !block->destinations))
        return fail(err, PERCH_EINVAL, "the block's sources or destinations are NULL");
    for (int64_t i = 0; i < block->edge_count; i++)
        if ((uint64_t)block->sources[i] >= (uint64_t)block->source_count ||
            (uint64_t)block->destinations[i] >= (uint64_t)block->destination_count)
            return fail(err, PERCH_ERANGE,
                        "edge %lld is from row %lld to %lld, but the block has %lld sources and "
                        "%lld destinations",
                        (long long)i, (long long)block->sources[i],
                        (long long)block->destinations[i], (long long)block->source_count,
                        (long long)block->destination_count);
    return PERCH_OK;
}

/* Keys only choose what is dropped, so an id's low bits will do. */
static perch_status key_rows(perch_graph *graph, row_info *info, const int64_t *ids, int64_t count,
                             perch_error *err)
{
    info->count = count;
    TRY(fold_array_reserve(&info->keys, ids ? (uint64_t)count : 0, sizeof(uint32_t), NULL, err));
    for (int64_t row = 0; ids && row < count; row++)
        ((uint32_t *)info->keys.host.data)[row] = (uint32_t)ids[row];
    return executor_adopt_info(graph, info, err);
}

static void sort_by_destination(const perch_block *block, list_arrays to, float *inverse_degrees)
{
    memset(to.offsets, 0, (size_t)(block->destination_count + 1) * sizeof *to.offsets);
    for (int64_t i = 0; i < block->edge_count; i++)
        to.offsets[block->destinations[i]]++;
    for (int64_t row = 0; row < block->destination_count; row++) {
        inverse_degrees[row] =
            (float)(1 / (double)MAX(1, to.offsets[row] - (row ? to.offsets[row - 1] : 0)));
        to.offsets[row + 1] += to.offsets[row];
    }
    for (int64_t i = block->edge_count; i-- > 0;) {
        const int64_t at = --to.offsets[block->destinations[i]];
        to.entries[at] = (uint32_t)block->sources[i];
        if (to.weights)
            to.weights[at] = block->weights[i];
    }
}

static perch_status set_edges(perch_graph *graph, const perch_block *block, perch_error *err)
{
    relation_view *view = graph->relations;
    shard *only = view->shards;
    TRY(check_block(block, err));
    TRY(lists_reserve(
        &only->lists,
        (list_room){block->destination_count, block->edge_count, false, block->weights}, err));
    TRY(fold_array_reserve(&view->destinations.inverse_degrees, (uint64_t)block->destination_count,
                           sizeof(float), NULL, err));
    sort_by_destination(block, arrays_of(&only->lists),
                        view->destinations.inverse_degrees.host.data);
    TRY(executor_adopt_lists(graph, &only->lists, err));
    TRY(key_rows(graph, &only->sources, block->source_ids, block->source_count, err));
    TRY(key_rows(graph, &view->destinations, block->destination_ids, block->destination_count,
                 err));
    view->has_weights = block->weights || block->edge_count == 0;
    view->source_rows = block->source_count;
    view->destination_rows = block->destination_count;
    return PERCH_OK;
}

static perch_status make_empty(perch_runtime *runtime, perch_graph **out, perch_error *err)
{
    TRY(graph_create(runtime, out, err));
    relation_view *view = arena_alloc(&(*out)->pool, 1, sizeof *view);
    shard *only = arena_alloc(&(*out)->pool, 1, sizeof *only);
    if (!view || !only)
        return fail_memory(err, "a graph");
    *view = (relation_view){"block", .shards = only, .shard_count = 1};
    (*out)->relations = view;
    (*out)->relation_count = 1;
    return PERCH_OK;
}

perch_status perch_graph_of_block(perch_runtime *runtime, const perch_block *block,
                                  perch_graph **graph, perch_error *err)
{
    REQUIRE(runtime, err);
    REQUIRE(block, err);
    REQUIRE(graph, err);
    perch_block own;
    perch_graph *made = *graph;
    TRY(session_check_process(runtime, err));
    TRY(OPTIONS_COPY(&own, block, err));
    if (made && (made->nodes || made->runtime != runtime))
        return fail(err, PERCH_EINVAL,
                    "only a graph of a block, of the same runtime, can be used again");
    perch_status status = made ? PERCH_OK : make_empty(runtime, &made, err);
    if (status == PERCH_OK) {
        relation_view *view = made->relations;
        made->generation = graph_next_generation();
        view->shards->is_reversed = false;
        status = set_edges(made, &own, err);
        if (status != PERCH_OK)
            view->source_rows = view->destination_rows = view->destinations.count =
                view->shards->sources.count = view->shards->lists.count = 0;
    }
    if (status == PERCH_OK)
        *graph = made;
    else if (!*graph)
        perch_graph_close(made);
    return status;
}
