/* Cutting edges by time. The two cuts are found by radix selection, a few bits of their keys at
 * each pass over the times, so that nothing has to be sorted or held. */
#include "dataset/import/splits/splits.h"

#include "base/checked.h"
#include "base/observer.h"
#include "base/pages.h"

#include <inttypes.h>
#include <math.h>

enum { DIGIT_BITS = 16, DIGITS = 1 << DIGIT_BITS };

#define SIGN_BIT (UINT64_C(1) << 63)

typedef struct selection {
    time_cuts cuts;
    uint64_t least;
    uint64_t most;
    int shift;                  /* the bits of `key - least` that are still to be found */
    int64_t (*tallies)[DIGITS]; /* per cut */
} selection;

static perch_status read_keys(bool as_reals, const matrix *times, int64_t first, int64_t count,
                              uint64_t *keys, perch_error *err)
{
    if (!as_reals) {
        TRY(matrix_read_integers(times, first, count, (int64_t *)keys, err));
        for (int64_t i = 0; i < count; i++)
            keys[i] ^= SIGN_BIT;
        return PERCH_OK;
    }
    double raw[CODES_AT_A_TIME];
    const perch_dtype dtype = times->layout.dtype;
    TRY(matrix_read(times, first, count, raw, err));
    for (size_t i = 0; i < (size_t)count; i++) {
        /* Adding zero makes -0 equal to 0 in its bits too. */
        const double time = (dtype == PERCH_F64 ? raw[i] : dtype_real_at(dtype, raw, i)) + 0.0;
        if (isnan(time))
            return fail(err, PERCH_EFORMAT, "%s: time %" PRId64 " (counting from 0) is NaN",
                        times->path, first + (int64_t)i);
        memcpy(&keys[i], &time, sizeof time);
        keys[i] = keys[i] & SIGN_BIT ? ~keys[i] : keys[i] | SIGN_BIT;
    }
    return PERCH_OK;
}

typedef void (*key_visitor)(selection *work, const uint64_t *keys, int64_t count);

static perch_status each_key(const import_source *source, selection *work, key_visitor visit,
                             perch_error *err)
{
    uint64_t keys[CODES_AT_A_TIME];
    for (size_t i = 0; i < source->type_count; i++) {
        const matrix *times = times_of(source->types[i]);
        for (int64_t first = 0; times && first < times->layout.rows; first += CODES_AT_A_TIME) {
            const int64_t count = MIN(CODES_AT_A_TIME, times->layout.rows - first);
            TRY(read_keys(work->cuts.as_reals, times, first, count, keys, err));
            visit(work, keys, count);
            TRY(check_cancelled(source->output.observer, err));
        }
    }
    return PERCH_OK;
}

static void widen_range(selection *work, const uint64_t *keys, int64_t count)
{
    uint64_t least = work->least;
    uint64_t most = work->most;
    for (int64_t i = 0; i < count; i++) {
        least = MIN(least, keys[i]);
        most = MAX(most, keys[i]);
    }
    work->least = least;
    work->most = most;
}

static void tally_digits(selection *work, const uint64_t *keys, int64_t count)
{
    const int shift = work->shift;
    for (int cut = 0; cut < 2; cut++) {
        const uint64_t start = work->cuts.last_key[cut];
        for (int64_t i = 0; i < count; i++) {
            const uint64_t digit = (keys[i] - start) >> shift;
            if (keys[i] >= start && digit < DIGITS)
                work->tallies[cut][digit]++;
        }
    }
}

/* Each last_key climbs from the least key to the one that has its rank. */
static perch_status select_keys(const import_source *source, selection *work, perch_error *err)
{
    buffer tallies CLEANUP(buffer_free) = {0};
    TRY(buffer_reserve(&tallies, 2 * sizeof *work->tallies, "splitting by time", err));
    work->tallies = tallies.data;
    TRY(each_key(source, work, widen_range, err));
    while (work->shift < 64 && (work->most - work->least) >> work->shift)
        work->shift += DIGIT_BITS;
    int64_t *ranks = work->cuts.ranks;
    work->cuts.last_key[0] = work->cuts.last_key[1] = work->least;
    while ((work->shift -= DIGIT_BITS) >= 0) {
        buffer_clear(&tallies);
        TRY(each_key(source, work, tally_digits, err));
        for (int cut = 0; cut < 2; cut++) {
            uint64_t digit = 0;
            while (digit + 1 < DIGITS && ranks[cut] > work->tallies[cut][digit])
                ranks[cut] -= work->tallies[cut][digit++];
            work->cuts.last_key[cut] += digit << work->shift;
        }
    }
    return PERCH_OK;
}

perch_status time_cuts_find(const import_source *source, time_cuts *out, perch_error *err)
{
    selection work = {.least = UINT64_MAX};
    int64_t total = 0;
    for (size_t i = 0; i < source->type_count; i++) {
        const matrix *times = times_of(source->types[i]);
        total += times ? times->layout.rows : 0;
        work.cuts.as_reals |= times && dtype_is_real(times->layout.dtype);
    }
    split_ranks(&source->split, total, work.cuts.ranks);
    TRY(select_keys(source, &work, err));
    *out = work.cuts;
    return PERCH_OK;
}

perch_status time_cuts_apply(const time_cuts *cuts, const matrix *times, int64_t first,
                             int64_t count, uint8_t *codes, perch_error *err)
{
    uint64_t keys[CODES_AT_A_TIME];
    TRY(read_keys(cuts->as_reals, times, first, count, keys, err));
    const uint64_t last_of_train = cuts->last_key[0];
    const uint64_t last_of_valid = cuts->last_key[1];
    for (int64_t i = 0; i < count; i++)
        codes[i] = (uint8_t)((keys[i] > last_of_train) + (keys[i] > last_of_valid));
    return PERCH_OK;
}
