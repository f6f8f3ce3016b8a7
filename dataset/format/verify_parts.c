/* Checking that a dataset's parts agree with its owners and its offsets. */
#include "dataset/format/parts.h"

#include "base/bitset.h"
#include "base/number.h"
#include "dataset/format/walk.h"

#include <inttypes.h>

/* Every one of the `parts` slices must have the rows that `rows` says. */
static perch_status check_rows(const stored_array *array, const int64_t *rows, size_t parts,
                               perch_error *err)
{
    for (size_t part = 0; array->slices && part < parts; part++) {
        const stored_array *slice = &array->slices[part];
        if (slice->view.shape[0] != rows[part])
            return fail(err, PERCH_EFORMAT, "%s: it has %s rows, but its part owns %s", slice->path,
                        count_text(slice->view.shape[0]).text, count_text(rows[part]).text);
    }
    return PERCH_OK;
}

static perch_status check_tables(const stored_array *owners, const array_list *tables, size_t parts,
                                 perch_error *err)
{
    int64_t rows[MOST_PARTS] = {0};
    row_reader reader CLEANUP(rows_close) = rows_of(owners);
    while (rows_remain(&reader)) {
        row_run run;
        TRY(rows_take(&reader, INT64_MAX, &run, err));
        for (int64_t i = 0; i < run.count; i++)
            rows[run.bytes[i]]++;
    }
    for (size_t part = parts; part < MOST_PARTS; part++)
        if (rows[part])
            return fail(err, PERCH_EFORMAT, "%s: damaged: it names part %zu, but there are %zu",
                        owners->path, part, parts);
    for (size_t i = 0; i < tables->count; i++)
        TRY(check_rows(&tables->items[i], rows, parts, err));
    return PERCH_OK;
}

static perch_status check_edge_ownership(const perch_dataset *dataset, const edge_type *edges,
                                         perch_error *err)
{
    int64_t entries[MOST_PARTS] = {0};
    span_reader spans CLEANUP(spans_close) = spans_of(edges);
    const uint8_t *owners = dataset->nodes[edges->to].owners.view.data;
    for (int64_t node = 0; node < dataset->nodes[edges->to].count; node++) {
        TRY(spans_next(&spans, err));
        entries[owners[node]] += spans.end - spans.begin;
    }
    TRY(check_rows(&edges->sources, entries, dataset->part_count, err));
    TRY(check_rows(&edges->ids, entries, dataset->part_count, err));
    if (!edges->owners.name)
        return PERCH_OK;
    return check_tables(&edges->owners, &edges->tables, dataset->part_count, err);
}

perch_status check_ownership(const perch_dataset *dataset, perch_error *err)
{
    for (size_t i = 0; i < dataset->node_type_count; i++)
        TRY(check_tables(&dataset->nodes[i].owners, &dataset->nodes[i].tables, dataset->part_count,
                         err));
    for (size_t i = 0; i < dataset->edge_type_count; i++)
        TRY(check_edge_ownership(dataset, &dataset->edges[i], err));
    return PERCH_OK;
}

/* An edge belongs with its destination, which in a reverse is the source. */
static perch_status check_edge_owners(void *context, const list_run *run, perch_error *err)
{
    const list_walk *walk = context;
    const edge_type *edges = walk->edges;
    const bool is_mirror = edges->reverse_of != NOT_A_REVERSE;
    const stored_array *edge_owners =
        &(is_mirror ? &walk->dataset->edges[edges->reverse_of] : edges)->owners;
    const uint8_t *source_owners = walk->dataset->nodes[edges->from].owners.view.data;
    const uint8_t *ascending = edges->ascending.view.data;
    for (int64_t i = 0; i < run->count; i++) {
        const int64_t id = run->ids ? run->ids[i] : run->position + i;
        const int64_t source = run->sources[i];
        const bool is_reverse =
            is_mirror || (ascending && !is_users_edge(ascending[id / 8], id, source, run->node));
        const size_t part = is_reverse ? source_owners[source] : walk->part;
        if (((const uint8_t *)edge_owners->view.data)[id] != part)
            return fail(err, PERCH_EFORMAT,
                        "%s: edge %" PRId64 " is not in part %zu, where its destination is",
                        edge_owners->path, id, part);
    }
    return PERCH_OK;
}

/* Takes each listed node out of `halo`, which must leave it empty. */
static perch_status compare_halo(row_reader *listed, uint64_t *halo, perch_error *err)
{
    bool agrees = true;
    for (int64_t previous = -1; agrees && rows_remain(listed);) {
        row_run row;
        TRY(rows_take(listed, 1, &row, err));
        const int64_t node = *row.ids;
        agrees = node > previous && bitset_has(halo, (size_t)node);
        bitset_put(halo, (size_t)node, false);
        previous = node;
    }
    for (size_t word = 0; word < bitset_words(listed->limit); word++)
        agrees &= halo[word] == 0;
    if (agrees)
        return PERCH_OK;
    return fail(err, PERCH_EFORMAT,
                "%s: it is not the other parts' nodes that this part's lists name, in order",
                listed->array->path);
}

static perch_status check_halo(const perch_dataset *dataset, size_t part, size_t type,
                               perch_error *err)
{
    const node_type *nodes = &dataset->nodes[type];
    stored_array slice CLEANUP(array_unmap) = nodes->halo.slices[part];
    row_reader listed CLEANUP(rows_close) = ids_below(&slice, nodes->count);
    buffer halo CLEANUP(buffer_free) = {0};
    int64_t cut;
    TRY(buffer_reserve(&halo, bitset_size(nodes->count), "a halo", err));
    TRY(part_find_halo(dataset, part, type, nodes->owners.view.data, halo.data, &cut, err));
    TRY(array_open(&slice, err));
    return compare_halo(&listed, halo.data, err);
}

perch_status check_part(const perch_dataset *dataset, size_t part, const perch_observer *observer,
                        perch_error *err)
{
    list_walk walk = {
        .dataset = dataset, .with_ids = true, .part = part, .observer = observer, .task = "lists"};
    for (size_t i = 0; i < dataset->edge_type_count; i++) {
        walk.edges = &dataset->edges[i];
        walk.owners = dataset->nodes[walk.edges->to].owners.view.data;
        TRY(walk_lists(&walk, check_edge_owners, &walk, err));
        TRY(walk_withheld(&walk, check_edge_owners, &walk, err));
    }
    for (size_t i = 0; i < dataset->node_type_count; i++)
        TRY(check_halo(dataset, part, i, err));
    return PERCH_OK;
}
