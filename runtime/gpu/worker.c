#include "runtime/gpu/worker.h"

#include "base/checked.h"
#include "base/clock.h"
#include "placement/read_price.h"
#include "runtime/gpu/reader.h"
#include "runtime/gpu/sampler.h"

/* A stretch of one stream's work. */
typedef struct gpu_span {
    gpu_event start;
    gpu_event end;
} gpu_span;

struct gpu_worker {
    arena pool;
    gpu_worker_request request;
    const scheme *sampling;
    gpu_queue queue;
    gpu_reader *readers; /* by batch table; then by source, for gpu_worker_gather */
    size_t reader_count;
    gpu_span locating;
    gpu_span gathering;
    bool has_gathered;

    gpu_sampler sampler;
    gpu_queue sampler_queue; /* `queue`, unless another GPU samples */
    gpu_span drawing;

    /* For a subgraph that is sampled elsewhere than on its GPU. */
    perch_batch *subgraph;
    pinned_buffer upload;
    size_t uploaded;
    buffer row_counts; /* by batch table */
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

static perch_status open_sampler(gpu_worker *worker, perch_error *err)
{
    const gpu_worker_request *request = &worker->request;
    gpu_target target = request->target;
    if (request->sample_on == SAMPLE_ON_CPU)
        return batch_create(worker->sampling, (buffer){.budget = target.on_host}, &worker->subgraph,
                            err);
    if (request->sample_on == SAMPLE_ON_EACH_GPU) {
        worker->sampler_queue = worker->queue;
    } else {
        target.index = request->sampler;
        if (can_reach(target.rows->place, target.index,
                      request->target.index)) /* or copies go by the host */
            TRY(gpu_reach(target_gpu(target), worker->queue.device, err));
        TRY(queue_open(&worker->sampler_queue, target_gpu(target), err));
        TRY(batch_create(worker->sampling, target_buffer(target), &worker->subgraph, err));
    }
    TRY(span_open(&worker->drawing, target_gpu(target), err));
    return gpu_sampler_init(&worker->sampler, target, err);
}

perch_status gpu_worker_create(const gpu_worker_request *request, gpu_worker **out,
                               perch_error *err)
{
    const gpu_target target = request->target;
    arena pool = {0};
    gpu_worker *worker = arena_alloc(&pool, 1, sizeof *worker);
    const scheme *sampling = target.sampling;
    gpu_reader *readers =
        arena_alloc(&pool, sampling->data->carried_count + sampling->data->count, sizeof *readers);
    if (!worker || !readers) {
        arena_free(&pool);
        return fail_memory(err, "a GPU's worker");
    }
    *out = worker;
    *worker = (gpu_worker){.pool = pool,
                           .request = *request,
                           .sampling = sampling,
                           .readers = readers,
                           .upload = target_pinned(target),
                           .row_counts = target_buffer(target)};
    for (size_t i = 0; i < sampling->data->carried_count; i++)
        readers[worker->reader_count++] = gpu_reader_for(target, sampling->data->carried[i].source);
    for (size_t source = 0; source < sampling->data->count; source++)
        readers[worker->reader_count++] = gpu_reader_for(target, source);
    TRY(queue_open(&worker->queue, target_gpu(target), err));
    TRY(span_open(&worker->locating, target_gpu(target), err));
    TRY(span_open(&worker->gathering, target_gpu(target), err));
    return open_sampler(worker, err);
}

void gpu_worker_destroy(gpu_worker *worker)
{
    if (!worker)
        return;
    if (worker->request.sample_on == SAMPLE_ON_ONE_GPU)
        queue_close(&worker->sampler_queue);
    queue_close(&worker->queue);
    for (size_t i = 0; i < worker->reader_count; i++)
        gpu_reader_free(&worker->readers[i]);
    span_close(&worker->locating);
    span_close(&worker->gathering);
    span_close(&worker->drawing);
    gpu_sampler_free(&worker->sampler);
    batch_destroy(worker->subgraph);
    pinned_free(&worker->upload);
    buffer_free(&worker->row_counts);
    arena_free(&worker->pool);
}

static perch_status plan_readers(gpu_worker *worker, const scheme *sampling,
                                 const batch_bounds *most, scratch_bytes *total, perch_error *err)
{
    for (size_t i = 0; i < sampling->data->carried_count; i++)
        TRY(gpu_reader_plan(MEMBER_OF(worker, readers[i]),
                            batch_table_rows(most, sampling->data->carried[i]), total, err));
    return PERCH_OK;
}

uint64_t gpu_worker_bytes(const scheme *sampling, const batch_bounds *most)
{
    scratch_bytes total = {0};
    plan_readers(NULL, sampling, most, &total, NULL);
    gpu_sampler_plan(NULL, sampling, most, &total, NULL);
    return size_add(batch_bytes(sampling, most, false), MAX(total.on_gpu, total.on_host));
}

uint64_t gpu_worker_spec_bytes(const scheme *sampling, const batch_bounds *most)
{
    scratch_bytes total = {0};
    for (size_t i = 0; i < sampling->data->carried_count; i++)
        gpu_reader_plan(NULL, 0, &total, NULL);
    gpu_sampler_plan(NULL, sampling, most, &total, NULL);
    spec_room_plan(NULL, sampling, &most->outline, &total.on_host, NULL);
    return total.on_host;
}

perch_status gpu_worker_reserve(gpu_worker *worker, const batch_bounds *most, bool with_tables,
                                perch_error *err)
{
    const scheme *sampling = worker->sampling;
    const sampling_place sample_on = worker->request.sample_on;
    scratch_bytes total = {0};
    if (with_tables)
        TRY(plan_readers(worker, sampling, most, &total, err));
    if (worker->subgraph)
        TRY(batch_reserve(worker->subgraph, most, false, err));
    if (sample_on == SAMPLE_ON_CPU)
        return pinned_plan(&worker->upload, batch_bytes(sampling, most, false),
                           "a subgraph on its way to a GPU", &total.on_host, err);
    if (sample_on == SAMPLE_ON_ONE_GPU)
        TRY(buffer_reserve(&worker->row_counts, sampling->data->carried_count * sizeof(int64_t),
                           "sampling", err));
    return gpu_sampler_plan(&worker->sampler, sampling, most, &total, err);
}

static perch_status upload_array(void *context, void *to, const void *from, size_t bytes,
                                 perch_error *err)
{
    gpu_worker *worker = context;
    const size_t offset = worker->uploaded;
    memcpy((char *)worker->upload.room.data + offset, from, bytes);
    worker->uploaded += bytes;
    return queue_upload(worker->queue, to, &worker->upload.held, offset, bytes, err);
}

/* Also gives the true sizes. */
static perch_status sample_on_host(gpu_worker *worker, const batch_spec *spec, batch_bounds *sizes,
                                   stage_seconds *spent, perch_error *err)
{
    const double began = clock_seconds();
    TRY(sampler_run(worker->request.host, spec, worker->subgraph, err));
    batch_sizes(worker->subgraph, sizes);
    spent->sample += clock_seconds() - began;
    return PERCH_OK;
}

static perch_status upload_subgraph(gpu_worker *worker, const batch_bounds *sizes,
                                    perch_batch *batch, perch_error *err)
{
    batch_copy_counts(batch, worker->subgraph);
    worker->uploaded = 0;
    TRY(queue_wait(worker->queue, batch->last_use, err));
    return batch_move_arrays(batch, worker->subgraph, sizes, upload_array, worker, err);
}

static perch_status send_array(void *context, void *to, const void *from, size_t bytes,
                               perch_error *err)
{
    const gpu_worker *worker = context;
    return queue_copy(worker->sampler_queue, worker->queue.device, to, from, bytes, err);
}

/* The arrays go at their largest size, since learning the true one would take a second wait. */
static perch_status send_subgraph(gpu_worker *worker, const batch_spec *spec,
                                  const batch_bounds *most, perch_batch *batch, perch_error *err)
{
    for (size_t i = 0; i < worker->sampling->data->carried_count; i++)
        TRY(send_array(
            worker, (int64_t *)worker->row_counts.data + i,
            gpu_sampler_row_count(&worker->sampler, spec, worker->sampling->data->carried[i]),
            sizeof(int64_t), err));
    return batch_move_arrays(batch, worker->subgraph, most, send_array, worker, err);
}

static perch_status sample_on_gpu(gpu_worker *worker, const batch_spec *spec,
                                  const batch_bounds *most, perch_batch *batch, perch_error *err)
{
    const gpu_queue queue = worker->sampler_queue;
    TRY(queue_wait(queue, batch->last_use, err));
    TRY(queue_record(queue, worker->drawing.start, err));
    TRY(gpu_sampler_queue(&worker->sampler, queue, spec, most,
                          worker->subgraph ? worker->subgraph : batch, err));
    if (worker->subgraph)
        TRY(send_subgraph(worker, spec, most, batch, err));
    TRY(queue_record(queue, worker->drawing.end, err));
    return worker->subgraph ? queue_wait(worker->queue, worker->drawing.end, err) : PERCH_OK;
}

/* NULL when the host knows the number already. */
static const int64_t *row_count_cell(const gpu_worker *worker, const batch_spec *spec, size_t index)
{
    if (worker->request.sample_on == SAMPLE_ON_EACH_GPU)
        return gpu_sampler_row_count(&worker->sampler, spec,
                                     worker->sampling->data->carried[index]);
    return worker->row_counts.data ? (const int64_t *)worker->row_counts.data + index : NULL;
}

static perch_status locate_tables(gpu_worker *worker, const batch_spec *spec,
                                  const batch_bounds *most, perch_batch *batch, perch_error *err)
{
    for (size_t i = 0; i < worker->sampling->data->carried_count; i++) {
        const batch_table table = worker->sampling->data->carried[i];
        TRY(gpu_reader_locate(&worker->readers[i], worker->queue, batch_ids_for(batch, table),
                              row_count_cell(worker, spec, i), batch_table_rows(most, table), err));
    }
    return PERCH_OK;
}

static perch_status await_located(gpu_worker *worker, perch_error *err)
{
    TRY(queue_record(worker->queue, worker->locating.end, err));
    return event_await(worker->locating.end, err);
}

static perch_status add_times(gpu_worker *worker, stage_seconds *spent, perch_error *err)
{
    if (worker->request.sample_on != SAMPLE_ON_CPU)
        TRY(add_time_between(worker->drawing.start, worker->drawing.end, &spent->sample, err));
    if (worker->has_gathered)
        TRY(add_time_between(worker->gathering.start, worker->gathering.end, &spent->gather, err));
    worker->has_gathered = false;
    return add_time_between(worker->locating.start, worker->locating.end, &spent->gather, err);
}

static perch_status gather_tables(gpu_worker *worker, perch_batch *batch, stage_seconds *spent,
                                  perch_error *err)
{
    const scheme *sampling = worker->sampling;
    const double began = clock_seconds();
    for (size_t i = 0; i < sampling->data->carried_count; i++)
        TRY(gpu_reader_stage(&worker->readers[i], &worker->request.host->reader, err));
    spent->gather += clock_seconds() - began;
    TRY(queue_record(worker->queue, worker->gathering.start, err));
    for (size_t i = 0; i < sampling->data->carried_count; i++)
        TRY(gpu_reader_gather(&worker->readers[i], worker->queue,
                              batch_rows_for(batch, sampling->data->carried[i]),
                              batch->tables[i].data, err));
    TRY(queue_record(worker->queue, worker->gathering.end, err));
    worker->has_gathered = true;
    return PERCH_OK;
}

static perch_status make(gpu_worker *worker, const batch_spec *spec, bool with_tables,
                         perch_batch *batch, stage_seconds *spent, perch_error *err)
{
    const bool on_host = worker->request.sample_on == SAMPLE_ON_CPU;
    batch_bounds most;
    bounds_of(worker->sampling, spec, !on_host, &most);
    if (on_host)
        TRY(sample_on_host(worker, spec, &most, spent, err));
    TRY(gpu_worker_reserve(worker, &most, with_tables, err));
    TRY(batch_reserve(batch, &most, with_tables, err));
    TRY(on_host ? upload_subgraph(worker, &most, batch, err)
                : sample_on_gpu(worker, spec, &most, batch, err));
    TRY(queue_record(worker->queue, worker->locating.start, err));
    if (with_tables)
        TRY(locate_tables(worker, spec, &most, batch, err));
    TRY(await_located(worker, err));
    TRY(add_times(worker, spent, err));
    if (!on_host)
        TRY(gpu_sampler_finish(&worker->sampler, spec, batch, err));
    if (with_tables)
        TRY(gather_tables(worker, batch, spent, err));
    batch_publish(batch, with_tables);
    return queue_record(worker->queue, batch->last_use, err);
}

/* Half-queued work must not outlast a failure, since no event stands for it. */
static perch_status settle(const gpu_worker *worker, perch_status status)
{
    if (status != PERCH_OK && worker->sampler_queue.device)
        gpu_drain(worker->sampler_queue.device);
    if (status != PERCH_OK)
        gpu_drain(worker->queue.device);
    return status;
}

perch_status gpu_worker_make(gpu_worker *worker, const batch_spec *spec, bool with_tables,
                             perch_batch *batch, stage_seconds *spent, perch_error *err)
{
    return settle(worker, make(worker, spec, with_tables, batch, spent, err));
}

static perch_status gather_between(gpu_worker *worker, gpu_reader *reader, const int64_t *ids,
                                   int64_t count, void *out, gpu_queue caller, perch_error *err)
{
    TRY(gpu_reader_plan(reader, (uint64_t)count, &(scratch_bytes){0}, err));
    TRY(queue_record(caller, worker->locating.start, err));
    TRY(queue_wait(worker->queue, worker->locating.start, err));
    TRY(gpu_reader_locate(reader, worker->queue, ids, NULL, (uint64_t)count, err));
    TRY(await_located(worker, err));
    TRY(gpu_reader_stage(reader, &worker->request.host->reader, err));
    TRY(gpu_reader_gather(reader, worker->queue, count, out, err));
    TRY(queue_record(worker->queue, worker->gathering.end, err));
    return queue_wait(caller, worker->gathering.end, err);
}

perch_status gpu_worker_gather(gpu_worker *worker, size_t source, const int64_t *ids, int64_t count,
                               void *out, cu_stream stream, perch_error *err)
{
    const gpu_queue caller = {worker->queue.device, stream};
    return settle(worker,
                  gather_between(worker,
                                 &worker->readers[worker->sampling->data->carried_count + source],
                                 ids, count, out, caller, err));
}
