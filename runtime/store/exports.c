#include "runtime/store/exports.h"

#include "base/checked.h"
#include "base/observer.h"
#include "runtime/store/remote.h"

/* What a rank tells the others. Its host's ranks all have the same caches. */
typedef struct export_notice {
    uint32_t source;
    int32_t cache; /* negative for the rank's own range of the caller's rows */
    region rows;
    region directory; /* empty if it has every row */
} export_notice;

typedef struct exporting {
    arena pool;
    store *rows;
    cluster *peers;
    size_t readers;
    export_notice *own;
    size_t own_count;
} exporting;

static uint64_t directory_bytes(const store *rows, size_t source)
{
    return bitset_words(rows->data->sources[source].rows) * sizeof(directory_word);
}

static perch_status expose(exporting *work, export_notice told, const void *data, int64_t count,
                           const void *directory, perch_error *err)
{
    const row_source *table = &work->rows->data->sources[told.source];
    verbs *reads = work->peers->reads;
    TRY(verbs_expose(reads, data, (uint64_t)count * table->row_bytes, table->name, &told.rows,
                     err));
    if (directory)
        TRY(verbs_expose(reads, directory, directory_bytes(work->rows, told.source), table->name,
                         &told.directory, err));
    return ARENA_APPEND(&work->pool, work->own, work->own_count, told, "a store", err);
}

static perch_status expose_table(exporting *work, uint32_t source, perch_error *err)
{
    const store *rows = work->rows;
    const dist_array *divided = dist_array_of(rows->data, source);
    const stored_array *slice = &divided->slices[0];
    if (!slice->file)
        return slice->view.shape[0] == 0
                   ? PERCH_OK
                   : expose(work, (export_notice){source, -1}, slice->view.data,
                            slice->view.shape[0], owner_map_directory(divided->index, 0), err);
    const source_view *view = store_view(rows, rows->gpu_count, source);
    for (size_t tier = 0; tier < MIN(view->cache_count, MOST_EXPORTS); tier++) {
        const row_cache *held = view->caches[tier];
        TRY(expose(work, (export_notice){source, (int32_t)(held - rows->caches)},
                   held->arrays[FIRST_COLUMN].data, held->rows, held->arrays[DIRECTORY].data, err));
    }
    return PERCH_OK;
}

static bool is_divided_table(const store *rows, size_t source)
{
    return rows->data->sources[source].table && dist_array_of(rows->data, source);
}

static perch_status expose_tables(exporting *work, perch_error *err)
{
    for (uint32_t source = 0; source < work->rows->data->count; source++)
        if (is_divided_table(work->rows, source))
            TRY(expose_table(work, source, err));
    return PERCH_OK;
}

static perch_status read_directory(verbs *reads, int32_t peer, region from, buffer *out,
                                   perch_error *err)
{
    rdma_buffer *target;
    TRY(buffer_reserve(out, from.bytes, "another host's directory", err));
    TRY(rdma_buffer_open(reads, out->data, from.bytes, &target, err));
    row_read whole = {peer, from, from.bytes, &(int64_t){0}, 1, target, out->data};
    verbs_start(reads, &whole);
    const perch_status status = verbs_await(reads, &whole, err);
    rdma_buffer_close(target);
    return status;
}

static perch_status copy_directory(exporting *work, int32_t peer, const export_notice *told,
                                   const directory_word **out, perch_error *err)
{
    store *rows = work->rows;
    const int32_t owner = told->cache < 0 ? peer : work->peers->all.hosts[peer];
    directory_copy *copy = rows->directory_copies;
    while (copy &&
           (copy->owner != owner || copy->source != told->source || copy->cache != told->cache))
        copy = copy->next;
    if (!copy) {
        if (!(copy = arena_alloc(&rows->pool, 1, sizeof *copy)))
            return fail_memory(err, "a store");
        *copy = (directory_copy){owner, told->source, told->cache, .next = rows->directory_copies};
        rows->directory_copies = copy;
        TRY(read_directory(work->peers->reads, peer, told->directory, &copy->words, err));
    }
    *out = copy->words.data;
    return PERCH_OK;
}

static perch_status take_exports(exporting *work, size_t part_index, byte_span theirs,
                                 perch_error *err)
{
    store *rows = work->rows;
    const part_ranks *parts = &rows->data->divided->parts;
    const export_notice *list = theirs.data;
    for (const export_notice *told = list; told < list + theirs.bytes / sizeof *list; told++) {
        export_list **by_part = &rows->homes[told->source].exports;
        if (!*by_part && !(*by_part = arena_alloc(&rows->pool, parts->count, sizeof **by_part)))
            return fail_memory(err, "a store");
        export_list *known = &(*by_part)[part_index];
        known->items[known->count].rows = told->rows;
        if (told->directory.bytes)
            TRY(copy_directory(work, parts->servers[part_index], told,
                               &known->items[known->count].directory, err));
        known->count++;
    }
    return PERCH_OK;
}

static perch_status take_all_exports(exporting *work, const byte_span *all, perch_error *err)
{
    const part_ranks *parts = &work->rows->data->divided->parts;
    for (size_t i = 0; i < parts->count; i++)
        if (cluster_route(work->peers, parts->servers[i]) == ROUTE_RDMA)
            TRY(take_exports(work, i, all[parts->servers[i]], err));
    /* Readers lock buffers of their own later, when it is too late to tell anyone. */
    for (size_t source = 0; source < work->rows->data->count; source++)
        if (work->rows->homes[source].exports)
            return remote_try_locking(work->rows->data, work->readers, err);
    return PERCH_OK;
}

/* A collective. Memory that the device refuses rules out one-sided reads, but not the job. All
 * ranks do without them then, since they would wait for the slowest anyway. */
static perch_status go_on_or_fall_back(const exporting *work, perch_status status,
                                       const perch_error *cause, const perch_observer *observer,
                                       perch_error *err)
{
    const bool is_refusal = status == PERCH_ENOMEM || status == PERCH_EUNSUPPORTED;
    if (status != PERCH_OK && (!is_refusal || work->rows->data->job.route == ROUTE_RDMA))
        return error_forward(err, cause);
    TRY(cluster_agree_on_reads(work->peers, status == PERCH_OK, err));
    if (work->peers->reads)
        return PERCH_OK;
    log_warning(observer, "%s; rows go over %s instead",
                is_refusal ? cause->message : "another rank cannot register its memory for RDMA",
                cluster_carrier_name(work->peers));
    for (size_t source = 0; source < work->rows->data->count; source++)
        work->rows->homes[source].exports = NULL;
    return PERCH_OK;
}

static perch_status exchange_exports(exporting *work, const perch_observer *observer,
                                     perch_error *err)
{
    perch_error cause;
    const byte_span *all;
    const bool is_read = cluster_reads_by_rdma(work->peers);
    TRY(go_on_or_fall_back(work, is_read ? expose_tables(work, &cause) : PERCH_OK, &cause, observer,
                           err));
    if (!work->peers->reads)
        return PERCH_OK;
    TRY(cluster_gather(work->peers, (byte_span){work->own, work->own_count * sizeof(export_notice)},
                       &work->pool, &all, err));
    return go_on_or_fall_back(work, take_all_exports(work, all, &cause), &cause, observer, err);
}

perch_status store_exchange_exports(store *rows, size_t readers, const perch_observer *observer,
                                    perch_error *err)
{
    exporting work = {.rows = rows, .peers = rows->data->peers, .readers = readers};
    if (!work.peers->reads || !rows->data->divided)
        return PERCH_OK;
    const perch_status status = exchange_exports(&work, observer, err);
    arena_free(&work.pool);
    return status;
}
