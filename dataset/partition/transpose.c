/* A counting sort whose output is made a window at a time, so that its memory is bounded. */
#include "dataset/partition/transpose.h"

#include "dataset/format/walk.h"

enum { MOST_PASSES = 32, USUAL_PASSES = 4 };

#define USUAL_WINDOW_BYTES (256 * MIB)

typedef struct transposer {
    list_walk walk;
    buffer next; /* per source, where its next entry goes; then the end of them all */
    buffer window;
    bool is_narrow;
    int64_t first; /* the window's sources are [first, end) */
    int64_t end;
    int64_t base; /* the entries before it */
} transposer;

static uint64_t offsets_bytes(const perch_dataset *dataset, const edge_type *edges)
{
    return (uint64_t)(dataset->nodes[edges->from].count + 1) * sizeof(int64_t);
}

static uint64_t entries_bytes(const perch_dataset *dataset, const edge_type *edges)
{
    return (uint64_t)edges->count * dtype_size(dtype_of_ids(dataset->nodes[edges->to].count));
}

uint64_t transpose_bytes(const perch_dataset *dataset, const edge_type *edges)
{
    return offsets_bytes(dataset, edges) + 2 * WALK_BYTES + MIB +
           entries_bytes(dataset, edges) / MOST_PASSES;
}

static perch_status count_sources(void *context, const list_run *run, perch_error *err)
{
    (void)err;
    int64_t *counts = ((transposer *)context)->next.data;
    for (int64_t i = 0; i < run->count; i++)
        counts[run->sources[i] + 1]++;
    return PERCH_OK;
}

static perch_status fill_window(void *context, const list_run *run, perch_error *err)
{
    (void)err;
    const transposer *self = context;
    int64_t *next = self->next.data;
    for (int64_t i = 0; i < run->count; i++) {
        const int64_t source = run->sources[i];
        if (source < self->first || source >= self->end)
            continue;
        const int64_t at = next[source]++ - self->base;
        if (self->is_narrow)
            ((uint32_t *)self->window.data)[at] = (uint32_t)run->node;
        else
            ((int64_t *)self->window.data)[at] = run->node;
    }
    return PERCH_OK;
}

static perch_status write_offsets(transposer *self, array_writer *out, perch_error *err)
{
    const perch_dataset *dataset = self->walk.dataset;
    const int64_t nodes = dataset->nodes[self->walk.edges->from].count;
    TRY(buffer_reserve(&self->next, offsets_bytes(dataset, self->walk.edges), "counting edges",
                       err));
    TRY(walk_lists(&self->walk, count_sources, self, err));
    int64_t *offsets = self->next.data;
    for (int64_t node = 0; node < nodes; node++)
        offsets[node + 1] += offsets[node];
    return writer_append(out, offsets, nodes + 1, err);
}

static perch_status write_entries(transposer *self, uint64_t window_bytes, array_writer *out,
                                  perch_error *err)
{
    const int64_t nodes = self->walk.dataset->nodes[self->walk.edges->from].count;
    const int64_t room = (int64_t)(window_bytes / writer_row_bytes(out));
    const int64_t *starts = self->next.data; /* still so, from `first` on */
    for (; self->first < nodes; self->first = self->end) {
        self->base = starts[self->first];
        self->end = self->first + 1;
        while (self->end < nodes && starts[self->end + 1] - self->base <= room)
            self->end++;
        const int64_t count = starts[self->end] - self->base;
        if ((uint64_t)count * writer_row_bytes(out) > self->window.capacity)
            buffer_free(&self->window); /* or both sizes would be resident for a moment */
        TRY(buffer_reserve(&self->window, (uint64_t)count * writer_row_bytes(out),
                           "one node's outgoing edges", err));
        TRY(walk_lists(&self->walk, fill_window, self, err));
        TRY(writer_append(out, self->window.data, count, err));
    }
    return PERCH_OK;
}

static stored_array read_back(const array_writer *writer)
{
    return (stored_array){.name = writer->path,
                          .file = writer->path,
                          .path = writer->path,
                          .view = writer->shape,
                          .fd = writer->fd,
                          .data_offset = NPY_HEADER_BYTES};
}

static void transposer_end(transposer *self)
{
    buffer_free(&self->next);
    buffer_free(&self->window);
}

perch_status transpose_lists(dataset_builder *work, const perch_dataset *dataset,
                             const edge_type *edges, uint64_t memory, edge_type *out,
                             perch_error *err)
{
    const perch_dtype dtype = dtype_of_ids(dataset->nodes[edges->to].count);
    const uint64_t wanted = MAX(USUAL_WINDOW_BYTES, entries_bytes(dataset, edges) / USUAL_PASSES);
    const uint64_t allowed = memory - offsets_bytes(dataset, edges) - 3 * WALK_BYTES;
    ledger budget = {.limit = memory, .name = "budget"};
    transposer self CLEANUP(transposer_end) = {
        .walk = {dataset, edges, .observer = work->observer, .task = "reversing edges"},
        .next = {.budget = &budget},
        .window = {.budget = &budget},
        .is_narrow = dtype == PERCH_U32};
    array_writer offsets;
    array_writer entries;
    TRY(builder_scratch_array(work, "a scratch file", PERCH_I64, 1, &offsets, err));
    TRY(builder_scratch_array(work, "a scratch file", dtype, 1, &entries, err));
    TRY(write_offsets(&self, &offsets, err));
    TRY(write_entries(&self, MIN(wanted, allowed), &entries, err));
    *out = (edge_type){.name = edges->name,
                       .from = edges->to,
                       .to = edges->from,
                       .count = edges->count,
                       .offsets = read_back(&offsets),
                       .sources = read_back(&entries)};
    return PERCH_OK;
}
