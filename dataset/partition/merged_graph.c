#include "dataset/partition/merged_graph.h"

#include "base/bitset.h"
#include "base/mix.h"
#include "base/observer.h"
#include "dataset/format/walk.h"
#include "dataset/partition/transpose.h"
#include "dataset/partition/write.h"

/* One of the sets of lists that give a node type its neighbours. */
typedef struct list_reader {
    span_reader spans;
    row_reader ids;
    int64_t first;  /* the merged id of id 0 */
    bool is_stored; /* so its entries load the node's part */
} list_reader;

static perch_status visit_reader(list_reader *self, int64_t node, const graph_visitor *visitor,
                                 int64_t *stored, perch_error *err)
{
    TRY(spans_next(&self->spans, err));
    const int64_t length = self->spans.end - self->spans.begin;
    row_run run;
    for (int64_t left = length; left > 0; left -= run.count) {
        TRY(rows_take(&self->ids, left, &run, err));
        visitor->neighbours(visitor->context, node, self->first, run.ids, run.count);
    }
    *stored += self->is_stored ? length : 0;
    return PERCH_OK;
}

static size_t open_readers(const merged_graph *self, size_t type)
{
    size_t count = 0;
    for (size_t i = 0; i < 2 * self->dataset->edge_type_count; i++) {
        const bool is_stored = i % 2 == 0;
        const edge_type *edges =
            is_stored ? &self->dataset->edges[i / 2] : &self->transposed[i / 2];
        if (edges->name && edges->to == type)
            self->readers[count++] =
                (list_reader){spans_of(edges),
                              ids_below(&edges->sources, self->dataset->nodes[edges->from].count),
                              self->firsts[edges->from], is_stored};
    }
    return count;
}

static perch_status visit_nodes(const merged_graph *self, size_t type, size_t readers,
                                const graph_visitor *visitor, const char *task, perch_error *err)
{
    const int64_t first = self->firsts[type];
    for (int64_t node = first; node < first + self->dataset->nodes[type].count; node++) {
        if (node % NODES_PER_REPORT == 0)
            TRY(report_progress(self->work->observer, task, node, self->graph.totals[LOAD_NODES],
                                err));
        int64_t loads[LOADS] = {
            [LOAD_NODES] = 1, [LOAD_TRAIN] = bitset_has(self->is_train.data, (size_t)node)};
        for (size_t i = 0; i < readers; i++)
            TRY(visit_reader(&self->readers[i], node, visitor, &loads[LOAD_EDGES], err));
        visitor->node(visitor->context, node, loads);
    }
    return PERCH_OK;
}

static perch_status walk_merged(void *context, const graph_visitor *visitor, const char *task,
                                perch_error *err)
{
    const merged_graph *self = context;
    for (size_t type = 0; type < self->dataset->node_type_count; type++) {
        const size_t readers = open_readers(self, type);
        const perch_status status = visit_nodes(self, type, readers, visitor, task, err);
        for (size_t i = 0; i < readers; i++) {
            spans_close(&self->readers[i].spans);
            rows_close(&self->readers[i].ids);
        }
        TRY(status);
    }
    return PERCH_OK;
}

/* Sums of a hash of every edge, taken in each direction, which the edges' order does not change. */
typedef struct signature {
    uint64_t forward;
    uint64_t backward;
} signature;

static perch_status sign_run(void *context, const list_run *run, perch_error *err)
{
    (void)err;
    const uint64_t node = (uint64_t)run->node;
    signature sums = *(signature *)context;
    for (int64_t i = 0; i < run->count; i++) {
        const uint64_t source = (uint64_t)run->sources[i];
        sums.forward += mix(source * MIX_FIRST, node);
        sums.backward += mix(node * MIX_FIRST, source);
    }
    *(signature *)context = sums;
    return PERCH_OK;
}

static bool has_reverses(const perch_dataset *dataset, const signature *signatures, size_t type)
{
    const edge_type *edges = &dataset->edges[type];
    bool found = edges->ascending.name; /* then repeated edges need not be equally many each way */
    for (size_t i = 0; i < dataset->edge_type_count; i++)
        found |= dataset->edges[i].from == edges->to && dataset->edges[i].to == edges->from &&
                 signatures[i].forward == signatures[type].backward;
    return found;
}

static perch_status measure_edges(merged_graph *self, signature *signatures, perch_error *err)
{
    const perch_dataset *dataset = self->dataset;
    list_walk walk = {
        .dataset = dataset, .observer = self->work->observer, .task = "reading edges"};
    for (size_t i = 0; i < dataset->edge_type_count; i++) {
        walk.edges = &dataset->edges[i];
        TRY(walk_lists(&walk, sign_run, &signatures[i], err));
    }
    for (size_t i = 0; i < dataset->edge_type_count; i++) {
        self->is_one_way[i] = !has_reverses(dataset, signatures, i);
        self->graph.totals[LOAD_EDGES] += dataset->edges[i].count;
        self->graph.neighbours += dataset->edges[i].count * (self->is_one_way[i] ? 2 : 1);
    }
    return PERCH_OK;
}

perch_status merged_measure(merged_graph *out, dataset_builder *work, const perch_dataset *dataset,
                            perch_error *err)
{
    arena *pool = &work->dataset->pool;
    const size_t relations = dataset->edge_type_count;
    *out = (merged_graph){.graph = {.walk = walk_merged, .context = out},
                          .work = work,
                          .dataset = dataset,
                          .firsts = arena_alloc(pool, dataset->node_type_count, sizeof(int64_t)),
                          .is_one_way = arena_alloc(pool, relations, sizeof(bool)),
                          .transposed = arena_alloc(pool, relations, sizeof(edge_type)),
                          .readers = arena_alloc(pool, 2 * relations, sizeof(list_reader))};
    signature *signatures = arena_alloc(pool, relations, sizeof *signatures);
    if (!out->firsts || !out->is_one_way || !out->transposed || !out->readers || !signatures)
        return fail_memory(err, "a graph's description");
    for (size_t i = 0; i < dataset->node_type_count; i++) {
        out->firsts[i] = out->graph.totals[LOAD_NODES];
        out->graph.totals[LOAD_NODES] += dataset->nodes[i].count;
    }
    return measure_edges(out, signatures, err);
}

uint64_t merged_held_bytes(const merged_graph *self)
{
    return bitset_size(self->graph.totals[LOAD_NODES]) +
           (4 * self->dataset->edge_type_count + 1) * WALK_BYTES;
}

uint64_t merged_completing_bytes(const merged_graph *self)
{
    uint64_t most = 0;
    for (size_t i = 0; i < self->dataset->edge_type_count; i++)
        if (self->is_one_way[i])
            most = MAX(most, transpose_bytes(self->dataset, &self->dataset->edges[i]));
    return most;
}

perch_status merged_complete(merged_graph *self, uint64_t memory, perch_error *err)
{
    const perch_dataset *dataset = self->dataset;
    for (size_t i = 0; i < dataset->edge_type_count; i++)
        if (self->is_one_way[i])
            TRY(transpose_lists(self->work, dataset, &dataset->edges[i], memory,
                                &self->transposed[i], err));
    TRY(buffer_reserve(&self->is_train, bitset_size(self->graph.totals[LOAD_NODES]),
                       "the training nodes", err));
    for (size_t i = 0; i < dataset->node_type_count; i++) {
        const stored_array *split = array_named(&dataset->nodes[i].splits, TRAIN_SPLIT);
        if (!split)
            continue;
        row_reader ids CLEANUP(rows_close) = ids_below(split, dataset->nodes[i].count);
        while (rows_remain(&ids)) {
            row_run id;
            TRY(rows_take(&ids, 1, &id, err));
            const size_t node = (size_t)(self->firsts[i] + *id.ids);
            self->graph.totals[LOAD_TRAIN] += !bitset_has(self->is_train.data, node);
            bitset_put(self->is_train.data, node, true);
        }
    }
    return PERCH_OK;
}

void merged_end(merged_graph *self)
{
    for (size_t i = 0; self->transposed && i < self->dataset->edge_type_count; i++)
        if (self->transposed[i].name) {
            builder_release(self->work, self->transposed[i].offsets.fd);
            builder_release(self->work, self->transposed[i].sources.fd);
        }
    buffer_free(&self->is_train);
}
