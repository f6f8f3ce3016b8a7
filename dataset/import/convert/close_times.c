/* Keeping the order of times that a double cannot tell apart. */
#include "dataset/import/convert/convert.h"

#include "base/checked.h"
#include "base/mix.h"
#include "base/observer.h"

#include <math.h>

/* The times are searched a share at a time, which holds memory to about a byte for each. */
enum { ROWS_AT_A_TIME = 4096, MOST_SHARES = 32, LEAST_PER_SHARE = 1 << 20 };

typedef struct time_slot {
    uint64_t key; /* 0: empty */
    uint64_t digest;
} time_slot;

typedef struct merge_search {
    matrix reals;
    matrix digests;
    uint64_t shares;
    uint64_t slot_count;
    time_slot *slots;
    bool merged;
} merge_search;

static void meet(merge_search *search, uint64_t key, uint64_t digest)
{
    time_slot *slots = search->slots;
    uint64_t at = mix_below(key, search->slot_count);
    while (slots[at].key && slots[at].key != key)
        at = at + 1 == search->slot_count ? 0 : at + 1;
    search->merged |= slots[at].key && slots[at].digest != digest;
    slots[at] = (time_slot){key, digest};
}

static perch_status search_share(merge_search *search, uint64_t share, perch_error *err)
{
    uint64_t bits[ROWS_AT_A_TIME];
    uint64_t digests[ROWS_AT_A_TIME];
    const int64_t total = search->reals.layout.rows;
    for (int64_t first = 0; first < total && !search->merged; first += ROWS_AT_A_TIME) {
        const int64_t count = MIN(ROWS_AT_A_TIME, total - first);
        TRY(matrix_read(&search->reals, first, count, bits, err));
        TRY(matrix_read(&search->digests, first, count, digests, err));
        for (int64_t i = 0; i < count; i++) {
            const uint64_t key = mix(0, bits[i]); /* one to one, so equal keys are equal times */
            if (key % search->shares == share)
                meet(search, key, digests[i]);
        }
    }
    return PERCH_OK;
}

perch_status times_were_merged(dataset_builder *work, text_table *table, const field_job *job,
                               bool *merged, perch_error *err)
{
    const double largest = job->tally.largest_time;
    const double widest_gap = nextafter(largest, INFINITY) - largest;
    *merged = false;
    if (job->form != TIME_REAL || pow(10, job->tally.finest_place) > widest_gap)
        return PERCH_OK;
    field_job exact = *job;
    exact.form = TIME_DIGEST;
    TRY(table_convert(work, table, &exact, 1, err));

    const uint64_t total = (uint64_t)job->out.shape.shape[0];
    const uint64_t shares = MIN(total / LEAST_PER_SHARE + 1, MOST_SHARES);
    const uint64_t slot_count = 2 * (total / shares) + 1;
    buffer slots CLEANUP(buffer_free) = {0};
    TRY(buffer_reserve(&slots, slot_count * sizeof(time_slot), "times", err));
    merge_search search = {writer_matrix(&job->out), writer_matrix(&exact.out), shares, slot_count,
                           slots.data};
    for (uint64_t share = 0; share < shares && !search.merged; share++) {
        buffer_clear(&slots);
        TRY(search_share(&search, share, err));
        TRY(report_progress(work->observer, "comparing times", (int64_t)share + 1, (int64_t)shares,
                            err));
    }
    builder_release(work, exact.out.fd);
    *merged = search.merged;
    return PERCH_OK;
}
