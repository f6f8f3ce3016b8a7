/* A file's state is what fstat says of it. Every write changes that, so a file that had the right
 * checksum in some state need not be read again. Such findings are kept between runs as receipts:
 * empty files in the cache's folder, or else in a temporary one, that are named by a hash of the
 * state and the checksum. */
#ifndef PERCH_DATASET_FORMAT_FILE_STATE_H
#define PERCH_DATASET_FORMAT_FILE_STATE_H

#include "base/error.h"

#include <limits.h>

typedef struct file_state {
    uint64_t device;
    uint64_t inode;
    uint64_t bytes;
    uint64_t modified; /* in nanoseconds; a program can set this time, but not the next */
    uint64_t changed;
} file_state;

perch_status file_state_read(int fd, const char *path, file_state *out, perch_error *err);

/* A write within the same tick of the file system's clock as the last one leaves the state as it
 * is. This gives the moment, for await_settling, from which a state that was just taken tells. */
uint64_t file_state_settles_at(const file_state *state);
void await_settling(uint64_t moment);

/* The calls below are only for a file of which this is true. */
bool file_merits_receipt(int fd, const file_state *state);

typedef struct receipt {
    bool exists;
    char path[PATH_MAX];
    int lock;
} receipt;

/* Looks for a receipt. If another process is reading the file to make one, waits for that. Unless
 * it exists, the caller then reads the file. Call receipt_end whatever the result. */
perch_status receipt_begin(receipt *out, const file_state *state, uint64_t checksum,
                           const perch_observer *observer, perch_error *err);
void receipt_end(receipt *self, bool is_sound);

/* For a file that was read through in any case: makes its receipt, or takes it away. */
void receipt_record(const file_state *state, uint64_t checksum, bool is_sound);

#endif
