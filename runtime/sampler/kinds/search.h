/* Finding times and weights in a chunk's lists.
 *
 * A search alone would wait on memory at every step. So all of a chunk's take their steps together,
 * each step being one fetch, which prefetches, and serves rows in any tier alike. */
#ifndef PERCH_RUNTIME_SAMPLER_KINDS_SEARCH_H
#define PERCH_RUNTIME_SAMPLER_KINDS_SEARCH_H

#include "runtime/sampler/kinds/kind.h"

/* Finds the first slot from `low` to `high` whose value is above `key`; `high` counts as one. */
typedef struct search {
    int64_t low;
    int64_t high;
    int64_t key;
    int64_t below; /* the value before `low`, and that at `high` */
    int64_t above;
} search;

typedef struct search_room {
    search searches[CHUNK_NODES];
    uint16_t unfinished[CHUNK_NODES];
    int64_t probes[CHUNK_NODES];
    int64_t values[CHUNK_NODES];

    int64_t starts[CHUNK_NODES]; /* of each list, before it was narrowed */

    /* The lists that are drawn from by weight. */
    uint16_t drawing[CHUNK_NODES];
    uint64_t streams[CHUNK_NODES];
    int64_t first_edges[CHUNK_NODES];
    int64_t ends[CHUNK_NODES]; /* of the allowed weights */
    weight_span open[CHUNK_NODES];
} search_room;

/* Runs the first `count` of the room's searches. `has_values` says that every `below` and `above`
 * is set. */
perch_status run_searches(const draw_tools *with, size_t relation, size_t column, int64_t count,
                          bool has_values, perch_error *err);

/* Notes where each list starts, before anything narrows it. */
perch_status note_starts(const draw_tools *with, const frontier_chunk *work, perch_error *err);

#endif
