/* `perch generate`: a random dataset. */
#include "cli/commands/commands.h"
#include "cli/output/dataset_text.h"

static perch_status run_generate(invocation *call, json_t **report, perch_error *err)
{
    perch_generate_options options = {.size = sizeof options,
                                      .output = flag_value(call, "--output")};
    char *text;
    TRY(flag_integer(call, "--nodes", 1, &options.nodes, err));
    TRY(flag_integer(call, "--edges", 2, &options.edges, err));
    TRY(flag_integer(call, "--features", 1, &options.features, err));
    TRY(flag_integer(call, "--classes", 1, &options.classes, err));
    TRY(flag_integer(call, "--seed", 0, (int64_t *)&options.seed, err));
    TRY(perch_generate(&options, call->observer, &text, err));
    return json_adopt(text, report, err);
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
