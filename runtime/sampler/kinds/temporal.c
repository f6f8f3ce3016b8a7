/* Temporal sampling. Lists are in order of time, so what a root may see is a stretch of each, from
 * which entries are drawn uniformly or by weight. */
#include "runtime/sampler/kinds/kind.h"
#include "runtime/sampler/kinds/search.h"

static bool has_times(const scheme *sampling, const sampled_relation *edges)
{
    (void)sampling;
    return edges->times.name;
}

static bool has_times_and_weights(const scheme *sampling, const sampled_relation *edges)
{
    return has_times(sampling, edges) && edges->weights.name;
}

/* Cuts each list where its times pass the latest, or else reach the earliest, of its root's. */
static perch_status cut_lists(const draw_tools *with, const frontier_chunk *work, bool at_latest,
                              perch_error *err)
{
    search_room *room = with->chunk_scratch;
    list_span *lists = with->lists;
    for (int64_t i = 0; i < work->picks.count; i++) {
        const disjoint_root *root = chunk_root(with->sampling, work, i);
        const bool unlimited = !at_latest && root->earliest == INT64_MIN;
        room->searches[i] =
            (search){lists[i].first, lists[i].first + (unlimited ? 0 : lists[i].length),
                     at_latest ? root->latest : root->earliest - !unlimited};
    }
    TRY(run_searches(with, work->relation, TIME_COLUMN, work->picks.count, false, err));
    for (int64_t i = 0; i < work->picks.count; i++) {
        const int64_t before = room->searches[i].low - lists[i].first;
        lists[i] = at_latest ? (list_span){lists[i].first, before}
                             : (list_span){lists[i].first + before, lists[i].length - before};
    }
    return PERCH_OK;
}

static perch_status narrow_by_time(const draw_tools *with, const frontier_chunk *work,
                                   perch_error *err)
{
    list_span *lists = with->lists;
    TRY(note_starts(with, work, err));
    TRY(cut_lists(with, work, true, err));
    if (with->sampling->clock.has_window)
        TRY(cut_lists(with, work, false, err));
    if (with->sampling->job->time_strategy != TIME_LAST)
        return PERCH_OK;
    for (int64_t i = 0; i < work->picks.count; i++) {
        const int64_t passed = too_old_to_draw(lists[i].length, work->picks.fanout);
        lists[i] = (list_span){lists[i].first + passed, lists[i].length - passed};
    }
    return PERCH_OK;
}

static void times_on_gpu(const scheme *sampling, void *edge_scratch, draw_edges_arguments *draw)
{
    (void)edge_scratch;
    draw->found.most_recent = sampling->job->time_strategy == TIME_LAST;
}

static void both_on_gpu(const scheme *sampling, void *edge_scratch, draw_edges_arguments *draw)
{
    times_on_gpu(sampling, edge_scratch, draw);
    weights_on_gpu(sampling, edge_scratch, draw);
}

const sampling_kind temporal_kind = {
    .applies = has_times,
    .count = count_by_fanout,
    .chunk_scratch_bytes = sizeof(search_room),
    .narrow = narrow_by_time,
    .pick = pick_uniformly,
    .reads_roots = true,
    .on_gpu = times_on_gpu,
    .inclusion = uniform_inclusion, /* trial batches correct for the times */
};

const sampling_kind weighted_temporal_kind = {
    .applies = has_times_and_weights,
    .count = count_by_fanout,
    .chunk_scratch_bytes = sizeof(search_room),
    .edge_scratch_bytes = sizeof(weight_span),
    .narrow = narrow_by_time,
    .pick = pick_by_weight,
    .reads_roots = true,
    .on_gpu = both_on_gpu,
    .inclusion = uniform_inclusion,
};
