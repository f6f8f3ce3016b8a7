#include "runtime/scheme/derive/stream.h"

#include "base/cache.h"
#include "base/checked.h"
#include "base/file.h"
#include "dataset/format/check.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { STRETCH_ITEMS = 1 << 16 };

perch_status derivers_create(const scheme *sampling, workers **out, perch_error *err)
{
    const size_t asked = sampling->job->threads ? (size_t)sampling->job->threads : MOST_DERIVERS;
    return workers_create(MIN(MIN(cpus_allowed(), asked), MOST_DERIVERS), NULL, out, err);
}

int64_t stretch_end(const edge_type *edges, int64_t begin)
{
    const int64_t *offsets = edges->offsets.view.data;
    const int64_t last = MIN(edges->offsets.view.shape[0] - 1, begin + STRETCH_ITEMS);
    int64_t end = begin;
    while (end < last && offsets[end] - offsets[begin] < STRETCH_ITEMS)
        end++;
    return end;
}

/* False if one is not below the limit. */
static bool widen(int64_t *ids, int64_t count, size_t id_bytes, int64_t limit)
{
    for (int64_t i = count; id_bytes == sizeof(uint32_t) && i-- > 0;) {
        uint32_t narrow;
        memcpy(&narrow, (const char *)ids + i * sizeof narrow, sizeof narrow);
        ids[i] = narrow;
    }
    bool fine = true;
    for (int64_t i = 0; i < count; i++)
        fine &= (uint64_t)ids[i] < (uint64_t)limit;
    return fine;
}

static perch_status read_ids(const list_stretch *self, const edge_type *edges, bool edge_ids,
                             int64_t limit, buffer *out, perch_error *err)
{
    const stored_array *array = edge_ids ? &edges->ids : &edges->sources;
    const int64_t *offsets = edges->offsets.view.data;
    const int64_t first = offsets[self->begin];
    TRY(buffer_reserve(out, (uint64_t)self->count * sizeof(int64_t), "reading lists", err));
    const int64_t *origins = self->origins ? self->origins : offsets;
    int64_t *positions = out->data;
    for (int64_t v = self->begin; !array->name && v < self->end; v++)
        for (int64_t i = 0; i < offsets[v + 1] - offsets[v]; i++)
            *positions++ = origins[v] + i;
    const size_t bytes = array->name ? array_row_bytes(array) : sizeof(int64_t);
    if (array->name)
        TRY(read_range(array, (uint64_t)first * bytes, (size_t)self->count * bytes, out->data,
                       err));
    return widen(out->data, self->count, bytes, limit) ? PERCH_OK
                                                       : refuse_damaged_lists(edges, edge_ids, err);
}

perch_status stretch_read(list_stretch *self, const perch_dataset *dataset, const edge_type *edges,
                          perch_error *err)
{
    const int64_t *offsets = edges->offsets.view.data;
    self->count = offsets[self->end] - offsets[self->begin];
    TRY(read_ids(self, edges, false, dataset->nodes[edges->from].count, &self->sources, err));
    return read_ids(self, edges, true, edges->id_count, &self->ids, err);
}

void stretch_free(list_stretch *self)
{
    buffer_free(&self->sources);
    buffer_free(&self->ids);
}

/* The cache's folder comes first, since a temporary one is often memory. */
static int open_nameless(arena *pool, const char **folder)
{
    const char *const folders[] = {cache_folder(pool), temporary_folder()};
    int fd = -1;
    for (size_t i = 0; fd < 0 && i < COUNT_OF(folders); i++) {
        char *path = folders[i] ? path_join(pool, folders[i], ".derived-XXXXXX") : NULL;
        *folder = folders[i];
        if (path && folder_make(folders[i], NULL) == PERCH_OK &&
            (fd = mkostemp(path, O_CLOEXEC)) >= 0)
            unlink(path);
    }
    return fd;
}

perch_status derived_start(derived_array *out, scheme *sampling, const char *what,
                           perch_array shape, perch_error *err)
{
    const char *folder = "memory";
    const int fd = sampling->dataset->path ? open_nameless(&sampling->pool, &folder)
                                           : memfd_create("perch-derived", MFD_CLOEXEC);
    if (fd < 0)
        return fail_errno(err, "cannot make room in %s for %s", folder, what);
    *out = (derived_array){{fd, arena_printf(&sampling->pool, "%s (in %s)", what, folder), shape},
                           true};
    return out->writer.path ? PERCH_OK : fail_memory(err, what);
}

perch_status derived_finish(derived_array *self, const scheme *sampling, const char *name,
                            stored_array *out, perch_error *err)
{
    const array_writer *writer = &self->writer;
    TRY(writer_finish(writer, err));
    *out = (stored_array){.name = name,
                          .view = writer->shape,
                          .file = sampling->dataset->path ? name : NULL,
                          .path = writer->path};
    self->is_open = false;
    if (!out->file)
        return array_absorb(out, writer->fd, NPY_HEADER_BYTES, err);
    return array_map(out, writer->fd, NPY_HEADER_BYTES + array_bytes(&out->view), NPY_HEADER_BYTES,
                     err);
}

void derived_abandon(derived_array *self)
{
    if (self->is_open)
        close(self->writer.fd);
    self->is_open = false;
}
