#include "runtime/planning/planning.h"

#include "base/checked.h"
#include "runtime/gpu/worker.h"

static perch_status open_scope(planning *self, perch_error *err)
{
    const planning_inputs *given = &self->given;
    const rank_map *all = &given->sampling->data->peers->all;
    if (given->hosts == 1)
        return scope_open(&self->scope, given->sampling, all->hosts, all->ranks,
                          all->hosts[all->rank], err);
    const int32_t ranks = given->hosts * (int32_t)given->place->ranks;
    int32_t *hosts = arena_alloc(&self->pool, (size_t)ranks, sizeof *hosts);
    if (!hosts)
        return fail_memory(err, "the list of ranks");
    for (int32_t rank = 0; rank < ranks; rank++)
        hosts[rank] = rank / (int32_t)given->place->ranks;
    return scope_open(&self->scope, given->sampling, hosts, ranks, given->host, err);
}

/* For a described cluster this process has all the parts open, where a rank would have its share.
 */
static uint64_t owner_map_bytes(const planning_inputs *given)
{
    const catalog *data = given->sampling->data;
    const int32_t hosts = MAX(given->hosts, cluster_host_count(data->peers));
    const size_t ranks = given->hosts > 1 ? given->hosts * given->place->ranks : 1;
    uint64_t bytes = data->divided ? parts_view_bytes(data->divided, ranks) : 0;
    for (size_t i = 0; given->place->reads_by_rdma && i < data->count; i++)
        if (data->sources[i].table && dist_array_of(data, i))
            bytes += (uint64_t)(hosts - 1) * bitset_words(data->sources[i].rows) *
                     sizeof(directory_word);
    return bytes;
}

static perch_status describe_work(planning *self, perch_error *err)
{
    const planning_inputs *given = &self->given;
    const scheme *sampling = given->sampling;
    batch_bounds most;
    bounds_of_job(sampling, &most);
    self->work = (workload){
        .sources = sampling->data->sources,
        .source_count = sampling->data->count,
        .why_cpu = scheme_why_cpu(sampling),
        .batch_bytes = batch_bytes(sampling, &most, true),
        .worker_bytes = sampler_bytes(sampling, &most),
        .gpu_worker_bytes = gpu_worker_bytes(sampling, &most),
        .spec_bytes = gpu_worker_spec_bytes(sampling, &most),
        .owner_map_bytes = owner_map_bytes(given),
    };
    TRY(open_scope(self, err));
    /* A described machine's threads are not ours to use. */
    const size_t threads = MIN(cpus_allowed(), given->place->threads);
    const trial_request trials = {sampling, &self->scope, threads, given->budget, given->observer};
    TRY(estimator_init(&self->estimates, &trials, &self->work, err));
    if (!self->scope.has_remote_parts)
        return PERCH_OK;
    return halves_make(&self->split, sampling->data, self->scope.on_host, given->budget,
                       &self->work, err);
}

perch_status planning_open(planning *out, const planning_inputs *inputs, perch_error *err)
{
    *out = (planning){.given = *inputs};
    if (inputs->sampling)
        TRY(describe_work(out, err));
    else
        out->work = inputs->described->work;
    planner_init(&out->shared, &out->work, inputs->place, inputs->budget);
    return PERCH_OK;
}

perch_status planning_run(planning *self, policy_request policy, plan *out, perch_error *err)
{
    policy.observer = self->given.observer;
    return policy_run(&self->shared, &policy, out, err);
}

void planning_close(planning *self)
{
    planner_free(&self->shared);
    estimator_free(&self->estimates);
    halves_free(&self->split);
    scope_close(&self->scope);
    arena_free(&self->pool);
}
