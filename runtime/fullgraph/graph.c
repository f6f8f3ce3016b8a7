/* Opening, describing and closing a graph. */
#include "runtime/fullgraph/graph.h"

#include "base/checked.h"
#include "base/clock.h"
#include "base/options.h"
#include "runtime/store/files.h"

#include <stdlib.h>

uint64_t graph_next_generation(void)
{
    static _Atomic uint64_t last;
    return ++last;
}

perch_status graph_create(perch_runtime *runtime, perch_graph **out, perch_error *err)
{
    if (!(*out = calloc(1, sizeof **out)))
        return fail_memory(err, "a graph");
    **out = (perch_graph){runtime, .generation = graph_next_generation(), .ranks = 1};
    session_retain(runtime);
    return session_start_workers(runtime, NULL, runtime->affinity.threads, &(*out)->threads, err);
}

static perch_status list_own_nodes(perch_graph *graph, size_t type, perch_error *err)
{
    buffer rank_of CLEANUP(buffer_free) = {.budget = graph->budget};
    const int64_t count = graph_dataset(graph)->nodes[type].count;
    TRY(assign_nodes(graph_dataset(graph), type, graph->options.division, graph->ranks, &rank_of,
                     err));
    const uint16_t *ranks = rank_of.data;
    for (int64_t node = 0; node < count; node++)
        graph->node_counts[type] += ranks[node] == graph->rank;
    graph->nodes[type].budget = graph->budget;
    TRY(buffer_reserve(&graph->nodes[type],
                       (uint64_t)(graph->node_counts[type] + 1) * sizeof(int64_t), "a rank's nodes",
                       err));
    int64_t *next = graph->nodes[type].data;
    for (int64_t node = 0; node < count; node++)
        if (ranks[node] == graph->rank)
            *next++ = node;
    return PERCH_OK;
}

static perch_status take_options(perch_graph *graph, const perch_graph_options *options,
                                 perch_error *err)
{
    perch_runtime *runtime = graph->runtime;
    graph->options = *options;
    graph->budget = options->is_counted ? NULL : &runtime->budget;
    if (options->division != PERCH_WHOLE) {
        graph->rank = perch_runtime_rank(runtime);
        graph->ranks = perch_runtime_ranks(runtime);
    }
    TRY(check_division(graph_dataset(graph), options, graph->ranks, err));
    graph->options.prefetch = MIN(options->prefetch, graph->ranks - 1);
    return executor_open(graph, err);
}

static perch_status lay_out(perch_graph *graph, const perch_graph_options *options,
                            perch_error *err)
{
    const perch_dataset *dataset = graph_dataset(graph);
    TRY(take_options(graph, options, err));
    TRY(files_confirm(&graph->runtime->data, err));
    arena *pool = &graph->pool;
    graph->nodes = arena_alloc(pool, dataset->node_type_count, sizeof *graph->nodes);
    graph->node_counts = arena_alloc(pool, dataset->node_type_count, sizeof *graph->node_counts);
    graph->relations = arena_alloc(pool, dataset->edge_type_count, sizeof *graph->relations);
    graph->slots = arena_alloc(pool, (size_t)graph->options.prefetch + 1, sizeof *graph->slots);
    if (!graph->nodes || !graph->node_counts || !graph->relations || !graph->slots)
        return fail_memory(err, "a graph");
    for (size_t type = 0; type < dataset->node_type_count; type++)
        TRY(list_own_nodes(graph, type, err));
    while (graph->relation_count < dataset->edge_type_count)
        TRY(shards_make(graph, graph->relation_count++, err));
    return files_confirm(&graph->runtime->data, err);
}

static uint64_t list_bytes(const list_set *lists)
{
    return lists->offsets.bytes + lists->targets.bytes + lists->entries.bytes +
           lists->weights.bytes;
}

static uint64_t reverse_footprint(const shard *edges)
{
    const uint64_t lists = (uint64_t)edges->sources.count + 1;
    const uint64_t arrays[] = {lists * sizeof(int64_t), edges->lists.targets.bytes,
                               edges->lists.entries.bytes, edges->lists.weights.bytes};
    uint64_t total = 0;
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        total += buffer_footprint(MAX(arrays[i], 1));
    return total;
}

/* What the budgets have left, once the lists have been reversed. */
static uint64_t room_for_chunks(const perch_graph *graph)
{
    uint64_t reverses = 0;
    for (size_t i = 0; i < graph->relation_count; i++)
        reverses += reverse_footprint(&graph->relations[i].shards[0]);
    const uint64_t on_host =
        graph->budget ? size_sub(ledger_left(graph->budget), reverses) : UINT64_MAX;
    if (!graph->device)
        return on_host;
    const ledger *on_gpu = &graph->device->budget;
    const uint64_t for_lists = MAX(on_gpu->used, MIN(on_gpu->used + reverses, on_gpu->limit / 2));
    return MIN(on_host, size_sub(on_gpu->limit, for_lists));
}

/* The ranks must cut their calls alike, so all take the least room that any has. */
static perch_status join_ranks(perch_graph *graph, perch_error *err)
{
    const perch_graph_options *own = &graph->options;
    const uint64_t left = MIN(room_for_chunks(graph), INT64_MAX);
    const int64_t room = (int64_t)(own->chunk_bytes ? MIN(own->chunk_bytes, left) : left);
    const int64_t manner =
        own->division + 4 * own->self_loops + 8 * !own->weight + 16 * !graph->device;
    int64_t largest[] = {-room, manner, -manner};
    if (graph->ranks > 1)
        TRY(comm_allreduce(&graph->runtime->peers.ranks, largest, COUNT_OF(largest), PERCH_I64,
                           PERCH_COMBINE_MAX, err));
    if (largest[1] != -largest[2])
        return fail(
            err, PERCH_EINVAL,
            "the ranks differ in the graph's division, self_loops, weight or kind of device");
    graph->options.chunk_bytes = (uint64_t)-largest[0];
    if (graph->ranks == 1)
        return PERCH_OK;
    perch_status status = PERCH_OK;
    for (size_t i = 0; status == PERCH_OK && i < graph->relation_count; i++)
        status = shards_exchange_ids(graph, &graph->relations[i], err);
    TRY(mailbox_finish(graph_mailbox(graph), status, err));
    /* A rank that went on now could fail in a later call while a slower one is still opening. */
    return comm_barrier(&graph->runtime->peers.ranks, err);
}

perch_status perch_graph_open(perch_runtime *runtime, const perch_graph_options *options,
                              perch_graph **out, perch_error *err)
{
    REQUIRE(runtime, err);
    REQUIRE(out, err);
    const double began = clock_seconds();
    perch_graph_options own;
    perch_graph *graph;
    TRY(session_check_process(runtime, err));
    TRY(OPTIONS_COPY(&own, options, err));
    perch_status status = graph_create(runtime, &graph, err);
    if (status == PERCH_OK)
        status = lay_out(graph, &own, err);
    if (own.division != PERCH_WHOLE)
        status = comm_agree(&runtime->peers.ranks, status, err);
    if (status == PERCH_OK)
        status = join_ranks(graph, err);
    if (status != PERCH_OK) {
        perch_graph_close(graph);
        return status;
    }
    graph->options.weight = NULL; /* these were only lent */
    graph->options.device = NULL;
    graph->totals.opening = clock_seconds() - began;
    *out = graph;
    return PERCH_OK;
}

static void info_free(row_info *info)
{
    fold_array_free(&info->keys);
    fold_array_free(&info->inverse_degrees);
    fold_array_free(&info->inverse_roots);
}

static void relation_free(relation_view *edges)
{
    info_free(&edges->destinations);
    for (int32_t round = 0; round < edges->shard_count; round++) {
        shard *each = &edges->shards[round];
        info_free(&each->sources);
        lists_free(&each->lists);
        lists_free(&each->reversed);
        fold_array_free(&each->sent);
    }
}

void perch_graph_close(perch_graph *graph)
{
    if (!graph || session_is_inherited(graph->runtime))
        return;
    executor_close(graph);
    workers_destroy(graph->threads);
    for (size_t i = 0; i < graph->relation_count; i++)
        relation_free(&graph->relations[i]);
    for (size_t type = 0; graph->nodes && type < graph_dataset(graph)->node_type_count; type++)
        buffer_free(&graph->nodes[type]);
    for (int32_t i = 0; graph->slots && i <= graph->options.prefetch; i++)
        for (int room = 0; room < SLOT_ROOMS; room++)
            buffer_free(&graph->slots[i].rooms[room]);
    perch_tape_free(graph->spare_tape);
    arena_free(&graph->pool);
    session_release(graph->runtime);
    free(graph);
}

perch_status perch_graph_nodes(const perch_graph *graph, const char *type, perch_array *out,
                               perch_error *err)
{
    REQUIRE(graph, err);
    REQUIRE(out, err);
    if (!graph->nodes)
        return fail(err, PERCH_EINVAL, "a block has rows, but no nodes of the dataset");
    size_t index;
    TRY(dataset_node_type(graph_dataset(graph), type, &index, err));
    *out = (perch_array){graph->nodes[index].data, PERCH_I64, 1, {graph->node_counts[index]}};
    return PERCH_OK;
}

perch_status perch_graph_report(const perch_graph *graph, char **json, perch_error *err)
{
    REQUIRE(graph, err);
    REQUIRE(json, err);
    json_int_t nodes = 0;
    json_int_t edges = 0;
    json_int_t remote_rows = 0;
    uint64_t bytes = graph->chunk_room.room.capacity + graph->fold_room.capacity;
    for (size_t type = 0; graph->nodes && type < graph_dataset(graph)->node_type_count; type++)
        nodes += graph->node_counts[type];
    for (const relation_view *view = graph->relations;
         view < graph->relations + graph->relation_count; view++)
        for (const shard *each = view->shards; each < view->shards + view->shard_count; each++) {
            edges += lists_entry_count(&each->lists);
            remote_rows += each == view->shards ? 0 : each->sources.count;
            bytes += list_bytes(&each->lists) + list_bytes(&each->reversed);
        }
    for (int32_t i = 0; graph->slots && i <= graph->options.prefetch; i++)
        for (int room = 0; room < SLOT_ROOMS; room++)
            bytes += graph->slots[i].rooms[room].capacity;
    const struct graph_totals *totals = &graph->totals;
    return json_finish(
        json_pack("{sI sI sI sI s{sf sf sf} sI sI sI sI}", "nodes", nodes, "edges", edges,
                  "remote_rows", remote_rows, "bytes", (json_int_t)bytes, "seconds", "opening",
                  totals->opening, "ordering", totals->ordering, "waiting", totals->waiting,
                  "columns", (json_int_t)totals->columns, "layout_changes",
                  (json_int_t)totals->layout_changes, "chunks", (json_int_t)totals->chunks,
                  "budget_left", (json_int_t)ledger_left(&graph->runtime->budget)),
        json, err);
}
