#include "trainer/model/block.h"

static int64_t sum_of_first(const perch_array *per_hop, int64_t count)
{
    int64_t total = 0;
    for (int64_t i = 0; i < count && i < per_hop->shape[0]; i++)
        total += ((const int64_t *)per_hop->data)[i];
    return total;
}

int64_t nodes_before(const perch_batch *batch, const node_kind *type, int64_t hop)
{
    return sum_of_first(perch_batch_array(batch, type->name, "num_sampled_nodes"), hop + 1);
}

perch_block block_of(const perch_batch *batch, const graph_schema *graph, const edge_kind *relation,
                     hop_span hops)
{
    const node_kind *from = &graph->types[relation->from];
    const node_kind *to = &graph->types[relation->to];
    const perch_array *index = perch_batch_array(batch, relation->name, "edge_index");
    const perch_array *per_hop = perch_batch_array(batch, relation->name, "num_sampled_edges");
    const int64_t first = graph->by_hop ? sum_of_first(per_hop, hops.first_hop) : 0;
    perch_block out = {
        .size = sizeof out,
        .source_count = nodes_before(batch, from, graph->by_hop ? hops.last_hop + 1 : MAX_LAYERS),
        .destination_count = nodes_before(batch, to, hops.last_hop),
        .edge_count = graph->by_hop ? sum_of_first(per_hop, hops.last_hop + 1) - first : 0,
        .sources = (const int64_t *)index->data + first,
        .destinations = (const int64_t *)index->data + first + index->shape[1],
        .source_ids = global_ids(batch, from),
        .destination_ids = global_ids(batch, to)};
    /* Edges of no hop are in order of destination, so those that are needed come first. */
    while (!graph->by_hop && out.edge_count < index->shape[1] &&
           out.destinations[out.edge_count] < out.destination_count)
        out.edge_count++;
    return out;
}
