/* Building a schema's description. */
#include "dataset/import/schema/schema.h"

#include "base/file.h"
#include "base/names.h"

static perch_status add_type(schema *files, found_type *found, schema_type **out, perch_error *err)
{
    arena *pool = source_pool(files->source);
    schema_type *added = arena_alloc(pool, 1, sizeof *added);
    if (!added)
        return fail_memory(err, "a type");
    *added = (schema_type){.found = found,
                           .place = files->place,
                           .has_keys = files->folder,
                           .ids.place = files->place,
                           .classes.verbatim = true};
    *out = added;
    return ARENA_APPEND(pool, files->types, files->type_count, added, "a type", err);
}

perch_status schema_add_nodes(schema *files, const char *name, schema_type **out, perch_error *err)
{
    found_type *found;
    TRY(source_add_nodes(files->source, name, &found, err));
    return add_type(files, found, out, err);
}

perch_status schema_add_edges(schema *files, const char *from, const char *relation, const char *to,
                              schema_type **out, perch_error *err)
{
    found_type *found;
    TRY(source_add_edges(files->source, from, relation, to, &found, err));
    TRY(add_type(files, found, out, err));
    (*out)->ends[0] = schema_nodes(files, from);
    (*out)->ends[1] = schema_nodes(files, to);
    return PERCH_OK;
}

schema_type *schema_nodes(const schema *files, const char *name)
{
    for (size_t i = 0; i < files->type_count; i++)
        if (!files->types[i]->found->from && same_text(files->types[i]->found->name, name))
            return files->types[i];
    return NULL;
}

perch_status schema_add_input(schema *files, schema_type *type, schema_input input,
                              perch_error *err)
{
    arena *pool = source_pool(files->source);
    TRY(path_resolve(pool, input.path, &input.file, err));
    schema_input *added = arena_alloc(pool, 1, sizeof *added);
    if (!added)
        return fail_memory(err, "a file's description");
    *added = input;
    added->place = input.place ? input.place : type->place;
    return ARENA_APPEND(pool, type->inputs, type->input_count, added, "a file's description", err);
}

schema_input *schema_input_of(const schema_type *type, input_kind kind)
{
    for (size_t i = 0; i < type->input_count; i++)
        if (type->inputs[i]->kind == kind)
            return type->inputs[i];
    return NULL;
}

perch_status input_locate(arena *pool, const char *folder, const char *text, schema_input *input,
                          perch_error *err)
{
    char *path = path_join(pool, folder, text);
    if (!path)
        return fail_memory(err, "a path");
    input->path = path;
    if (path_exists(path) || !strchr(text, ':'))
        return PERCH_OK;
    char *colon = strrchr(path, ':');
    *colon = '\0';
    input->columns = colon + 1;
    return PERCH_OK;
}

const char *path_as_written(const schema *files, const char *path)
{
    const size_t length = files->folder ? strlen(files->folder) : 0;
    return length > 0 && starts_with(path, files->folder) && path[length] == '/' ? path + length + 1
                                                                                 : path;
}

perch_status first_id_parse(const char *text, first_id *out, perch_error *err)
{
    int first;
    TRY(choose_name(text, (const char *[]){"0", "1", NULL}, "first id", &first, err));
    *out = first ? FIRST_ID_ONE : FIRST_ID_ZERO;
    return PERCH_OK;
}
