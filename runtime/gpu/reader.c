#include "runtime/gpu/reader.h"

#include "base/checked.h"
#include "kernels/cuda/launch.h"

#include <inttypes.h>

typedef struct locating_counts {
    int64_t reads[GPU_MAX_SLICES];
    int64_t missed;
    int64_t fault;
} locating_counts;

gpu_reader gpu_reader_for(gpu_target target, size_t source)
{
    const pinned_buffer empty = target_pinned(target);
    return (gpu_reader){target, source, target_buffer(target), target_buffer(target), empty,
                        empty,  empty};
}

void gpu_reader_free(gpu_reader *self)
{
    buffer_free(&self->addresses);
    buffer_free(&self->counts);
    pinned_free(&self->counts_on_host);
    pinned_free(&self->missed);
    pinned_free(&self->staged);
}

static const source_view *view_of(const gpu_reader *self)
{
    return store_view(self->target.rows, self->target.index, self->source);
}

static const row_source *source_of(const gpu_reader *self)
{
    return &self->target.rows->data->sources[self->source];
}

perch_status gpu_reader_plan(gpu_reader *self, uint64_t rows, scratch_bytes *total,
                             perch_error *err)
{
    const char *what = "finding rows";
    const uint64_t id_bytes = size_mul(rows, sizeof(int64_t));
    TRY(buffer_plan(MEMBER_OF(self, addresses), id_bytes, what, &total->on_gpu, err));
    TRY(buffer_plan(MEMBER_OF(self, counts), sizeof(locating_counts), what, &total->on_gpu, err));
    TRY(pinned_plan(MEMBER_OF(self, counts_on_host), sizeof(locating_counts), what, &total->on_host,
                    err));
    if (self && view_of(self)->is_complete)
        return PERCH_OK;
    TRY(pinned_plan(MEMBER_OF(self, missed), id_bytes, what, &total->on_host, err));
    return self ? pinned_plan(&self->staged, size_mul(rows, source_of(self)->row_bytes),
                              "rows on their way to a GPU", &(uint64_t){0}, err)
                : PERCH_OK;
}

perch_status gpu_reader_locate(gpu_reader *self, gpu_queue queue, const int64_t *ids,
                               const int64_t *count_cell, uint64_t most, perch_error *err)
{
    locating_counts *counts = self->counts.data;
    locate_rows_arguments rows = {
        .view = view_of(self)->for_kernels,
        .ids = ids,
        .count_cell = count_cell,
        .count = (int64_t)most,
        .id_limit = source_of(self)->rows,
        .row_bytes = (int64_t)source_of(self)->row_bytes,
        .addresses = self->addresses.data,
        .missed = (int64_t *)self->missed.held.on_gpu,
        .staged = self->staged.held.on_gpu,
        .reads = counts->reads,
        .miss_count = &counts->missed,
        .fault = &counts->fault,
    };
    TRY(queue_fill(queue, counts, 0, sizeof *counts, err));
    TRY(LAUNCH(queue, locate_rows, most, &rows, err));
    return queue_download(queue, &self->counts_on_host.held, 0, counts, sizeof *counts, err);
}

perch_status gpu_reader_stage(gpu_reader *self, store_reader *host, perch_error *err)
{
    const locating_counts *counts = self->counts_on_host.room.data;
    if (counts->fault)
        return fail(err, PERCH_ERANGE, "an id is out of range: %s has %" PRId64 " rows",
                    source_of(self)->name, source_of(self)->rows);
    traffic_add_slices(self->target.counts, self->target.rows, self->target.index, self->source,
                       counts->reads, source_of(self)->row_bytes);
    if (counts->missed == 0)
        return PERCH_OK;
    return reader_gather(host, self->source, self->missed.room.data, counts->missed,
                         self->staged.room.data, err);
}

perch_status gpu_reader_gather(gpu_reader *self, gpu_queue queue, int64_t count, void *out,
                               perch_error *err)
{
    const source_view *view = view_of(self);
    const gather_rows_arguments rows = {.addresses = self->addresses.data,
                                        .count = count,
                                        .row_bytes = (int64_t)source_of(self)->row_bytes,
                                        .out = out};
    const int64_t *reads = ((const locating_counts *)self->counts_on_host.room.data)->reads;
    int64_t from_host = count;
    for (size_t i = 0; i < view->cache_count; i++)
        for (size_t k = 0; k < row_cache_slices(view->caches[i]); k++, reads++)
            from_host -= view->caches[i]->kind == MEMORY_GPU ? *reads : 0;
    /* A GPU's own memory is some forty times as fast as its link to the host. */
    return queue_gather(queue, rows, from_host > count / 10, err);
}
