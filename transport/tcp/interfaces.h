/* The addresses at which this process could be reached from another host. */
#ifndef PERCH_TRANSPORT_TCP_INTERFACES_H
#define PERCH_TRANSPORT_TCP_INTERFACES_H

#include "base/arena.h"
#include "transport/tcp/settings.h"

#include <netinet/in.h>

typedef union ip_address {
    struct sockaddr_in6 v6; /* the larger comes first, so that {0} clears it all */
    struct sockaddr_in v4;
    struct sockaddr any;
} ip_address;

/* These two leave ports aside. */
bool same_address(const ip_address *a, const ip_address *b);

typedef struct address_words {
    char text[INET6_ADDRSTRLEN];
} address_words;

address_words address_text(const ip_address *address);

ip_address with_port(ip_address address, uint16_t port);

/* One address of an interface. It is plain data. */
typedef struct interface {
    char name[16];
    ip_address address;
    ip_address mask;
    int64_t megabits; /* 0 if it does not say */
} interface;

bool is_on_subnet(const interface *link, const ip_address *address);

typedef struct interface_list {
    const interface *items;
    size_t count;
} interface_list;

/* Those that are named, of which there must be one. With no names, all that have a link, but for
 * loopback and the bridges of containers. Link-local addresses are never listed. */
perch_status interfaces_list(tcp_setting named, arena *pool, interface_list *out, perch_error *err);

#endif
