#include "cli/output/dataset_text.h"

#include "cli/output/text.h"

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
               is_true_at(part, "present") ? "" : ", absent");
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
