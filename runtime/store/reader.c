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
    disk_reader_destroy(reader->disk);
    remote_reader_destroy(reader->remote);
    buffer_free(&reader->slots);
    buffer_free(&reader->staged);
}

uint64_t reader_bytes(const catalog *data, uint64_t rows)
{
    const uint64_t disk = data->dataset->path ? disk_reader_bytes(catalog_widest_row(data)) : 0;
    const uint64_t remote = data->divided ? remote_reader_bytes(data, rows) : 0;
    return size_add(size_add(disk, remote),
                    buffer_footprint(size_mul(MAX(rows, 1), sizeof(int64_t))));
}

static perch_status need_disk_reader(store_reader *reader, perch_error *err)
{
    if (reader->disk)
        return PERCH_OK;
    return disk_reader_create(catalog_widest_row(reader->rows->data), reader->slots.budget,
                              &reader->disk, err);
}

perch_status reader_reserve(store_reader *reader, uint64_t rows, perch_error *err)
{
    for (size_t source = 0; source < reader->rows->data->count; source++)
        if (reader->rows->homes[source].access == HOME_READ)
            TRY(need_disk_reader(reader, err));
    if (catalog_has_remote_parts(reader->rows->data))
        TRY(remote_reader_reserve(&reader->remote, reader->rows, rows, reader->slots.budget, err));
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
    return view->cache_count ? !view->caches[0]->arrays[DIRECTORY].data
                             : !dist_array_of(reader->rows->data, source);
}

static size_t remote_tier(const store_reader *reader, size_t source)
{
    return view_of(reader, source)->cache_count + reader->rows->homes[source].tier_count;
}

bool reader_may_ask(const store_reader *reader, size_t source)
{
    const catalog *data = reader->rows->data;
    return catalog_has_remote_parts(data) && dist_array_of(data, source) &&
           !view_of(reader, source)->is_complete;
}

bool store_has_remote_rows(const store *rows)
{
    const store_reader reader = reader_for(rows, NULL, NULL);
    bool found = false;
    for (size_t source = 0; source < rows->data->count; source++)
        found |= rows->data->sources[source].table && reader_may_ask(&reader, source);
    return found;
}

/* Turns a slot at home into one in the slice that has the row, or else into one for other ranks. */
static inline int64_t slot_in_part(const owner_map *index, size_t home_tier, int64_t slot)
{
    if (slot_tier(slot) != home_tier)
        return slot;
    const int64_t id = slot_index(slot);
    const size_t held = index->owners[id] - index->parts->held.first;
    return held < index->parts->held.count
               ? slot_at(home_tier + held, owner_map_place(index, held, id))
               : slot_at(home_tier + index->parts->held.count, id);
}

/* Whether a row is cached is a coin toss, so every cache is asked, and the cheapest hit kept by
 * masks. */
static inline int64_t slot_of(const source_view *view, int64_t id)
{
    int64_t slot = slot_at(view->cache_count, id);
    for (size_t tier = view->cache_count; tier-- > 0;) {
        int64_t place;
        const int64_t hit = -(int64_t)row_cache_find(view->caches[tier], id, &place);
        slot = (slot_at(tier, place) & hit) | (slot & ~hit);
    }
    return slot;
}

/* Turns ids into slots, which are the ids themselves or in the reader's own buffer. */
static perch_status find_rows(store_reader *reader, size_t source, const int64_t **ids,
                              int64_t count, perch_error *err)
{
    const source_view *view = view_of(reader, source);
    const dist_array *divided = dist_array_of(reader->rows->data, source);
    if (is_direct(reader, source))
        return PERCH_OK;
    TRY(buffer_reserve(&reader->slots, (uint64_t)count * sizeof(int64_t), "finding rows", err));
    int64_t *slots = reader->slots.data;
    const directory_word *directory = view->cache_count ? view->caches[0]->arrays[DIRECTORY].data
                                                        : owner_map_directory(divided->index, 0);
    for (int64_t i = 0; i < count; i++) {
        __builtin_prefetch(&directory[(*ids)[MIN(i + IDS_AHEAD, count - 1)] >> 6]);
        slots[i] = slot_of(view, (*ids)[i]);
    }
    for (int64_t i = 0; divided && !view->is_complete && i < count; i++)
        slots[i] = slot_in_part(divided->index, view->cache_count, slots[i]);
    *ids = slots;
    return PERCH_OK;
}

/* The slots that a kernel cannot read. */
typedef struct misses {
    int64_t disk;
    int64_t remote;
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
    const int64_t remote = reader_may_ask(reader, source)
                               ? count_in_tier(slots, count, remote_tier(reader, source))
                               : 0;
    int64_t at_home = count - remote;
    for (size_t tier = 0; tier < view->cache_count && at_home; tier++) {
        const int64_t in_tier = direct ? count : count_in_tier(slots, count, tier);
        at_home -= in_tier;
        if (reader->counts && in_tier)
            traffic_add(reader->counts, source, view->caches[tier], (uint64_t)in_tier * row_bytes);
    }
    if (reader->counts && at_home)
        traffic_add(reader->counts, source, NULL, (uint64_t)at_home * row_bytes);
    return (misses){reader->rows->homes[source].access == HOME_READ ? at_home : 0, remote};
}

static tiers tiers_of(const store_reader *reader, size_t source, size_t column)
{
    const source_view *view = view_of(reader, source);
    return (tiers){view->bases[column], remote_tier(reader, source) + 1,
                   array_row_bytes(reader->rows->data->entries[source].columns[column])};
}

bool reader_in_memory(const store_reader *reader, size_t source, size_t column, tiers *out)
{
    *out = tiers_of(reader, source, column);
    return reader->rows->homes[source].access != HOME_READ;
}

static void start_disk(store_reader *reader, size_t source, size_t column, size_t held,
                       disk_job job)
{
    job.file = &reader->rows->homes[source].files[held][column];
    job.tier = view_of(reader, source)->cache_count + held;
    disk_start(reader->disk, &job);
}

/* The first held part's reads have been started. */
static perch_status finish_disk(store_reader *reader, size_t source, size_t column, disk_job job,
                                perch_error *err)
{
    TRY(disk_finish(reader->disk, err));
    for (size_t held = 1; held < reader->rows->homes[source].tier_count; held++) {
        start_disk(reader, source, column, held, job);
        TRY(disk_finish(reader->disk, err));
    }
    return PERCH_OK;
}

static perch_status sweep_files(store_reader *reader, perch_error *err)
{
    TRY(files_confirm(reader->rows->data, err));
    reader->next_sweep = clock_seconds() + SECONDS_BETWEEN_SWEEPS;
    return PERCH_OK;
}

/* A file whose rows are all on caches can do no harm by changing. It should end the job all the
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
        if (dist_array_of(data, source))
            TRY(files_confirm_indexes(data, err));
    }
    TRY(status);
    return sweep_if_due(reader, err);
}

static bool sampling_reads_indexes(const store_reader *reader)
{
    const catalog *data = reader->rows->data;
    bool reads = data->job.links.text || data->divided;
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
    const disk_job job = {.slots = ids, .count = count, .out = out, .out_stride = from.row_bytes};
    if (missed.disk)
        TRY(need_disk_reader(reader, err));
    if (missed.remote) {
        TRY(remote_reader_reserve(&reader->remote, reader->rows, (uint64_t)count,
                                  reader->slots.budget, err));
        remote_start(reader->remote, &(remote_job){source, ids, count, remote_tier(reader, source),
                                                   out, reader->counts});
    }
    if (missed.disk)
        start_disk(reader, source, 0, 0, job);
    if (missed.disk + missed.remote < count)
        reader->rows->data->compute->gather(from, ids, count, out);
    const perch_status status = missed.disk ? finish_disk(reader, source, 0, job, err) : PERCH_OK;
    const perch_status brought =
        missed.remote ? remote_finish(reader->remote, status == PERCH_OK ? err : NULL) : PERCH_OK;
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
    const int64_t disk = count_slots(reader, source, slots, count, from.row_bytes).disk;
    const disk_job job = {.slots = slots, .count = count, .out = out, .out_stride = sizeof *out};
    if (disk) {
        TRY(need_disk_reader(reader, err));
        start_disk(reader, source, column, 0, job);
    }
    if (disk < count)
        reader->rows->data->compute->fetch(from, slots, count, out);
    return disk ? finish_disk(reader, source, column, job, err) : PERCH_OK;
}

/* Gathers the job's rows into a buffer, and aggregates that. */
static perch_status aggregate_gathered(store_reader *reader, size_t source, fold_segments job,
                                       float *out, perch_error *err)
{
    const size_t row_bytes = tiers_of(reader, source, 0).row_bytes;
    const int64_t count = segment_start(&job, job.count);
    TRY(buffer_reserve(&reader->staged, (uint64_t)count * row_bytes, "rows from a file", err));
    TRY(gather(reader, source, job.slots, count, reader->staged.data, err));
    TRY(buffer_reserve(&reader->slots, (uint64_t)count * sizeof(int64_t), "finding rows", err));
    for (int64_t i = 0; i < count; i++)
        ((int64_t *)reader->slots.data)[i] = i;
    const char *base = reader->staged.data;
    job.slots = reader->slots.data;
    job.from = (tiers){&base, 1, row_bytes};
    sum_segments(reader->rows->data->compute, &job, out);
    return PERCH_OK;
}

/* Rows from files are staged a bounded run at a time: some whole segments, or a chunk of a large
 * one, whose sum is carried on. Either way they are added in the same order as any others. */
static perch_status aggregate_staged(store_reader *reader, size_t source, fold_segments job,
                                     float *out, perch_error *err)
{
    const int64_t room =
        (int64_t)(STAGED_BYTES / reader->rows->data->sources[source].row_bytes) + 1;
    for (int64_t first = 0, carried = 0; first < job.count;) {
        const int64_t start = segment_start(&job, first) + carried;
        const int64_t left = segment_start(&job, first + 1) - start;
        const int64_t chunk[] = {0, MIN(left, room)};
        fold_segments run = {
            job.slots + start, chunk,          1,        job.width, job.mean && left <= room,
            carried,           job.out_stride, job.dtype};
        if (carried == 0 && left <= room) {
            run.offsets = job.offsets ? job.offsets + first : NULL;
            while (first + run.count < job.count && segment_start(&run, run.count + 1) <= room)
                run.count++;
        }
        TRY(aggregate_gathered(reader, source, run, out + first * job.out_stride, err));
        carried = left > room ? carried + room : 0;
        first += carried ? 0 : run.count;
    }
    return PERCH_OK;
}

perch_status reader_aggregate(store_reader *reader, size_t source, fold_segments job, float *out,
                              perch_error *err)
{
    if (reader->rows->homes[source].access == HOME_READ || reader_may_ask(reader, source))
        return end_read(reader, source, aggregate_staged(reader, source, job, out, err), err);
    job.from = tiers_of(reader, source, 0);
    const int64_t count = segment_start(&job, job.count);
    TRY(find_rows(reader, source, &job.slots, count, err));
    count_slots(reader, source, job.slots, count, job.from.row_bytes);
    sum_segments(reader->rows->data->compute, &job, out);
    return end_read(reader, source, PERCH_OK, err);
}

void reader_mark_remote(const store_reader *reader, size_t source, const int64_t *nodes,
                        int64_t count, list_span *out)
{
    const source_view *view = view_of(reader, source);
    const owner_map *index = dist_array_of(reader->rows->data, source)->index;
    for (int64_t i = 0; i < count; i++)
        out[i].first = slot_tier(slot_of(view, nodes[i])) == view->cache_count &&
                       !owner_map_holds(index, nodes[i]);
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
    const dist_array *divided = at_home ? NULL : dist_array_of(reader->rows->data, source);
    const size_t caches = at_home ? 0 : view->cache_count;
    const size_t remote = divided ? remote_tier(reader, source) : MAX_TIERS;
    const uint64_t entries = (uint64_t)reader->rows->data->sources[source].entries;
    const int64_t *offsets[MAX_TIERS];
    for (size_t tier = 0; tier < caches; tier++)
        offsets[tier] = view->caches[tier]->arrays[OFFSETS].data;
    offsets[caches] = reader->rows->data->sources[source].offsets;
    for (size_t tier = caches; divided && tier <= remote; tier++)
        offsets[tier] = tier < remote ? divided->lists->of_part[tier - caches] : no_list;

    /* Two passes, so that the second can prefetch the offsets that the first has located. */
    const bool direct = at_home || is_direct(reader, source);
    for (int64_t i = 0; i < count; i++)
        out[i].first = direct ? nodes[i] : slot_of(view, nodes[i]);
    for (int64_t i = 0; divided && !view->is_complete && i < count; i++) {
        const int64_t slot = slot_in_part(divided->index, caches, out[i].first);
        out[i].first = slot_tier(slot) == remote ? slot_at(remote, 0) : slot;
    }
    for (int64_t i = 0; i < count; i++) {
        const int64_t later = out[MIN(i + IDS_AHEAD, count - 1)].first;
        __builtin_prefetch(offsets[slot_tier(later)] + slot_index(later));
        const size_t tier = slot_tier(out[i].first);
        out[i] = span_within(offsets[tier] + slot_index(out[i].first), tier, entries);
    }
}
