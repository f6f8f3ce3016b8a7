#include "runtime/scheme/derive/rewrite.h"

#include "base/bitset.h"
#include "base/checked.h"

#include <inttypes.h>
#include <math.h>

enum { IDS_AHEAD = 32, SHORT_RUN = 12 };

typedef struct kept_entry {
    int64_t time;
    int64_t position; /* in the stretch */
} kept_entry;

static void sort_short(kept_entry *entries, int64_t count)
{
    for (int64_t i = 1; i < count; i++) {
        const kept_entry moved = entries[i];
        int64_t at = i;
        for (; at > 0 && entries[at - 1].time > moved.time; at--)
            entries[at] = entries[at - 1];
        entries[at] = moved;
    }
}

/* Stable, which qsort need not be, so that equal times stay in order of id; and several times as
 * fast. */
static void sort_by_time(kept_entry *entries, int64_t count, kept_entry *spare)
{
    if (count <= SHORT_RUN) {
        sort_short(entries, count);
        return;
    }
    const int64_t half = count / 2;
    sort_by_time(entries, half, spare);
    sort_by_time(entries + half, count - half, spare);
    if (entries[half - 1].time <= entries[half].time)
        return;
    memcpy(spare, entries, (size_t)half * sizeof *spare);
    const kept_entry *left = spare;
    const kept_entry *right = entries + half;
    kept_entry *out = entries;
    while (left < spare + half && right < entries + count) {
        const bool from_right = right->time < left->time;
        *out++ = *(from_right ? right : left);
        right += from_right;
        left += !from_right;
    }
    memcpy(out, left, (size_t)(spare + half - left) * sizeof *spare);
}

static perch_status read_values(rewrite *self, const stored_array *table, const int64_t *rows,
                                perch_error *err)
{
    return read_rows(table, (row_choice){rows, self->read->count, .may_map = true},
                     self->values.data, err);
}

static perch_status look_up_weights(rewrite *self, const stored_array *table, perch_error *err)
{
    const int64_t *ids = self->read->ids.data;
    double *weights = self->weights.data;
    TRY(read_values(self, table, ids, err));
    for (int64_t i = 0; i < self->read->count; i++) {
        weights[i] = dtype_real_at(table->view.dtype, self->values.data, (size_t)i);
        if (!(weights[i] >= 0) || isinf(weights[i]))
            return fail(err, PERCH_EINVAL,
                        "%s: the weight of edge %" PRId64
                        " is %g; a weight cannot be negative, infinite or NaN",
                        table->path, ids[i], weights[i]);
    }
    return PERCH_OK;
}

static perch_status look_up_times(rewrite *self, const scheme *sampling,
                                  const sampled_relation *how, perch_error *err)
{
    const stored_array *table = how->time_table;
    const int64_t *rows = how->has_edge_times ? self->read->ids.data : self->read->sources.data;
    kept_entry *entries = self->kept.data;
    TRY(read_values(self, table, rows, err));
    for (int64_t i = 0; i < self->read->count; i++)
        if (!time_key(&sampling->clock, table->view.dtype, self->values.data, i, &entries[i].time))
            return refuse_time(table->path, table->view.dtype, self->values.data, i, rows[i], err);
    return PERCH_OK;
}

static void drop_unwanted(rewrite *self, const int64_t *offsets, bool weighted,
                          const uint64_t *hidden)
{
    const int64_t *ids = self->read->ids.data;
    const double *weights = self->weights.data;
    kept_entry *entries = self->kept.data;
    int64_t *lengths = self->lengths.data;
    self->count = 0;
    for (int64_t v = self->read->begin, i = 0; v < self->read->end; v++) {
        const int64_t before = self->count;
        for (; i < offsets[v + 1] - offsets[self->read->begin]; i++) {
            if (hidden)
                __builtin_prefetch(&hidden[ids[MIN(i + IDS_AHEAD, self->read->count - 1)] / 64]);
            if (!(weighted && weights[i] == 0) && !(hidden && bitset_has(hidden, (size_t)ids[i])))
                entries[self->count++] = (kept_entry){entries[i].time, i};
        }
        *lengths++ = self->count - before;
    }
}

/* Scales by a power of two, which is exact, so that the total stays within 2^62. */
static void add_up_weights(const double *weights, const kept_entry *entries, int64_t length,
                           int64_t *totals)
{
    double largest = 0;
    int exponent;
    int bits = 62;
    for (int64_t i = 0; i < length; i++)
        largest = MAX(largest, weights[entries[i].position]);
    frexp(largest, &exponent);
    while (INT64_C(1) << (62 - bits) < length)
        bits--;
    /* In two steps, because one factor could overflow. */
    const double first = ldexp(1, (bits - exponent) / 2);
    const double second = ldexp(1, bits - exponent - (bits - exponent) / 2);
    for (int64_t i = 0, total = 0; i < length; i++)
        totals[i] = total += MAX(1, (int64_t)(weights[entries[i].position] * first * second));
}

static void write_columns(rewrite *self, const sampled_relation *how)
{
    kept_entry *entries = self->kept.data;
    const int64_t *lengths = self->lengths.data;
    for (int64_t list = 0, at = 0; list < self->read->end - self->read->begin;
         at += lengths[list++]) {
        if (how->time_table)
            sort_by_time(entries + at, lengths[list], self->spare.data);
        if (how->weight_table)
            add_up_weights(self->weights.data, entries + at, lengths[list],
                           (int64_t *)self->columns[WEIGHT_COLUMN].data + at);
    }
    for (int64_t i = 0; i < self->count; i++) {
        ((int64_t *)self->columns[SOURCE_COLUMN].data)[i] =
            ((const int64_t *)self->read->sources.data)[entries[i].position];
        ((int64_t *)self->columns[ID_COLUMN].data)[i] =
            ((const int64_t *)self->read->ids.data)[entries[i].position];
        ((int64_t *)self->columns[TIME_COLUMN].data)[i] = entries[i].time;
    }
}

static perch_status make_room(rewrite *self, perch_error *err)
{
    const char *what = "rewriting lists";
    const uint64_t count = (uint64_t)self->read->count;
    for (size_t i = 0; i < MAX_COLUMNS; i++)
        TRY(buffer_reserve(&self->columns[i], count * sizeof(int64_t), what, err));
    TRY(buffer_reserve(&self->lengths,
                       (uint64_t)(self->read->end - self->read->begin) * sizeof(int64_t), what,
                       err));
    TRY(buffer_reserve(&self->kept, count * sizeof(kept_entry), what, err));
    TRY(buffer_reserve(&self->spare, count / 2 * sizeof(kept_entry), what, err));
    TRY(buffer_reserve(&self->values, count * sizeof(int64_t), what, err));
    return buffer_reserve(&self->weights, count * sizeof(double), what, err);
}

perch_status rewrite_run(rewrite *self, const scheme *sampling, size_t relation,
                         const edge_type *edges, const uint64_t *hidden, perch_error *err)
{
    const sampled_relation *how = &sampling->relations[relation];
    TRY(make_room(self, err));
    if (how->weight_table)
        TRY(look_up_weights(self, how->weight_table, err));
    if (how->time_table)
        TRY(look_up_times(self, sampling, how, err));
    drop_unwanted(self, edges->offsets.view.data, how->weight_table, hidden);
    write_columns(self, how);
    return PERCH_OK;
}

void rewrite_free(rewrite *self)
{
    for (size_t i = 0; i < MAX_COLUMNS; i++)
        buffer_free(&self->columns[i]);
    buffer_free(&self->lengths);
    buffer_free(&self->kept);
    buffer_free(&self->spare);
    buffer_free(&self->weights);
    buffer_free(&self->values);
}
