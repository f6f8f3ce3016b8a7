/* Reading arrays and lists from start to end. Nothing mapped is touched, so however large they are,
 * only a small buffer is resident. A zeroed reader may be closed. */
#ifndef PERCH_DATASET_FORMAT_WALK_H
#define PERCH_DATASET_FORMAT_WALK_H

#include "base/checked.h"
#include "base/pages.h"
#include "dataset/format/dataset.h"

#define WALK_BYTES (128 * KIB) /* a reader's buffer, unless one row is larger */

typedef struct row_reader {
    const stored_array *array;
    int64_t limit; /* ROWS_AS_STORED, or what the ids must be below */
    size_t row_bytes;
    buffer room;
    int64_t read;     /* rows brought into the buffer so far */
    const char *next; /* those of them that are not yet taken */
    int64_t left;
} row_reader;

enum { ROWS_AS_STORED = -1, NODES_PER_REPORT = 1 << 16 };

/* These read and allocate nothing yet. Ids come as int64, and are checked against `limit`. */
row_reader rows_of(const stored_array *array);
row_reader ids_below(const stored_array *array, int64_t limit);

perch_status rows_refill(row_reader *self, perch_error *err);

typedef struct row_run {
    union {
        const void *rows;
        const int64_t *ids;
        const uint8_t *bytes;
    };
    int64_t count;
} row_run;

/* Takes from 1 to `most` rows, which last until the next call. It is an error if there are none. */
static inline perch_status rows_take(row_reader *self, int64_t most, row_run *out, perch_error *err)
{
    if (self->left == 0)
        TRY(rows_refill(self, err));
    *out = (row_run){.rows = self->next, .count = MIN(most, self->left)};
    self->next += (size_t)out->count * self->row_bytes;
    self->left -= out->count;
    return PERCH_OK;
}

static inline bool rows_remain(const row_reader *self)
{
    return self->left > 0 || self->read < self->array->view.shape[0];
}

void rows_close(row_reader *self);

/* Gives each node's span of entries in turn, and checks the offsets as it goes. */
typedef struct span_reader {
    row_reader offsets;
    int64_t nodes_read;
    int64_t begin; /* of the latest span */
    int64_t end;
} span_reader;

span_reader spans_of(const edge_type *edges);
perch_status spans_next(span_reader *self, perch_error *err);
void spans_close(span_reader *self);

/* All or some of one node's list. */
typedef struct list_run {
    int64_t node;
    int64_t position; /* of its first entry, in the whole of the lists */
    int64_t count;
    const int64_t *sources;
    const int64_t *ids; /* NULL unless they were asked for and are stored */
} list_run;

typedef struct list_walk {
    const perch_dataset *dataset;
    const edge_type *edges;
    bool with_ids;
    const uint8_t *owners; /* of divided lists: their destinations' parts, and which to read */
    size_t part;
    const perch_observer *observer;
    const char *task; /* for its progress */
} list_walk;

/* Visits every entry in order, until `visit` fails. */
typedef perch_status (*run_visitor)(void *context, const list_run *run, perch_error *err);
perch_status walk_lists(const list_walk *walk, run_visitor visit, void *context, perch_error *err);

/* Visits each withheld link as if it were a list of one entry, with its id but no position. Its
 * ends are checked, which is all that happens if `visit` is NULL. */
perch_status walk_withheld(const list_walk *walk, run_visitor visit, void *context,
                           perch_error *err);

#endif
