/* How a job samples each edge type. */
#include "runtime/scheme/resolve.h"

#include "base/checked.h"
#include "base/observer.h"
#include "dataset/format/check.h"
#include "runtime/scheme/derive/derive.h"
#include "runtime/scheme/mirrors.h"

#include <math.h>

/* A reverse keeps its id, so the type that takes it must number its edges alike. */
static void find_mirror(scheme *sampling, size_t index, const perch_observer *observer)
{
    const edge_type *edges = &sampling->dataset->edges[index];
    int64_t mirror =
        edges->from == edges->to ? (int64_t)index : reverse_by_name(sampling->dataset, index);
    if (samples_links(sampling) && sampling->job->reverse_type.text && edges->from != edges->to) {
        const int64_t pair[] = {(int64_t)sampling->links.relation, sampling->links.reverse};
        if ((int64_t)index == pair[0] || (int64_t)index == pair[1])
            mirror = pair[(int64_t)index == pair[0]];
        else if (mirror == pair[0] || mirror == pair[1])
            mirror = NO_MIRROR;
    }
    if (mirror != NO_MIRROR && sampling->dataset->edges[mirror].id_count != edges->id_count)
        mirror = NO_MIRROR;
    sampling->relations[index].mirror = mirror;
    if (mirror == NO_MIRROR && sampling->job->subgraph == BIDIRECTIONAL)
        log_warning(observer,
                    "'%s' stays directional: no type '" REVERSE_PREFIX
                    "%s' has as many edges the other way",
                    edges->name, edges->name);
}

/* Samplers and buffer sizes trust the offsets, so they are checked here, once. */
static perch_status open_relation(scheme *sampling, size_t index, perch_error *err)
{
    const job_settings *job = sampling->job;
    const edge_type *edges = &sampling->dataset->edges[index];
    sampled_relation *relation = &sampling->relations[index];
    int64_t max_degree;
    TRY(check_offsets(edges, &max_degree, err));
    if (max_degree > edges->max_degree)
        return fail(err, PERCH_EFORMAT, "%s: a list is longer than the manifest's max_degree",
                    edges->offsets.path);
    relation->lists = *edges;
    if (job->weight.text)
        relation->weight_table = table_of(edge_owner(sampling->data, index), job->weight.text);
    if (job->time.text) {
        relation->time_table = table_of(edge_owner(sampling->data, index), job->time.text);
        relation->has_edge_times = relation->time_table;
        if (!relation->time_table)
            relation->time_table =
                table_of(node_owner(sampling->data, edges->from), job->time.text);
    }
    return PERCH_OK;
}

/* Notes what the tables called `name` hold. */
static void survey_times(scheme *sampling, const char *name)
{
    for (size_t i = 0; name && i < dataset_owner_count(sampling->dataset); i++) {
        const stored_array *table = table_of(dataset_owner_at(sampling->dataset, i), name);
        sampling->clock.is_real |= table && dtype_is_real(table->view.dtype);
        sampling->clock.in_nanoseconds |= table && table->in_nanoseconds;
    }
}

perch_status resolve_relations(scheme *sampling, perch_error *err)
{
    const job_settings *job = sampling->job;
    TRY(fanout_resolve(&sampling->pool, &job->fanout, sampling->dataset, &sampling->fanout, err));
    if (job->weight.text)
        TRY(check_column(sampling->data, job->weight, "loader.weight", false, true, err));
    if (job->time.text)
        TRY(check_column(sampling->data, job->time, "loader.time", true, true, err));
    survey_times(sampling, job->time.text);
    survey_times(sampling, job->root_time.text);
    TRY(time_scale_read(&sampling->clock, job, err));
    sampling->relations =
        arena_alloc(&sampling->pool, sampling->dataset->edge_type_count, sizeof(sampled_relation));
    if (!sampling->relations)
        return fail_memory(err, "a job's edge types");
    for (size_t i = 0; i < sampling->dataset->edge_type_count; i++)
        TRY(open_relation(sampling, i, err));
    return PERCH_OK;
}

/* Long lists are met more often than short ones, in proportion to their length. */
static int64_t usual_degree(const edge_type *lists)
{
    const int64_t *offsets = lists->offsets.view.data;
    double squares = 0;
    for (int64_t v = 0; v + 1 < lists->offsets.view.shape[0]; v++)
        squares += (double)(offsets[v + 1] - offsets[v]) * (double)(offsets[v + 1] - offsets[v]);
    return (int64_t)ceil(squares / (double)MAX(lists->count, 1));
}

static void describe_lists(scheme *sampling, size_t index)
{
    sampled_relation *relation = &sampling->relations[index];
    const edge_type *lists = &relation->lists;
    const stored_array *const columns[MAX_COLUMNS] = {&lists->sources,
                                                      sampling->data->edge_ids ? &lists->ids : NULL,
                                                      &relation->times, &relation->weights};
    row_source *source = &sampling->data->sources[index];
    for (size_t i = 0; i < MAX_COLUMNS; i++)
        if (columns[i] && columns[i]->name) {
            sampling->data->entries[index].columns[i] = columns[i];
            source->entry_bytes += array_row_bytes(columns[i]);
        }
    source->row_bytes = (1 + catalog_needs_origins(sampling->data, index)) * sizeof(int64_t);
    source->offsets = lists->offsets.view.data;
    source->entries = lists->count;
    if (relation->is_derived || scheme_why_cpu(sampling))
        relation->usual_degree = usual_degree(lists);
    const double probes = log2((double)relation->usual_degree + 1);
    source->probes_per_list = relation->times.name ? probes * (1 + sampling->clock.has_window) : 0;
    source->probes_per_entry = relation->weights.name ? probes : 0;
}

perch_status resolve_lists(scheme *sampling, const perch_observer *observer, perch_error *err)
{
    TRY(derive_lists(sampling, observer, err));
    for (size_t i = 0; i < sampling->dataset->edge_type_count; i++) {
        find_mirror(sampling, i, observer);
        describe_lists(sampling, i);
    }
    return PERCH_OK;
}
