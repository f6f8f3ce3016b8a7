/* Workers each rewrite a stretch of lists, and the stretches are then appended in order. */
#include "runtime/scheme/derive/derive.h"

#include "base/checked.h"
#include "runtime/scheme/derive/rewrite.h"

#define DERIVED_LISTS "the job's own lists"

typedef struct derivation {
    scheme *sampling;
    const perch_observer *observer;
    buffer *hidden; /* by edge type */
    rewrite rewrites[MOST_DERIVERS];

    size_t relation;
    part_lists input;
    buffer lengths; /* of every node's list, if the edge type is divided */
    derived_array offsets;
    derived_array columns[MAX_COLUMNS];
    int64_t count;
    int64_t max_degree;
} derivation;

static const uint64_t *hidden_of(const derivation *work)
{
    return work->hidden[table_owner(work->sampling->data, work->relation)].data;
}

static perch_status rewrite_stretch(void *context, const list_stretch *lists, perch_error *err)
{
    derivation *work = context;
    work->rewrites[lists->worker].read = lists;
    return rewrite_run(&work->rewrites[lists->worker], work->sampling, work->relation,
                       &work->input.edges, hidden_of(work), err);
}

static perch_status append_offsets(derivation *work, int64_t *lengths, int64_t lists,
                                   perch_error *err)
{
    for (int64_t i = 0; i < lists; i++) {
        work->max_degree = MAX(work->max_degree, lengths[i]);
        lengths[i] = work->count += lengths[i];
    }
    return writer_append(&work->offsets.writer, lengths, lists, err);
}

static perch_status append(void *context, const list_stretch *read, perch_error *err)
{
    derivation *work = context;
    const rewrite *done = &work->rewrites[read->worker];
    int64_t *lengths = done->lengths.data;
    const int64_t lists = read->end - read->begin;
    for (int64_t i = 0; work->lengths.data && i < lists; i++)
        ((int64_t *)work->lengths.data)[read->begin + i] += lengths[i];
    if (!work->lengths.data)
        TRY(append_offsets(work, lengths, lists, err));
    for (size_t i = 0; i < MAX_COLUMNS; i++)
        if (work->columns[i].is_open)
            TRY(writer_append_ids(&work->columns[i].writer, done->columns[i].data, done->count,
                                  err));
    return PERCH_OK;
}

/* `columns` has NULL for those that are not wanted. */
static perch_status derive_part(derivation *work, size_t held, stored_array *const *columns,
                                perch_error *err)
{
    scheme *sampling = work->sampling;
    const edge_type *whole = &sampling->dataset->edges[work->relation];
    TRY(lists_of_part(&work->input, whole, held, err));
    for (size_t i = 0; i < MAX_COLUMNS; i++)
        if (columns[i])
            TRY(derived_start(&work->columns[i], sampling, DERIVED_LISTS,
                              (perch_array){.dtype = columns[i]->view.dtype, .ndim = 1}, err));
    const stretch_walk walk = {
        &work->input.edges, whole->offsets.view.data, rewrite_stretch, append, work,
        work->observer,     "ordering lists"};
    TRY(walk_stretches(sampling, &walk, err));
    for (size_t i = 0; i < MAX_COLUMNS; i++)
        if (columns[i])
            TRY(derived_finish(&work->columns[i], sampling, columns[i]->name,
                               derived_home(columns[i], held), err));
    return PERCH_OK;
}

/* Describes the columns that the job needs, which are divided as the dataset's lists are. */
static perch_status name_columns(derivation *work, list_index *index, stored_array **columns,
                                 perch_error *err)
{
    static const char *const names[MAX_COLUMNS] = {"sources", "ids", "times", "weights"};
    scheme *sampling = work->sampling;
    sampled_relation *how = &sampling->relations[work->relation];
    edge_type *lists = &how->lists;
    stored_array *const arrays[MAX_COLUMNS] = {&lists->sources, &lists->ids, &how->times,
                                               &how->weights};
    const bool wanted[MAX_COLUMNS] = {true, sampling->data->edge_ids, how->time_table,
                                      how->weight_table};
    const int64_t limits[MAX_COLUMNS] = {sampling->dataset->nodes[lists->from].count,
                                         lists->id_count, INT64_MAX, INT64_MAX};
    lists->offsets = lists->sources = lists->ids = (stored_array){0};
    how->is_derived = true;
    for (size_t i = 0; i < MAX_COLUMNS; i++) {
        columns[i] = wanted[i] ? arrays[i] : NULL;
        if (wanted[i])
            *arrays[i] = (stored_array){names[i], id_vector(limits[i]), .path = DERIVED_LISTS};
        if (wanted[i] && index)
            TRY(parts_view_add(sampling->data->divided, arrays[i],
                               &sampling->data->divided->owner_maps[lists->to], index, err));
    }
    return PERCH_OK;
}

static perch_status publish_columns(derivation *work, list_index *index,
                                    stored_array *const *columns, perch_error *err)
{
    const edge_type *lists = &work->sampling->relations[work->relation].lists;
    TRY(list_index_make(index, &work->sampling->data->divided->owner_maps[lists->to],
                        lists->offsets.view.data, err));
    for (size_t i = 0; i < MAX_COLUMNS; i++)
        if (columns[i]) {
            columns[i]->view.shape[0] = lists->count;
            TRY(parts_view_publish(columns[i], err));
        }
    return PERCH_OK;
}

static perch_status derive_relation(derivation *work, perch_error *err)
{
    scheme *sampling = work->sampling;
    const edge_type *edges = &sampling->dataset->edges[work->relation];
    const int64_t nodes = sampling->dataset->nodes[edges->to].count;
    edge_type *lists = &sampling->relations[work->relation].lists;
    list_index *index =
        edges->sources.dist
            ? &sampling->data->divided->lists[sampling->dataset->edge_type_count + work->relation]
            : NULL;
    stored_array *columns[MAX_COLUMNS];
    TRY(name_columns(work, index, columns, err));
    buffer_free(&work->lengths);
    if (index)
        TRY(buffer_reserve(&work->lengths, (uint64_t)nodes * sizeof(int64_t), DERIVED_LISTS, err));
    work->count = work->max_degree = 0;
    TRY(derived_start(&work->offsets, sampling, DERIVED_LISTS, id_vector(INT64_MAX), err));
    TRY(writer_append(&work->offsets.writer, &work->count, 1, err));
    for (size_t held = 0; held < parts_to_derive(edges); held++)
        TRY(derive_part(work, held, columns, err));
    if (index) {
        TRY(cluster_keep_largest(sampling->data->peers, work->lengths.data, (size_t)nodes, err));
        TRY(append_offsets(work, work->lengths.data, nodes, err));
    }
    lists->count = work->count;
    lists->max_degree = work->max_degree;
    TRY(derived_finish(&work->offsets, sampling, "offsets", &lists->offsets, err));
    return index ? publish_columns(work, index, columns, err) : PERCH_OK;
}

static perch_status derive_all(derivation *work, perch_error *err)
{
    scheme *sampling = work->sampling;
    TRY(find_hidden_edges(sampling, work->hidden, work->observer, err));
    for (; work->relation < sampling->dataset->edge_type_count; work->relation++) {
        sampled_relation *how = &sampling->relations[work->relation];
        how->hides_edges = hidden_of(work);
        if (!how->time_table && !how->weight_table && !how->hides_edges)
            continue;
        TRY(derive_relation(work, err));
    }
    return PERCH_OK;
}

perch_status derive_lists(scheme *sampling, const perch_observer *observer, perch_error *err)
{
    const size_t types = sampling->dataset->edge_type_count;
    derivation work = {sampling, observer, arena_alloc(&sampling->pool, types, sizeof(buffer))};
    if (!work.hidden)
        return fail_memory(err, DERIVED_LISTS);
    const perch_status status = derive_all(&work, err);
    for (size_t i = 0; i < MOST_DERIVERS; i++)
        rewrite_free(&work.rewrites[i]);
    derived_abandon(&work.offsets);
    for (size_t i = 0; i < MAX_COLUMNS; i++)
        derived_abandon(&work.columns[i]);
    for (size_t i = 0; i < types; i++)
        buffer_free(&work.hidden[i]);
    buffer_free(&work.lengths);
    buffer_free(&work.input.offsets);
    return status;
}
