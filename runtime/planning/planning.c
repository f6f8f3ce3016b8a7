#include "runtime/planning/planning.h"

#include "base/checked.h"
#include "base/file.h"
#include "base/observer.h"
#include "device/shared.h"
#include "placement/machine/share.h"
#include "runtime/gpu/worker.h"
#include "runtime/store/files.h"

static perch_status load_policy(planning *context, const job_settings *job,
                                const perch_observer *observer, perch_error *err)
{
    const open_section *options = &job->policy_options;
    doc_node *items = arena_alloc(&context->pool, options->count, sizeof *items);
    if (!items)
        return fail_memory(err, "a policy's options");
    for (size_t i = 0; i < options->count; i++) {
        items[i] = options->items[i].value;
        items[i].key = options->items[i].key;
    }
    context->policy = (policy_request){
        .options = {.kind = DOC_MAP, .items = items, .count = options->count},
        .seed = job->seed,
        .observer = observer,
    };
    const char *name = job->policy.text;
    TRY_AT(policy_is_file(name) ? policy_read(&context->pool, name, &context->policy.text, err)
                                : policy_builtin(name, &context->policy.text, err),
           err, "%s", job->policy.place);
    return PERCH_OK;
}

/* A described cluster divides a dataset's parts among its hosts, which run a rank on each GPU. */
static size_t count_hosts(planning *context, const perch_observer *observer)
{
    const machine *host = context->host;
    const bool in_parts = context->data.dataset && context->data.dataset->part_count > 1;
    context->hosts = in_parts ? host->hosts : 1;
    if (host->hosts > 1 && !in_parts)
        log_warning(
            observer,
            "the plan is for any one of the %d hosts, with its own copy of the whole dataset; "
            "`perch partition` divides one",
            host->hosts);
    return context->hosts > 1 && context->gpus.are_used ? host->gpu_count
                                                        : (size_t)context->peers.seat.count;
}

/* A process without a group may still be one of several that a launcher started on this host. */
static void take_share(const machine *host, site_request *wanted)
{
    const host_share share = share_of_host(host);
    wanted->rivals = share.processes - 1;
    wanted->threads =
        wanted->threads ? wanted->threads * (int64_t)wanted->ranks : (int64_t)share.cpus;
}

static perch_status open_site(planning *context, const planning_request *request, perch_error *err)
{
    const job_settings *job = &request->job->settings;
    cluster *peers = &context->peers;
    TRY(choose_machine(request->machine, job->device, peers, request->observer, &context->host,
                       &context->gpus, err));
    site_request wanted = {
        .use_gpus = context->gpus.are_used,
        .threads = job->threads,
        .host_budget = job->host_budget.given ? &job->host_budget.size : NULL,
        .gpu_budget = job->gpu_budget.given ? &job->gpu_budget.size : NULL,
        .ranks = count_hosts(context, request->observer),
    };
    if (cluster_is_alone(peers))
        take_share(context->host, &wanted);
    else
        TRY(affinity_of_rank(&context->affinity, peers, job->threads, context->host,
                             &wanted.threads, &context->pool, err));
    if (job->gpu_budget.given && !wanted.use_gpus)
        log_info(request->observer, "budget.gpu does not apply: no GPU is used");
    TRY(site_init(&context->place, context->host, &wanted, request->observer, err));
    if (cluster_is_alone(peers))
        TRY(affinity_alone(&context->affinity, &context->place, &context->pool, err));
    context->place.gpu_block_bytes = wanted.ranks > 1 ? gpu_share_footprint(1) : 0;
    context->budget.limit = context->place.host_budget;
    for (size_t i = 0; i < context->gpus.open_count; i++)
        context->gpus.open[i].budget.limit = context->place.memories[i].capacity;
    return PERCH_OK;
}

/* A described cluster is taken to have RDMA if it has NICs. */
static perch_status connect_hosts(planning *context, const perch_observer *observer,
                                  perch_error *err)
{
    const machine *host = context->host;
    site *place = &context->place;
    cluster *peers = &context->peers;
    near_nic *nics = arena_alloc(&context->pool, host->nic_count, sizeof *nics);
    if (!nics)
        return fail_memory(err, "the machine's NICs");
    const size_t reader = place->gpu_count
                              ? context->gpus.own
                              : site_host_memory(place, context->affinity.thread_nodes[0]);
    for (size_t i = 0; i < host->nic_count; i++)
        nics[i] = (near_nic){host->nics[i].name, site_nic_distance(place, reader, i)};
    if (context->hosts > 1) {
        if (context->data.job.route == ROUTE_SHM)
            return fail(err, PERCH_EINVAL, "cluster.route is shm, but %s has %d hosts", host->name,
                        context->hosts);
        place->reads_by_rdma = context->data.job.route == ROUTE_RDMA ||
                               (context->data.job.route == ROUTE_AUTO && host->nic_count > 0);
        return PERCH_OK;
    }
    TRY(cluster_connect(peers, &context->data.job, nics, host->nic_count, observer, err));
    for (int32_t rank = 0; rank < peers->all.ranks; rank++)
        place->reads_by_rdma |= cluster_route(peers, rank) == ROUTE_RDMA;
    return PERCH_OK;
}

static perch_status open_scope(planning *context, int32_t host, perch_error *err)
{
    const roster *all = &context->peers.all;
    if (context->hosts == 1)
        return scope_open(&context->scope, &context->data, all->hosts, all->ranks,
                          all->hosts[all->rank], err);
    const int32_t ranks = context->hosts * (int32_t)context->place.ranks;
    int32_t *hosts = arena_alloc(&context->pool, (size_t)ranks, sizeof *hosts);
    if (!hosts)
        return fail_memory(err, "the list of ranks");
    for (int32_t rank = 0; rank < ranks; rank++)
        hosts[rank] = rank / (int32_t)context->place.ranks;
    return scope_open(&context->scope, &context->data, hosts, ranks, host, err);
}

/* For a described cluster this process has all the parts open, where a rank would have its share.
 */
static uint64_t book_bytes(const planning *context)
{
    const catalog *data = &context->data;
    const int32_t hosts = MAX(context->hosts, cluster_host_count(&context->peers));
    const size_t ranks = context->hosts > 1 ? context->hosts * context->place.ranks : 1;
    uint64_t bytes = data->divided ? parts_view_bytes(data->divided, ranks) : 0;
    for (size_t i = 0; context->place.reads_by_rdma && i < data->count; i++)
        if (data->sources[i].table && dist_array_of(data, i))
            bytes += (uint64_t)(hosts - 1) * bitset_words(data->sources[i].rows) *
                     sizeof(directory_word);
    return bytes;
}

static perch_status describe_work(planning *context, int32_t host, perch_error *err)
{
    const catalog *data = &context->data;
    batch_bounds most;
    bounds_of_job(data, &most);
    context->work = (workload){
        .sources = data->sources,
        .source_count = data->count,
        .why_cpu = catalog_why_cpu(data),
        .batch_bytes = batch_bytes(data, &most, true),
        .worker_bytes = sampler_bytes(data, &most),
        .gpu_worker_bytes = gpu_worker_bytes(data, &most),
        .order_bytes = gpu_worker_spec_bytes(data, &most),
        .book_bytes = book_bytes(context),
    };
    if (context->peers.seat.index > 0)
        return PERCH_OK;
    TRY(open_scope(context, host, err));
    /* A described machine's threads are not ours to use. */
    const trial_request trials = {.data = data,
                                  .scope = &context->scope,
                                  .threads = MIN(cpus_allowed(), context->place.threads),
                                  .budget = &context->budget,
                                  .observer = context->policy.observer};
    TRY(estimator_init(&context->self, &trials, &context->work, err));
    if (!context->scope.has_remote_parts)
        return PERCH_OK;
    return halves_make(&context->split, data, context->scope.on_host, &context->budget,
                       &context->work, err);
}

static perch_status open_data(planning *context, const planning_request *request, perch_error *err)
{
    cluster *peers = &context->peers;
    const perch_status opening =
        catalog_open(&context->data, request->job, request->dataset, peers, err);
    TRY(files_explain(&context->data, opening, request->observer, err));
    context->server.data = &context->data;
    TRY(mailbox_open(&context->server.mail, peers, err));
    TRY(cluster_serve(peers, server_answer, &context->server, request->observer, err));
    TRY(files_check_graph(&context->data, request->observer, err));
    TRY(catalog_resolve(&context->data, request->observer, err));
    return server_start(&context->server, err);
}

static bool wants_profile(const planning_request *request)
{
    const char *path = request->job->settings.dataset.text;
    return !request->to_run && !request->dataset && path && path_exists(path) &&
           !path_is_folder(path);
}

perch_status planning_open(planning *out, const planning_request *request, perch_error *err)
{
    memset(out, 0, sizeof *out);
    TRY(cluster_join(&out->peers, &request->job->settings, request->to_run, err));
    TRY(load_policy(out, &request->job->settings, request->observer, err));
    if (wants_profile(request)) {
        TRY(profile_read(&out->described, &request->job->settings, request->observer, &out->work,
                         err));
        TRY(open_site(out, request, err));
    } else {
        TRY(open_data(out, request, err));
        TRY(open_site(out, request, err));
        TRY(connect_hosts(out, request->observer, err));
        TRY(describe_work(out, 0, err));
    }
    planner_init(&out->shared, &out->work, &out->place, &out->budget);
    return PERCH_OK;
}

perch_status planning_turn_to(planning *context, int32_t host, perch_error *err)
{
    planning_forget(context);
    context->budget.limit = context->place.host_budget;
    TRY(describe_work(context, host, err));
    planner_init(&context->shared, &context->work, &context->place, &context->budget);
    return PERCH_OK;
}

perch_status planning_decide(planning *context, plan *out, perch_error *err)
{
    const perch_status status = policy_run(&context->shared, &context->policy, out, err);
    /* On a host without GPUs this is no news, and must not distract from a failure. */
    const bool surprising = context->host->gpu_count > 0;
    if (context->gpus.why_none.status != PERCH_OK && (surprising || status == PERCH_OK))
        (surprising ? log_warning : log_info)(context->policy.observer, "batches go to the CPU: %s",
                                              context->gpus.why_none.message);
    return status;
}

void planning_forget(planning *context)
{
    planner_free(&context->shared);
    estimator_free(&context->self);
    halves_free(&context->split);
    scope_close(&context->scope);
}

void planning_stop_serving(planning *context)
{
    cluster_leave(&context->peers);
    server_close(&context->server);
}

void planning_close(planning *context)
{
    planning_stop_serving(context);
    planning_forget(context);
    site_free(&context->place);
    job_gpus_close(&context->gpus);
    machine_free(context->host);
    catalog_close(&context->data);
    cluster_close(&context->peers);
    profile_free(&context->described);
    arena_free(&context->pool);
}
