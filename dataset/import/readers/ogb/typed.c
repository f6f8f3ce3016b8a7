/* OGB's typed graphs. In CSV there is a folder per type; in binary, an .npz per kind of array, with
 * a member per type. Both call an edge type "FROM___RELATION___TO". */
#include "dataset/import/readers/ogb/ogb.h"

#include "base/checked.h"
#include "base/file.h"
#include "base/names.h"
#include "dataset/import/text/table.h"

#include <inttypes.h>

#define TRIPLE_MARK "___"

static perch_status add_counted_nodes(import_source *source, const char *name, int64_t count,
                                      const char *path, perch_error *err)
{
    found_type *nodes;
    TRY_AT(source_add_nodes(source, name, &nodes, err), err, "%s", path);
    nodes->count = count;
    nodes->count_origin =
        arena_printf(source_pool(source), "of type %s according to %s", nodes->name, path);
    return nodes->count_origin ? PERCH_OK : fail_memory(err, "a message");
}

/* Finds a node type, or finds or adds an edge type. */
static perch_status type_called(import_source *source, const char *key, found_type **out,
                                perch_error *err)
{
    const char *triple[3];
    TRY(cut_triple(source_pool(source), key, TRIPLE_MARK, triple, err));
    if (!triple[0])
        return source_nodes(source, key, out, err);
    *out = source_edges(source, triple[0], triple[1], triple[2]);
    return *out ? PERCH_OK : source_add_edges(source, triple[0], triple[1], triple[2], out, err);
}

/* An edge type's edge_index must come before its num_edges, as it does in a sorted folder. */
static perch_status add_typed(import_source *source, const char *key, found_array array,
                              perch_error *err)
{
    found_type *type;
    TRY_AT(type_called(source, key, &type, err), err, "%s", array.values.path);
    TRY(classify_array(source_pool(source), &array, err));
    if (type->from && same_text(array.name, "edge_index"))
        return edges_set(source, type, &array.values, err);
    if (type->from && same_text(array.name, "num_edges"))
        return type->pairs.path ? check_edge_count(type, &array.values, err) : PERCH_OK;
    return arrays_add(source_pool(source), &type->arrays, array, err);
}

/* Reads PARENT/NAME/TYPE/ for every type, if there is such a folder. */
static perch_status read_type_folders(import_source *source, const char *parent, const char *name,
                                      const char *suffix, perch_error *err)
{
    const char *folder = parent;
    char **keys = NULL;
    size_t count = 0;
    if (name)
        TRY(source_join(source, parent, name, &folder, err));
    if (path_is_folder(folder))
        TRY(folder_list(source_pool(source), folder, &keys, &count, err));
    for (size_t i = 0; i < count; i++) {
        const char *path;
        array_set arrays = {0};
        TRY(source_join(source, folder, keys[i], &path, err));
        if (path_is_folder(path))
            TRY(ogb_read_folder(source, path, suffix, &arrays, err));
        else if (!starts_with(keys[i], "nodetype-has-"))
            return fail(err, PERCH_EUNSUPPORTED,
                        "%s is not a type's folder. The splits of a typed link dataset are Python "
                        "pickles, which perch cannot read; give --split none, or shares such as "
                        "80/10/10, to do without them",
                        path);
        for (size_t k = 0; k < arrays.count; k++)
            TRY(add_typed(source, keys[i], arrays.items[k], err));
    }
    return PERCH_OK;
}

static perch_status add_listed_nodes(import_source *source, const text_table *table,
                                     perch_error *err)
{
    if (table->first_row_count != 1)
        return fail(err, PERCH_EUNSUPPORTED, "%s lists %zu graphs, and a dataset holds one",
                    table->path, table->first_row_count);
    const sample_row *counts = table->first_rows;
    for (size_t i = 0; i < table->width; i++) {
        if (i >= counts->count || !counts->cells[i].is_plain)
            return fail(err, PERCH_EFORMAT, "%s:%" PRId64 ": %s is not a number of nodes",
                        table->path, counts->line, title_of(table, i).text);
        TRY(add_counted_nodes(source, table->names[i], counts->cells[i].plain, table->path, err));
    }
    return PERCH_OK;
}

static perch_status add_listed_edges(import_source *source, const text_table *table,
                                     perch_error *err)
{
    for (size_t i = 0; i < table->first_row_count; i++) {
        const sample_row *row = &table->first_rows[i];
        char names[3][128];
        if (row->count != COUNT_OF(names))
            return fail(err, PERCH_EFORMAT, "%s:%" PRId64 ": not a type, a relation and a type",
                        table->path, row->line);
        for (size_t k = 0; k < COUNT_OF(names); k++)
            cell_copy(&row->cells[k], names[k], sizeof names[k]);
        found_type *edges;
        TRY_AT(source_add_edges(source, names[0], names[1], names[2], &edges, err), err,
               "%s:%" PRId64, table->path, row->line);
    }
    return PERCH_OK;
}

/* Gives the path of NAME.csv.gz, unless only NAME.csv exists. */
static perch_status find_csv(const import_source *source, const char *raw, const char *name,
                             const char **out, perch_error *err)
{
    const char *plain = arena_printf(source_pool(source), "%s/%s.csv", raw, name);
    const char *packed = arena_printf(source_pool(source), "%s/%s.csv.gz", raw, name);
    if (!plain || !packed)
        return fail_memory(err, "a path");
    *out = path_exists(plain) && !path_exists(packed) ? plain : packed;
    return PERCH_OK;
}

static perch_status read_type_list(import_source *source, const char *path, bool of_nodes,
                                   perch_error *err)
{
    text_table table CLEANUP(table_close) = {0};
    TRY(table_open(&table, path, &(table_options){of_nodes ? HEADER_PRESENT : HEADER_ABSENT}, err));
    return (of_nodes ? add_listed_nodes : add_listed_edges)(source, &table, err);
}

static perch_status read_csv_layout(import_source *source, const char *raw, const char *counts,
                                    perch_error *err)
{
    static const char *const folders[] = {"relations", "node-feat", "node-label"};
    const char *triples;
    TRY(read_type_list(source, counts, true, err));
    TRY(find_csv(source, raw, "triplet-type-list", &triples, err));
    TRY(read_type_list(source, triples, false, err));
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        TRY(read_type_folders(source, raw, folders[i], "", err));
    return PERCH_OK;
}

static perch_status read_archive(import_source *source, const char *raw, const char *file,
                                 perch_error *err)
{
    const char *path;
    array_set members = {0};
    TRY(source_join(source, raw, file, &path, err));
    TRY(read_npz(&source->output, path, &members, err));
    const char *end = ends_with(file, "_dict.npz") ? "_dict.npz" : ".npz";
    const char *name =
        arena_printf(source_pool(source), "%.*s", (int)(strlen(file) - strlen(end)), file);
    if (!name)
        return fail_memory(err, "a name");
    for (size_t i = 0; i < members.count; i++) {
        const found_array array = {same_text(name, "node-label") ? "y" : name,
                                   members.items[i].values};
        TRY(add_typed(source, members.items[i].name, array, err));
    }
    return PERCH_OK;
}

static perch_status read_binary_layout(import_source *source, const char *raw, const char *counts,
                                       perch_error *err)
{
    array_set types = {0};
    TRY(read_npz(&source->output, counts, &types, err));
    for (size_t i = 0; i < types.count; i++) {
        int64_t count;
        TRY(read_count(&types.items[i].values, &count, err));
        TRY(add_counted_nodes(source, types.items[i].name, count, counts, err));
    }
    char **files;
    size_t count;
    TRY(folder_list(source_pool(source), raw, &files, &count, err));
    for (size_t i = 0; i < count; i++)
        if (ends_with(files[i], ".npz") && !ends_with(counts, files[i]))
            TRY(read_archive(source, raw, files[i], err));
    return PERCH_OK;
}

perch_status ogb_read_typed(import_source *source, const char *raw, const char *scheme,
                            bool *is_typed, perch_error *err)
{
    const char *as_csv;
    const char *as_binary;
    TRY(find_csv(source, raw, "num-node-dict", &as_csv, err));
    TRY(source_join(source, raw, "num_nodes_dict.npz", &as_binary, err));
    *is_typed = path_exists(as_csv) || path_exists(as_binary);
    if (!*is_typed)
        return PERCH_OK;
    if (source->options.nodes)
        return fail(err, PERCH_EINVAL, "--nodes does not apply to %s, which has types of node",
                    raw);
    TRY(path_exists(as_csv) ? read_csv_layout(source, raw, as_csv, err)
                            : read_binary_layout(source, raw, as_binary, err));
    if (scheme)
        TRY(read_type_folders(source, scheme, NULL, "_idx", err));
    for (size_t i = 0; i < source->type_count; i++) {
        const found_type *type = source->types[i];
        if (type->from && !type->pairs.path)
            return fail(err, PERCH_EFORMAT,
                        "%s lacks the edges of %s" TRIPLE_MARK "%s" TRIPLE_MARK "%s", raw,
                        type->from->name, type->name, type->to->name);
    }
    return PERCH_OK;
}
