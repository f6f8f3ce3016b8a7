/* Bringing a table's rows from other ranks: one-sidedly where their owner has exposed them, and
 * else by request. They come in transfers, from all ranks in turn, through a few buffers that stay
 * in the cache. */
#ifndef PERCH_RUNTIME_STORE_REMOTE_H
#define PERCH_RUNTIME_STORE_REMOTE_H

#include "runtime/store/traffic.h"

/* Copies row slot_index(slots[i]) to row i of `out`, for each slot in `tier`. */
typedef struct remote_job {
    size_t source;
    const int64_t *slots;
    int64_t count;
    size_t tier;
    void *out;
    traffic *counts; /* may be NULL */
} remote_job;

/* One thread's buffers. */
typedef struct remote_reader remote_reader;

uint64_t remote_reader_bytes(const catalog *data, uint64_t rows);

/* Whether that many readers could now lock their buffers for RDMA. */
perch_status remote_try_locking(const catalog *data, size_t readers, perch_error *err);

/* Makes `*reader` if it is NULL, and room in it for a job of that many slots. */
perch_status remote_reader_reserve(remote_reader **reader, const store *rows, uint64_t slots,
                                   ledger *budget, perch_error *err);
void remote_reader_destroy(remote_reader *reader);

/* Sets the first transfers going, so that the caller can serve other tiers meanwhile. Nothing is
 * written to the output before remote_finish, which must follow. */
void remote_start(remote_reader *reader, const remote_job *job);
perch_status remote_finish(remote_reader *reader, perch_error *err);

#endif
