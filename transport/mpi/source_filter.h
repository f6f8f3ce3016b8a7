/* A socket filter, in classic BPF, that drops every packet but those from given addresses. */
#ifndef PERCH_TRANSPORT_MPI_SOURCE_FILTER_H
#define PERCH_TRANSPORT_MPI_SOURCE_FILTER_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>

enum { ADDRESS_WORDS = 4 };

/* IPv6, or IPv4 mapped into it. The words are in the host's byte order, as a filter loads them. */
typedef struct source_address {
    uint32_t words[ADDRESS_WORDS];
} source_address;

typedef struct source_list {
    source_address *items;
    size_t count;
} source_list;

/* False for NULL, for other families, and for link-local IPv6, which no MPI dials. */
bool source_address_of(const struct sockaddr *address, source_address *out);

/* Sorts `passed`. If the kernel has no room for so many, their subnets pass, which are made no
 * wider than they must be. False if the socket takes no filter. */
bool source_filter_attach(int socket, source_list passed);

#endif
