/* Whether rows can be read by RDMA: the ports, their addresses, and the limit on locked memory. */
#include "runtime/doctor/findings.h"

#include "base/checked.h"
#include "base/number.h"
#include "transport/verbs/locked.h"

#include <stdlib.h>

#define CHECK "rdma"
#define LOCKED_CHECK "locked_memory"

#define PROVIDER_ADVICE                                                                            \
    "install ibverbs-providers and run `modprobe ib_uverbs`; give a container `--device "          \
    "/dev/infiniband`"

static const char *const remedies[] = {
    [PORT_DOWN] = "if it is meant to be used, check its cable, and bring up the interface that "
                  "`rdma link` shows for it with `ip link set NAME up`",
    [PORT_UNMANAGED] = "start a subnet manager, such as opensm, on one host or on the switch",
    [PORT_UNADDRESSED] = "give the interface that `rdma link` shows for it an IP address, in this "
                         "process's network namespace",
    [PORT_FOREIGN] = "perch cannot read through it, and uses TCP; cluster.interface names the "
                     "fastest interface",
    [PORT_FORBIDDEN] = "let this user read and write /dev/infiniband/uverbs*",
};

static json_t *describe_port(const rdma_port *port, const gid_entry *chosen)
{
    json_t *gids = json_array();
    for (size_t i = 0; i < port->gid_count; i++)
        json_push(&gids, json_text(gid_text(&port->gids[i]).text));
    json_t *facts =
        json_pack("{so sb}", "name", json_text(port->name), "active", port->state == PORT_ACTIVE);
    if (port->state != PORT_FORBIDDEN)
        json_merge(&facts,
                   json_pack("{ss si si}", "link", port->is_ethernet ? "ethernet" : "infiniband",
                             "mtu", (int)port->mtu, "lid", port->lid));
    json_put(&facts, "gid", chosen ? json_integer(chosen->index) : json_null());
    json_put(&facts, "gids", gids);
    return facts;
}

static void check_active_port(diagnosis *doctor, const rdma_port *port, const gid_entry *gid)
{
    if (!port->is_ethernet) {
        add_finding(doctor, CHECK, FINDING_OK, NULL,
                    "%s is active on InfiniBand, with LID %u and MTU %u", port->name, port->lid,
                    port->mtu);
        return;
    }
    if (gid_is_routable(gid))
        add_finding(doctor, CHECK, FINDING_OK, NULL, "%s is active on Ethernet; perch chooses %s",
                    port->name, gid_text(gid).text);
    else
        add_finding(
            doctor, CHECK, FINDING_WARNING,
            "give the interface that `rdma link` shows for it an IPv4 address, and enable "
            "RoCE v2",
            "%s is active on Ethernet, but its best address is %s, which no router forwards",
            port->name, gid_text(gid).text);
    if (port->mtu < 4096)
        add_finding(doctor, CHECK, FINDING_NOTE,
                    "if the switches allow it, run `ip link set NAME mtu 4200` on every host",
                    "%s has an MTU of %u, where RDMA can use 4096", port->name, port->mtu);
}

void check_ports(diagnosis *doctor, const port_list *list)
{
    const rdma_port *first;
    doctor->has_rdma = ports_choose(list, NULL, (nic_choice){0}, &first, NULL) == PERCH_OK;
    for (size_t i = 0; i < list->count; i++) {
        const rdma_port *port = &list->ports[i];
        gid_entry gid;
        const bool is_usable = port->state == PORT_ACTIVE &&
                               gid_choose(port->gids, port->gid_count, -1, &gid, NULL) == PERCH_OK;
        json_push(&doctor->ports, describe_port(port, is_usable ? &gid : NULL));
        if (is_usable)
            check_active_port(doctor, port, &gid);
        else /* a card's second port is often left without a cable */
            add_finding(doctor, CHECK, doctor->has_rdma ? FINDING_NOTE : FINDING_WARNING,
                        remedies[port->state], "%s %s", port->name, port_state_text(port->state));
    }
    if (list->count)
        return;
    if (count_paths(doctor, "/sys/class/infiniband/*"))
        add_finding(doctor, CHECK, FINDING_WARNING, PROVIDER_ADVICE,
                    "the kernel has an RDMA device, but libibverbs finds none");
    else
        add_finding(doctor, CHECK, FINDING_NOTE, NULL,
                    "there is no RDMA device, so rows from other hosts come over TCP");
}

void check_locked_memory(diagnosis *doctor, uint64_t limit)
{
    const uint64_t memory =
        strtoull(read_kernel_line(doctor, "MemTotal:", "/proc/meminfo").text, NULL, 10) * KIB;
    if (limit == UINT64_MAX)
        add_finding(doctor, LOCKED_CHECK, FINDING_OK, NULL, "there is no limit for this process");
    else if (memory && limit >= memory)
        add_finding(doctor, LOCKED_CHECK, FINDING_OK, NULL, "the limit, %s, covers all memory",
                    bytes_text(limit).text);
    else if (doctor->has_rdma)
        add_finding(doctor, LOCKED_CHECK, FINDING_WARNING, LOCKED_MEMORY_ADVICE,
                    "the limit is %s, and RDMA must lock every table that other hosts read",
                    bytes_text(limit).text);
    else
        add_finding(doctor, LOCKED_CHECK, FINDING_NOTE, NULL,
                    "the limit is %s, which would matter only to RDMA", bytes_text(limit).text);
}

void check_rdma(diagnosis *doctor)
{
    arena pool = {0};
    port_list list;
    perch_error why;
    if (ports_survey(&pool, &list, &why) == PERCH_OK)
        check_ports(doctor, &list);
    else
        add_finding(doctor, CHECK,
                    count_paths(doctor, "/sys/class/infiniband/*") ? FINDING_WARNING : FINDING_NOTE,
                    "to use an RDMA device, install libibverbs1 and ibverbs-providers, 35 or later",
                    "%s", why.message);
    arena_free(&pool);
    check_locked_memory(doctor, locked_memory_limit());
}
