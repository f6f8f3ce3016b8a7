/* A carrier moves pieces between this rank and some of its peers: in order, and without ever
 * blocking. It may divide one that is longer than a text. It is used by one thread at a time. */
#ifndef PERCH_TRANSPORT_CARRIER_H
#define PERCH_TRANSPORT_CARRIER_H

#include "transport/requests/wire.h"
#include "transport/tcp/endpoint.h"

enum { NO_DESCRIPTOR = -1 };

typedef struct piece {
    frame head;
    const void *body;
    int descriptor; /* that travels with it, and is only lent */
} piece;

/* These are called only from within `connect` and `receive`, and do not call the carrier. */
typedef struct recipient {
    void *context;
    void (*deliver)(void *context, const piece *arrived); /* its frame has been parsed */
    void (*hang_up)(void *context, int32_t peer);
} recipient;

typedef struct connection {
    int socket;
    bool is_open;
    bool is_full;
} connection;

typedef struct carrier {
    const struct carrier_ops *ops;
    const roster *all;
    recipient to;
    const tcp_endpoint *place; /* where it may listen, if it is TCP's */
    connection *connections;   /* by rank, if it has sockets of its own */
    parcel address;            /* what the peers need to connect */
    int events;                /* readable when there is reason to call `receive` */
} carrier;

typedef struct carrier_ops {
    size_t size; /* of the carrier's own struct, which starts with a `carrier`, and zeroed */
    size_t piece_bytes;

    perch_status (*open)(carrier *base, perch_error *err);
    perch_status (*connect)(carrier *base, int32_t peer, parcel address, perch_error *err);

    /* Follows once every rank has connected. NULL: there is nothing more to do. */
    perch_status (*accept)(carrier *base, perch_error *err);

    /* False: it must stay put, and be the next that is sent to this peer, after `events` has
     * stirred. A piece for a peer that has hung up is lost. */
    bool (*send)(carrier *base, int32_t peer, const piece *next);

    /* Does a little of the work. True: it must be called again before `events` can be trusted. */
    bool (*receive)(carrier *base);

    /* Also follows an `open` that failed. */
    void (*close)(carrier *base);
} carrier_ops;

/* For the peers of this host, and two for the others. */
extern const carrier_ops local_carrier, tcp_carrier, ucx_carrier;

#endif
