#include "transport/tcp/endpoint.h"

#include <unistd.h>

#define WHAT "the ranks' addresses"

/* What each rank has told the others. */
typedef struct survey {
    arena pool;
    const rank_map *all;
    tcp_setting named;
    interface_list *interfaces; /* by rank */
    uint64_t *networks;         /* by rank: its network_identity */
} survey;

/* Virtual machines that were cloned while running have one identity, but not one address. */
static bool share_network(const survey *seen, int32_t a, int32_t b)
{
    const interface_list *interfaces = seen->interfaces;
    if (seen->all->machines[a] == seen->all->machines[b])
        return true;
    bool same =
        seen->networks[a] == seen->networks[b] && interfaces[a].count == interfaces[b].count;
    for (size_t i = 0; same && i < interfaces[a].count; i++)
        same = same_address(&interfaces[a].items[i].address, &interfaces[b].items[i].address);
    return same;
}

static bool has_address(interface_list listed, const ip_address *address)
{
    for (size_t i = 0; i < listed.count; i++)
        if (same_address(&listed.items[i].address, address))
            return true;
    return false;
}

/* Whoever dials an address that two hosts have may reach the wrong one. */
static bool is_duplicate(const survey *seen, const ip_address *own)
{
    for (int32_t peer = 0; peer < seen->all->ranks; peer++)
        if (!share_network(seen, seen->all->rank, peer) && has_address(seen->interfaces[peer], own))
            return true;
    return false;
}

/* Connecting a datagram socket looks up the route, and sends nothing. Zeroed if there is none. */
static ip_address source_toward(const ip_address *target)
{
    const ip_address whole = with_port(*target, 9);
    ip_address source = {0};
    const int probe = socket(whole.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (probe < 0)
        return source;
    if (connect(probe, &whole.any, sizeof whole) == 0)
        getsockname(probe, &source.any, &(socklen_t){sizeof source});
    close(probe);
    return source;
}

typedef struct reach {
    int64_t reached;    /* of the machines in other networks */
    int64_t neighbours; /* those of them that are on its subnet */
} reach;

static reach reach_of(const survey *seen, const interface *own)
{
    reach total = {0};
    for (int32_t peer = 0; peer < seen->all->ranks; peer++) {
        if (seen->all->machines[peer] != peer || share_network(seen, seen->all->rank, peer))
            continue;
        reach each = {0};
        for (size_t i = 0; i < seen->interfaces[peer].count; i++) {
            const ip_address *theirs = &seen->interfaces[peer].items[i].address;
            const ip_address source = source_toward(theirs);
            if (same_address(&source, &own->address))
                each = (reach){1, each.neighbours || is_on_subnet(own, theirs)};
        }
        total = (reach){total.reached + each.reached, total.neighbours + each.neighbours};
    }
    return total;
}

/* Of equals the first stays, and the kernel lists IPv4 first. */
static bool is_better(reach a, const interface *first, reach b, const interface *second)
{
    if (a.reached != b.reached)
        return a.reached > b.reached;
    if (a.neighbours != b.neighbours)
        return a.neighbours > b.neighbours;
    return first->megabits > second->megabits;
}

static perch_status choose_interface(const survey *seen, interface *out, perch_error *err)
{
    const interface_list own = seen->interfaces[seen->all->rank];
    const interface *best = NULL;
    reach most = {0};
    for (const interface *each = own.items; each < own.items + own.count; each++) {
        if (is_duplicate(seen, &each->address))
            continue;
        const reach its = reach_of(seen, each);
        if ((its.reached || seen->named.text) && (!best || is_better(its, each, most, best))) {
            best = each;
            most = its;
        }
    }
    if (!best && seen->named.text)
        return fail(err, PERCH_EINVAL, "%s is %s, but another host has its address, %s, too",
                    seen->named.source, seen->named.text, address_text(&own.items->address).text);
    if (!best)
        return fail(err, PERCH_EUNSUPPORTED,
                    "no interface leads to the other hosts, but for containers' bridges and "
                    "addresses that they have too; name one with --set cluster.interface=NAME");
    *out = *best;
    return PERCH_OK;
}

static perch_status list_own(survey *seen, interface_list *own, perch_error *err)
{
    seen->interfaces = arena_alloc(&seen->pool, (size_t)seen->all->ranks, sizeof *seen->interfaces);
    seen->networks = arena_alloc(&seen->pool, (size_t)seen->all->ranks, sizeof *seen->networks);
    if (!seen->interfaces || !seen->networks)
        return fail_memory(err, WHAT);
    return interfaces_list(seen->named, &seen->pool, own, err);
}

static perch_status take_survey(survey *seen, const communicator *ranks, perch_error *err)
{
    interface_list own = {0};
    const perch_status listed = list_own(seen, &own, err);
    TRY(comm_agree(ranks, listed, err));
    TRY(listed);
    const byte_span *told;
    TRY(comm_allgather(ranks, &(uint64_t){network_identity()}, sizeof(uint64_t), seen->networks,
                       err));
    TRY(comm_allgather_each(ranks, (byte_span){own.items, own.count * sizeof *own.items},
                            &seen->pool, &told, err));
    for (int32_t rank = 0; rank < seen->all->ranks; rank++)
        seen->interfaces[rank] =
            (interface_list){told[rank].data, told[rank].bytes / sizeof(interface)};
    return PERCH_OK;
}

static perch_status choose_endpoint(const survey *seen, tcp_options options, tcp_endpoint *out,
                                    perch_error *err)
{
    const tcp_setting ports = ports_setting(options.ports);
    *out = (tcp_endpoint){.link.name = "lo", .ports_source = ports.source};
    out->link.address.v4 = (struct sockaddr_in){AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    TRY(ports_of(ports, &out->ports, err));
    /* UCX's variable is often set for a whole site, so only the key keeps ranks off loopback. */
    bool is_local = !options.interfaces;
    for (int32_t peer = 0; peer < seen->all->ranks; peer++)
        is_local &= share_network(seen, 0, peer);
    return is_local ? PERCH_OK : choose_interface(seen, &out->link, err);
}

perch_status endpoint_choose(const communicator *ranks, const rank_map *all, tcp_options options,
                             tcp_endpoint *out, perch_error *err)
{
    survey seen = {.all = all, .named = interfaces_setting(options.interfaces)};
    perch_status status = take_survey(&seen, ranks, err);
    if (status == PERCH_OK)
        status = comm_agree(ranks, choose_endpoint(&seen, options, out, err), err);
    arena_free(&seen.pool);
    return status;
}

/* Returns an errno. Connections that have ended do not keep the port from the next job. */
static int listen_at(ip_address *address, int *listener)
{
    const int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return errno;
    if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(fd, &address->any, sizeof *address) != 0 || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, &address->any, &(socklen_t){sizeof *address}) != 0) {
        const int code = errno;
        close(fd);
        return code;
    }
    *listener = fd;
    return 0;
}

perch_status endpoint_listen(const tcp_endpoint *place, int *listener, ip_address *address,
                             perch_error *err)
{
    const port_range ports = place->ports;
    int code = EADDRINUSE;
    for (uint32_t port = ports.first; code == EADDRINUSE && port <= ports.last; port++) {
        *address = with_port(place->link.address, (uint16_t)port);
        code = listen_at(address, listener);
    }
    if (code == 0)
        return PERCH_OK;
    if (code == EADDRINUSE && ports.first)
        return fail(err, PERCH_EINVAL,
                    "no port from %u to %u is free on %s; %s needs one for each rank of a host",
                    ports.first, ports.last, place->link.name, place->ports_source);
    errno = code;
    return fail_errno(err, "cannot listen on %s, at %s", place->link.name,
                      address_text(&place->link.address).text);
}
