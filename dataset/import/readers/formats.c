/* The formats that import reads, and choosing among them. */
#include "base/checked.h"
#include "base/file.h"
#include "dataset/import/readers/reader.h"

/* The first that finds its format reads the source. What none finds is an edge list. */
static const format_reader *const readers[] = {
    &graphbolt_reader, &ogb_reader,        &dgl_reader, &typed_files_reader,
    &tudataset_reader, &npy_folder_reader, &npz_reader, &yaml_schema_reader,
};

static perch_status find_format(const import_source *source, const char **path,
                                const format_reader **format, perch_error *err)
{
    const char *manifest;
    if (!path_exists(*path))
        return fail_errno(err, "%s", *path);
    TRY(source_join(source, *path, MANIFEST_NAME, &manifest, err));
    if (path_exists(manifest))
        return fail(err, PERCH_EINVAL, "%s is a dataset already", *path);
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        const char *found = NULL;
        const char *const *extensions = readers[i]->extensions;
        if (readers[i]->find)
            TRY(readers[i]->find(source, *path, &found, err));
        else if (has_extension(*path, extensions[0]) || has_extension(*path, extensions[1]))
            found = *path;
        if (found) {
            *path = found;
            *format = readers[i];
            break;
        }
    }
    return PERCH_OK;
}

static perch_status check_options(const import_source *source, const format_reader *format,
                                  perch_error *err)
{
    const perch_import_options *options = &source->options;
    const struct {
        const char *name;
        bool given;
        unsigned needs;
    } rules[] = {
        {"--features", options->features, TAKES_FILES_AND_COLUMNS},
        {"--labels", options->labels, TAKES_FILES_AND_COLUMNS},
        {"--time", options->time, TAKES_FILES_AND_COLUMNS},
        {"--weight", options->weight, TAKES_FILES_AND_COLUMNS},
        {"--source", options->source_column, TAKES_FILES_AND_COLUMNS},
        {"--destination", options->destination_column, TAKES_FILES_AND_COLUMNS},
        {"--id", options->id_column, TAKES_FILES_AND_COLUMNS},
        {"--feature-columns", options->feature_columns, TAKES_FILES_AND_COLUMNS},
        {"--edge-columns", options->edge_columns, TAKES_FILES_AND_COLUMNS},
        {"--header", options->header, TAKES_FILES_AND_COLUMNS},
        {"--node-header", options->node_header, TAKES_FILES_AND_COLUMNS},
        {"--text-ids", options->text_ids, TAKES_FILES_AND_COLUMNS},
        {"--node-types", options->node_types, TAKES_FILES_AND_COLUMNS},
        {"--first-id", options->first_id, TAKES_FIRST_ID},
        {"--no-label", options->no_label, TAKES_NO_LABEL},
        {"--dates", options->dates, TAKES_DATES},
        {"--directed", options->directed, TAKES_DIRECTED},
        {"--zero-label", options->zero_label, TAKES_ZERO_LABEL},
        {"--nodes", options->nodes > 0, TAKES_NODES},
        {"--split, unless it is none or shares,", source->split.kind == ASKED_BY_NAME,
         TAKES_NAMED_SPLIT},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (rules[i].given && !(format->takes & rules[i].needs))
            return fail(err, PERCH_EINVAL, "%s does not apply to %s, which is %s", rules[i].name,
                        options->source, format->name);
    return PERCH_OK;
}

perch_status read_any_format(import_source *source, const void *path, perch_error *err)
{
    const char *found = path;
    const format_reader *format = &edge_list_reader;
    if (found)
        TRY(find_format(source, &found, &format, err));
    TRY(check_options(source, format, err));
    return format->read(source, found, err);
}
