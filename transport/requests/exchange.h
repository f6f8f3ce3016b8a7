/* Requests between ranks: over a local socket within a host, and over TCP or UCX beyond.
 *
 * Threads of the exchange serve them, asleep when there are none, so no rank waits for another's
 * main thread. A request without the run's token, or one that is malformed, is never served. */
#ifndef PERCH_TRANSPORT_EXCHANGE_H
#define PERCH_TRANSPORT_EXCHANGE_H

#include "base/pages.h"
#include "transport/requests/frame.h"
#include "transport/tcp/settings.h"

#include <semaphore.h>
#include <sys/queue.h>

enum { EXCHANGE_THREADS = 2 };

typedef struct exchange exchange;

/* Answers a request, whose bytes are aligned to 8 and are not to be trusted, by reserving `reply`
 * and writing `*reply_bytes` to it. A failure goes back to the caller. `thread` is below
 * EXCHANGE_THREADS, and no two calls have the same one at once. */
typedef perch_status (*request_handler)(void *context, size_t thread, const void *request,
                                        size_t request_bytes, buffer *reply, size_t *reply_bytes,
                                        perch_error *err);

typedef struct exchange_options {
    const rank_map *all; /* must outlive the exchange */
    request_handler serve;
    void *context;
    const perch_observer *observer;
    tcp_options network;
    bool uses_ucx; /* between hosts, in place of TCP */
} exchange_options;

/* A collective, which fails on every rank or on none. It sets the communicator's `health` and
 * `watch`, so the communicator must not be used after the exchange is closed. Both are
 * exchange_check, and the watch also fails a collective that a rank has left to close. TCP's port
 * is opened only if there are several hosts, and is closed again by the time that this returns. */
perch_status exchange_open(communicator *ranks, const exchange_options *options, exchange **out,
                           perch_error *err);

/* Serves on until every rank has come to close, unless one has failed. It needs no collective, so
 * any thread may call it. No call may be under way. NULL is allowed. */
void exchange_close(exchange *self);

/* The waiting half of exchange_close, for a caller that wants to know of a failure during it. */
perch_status exchange_leave(exchange *self, perch_error *err);

/* The first failure is final: a peer that died or was silent for the timeout, or one that gave up.
 * It is passed on to all that can still be reached, so that each names the rank at fault, and every
 * later wait fails with it as PERCH_EPEER. This is how a rank gives up; any thread may call it. */
void exchange_abandon(exchange *self, const char *reason);

/* That failure, or PERCH_OK. It never blocks. For as long as it is called, it also asks the peers
 * now and then whether they live, and so finds a frozen one within the timeout. */
perch_status exchange_check(exchange *self, perch_error *err);

/* It and its buffers must stay put from exchange_start until exchange_await returns, after which
 * nothing touches them, whatever the result. */
typedef struct call {
    int32_t peer; /* another rank */
    const void *request;
    size_t request_bytes;
    void *reply;
    size_t reply_capacity; /* a longer reply is an error */
    size_t reply_bytes;

    /* The exchange's own. */
    struct call_state {
        TAILQ_ENTRY(call) in_peer;
        uint64_t id;
        int *descriptor; /* where exchange_fetch_fd wants one */
        perch_status status;
        struct message *refusal; /* the peer's message */
        sem_t ended;
    } state;
} call;

/* Any number of threads may have any number of calls under way, and await them in any order. If the
 * handler fails, so does the call, with its status and "rank N: " before its message. */
void exchange_start(exchange *self, call *request);
perch_status exchange_await(exchange *self, call *request, perch_error *err);

/* Lets the host's other ranks take copies of a descriptor, which must stay open until they have. */
perch_status exchange_share_fd(exchange *self, int fd, uint64_t *ticket, perch_error *err);
perch_status exchange_fetch_fd(exchange *self, int32_t peer, uint64_t ticket, int *fd,
                               perch_error *err);

/* Ends all such sharing. */
void exchange_unshare_fds(exchange *self);

/* The bytes of this rank's requests and replies so far. */
uint64_t exchange_bytes_sent(const exchange *self);

#endif
