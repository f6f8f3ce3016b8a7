#include "runtime/store/reader.h"

#include "base/checked.h"
#include "base/clock.h"
#include "runtime/store/files.h"

#define SECONDS_BETWEEN_SWEEPS 0.01

enum { IDS_AHEAD = 64, STAGED_BYTES = 512 << 10 };

store_reader reader_for(const store *rows, traffic *counts, ledger *budget)
{
    return (store_reader){
        .rows = rows, .counts = counts, .slots.budget = budget, .staged.budget = budget};
}

void reader_free(store_reader *reader)
{
    cold_reader_destroy(reader->cold);
    away_reader_destroy(reader->away);
    buffer_free(&reader->slots);
    buffer_free(&reader->staged);
}

uint64_t reader_bytes(const catalog *data, uint64_t rows)
{
    const uint64_t cold = data->dataset->path ? cold_reader_bytes(catalog_widest_row(data)) : 0;
    const uint64_t away = data->divided ? away_reader_bytes(data, rows) : 0;
    return size_add(size_add(cold, away),
                    buffer_footprint(size_mul(MAX(rows, 1), sizeof(int64_t))));
}

static perch_status need_cold_reader(store_reader *reader, perch_error *err)
{
    if (reader->cold)
        return PERCH_OK;
    return cold_reader_create(catalog_widest_row(reader->rows->data), reader->slots.budget,
                              &reader->cold, err);
}

perch_status reader_reserve(store_reader *reader, uint64_t rows, perch_error *err)
{
    for (size_t source = 0; source < reader->rows->data->count; source++)
        if (reader->rows->homes[source].access == HOME_READ)
            TRY(need_cold_reader(reader, err));
    if (catalog_has_away(reader->rows->data))
        TRY(away_reader_reserve(&reader->away, reader->rows, rows, reader->slots.budget, err));
    return buffer_reserve(&reader->slots, size_mul(rows, sizeof(int64_t)), "finding rows", err);
}

static const source_view *view_of(const store_reader *reader, size_t source)
{
    return store_view(reader->rows, reader->rows->gpu_count + reader->node, source);
}

/* Whether tier 0 has every row, so that ids are slots. */
static bool is_direct(const store_reader *reader, size_t source)
{
    const source_view *view = view_of(reader, source);
    return view->shelf_count ? !view->shelves[0]->arrays[DIRECTORY].data
                             : !source_spread(reader->rows->data, source);
}

static size_t away_tier(const store_reader *reader, size_t source)
{
    return view_of(reader, source)->shelf_count + reader->rows->homes[source].tier_count;
}

bool reader_may_ask(const store_reader *reader, size_t source)
{
    const catalog *data = reader->rows->data;
    return catalog_has_away(data) && source_spread(data, source) &&
           !view_of(reader, source)->is_complete;
}

/* Turns a slot at home into one in the piece that has the row, or else into one for other ranks. */
static inline int64_t slot_in_part(const book *index, size_t home_tier, int64_t slot)
{
    if (slot_tier(slot) != home_tier)
        return slot;
    const int64_t id = slot_index(slot);
    const size_t held = index->owners[id] - index->parts->held.first;
    return held < index->parts->held.count ? slot_at(home_tier + held, book_place(index, held, id))
                                           : slot_at(home_tier + index->parts->held.count, id);
}

/* Whether a row is cached is a coin toss, so every shelf is asked, and the cheapest hit kept by
 * masks. */
static inline int64_t slot_of(const source_view *view, int64_t id)
{
    int64_t slot = slot_at(view->shelf_count, id);
    for (size_t tier = view->shelf_count; tier-- > 0;) {
        int64_t place;
        const int64_t hit = -(int64_t)shelf_find(view->shelves[tier], id, &place);
        slot = (slot_at(tier, place) & hit) | (slot & ~hit);
    }
    return slot;
}

/* Turns ids into slots, which are the ids themselves or in the reader's own buffer. */
static perch_status find_rows(store_reader *reader, size_t source, const int64_t **ids,
                              int64_t count, perch_error *err)
{
    const source_view *view = view_of(reader, source);
    const spread *divided = source_spread(reader->rows->data, source);
    if (is_direct(reader, source))
        return PERCH_OK;
    TRY(buffer_reserve(&reader->slots, (uint64_t)count * sizeof(int64_t), "finding rows", err));
    int64_t *slots = reader->slots.data;
    const directory_word *directory = view->shelf_count ? view->shelves[0]->arrays[DIRECTORY].data
                                                        : book_directory(divided->index, 0);
    for (int64_t i = 0; i < count; i++) {
        __builtin_prefetch(&directory[(*ids)[MIN(i + IDS_AHEAD, count - 1)] >> 6]);
        slots[i] = slot_of(view, (*ids)[i]);
    }
    for (int64_t i = 0; divided && !view->is_complete && i < count; i++)
        slots[i] = slot_in_part(divided->index, view->shelf_count, slots[i]);
    *ids = slots;
    return PERCH_OK;
}

/* The slots that a kernel cannot read. */
typedef struct misses {
    int64_t cold;
    int64_t away;
} misses;

static int64_t count_in_tier(const int64_t *slots, int64_t count, size_t tier)
{
    int64_t found = 0;
    for (int64_t i = 0; i < count; i++)
        found += slot_tier(slots[i]) == tier;
    return found;
}

/* Counts as traffic those that are on this rank. */
static misses count_slots(const store_reader *reader, size_t source, const int64_t *slots,
                          int64_t count, size_t row_bytes)
{
    const source_view *view = view_of(reader, source);
    const bool direct = is_direct(reader, source);
    const int64_t away =
        reader_may_ask(reader, source) ? count_in_tier(slots, count, away_tier(reader, source)) : 0;
    int64_t at_home = count - away;
    for (size_t tier = 0; tier < view->shelf_count && at_home; tier++) {
        const int64_t in_tier = direct ? count : count_in_tier(slots, count, tier);
        at_home -= in_tier;
        if (reader->counts && in_tier)
            traffic_add(reader->counts, source, view->shelves[tier], (uint64_t)in_tier * row_bytes);
    }
    if (reader->counts && at_home)
        traffic_add(reader->counts, source, NULL, (uint64_t)at_home * row_bytes);
    return (misses){reader->rows->homes[source].access == HOME_READ ? at_home : 0, away};
}

static tiers tiers_of(const store_reader *reader, size_t source, size_t column)
{
    const source_view *view = view_of(reader, source);
    return (tiers){view->bases[column], away_tier(reader, source) + 1,
                   array_row_bytes(reader->rows->data->entries[source].columns[column])};
}

bool reader_in_memory(const store_reader *reader, size_t source, size_t column, tiers *out)
{
    *out = tiers_of(reader, source, column);
    return reader->rows->homes[source].access != HOME_READ;
}

static void start_cold(store_reader *reader, size_t source, size_t column, size_t held,
                       cold_job job)
{
    job.file = &reader->rows->homes[source].files[held][column];
    job.tier = view_of(reader, source)->shelf_count + held;
    cold_start(reader->cold, &job);
}

/* The first held part's reads have been started. */
static perch_status finish_cold(store_reader *reader, size_t source, size_t column, cold_job job,
                                perch_error *err)
{
    TRY(cold_finish(reader->cold, err));
    for (size_t held = 1; held < reader->rows->homes[source].tier_count; held++) {
        start_cold(reader, source, column, held, job);
        TRY(cold_finish(reader->cold, err));
    }
    return PERCH_OK;
}

static perch_status sweep_files(store_reader *reader, perch_error *err)
{
    TRY(files_confirm(reader->rows->data, err));
    reader->next_sweep = clock_seconds() + SECONDS_BETWEEN_SWEEPS;
    return PERCH_OK;
}

/* A file whose rows are all on shelves can do no harm by changing. It should end the job all the
 * same, but not cost each small request a system call. */
static perch_status sweep_if_due(store_reader *reader, perch_error *err)
{
    return clock_seconds() < reader->next_sweep ? PERCH_OK : sweep_files(reader, err);
}

/* Ends a read of a source with its result, unless a file that it may have touched has changed. */
static perch_status end_read(store_reader *reader, size_t source, perch_status status,
                             perch_error *err)
{
    const catalog *data = reader->rows->data;
    if (!view_of(reader, source)->is_complete) {
        TRY(files_confirm_source(data, source, err));
        if (source_spread(data, source))
            TRY(files_confirm_indexes(data, err));
    }
    TRY(status);
    return sweep_if_due(reader, err);
}

static bool sampling_reads_indexes(const store_reader *reader)
{
    const catalog *data = reader->rows->data;
    bool reads = catalog_has_links(data) || data->divided;
    for (size_t i = 0; i < data->dataset->edge_type_count; i++)
        reads |= !view_of(reader, i)->is_complete || catalog_needs_origins(data, i);
    return reads;
}

perch_status reader_begin_sampling(const store_reader *reader, perch_error *err)
{
    return sampling_reads_indexes(reader) ? files_confirm_indexes(reader->rows->data, err)
                                          : PERCH_OK;
}

perch_status reader_end_sampling(store_reader *reader, bool sweep, perch_status status,
                                 perch_error *err)
{
    const catalog *data = reader->rows->data;
    if (sweep || status != PERCH_OK) {
        TRY(sweep_files(reader, err));
        return status;
    }
    TRY(reader_begin_sampling(reader, err));
    for (size_t i = 0; i < data->dataset->edge_type_count; i++)
        if (!view_of(reader, i)->is_complete)
            TRY(files_confirm_source(data, i, err));
    return sweep_if_due(reader, err);
}

static perch_status gather(store_reader *reader, size_t source, const int64_t *ids, int64_t count,
                           void *out, perch_error *err)
{
    const tiers from = tiers_of(reader, source, 0);
    TRY(find_rows(reader, source, &ids, count, err));
    const misses missed = count_slots(reader, source, ids, count, from.row_bytes);
    const cold_job job = {.slots = ids, .count = count, .out = out, .out_stride = from.row_bytes};
    if (missed.cold)
        TRY(need_cold_reader(reader, err));
    if (missed.away) {
        TRY(away_reader_reserve(&reader->away, reader->rows, (uint64_t)count, reader->slots.budget,
                                err));
        away_start(reader->away,
                   &(away_job){source, ids, count, away_tier(reader, source), out, reader->counts});
    }
    if (missed.cold)
        start_cold(reader, source, 0, 0, job);
    if (missed.cold + missed.away < count)
        reader->rows->data->compute->gather(from, ids, count, out);
    const perch_status status = missed.cold ? finish_cold(reader, source, 0, job, err) : PERCH_OK;
    const perch_status brought =
        missed.away ? away_finish(reader->away, status == PERCH_OK ? err : NULL) : PERCH_OK;
    return status == PERCH_OK ? brought : status;
}

perch_status reader_gather(store_reader *reader, size_t source, const int64_t *ids, int64_t count,
                           void *out, perch_error *err)
{
    return end_read(reader, source, gather(reader, source, ids, count, out, err), err);
}

perch_status reader_fetch(store_reader *reader, size_t source, size_t column, const int64_t *slots,
                          int64_t count, int64_t *out, perch_error *err)
{
    const tiers from = tiers_of(reader, source, column);
    const int64_t cold = count_slots(reader, source, slots, count, from.row_bytes).cold;
    const cold_job job = {.slots = slots, .count = count, .out = out, .out_stride = sizeof *out};
    if (cold) {
        TRY(need_cold_reader(reader, err));
        start_cold(reader, source, column, 0, job);
    }
    if (cold < count)
        reader->rows->data->compute->fetch(from, slots, count, out);
    return cold ? finish_cold(reader, source, column, job, err) : PERCH_OK;
}

/* Gathers the job's rows into a buffer, and aggregates that. */
static perch_status aggregate_gathered(store_reader *reader, size_t source, aggregate_job job,
                                       float *out, int64_t out_stride, perch_error *err)
{
    const stored_array *table = reader->rows->data->entries[source].columns[0];
    const size_t row_bytes = array_row_bytes(table);
    const int64_t count = group_start(&job, job.group_count);
    TRY(buffer_reserve(&reader->staged, (uint64_t)count * row_bytes, "rows from a file", err));
    TRY(gather(reader, source, job.slots, count, reader->staged.data, err));
    TRY(buffer_reserve(&reader->slots, (uint64_t)count * sizeof(int64_t), "finding rows", err));
    for (int64_t i = 0; i < count; i++)
        ((int64_t *)reader->slots.data)[i] = i;
    const char *base = reader->staged.data;
    job.slots = reader->slots.data;
    reader->rows->data->compute->aggregate((tiers){&base, 1, row_bytes}, table->view.dtype, &job,
                                           out, out_stride);
    return PERCH_OK;
}

/* Rows from files are staged a bounded run at a time: some whole groups, or a piece of a large one,
 * whose sum is carried on. Either way they are added in the same order as any others. */
static perch_status aggregate_staged(store_reader *reader, size_t source, aggregate_job job,
                                     float *out, int64_t out_stride, perch_error *err)
{
    const int64_t room =
        (int64_t)(STAGED_BYTES / reader->rows->data->sources[source].row_bytes) + 1;
    for (int64_t first = 0, carried = 0; first < job.group_count;) {
        const int64_t start = group_start(&job, first) + carried;
        const int64_t left = group_start(&job, first + 1) - start;
        const int64_t piece[] = {0, MIN(left, room)};
        aggregate_job run = {job.slots + start,        piece,  1, job.width,
                             job.mean && left <= room, carried};
        if (carried == 0 && left <= room) {
            run.offsets = job.offsets ? job.offsets + first : NULL;
            while (first + run.group_count < job.group_count &&
                   group_start(&run, run.group_count + 1) <= room)
                run.group_count++;
        }
        TRY(aggregate_gathered(reader, source, run, out + first * out_stride, out_stride, err));
        carried = left > room ? carried + room : 0;
        first += carried ? 0 : run.group_count;
    }
    return PERCH_OK;
}

perch_status reader_aggregate(store_reader *reader, size_t source, aggregate_job job, float *out,
                              int64_t out_stride, perch_error *err)
{
    if (reader->rows->homes[source].access == HOME_READ || reader_may_ask(reader, source))
        return end_read(reader, source, aggregate_staged(reader, source, job, out, out_stride, err),
                        err);
    const tiers from = tiers_of(reader, source, 0);
    const int64_t count = group_start(&job, job.group_count);
    TRY(find_rows(reader, source, &job.slots, count, err));
    count_slots(reader, source, job.slots, count, from.row_bytes);
    reader->rows->data->compute->aggregate(
        from, reader->rows->data->entries[source].columns[0]->view.dtype, &job, out, out_stride);
    return end_read(reader, source, PERCH_OK, err);
}

void reader_mark_away(const store_reader *reader, size_t source, const int64_t *nodes,
                      int64_t count, list_span *out)
{
    const source_view *view = view_of(reader, source);
    const book *index = source_spread(reader->rows->data, source)->index;
    for (int64_t i = 0; i < count; i++)
        out[i].first =
            slot_tier(slot_of(view, nodes[i])) == view->shelf_count && !book_holds(index, nodes[i]);
}

/* The offsets in a file can change at any moment. The batch is then thrown away, but must not have
 * read out of bounds first. */
static inline list_span span_within(const int64_t *bounds, size_t tier, uint64_t entries)
{
    uint64_t first = (uint64_t)bounds[0];
    uint64_t end = (uint64_t)bounds[1];
    end = MIN(end, entries);
    first = MIN(first, end);
    return (list_span){slot_at(tier, (int64_t)first), (int64_t)(end - first)};
}

void reader_find_lists(const store_reader *reader, size_t source, const int64_t *nodes,
                       int64_t count, bool at_home, list_span *out)
{
    static const int64_t no_list[] = {0, 0};
    const source_view *view = view_of(reader, source);
    const spread *divided = at_home ? NULL : source_spread(reader->rows->data, source);
    const size_t shelves = at_home ? 0 : view->shelf_count;
    const size_t away = divided ? away_tier(reader, source) : MAX_TIERS;
    const uint64_t entries = (uint64_t)reader->rows->data->relations[source].lists.count;
    const int64_t *offsets[MAX_TIERS];
    for (size_t tier = 0; tier < shelves; tier++)
        offsets[tier] = view->shelves[tier]->arrays[OFFSETS].data;
    offsets[shelves] = reader->rows->data->sources[source].offsets;
    for (size_t tier = shelves; divided && tier <= away; tier++)
        offsets[tier] = tier < away ? divided->lists->of_part[tier - shelves] : no_list;

    /* Two passes, so that the second can prefetch the offsets that the first has located. */
    const bool direct = at_home || is_direct(reader, source);
    for (int64_t i = 0; i < count; i++)
        out[i].first = direct ? nodes[i] : slot_of(view, nodes[i]);
    for (int64_t i = 0; divided && !view->is_complete && i < count; i++) {
        const int64_t slot = slot_in_part(divided->index, shelves, out[i].first);
        out[i].first = slot_tier(slot) == away ? slot_at(away, 0) : slot;
    }
    for (int64_t i = 0; i < count; i++) {
        const int64_t later = out[MIN(i + IDS_AHEAD, count - 1)].first;
        __builtin_prefetch(offsets[slot_tier(later)] + slot_index(later));
        const size_t tier = slot_tier(out[i].first);
        out[i] = span_within(offsets[tier] + slot_index(out[i].first), tier, entries);
    }
}
