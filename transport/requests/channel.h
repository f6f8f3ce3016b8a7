/* A channel moves fragments between this rank and some of its peers: in order, and without ever
 * blocking. It may divide one that is longer than a text. It is used by one thread at a time. */
#ifndef PERCH_TRANSPORT_REQUESTS_CHANNEL_H
#define PERCH_TRANSPORT_REQUESTS_CHANNEL_H

#include "transport/requests/frame.h"
#include "transport/tcp/endpoint.h"

enum { NO_DESCRIPTOR = -1 };

typedef struct fragment {
    frame head;
    const void *body;
    int descriptor; /* that travels with it, and is not owned */
} fragment;

/* These are called only from within `connect` and `receive`, and do not call the channel. */
typedef struct receiver {
    void *context;
    void (*deliver)(void *context, const fragment *arrived); /* its frame has been parsed */
    void (*hang_up)(void *context, int32_t peer);
} receiver;

typedef struct connection {
    int socket;
    bool is_open;
    bool is_full;
} connection;

typedef struct channel {
    const struct channel_ops *ops;
    const rank_map *all;
    receiver to;
    const tcp_endpoint *place; /* where it may listen, if it is TCP's */
    connection *connections;   /* by rank, if it has sockets of its own */
    byte_span address;         /* what the peers need to connect */
    int events;                /* readable when there is reason to call `receive` */
} channel;

typedef struct channel_ops {
    size_t size; /* of the channel's own struct, which starts with a `channel`, and zeroed */
    size_t fragment_bytes;

    perch_status (*open)(channel *base, perch_error *err);
    perch_status (*connect)(channel *base, int32_t peer, byte_span address, perch_error *err);

    /* Follows once every rank has connected. NULL: there is nothing more to do. */
    perch_status (*accept)(channel *base, perch_error *err);

    /* False: it must stay put, and be the next that is sent to this peer, after `events` has
     * woken. A fragment for a peer that has hung up is lost. */
    bool (*send)(channel *base, int32_t peer, const fragment *next);

    /* Does a little of the work. True: it must be called again before `events` can be trusted. */
    bool (*receive)(channel *base);

    /* Also follows an `open` that failed. */
    void (*close)(channel *base);
} channel_ops;

/* For the peers of this host, and two for the others. */
extern const channel_ops local_channel, tcp_channel, ucx_channel;

#endif
