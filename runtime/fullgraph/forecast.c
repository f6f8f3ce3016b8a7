/* What a graph would cost, from the owners, the degrees and the sizes of the halos. */
#include "runtime/fullgraph/calls.h"

#include "base/checked.h"
#include "base/options.h"
#include "dataset/format/integrity.h"

typedef struct rank_load {
    int64_t sources;
    int64_t destinations;
    int64_t entries;
} rank_load;

typedef struct inquiry {
    const perch_dataset *dataset;
    const edge_type *edges;
    perch_graph_options options;
    int32_t ranks;
    pass_shape whole;
    rank_load *loads;
    perch_graph_cost *out;
} inquiry;

static void raise_to(uint64_t *most, uint64_t value)
{
    *most = MAX(*most, value);
}

static uint64_t float_bytes(int64_t rows, int64_t width)
{
    return size_mul((uint64_t)rows, (uint64_t)width * sizeof(float));
}

static perch_status count_loads(const inquiry *asked, buffer *rank_of, perch_error *err)
{
    const edge_type *edges = asked->edges;
    const int64_t *offsets = edges->offsets.view.data;
    const bool loops = asked->options.self_loops && edges->from == edges->to;
    TRY(array_check(&edges->offsets, NULL, err));
    TRY(array_check(&asked->dataset->nodes[edges->from].owners, NULL, err));
    TRY(array_check(&asked->dataset->nodes[edges->to].owners, NULL, err));
    TRY(deal_nodes(asked->dataset, edges->from, asked->options.division, asked->ranks, rank_of,
                   err));
    for (int64_t node = 0; node < asked->whole.sources; node++)
        asked->loads[((const uint16_t *)rank_of->data)[node]].sources++;
    TRY(deal_nodes(asked->dataset, edges->to, asked->options.division, asked->ranks, rank_of, err));
    for (int64_t node = 0; node < asked->whole.destinations; node++) {
        rank_load *load = &asked->loads[((const uint16_t *)rank_of->data)[node]];
        load->destinations++;
        load->entries +=
            MIN((uint64_t)offsets[node + 1] - (uint64_t)offsets[node], (uint64_t)edges->count) +
            loops;
    }
    return PERCH_OK;
}

/* Both ways, each entry has its row and any weight, and each list its offset and target. Each row
 * has an id, a key, scales, and scratch while the lists are ordered or reversed. */
static uint64_t list_bytes(const inquiry *asked, rank_load load, int64_t lists)
{
    enum { PER_LIST = 12, PER_ROW = 28 };
    const uint64_t per_entry = 2 * (sizeof(uint32_t) + (asked->options.weight ? sizeof(float) : 0));
    return (uint64_t)load.entries * per_entry + (uint64_t)(lists + load.sources) * PER_LIST +
           (uint64_t)(load.sources + load.destinations) * PER_ROW;
}

/* A halo counts the sources of all edge types, and those in the rank's other parts. */
static int64_t remote_rows_of(const inquiry *asked, int32_t rank)
{
    const rank_load *load = &asked->loads[rank];
    const node_type *type = &asked->dataset->nodes[asked->edges->from];
    const int64_t bound = MIN(asked->whole.sources - load->sources, load->entries);
    if (!type->halo.slices)
        return bound;
    const size_t parts = asked->dataset->part_count;
    const part_run held = parts_of_rank(parts, rank, asked->ranks);
    int64_t rows = 0;
    for (size_t i = held.first; i < held.first + held.count; i++)
        rows += type->halo.slices[i].view.shape[0];
    for (int32_t other = 0; other < asked->ranks; other++)
        if (other != rank && parts_of_rank(parts, other, asked->ranks).first == held.first)
            rows += asked->loads[other].sources;
    return MIN(rows, bound);
}

static void forecast_by_nodes(const inquiry *asked, int32_t rank)
{
    perch_graph_cost *out = asked->out;
    rank_load load = asked->loads[rank];
    pass_shape own = asked->whole;
    own.sources = load.sources;
    own.destinations = load.destinations;
    const int64_t remote = remote_rows_of(asked, rank);
    const int64_t slots = MIN(asked->options.prefetch + 1, asked->ranks - 1) * (own.heads ? 2 : 1);
    const uint64_t per_hop = float_bytes(remote, own.width + own.heads);
    load.sources += remote;
    const int64_t lists = MIN(load.destinations * asked->ranks, load.destinations + load.entries);
    const uint64_t for_dealing = asked->ranks > 1 ? (uint64_t)asked->whole.sources * 6 : 0;
    raise_to(&out->graph_bytes, list_bytes(asked, load, lists) + for_dealing);
    raise_to(&out->tape_bytes, tape_bytes(own));
    raise_to(&out->work_bytes,
             spare_bytes(own) +
                 (uint64_t)slots * float_bytes(MIN(remote, out->sources), own.width + own.heads));
    raise_to(&out->forward_bytes, (uint64_t)own.hops * per_hop);
    raise_to(&out->backward_bytes, (uint64_t)own.hops * per_hop * (own.heads ? 2 : 1));
    out->least_work_bytes = out->work_bytes;
}

/* What a rank receives in splitting a matrix of `rows`, and in gathering one. */
static uint64_t split_bytes(const inquiry *asked, int32_t rank, int64_t rows)
{
    return float_bytes(rows - share_size(rows, rank, asked->ranks),
                       share_size(asked->whole.width, rank, asked->ranks));
}

static uint64_t gather_bytes(const inquiry *asked, int32_t rank, int64_t rows)
{
    return float_bytes(share_size(rows, rank, asked->ranks),
                       asked->whole.width - share_size(asked->whole.width, rank, asked->ranks));
}

static void forecast_traffic_by_columns(const inquiry *asked, int32_t rank)
{
    const pass_shape whole = asked->whole;
    const int64_t own = asked->loads[rank].sources + asked->loads[rank].destinations;
    const uint64_t scores = float_bytes(whole.sources + whole.destinations - own, whole.heads);
    const uint64_t rows = split_bytes(asked, rank, whole.sources);
    raise_to(&asked->out->forward_bytes,
             scores + rows + gather_bytes(asked, rank, whole.destinations));
    raise_to(&asked->out->backward_bytes, scores + (reads_rows_again(whole.reduce) ? rows : 0) +
                                              split_bytes(asked, rank, whole.destinations) +
                                              gather_bytes(asked, rank, whole.sources) +
                                              float_bytes(own * (asked->ranks - 1), whole.heads));
}

static void forecast_by_columns(const inquiry *asked, bool on_gpu)
{
    perch_graph_cost *out = asked->out;
    rank_load all = {asked->whole.sources, asked->whole.destinations};
    for (int32_t rank = 0; rank < asked->ranks; rank++) {
        all.entries += asked->loads[rank].entries;
        forecast_traffic_by_columns(asked, rank);
    }
    out->graph_bytes = list_bytes(asked, all, all.destinations);
    const uint64_t room = asked->options.chunk_bytes ? asked->options.chunk_bytes : UINT64_MAX;
    for (int backward = 0; backward < 2; backward++) {
        raise_to(&out->work_bytes,
                 choose_chunks(asked->whole, asked->ranks, on_gpu, backward, room).bytes);
        raise_to(&out->least_work_bytes,
                 choose_chunks(asked->whole, asked->ranks, on_gpu, backward, 0).bytes);
    }
    out->least_work_bytes = MIN(out->least_work_bytes, out->work_bytes);
}

static perch_status forecast(inquiry *asked, buffer *scratch, perch_error *err)
{
    TRY(count_loads(asked, scratch, err));
    for (int32_t rank = 0; rank < asked->ranks; rank++) {
        asked->out->sources = MAX(asked->out->sources, asked->loads[rank].sources);
        asked->out->destinations = MAX(asked->out->destinations, asked->loads[rank].destinations);
    }
    const bool on_gpu = asked->options.device && asked->options.device->kind != PERCH_CPU;
    if (on_gpu || asked->options.division == PERCH_BY_COLUMNS)
        forecast_by_columns(asked, on_gpu);
    else
        for (int32_t rank = 0; rank < asked->ranks; rank++)
            forecast_by_nodes(asked, rank);
    return PERCH_OK;
}

perch_status perch_graph_forecast(const perch_dataset *dataset, const perch_graph_options *options,
                                  int32_t ranks, const perch_aggregation *how,
                                  perch_graph_cost *out, perch_error *err)
{
    REQUIRE(dataset, err);
    REQUIRE(how, err);
    REQUIRE(out, err);
    if (out->size < sizeof *out)
        return fail(err, PERCH_EINVAL, "out->size must be sizeof(perch_graph_cost)");
    inquiry asked = {dataset, .out = out};
    perch_aggregation own;
    size_t relation;
    TRY(OPTIONS_COPY(&asked.options, options, err));
    TRY(OPTIONS_COPY(&own, how, err));
    TRY(check_deal(dataset, &asked.options, ranks, err));
    TRY(dataset_edge_type(dataset, own.edge_type, &relation, err));
    const edge_type *edges = asked.edges = &dataset->edges[relation];
    TRY(read_shape(&own, edges->name, edges->from == edges->to, &asked.whole, err));
    asked.ranks = asked.options.division == PERCH_WHOLE ? 1 : ranks;
    asked.whole.sources = dataset->nodes[edges->from].count;
    asked.whole.destinations = dataset->nodes[edges->to].count;
    *out = (perch_graph_cost){out->size};
    arena pool = {0};
    buffer scratch = {0};
    asked.loads = arena_alloc(&pool, (size_t)asked.ranks, sizeof *asked.loads);
    const perch_status status =
        asked.loads ? forecast(&asked, &scratch, err) : fail_memory(err, "a forecast");
    buffer_free(&scratch);
    arena_free(&pool);
    return status;
}
