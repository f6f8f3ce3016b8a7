/* Lists say which edges enter a node. A link is an edge by id, so they are turned inside out. */
#include "runtime/scheme/derive/derive.h"

#include "base/checked.h"
#include "dataset/format/walk.h"
#include "runtime/scheme/derive/stream.h"

enum { IDS_AHEAD = 32, CELLS_PER_PAIR = 2 };

typedef struct inversion {
    scheme *sampling;
    const perch_observer *observer;
    part_lists input;
    const directory_word *owned; /* the part's edges; NULL if the edge type is whole */
    buffer window; /* the ends of the edges at places [first, end), as they will be stored */
    int64_t first;
    int64_t end;
    derived_array ends;
} inversion;

/* Where an edge's ends go in the window, or NULL. */
static char *place_of(const inversion *work, int64_t id, size_t id_bytes)
{
    int64_t place = id;
    if (work->owned && !directory_find(work->owned[id >> 6], id, &place))
        return NULL;
    return place >= work->first && place < work->end
               ? (char *)work->window.data + (place - work->first) * 2 * id_bytes
               : NULL;
}

static void store_ends(char *place, size_t id_bytes, int64_t source, int64_t destination)
{
    if (id_bytes == sizeof(uint32_t))
        memcpy(place, (uint32_t[]){(uint32_t)source, (uint32_t)destination}, 2 * sizeof(uint32_t));
    else
        memcpy(place, (int64_t[]){source, destination}, 2 * sizeof(int64_t));
}

static perch_status note_ends(void *context, const list_stretch *lists, perch_error *err)
{
    (void)err;
    const inversion *work = context;
    const int64_t *offsets = work->input.edges.offsets.view.data;
    const int64_t *sources = lists->sources.data;
    const int64_t *ids = lists->ids.data;
    const size_t id_bytes = dtype_size(work->ends.writer.shape.dtype);
    for (int64_t v = lists->begin, i = 0; v < lists->end; v++)
        for (; i < offsets[v + 1] - offsets[lists->begin]; i++) {
            const char *later = place_of(work, ids[MIN(i + IDS_AHEAD, lists->count - 1)], id_bytes);
            if (later)
                __builtin_prefetch(later, 1);
            char *pair = place_of(work, ids[i], id_bytes);
            if (pair && !is_added_reverse(&work->input.edges, ids[i], sources[i], v))
                store_ends(pair, id_bytes, sources[i], v);
        }
    return PERCH_OK;
}

static perch_status note_withheld(void *context, const list_run *link, perch_error *err)
{
    (void)err;
    const inversion *work = context;
    const size_t id_bytes = dtype_size(work->ends.writer.shape.dtype);
    char *pair = place_of(work, link->ids[0], id_bytes);
    if (pair)
        store_ends(pair, id_bytes, link->sources[0], link->node);
    return PERCH_OK;
}

static perch_status each_withheld(const scheme *sampling, run_visitor visit, void *context,
                                  perch_error *err)
{
    const list_walk walk = {sampling->dataset, &sampling->dataset->edges[sampling->links.relation]};
    return walk_withheld(&walk, visit, context, err);
}

static perch_status write_window(inversion *work, perch_error *err)
{
    const scheme *sampling = work->sampling;
    const stretch_walk walk = {&work->input.edges,
                               sampling->dataset->edges[sampling->links.relation].offsets.view.data,
                               NULL,
                               note_ends,
                               work,
                               work->observer,
                               "finding links"};
    TRY(walk_stretches(sampling, &walk, err));
    TRY(each_withheld(work->sampling, note_withheld, work, err));
    return writer_append(&work->ends.writer, work->window.data, work->end - work->first, err);
}

/* The budget is not known yet, unless it was given in bytes. */
static uint64_t window_bytes(const job_settings *job)
{
    const bool known = job->host_budget.given && !job->host_budget.size.is_share;
    return known ? MIN(GIB, MAX(amount_of(job->host_budget.size, 0) / 2, KIB)) : GIB;
}

static perch_status invert_part(inversion *work, const edge_type *edges, size_t held,
                                perch_error *err)
{
    stored_array *ends = &work->sampling->links.ends;
    const owner_map *index = ends->dist ? ends->dist->index : NULL;
    const int64_t count = index ? index->owned[index->parts->held.first + held] : edges->id_count;
    perch_array shape = ends->view;
    shape.shape[0] = 0;
    work->owned = index ? owner_map_directory(index, held) : NULL;
    TRY(lists_of_part(&work->input, edges, held, err));
    TRY(derived_start(&work->ends, work->sampling, ends->path, shape, err));

    const size_t pair_bytes = array_row_bytes(ends);
    const int64_t room = MIN(count, (int64_t)(window_bytes(work->sampling->job) / pair_bytes));
    TRY(buffer_reserve(&work->window, (uint64_t)room * pair_bytes, "finding links", err));
    for (work->first = 0; work->first < count; work->first = work->end) {
        work->end = MIN(work->first + room, count);
        TRY(write_window(work, err));
    }
    return derived_finish(&work->ends, work->sampling, ends->name, derived_home(ends, held), err);
}

static perch_status add_to_set(void *context, const list_run *link, perch_error *err)
{
    (void)err;
    const scheme *sampling = context;
    const uint64_t print = pair_print(sampling->relations[sampling->links.relation].role,
                                      link->sources[0], link->node);
    *pair_cell(sampling->links.withheld, print) = print;
    return PERCH_OK;
}

/* A strict negative is looked for in the lists, which lack these. */
static perch_status gather_withheld(scheme *sampling, int64_t count, perch_error *err)
{
    const uint64_t cells = pair_set_cells((uint64_t)count, CELLS_PER_PAIR);
    sampling->links.withheld =
        (pair_set){arena_alloc(&sampling->pool, cells, sizeof(uint64_t)), cells - 1};
    if (!sampling->links.withheld.cells)
        return fail_memory(err, "the withheld links");
    return each_withheld(sampling, add_to_set, sampling, err);
}

static perch_status invert(inversion *work, perch_error *err)
{
    scheme *sampling = work->sampling;
    const edge_type *edges = &sampling->dataset->edges[sampling->links.relation];
    stored_array *ends = &sampling->links.ends;
    const perch_dtype dtype = id_vector(INT64_C(1) << sampling->id_bits).dtype;
    *ends =
        (stored_array){"ends", {NULL, dtype, 2, {edges->id_count, 2}}, .path = "the links' ends"};
    if (edges->sources.dist)
        TRY(parts_view_add(sampling->data->divided, ends,
                           &sampling->data->divided->owner_maps[sampling->dataset->node_type_count +
                                                                sampling->links.relation],
                           NULL, err));
    for (size_t held = 0; held < parts_to_derive(edges); held++)
        TRY(invert_part(work, edges, held, err));
    if (ends->dist)
        TRY(parts_view_publish(ends, err));
    if (sampling->job->strict_negatives && edges->withheld_count > 0)
        TRY(gather_withheld(sampling, edges->withheld_count, err));
    return cluster_meet(sampling->data->peers, err);
}

perch_status derive_links(scheme *sampling, const perch_observer *observer, perch_error *err)
{
    inversion work = {sampling, observer};
    const perch_status status = invert(&work, err);
    buffer_free(&work.window);
    buffer_free(&work.input.offsets);
    derived_abandon(&work.ends);
    return status;
}
