#include "runtime/store/sharing.h"

#include "device/shared.h"
#include "placement/read_price.h"

/* Numbers that are written or read by the same walk, so that the two cannot disagree. */
typedef struct archive {
    buffer written;
    const uint64_t *read; /* NULL while writing */
    size_t count;
    perch_status status;
} archive;

static uint64_t pass(archive *numbers, uint64_t value)
{
    if (numbers->read)
        return numbers->read[numbers->count++];
    if (numbers->status == PERCH_OK)
        numbers->status = buffer_reserve(&numbers->written, (numbers->count + 1) * sizeof value,
                                         "a layout", NULL);
    if (numbers->status == PERCH_OK)
        ((uint64_t *)numbers->written.data)[numbers->count++] = value;
    return value;
}

static bool walk_cache(archive *numbers, store *rows, row_cache *held)
{
    const size_t source = pass(numbers, held->source);
    const size_t count = pass(numbers, held->memory_count);
    size_t *memories = (size_t *)held->memories;
    if (numbers->read) {
        memories = arena_alloc(&rows->pool, count, sizeof *memories);
        *held = row_cache_for(rows, source, memories, count);
    }
    for (size_t i = 0; memories && i < count; i++)
        memories[i] = pass(numbers, memories[i]);
    held->kind = (memory_kind)pass(numbers, held->kind);
    held->rows = (int64_t)pass(numbers, (uint64_t)held->rows);
    return memories;
}

static void walk_view(archive *numbers, const store *rows, source_view *view)
{
    view->is_complete = pass(numbers, view->is_complete);
    view->cache_count = pass(numbers, view->cache_count);
    for (size_t i = 0; i < view->cache_count; i++)
        view->caches[i] =
            rows->caches +
            pass(numbers, numbers->read ? 0 : (uint64_t)(view->caches[i] - rows->caches));
}

static perch_status walk_layout(archive *numbers, store *rows, perch_error *err)
{
    const size_t caches = pass(numbers, rows->cache_count);
    if (numbers->read && !(rows->caches = arena_alloc(&rows->pool, caches, sizeof(row_cache))))
        return fail_memory(err, "a store");
    rows->cache_count = caches;
    for (size_t i = 0; i < caches; i++)
        if (!walk_cache(numbers, rows, &rows->caches[i]))
            return fail_memory(err, "a store");
    for (size_t i = 0; i < rows->reader_count * rows->data->count; i++)
        walk_view(numbers, rows, &rows->views[i]);
    for (size_t source = 0; source < rows->data->count; source++)
        rows->homes[source].access = (home_access)pass(numbers, rows->homes[source].access);
    rows->unallocated_bytes = pass(numbers, rows->unallocated_bytes);
    return numbers->status == PERCH_OK ? PERCH_OK : fail_memory(err, "a store");
}

typedef perch_status (*walk)(archive *numbers, store *rows, perch_error *err);

static void archive_free(archive *numbers)
{
    buffer_free(&numbers->written);
}

/* The host's first rank walks to write, and the others to read. */
static perch_status share(store *rows, walk through, perch_error *err)
{
    archive numbers CLEANUP(archive_free) = {0};
    arena pool CLEANUP(arena_free) = {0};
    cluster *peers = rows->data->peers;
    const bool tells = peers->local.index == 0;
    byte_span told;
    if (tells && store_is_shared(rows))
        TRY(through(&numbers, rows, err));
    TRY(cluster_tell_host(peers,
                          (byte_span){numbers.written.data, numbers.count * sizeof(uint64_t)},
                          &pool, &told, err));
    return tells ? PERCH_OK : through(&(archive){.read = told.data}, rows, err);
}

perch_status share_layout(store *rows, perch_error *err)
{
    return share(rows, walk_layout, err);
}

static perch_status walk_array(archive *numbers, store *rows, row_cache *held, cache_array which,
                               perch_error *err)
{
    const cluster *peers = rows->data->peers;
    uint64_t ticket = 0;
    if (!pass(numbers, held->unshared[which] >= 0))
        return PERCH_OK;
    if (!numbers->read)
        TRY(exchange_share_fd(peers->requests, held->unshared[which], &ticket, err));
    ticket = pass(numbers, ticket);
    const uint64_t bytes = pass(numbers, held->arrays[which].capacity);
    if (!numbers->read)
        return PERCH_OK;
    TRY(exchange_fetch_fd(peers->requests, peers->all.hosts[peers->all.rank], ticket,
                          &held->unshared[which], err));
    return buffer_attach(&held->arrays[which], held->unshared[which], bytes,
                         rows->data->sources[held->source].name, err);
}

static perch_status walk_arrays(archive *numbers, store *rows, perch_error *err)
{
    for (size_t i = 0; i < rows->cache_count; i++)
        for (cache_array which = 0; which < CACHE_ARRAYS; which++)
            TRY(walk_array(numbers, rows, &rows->caches[i], which, err));
    return numbers->status == PERCH_OK ? PERCH_OK : fail_memory(err, "a store");
}

perch_status share_arrays(store *rows, perch_error *err)
{
    cluster *peers = rows->data->peers;
    TRY(share(rows, walk_arrays, err));
    TRY(cluster_meet(peers, err));
    if (peers->requests)
        exchange_unshare_fds(peers->requests);
    for (size_t i = 0; i < rows->cache_count; i++)
        row_cache_close_descriptors(&rows->caches[i]);
    return PERCH_OK;
}

typedef struct shared_stripe {
    uint32_t cache;
    uint16_t which;
    uint16_t slice;
    gpu_share handle;
} shared_stripe;

static perch_status list_stripes(const store *rows, arena *pool, byte_span *out, perch_error *err)
{
    shared_stripe *list = NULL;
    size_t count = 0;
    for (size_t i = 0; store_is_shared(rows) && i < rows->cache_count * CACHE_ARRAYS; i++) {
        const striped *array = &rows->caches[i / CACHE_ARRAYS].on_gpus[i % CACHE_ARRAYS];
        for (size_t k = 0; array->slices && k < array->count; k++) {
            if (!array->slices[k].data)
                continue;
            if (!(list = arena_grow(pool, list, count, sizeof *list)))
                return fail_memory(err, "a store");
            list[count] = (shared_stripe){(uint32_t)(i / CACHE_ARRAYS),
                                          (uint16_t)(i % CACHE_ARRAYS), (uint16_t)k};
            TRY(gpu_share_out(&array->slices[k], &list[count++].handle, err));
        }
    }
    *out = (byte_span){list, count * sizeof *list};
    return PERCH_OK;
}

static perch_status map_stripes(store *rows, byte_span theirs, perch_error *err)
{
    const shared_stripe *list = theirs.data;
    for (const shared_stripe *given = list; given < list + theirs.bytes / sizeof *list; given++) {
        row_cache *held = &rows->caches[given->cache];
        if (view_has(store_view(rows, rows->own_gpu, held->source), held) &&
            can_reach(rows->place, rows->own_gpu, held->memories[given->slice]))
            TRY(gpu_share_in(&rows->gpus[rows->own_gpu], &given->handle,
                             &held->on_gpus[given->which].slices[given->slice], err));
    }
    return PERCH_OK;
}

perch_status share_gpu_stripes(store *rows, perch_error *err)
{
    arena pool CLEANUP(arena_free) = {0};
    cluster *peers = rows->data->peers;
    byte_span mine;
    const byte_span *all;
    TRY(list_stripes(rows, &pool, &mine, err));
    TRY(cluster_gather(peers, mine, &pool, &all, err));
    for (int32_t rank = 0; rank < peers->all.ranks; rank++)
        if (rank != peers->all.rank && shares_host_with(&peers->all, rank))
            TRY(map_stripes(rows, all[rank], err));
    return PERCH_OK;
}
