#include "dataset/format/walk.h"

#include "base/observer.h"
#include "dataset/format/matrix.h"

#include <inttypes.h>

row_reader rows_of(const stored_array *array)
{
    return (row_reader){
        .array = array, .limit = ROWS_AS_STORED, .row_bytes = array_row_bytes(array)};
}

row_reader ids_below(const stored_array *array, int64_t limit)
{
    return (row_reader){.array = array, .limit = limit, .row_bytes = sizeof(int64_t)};
}

static perch_status check_buffered_ids(const row_reader *self, int64_t count, perch_error *err)
{
    const int64_t *ids = self->room.data;
    uint64_t signs = 0; /* negative once an id, or its room below the limit, is */
    for (int64_t i = 0; i < count; i++)
        signs |= (uint64_t)ids[i] | ((uint64_t)self->limit - 1 - (uint64_t)ids[i]);
    for (int64_t i = 0; signs >> 63 && i < count; i++)
        if (ids[i] < 0 || ids[i] >= self->limit)
            return refuse_id(self->array, self->read + i, ids[i], self->limit, err);
    return PERCH_OK;
}

perch_status rows_refill(row_reader *self, perch_error *err)
{
    const stored_array *array = self->array;
    const int64_t capacity = (int64_t)MAX(1, WALK_BYTES / self->row_bytes);
    const int64_t count = MIN(capacity, array->view.shape[0] - self->read);
    if (count == 0)
        return fail(err, PERCH_EFORMAT, "%s: damaged: it has too few rows", array->path);
    const size_t stored = array_row_bytes(array);
    TRY(buffer_reserve(&self->room, (size_t)count * self->row_bytes, "a read buffer", err));
    TRY(array_read(array, (uint64_t)self->read * stored, (size_t)count * stored, self->room.data,
                   err));
    if (stored != self->row_bytes)
        widen_in_place(self->room.data, count, array->view.dtype);
    if (self->limit != ROWS_AS_STORED)
        TRY(check_buffered_ids(self, count, err));
    self->read += count;
    self->next = self->room.data;
    self->left = count;
    return PERCH_OK;
}

void rows_close(row_reader *self)
{
    buffer_free(&self->room);
}

span_reader spans_of(const edge_type *edges)
{
    return (span_reader){.offsets = ids_below(&edges->offsets, edges->count + 1)};
}

static perch_status take_offset(span_reader *self, perch_error *err)
{
    row_run offset;
    TRY(rows_take(&self->offsets, 1, &offset, err));
    self->begin = self->end;
    self->end = *offset.ids;
    return PERCH_OK;
}

perch_status spans_next(span_reader *self, perch_error *err)
{
    const bool is_first = self->nodes_read++ == 0;
    if (is_first)
        TRY(take_offset(self, err));
    TRY(take_offset(self, err));
    const int64_t entries = self->offsets.limit - 1;
    if (self->end < self->begin || (is_first && self->begin != 0) ||
        (!rows_remain(&self->offsets) && self->end != entries))
        return fail(err, PERCH_EFORMAT,
                    "%s: damaged at node %" PRId64 ": offsets must climb from 0 to %" PRId64,
                    self->offsets.array->path, self->nodes_read - 1, entries);
    return PERCH_OK;
}

void spans_close(span_reader *self)
{
    rows_close(&self->offsets);
}

typedef struct walker {
    stored_array opened[2]; /* the part's slices of the sources and ids, if those are divided */
    span_reader spans;
    row_reader sources;
    row_reader ids;
} walker;

static void walker_close(walker *self)
{
    spans_close(&self->spans);
    rows_close(&self->sources);
    rows_close(&self->ids);
    for (size_t i = 0; i < COUNT_OF(self->opened); i++)
        array_unmap(&self->opened[i]);
}

static perch_status open_ids(const stored_array *array, size_t part, int64_t limit,
                             stored_array *opened, row_reader *out, perch_error *err)
{
    if (array->slices) {
        *opened = array->slices[part];
        TRY(array_open(opened, err));
    }
    *out = ids_below(array->slices ? opened : array, limit);
    return PERCH_OK;
}

static perch_status visit_list(walker *self, int64_t node, run_visitor visit, void *context,
                               perch_error *err)
{
    row_run sources;
    row_run ids = {0};
    for (int64_t at = self->spans.begin; at < self->spans.end; at += sources.count) {
        TRY(rows_take(&self->sources, self->spans.end - at, &sources, err));
        if (self->ids.array) {
            TRY(rows_take(&self->ids, sources.count, &ids, err));
            if (ids.count != sources.count) /* the buffers hold as many, and are filled in step */
                return fail(err, PERCH_EFORMAT, "%s: damaged: it has too few rows",
                            self->ids.array->path);
        }
        TRY(visit(context, &(list_run){node, at, sources.count, sources.ids, ids.ids}, err));
    }
    return PERCH_OK;
}

perch_status walk_lists(const list_walk *walk, run_visitor visit, void *context, perch_error *err)
{
    const edge_type *edges = walk->edges;
    walker self CLEANUP(walker_close) = {.spans = spans_of(edges)};
    const int64_t nodes = walk->dataset->nodes[edges->to].count;
    TRY(open_ids(&edges->sources, walk->part, walk->dataset->nodes[edges->from].count,
                 &self.opened[0], &self.sources, err));
    if (walk->with_ids && edges->ids.name)
        TRY(open_ids(&edges->ids, walk->part, edges->id_count, &self.opened[1], &self.ids, err));
    for (int64_t node = 0; node < nodes; node++) {
        if (node % NODES_PER_REPORT == 0)
            TRY(report_progress(walk->observer, walk->task, node, nodes, err));
        TRY(spans_next(&self.spans, err));
        if (!walk->owners || walk->owners[node] == walk->part)
            TRY(visit_list(&self, node, visit, context, err));
    }
    return PERCH_OK;
}

perch_status walk_withheld(const list_walk *walk, run_visitor visit, void *context,
                           perch_error *err)
{
    if (!walk->edges->withheld.name)
        return PERCH_OK;
    row_reader pairs CLEANUP(rows_close) = rows_of(&walk->edges->withheld);
    const edge_type *edges = walk->edges;
    const int64_t limits[] = {walk->dataset->nodes[edges->from].count,
                              walk->dataset->nodes[edges->to].count};
    for (int64_t row = 0; rows_remain(&pairs); row++) {
        row_run pair;
        TRY(rows_take(&pairs, 1, &pair, err));
        const int64_t *ends = pair.ids;
        for (size_t end = 0; end < COUNT_OF(limits); end++)
            if ((uint64_t)ends[end] >= (uint64_t)limits[end])
                return refuse_id(pairs.array, row, ends[end], limits[end], err);
        const int64_t id = listed_id_count(edges) + row;
        const list_run run = {.node = ends[1], .count = 1, .sources = ends, .ids = &id};
        if (visit && (!walk->owners || walk->owners[run.node] == walk->part))
            TRY(visit(context, &run, err));
    }
    return PERCH_OK;
}
