/* Splits for links whose edge type has none. */
#include "runtime/scheme/derive/derive.h"

#include "base/checked.h"
#include "dataset/format/check.h"
#include "runtime/scheme/derive/stream.h"

#include <stdlib.h>

enum { SPLITS = 3, IDS_AT_A_TIME = 4096 };
static const char *const split_names[SPLITS] = {"train", "valid", "test"};
static const uint64_t percents_through[SPLITS] = {85, 90, 100};

typedef struct splitting {
    scheme *sampling;
    const sampled_relation *links;
    int64_t latest[SPLITS]; /* the times up to which each split of timed links goes */
    derived_array splits[SPLITS];
} splitting;

/* From evenly spaced links, since the shares need not be exact. */
static perch_status find_latest_times(splitting *work, perch_error *err)
{
    const int64_t all = work->links->lists.id_count;
    const int64_t count = MIN(IDS_AT_A_TIME, all);
    int64_t ids[IDS_AT_A_TIME] = {0};
    int64_t times[IDS_AT_A_TIME];
    for (int64_t i = 0; i < count; i++)
        ids[i] = i * all / count;
    TRY(times_of_rows(&work->sampling->clock, work->links->time_table, ids, 0, count, times, err));
    qsort(times, (size_t)count, sizeof *times, compare_int64);
    for (size_t split = 0; count > 0 && split < SPLITS; split++)
        work->latest[split] = times[(count - 1) * (int64_t)percents_through[split] / 100];
    return PERCH_OK;
}

typedef union link_values {
    int64_t wide[2 * IDS_AT_A_TIME]; /* times, or ends */
    uint32_t narrow[2 * IDS_AT_A_TIME];
} link_values;

/* By time, or else by the pair of nodes, so that an edge's repeats and its reverse stay with it. */
static size_t split_of(const splitting *work, const link_values *values, int64_t index)
{
    size_t split = 0;
    if (work->links->has_edge_times) {
        while (split + 1 < SPLITS && values->wide[index] > work->latest[split])
            split++;
        return split;
    }
    const perch_dtype dtype = work->sampling->links.ends.view.dtype;
    const uint64_t print = pair_print(work->links->role, id_at(dtype, values, 2 * index),
                                      id_at(dtype, values, 2 * index + 1));
    while (print % 100 >= percents_through[split])
        split++;
    return split;
}

static perch_status split_links(splitting *work, int64_t first, int64_t count, perch_error *err)
{
    const stored_array *ends = &work->sampling->links.ends;
    link_values values;
    TRY(work->links->has_edge_times ? times_of_rows(&work->sampling->clock, work->links->time_table,
                                                    NULL, first, count, values.wide, err)
                                    : read_range(ends, first, count, &values, err));
    int64_t ids[SPLITS][IDS_AT_A_TIME];
    int64_t counts[SPLITS] = {0};
    for (int64_t i = 0; i < count; i++) {
        const size_t split = split_of(work, &values, i);
        ids[split][counts[split]++] = first + i;
    }
    for (size_t split = 0; split < SPLITS; split++)
        TRY(writer_append_ids(&work->splits[split].writer, ids[split], counts[split], err));
    return PERCH_OK;
}

static perch_status split_all(splitting *work, perch_error *err)
{
    scheme *sampling = work->sampling;
    const int64_t all = work->links->lists.id_count;
    for (size_t i = 0; i < SPLITS; i++)
        TRY(derived_start(&work->splits[i], sampling, "a split of links", id_vector(all), err));
    if (work->links->has_edge_times)
        TRY(find_latest_times(work, err));
    for (int64_t first = 0; first < all; first += IDS_AT_A_TIME)
        TRY(split_links(work, first, MIN(IDS_AT_A_TIME, all - first), err));
    for (size_t i = 0; i < SPLITS; i++)
        TRY(derived_finish(&work->splits[i], sampling, split_names[i],
                           &sampling->links.splits.items[i], err));
    return PERCH_OK;
}

perch_status derive_link_splits(scheme *sampling, perch_error *err)
{
    sampling->links.splits = sampling->dataset->edges[sampling->links.relation].splits;
    if (sampling->links.splits.count > 0)
        return PERCH_OK;
    stored_array *made = arena_alloc(&sampling->pool, SPLITS, sizeof *made);
    if (!made)
        return fail_memory(err, "a split of links");
    sampling->links.splits = (array_list){made, SPLITS};
    sampling->links.made_splits = true;
    splitting work = {sampling, &sampling->relations[sampling->links.relation]};
    const perch_status status = split_all(&work, err);
    for (size_t i = 0; i < SPLITS; i++)
        derived_abandon(&work.splits[i]);
    return status;
}
