/* Reading a cache's rows into its memory, in parallel and in file order. */
#include "runtime/store/store.h"

#include "base/checked.h"
#include "base/observer.h"

enum {
    BYTES_PER_TASK = 8 << 20,
    TASKS_PER_WORKER = 8, /* in a round; progress is reported between rounds */
    WINDOW_BYTES = 64 << 10,
    IDS_AT_A_TIME = 4096,
    RELAY_BYTES = 1 << 20,
};

typedef struct column_copy {
    const row_cache *held;
    const row_source *source;
    const stored_array *array;
    cache_array which;
    local_rank local; /* a host's ranks take turns at the tasks of its memory */
    int64_t rows_per_task;
    size_t first_task; /* of the round */
} column_copy;

/* Serves many small reads at rising offsets from few large ones. */
typedef struct window {
    uint64_t start;
    uint64_t end;
    char bytes[WINDOW_BYTES];
} window;

static perch_status read_through(window *seen, const stored_array *array, uint64_t offset,
                                 size_t bytes, char *out, perch_error *err)
{
    if (bytes > WINDOW_BYTES / 2 || !array->file)
        return array_read(array, offset, bytes, out, err);
    if (offset + bytes > seen->end) {
        seen->start = offset;
        seen->end = MIN(offset + WINDOW_BYTES, array_bytes(&array->view));
        TRY(array_read(array, offset, seen->end - offset, seen->bytes, err));
    }
    memcpy(out, seen->bytes + (offset - seen->start), bytes);
    return PERCH_OK;
}

/* Bytes on their way to a GPU. One task's all follow one another there. */
typedef struct relay {
    char *bytes; /* NULL for a cache on the host */
    size_t count;
    uint64_t end; /* in the cache's column */
} relay;

static perch_status flush(relay *waiting, const column_copy *copy, perch_error *err)
{
    const size_t count = waiting->count;
    waiting->count = 0;
    return count ? striped_write(&copy->held->on_gpus[copy->which], waiting->end - count,
                                 waiting->bytes, count, err)
                 : PERCH_OK;
}

static perch_status copy_bytes(const column_copy *copy, window *seen, relay *waiting, uint64_t from,
                               uint64_t to, uint64_t bytes, perch_error *err)
{
    if (!waiting->bytes)
        return read_through(seen, copy->array, from, bytes,
                            (char *)copy->held->arrays[copy->which].data + to, err);
    for (uint64_t done = 0, chunk; done < bytes; done += chunk) {
        chunk = MIN(bytes - done, RELAY_BYTES - waiting->count);
        TRY(read_through(seen, copy->array, from + done, chunk, waiting->bytes + waiting->count,
                         err));
        waiting->count += chunk;
        waiting->end = to + done + chunk;
        if (waiting->count == RELAY_BYTES)
            TRY(flush(waiting, copy, err));
    }
    return PERCH_OK;
}

/* Where a row starts in its column: a list at its offset, a table's row at its own number. */
static uint64_t start_of(const int64_t *offsets, int64_t row, size_t unit)
{
    return (uint64_t)(offsets ? offsets[row] : row) * unit;
}

static perch_status copy_rows(const column_copy *copy, int64_t first, relay *waiting,
                              perch_error *err)
{
    const row_cache *held = copy->held;
    const int64_t *offsets = copy->source->offsets;
    const size_t unit = array_row_bytes(copy->array);
    const int64_t end = MIN(first + copy->rows_per_task, copy->source->rows);
    window seen;
    seen.start = seen.end = 0;
    for (int64_t row = first, run_end; row < end; row = run_end) {
        int64_t place;
        int64_t unused;
        run_end = held->arrays[DIRECTORY].data ? row + 1 : end;
        if (!row_cache_find(held, row, &place))
            continue;
        while (run_end < end && row_cache_find(held, run_end, &unused))
            run_end++;
        const uint64_t start = start_of(offsets, row, unit);
        TRY(copy_bytes(copy, &seen, waiting, start,
                       start_of(held->arrays[OFFSETS].data, place, unit),
                       start_of(offsets, run_end, unit) - start, err));
    }
    return flush(waiting, copy, err);
}

/* Rows that follow one another in the cache, from that place on. */
static perch_status copy_from_parts(const column_copy *copy, row_choice chosen, int64_t place,
                                    buffer *passing, perch_error *err)
{
    const row_cache *held = copy->held;
    const size_t unit = array_row_bytes(copy->array);
    const uint64_t start = start_of(held->arrays[OFFSETS].data, place, unit);
    if (held->kind != MEMORY_GPU)
        return read_rows(copy->array, chosen, (char *)held->arrays[copy->which].data + start, err);
    const uint64_t bytes = start_of(held->arrays[OFFSETS].data, place + chosen.count, unit) - start;
    TRY(buffer_reserve(passing, bytes, "filling a GPU", err));
    TRY(read_rows(copy->array, chosen, passing->data, err));
    return bytes ? striped_write(&held->on_gpus[copy->which], start, passing->data, bytes, err)
                 : PERCH_OK;
}

static perch_status copy_divided_rows(const column_copy *copy, size_t task, buffer *passing,
                                      perch_error *err)
{
    const part_ranks *parts = copy->array->dist->index->parts;
    bool wanted[MOST_PARTS];
    for (size_t i = 0; i < parts->count; i++) {
        const local_rank turn = turn_to_copy(parts, i);
        wanted[i] = copy->held->kind == MEMORY_GPU || (int32_t)(task % turn.count) == turn.index;
    }
    int64_t row = (int64_t)task * copy->rows_per_task;
    for (const int64_t end = MIN(row + copy->rows_per_task, copy->source->rows); row < end;) {
        int64_t ids[IDS_AT_A_TIME];
        row_choice chosen = {ids, .wanted = wanted};
        int64_t place;
        row_cache_find(copy->held, row, &place);
        for (int64_t unused; row < end && chosen.count < IDS_AT_A_TIME; row++) {
            ids[chosen.count] = row;
            chosen.count += row_cache_find(copy->held, row, &unused);
        }
        TRY(copy_from_parts(copy, chosen, place, passing, err));
    }
    return PERCH_OK;
}

static perch_status copy_whole_rows(const column_copy *copy, size_t task, buffer *passing,
                                    perch_error *err)
{
    if (copy->held->kind == MEMORY_GPU)
        TRY(buffer_reserve(passing, RELAY_BYTES, "filling a GPU", err));
    else if ((int32_t)(task % copy->local.count) != copy->local.index)
        return PERCH_OK;
    return copy_rows(copy, (int64_t)task * copy->rows_per_task, &(relay){passing->data}, err);
}

static perch_status copy_task(void *context, size_t task, size_t worker, perch_error *err)
{
    (void)worker;
    const column_copy *copy = context;
    buffer passing CLEANUP(buffer_free) = {0};
    task += copy->first_task;
    return copy->array->dist ? copy_divided_rows(copy, task, &passing, err)
                             : copy_whole_rows(copy, task, &passing, err);
}

static perch_status copy_column(column_copy copy, workers *pool, const perch_observer *observer,
                                perch_error *err)
{
    const uint64_t rows = (uint64_t)copy.source->rows;
    copy.rows_per_task =
        (int64_t)divide_up(rows, array_bytes(&copy.array->view) / BYTES_PER_TASK + 1);
    const size_t tasks = divide_up(rows, (uint64_t)copy.rows_per_task);
    while (copy.first_task < tasks) {
        const size_t round = MIN(TASKS_PER_WORKER * workers_count(pool), tasks - copy.first_task);
        TRY(workers_run(pool, round, copy_task, &copy, err));
        copy.first_task += round;
        TRY(report_progress(observer, "loading", (int64_t)copy.first_task, (int64_t)tasks, err));
    }
    return PERCH_OK;
}

perch_status row_cache_fill(row_cache *held, const store *rows, workers *pool,
                            const perch_observer *observer, perch_error *err)
{
    const catalog_entry *entry = &rows->data->entries[held->source];
    for (size_t column = 0; column < MAX_COLUMNS; column++) {
        if (!entry->columns[column])
            continue;
        const column_copy copy = {held, &rows->data->sources[held->source], entry->columns[column],
                                  column_array(column), rows->data->peers->local};
        if (held->kind == MEMORY_GPU)
            TRY(row_cache_allocate_on_gpus(held, copy.which, row_cache_units(held),
                                           array_row_bytes(copy.array), rows, err));
        if (held->kind != MEMORY_GPU || striped_has_own(&held->on_gpus[copy.which]))
            TRY(copy_column(copy, pool, observer, err));
    }
    return PERCH_OK;
}
