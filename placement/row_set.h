/* Row sets: ordered sets of rows and neighbour lists, which is what policies place.
 *
 * A set is one range of a ranking per source, merged by the rankings' keys, with ties going to
 * the earlier source. So it is a few numbers however many rows it has, and splitting it is a
 * search. */
#ifndef PERCH_PLACEMENT_ROW_SET_H
#define PERCH_PLACEMENT_ROW_SET_H

#include "placement/ranking.h"

typedef struct row_set {
    size_t count;          /* the workload's sources */
    ranked_range ranges[]; /* by source; empty for a source that is not in the set */
} row_set;

static inline size_t row_set_size(size_t sources)
{
    return sizeof(row_set) + sources * sizeof(ranked_range);
}

/* Every function that makes a set writes to room of row_set_size() that its caller provides. */
perch_status rows_all(rankings *known, row_set *out, perch_error *err);
void rows_copy(const row_set *rows, row_set *out);
perch_status rows_ranked(rankings *known, const row_set *rows, const char *hotness_name,
                         bool ascending, row_set *out, perch_error *err);

/* Empties the lists of a set, or else its tables. */
void rows_keep_kind(row_set *rows, bool tables);

int64_t rows_items(const row_set *rows);
int64_t rows_count(const row_set *rows);
uint64_t rows_bytes(const row_set *rows);
/* Expected reads per batch. */
perch_status rows_reads(const row_set *rows, double *total, perch_error *err);

/* What is left of `rows` after one of its prefixes. */
void rows_after(const row_set *rows, const row_set *prefix, row_set *out);

/* The longest prefix that passes a test. The whole set is tried first; short of that, a prefix of
 * one that passes must pass too. The empty prefix is not tested. */
typedef perch_status (*prefix_test)(const row_set *prefix, void *context, bool *passes,
                                    perch_error *err);
perch_status rows_longest(const row_set *rows, prefix_test test, void *context, row_set *out,
                          perch_error *err);

void rows_within_bytes(const row_set *rows, uint64_t bytes, row_set *out);
void rows_within_count(const row_set *rows, int64_t count, row_set *out);

#endif
