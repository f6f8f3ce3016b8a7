/* `perch partition`: divides a dataset among hosts. */
#include "cli/commands/commands.h"
#include "cli/output/text.h"

#include <stdio.h>

static perch_status read_budget(invocation *call, const char **text, perch_error *err)
{
    *text = flag_value(call, "--budget");
    if (*text && parse_amount(*text, &(amount){0}, NULL) != PERCH_OK)
        return misuse(call, err, "--budget must be a size such as 2GB, 512MiB or 25%%, not '%s'",
                      *text);
    return PERCH_OK;
}

static perch_status run_partition(invocation *call, json_t **report, perch_error *err)
{
    perch_partition_options options = {.size = sizeof options,
                                       .dataset = call->operand,
                                       .output = flag_value(call, "--output"),
                                       .method = flag_value(call, "--method"),
                                       .balance = flag_value(call, "--balance")};
    char *text;
    TRY(flag_integer(call, "--parts", 1, &options.parts, err));
    TRY(flag_integer(call, "--seed", 0, (int64_t *)&options.seed, err));
    TRY(read_budget(call, &options.budget, err));
    TRY(perch_partition(&options, call->observer, &text, err));
    return json_adopt(text, report, err);
}

static void print_partition(const json_t *report)
{
    printf("%s: %zu parts, with %s of the edges cut\n", json_text_at(report, "path"),
           json_array_size(json_object_get(report, "parts")),
           percent_text(json_number_at(report, "edge_cut")).text);
    printf("  method: %s, because %s\n", json_text_at(report, "method"),
           json_text_at(report, "why"));
    printf("  %-6s %15s %15s %15s %15s\n", "part", "nodes", "edges", "train", "halo");
    const json_t *part;
    for (size_t i = 0; (part = item_of(report, "parts", i)); i++)
        printf("  %-6zu %15s %15s %15s %15s\n", i, count_at(part, "nodes").text,
               count_at(part, "edges").text, count_at(part, "train").text,
               count_at(part, "halo").text);
    const json_t *imbalance = json_object_get(report, "imbalance");
    printf("  %-6s %15s %15s %15s\n", "uneven",
           percent_text(json_number_at(imbalance, "nodes")).text,
           percent_text(json_number_at(imbalance, "edges")).text,
           percent_text(json_number_at(imbalance, "train")).text);
}

const command partition_command = {
    "partition",
    "DATASET",
    "Divide a dataset into parts, so that each host needs only its own",
    {{"--parts", "N", "from 2 to 256", .required = true},
     {"--output", "DIR", "the dataset to make; it must not exist", "-o", .required = true},
     {"--method", "NAME", "metis or stream; default auto: METIS if it can hold the graph"},
     {"--balance", "LOADS", "what to keep even; default nodes,edges,train. Fewer cut less"},
     {"--seed", "N", "default 0"},
     {"--budget", "SIZE", "the memory to use; default: what is free"}},
    run_partition,
    print_partition,
};
