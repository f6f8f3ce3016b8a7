/* A hop is a draw, which needs only the frontier's lists, and then a relabelling, which needs only
 * the batch. Every kind of sampling is this one loop. */
#include "runtime/sampler/sampler.h"

#include "base/checked.h"
#include "dataset/format/check.h"
#include "kernels/draw.h"
#include "kernels/labels.h"
#include "runtime/sampler/remote_draws.h"
#include "runtime/sampler/reverses.h"

/* Half of a label cell's range is for the floor, and half for one batch. */
#define MOST_LOCAL_IDS (UINT32_C(1) << 31)

id_range hop_frontier(const perch_batch *batch, size_t type, int32_t hop)
{
    const int64_t *per_hop = batch->nodes[type].per_hop;
    id_range range = {0, 0};
    for (int32_t i = 0; i <= hop; i++)
        range.end += per_hop[i];
    if (batch->sampling->job->expand == EXPAND_NEW)
        range.begin = range.end - per_hop[hop];
    return range;
}

/* Only a batch whose bounds were estimates can outgrow its hash table. */
static perch_status rehash(label_space *labels, int64_t count, perch_error *err)
{
    label_table *table = &labels->table;
    const int64_t known = table->count;
    TRY(labels_plan(labels, 2 * (uint64_t)count, table->id_limit, &(uint64_t){0}, err));
    buffer_clear(&labels->direct);
    buffer_clear(&labels->hashed);
    table->floor = 1;
    for (table->count = 0; table->count < known;)
        label_append(table, table->nodes[table->count]);
    return PERCH_OK;
}

static perch_status make_room(label_space *labels, batch_nodes *nodes, int64_t count,
                              perch_error *err)
{
    if (count >= MOST_LOCAL_IDS)
        return fail(err, PERCH_EUNSUPPORTED, "a batch cannot hold 2^31 nodes of one type");
    TRY(reserve_ids(&nodes->ids, count, err));
    labels->table.nodes = nodes->ids.data;
    if (!labels->table.direct && label_hash_bits((uint64_t)count) > labels->table.hash_bits)
        return rehash(labels, count, err);
    return PERCH_OK;
}

static perch_status relabel(sampler *self, frontier_chunk *work, perch_batch *batch,
                            perch_error *err)
{
    const edge_type *relation = &self->sampling->relations[work->relation].lists;
    label_space *labels = &self->labels[relation->from];
    label_table *table = &labels->table;
    batch_edges *edges = &batch->edges[work->relation];
    const int64_t most = MIN(table->count + work->edge_count, table->id_limit + labels->repeats);
    TRY(make_room(labels, &batch->nodes[relation->from], most, err));
    if (!self->sampling->data->compute->relabel(table, (int64_t *)edges->index.data + edges->count,
                                                work->edge_count))
        return refuse_damaged_lists(relation, false, err);
    edges->count += work->edge_count;
    return PERCH_OK;
}

/* For an induced subgraph: numbers no new node, and drops the edges from those. */
static perch_status keep_known(sampler *self, frontier_chunk *work, perch_batch *batch,
                               perch_error *err)
{
    const edge_type *relation = &self->sampling->relations[work->relation].lists;
    const label_table *table = &self->labels[relation->from].table;
    batch_edges *edges = &batch->edges[work->relation];
    int64_t *sources = edges->index.data;
    int64_t *ids = self->sampling->data->edge_ids ? edges->ids.data : NULL;
    for (int64_t i = 0, edge = edges->count; i < work->picks.count; i++) {
        const int64_t before = edges->count;
        for (const int64_t end = edge + work->drawn[i]; edge < end; edge++) {
            if ((uint64_t)sources[edge] >= (uint64_t)table->id_limit)
                return refuse_damaged_lists(relation, false, err);
            const uint32_t mark = *label_cell(table, sources[edge]);
            sources[edges->count] = mark - table->floor;
            if (ids)
                ids[edges->count] = ids[edge];
            edges->count += mark >= table->floor;
        }
        work->drawn[i] = edges->count - before;
    }
    return PERCH_OK;
}

/* A pass over some of a batch's nodes. It notes what each gave after `drawn_before` others. */
typedef struct sweep {
    const batch_spec *spec;
    id_range nodes;
    int64_t drawn_before;
    int64_t chunk_nodes;
    perch_status (*number)(sampler *self, frontier_chunk *work, perch_batch *batch,
                           perch_error *err);
} sweep;

/* Relabelling may move the nodes' ids, so they are found anew each time. */
static void aim_chunk(frontier_chunk *work, sweep pass, const batch_nodes *nodes, int64_t first)
{
    work->picks.nodes = (const int64_t *)nodes->ids.data + first;
    work->picks.count = MIN(pass.chunk_nodes, pass.nodes.end - first);
}

/* `excluded` is empty unless some of the chunk's nodes may be ends of the batch's links. */
static perch_status draw_chunk(sampler *self, frontier_chunk *work, pair_set excluded,
                               batch_edges *edges, perch_error *err)
{
    const sampled_relation *how = &self->sampling->relations[work->relation];
    TRY(reader_may_ask(&self->reader, work->relation) ? remote_draw(self, work, edges, err)
                                                      : draw_lists(self, work, edges, err));
    if (excluded.cells && how->role != NOT_LINKS)
        drop_links(self, work, excluded, edges);
    if (self->sampling->disjoint && !name_by_roots(self->sampling, work, edges))
        return refuse_damaged_lists(&how->lists, false, err);
    return PERCH_OK;
}

static perch_status run_sweep(sampler *self, sweep pass, frontier_chunk work, perch_batch *batch,
                              perch_error *err)
{
    const batch_nodes *nodes = &batch->nodes[self->sampling->dataset->edges[work.relation].to];
    buffer *drawn = &self->drawn[work.relation];
    TRY(buffer_reserve(drawn,
                       (pass.drawn_before + pass.nodes.end - pass.nodes.begin) * sizeof(int64_t),
                       "sampling", err));
    work.picks.lists = self->lists.data;
    work.roots = pass.spec->subgraphs;
    work.drawn = (int64_t *)drawn->data + pass.drawn_before;
    int64_t unasked = reader_may_ask(&self->reader, work.relation) ? pass.nodes.begin : INT64_MAX;
    for (int64_t first = pass.nodes.begin; first < pass.nodes.end; first += pass.chunk_nodes) {
        for (; unasked < pass.nodes.end && remote_has_room(self); unasked += pass.chunk_nodes) {
            aim_chunk(&work, pass, nodes, unasked);
            TRY(remote_ask(self, &work, err));
        }
        aim_chunk(&work, pass, nodes, first);
        const bool has_roots = self->sampling->disjoint || first < nodes->per_hop[0];
        TRY(draw_chunk(self, &work, has_roots ? pass.spec->excluded : (pair_set){0},
                       &batch->edges[work.relation], err));
        TRY(pass.number(self, &work, batch, err));
        work.drawn += work.picks.count;
    }
    return PERCH_OK;
}

static perch_status expand(sampler *self, const batch_spec *spec, int32_t hop, size_t relation,
                           perch_batch *batch, perch_error *err)
{
    const size_t type = self->sampling->dataset->edges[relation].to;
    const perch_key key = spec->key;
    batch_edges *edges = &batch->edges[relation];
    const int64_t edges_before = edges->count;
    sweep pass = {spec, hop_frontier(batch, type, hop), 0, CHUNK_NODES, relabel};
    for (int32_t i = 0; i < hop; i++) {
        const id_range earlier = hop_frontier(batch, type, i);
        pass.drawn_before += earlier.end - earlier.begin;
    }
    const frontier_chunk work = {
        relation,
        {.stream = hop_stream(key.seed, key.epoch, key.batch, hop, relation),
         .fanout = fanout_of(spec->fanout, relation, hop),
         .replace = self->sampling->job->replace}};
    TRY(run_sweep(self, pass, work, batch, err));
    edges->per_hop[hop] = edges->count - edges_before;
    return PERCH_OK;
}

static perch_status induce(sampler *self, const batch_spec *spec, size_t relation,
                           perch_batch *batch, perch_error *err)
{
    const id_range all = {0, batch->nodes[self->sampling->dataset->edges[relation].to].count};
    batch->edges[relation].count = 0;
    return run_sweep(self, (sweep){spec, all, 0, INDUCED_CHUNK_NODES, keep_known},
                     (frontier_chunk){relation, {.fanout = -1}}, batch, err);
}

/* The second row of edge_index starts where the first ends, so it is written last. */
static perch_status write_destinations(const sampler *self, size_t relation, perch_batch *batch,
                                       perch_error *err)
{
    /* A run is written whole, and then overwritten, to keep the loop's length predictable. */
    enum { RUN = 8 };
    const size_t type = self->sampling->dataset->edges[relation].to;
    const bool induced = self->sampling->job->subgraph == INDUCED;
    batch_edges *edges = &batch->edges[relation];
    TRY(reserve_ids(&edges->index, 2 * edges->count, err));
    int64_t *out = (int64_t *)edges->index.data + edges->count;
    const int64_t *drawn = self->drawn[relation].data;
    for (int32_t hop = 0; hop < (induced ? 1 : batch->hops); hop++) {
        const id_range swept =
            induced ? (id_range){0, batch->nodes[type].count} : hop_frontier(batch, type, hop);
        for (int64_t node = swept.begin; node < swept.end; node++) {
            int64_t *const end = out + *drawn++;
            do {
                for (int i = 0; i < RUN; i++)
                    out[i] = node;
                out += RUN;
            } while (out < end);
            out = end;
        }
    }
    return PERCH_OK;
}

static void empty_labels(label_space *labels)
{
    label_table *table = &labels->table;
    table->floor += (uint32_t)table->count;
    table->count = labels->repeats = 0;
    if (table->floor < MOST_LOCAL_IDS)
        return;
    table->floor = 1;
    buffer_clear(&labels->direct);
    buffer_clear(&labels->hashed);
}

static perch_status start_type(sampler *self, const batch_spec *spec, size_t type, uint64_t most,
                               batch_nodes *nodes, perch_error *err)
{
    label_space *labels = &self->labels[type];
    const root_set *roots = &spec->roots[spec->roots[0].type != type];
    nodes->count = nodes->per_hop[0] = roots->type == type ? roots->count : 0;
    empty_labels(labels);
    labels->table.id_limit = label_limit(self->sampling, spec, type);
    TRY(labels_plan(labels, most, labels->table.id_limit, &(uint64_t){0}, err));
    TRY(make_room(labels, nodes, nodes->count, err));
    for (int64_t i = 0; i < nodes->count; i++)
        labels->repeats += !label_append(&labels->table, roots->ids[i]);
    return PERCH_OK;
}

static perch_status start_batch(sampler *self, const batch_spec *spec, perch_batch *batch,
                                perch_error *err)
{
    const perch_dataset *dataset = self->sampling->dataset;
    batch_bounds most;
    bounds_of(self->sampling, spec, false, &most);
    batch_begin(batch, spec);
    TRY(sampler_plan_chunk(self, self->sampling, &(uint64_t){0}, err));
    for (size_t i = 0; i < dataset->edge_type_count; i++)
        batch->edges[i].count = 0;
    for (size_t type = 0; type < dataset->node_type_count; type++)
        TRY(start_type(self, spec, type, most.nodes[type], &batch->nodes[type], err));
    if (spec->links.present) {
        TRY(buffer_reserve(&batch->link_arrays, link_bytes(spec->links), "a batch", err));
        memcpy(batch->link_arrays.data, spec->link_arrays, link_bytes(spec->links));
    }
    return PERCH_OK;
}

static perch_status split_ids_from_roots(const batch_spec *spec, int id_bits, batch_nodes *nodes,
                                         perch_error *err)
{
    TRY(buffer_reserve(&nodes->groups, (uint64_t)nodes->count * sizeof(int64_t), "a batch", err));
    int64_t *ids = nodes->ids.data;
    int64_t *groups = nodes->groups.data;
    for (int64_t i = 0; i < nodes->count; i++) {
        groups[i] = spec->subgraphs[ids[i] >> id_bits].group;
        ids[i] &= (INT64_C(1) << id_bits) - 1;
    }
    return PERCH_OK;
}

static perch_status finish_batch(sampler *self, const batch_spec *spec, perch_batch *batch,
                                 perch_error *err)
{
    const scheme *sampling = self->sampling;
    for (size_t relation = 0; relation < sampling->dataset->edge_type_count; relation++) {
        if (sampling->job->subgraph == INDUCED)
            TRY(induce(self, spec, relation, batch, err));
        TRY(write_destinations(self, relation, batch, err));
    }
    if (sampling->job->subgraph == BIDIRECTIONAL)
        TRY(add_reverses(self, batch, err));
    for (size_t type = 0; sampling->disjoint && type < sampling->dataset->node_type_count; type++)
        TRY(split_ids_from_roots(spec, sampling->id_bits, &batch->nodes[type], err));
    batch_publish(batch, false);
    return PERCH_OK;
}

static perch_status run_hops(sampler *self, const batch_spec *spec, perch_batch *batch,
                             perch_error *err)
{
    const perch_dataset *dataset = self->sampling->dataset;
    TRY(start_batch(self, spec, batch, err));
    for (int32_t hop = 0; hop < batch->hops; hop++) {
        for (size_t relation = 0; relation < dataset->edge_type_count; relation++)
            TRY(expand(self, spec, hop, relation, batch, err));
        for (size_t type = 0; type < dataset->node_type_count; type++) {
            batch_nodes *nodes = &batch->nodes[type];
            nodes->per_hop[hop + 1] = self->labels[type].table.count - nodes->count;
            nodes->count = self->labels[type].table.count;
        }
    }
    return finish_batch(self, spec, batch, err);
}

perch_status sampler_run(sampler *self, const batch_spec *spec, perch_batch *batch,
                         perch_error *err)
{
    const perch_status status = run_hops(self, spec, batch, err);
    remote_settle(self);
    return status;
}

perch_status sampler_gather(sampler *self, perch_batch *batch, perch_error *err)
{
    const scheme *sampling = self->sampling;
    for (size_t i = 0; i < sampling->data->carried_count; i++) {
        const batch_table table = sampling->data->carried[i];
        const int64_t count = batch_rows_for(batch, table);
        buffer *rows = &batch->tables[i];
        TRY(buffer_reserve(
            rows, size_mul((uint64_t)count, sampling->data->sources[table.source].row_bytes),
            "a batch", err));
        TRY(reader_gather(&self->reader, table.source, batch_ids_for(batch, table), count,
                          rows->data, err));
    }
    batch_publish(batch, true);
    return PERCH_OK;
}
