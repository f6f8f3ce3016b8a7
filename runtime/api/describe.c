/* The calls that describe a job, a dataset or a runtime in a struct. */
#include "base/checked.h"
#include "runtime/session/session.h"

#include <perch/describe.h>

/* Each struct starts with its size, which stays the caller's. An older caller's is shorter. */
static perch_status deliver(void *out, const void *own, perch_error *err)
{
    REQUIRE(out, err);
    const size_t size = *(const size_t *)out;
    if (size < sizeof size)
        return fail(err, PERCH_EINVAL, "out->size is %zu; set it to the struct's size", size);
    memcpy(memset(out, 0, size), own, MIN(size, *(const size_t *)own));
    *(size_t *)out = size;
    return PERCH_OK;
}

perch_status perch_job_get_info(const perch_job *job, perch_job_info *out, perch_error *err)
{
    REQUIRE(job, err);
    const job_settings *keys = &job->settings;
    const perch_job_info info = {
        .size = sizeof info,
        .seed = keys->seed,
        .needs_gpu = keys->device.kind == DEVICE_CUDA || keys->device.kind == DEVICE_ONE_GPU,
        .hops = keys->fanout.hops,
        .expands_all = keys->expand == EXPAND_ALL,
        .roots = keys->roots.text,
        .links = keys->links.text,
        .link_labels = keys->link_labels.text,
        .negatives = keys->negatives,
        .hold_out_count = keys->hold_out.given ? (int32_t)keys->hold_out.count : -1,
        .threads = (int32_t)keys->threads};
    return deliver(out, &info, err);
}

const char *perch_job_hold_out_at(const perch_job *job, size_t index)
{
    return job && index < job->settings.hold_out.count ? job->settings.hold_out.names[index].text
                                                       : NULL;
}

perch_status perch_dataset_get_info(const perch_dataset *dataset, perch_dataset_info *out,
                                    perch_error *err)
{
    REQUIRE(dataset, err);
    const perch_dataset_info info = {.size = sizeof info,
                                     .node_types = (int32_t)dataset->node_type_count,
                                     .edge_types = (int32_t)dataset->edge_type_count,
                                     .parts = (int32_t)MAX(dataset->part_count, 1),
                                     .path = dataset->path,
                                     .fingerprint =
                                         dataset->path ? dataset_fingerprint(dataset) : 0};
    return deliver(out, &info, err);
}

perch_status perch_dataset_get_type(const perch_dataset *dataset, bool of_edges, int32_t index,
                                    perch_type_info *out, perch_error *err)
{
    REQUIRE(dataset, err);
    const size_t count = of_edges ? dataset->edge_type_count : dataset->node_type_count;
    if ((size_t)index >= count)
        return fail(err, PERCH_ERANGE, "there is no %s type %d; the dataset has %zu",
                    of_edges ? "edge" : "node", index, count);
    if (!of_edges) {
        const node_type *nodes = &dataset->nodes[index];
        return deliver(out, &(perch_type_info){sizeof *out, nodes->name, nodes->count, -1, -1},
                       err);
    }
    const edge_type *edges = &dataset->edges[index];
    const perch_type_info info = {sizeof info, edges->name, edges->count, (int32_t)edges->from,
                                  (int32_t)edges->to};
    return deliver(out, &info, err);
}

perch_status perch_runtime_get_info(const perch_runtime *runtime, perch_runtime_info *out,
                                    perch_error *err)
{
    REQUIRE(runtime, err);
    const scheme *sampling = &runtime->sampling;
    snapshot *held = session_snapshot(runtime);
    perch_runtime_info info = {.size = sizeof info,
                               .root_type = (int32_t)sampling->root_type,
                               .link_type =
                                   samples_links(sampling) ? (int32_t)sampling->links.relation : -1,
                               .hops = sampling->fanout.hops,
                               .fanout = sampling->fanout.counts,
                               .directional = sampling->job->subgraph == DIRECTIONAL,
                               .disjoint = sampling->disjoint,
                               .weighted = sampling->job->weight.text,
                               .timed = sampling->job->time.text,
                               .timed_links = links_have_own_times(sampling),
                               .threads = (int32_t)runtime->affinity.threads,
                               .hosts = cluster_host_count(&runtime->peers),
                               .has_remote_rows = store_has_remote_rows(&held->rows),
                               .host_budget = runtime->place.host_budget,
                               .host_budget_left = ledger_left(&runtime->budget)};
    snapshot_release(held);
    for (size_t i = 0; i < runtime->place.gpu_count; i++)
        info.gpu_budget =
            MIN(i ? info.gpu_budget : UINT64_MAX, runtime->place.memories[i].capacity);
    return deliver(out, &info, err);
}
