#include "trainer/model/block.h"

#include <math.h>
#include <string.h>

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

perch_status block_add_loops(perch_block *edges, buffer *room, perch_error *err)
{
    const int64_t drawn = edges->edge_count;
    const int64_t count = drawn + edges->destination_count;
    TRY(buffer_reserve(room, (2 * (size_t)count + 1) * sizeof(int64_t), "a batch's edges", err));
    int64_t *sources = room->data;
    int64_t *destinations = sources + count;
    for (int64_t i = 0; i < count; i++) {
        sources[i] = i < drawn ? edges->sources[i] : i - drawn;
        destinations[i] = i < drawn ? edges->destinations[i] : i - drawn;
    }
    edges->sources = sources;
    edges->destinations = destinations;
    edges->edge_count = count;
    return PERCH_OK;
}

perch_status block_normalise(perch_block *edges, const perch_dataset *dataset,
                             const graph_schema *graph, buffer *room, perch_error *err)
{
    const size_t degree_bytes = (size_t)edges->source_count * sizeof(int64_t);
    const int64_t first_loop = edges->edge_count - edges->destination_count;
    TRY(buffer_reserve(room, 2 * degree_bytes + (size_t)edges->edge_count * sizeof(float),
                       "a batch's edges", err));
    int64_t *drawn = memset(room->data, 0, degree_bytes);
    for (int64_t i = 0; i < first_loop; i++)
        drawn[edges->destinations[i]]++;
    /* The whole graph's degrees would show a timed root its future, and count held-out edges; and
     * they do not bound the edges of a subgraph that is not directional. */
    const bool knows_all = graph->by_hop && !graph->timed && !graph->links && !graph->holds_out;
    int64_t *degrees = knows_all ? drawn + edges->source_count : drawn;
    if (knows_all)
        TRY(perch_dataset_degrees(dataset, NULL, edges->source_ids, edges->source_count, degrees,
                                  err));
    float *weights = (float *)(drawn + 2 * edges->source_count);
    for (int64_t i = 0; i < first_loop; i++) { /* those drawn stand for all of a destination's */
        const int64_t to = edges->destinations[i];
        const float degree = (float)degrees[to];
        weights[i] = degree / (float)drawn[to] /
                     sqrtf((degree + 1) * (float)(degrees[edges->sources[i]] + 1));
    }
    for (int64_t node = 0; node < edges->destination_count; node++)
        weights[first_loop + node] = 1 / (float)(degrees[node] + 1);
    edges->weights = weights;
    return PERCH_OK;
}
