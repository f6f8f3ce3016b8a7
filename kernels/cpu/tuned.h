/* The files of this folder are compiled once per instruction set, with KERNEL_SET naming it.
 *
 * They are bound by the latency of memory rather than by arithmetic. So each kernel knows all of
 * its addresses before it starts, prefetches well ahead, and avoids branches that depend on the
 * data, which would throw that lead away. */
#ifndef PERCH_KERNELS_CPU_TUNED_H
#define PERCH_KERNELS_CPU_TUNED_H

#include "kernels/kernels.h"

#define JOIN_(name, set) name##_##set
#define JOIN(name, set) JOIN_(name, set)
#define TUNED(name) JOIN(name, KERNEL_SET)

/* For a body that is written once and specialised by its constant arguments. */
#ifdef PERCH_HAS_ASAN /* instrumenting every copy takes minutes, and checks the same lines */
#define SPECIALISED static inline
#else
#define SPECIALISED static inline __attribute__((always_inline))
#endif

enum { CACHE_LINE = 64 };

void TUNED(pick)(const pick_job *job, int64_t *slots);
void TUNED(pick_weighted)(const weighted_job *shared, int64_t *slots);
void TUNED(fetch)(tiers from, const int64_t *slots, int64_t count, int64_t *out);
bool TUNED(relabel)(label_table *table, int64_t *ids, int64_t count);
void TUNED(gather)(tiers from, const int64_t *slots, int64_t count, void *out);
void TUNED(fold)(const fold_job *job);
void TUNED(fold_attention)(const fold_job *job);
void TUNED(fold_widening)(const fold_job *job);
void TUNED(scatter)(const fold_segments *job, const float *of_segments, float *of_rows);

/* Into the second cache, which has room for a long lead. A line that is prefetched to be read only
 * once is kept in the first alone, and on a busy core is often gone before its turn. */
#define PREFETCH_FAR(address) __builtin_prefetch(address, 0, 2)

/* How many rows ahead to prefetch: enough lines to keep the memory system busy. */
static inline int64_t rows_ahead(size_t row_bytes)
{
    enum { LINES_AHEAD = 192 };
    return 1 + LINES_AHEAD / (int64_t)(row_bytes / CACHE_LINE + 1);
}

/* Inlined by force: GCC takes a function that only prefetches to have no effect, and drops its
 * calls. */
SPECIALISED void prefetch_row(tiers from, int64_t slot)
{
    enum { LONGEST = 2048 }; /* the hardware follows a longer row by itself */
    const char *row = slot_address(from, slot);
    if (!row)
        return;
    const size_t bytes = from.row_bytes < LONGEST ? from.row_bytes : LONGEST;
    for (size_t at = 0; at < bytes; at += CACHE_LINE)
        PREFETCH_FAR(row + at);
    PREFETCH_FAR(row + bytes - 1);
}

#endif
