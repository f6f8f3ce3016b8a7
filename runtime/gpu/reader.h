/* Gathering a table's rows on a GPU. The GPU first locates them, and says which it cannot read in
 * place. A CPU brings those to a pinned buffer, and one kernel then copies them all. */
#ifndef PERCH_RUNTIME_GPU_READER_H
#define PERCH_RUNTIME_GPU_READER_H

#include "device/queue.h"
#include "runtime/gpu/target.h"
#include "runtime/store/reader.h"

typedef struct gpu_reader {
    gpu_target target;
    size_t source;
    buffer addresses;
    buffer counts;
    pinned_buffer counts_on_host;
    pinned_buffer missed;
    pinned_buffer staged;
} gpu_reader;

gpu_reader gpu_reader_for(gpu_target target, size_t source);
void gpu_reader_free(gpu_reader *self);

/* Adds up the buffers for `rows` rows, but for the staged rows themselves, which are never more
 * than a batch's own. Reserves all that it needs unless `self` is NULL. */
perch_status gpu_reader_plan(gpu_reader *self, uint64_t rows, scratch_bytes *total,
                             perch_error *err);

/* There are `*count_cell` ids, or without that `most`. Both pointers are the GPU's. */
perch_status gpu_reader_locate(gpu_reader *self, gpu_queue queue, const int64_t *ids,
                               const int64_t *count_cell, uint64_t most, perch_error *err);

/* Once that is done, has `host` bring the missing rows. PERCH_ERANGE if an id was out of range. */
perch_status gpu_reader_stage(gpu_reader *self, store_reader *host, perch_error *err);

perch_status gpu_reader_gather(gpu_reader *self, gpu_queue queue, int64_t count, void *out,
                               perch_error *err);

#endif
