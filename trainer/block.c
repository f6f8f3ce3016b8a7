#include "trainer/block.h"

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

/* Leaves offsets[g + shift] at the start of group g. */
static perch_status count_groups(buffer *room, const int64_t *group_of, int64_t count,
                                 int64_t groups, int64_t shift, perch_error *err)
{
    const size_t bytes = (size_t)(groups + 1 + shift) * sizeof(int64_t);
    TRY(buffer_reserve(room, bytes, "a batch's edges", err));
    int64_t *offsets = memset(room->data, 0, bytes);
    for (int64_t i = 0; i < count; i++)
        offsets[group_of[i] + 1 + shift]++;
    for (int64_t g = 0; g < groups + shift; g++)
        offsets[g + 1] += offsets[g];
    return PERCH_OK;
}

perch_status block_of(block *out, const perch_batch *batch, const graph_schema *graph,
                      const edge_kind *relation, hop_span hops, perch_error *err)
{
    const perch_array *index = perch_batch_array(batch, relation->name, "edge_index");
    const perch_array *per_hop = perch_batch_array(batch, relation->name, "num_sampled_edges");
    const int64_t first = graph->by_hop ? sum_of_first(per_hop, hops.first_hop) : 0;
    out->destination_count = nodes_before(batch, &graph->types[relation->to], hops.last_hop);
    out->source_count = nodes_before(batch, &graph->types[relation->from],
                                     graph->by_hop ? hops.last_hop + 1 : MAX_LAYERS);
    out->sources = (const int64_t *)index->data + first;
    out->destinations = out->sources + index->shape[1];
    out->edge_count = graph->by_hop ? sum_of_first(per_hop, hops.last_hop + 1) - first : 0;
    /* Edges of no hop are in order of destination, so those that are needed come first. */
    while (!graph->by_hop && out->edge_count < index->shape[1] &&
           out->destinations[out->edge_count] < out->destination_count)
        out->edge_count++;
    return count_groups(&out->offsets, out->destinations, out->edge_count, out->destination_count,
                        0, err);
}

perch_status block_reverse(block *edges, perch_error *err)
{
    TRY(count_groups(&edges->reverse_offsets, edges->sources, edges->edge_count,
                     edges->source_count, 1, err));
    TRY(buffer_reserve(&edges->reverse_ids, (size_t)edges->edge_count * sizeof(int64_t),
                       "a batch's edges", err));
    /* Filling a group moves its shifted offset to its end, which is the next group's start. */
    int64_t *next = (int64_t *)edges->reverse_offsets.data + 1;
    for (int64_t i = 0; i < edges->edge_count; i++)
        ((int64_t *)edges->reverse_ids.data)[next[edges->sources[i]]++] = edges->destinations[i];
    return PERCH_OK;
}

static int64_t drawn_for(const block *edges, int64_t node)
{
    const int64_t *offsets = edges->offsets.data;
    return node < edges->destination_count ? offsets[node + 1] - offsets[node] : 0;
}

/* The whole graph's would show a timed root its future, and count held-out edges; and they do not
 * bound the edges of a subgraph that is not directional. */
static perch_status find_degrees(block *edges, perch_runtime *runtime, const graph_schema *graph,
                                 const int64_t *nodes, perch_error *err)
{
    TRY(buffer_reserve(&edges->degrees, (size_t)edges->source_count * sizeof(int64_t),
                       "a batch's edges", err));
    int64_t *degrees = edges->degrees.data;
    if (graph->by_hop && !graph->timed && !graph->links && !graph->holds_out)
        return perch_dataset_degrees(perch_runtime_dataset(runtime), NULL, nodes,
                                     edges->source_count, degrees, err);
    for (int64_t node = 0; node < edges->source_count; node++)
        degrees[node] = drawn_for(edges, node);
    return PERCH_OK;
}

/* The edges that were drawn stand for all of their destination's. */
static void weigh_edges(const block *edges, float *weights)
{
    const int64_t *degrees = edges->degrees.data;
    for (int64_t i = 0; i < edges->edge_count; i++) {
        const int64_t to = edges->destinations[i];
        const float degree = (float)degrees[to];
        weights[i] = degree / (float)drawn_for(edges, to) /
                     sqrtf((degree + 1) * (float)(degrees[edges->sources[i]] + 1));
    }
    for (int64_t node = 0; node < edges->destination_count; node++)
        weights[edges->edge_count + node] = 1 / (float)(degrees[node] + 1);
}

perch_status block_loop(block *edges, perch_runtime *runtime, const graph_schema *graph,
                        const int64_t *nodes, bool weighs, perch_error *err)
{
    const int64_t count = edges->edge_count + edges->destination_count;
    TRY(buffer_reserve(&edges->looped_ends, (2 * (size_t)count + 1) * sizeof(int64_t),
                       "a batch's edges", err));
    int64_t *sources = edges->looped_ends.data;
    int64_t *destinations = sources + count;
    for (int64_t i = 0; i < count; i++) {
        const int64_t looping = i - edges->edge_count;
        sources[i] = looping < 0 ? edges->sources[i] : looping;
        destinations[i] = looping < 0 ? edges->destinations[i] : looping;
    }
    if (weighs) {
        TRY(find_degrees(edges, runtime, graph, nodes, err));
        TRY(buffer_reserve(&edges->looped_weights, (size_t)count * sizeof(float), "a batch's edges",
                           err));
        weigh_edges(edges, edges->looped_weights.data);
    }
    const perch_block looped = {.size = sizeof looped,
                                .source_count = edges->source_count,
                                .destination_count = edges->destination_count,
                                .edge_count = count,
                                .sources = sources,
                                .destinations = destinations,
                                .weights = weighs ? edges->looped_weights.data : NULL,
                                .source_ids = nodes,
                                .destination_ids = nodes};
    return perch_graph_of_block(runtime, &looped, &edges->looped, err);
}

void block_free(block *edges)
{
    perch_graph_close(edges->looped);
    buffer_free(&edges->looped_ends);
    buffer_free(&edges->looped_weights);
    buffer_free(&edges->degrees);
    buffer_free(&edges->offsets);
    buffer_free(&edges->reverse_offsets);
    buffer_free(&edges->reverse_ids);
}
