#include "cli/output/plan_text.h"

#include "base/names.h"
#include "cli/output/text.h"

#include <stdio.h>

enum { LINKS_SHOWN = 6, WRAP_COLUMN = 96 };

static double rows_of_source(const json_t *report, const char *name)
{
    const json_t *source;
    for (size_t i = 0; (source = item_of(json_object_get(report, "data"), "sources", i)); i++)
        if (text_is(source, "source", name))
            return json_number_at(source, "rows");
    return 0;
}

/* "x 12.5%, edge lists 100.0%": each source's share of rows. Returns whether there was any. */
static bool print_contents(const json_t *report, const json_t *parent)
{
    const json_t *content;
    for (size_t i = 0; (content = item_of(parent, "contents", i)); i++) {
        const char *name = json_text_at(content, "source");
        const double all = rows_of_source(report, name);
        printf("%s%s%s%s %s", i ? ", " : "", is_true_at(content, "remote") ? "remote " : "", name,
               is_true_at(content, "lists") ? " lists" : "",
               percent_text(all > 0 ? json_number_at(content, "rows") / all : 0).text);
        if (*json_text_at(content, "access"))
            printf(" (%s)", json_text_at(content, "access"));
    }
    return item_of(parent, "contents", 0) != NULL;
}

static bool look_alike(const json_t *a, const json_t *b)
{
    return b && text_is(a, "kind", json_text_at(b, "kind")) &&
           same_text(bytes_at(a, "used").text, bytes_at(b, "used").text) &&
           same_text(bytes_at(a, "rows").text, bytes_at(b, "rows").text) &&
           same_text(bytes_at(a, "capacity").text, bytes_at(b, "capacity").text);
}

/* Neighbours that would print the same share a line. */
static void print_memories(const json_t *report)
{
    printf("\n%-18s %10s %10s  %s\n", "memory", "used", "capacity", "holds");
    const json_t *memory;
    for (size_t i = 0; (memory = item_of(report, "memories", i)); i++) {
        const json_t *last = memory;
        for (; look_alike(memory, item_of(report, "memories", i + 1)); i++)
            last = item_of(report, "memories", i + 1);
        char names[64];
        snprintf(names, sizeof names, "%s%s%s", json_text_at(memory, "name"),
                 last != memory ? ".." : "", last != memory ? json_text_at(last, "name") : "");
        printf("%-18s %10s %10s  ", names, bytes_at(memory, "used").text,
               bytes_at(memory, "capacity").text);
        const bool any = print_contents(report, memory);
        if (json_number_at(memory, "buffers") > 0)
            printf("%sbuffers %s", any ? ", " : "", bytes_at(memory, "buffers").text);
        putchar('\n');
    }
}

static void print_rules(const json_t *report, const json_t *priced)
{
    if (item_of(report, "rules", 0))
        printf("\n%-28s %10s %10s  %s\n", "rule", "table hits", "list hits", "places");
    const json_t *rule;
    for (size_t i = 0; (rule = item_of(report, "rules", i)); i++) {
        const json_t *hits = item_of(priced, "rules", i);
        printf("%-28s %10s %10s  %s ", json_text_at(rule, "place"),
               percent_text(json_number_at(hits, "share")).text,
               percent_text(json_number_at(hits, "list_share")).text, json_text_at(rule, "verb"));
        print_contents(report, rule);
        printf(" on ");
        print_list(json_object_get(rule, "memories"), "");
        putchar('\n');
    }
}

static void print_busiest_links(const json_t *priced)
{
    const json_t *shown[LINKS_SHOWN + 1] = {0};
    const json_t *link;
    size_t count = 0;
    for (; (link = item_of(priced, "links", count)); count++) {
        size_t at = count < LINKS_SHOWN ? count : LINKS_SHOWN;
        for (; at > 0 && json_number_at(shown[at - 1], "seconds") < json_number_at(link, "seconds");
             at--)
            shown[at] = shown[at - 1];
        shown[at] = link;
    }
    if (count)
        printf("\n%-28s %10s %10s  %s\n", "link", "per batch", "busy for", "bandwidth");
    for (size_t i = 0; i < count && i < LINKS_SHOWN; i++) {
        char name[96];
        snprintf(name, sizeof name, "%s %s > %s", json_text_at(shown[i], "kind"),
                 json_text_at(shown[i], "from"), json_text_at(shown[i], "to"));
        printf("%-28s %10s %10s  %sB/s (%s)\n", name, bytes_at(shown[i], "bytes").text,
               seconds_text(json_number_at(shown[i], "seconds")).text,
               rate_text(json_number_at(shown[i], "bandwidth")).text,
               json_text_at(shown[i], "origin"));
    }
    if (count > LINKS_SHOWN)
        printf("and %zu more, none of them busier\n", count - LINKS_SHOWN);
}

static void print_cost(const json_t *report, const char *kind)
{
    const json_t *priced = json_object_get(report, kind);
    if (!priced)
        return;
    printf("\n%s: %s per batch; the bottleneck is %s\n  table bytes from  ", kind,
           seconds_text(json_number_at(priced, "seconds_per_batch")).text,
           json_text_at(priced, "bottleneck"));
    print_shares(json_object_get(priced, "share"));
    printf("  lists from        ");
    print_shares(json_object_get(priced, "list_share"));
    if (json_number_at(priced, "network_bytes_per_batch") > 0)
        printf("  network           %s, of which %s by RDMA\n",
               bytes_at(priced, "network_bytes_per_batch").text,
               bytes_at(priced, "one_sided_bytes_per_batch").text);
}

static void print_hosts(const json_t *report)
{
    if (item_of(report, "hosts", 0))
        printf("\n%-6s %10s %10s %10s  %s\n", "host", "per batch", "network", "remote", "parts");
    const json_t *host;
    for (size_t i = 0; (host = item_of(report, "hosts", i)); i++) {
        printf("%-6zu %10s %10s %10s  ", i,
               seconds_text(json_number_at(host, "seconds_per_batch")).text,
               bytes_at(host, "network_bytes_per_batch").text,
               percent_text(json_number_at(json_object_get(host, "share"), "remote")).text);
        print_list(json_object_get(host, "parts"), "");
        putchar('\n');
    }
}

static void print_wrapped(const char *text)
{
    int column = printf(" -");
    while (*text) {
        const int length = (int)strcspn(text, " ");
        if (column + 1 + length > WRAP_COLUMN)
            column = printf("\n  ") - 1;
        column += printf(" %.*s", length, text);
        text += length + strspn(text + length, " ");
    }
    putchar('\n');
}

static void print_comparison(const json_t *report, const char *kind)
{
    const json_t *entry = item_of(report, "compare", 0);
    if (!entry)
        return;
    const double best = json_number_at(json_object_get(entry, kind), "seconds_per_batch");
    printf("\n%-28s %10s %10s  %s\n", "policy", kind, "of best", "table bytes from");
    for (size_t i = 0; (entry = item_of(report, "compare", i)); i++) {
        const json_t *priced = json_object_get(entry, kind);
        const double seconds = json_number_at(priced, "seconds_per_batch");
        printf("%-28s ", json_text_at(entry, "policy"));
        if (!priced) {
            printf("%10s %10s  %s\n", "refused", "", json_text_at(entry, "refused"));
            continue;
        }
        printf("%10s %9.2fx  ", seconds_text(seconds).text, best > 0 ? seconds / best : 1);
        print_shares(json_object_get(priced, "share"));
    }
}

static void print_heading(const json_t *report)
{
    const json_t *data = json_object_get(report, "data");
    const json_t *stages = json_object_get(report, "pipeline");
    const json_t *budget = json_object_get(report, "budget");
    printf("%s on %s, placed by %s\n", json_text_at(data, "path"),
           json_text_at(json_object_get(report, "machine"), "name"),
           json_text_at(report, "policy"));
    printf("  pipeline  sampling on %s, batches to %s; loaders %s, prefetch %s, CPU workers %s\n",
           json_text_at(stages, "sample_on"), json_text_at(stages, "device"),
           count_at(stages, "loaders").text, count_at(stages, "prefetch").text,
           count_at(stages, "workers").text);
    printf("  budget    %s of host memory%s\n", bytes_at(budget, "host").text,
           is_true_at(budget, "is_default")
               ? ": this job's share of what is free, less a fifth for the model"
               : "");
    if (item_of(report, "hosts", 0))
        printf("  cluster   this is host %s, the slowest of %zu\n", count_at(report, "host").text,
               json_array_size(json_object_get(report, "hosts")));
    if (is_true_at(data, "is_profile"))
        printf("  data      a profile, whose skew is %s\n", json_text_at(data, "skew"));
}

static void print_training(const json_t *training)
{
    if (!training)
        return;
    printf(
        "\n%s%s on the whole graph, which needs none of the above; for each rank, on %s host%s\n",
        is_true_at(training, "decoupled") ? "decoupled " : "", json_text_at(training, "model"),
        count_at(training, "hosts").text, json_integer_at(training, "hosts") > 1 ? "s" : "");
    printf("  %-8s %6s %11s %19s\n", "mode", "ranks", "memory", "received an epoch");
    const json_t *mode;
    for (size_t i = 0; (mode = item_of(training, "modes", i)); i++)
        printf("  %-8s %6s %11s %19s%s\n", json_text_at(mode, "mode"), count_at(mode, "ranks").text,
               bytes_at(mode, "bytes").text, bytes_at(mode, "bytes_per_epoch").text,
               is_true_at(mode, "fits") ? "" : "  over the budget");
}

void print_plan(const json_t *report)
{
    const char *surest = json_object_get(report, "replayed") ? "replayed" : "predicted";
    print_heading(report);
    print_memories(report);
    print_rules(report, json_object_get(report, surest));
    print_busiest_links(json_object_get(report, surest));
    print_cost(report, "predicted");
    print_cost(report, "replayed");
    print_hosts(report);
    const json_t *reason;
    for (size_t i = 0; (reason = item_of(report, "reasons", i)); i++) {
        printf("%s", i ? "" : "\nwhy\n");
        print_wrapped(json_string_value(reason));
    }
    print_comparison(report, surest);
    print_training(json_object_get(report, "training"));
}
