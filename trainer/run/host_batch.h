/* The trainer and the commands read batches on the CPU, wherever they were made. */
#ifndef PERCH_TRAINER_RUN_HOST_BATCH_H
#define PERCH_TRAINER_RUN_HOST_BATCH_H

#include <perch/batch.h>

/* Exchanges a batch for its copy on the CPU. On failure the batch has been released. */
static inline perch_status move_to_host(perch_batch **batch, perch_error *err)
{
    perch_batch *delivered = *batch;
    *batch = NULL;
    const perch_status status = perch_batch_on_cpu(delivered, batch, err);
    perch_batch_release(delivered, NULL);
    return status;
}

#endif
