/* One rank's ties to the others. A process that is alone has a cluster of one, which costs nothing.
 *
 * While a job is being opened, every collective starts with the ranks agreeing that all is well. A
 * rank that has failed joins the next such agreement with its error, wherever the others are, so
 * they all fail together with the cause and none is left waiting. */
#ifndef PERCH_RUNTIME_CLUSTER_H
#define PERCH_RUNTIME_CLUSTER_H

#include "dataset/format/dataset.h"
#include "runtime/job/job.h"
#include "transport/requests/exchange.h"
#include "transport/verbs/verbs.h"

/* It points into itself, so it must not move. A zeroed one may be closed. */
typedef struct cluster {
    arena pool;
    communicator ranks;
    rank_map all;
    local_rank local; /* on its host, whose first rank plans for it */
    bool has_failed;  /* and every rank knows */
    exchange *requests;
    tcp_options network;
    peer_route requests_route; /* to other hosts */
    verbs *reads;              /* NULL if no rows are read one-sidedly */
} cluster;

/* With `in_group`, joins the job's group if it has one. */
perch_status cluster_join(cluster *out, const job_settings *job, bool in_group, perch_error *err);

static inline bool cluster_is_alone(const cluster *peers)
{
    return peers->all.ranks <= 1;
}

int32_t cluster_host_count(const cluster *peers);

/* The collectives for opening a job. */
perch_status cluster_meet(cluster *peers, perch_error *err);
perch_status cluster_gather(cluster *peers, byte_span mine, arena *pool, const byte_span **all,
                            perch_error *err);
/* Gives each rank what the first of its host has to tell. */
perch_status cluster_tell_host(cluster *peers, byte_span mine, arena *pool, byte_span *told,
                               perch_error *err);
perch_status cluster_keep_largest(cluster *peers, int64_t *values, size_t count, perch_error *err);

/* Ends the opening with its result, and gives that of all the ranks. */
perch_status cluster_settle(cluster *peers, perch_status status, perch_error *err);

/* Refuses ranks that would not make the same batches. */
perch_status cluster_compare(cluster *peers, const job_settings *job, const perch_dataset *dataset,
                             perch_error *err);

perch_status cluster_serve(cluster *peers, request_handler serve, void *context,
                           const perch_observer *observer, perch_error *err);

/* As exchange_await, for a reply that must fill its buffer. */
perch_status cluster_await_whole(cluster *peers, call *asked, perch_error *err);

/* Connects for one-sided reads where the route allows them. */
perch_status cluster_connect(cluster *peers, const job_settings *job, const near_nic *nics,
                             size_t nic_count, const perch_observer *observer, perch_error *err);

/* A collective, once connected and with no read under way. Unless every rank `can_go_on`, all give
 * up RDMA, and what they have locked for it. */
perch_status cluster_agree_on_reads(cluster *peers, bool can_go_on, perch_error *err);

/* "TCP" or "UCX". */
const char *cluster_carrier_name(const cluster *peers);

/* Whether rows come from any peer by RDMA. */
bool cluster_reads_by_rdma(const cluster *peers);

peer_route cluster_route(const cluster *peers, int32_t peer);

/* `rank`, `ranks`, `hosts`, `routes` and `bytes_sent`; NULL when memory has run out. */
json_t *cluster_describe(const cluster *peers);

/* Serves on until every rank has come this far. Nothing reads this rank's memory afterwards. */
void cluster_leave(cluster *peers);
void cluster_close(cluster *peers);

#endif
