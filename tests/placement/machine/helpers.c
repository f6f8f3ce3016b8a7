#include "tests/placement/machine/helpers.h"

#include "placement/machine/notation.h"

#include "base/names.h"

#include <stdlib.h>

machine *machine_at(const char *path)
{
    machine *host = NULL;
    assert_ok(machine_read(path, &host, ERR));
    return host;
}

machine *machine_from(const char *text)
{
    return machine_at(write_text("machine", text));
}

static const char *compact(const json_t *value)
{
    char *dumped = json_dumps(value, JSON_COMPACT);
    assert_non_null(dumped);
    const size_t bytes = strlen(dumped) + 1;
    const char *text = memcpy(test_memory(bytes, 1), dumped, bytes);
    free(dumped);
    return text;
}

const char *cliques_of(const machine *host)
{
    json_t *report = machine_describe(host);
    const char *text = compact(json_object_get(report, "cliques"));
    json_decref(report);
    return text;
}

static size_t part_named(const machine *host, const char *name)
{
    size_t index = 0;
    while (index < host->component_count && !same_text(host->components[index].name, name))
        index++;
    assert_true(index < host->component_count);
    return index;
}

route route_between(const machine *host, const char *from, const char *to)
{
    return machine_route(host, part_named(host, from), part_named(host, to));
}

const char *path_between(const machine *host, const char *from, const char *to)
{
    const route way = route_between(host, from, to);
    const char *path = from;
    for (size_t i = 0; i < way.step_count; i++) {
        const size_t next = host->links[way.steps[i].link].ends[!way.steps[i].backward];
        path = text_of("%s %s", path, host->components[next].name);
    }
    return path;
}

bool has_note(const machine *host, const char *words)
{
    for (size_t i = 0; i < host->note_count; i++)
        if (strstr(host->notes[i], words))
            return true;
    return false;
}

static bool may_pass(const machine *host, size_t through, size_t from, size_t to)
{
    if (host->components[from].kind == COMPONENT_FABRIC ||
        host->components[to].kind == COMPONENT_FABRIC)
        return true;
    for (const machine_gpu *gpu = host->gpus; gpu < host->gpus + host->gpu_count; gpu++)
        if (gpu->component == through)
            return gpu->memory == from || gpu->memory == to;
    return true;
}

static void assert_route_is_sound(const machine *host, size_t from, size_t to)
{
    const route way = machine_route(host, from, to);
    assert_in_range(way.step_count, from != to, ROUTE_MAX_STEPS);
    size_t at = from;
    for (size_t i = 0; i < way.step_count; i++) {
        const machine_link *link = &host->links[way.steps[i].link];
        assert_int_equal(link->ends[way.steps[i].backward], at);
        assert_true(i == 0 || may_pass(host, at, from, to));
        assert_true(way.bandwidth > 0 && way.bandwidth <= link->bandwidth.value);
        at = link->ends[!way.steps[i].backward];
    }
    assert_int_equal(at, to);
}

void assert_routes_are_sound(const machine *host)
{
    for (size_t from = 0; from < host->component_count; from++)
        for (size_t to = 0; to < host->component_count; to++)
            assert_route_is_sound(host, from, to);
}

/* The report without what tells of the source, and with bandwidths in whole bytes. */
static const char *lasting_facts(const machine *host)
{
    json_t *report = machine_describe(host);
    json_object_del(report, "format");
    json_object_del(report, "notes");
    for (size_t i = 0; i < host->link_count; i++)
        json_object_set_new(json_array_get(json_object_get(report, "links"), i), "bandwidth",
                            json_string(text_of("%.0f", host->links[i].bandwidth.value)));
    const char *text = compact(report);
    json_decref(report);
    return text;
}

void assert_round_trip(const machine *host)
{
    FILE *stream = fopen("saved.yaml", "w");
    assert_non_null(stream);
    machine_write_yaml(host, stream);
    assert_int_equal(fclose(stream), 0);
    machine *again = machine_at("saved.yaml");
    assert_string_equal(lasting_facts(again), lasting_facts(host));
    assert_int_equal(again->cpus_assumed, host->cpus_assumed);
    machine_free(again);
}

int machine_find_gpu(const machine *host, const char *pci)
{
    short_text address;
    assert_true(pci_address(pci, &address));
    for (size_t i = 0; i < host->gpu_count; i++)
        if (host->gpus[i].pci && strcmp(host->gpus[i].pci, address.text) == 0)
            return (int)i;
    return -1;
}
