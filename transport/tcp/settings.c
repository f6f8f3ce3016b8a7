#include "transport/tcp/settings.h"

#include "base/names.h"
#include "base/number.h"

#include <stdio.h>
#include <stdlib.h>

bool parse_port_range(const char *text, port_range *out)
{
    char start[8];
    const char *dash = strchrnul(text, '-');
    uint64_t first;
    uint64_t last;
    if (snprintf(start, sizeof start, "%.*s", (int)(dash - text), text) >= (int)sizeof start ||
        !parse_unsigned(start, &first) || !parse_unsigned(*dash ? dash + 1 : start, &last) ||
        first > last || last > UINT16_MAX || (first == 0 && last > 0))
        return false;
    *out = (port_range){(uint16_t)first, (uint16_t)last};
    return true;
}

/* UCX also lists RDMA ports, as mlx5_0:1, which say nothing of TCP. */
static bool lists_an_interface(const char *devices)
{
    for (const char *at = devices; *at; at += strspn(at, ",")) {
        const size_t length = strcspn(at, ",");
        if (length && !memchr(at, ':', length))
            return !same_text(devices, "all");
        at += length;
    }
    return false;
}

tcp_setting interfaces_setting(const char *given)
{
    const char *devices = getenv("UCX_NET_DEVICES");
    if (!given && devices && lists_an_interface(devices))
        return (tcp_setting){devices, "UCX_NET_DEVICES"};
    return (tcp_setting){given, "cluster.interface"};
}

tcp_setting ports_setting(const char *given)
{
    const char *range = getenv("UCX_TCP_PORT_RANGE");
    if (!given && range && *range)
        return (tcp_setting){range, "UCX_TCP_PORT_RANGE"};
    return (tcp_setting){given, "cluster.ports"};
}

bool names_interface(tcp_setting interfaces, const char *name)
{
    for (const char *at = interfaces.text; *at; at += strspn(at, ", ")) {
        const size_t length = strcspn(at, ", ");
        if (length == strlen(name) && starts_with(at, name))
            return true;
        at += length;
    }
    return false;
}

perch_status ports_of(tcp_setting ports, port_range *out, perch_error *err)
{
    *out = (port_range){0};
    if (ports.text && !parse_port_range(ports.text, out))
        return fail(err, PERCH_EINVAL, "%s is '%s', but must be " PORT_RANGE_FORM, ports.source,
                    ports.text);
    return PERCH_OK;
}
