/* The inner loop of every fold that adds: a weighted sum of rows, a block of columns at a time, so
 * that the sums stay in registers. Each column is summed in the entries' order at any vector width.
 */
#ifndef PERCH_KERNELS_CPU_ROW_SUM_H
#define PERCH_KERNELS_CPU_ROW_SUM_H

#include "base/checked.h"
#include "kernels/cpu/tuned.h"

#if defined(__AVX512F__)
enum { VECTOR_FLOATS = 16 };
#elif defined(__AVX2__)
enum { VECTOR_FLOATS = 8 };
#else
enum { VECTOR_FLOATS = 4 };
#endif

enum { MOST_VECTORS = 8, ENTRIES_AHEAD = 32, HEADS_AT_ONCE = 4 };

typedef float wide_floats __attribute__((vector_size(4 * VECTOR_FLOATS), aligned(4), may_alias));
typedef float four_floats __attribute__((vector_size(16), aligned(4), may_alias));

/* BY_HEAD is by position too, with HEADS_AT_ONCE weights for each. STORED rows are unweighted. */
typedef enum weighting { UNWEIGHTED, BY_POSITION, BY_ENTRY, BY_HEAD, STORED } weighting;

/* out = keep * out + scale * the sum. If `keep` is 0, `out` is not read. */
typedef struct row_sum {
    const float *rows;
    int64_t stride;
    const uint32_t *entries;
    int64_t count;
    int64_t readable; /* entries, with those of later lists, whose rows are worth prefetching */
    const float *weights;
    four_floats keep; /* by head; without heads, only the first is read */
    four_floats scale;
    tiers from; /* STORED: in place of `rows` and `entries` */
    const int64_t *slots;
} row_sum;

/* Some vectors of columns. The last ends with the block, so it may overlap the one before. */
typedef struct column_block {
    int64_t first;
    int64_t count;
    int64_t head; /* the first's */
    float *out;
} column_block;

SPECIALISED void prefetch_bytes(const void *start, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += CACHE_LINE)
        PREFETCH_FAR((const char *)start + at);
}

SPECIALISED float weight_of(const row_sum *run, weighting kind, int64_t position, int64_t head)
{
    if (kind == BY_HEAD)
        return run->weights[position * HEADS_AT_ONCE + head];
    if (kind == UNWEIGHTED || kind == STORED)
        return 1;
    return run->weights[kind == BY_ENTRY ? run->entries[position] : position];
}

SPECIALISED const float *entry_row(const row_sum *run, weighting kind, int64_t position)
{
    return kind == STORED ? (const float *)slot_address(run->from, run->slots[position])
                          : run->rows + run->entries[position] * run->stride;
}

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is declared */
#define FOR_VECTORS(k) _Pragma("GCC unroll 8") for (int k = 0; k < vectors; k++)
#define VECTOR_AT(vector, row, k)                                                                  \
    (*(vector *)((row) + ((k) + 1 < vectors ? (k)*floats : block.count - floats)))

#define SUM_BLOCK(name, vector)                                                                    \
    SPECIALISED void name(const row_sum *run, weighting kind, int vectors, int per_head,           \
                          column_block block)                                                      \
    {                                                                                              \
        const int64_t floats = sizeof(vector) / sizeof(float);                                     \
        vector sums[MOST_VECTORS] = {0};                                                           \
        for (int64_t i = 0; i < run->count; i++) {                                                 \
            const int64_t later = MIN(i + ENTRIES_AHEAD, run->readable - 1);                       \
            const float *ahead = entry_row(run, kind, later) + block.first;                        \
            prefetch_bytes(ahead, vectors * sizeof(vector));                                       \
            __builtin_prefetch(ahead + block.count - 1);                                           \
            if (kind == BY_ENTRY)                                                                  \
                __builtin_prefetch(run->weights + run->entries[later]);                            \
            const float *row = entry_row(run, kind, i) + block.first;                              \
            FOR_VECTORS(k)                                                                         \
            sums[k] += weight_of(run, kind, i, block.head + k / per_head) *                        \
                       VECTOR_AT(const vector, row, k);                                            \
        }                                                                                          \
        FOR_VECTORS(k)                                                                             \
        {                                                                                          \
            const float keep = run->keep[block.head + k / per_head];                               \
            sums[k] *= run->scale[block.head + k / per_head];                                      \
            if (keep != 0)                                                                         \
                sums[k] += keep * VECTOR_AT(vector, block.out, k);                                 \
        }                                                                                          \
        FOR_VECTORS(k) VECTOR_AT(vector, block.out, k) = sums[k];                                  \
    }

/* NOLINTBEGIN(bugprone-macro-parentheses,bugprone-sizeof-expression) */
SUM_BLOCK(sum_wide, wide_floats)
SUM_BLOCK(sum_fours, four_floats)
SUM_BLOCK(sum_singles, float)
/* NOLINTEND(bugprone-macro-parentheses,bugprone-sizeof-expression) */

#define SUM_IF_IT_TAKES(name, vectors, floats)                                                     \
    if (block.count <= (int64_t)(vectors) * (floats)) {                                            \
        name(run, kind, vectors, MOST_VECTORS, block);                                             \
        return;                                                                                    \
    }

/* Any block of one head is one pass over the entries. */
SPECIALISED void sum_block(const row_sum *run, weighting kind, column_block block)
{
    if (block.count < 4) {
        SUM_IF_IT_TAKES(sum_singles, 1, 1)
        SUM_IF_IT_TAKES(sum_singles, 2, 1)
        SUM_IF_IT_TAKES(sum_singles, 3, 1)
    }
    if (block.count < VECTOR_FLOATS) {
        SUM_IF_IT_TAKES(sum_fours, 1, 4)
        SUM_IF_IT_TAKES(sum_fours, 2, 4)
        SUM_IF_IT_TAKES(sum_fours, 3, 4)
        SUM_IF_IT_TAKES(sum_fours, 4, 4)
    }
    SUM_IF_IT_TAKES(sum_wide, 1, VECTOR_FLOATS)
    SUM_IF_IT_TAKES(sum_wide, 2, VECTOR_FLOATS)
    SUM_IF_IT_TAKES(sum_wide, 3, VECTOR_FLOATS)
    SUM_IF_IT_TAKES(sum_wide, 4, VECTOR_FLOATS)
    SUM_IF_IT_TAKES(sum_wide, 5, VECTOR_FLOATS)
    SUM_IF_IT_TAKES(sum_wide, 6, VECTOR_FLOATS)
    SUM_IF_IT_TAKES(sum_wide, 7, VECTOR_FLOATS)
    SUM_IF_IT_TAKES(sum_wide, 8, VECTOR_FLOATS)
}

/* For any number of columns in one head. */
SPECIALISED void sum_rows(const row_sum *run, weighting kind, column_block all)
{
    enum { WIDEST = MOST_VECTORS * VECTOR_FLOATS };
    for (int64_t done = 0; done < all.count; done += WIDEST)
        sum_block(run, kind,
                  (column_block){all.first + done, MIN(all.count - done, WIDEST), all.head,
                                 all.out + done});
}

/* At entries `first` to `end` of a job's lists, unscaled. */
SPECIALISED void aim_row_sum(row_sum *run, const fold_job *job, int64_t first, int64_t end)
{
    run->rows = job->rows;
    run->stride = job->width;
    run->entries = job->lists.entries + first;
    run->count = end - first;
    run->readable = job->lists.offsets[job->lists.end] - first;
    run->keep = (four_floats){0} + (float)job->adds;
    run->scale = (four_floats){0} + 1;
}

/* Targets are scattered too. Asks for what a later list has of a matrix. */
SPECIALISED void prefetch_target(const fold_job *job, int64_t list, const void *matrix,
                                 size_t row_bytes)
{
    enum { LISTS_AHEAD = 2, LONGEST = 1024 };
    const uint32_t target = target_of(&job->lists, MIN(list + LISTS_AHEAD, job->lists.end - 1));
    prefetch_bytes((const char *)matrix + target * row_bytes, MIN(row_bytes, LONGEST));
    __builtin_prefetch((const char *)matrix + target * row_bytes + MIN(row_bytes, LONGEST) - 1);
}

#endif
