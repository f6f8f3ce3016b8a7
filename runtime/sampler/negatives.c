#include "runtime/sampler/negatives.h"

#include "base/checked.h"
#include "dataset/format/check.h"
#include "kernels/draw.h"
#include "runtime/scheme/mirrors.h"

#include <inttypes.h>

enum { TRIES = 256, ENTRIES_AT_A_TIME = 16384 };

typedef struct negative {
    const scheme *sampling;
    const edge_type *edges; /* the dataset's own, with nothing held out */
    int64_t counts[2];
    int64_t time;
    size_t first_drawn; /* 1 for a triplet, whose source is given */
    int64_t *ends;
} negative;

static perch_status exists_by_then(const negative *pair, size_t end, bool *exists, perch_error *err)
{
    const stored_array *table = pair->sampling->links.end_times[end];
    int64_t time = INT64_MIN;
    if (table)
        TRY(time_of_row(&pair->sampling->clock, table, pair->ends[end], &time, err));
    *exists = time <= pair->time;
    return PERCH_OK;
}

static bool is_withheld(const negative *pair)
{
    const link_source *links = &pair->sampling->links;
    const link_role role = pair->sampling->relations[links->relation].role;
    return links->withheld.cells &&
           *pair_cell(links->withheld, pair_print(role, pair->ends[0], pair->ends[1]));
}

/* `list` is the destination's, if it has been read. */
static perch_status is_edge(const negative *pair, const perch_array *list, bool *found,
                            perch_error *err)
{
    *found = (pair->edges->from == pair->edges->to && pair->ends[0] == pair->ends[1]) ||
             is_withheld(pair);
    for (int64_t i = 0; list && i < list->shape[0]; i++)
        *found |= id_at(list->dtype, list->data, i) == pair->ends[0];
    return *found || list ? PERCH_OK
                          : lists_join(pair->edges, pair->ends[0], pair->ends[1], found, err);
}

static perch_status will_do(const negative *pair, const perch_array *list, bool *fine,
                            perch_error *err)
{
    bool found = false;
    *fine = true;
    for (size_t end = pair->first_drawn; *fine && end < 2; end++)
        TRY(exists_by_then(pair, end, fine, err));
    if (*fine)
        TRY(is_edge(pair, list, &found, err));
    *fine &= !found;
    return PERCH_OK;
}

static perch_status draw_end(const negative *pair, size_t end, uint64_t stream, perch_error *err)
{
    for (int64_t attempt = 0; attempt < TRIES; attempt++) {
        bool exists;
        pair->ends[end] = draw_up_to(stream, attempt, pair->counts[end] - 1);
        TRY(exists_by_then(pair, end, &exists, err));
        if (exists)
            return PERCH_OK;
    }
    pair->ends[end] = pair->sampling->links.oldest[end];
    return PERCH_OK;
}

static perch_status refuse_strict(const negative *pair, perch_error *err)
{
    if (pair->first_drawn)
        return fail(err, PERCH_EINVAL,
                    "there is no strict negative for node %" PRId64
                    ": '%s' joins it to every other node",
                    pair->ends[0], pair->edges->name);
    return fail(err, PERCH_EINVAL,
                "there is no strict negative: '%s' joins each node to every other",
                pair->edges->name);
}

/* For when nearly every pair is an edge: tries each in turn, on from the last one drawn. It stops
 * at the first that will do, and so passes little more than the edges. */
static perch_status search_all_pairs(negative *pair, perch_error *err)
{
    for (int64_t sources = pair->first_drawn ? 1 : pair->counts[0]; sources > 0; sources--) {
        bool exists = true;
        if (!pair->first_drawn) {
            pair->ends[0] = (pair->ends[0] + 1) % pair->counts[0];
            TRY(exists_by_then(pair, 0, &exists, err));
        }
        for (int64_t left = exists ? pair->counts[1] : 0; left > 0; left--) {
            bool fine;
            pair->ends[1] = (pair->ends[1] + 1) % pair->counts[1];
            TRY(will_do(pair, NULL, &fine, err));
            if (fine)
                return PERCH_OK;
        }
    }
    if (pair->time == INT64_MAX)
        return refuse_strict(pair, err);
    pair->time =
        INT64_MAX; /* the first links of a growing graph have only later nodes to choose from */
    return search_all_pairs(pair, err);
}

static negative negative_for(const scheme *sampling, wanted_negative *wanted)
{
    const edge_type *edges = &sampling->dataset->edges[sampling->links.relation];
    return (negative){
        sampling,
        edges,
        {sampling->dataset->nodes[edges->from].count, sampling->dataset->nodes[edges->to].count},
        wanted->time,
        sampling->job->negative_mode == NEGATIVES_TRIPLET,
        wanted->ends};
}

static perch_status draw_ends(const negative *pair, uint64_t stream, uint64_t attempt,
                              perch_error *err)
{
    for (size_t end = pair->first_drawn; end < 2; end++)
        TRY(draw_end(pair, end, mix(stream, 2 * attempt + end), err));
    return PERCH_OK;
}

static perch_status draw_strictly(const scheme *sampling, wanted_negative *wanted, perch_error *err)
{
    negative pair = negative_for(sampling, wanted);
    for (uint64_t attempt = 0; attempt < TRIES; attempt++) {
        bool fine;
        TRY(draw_ends(&pair, wanted->stream, attempt, err));
        TRY(will_do(&pair, NULL, &fine, err));
        if (fine)
            return PERCH_OK;
    }
    return search_all_pairs(&pair, err);
}

/* Nearly every first attempt will do, so their lists are read together, which saves a round trip
 * for each that another rank has. Says in `done` how many it has settled. */
static perch_status check_first_attempts(const scheme *sampling, wanted_negative *wanted,
                                         int64_t count, int64_t *done, perch_error *err)
{
    const edge_type *edges = &sampling->dataset->edges[sampling->links.relation];
    const int64_t *offsets = edges->offsets.view.data;
    entry_run runs[NEGATIVES_AT_A_TIME];
    int64_t lists[ENTRIES_AT_A_TIME];
    int64_t taken = 0;
    for (int64_t room = (int64_t)(sizeof lists / array_row_bytes(&edges->sources));
         edges->sources.dist && taken < count; taken++) {
        const int64_t node = wanted[taken].ends[1];
        runs[taken] = (entry_run){node, 0, offsets[node + 1] - offsets[node]};
        if (runs[taken].count < 0 || (room -= runs[taken].count) < 0)
            break;
    }
    *done = MAX(taken, 1);
    if (taken == 0)
        return draw_strictly(sampling, wanted, err);
    TRY(read_runs(edges->sources.dist, runs, taken, lists, err));
    perch_array list = {.data = lists, .dtype = edges->sources.view.dtype, .ndim = 1};
    for (int64_t i = 0; i < taken; i++) {
        const negative pair = negative_for(sampling, &wanted[i]);
        bool fine;
        list.shape[0] = runs[i].count;
        TRY(will_do(&pair, &list, &fine, err));
        if (!fine)
            TRY(draw_strictly(sampling, &wanted[i], err));
        list.data = (const char *)list.data + array_bytes(&list);
    }
    return PERCH_OK;
}

perch_status draw_negatives(const scheme *sampling, wanted_negative *wanted, int64_t count,
                            perch_error *err)
{
    for (int64_t i = 0; i < count; i++) {
        const negative pair = negative_for(sampling, &wanted[i]);
        TRY(draw_ends(&pair, wanted[i].stream, 0, err));
    }
    for (int64_t first = 0, done; sampling->job->strict_negatives && first < count; first += done)
        TRY(check_first_attempts(sampling, wanted + first, count - first, &done, err));
    return PERCH_OK;
}

perch_status draw_rivals(const scheme *sampling, wanted_negative *wanted, int64_t count,
                         perch_error *err)
{
    for (int64_t i = 0; i < count; i++) {
        const negative pair = negative_for(sampling, &wanted[i]);
        const int64_t own = pair.ends[1];
        for (uint64_t attempt = 0; attempt < TRIES && pair.ends[1] == own; attempt++)
            TRY(draw_end(&pair, 1, mix(wanted[i].stream, attempt), err));
    }
    return PERCH_OK;
}
