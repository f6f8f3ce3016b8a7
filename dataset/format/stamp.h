/* A file's stamp is what the system says of it without reading it. Whatever writes to a file moves
 * its stamp, so a file that had the right checksum under a stamp need not be read again. Such
 * findings are kept between runs as receipts: empty files in the cache's folder, or else in a
 * temporary one, that are named by a hash of the stamp and the checksum. */
#ifndef PERCH_DATASET_FORMAT_STAMP_H
#define PERCH_DATASET_FORMAT_STAMP_H

#include "base/error.h"

#include <limits.h>

typedef struct file_stamp {
    uint64_t device;
    uint64_t inode;
    uint64_t bytes;
    uint64_t modified; /* in nanoseconds; a program can set this time, but not the next */
    uint64_t changed;
} file_stamp;

perch_status stamp_take(int fd, const char *path, file_stamp *out, perch_error *err);

/* A write within the same tick of the file system's clock as the last one leaves the stamp as it
 * is. This gives the moment, for stamp_await, from which a stamp that was just taken tells. */
uint64_t stamp_settles_at(const file_stamp *stamp);
void stamp_await(uint64_t moment);

/* The calls below are only for a file of which this is true. */
bool file_merits_receipt(int fd, const file_stamp *stamp);

typedef struct receipt {
    bool exists;
    char path[PATH_MAX];
    int lock;
} receipt;

/* Looks for a receipt. If another process is reading the file to make one, waits for that. Unless
 * it exists, the caller then reads the file. Call receipt_end whatever the result. */
perch_status receipt_begin(receipt *out, const file_stamp *stamp, uint64_t checksum,
                           const perch_observer *observer, perch_error *err);
void receipt_end(receipt *self, bool is_sound);

/* For a file that was read through in any case: makes its receipt, or takes it away. */
void receipt_record(const file_stamp *stamp, uint64_t checksum, bool is_sound);

#endif
