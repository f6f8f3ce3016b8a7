/* The machine that a session runs on: its share of the CPUs and memory, its GPUs, and its routes to
 * other hosts. */
#include "runtime/session/session.h"

#include "base/observer.h"
#include "device/shared.h"
#include "placement/machine/host_share.h"

#include <stdlib.h>

/* A described cluster divides a dataset's parts among its hosts, which run a rank on each GPU. */
static size_t count_hosts(session *self, const perch_observer *observer)
{
    const machine *host = self->host;
    const bool in_parts = self->data.dataset && self->data.dataset->part_count > 1;
    self->hosts = in_parts ? host->hosts : 1;
    if (host->hosts > 1 && !in_parts)
        log_warning(
            observer,
            "the plan is for any one of the %d hosts, with its own copy of the whole dataset; "
            "`perch partition` divides one",
            host->hosts);
    return self->hosts > 1 && self->gpus.are_used ? host->gpu_count
                                                  : (size_t)self->peers.local.count;
}

/* A process without a group may still be one of several that a launcher started on this host. */
static void take_share(const machine *host, resources_request *wanted)
{
    const host_share share = share_of_host(host);
    wanted->rivals = share.processes - 1;
    wanted->threads =
        wanted->threads ? wanted->threads * (int64_t)wanted->ranks : (int64_t)share.cpus;
}

static perch_status open_site(session *self, const session_request *request, perch_error *err)
{
    const job_settings *job = &request->job->settings;
    cluster *peers = &self->peers;
    TRY(choose_machine(request->machine, job->device, peers, request->observer, &self->host,
                       &self->gpus, err));
    resources_request wanted = {
        .use_gpus = self->gpus.are_used,
        .threads = job->threads,
        .host_budget = job->host_budget.given ? &job->host_budget.size : NULL,
        .gpu_budget = job->gpu_budget.given ? &job->gpu_budget.size : NULL,
        .ranks = count_hosts(self, request->observer),
    };
    if (cluster_is_alone(peers))
        take_share(self->host, &wanted);
    else
        TRY(affinity_of_rank(&self->affinity, peers, job->threads, self->host, &wanted.threads,
                             &self->pool, err));
    if (job->gpu_budget.given && !wanted.use_gpus)
        log_info(request->observer, "budget.gpu does not apply: no GPU is used");
    TRY(resources_init(&self->place, self->host, &wanted, request->observer, err));
    if (cluster_is_alone(peers))
        TRY(affinity_alone(&self->affinity, &self->place, &self->pool, err));
    self->place.gpu_block_bytes = wanted.ranks > 1 ? gpu_share_footprint(1) : 0;
    self->budget.limit = self->place.host_budget;
    for (size_t i = 0; i < self->gpus.open_count; i++)
        self->gpus.open[i].budget.limit = self->place.memories[i].capacity;
    return PERCH_OK;
}

/* A described cluster is taken to have RDMA if it has NICs. */
static perch_status connect_hosts(session *self, const job_settings *job,
                                  const perch_observer *observer, perch_error *err)
{
    const machine *host = self->host;
    resources *place = &self->place;
    cluster *peers = &self->peers;
    near_nic *nics = arena_alloc(&self->pool, host->nic_count, sizeof *nics);
    if (!nics)
        return fail_memory(err, "the machine's NICs");
    const size_t reader = place->gpu_count
                              ? self->gpus.own
                              : resources_host_memory(place, self->affinity.thread_nodes[0]);
    for (size_t i = 0; i < host->nic_count; i++)
        nics[i] = (near_nic){host->nics[i].name, resources_nic_distance(place, reader, i)};
    if (self->hosts > 1) {
        if (job->route == ROUTE_SHM)
            return fail(err, PERCH_EINVAL, "cluster.route is shm, but %s has %d hosts", host->name,
                        self->hosts);
        place->reads_by_rdma =
            job->route == ROUTE_RDMA || (job->route == ROUTE_AUTO && host->nic_count > 0);
        return PERCH_OK;
    }
    TRY(cluster_connect(peers, job, nics, host->nic_count, observer, err));
    place->reads_by_rdma = cluster_reads_by_rdma(peers);
    return PERCH_OK;
}

perch_status session_open_machine(session *self, const session_request *request, perch_error *err)
{
    TRY(open_site(self, request, err));
    return self->described.path ? PERCH_OK
                                : connect_hosts(self, &self->data.job, request->observer, err);
}

perch_status session_find_device(const session *self, perch_device wanted, void *stream, gpu **out,
                                 perch_error *err)
{
    *out = NULL;
    if (wanted.kind == PERCH_CPU)
        return stream ? fail(err, PERCH_EINVAL, "a stream was given, but the device is the CPU")
                      : PERCH_OK;
    for (size_t i = 0; wanted.kind == PERCH_CUDA && i < self->fed_count; i++)
        if (self->fed[i]->id.index == wanted.index) {
            *out = self->fed[i];
            return gpu_check_stream(*out, stream, err);
        }
    return fail(err, PERCH_EINVAL, "this job's plan sends no batches to cuda:%d", wanted.index);
}

size_t session_worker_node(const session *self, const gpu *device, size_t worker)
{
    const resources *place = &self->place;
    const cpu_affinity *affinity = &self->affinity;
    if (!device)
        return affinity->thread_nodes[worker % affinity->threads];
    const size_t nearest = resources_gpu_node(place, (size_t)(device - self->gpus.open));
    return CPU_COUNT(&affinity->cpus[nearest]) ? nearest : affinity->thread_nodes[0];
}

perch_status session_start_workers(const session *self, const gpu *device, size_t count,
                                   workers **out, perch_error *err)
{
    cpu_set_t *affinity = calloc(count, sizeof *affinity);
    if (!affinity)
        return fail_memory(err, "worker threads");
    for (size_t i = 0; i < count; i++) {
        const size_t node = session_worker_node(self, device, i);
        size_t earlier = 0;
        size_t neighbours = 0;
        for (size_t k = 0; k < count; k++) {
            const bool beside = session_worker_node(self, device, k) == node;
            earlier += k < i && beside;
            neighbours += beside;
        }
        affinity[i] = cpus_share(&self->affinity.cpus[node], earlier, neighbours);
    }
    const perch_status status = workers_create(count, affinity, out, err);
    free(affinity);
    return status;
}
