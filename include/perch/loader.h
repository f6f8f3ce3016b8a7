/* A loader makes the job's batches ahead of time on worker threads, and delivers them in order. */
#ifndef PERCH_LOADER_H
#define PERCH_LOADER_H

#include <perch/runtime.h>

typedef struct perch_loader perch_loader;

typedef struct perch_loader_options {
    size_t size; /* sizeof this struct; fields added later default to zero */
    /* Where to start. To resume, give the epoch of the last batch that this rank took, and its
     * number plus one. If that batch ended the rank's epoch, `epochs` of 1 means the next. */
    int64_t start_epoch;
    int64_t start_batch;
    int64_t epochs;  /* stop before epoch start_epoch + epochs; 0: no limit */
    int64_t batches; /* stop after this many; 0: no limit */
    /* Loader `rank` of `ranks` takes batch numbers rank, rank + ranks, ... of each epoch. Nothing
     * is padded, so in an epoch some loaders may get one batch fewer than others. */
    int32_t rank;
    int32_t ranks; /* 0: those of the runtime's group, in which a loader may have no batch at all */
    /* One of the runtime's devices. With NULL, ranks take them in turn, so that a loader for each
     * rank is a loader for each GPU. */
    const perch_device *device;
    void *stream;     /* that each GPU batch is handed to; it must last as long as the loader */
    bool omit_tables; /* deliver the subgraphs alone */
    bool on_request;  /* make only what perch_loader_submit asks for; there is no start or limit */
} perch_loader_options;

/* Starts the workers. `options` may be NULL: from the beginning, without end. */
PERCH_API perch_status perch_loader_open(perch_runtime *runtime,
                                         const perch_loader_options *options, perch_loader **out,
                                         perch_error *err);

/* The batches in one epoch, over all ranks. The last of them may be short. */
PERCH_API int64_t perch_loader_batches_per_epoch(const perch_loader *loader);

/* Asks a loader that is `on_request` for the batch that perch_sample would make, on the loader's
 * own device and stream. It checks and copies the request, and never waits. Any thread may call it.
 * Such a loader has no epochs, and its last batch is the last that has been asked for so far. */
PERCH_API perch_status perch_loader_submit(perch_loader *loader,
                                           const perch_sample_request *request, perch_error *err);

/* Waits at most `seconds` for the next batch, for a caller with signals or deadlines to attend to.
 * With `*ready`, perch_loader_next will not wait. Only the thread that calls that may call this.
 * PERCH_EBUDGET: as there. */
PERCH_API perch_status perch_loader_wait(perch_loader *loader, double seconds, bool *ready,
                                         perch_error *err);

/* Waits for the next batch, which the caller must release; `*out` is NULL after the last.
 * A loader with an end frees its workers and buffers when it gives that NULL.
 * One thread at a time may call it. Holding every batch of the pool grows the pool.
 * PERCH_EBUDGET: it cannot grow; release a batch and call again.
 * Any other failure is final, and later calls repeat it. */
PERCH_API perch_status perch_loader_next(perch_loader *loader, perch_batch **out, perch_error *err);

/* Reports as JSON the `batches` made, the `seconds` spent per stage (summed over workers) and
 * waiting, and the bytes read per table and memory. Free `*json` with perch_free. */
PERCH_API perch_status perch_loader_report(perch_loader *loader, char **json, perch_error *err);

/* Stops the workers. Held batches stay valid. NULL is allowed. */
PERCH_API void perch_loader_close(perch_loader *loader);

#endif
