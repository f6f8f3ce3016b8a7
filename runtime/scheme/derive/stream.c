#include "runtime/scheme/derive/stream.h"

#include "base/cache.h"
#include "base/checked.h"
#include "base/file.h"
#include "base/observer.h"
#include "dataset/format/check.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { STRETCH_ITEMS = 1 << 16 };

static int64_t stretch_end(const edge_type *edges, int64_t begin)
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

static perch_status read_ids(const list_stretch *self, const stretch_walk *walk, bool edge_ids,
                             int64_t limit, buffer *out, perch_error *err)
{
    const edge_type *edges = walk->edges;
    const stored_array *array = edge_ids ? &edges->ids : &edges->sources;
    const int64_t *offsets = edges->offsets.view.data;
    const int64_t first = offsets[self->begin];
    TRY(buffer_reserve(out, (uint64_t)self->count * sizeof(int64_t), "reading lists", err));
    const int64_t *origins = walk->origins ? walk->origins : offsets;
    int64_t *positions = out->data;
    for (int64_t v = self->begin; !array->name && v < self->end; v++)
        for (int64_t i = 0; i < offsets[v + 1] - offsets[v]; i++)
            *positions++ = origins[v] + i;
    const size_t bytes = array->name ? array_row_bytes(array) : sizeof(int64_t);
    if (array->name)
        TRY(read_range(array, first, self->count, out->data, err));
    return widen(out->data, self->count, bytes, limit) ? PERCH_OK
                                                       : refuse_damaged_lists(edges, edge_ids, err);
}

typedef struct stretch_reading {
    const perch_dataset *dataset;
    const stretch_walk *walk;
    workers *pool;
    list_stretch stretches[MOST_DERIVERS];
} stretch_reading;

static void end_reading(stretch_reading *self)
{
    workers_destroy(self->pool);
    for (size_t i = 0; i < MOST_DERIVERS; i++) {
        buffer_free(&self->stretches[i].sources);
        buffer_free(&self->stretches[i].ids);
    }
}

static perch_status read_stretch(void *context, size_t task, size_t worker, perch_error *err)
{
    (void)worker;
    stretch_reading *self = context;
    const stretch_walk *walk = self->walk;
    const int64_t *offsets = walk->edges->offsets.view.data;
    list_stretch *lists = &self->stretches[task];
    lists->count = offsets[lists->end] - offsets[lists->begin];
    TRY(read_ids(lists, walk, false, self->dataset->nodes[walk->edges->from].count, &lists->sources,
                 err));
    TRY(read_ids(lists, walk, true, walk->edges->id_count, &lists->ids, err));
    return walk->prepare ? walk->prepare(walk->context, lists, err) : PERCH_OK;
}

perch_status walk_stretches(const scheme *sampling, const stretch_walk *walk, perch_error *err)
{
    const size_t asked = sampling->job->threads ? (size_t)sampling->job->threads : MOST_DERIVERS;
    const size_t threads = walk->prepare ? MIN(MIN(cpus_allowed(), asked), MOST_DERIVERS) : 1;
    const int64_t nodes = walk->edges->offsets.view.shape[0] - 1;
    stretch_reading self CLEANUP(end_reading) = {sampling->dataset, walk};
    if (threads > 1)
        TRY(workers_create(threads, NULL, &self.pool, err));
    for (int64_t next = 0; next < nodes;) {
        size_t tasks = 0;
        for (; tasks < threads && next < nodes; tasks++) {
            list_stretch *lists = &self.stretches[tasks];
            lists->worker = tasks;
            lists->sources.budget = lists->ids.budget = walk->budget;
            lists->begin = next;
            next = lists->end = stretch_end(walk->edges, next);
        }
        TRY(self.pool ? workers_run(self.pool, tasks, read_stretch, &self, err)
                      : read_stretch(&self, 0, 0, err));
        for (size_t i = 0; i < tasks; i++)
            TRY(walk->visit(walk->context, &self.stretches[i], err));
        TRY(report_progress(walk->observer, walk->task, next, nodes, err));
    }
    return PERCH_OK;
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
