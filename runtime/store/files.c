#include "runtime/store/files.h"

#include "base/checked.h"
#include "dataset/format/integrity.h"

typedef struct checking {
    const catalog *data;
    const perch_observer *observer;
    bool only_confirms;
} checking;

static perch_status check_file(const checking *how, const stored_array *file, perch_error *err)
{
    return how->only_confirms ? array_confirm(file, err) : array_check(file, how->observer, err);
}

/* Its file, or the slices that this rank has open. `array` may be NULL. */
static perch_status check_array(const checking *how, const stored_array *array, perch_error *err)
{
    if (!array)
        return PERCH_OK;
    for (size_t i = 0; array->dist && i < how->data->divided->parts.held.count; i++)
        TRY(check_file(how, &array->dist->slices[i], err));
    return check_file(how, array, err);
}

static perch_status check_indexes(const checking *how, const perch_dataset *dataset,
                                  perch_error *err)
{
    for (size_t i = 0; i < dataset->node_type_count; i++)
        TRY(check_file(how, &dataset->nodes[i].owners, err));
    for (size_t i = 0; i < dataset->edge_type_count; i++) {
        TRY(check_file(how, &dataset->edges[i].offsets, err));
        TRY(check_file(how, &dataset->edges[i].owners, err));
    }
    return PERCH_OK;
}

perch_status files_explain(const catalog *data, perch_status status, const perch_observer *observer,
                           perch_error *err)
{
    if (status == PERCH_EFORMAT && data->handle)
        TRY(check_indexes(&(checking){data, observer}, data->handle, err));
    return status;
}

static bool reads_edge_splits(const catalog *data)
{
    return data->job.links.text || data->job.hold_out.count;
}

static perch_status check_lists(const checking *how, size_t relation, perch_error *err)
{
    const catalog *data = how->data;
    const edge_type *edges = &data->dataset->edges[relation];
    const bool reads_ids = data->edge_ids || data->job.time.text || data->job.weight.text ||
                           data->job.subgraph != DIRECTIONAL || reads_edge_splits(data);
    TRY(check_array(how, &edges->offsets, err));
    TRY(check_array(how, &edges->sources, err));
    if (!reads_ids)
        return PERCH_OK;
    const stored_array *const by_id[] = {&edges->ids, &edges->ascending, &edges->withheld,
                                         &edges->owners};
    for (size_t i = 0; i < COUNT_OF(by_id); i++)
        TRY(check_array(how, by_id[i], err));
    return PERCH_OK;
}

/* Any split of the roots' kind can be asked for later. */
static perch_status check_splits_and_columns(const checking *how, array_owner owner,
                                             perch_error *err)
{
    const job_settings *job = &how->data->job;
    const char *const columns[] = {job->time.text, job->root_time.text, job->weight.text,
                                   job->link_labels.text};
    const bool reads_splits = owner.is_edges ? reads_edge_splits(how->data) : !job->links.text;
    for (size_t i = 0; reads_splits && i < owner.splits->count; i++)
        TRY(check_array(how, &owner.splits->items[i], err));
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        TRY(check_array(how, columns[i] ? table_of(owner, columns[i]) : NULL, err));
    return PERCH_OK;
}

perch_status files_check_graph(const catalog *data, const perch_observer *observer,
                               perch_error *err)
{
    const checking how = {data, observer};
    for (size_t i = 0; i < data->dataset->node_type_count; i++)
        TRY(check_array(&how, &data->dataset->nodes[i].owners, err));
    for (size_t i = 0; i < data->dataset->edge_type_count; i++)
        TRY(check_lists(&how, i, err));
    for (size_t i = 0; i < dataset_owner_count(data->dataset); i++)
        TRY(check_splits_and_columns(&how, dataset_owner_at(data->dataset, i), err));
    /* A rank that was asked for rows meanwhile would hash them while the asker's time ran out. */
    return cluster_meet(data->peers, err);
}

/* The cache on the host that this rank alone fills with all of a table's file, or NULL. */
static const row_cache *whole_copy(const store *rows, size_t source)
{
    const row_source *table = &rows->data->sources[source];
    if (!table->table || dist_array_of(rows->data, source) || store_is_shared(rows))
        return NULL;
    for (const row_cache *held = rows->caches; held < rows->caches + rows->cache_count; held++)
        if (held->source == source && held->kind != MEMORY_GPU && held->rows == table->rows)
            return held;
    return NULL;
}

static perch_status check_source(const checking *how, size_t source, perch_error *err)
{
    for (size_t column = 0; column < MAX_COLUMNS; column++)
        TRY(check_array(how, how->data->entries[source].columns[column], err));
    return PERCH_OK;
}

perch_status files_check_before_fill(const store *rows, const perch_observer *observer,
                                     perch_error *err)
{
    const catalog *data = rows->data;
    for (size_t source = 0; source < data->count; source++)
        if (whole_copy(rows, source))
            array_settle(data->entries[source].columns[0]);
        else
            TRY(check_source(&(checking){data, observer}, source, err));
    return cluster_meet(data->peers, err);
}

perch_status files_check_after_fill(const store *rows, const perch_observer *observer,
                                    perch_error *err)
{
    const catalog *data = rows->data;
    for (size_t source = 0; source < data->count; source++) {
        const row_cache *held = whole_copy(rows, source);
        if (held)
            TRY(array_check_copy(data->entries[source].columns[0], held->arrays[FIRST_COLUMN].data,
                                 observer, err));
    }
    return files_confirm(data, err);
}

perch_status files_confirm(const catalog *data, perch_error *err)
{
    for (array_cursor at = {data->dataset}; next_array(&at);)
        TRY(check_array(&(checking){data, .only_confirms = true}, at.array, err));
    return PERCH_OK;
}

perch_status files_confirm_source(const catalog *data, size_t source, perch_error *err)
{
    return check_source(&(checking){data, .only_confirms = true}, source, err);
}

perch_status files_confirm_indexes(const catalog *data, perch_error *err)
{
    return check_indexes(&(checking){data, .only_confirms = true}, data->dataset, err);
}
