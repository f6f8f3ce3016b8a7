/* Uplinks make a tree under each NUMA node, and every other link joins two GPUs, a GPU and the
 * fabric, or two nodes. So a route climbs from both ends and crosses at the lowest place that it
 * can, which ranks NVLink before a PCIe switch, that before the CPU, and that before a socket. */
#include "placement/machine/machine.h"

#include "base/checked.h"

#include <math.h>

/* A component, and those above it up to a NUMA node. */
typedef struct ascent {
    size_t components[ROUTE_MAX_STEPS];
    size_t count;
} ascent;

static ascent climb(const machine *host, size_t at)
{
    ascent up = {.components = {at}, .count = 1};
    while (host->components[at].kind != COMPONENT_NUMA) {
        const machine_link *link = &host->links[host->components[at].uplink];
        at = link->ends[link->ends[0] == at];
        up.components[up.count++] = at;
    }
    return up;
}

static void add_step(const machine *host, route *way, size_t link, size_t from)
{
    way->steps[way->step_count].link = link;
    way->steps[way->step_count++].backward = host->links[link].ends[0] != from;
    way->bandwidth = MIN(way->bandwidth, host->links[link].bandwidth.value);
}

static bool add_direct_step(const machine *host, route *way, size_t from, size_t to)
{
    for (size_t i = 0; i < host->link_count; i++) {
        const size_t *ends = host->links[i].ends;
        if ((ends[0] == from && ends[1] == to) || (ends[0] == to && ends[1] == from)) {
            add_step(host, way, i, from);
            return true;
        }
    }
    return false;
}

static bool add_fabric_steps(const machine *host, route *way, size_t from, size_t to)
{
    for (size_t i = 0; i < host->component_count; i++)
        if (host->components[i].kind == COMPONENT_FABRIC)
            return add_direct_step(host, way, from, i) && add_direct_step(host, way, i, to);
    return false;
}

static bool takes_nvlinks(const component *end)
{
    return end->kind == COMPONENT_GPU || end->kind == COMPONENT_FABRIC;
}

/* Extends `way` from one side of the route to the other, if these two components allow it. */
static bool cross(const machine *host, route *way, size_t from, size_t to)
{
    const component *near = &host->components[from];
    const component *far = &host->components[to];
    if (from == to)
        return true;
    if (near->kind == COMPONENT_NUMA && far->kind == COMPONENT_NUMA)
        return add_direct_step(host, way, from, to);
    if (!takes_nvlinks(near) || !takes_nvlinks(far))
        return false;

    route switched = *way;
    const bool by_fabric = add_fabric_steps(host, &switched, from, to);
    const bool directly = add_direct_step(host, way, from, to);
    if (by_fabric && (!directly || switched.bandwidth > way->bandwidth))
        *way = switched;
    return by_fabric || directly;
}

/* Completes `way` if it can cross from `at` to any component of the destination's ascent. */
static bool cross_and_descend(const machine *host, route *way, size_t at, const ascent *down)
{
    for (size_t level = 0; level < down->count; level++) {
        if (!cross(host, way, at, down->components[level]))
            continue;
        for (; level > 0; level--)
            add_step(host, way, host->components[down->components[level - 1]].uplink,
                     down->components[level]);
        return true;
    }
    return false;
}

route machine_route(const machine *host, size_t from, size_t to)
{
    const ascent up = climb(host, from);
    const ascent down = climb(host, to);
    route way = {.bandwidth = INFINITY};
    for (size_t level = 0; level < up.count; level++) {
        const size_t at = up.components[level];
        if (cross_and_descend(host, &way, at, &down))
            break;
        add_step(host, &way, host->components[at].uplink, at);
    }
    return way;
}
