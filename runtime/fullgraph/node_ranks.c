/* Which rank has each node's rows. Split by nodes, a rank has those of its parts, and ranks that
 * share a part divide it in order of id. Otherwise each has an even range of ids. */
#include "runtime/fullgraph/graph.h"

#include "runtime/parts/ranks.h"

perch_status check_division(const perch_dataset *dataset, const perch_graph_options *options,
                            int32_t ranks, perch_error *err)
{
    if ((unsigned)options->division > PERCH_BY_COLUMNS || options->prefetch < 0)
        return fail(err, PERCH_EINVAL, "the graph's division is unknown, or its prefetch negative");
    if (options->prefetch && options->division != PERCH_BY_NODES)
        return fail(err, PERCH_EINVAL, "only a graph that is divided by nodes has a prefetch");
    const bool on_gpu = options->device && options->device->kind != PERCH_CPU;
    if (options->chunk_bytes && options->division != PERCH_BY_COLUMNS && !on_gpu)
        return fail(err, PERCH_EINVAL,
                    "only a graph that is divided by columns, or on a GPU, has chunk_bytes");
    if (ranks < 1 || ranks > UINT16_MAX)
        return fail(err, PERCH_EINVAL, "a graph is for 1 to %d ranks, not %d", UINT16_MAX, ranks);
    if (options->division == PERCH_BY_NODES && on_gpu)
        return fail(err, PERCH_EUNSUPPORTED,
                    "a graph that is divided by nodes is folded on the CPU; divide it by columns "
                    "to use GPUs");
    for (size_t i = 0; i < dataset->node_type_count; i++)
        if (dataset->nodes[i].count >= UINT32_MAX)
            return fail(err, PERCH_EUNSUPPORTED,
                        "'%s' has too many nodes to aggregate over: the limit is 2^32 - 2",
                        dataset->nodes[i].name);
    return PERCH_OK;
}

typedef struct part_owners {
    int64_t nodes;
    int64_t assigned;
    int32_t first_rank;
    int32_t sharers;
} part_owners;

static perch_status assign_parts(const node_type *type, size_t part_count, int32_t ranks,
                                 uint16_t *out, perch_error *err)
{
    part_owners parts[MOST_PARTS] = {0};
    for (int32_t rank = ranks; rank-- > 0;) {
        const part_run held = parts_of_rank(part_count, rank, ranks);
        for (size_t i = held.first; i < held.first + held.count; i++) {
            parts[i].first_rank = rank;
            parts[i].sharers++;
        }
    }
    const uint8_t *owners = type->owners.view.data;
    for (int64_t node = 0; node < type->count; node++) {
        if (owners[node] >= part_count)
            return refuse_id(&type->owners, node, owners[node], (int64_t)part_count, err);
        parts[owners[node]].nodes++;
    }
    for (int64_t node = 0; node < type->count; node++) {
        part_owners *own = &parts[owners[node]];
        out[node] =
            (uint16_t)(own->first_rank +
                       (own->sharers > 1 ? own->assigned++ * own->sharers / own->nodes : 0));
    }
    return PERCH_OK;
}

perch_status assign_nodes(const perch_dataset *dataset, size_t type, perch_division division,
                          int32_t ranks, buffer *out, perch_error *err)
{
    const node_type *nodes = &dataset->nodes[type];
    TRY(buffer_reserve(out, (uint64_t)(nodes->count + 1) * sizeof(uint16_t),
                       "assigning the nodes to ranks", err));
    uint16_t *rank_of = out->data;
    if (division == PERCH_BY_NODES && nodes->owners.name)
        return assign_parts(nodes, dataset->part_count, ranks, rank_of, err);
    for (int64_t rank = 0, node = 0; rank < ranks; rank++)
        for (const int64_t end = share_start(nodes->count, rank + 1, ranks); node < end; node++)
            rank_of[node] = (uint16_t)rank;
    return PERCH_OK;
}
