/* The direct calls that sample. Each borrows a producer, and works on the caller's thread. */
#include "runtime/session/session.h"

#include "base/options.h"
#include "runtime/sampler/request.h"

static perch_status sample_into(perch_runtime *runtime, gpu *device, const root_request *roots,
                                const perch_sample_request *request, perch_batch *batch,
                                perch_error *err)
{
    producer *borrowed;
    TRY(borrow_producer(runtime, device, &borrowed, err));
    const perch_status status =
        producer_run(borrowed, roots, !request->omit_tables, batch, &(stage_seconds){0}, err);
    TRY(return_producer(runtime, borrowed, status));
    return perch_batch_hand_to(batch, request->stream, err);
}

perch_status perch_split_batch_count(const perch_runtime *runtime, const char *split,
                                     int64_t *count, perch_error *err)
{
    REQUIRE(runtime, err);
    REQUIRE(split, err);
    REQUIRE(count, err);
    root_split found;
    TRY(scheme_split(&runtime->sampling, split, &found, err));
    *count = split_batches(&runtime->sampling, found);
    return PERCH_OK;
}

perch_status perch_split_size(const perch_runtime *runtime, const char *split, int64_t *size,
                              perch_error *err)
{
    REQUIRE(runtime, err);
    REQUIRE(split, err);
    REQUIRE(size, err);
    root_split found;
    TRY(scheme_split(&runtime->sampling, split, &found, err));
    *size = found.count;
    return PERCH_OK;
}

perch_status perch_sample(perch_runtime *runtime, const perch_sample_request *request,
                          perch_batch **out, perch_error *err)
{
    REQUIRE(runtime, err);
    REQUIRE(request, err);
    REQUIRE(out, err);
    perch_sample_request own;
    root_split split;
    root_request roots;
    TRY(session_check_process(runtime, err));
    TRY(OPTIONS_COPY(&own, request, err));
    TRY(request_read(&runtime->sampling, &own, &split, &roots, err));

    gpu *device;
    perch_batch *batch;
    TRY(session_find_device(runtime, own.device ? *own.device : (perch_device){PERCH_CPU},
                            own.stream, &device, err));
    TRY(borrow_batch(runtime, device, &batch, err));
    const perch_status status = sample_into(runtime, device, &roots, &own, batch, err);
    if (status == PERCH_OK)
        *out = batch;
    else
        perch_batch_release(batch, NULL);
    return status;
}
