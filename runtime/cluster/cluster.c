#include "runtime/cluster/cluster.h"

#include "base/checked.h"
#include "base/observer.h"
#include "runtime/job/keys.h"

/* A collective that fails does so on every rank. */
static perch_status note_result(cluster *peers, perch_status status)
{
    peers->has_failed |= status != PERCH_OK;
    return status;
}

perch_status cluster_join(cluster *out, const job_settings *job, bool in_group, perch_error *err)
{
    *out = (cluster){.ranks = comm_of_one(job->timeout_seconds),
                     .network = {job->interface.text, job->ports.text},
                     .requests_route = job->requests == REQUESTS_UCX ? ROUTE_UCX : ROUTE_TCP};
    if (in_group && job->group.ranks)
        out->ranks.group = job->group;
    TRY(note_result(out, rank_map_gather(&out->ranks, job->route, &out->pool, &out->all, err)));
    if (job->route == ROUTE_TCP && job->requests == REQUESTS_UCX)
        return fail(err, PERCH_EINVAL, "cluster.route is tcp, but cluster.requests is ucx");
    out->local = local_rank_of(&out->all, out->all.hosts, out->all.rank);
    return PERCH_OK;
}

perch_status cluster_settle(cluster *peers, perch_status status, perch_error *err)
{
    if (cluster_is_alone(peers) || peers->has_failed)
        return status;
    return note_result(peers, comm_agree(&peers->ranks, status, err));
}

perch_status cluster_meet(cluster *peers, perch_error *err)
{
    return cluster_settle(peers, PERCH_OK, err);
}

perch_status cluster_gather(cluster *peers, byte_span mine, arena *pool, const byte_span **all,
                            perch_error *err)
{
    TRY(cluster_meet(peers, err));
    return note_result(peers, comm_allgather_each(&peers->ranks, mine, pool, all, err));
}

perch_status cluster_tell_host(cluster *peers, byte_span mine, arena *pool, byte_span *told,
                               perch_error *err)
{
    const byte_span *all;
    const bool heard = peers->local.index == 0 && peers->local.count > 1;
    TRY(cluster_gather(peers, heard ? mine : (byte_span){0}, pool, &all, err));
    *told = peers->local.index ? all[peers->all.hosts[peers->all.rank]] : mine;
    return PERCH_OK;
}

perch_status cluster_keep_largest(cluster *peers, int64_t *values, size_t count, perch_error *err)
{
    TRY(cluster_meet(peers, err));
    return note_result(
        peers, comm_allreduce(&peers->ranks, values, count, PERCH_I64, PERCH_COMBINE_MAX, err));
}

int32_t cluster_host_count(const cluster *peers)
{
    const rank_map *all = &peers->all;
    int32_t count = 0;
    for (int32_t rank = 0; rank < all->ranks; rank++)
        count += all->hosts[rank] == rank;
    return count;
}

perch_status cluster_serve(cluster *peers, request_handler serve, void *context,
                           const perch_observer *observer, perch_error *err)
{
    if (cluster_is_alone(peers))
        return PERCH_OK;
    TRY(cluster_meet(peers, err));
    const exchange_options options = {
        &peers->all, serve, context, observer, peers->network, peers->requests_route == ROUTE_UCX};
    return note_result(peers, exchange_open(&peers->ranks, &options, &peers->requests, err));
}

perch_status cluster_await_whole(cluster *peers, call *asked, perch_error *err)
{
    TRY(exchange_await(peers->requests, asked, err));
    if (asked->reply_bytes != asked->reply_capacity)
        return fail(err, PERCH_EPEER, "rank %d sent %zu bytes where %zu were asked for",
                    asked->peer, asked->reply_bytes, asked->reply_capacity);
    return PERCH_OK;
}

/* The first key that has been set and that only RDMA heeds, or NULL. */
static const char *rdma_key_of(const job_settings *job)
{
    static const char *const keys[] = {"cluster.nic",           "cluster.gid",
                                       "cluster.traffic_class", "cluster.service_level",
                                       "cluster.partition_key", "cluster.relaxed_ordering"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (is_given(job, keys[i]))
            return keys[i];
    return NULL;
}

/* A host without a device is no news; one that has a device and cannot use it is. */
static perch_status check_reach(const cluster *peers, const job_settings *job,
                                const perch_observer *observer, perch_error *err)
{
    perch_error refusal;
    int32_t peer = 0;
    while (peer < peers->all.ranks && (shares_host_with(&peers->all, peer) ||
                                       verbs_reaches(peers->reads, peer, &refusal) == PERCH_OK))
        peer++;
    if (peer >= peers->all.ranks)
        return PERCH_OK;
    const char *asker = job->route == ROUTE_RDMA ? "cluster.route" : rdma_key_of(job);
    if (asker)
        return fail(err, refusal.status, "%s asks for RDMA, but %s", asker, refusal.message);
    (verbs_has_device(peers->reads) ? log_warning : log_info)(
        observer, "rows from rank %d come over %s, not by RDMA: %s", peer,
        cluster_carrier_name(peers), refusal.message);
    return PERCH_OK;
}

perch_status cluster_connect(cluster *peers, const job_settings *job, const near_nic *nics,
                             size_t nic_count, const perch_observer *observer, perch_error *err)
{
    const bool is_one_host = cluster_host_count(peers) == 1;
    if (is_one_host && job->requests == REQUESTS_UCX)
        log_warning(observer, "cluster.requests does not apply: there is no other host");
    if ((is_one_host || job->requests == REQUESTS_UCX) && (job->interface.text || job->ports.text))
        log_warning(observer, "cluster.interface and cluster.ports do not apply: TCP is not used");
    if (is_one_host || is_by_requests(job->route)) {
        if (rdma_key_of(job))
            log_warning(observer, "%s does not apply: RDMA is not used", rdma_key_of(job));
        return PERCH_OK;
    }
    TRY(cluster_meet(peers, err));
    const fabric_options fabric = {(uint8_t)job->traffic_class, (uint8_t)job->service_level,
                                   (uint16_t)MAX(job->partition_key, 0), !job->relaxed_ordering};
    const local_rank local = local_rank_of(&peers->all, peers->all.machines, peers->all.rank);
    const verbs_options options = {
        &peers->all,   job->nic.text, {nics, nic_count, (size_t)local.index},
        (int)job->gid, observer,      fabric};
    TRY(note_result(peers, verbs_open(&peers->ranks, &options, &peers->reads, err)));
    return check_reach(peers, job, observer, err);
}

perch_status cluster_agree_on_reads(cluster *peers, bool can_go_on, perch_error *err)
{
    int64_t gives_up = !can_go_on;
    TRY(cluster_keep_largest(peers, &gives_up, 1, err));
    if (gives_up) {
        verbs_close(peers->reads);
        peers->reads = NULL;
    }
    return PERCH_OK;
}

peer_route cluster_route(const cluster *peers, int32_t peer)
{
    if (shares_host_with(&peers->all, peer))
        return ROUTE_SHM;
    return peers->reads && verbs_reaches(peers->reads, peer, NULL) == PERCH_OK
               ? ROUTE_RDMA
               : peers->requests_route;
}

const char *cluster_carrier_name(const cluster *peers)
{
    return peers->requests_route == ROUTE_UCX ? "UCX" : "TCP";
}

bool cluster_reads_by_rdma(const cluster *peers)
{
    for (int32_t peer = 0; peer < peers->all.ranks; peer++)
        if (cluster_route(peers, peer) == ROUTE_RDMA)
            return true;
    return false;
}

json_t *cluster_describe(const cluster *peers)
{
    const rank_map *all = &peers->all;
    json_t *routes = json_array();
    for (int32_t peer = 0; peer < all->ranks; peer++)
        json_push(
            &routes,
            json_string(peer == all->rank ? "self" : peer_route_names[cluster_route(peers, peer)]));
    const uint64_t sent = peers->requests ? exchange_bytes_sent(peers->requests) : 0;
    return json_pack("{si si si so sI}", "rank", all->rank, "ranks", all->ranks, "hosts",
                     cluster_host_count(peers), "routes", routes, "bytes_sent", (json_int_t)sent);
}

void cluster_leave(cluster *peers)
{
    exchange_close(peers->requests);
    peers->requests = NULL;
}

void cluster_close(cluster *peers)
{
    cluster_leave(peers);
    verbs_close(peers->reads);
    arena_free(&peers->pool);
}
