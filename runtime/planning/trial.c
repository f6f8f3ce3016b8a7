#include "runtime/planning/trial.h"

#include "base/checked.h"
#include "base/observer.h"
#include "runtime/sampler/sampler.h"

#include <pthread.h>

enum { BATCHES_PER_ROUND = 16, IDS_AHEAD = 32 };

typedef struct trial {
    const trial_request *asked;
    estimate *reads;
    trial_totals *totals;
    store lists;
    workers *pool;
    sampler *samplers[MAX_THREADS];
    perch_batch *batches[MAX_THREADS];
    int64_t first_batch; /* of the round */
    pthread_mutex_t lock;
} trial;

/* Whole numbers add exactly, so the order in which batches finish does not matter. */
static void count_ids(float *counts, const int64_t *ids, id_range range)
{
    for (int64_t i = range.begin; i < range.end; i++) {
        __builtin_prefetch(&counts[ids[MIN(i + IDS_AHEAD, range.end - 1)]], 1);
        counts[ids[i]]++;
    }
}

static void count_batch(trial *run, const perch_batch *batch)
{
    const scheme *sampling = run->asked->sampling;
    for (size_t type = 0; type < sampling->dataset->node_type_count; type++) {
        const batch_nodes *nodes = &batch->nodes[type];
        run->totals->nodes[type] += (double)nodes->count;
        if (run->reads)
            count_ids(estimate_rows(run->reads, type), nodes->ids.data,
                      (id_range){0, nodes->count});
    }
    for (size_t relation = 0; relation < sampling->dataset->edge_type_count; relation++) {
        const size_t type = sampling->dataset->edges[relation].to;
        const batch_edges *edges = &batch->edges[relation];
        const size_t owner = table_owner(sampling->data, relation);
        run->totals->edges[relation] += (double)edges->count;
        run->totals->edge_rows[owner] += (double)edges->count;
        if (run->reads && sampling->data->edge_ids &&
            run->reads->graph->relations[owner].table_rows)
            count_ids(estimate_edges(run->reads, owner), edges->ids.data,
                      (id_range){0, edges->count});
        for (int32_t hop = 0; hop < batch->hops; hop++) {
            const id_range frontier = hop_frontier(batch, type, hop);
            if (fanout_of(sampling->fanout, relation, hop) == 0)
                continue;
            run->totals->expansions[relation] += (double)(frontier.end - frontier.begin);
            if (run->reads)
                count_ids(estimate_lists(run->reads, relation), batch->nodes[type].ids.data,
                          frontier);
        }
    }
}

static perch_status sample_one(void *context, size_t task, size_t worker, perch_error *err)
{
    trial *run = context;
    const int64_t per_epoch = scope_batches(run->asked->scope, run->asked->sampling);
    const int64_t index = run->first_batch + (int64_t)task;
    const int64_t epoch = run->asked->unseen_epochs ? -1 - index / per_epoch : index / per_epoch;
    const root_request request =
        scope_request(run->asked->scope, run->asked->sampling, epoch, index % per_epoch);
    batch_spec asked;
    TRY(spec_make(&run->samplers[worker]->specs, run->asked->sampling, &request, &asked, err));
    TRY(sampler_run(run->samplers[worker], &asked, run->batches[worker], err));
    pthread_mutex_lock(&run->lock);
    count_batch(run, run->batches[worker]);
    pthread_mutex_unlock(&run->lock);
    return PERCH_OK;
}

/* Half of what is left of the budget may go to mapping the lists, and a quarter to workers. */
static perch_status prepare(trial *run, perch_error *err)
{
    const trial_request *asked = run->asked;
    const scheme *sampling = asked->sampling;
    const uint64_t room = ledger_left(asked->budget);
    batch_bounds most;
    bounds_of_job(sampling, &most);
    uint64_t list_bytes = 0;
    uint64_t worker_bytes = sampler_bytes(sampling, &most);
    for (size_t i = 0; i < sampling->dataset->edge_type_count; i++) {
        list_bytes += source_bytes(&sampling->data->sources[i]);
        worker_bytes = size_add(worker_bytes, size_mul(most.edges[i], 4 * sizeof(int64_t)));
    }
    const size_t count = MAX(1, MIN(MIN(asked->threads, MAX_THREADS), room / 4 / worker_bytes));
    TRY(store_at_home(&run->lists, sampling->data, list_bytes <= room / 2, err));
    TRY(workers_create(count, NULL, &run->pool, err));
    for (size_t i = 0; i < count; i++) {
        TRY(sampler_create(sampling, &run->lists, NULL, asked->budget, &run->samplers[i], err));
        TRY(batch_create(sampling, (buffer){.budget = asked->budget}, &run->batches[i], err));
    }
    return PERCH_OK;
}

static void divide_by_batches(const trial *run)
{
    const double batches = (double)run->asked->batches;
    for (size_t i = 0; i < MAX_NODE_TYPES; i++)
        run->totals->nodes[i] /= batches;
    for (size_t i = 0; i < MAX_SOURCES; i++) {
        run->totals->expansions[i] /= batches;
        run->totals->edges[i] /= batches;
        run->totals->edge_rows[i] /= batches;
    }
    const size_t count = run->reads ? estimate_bytes(run->reads->graph) / sizeof(float) : 0;
    for (size_t i = 0; i < count; i++)
        ((float *)run->reads->values.data)[i] /= (float)batches;
}

static perch_status sample_all(trial *run, perch_error *err)
{
    const trial_request *asked = run->asked;
    TRY(prepare(run, err));
    const int64_t per_round = BATCHES_PER_ROUND * (int64_t)workers_count(run->pool);
    while (run->first_batch < asked->batches) {
        const int64_t count = MIN(per_round, asked->batches - run->first_batch);
        TRY(workers_run(run->pool, (size_t)count, sample_one, run, err));
        run->first_batch += count;
        TRY(report_progress(asked->observer, asked->unseen_epochs ? "presampling" : "replaying",
                            run->first_batch, asked->batches, err));
    }
    divide_by_batches(run);
    return PERCH_OK;
}

perch_status trial_run(const trial_request *asked, estimate *reads, trial_totals *totals,
                       perch_error *err)
{
    *totals = (trial_totals){0};
    if (asked->sampling->roots.count == 0)
        return PERCH_OK;
    trial run = {
        .asked = asked, .reads = reads, .totals = totals, .lock = PTHREAD_MUTEX_INITIALIZER};
    const perch_status status = sample_all(&run, err);
    workers_destroy(run.pool);
    for (size_t i = 0; i < MAX_THREADS; i++) {
        sampler_destroy(run.samplers[i]);
        batch_destroy(run.batches[i]);
    }
    store_free(&run.lists);
    scheme_release_pages(asked->sampling);
    return status;
}

const float *estimate_of_source(const scheme *sampling, const estimate *reads, size_t source)
{
    if (!sampling->data->sources[source].table)
        return estimate_lists(reads, source);
    return (sampling->data->sources[source].of_edges ? estimate_edges : estimate_rows)(
        reads, sampling->data->entries[source].type);
}

demand trial_demand(const scheme *sampling, size_t source, const trial_totals *totals,
                    const estimate *reads)
{
    const float *item_reads = reads ? estimate_of_source(sampling, reads, source) : NULL;
    const double *rows =
        sampling->data->sources[source].of_edges ? totals->edge_rows : totals->nodes;
    if (sampling->data->sources[source].table)
        return (demand){rows[sampling->data->entries[source].type], 0, item_reads};
    return (demand){totals->expansions[source], totals->edges[source], item_reads};
}
