/* From a plan to row caches, and to each reader's view of them. */
#include "runtime/store/store.h"

#include "base/bitset.h"
#include "placement/read_price.h"

#include <string.h>

static perch_status make_directory(row_cache *held, const store *rows, const coverage *covered,
                                   const replica *copy, const perch_observer *observer,
                                   perch_error *err)
{
    const size_t words = bitset_words(rows->data->sources[held->source].rows);
    buffer *directory = &held->arrays[DIRECTORY];
    TRY(row_cache_allocate(held, DIRECTORY, words * sizeof(directory_word), rows, observer, err));
    /* The bits are gathered in the second half, and spread over the whole from the front. */
    uint64_t *members = (uint64_t *)directory->data + words;
    const workload *work = covered->subject->shared->work;
    for (size_t half = 0; half < work->source_count; half++)
        if (whole_source(work, half) == held->source)
            coverage_members(covered, copy, half, members);
    int64_t before = 0;
    for (size_t i = 0; i < words; i++) {
        const directory_word word = {members[i], before};
        memcpy((directory_word *)directory->data + i, &word, sizeof word);
        before += __builtin_popcountll(word.members);
    }
    return PERCH_OK;
}

/* Cache h * sources + s is replica h's part of source s, and may be empty. */
static perch_status lay_out_replica(store *rows, const coverage *covered, const replica *copy,
                                    const perch_observer *observer, perch_error *err)
{
    size_t *memories = arena_alloc(&rows->pool, copy->memory_count, sizeof *memories);
    if (!memories)
        return fail_memory(err, "a store");
    memcpy(memories, copy->memories, copy->memory_count * sizeof *memories);
    const workload *work = covered->subject->shared->work;
    const memory_kind kind =
        rows->gpu_count ? rows->place->memories[memories[0]].kind : MEMORY_HOST;
    for (size_t source = 0; source < rows->data->count; source++) {
        row_cache *held = &rows->caches[rows->cache_count++];
        *held = row_cache_for(rows, source, memories, copy->memory_count);
        held->kind = kind;
        for (size_t half = 0; half < work->source_count; half++)
            held->rows +=
                whole_source(work, half) == source ? coverage_held(covered, copy, half).items : 0;
        if (held->rows > 0 && held->rows < rows->data->sources[source].rows)
            TRY(make_directory(held, rows, covered, copy, observer, err));
    }
    return PERCH_OK;
}

/* One reader's replicas, and the row classes that it has found in those so far. */
typedef struct search {
    const coverage *covered;
    size_t reader;
    size_t *order;
    size_t replica_count;
    bool *found;
} search;

/* A cache with nothing new, such as a peer's replica, would only lengthen every miss. */
static bool adds_rows(search *looking, const replica *copy, size_t source)
{
    const coverage *covered = looking->covered;
    const planner *shared = covered->subject->shared;
    const bool whole = reaches_all_of(shared->usable, looking->reader, copy);
    bool adds = false;
    for (size_t i = 0; (whole || shared->work->sources[source].table) && i < covered->class_count;
         i++)
        if (whole_source(shared->work, covered->classes[i].source) == source &&
            !looking->found[i] && replica_rule_for(copy, &covered->classes[i]) >= 0) {
            adds = true;
            looking->found[i] = whole;
        }
    return adds;
}

static perch_status make_view(store *rows, search *looking, size_t source, perch_error *err)
{
    const coverage *covered = looking->covered;
    source_view *view = store_view(rows, looking->reader, source);
    for (size_t i = 0; i < looking->replica_count; i++) {
        const row_cache *held = &rows->caches[looking->order[i] * rows->data->count + source];
        if ((looking->reader < rows->gpu_count && held->kind == MEMORY_HOST) ||
            !adds_rows(looking, &covered->replicas[looking->order[i]], source))
            continue;
        if (view->cache_count == MAX_CACHE_TIERS)
            return fail(err, PERCH_EUNSUPPORTED, "%s lies in more than %d different places",
                        rows->data->sources[source].name, MAX_CACHE_TIERS);
        view->caches[view->cache_count++] = held;
    }
    view->is_complete = true;
    for (size_t i = 0; i < covered->class_count; i++)
        view->is_complete &=
            whole_source(covered->subject->shared->work, covered->classes[i].source) != source ||
            looking->found[i];
    return PERCH_OK;
}

static perch_status make_views(store *rows, const coverage *covered, const usage *used,
                               perch_error *err)
{
    search looking = {
        .covered = covered,
        .order = arena_alloc(&rows->pool, covered->replica_count, sizeof(size_t)),
        .found = arena_alloc(&rows->pool, covered->class_count, sizeof(bool)),
    };
    if (!looking.order || !looking.found)
        return fail_memory(err, "a store");
    for (; looking.reader < rows->reader_count; looking.reader++) {
        looking.replica_count = replicas_by_price(covered, looking.reader, looking.order);
        memset(looking.found, 0, covered->class_count * sizeof(bool));
        for (size_t source = 0; source < rows->data->count; source++)
            if (looking.reader >= rows->gpu_count ||
                gpu_reads(covered->subject, used->sample_on, looking.reader,
                          !rows->data->sources[source].table))
                TRY(make_view(rows, &looking, source, err));
    }
    return PERCH_OK;
}

/* Mapped pages and the offsets of lists at home become resident without being allocated. */
static uint64_t unallocated_bytes(const catalog *data, const usage *used)
{
    uint64_t bytes = used->mapped;
    for (size_t i = 0; i < data->dataset->edge_type_count; i++)
        if (used->homes[i] == HOME_MAPPED || used->homes[i] == HOME_READ)
            bytes += (uint64_t)data->sources[i].rows * sizeof(int64_t);
    return bytes;
}

perch_status store_lay_out(store *rows, const coverage *covered, const usage *used,
                           const perch_observer *observer, perch_error *err)
{
    const catalog *data = rows->data;
    rows->caches =
        arena_alloc(&rows->pool, covered->replica_count * data->count, sizeof(row_cache));
    if (!rows->caches)
        return fail_memory(err, "a store");
    for (size_t i = 0; i < covered->replica_count; i++)
        TRY(lay_out_replica(rows, covered, &covered->replicas[i], observer, err));
    for (size_t source = 0; source < data->count; source++)
        rows->homes[source].access = used->homes[source];
    rows->unallocated_bytes = unallocated_bytes(data, used);
    return make_views(rows, covered, used, err);
}
