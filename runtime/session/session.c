/* Opening and closing a runtime. */
#include "runtime/session/session.h"

#include "base/checked.h"
#include "base/observer.h"
#include "base/options.h"
#include "base/plain_locale.h"
#include "placement/report.h"
#include "runtime/session/pool.h"

#include <stdlib.h>
#include <unistd.h>

bool runtime_is_inherited(const perch_runtime *runtime)
{
    return runtime->owner != getpid();
}

perch_status runtime_check_process(const perch_runtime *runtime, perch_error *err)
{
    if (runtime_is_inherited(runtime))
        return fail(err, PERCH_EFORKED,
                    "this runtime was opened before fork(); open another in the child process");
    return PERCH_OK;
}

const perch_device *perch_runtime_device_at(const perch_runtime *runtime, size_t index)
{
    static const perch_device cpu = {PERCH_CPU, 0};
    if (runtime && index < runtime->fed_count)
        return &runtime->fed[index]->id;
    return runtime && index == 0 ? &cpu : NULL;
}

perch_status runtime_find_device(const perch_runtime *runtime, perch_device wanted, void *stream,
                                 gpu **out, perch_error *err)
{
    *out = NULL;
    if (wanted.kind == PERCH_CPU)
        return stream ? fail(err, PERCH_EINVAL, "a stream was given, but the device is the CPU")
                      : PERCH_OK;
    for (size_t i = 0; wanted.kind == PERCH_CUDA && i < runtime->fed_count; i++)
        if (runtime->fed[i]->id.index == wanted.index) {
            *out = runtime->fed[i];
            return gpu_check_stream(*out, stream, err);
        }
    return fail(err, PERCH_EINVAL, "this job's plan sends no batches to cuda:%d", wanted.index);
}

size_t runtime_worker_node(const perch_runtime *runtime, const gpu *device, size_t worker)
{
    const site *place = &runtime->context.place;
    const cpu_affinity *affinity = &runtime->context.affinity;
    if (!device)
        return affinity->thread_nodes[worker % affinity->threads];
    const size_t nearest = site_gpu_node(place, (size_t)(device - runtime->rows.gpus));
    return CPU_COUNT(&affinity->cpus[nearest]) ? nearest : affinity->thread_nodes[0];
}

perch_status runtime_start_workers(const perch_runtime *runtime, const gpu *device, size_t count,
                                   workers **out, perch_error *err)
{
    cpu_set_t *affinity = calloc(count, sizeof *affinity);
    if (!affinity)
        return fail_memory(err, "worker threads");
    for (size_t i = 0; i < count; i++) {
        const size_t node = runtime_worker_node(runtime, device, i);
        size_t earlier = 0;
        size_t neighbours = 0;
        for (size_t k = 0; k < count; k++) {
            const bool beside = runtime_worker_node(runtime, device, k) == node;
            earlier += k < i && beside;
            neighbours += beside;
        }
        affinity[i] = cpus_share(&runtime->context.affinity.cpus[node], earlier, neighbours);
    }
    const perch_status status = workers_create(count, affinity, out, err);
    free(affinity);
    return status;
}

/* What the first rank of a host tells the others of its plan, before the plan's JSON. */
typedef struct verdict {
    pipeline stages;
    bool gpus_need_help;
    size_t workers_per_loader;
    uint64_t buffer_bytes; /* of each rank, on the host */
    uint64_t fed;          /* a bit for each GPU that takes batches */
} verdict;

/* Only a full store can be registered for RDMA, and the coverage is gone by the time that a device
 * refuses it. So the report of the plan is made for both outcomes. */
static perch_status describe_plan(perch_runtime *runtime, const coverage *covered,
                                  const usage *used, perch_error *err)
{
    site *place = &runtime->context.place;
    TRY(json_finish(report_plan(covered, used), &runtime->plan_json, err));
    if (!place->reads_by_rdma)
        return PERCH_OK;
    place->reads_by_rdma = false;
    const perch_status status =
        json_finish(report_plan(covered, used), &runtime->plan_json_without_rdma, err);
    place->reads_by_rdma = true;
    return status;
}

static perch_status lay_out(perch_runtime *runtime, const plan *chosen, coverage *covered,
                            verdict *out, const perch_observer *observer, perch_error *err)
{
    planning *context = &runtime->context;
    usage used;
    TRY(coverage_find(covered, chosen, NULL, err));
    TRY(usage_of(covered, &used, err));
    if (used.sample_on != chosen->pipeline.sample_on)
        log_info(observer, "%s", why_on_the_cpu(&context->work));
    out->stages = chosen->pipeline;
    out->stages.place = NULL;
    out->stages.sample_on = used.sample_on;
    out->gpus_need_help = used.gpus_need_help;
    out->workers_per_loader = plan_workers_per_loader(chosen);
    out->buffer_bytes = plan_host_buffer_bytes(chosen, used.gpus_need_help) / context->place.ranks;
    for (size_t i = 0; i < context->place.gpu_count; i++)
        out->fed |= (uint64_t)plan_feeds_gpu(chosen, i) << i;
    TRY(describe_plan(runtime, covered, &used, err));
    return store_lay_out(&runtime->rows, covered, &used, observer, err);
}

static perch_status decide(perch_runtime *runtime, verdict *out, const perch_observer *observer,
                           perch_error *err)
{
    plan chosen;
    TRY(planning_decide(&runtime->context, &chosen, err));
    coverage covered;
    const perch_status status = lay_out(runtime, &chosen, &covered, out, observer, err);
    coverage_free(&covered);
    planning_forget(&runtime->context);
    return status;
}

/* `*text` may be NULL on the host's first rank, and then stays so on all. */
static perch_status share_text(cluster *peers, char **text, arena *pool, perch_error *err)
{
    parcel told;
    TRY(cluster_tell_host(peers, (parcel){*text, *text ? strlen(*text) : 0}, pool, &told, err));
    if (!*text && told.bytes && !(*text = strdup(told.data)))
        return fail_memory(err, "a plan");
    return PERCH_OK;
}

static perch_status adopt(perch_runtime *runtime, const verdict *own, arena *pool, perch_error *err)
{
    planning *context = &runtime->context;
    TRY(share_text(&context->peers, &runtime->plan_json, pool, err));
    TRY(share_text(&context->peers, &runtime->plan_json_without_rdma, pool, err));
    parcel told;
    TRY(cluster_tell_host(&context->peers, (parcel){own, sizeof *own}, pool, &told, err));
    const verdict *agreed = told.data;
    runtime->stages = agreed->stages;
    runtime->gpus_need_help = agreed->gpus_need_help;
    runtime->workers_per_loader = agreed->workers_per_loader;
    for (size_t i = 0; i < context->place.gpu_count; i++)
        if (agreed->fed >> i & 1 && store_drives(&runtime->rows, i))
            runtime->fed[runtime->fed_count++] = &context->gpus.open[i];
    runtime->others_bytes = agreed->buffer_bytes * (context->place.ranks - 1);
    return PERCH_OK;
}

static perch_status fill(perch_runtime *runtime, const perch_observer *observer, perch_error *err)
{
    planning *context = &runtime->context;
    workers *pool;
    TRY(runtime_start_workers(runtime, NULL, context->affinity.threads, &pool, err));
    const perch_status status = store_fill(&runtime->rows, pool, observer, err);
    workers_destroy(pool);
    TRY(status);
    atomic_store(&context->server.rows, &runtime->rows);
    TRY(cluster_meet(&context->peers, err));
    catalog_release_pages(&context->data);
    return ledger_charge(&context->budget, runtime->others_bytes, "the other ranks' buffers", err);
}

static perch_status build(perch_runtime *runtime, const planning_request *request, perch_error *err)
{
    planning *context = &runtime->context;
    TRY(planning_open(context, request, err));
    runtime->rows = (store){.place = &context->place,
                            .budget = &context->budget,
                            .gpus = context->gpus.open,
                            .gpu_count = context->place.gpu_count,
                            .own_gpu = context->gpus.own,
                            .keeps_own_gpu = context->gpus.keeps_own};
    TRY(store_start(&runtime->rows, &context->data, site_reader_count(&context->place), err));
    verdict own;
    memset(&own, 0, sizeof own);
    if (context->peers.seat.index == 0)
        TRY(decide(runtime, &own, request->observer, err));
    arena pool = {0};
    const perch_status status = adopt(runtime, &own, &pool, err);
    arena_free(&pool);
    TRY(status);
    TRY(fill(runtime, request->observer, err));
    runtime->growth = (ledger){.limit = size_sub(context->host->free_bytes, context->budget.used),
                               .name = "of free memory",
                               .planned = &context->budget};
    return traffic_create(&runtime->rows, &runtime->counts, err);
}

perch_status perch_open(const perch_job *job, perch_dataset *dataset,
                        const perch_observer *observer, perch_runtime **out, perch_error *err)
{
    USE_PLAIN_LOCALE();
    REQUIRE(job, err);
    REQUIRE(out, err);
    perch_observer watcher;
    TRY(OPTIONS_COPY(&watcher, observer, err));
    if (job->settings.group.ranks && job->settings.group_owner != getpid())
        return fail(err, PERCH_EFORKED,
                    "this job's group was set before fork(), and a child is not one of its ranks");
    perch_runtime *runtime = calloc(1, sizeof *runtime);
    if (!runtime)
        return fail_memory(err, "a runtime");
    atomic_init(&runtime->holders, 1);
    runtime->owner = getpid();
    pthread_mutex_init(&runtime->lock, NULL);
    const planning_request request = {
        .job = job, .dataset = dataset, .to_run = true, .observer = &watcher};
    const perch_status status =
        cluster_settle(&runtime->context.peers, build(runtime, &request, err), err);
    if (status == PERCH_OK)
        *out = runtime;
    else
        perch_close(runtime);
    return status;
}

void runtime_retain(perch_runtime *runtime)
{
    atomic_fetch_add(&runtime->holders, 1);
}

void perch_close(perch_runtime *runtime)
{
    if (!runtime || runtime_is_inherited(runtime) || atomic_fetch_sub(&runtime->holders, 1) > 1)
        return;
    pool_empty(runtime);
    store_leave_gpus(&runtime->rows);
    planning_stop_serving(&runtime->context);
    pthread_mutex_destroy(&runtime->lock);
    free(runtime->counts);
    free(runtime->plan_json);
    free(runtime->plan_json_without_rdma);
    store_free(&runtime->rows);
    planning_close(&runtime->context);
    free(runtime);
}

const perch_dataset *perch_runtime_dataset(const perch_runtime *runtime)
{
    return runtime ? runtime->context.data.handle : NULL;
}

static json_t *describe_cluster(const perch_runtime *runtime)
{
    const catalog *data = &runtime->context.data;
    const store_reader reader = reader_for(&runtime->rows, NULL, NULL);
    bool remote_rows = false;
    for (size_t source = 0; source < data->count; source++)
        remote_rows |= data->sources[source].table && reader_may_ask(&reader, source);
    json_t *facts = cluster_describe(data->peers);
    json_put(&facts, "store_bytes", json_integer((json_int_t)store_bytes(&runtime->rows)));
    json_put(&facts, "remote_rows", json_boolean(remote_rows));
    return facts;
}

perch_status perch_runtime_report(const perch_runtime *runtime, char **json, perch_error *err)
{
    USE_PLAIN_LOCALE();
    REQUIRE(runtime, err);
    REQUIRE(json, err);
    const planning *context = &runtime->context;
    const bool fell_back =
        runtime->plan_json_without_rdma && !cluster_reads_by_rdma(&context->peers);
    const char *planned = fell_back ? runtime->plan_json_without_rdma : runtime->plan_json;
    json_t *report =
        json_pack("{so sI ss}", "plan", json_loads(planned, 0, NULL), "threads",
                  (json_int_t)context->affinity.threads, "isa", context->data.compute->name);
    json_put(&report, "sampling", catalog_describe(&context->data));
    json_put(&report, "cluster", describe_cluster(runtime));
    json_merge(&report, traffic_report(runtime->counts));
    return json_finish(report, json, err);
}
