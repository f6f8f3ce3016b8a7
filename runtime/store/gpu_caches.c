/* The caches that GPUs read in place, and their description to the kernels. */
#include "runtime/store/store.h"

#include "base/bitset.h"
#include "base/checked.h"
#include "placement/read_price.h"

static const char *name_of(const row_cache *held, const store *rows)
{
    return rows->data->sources[held->source].name;
}

perch_status row_cache_allocate_on_gpus(row_cache *held, cache_array which, int64_t count,
                                        size_t item_bytes, const store *rows, perch_error *err)
{
    const bool table = rows->data->sources[held->source].table;
    held->on_gpus[which] =
        (striped){rows->gpus,
                  held->memories,
                  held->memory_count,
                  MAX(item_bytes, 1) << (table ? TABLE_STRIPE_SHIFT : LIST_STRIPE_SHIFT),
                  store_is_shared(rows),
                  rows->keeps_own_gpu ? rows->own_gpu : NO_GPU};
    return striped_allocate(&held->on_gpus[which], (uint64_t)count * item_bytes,
                            name_of(held, rows), err);
}

/* The plan has room for one copy on a GPU that holds rows, or that reads them from the host. */
static bool has_room_for_directory(const row_cache *held, size_t on, const store *rows)
{
    bool holds = held->kind != MEMORY_GPU;
    for (size_t i = 0; i < held->memory_count; i++)
        holds |= held->memories[i] == on;
    return holds && (!store_is_shared(rows) || rows->keeps_own_gpu);
}

static perch_status copy_directory(const row_cache *held, size_t to, const store *rows,
                                   perch_error *err)
{
    const size_t bytes =
        bitset_words(rows->data->sources[held->source].rows) * sizeof(directory_word);
    buffer *copy = &held->gpu_directories[to];
    *copy = gpu_buffer(&rows->gpus[to], has_room_for_directory(held, to, rows));
    TRY(buffer_reserve(copy, bytes, name_of(held, rows), err));
    return gpu_write(&rows->gpus[to], copy->data, held->arrays[DIRECTORY].data, bytes, err);
}

static perch_status move_index_to_gpus(row_cache *held, const store *rows, perch_error *err)
{
    const bool shared = store_is_shared(rows);
    for (size_t i = 0; held->gpu_directories && !shared && i < held->memory_count; i++)
        TRY(copy_directory(held, held->memories[i], rows, err));
    if (held->gpu_directories && shared &&
        view_has(store_view(rows, rows->own_gpu, held->source), held))
        TRY(copy_directory(held, rows->own_gpu, rows, err));
    for (cache_array which = OFFSETS; which <= ORIGINS; which++) {
        if (!held->arrays[which].data)
            continue;
        TRY(row_cache_allocate_on_gpus(held, which, held->rows + 1, sizeof(int64_t), rows, err));
        TRY(striped_write(&held->on_gpus[which], 0, held->arrays[which].data,
                          (size_t)(held->rows + 1) * sizeof(int64_t), err));
    }
    for (cache_array which = DIRECTORY; which < FIRST_COLUMN; which++)
        buffer_free(&held->arrays[which]);
    return PERCH_OK;
}

perch_status row_cache_open_to_gpus(row_cache *held, store *rows, perch_error *err)
{
    if (held->arrays[DIRECTORY].data &&
        !(held->gpu_directories = arena_alloc(&rows->pool, rows->gpu_count, sizeof(buffer))))
        return fail_memory(err, "a store");
    if (held->kind == MEMORY_GPU)
        return move_index_to_gpus(held, rows, err);
    for (size_t i = 0; i < CACHE_ARRAYS; i++)
        if (held->arrays[i].data)
            TRY(pin_buffer(&held->pins[i], &rows->gpus[rows->own_gpu], &held->arrays[i],
                           name_of(held, rows), rows->place->memories[held->memories[0]].name,
                           err));
    return PERCH_OK;
}

/* A view as it is put together on the host. */
typedef struct description {
    size_t reader;
    gpu_tier tiers[MAX_CACHE_TIERS];
    gpu_slice slices[GPU_MAX_SLICES];
    uint32_t slice_count;
    size_t pinned_directories;
} description;

static const char *array_in(const row_cache *held, cache_array which, size_t slice_index)
{
    if (held->kind == MEMORY_PINNED)
        return held->pins[which].on_gpu;
    return held->on_gpus[which].slices ? held->on_gpus[which].slices[slice_index].data : NULL;
}

static perch_status add_slice(description *drawn, const row_cache *held, size_t index,
                              const store *rows, perch_error *err)
{
    if (drawn->slice_count == GPU_MAX_SLICES)
        return fail(err, PERCH_EUNSUPPORTED, "a GPU would read %s from more than %d places",
                    name_of(held, rows), GPU_MAX_SLICES);
    gpu_slice *added = &drawn->slices[drawn->slice_count++];
    if (!can_reach(rows->place, drawn->reader, held->memories[index]))
        return PERCH_OK;
    added->offsets = array_in(held, OFFSETS, index);
    added->origins = array_in(held, ORIGINS, index);
    for (size_t column = 0; column < MAX_COLUMNS; column++)
        added->columns[column] = array_in(held, column_array(column), index);
    if (held->kind == MEMORY_PINNED || store_is_shared(rows))
        return PERCH_OK;
    return gpu_reach(&rows->gpus[drawn->reader], &rows->gpus[held->memories[index]], err);
}

static const directory_word *nearest_directory(const row_cache *held, size_t reader,
                                               const store *rows)
{
    if (held->gpu_directories[reader].data)
        return held->gpu_directories[reader].data;
    if (held->kind == MEMORY_PINNED)
        return (const directory_word *)held->pins[DIRECTORY].on_gpu;
    size_t i = 0;
    while (!can_reach(rows->place, reader, held->memories[i]))
        i++;
    return held->gpu_directories[held->memories[i]].data;
}

static perch_status add_tier(description *drawn, const row_cache *held, const store *rows,
                             gpu_tier *tier, perch_error *err)
{
    *tier = (gpu_tier){NULL, drawn->slice_count, (uint32_t)row_cache_slices(held)};
    for (size_t i = 0; i < tier->slice_count; i++)
        TRY(add_slice(drawn, held, i, rows, err));
    if (!held->gpu_directories)
        return PERCH_OK;
    if (held->kind == MEMORY_PINNED && drawn->pinned_directories++ < PINNED_DIRECTORIES_PER_GPU)
        TRY(copy_directory(held, drawn->reader, rows, err));
    tier->directory = nearest_directory(held, drawn->reader, rows);
    return PERCH_OK;
}

static perch_status describe_view(source_view *view, size_t reader, store *rows, perch_error *err)
{
    description drawn = {.reader = reader};
    for (size_t i = 0; i < view->cache_count; i++)
        TRY(add_tier(&drawn, view->caches[i], rows, &drawn.tiers[i], err));
    gpu *device = &rows->gpus[reader];
    const size_t tier_bytes = view->cache_count * sizeof(gpu_tier);
    const size_t slice_bytes = drawn.slice_count * sizeof(gpu_slice);
    view->described = gpu_buffer(device, true);
    TRY(buffer_reserve(&view->described, tier_bytes + slice_bytes, "a list of tiers", err));
    gpu_tier *tiers_there = view->described.data;
    gpu_slice *slices_there = (gpu_slice *)(tiers_there + view->cache_count);
    view->for_kernels =
        (gpu_view){tiers_there, slices_there, (uint32_t)view->cache_count, drawn.slice_count};
    TRY(gpu_write(device, tiers_there, drawn.tiers, tier_bytes, err));
    return gpu_write(device, slices_there, drawn.slices, slice_bytes, err);
}

perch_status store_describe_to_gpus(store *rows, perch_error *err)
{
    for (size_t reader = 0; reader < rows->gpu_count; reader++)
        for (size_t source = 0; store_drives(rows, reader) && source < rows->data->count; source++)
            TRY(describe_view(store_view(rows, reader, source), reader, rows, err));
    return PERCH_OK;
}
