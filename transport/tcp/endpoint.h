/* Where a rank listens for the ranks of other hosts. */
#ifndef PERCH_TRANSPORT_TCP_ENDPOINT_H
#define PERCH_TRANSPORT_TCP_ENDPOINT_H

#include "transport/rank_map.h"
#include "transport/tcp/interfaces.h"

typedef struct tcp_endpoint {
    interface link;
    port_range ports;
    const char *ports_source;
} tcp_endpoint;

/* A collective, which fails on every rank or on none. It takes loopback if all ranks are in one
 * network namespace, and otherwise the address that the kernel would use to reach the most of the
 * others: one on their own subnet first, and then the fastest. */
perch_status endpoint_choose(const communicator *ranks, const rank_map *all, tcp_options options,
                             tcp_endpoint *out, perch_error *err);

/* Listens on the first port that is free, and gives the whole address. */
perch_status endpoint_listen(const tcp_endpoint *place, int *listener, ip_address *address,
                             perch_error *err);

#endif
