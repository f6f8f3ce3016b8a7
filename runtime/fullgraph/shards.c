/* Cutting a rank's edges by who has their sources. */
#include "runtime/fullgraph/graph.h"

#include "base/checked.h"
#include "base/clock.h"

#include <math.h>

/* While they are cut, entries number the sources of all the shards in turn. */
typedef struct shard_split {
    perch_graph *graph;
    relation_view *view;
    const edge_type *edges;
    list_set all;
    buffer rank_of; /* uint16_t by id */
    buffer numbers; /* uint32_t by id */
    buffer rounds;  /* uint16_t by number */
    struct shard_tally {
        int64_t start; /* its first source's number */
        int64_t lists;
        int64_t entries;
        int64_t last_list;
    } * tallies;
} shard_split;

static perch_status describe_rows(perch_graph *graph, const edge_type *edges, row_info *info,
                                  bool are_destinations, perch_error *err)
{
    const bool is_square = edges->from == edges->to;
    const uint64_t count = (uint64_t)info->count;
    TRY(fold_array_reserve(&info->inverse_degrees, are_destinations ? count : 0, sizeof(float),
                           graph->budget, err));
    TRY(fold_array_reserve(&info->inverse_roots, is_square ? count : 0, sizeof(float),
                           graph->budget, err));
    const int64_t *offsets = edges->offsets.view.data;
    const uint32_t *keys = info->keys.bytes ? info->keys.host.data : NULL;
    for (uint32_t row = 0; (is_square || are_destinations) && row < count; row++) {
        const int64_t *bounds = offsets + key_of(keys, row);
        const double degree =
            (double)MAX(1, bounds[1] - bounds[0] + (is_square && graph->options.self_loops));
        if (are_destinations)
            ((float *)info->inverse_degrees.host.data)[row] = (float)(1 / degree);
        if (is_square)
            ((float *)info->inverse_roots.host.data)[row] = (float)(1 / sqrt(degree));
    }
    return executor_adopt_info(graph, info, err);
}

static perch_status order_lists(perch_graph *graph, const relation_view *view, list_set *lists,
                                perch_error *err)
{
    if (!view->is_square || graph->options.keep_order)
        return PERCH_OK;
    const double began = clock_seconds();
    TRY(order_for_locality(lists, graph->threads, err));
    graph->totals.ordering += clock_seconds() - began;
    return PERCH_OK;
}

static int32_t round_of(const shard_split *job, int64_t id)
{
    return rank_after(job->graph, -((const uint16_t *)job->rank_of.data)[id]);
}

/* A shard's sources are those that are read, in order of id; but round 0 has all of this rank's. */
static perch_status count_sources(shard_split *job, int64_t ids, perch_error *err)
{
    uint32_t *is_read = job->numbers.data;
    const uint32_t *entries = arrays_of(&job->all).entries;
    for (int64_t i = lists_entry_count(&job->all); i-- > 0;)
        is_read[entries[i]] = true;
    for (int64_t id = 0; id < ids; id++) {
        is_read[id] |= round_of(job, id) == 0;
        job->view->shards[round_of(job, id)].sources.count += is_read[id];
    }
    int64_t total = 0;
    for (int32_t round = 0; round < job->view->shard_count; round++) {
        row_info *sources = &job->view->shards[round].sources;
        job->tallies[round].start = total;
        total += sources->count;
        TRY(fold_array_reserve(&sources->keys, (uint64_t)sources->count, sizeof(uint32_t),
                               job->graph->budget, err));
        sources->count = 0;
    }
    return buffer_reserve(&job->rounds, (uint64_t)(total + 1) * sizeof(uint16_t),
                          "the graph's shards", err);
}

static perch_status number_sources(shard_split *job, perch_error *err)
{
    const perch_dataset *dataset = graph_dataset(job->graph);
    const int64_t ids = dataset->nodes[job->edges->from].count;
    TRY(assign_nodes(dataset, job->edges->from, PERCH_BY_NODES, job->graph->ranks, &job->rank_of,
                     err));
    TRY(buffer_reserve(&job->numbers, (uint64_t)(ids + 1) * sizeof(uint32_t), "the graph's shards",
                       err));
    TRY(count_sources(job, ids, err));
    uint32_t *numbers = job->numbers.data;
    for (int64_t id = 0; id < ids; id++) {
        if (!numbers[id])
            continue;
        const int32_t round = round_of(job, id);
        row_info *sources = &job->view->shards[round].sources;
        numbers[id] = (uint32_t)(job->tallies[round].start + sources->count);
        ((uint32_t *)sources->keys.host.data)[sources->count++] = (uint32_t)id;
        ((uint16_t *)job->rounds.data)[numbers[id]] = (uint16_t)round;
    }
    uint32_t *entries = arrays_of(&job->all).entries;
    for (int64_t i = lists_entry_count(&job->all); i-- > 0;)
        entries[i] = numbers[entries[i]];
    return PERCH_OK;
}

static void begin_list(shard_split *job, int32_t round, int64_t list, bool writes)
{
    struct shard_tally *tally = &job->tallies[round];
    if (tally->last_list == list)
        return;
    tally->last_list = list;
    if (writes) {
        const list_arrays to = arrays_of(&job->view->shards[round].lists);
        to.targets[tally->lists] = key_of(arrays_of(&job->all).targets, (uint32_t)list);
        to.offsets[tally->lists + 1] = tally->entries;
    }
    tally->lists++;
}

/* Counts each shard's lists and entries, and with `writes` fills them in. */
static void split_entries(shard_split *job, bool writes)
{
    const list_arrays from = arrays_of(&job->all);
    for (int32_t round = 0; round < job->view->shard_count; round++)
        job->tallies[round] = (struct shard_tally){job->tallies[round].start, .last_list = -1};
    for (int64_t list = 0; list < job->all.count; list++) {
        begin_list(job, 0, list, writes);
        for (int64_t i = from.offsets[list]; i < from.offsets[list + 1]; i++) {
            const int32_t round = ((const uint16_t *)job->rounds.data)[from.entries[i]];
            struct shard_tally *tally = &job->tallies[round];
            begin_list(job, round, list, writes);
            const int64_t at = tally->entries++;
            if (!writes)
                continue;
            const list_arrays to = arrays_of(&job->view->shards[round].lists);
            to.offsets[tally->lists] = tally->entries;
            to.entries[at] = from.entries[i] - (uint32_t)tally->start;
            if (from.weights)
                to.weights[at] = from.weights[i];
        }
    }
}

static perch_status cut(shard_split *job, size_t relation, perch_error *err)
{
    perch_graph *graph = job->graph;
    row_info *destinations = &job->view->destinations;
    const int64_t *nodes = graph->nodes[job->edges->to].data;
    destinations->count = job->view->destination_rows;
    TRY(fold_array_reserve(&destinations->keys, (uint64_t)destinations->count, sizeof(uint32_t),
                           graph->budget, err));
    for (int64_t row = 0; row < destinations->count; row++)
        ((uint32_t *)destinations->keys.host.data)[row] = (uint32_t)nodes[row];
    TRY(load_lists(graph, relation, nodes, destinations->count, &job->all, err));
    TRY(number_sources(job, err));
    TRY(order_lists(graph, job->view, &job->all, err));
    split_entries(job, false);
    for (int32_t round = 0; round < job->view->shard_count; round++) {
        const struct shard_tally *tally = &job->tallies[round];
        TRY(lists_reserve(
            &job->view->shards[round].lists,
            (list_room){tally->lists, tally->entries, true, job->view->has_weights, graph->budget},
            err));
    }
    split_entries(job, true);
    return PERCH_OK;
}

static perch_status cut_by_rank(perch_graph *graph, size_t relation, perch_error *err)
{
    shard_split job = {graph, &graph->relations[relation], graph_lists(graph, relation)};
    job.rank_of = job.numbers = job.rounds = (buffer){.budget = graph->budget};
    job.tallies = arena_alloc(&graph->pool, (size_t)graph->ranks, sizeof *job.tallies);
    const perch_status status =
        job.tallies ? cut(&job, relation, err) : fail_memory(err, "the graph's shards");
    lists_free(&job.all);
    buffer_free(&job.rank_of);
    buffer_free(&job.numbers);
    buffer_free(&job.rounds);
    return status;
}

static perch_status load_whole(perch_graph *graph, size_t relation, perch_error *err)
{
    const perch_dataset *dataset = graph_dataset(graph);
    relation_view *view = &graph->relations[relation];
    view->destinations.count = dataset->nodes[dataset->edges[relation].to].count;
    view->shards[0].sources.count = dataset->nodes[dataset->edges[relation].from].count;
    TRY(load_lists(graph, relation, NULL, view->destinations.count, &view->shards[0].lists, err));
    return order_lists(graph, view, &view->shards[0].lists, err);
}

perch_status shards_make(perch_graph *graph, size_t relation, perch_error *err)
{
    const edge_type *edges = graph_lists(graph, relation);
    const int32_t count = graph->options.division == PERCH_BY_NODES ? graph->ranks : 1;
    relation_view *view = &graph->relations[relation];
    *view = (relation_view){edges->name,
                            edges->from == edges->to,
                            graph->options.weight,
                            graph->node_counts[edges->from],
                            graph->node_counts[edges->to],
                            .shards = arena_alloc(&graph->pool, (size_t)count, sizeof(shard))};
    if (!view->shards)
        return fail_memory(err, "the graph's shards");
    view->shard_count = count;
    TRY(count > 1 ? cut_by_rank(graph, relation, err) : load_whole(graph, relation, err));
    for (shard *each = view->shards; each < view->shards + count; each++) {
        TRY(executor_adopt_lists(graph, &each->lists, err));
        TRY(describe_rows(graph, edges, &each->sources, false, err));
    }
    return describe_rows(graph, edges, &view->destinations, true, err);
}

/* Turns the ids that a peer reads, which ascend, into this rank's rows. */
static perch_status find_sent_rows(const row_info *own, fold_array *sent, int32_t peer,
                                   perch_error *err)
{
    const uint32_t *keys = own->keys.host.data;
    uint32_t *wanted = sent->host.data;
    uint32_t row = 0;
    for (size_t i = 0; i < sent->bytes / sizeof *wanted; i++) {
        while (row < own->count && keys[row] < wanted[i])
            row++;
        if (row == own->count || keys[row] != wanted[i])
            return fail(err, PERCH_EPEER, "rank %d wants node %u, which is not here", peer,
                        wanted[i]);
        wanted[i] = row++;
    }
    return PERCH_OK;
}

perch_status shards_exchange_ids(perch_graph *graph, relation_view *edges, perch_error *err)
{
    mailbox *mail = graph_mailbox(graph);
    for (int32_t round = 1; round < edges->shard_count; round++) {
        shard *each = &edges->shards[round];
        const int32_t sender = rank_after(graph, -round);
        const int32_t reader = rank_after(graph, round);
        /* The mailbox may still hold these after a failure here, so they are not on the stack. */
        uint32_t *counts = arena_alloc(&graph->pool, 2, sizeof *counts);
        if (!counts)
            return fail_memory(err, "the graph's shards");
        counts[0] = (uint32_t)each->sources.count;
        TRY(mailbox_offer(mail, sender, HOMEWARD, dense_window(counts, 1, 1), err));
        TRY(mailbox_offer(mail, sender, HOMEWARD,
                          dense_window(each->sources.keys.host.data, counts[0], 1), err));
        TRY(mailbox_collect(mail, (collection){reader, HOMEWARD, dense_window(counts + 1, 1, 1)},
                            err));
        TRY(mailbox_await(mail, mailbox_mark(mail), err));
        TRY(fold_array_reserve(&each->sent, counts[1], sizeof(uint32_t), graph->budget, err));
        TRY(mailbox_collect(
            mail, (collection){reader, HOMEWARD, dense_window(each->sent.host.data, counts[1], 1)},
            err));
        TRY(mailbox_await(mail, mailbox_mark(mail), err));
        TRY(find_sent_rows(&edges->shards[0].sources, &each->sent, reader, err));
    }
    return PERCH_OK;
}

perch_status shards_reverse(perch_graph *graph, relation_view *edges, perch_error *err)
{
    for (shard *each = edges->shards; each < edges->shards + edges->shard_count; each++) {
        if (each->is_reversed)
            continue;
        executor_free_rooms(graph); /* which may have taken what the scratch needs */
        const bool has_order = each == edges->shards && edges->is_square;
        TRY(lists_reverse(&each->lists, edges->destinations.count, each->sources.count,
                          has_order ? arrays_of(&each->lists).targets : NULL, &each->reversed,
                          err));
        const perch_status status = executor_adopt_lists(graph, &each->reversed, err);
        if (status != PERCH_OK) {
            lists_free(&each->reversed);
            return status;
        }
        each->is_reversed = true;
    }
    return PERCH_OK;
}
