/* One port of an RDMA device, opened. */
#ifndef PERCH_TRANSPORT_VERBS_ADAPTER_H
#define PERCH_TRANSPORT_VERBS_ADAPTER_H

#include "transport/verbs/gid.h"
#include "transport/verbs/library.h"
#include "transport/verbs/verbs.h"

/* What the other end of a connection must know of a port. It is plain data. */
typedef struct port_address {
    char name[IBV_SYSFS_NAME_MAX + 8];
    gid_entry gid;
    bool is_ethernet;
    bool needs_gid;
    uint16_t lid;
    uint32_t mtu;
    uint32_t largest_message;
    uint8_t reads_served; /* at once, on each queue pair */
} port_address;

typedef struct adapter {
    struct ibv_context *context;
    struct ibv_pd *domain;
    struct ibv_comp_channel *channel; /* never blocks */
    struct ibv_device_attr limits;
    uint8_t port;
    uint16_t pkey_index;
    fabric_options fabric;
    port_address address;
} adapter;

/* PERCH_EINVAL if the options name what is not there. After a failure it must still be closed. */
perch_status adapter_open(adapter *nic, const verbs_options *options, perch_error *err);

/* Leaves it zeroed. */
void adapter_close(adapter *nic);

/* Locks the bytes, of which there must be some, for the access given. */
perch_status adapter_register(const adapter *nic, const void *data, uint64_t bytes, int access,
                              const char *what, struct ibv_mr **out, perch_error *err);

#endif
