#include "placement/row_set.h"

#include "base/checked.h"

#include <string.h>

perch_status rows_all(rankings *known, row_set *out, perch_error *err)
{
    out->count = known->work->source_count;
    for (size_t source = 0; source < out->count; source++) {
        ranking *natural;
        TRY(ranking_natural(known, source, &natural, err));
        out->ranges[source] = (ranked_range){natural, 0, natural->count};
    }
    return PERCH_OK;
}

void rows_copy(const row_set *rows, row_set *out)
{
    memcpy(out, rows, row_set_size(rows->count));
}

perch_status rows_ranked(rankings *known, const row_set *rows, const char *hotness_name,
                         bool ascending, row_set *out, perch_error *err)
{
    rows_copy(rows, out);
    for (size_t source = 0; source < rows->count; source++) {
        const ranked_range range = rows->ranges[source];
        if (range.begin == range.end)
            continue;
        ranking *order;
        TRY(ranking_by(known, range, hotness_name, ascending, &order, err));
        out->ranges[source] = (ranked_range){order, 0, order->count};
    }
    return PERCH_OK;
}

void rows_keep_kind(row_set *rows, bool tables)
{
    for (size_t i = 0; i < rows->count; i++)
        if ((ranking_source(rows->ranges[i].order)->table != NULL) != tables)
            rows->ranges[i].end = rows->ranges[i].begin;
}

int64_t rows_items(const row_set *rows)
{
    int64_t items = 0;
    for (size_t i = 0; i < rows->count; i++)
        items += rows->ranges[i].end - rows->ranges[i].begin;
    return items;
}

int64_t rows_count(const row_set *rows)
{
    int64_t count = 0;
    for (size_t i = 0; i < rows->count; i++) {
        const row_source *source = ranking_source(rows->ranges[i].order);
        count += MIN(source->rows, (rows->ranges[i].end - rows->ranges[i].begin) * source->scale);
    }
    return count;
}

uint64_t rows_bytes(const row_set *rows)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < rows->count; i++)
        bytes += range_bytes(rows->ranges[i]);
    return bytes;
}

perch_status rows_reads(const row_set *rows, double *total, perch_error *err)
{
    *total = 0;
    for (size_t i = 0; i < rows->count; i++) {
        double reads;
        TRY(range_reads(rows->ranges[i], &reads, err));
        *total += reads;
    }
    return PERCH_OK;
}

/* The first rank in `range` whose key is above `key`, or at least `key` if not `inclusive`. */
static int64_t rank_past(ranked_range range, uint64_t key, bool inclusive)
{
    while (range.begin < range.end) {
        const int64_t middle = range.begin + (range.end - range.begin) / 2;
        const uint64_t found = ranking_key(range.order, middle);
        if (found < key || (inclusive && found == key))
            range.begin = middle + 1;
        else
            range.end = middle;
    }
    return range.begin;
}

/* The key of the set's `items`-th item. */
static uint64_t key_of_item(const row_set *rows, int64_t items)
{
    uint64_t low = 0;
    uint64_t high = UINT64_MAX;
    while (low < high) {
        const uint64_t middle = low + (high - low) / 2;
        int64_t within = 0;
        for (size_t i = 0; i < rows->count; i++)
            within += rank_past(rows->ranges[i], middle, true) - rows->ranges[i].begin;
        if (within >= items)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void rows_prefix(const row_set *rows, int64_t items, row_set *out)
{
    const uint64_t last_key = key_of_item(rows, items);
    rows_copy(rows, out);
    for (size_t i = 0; i < rows->count; i++)
        out->ranges[i].end = rank_past(rows->ranges[i], last_key, false);
    int64_t ties = items - rows_items(out);
    for (size_t i = 0; i < rows->count; i++) {
        const int64_t taken =
            MIN(ties, rank_past(rows->ranges[i], last_key, true) - out->ranges[i].end);
        out->ranges[i].end += taken;
        ties -= taken;
    }
}

void rows_after(const row_set *rows, const row_set *prefix, row_set *out)
{
    rows_copy(rows, out);
    for (size_t i = 0; i < rows->count; i++)
        out->ranges[i].begin = prefix->ranges[i].end;
}

perch_status rows_longest(const row_set *rows, prefix_test test, void *context, row_set *out,
                          perch_error *err)
{
    int64_t passing = 0;
    int64_t failing = rows_items(rows) + 1;
    for (int64_t items = failing - 1; items > passing; items = (passing + failing) / 2) {
        bool passes;
        rows_prefix(rows, items, out);
        TRY(test(out, context, &passes, err));
        *(passes ? &passing : &failing) = items;
    }
    rows_prefix(rows, passing, out);
    return PERCH_OK;
}

static perch_status has_bytes_within(const row_set *prefix, void *limit, bool *passes,
                                     perch_error *err)
{
    (void)err;
    *passes = rows_bytes(prefix) <= *(const uint64_t *)limit;
    return PERCH_OK;
}

void rows_within_bytes(const row_set *rows, uint64_t bytes, row_set *out)
{
    rows_longest(rows, has_bytes_within, &bytes, out, NULL);
}

static perch_status has_count_within(const row_set *prefix, void *limit, bool *passes,
                                     perch_error *err)
{
    (void)err;
    *passes = rows_count(prefix) <= *(const int64_t *)limit;
    return PERCH_OK;
}

void rows_within_count(const row_set *rows, int64_t count, row_set *out)
{
    rows_longest(rows, has_count_within, &count, out, NULL);
}
