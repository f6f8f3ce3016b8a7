/* What planning knows of a job and its data. The runtime fills this in, and does any sampling or
 * reading that the callbacks need, so that placement itself touches no data. */
#ifndef PERCH_PLACEMENT_WORKLOAD_H
#define PERCH_PLACEMENT_WORKLOAD_H

#include "base/error.h"

enum { MAX_SOURCES = 256, MOST_LIST_ARRAYS = 6 };

/* A table, or an edge type's neighbour lists. Planning counts its items. With the data at hand an
 * item is a row; from a profile it stands for `scale` rows, which keeps any size of graph cheap. */
typedef struct row_source {
    const char *name;  /* "x" or "edge"; with several node types, "paper/x" */
    const char *type;  /* its node type, or its edge type */
    const char *table; /* NULL for lists */
    bool of_edges;     /* `type` is an edge type */
    int64_t rows;
    int64_t items;
    int64_t scale;
    uint64_t row_bytes;     /* of a table's row, or of a list's offset */
    uint64_t entry_bytes;   /* of each entry of a list */
    const int64_t *offsets; /* of lists: the entries before each item */
    int64_t entries;
    double probes_per_list;  /* the entries read to find a time */
    double probes_per_entry; /* and to find a weight */
    bool in_memory;          /* its home is the caller's memory, not a file */

    /* A source that is divided among hosts is two: the host's own rows, and the rest. */
    const uint32_t *ids; /* of a half's items, ascending; its arrays go by id. Else NULL */
    bool is_remote;
    size_t whole; /* of a half: the index of the host's own */
} row_source;

/* How an item is known to `offsets` and to hotness. */
static inline int64_t item_id(const row_source *source, int64_t index)
{
    return source->ids ? source->ids[index] : index;
}

static inline uint64_t source_bytes(const row_source *source)
{
    return (uint64_t)(source->items * source->scale) * source->row_bytes +
           (uint64_t)source->entries * source->entry_bytes;
}

static inline uint64_t item_bytes(const row_source *source, int64_t item)
{
    const int64_t entries = source->offsets ? source->offsets[item + 1] - source->offsets[item] : 0;
    return (uint64_t)source->scale * source->row_bytes + (uint64_t)entries * source->entry_bytes;
}

/* What to rank items by. One of the two is set. */
typedef struct hotness {
    const float *reads;   /* an estimate of them, to be weighed against the item's bytes */
    const double *values; /* to be taken as they are, such as times */
} hotness;

/* What one batch reads from a source, on average. A list is read once for each hop that expands it.
 */
typedef struct demand {
    double reads;
    double entries;          /* drawn from lists */
    const float *item_reads; /* they add up to `reads` */
} demand;

/* `item_reads` costs more to find, and need only be set if `per_item`. */
typedef struct demand_source {
    void *context;
    perch_status (*get)(void *context, size_t source, bool per_item, demand *out, perch_error *err);
} demand_source;

typedef struct workload {
    const row_source *sources;
    size_t source_count;
    const char *why_cpu;       /* a sentence, if no GPU can do this kind of sampling */
    uint64_t batch_bytes;      /* the buffers of one batch, at its largest */
    uint64_t worker_bytes;     /* the scratch space of one worker */
    uint64_t gpu_worker_bytes; /* what one takes on the GPU that it feeds, and as much more on the
                                  host */
    uint64_t spec_bytes;       /* all that one takes on the host if its GPU needs no help */

    uint64_t owner_map_bytes; /* what each rank takes to know where other ranks' rows are */

    /* What the callbacks return lasts as long as the workload. Without `out`, `hotness` only checks
     * the name. */
    demand_source expected;
    perch_status (*hotness)(void *context, const char *name, size_t source, hotness *out,
                            perch_error *err);
    void *hotness_context;
} workload;

static inline size_t whole_source(const workload *work, size_t source)
{
    return work->sources[source].ids ? work->sources[source].whole : source;
}

/* Remote halves come last. */
static inline bool has_remote_rows(const workload *work)
{
    return work->source_count > 0 && work->sources[work->source_count - 1].is_remote;
}

#endif
