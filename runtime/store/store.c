#include "runtime/store/store.h"

uint64_t store_bytes(const store *rows)
{
    uint64_t shared = 0;
    uint64_t own = rows->data->divided ? parts_view_bytes(rows->data->divided, 1) : 0;
    for (size_t i = 0; i < rows->cache_count; i++)
        for (size_t k = 0; k < CACHE_ARRAYS; k++)
            shared += rows->caches[i].arrays[k].capacity;
    for (const directory_copy *copy = rows->directory_copies; copy; copy = copy->next)
        own += copy->words.capacity;
    return own + shared / (uint64_t)rows->data->peers->local.count;
}

void store_leave_gpus(store *rows)
{
    for (size_t i = 0; i < rows->cache_count; i++)
        for (size_t k = 0; k < CACHE_ARRAYS; k++)
            striped_unmap(&rows->caches[i].on_gpus[k]);
}

static void row_cache_free(row_cache *held, size_t gpu_count)
{
    if (!held->memories)
        return;
    row_cache_close_descriptors(held);
    for (size_t i = 0; i < CACHE_ARRAYS; i++) {
        unpin(&held->pins[i]);
        buffer_free(&held->arrays[i]);
        striped_free(&held->on_gpus[i]);
    }
    for (size_t i = 0; held->gpu_directories && i < gpu_count; i++)
        buffer_free(&held->gpu_directories[i]);
}

void store_free(store *rows)
{
    for (size_t i = 0; i < rows->cache_count; i++)
        row_cache_free(&rows->caches[i], rows->gpu_count);
    for (size_t i = 0; rows->views && i < rows->gpu_count * rows->data->count; i++)
        buffer_free(&rows->views[i].described);
    for (directory_copy *copy = rows->directory_copies; copy; copy = copy->next)
        buffer_free(&copy->words);
    if (rows->charged_bytes)
        atomic_fetch_sub(&rows->budget->used, rows->charged_bytes);
    store_close_homes(rows);
    arena_free(&rows->pool);
}
