#include "runtime/parts/view.h"

#include "base/checked.h"
#include "base/number.h"
#include "dataset/format/check.h"
#include "kernels/allowed.h"

static const stored_array *first_range(const array_list *tables)
{
    for (size_t i = 0; i < tables->count; i++)
        if (tables->items[i].is_range)
            return &tables->items[i];
    return NULL;
}

bool dataset_is_divided(const perch_dataset *dataset)
{
    bool divided = dataset->part_count > 1;
    for (size_t i = 0; i < dataset->node_type_count; i++)
        divided |= first_range(&dataset->nodes[i].tables) != NULL;
    return divided;
}

static void *copy_of(arena *pool, const void *items, size_t count, size_t item_bytes)
{
    void *copy = arena_alloc(pool, count, item_bytes);
    return copy && count ? memcpy(copy, items, count * item_bytes) : copy;
}

static perch_status copy_description(parts_view *self, const perch_dataset *dataset,
                                     perch_error *err)
{
    perch_dataset *view = &self->view;
    const size_t edge_types = dataset->edge_type_count;
    *view = (perch_dataset){
        .path = dataset->path,
        .part_count = dataset->part_count,
        .nodes = copy_of(&self->pool, dataset->nodes, dataset->node_type_count, sizeof(node_type)),
        .edges = copy_of(&self->pool, dataset->edges, edge_types, sizeof(edge_type)),
    };
    self->owner_maps = arena_alloc(&self->pool, dataset_owner_count(dataset), sizeof(owner_map));
    self->lists = arena_alloc(&self->pool, 2 * edge_types, sizeof(list_index));
    if (!view->nodes || !view->edges || !self->owner_maps || !self->lists)
        return fail_memory(err, "a dataset's parts");
    view->node_type_count = dataset->node_type_count;
    view->edge_type_count = edge_types;
    size_t arrays = (2 + MAX_COLUMNS) * edge_types + 1; /* the lists, derived ones, and links */
    for (size_t i = 0; i < dataset_owner_count(view); i++) {
        array_list *tables = dataset_owner_at(view, i).tables;
        tables->items = copy_of(&self->pool, tables->items, tables->count, sizeof(stored_array));
        arrays += tables->count;
        if (!tables->items)
            return fail_memory(err, "a dataset's parts");
    }
    if (arrays > UINT16_MAX)
        return fail(err, PERCH_EUNSUPPORTED, "a dataset in parts has too many arrays: %zu", arrays);
    self->arrays = arena_alloc(&self->pool, arrays, sizeof(dist_array));
    self->most_arrays = self->arrays ? arrays : 0;
    return self->arrays ? PERCH_OK : fail_memory(err, "a dataset's parts");
}

perch_status parts_view_add(parts_view *self, stored_array *array, const owner_map *index,
                            const list_index *lists, perch_error *err)
{
    dist_array *added = &self->arrays[self->array_count];
    added->slices = arena_alloc(&self->pool, self->parts.held.count, sizeof(stored_array));
    if (!added->slices)
        return fail_memory(err, "a dataset's parts");
    added->key = (uint16_t)self->array_count++;
    added->index = index;
    added->lists = lists;
    added->item_bytes = array_row_bytes(array);
    array->dist = added;
    return PERCH_OK;
}

/* Readers trust the owner map, so each slice must be as long as the owner map implies. */
perch_status parts_view_publish(const stored_array *array, perch_error *err)
{
    dist_array *divided = array->dist;
    const part_run held = divided->index->parts->held;
    for (size_t i = 0; i < held.count; i++) {
        const int64_t owned = divided->index->owned[held.first + i];
        const int64_t rows = divided->lists ? divided->lists->of_part[i][owned] : owned;
        if (divided->slices[i].view.shape[0] != rows)
            return fail(err, PERCH_EFORMAT, "%s: damaged: it has %s rows, but its part owns %s",
                        divided->slices[i].path, count_text(divided->slices[i].view.shape[0]).text,
                        count_text(rows).text);
    }
    atomic_store(&divided->is_open, true);
    return PERCH_OK;
}

static perch_status open_slices(parts_view *self, stored_array *array, const owner_map *index,
                                const list_index *lists, perch_error *err)
{
    const part_run held = self->parts.held;
    if (!array->slices)
        return PERCH_OK;
    TRY(parts_view_add(self, array, index, lists, err));
    for (size_t i = 0; i < held.count; i++) {
        array->dist->slices[i] = array->slices[held.first + i];
        TRY_AT(array_open(&array->dist->slices[i], err), err, "part %zu is needed here",
               held.first + i);
    }
    return parts_view_publish(array, err);
}

static perch_status open_tables(parts_view *self, size_t type, const stored_array *owners,
                                perch_error *err)
{
    const array_list *tables = dataset_owner_at(&self->view, type).tables;
    TRY(owner_map_open(&self->owner_maps[type], &self->parts, owners, err));
    for (size_t i = 0; i < tables->count; i++)
        TRY(open_slices(self, &tables->items[i], &self->owner_maps[type], NULL, err));
    return PERCH_OK;
}

perch_status parts_view_open_edges(parts_view *self, size_t relation, perch_error *err)
{
    const stored_array *owners = &self->view.edges[relation].owners;
    const size_t type = self->view.node_type_count + relation;
    return owners->name && !self->owner_maps[type].owners ? open_tables(self, type, owners, err)
                                                          : PERCH_OK;
}

static perch_status open_lists(parts_view *self, size_t relation, perch_error *err)
{
    edge_type *edges = &self->view.edges[relation];
    const owner_map *index = &self->owner_maps[edges->to];
    TRY(check_offsets(edges, &(int64_t){0}, err));
    TRY(list_index_make(&self->lists[relation], index, edges->offsets.view.data, err));
    TRY(open_slices(self, &edges->sources, index, &self->lists[relation], err));
    return open_slices(self, &edges->ids, index, &self->lists[relation], err);
}

static perch_status learn_ranges(parts_view *self, size_t type, perch_error *err)
{
    const node_type *nodes = &self->view.nodes[type];
    const stored_array *range = first_range(&nodes->tables);
    const byte_span *all;
    TRY(cluster_gather(self->parts.peers, (byte_span){range->view.shape, sizeof(int64_t)},
                       &self->pool, &all, err));
    int64_t rows[MOST_PARTS];
    int64_t total = 0;
    for (size_t i = 0; i < self->parts.count; i++)
        total += rows[i] = *(const int64_t *)all[i].data;
    if (total != nodes->count)
        return fail(err, PERCH_EINVAL, "the ranks' ranges of %s/%s have %s rows in all, not %s",
                    nodes->name, range->name, count_text(total).text,
                    count_text(nodes->count).text);
    return owner_map_of_ranges(&self->owner_maps[type], &self->parts, rows, err);
}

static perch_status open_ranges(parts_view *self, size_t type, perch_error *err)
{
    const node_type *nodes = &self->view.nodes[type];
    if (first_range(&nodes->tables))
        TRY(learn_ranges(self, type, err));
    for (stored_array *table = nodes->tables.items;
         table < nodes->tables.items + nodes->tables.count; table++) {
        if (!table->is_range)
            continue;
        const stored_array slice = *table;
        TRY(parts_view_add(self, table, &self->owner_maps[type], NULL, err));
        table->dist->slices[0] = slice;
        table->view.shape[0] = nodes->count;
        table->view.data = NULL;
        TRY(parts_view_publish(table, err));
    }
    return PERCH_OK;
}

perch_status parts_view_open(parts_view *out, const perch_dataset *dataset, cluster *peers,
                             perch_error *err)
{
    const bool in_parts = dataset->part_count > 1;
    if (!in_parts && peers->all.ranks > MOST_PARTS)
        return fail(err, PERCH_EUNSUPPORTED, "at most %d ranks can each supply a range of rows",
                    MOST_PARTS);
    part_ranks_init(&out->parts, in_parts ? dataset->part_count : (size_t)peers->all.ranks, peers);
    TRY(copy_description(out, dataset, err));
    for (size_t type = 0; type < dataset->node_type_count; type++)
        TRY(in_parts ? open_tables(out, type, &dataset->nodes[type].owners, err)
                     : open_ranges(out, type, err));
    for (size_t i = 0; in_parts && i < dataset->edge_type_count; i++)
        TRY(open_lists(out, i, err));
    return PERCH_OK;
}

static void each_slice(const parts_view *self, void (*visit)(stored_array *slice))
{
    for (size_t key = 0; key < self->array_count; key++)
        for (size_t i = 0; i < self->parts.held.count; i++)
            visit(&self->arrays[key].slices[i]);
}

void parts_view_release_pages(const parts_view *self)
{
    each_slice(self, array_release_pages);
}

uint64_t parts_view_bytes(const parts_view *self, size_t ranks)
{
    uint64_t owners = 0;
    uint64_t indexes = 0;
    for (size_t i = 0; i < dataset_owner_count(&self->view); i++) {
        owners += (uint64_t)self->owner_maps[i].count;
        indexes += self->owner_maps[i].directories.capacity;
    }
    for (size_t i = 0; i < 2 * self->view.edge_type_count; i++)
        indexes += self->lists[i].starts.capacity;
    return owners + indexes / MIN(ranks, self->parts.held.count);
}

void parts_view_close(parts_view *self)
{
    each_slice(self, array_unmap);
    for (size_t i = 0; i < dataset_owner_count(&self->view); i++)
        owner_map_close(&self->owner_maps[i]);
    for (size_t i = 0; i < 2 * self->view.edge_type_count; i++)
        buffer_free(&self->lists[i].starts);
    arena_free(&self->pool);
}

perch_status lists_of_part(part_lists *out, const edge_type *whole, size_t held, perch_error *err)
{
    const dist_array *sources = whole->sources.dist;
    out->edges = *whole;
    if (!sources)
        return PERCH_OK;
    const owner_map *index = sources->index;
    TRY(buffer_reserve(&out->offsets, (uint64_t)(index->count + 1) * sizeof(int64_t),
                       "reading a part's lists", err));
    int64_t *offsets = out->offsets.data;
    for (int64_t v = 0, place = 0; v < index->count; v++) {
        place += index->owners[v] == index->parts->held.first + held;
        offsets[v + 1] = sources->lists->of_part[held][place];
    }
    out->edges.offsets.view.data = offsets;
    out->edges.sources = sources->slices[held];
    if (whole->ids.name)
        out->edges.ids = whole->ids.dist->slices[held];
    return PERCH_OK;
}
