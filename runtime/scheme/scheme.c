#include "runtime/scheme/scheme.h"

#include "base/checked.h"
#include "base/json.h"
#include "runtime/job/keys.h"

static void each_derived_array(const scheme *sampling, void (*visit)(stored_array *array))
{
    for (size_t i = 0; sampling->relations && i < sampling->dataset->edge_type_count; i++) {
        sampled_relation *relation = &sampling->relations[i];
        stored_array *const arrays[] = {&relation->lists.offsets, &relation->lists.sources,
                                        &relation->lists.ids, &relation->times, &relation->weights};
        for (size_t k = 0; relation->is_derived && k < COUNT_OF(arrays); k++)
            visit(arrays[k]);
        visit(&relation->mirrored_times);
    }
    for (size_t i = 0; sampling->links.made_splits && i < sampling->links.splits.count; i++)
        visit(&sampling->links.splits.items[i]);
    visit((stored_array *)&sampling->links.ends);
}

void scheme_close(scheme *sampling)
{
    each_derived_array(sampling, array_unmap);
    arena_free(&sampling->pool);
}

void scheme_release_pages(const scheme *sampling)
{
    catalog_release_pages(sampling->data);
    each_derived_array(sampling, array_release_pages);
}

const char *scheme_why_cpu(const scheme *sampling)
{
    if (sampling->job->subgraph != DIRECTIONAL)
        return "Sampling runs on the CPU, because a GPU makes only directional subgraphs.";
    for (size_t i = 0;
         sampling->disjoint && i < sampling->dataset->edge_type_count * sampling->fanout.hops; i++)
        if (sampling->fanout.counts[i] < 0)
            return "Sampling runs on the CPU, because a disjoint batch with a fanout of -1 has no "
                   "useful largest size.";
    return NULL;
}

int64_t split_batches(const scheme *sampling, root_split split)
{
    return (int64_t)divide_up((uint64_t)split.count, (uint64_t)sampling->job->batch_size);
}

int64_t scheme_batches_per_epoch(const scheme *sampling)
{
    return split_batches(sampling, sampling->roots);
}

json_t *scheme_describe(const scheme *sampling)
{
    const perch_dataset *dataset = sampling->dataset;
    json_t *edge_types = json_array();
    for (size_t i = 0; i < dataset->edge_type_count; i++) {
        json_t *counts = json_array();
        for (int32_t hop = 0; hop < sampling->fanout.hops; hop++)
            json_push(&counts, json_integer(fanout_of(sampling->fanout, i, hop)));
        json_push(&edge_types,
                  json_pack("{ss ss ss so}", "type", dataset->edges[i].name, "from",
                            dataset->nodes[dataset->edges[i].from].name, "to",
                            dataset->nodes[dataset->edges[i].to].name, "fanout", counts));
    }
    return json_pack("{ss ss? sb si sb sb sb ss so}", "root_type",
                     dataset->nodes[sampling->root_type].name, "links",
                     samples_links(sampling) ? dataset->edges[sampling->links.relation].name : NULL,
                     "timed_links", links_have_own_times(sampling), "hops", sampling->fanout.hops,
                     "disjoint", sampling->disjoint, "timed", sampling->job->time.text != NULL,
                     "weighted", sampling->job->weight.text != NULL, "subgraph",
                     subgraph_names[sampling->job->subgraph], "edge_types", edge_types);
}
