/* A cache's memory on the host. */
#include "runtime/store/store.h"

#include "base/checked.h"
#include "base/observer.h"

#include <unistd.h>

row_cache row_cache_for(const store *rows, size_t source, const size_t *memories,
                        size_t memory_count)
{
    row_cache empty = {source, memories, memory_count};
    for (size_t i = 0; i < CACHE_ARRAYS; i++) {
        empty.arrays[i].budget = rows->budget;
        empty.unshared[i] = -1;
    }
    return empty;
}

void row_cache_close_descriptors(row_cache *held)
{
    for (size_t i = 0; i < CACHE_ARRAYS; i++) {
        if (held->unshared[i] >= 0)
            close(held->unshared[i]);
        held->unshared[i] = -1;
    }
}

perch_status row_cache_allocate(row_cache *held, cache_array which, uint64_t bytes,
                                const store *rows, const perch_observer *observer, perch_error *err)
{
    const machine *host = rows->place->host;
    const char *name = rows->data->sources[held->source].name;
    buffer *room = &held->arrays[which];
    TRY(store_is_shared(rows) ? buffer_share(room, bytes, name, &held->unshared[which], err)
                              : buffer_reserve(room, bytes, name, err));
    if (host->node_count == 1 || held->kind == MEMORY_GPU)
        return PERCH_OK;
    int nodes[MOST_NUMA_NODES];
    const size_t count = MIN(held->memory_count, MOST_NUMA_NODES);
    for (size_t i = 0; i < count; i++)
        nodes[i] = host->nodes[rows->place->memories[held->memories[i]].index].id;
    perch_error refusal;
    if (buffer_place(room, nodes, count, &refusal) != PERCH_OK)
        log_warning(observer, "%s; the system decides where %s lies", refusal.message, name);
    return PERCH_OK;
}

static perch_status index_lists(row_cache *held, const store *rows, const perch_observer *observer,
                                perch_error *err)
{
    const row_source *source = &rows->data->sources[held->source];
    const uint64_t bytes = (uint64_t)(held->rows + 1) * sizeof(int64_t);
    TRY(row_cache_allocate(held, OFFSETS, bytes, rows, observer, err));
    if (held->kind != MEMORY_HOST && held->arrays[DIRECTORY].data &&
        catalog_needs_origins(rows->data, held->source))
        TRY(row_cache_allocate(held, ORIGINS, bytes, rows, observer, err));
    int64_t *offsets = held->arrays[OFFSETS].data;
    int64_t *origins = held->arrays[ORIGINS].data;
    for (int64_t v = 0, place; v < source->rows; v++) {
        if (!row_cache_find(held, v, &place))
            continue;
        offsets[place + 1] = offsets[place] + source->offsets[v + 1] - source->offsets[v];
        if (origins)
            origins[place] = source->offsets[v];
    }
    return PERCH_OK;
}

perch_status row_cache_prepare(row_cache *held, const store *rows, const perch_observer *observer,
                               perch_error *err)
{
    const catalog_entry *entry = &rows->data->entries[held->source];
    if (!rows->data->sources[held->source].table)
        TRY(index_lists(held, rows, observer, err));
    for (size_t column = 0; held->kind != MEMORY_GPU && column < MAX_COLUMNS; column++)
        if (entry->columns[column])
            TRY(row_cache_allocate(held, column_array(column),
                                   (uint64_t)row_cache_units(held) *
                                       array_row_bytes(entry->columns[column]),
                                   rows, observer, err));
    return PERCH_OK;
}
