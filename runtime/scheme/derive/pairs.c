#include "runtime/scheme/derive/pairs.h"

#include "base/checked.h"
#include "dataset/format/walk.h"

enum { WITHHELD_AT_A_TIME = 4096, AHEAD = 64 };

#define COMPARING "comparing edges"

/* The edges that one worker found in its stretch of the lists. */
typedef struct finder {
    buffer room;
    edge_chunk chunk;
} finder;

typedef struct walker {
    edge_walk walk;
    finder finders[MOST_DERIVERS];
} walker;

static perch_status start_chunk(finder *self, int64_t most, perch_error *err)
{
    TRY(buffer_reserve(&self->room, (uint64_t)(4 * most + 1) * sizeof(int64_t), COMPARING, err));
    int64_t *room = self->room.data;
    self->chunk = (edge_chunk){0, room, room + most, room + 2 * most, (uint64_t *)room + 3 * most};
    return PERCH_OK;
}

static void append_edge(edge_chunk *chunk, int64_t id, int64_t source, int64_t destination)
{
    chunk->ids[chunk->count] = id;
    chunk->sources[chunk->count] = source;
    chunk->destinations[chunk->count++] = destination;
}

/* Leaves the edges whose print is not 0. Deciding that is a loop of its own, so that its scattered
 * reads do not wait for one another. */
static void compact(edge_chunk *chunk)
{
    const edge_chunk all = *chunk;
    int64_t kept = 0;
    for (int64_t i = 0; i < all.count; i++) {
        const uint64_t print = all.prints[i];
        all.ids[kept] = all.ids[i];
        all.sources[kept] = all.sources[i];
        all.destinations[kept] = all.destinations[i];
        all.prints[kept] = print;
        kept += print != 0;
    }
    chunk->count = kept;
}

static void keep_pairs(const pair_map *among, edge_chunk *chunk)
{
    const pair_map map = *among;
    uint64_t *prints = chunk->prints;
    for (int64_t i = 0, count = chunk->count; i < count; i++) {
        __builtin_prefetch(&map.filter[pair_map_bit(&map, prints[MIN(i + AHEAD, count - 1)]) / 64]);
        prints[i] *= bitset_has(map.filter, pair_map_bit(&map, prints[i]));
    }
    compact(chunk);
    for (int64_t i = 0; i < chunk->count; i++) {
        pair_map_prefetch(&map, chunk, i);
        prints[i] = *pair_cell(map.pairs, prints[i]);
    }
    compact(chunk);
}

static void keep_ids(const uint64_t *only, edge_chunk *chunk)
{
    for (int64_t i = 0, count = chunk->count; i < count; i++) {
        __builtin_prefetch(&only[chunk->ids[MIN(i + AHEAD, count - 1)] / 64]);
        chunk->prints[i] *= bitset_has(only, (size_t)chunk->ids[i]);
    }
    compact(chunk);
}

static void finish_chunk(edge_walk walk, edge_chunk *chunk)
{
    for (int64_t i = 0, count = chunk->count; i < count; i++)
        chunk->prints[i] = pair_print(walk.role, chunk->sources[i], chunk->destinations[i]);
    if (walk.among)
        keep_pairs(walk.among, chunk);
    if (walk.only)
        keep_ids(walk.only, chunk);
}

static perch_status find_edges(void *context, const list_stretch *lists, perch_error *err)
{
    walker *all = context;
    finder *self = &all->finders[lists->worker];
    const edge_walk walk = all->walk;
    TRY(start_chunk(self, lists->count, err));
    const int64_t *offsets = walk.edges->offsets.view.data;
    const int64_t *sources = lists->sources.data;
    const int64_t *ids = lists->ids.data;
    edge_chunk chunk = self->chunk;
    for (int64_t v = lists->begin, i = 0; v < lists->end; v++)
        for (const int64_t end = offsets[v + 1] - offsets[lists->begin]; i < end; i++)
            if (!is_added_reverse(walk.edges, ids[i], sources[i], v))
                append_edge(&chunk, ids[i], sources[i], v);
    finish_chunk(walk, &chunk);
    self->chunk = chunk;
    return PERCH_OK;
}

static perch_status visit_chunk(const walker *self, const edge_chunk *chunk, perch_error *err)
{
    return chunk->count > 0 ? self->walk.visit(self->walk.context, chunk, err) : PERCH_OK;
}

static perch_status visit_found(void *context, const list_stretch *lists, perch_error *err)
{
    const walker *self = context;
    return visit_chunk(self, &self->finders[lists->worker].chunk, err);
}

static perch_status flush_withheld(walker *self, perch_error *err)
{
    edge_chunk chunk = self->finders->chunk;
    self->finders->chunk.count = 0;
    finish_chunk(self->walk, &chunk);
    return visit_chunk(self, &chunk, err);
}

static perch_status offer_withheld(void *context, const list_run *link, perch_error *err)
{
    walker *self = context;
    edge_chunk *chunk = &self->finders->chunk;
    append_edge(chunk, link->ids[0], link->sources[0], link->node);
    return chunk->count == WITHHELD_AT_A_TIME ? flush_withheld(self, err) : PERCH_OK;
}

static void walker_free(walker *self)
{
    for (size_t i = 0; i < MOST_DERIVERS; i++)
        buffer_free(&self->finders[i].room);
}

perch_status walk_edges(const scheme *sampling, edge_walk walk, const perch_observer *observer,
                        perch_error *err)
{
    walker self CLEANUP(walker_free) = {walk};
    const stretch_walk lists = {walk.edges, NULL,     find_edges, visit_found,
                                &self,      observer, COMPARING};
    TRY(walk_stretches(sampling, &lists, err));
    TRY(start_chunk(self.finders, WITHHELD_AT_A_TIME, err));
    TRY(walk_withheld(&(list_walk){sampling->dataset, walk.edges}, offer_withheld, &self, err));
    return flush_withheld(&self, err);
}

perch_status pair_map_reserve(pair_map *map, int64_t pairs, const char *what, perch_error *err)
{
    const uint64_t cells = pair_set_cells((uint64_t)(pairs + pairs / 2 + 1), 1);
    const uint64_t words = 2 * cells + bitset_words((int64_t)(FILTER_BITS_PER_CELL * cells));
    TRY(buffer_reserve(&map->room, words * sizeof(uint64_t), what, err));
    map->pairs = (pair_set){map->room.data, cells - 1};
    map->values = (int64_t *)map->room.data + cells;
    map->filter = (uint64_t *)map->room.data + 2 * cells;
    return PERCH_OK;
}

static perch_status add_originals(void *context, const edge_chunk *chunk, perch_error *err)
{
    (void)err;
    originals *self = context;
    int64_t *next = self->next.data;
    for (int64_t i = 0; i < chunk->count; i++) {
        pair_map_prefetch(&self->latest, chunk, i);
        const int64_t id = chunk->ids[i];
        int64_t *latest = pair_map_add(&self->latest, chunk->prints[i], id);
        next[id] = *latest == id ? id : next[*latest];
        next[*latest] = id;
        *latest = id;
    }
    return PERCH_OK;
}

perch_status originals_index(originals *out, const scheme *sampling, size_t relation,
                             const perch_observer *observer, perch_error *err)
{
    const edge_type *edges = &sampling->dataset->edges[relation];
    out->is_square = edges->from == edges->to;
    TRY(pair_map_reserve(&out->latest, edges->count + edges->withheld_count, COMPARING, err));
    TRY(buffer_reserve(&out->next, (uint64_t)edges->id_count * sizeof(int64_t), COMPARING, err));
    return walk_edges(sampling, (edge_walk){edges, ALONG_LINKS, add_originals, out}, observer, err);
}

int64_t originals_match(originals *self, link_role role, int64_t source, int64_t destination)
{
    const pair_set pairs = self->latest.pairs;
    const uint64_t *cell = pair_cell(pairs, pair_print(role, source, destination));
    /* Within one node type, a mirror may list both directions of an edge. */
    if (!*cell && self->is_square)
        cell = pair_cell(pairs, pair_print(role == ALONG_LINKS ? AGAINST_LINKS : ALONG_LINKS,
                                           source, destination));
    if (!*cell)
        return NO_ORIGINAL;
    int64_t *latest = &self->latest.values[cell - pairs.cells];
    return *latest = ((const int64_t *)self->next.data)[*latest];
}

void originals_free(originals *self)
{
    buffer_free(&self->latest.room);
    buffer_free(&self->next);
}
