#include "runtime/catalog/catalog.h"

#include "base/checked.h"
#include "base/names.h"
#include "runtime/catalog/derive/derive.h"
#include "runtime/catalog/mirrors.h"
#include "runtime/catalog/resolve.h"
#include "runtime/job/keys.h"

#include <math.h>

static perch_status check_combination(const job_settings *job, perch_error *err)
{
    TRY(check_keys_apply(job, err));
    if (job->time.text && !job->disjoint && is_given(job, "loader.disjoint"))
        return fail(err, PERCH_EINVAL,
                    "loader.disjoint cannot be false with loader.time: each root has its own time");
    if (job->weight.text && job->time_strategy == TIME_LAST && !job->replace)
        return fail(err, PERCH_EINVAL,
                    "loader.weight would have no effect: time_strategy: last takes all of the "
                    "latest edges, unless loader.replace is set");
    if (!job->links.text)
        return PERCH_OK;
    if (job->roots.text || job->root_time.text)
        return fail(err, PERCH_EINVAL, "%s is for roots that are nodes, but loader.links is set",
                    job->roots.text ? "loader.roots" : "loader.root_time");
    if (job->negative_mode == NEGATIVES_TRIPLET &&
        (job->negatives < 1 || job->negatives != floor(job->negatives) || job->link_labels.text))
        return fail(err, PERCH_EINVAL,
                    "triplets need a whole number of loader.negatives, from 1, and have no labels");
    if (job->strict_negatives && job->negatives <= 0)
        return fail(err, PERCH_EINVAL, "loader.strict_negatives is set, but not loader.negatives");
    return PERCH_OK;
}

static perch_status take_dataset(catalog *data, perch_dataset *dataset, perch_error *err)
{
    if (!dataset)
        return perch_job_open_dataset(data->job_holder, &data->handle, err);
    if (dataset->node_type_count == 0)
        return fail(err, PERCH_EINVAL, "the dataset has no nodes: see perch_dataset_add_nodes");
    dataset_retain(dataset);
    atomic_store(&dataset->sealed, true);
    data->handle = dataset;
    return PERCH_OK;
}

static perch_status divide(catalog *data, perch_error *err)
{
    data->dataset = data->handle;
    if (!dataset_is_divided(data->handle))
        return PERCH_OK;
    data->divided = arena_alloc(&data->pool, 1, sizeof(parts_view));
    if (!data->divided)
        return fail_memory(err, "a dataset's parts");
    TRY(parts_view_open(data->divided, data->handle, data->peers, err));
    data->dataset = &data->divided->view;
    return PERCH_OK;
}

static perch_status open_edge_tables(catalog *data, perch_error *err)
{
    for (size_t i = 0; i < data->dataset->edge_type_count; i++)
        if (data->relations[i].has_edge_times || data->relations[i].weight_table)
            TRY(parts_view_open_edges(data->divided, table_owner(data, i), err));
    for (size_t i = data->dataset->edge_type_count; i < data->count; i++)
        if (data->sources[i].of_edges)
            TRY(parts_view_open_edges(data->divided, data->entries[i].type, err));
    return PERCH_OK;
}

perch_status catalog_open(catalog *out, const perch_job *job, perch_dataset *dataset,
                          cluster *peers, perch_error *err)
{
    *out = (catalog){.job_holder = job_retain(job), .job = job->settings, .peers = peers};
    if (out->job.negatives < 0 && out->job.negative_mode == NEGATIVES_TRIPLET)
        out->job.negatives = 1;
    TRY(check_combination(&out->job, err));
    TRY(kernels_choose(kernel_set_names[out->job.isa], &out->compute, err));
    TRY(take_dataset(out, dataset, err));
    TRY(cluster_compare(peers, &out->job, out->handle, err));
    TRY(divide(out, err));
    if (out->dataset->node_type_count > MAX_NODE_TYPES)
        return fail(err, PERCH_EUNSUPPORTED, "a job can have at most %d node types",
                    MAX_NODE_TYPES);
    out->disjoint = out->job.disjoint || out->job.time.text;
    for (size_t i = 0; i < out->dataset->node_type_count; i++)
        while (out->dataset->nodes[i].count > INT64_C(1) << out->id_bits)
            out->id_bits++;
    TRY(resolve_relations(out, err));
    TRY(check_named_mirrors(out, err));
    TRY(resolve_tables(out, err));
    return out->divided ? open_edge_tables(out, err) : PERCH_OK;
}

perch_status catalog_resolve(catalog *data, const perch_observer *observer, perch_error *err)
{
    TRY(derive_mirror_times(data, observer, err));
    TRY(catalog_has_links(data) ? resolve_links(data, observer, err)
                                : resolve_node_roots(data, observer, err));
    TRY(resolve_held_splits(data, observer, err));
    TRY(check_delivered_names(data, err));
    TRY(resolve_lists(data, observer, err));
    catalog_release_pages(data);
    return PERCH_OK;
}

static void each_derived_array(const catalog *data, void (*visit)(stored_array *array))
{
    for (size_t i = 0; data->relations && i < data->dataset->edge_type_count; i++) {
        sampled_relation *relation = &data->relations[i];
        stored_array *const arrays[] = {&relation->lists.offsets, &relation->lists.sources,
                                        &relation->lists.ids, &relation->times, &relation->weights};
        for (size_t k = 0; relation->is_derived && k < COUNT_OF(arrays); k++)
            visit(arrays[k]);
        visit(&relation->mirrored_times);
    }
    for (size_t i = 0; data->links.made_splits && i < data->links.splits.count; i++)
        visit(&data->links.splits.items[i]);
    visit((stored_array *)&data->links.ends);
}

void catalog_close(catalog *data)
{
    each_derived_array(data, array_unmap);
    if (data->divided)
        parts_view_close(data->divided);
    perch_dataset_close(data->handle);
    perch_job_free(data->job_holder);
    arena_free(&data->pool);
}

bool catalog_needs_origins(const catalog *data, size_t source)
{
    return !data->sources[source].table && data->edge_ids &&
           !data->entries[source].columns[ID_COLUMN];
}

size_t catalog_widest_row(const catalog *data)
{
    size_t widest = 0;
    for (size_t i = 0; i < data->count; i++)
        widest = MAX(widest, data->sources[i].row_bytes);
    return widest;
}

const char *catalog_why_cpu(const catalog *data)
{
    if (data->job.subgraph != DIRECTIONAL)
        return "Sampling runs on the CPU, because a GPU makes only directional subgraphs.";
    for (size_t i = 0; data->disjoint && i < data->dataset->edge_type_count * data->fanout.hops;
         i++)
        if (data->fanout.counts[i] < 0)
            return "Sampling runs on the CPU, because a disjoint batch with a fanout of -1 has no "
                   "useful largest size.";
    return NULL;
}

int64_t split_batches(const catalog *data, root_split split)
{
    return (int64_t)divide_up((uint64_t)split.count, (uint64_t)data->job.batch_size);
}

int64_t catalog_batches_per_epoch(const catalog *data)
{
    return split_batches(data, data->roots);
}

json_t *catalog_describe(const catalog *data)
{
    const perch_dataset *dataset = data->dataset;
    json_t *edge_types = json_array();
    for (size_t i = 0; i < dataset->edge_type_count; i++) {
        json_t *counts = json_array();
        for (int32_t hop = 0; hop < data->fanout.hops; hop++)
            json_push(&counts, json_integer(fanout_of(data->fanout, i, hop)));
        json_push(&edge_types,
                  json_pack("{ss ss ss so}", "type", dataset->edges[i].name, "from",
                            dataset->nodes[dataset->edges[i].from].name, "to",
                            dataset->nodes[dataset->edges[i].to].name, "fanout", counts));
    }
    return json_pack(
        "{ss ss? sb si sb sb sb ss so}", "root_type", dataset->nodes[data->root_type].name, "links",
        catalog_has_links(data) ? dataset->edges[data->links.relation].name : NULL, "timed_links",
        links_have_own_times(data), "hops", data->fanout.hops, "disjoint", data->disjoint, "timed",
        data->job.time.text != NULL, "weighted", data->job.weight.text != NULL, "subgraph",
        subgraph_names[data->job.subgraph], "edge_types", edge_types);
}

static perch_status visit_to_release(stored_array *array, void *context, perch_error *err)
{
    (void)context, (void)err;
    array_release_pages(array);
    return PERCH_OK;
}

void catalog_release_pages(const catalog *data)
{
    dataset_each_array(data->dataset, visit_to_release, NULL, NULL);
    each_derived_array(data, array_release_pages);
    if (data->divided)
        parts_view_release_pages(data->divided);
}
