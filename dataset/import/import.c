/* `perch import`: telling what a source is, and seeing it through to a dataset. */
#include "base/checked.h"
#include "base/file.h"
#include "base/names.h"
#include "base/options.h"
#include "base/plain_locale.h"
#include "dataset/import/readers.h"
#include "dataset/import/schema/schema.h"
#include "dataset/import/splits.h"

typedef enum source_kind {
    SOURCE_FILES, /* an edge list, and what the options name beside it */
    SOURCE_SCHEMA,
    SOURCE_NAMED_FILES,
    SOURCE_NPY_FOLDER,
    SOURCE_NPZ,
    SOURCE_OGB,
    SOURCE_GRAPHBOLT,
    SOURCE_DGL,
    SOURCE_TU,
} source_kind;

static const char *const kind_names[] = {
    "an edge list",      "a schema",      "a folder of typed files", "a folder of .npy files",
    "an .npz",           "an OGB folder", "a GraphBolt folder",      "a DGL partition folder",
    "a TUDataset folder"};

#define GRAPHBOLT_METADATA "metadata.yaml"

static perch_status tell_folder(import_source *source, const char **path, source_kind *kind,
                                perch_error *err)
{
    const char *manifest;
    const char *raw;
    const char *metadata;
    TRY(source_join(source, *path, MANIFEST_NAME, &manifest, err));
    TRY(source_join(source, *path, "raw", &raw, err));
    TRY(source_join(source, *path, GRAPHBOLT_METADATA, &metadata, err));
    if (path_exists(manifest))
        return fail(err, PERCH_EINVAL, "%s is a dataset already", *path);
    bool names_relations;
    TRY(folder_names_relations(source_pool(source), *path, &names_relations, err));
    *kind = names_relations ? SOURCE_NAMED_FILES : SOURCE_NPY_FOLDER;
    if (path_exists(metadata)) {
        *kind = SOURCE_GRAPHBOLT;
        *path = metadata;
    } else if (path_is_folder(raw)) {
        *kind = SOURCE_OGB;
    } else {
        const char *book;
        const char *tu_edges = NULL;
        TRY(find_dgl_book(source, *path, &book, err));
        if (!names_relations)
            TRY(find_tu_edges(source, *path, &tu_edges, err));
        if (book || tu_edges) {
            *kind = book ? SOURCE_DGL : SOURCE_TU;
            *path = book ? book : tu_edges;
        }
    }
    return PERCH_OK;
}

static perch_status tell_kind(import_source *source, const char **path, source_kind *kind,
                              perch_error *err)
{
    *kind = SOURCE_FILES;
    if (!*path)
        return PERCH_OK;
    if (!path_exists(*path))
        return fail_errno(err, "%s", *path);
    if (path_is_folder(*path))
        return tell_folder(source, path, kind, err);
    if (has_extension(*path, ".npz") || has_extension(*path, ".zip"))
        *kind = SOURCE_NPZ;
    else if (same_text(*path, GRAPHBOLT_METADATA) || ends_with(*path, "/" GRAPHBOLT_METADATA))
        *kind = SOURCE_GRAPHBOLT;
    else if (has_extension(*path, ".yaml") || has_extension(*path, ".yml"))
        *kind = SOURCE_SCHEMA;
    else if (has_extension(*path, ".json"))
        *kind = SOURCE_DGL;
    else if (has_extension(*path, ".dgl"))
        return fail(
            err, PERCH_EINVAL,
            "%s is only one of DGL's files; give the whole partition folder, or its JSON file",
            *path);
    return PERCH_OK;
}

static perch_status check_options(const import_source *source, source_kind kind, perch_error *err)
{
    const perch_import_options *options = &source->options;
    const bool of_files = kind == SOURCE_FILES;
    const bool is_plain =
        of_files || kind == SOURCE_NPY_FOLDER || kind == SOURCE_NPZ || kind == SOURCE_OGB;
    const bool has_schemes = kind == SOURCE_OGB || kind == SOURCE_GRAPHBOLT;
    const bool has_text = of_files || kind == SOURCE_SCHEMA || kind == SOURCE_NAMED_FILES;
    const struct {
        const char *name;
        bool given;
        bool applies;
    } rules[] = {
        {"--features", options->features, of_files},
        {"--labels", options->labels, of_files},
        {"--time", options->time, of_files},
        {"--weight", options->weight, of_files},
        {"--source", options->source_column, of_files},
        {"--destination", options->destination_column, of_files},
        {"--id", options->id_column, of_files},
        {"--feature-columns", options->feature_columns, of_files},
        {"--edge-columns", options->edge_columns, of_files},
        {"--header", options->header, of_files},
        {"--node-header", options->node_header, of_files},
        {"--text-ids", options->text_ids, of_files},
        {"--node-types", options->node_types, of_files},
        {"--first-id", options->first_id, has_text},
        {"--no-label", options->no_label, has_text || kind == SOURCE_TU},
        {"--dates", options->dates, of_files || kind == SOURCE_SCHEMA},
        {"--directed", options->directed, has_text || kind == SOURCE_OGB},
        {"--zero-label", options->zero_label, kind == SOURCE_GRAPHBOLT},
        {"--nodes", options->nodes > 0, is_plain},
        {"--split, unless it is none or shares,", source->wish.kind == WISH_NAMED,
         of_files || has_schemes},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (rules[i].given && !rules[i].applies)
            return fail(err, PERCH_EINVAL, "%s does not apply to %s, which is %s", rules[i].name,
                        options->source, kind_names[kind]);
    return PERCH_OK;
}

static perch_status read_by_kind(import_source *source, const void *context, perch_error *err)
{
    const char *path = context;
    source_kind kind;
    TRY(tell_kind(source, &path, &kind, err));
    TRY(check_options(source, kind, err));
    array_set arrays = {0};
    schema files = {source};
    switch (kind) {
    case SOURCE_OGB:
        return read_ogb(source, path, err);
    case SOURCE_GRAPHBOLT:
        return read_graphbolt(source, path, err);
    case SOURCE_DGL:
        return read_dgl(source, path, err);
    case SOURCE_NPZ:
    case SOURCE_NPY_FOLDER:
        TRY((kind == SOURCE_NPZ ? read_npz : read_npy_folder)(&source->output, path, &arrays, err));
        return survey_arrays(source, &arrays, err);
    case SOURCE_FILES:
        TRY(schema_of_options(&files, err));
        break;
    case SOURCE_SCHEMA:
        TRY(schema_of_yaml(&files, path, err));
        break;
    case SOURCE_TU:
        TRY(schema_of_tu(&files, path, err));
        break;
    case SOURCE_NAMED_FILES:
        TRY(schema_of_folder(&files, path, err));
    }
    return schema_load(&files, err);
}

static perch_status write_dataset(import_source *source, source_reader read, const void *context,
                                  const perch_observer *observer, perch_error *err)
{
    TRY(draft_begin(&source->output, source->options.output, observer, err));
    TRY(split_wish_parse(source->options.split, &source->wish, err));
    TRY(read(source, context, err));
    TRY((source->part_count > 1 ? assemble_in_parts : assemble)(source, err));
    return draft_commit(&source->output, err);
}

perch_status import_with(source_reader read, const void *context,
                         const perch_import_options *options, const perch_observer *observer,
                         char **json, perch_error *err)
{
    USE_PLAIN_LOCALE();
    REQUIRE(json, err);
    perch_observer watcher;
    TRY(OPTIONS_COPY(&watcher, observer, err));
    import_source source = {.options = *options};
    perch_status status = write_dataset(&source, read, context, &watcher, err);
    if (status == PERCH_OK) {
        source.output.dataset->path = options->output;
        status = perch_dataset_describe(source.output.dataset, json, err);
    }
    draft_end(&source.output);
    perch_dataset_close(source.whole);
    return status;
}

perch_status perch_import(const perch_import_options *options, const perch_observer *observer,
                          char **json, perch_error *err)
{
    perch_import_options own;
    TRY(OPTIONS_COPY(&own, options, err));
    if (own.source && own.edges)
        return fail(err, PERCH_EINVAL, "give a source or --edges, not both");
    if (!own.source && !own.edges && !own.features)
        return fail(err, PERCH_EINVAL, "there is nothing to import: give a source or --edges");
    if (own.directed && (own.undirected || own.reverse_all))
        return fail(err, PERCH_EINVAL, "--directed contradicts --undirected and --reverse-all");
    if (own.nodes < 0)
        return fail(err, PERCH_EINVAL, "the number of nodes cannot be negative");
    return import_with(read_by_kind, own.source, &own, observer, json, err);
}
