/* Tells in words what was unknown or assumed: one sentence for each kind of gap. */
#include "placement/machine/build.h"

#include "base/number.h"
#include "placement/machine/rates.h"

#include <stdarg.h>

perch_status add_note(machine *host, perch_error *err, const char *format, ...)
{
    char sentence[512];
    va_list args;
    va_start(args, format);
    vsnprintf(sentence, sizeof sentence, format, args);
    va_end(args);

    const char *copy = arena_text(&host->pool, sentence);
    if (!copy)
        return fail_memory(err, "a machine's notes");
    return ARENA_APPEND(&host->pool, host->notes, host->note_count, copy, "a machine's notes", err);
}

/* The assumed ones among some figures of a kind. */
typedef struct tally {
    size_t count;
    double least;
    double most;
} tally;

static void count_if_assumed(tally *assumed, figure quantity)
{
    if (quantity.origin != ORIGIN_ASSUMED)
        return;
    assumed->least = assumed->count++ ? MIN(assumed->least, quantity.value) : quantity.value;
    assumed->most = MAX(assumed->most, quantity.value);
}

static short_text size_text(double bytes)
{
    return bytes_text((uint64_t)bytes);
}

static short_text speed_text(double bytes)
{
    short_text speed;
    snprintf(speed.text, sizeof speed.text, "%.4g GB/s", bytes / 1e9);
    return speed;
}

static perch_status note_tally(machine *host, tally assumed, const char *quantity, const char *noun,
                               short_text (*as_text)(double), perch_error *err)
{
    if (assumed.count == 0)
        return PERCH_OK;
    const bool varies = assumed.least < assumed.most;
    return add_note(host, err, "The %s of %zu %s%s is assumed: %s%s%s.", quantity, assumed.count,
                    noun, assumed.count == 1 ? "" : "s", as_text(assumed.least).text,
                    varies ? " to " : "", varies ? as_text(assumed.most).text : "");
}

static perch_status note_nodes(machine *host, perch_error *err)
{
    if (host->numa_assumed)
        TRY(add_note(host, err, "No NUMA node is mentioned, so one is assumed."));
    if (host->cpus_assumed)
        TRY(add_note(host, err, "A NUMA node whose CPUs are not stated is assumed to have %d.",
                     ASSUMED_NODE_CPUS));
    tally bytes = {0};
    for (size_t i = 0; i < host->node_count; i++)
        count_if_assumed(&bytes, host->nodes[i].bytes);
    return note_tally(host, bytes, "memory", "NUMA node", size_text, err);
}

static perch_status note_gpus(machine *host, perch_error *err)
{
    tally bytes = {0};
    size_t homeless = 0;
    for (size_t i = 0; i < host->gpu_count; i++) {
        count_if_assumed(&bytes, host->gpus[i].bytes);
        homeless += host->components[host->gpus[i].component].numa == NONE;
    }
    if (homeless && host->node_count > 1)
        TRY(add_note(host, err, "The NUMA node of %zu of the GPUs is unknown; node %d is assumed.",
                     homeless, host->nodes[0].id));
    if (host->gpu_count > 1 && host->peers_assumed)
        TRY(add_note(host, err, "No NVLink or XGMI links are stated, so none are assumed."));
    return note_tally(host, bytes, "memory", "GPU", size_text, err);
}

/* Virtual machines make up their bridges, speeds included, and that would skew every plan. */
static perch_status note_slow_switch(machine *host, perch_error *err)
{
    for (size_t i = 0; i < host->gpu_count; i++) {
        const component *gpu = &host->components[host->gpus[i].component];
        const figure own = host->links[gpu->uplink].bandwidth;
        const route way =
            machine_route(host, host->gpus[i].component, host->nodes[MAX(gpu->numa, 0)].component);
        if (own.origin == ORIGIN_STATED && way.bandwidth < own.value / 2)
            return add_note(host, err,
                            "A PCIe switch holds %s to %s, well below its own %s; check that.",
                            gpu->name, speed_text(way.bandwidth).text, speed_text(own.value).text);
    }
    return PERCH_OK;
}

static perch_status note_bandwidths(machine *host, perch_error *err)
{
    static const char *const nouns[] = {
        [LINK_MEMORY] = "memory link",   [LINK_NVLINK] = "NVLink connection",
        [LINK_XGMI] = "XGMI connection", [LINK_PCIE] = "PCIe link",
        [LINK_SOCKET] = "socket link",   [LINK_STORAGE] = "storage link",
    };
    tally links[COUNT_OF(nouns)] = {0};
    for (size_t i = 0; i < host->link_count; i++)
        count_if_assumed(&links[host->links[i].kind], host->links[i].bandwidth);
    for (size_t kind = 0; kind < COUNT_OF(nouns); kind++)
        TRY(note_tally(host, links[kind], "bandwidth", nouns[kind], speed_text, err));

    tally ports = {0};
    for (size_t i = 0; i < host->nic_count; i++)
        count_if_assumed(&ports, host->nics[i].bandwidth);
    return note_tally(host, ports, "bandwidth", "NIC", speed_text, err);
}

static perch_status note_rates(machine *host, perch_error *err)
{
    char names[256];
    int length = 0;
    for (size_t i = 0; i < RATE_COUNT; i++)
        if (rate_of(host->rates, i).origin == ORIGIN_ASSUMED)
            length += snprintf(names + length, sizeof names - length, "%s%s", length ? ", " : "",
                               rate_fields[i].name);
    return length ? add_note(host, err, "These rates are assumed: %s.", names) : PERCH_OK;
}

perch_status write_notes(const machine_spec *spec, machine *host, perch_error *err)
{
    for (size_t i = 0; i < spec->note_count; i++)
        TRY(add_note(host, err, "%s", spec->notes[i]));
    TRY(note_nodes(host, err));
    TRY(note_gpus(host, err));
    TRY(note_slow_switch(host, err));
    host->lasting_note_count = host->note_count;
    return machine_renew_notes(host, err);
}

perch_status machine_renew_notes(machine *host, perch_error *err)
{
    host->note_count = host->lasting_note_count;
    TRY(note_bandwidths(host, err));
    return note_rates(host, err);
}
