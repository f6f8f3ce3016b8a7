#include "runtime/catalog/catalog.h"

#include "base/checked.h"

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

perch_status catalog_open(catalog *out, const perch_job *job, perch_dataset *dataset,
                          cluster *peers, perch_error *err)
{
    *out = (catalog){.job_holder = job_retain(job), .job = job->settings, .peers = peers};
    TRY(job_complete(&out->job, err));
    TRY(kernels_choose(kernel_set_names[out->job.isa], &out->compute, err));
    TRY(take_dataset(out, dataset, err));
    TRY(cluster_compare(peers, &out->job, out->handle, err));
    TRY(divide(out, err));
    return find_tables(out, err);
}

void catalog_close(catalog *data)
{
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

void catalog_release_pages(const catalog *data)
{
    for (array_cursor at = {data->dataset}; next_array(&at);)
        array_release_pages(at.array);
    if (data->divided)
        parts_view_release_pages(data->divided);
}
