/* Times of any dtype as 64-bit keys in the same order, so that samplers compare only integers. */
#ifndef PERCH_RUNTIME_SCHEME_TIMES_H
#define PERCH_RUNTIME_SCHEME_TIMES_H

#include "dataset/format/dataset.h"
#include "kernels/allowed.h"
#include "runtime/job/job.h"

typedef struct time_scale {
    bool is_real;        /* some table is, so all times are compared as doubles */
    bool in_nanoseconds; /* rather than in seconds, or a unit that only the user knows */
    bool until;
    bool has_window;
    int64_t whole_window;
    double real_window;
} time_scale;

/* `is_real` and `in_nanoseconds` must be set. */
perch_status time_scale_read(time_scale *scale, const job_settings *job, perch_error *err);

/* False for NaN, for NumPy's "not a time", and for a value that the scale cannot hold exactly. */
bool time_key(const time_scale *scale, perch_dtype dtype, const void *values, int64_t index,
              int64_t *key);
perch_status refuse_time(const char *name, perch_dtype dtype, const void *values, int64_t index,
                         int64_t row, perch_error *err);

/* The bits of the time that has this key: an f64 if the scale is real, and else an i64. */
int64_t time_of_key(const time_scale *scale, int64_t key);
int64_t oldest_key(const time_scale *scale);

/* Reads one row's time without making its page resident. */
perch_status time_of_row(const time_scale *scale, const stored_array *table, int64_t row,
                         int64_t *key, perch_error *err);

/* The same for many rows: `ids`, or without them those from `first`. */
perch_status times_of_rows(const time_scale *scale, const stored_array *table, const int64_t *ids,
                           int64_t first, int64_t count, int64_t *keys, perch_error *err);

/* Sets the times that a root at `key` may see. */
void time_limits(const time_scale *scale, int64_t key, disjoint_root *out);

#endif
