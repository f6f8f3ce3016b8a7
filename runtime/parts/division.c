#include "runtime/parts/division.h"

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

static perch_status copy_description(division *self, const perch_dataset *dataset, perch_error *err)
{
    perch_dataset *view = &self->view;
    const size_t edge_types = dataset->edge_type_count;
    *view = (perch_dataset){
        .path = dataset->path,
        .part_count = dataset->part_count,
        .nodes = copy_of(&self->pool, dataset->nodes, dataset->node_type_count, sizeof(node_type)),
        .edges = copy_of(&self->pool, dataset->edges, edge_types, sizeof(edge_type)),
    };
    self->books = arena_alloc(&self->pool, dataset_owner_count(dataset), sizeof(book));
    self->lists = arena_alloc(&self->pool, 2 * edge_types, sizeof(list_index));
    if (!view->nodes || !view->edges || !self->books || !self->lists)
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
    self->spreads = arena_alloc(&self->pool, arrays, sizeof(spread));
    self->most_spreads = self->spreads ? arrays : 0;
    return self->spreads ? PERCH_OK : fail_memory(err, "a dataset's parts");
}

perch_status division_add(division *self, stored_array *array, const book *index,
                          const list_index *lists, perch_error *err)
{
    spread *added = &self->spreads[self->spread_count];
    added->pieces = arena_alloc(&self->pool, self->parts.held.count, sizeof(stored_array));
    if (!added->pieces)
        return fail_memory(err, "a dataset's parts");
    added->key = (uint16_t)self->spread_count++;
    added->index = index;
    added->lists = lists;
    added->item_bytes = array_row_bytes(array);
    array->spread = added;
    return PERCH_OK;
}

/* Readers trust the book, so each piece must be as long as the book implies. */
perch_status division_publish(const stored_array *array, perch_error *err)
{
    spread *divided = array->spread;
    const part_run held = divided->index->parts->held;
    for (size_t i = 0; i < held.count; i++) {
        const int64_t owned = divided->index->owned[held.first + i];
        const int64_t rows = divided->lists ? divided->lists->of_part[i][owned] : owned;
        if (divided->pieces[i].view.shape[0] != rows)
            return fail(err, PERCH_EFORMAT, "%s: damaged: it has %s rows, but its part owns %s",
                        divided->pieces[i].path, count_text(divided->pieces[i].view.shape[0]).text,
                        count_text(rows).text);
    }
    atomic_store(&divided->is_open, true);
    return PERCH_OK;
}

static perch_status open_pieces(division *self, stored_array *array, const book *index,
                                const list_index *lists, perch_error *err)
{
    const part_run held = self->parts.held;
    if (!array->pieces)
        return PERCH_OK;
    TRY(division_add(self, array, index, lists, err));
    for (size_t i = 0; i < held.count; i++) {
        array->spread->pieces[i] = array->pieces[held.first + i];
        TRY_AT(array_open(&array->spread->pieces[i], err), err, "part %zu is needed here",
               held.first + i);
    }
    return division_publish(array, err);
}

static perch_status open_tables(division *self, size_t type, const stored_array *owners,
                                perch_error *err)
{
    const array_list *tables = dataset_owner_at(&self->view, type).tables;
    TRY(book_open(&self->books[type], &self->parts, owners, err));
    for (size_t i = 0; i < tables->count; i++)
        TRY(open_pieces(self, &tables->items[i], &self->books[type], NULL, err));
    return PERCH_OK;
}

perch_status division_open_edges(division *self, size_t relation, perch_error *err)
{
    const stored_array *owners = &self->view.edges[relation].owners;
    const size_t type = self->view.node_type_count + relation;
    return owners->name && !self->books[type].owners ? open_tables(self, type, owners, err)
                                                     : PERCH_OK;
}

static perch_status open_lists(division *self, size_t relation, perch_error *err)
{
    edge_type *edges = &self->view.edges[relation];
    const book *index = &self->books[edges->to];
    TRY(check_offsets(edges, &(int64_t){0}, err));
    TRY(list_index_make(&self->lists[relation], index, edges->offsets.view.data, err));
    TRY(open_pieces(self, &edges->sources, index, &self->lists[relation], err));
    return open_pieces(self, &edges->ids, index, &self->lists[relation], err);
}

static perch_status learn_ranges(division *self, size_t type, perch_error *err)
{
    const node_type *nodes = &self->view.nodes[type];
    const stored_array *range = first_range(&nodes->tables);
    const parcel *all;
    TRY(cluster_gather(self->parts.peers, (parcel){range->view.shape, sizeof(int64_t)}, &self->pool,
                       &all, err));
    int64_t rows[MOST_PARTS];
    int64_t total = 0;
    for (size_t i = 0; i < self->parts.count; i++)
        total += rows[i] = *(const int64_t *)all[i].data;
    if (total != nodes->count)
        return fail(err, PERCH_EINVAL, "the ranks' ranges of %s/%s have %s rows in all, not %s",
                    nodes->name, range->name, count_text(total).text,
                    count_text(nodes->count).text);
    return book_of_ranges(&self->books[type], &self->parts, rows, err);
}

static perch_status open_ranges(division *self, size_t type, perch_error *err)
{
    const node_type *nodes = &self->view.nodes[type];
    if (first_range(&nodes->tables))
        TRY(learn_ranges(self, type, err));
    for (stored_array *table = nodes->tables.items;
         table < nodes->tables.items + nodes->tables.count; table++) {
        if (!table->is_range)
            continue;
        const stored_array piece = *table;
        TRY(division_add(self, table, &self->books[type], NULL, err));
        table->spread->pieces[0] = piece;
        table->view.shape[0] = nodes->count;
        table->view.data = NULL;
        TRY(division_publish(table, err));
    }
    return PERCH_OK;
}

perch_status division_open(division *out, const perch_dataset *dataset, cluster *peers,
                           perch_error *err)
{
    const bool in_parts = dataset->part_count > 1;
    if (!in_parts && peers->all.ranks > MOST_PARTS)
        return fail(err, PERCH_EUNSUPPORTED, "at most %d ranks can each supply a range of rows",
                    MOST_PARTS);
    allotment_init(&out->parts, in_parts ? dataset->part_count : (size_t)peers->all.ranks, peers);
    TRY(copy_description(out, dataset, err));
    for (size_t type = 0; type < dataset->node_type_count; type++)
        TRY(in_parts ? open_tables(out, type, &dataset->nodes[type].owners, err)
                     : open_ranges(out, type, err));
    for (size_t i = 0; in_parts && i < dataset->edge_type_count; i++)
        TRY(open_lists(out, i, err));
    return PERCH_OK;
}

static void each_piece(const division *self, void (*visit)(stored_array *piece))
{
    for (size_t key = 0; key < self->spread_count; key++)
        for (size_t i = 0; i < self->parts.held.count; i++)
            visit(&self->spreads[key].pieces[i]);
}

void division_release_pages(const division *self)
{
    each_piece(self, array_release_pages);
}

uint64_t division_bytes(const division *self, size_t ranks)
{
    uint64_t owners = 0;
    uint64_t indexes = 0;
    for (size_t i = 0; i < dataset_owner_count(&self->view); i++) {
        owners += (uint64_t)self->books[i].count;
        indexes += self->books[i].directories.capacity;
    }
    for (size_t i = 0; i < 2 * self->view.edge_type_count; i++)
        indexes += self->lists[i].starts.capacity;
    return owners + indexes / MIN(ranks, self->parts.held.count);
}

void division_close(division *self)
{
    each_piece(self, array_unmap);
    for (size_t i = 0; i < dataset_owner_count(&self->view); i++)
        book_close(&self->books[i]);
    for (size_t i = 0; i < 2 * self->view.edge_type_count; i++)
        buffer_free(&self->lists[i].starts);
    arena_free(&self->pool);
}

perch_status lists_of_part(part_lists *out, const edge_type *whole, size_t held, perch_error *err)
{
    const spread *sources = whole->sources.spread;
    out->edges = *whole;
    if (!sources)
        return PERCH_OK;
    const book *index = sources->index;
    TRY(buffer_reserve(&out->offsets, (uint64_t)(index->count + 1) * sizeof(int64_t),
                       "reading a part's lists", err));
    int64_t *offsets = out->offsets.data;
    for (int64_t v = 0, place = 0; v < index->count; v++) {
        place += index->owners[v] == index->parts->held.first + held;
        offsets[v + 1] = sources->lists->of_part[held][place];
    }
    out->edges.offsets.view.data = offsets;
    out->edges.sources = sources->pieces[held];
    if (whole->ids.name)
        out->edges.ids = whole->ids.spread->pieces[held];
    return PERCH_OK;
}
