#include "placement/resources.h"

#include "base/checked.h"
#include "base/observer.h"

const memory_traits memory_kinds[MEMORY_KINDS] = {
    [MEMORY_GPU] = {"gpu", .gpus_read_in_place = true, .is_reported_if_empty = true},
    [MEMORY_HOST] = {"host", .is_reported_if_empty = true},
    [MEMORY_PINNED] = {"pinned", .gpus_read_in_place = true},
};

size_t resources_gpu_node(const resources *usable, size_t gpu)
{
    const machine *host = usable->host;
    const int node = host->components[host->gpus[gpu].component].numa;
    return node >= 0 ? (size_t)node : gpu * host->node_count / host->gpu_count;
}

size_t resources_current_node(const resources *usable)
{
    const machine *host = usable->host;
    const int cpu = host->node_count > 1 ? sched_getcpu() : -1;
    for (size_t node = 0; cpu >= 0 && node < host->node_count; node++)
        if (CPU_ISSET(cpu, &host->nodes[node].cpus))
            return node;
    return 0;
}

static size_t reader_component(const resources *usable, size_t reader)
{
    return reader < usable->gpu_count ? usable->host->gpus[reader].component
                                      : usable->host->nodes[reader - usable->gpu_count].component;
}

double resources_nic_distance(const resources *usable, size_t reader, size_t nic)
{
    const machine_nic *card = &usable->host->nics[nic];
    const route path =
        machine_route(usable->host, card->component, reader_component(usable, reader));
    double distance = 1 / (1 + card->bandwidth.value / 1e9);
    for (size_t i = 0; i < path.step_count; i++)
        distance +=
            usable->host->links[path.steps[i].link].kind == LINK_SOCKET ? ROUTE_MAX_STEPS : 1;
    return distance;
}

void resources_nics_for(const resources *usable, size_t reader, size_t turn, size_t *order)
{
    const size_t count = usable->host->nic_count;
    size_t nearest = 0;
    for (size_t nic = 0; nic < count; nic++) {
        const double distance = resources_nic_distance(usable, reader, nic);
        size_t at = nic;
        for (; at > 0 && resources_nic_distance(usable, reader, order[at - 1]) > distance; at--)
            order[at] = order[at - 1];
        order[at] = nic;
    }
    while (nearest < count && resources_nic_distance(usable, reader, order[nearest]) <=
                                  resources_nic_distance(usable, reader, order[0]))
        nearest++;
    if (nearest > 0) {
        const size_t first = order[0];
        order[0] = order[turn % nearest];
        order[turn % nearest] = first;
    }
}

/* A budget in bytes is believed over an assumed size, but not over a known one. */
static uint64_t budget_within(const amount *budget, uint64_t available, bool assumed,
                              double usual_share)
{
    if (!budget)
        return (uint64_t)((double)available * usual_share);
    const uint64_t asked = amount_of(*budget, available);
    return assumed ? asked : MIN(asked, available);
}

static void warn_if_cut(const perch_observer *observer, const char *key, const amount *budget,
                        uint64_t granted)
{
    if (budget && !budget->is_share && amount_of(*budget, 0) > granted)
        log_warning(observer, "%s is %s, but the machine has only %s to give", key,
                    bytes_text(amount_of(*budget, 0)).text, bytes_text(granted).text);
}

/* A process that uses one GPU is taken to have it to itself. Rivals that use several, use the same.
 */
static void add_gpus(resources *usable, const resources_request *request,
                     const perch_observer *observer)
{
    const amount *budget = request->gpu_budget;
    const double usual_share =
        (1 - GPU_ROOM_FOR_MODEL) / (double)(usable->gpu_count > 1 ? request->rivals + 1 : 1);
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; i < usable->gpu_count; i++) {
        const machine_gpu *gpu = &usable->host->gpus[i];
        const uint64_t capacity = budget_within(budget, gpu->free_bytes,
                                                gpu->bytes.origin == ORIGIN_ASSUMED, usual_share);
        usable->memories[i] = (memory){arena_printf(&usable->pool, "gpu%zu", i), MEMORY_GPU, i,
                                       gpu->memory, capacity};
        least = MIN(least, capacity);
    }
    warn_if_cut(observer, "budget.gpu", budget, least);
}

static void add_nodes(resources *usable, const resources_request *request,
                      const perch_observer *observer)
{
    const amount *budget = request->host_budget;
    const double usual_share = (1 - HOST_ROOM_FOR_MODEL) / (double)(request->rivals + 1);
    const machine *host = usable->host;
    double all_free = 0;
    bool assumed = false;
    for (size_t i = 0; i < host->node_count; i++) {
        all_free += (double)host->nodes[i].free_bytes;
        assumed |= !host->live && host->nodes[i].bytes.origin == ORIGIN_ASSUMED;
    }
    usable->host_budget = budget_within(budget, host->free_bytes, assumed, usual_share);
    usable->host_budget_is_default = !budget;
    warn_if_cut(observer, "budget.host", budget, usable->host_budget);
    for (size_t i = 0; i < host->node_count; i++) {
        const numa_node *node = &host->nodes[i];
        const double share = all_free > 0 ? (double)node->free_bytes / all_free : 0;
        const uint64_t capacity = (uint64_t)(share * (double)usable->host_budget);
        for (memory_kind kind = MEMORY_HOST; kind < MEMORY_KINDS; kind++) {
            const char *name =
                arena_printf(&usable->pool, "%s%d", memory_kinds[kind].name, node->id);
            usable->memories[resources_node_memory(usable, kind, i)] =
                (memory){name, kind, i, node->memory, capacity};
        }
    }
}

/* Each thread goes to the node whose CPUs are then the least crowded. */
static void place_threads(resources *usable, size_t *placed)
{
    const numa_node *nodes = usable->host->nodes;
    for (size_t thread = 0; thread < usable->threads; thread++) {
        size_t best = 0;
        for (size_t i = 1; i < usable->host->node_count; i++)
            if (nodes[best].cpu_count == 0 || placed[i] * (size_t)nodes[best].cpu_count <
                                                  placed[best] * (size_t)nodes[i].cpu_count)
                best = i;
        usable->thread_nodes[thread] = best;
        placed[best]++;
    }
}

static void find_routes(resources *usable)
{
    const machine *host = usable->host;
    for (size_t from = 0; from < usable->memory_count; from++)
        for (size_t reader = 0; reader < resources_reader_count(usable); reader++)
            usable->routes[from * resources_reader_count(usable) + reader] = machine_route(
                host, usable->memories[from].component, reader_component(usable, reader));
}

perch_status resources_init(resources *out, const machine *host, const resources_request *request,
                            const perch_observer *observer, perch_error *err)
{
    *out = (resources){
        .host = host,
        .gpu_count = request->use_gpus ? host->gpu_count : 0,
        .ranks = MAX(request->ranks, 1),
        .threads = (size_t)(request->threads ? request->threads : host->cpu_count),
    };
    out->memory_count = resources_node_memory(out, MEMORY_KINDS, 0);
    out->memories = arena_alloc(&out->pool, out->memory_count, sizeof(memory));
    out->thread_nodes = arena_alloc(&out->pool, out->threads, sizeof(size_t));
    out->routes =
        arena_alloc(&out->pool, out->memory_count * resources_reader_count(out), sizeof(route));
    size_t *placed = arena_alloc(&out->pool, host->node_count, sizeof *placed);
    if (!out->memories || !out->thread_nodes || !out->routes || !placed)
        return fail_memory(err, "the machine's memories");
    add_gpus(out, request, observer);
    add_nodes(out, request, observer);
    for (size_t i = 0; i < out->memory_count; i++)
        if (!out->memories[i].name)
            return fail_memory(err, "the machine's memories");
    place_threads(out, placed);
    find_routes(out);
    return PERCH_OK;
}

void resources_free(resources *usable)
{
    arena_free(&usable->pool);
}
