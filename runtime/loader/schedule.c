#include "runtime/loader/schedule.h"

#include "base/checked.h"

#include <inttypes.h>

/* Far beyond any run, and far enough from overflow to add to. */
#define ENDLESS (INT64_MAX / 4)

/* How many of the batch numbers below `end` are this rank's. */
static int64_t taken_before(const schedule *order, int64_t end)
{
    return (end - order->rank + order->ranks - 1) / order->ranks;
}

/* A loader that resumes after an epoch's last batch, or after its own last, has nothing left of
 * that epoch. Were that its only one, its caller would have no later batch to resume from, ever. */
static int64_t epochs_to_span(const schedule *order, const perch_loader_options *options)
{
    const int64_t own_last = order->rank + (order->per_epoch - 1) * order->ranks;
    const bool is_at_end =
        options->start_batch == order->in_all || options->start_batch == own_last + 1;
    return options->epochs == 1 && is_at_end ? 2 : options->epochs;
}

perch_status schedule_init(schedule *out, const perch_loader_options *options,
                           int64_t batches_per_epoch, perch_error *err)
{
    *out = (schedule){.first_epoch = options->start_epoch,
                      .rank = options->rank,
                      .ranks = options->ranks ? options->ranks : 1,
                      .in_all = batches_per_epoch};
    if (options->start_epoch < 0 || options->start_epoch > ENDLESS || options->start_batch < 0 ||
        options->epochs < 0 || options->batches < 0)
        return fail(err, PERCH_EINVAL, "a loader's start and limits must be from 0 to 2^61");
    if (out->rank < 0 || out->rank >= out->ranks)
        return fail(err, PERCH_EINVAL,
                    "there is no rank %" PRId64 " among %" PRId64 "; they count from 0", out->rank,
                    out->ranks);
    if (batches_per_epoch == 0)
        return fail(err, PERCH_EINVAL,
                    "there are no roots: the split in loader.roots or loader.links is empty");
    if (options->start_batch > batches_per_epoch)
        return fail(err, PERCH_EINVAL, "cannot start at batch %" PRId64 ": an epoch has %" PRId64,
                    options->start_batch, batches_per_epoch);
    out->per_epoch = taken_before(out, batches_per_epoch);
    out->skipped = taken_before(out, options->start_batch);
    if (out->per_epoch == 0)
        return PERCH_OK;
    uint64_t count = options->batches ? (uint64_t)options->batches : ENDLESS;
    const uint64_t epochs = (uint64_t)epochs_to_span(out, options);
    if (epochs)
        count = MIN(count, size_mul(epochs, (uint64_t)out->per_epoch) - out->skipped);
    out->count = (int64_t)MIN(count, ENDLESS);
    return PERCH_OK;
}

perch_status schedule_check_busy(const schedule *order, perch_error *err)
{
    if (order->per_epoch > 0)
        return PERCH_OK;
    return fail(err, PERCH_EINVAL,
                "rank %" PRId64 " would get no batch: an epoch has only %" PRId64
                "; lower loader.batch_size",
                order->rank, order->in_all);
}
