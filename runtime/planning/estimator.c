#include "runtime/planning/estimator.h"

#include "base/cache.h"
#include "base/checked.h"
#include "base/names.h"
#include "base/observer.h"
#include "kernels/draw.h"
#include "runtime/job/keys.h"
#include "runtime/planning/edge_reads.h"
#include "runtime/sampler/bounds.h"
#include "runtime/sampler/kinds/kind.h"
#include "runtime/store/files.h"

#include <xxhash.h>

static const char *const estimate_names[ESTIMATE_KINDS] = {"degree", "presample", "probability",
                                                           "blend"};

/* Raise it with any change to what the estimators compute. */
enum { ESTIMATES_VERSION = 2 };

static perch_status read_sources(void *context, size_t relation, int64_t first, int64_t count,
                                 void *out, perch_error *err)
{
    const trial_request *trials = &((const estimator *)context)->trials;
    const stored_array *sources = &trials->sampling->relations[relation].lists.sources;
    TRY(check_cancelled(trials->observer, err));
    return read_range(sources, first, count, out, err);
}

static int hash_text(const char *text, size_t bytes, void *key)
{
    *(uint64_t *)key = XXH3_64bits_withSeed(text, bytes, *(uint64_t *)key);
    return 0;
}

static perch_status cache_key(const estimator *self, uint64_t *key, perch_error *err)
{
    static const char *const idle[] = {"tables", "omit", "edge_ids"};
    const scheme *sampling = self->trials.sampling;
    const uint64_t facts[] = {ESTIMATES_VERSION, DRAWS_VERSION,
                              sampling->dataset->manifest_checksum, sampling->job->seed,
                              scope_print(self->trials.scope)};
    *key = XXH3_64bits(facts, sizeof facts);
    for (size_t i = 0; i < self->graph.relation_count; i++)
        *key = mix(*key, self->graph.relations[i].table_rows ? 1 + sampling->data->edge_ids : 0);
    json_t *settings = describe_section(sampling->job, "loader", false);
    for (size_t i = 0; i < COUNT_OF(idle); i++)
        json_object_del(settings, idle[i]);
    const bool hashed = json_dump_callback(settings, hash_text, key, JSON_SORT_KEYS) == 0;
    json_decref(settings);
    return hashed ? PERCH_OK : fail_memory(err, "estimating hotness");
}

/* Whole epochs where those are short, so that a short last batch has its proper weight. */
static int64_t whole_epochs(const trial_request *trials, int64_t batches)
{
    const int64_t per_epoch = MAX(1, scope_batches(trials->scope, trials->sampling));
    return per_epoch > batches ? batches
                               : (int64_t)round_up((uint64_t)batches, (uint64_t)per_epoch);
}

/* Some tenths of a second's worth, whatever a batch's size. With other ranks' lists, even the
 * smallest batch waits for a round trip at each hop. */
static int64_t short_trial_batches(const trial_request *trials)
{
    const scheme *sampling = trials->sampling;
    batch_bounds most;
    bounds_of_job(sampling, &most);
    uint64_t edges = (uint64_t)spec_root_count(&most.outline) + 1;
    for (size_t i = 0; i < sampling->dataset->edge_type_count; i++)
        edges = size_add(edges, most.edges[i]);
    const uint64_t longest =
        trials->scope->has_remote_parts || catalog_has_remote_parts(sampling->data) ? 64 : 1024;
    return whole_epochs(trials, (int64_t)MAX(16, MIN(longest, 32000000 / edges)));
}

static perch_status run_trial(estimator *self, int64_t batches, estimate *reads,
                              trial_totals *totals, perch_error *err)
{
    trial_request asked = self->trials;
    asked.batches = batches;
    asked.unseen_epochs = true;
    return trial_run(&asked, reads, totals, err);
}

static perch_status presample(estimator *self, estimate *out, perch_error *err)
{
    enum { FEWEST = 128, MOST = 4096 };
    const trial_request *trials = &self->trials;
    const int64_t epoch = MIN(scope_batches(trials->scope, trials->sampling), MOST);
    trial_totals totals;
    return run_trial(self, epoch < FEWEST ? whole_epochs(trials, FEWEST) : epoch, out, &totals,
                     err);
}

static perch_status get_estimate(estimator *self, estimate_kind kind, const estimate **out,
                                 perch_error *err);

static perch_status blended(estimator *self, estimate *out, perch_error *err)
{
    const sampled_graph *graph = &self->graph;
    const estimate *predicted;
    TRY(get_estimate(self, BY_PROBABILITY, &predicted, err));
    const int64_t batches = short_trial_batches(&self->trials);
    TRY(run_trial(self, batches, out, &self->totals, err));
    self->has_totals = true;
    for (size_t type = 0; type < graph->node_type_count; type++)
        blend_estimates(estimate_rows(predicted, type), estimate_rows(out, type),
                        graph->node_counts[type], batches);
    for (size_t r = 0; r < graph->relation_count; r++) {
        blend_estimates(estimate_lists(predicted, r), estimate_lists(out, r),
                        graph->node_counts[graph->relations[r].to], batches);
        if (self->trials.sampling->data->edge_ids)
            blend_estimates(estimate_edges(predicted, r), estimate_edges(out, r),
                            graph->relations[r].table_rows, batches);
    }
    return PERCH_OK;
}

static perch_status work_out(const scheme *sampling, estimate_kind kind, estimate *out,
                             perch_error *err)
{
    TRY(kind == BY_DEGREE ? estimate_by_degree(out, err) : estimate_by_probability(out, err));
    return estimate_edge_reads(sampling, out, err);
}

static perch_status compute_estimate(estimator *self, estimate_kind kind, estimate *out,
                                     perch_error *err)
{
    const scheme *sampling = self->trials.sampling;
    TRY(estimator_blank(self, out, err));
    if (kind == BY_BLEND)
        return blended(self, out, err);
    if (kind == BY_DEGREE)
        return work_out(sampling, kind, out, err);

    const bool cached =
        sampling->dataset->path; /* wrapped arrays have no checksums to know them by */
    cache_entry entry = {estimate_names[kind], 0, out->values.data, estimate_bytes(&self->graph)};
    if (cached)
        TRY(cache_key(self, &entry.key, err));
    if (cached && cache_load(&entry))
        return PERCH_OK;
    TRY(kind == BY_PRESAMPLE ? presample(self, out, err) : work_out(sampling, kind, out, err));
    TRY(files_confirm(sampling->data, err));
    if (cached)
        cache_store(&entry, self->trials.observer);
    return PERCH_OK;
}

static perch_status get_estimate(estimator *self, estimate_kind kind, const estimate **out,
                                 perch_error *err)
{
    estimate *kept = &self->estimates[kind];
    const perch_status status =
        kept->values.data ? PERCH_OK : compute_estimate(self, kind, kept, err);
    if (status != PERCH_OK)
        buffer_free(&kept->values);
    *out = kept;
    return status;
}

static perch_status fill_column(const scheme *sampling, value_column *column, perch_error *err)
{
    enum { ROWS = 4096 };
    const int64_t count = dataset_owner_at(sampling->dataset, column->type).rows;
    TRY(buffer_reserve(&column->values, (uint64_t)count * sizeof(double), "values to rank by",
                       err));
    double *values = column->values.data;
    if (!column->table) {
        for (int64_t i = 0; i < count; i++)
            values[i] = mix_unit(mix(mix(sampling->job->seed, column->type), (uint64_t)i));
        return PERCH_OK;
    }
    for (int64_t first = 0; first < count; first += ROWS) {
        int64_t raw[ROWS];
        const int64_t rows = MIN(ROWS, count - first);
        TRY(read_range(column->table, first, rows, raw, err));
        for (int64_t i = 0; i < rows; i++)
            values[first + i] = dtype_real_at(column->table->view.dtype, raw, i);
    }
    return PERCH_OK;
}

static perch_status get_column(estimator *self, size_t type, const stored_array *table,
                               const double **out, perch_error *err)
{
    value_column *column = self->columns;
    while (column && (column->type != type || column->table != table))
        column = column->next;
    if (!column) {
        column = arena_alloc(&self->pool, 1, sizeof *column);
        if (!column)
            return fail_memory(err, "values to rank by");
        *column = (value_column){table, type, {.budget = self->trials.budget}, self->columns};
        const perch_status status = fill_column(self->trials.sampling, column, err);
        if (status != PERCH_OK) {
            buffer_free(&column->values);
            return status;
        }
        self->columns = column;
    }
    *out = column->values.data;
    return PERCH_OK;
}

static perch_status refuse_hotness(array_owner owner, const char *name, perch_error *err)
{
    name_hint hint = hint_for(name);
    for (int kind = 0; kind < ESTIMATE_KINDS; kind++)
        hint_offer(&hint, estimate_names[kind]);
    hint_offer(&hint, "random");
    for (size_t i = 0; i < owner.tables->count; i++)
        if (array_width(&owner.tables->items[i].view) == 1)
            hint_offer(&hint, owner.tables->items[i].name);
    return fail(err, PERCH_EINVAL,
                "'%s' is neither a kind of hotness nor a one-column table of %s; %s", name,
                owner.name, hint_text(&hint));
}

static perch_status get_hotness(void *context, const char *name, size_t source, hotness *out,
                                perch_error *err)
{
    estimator *self = context;
    const scheme *sampling = self->trials.sampling;
    const bool by_edge =
        sampling->data->sources[source].table && sampling->data->sources[source].of_edges;
    const size_t type =
        sampling->data->entries[source].type + (by_edge ? sampling->dataset->node_type_count : 0);
    const array_owner owner = dataset_owner_at(sampling->dataset, type);
    estimate_kind kind = 0;
    while (kind < ESTIMATE_KINDS && !same_text(name, estimate_names[kind]))
        kind++;
    const bool built_in = kind < ESTIMATE_KINDS || same_text(name, "random");
    const stored_array *table = built_in ? NULL : array_named(owner.tables, name);
    if (!built_in && (!table || array_width(&table->view) != 1))
        return refuse_hotness(owner, name, err);
    if (!out)
        return PERCH_OK;
    *out = (hotness){0};
    if (kind == ESTIMATE_KINDS)
        return get_column(self, type, table, &out->values, err);
    const estimate *reads;
    TRY(get_estimate(self, kind, &reads, err));
    out->reads = estimate_of_source(sampling, reads, source);
    return PERCH_OK;
}

static perch_status get_demand(void *context, size_t source, bool per_item, demand *out,
                               perch_error *err)
{
    estimator *self = context;
    const scheme *sampling = self->trials.sampling;
    const estimate *reads = NULL;
    if (per_item)
        TRY(get_estimate(self, BY_BLEND, &reads, err));
    if (!self->has_totals)
        TRY(run_trial(self, short_trial_batches(&self->trials), NULL, &self->totals, err));
    self->has_totals = true;
    *out = trial_demand(sampling, source, &self->totals, reads);
    return PERCH_OK;
}

perch_status estimator_blank(estimator *self, estimate *out, perch_error *err)
{
    *out = (estimate){&self->graph, {.budget = self->trials.budget}};
    return buffer_reserve(&out->values, estimate_bytes(&self->graph), "estimating hotness", err);
}

perch_status estimator_init(estimator *out, const trial_request *trials, workload *work,
                            perch_error *err)
{
    const scheme *sampling = trials->sampling;
    const perch_dataset *dataset = sampling->dataset;
    *out = (estimator){.trials = *trials};
    int64_t *counts = arena_alloc(&out->pool, dataset->node_type_count, sizeof *counts);
    relation_shape *relations =
        arena_alloc(&out->pool, dataset->edge_type_count, sizeof *relations);
    if (!counts || !relations)
        return fail_memory(err, "estimating hotness");
    for (size_t i = 0; i < dataset->node_type_count; i++)
        counts[i] = dataset->nodes[i].count;
    for (size_t i = 0; i < dataset->edge_type_count; i++) {
        const edge_type *edges = &sampling->relations[i].lists;
        relations[i] = (relation_shape){edges->from,
                                        edges->to,
                                        edges->offsets.view.data,
                                        array_row_bytes(&edges->sources),
                                        sampling->fanout.counts + i * sampling->fanout.hops,
                                        sampling->relations[i].kind->inclusion};
    }
    for (size_t i = dataset->edge_type_count; i < sampling->data->count; i++)
        if (sampling->data->sources[i].of_edges)
            relations[sampling->data->entries[i].type].table_rows = sampling->data->sources[i].rows;
    const bool links = samples_links(sampling);
    out->graph = (sampled_graph){
        .node_counts = counts,
        .node_type_count = dataset->node_type_count,
        .relations = relations,
        .relation_count = dataset->edge_type_count,
        .context = out,
        .read_sources = read_sources,
        .hops = sampling->fanout.hops,
        .replace = sampling->job->replace,
        .expand_all = sampling->job->expand == EXPAND_ALL,
        .root_type = sampling->root_type,
        .roots = sampling->roots.ids && !links ? sampling->roots.ids->view.data : NULL,
        .root_count = sampling->roots.count,
        .links = links ? &relations[sampling->links.relation] : NULL,
        .negatives = MAX(sampling->job->negatives, 0),
        .batch_size = sampling->job->batch_size,
    };
    if (trials->scope->share_count) {
        out->graph.roots = trials->scope->roots.data;
        out->graph.root_count = trials->scope->root_count;
    }
    work->expected = (demand_source){out, get_demand};
    work->hotness = get_hotness;
    work->hotness_context = out;
    return PERCH_OK;
}

void estimator_free(estimator *self)
{
    for (int kind = 0; kind < ESTIMATE_KINDS; kind++)
        buffer_free(&self->estimates[kind].values);
    for (value_column *column = self->columns; column; column = column->next)
        buffer_free(&column->values);
    self->columns = NULL;
    arena_free(&self->pool);
}
