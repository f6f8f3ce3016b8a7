#include "runtime/gpu/layout.h"

#include "base/checked.h"
#include "runtime/sampler/kinds/kind.h"
#include "runtime/sampler/scratch.h"

enum { HASHED_CELL_BYTES = sizeof(uint64_t) + sizeof(uint32_t) };

/* So that cells, local ids and edges all fit 31 bits. */
#define MOST_ITEMS (UINT64_C(1) << 30)

const int64_t *gpu_nodes_before(const subgraph_counts *counts, const perch_dataset *dataset,
                                const batch_spec *spec, size_t type, int32_t hop, size_t relation)
{
    const size_t relations = dataset->edge_type_count;
    for (size_t step = (size_t)hop * relations + relation; step-- > 0;)
        if (dataset->edges[step % relations].from == type)
            return &counts->of[step % relations].nodes_after[step / relations];
    for (size_t i = 0; i < ROOT_SETS; i++)
        if (spec->roots[i].type == type)
            return &counts->roots[i];
    return &counts->zero;
}

static uint64_t direct_bytes(const scheme *sampling, const batch_bounds *most, size_t type)
{
    return size_mul((uint64_t)MAX(label_limit(sampling, &most->outline, type), 1),
                    sizeof(uint32_t));
}

/* The table is cleared for each batch, so the smaller form is the faster. */
uint64_t gpu_label_bytes(const scheme *sampling, const batch_bounds *most, size_t type)
{
    const uint64_t direct = direct_bytes(sampling, most, type);
    const uint64_t hashed = (uint64_t)HASHED_CELL_BYTES << label_hash_bits(most->nodes[type]);
    return direct <= MIN(hashed, MOST_ITEMS * sizeof(uint32_t)) ? direct : hashed;
}

gpu_labels gpu_labels_of(const gpu_sampler *self, const batch_bounds *most, size_t type,
                         const perch_batch *batch)
{
    gpu_labels labels = {.marks = self->labels[type].data,
                         .hash_bits = label_hash_bits(most->nodes[type]),
                         .nodes = batch->nodes[type].ids.data};
    if (gpu_label_bytes(batch->sampling, most, type) != direct_bytes(batch->sampling, most, type)) {
        labels.keys = self->labels[type].data;
        labels.marks = (uint32_t *)(labels.keys + (UINT64_C(1) << labels.hash_bits));
    }
    return labels;
}

spec_layout layout_of(const scheme *sampling, const batch_spec *spec)
{
    const size_t roots = (size_t)spec_root_count(spec);
    spec_layout layout = {.subgraphs = roots * sizeof(int64_t)};
    layout.excluded = layout.subgraphs + (sampling->disjoint ? roots * sizeof(disjoint_root) : 0);
    layout.link_arrays =
        layout.excluded + (spec->excluded.mask ? (spec->excluded.mask + 1) * sizeof(uint64_t) : 0);
    layout.end = layout.link_arrays + link_bytes(spec->links);
    return layout;
}

perch_status gpu_sampler_init(gpu_sampler *out, gpu_target target, perch_error *err)
{
    const perch_dataset *dataset = target.sampling->dataset;
    const buffer empty = target_buffer(target);
    *out = (gpu_sampler){
        .target = target, .counts_on_host = target_pinned(target), .spec = target_pinned(target)};
    out->labels = arena_alloc(&out->pool, dataset->node_type_count, sizeof(buffer));
    out->destinations = arena_alloc(&out->pool, dataset->edge_type_count, sizeof(buffer));
    if (!out->labels || !out->destinations)
        return fail_memory(err, "a sampler");
    for (size_t i = 0; i < dataset->node_type_count; i++)
        out->labels[i] = empty;
    for (size_t i = 0; i < dataset->edge_type_count; i++)
        out->destinations[i] = empty;
    for (size_t i = 0; i < GPU_SCRATCH_COUNT; i++)
        out->scratch[i] = empty;
    return PERCH_OK;
}

void gpu_sampler_free(gpu_sampler *self)
{
    for (size_t i = 0; self->labels && i < self->target.sampling->dataset->node_type_count; i++)
        buffer_free(&self->labels[i]);
    for (size_t i = 0; self->destinations && i < self->target.sampling->dataset->edge_type_count;
         i++)
        buffer_free(&self->destinations[i]);
    for (size_t i = 0; i < GPU_SCRATCH_COUNT; i++)
        buffer_free(&self->scratch[i]);
    pinned_free(&self->counts_on_host);
    pinned_free(&self->spec);
    arena_free(&self->pool);
}

static perch_status plan_scratch(gpu_sampler *self, const scheme *sampling,
                                 const batch_bounds *most, uint64_t *total, perch_error *err)
{
    uint64_t lists = 0;
    uint64_t edges = 0;
    for (size_t i = 0; i < sampling->dataset->edge_type_count; i++) {
        lists = MAX(lists, MIN(most->expansions[i], most->nodes[sampling->dataset->edges[i].to]));
        edges = MAX(edges, most->edges[i]);
    }
    if (self && MAX(bounds_most_rows(sampling, most), edges) > MOST_ITEMS)
        return fail(err, PERCH_EUNSUPPORTED,
                    "a batch on a GPU must be sure to stay within 2^30 nodes and edges of a type; "
                    "lower loader.fanout or loader.batch_size");
    const uint64_t tiles = divide_up(MAX(lists, edges), GPU_BLOCK) * sizeof(uint32_t);
    const uint64_t bytes[GPU_SCRATCH_COUNT] = {
        [FOUND_LISTS] = size_mul(lists, sizeof(found_list)),
        [LIST_TILES] = tiles,
        [EDGE_TILES] = tiles,
        [DRAWN_CELLS] = size_mul(edges, sizeof(uint32_t)),
        [DRAWN_DESTINATIONS] = size_mul(edges, sizeof(uint32_t)),
        [DRAWN_IDS] = sampling->data->edge_ids ? size_mul(edges, sizeof(int64_t)) : 0,
        [EDGE_RANKS] = size_mul(edges, sizeof(edge_rank)),
        [EDGE_SCRATCH] =
            sampling->job->replace ? 0 : size_mul(edges, scratch_of_kinds(sampling).for_an_edge),
        [SPEC_COPY] = layout_of(sampling, &most->outline).link_arrays,
        [COUNTS] = counts_bytes(sampling),
    };
    for (size_t i = 0; i < GPU_SCRATCH_COUNT; i++)
        if (bytes[i])
            TRY(buffer_plan(MEMBER_OF(self, scratch[i]), bytes[i], "sampling", total, err));
    return PERCH_OK;
}

perch_status gpu_sampler_plan(gpu_sampler *self, const scheme *sampling, const batch_bounds *most,
                              scratch_bytes *total, perch_error *err)
{
    const char *what = "sampling";
    TRY(plan_scratch(self, sampling, most, &total->on_gpu, err));
    for (size_t i = 0; i < sampling->dataset->node_type_count; i++)
        TRY(buffer_plan(MEMBER_OF(self, labels[i]), gpu_label_bytes(sampling, most, i), what,
                        &total->on_gpu, err));
    for (size_t i = 0; i < sampling->dataset->edge_type_count; i++)
        TRY(buffer_plan(MEMBER_OF(self, destinations[i]),
                        size_mul(most->edges[i], sizeof(uint32_t)), what, &total->on_gpu, err));
    TRY(pinned_plan(MEMBER_OF(self, counts_on_host), counts_bytes(sampling), what, &total->on_host,
                    err));
    return pinned_plan(MEMBER_OF(self, spec), layout_of(sampling, &most->outline).end, what,
                       &total->on_host, err);
}
