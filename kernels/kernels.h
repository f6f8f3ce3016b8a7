/* The kernels, on raw arrays. Every set of them gives the same bytes as the reference set, but for
 * the rounding of folds, which is the same in all the tuned sets.
 *
 * Stored rows are named by slots. A slot's top bits choose a tier, which is one block of memory,
 * and the rest is an index into it. So one kernel reads from any mix of memories, and where a table
 * lies whole in tier 0, its ids are already slots. The entries of neighbour lists are rows in this
 * sense too. A tier whose base is NULL is one that the caller reads by other means. */
#ifndef PERCH_KERNELS_KERNELS_H
#define PERCH_KERNELS_KERNELS_H

#include "base/error.h"
#include "kernels/draw.h"
#include "kernels/fold.h"

#include <perch/array.h>

enum {
    SLOT_TIER_SHIFT = 54,
    MAX_TIERS = 512,
    PICK_SLACK = 32, /* slots that `pick` may scribble on past the end of its output */
};

static inline int64_t slot_at(size_t tier, int64_t index)
{
    return (int64_t)(tier << SLOT_TIER_SHIFT) + index;
}

static inline size_t slot_tier(int64_t slot)
{
    return (uint64_t)slot >> SLOT_TIER_SHIFT;
}

static inline int64_t slot_index(int64_t slot)
{
    return slot & ((INT64_C(1) << SLOT_TIER_SHIFT) - 1);
}

typedef struct tiers {
    const char *const *bases;
    size_t count;
    size_t row_bytes;
} tiers;

/* NULL for a slot in a tier without a base. */
static inline const char *slot_address(tiers from, int64_t slot)
{
    const char *base = from.bases[slot_tier(slot)];
    return base ? base + (size_t)slot_index(slot) * from.row_bytes : NULL;
}

typedef struct list_span {
    int64_t first; /* a slot */
    int64_t length;
} list_span;

typedef struct pick_job {
    uint64_t stream; /* hop_stream() */
    const int64_t *nodes;
    const list_span *lists; /* one per node */
    int64_t count;
    int64_t fanout;
    bool replace;
} pick_job;

typedef struct weighted_job {
    pick_job picks;        /* with a positive fanout */
    tiers totals;          /* the running totals of weights; every tier has a base */
    const int64_t *starts; /* the slot where each list's total starts, which may be before it */
    weight_span *taken;    /* room for the most that one list gives */
} weighted_job;

/* Maps global ids to local ones. A cell holds `floor + local id`, and counts as empty when it is
 * below `floor`: raising the floor empties the table without touching it. */
typedef struct hashed_label {
    int64_t id;
    uint32_t mark;
} hashed_label;

typedef struct label_table {
    uint32_t *direct;     /* a cell per global id; or NULL, and then: */
    hashed_label *hashed; /* 2^hash_bits cells, at most half of them used */
    int hash_bits;
    uint32_t floor;
    int64_t id_limit; /* the number of global ids */
    int64_t *nodes;   /* global ids by local id, with room for one beyond those it will hold */
    int64_t count;
} label_table;

/* In place of a FOLD_SUM's lists and rows, on the CPU: segments of stored rows, of any dtype. */
typedef struct fold_segments {
    const int64_t *slots;
    const int64_t *offsets; /* relative to the first of them; NULL: each slot is a segment */
    int64_t count;
    int64_t width;
    bool mean;       /* multiplies by 1 / size, in floats */
    int64_t carried; /* rows of the first segment whose sum is in the output already */
    int64_t out_stride;
    perch_dtype dtype;
    tiers from;
} fold_segments;

static inline int64_t segment_start(const fold_segments *job, int64_t segment)
{
    return job->offsets ? job->offsets[segment] - job->offsets[0] : segment;
}

static inline float segment_scale(const fold_segments *job, int64_t segment)
{
    const int64_t size = segment_start(job, segment + 1) - segment_start(job, segment) +
                         (segment ? 0 : job->carried);
    return job->mean && size > 0 ? 1.0F / (float)size : 1.0F;
}

typedef struct kernels {
    const char *name;

    /* Draws from each node's list, and writes the slots of the chosen entries one after another. */
    void (*pick)(const pick_job *job, int64_t *slots);

    /* The same, by weight. */
    void (*pick_weighted)(const weighted_job *job, int64_t *slots);

    /* Reads 4- or 8-byte unsigned entries. `out` may be `slots`. A slot without a base is copied.
     */
    void (*fetch)(tiers from, const int64_t *slots, int64_t count, int64_t *out);

    /* Replaces global ids with local ones, numbering new nodes as they appear. Returns false, with
     * the work half done, at an id that is not below the limit. */
    bool (*relabel)(label_table *table, int64_t *ids, int64_t count);

    /* Copies rows. The output rows of slots without a base are left undefined. */
    void (*gather)(tiers from, const int64_t *slots, int64_t count, void *out);

    void (*fold)(const fold_job *job);

    /* The transpose of a fold of segments, onto the dense rows that the slots index. */
    void (*scatter)(const fold_segments *job, const float *of_segments, float *of_rows);
} kernels;

static inline void sum_segments(const kernels *set, const fold_segments *job, float *out)
{
    set->fold(&(fold_job){FOLD_SUM, .lists.end = job->count, .width = job->width, .out = out,
                          .segments = job});
}

extern const kernels reference_kernels;

/* "auto", then the names that kernels_choose knows, then NULL. */
extern const char *const kernel_set_names[];

/* "auto" is the fastest set that this processor runs. PERCH_EUNSUPPORTED if it cannot run `name`.
 */
perch_status kernels_choose(const char *name, const kernels **out, perch_error *err);

#endif
