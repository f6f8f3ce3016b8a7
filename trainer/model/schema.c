#include "trainer/model/schema.h"

#include "base/checked.h"
#include "base/names.h"

perch_status schema_read_types(graph_schema *out, arena *pool, const json_t *dataset,
                               perch_error *err)
{
    const json_t *types = json_object_get(dataset, "node_types");
    out->type_count = json_array_size(types);
    out->relation_count = json_array_size(json_object_get(dataset, "edge_types"));
    out->edge_count = json_integer_at(dataset, "edges");
    if (out->relation_count == 0 || out->relation_count > MOST_RELATIONS)
        return fail(err, PERCH_EUNSUPPORTED,
                    "the trainer needs from 1 to %d edge types, and the dataset has %zu",
                    MOST_RELATIONS, out->relation_count);
    out->types = arena_alloc(pool, out->type_count, sizeof *out->types);
    out->relations = arena_alloc(pool, out->relation_count, sizeof *out->relations);
    if (!out->types || !out->relations)
        return fail_memory(err, "the graph's types");
    for (size_t i = 0; i < out->type_count; i++) {
        const json_t *type = json_array_get(types, i);
        out->types[i] = (node_kind){.name = arena_text(pool, json_text_at(type, "type")),
                                    .count = json_integer_at(type, "count")};
        if (!out->types[i].name)
            return fail_memory(err, "the graph's types");
    }
    return PERCH_OK;
}

/* perch names only types that the dataset has. */
static size_t type_named(const graph_schema *graph, const char *name)
{
    size_t type = 0;
    while (type + 1 < graph->type_count && !same_text(graph->types[type].name, name))
        type++;
    return type;
}

static bool is_expanded(const graph_schema *graph, size_t type, int64_t hop)
{
    bool found = (hop == 0 || graph->expand_all) &&
                 (type == graph->root_type || (graph->links && type == graph->links->to));
    for (size_t r = 0; r < graph->relation_count; r++)
        for (int64_t earlier = graph->expand_all ? 0 : MAX(hop - 1, 0); earlier < hop; earlier++)
            found |= graph->relations[r].from == type && graph->relations[r].drawn[earlier];
    return found;
}

static void mark_drawn(graph_schema *graph, const json_t *edge_types, int64_t hops)
{
    for (int64_t hop = 0; hop < hops; hop++)
        for (size_t r = 0; r < graph->relation_count; r++) {
            const json_t *fanout = json_object_get(json_array_get(edge_types, r), "fanout");
            edge_kind *relation = &graph->relations[r];
            relation->drawn[hop] = json_integer_value(json_array_get(fanout, (size_t)hop)) != 0 &&
                                   is_expanded(graph, relation->to, hop);
        }
}

perch_status schema_read_sampling(graph_schema *graph, train_settings *settings,
                                  const json_t *sampling, perch_error *err)
{
    const json_t *edge_types = json_object_get(sampling, "edge_types");
    for (size_t r = 0; r < graph->relation_count; r++) {
        const json_t *edges = json_array_get(edge_types, r);
        edge_kind *relation = &graph->relations[r];
        *relation = (edge_kind){.name = arena_text(&settings->pool, json_text_at(edges, "type")),
                                .from = type_named(graph, json_text_at(edges, "from")),
                                .to = type_named(graph, json_text_at(edges, "to"))};
        if (!relation->name)
            return fail_memory(err, "the graph's types");
        if (same_text(relation->name, json_text_at(sampling, "links")))
            graph->links = relation;
    }
    graph->root_type = type_named(graph, json_text_at(sampling, "root_type"));
    graph->timed_links = json_is_true(json_object_get(sampling, "timed_links"));
    graph->timed = json_is_true(json_object_get(sampling, "timed"));
    graph->disjoint = json_is_true(json_object_get(sampling, "disjoint"));
    graph->holds_out = json_array_size(json_object_get(settings->identity, "loader.hold_out")) > 0;
    graph->by_hop = same_text(json_text_at(sampling, "subgraph"), "directional");
    graph->expand_all = settings->expand_all && !trains_whole(settings);
    graph->exact = graph->by_hop && !graph->links && !graph->disjoint &&
                   !json_is_true(json_object_get(sampling, "weighted"));
    /* Such a GCN learns with the degrees of its batches, and exact evaluation would take others. */
    graph->exact &= !(graph->holds_out && settings->model->reduce == PERCH_NORMALISED &&
                      !trains_whole(settings));
    const char *place = place_of(settings, &settings->evaluation);
    if (place && settings->evaluation == EXACT && !graph->exact)
        return fail(err, PERCH_EINVAL,
                    "%s: train.evaluation can be exact only for nodes, with directional batches "
                    "that are not disjoint, timed or weighted, and for gcn without loader.hold_out",
                    place);
    graph->exact &= settings->evaluation == EXACT;
    mark_drawn(graph, edge_types, settings->hops);
    return PERCH_OK;
}

const char *table_name_for(const char *setting, const node_kind *type)
{
    const char *slash = strchr(setting, '/');
    if (!slash)
        return setting;
    return setting + strlen(type->name) == slash && starts_with(setting, type->name) ? slash + 1
                                                                                     : NULL;
}

bool carries_features(const graph_schema *graph)
{
    bool carries = false;
    for (size_t t = 0; t < graph->type_count; t++)
        carries |= graph->types[t].carried != NULL;
    return carries;
}

hop_span span_of_layer(const graph_schema *graph, int64_t layer, int64_t layers)
{
    const int64_t hop = layers - 1 - layer;
    if (!graph->by_hop)
        return (hop_span){0, hop == 0 ? 0 : layers};
    return (hop_span){graph->expand_all ? hop : 0, hop};
}

bool is_sampled(const graph_schema *graph, const edge_kind *relation, hop_span hops)
{
    if (!graph->by_hop)
        return true;
    bool found = false;
    for (int64_t hop = hops.first_hop; hop <= hops.last_hop; hop++)
        found |= relation->drawn[hop];
    return found;
}
