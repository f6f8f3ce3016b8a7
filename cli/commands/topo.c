/* `perch topo` and `perch probe`: the machine as it is found, and as it is measured. */
#include "cli/commands/commands.h"
#include "cli/output/text.h"

#include <stdio.h>

static void print_nearness(const json_t *device)
{
    if (json_is_integer(json_object_get(device, "numa")))
        printf(", on numa%lld\n", (long long)json_integer_at(device, "numa"));
    else
        puts(", NUMA node unknown");
}

static bool same_kind_of_link(const json_t *a, const json_t *b)
{
    return text_is(a, "kind", json_text_at(b, "kind")) &&
           text_is(a, "origin", json_text_at(b, "origin")) &&
           json_number_at(a, "bandwidth") == json_number_at(b, "bandwidth");
}

/* Like links make one line, since a large server has hundreds. */
static void print_links(const json_t *report)
{
    const json_t *link;
    for (size_t i = 0; (link = item_of(report, "links", i)); i++) {
        size_t earlier = 0;
        size_t alike = 0;
        for (size_t k = 0; item_of(report, "links", k); k++) {
            const bool same = same_kind_of_link(link, item_of(report, "links", k));
            earlier += same && k < i;
            alike += same;
        }
        if (earlier)
            continue;
        printf("  link    %-8s %9sB/s %-9s %s - %s", json_text_at(link, "kind"),
               rate_text(json_number_at(link, "bandwidth")).text, json_text_at(link, "origin"),
               json_text_at(link, "from"), json_text_at(link, "to"));
        if (alike > 1)
            printf(", and %zu more", alike - 1);
        putchar('\n');
    }
}

static void print_machine(const json_t *report)
{
    printf("%s: %s CPUs, %s of memory free", json_text_at(report, "name"),
           count_at(report, "cpus").text, bytes_at(report, "free_bytes").text);
    if (json_integer_at(report, "hosts") > 1)
        printf(", on each of %s hosts", count_at(report, "hosts").text);
    puts(item_of(report, "gpus", 0) ? "" : ", no GPU");
    const json_t *item;
    for (size_t i = 0; (item = item_of(report, "nodes", i)); i++)
        printf("  %-7s %s CPUs, %s (%s)\n", json_text_at(item, "name"), count_at(item, "cpus").text,
               bytes_at(item, "bytes").text, json_text_at(item, "origin"));
    for (size_t i = 0; (item = item_of(report, "gpus", i)); i++) {
        printf("  %-7s %s, %s (%s)", json_text_at(item, "name"),
               *json_text_at(item, "model") ? json_text_at(item, "model") : "model unknown",
               bytes_at(item, "bytes").text, json_text_at(item, "origin"));
        print_nearness(item);
    }
    for (size_t i = 0; (item = item_of(report, "cliques", i)); i++) {
        printf("  clique  ");
        print_list(item, "gpu");
        putchar('\n');
    }
    for (size_t i = 0; (item = item_of(report, "nics", i)); i++) {
        printf("  %-7s %s, %sB/s (%s)", json_text_at(item, "part"), json_text_at(item, "name"),
               rate_text(json_number_at(item, "bandwidth")).text, json_text_at(item, "origin"));
        print_nearness(item);
    }
    print_links(report);
    for (size_t i = 0; (item = item_of(report, "notes", i)); i++)
        printf("  note: %s\n", json_string_value(item));
}

static perch_status run_topo(invocation *call, json_t **report, perch_error *err)
{
    const perch_topo_options options = {.size = sizeof options,
                                        .machine = flag_value(call, "--machine")};
    char *text;
    TRY(perch_topo(&options, call->observer, &text, err));
    return json_adopt(text, report, err);
}

const command topo_command = {
    "topo",         NULL,     "Show the machine: NUMA nodes, GPUs, cliques, NICs and links",
    {MACHINE_FLAG}, run_topo, print_machine};

static perch_status run_probe(invocation *call, json_t **report, perch_error *err)
{
    const perch_probe_options options = {.size = sizeof options,
                                         .output = flag_value(call, "--output"),
                                         .storage = flag_value(call, "--storage")};
    char *text;
    TRY(perch_probe(&options, call->observer, &text, err));
    return json_adopt(text, report, err);
}

static void print_probed(const json_t *report)
{
    print_machine(report);
    const char *name;
    json_t *rate;
    json_object_foreach(json_object_get(report, "rates"), name, rate)
    {
        printf("  rate    %-14s %9s/s %s\n", name, rate_text(json_number_at(rate, "value")).text,
               json_text_at(rate, "origin"));
    }
}

const command probe_command = {
    "probe",
    NULL,
    "Measure this host's CPUs, memories and storage",
    {{"--output", "FILE", "save a machine file, for `plan --machine`", "-o"},
     {"--storage", "DIR", "a folder on the disk to measure; default: the working folder"}},
    run_probe,
    print_probed,
};
