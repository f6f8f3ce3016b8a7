/* Where a reader finds the rows that no cache has: in the dataset's arrays, or the slices of them
 * that this rank holds. */
#include "runtime/store/store.h"

perch_status store_start(store *out, const catalog *data, size_t reader_count, perch_error *err)
{
    out->data = data;
    out->reader_count = reader_count;
    out->homes = arena_alloc(&out->pool, data->count, sizeof *out->homes);
    out->views = arena_alloc(&out->pool, reader_count * data->count, sizeof *out->views);
    if (!out->homes || !out->views)
        return fail_memory(err, "a store");
    for (size_t source = 0; source < data->count; source++) {
        source_home *home = &out->homes[source];
        const size_t tiers_here = dist_array_of(data, source) ? data->divided->parts.held.count : 1;
        home->files = arena_alloc(&out->pool, tiers_here, sizeof *home->files);
        if (!home->files)
            return fail_memory(err, "a store");
        home->tier_count = tiers_here;
    }
    return PERCH_OK;
}

static const stored_array *home_array(const store *rows, size_t source, size_t column, size_t tier)
{
    const stored_array *whole = rows->data->entries[source].columns[column];
    return whole && whole->dist ? &whole->dist->slices[tier] : whole;
}

void store_open_homes(store *rows, bool direct, const perch_observer *observer)
{
    for (size_t source = 0; source < rows->data->count; source++) {
        source_home *home = &rows->homes[source];
        for (size_t tier = 0; home->access == HOME_READ && tier < home->tier_count; tier++)
            for (size_t column = 0; column < MAX_COLUMNS; column++)
                if (home_array(rows, source, column, tier))
                    disk_file_open(&home->files[tier][column],
                                   home_array(rows, source, column, tier), direct,
                                   tier ? NULL : observer);
    }
}

void store_close_homes(store *rows)
{
    for (size_t source = 0; rows->homes && source < rows->data->count; source++)
        for (size_t tier = 0; tier < rows->homes[source].tier_count; tier++)
            for (size_t column = 0; column < MAX_COLUMNS; column++)
                disk_file_close(&rows->homes[source].files[tier][column]);
}

static void point_column(const store *rows, source_view *view, size_t source, size_t column)
{
    const source_home *home = &rows->homes[source];
    for (size_t tier = 0; tier < view->cache_count; tier++)
        view->bases[column][tier] = view->caches[tier]->arrays[column_array(column)].data;
    for (size_t tier = 0; home->access != HOME_READ && tier < home->tier_count; tier++)
        view->bases[column][view->cache_count + tier] =
            home_array(rows, source, column, tier)->view.data;
}

void store_point_views(store *rows)
{
    for (size_t reader = rows->gpu_count; reader < rows->reader_count; reader++)
        for (size_t source = 0; source < rows->data->count; source++)
            for (size_t column = 0; column < MAX_COLUMNS; column++)
                if (rows->data->entries[source].columns[column])
                    point_column(rows, store_view(rows, reader, source), source, column);
}

perch_status store_at_home(store *out, const catalog *data, bool mapped, perch_error *err)
{
    *out = (store){0};
    TRY(store_start(out, data, 1, err));
    for (size_t source = 0; source < data->count; source++)
        out->homes[source].access = !data->dataset->path ? HOME_IN_MEMORY
                                    : mapped             ? HOME_MAPPED
                                                         : HOME_READ;
    store_open_homes(out, false, NULL);
    store_point_views(out);
    return PERCH_OK;
}
