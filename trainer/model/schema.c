#include "trainer/model/schema.h"

#include "base/checked.h"
#include "base/file.h"
#include "base/names.h"

perch_status schema_read_types(graph_schema *out, arena *pool, const perch_dataset *dataset,
                               perch_dataset_info about, perch_error *err)
{
    out->type_count = (size_t)about.node_types;
    out->relation_count = (size_t)about.edge_types;
    if (out->relation_count == 0 || out->relation_count > MOST_RELATIONS)
        return fail(err, PERCH_EUNSUPPORTED,
                    "the trainer needs from 1 to %d edge types, and the dataset has %zu",
                    MOST_RELATIONS, out->relation_count);
    out->types = arena_alloc(pool, out->type_count, sizeof *out->types);
    out->relations = arena_alloc(pool, out->relation_count, sizeof *out->relations);
    if (!out->types || !out->relations)
        return fail_memory(err, "the graph's types");
    perch_type_info type = {sizeof type};
    for (int32_t i = 0; i < about.node_types; i++) {
        TRY(perch_dataset_get_type(dataset, false, i, &type, err));
        out->types[i] = (node_kind){type.name, type.count};
    }
    for (int32_t i = 0; i < about.edge_types; i++) {
        TRY(perch_dataset_get_type(dataset, true, i, &type, err));
        out->relations[i] = (edge_kind){type.name, (size_t)type.from, (size_t)type.to};
        out->edge_count += type.count;
    }
    return about.path ? path_resolve(pool, about.path, &out->folder, err) : PERCH_OK;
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

static void mark_drawn(graph_schema *graph, const perch_runtime_info *job)
{
    for (int64_t hop = 0; hop < job->hops; hop++)
        for (size_t r = 0; r < graph->relation_count; r++)
            graph->relations[r].drawn[hop] = job->fanout[r * job->hops + hop] != 0 &&
                                             is_expanded(graph, graph->relations[r].to, hop);
}

perch_status schema_read_sampling(graph_schema *graph, const train_settings *settings,
                                  const perch_runtime_info *job, perch_error *err)
{
    for (size_t t = 0; !job->has_remote_rows && t < graph->type_count; t++)
        graph->types[t].carried = NULL;
    graph->root_type = (size_t)job->root_type;
    for (size_t r = 0; r < graph->relation_count; r++)
        if ((int32_t)r == job->link_type)
            graph->links = &graph->relations[r];
    graph->timed_links = job->timed_links;
    graph->timed = job->timed;
    graph->disjoint = job->disjoint;
    graph->holds_out = settings->job.hold_out_count > 0;
    graph->by_hop = job->directional;
    graph->expand_all = settings->job.expands_all && !trains_whole(settings);
    graph->exact = graph->by_hop && !graph->links && !graph->disjoint && !job->weighted;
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
    mark_drawn(graph, job);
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
