/* Runs are read a round at a time: sorted by part, asked of the other ranks all at once, and read
 * from the slices here meanwhile. */
#include "runtime/parts/dist_array.h"

#include "base/checked.h"
#include "dataset/format/check.h"
#include "dataset/format/integrity.h"

#include <stdlib.h>

enum { SPAN_BYTES = 64 << 10, SMALL_REPLIES = 32 << 10, RUNS_AHEAD = 16 };

/* Bytes of an array that is here, and where they go. */
typedef struct extent {
    uint64_t from;
    size_t bytes;
    char *to;
} extent;

static void copy_mapped(const char *data, const extent *wanted, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        __builtin_prefetch(data + wanted[MIN(i + RUNS_AHEAD, count - 1)].from);
        memcpy(wanted[i].to, data + wanted[i].from, wanted[i].bytes);
    }
}

/* Extents that rise and lie close together share one read. */
static perch_status copy_extents(const stored_array *array, const extent *wanted, int64_t count,
                                 bool may_map, perch_error *err)
{
    if (may_map || !array->file) {
        copy_mapped(array->view.data, wanted, count);
        return PERCH_OK;
    }
    char span[SPAN_BYTES];
    for (int64_t first = 0, end; first < count; first = end) {
        const uint64_t start = wanted[first].from;
        uint64_t reach = start + wanted[first].bytes;
        for (end = first + 1; end < count && wanted[end].from >= reach &&
                              wanted[end].from + wanted[end].bytes - start <= SPAN_BYTES;
             end++)
            reach = wanted[end].from + wanted[end].bytes;
        const bool alone = end == first + 1;
        TRY(array_read(array, start, reach - start, alone ? wanted[first].to : span, err));
        for (int64_t i = first; !alone && i < end; i++)
            memcpy(wanted[i].to, span + (wanted[i].from - start), wanted[i].bytes);
    }
    return PERCH_OK;
}

static perch_status read_extents(const stored_array *array, const extent *wanted, int64_t count,
                                 bool may_map, perch_error *err)
{
    if (count == 0)
        return PERCH_OK;
    const perch_status status = copy_extents(array, wanted, count, may_map, err);
    TRY(array_check(array, NULL, err));
    return status;
}

typedef struct run_round {
    const dist_array *array;
    row_choice rules;
    entry_run runs[MOST_RUNS];
    int64_t count;
    size_t bytes;
    char *out;

    /* Sorted by part. A part's request is its header and its runs, which follow one another. */
    int64_t ends[MOST_PARTS];
    extent extents[MOST_RUNS];
    _Alignas(8) char requests[MOST_PARTS * sizeof(request_header) + MOST_RUNS * sizeof(entry_run)];
    call calls[MOST_PARTS];
} run_round;

static int64_t part_begin(const run_round *work, size_t part_index)
{
    return part_index ? work->ends[part_index - 1] : 0;
}

static request_header *request_of(run_round *work, size_t part_index)
{
    return (request_header *)(work->requests + part_index * sizeof(request_header) +
                              (size_t)part_begin(work, part_index) * sizeof(entry_run));
}

static uint64_t offset_in_slice(const dist_array *array, size_t held, entry_run run)
{
    const int64_t place = owner_map_place(array->index, held, run.id);
    return (uint64_t)(array->lists ? array->lists->of_part[held][place] + run.skip : place) *
           array->item_bytes;
}

static bool is_wanted(const run_round *work, size_t part_index)
{
    return !work->rules.wanted || work->rules.wanted[part_index];
}

static void sort_by_part(run_round *work)
{
    const dist_array *array = work->array;
    const part_ranks *parts = array->index->parts;
    int64_t next[MOST_PARTS];
    memset(work->ends, 0, parts->count * sizeof *work->ends);
    for (int64_t i = 0; i < work->count; i++)
        work->ends[array->index->owners[work->runs[i].id]]++;
    for (size_t i = 0; i < parts->count; i++) {
        next[i] = part_begin(work, i);
        work->ends[i] += next[i];
    }
    char *to = work->out;
    for (const entry_run *run = work->runs; run < work->runs + work->count; run++) {
        const size_t owner = array->index->owners[run->id];
        const int64_t at = next[owner]++;
        work->extents[at] = (extent){0, (size_t)run->count * array->item_bytes, to};
        to += work->extents[at].bytes;
        if (run_has(parts->held, owner))
            work->extents[at].from = offset_in_slice(array, owner - parts->held.first, *run);
        else
            ((entry_run *)(request_of(work, owner) + 1))[at - part_begin(work, owner)] = *run;
    }
}

static bool must_ask(const run_round *work, size_t part_index)
{
    return work->ends[part_index] > part_begin(work, part_index) && is_wanted(work, part_index) &&
           !run_has(work->array->index->parts->held, part_index);
}

/* Returns the room that the reply takes. */
static size_t ask(run_round *work, size_t part_index, char *reply)
{
    const part_ranks *parts = work->array->index->parts;
    const int64_t count = work->ends[part_index] - part_begin(work, part_index);
    request_header *header = request_of(work, part_index);
    call *asked = &work->calls[part_index];
    *header = (request_header){REQUEST_READ, work->array->key, (int32_t)count};
    *asked = (call){parts->servers[part_index], header,
                    sizeof *header + (size_t)count * sizeof(entry_run)};
    asked->reply = reply;
    for (int64_t i = part_begin(work, part_index); i < work->ends[part_index]; i++)
        asked->reply_capacity += work->extents[i].bytes;
    exchange_start(parts->peers->requests, asked);
    return asked->reply_capacity;
}

static perch_status take_reply(run_round *work, size_t part_index, perch_error *err)
{
    call *asked = &work->calls[part_index];
    TRY(cluster_await_whole(work->array->index->parts->peers, asked, err));
    const char *reply = asked->reply;
    for (int64_t i = part_begin(work, part_index); i < work->ends[part_index]; i++) {
        memcpy(work->extents[i].to, reply, work->extents[i].bytes);
        reply += work->extents[i].bytes;
    }
    return PERCH_OK;
}

static perch_status read_held(const run_round *work, perch_error *err)
{
    const part_run held = work->array->index->parts->held;
    for (size_t i = held.first; i < held.first + held.count; i++)
        if (is_wanted(work, i))
            TRY(read_extents(&work->array->slices[i - held.first],
                             work->extents + part_begin(work, i),
                             work->ends[i] - part_begin(work, i), work->rules.may_map, err));
    return PERCH_OK;
}

static perch_status finish_round(run_round *work, perch_error *err)
{
    if (work->count == 0)
        return PERCH_OK;
    const part_ranks *parts = work->array->index->parts;
    char small[SMALL_REPLIES];
    const bool large = work->bytes > sizeof small && parts->held.count < parts->count;
    char *replies = large ? malloc(work->bytes) : small;
    if (!replies)
        return fail_memory(err, "rows from other ranks");
    sort_by_part(work);
    for (size_t i = 0, used = 0; i < parts->count; i++)
        used += must_ask(work, i) ? ask(work, i, replies + used) : 0;
    perch_status status = read_held(work, err);
    for (size_t i = 0; i < parts->count; i++) {
        const perch_status taken =
            must_ask(work, i) ? take_reply(work, i, status == PERCH_OK ? err : NULL) : PERCH_OK;
        status = status == PERCH_OK ? taken : status;
    }
    if (large)
        free(replies);
    work->out += work->bytes;
    work->bytes = 0;
    work->count = 0;
    return status;
}

static void start_rounds(run_round *work, const dist_array *array, row_choice rules, void *out)
{
    work->array = array;
    work->rules = rules;
    work->count = 0;
    work->bytes = 0;
    work->out = out;
}

static perch_status add_run(run_round *work, entry_run run, perch_error *err)
{
    const size_t item_bytes = work->array->item_bytes;
    while (run.count > 0) {
        if (work->count == MOST_RUNS || (work->count && work->bytes + item_bytes > LARGEST_READ))
            TRY(finish_round(work, err));
        const int64_t fitting =
            MIN(run.count, (int64_t)MAX(1, (LARGEST_READ - work->bytes) / item_bytes));
        work->runs[work->count++] = (entry_run){run.id, run.skip, fitting};
        work->bytes += (size_t)fitting * item_bytes;
        run.skip += fitting;
        run.count -= fitting;
    }
    return PERCH_OK;
}

static int64_t items_of(const dist_array *array, int64_t id)
{
    return array->lists ? array->lists->whole[id + 1] - array->lists->whole[id] : 1;
}

int64_t list_with_entry(const int64_t *offsets, int64_t lists, int64_t entry)
{
    int64_t low = 0;
    for (int64_t high = lists - 1; low < high;) {
        const int64_t middle = low + (high - low) / 2;
        if (offsets[middle + 1] > entry)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

perch_status read_range(const stored_array *array, int64_t first, int64_t count, void *out,
                        perch_error *err)
{
    const dist_array *divided = array->dist;
    const extent whole = {first * array_row_bytes(array), count * array_row_bytes(array), out};
    if (!divided)
        return read_extents(array, &whole, whole.bytes > 0, false, err);
    run_round work;
    start_rounds(&work, divided, (row_choice){0}, out);
    const int64_t end = first + count;
    int64_t id = divided->lists
                     ? list_with_entry(divided->lists->whole, divided->index->count, first)
                     : first;
    for (int64_t at = first; at < end; id++) {
        if (id >= divided->index->count)
            return refuse_changed_offsets(err);
        const int64_t skip = divided->lists ? at - divided->lists->whole[id] : 0;
        const entry_run run = {id, skip, MIN(items_of(divided, id) - skip, end - at)};
        if (run.skip < 0 || run.count < 0)
            return refuse_changed_offsets(err);
        TRY(add_run(&work, run, err));
        at += run.count;
    }
    return finish_round(&work, err);
}

static perch_status read_whole_rows(const stored_array *array, row_choice rows, void *out,
                                    perch_error *err)
{
    const size_t bytes = array_row_bytes(array);
    extent extents[MOST_RUNS];
    for (int64_t first = 0; first < rows.count; first += MOST_RUNS) {
        const int64_t count = MIN(MOST_RUNS, rows.count - first);
        char *to = (char *)out + first * bytes;
        for (int64_t i = 0; i < count; i++)
            extents[i] = (extent){(uint64_t)rows.ids[first + i] * bytes, bytes, to + i * bytes};
        TRY(read_extents(array, extents, count, rows.may_map, err));
    }
    return PERCH_OK;
}

perch_status read_rows(const stored_array *array, row_choice rows, void *out, perch_error *err)
{
    if (!array->dist)
        return read_whole_rows(array, rows, out, err);
    run_round work;
    start_rounds(&work, array->dist, rows, out);
    for (int64_t i = 0; i < rows.count; i++)
        TRY(add_run(&work, (entry_run){rows.ids[i], 0, items_of(array->dist, rows.ids[i])}, err));
    return finish_round(&work, err);
}

perch_status read_runs(const dist_array *array, const entry_run *runs, int64_t count, void *out,
                       perch_error *err)
{
    run_round work;
    start_rounds(&work, array, (row_choice){0}, out);
    for (int64_t i = 0; i < count; i++)
        TRY(add_run(&work, runs[i], err));
    return finish_round(&work, err);
}

perch_status dist_array_serve(const dist_array *array, const entry_run *runs, int64_t count,
                              buffer *reply, size_t *reply_bytes, perch_error *err)
{
    uint64_t items = 0;
    for (const entry_run *run = runs; run < runs + count; run++) {
        if (!owner_map_holds(array->index, run->id) || run->skip < 0 || run->count < 1 ||
            run->count > items_of(array, run->id) - run->skip)
            return fail(err, PERCH_ERANGE, "a request names rows that are not here");
        items += (uint64_t)run->count;
    }
    if (items > 1 && size_mul(items, array->item_bytes) > LARGEST_READ)
        return fail(err, PERCH_ERANGE, "a request asks for too much at once");
    *reply_bytes = items * array->item_bytes;
    TRY(buffer_reserve(reply, *reply_bytes, "a reply", err));
    return read_runs(array, runs, count, reply->data, err);
}
