/* The direct calls that copy rows. */
#include "base/checked.h"
#include "runtime/api/tables.h"
#include "runtime/sampler/request.h"

#include <inttypes.h>

static perch_status check_room(const row_source *rows, int64_t count, size_t out_bytes,
                               perch_error *err)
{
    const uint64_t needed = size_mul((uint64_t)count, rows->row_bytes);
    if (needed > out_bytes)
        return fail(err, PERCH_EINVAL,
                    "%" PRId64 " rows of %s need %" PRIu64 " bytes, but out has %zu", count,
                    rows->name, needed, out_bytes);
    return PERCH_OK;
}

perch_status perch_gather(perch_runtime *runtime, const char *table, const int64_t *ids,
                          int64_t count, void *out, size_t out_bytes, perch_error *err)
{
    size_t source;
    TRY(find_table(runtime, table, &source, err));
    const row_source *rows = &runtime->data.sources[source];
    TRY(check_ids(ids, count, rows->rows, "id", err));
    TRY(check_room(rows, count, out ? out_bytes : 0, err));
    producer *borrowed;
    TRY(borrow_producer(runtime, NULL, &borrowed, err));
    return return_producer(runtime, borrowed,
                           reader_gather(&borrowed->host->reader, source, ids, count, out, err));
}

perch_status perch_gather_on_gpu(perch_runtime *runtime, const char *table, const perch_array *ids,
                                 void *out, size_t out_bytes, void *stream, perch_error *err)
{
    size_t source;
    gpu *device;
    TRY(find_table(runtime, table, &source, err));
    REQUIRE(ids, err);
    const int64_t count = ids->shape[0];
    if (ids->device.kind != PERCH_CUDA || ids->dtype != PERCH_I64 || ids->ndim != 1 || count < 0 ||
        (count > 0 && !ids->data))
        return fail(err, PERCH_EINVAL, "ids must be a vector of int64 on a GPU");
    TRY(session_find_device(runtime, ids->device, stream, &device, err));
    TRY(check_room(&runtime->data.sources[source], count, out ? out_bytes : 0, err));
    producer *borrowed;
    TRY(borrow_producer(runtime, device, &borrowed, err));
    return return_producer(
        runtime, borrowed,
        gpu_worker_gather(borrowed->on_gpu, source, ids->data, count, out, stream, err));
}
