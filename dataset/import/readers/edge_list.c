/* An edge list, and the files that --features, --labels and --split name beside it. */
#include "base/checked.h"
#include "base/file.h"
#include "base/names.h"
#include "base/number.h"
#include "base/observer.h"
#include "dataset/import/readers/reader.h"
#include "dataset/import/schema/columns.h"

typedef struct plain_graph {
    schema *files;
    const perch_import_options *options;
    schema_type *nodes;
    schema_type *destinations; /* NULL unless they are a second type */
    schema_type *edges;        /* or NULL */
    schema_input of_nodes;     /* what every input of each has in common */
    schema_input of_edges;
} plain_graph;

static perch_status header_rule_of(const char *text, const char *option, header_rule *out,
                                   perch_error *err)
{
    bool present = false;
    if (text && !parse_boolean(text, &present))
        return fail(err, PERCH_EINVAL, "%s must be yes or no, not '%s'", option, text);
    if (text)
        *out = present ? HEADER_PRESENT : HEADER_ABSENT;
    return PERCH_OK;
}

static perch_status check_needs(const perch_import_options *options, const char *edges,
                                perch_error *err)
{
    const bool has_node_files = (options->features && is_text_table(options->features)) ||
                                (options->labels && is_text_table(options->labels));
    const char *node_files = "a text table as --features or --labels";
    const struct {
        const char *name;
        bool given;
        const char *lacks;
    } rules[] = {
        {"--time", options->time, edges ? NULL : "--edges"},
        {"--weight", options->weight, edges ? NULL : "--edges"},
        {"--source", options->source_column, edges ? NULL : "--edges"},
        {"--destination", options->destination_column, edges ? NULL : "--edges"},
        {"--edge-columns", options->edge_columns, edges ? NULL : "--edges"},
        {"--directed", options->directed, edges ? NULL : "--edges"},
        {"--node-types", options->node_types, edges ? NULL : "--edges"},
        {"--header", options->header,
         edges && is_text_table(edges) ? NULL : "a text table as --edges"},
        {"--feature-columns", options->feature_columns, options->features ? NULL : "--features"},
        {"--id", options->id_column, has_node_files ? NULL : node_files},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (rules[i].given && rules[i].lacks)
            return fail(err, PERCH_EINVAL, "%s does not apply without %s", rules[i].name,
                        rules[i].lacks);
    return PERCH_OK;
}

static perch_status add_edge_column(const plain_graph *graph, input_kind kind, const char *name,
                                    const char *columns, perch_error *err)
{
    schema_input input = {kind, name, graph->of_edges.path, columns,
                          .header = graph->of_edges.header};
    return columns ? schema_add_input(graph->files, graph->edges, input, err) : PERCH_OK;
}

/* Leaves the second name NULL if there is one. */
static perch_status cut_type_names(arena *pool, const char *text, const char *names[2],
                                   perch_error *err)
{
    char *first = arena_text(pool, text);
    if (!first)
        return fail_memory(err, "a name");
    char *comma = strchr(first, ',');
    if (comma && strchr(comma + 1, ','))
        return fail(err, PERCH_EINVAL, "--node-types takes one name or two, not '%s'", text);
    if (comma)
        *comma = '\0';
    names[0] = first;
    names[1] = comma && !same_text(first, comma + 1) ? comma + 1 : NULL;
    return PERCH_OK;
}

static perch_status add_types(plain_graph *graph, perch_error *err)
{
    schema *files = graph->files;
    const perch_import_options *options = graph->options;
    const char *path = graph->of_edges.path;
    declaration says = {0};
    if (path)
        TRY(declaration_read(path, &says, err));
    const char *names[2] = {says.is_bipartite ? ROW_TYPE : PLAIN_NODE_TYPE,
                            says.is_bipartite ? COLUMN_TYPE : NULL};
    if (options->node_types)
        TRY(cut_type_names(source_pool(files->source), options->node_types, names, err));
    files->assumes_one_type =
        !options->node_types && !options->nodes && !says.is_bipartite && !says.is_symmetric;
    TRY(schema_add_nodes(files, names[0], &graph->nodes, err));
    if (names[1])
        TRY(schema_add_nodes(files, names[1], &graph->destinations, err));
    for (size_t i = 0; i < files->type_count; i++)
        files->types[i]->ids.verbatim = options->text_ids;
    return path ? schema_add_edges(files, names[0], PLAIN_EDGE_TYPE, names[names[1] != NULL],
                                   &graph->edges, err)
                : PERCH_OK;
}

/* Of two types, a file is the sources', unless it has a column of only the destinations' ids. */
static perch_status find_owner(const plain_graph *graph, const schema_input *input,
                               schema_type **out, perch_error *err)
{
    *out = graph->nodes;
    if (!graph->destinations || !is_text_table(input->path))
        return PERCH_OK;
    text_table table CLEANUP(table_close) = {0};
    const table_options options = {.header = input->header,
                                   .asked = graph->destinations->found->name};
    TRY(table_open(&table, input->path, &options, err));
    if (column_of_type(&table, NULL, graph->nodes->found->name) == NO_COLUMN &&
        column_of_type(&table, NULL, graph->destinations->found->name) != NO_COLUMN)
        *out = graph->destinations;
    log_info(graph->files->source->output.observer, "%s is taken to describe the type '%s'",
             input->path, (*out)->found->name);
    return PERCH_OK;
}

/* The first input of a kind that either type of node has, or NULL. */
static const schema_input *node_input(const plain_graph *graph, input_kind kind)
{
    const schema_input *input = schema_input_of(graph->nodes, kind);
    return input || !graph->destinations ? input : schema_input_of(graph->destinations, kind);
}

static perch_status add_edge_inputs(const plain_graph *graph, perch_error *err)
{
    const perch_import_options *options = graph->options;
    TRY(schema_add_input(graph->files, graph->edges, graph->of_edges, err));
    TRY(add_edge_column(graph, INPUT_TIME, "time", options->time, err));
    TRY(add_edge_column(graph, INPUT_WEIGHT, "weight", options->weight, err));
    return add_edge_column(graph, INPUT_EACH_COLUMN, NULL, options->edge_columns, err);
}

static perch_status add_node_file(const plain_graph *graph, input_kind kind, const char *name,
                                  const char *text, const char *columns, perch_error *err)
{
    schema_input input = graph->of_nodes;
    input.kind = kind;
    input.name = name;
    if (!text)
        return PERCH_OK;
    TRY(input_locate(source_pool(graph->files->source), "", text, &input, err));
    if (columns && input.columns)
        return fail(err, PERCH_EINVAL, "the columns of %s are given twice", input.path);
    input.columns = columns ? columns : input.columns;
    schema_type *owner;
    TRY(find_owner(graph, &input, &owner, err));
    return schema_add_input(graph->files, owner, input, err);
}

/* Takes the files that are called train, valid or val, and test, whatever follows a dot. */
static perch_status add_split_folder(const plain_graph *graph, const char *folder, perch_error *err)
{
    import_source *source = graph->files->source;
    static const char *const stems[] = {"train.", "valid.", "test.", "val."};
    bool found = false;
    char **names;
    size_t count;
    TRY(folder_list(source_pool(source), folder, &names, &count, err));
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < COUNT_OF(stems); k++) {
            const char *path;
            TRY(source_join(source, folder, names[i], &path, err));
            found |= starts_with(names[i], stems[k]);
            if (starts_with(names[i], stems[k]))
                TRY(add_node_file(graph, INPUT_SPLIT_IDS,
                                  split_names[k < USUAL_SPLITS ? k : SPLIT_VALID], path, NULL,
                                  err));
        }
    if (!found)
        return fail(err, PERCH_EINVAL, "%s has no file such as train.csv or train.npy", folder);
    return PERCH_OK;
}

static perch_status has_column(const schema_input *input, const char *name, bool *out,
                               perch_error *err)
{
    *out = false;
    if (!input || !is_text_table(input->path))
        return PERCH_OK;
    text_table table CLEANUP(table_close) = {0};
    const table_options options = {.header = input->header, .asked = name};
    TRY(table_open(&table, input->path, &options, err));
    *out = table_named(&table, (const char *[]){name, NULL}) != NO_COLUMN;
    return PERCH_OK;
}

/* A bare column is looked for among the labels, then the features, then the edges. */
static perch_status add_split_column(const plain_graph *graph, const char *column, perch_error *err)
{
    const schema_input *const holders[] = {node_input(graph, INPUT_LABELS),
                                           node_input(graph, INPUT_FEATURES),
                                           graph->edges ? &graph->of_edges : NULL};
    int64_t number;
    if (parse_integer(column, &number) && !holders[0] && !holders[1])
        return add_edge_column(graph, INPUT_SPLIT_NAMES, "split", column, err);
    for (size_t i = 0; i < COUNT_OF(holders); i++) {
        bool found;
        TRY(has_column(holders[i], column, &found, err));
        if (found && holders[i] == &graph->of_edges)
            return add_edge_column(graph, INPUT_SPLIT_NAMES, "split", column, err);
        if (found)
            return add_node_file(graph, INPUT_SPLIT_NAMES, "split", holders[i]->path, column, err);
    }
    return fail(err, PERCH_EINVAL,
                "--split %s is no file, and no file has a column of that name; give FILE[:COLUMN], "
                "a folder, shares such as 80/10/10, or none",
                column);
}

static perch_status add_split(const plain_graph *graph, const char *text, perch_error *err)
{
    arena *pool = source_pool(graph->files->source);
    schema_input input = {0};
    TRY(input_locate(pool, "", text, &input, err));
    if (path_is_folder(text))
        return add_split_folder(graph, text, err);
    if (!path_exists(input.path) && !input.columns)
        return add_split_column(graph, text, err);
    TRY(path_resolve(pool, input.path, &input.file, err));
    if (graph->edges && same_text(input.file, graph->edges->inputs[0]->file))
        return add_edge_column(graph, INPUT_SPLIT_NAMES, "split",
                               input.columns ? input.columns : "split", err);
    return add_node_file(graph, INPUT_SPLIT_NAMES, "split", text, NULL, err);
}

/* A split's files may be text too, so this waits until they are known. */
static perch_status check_node_header(const plain_graph *graph, perch_error *err)
{
    if (has_text_table(graph->nodes) ||
        (graph->destinations && has_text_table(graph->destinations)))
        return PERCH_OK;
    return fail(
        err, PERCH_EINVAL,
        "--node-header does not apply without a text table as --features, --labels or --split");
}

static perch_status read_edge_list(import_source *source, const char *path, perch_error *err)
{
    schema files = {source};
    const perch_import_options *options = &source->options;
    plain_graph graph = {
        .files = &files,
        .options = options,
        .of_nodes = {.id = options->id_column},
        .of_edges = {INPUT_ENDS, NULL, options->edges ? options->edges : path,
                     options->source_column, options->destination_column},
    };
    TRY(check_needs(options, graph.of_edges.path, err));
    TRY(header_rule_of(options->node_header, "--node-header", &graph.of_nodes.header, err));
    TRY(header_rule_of(options->header, "--header", &graph.of_edges.header, err));
    TRY(add_types(&graph, err));
    graph.nodes->ids.rows = options->nodes;
    graph.nodes->ids.rows_origin = options->nodes ? "according to --nodes" : NULL;
    if (graph.edges)
        TRY(add_edge_inputs(&graph, err));
    TRY(add_node_file(&graph, INPUT_FEATURES, "x", options->features, options->feature_columns,
                      err));
    TRY(add_node_file(&graph, INPUT_LABELS, "y", options->labels, NULL, err));
    if (source->split.kind == ASKED_BY_NAME)
        TRY(add_split(&graph, options->split, err));
    if (options->node_header)
        TRY(check_node_header(&graph, err));
    return schema_load(&files, err);
}

const format_reader edge_list_reader = {"an edge list", ~(unsigned)TAKES_ZERO_LABEL, NULL,
                                        read_edge_list};
