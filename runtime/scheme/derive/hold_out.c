/* A held-out link leaves the graph with whatever would give it away: its reverse, its copies, and
 * theirs in every mirror. An edge between the same nodes stays if it is the link's history. */
#include "runtime/scheme/derive/derive.h"

#include "base/bitset.h"
#include "base/checked.h"
#include "dataset/format/check.h"
#include "runtime/scheme/derive/pairs.h"
#include "runtime/scheme/mirrors.h"
#include "runtime/scheme/resolve.h"

#define HELD_OUT "held-out links"

typedef struct hiding {
    scheme *sampling;
    const perch_observer *observer;
    buffer *hidden;
    size_t relation;
    const edge_type *edges;

    buffer held; /* bitsets by id: in a split that is held out, and in one that is not */
    buffer kept;
    int64_t held_count;

    /* Each held-out pair's earliest time; or, without times, a bit for each direction in which it
     * is held out. A withheld link sets neither, since its source has chosen the graph. */
    pair_map links;
    const stored_array *time_table;
    time_scale clock;
    buffer times; /* of a chunk's edges */
    bool has_history;

    size_t mirror;
    link_role mirror_role;
    originals index;
} hiding;

static perch_status reserve_bits(buffer *bits, const edge_type *edges, perch_error *err)
{
    return buffer_reserve(bits, bitset_words(edges->id_count) * sizeof(uint64_t), HELD_OUT, err);
}

static perch_status mark_split(const hiding *work, const stored_array *split, buffer *bits,
                               perch_error *err)
{
    TRY(reserve_bits(bits, work->edges, err));
    TRY(check_id_range(split, work->edges->id_count, err));
    for (int64_t i = 0; i < split->view.shape[0]; i++)
        bitset_put(bits->data, (size_t)id_at(split->view.dtype, split->view.data, i), true);
    array_release_pages((stored_array *)split);
    return PERCH_OK;
}

static perch_status mark_splits(hiding *work, perch_error *err)
{
    const array_list *splits = edge_splits(work->sampling, work->relation);
    const bool all = is_held_out(work->sampling, work->relation, ALL_ROOTS);
    TRY(reserve_bits(&work->kept, work->edges, err));
    for (size_t i = 0; !all && i < splits->count; i++) {
        const bool held = is_held_out(work->sampling, work->relation, splits->items[i].name);
        if (held || !work->time_table)
            TRY(mark_split(work, &splits->items[i], held ? &work->held : &work->kept, err));
        work->held_count += held ? splits->items[i].view.shape[0] : 0;
    }
    if (!all)
        return PERCH_OK;
    TRY(reserve_bits(&work->held, work->edges, err));
    memset(work->held.data, 0xff, bitset_words(work->edges->id_count) * sizeof(uint64_t));
    work->held_count = work->edges->id_count;
    return PERCH_OK;
}

static const stored_array *usual_times(const edge_type *edges)
{
    const stored_array *times = array_named(&edges->tables, "time");
    times = times ? times : array_named(&edges->tables, "edge_time");
    return times && array_width(&times->view) == 1 ? times : NULL;
}

/* Times tell history from a copy even in a job that does not sample by them. */
static perch_status find_time_table(hiding *work, perch_error *err)
{
    scheme *sampling = work->sampling;
    const sampled_relation *how = &sampling->relations[work->relation];
    work->time_table = how->has_edge_times ? how->time_table : usual_times(work->edges);
    if (!work->time_table)
        return PERCH_OK;
    work->clock.is_real = dtype_is_real(work->time_table->view.dtype);
    if (sampling->data->divided)
        TRY(parts_view_open_edges(sampling->data->divided, work->relation, err));
    return cluster_meet(sampling->data->peers, err);
}

static perch_status read_times(hiding *work, const edge_chunk *chunk, perch_error *err)
{
    if (!work->time_table)
        return PERCH_OK;
    TRY(buffer_reserve(&work->times, (uint64_t)chunk->count * sizeof(int64_t), HELD_OUT, err));
    return read_rows(work->time_table, (row_choice){chunk->ids, chunk->count, .may_map = true},
                     work->times.data, err);
}

/* `otherwise` stands for what is not a time, such as NaN. */
static int64_t time_at(const hiding *work, int64_t index, int64_t otherwise)
{
    int64_t key;
    return time_key(&work->clock, work->time_table->view.dtype, work->times.data, index, &key)
               ? key
               : otherwise;
}

static int64_t direction_bit(const edge_chunk *chunk, int64_t index)
{
    return 1 << (chunk->sources[index] > chunk->destinations[index]);
}

static perch_status hide(hiding *work, size_t relation, int64_t id, perch_error *err)
{
    const edge_type *edges = &work->sampling->dataset->edges[relation];
    buffer *bits = &work->hidden[relation];
    if (id >= listed_id_count(edges))
        return PERCH_OK;
    if (!bits->data)
        TRY(reserve_bits(bits, edges, err));
    bitset_put(bits->data, (size_t)id, true);
    return PERCH_OK;
}

static perch_status add_links(void *context, const edge_chunk *chunk, perch_error *err)
{
    hiding *work = context;
    if ((work->held_count -= chunk->count) < 0) /* some id is in the lists twice */
        return refuse_damaged_lists(work->edges, true, err);
    TRY(read_times(work, chunk, err));
    for (int64_t i = 0; i < chunk->count; i++) {
        pair_map_prefetch(&work->links, chunk, i);
        int64_t *value =
            pair_map_add(&work->links, chunk->prints[i], work->time_table ? INT64_MAX : 0);
        TRY(hide(work, work->relation, chunk->ids[i], err));
        if (chunk->ids[i] >= listed_id_count(work->edges))
            continue;
        *value = work->time_table ? MIN(*value, time_at(work, i, INT64_MIN))
                                  : *value | direction_bit(chunk, i);
    }
    return PERCH_OK;
}

/* Without times, only a split can vouch for a repeat, and a reverse is the link itself. */
static bool is_history(const hiding *work, const edge_chunk *chunk, int64_t index)
{
    const size_t id = (size_t)chunk->ids[index];
    const int64_t link = work->links.values[pair_map_cell(&work->links, chunk->prints[index])];
    if (work->time_table)
        return time_at(work, index, INT64_MAX - 1) < link;
    return link == 0 || (link & direction_bit(chunk, index) && bitset_has(work->kept.data, id));
}

static perch_status hide_repeats(void *context, const edge_chunk *chunk, perch_error *err)
{
    hiding *work = context;
    TRY(read_times(work, chunk, err));
    for (int64_t i = 0; i < chunk->count; i++)
        if (is_history(work, chunk, i))
            work->has_history = true;
        else
            TRY(hide(work, work->relation, chunk->ids[i], err));
    return PERCH_OK;
}

static bool stays(const hiding *work, int64_t id)
{
    const uint64_t *hidden = work->hidden[work->relation].data;
    return id != NO_ORIGINAL && id < listed_id_count(work->edges) &&
           !(hidden && bitset_has(hidden, (size_t)id));
}

/* Where some pair keeps an edge, each of the mirror's does as its own original does. */
static perch_status hide_mirrored(void *context, const edge_chunk *chunk, perch_error *err)
{
    hiding *work = context;
    for (int64_t i = 0; i < chunk->count; i++)
        if (!work->has_history ||
            !stays(work, originals_match(&work->index, work->mirror_role, chunk->sources[i],
                                         chunk->destinations[i])))
            TRY(hide(work, work->mirror, chunk->ids[i], err));
    return PERCH_OK;
}

static perch_status hide_in_mirror(hiding *work, perch_error *err)
{
    scheme *sampling = work->sampling;
    TRY(mirror_role(sampling, work->relation, work->mirror, work->observer, &work->mirror_role,
                    err));
    if (work->mirror_role == NOT_LINKS)
        return PERCH_OK;
    const edge_walk walk = {&sampling->dataset->edges[work->mirror],
                            pair_role(work->edges, work->mirror_role), hide_mirrored, work,
                            .among = &work->links};
    originals_free(&work->index);
    if (work->has_history)
        TRY(originals_index(&work->index, sampling, work->relation, work->observer, err));
    return walk_edges(sampling, walk, work->observer, err);
}

static perch_status hold_out(hiding *work, perch_error *err)
{
    const scheme *sampling = work->sampling;
    const link_role role = pair_role(work->edges, ALONG_LINKS);
    TRY(find_time_table(work, err));
    TRY(mark_splits(work, err));
    uint64_t *held = work->held.data;
    TRY(pair_map_reserve(&work->links, work->held_count, HELD_OUT, err));
    TRY(walk_edges(sampling, (edge_walk){work->edges, role, add_links, work, held}, work->observer,
                   err));
    for (size_t i = 0; i < bitset_words(work->edges->id_count); i++)
        held[i] = ~held[i]; /* the other edges are next */
    TRY(walk_edges(sampling, (edge_walk){work->edges, role, hide_repeats, work, held, &work->links},
                   work->observer, err));
    for (; work->mirror < sampling->dataset->edge_type_count; work->mirror++)
        if (work->mirror != work->relation &&
            table_owner(sampling->data, work->mirror) == work->mirror)
            TRY(hide_in_mirror(work, err));
    return PERCH_OK;
}

static bool holds_any_out(const scheme *sampling, size_t relation)
{
    const array_list *splits = edge_splits(sampling, relation);
    bool any = is_held_out(sampling, relation, ALL_ROOTS);
    for (size_t i = 0; i < splits->count; i++)
        any |= is_held_out(sampling, relation, splits->items[i].name);
    return any;
}

perch_status find_hidden_edges(scheme *sampling, buffer *hidden, const perch_observer *observer,
                               perch_error *err)
{
    for (size_t i = 0; i < sampling->dataset->edge_type_count; i++) {
        if (!holds_any_out(sampling, i))
            continue;
        hiding work = {sampling, observer, hidden, i, &sampling->dataset->edges[i]};
        const perch_status status = hold_out(&work, err);
        buffer_free(&work.held);
        buffer_free(&work.kept);
        buffer_free(&work.links.room);
        buffer_free(&work.times);
        originals_free(&work.index);
        TRY(status);
    }
    return PERCH_OK;
}
