/* Passing matrices between ranks while both compute.
 *
 * A rank offers rows, and its serving threads hand them out when they are asked for. The peer's
 * receiver thread collects them. Between two ranks, the k-th offer on a channel goes to the k-th
 * collection. Only one thread at a time may offer and collect. */
#ifndef PERCH_RUNTIME_CLUSTER_MAILBOX_H
#define PERCH_RUNTIME_CLUSTER_MAILBOX_H

#include "base/workers.h"
#include "runtime/cluster/cluster.h"
#include "runtime/cluster/window.h"
#include "runtime/cluster/wire.h"

#include <pthread.h>

typedef enum mail_channel { OUTWARD, HOMEWARD, MAIL_CHANNELS } mail_channel;

enum {
    MOST_OFFERS = 16,
    MOST_COLLECTIONS = 256,
    RECEIVER_TRANSFERS = 8,
    RECEIVER_TRANSFER_BYTES = 256 << 10
};

/* One channel to one peer. */
typedef struct mail_queue {
    row_window offers[MOST_OFFERS];
    uint64_t made;
    uint64_t taken;
    int64_t rows_served; /* of the oldest */
    uint64_t announced;  /* by the peer */
    uint64_t collected;
} mail_queue;

typedef struct collection {
    int32_t peer;
    mail_channel channel;
    row_window into;
    bool adds;
} collection;

/* A zeroed one may be closed. */
typedef struct mailbox {
    cluster *peers;
    mail_queue *boxes;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int serving; /* threads that are reading an offer */
    perch_error failure;

    workers *receiver; /* started when it is first needed */
    bool is_closing;
    collection queue[MOST_COLLECTIONS];
    uint64_t queued;
    uint64_t delivered;
    buffer staging;
} mailbox;

perch_status mailbox_open(mailbox *out, cluster *peers, perch_error *err);
void mailbox_close(mailbox *self);

/* The rows must stay as they are until they have been taken. */
perch_status mailbox_offer(mailbox *self, int32_t peer, mail_channel channel, row_window rows,
                           perch_error *err);

/* Collections are made in order. Awaiting a mark waits for all that were asked for before
 * it was taken. */
perch_status mailbox_collect(mailbox *self, collection wanted, perch_error *err);
static inline uint64_t mailbox_mark(const mailbox *self)
{
    return self->queued;
}
perch_status mailbox_await(mailbox *self, uint64_t mark, perch_error *err);

/* Waits until the peer has taken all but the latest `spared` offers. */
perch_status mailbox_await_taken(mailbox *self, int32_t peer, mail_channel channel, uint64_t spared,
                                 perch_error *err);

/* Ends a round of passing with its result. It waits for all to arrive and be taken, or else has the
 * peers fail too. Either way nothing touches the rows afterwards. A failure is final. */
perch_status mailbox_finish(mailbox *self, perch_status status, perch_error *err);

/* Answers a peer's request, which is not yet checked. */
perch_status mailbox_answer(mailbox *self, const request_header *request, size_t bytes,
                            buffer *reply, size_t *reply_bytes, perch_error *err);

/* The rest is for the receiver. */

typedef struct offer_request {
    request_header header;
    offer_header offer;
} offer_request;

static inline mail_queue *box_of(const mailbox *self, int32_t peer, mail_channel channel)
{
    return &self->boxes[peer * MAIL_CHANNELS + channel];
}

/* Waits, with the lock held, until `*counter` reaches `goal` or something has failed. */
perch_status mailbox_wait_for(mailbox *self, const uint64_t *counter, uint64_t goal,
                              perch_error *err);

perch_status receiver_run(void *mail, size_t task, size_t worker, perch_error *err);

#endif
