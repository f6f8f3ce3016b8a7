#include "runtime/gpu/sampler.h"

#include "base/checked.h"
#include "dataset/format/check.h"
#include "kernels/cuda/launch.h"
#include "runtime/sampler/kinds/kind.h"

/* One batch as it is queued. Its pointers are the GPU's. */
typedef struct queueing {
    gpu_sampler *self;
    gpu_queue queue;
    const batch_spec *spec;
    const batch_bounds *most;
    perch_batch *batch;
    subgraph_counts *counts;
    const disjoint_root *subgraphs;
    pair_set excluded;
} queueing;

static const int64_t *count_before(const queueing *work, size_t type, int32_t hop, size_t relation)
{
    return gpu_nodes_before(work->counts, work->batch->sampling->dataset, work->spec, type, hop,
                            relation);
}

static void *scratch_of(const queueing *work, gpu_scratch which)
{
    return work->self->scratch[which].data;
}

static void pack(char *to, size_t begin, size_t end, const void *from)
{
    if (end > begin)
        memcpy(to + begin, from, end - begin);
}

static perch_status queue_spec(queueing *work, perch_error *err)
{
    const batch_spec *spec = work->spec;
    const spec_layout layout = layout_of(work->batch->sampling, spec);
    const pinned_buffer *packed = &work->self->spec;
    char *copy = scratch_of(work, SPEC_COPY);
    pack(packed->room.data, 0, layout.subgraphs, spec->roots[0].ids);
    pack(packed->room.data, layout.subgraphs, layout.excluded, spec->subgraphs);
    pack(packed->room.data, layout.excluded, layout.link_arrays, spec->excluded.cells);
    pack(packed->room.data, layout.link_arrays, layout.end, spec->link_arrays);
    if (copy)
        work->subgraphs = (const disjoint_root *)(copy + layout.subgraphs);
    if (spec->excluded.cells)
        work->excluded = (pair_set){(uint64_t *)(copy + layout.excluded), spec->excluded.mask};
    TRY(queue_upload(work->queue, copy, &packed->held, 0, layout.link_arrays, err));
    return queue_upload(work->queue, work->batch->link_arrays.data, &packed->held,
                        layout.link_arrays, layout.end - layout.link_arrays, err);
}

static perch_status queue_roots(const queueing *work, perch_error *err)
{
    const scheme *sampling = work->batch->sampling;
    const int64_t *roots = scratch_of(work, SPEC_COPY);
    TRY(queue_fill(work->queue, work->counts, 0, counts_bytes(sampling), err));
    for (size_t type = 0; type < sampling->dataset->node_type_count; type++)
        TRY(queue_fill(work->queue, work->self->labels[type].data, UINT32_MAX,
                       gpu_label_bytes(sampling, work->most, type), err));
    for (size_t i = 0; i < ROOT_SETS; i++) {
        const root_set set = work->spec->roots[i];
        if (set.count == 0)
            continue;
        add_roots_arguments adding = {roots, set.count,
                                      gpu_labels_of(work->self, work->most, set.type, work->batch),
                                      &work->counts->roots[i]};
        TRY(LAUNCH(work->queue, add_roots, (uint64_t)set.count, &adding, err));
        roots += set.count;
    }
    return PERCH_OK;
}

static find_lists_arguments finding(const queueing *work, int32_t hop, size_t relation)
{
    const scheme *sampling = work->batch->sampling;
    const sampled_relation *how = &sampling->relations[relation];
    const size_t type = how->lists.to;
    const bool only_new = hop > 0 && sampling->job->expand == EXPAND_NEW;
    return (find_lists_arguments){
        .view =
            store_view(work->self->target.rows, work->self->target.index, relation)->for_kernels,
        .nodes = work->batch->nodes[type].ids.data,
        .id_mask = (INT64_C(1) << sampling->id_bits) - 1,
        .id_bits = sampling->id_bits,
        .frontier = {only_new ? count_before(work, type, hop - 1, 0) : &work->counts->zero,
                     count_before(work, type, hop, 0)},
        .fanout = fanout_of(work->spec->fanout, relation, hop),
        .replace = sampling->job->replace,
        .roots = how->kind->reads_roots ? work->subgraphs : NULL,
        .lists = scratch_of(work, FOUND_LISTS),
        .tiles = scratch_of(work, LIST_TILES),
    };
}

static drawn_edges drawn_in(const queueing *work, int32_t hop, size_t relation)
{
    return (drawn_edges){&work->counts->of[relation].drawn[hop], scratch_of(work, DRAWN_CELLS),
                         scratch_of(work, DRAWN_DESTINATIONS), scratch_of(work, DRAWN_IDS)};
}

static uint32_t column_bytes(const catalog_entry *entry, size_t column)
{
    return entry->columns[column] ? (uint32_t)array_row_bytes(entry->columns[column]) : 0;
}

static uint32_t drawn_bytes(const catalog_entry *entry)
{
    return column_bytes(entry, SOURCE_COLUMN) + column_bytes(entry, ID_COLUMN);
}

static perch_status queue_draw(const queueing *work, int32_t hop, size_t relation, perch_error *err)
{
    const scheme *sampling = work->batch->sampling;
    const sampled_relation *how = &sampling->relations[relation];
    const perch_key key = work->spec->key;
    relation_counts *counts = &work->counts->of[relation];
    draw_edges_arguments draw = {
        .found = finding(work, hop, relation),
        .stream = hop_stream(key.seed, key.epoch, key.batch, hop, relation),
        .source_bytes = column_bytes(&sampling->data->entries[relation], SOURCE_COLUMN),
        .id_bytes = column_bytes(&sampling->data->entries[relation], ID_COLUMN),
        .node_limit = sampling->dataset->nodes[how->lists.from].count,
        .edge_id_limit = how->lists.id_count,
        .excluded = how->role == NOT_LINKS ? (pair_set){0} : work->excluded,
        .role = how->role,
        .labels = gpu_labels_of(work->self, work->most, how->lists.from, work->batch),
        .edges = drawn_in(work, hop, relation),
        .reads = counts->reads,
        .fault = &counts->fault,
    };
    const int32_t fanout = draw.found.fanout;
    draw.threads_per_list = fanout < 0 ? GPU_WARP : MAX(1, MIN(fanout, GPU_WARP));
    if (how->kind->on_gpu)
        how->kind->on_gpu(sampling, scratch_of(work, EDGE_SCRATCH), &draw);
    add_up_tiles_arguments total = {draw.found.frontier,
                                    {{draw.found.tiles, &work->counts->zero, &counts->drawn[hop]}}};
    const uint64_t lists = work->most->expansions[relation];
    TRY(LAUNCH(work->queue, find_lists, lists, &draw.found, err));
    TRY(LAUNCH(work->queue, add_up_tiles, GPU_BLOCK, &total, err));
    return LAUNCH(work->queue, draw_edges, size_mul(lists, draw.threads_per_list), &draw, err);
}

static perch_status queue_relabel(const queueing *work, int32_t hop, size_t relation,
                                  perch_error *err)
{
    const scheme *sampling = work->batch->sampling;
    const size_t type = sampling->dataset->edges[relation].from;
    relation_counts *counts = &work->counts->of[relation];
    number_nodes_arguments number = {
        .marked = {.labels = gpu_labels_of(work->self, work->most, type, work->batch),
                   .edges = drawn_in(work, hop, relation),
                   .ranks = scratch_of(work, EDGE_RANKS),
                   .new_nodes = {scratch_of(work, LIST_TILES),
                                 count_before(work, type, hop, relation),
                                 &counts->nodes_after[hop]},
                   .kept_edges = {scratch_of(work, EDGE_TILES), &counts->edges_before[hop],
                                  &counts->edges_before[hop + 1]}},
        .sources = work->batch->edges[relation].index.data,
        .destinations = work->self->destinations[relation].data,
        .ids = sampling->data->edge_ids ? work->batch->edges[relation].ids.data : NULL,
    };
    add_up_tiles_arguments totals = {{&work->counts->zero, &counts->drawn[hop]},
                                     {number.marked.new_nodes, number.marked.kept_edges}};
    const uint64_t edges = work->most->edges[relation];
    TRY(LAUNCH(work->queue, mark_new_nodes, edges, &number.marked, err));
    TRY(LAUNCH(work->queue, add_up_tiles, COUNT_OF(totals.totals) * GPU_BLOCK, &totals, err));
    return LAUNCH(work->queue, number_nodes, edges, &number, err);
}

static perch_status queue_ending(const queueing *work, perch_error *err)
{
    const scheme *sampling = work->batch->sampling;
    const int32_t hops = work->spec->fanout.hops;
    for (size_t relation = 0; relation < sampling->dataset->edge_type_count; relation++) {
        append_destinations_arguments ends = {work->self->destinations[relation].data,
                                              &work->counts->of[relation].edges_before[hops],
                                              work->batch->edges[relation].index.data};
        TRY(LAUNCH(work->queue, append_destinations, work->most->edges[relation], &ends, err));
    }
    for (size_t type = 0; sampling->disjoint && type < sampling->dataset->node_type_count; type++) {
        const batch_nodes *nodes = &work->batch->nodes[type];
        split_ids_from_roots_arguments names = {nodes->ids.data, count_before(work, type, hops, 0),
                                                sampling->id_bits, work->subgraphs,
                                                nodes->groups.data};
        TRY(LAUNCH(work->queue, split_ids_from_roots, work->most->nodes[type], &names, err));
    }
    return queue_download(work->queue, &work->self->counts_on_host.held, 0, work->counts,
                          counts_bytes(sampling), err);
}

perch_status gpu_sampler_queue(gpu_sampler *self, gpu_queue queue, const batch_spec *spec,
                               const batch_bounds *most, perch_batch *batch, perch_error *err)
{
    queueing work = {self, queue, spec, most, batch, self->scratch[COUNTS].data};
    TRY(queue_spec(&work, err));
    TRY(queue_roots(&work, err));
    for (int32_t hop = 0; hop < spec->fanout.hops; hop++)
        for (size_t relation = 0; relation < batch->sampling->dataset->edge_type_count;
             relation++) {
            TRY(queue_draw(&work, hop, relation, err));
            TRY(queue_relabel(&work, hop, relation, err));
        }
    return queue_ending(&work, err);
}

const int64_t *gpu_sampler_row_count(const gpu_sampler *self, const batch_spec *spec,
                                     batch_table table)
{
    const subgraph_counts *counts = self->scratch[COUNTS].data;
    const int32_t hops = spec->fanout.hops;
    return table.of_edges ? &counts->of[table.type].edges_before[hops]
                          : gpu_nodes_before(counts, self->target.sampling->dataset, spec,
                                             table.type, hops, 0);
}

perch_status gpu_sampler_finish(gpu_sampler *self, const batch_spec *spec, perch_batch *batch,
                                perch_error *err)
{
    const perch_dataset *dataset = batch->sampling->dataset;
    const subgraph_counts *counts = self->counts_on_host.room.data;
    batch_begin(batch, spec);
    for (size_t type = 0; type < dataset->node_type_count; type++) {
        batch_nodes *nodes = &batch->nodes[type];
        nodes->count = 0;
        for (int32_t hop = 0; hop <= batch->hops; hop++) {
            nodes->per_hop[hop] =
                *gpu_nodes_before(counts, dataset, spec, type, hop, 0) - nodes->count;
            nodes->count += nodes->per_hop[hop];
        }
    }
    for (size_t relation = 0; relation < dataset->edge_type_count; relation++) {
        const relation_counts *counted = &counts->of[relation];
        if (counted->fault)
            return refuse_damaged_lists(&batch->sampling->relations[relation].lists,
                                        counted->fault == FAULT_EDGE_ID, err);
        for (int32_t hop = 0; hop < batch->hops; hop++)
            batch->edges[relation].per_hop[hop] =
                counted->edges_before[hop + 1] - counted->edges_before[hop];
        batch->edges[relation].count = counted->edges_before[batch->hops];
        traffic_add_slices(self->target.counts, self->target.rows, self->target.index, relation,
                           counted->reads, drawn_bytes(&batch->sampling->data->entries[relation]));
    }
    return PERCH_OK;
}
