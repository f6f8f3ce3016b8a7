/* What a graph would cost, from the owners, the degrees and the sizes of the halos. */
#include "runtime/fullgraph/pass.h"

#include "base/checked.h"
#include "base/options.h"
#include "dataset/format/integrity.h"

typedef struct rank_load {
    int64_t sources;
    int64_t destinations;
    int64_t entries;
} rank_load;

typedef struct forecast_job {
    const perch_dataset *dataset;
    const edge_type *edges;
    perch_graph_options options;
    int32_t ranks;
    pass_shape whole;
    rank_load *loads;
    perch_graph_cost *out;
} forecast_job;

static void raise_to(uint64_t *most, uint64_t value)
{
    *most = MAX(*most, value);
}

static uint64_t float_bytes(int64_t rows, int64_t width)
{
    return size_mul((uint64_t)rows, (uint64_t)width * sizeof(float));
}

static perch_status count_loads(const forecast_job *job, perch_error *err)
{
    buffer rank_of CLEANUP(buffer_free) = {0};
    const edge_type *edges = job->edges;
    const int64_t *offsets = edges->offsets.view.data;
    const bool loops = job->options.self_loops && edges->from == edges->to;
    TRY(array_check(&edges->offsets, NULL, err));
    TRY(array_check(&job->dataset->nodes[edges->from].owners, NULL, err));
    TRY(array_check(&job->dataset->nodes[edges->to].owners, NULL, err));
    TRY(assign_nodes(job->dataset, edges->from, job->options.division, job->ranks, &rank_of, err));
    for (int64_t node = 0; node < job->whole.sources; node++)
        job->loads[((const uint16_t *)rank_of.data)[node]].sources++;
    TRY(assign_nodes(job->dataset, edges->to, job->options.division, job->ranks, &rank_of, err));
    for (int64_t node = 0; node < job->whole.destinations; node++) {
        rank_load *load = &job->loads[((const uint16_t *)rank_of.data)[node]];
        load->destinations++;
        load->entries +=
            MIN((uint64_t)offsets[node + 1] - (uint64_t)offsets[node], (uint64_t)edges->count) +
            loops;
    }
    return PERCH_OK;
}

/* Both ways, each entry has its row and any weight, and each list its offset and target. Each row
 * has an id, a key, scales, and scratch while the lists are ordered or reversed. */
static uint64_t list_bytes(const forecast_job *job, rank_load load, int64_t lists)
{
    enum { PER_LIST = 12, PER_ROW = 28 };
    const uint64_t per_entry = 2 * (sizeof(uint32_t) + (job->options.weight ? sizeof(float) : 0));
    return (uint64_t)load.entries * per_entry + (uint64_t)(lists + load.sources) * PER_LIST +
           (uint64_t)(load.sources + load.destinations) * PER_ROW;
}

/* A halo counts the sources of all edge types, and those in the rank's other parts. */
static int64_t remote_rows_of(const forecast_job *job, int32_t rank)
{
    const rank_load *load = &job->loads[rank];
    const node_type *type = &job->dataset->nodes[job->edges->from];
    const int64_t bound = MIN(job->whole.sources - load->sources, load->entries);
    if (!type->halo.slices)
        return bound;
    const size_t parts = job->dataset->part_count;
    const part_run held = parts_of_rank(parts, rank, job->ranks);
    int64_t rows = 0;
    for (size_t i = held.first; i < held.first + held.count; i++)
        rows += type->halo.slices[i].view.shape[0];
    for (int32_t other = 0; other < job->ranks; other++)
        if (other != rank && parts_of_rank(parts, other, job->ranks).first == held.first)
            rows += job->loads[other].sources;
    return MIN(rows, bound);
}

static void forecast_by_nodes(const forecast_job *job, int32_t rank)
{
    perch_graph_cost *out = job->out;
    rank_load load = job->loads[rank];
    pass_shape own = job->whole;
    own.sources = load.sources;
    own.destinations = load.destinations;
    const int64_t remote = remote_rows_of(job, rank);
    const int64_t slots = MIN(job->options.prefetch + 1, job->ranks - 1) * (own.heads ? 2 : 1);
    const uint64_t per_hop = float_bytes(remote, own.width + own.heads);
    load.sources += remote;
    const int64_t lists = MIN(load.destinations * job->ranks, load.destinations + load.entries);
    const uint64_t for_assigning = job->ranks > 1 ? (uint64_t)job->whole.sources * 6 : 0;
    raise_to(&out->graph_bytes, list_bytes(job, load, lists) + for_assigning);
    raise_to(&out->tape_bytes, tape_bytes(own));
    raise_to(&out->work_bytes,
             spare_bytes(own) +
                 (uint64_t)slots * float_bytes(MIN(remote, out->sources), own.width + own.heads));
    raise_to(&out->forward_bytes, (uint64_t)own.hops * per_hop);
    raise_to(&out->backward_bytes, (uint64_t)own.hops * per_hop * (own.heads ? 2 : 1));
    out->least_work_bytes = out->work_bytes;
}

/* What a rank receives in splitting a matrix of `rows`, and in gathering one. */
static uint64_t split_bytes(const forecast_job *job, int32_t rank, int64_t rows)
{
    return float_bytes(rows - share_size(rows, rank, job->ranks),
                       share_size(job->whole.width, rank, job->ranks));
}

static uint64_t gather_bytes(const forecast_job *job, int32_t rank, int64_t rows)
{
    return float_bytes(share_size(rows, rank, job->ranks),
                       job->whole.width - share_size(job->whole.width, rank, job->ranks));
}

static void forecast_traffic_by_columns(const forecast_job *job, int32_t rank)
{
    const pass_shape whole = job->whole;
    const int64_t own = job->loads[rank].sources + job->loads[rank].destinations;
    const uint64_t scores = float_bytes(whole.sources + whole.destinations - own, whole.heads);
    const uint64_t rows = split_bytes(job, rank, whole.sources);
    raise_to(&job->out->forward_bytes, scores + rows + gather_bytes(job, rank, whole.destinations));
    raise_to(&job->out->backward_bytes, scores + (reads_rows_again(whole.reduce) ? rows : 0) +
                                            split_bytes(job, rank, whole.destinations) +
                                            gather_bytes(job, rank, whole.sources) +
                                            float_bytes(own * (job->ranks - 1), whole.heads));
}

static void forecast_by_columns(const forecast_job *job, bool on_gpu)
{
    perch_graph_cost *out = job->out;
    rank_load all = {job->whole.sources, job->whole.destinations};
    for (int32_t rank = 0; rank < job->ranks; rank++) {
        all.entries += job->loads[rank].entries;
        forecast_traffic_by_columns(job, rank);
    }
    out->graph_bytes = list_bytes(job, all, all.destinations);
    const uint64_t room = job->options.chunk_bytes ? job->options.chunk_bytes : UINT64_MAX;
    for (int backward = 0; backward < 2; backward++) {
        raise_to(&out->work_bytes,
                 choose_chunks(job->whole, job->ranks, on_gpu, backward, room).bytes);
        raise_to(&out->least_work_bytes,
                 choose_chunks(job->whole, job->ranks, on_gpu, backward, 0).bytes);
    }
    out->least_work_bytes = MIN(out->least_work_bytes, out->work_bytes);
}

static perch_status forecast(forecast_job *job, perch_error *err)
{
    arena pool CLEANUP(arena_free) = {0};
    if (!(job->loads = arena_alloc(&pool, (size_t)job->ranks, sizeof *job->loads)))
        return fail_memory(err, "a forecast");
    TRY(count_loads(job, err));
    for (int32_t rank = 0; rank < job->ranks; rank++) {
        job->out->sources = MAX(job->out->sources, job->loads[rank].sources);
        job->out->destinations = MAX(job->out->destinations, job->loads[rank].destinations);
    }
    const bool on_gpu = job->options.device && job->options.device->kind != PERCH_CPU;
    if (on_gpu || job->options.division == PERCH_BY_COLUMNS)
        forecast_by_columns(job, on_gpu);
    else
        for (int32_t rank = 0; rank < job->ranks; rank++)
            forecast_by_nodes(job, rank);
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
    forecast_job job = {dataset, .out = out};
    perch_aggregation own;
    size_t relation;
    TRY(OPTIONS_COPY(&job.options, options, err));
    TRY(OPTIONS_COPY(&own, how, err));
    TRY(check_division(dataset, &job.options, ranks, err));
    TRY(dataset_edge_type(dataset, own.edge_type, &relation, err));
    const edge_type *edges = job.edges = &dataset->edges[relation];
    TRY(read_shape(&own, edges->name, edges->from == edges->to, &job.whole, err));
    job.ranks = job.options.division == PERCH_WHOLE ? 1 : ranks;
    job.whole.sources = dataset->nodes[edges->from].count;
    job.whole.destinations = dataset->nodes[edges->to].count;
    *out = (perch_graph_cost){out->size};
    return forecast(&job, err);
}
