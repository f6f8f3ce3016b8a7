/* METIS, with a constraint for each load.
 *
 * Under several constraints its cut varies by a tenth from seed to seed, and it often leaves parts
 * far too light. So each answer is mended, and a graph that is small enough gets several tries,
 * by the k-way method and by recursive bisection in turn. */
#include "dataset/partition/methods/methods.h"

#include "base/checked.h"
#include "base/mix.h"
#include "base/pages.h"
#include "dataset/partition/methods/subprocess.h"

#include <metis.h>
#include <string.h>

#define MOST_INDEX (IDXTYPEWIDTH == 32 ? INT32_MAX : INT64_MAX)

enum { MOST_TRIES = 8, WORK_FOR_TRIES = 1 << 23 /* nodes and neighbours */ };
enum { BYTES_PER_NEIGHBOUR = 64, BYTES_PER_NODE = 256 };

/* The graph as METIS wants it: no repeated edges, and no loops. */
typedef struct simple_graph {
    const partition_request *request;
    buffer starts;
    buffer neighbours;
    buffer weights;
    buffer last_met; /* per node: 1 + the latest node that had it as a neighbour */
    buffer answer;   /* of the try in hand */
    idx_t entries;
    idx_t constraints;
    int64_t attempt;
} simple_graph;

bool metis_can_index(const walked_graph *graph)
{
    /* Half, because METIS doubles counts and sums of weights as it works. */
    return graph->neighbours <= MOST_INDEX / 2 &&
           graph->totals[LOAD_NODES] <= MOST_INDEX / 2 / LOADS;
}

uint64_t metis_bytes(const walked_graph *graph)
{
    return 4 * MIB + BYTES_PER_NEIGHBOUR * (uint64_t)graph->neighbours +
           BYTES_PER_NODE * (uint64_t)graph->totals[LOAD_NODES];
}

static void add_neighbours(void *context, int64_t node, int64_t first, const int64_t *ids,
                           int64_t count)
{
    simple_graph *self = context;
    idx_t *last_met = self->last_met.data;
    for (int64_t i = 0; i < count; i++) {
        const int64_t other = first + ids[i];
        if (other != node && last_met[other] != node + 1)
            ((idx_t *)self->neighbours.data)[self->entries++] = (idx_t)other;
        last_met[other] = (idx_t)node + 1;
    }
}

static void add_node(void *context, int64_t node, const int64_t loads[LOADS])
{
    simple_graph *self = context;
    idx_t *weight = (idx_t *)self->weights.data + node * self->constraints;
    for (int load = 0; load < LOADS; load++)
        if (self->request->balances[load])
            *weight++ = (idx_t)loads[load];
    ((idx_t *)self->starts.data)[node + 1] = self->entries;
}

static perch_status load_graph(simple_graph *self, perch_error *err)
{
    const walked_graph *graph = self->request->graph;
    const uint64_t column = (uint64_t)graph->totals[LOAD_NODES] * sizeof(idx_t);
    const char *what = "METIS's copy of the graph";
    for (int load = 0; load < LOADS; load++)
        self->constraints += self->request->balances[load];
    TRY(buffer_reserve(&self->starts, column + sizeof(idx_t), what, err));
    TRY(buffer_reserve(&self->neighbours, (uint64_t)graph->neighbours * sizeof(idx_t), what, err));
    TRY(buffer_reserve(&self->weights, column * (uint64_t)self->constraints, what, err));
    TRY(buffer_reserve(&self->last_met, column, what, err));
    TRY(buffer_reserve(&self->answer, column / sizeof(idx_t), what, err));
    const graph_visitor visitor = {self, add_neighbours, add_node};
    return graph->walk(graph->context, &visitor, "reading the graph", err);
}

static perch_status call_metis(const void *context, void *owners, perch_error *err)
{
    const simple_graph *graph = context;
    idx_t nodes = (idx_t)graph->request->graph->totals[LOAD_NODES];
    idx_t constraints = graph->constraints;
    idx_t parts = (idx_t)graph->request->parts;
    idx_t *chosen = graph->last_met.data; /* which has no further use */
    idx_t cut;
    idx_t options[METIS_NOPTIONS];
    METIS_SetDefaultOptions(options);
    options[METIS_OPTION_SEED] =
        (idx_t)mix_below(mix(graph->request->seed, (uint64_t)graph->attempt), INT32_MAX);
    options[METIS_OPTION_UFACTOR] = 30; /* thousandths; the k-way method's default */
    const int result = (graph->attempt % 2 ? METIS_PartGraphRecursive : METIS_PartGraphKway)(
        &nodes, &constraints, graph->starts.data, graph->neighbours.data, graph->weights.data, NULL,
        NULL, &parts, NULL, NULL, options, &cut, chosen);
    if (result == METIS_ERROR_MEMORY)
        return fail_memory(err, "METIS");
    if (result != METIS_OK)
        return fail(err, PERCH_EIO, "METIS failed with code %d", result);
    for (idx_t node = 0; node < nodes; node++)
        ((uint8_t *)owners)[node] = (uint8_t)chosen[node];
    return PERCH_OK;
}

static bool is_better(partition_quality one, partition_quality other)
{
    return one.is_balanced == other.is_balanced ? one.cut < other.cut : one.is_balanced;
}

static perch_status keep_best_try(simple_graph *graph, const ledger *budget, uint8_t *owners,
                                  perch_error *err)
{
    const partition_request *request = graph->request;
    const int64_t nodes = request->graph->totals[LOAD_NODES];
    const int64_t tries =
        MAX(1, MIN(MOST_TRIES, WORK_FOR_TRIES / (nodes + request->graph->neighbours)));
    TRY(load_graph(graph, err));
    const subprocess task = {.name = "METIS",
                             .run = call_metis,
                             .context = graph,
                             .answer_bytes = (size_t)nodes,
                             .memory = budget->limit - budget->used,
                             .observer = request->observer};
    partition_quality best = {.cut = INT64_MAX};
    for (; graph->attempt < tries; graph->attempt++) {
        partition_quality quality;
        TRY(run_subprocess(&task, graph->answer.data, err));
        TRY(partition_rebalance(request, graph->answer.data, &quality, err));
        if (is_better(quality, best)) {
            best = quality;
            memcpy(owners, graph->answer.data, (size_t)nodes);
        }
    }
    return PERCH_OK;
}

perch_status partition_by_metis(const partition_request *request, uint64_t memory, uint8_t *owners,
                                perch_error *err)
{
    ledger budget = {.limit = memory, .name = "budget"};
    simple_graph graph = {.request = request};
    buffer *const buffers[] = {&graph.starts, &graph.neighbours, &graph.weights, &graph.last_met,
                               &graph.answer};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffers[i]->budget = &budget;
    const perch_status status = keep_best_try(&graph, &budget, owners, err);
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
    return status;
}
