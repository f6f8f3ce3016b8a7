#include "runtime/gpu/lane.h"

#include "base/checked.h"
#include "base/clock.h"
#include "placement/access.h"
#include "runtime/gpu/reader.h"
#include "runtime/gpu/sampler.h"

/* A stretch of one stream's work. */
typedef struct gpu_span {
    gpu_event start;
    gpu_event end;
} gpu_span;

struct gpu_lane {
    arena pool;
    lane_request request;
    const catalog *data;
    gpu_queue queue;
    gpu_reader *readers; /* by delivery; then by source, for lane_gather */
    size_t reader_count;
    gpu_span locating;
    gpu_span gathering;
    bool has_gathered;

    gpu_sampler sampler;
    gpu_queue sampler_queue; /* `queue`, unless another GPU samples */
    gpu_span sampling;

    /* For a subgraph that is sampled away from its GPU. */
    perch_batch *subgraph;
    pinned_buffer upload;
    size_t uploaded;
    buffer row_counts; /* by delivery */
};

static perch_status span_open(gpu_span *span, const gpu *device, perch_error *err)
{
    TRY(event_open(&span->start, device, true, err));
    return event_open(&span->end, device, true, err);
}

static void span_close(gpu_span *span)
{
    event_close(&span->start);
    event_close(&span->end);
}

static perch_status open_sampler(gpu_lane *lane, perch_error *err)
{
    const lane_request *request = &lane->request;
    gpu_seat seat = request->seat;
    if (request->sample_on == SAMPLE_ON_CPU)
        return batch_create(lane->data, (buffer){.budget = seat.on_host}, &lane->subgraph, err);
    if (request->sample_on == SAMPLE_ON_EACH_GPU) {
        lane->sampler_queue = lane->queue;
    } else {
        seat.index = request->sampler;
        if (can_reach(seat.rows->place, seat.index,
                      request->seat.index)) /* or copies go by the host */
            TRY(gpu_reach(seat_gpu(seat), lane->queue.device, err));
        TRY(queue_open(&lane->sampler_queue, seat_gpu(seat), err));
        TRY(batch_create(lane->data, seat_buffer(seat), &lane->subgraph, err));
    }
    TRY(span_open(&lane->sampling, seat_gpu(seat), err));
    return gpu_sampler_init(&lane->sampler, seat, err);
}

perch_status lane_create(const lane_request *request, gpu_lane **out, perch_error *err)
{
    const gpu_seat seat = request->seat;
    arena pool = {0};
    gpu_lane *lane = arena_alloc(&pool, 1, sizeof *lane);
    const catalog *data = seat.rows->data;
    gpu_reader *readers = arena_alloc(&pool, data->delivery_count + data->count, sizeof *readers);
    if (!lane || !readers) {
        arena_free(&pool);
        return fail_memory(err, "a GPU's worker");
    }
    *out = lane;
    *lane = (gpu_lane){.pool = pool,
                       .request = *request,
                       .data = data,
                       .readers = readers,
                       .upload = seat_pinned(seat),
                       .row_counts = seat_buffer(seat)};
    for (size_t i = 0; i < data->delivery_count; i++)
        readers[lane->reader_count++] = gpu_reader_for(seat, data->deliveries[i].source);
    for (size_t source = 0; source < data->count; source++)
        readers[lane->reader_count++] = gpu_reader_for(seat, source);
    TRY(queue_open(&lane->queue, seat_gpu(seat), err));
    TRY(span_open(&lane->locating, seat_gpu(seat), err));
    TRY(span_open(&lane->gathering, seat_gpu(seat), err));
    return open_sampler(lane, err);
}

void lane_destroy(gpu_lane *lane)
{
    if (!lane)
        return;
    if (lane->request.sample_on == SAMPLE_ON_ONE_GPU)
        queue_close(&lane->sampler_queue);
    queue_close(&lane->queue);
    for (size_t i = 0; i < lane->reader_count; i++)
        gpu_reader_free(&lane->readers[i]);
    span_close(&lane->locating);
    span_close(&lane->gathering);
    span_close(&lane->sampling);
    gpu_sampler_free(&lane->sampler);
    batch_destroy(lane->subgraph);
    pinned_free(&lane->upload);
    buffer_free(&lane->row_counts);
    arena pool = lane->pool;
    arena_free(&pool);
}

static perch_status plan_readers(gpu_lane *lane, const catalog *data, const batch_bounds *most,
                                 scratch_bytes *total, perch_error *err)
{
    for (size_t i = 0; i < data->delivery_count; i++)
        TRY(gpu_reader_plan(PART(lane, readers[i]), delivery_rows(most, data->deliveries[i]), total,
                            err));
    return PERCH_OK;
}

uint64_t lane_bytes(const catalog *data, const batch_bounds *most)
{
    scratch_bytes total = {0};
    plan_readers(NULL, data, most, &total, NULL);
    gpu_sampler_plan(NULL, data, most, &total, NULL);
    return size_add(batch_bytes(data, most, false), MAX(total.on_gpu, total.on_host));
}

uint64_t lane_order_bytes(const catalog *data, const batch_bounds *most)
{
    scratch_bytes total = {0};
    for (size_t i = 0; i < data->delivery_count; i++)
        gpu_reader_plan(NULL, 0, &total, NULL);
    gpu_sampler_plan(NULL, data, most, &total, NULL);
    order_room_plan(NULL, data, &most->outline, &total.on_host, NULL);
    return total.on_host;
}

perch_status lane_reserve(gpu_lane *lane, const batch_bounds *most, bool with_tables,
                          perch_error *err)
{
    const catalog *data = lane->data;
    const sampling_place sample_on = lane->request.sample_on;
    scratch_bytes total = {0};
    if (with_tables)
        TRY(plan_readers(lane, data, most, &total, err));
    if (lane->subgraph)
        TRY(batch_reserve(lane->subgraph, most, false, err));
    if (sample_on == SAMPLE_ON_CPU)
        return pinned_plan(&lane->upload, batch_bytes(data, most, false),
                           "a subgraph on its way to a GPU", &total.on_host, err);
    if (sample_on == SAMPLE_ON_ONE_GPU)
        TRY(buffer_reserve(&lane->row_counts, data->delivery_count * sizeof(int64_t), "sampling",
                           err));
    return gpu_sampler_plan(&lane->sampler, data, most, &total, err);
}

static perch_status upload_array(void *context, void *to, const void *from, size_t bytes,
                                 perch_error *err)
{
    gpu_lane *lane = context;
    const size_t offset = lane->uploaded;
    memcpy((char *)lane->upload.room.data + offset, from, bytes);
    lane->uploaded += bytes;
    return queue_upload(lane->queue, to, &lane->upload.held, offset, bytes, err);
}

/* Also gives the true sizes. */
static perch_status sample_on_host(gpu_lane *lane, const sample_order *order, batch_bounds *sizes,
                                   stage_seconds *spent, perch_error *err)
{
    const double began = clock_seconds();
    TRY(sampler_run(lane->request.host, order, lane->subgraph, err));
    batch_sizes(lane->subgraph, sizes);
    spent->sample += clock_seconds() - began;
    return PERCH_OK;
}

static perch_status upload_subgraph(gpu_lane *lane, const batch_bounds *sizes, perch_batch *batch,
                                    perch_error *err)
{
    batch_copy_counts(batch, lane->subgraph);
    lane->uploaded = 0;
    TRY(queue_wait(lane->queue, batch->last_use, err));
    return batch_move_arrays(batch, lane->subgraph, sizes, upload_array, lane, err);
}

static perch_status send_array(void *context, void *to, const void *from, size_t bytes,
                               perch_error *err)
{
    const gpu_lane *lane = context;
    return queue_copy(lane->sampler_queue, lane->queue.device, to, from, bytes, err);
}

/* The arrays go at their largest size, since learning the true one would take a second wait. */
static perch_status send_subgraph(gpu_lane *lane, const sample_order *order,
                                  const batch_bounds *most, perch_batch *batch, perch_error *err)
{
    for (size_t i = 0; i < lane->data->delivery_count; i++)
        TRY(send_array(lane, (int64_t *)lane->row_counts.data + i,
                       gpu_sampler_row_count(&lane->sampler, order, lane->data->deliveries[i]),
                       sizeof(int64_t), err));
    return batch_move_arrays(batch, lane->subgraph, most, send_array, lane, err);
}

static perch_status sample_on_gpu(gpu_lane *lane, const sample_order *order,
                                  const batch_bounds *most, perch_batch *batch, perch_error *err)
{
    const gpu_queue queue = lane->sampler_queue;
    TRY(queue_wait(queue, batch->last_use, err));
    TRY(queue_record(queue, lane->sampling.start, err));
    TRY(gpu_sampler_queue(&lane->sampler, queue, order, most,
                          lane->subgraph ? lane->subgraph : batch, err));
    if (lane->subgraph)
        TRY(send_subgraph(lane, order, most, batch, err));
    TRY(queue_record(queue, lane->sampling.end, err));
    return lane->subgraph ? queue_wait(lane->queue, lane->sampling.end, err) : PERCH_OK;
}

/* NULL when the host knows the number already. */
static const int64_t *row_count_cell(const gpu_lane *lane, const sample_order *order, size_t index)
{
    if (lane->request.sample_on == SAMPLE_ON_EACH_GPU)
        return gpu_sampler_row_count(&lane->sampler, order, lane->data->deliveries[index]);
    return lane->row_counts.data ? (const int64_t *)lane->row_counts.data + index : NULL;
}

static perch_status locate_tables(gpu_lane *lane, const sample_order *order,
                                  const batch_bounds *most, perch_batch *batch, perch_error *err)
{
    for (size_t i = 0; i < lane->data->delivery_count; i++) {
        const delivery table = lane->data->deliveries[i];
        TRY(gpu_reader_locate(&lane->readers[i], lane->queue, batch_ids_for(batch, table),
                              row_count_cell(lane, order, i), delivery_rows(most, table), err));
    }
    return PERCH_OK;
}

static perch_status await_located(gpu_lane *lane, perch_error *err)
{
    TRY(queue_record(lane->queue, lane->locating.end, err));
    return event_await(lane->locating.end, err);
}

static perch_status add_times(gpu_lane *lane, stage_seconds *spent, perch_error *err)
{
    if (lane->request.sample_on != SAMPLE_ON_CPU)
        TRY(add_time_between(lane->sampling.start, lane->sampling.end, &spent->sample, err));
    if (lane->has_gathered)
        TRY(add_time_between(lane->gathering.start, lane->gathering.end, &spent->gather, err));
    lane->has_gathered = false;
    return add_time_between(lane->locating.start, lane->locating.end, &spent->gather, err);
}

static perch_status gather_tables(gpu_lane *lane, perch_batch *batch, stage_seconds *spent,
                                  perch_error *err)
{
    const catalog *data = lane->data;
    const double began = clock_seconds();
    for (size_t i = 0; i < data->delivery_count; i++)
        TRY(gpu_reader_stage(&lane->readers[i], &lane->request.host->reader, err));
    spent->gather += clock_seconds() - began;
    TRY(queue_record(lane->queue, lane->gathering.start, err));
    for (size_t i = 0; i < data->delivery_count; i++)
        TRY(gpu_reader_gather(&lane->readers[i], lane->queue,
                              batch_rows_for(batch, data->deliveries[i]), batch->tables[i].data,
                              err));
    TRY(queue_record(lane->queue, lane->gathering.end, err));
    lane->has_gathered = true;
    return PERCH_OK;
}

static perch_status make(gpu_lane *lane, const sample_order *order, bool with_tables,
                         perch_batch *batch, stage_seconds *spent, perch_error *err)
{
    const bool on_host = lane->request.sample_on == SAMPLE_ON_CPU;
    batch_bounds most;
    bounds_of(lane->data, order, !on_host, &most);
    if (on_host)
        TRY(sample_on_host(lane, order, &most, spent, err));
    TRY(lane_reserve(lane, &most, with_tables, err));
    TRY(batch_reserve(batch, &most, with_tables, err));
    TRY(on_host ? upload_subgraph(lane, &most, batch, err)
                : sample_on_gpu(lane, order, &most, batch, err));
    TRY(queue_record(lane->queue, lane->locating.start, err));
    if (with_tables)
        TRY(locate_tables(lane, order, &most, batch, err));
    TRY(await_located(lane, err));
    TRY(add_times(lane, spent, err));
    if (!on_host)
        TRY(gpu_sampler_finish(&lane->sampler, order, batch, err));
    if (with_tables)
        TRY(gather_tables(lane, batch, spent, err));
    batch_publish(batch, with_tables);
    return queue_record(lane->queue, batch->last_use, err);
}

/* Half-queued work must not outlast a failure, since no event stands for it. */
static perch_status settle(const gpu_lane *lane, perch_status status)
{
    if (status != PERCH_OK && lane->sampler_queue.device)
        gpu_drain(lane->sampler_queue.device);
    if (status != PERCH_OK)
        gpu_drain(lane->queue.device);
    return status;
}

perch_status lane_make(gpu_lane *lane, const sample_order *order, bool with_tables,
                       perch_batch *batch, stage_seconds *spent, perch_error *err)
{
    return settle(lane, make(lane, order, with_tables, batch, spent, err));
}

static perch_status gather_between(gpu_lane *lane, gpu_reader *reader, const int64_t *ids,
                                   int64_t count, void *out, gpu_queue caller, perch_error *err)
{
    TRY(gpu_reader_plan(reader, (uint64_t)count, &(scratch_bytes){0}, err));
    TRY(queue_record(caller, lane->locating.start, err));
    TRY(queue_wait(lane->queue, lane->locating.start, err));
    TRY(gpu_reader_locate(reader, lane->queue, ids, NULL, (uint64_t)count, err));
    TRY(await_located(lane, err));
    TRY(gpu_reader_stage(reader, &lane->request.host->reader, err));
    TRY(gpu_reader_gather(reader, lane->queue, count, out, err));
    TRY(queue_record(lane->queue, lane->gathering.end, err));
    return queue_wait(caller, lane->gathering.end, err);
}

perch_status lane_gather(gpu_lane *lane, size_t source, const int64_t *ids, int64_t count,
                         void *out, cu_stream stream, perch_error *err)
{
    const gpu_queue caller = {lane->queue.device, stream};
    return settle(lane, gather_between(lane, &lane->readers[lane->data->delivery_count + source],
                                       ids, count, out, caller, err));
}
