/* A reader is one thread's way into a store. Ids must be in range: callers check those of users. */
#ifndef PERCH_RUNTIME_STORE_READER_H
#define PERCH_RUNTIME_STORE_READER_H

#include "runtime/store/remote.h"

typedef struct store_reader {
    const store *rows;
    traffic *counts; /* may be NULL */
    size_t node;     /* whose views it uses */
    disk_reader *disk;
    remote_reader *remote;
    buffer slots;
    buffer staged;     /* rows from files, on their way to being aggregated */
    double next_sweep; /* when it will confirm even the files that it does not read */
} store_reader;

store_reader reader_for(const store *rows, traffic *counts, ledger *budget);
void reader_free(store_reader *reader);

/* What a reader takes to gather up to `rows` rows at a time; and allocating that ahead of need. */
uint64_t reader_bytes(const catalog *data, uint64_t rows);
perch_status reader_reserve(store_reader *reader, uint64_t rows, perch_error *err);

perch_status reader_gather(store_reader *reader, size_t source, const int64_t *ids, int64_t count,
                           void *out, perch_error *err);

/* `job.slots` holds ids, and `job.from` is not read. */
perch_status reader_aggregate(store_reader *reader, size_t source, fold_segments job, float *out,
                              perch_error *err);

/* Whoever samples from the store calls these before and after, the second with the result. They
 * fail if a file that it depends on has changed. With `sweep` so must all the others not have. */
perch_status reader_begin_sampling(const store_reader *reader, perch_error *err);
perch_status reader_end_sampling(store_reader *reader, bool sweep, perch_status status,
                                 perch_error *err);

/* Finds the nodes' lists. With `at_home`, gives their places in the dataset whatever holds them.
 * Otherwise those that only other ranks have count as empty. */
void reader_find_lists(const store_reader *reader, size_t source, const int64_t *nodes,
                       int64_t count, bool at_home, list_span *out);

/* Sets each `first` to whether only other ranks have that list. */
void reader_mark_remote(const store_reader *reader, size_t source, const int64_t *nodes,
                        int64_t count, list_span *out);

/* Whether that can be so of any of the source's rows. */
bool reader_may_ask(const store_reader *reader, size_t source);

/* Or of any table's. */
bool store_has_remote_rows(const store *rows);

/* False if some of the column must be read from a file. */
bool reader_in_memory(const store_reader *reader, size_t source, size_t column, tiers *out);

/* Reads one column of list entries. `out` may be `slots`. */
perch_status reader_fetch(store_reader *reader, size_t source, size_t column, const int64_t *slots,
                          int64_t count, int64_t *out, perch_error *err);

#endif
