/* Reading scattered rows from a file without making it resident: with io_uring and direct I/O, or
 * with plain reads where the system refuses those. */
#ifndef PERCH_RUNTIME_STORE_COLD_H
#define PERCH_RUNTIME_STORE_COLD_H

#include "base/pages.h"
#include "dataset/format/dataset.h"

typedef struct cold_file {
    const stored_array *array;
    int fd;
    size_t alignment; /* that direct I/O needs; 1 without it, and `fd` is then the array's own */
    bool use_ring;
} cold_file;

/* With `direct`, tries the fast ways and tells the observer of each that is refused. Without, reads
 * go through the page cache one at a time, which suits a file that is read over and over. */
void cold_file_open(cold_file *out, const stored_array *array, bool direct,
                    const perch_observer *observer);
void cold_file_close(cold_file *file);

/* Reads row slot_index(slots[i]) to out + i * out_stride, for each slot in `tier`. A stride longer
 * than the row is padded with zeros. `out` may be `slots`. */
typedef struct cold_job {
    const cold_file *file;
    const int64_t *slots;
    int64_t count;
    size_t tier;
    void *out;
    size_t out_stride;
} cold_job;

/* One thread's queue and buffers. */
typedef struct cold_reader cold_reader;

uint64_t cold_reader_bytes(size_t widest_row);
perch_status cold_reader_create(size_t widest_row, ledger *budget, cold_reader **out,
                                perch_error *err);
void cold_reader_destroy(cold_reader *reader);

/* Sets the first reads going, so that the caller can serve other tiers meanwhile. Nothing is
 * written to the output before cold_finish, which must follow. */
void cold_start(cold_reader *reader, const cold_job *job);
perch_status cold_finish(cold_reader *reader, perch_error *err);

#endif
