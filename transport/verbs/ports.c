#include "transport/verbs/ports.h"

#include "base/names.h"
#include "transport/verbs/library.h"

#include <endian.h>
#include <math.h>
#include <stdio.h>

#define WHAT "the list of RDMA ports"

enum { FULL_MEMBER = 0x8000, PARTITION = FULL_MEMBER - 1 };

const char *port_state_text(port_state state)
{
    static const char *const texts[] = {
        [PORT_ACTIVE] = "is active",
        [PORT_DOWN] = "is down",
        [PORT_UNMANAGED] = "is waiting for a subnet manager",
        [PORT_UNADDRESSED] = "has no GID",
        [PORT_FOREIGN] = "is neither InfiniBand nor RoCE",
        [PORT_FORBIDDEN] = "cannot be opened",
    };
    return texts[state];
}

static gid_kind kind_of(const struct ibv_gid_entry *entry)
{
    if (entry->gid_type == IBV_GID_TYPE_ROCE_V2)
        return GID_ROCE_V2;
    return entry->gid_type == IBV_GID_TYPE_ROCE_V1 ? GID_ROCE_V1 : GID_INFINIBAND;
}

static perch_status read_gids(struct ibv_context *context, int length, arena *pool, rdma_port *port,
                              perch_error *err)
{
    gid_entry *table = NULL;
    for (int index = 0; index < length; index++) {
        struct ibv_gid_entry entry = {0};
        if (ibv.query_gid_ex(context, port->number, index, &entry, 0, sizeof entry) != 0 ||
            !entry.gid.global.interface_id)
            continue; /* most entries are unused */
        table = arena_grow(pool, table, port->gid_count, sizeof *table);
        if (!table)
            return fail_memory(err, WHAT);
        gid_entry *gid = &table[port->gid_count++];
        *gid = (gid_entry){index, kind_of(&entry)};
        memcpy(gid->address, entry.gid.raw, sizeof gid->address);
    }
    port->gids = table;
    return PERCH_OK;
}

static perch_status read_pkeys(struct ibv_context *context, int length, arena *pool,
                               rdma_port *port, perch_error *err)
{
    uint16_t *table = arena_alloc(pool, (size_t)length, sizeof *table);
    if (!table)
        return fail_memory(err, WHAT);
    for (int index = 0; index < length; index++) {
        __be16 key;
        table[index] = ibv.query_pkey(context, port->number, index, &key) == 0 ? be16toh(key) : 0;
    }
    port->pkeys = table;
    port->pkey_count = (size_t)length;
    return PERCH_OK;
}

static port_state state_of(const struct ibv_port_attr *facts, size_t gid_count)
{
    if (facts->state == IBV_PORT_INIT || facts->state == IBV_PORT_ARMED)
        return PORT_UNMANAGED;
    if (facts->state != IBV_PORT_ACTIVE)
        return PORT_DOWN;
    return gid_count ? PORT_ACTIVE : PORT_UNADDRESSED;
}

static perch_status describe_port(struct ibv_context *context, arena *pool, rdma_port *port,
                                  perch_error *err)
{
    /* The exported function fills in an older structure, which is a prefix of this one. */
    struct ibv_port_attr facts = {0};
    if (ibv.query_port(context, port->number, (struct _compat_ibv_port_attr *)&facts) != 0)
        return PERCH_OK;
    port->is_ethernet = facts.link_layer == IBV_LINK_LAYER_ETHERNET;
    port->needs_gid = facts.flags & IBV_QPF_GRH_REQUIRED;
    port->lid = facts.lid;
    port->mtu = 128U << facts.active_mtu;
    port->largest_message = facts.max_msg_sz;
    TRY(read_gids(context, facts.gid_tbl_len, pool, port, err));
    TRY(read_pkeys(context, facts.pkey_tbl_len, pool, port, err));
    port->state = context->device->transport_type == IBV_TRANSPORT_IB
                      ? state_of(&facts, port->gid_count)
                      : PORT_FOREIGN;
    return PERCH_OK;
}

/* A device that will not say how many ports it has is listed with one. */
static perch_status add_ports(const char *device, struct ibv_context *context, arena *pool,
                              port_list *list, perch_error *err)
{
    struct ibv_device_attr facts;
    const bool answers = context && ibv.query_device(context, &facts) == 0;
    for (int number = 1; number <= (answers ? facts.phys_port_cnt : 1); number++) {
        list->ports = arena_grow(pool, list->ports, list->count, sizeof *list->ports);
        if (!list->ports)
            return fail_memory(err, WHAT);
        rdma_port *port = &list->ports[list->count++];
        *port = (rdma_port){arena_text(pool, device), arena_printf(pool, "%s:%d", device, number),
                            (uint8_t)number, PORT_FORBIDDEN};
        if (!port->device || !port->name)
            return fail_memory(err, WHAT);
        if (answers)
            TRY(describe_port(context, pool, port, err));
    }
    return PERCH_OK;
}

perch_status ports_survey(arena *pool, port_list *out, perch_error *err)
{
    *out = (port_list){0};
    TRY(verbs_library_load(err));
    struct ibv_device **devices = ibv.get_device_list(NULL);
    if (!devices) /* as when the kernel has no RDMA modules loaded */
        return errno == ENOMEM ? fail_memory(err, WHAT) : PERCH_OK;
    perch_status status = PERCH_OK;
    for (size_t i = 0; status == PERCH_OK && devices[i]; i++) {
        struct ibv_context *context = ibv.open_device(devices[i]);
        status = add_ports(devices[i]->name, context, pool, out, err);
        if (context)
            ibv.close_device(context);
    }
    ibv.free_device_list(devices);
    return status;
}

/* The first active port of that name, or else the first of that name. Every port matches NULL. */
static const rdma_port *find_port(const port_list *list, const char *name)
{
    const rdma_port *idle = NULL;
    for (size_t i = 0; i < list->count; i++) {
        const rdma_port *port = &list->ports[i];
        if (name && !same_text(name, port->device) && !same_text(name, port->name))
            continue;
        if (port->state == PORT_ACTIVE)
            return port;
        idle = idle ? idle : port;
    }
    return idle;
}

static perch_status choose_named(const port_list *list, const char *nic, const rdma_port **out,
                                 perch_error *err)
{
    const rdma_port *port = find_port(list, nic);
    if (!port) {
        name_hint hint = hint_for(nic);
        for (size_t i = 0; i < list->count; i++)
            hint_offer(&hint, list->ports[i].name);
        return fail(err, PERCH_EINVAL, "cluster.nic: this host has no RDMA port '%s'; %s", nic,
                    hint_text(&hint));
    }
    if (port->state != PORT_ACTIVE)
        return fail(err, PERCH_EINVAL, "cluster.nic: %s %s", port->name,
                    port_state_text(port->state));
    *out = port;
    return PERCH_OK;
}

static bool is_usable(const port_list *list, const near_nic *nic)
{
    const rdma_port *port = find_port(list, nic->name);
    return port && port->state == PORT_ACTIVE;
}

/* NULL if none is usable. A NIC without verbs or a cable takes no turn. */
static const char *name_in_turn(const port_list *list, nic_choice nearest)
{
    double least = INFINITY;
    size_t equals = 0;
    for (size_t i = 0; i < nearest.count; i++) {
        const near_nic *nic = &nearest.nics[i];
        if (is_usable(list, nic) && nic->distance <= least) {
            equals = nic->distance < least ? 1 : equals + 1;
            least = nic->distance;
        }
    }
    for (size_t i = 0, passed = 0; equals && i < nearest.count; i++) {
        const near_nic *nic = &nearest.nics[i];
        if (is_usable(list, nic) && nic->distance <= least && passed++ == nearest.turn % equals)
            return nic->name;
    }
    return NULL;
}

perch_status ports_choose(const port_list *list, const char *nic, nic_choice nearest,
                          const rdma_port **out, perch_error *err)
{
    if (nic)
        return choose_named(list, nic, out, err);
    const rdma_port *port = find_port(list, name_in_turn(list, nearest));
    if (port && port->state == PORT_ACTIVE) {
        *out = port;
        return PERCH_OK;
    }
    if (!port)
        return fail(err, PERCH_EUNSUPPORTED, "there is no RDMA device");
    return fail(err, PERCH_EUNSUPPORTED, "no RDMA port can be used: %s %s", port->name,
                port_state_text(port->state));
}

static perch_status refuse_pkey(const rdma_port *port, uint16_t wanted, perch_error *err)
{
    char offered[400] = "none";
    size_t used = 0;
    for (size_t i = 0; i < port->pkey_count && used < sizeof offered; i++)
        if (port->pkeys[i] & PARTITION)
            used += snprintf(offered + used, sizeof offered - used, "%s0x%04x", used ? ", " : "",
                             port->pkeys[i]);
    return fail(err, PERCH_EINVAL, "cluster.partition_key is 0x%04x, but %s has only: %s", wanted,
                port->name, offered);
}

perch_status pkey_choose(const rdma_port *port, uint16_t wanted, uint16_t *index, perch_error *err)
{
    const uint16_t *best = NULL;
    for (const uint16_t *key = port->pkeys; key < port->pkeys + port->pkey_count; key++)
        if (*key & PARTITION && (!wanted || !((*key ^ wanted) & PARTITION)) &&
            (!best || (*key & FULL_MEMBER) > (*best & FULL_MEMBER)))
            best = key;
    if (!best && wanted)
        return refuse_pkey(port, wanted, err);
    *index = best ? (uint16_t)(best - port->pkeys) : 0;
    return PERCH_OK;
}
