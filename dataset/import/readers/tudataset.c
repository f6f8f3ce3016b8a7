/* The schema of a TUDataset folder: NAME_A.txt holds the edges, by ids from 1, and the files beside
 * it have a row for each node or edge. */
#include "base/checked.h"
#include "base/file.h"
#include "base/names.h"
#include "base/observer.h"
#include "dataset/import/readers/reader.h"
#include "dataset/import/schema/schema.h"

#define EDGES_ENDING "_A.txt"

static perch_status find_edges(const import_source *source, const char *folder, const char **out,
                               perch_error *err)
{
    char **names;
    size_t count = 0;
    if (path_is_folder(folder))
        TRY(folder_list(source_pool(source), folder, &names, &count, err));
    for (size_t i = 0; i < count; i++) {
        if (!ends_with(names[i], EDGES_ENDING))
            continue;
        if (*out)
            return fail(err, PERCH_EINVAL, "%s has %s beside %s; give each graph a folder", folder,
                        names[i], *out);
        TRY(source_join(source, folder, names[i], out, err));
    }
    return PERCH_OK;
}

static perch_status read_tudataset(import_source *source, const char *edges_path, perch_error *err)
{
    schema files = {source};
    static const struct {
        const char *ending;
        const char *name; /* NULL: a dataset has no place for it */
        input_kind kind;
        bool of_edges;
    } known[] = {
        {"node_attributes", "x", INPUT_FEATURES},
        {"node_labels", "y", INPUT_LABELS},
        {"graph_indicator", "graph", INPUT_TABLE},
        {"edge_attributes", "edge_attr", INPUT_TABLE, true},
        {"edge_labels", "edge_label", INPUT_TABLE, true},
        {"graph_labels"},
        {"graph_attributes"},
    };
    schema_type *types[2];
    files.place = PLACE_OF_FOLDER;
    TRY(schema_add_nodes(&files, PLAIN_NODE_TYPE, &types[0], err));
    TRY(schema_add_edges(&files, PLAIN_NODE_TYPE, PLAIN_EDGE_TYPE, PLAIN_NODE_TYPE, &types[1],
                         err));
    types[0]->first_id = FIRST_ID_ONE;
    TRY(schema_add_input(&files, types[1],
                         (schema_input){INPUT_ENDS, NULL, edges_path, .header = HEADER_ABSENT},
                         err));
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        const char *path = arena_printf(source_pool(source), "%.*s_%s.txt",
                                        (int)(strlen(edges_path) - strlen(EDGES_ENDING)),
                                        edges_path, known[i].ending);
        if (!path)
            return fail_memory(err, "a path");
        if (!path_exists(path))
            continue;
        if (known[i].name)
            TRY(schema_add_input(&files, types[known[i].of_edges],
                                 (schema_input){known[i].kind, known[i].name, path, .id = "none",
                                                .header = HEADER_ABSENT},
                                 err));
        else
            log_warning(source->output.observer,
                        "%s is left out: a dataset has no tables of graphs", path);
    }
    return schema_load(&files, err);
}

const format_reader tudataset_reader = {"a TUDataset folder", TAKES_NO_LABEL, find_edges,
                                        read_tudataset};
