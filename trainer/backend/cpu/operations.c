/* The CPU's table of operations, and its tiles.
 *
 * Threads take whole tiles and call BLAS single-threaded. A tile then stays in the cache from one
 * step to the next, and as tiles have a fixed size, no result depends on the number of threads. */
#include "trainer/backend/cpu/cpu.h"

#include "base/dtype.h"

#include <cblas.h>

enum {
    CACHE_LINE = 64,
    VALUES_PER_TASK = 1 << 14,
    MOST_BLAS_CALLERS = 64, /* distributions build OpenBLAS with buffers for this many threads */
};

/* It leaves threading to the tiles, which affects BLAS in the whole process. */
static perch_status open_cpu(backend *out, perch_runtime *runtime, int64_t threads,
                             perch_error *err)
{
    *out = (backend){&cpu_operations, runtime};
    openblas_set_num_threads(1);
    return workers_create((size_t)MIN(threads, MOST_BLAS_CALLERS), NULL, &out->pool, err);
}

static void close_cpu(backend *on)
{
    workers_destroy(on->pool);
    buffer_free(&on->lanes);
}

/* Tiles go to lanes by number, and the lanes are added in order, so the rounding does not depend on
 * which thread took which. */
typedef struct tiling {
    tile all;
    tile_function run;
    const void *context;
    const tile_sums *sums;
    int64_t lanes;
    size_t lane_bytes;
} tiling;

static void *lane_sums(const tiling *job, size_t lane)
{
    return (char *)job->all.on->lanes.data + lane * job->lane_bytes;
}

static perch_status run_lane(void *context, size_t lane, size_t worker, perch_error *err)
{
    const tiling *job = context;
    tile at = {job->all.ops, job->all.on, (int64_t)lane * TILE_ROWS, .worker = worker};
    if (job->lane_bytes)
        at.sums = memset(lane_sums(job, lane), 0, job->lane_bytes);
    for (; at.first < job->all.rows; at.first += job->lanes * TILE_ROWS) {
        at.rows = MIN(TILE_ROWS, job->all.rows - at.first);
        TRY(job->run(job->context, at, err));
    }
    return PERCH_OK;
}

static perch_status add_lanes(void *context, size_t task, size_t worker, perch_error *err)
{
    (void)worker, (void)err;
    const tiling *job = context;
    const size_t first = task * VALUES_PER_TASK;
    const size_t end = MIN(first + VALUES_PER_TASK, job->sums->count);
    for (size_t lane = 0; lane < (size_t)job->lanes; lane++) {
        const void *values = lane_sums(job, lane);
        if (job->sums->dtype == PERCH_F32)
            add_values((float *)job->sums->total + first, (const float *)values + first,
                       (int64_t)(end - first));
        else
            for (size_t i = first; i < end; i++)
                ((double *)job->sums->total)[i] += ((const double *)values)[i];
    }
    return PERCH_OK;
}

static perch_status run_tiles(backend *on, int64_t rows, tile_function run, const void *context,
                              const tile_sums *sums, perch_error *err)
{
    tiling job = {tile_of(on, rows), run, context, sums, (rows + TILE_ROWS - 1) / TILE_ROWS};
    if (!sums)
        return workers_run(on->pool, (size_t)job.lanes, run_lane, &job, err);
    job.lanes = lanes_for(rows);
    job.lane_bytes = round_up(sums->count * dtype_size(sums->dtype), CACHE_LINE);
    TRY(buffer_reserve(&on->lanes, (size_t)job.lanes * job.lane_bytes, "the model's sums", err));
    TRY(workers_run(on->pool, (size_t)job.lanes, run_lane, &job, err));
    if (sums->count <= VALUES_PER_TASK)
        return add_lanes(&job, 0, 0, err);
    return workers_run(on->pool, divide_up(sums->count, VALUES_PER_TASK), add_lanes, &job, err);
}

const operations cpu_operations = {
    .open = open_cpu,
    .close = close_cpu,
    .reserve = buffer_reserve,
    .run_tiles = run_tiles,
    .dense = &cpu_dense,
    .aggregation = &cpu_aggregation,
    .activation = &cpu_activation,
    .norm = &cpu_norm,
    .loss = &cpu_loss,
};
