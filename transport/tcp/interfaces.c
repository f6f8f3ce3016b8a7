#include "transport/tcp/interfaces.h"

#include "base/checked.h"
#include "base/file.h"
#include "base/names.h"

#include <arpa/inet.h>
#include <fnmatch.h>
#include <ifaddrs.h>
#include <linux/if.h>
#include <stdio.h>

static const uint8_t *bytes_of(const ip_address *address, sa_family_t family)
{
    return family == AF_INET ? (const uint8_t *)&address->v4.sin_addr
                             : address->v6.sin6_addr.s6_addr;
}

/* A NULL mask is all ones. */
static bool agree_under(const ip_address *mask, const ip_address *a, const ip_address *b)
{
    const sa_family_t family = a->any.sa_family;
    bool agree = family == b->any.sa_family;
    for (size_t i = 0; agree && i < (family == AF_INET ? 4 : 16); i++)
        agree = !((bytes_of(a, family)[i] ^ bytes_of(b, family)[i]) &
                  (mask ? bytes_of(mask, family)[i] : 0xff));
    return agree;
}

bool same_address(const ip_address *a, const ip_address *b)
{
    return agree_under(NULL, a, b);
}

bool is_on_subnet(const interface *link, const ip_address *address)
{
    return agree_under(&link->mask, &link->address, address);
}

address_words address_text(const ip_address *address)
{
    address_words words = {""};
    const sa_family_t family = address->any.sa_family;
    inet_ntop(family, bytes_of(address, family), words.text, sizeof words.text);
    return words;
}

ip_address with_port(ip_address address, uint16_t port)
{
    *(address.any.sa_family == AF_INET ? &address.v4.sin_port : &address.v6.sin6_port) =
        htons(port);
    return address;
}

/* Of Docker, Podman, Kubernetes, LXC and libvirt. They lead only to the host's own guests. */
static bool is_for_containers(const char *name)
{
    static const char *const patterns[] = {
        "docker*",   "br-????????????", "podman*",  "cni*",       "cbr[0-9]*",
        "flannel*",  "kube-*",          "cilium_*", "tunl[0-9]*", "vxlan.calico",
        "lx[cd]br*", "incusbr*",        "virbr*",
    };
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

static bool has_usable_address(const struct ifaddrs *entry)
{
    const ip_address *address = (const ip_address *)(const void *)entry->ifa_addr;
    if (!address || !entry->ifa_netmask || !(entry->ifa_flags & IFF_UP))
        return false;
    if (address->any.sa_family == AF_INET)
        return ntohl(address->v4.sin_addr.s_addr) >> 16 != (169 << 8 | 254);
    return address->any.sa_family == AF_INET6 && !IN6_IS_ADDR_LINKLOCAL(&address->v6.sin6_addr);
}

static bool is_wanted(const struct ifaddrs *entry, tcp_setting named)
{
    if (named.text)
        return names_interface(named, entry->ifa_name);
    return entry->ifa_flags & IFF_LOWER_UP && !(entry->ifa_flags & IFF_LOOPBACK) &&
           !is_for_containers(entry->ifa_name);
}

static void describe(const struct ifaddrs *entry, interface *out)
{
    const size_t bytes =
        entry->ifa_addr->sa_family == AF_INET ? sizeof out->address.v4 : sizeof out->address.v6;
    memcpy(&out->address, entry->ifa_addr, bytes);
    memcpy(&out->mask, entry->ifa_netmask, bytes);
    snprintf(out->name, sizeof out->name, "%s", entry->ifa_name);
    char path[64];
    snprintf(path, sizeof path, "/sys/class/net/%s/speed", out->name);
    const int64_t megabits = (int64_t)file_number_after(path, "", 10);
    out->megabits = MAX(megabits, 0);
}

static perch_status collect(const struct ifaddrs *first, tcp_setting named, arena *pool,
                            interface_list *out, perch_error *err)
{
    interface *items = NULL;
    name_hint hint = hint_for(named.text ? named.text : "");
    const char *offered = "";
    for (const struct ifaddrs *entry = first; entry; entry = entry->ifa_next) {
        if (!has_usable_address(entry))
            continue;
        if (!same_text(offered, entry->ifa_name))
            hint_offer(&hint, offered = entry->ifa_name);
        if (!is_wanted(entry, named))
            continue;
        if (!(out->items = items = arena_grow(pool, items, out->count, sizeof *items)))
            return fail_memory(err, "the network's interfaces");
        describe(entry, &items[out->count++]);
    }
    if (named.text && out->count == 0)
        return fail(err, PERCH_EINVAL,
                    "%s is %s, but no such interface is up and has an address; %s", named.source,
                    named.text, hint_text(&hint));
    return PERCH_OK;
}

perch_status interfaces_list(tcp_setting named, arena *pool, interface_list *out, perch_error *err)
{
    *out = (interface_list){0};
    struct ifaddrs *first;
    if (getifaddrs(&first) != 0)
        return fail_errno(err, "cannot list the network's interfaces");
    const perch_status status = collect(first, named, pool, out, err);
    freeifaddrs(first);
    return status;
}
