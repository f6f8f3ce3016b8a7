/* Making and connecting queue pairs. */
#include "transport/verbs/link.h"

#include "base/checked.h"
#include "transport/verbs/locked.h"

#include <string.h>
#include <sys/random.h>

enum {
    CHAINS_PER_LINK = PAIRS_PER_LINK * CHAINS_PER_PAIR,
    QUEUE_ENTRY_BYTES = 64, /* as is usual; only a message depends on it */
    PACKET_NUMBERS = 1 << 24,
    RETRIES = 6, /* with 7, Soft-RoCE retries for ever */
    RNR_TIMER = 12,
    HOP_LIMIT = 64,
};

/* Only a whole chain is seen to complete, so a long one would look like a silent peer. */
#define MOST_CHAIN_BYTES MIB

void link_init(rdma_link *link, const adapter *nic, int32_t peer)
{
    *link = (rdma_link){.nic = nic, .peer = peer};
    pthread_mutex_init(&link->lock, NULL);
    pthread_cond_init(&link->read_ended, NULL);
}

void link_disconnect(rdma_link *link)
{
    for (queue_pair *pair = link->pairs; pair < link->pairs + PAIRS_PER_LINK; pair++) {
        if (!pair->queues)
            continue;
        ibv.modify_qp(pair->queues, &(struct ibv_qp_attr){.qp_state = IBV_QPS_ERR}, IBV_QP_STATE);
        ibv.destroy_qp(pair->queues);
        pair->queues = NULL;
    }
}

void link_destroy(rdma_link *link)
{
    link_disconnect(link);
    if (link->completions)
        ibv.destroy_cq(link->completions);
    pthread_cond_destroy(&link->read_ended);
    pthread_mutex_destroy(&link->lock);
}

static perch_status create_pair(rdma_link *link, queue_pair *pair, perch_error *err)
{
    const uint32_t depth = CHAINS_PER_PAIR * link->chain_length;
    struct ibv_qp_init_attr wanted = {
        .send_cq = link->completions,
        .recv_cq = link->completions,
        .cap = {.max_send_wr = depth, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1},
        .qp_type = IBV_QPT_RC,
    };
    pair->queues = ibv.create_qp(link->nic->domain, &wanted);
    return pair->queues ? PERCH_OK
                        : refuse_locking(errno, depth * QUEUE_ENTRY_BYTES, "a queue pair", err);
}

perch_status link_create(rdma_link *link, perch_error *err)
{
    const adapter *nic = link->nic;
    const int most =
        MIN(nic->limits.max_qp_wr / CHAINS_PER_PAIR, nic->limits.max_cqe / CHAINS_PER_LINK);
    link->chain_length = MAX(1, MIN(most, LONGEST_CHAIN));
    /* After a failure every request completes, whether it was to be signalled or not. */
    const int entries = CHAINS_PER_LINK * link->chain_length;
    link->completions = ibv.create_cq(nic->context, entries, link, nic->channel, 0);
    if (!link->completions)
        return refuse_locking(errno, entries * QUEUE_ENTRY_BYTES, "a completion queue", err);
    link_end end;
    if (ibv_req_notify_cq(link->completions, 0) != 0 ||
        getrandom(&end.first_packet, sizeof end.first_packet, 0) < 0)
        return fail_errno(err, "cannot prepare a connection on %s", nic->address.name);
    end.first_packet %= PACKET_NUMBERS;
    for (int i = 0; i < PAIRS_PER_LINK; i++) {
        TRY(create_pair(link, &link->pairs[i], err));
        end.pairs[i] = link->pairs[i].queues->qp_num;
    }
    link->end = end;
    return PERCH_OK;
}

/* InfiniBand needs only the LID within one subnet, whose prefix is the first half of a GID. */
static struct ibv_ah_attr path_to(const adapter *nic, const port_address *theirs)
{
    const port_address *ours = &nic->address;
    struct ibv_ah_attr path = {
        .dlid = theirs->lid, .sl = nic->fabric.service_level, .port_num = nic->port};
    path.is_global = ours->needs_gid || theirs->needs_gid ||
                     memcmp(ours->gid.address, theirs->gid.address, 8) != 0;
    if (path.is_global) {
        memcpy(path.grh.dgid.raw, theirs->gid.address, sizeof path.grh.dgid.raw);
        path.grh.sgid_index = (uint8_t)ours->gid.index;
        path.grh.hop_limit = HOP_LIMIT;
        path.grh.traffic_class = nic->fabric.traffic_class;
    }
    return path;
}

/* The NIC waits 4.096 us * 2^n for each try. All of them should take under half of the timeout,
 * and one lost packet should cost no more than a second. */
static uint8_t retry_exponent(double timeout)
{
    uint8_t exponent = 18;
    while (exponent > 14 && (RETRIES + 1) * 4.096e-6 * (1 << exponent) > timeout / 2)
        exponent--;
    return exponent;
}

static enum ibv_mtu mtu_of(uint32_t bytes)
{
    return (enum ibv_mtu)(__builtin_ctz(bytes) - __builtin_ctz(128));
}

/* Returns an errno. */
static int bring_up(struct ibv_qp *queues, struct ibv_qp_attr *settings)
{
    static const struct {
        enum ibv_qp_state state;
        int takes;
    } steps[] = {
        {IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS},
        {IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                          IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER},
        {IBV_QPS_RTS, IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
                          IBV_QP_RNR_RETRY},
    };
    int code = 0;
    for (size_t i = 0; code == 0 && i < COUNT_OF(steps); i++) {
        settings->qp_state = steps[i].state;
        code = ibv.modify_qp(queues, settings, IBV_QP_STATE | steps[i].takes);
    }
    return code;
}

perch_status link_connect(rdma_link *link, const port_address *port, const link_end *end,
                          double timeout, perch_error *err)
{
    const adapter *nic = link->nic;
    const port_address *ours = &nic->address;
    if (ours->is_ethernet != port->is_ethernet)
        return fail(err, PERCH_EUNSUPPORTED, "one port is InfiniBand and the other Ethernet");
    link->chain_bytes =
        (uint32_t)MIN(MOST_CHAIN_BYTES, MIN(ours->largest_message, port->largest_message));
    struct ibv_qp_attr settings = {
        .port_num = nic->port,
        .pkey_index = nic->pkey_index,
        .qp_access_flags = IBV_ACCESS_REMOTE_READ,
        .ah_attr = path_to(nic, port),
        .path_mtu = mtu_of(MIN(ours->mtu, port->mtu)),
        .rq_psn = end->first_packet,
        .sq_psn = link->end.first_packet,
        .max_dest_rd_atomic = ours->reads_served,
        .max_rd_atomic = (uint8_t)MIN(nic->limits.max_qp_init_rd_atom, port->reads_served),
        .min_rnr_timer = RNR_TIMER,
        .timeout = retry_exponent(timeout),
        .retry_cnt = RETRIES,
    };
    for (int i = 0; i < PAIRS_PER_LINK; i++) {
        settings.dest_qp_num = end->pairs[i];
        errno = bring_up(link->pairs[i].queues, &settings);
        if (errno)
            return fail_errno(err, "cannot connect a queue pair");
    }
    return PERCH_OK;
}
