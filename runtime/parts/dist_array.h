/* Reading any of a job's arrays, be it whole, in slices here, or partly with other ranks. This is
 * the way for opening a job, and for the few bytes that a batch's roots need; batches' rows and
 * draws come through the store. */
#ifndef PERCH_RUNTIME_PARTS_DIST_ARRAY_H
#define PERCH_RUNTIME_PARTS_DIST_ARRAY_H

#include "runtime/cluster/wire.h"
#include "runtime/parts/owner_map.h"

/* A divided array as one rank holds it. */
typedef struct dist_array {
    uint16_t key; /* the same on every rank */
    atomic_bool is_open;
    const owner_map *index;
    const list_index *lists; /* NULL for a table */
    stored_array *slices;    /* of the held parts */
    size_t item_bytes;
} dist_array;

/* Copies `count` rows, or entries of lists, from `first`. */
perch_status read_range(const stored_array *array, int64_t first, int64_t count, void *out,
                        perch_error *err);

int64_t list_with_entry(const int64_t *offsets, int64_t lists, int64_t entry);

typedef struct row_choice {
    const int64_t *ids; /* in range */
    int64_t count;
    bool may_map;       /* they are many and scattered, and worth making pages resident for */
    const bool *wanted; /* by part; the others' room in the output is left alone. NULL: all */
} row_choice;

/* Copies rows end to end; or, of a divided column of lists, the nodes' whole lists. */
perch_status read_rows(const stored_array *array, row_choice rows, void *out, perch_error *err);

/* Copies runs end to end. Unlike read_rows it takes no length from the offsets, whose file may have
 * changed since the caller made room. */
perch_status read_runs(const dist_array *array, const entry_run *runs, int64_t count, void *out,
                       perch_error *err);

/* Answers a REQUEST_READ, whose runs are not yet checked. */
perch_status dist_array_serve(const dist_array *array, const entry_run *runs, int64_t count,
                              buffer *reply, size_t *reply_bytes, perch_error *err);

#endif
