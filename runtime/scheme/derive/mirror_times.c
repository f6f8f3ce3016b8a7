/* A mirror without times would show the future, so each of its edges takes its original's time. */
#include "runtime/scheme/derive/derive.h"

#include "runtime/scheme/derive/pairs.h"
#include "runtime/scheme/mirrors.h"

#define MIRROR_TIMES "a mirror's times"

typedef struct timing {
    scheme *sampling;
    const perch_observer *observer;
    size_t original;
    size_t mirror;
    link_role role;
    originals index;
    buffer original_times; /* keys, by id */
    buffer times;
    derived_array table;
} timing;

/* An edge without an original keeps its source's time, or else is older than all. */
static perch_status take_times(void *context, const edge_chunk *chunk, perch_error *err)
{
    timing *work = context;
    const time_scale *clock = &work->sampling->clock;
    const stored_array *of_sources = work->sampling->relations[work->mirror].time_table;
    const int64_t listed = listed_id_count(&work->sampling->dataset->edges[work->mirror]);
    for (int64_t i = 0; i < chunk->count; i++) {
        pair_map_prefetch(&work->index.latest, chunk, i);
        const int64_t original =
            originals_match(&work->index, work->role, chunk->sources[i], chunk->destinations[i]);
        int64_t key = oldest_key(clock);
        if (original != NO_ORIGINAL)
            key = ((const int64_t *)work->original_times.data)[original];
        else if (of_sources && chunk->ids[i] < listed)
            TRY(time_of_row(clock, of_sources, chunk->sources[i], &key, err));
        ((int64_t *)work->times.data)[chunk->ids[i]] = time_of_key(clock, key);
    }
    return PERCH_OK;
}

static perch_status derive_times(timing *work, perch_error *err)
{
    scheme *sampling = work->sampling;
    const sampled_relation *original = &sampling->relations[work->original];
    const edge_type *edges = &sampling->dataset->edges[work->mirror];
    const int64_t count = original->lists.id_count;
    TRY(buffer_reserve(&work->original_times, (uint64_t)count * sizeof(int64_t), MIRROR_TIMES,
                       err));
    TRY(times_of_rows(&sampling->clock, original->time_table, NULL, 0, count,
                      work->original_times.data, err));
    TRY(originals_index(&work->index, sampling, work->original, work->observer, err));
    TRY(buffer_reserve(&work->times, (uint64_t)edges->id_count * sizeof(int64_t), MIRROR_TIMES,
                       err));
    TRY(walk_edges(sampling, (edge_walk){edges, work->role, take_times, work}, work->observer,
                   err));
    const perch_array shape = {.dtype = sampling->clock.is_real ? PERCH_F64 : PERCH_I64, .ndim = 1};
    TRY(derived_start(&work->table, sampling, MIRROR_TIMES, shape, err));
    TRY(writer_append(&work->table.writer, work->times.data, edges->id_count, err));
    return derived_finish(&work->table, sampling, "time",
                          &sampling->relations[work->mirror].mirrored_times, err);
}

static perch_status follow_original(scheme *sampling, size_t mirror, const perch_observer *observer,
                                    perch_error *err)
{
    timing work = {sampling, observer, .mirror = mirror, .role = NOT_LINKS};
    for (size_t i = 0; work.role == NOT_LINKS && i < sampling->dataset->edge_type_count; i++) {
        work.original = i;
        if (table_owner(sampling->data, i) == i && sampling->relations[i].has_edge_times)
            TRY(mirror_role(sampling, i, mirror, observer, &work.role, err));
    }
    const perch_status status = work.role == NOT_LINKS ? PERCH_OK : derive_times(&work, err);
    originals_free(&work.index);
    buffer_free(&work.original_times);
    buffer_free(&work.times);
    derived_abandon(&work.table);
    return status;
}

perch_status derive_mirror_times(scheme *sampling, const perch_observer *observer, perch_error *err)
{
    const size_t count = sampling->dataset->edge_type_count;
    for (size_t i = 0; sampling->job->time.text && i < count; i++)
        if (table_owner(sampling->data, i) == i && !sampling->relations[i].has_edge_times)
            TRY(follow_original(sampling, i, observer, err));
    for (size_t i = 0; i < count; i++) {
        const stored_array *times =
            &sampling->relations[table_owner(sampling->data, i)].mirrored_times;
        if (times->name) {
            sampling->relations[i].time_table = times;
            sampling->relations[i].has_edge_times = true;
        }
    }
    return PERCH_OK;
}
