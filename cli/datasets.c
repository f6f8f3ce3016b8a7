/* generate, info and verify, and the report of a dataset. */
#include "cli/datasets.h"

#include "cli/show.h"

#include <stdio.h>

static void print_tables(json_t *tables)
{
    const char *name;
    json_t *table;
    json_object_foreach(tables, name, table)
    {
        char shape[64];
        const json_t *width = item_of(table, "shape", 1);
        snprintf(shape, sizeof shape, "%s%s%s",
                 count_text(json_integer_value(item_of(table, "shape", 0))).text,
                 width ? " x " : "", width ? count_text(json_integer_value(width)).text : "");
        printf("  table  %-14s %-4s %-20s %s\n", name, json_text_at(table, "dtype"), shape,
               bytes_at(table, "bytes").text);
    }
}

static void print_nodes(const json_t *type, bool has_others)
{
    const char *originals = json_text_at(type, "original_ids");
    const bool has_classes = json_integer_at(type, "named_classes") > 0;
    if (!has_others && !*originals && !has_classes)
        return;
    printf("  nodes  %-14s %s", json_text_at(type, "type"), count_at(type, "count").text);
    if (*originals)
        printf(", original ids kept as %s", originals);
    if (has_classes)
        printf(", %s named classes", count_at(type, "named_classes").text);
    putchar('\n');
}

static void print_parts(const json_t *report)
{
    const json_t *part;
    for (size_t i = 0; (part = item_of(report, "parts", i)); i++)
        printf("  part   %-14zu %s edges, %s halo nodes, %s%s\n", i, count_at(part, "edges").text,
               count_at(part, "halo").text, bytes_at(part, "bytes").text,
               json_is_true(json_object_get(part, "present")) ? "" : ", absent");
}

void print_dataset(const json_t *report)
{
    printf("%s: %s nodes, %s edges, %s", json_text_at(report, "path"),
           count_at(report, "nodes").text, count_at(report, "edges").text,
           bytes_at(report, "bytes").text);
    const size_t parts = json_array_size(json_object_get(report, "parts"));
    if (parts)
        printf(", in %zu parts", parts);
    putchar('\n');
    const json_t *type;
    for (size_t i = 0; (type = item_of(report, "node_types", i)); i++)
        print_nodes(type, item_of(report, "node_types", 1));
    for (size_t i = 0; (type = item_of(report, "edge_types", i)); i++) {
        printf("  lists  %-14s %s to %s, %s edges, largest in-degree %s",
               json_text_at(type, "type"), json_text_at(type, "from"), json_text_at(type, "to"),
               count_at(type, "count").text, count_at(type, "max_degree").text);
        if (*json_text_at(type, "reverse_of"))
            printf(", the reverse of %s", json_text_at(type, "reverse_of"));
        else if (json_integer_at(type, "added_reverses"))
            printf(", %s reverse edges added", count_at(type, "added_reverses").text);
        if (json_integer_at(type, "withheld"))
            printf(", %s links withheld", count_at(type, "withheld").text);
        putchar('\n');
    }
    print_tables(json_object_get(report, "tables"));
    const char *name;
    json_t *size;
    json_object_foreach(json_object_get(report, "splits"), name, size)
    {
        printf("  split  %-14s %s\n", name, count_text(json_integer_value(size)).text);
    }
    print_parts(report);
}

static perch_status run_generate(invocation *call, json_t **report, perch_error *err)
{
    perch_generate_options options = {.size = sizeof options,
                                      .output = flag_value(call, "--output")};
    int64_t seed = 0;
    char *text;
    TRY(flag_integer(call, "--nodes", 1, &options.nodes, err));
    TRY(flag_integer(call, "--edges", 2, &options.edges, err));
    TRY(flag_integer(call, "--features", 1, &options.features, err));
    TRY(flag_integer(call, "--classes", 1, &options.classes, err));
    TRY(flag_integer(call, "--seed", 0, &seed, err));
    options.seed = (uint64_t)seed;
    TRY(perch_generate(&options, call->observer, &text, err));
    return json_adopt(text, report, err);
}

static perch_status run_info(invocation *call, json_t **report, perch_error *err)
{
    perch_dataset *dataset;
    char *text;
    TRY(perch_dataset_open(call->operand, &dataset, err));
    const perch_status status = perch_dataset_describe(dataset, &text, err);
    perch_dataset_close(dataset);
    TRY(status);
    return json_adopt(text, report, err);
}

static perch_status run_verify(invocation *call, json_t **report, perch_error *err)
{
    char *text;
    const bool accepts = flag_value(call, "--accept");
    if (accepts && call->group)
        return misuse(call, err,
                      "--accept writes one manifest, so run it without a launcher, on a host that "
                      "has the files that were changed, and then copy perch.yaml to the others");
    if (call->group)
        TRY(perch_verify_in_group(call->operand, call->group, call->observer, &text, err));
    else
        TRY((accepts ? perch_accept : perch_verify)(call->operand, call->observer, &text, err));
    return json_adopt(text, report, err);
}

static void print_verified(const json_t *report)
{
    const char *path = json_text_at(report, "path");
    const json_t *file;
    for (size_t i = 0; (file = item_of(report, "accepted", i)); i++)
        printf("accepted %s\n", json_string_value(file));
    size_t absent = 0;
    const json_t *part;
    for (size_t i = 0; (part = item_of(report, "parts", i)); i++) {
        if (json_is_true(json_object_get(part, "present")))
            continue;
        if (absent++ == 0)
            printf("%s: every checksum and id that is here is right; absent parts: %zu", path, i);
        else
            printf(", %zu", i);
    }
    if (absent == 0)
        printf("%s is whole: every checksum and id is right", path);
    putchar('\n');
}

const command generate_command = {
    "generate",
    NULL,
    "Make a dataset of a random power-law graph with learnable labels",
    {OUTPUT_FLAG,
     {"--nodes", "N", "default 20000"},
     {"--edges", "N", "directed, so even; default 20 per node"},
     {"--features", "N", "columns of x; default 32"},
     {"--classes", "N", "default 8"},
     {"--seed", "N", "default 0"}},
    run_generate,
    print_dataset,
};

const command info_command = {"info", "DATASET", "Describe a dataset",
                              {{0}},  run_info,  print_dataset};

const command verify_command = {
    "verify",
    "DATASET",
    "Check a dataset's checksums and ids",
    {{"--accept", NULL, "record the present checksums of a dataset that was edited on purpose"}},
    run_verify,
    print_verified,
    .joins_ranks = true,
    .only_checks = true,
};
