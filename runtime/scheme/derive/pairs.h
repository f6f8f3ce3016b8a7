/* Going through an edge type's edges, and finding edges by their ends. */
#ifndef PERCH_RUNTIME_SCHEME_DERIVE_PAIRS_H
#define PERCH_RUNTIME_SCHEME_DERIVE_PAIRS_H

#include "base/bitset.h"
#include "runtime/scheme/derive/stream.h"

/* Edges as they were given, without added reverses. A pair's repeats come in order of id. */
typedef struct edge_chunk {
    int64_t count;
    int64_t *ids;
    int64_t *sources;
    int64_t *destinations;
    uint64_t *prints;
} edge_chunk;

/* A value for each pair of nodes. A zeroed one may be freed. */
typedef struct pair_map {
    buffer room;
    pair_set pairs;
    int64_t *values;  /* by cell */
    uint64_t *filter; /* a Bloom filter of one hash, which is small enough to stay in the cache */
} pair_map;

perch_status pair_map_reserve(pair_map *map, int64_t pairs, const char *what, perch_error *err);

/* Where the pair is, or else would go. */
static inline size_t pair_map_cell(const pair_map *map, uint64_t print)
{
    return (size_t)(pair_cell(map->pairs, print) - map->pairs.cells);
}

enum { FILTER_BITS_PER_CELL = 4 };

static inline size_t pair_map_bit(const pair_map *map, uint64_t print)
{
    return print >> 20 & (FILTER_BITS_PER_CELL * (map->pairs.mask + 1) - 1);
}

/* The pair's value, which starts as `fresh`. */
static inline int64_t *pair_map_add(pair_map *map, uint64_t print, int64_t fresh)
{
    const size_t cell = pair_map_cell(map, print);
    if (!map->pairs.cells[cell])
        map->values[cell] = fresh;
    map->pairs.cells[cell] = print;
    bitset_put(map->filter, pair_map_bit(map, print), true);
    return &map->values[cell];
}

/* For a loop over a chunk that has come to `index`. */
static inline void pair_map_prefetch(const pair_map *map, const edge_chunk *chunk, int64_t index)
{
    enum { CELLS_AHEAD = 32 };
    if (index + CELLS_AHEAD < chunk->count)
        __builtin_prefetch(&map->pairs.cells[chunk->prints[index + CELLS_AHEAD] & map->pairs.mask]);
}

typedef struct edge_walk {
    const edge_type *edges;
    link_role role; /* that the prints are taken in */
    perch_status (*visit)(void *context, const edge_chunk *chunk, perch_error *err);
    void *context;
    const uint64_t *only;  /* a bitset of the ids that are wanted; NULL: all */
    const pair_map *among; /* the pairs that are wanted; NULL: all */
} edge_walk;

/* Reads every list, those of other ranks too. The withheld links come last. */
perch_status walk_edges(const scheme *sampling, edge_walk walk, const perch_observer *observer,
                        perch_error *err);

enum { NO_ORIGINAL = -1 };

/* Matches a mirror's edges with their originals: a pair's first with the first, and so on. */
typedef struct originals {
    pair_map latest; /* each pair's edge that was last added, or last matched */
    buffer next;     /* by id: the pair's next edge, round and round */
    bool is_square;
} originals;

perch_status originals_index(originals *out, const scheme *sampling, size_t relation,
                             const perch_observer *observer, perch_error *err);

/* The id of the original of the mirror's next edge with these ends, or NO_ORIGINAL. */
int64_t originals_match(originals *self, link_role role, int64_t source, int64_t destination);
void originals_free(originals *self);

#endif
