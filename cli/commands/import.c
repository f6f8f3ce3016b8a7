/* `perch import`: a dataset from files of other formats. */
#include "cli/commands/commands.h"
#include "cli/output/dataset_text.h"

static perch_status run_import(invocation *call, json_t **report, perch_error *err)
{
    perch_import_options options = {
        .size = sizeof options,
        .source = call->operand,
        .output = flag_value(call, "--output"),
        .undirected = flag_value(call, "--undirected"),
        .reverse_all = flag_value(call, "--reverse-all"),
        .directed = flag_value(call, "--directed"),
        .zero_label = flag_value(call, "--zero-label"),
        .split = flag_value(call, "--split"),
        .edges = flag_value(call, "--edges"),
        .features = flag_value(call, "--features"),
        .labels = flag_value(call, "--labels"),
        .time = flag_value(call, "--time"),
        .weight = flag_value(call, "--weight"),
        .source_column = flag_value(call, "--source"),
        .destination_column = flag_value(call, "--destination"),
        .edge_columns = flag_value(call, "--edge-columns"),
        .id_column = flag_value(call, "--id"),
        .feature_columns = flag_value(call, "--feature-columns"),
        .header = flag_value(call, "--header"),
        .node_header = flag_value(call, "--node-header"),
        .dates = flag_value(call, "--dates"),
        .text_ids = flag_value(call, "--text-ids"),
        .node_types = flag_value(call, "--node-types"),
        .first_id = flag_value(call, "--first-id"),
        .no_label = flag_value(call, "--no-label"),
    };
    if (!options.source && !options.edges && !options.features)
        return misuse(call, err, "SOURCE or --edges FILE is missing");
    if (options.source && options.edges)
        return misuse(call, err, "give SOURCE or --edges FILE, not both");
    char *text;
    TRY(flag_integer(call, "--nodes", 1, &options.nodes, err));
    TRY(flag_integer(call, "--seed", 0, (int64_t *)&options.seed, err));
    TRY(perch_import(&options, call->observer, &text, err));
    return json_adopt(text, report, err);
}

const command import_command = {
    "import",
    "[SOURCE]",
    "Make a dataset from text files, arrays, a YAML schema, or an OGB, DGL or GraphBolt folder",
    {OUTPUT_FLAG,
     {"--edges", "FILE", "an edge list: CSV, TSV, SNAP, Matrix Market or .npy"},
     {"--features", "FILE", "a row per node: text, .npy, or JSON lists of feature ids"},
     {"--labels", "FILE[:COLUMN]", "a COLUMN is a name, or a number from 1"},
     {"--time", "COLUMN", "the edges' times: numbers or dates"},
     {"--weight", "COLUMN", "the edges' weights"},
     {"--undirected", NULL, "add a reverse edge wherever none exists"},
     {"--reverse-all", NULL, "add one even where one exists"},
     {"--directed", NULL, "add none, whatever an edge list or an OGB folder seems to be"},
     {"--zero-label", "negative|value", "what 0 is among the labels of GraphBolt's links"},
     {"--split", "SPLIT", "none, 80/10/10, FILE[:COLUMN], a COLUMN, a folder, a scheme or a task"},
     {"--seed", "N", "of a split that is made at random; default 0"},
     {"--source", "COLUMN", "where the edges start"},
     {"--destination", "COLUMN", "where they end"},
     {"--node-types", "NAME[,NAME]", "two names if the ends are numbered apart, else one"},
     {"--edge-columns", "COLUMNS", "more to keep, each as a table: a,b or 3-5"},
     {"--id", "COLUMN", "the ids in the files of nodes, or none"},
     {"--feature-columns", "COLUMNS", "default: all that have no other use"},
     {"--nodes", "N", "ids are 0 to N - 1, whether or not each has an edge"},
     {"--first-id", "0|1", "the id of the first row, in a file of nodes without ids"},
     {"--no-label", "TEXTS", "those that mean no label; '' makes every text a class"},
     {"--text-ids", NULL, "take every id as text"},
     {"--header", "yes|no", "whether the edge list has one; default: detected"},
     {"--node-header", "yes|no", "likewise for the files of nodes"},
     {"--dates", "dmy|mdy", "how to read 01/02/2024, where no date shows it"}},
    run_import,
    print_dataset,
};
