/* A link is this rank's connection to one peer: several reliable queue pairs, since a NIC serves
 * each with one processing unit, and the reads that are waiting for them or under way. */
#ifndef PERCH_TRANSPORT_VERBS_LINK_H
#define PERCH_TRANSPORT_VERBS_LINK_H

#include "transport/verbs/adapter.h"

#include <pthread.h>

/* A chain is the requests that are posted at once. */
enum { PAIRS_PER_LINK = 4, CHAINS_PER_PAIR = 4, LONGEST_CHAIN = 128 };

struct rdma_buffer {
    const verbs *owner;
    char *data;
    size_t bytes;
    struct ibv_mr *registration; /* NULL if it has no bytes */
};

/* What the other end must know of a link. It is plain data. */
typedef struct link_end {
    uint32_t pairs[PAIRS_PER_LINK]; /* their numbers; 0 if there are none */
    uint32_t first_packet;
} link_end;

typedef struct queue_pair {
    struct ibv_qp *queues;
    row_read *chains[CHAINS_PER_PAIR]; /* a ring of those under way, which complete in order */
    unsigned posted;
    unsigned completed;
    double progressed_at; /* when it last completed a chain, or ceased to be idle */
} queue_pair;

typedef struct rdma_link {
    const adapter *nic;
    int32_t peer;
    link_end end;
    struct ibv_cq *completions; /* its context is the link */
    int chain_length;
    uint32_t chain_bytes;

    pthread_mutex_t lock; /* over what follows, and the states of its reads */
    pthread_cond_t read_ended;
    queue_pair pairs[PAIRS_PER_LINK];
    unsigned next_pair;
    unsigned chains; /* under way */
    row_read *first; /* the queue of reads that have rows left to post */
    row_read *last;
    perch_error failure; /* once set, the queue pairs are gone */
} rdma_link;

/* A link that has been initialised must be destroyed, and must not move. */
void link_init(rdma_link *link, const adapter *nic, int32_t peer);
void link_destroy(rdma_link *link);

/* Makes the queues, and fills in `end`. */
perch_status link_create(rdma_link *link, perch_error *err);

/* The NIC gives up on a silent peer well within `timeout`. */
perch_status link_connect(rdma_link *link, const port_address *port, const link_end *end,
                          double timeout, perch_error *err);

/* Destroys the queue pairs, which alone makes sure that the NIC has stopped writing. */
void link_disconnect(rdma_link *link);

/* The rest are called with the lock held. */

/* Queues a read of at least one byte, and posts what there is room for. */
void link_submit(rdma_link *link, row_read *read);

/* Takes in completions, and posts into the room that they leave. */
void link_advance(rdma_link *link);

/* Posts no more of a read, which then ends when its chains have. */
void link_withdraw(rdma_link *link, row_read *read);

/* The longest that any queue pair with chains under way has gone without progress, or 0. */
double link_silence(const rdma_link *link);

/* Ends every read with that failure, and every later one too. */
void link_break(rdma_link *link, const perch_error *failure);

static inline bool read_has_ended(const row_read *read)
{
    return !read->state.is_queued && !read->state.chains;
}

#endif
