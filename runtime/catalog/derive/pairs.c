#include "runtime/catalog/derive/pairs.h"

#include "base/bitset.h"
#include "base/checked.h"
#include "base/observer.h"
#include "runtime/dataset/walk.h"

enum { WITHHELD_AT_A_TIME = 4096 };

#define COMPARING "comparing edges"

typedef struct walker {
    edge_walk walk;
    list_stretch lists;
    buffer room;
    edge_chunk chunk;
} walker;

static perch_status start_chunk(walker *self, int64_t most, perch_error *err)
{
    TRY(buffer_reserve(&self->room, (uint64_t)(4 * most + 1) * sizeof(int64_t), COMPARING, err));
    int64_t *room = self->room.data;
    self->chunk = (edge_chunk){0, room, room + most, room + 2 * most, (uint64_t *)room + 3 * most};
    return PERCH_OK;
}

static void offer(walker *self, int64_t id, int64_t source, int64_t destination)
{
    edge_chunk *chunk = &self->chunk;
    if (self->walk.only && !bitset_has(self->walk.only, (size_t)id))
        return;
    chunk->ids[chunk->count] = id;
    chunk->sources[chunk->count] = source;
    chunk->destinations[chunk->count] = destination;
    chunk->prints[chunk->count++] = pair_print(self->walk.role, source, destination);
}

static perch_status walk_stretch(walker *self, const perch_dataset *dataset, perch_error *err)
{
    const edge_type *edges = self->walk.edges;
    TRY(stretch_read(&self->lists, dataset, edges, err));
    TRY(start_chunk(self, self->lists.count, err));
    const int64_t *offsets = edges->offsets.view.data;
    const int64_t *sources = self->lists.sources.data;
    const int64_t *ids = self->lists.ids.data;
    for (int64_t v = self->lists.begin, i = 0; v < self->lists.end; v++)
        for (; i < offsets[v + 1] - offsets[self->lists.begin]; i++)
            if (!is_added_reverse(edges, ids[i], sources[i], v))
                offer(self, ids[i], sources[i], v);
    return self->walk.visit(self->walk.context, &self->chunk, err);
}

static perch_status offer_withheld(void *context, const list_run *link, perch_error *err)
{
    walker *self = context;
    if (self->chunk.count == WITHHELD_AT_A_TIME) {
        TRY(self->walk.visit(self->walk.context, &self->chunk, err));
        self->chunk.count = 0;
    }
    offer(self, link->ids[0], link->sources[0], link->node);
    return PERCH_OK;
}

static perch_status walk_all(walker *self, const perch_dataset *dataset,
                             const perch_observer *observer, perch_error *err)
{
    const edge_type *edges = self->walk.edges;
    const int64_t nodes = dataset->nodes[edges->to].count;
    for (list_stretch *lists = &self->lists; lists->begin < nodes; lists->begin = lists->end) {
        lists->end = stretch_end(edges, lists->begin);
        TRY(walk_stretch(self, dataset, err));
        TRY(report_progress(observer, COMPARING, lists->end, nodes, err));
    }
    TRY(start_chunk(self, WITHHELD_AT_A_TIME, err));
    TRY(walk_withheld(&(list_walk){dataset, edges}, offer_withheld, self, err));
    return self->chunk.count > 0 ? self->walk.visit(self->walk.context, &self->chunk, err)
                                 : PERCH_OK;
}

perch_status walk_edges(const catalog *data, edge_walk walk, const perch_observer *observer,
                        perch_error *err)
{
    walker self = {walk};
    const perch_status status = walk_all(&self, data->dataset, observer, err);
    stretch_free(&self.lists);
    buffer_free(&self.room);
    return status;
}

perch_status pair_map_reserve(pair_map *map, int64_t pairs, const char *what, perch_error *err)
{
    const uint64_t cells = pair_set_cells((uint64_t)(pairs + pairs / 2 + 1), 1);
    TRY(buffer_reserve(&map->room, cells * (sizeof(uint64_t) + sizeof(int64_t)), what, err));
    map->pairs = (pair_set){map->room.data, cells - 1};
    map->values = (int64_t *)map->room.data + cells;
    return PERCH_OK;
}

static perch_status add_originals(void *context, edge_chunk *chunk, perch_error *err)
{
    (void)err;
    originals *self = context;
    int64_t *next = self->next.data;
    for (int64_t i = 0; i < chunk->count; i++) {
        pair_map_prefetch(&self->latest, chunk, i);
        const size_t cell = pair_map_cell(&self->latest, chunk->prints[i]);
        const int64_t id = chunk->ids[i];
        const int64_t before = self->latest.pairs.cells[cell] ? self->latest.values[cell] : id;
        next[id] = before == id ? id : next[before];
        next[before] = id;
        self->latest.pairs.cells[cell] = chunk->prints[i];
        self->latest.values[cell] = id;
    }
    return PERCH_OK;
}

perch_status originals_index(originals *out, const catalog *data, size_t relation,
                             const perch_observer *observer, perch_error *err)
{
    const edge_type *edges = &data->dataset->edges[relation];
    out->is_square = edges->from == edges->to;
    TRY(pair_map_reserve(&out->latest, edges->count + edges->withheld_count, COMPARING, err));
    TRY(buffer_reserve(&out->next, (uint64_t)edges->id_count * sizeof(int64_t), COMPARING, err));
    return walk_edges(data, (edge_walk){edges, ALONG_LINKS, NULL, add_originals, out}, observer,
                      err);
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
