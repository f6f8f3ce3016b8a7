/* Reading lists and writing derived arrays, a stretch at a time. */
#ifndef PERCH_RUNTIME_SCHEME_DERIVE_STREAM_H
#define PERCH_RUNTIME_SCHEME_DERIVE_STREAM_H

#include "base/pages.h"
#include "base/workers.h"
#include "dataset/format/parts.h"
#include "dataset/format/writer.h"
#include "runtime/scheme/scheme.h"

enum { MOST_DERIVERS = 16 };

/* The lists of nodes [begin, end), with their ids checked. */
typedef struct list_stretch {
    size_t worker; /* that read it, below MOST_DERIVERS */
    int64_t begin;
    int64_t end;
    int64_t count;
    buffer sources; /* int64 */
    buffer ids;
} list_stretch;

typedef perch_status (*stretch_visitor)(void *context, const list_stretch *lists, perch_error *err);

typedef struct stretch_walk {
    const edge_type *edges;
    /* For a part's lists, the whole's offsets, from which ids that are positions count. */
    const int64_t *origins;
    stretch_visitor prepare; /* on the job's threads; NULL: one thread does all */
    stretch_visitor visit;   /* then, in order */
    void *context;
    const perch_observer *observer;
    const char *task; /* for its progress */
    ledger *budget;
} stretch_walk;

perch_status walk_stretches(const scheme *sampling, const stretch_walk *walk, perch_error *err);

static inline bool is_added_reverse(const edge_type *edges, int64_t id, int64_t source,
                                    int64_t destination)
{
    const uint8_t *ascending = edges->ascending.name ? edges->ascending.view.data : NULL;
    return ascending && !is_users_edge(ascending[id / 8], id, source, destination);
}

/* The parts whose lists this rank derives from. A whole edge type is one. */
static inline size_t parts_to_derive(const edge_type *edges)
{
    return edges->sources.dist ? edges->sources.dist->index->parts->held.count : 1;
}

/* Where a derived array's part goes: in its slice, or in itself if it is whole. */
static inline stored_array *derived_home(stored_array *array, size_t held)
{
    return array->dist ? &array->dist->slices[held] : array;
}

/* A zeroed one may be abandoned. */
typedef struct derived_array {
    array_writer writer;
    bool is_open;
} derived_array;

/* Starts a file without a name, which therefore cannot be left behind. */
perch_status derived_start(derived_array *out, scheme *sampling, const char *what,
                           perch_array shape, perch_error *err);

/* Maps what was written, and hands it over. */
perch_status derived_finish(derived_array *self, const scheme *sampling, const char *name,
                            stored_array *out, perch_error *err);
void derived_abandon(derived_array *self);

static inline perch_array id_vector(int64_t limit)
{
    return (perch_array){.dtype = limit <= UINT32_MAX ? PERCH_U32 : PERCH_I64, .ndim = 1};
}

#endif
