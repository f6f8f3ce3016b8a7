/* Reading scattered rows from a file without making it resident: with io_uring and direct I/O, or
 * with plain reads where the system refuses those. */
#ifndef PERCH_RUNTIME_STORE_DISK_H
#define PERCH_RUNTIME_STORE_DISK_H

#include "base/pages.h"
#include "dataset/format/dataset.h"

typedef struct disk_file {
    const stored_array *array;
    int fd;
    size_t alignment; /* that direct I/O needs; 1 without it, and `fd` is then the array's own */
    bool use_ring;
} disk_file;

/* With `direct`, tries the fast ways and tells the observer of each that is refused. Without, reads
 * go through the page cache one at a time, which suits a file that is read over and over. */
void disk_file_open(disk_file *out, const stored_array *array, bool direct,
                    const perch_observer *observer);
void disk_file_close(disk_file *file);

/* Reads row slot_index(slots[i]) to out + i * out_stride, for each slot in `tier`. A stride longer
 * than the row is padded with zeros. `out` may be `slots`. */
typedef struct disk_job {
    const disk_file *file;
    const int64_t *slots;
    int64_t count;
    size_t tier;
    void *out;
    size_t out_stride;
} disk_job;

/* One thread's queue and buffers. */
typedef struct disk_reader disk_reader;

uint64_t disk_reader_bytes(size_t widest_row);
perch_status disk_reader_create(size_t widest_row, ledger *budget, disk_reader **out,
                                perch_error *err);
void disk_reader_destroy(disk_reader *reader);

/* Sets the first reads going, so that the caller can serve other tiers meanwhile. Nothing is
 * written to the output before disk_finish, which must follow. */
void disk_start(disk_reader *reader, const disk_job *job);
perch_status disk_finish(disk_reader *reader, perch_error *err);

#endif
