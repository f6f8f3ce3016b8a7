/* The schema that a folder's file names spell out: FROM__RELATION__TO.csv holds edges, and
 * TYPE_NAME.npy is to that type what NAME.npy is to a plain graph. */
#include "base/checked.h"
#include "base/file.h"
#include "base/names.h"
#include "base/observer.h"
#include "dataset/import/arrays/arrays.h"
#include "dataset/import/readers/reader.h"
#include "dataset/import/schema/schema.h"

/* Gives the name less its extensions, or NULL for a file of no known format. */
static perch_status stem_of(arena *pool, const char *file, char **stem, perch_error *err)
{
    static const char *const extensions[] = {".csv", ".tsv", ".txt", ".npy", ".json", ".mtx"};
    *stem = NULL;
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        if (has_extension(file, extensions[i])) {
            *stem = arena_printf(pool, "%.*s", (int)(strcasestr(file, extensions[i]) - file), file);
            return *stem ? PERCH_OK : fail_memory(err, "a name");
        }
    return PERCH_OK;
}

static perch_status relation_of(arena *pool, const char *file, const char *triple[3],
                                perch_error *err)
{
    char *stem;
    TRY(stem_of(pool, file, &stem, err));
    return cut_triple(pool, stem ? stem : "", stem && strstr(stem, "___") ? "___" : "__", triple,
                      err);
}

static perch_status find_relations(const import_source *source, const char *path,
                                   const char **found, perch_error *err)
{
    char **names;
    size_t count = 0;
    if (path_is_folder(path))
        TRY(folder_list(source_pool(source), path, &names, &count, err));
    for (size_t i = 0; i < count; i++) {
        const char *triple[3];
        TRY(relation_of(source_pool(source), names[i], triple, err));
        if (triple[0])
            *found = path;
    }
    return PERCH_OK;
}

static perch_status add_relation(schema *files, const char *const triple[3], const char *path,
                                 perch_error *err)
{
    schema_type *type;
    for (int end = 0; end <= 2; end += 2)
        if (!schema_nodes(files, triple[end]))
            TRY(schema_add_nodes(files, triple[end], &type, err));
    TRY(schema_add_edges(files, triple[0], triple[1], triple[2], &type, err));
    return schema_add_input(files, type, (schema_input){INPUT_ENDS, NULL, path}, err);
}

/* With types user and user_group, user_group_feat is the second's. */
static schema_type *owner_by_prefix(const schema *files, const char *stem)
{
    schema_type *owner = NULL;
    for (size_t i = 0; i < files->type_count; i++) {
        const found_type *type = files->types[i]->found;
        if (!type->from && starts_with(stem, type->name) && stem[strlen(type->name)] == '_' &&
            (!owner || strlen(type->name) > strlen(owner->found->name)))
            owner = files->types[i];
    }
    return owner;
}

static input_kind kind_by_name(const found_array *array)
{
    if (!is_table(array->use))
        return array->use == AS_SPLIT_MASK ? INPUT_SPLIT_MASK : INPUT_SPLIT_IDS;
    if (same_text(array->name, "x"))
        return INPUT_FEATURES;
    if (same_text(array->name, "time"))
        return INPUT_TIME;
    return same_text(array->name, "y") ? INPUT_LABELS : INPUT_TABLE;
}

static perch_status add_node_file(schema *files, const char *file, const char *path,
                                  perch_error *err)
{
    char *stem;
    TRY(stem_of(source_pool(files->source), file, &stem, err));
    schema_type *owner = stem ? owner_by_prefix(files, stem) : NULL;
    if (!owner) {
        log_warning(files->source->output.observer,
                    "%s is left out: it is not named as FROM__RELATION__TO.csv or TYPE_NAME.npy is",
                    path);
        return PERCH_OK;
    }
    found_array array = {stem + strlen(owner->found->name) + 1};
    TRY(classify_array(source_pool(files->source), &array, err));
    return schema_add_input(files, owner, (schema_input){kind_by_name(&array), array.name, path},
                            err);
}

static perch_status read_typed_files(import_source *source, const char *path, perch_error *err)
{
    schema files = {source};
    arena *pool = source_pool(source);
    char **names;
    size_t count;
    files.place = PLACE_OF_FOLDER;
    TRY(folder_list(pool, path, &names, &count, err));
    /* The edges come first, since their names tell the node types. */
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < count; i++) {
            const char *triple[3];
            const char *file;
            TRY(source_join(source, path, names[i], &file, err));
            TRY(relation_of(pool, names[i], triple, err));
            if (pass == 0 && triple[0])
                TRY_AT(add_relation(&files, triple, file, err), err, "%s", file);
            else if (pass == 1 && !triple[0] && !path_is_folder(file))
                TRY(add_node_file(&files, names[i], file, err));
        }
    return schema_load(&files, err);
}

const format_reader typed_files_reader = {"a folder of typed files",
                                          TAKES_FIRST_ID | TAKES_NO_LABEL | TAKES_DIRECTED,
                                          find_relations, read_typed_files};
