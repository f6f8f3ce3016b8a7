#include "dataset/partition/deal.h"

#include "base/observer.h"
#include "dataset/format/walk.h"

static perch_status start_in(array_place place, const char *top, const stored_array *like,
                             array_writer *writer, stored_array *out, perch_error *err)
{
    arena *pool = &place.work->dataset->pool;
    const char *folder = top ? arena_printf(pool, "%s/%s", top, place.type) : NULL;
    if (!folder)
        return fail_memory(err, "a path");
    TRY(draft_start_array(place.work, folder, place.subfolder, like->name, writer, out, err));
    writer->shape = (perch_array){
        .dtype = like->view.dtype, .ndim = like->view.ndim, .shape = {0, like->view.shape[1]}};
    out->path = writer->path;
    out->in_nanoseconds = like->in_nanoseconds;
    return PERCH_OK;
}

perch_status start_common(array_place place, const stored_array *like, array_writer *writer,
                          stored_array *out, perch_error *err)
{
    return start_in(place, COMMON_FOLDER, like, writer, out, err);
}

perch_status start_piece(array_place place, size_t part, const stored_array *like,
                         array_writer *writer, stored_array *divided, perch_error *err)
{
    const char *top = arena_printf(&place.work->dataset->pool, PART_FOLDER, part);
    return start_in(place, top, like, writer, &divided->pieces[part], err);
}

perch_status start_divided(draft *work, const stored_array *like, stored_array *out,
                           perch_error *err)
{
    perch_dataset *dataset = work->dataset;
    *out = (stored_array){
        .name = like->name, .view = like->view, .in_nanoseconds = like->in_nanoseconds};
    out->view.data = NULL;
    out->pieces = arena_alloc(&dataset->pool, dataset->part_count, sizeof *out->pieces);
    return out->pieces ? PERCH_OK : fail_memory(err, "an array's description");
}

perch_status copy_whole(array_place place, const stored_array *array, stored_array *out,
                        perch_error *err)
{
    array_writer writer;
    TRY(start_common(place, array, &writer, out, err));
    row_reader reader CLEANUP(rows_close) = rows_of(array);
    while (rows_remain(&reader)) {
        const void *rows;
        int64_t count;
        TRY(rows_take(&reader, INT64_MAX, &rows, &count, err));
        TRY(writer_append(&writer, rows, count, err));
        TRY(check_cancelled(place.work->observer, err));
    }
    return draft_finish_array(place.work, &writer, out, err);
}

/* Takes an array's rows in order, and gathers each part's into writes of a useful size. */
typedef struct dealer {
    draft *work;
    row_reader rows;
    buffer piles;
    int64_t pile_rows; /* may be 0, where rows are so large that they need no gathering */
    int64_t piled[MOST_PARTS];
    array_writer writers[MOST_PARTS];
} dealer;

static perch_status dealer_start(dealer *self, array_place place, const stored_array *like,
                                 stored_array *out, perch_error *err)
{
    const size_t parts = place.work->dataset->part_count;
    const int64_t room = (int64_t)(DEAL_BYTES / parts / self->rows.row_bytes);
    self->work = place.work;
    self->pile_rows = MIN(room, like->view.shape[0]);
    TRY(buffer_reserve(&self->piles, parts * (size_t)self->pile_rows * self->rows.row_bytes,
                       "write buffers", err));
    TRY(start_divided(place.work, like, out, err));
    for (size_t part = 0; part < parts; part++)
        TRY(start_piece(place, part, like, &self->writers[part], out, err));
    return PERCH_OK;
}

static char *pile_row(const dealer *self, size_t part, int64_t row)
{
    return (char *)self->piles.data +
           (part * (size_t)self->pile_rows + (size_t)row) * self->rows.row_bytes;
}

static perch_status write_pile(dealer *self, size_t part, perch_error *err)
{
    TRY(writer_append(&self->writers[part], pile_row(self, part, 0), self->piled[part], err));
    self->piled[part] = 0;
    return report_progress(self->work->observer, "writing parts", self->rows.read,
                           self->rows.array->view.shape[0], err);
}

static perch_status deal_next(dealer *self, int64_t wanted, size_t part, perch_error *err)
{
    for (int64_t count; wanted > 0; wanted -= count) {
        const void *rows;
        TRY(rows_take(&self->rows, wanted, &rows, &count, err));
        if (self->piled[part] + count > self->pile_rows)
            TRY(write_pile(self, part, err));
        if (count > self->pile_rows) {
            TRY(writer_append(&self->writers[part], rows, count, err));
            continue;
        }
        memcpy(pile_row(self, part, self->piled[part]), rows, (size_t)count * self->rows.row_bytes);
        self->piled[part] += count;
    }
    return PERCH_OK;
}

static perch_status finish_pieces(dealer *self, stored_array *out, perch_error *err)
{
    for (size_t part = 0; part < self->work->dataset->part_count; part++) {
        TRY(write_pile(self, part, err));
        TRY(draft_finish_array(self->work, &self->writers[part], &out->pieces[part], err));
    }
    return PERCH_OK;
}

static void dealer_end(dealer *self)
{
    rows_close(&self->rows);
    buffer_free(&self->piles);
}

perch_status deal_rows(array_place place, const stored_array *array, const stored_array *owners,
                       stored_array *out, perch_error *err)
{
    dealer self CLEANUP(dealer_end) = {.rows = rows_of(array)};
    row_reader reader CLEANUP(rows_close) = rows_of(owners);
    TRY(dealer_start(&self, place, array, out, err));
    while (rows_remain(&reader)) {
        const void *parts;
        int64_t count;
        TRY(rows_take(&reader, INT64_MAX, &parts, &count, err));
        for (int64_t i = 0; i < count; i++)
            TRY(deal_next(&self, 1, ((const uint8_t *)parts)[i], err));
    }
    return finish_pieces(&self, out, err);
}

perch_status deal_lists(array_place place, const stored_array *array, const edge_type *edges,
                        const uint8_t *owners, stored_array *out, perch_error *err)
{
    stored_array like = *array;
    if (like.view.dtype == PERCH_I32) /* as wrapped sources may be; none is negative */
        like.view.dtype = PERCH_U32;
    dealer self CLEANUP(dealer_end) = {.rows = rows_of(array)};
    span_reader spans CLEANUP(spans_close) = spans_of(edges);
    TRY(dealer_start(&self, place, &like, out, err));
    for (int64_t node = 0; node < edges->offsets.view.shape[0] - 1; node++) {
        TRY(spans_next(&spans, err));
        TRY(deal_next(&self, spans.end - spans.begin, owners[node], err));
    }
    return finish_pieces(&self, out, err);
}
