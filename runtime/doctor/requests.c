/* What could carry requests between hosts. Nothing listens. */
#include "runtime/doctor/findings.h"

#include "transport/requests/ucx_library.h"
#include "transport/tcp/interfaces.h"

#include <stdlib.h>

static void list_names(diagnosis *doctor, interface_list found, arena *pool)
{
    /* Addresses are left out, so that hosts which are set up alike have the same finding. */
    const char *names = "";
    for (size_t i = 0; names && i < found.count; i++)
        if (!*names || !names_interface((tcp_setting){names}, found.items[i].name))
            names = arena_printf(pool, "%s%s%s", names, i ? ", " : "", found.items[i].name);
    if (found.count)
        add_finding(doctor, "tcp", FINDING_OK, NULL, "other hosts can be served on %s",
                    names ? names : found.items->name);
    else
        add_finding(doctor, "tcp", FINDING_NOTE,
                    "to run on several hosts, bring one up, or name one with cluster.interface",
                    "no interface is up, but for loopback and containers' bridges");
}

void check_tcp(diagnosis *doctor)
{
    arena pool = {0};
    interface_list found;
    perch_error why;
    if (interfaces_list((tcp_setting){0}, &pool, &found, &why) == PERCH_OK)
        list_names(doctor, found, &pool);
    else
        add_finding(doctor, "tcp", FINDING_WARNING, NULL, "%s", why.message);
    arena_free(&pool);
}

/* TCP heeds these two as well. */
static perch_status check_variables(perch_error *err)
{
    const tcp_setting interfaces = interfaces_setting(NULL);
    TRY(ports_of(ports_setting(NULL), &(port_range){0}, err));
    arena pool CLEANUP(arena_free) = {0};
    return interfaces.text ? interfaces_list(interfaces, &pool, &(interface_list){0}, err)
                           : PERCH_OK;
}

void check_ucx(diagnosis *doctor)
{
    perch_error why;
    if (check_variables(&why) != PERCH_OK) {
        add_finding(doctor, "ucx", FINDING_WARNING,
                    "correct or unset it, or set cluster.interface and cluster.ports", "%s",
                    why.message);
        return;
    }
    ucx_instance instance = {0};
    const perch_status status = ucx_start(&instance, false, &why);
    ucx_stop(&instance);
    const char *transports = getenv("UCX_TLS");
    if (status == PERCH_OK)
        add_finding(doctor, "ucx", FINDING_OK, NULL, "UCX starts; UCX_TLS is %s",
                    transports ? transports : "unset");
    else
        add_finding(doctor, "ucx", FINDING_NOTE,
                    status == PERCH_EUNSUPPORTED ? "to use it, install libucx0" : NULL,
                    "%s; only `cluster.requests: ucx` needs it", why.message);
}
