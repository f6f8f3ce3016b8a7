#include "transport/verbs/adapter.h"

#include "base/checked.h"
#include "base/names.h"
#include "base/number.h"
#include "base/observer.h"
#include "base/pages.h"
#include "transport/verbs/locked.h"
#include "transport/verbs/ports.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* A kernel before 5.12 shares locked pages with a forked child, and the parent's next write then
 * moves it to a copy that the NIC knows nothing of. ibv_fork_init keeps them out of children. */
static void guard_against_fork(const perch_observer *observer)
{
    if (ibv.is_fork_initialized() == IBV_FORK_DISABLED && ibv.fork_init() != 0)
        log_warning(observer, "on this kernel, fork() would corrupt rows that are read by RDMA; "
                              "set RDMAV_FORK_SAFE=1 if this process forks");
}

static struct ibv_context *open_named(const char *name)
{
    struct ibv_device **devices = ibv.get_device_list(NULL);
    if (!devices)
        return NULL;
    size_t i = 0;
    while (devices[i] && !same_text(devices[i]->name, name))
        i++;
    struct ibv_context *context = devices[i] ? ibv.open_device(devices[i]) : NULL;
    const int code = devices[i] ? errno : ENODEV;
    ibv.free_device_list(devices);
    errno = code;
    return context;
}

static perch_status open_device(adapter *nic, const char *name, perch_error *err)
{
    nic->context = open_named(name);
    nic->domain = nic->context ? ibv.alloc_pd(nic->context) : NULL;
    nic->channel = nic->domain ? ibv.create_comp_channel(nic->context) : NULL;
    if (!nic->channel || fcntl(nic->channel->fd, F_SETFL, O_NONBLOCK) != 0 ||
        ibv.query_device(nic->context, &nic->limits) != 0)
        return fail_errno(err, "cannot open the RDMA device %s", name);
    if (nic->limits.max_qp_rd_atom < 1 || nic->limits.max_qp_init_rd_atom < 1)
        return fail(err, PERCH_EUNSUPPORTED, "%s has no one-sided reads", name);
    return PERCH_OK;
}

static perch_status open_port(adapter *nic, const rdma_port *port, const verbs_options *options,
                              perch_error *err)
{
    port_address *address = &nic->address;
    nic->fabric = options->fabric;
    /* A traffic class is carried only by the header that has the GIDs. */
    const bool wants_gid = options->gid >= 0 || nic->fabric.traffic_class;
    *address = (port_address){.is_ethernet = port->is_ethernet,
                              .needs_gid = port->is_ethernet || port->needs_gid || wants_gid,
                              .lid = port->lid,
                              .mtu = port->mtu,
                              .largest_message = port->largest_message};
    snprintf(address->name, sizeof address->name, "%s", port->name);
    TRY_AT(gid_choose(port->gids, port->gid_count, options->gid, &address->gid, err), err, "%s",
           port->name);
    TRY(pkey_choose(port, nic->fabric.partition_key, &nic->pkey_index, err));
    guard_against_fork(options->observer);
    TRY(open_device(nic, port->device, err));
    nic->port = port->number;
    address->reads_served = (uint8_t)MIN(nic->limits.max_qp_rd_atom, UINT8_MAX);
    if (address->needs_gid)
        log_info(options->observer, "RDMA uses %s with %s and MTU %u", port->name,
                 gid_text(&address->gid).text, port->mtu);
    else
        log_info(options->observer, "RDMA uses %s with LID %u and MTU %u", port->name, port->lid,
                 port->mtu);
    return PERCH_OK;
}

perch_status adapter_open(adapter *nic, const verbs_options *options, perch_error *err)
{
    arena pool CLEANUP(arena_free) = {0};
    port_list list;
    const rdma_port *port;
    perch_error why;
    const perch_status status = ports_survey(&pool, &list, &why);
    if (status == PERCH_EUNSUPPORTED && options->nic)
        return fail(err, PERCH_EINVAL, "cluster.nic is %s, but %s", options->nic, why.message);
    if (status != PERCH_OK)
        return error_forward(err, &why);
    TRY(ports_choose(&list, options->nic, options->nearest, &port, err));
    return open_port(nic, port, options, err);
}

void adapter_close(adapter *nic)
{
    if (nic->channel)
        ibv.destroy_comp_channel(nic->channel);
    if (nic->domain)
        ibv.dealloc_pd(nic->domain);
    if (nic->context)
        ibv.close_device(nic->context);
    *nic = (adapter){0};
}

perch_status adapter_register(const adapter *nic, const void *data, uint64_t bytes, int access,
                              const char *what, struct ibv_mr **out, perch_error *err)
{
    if (bytes > nic->limits.max_mr_size)
        return fail(err, PERCH_EUNSUPPORTED, "%s takes %s, but %s registers at most %s at once",
                    what, bytes_text(bytes).text, nic->address.name,
                    bytes_text(nic->limits.max_mr_size).text);
    const uint64_t lead = (uintptr_t)data % (uint64_t)sysconf(_SC_PAGESIZE);
    const uint64_t whole_pages = buffer_footprint(size_add(lead, bytes));
    /* Rows are looked at only once their read has completed, so they may land in any order. The
     * flag is one that a kernel or a device may pass over. */
    if (!nic->fabric.is_strictly_ordered)
        access |= IBV_ACCESS_RELAXED_ORDERING;
    *out = ibv.reg_mr(nic->domain, (void *)data, bytes, (uintptr_t)data, (unsigned)access);
    return *out ? PERCH_OK : refuse_locking(errno, whole_pages, what, err);
}
