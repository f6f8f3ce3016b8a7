/* The RDMA ports of this host, and which of them to use. */
#ifndef PERCH_TRANSPORT_VERBS_PORTS_H
#define PERCH_TRANSPORT_VERBS_PORTS_H

#include "base/arena.h"
#include "transport/verbs/gid.h"
#include "transport/verbs/verbs.h"

typedef enum port_state {
    PORT_ACTIVE,
    PORT_DOWN,
    PORT_UNMANAGED,   /* the link is up, but no subnet manager has configured it */
    PORT_UNADDRESSED, /* it has no GID */
    PORT_FOREIGN,     /* neither InfiniBand nor RoCE, such as iWARP or EFA */
    PORT_FORBIDDEN,   /* this process cannot open or query the device */
} port_state;

const char *port_state_text(port_state state); /* "is down" */

typedef struct rdma_port {
    const char *device; /* "mlx5_0" */
    const char *name;   /* "mlx5_0:1" */
    uint8_t number;
    port_state state;
    bool is_ethernet;
    bool needs_gid; /* InfiniBand that cannot be addressed by LID alone */
    uint16_t lid;
    uint32_t mtu;
    uint32_t largest_message;
    const gid_entry *gids;
    size_t gid_count;
    const uint16_t *pkeys; /* the whole table of partition keys */
    size_t pkey_count;
} rdma_port;

typedef struct port_list {
    rdma_port *ports;
    size_t count; /* may be 0 */
} port_list;

/* PERCH_EUNSUPPORTED without libibverbs. */
perch_status ports_survey(arena *pool, port_list *out, perch_error *err);

/* The first active port that is called `nic`, or else PERCH_EINVAL. If that is NULL, one of
 * `nearest`, or else the first that is active, or else PERCH_EUNSUPPORTED. A name is a device's or
 * a port's. */
perch_status ports_choose(const port_list *list, const char *nic, nic_choice nearest,
                          const rdma_port **out, perch_error *err);

/* The index of the partition key `wanted`, whose top bit, of full membership, is left aside; or
 * else PERCH_EINVAL. Given 0, the first of which the port is a full member, since two limited
 * members cannot talk; or else the first. */
perch_status pkey_choose(const rdma_port *port, uint16_t wanted, uint16_t *index, perch_error *err);

#endif
