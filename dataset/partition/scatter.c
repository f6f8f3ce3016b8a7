#include "dataset/partition/scatter.h"

#include "base/observer.h"
#include "dataset/format/walk.h"

static perch_status start_in(array_place place, const char *top, const stored_array *like,
                             array_writer *out, perch_error *err)
{
    arena *pool = &place.work->dataset->pool;
    const char *folder = top ? arena_printf(pool, "%s/%s", top, place.type) : NULL;
    if (!folder)
        return fail_memory(err, "a path");
    return builder_start_array(place.work, folder, place.subfolder, like->name, like->view, out,
                               err);
}

perch_status start_common(array_place place, const stored_array *like, array_writer *out,
                          perch_error *err)
{
    return start_in(place, COMMON_FOLDER, like, out, err);
}

perch_status start_slice(array_place place, size_t part, const stored_array *like,
                         array_writer *out, perch_error *err)
{
    const char *top = arena_printf(&place.work->dataset->pool, PART_FOLDER, part);
    return start_in(place, top, like, out, err);
}

perch_status start_divided(dataset_builder *work, const stored_array *like, stored_array *out,
                           perch_error *err)
{
    perch_dataset *dataset = work->dataset;
    *out = (stored_array){
        .name = like->name, .view = like->view, .in_nanoseconds = like->in_nanoseconds};
    out->view.data = NULL;
    out->slices = arena_alloc(&dataset->pool, dataset->part_count, sizeof *out->slices);
    return out->slices ? PERCH_OK : fail_memory(err, "an array's description");
}

perch_status copy_whole(array_place place, const stored_array *array, stored_array *out,
                        perch_error *err)
{
    array_writer writer;
    TRY(start_common(place, array, &writer, err));
    row_reader reader CLEANUP(rows_close) = rows_of(array);
    while (rows_remain(&reader)) {
        row_run run;
        TRY(rows_take(&reader, INT64_MAX, &run, err));
        TRY(writer_append(&writer, run.rows, run.count, err));
        TRY(check_cancelled(place.work->observer, err));
    }
    TRY(builder_finish_array(place.work, &writer, out, err));
    out->in_nanoseconds = array->in_nanoseconds;
    return PERCH_OK;
}

/* Takes an array's rows in order, and gathers each part's into writes of a useful size. */
typedef struct scatterer {
    dataset_builder *work;
    row_reader rows;
    buffer buffers;
    int64_t buffer_rows; /* may be 0, where rows are so large that they need no gathering */
    int64_t buffered[MOST_PARTS];
    array_writer writers[MOST_PARTS];
} scatterer;

static perch_status scatterer_start(scatterer *self, array_place place, const stored_array *like,
                                    stored_array *out, perch_error *err)
{
    const size_t parts = place.work->dataset->part_count;
    const int64_t room = (int64_t)(SCATTER_BYTES / parts / self->rows.row_bytes);
    self->work = place.work;
    self->buffer_rows = MIN(room, like->view.shape[0]);
    TRY(buffer_reserve(&self->buffers, parts * (size_t)self->buffer_rows * self->rows.row_bytes,
                       "write buffers", err));
    TRY(start_divided(place.work, like, out, err));
    for (size_t part = 0; part < parts; part++)
        TRY(start_slice(place, part, like, &self->writers[part], err));
    return PERCH_OK;
}

static char *buffered_row(const scatterer *self, size_t part, int64_t row)
{
    return (char *)self->buffers.data +
           (part * (size_t)self->buffer_rows + (size_t)row) * self->rows.row_bytes;
}

static perch_status flush_part(scatterer *self, size_t part, perch_error *err)
{
    TRY(writer_append(&self->writers[part], buffered_row(self, part, 0), self->buffered[part],
                      err));
    self->buffered[part] = 0;
    return report_progress(self->work->observer, "writing parts", self->rows.read,
                           self->rows.array->view.shape[0], err);
}

static perch_status scatter_next(scatterer *self, int64_t wanted, size_t part, perch_error *err)
{
    for (row_run run; wanted > 0; wanted -= run.count) {
        TRY(rows_take(&self->rows, wanted, &run, err));
        if (self->buffered[part] + run.count > self->buffer_rows)
            TRY(flush_part(self, part, err));
        if (run.count > self->buffer_rows) {
            TRY(writer_append(&self->writers[part], run.rows, run.count, err));
            continue;
        }
        memcpy(buffered_row(self, part, self->buffered[part]), run.rows,
               (size_t)run.count * self->rows.row_bytes);
        self->buffered[part] += run.count;
    }
    return PERCH_OK;
}

static perch_status finish_slices(scatterer *self, stored_array *out, perch_error *err)
{
    for (size_t part = 0; part < self->work->dataset->part_count; part++) {
        TRY(flush_part(self, part, err));
        TRY(builder_finish_array(self->work, &self->writers[part], &out->slices[part], err));
    }
    return PERCH_OK;
}

static void scatterer_end(scatterer *self)
{
    rows_close(&self->rows);
    buffer_free(&self->buffers);
}

perch_status scatter_rows(array_place place, const stored_array *array, const stored_array *owners,
                          stored_array *out, perch_error *err)
{
    scatterer self CLEANUP(scatterer_end) = {.rows = rows_of(array)};
    row_reader reader CLEANUP(rows_close) = rows_of(owners);
    TRY(scatterer_start(&self, place, array, out, err));
    while (rows_remain(&reader)) {
        row_run parts;
        TRY(rows_take(&reader, INT64_MAX, &parts, err));
        for (int64_t i = 0; i < parts.count; i++)
            TRY(scatter_next(&self, 1, parts.bytes[i], err));
    }
    return finish_slices(&self, out, err);
}

perch_status scatter_lists(array_place place, const stored_array *array, const edge_type *edges,
                           const uint8_t *owners, stored_array *out, perch_error *err)
{
    stored_array like = *array;
    if (like.view.dtype == PERCH_I32) /* as wrapped sources may be; none is negative */
        like.view.dtype = PERCH_U32;
    scatterer self CLEANUP(scatterer_end) = {.rows = rows_of(array)};
    span_reader spans CLEANUP(spans_close) = spans_of(edges);
    TRY(scatterer_start(&self, place, &like, out, err));
    for (int64_t node = 0; node < edges->offsets.view.shape[0] - 1; node++) {
        TRY(spans_next(&spans, err));
        TRY(scatter_next(&self, spans.end - spans.begin, owners[node], err));
    }
    return finish_slices(&self, out, err);
}
