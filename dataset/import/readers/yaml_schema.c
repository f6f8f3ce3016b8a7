/* The schema that a YAML file describes. docs/importing.md gives its keys. */
#include "base/checked.h"
#include "base/document.h"
#include "base/file.h"
#include "base/names.h"
#include "dataset/import/readers/reader.h"
#include "dataset/import/schema/files.h"

/* A type in hand, and what its inputs have in common. */
typedef struct type_entry {
    schema *files;
    const char *folder;
    schema_type *type;
    schema_input usual;
} type_entry;

static perch_status optional_boolean(const doc_node *map, const char *key, bool *out,
                                     perch_error *err)
{
    return doc_find(map, key) ? doc_boolean(doc_find(map, key), out, err) : PERCH_OK;
}

static perch_status read_header_rule(const doc_node *map, header_rule *out, perch_error *err)
{
    bool present = false;
    TRY(optional_boolean(map, "header", &present, err));
    if (doc_find(map, "header"))
        *out = present ? HEADER_PRESENT : HEADER_ABSENT;
    return PERCH_OK;
}

/* One text, or a list of them, which is joined as the command line would have it. */
static perch_status read_list(arena *pool, const doc_node *node, const char **out, perch_error *err)
{
    if (node->kind != DOC_LIST || node->count == 0)
        return doc_text(node, out, err);
    for (size_t i = 0; i < node->count; i++) {
        const char *column;
        TRY(doc_text(&node->items[i], &column, err));
        *out = i == 0 ? column : arena_printf(pool, "%s,%s", *out, column);
        if (!*out)
            return fail_memory(err, "a list");
    }
    return PERCH_OK;
}

static perch_status read_long_form(const type_entry *entry, const doc_node *node,
                                   schema_input *input, perch_error *err)
{
    static const char *const node_keys[] = {"file", "column", "columns", "header", "id", NULL};
    static const char *const edge_keys[] = {"file", "column", "columns", "header", NULL};
    import_source *source = entry->files->source;
    TRY(doc_check_keys(node, entry->type->found->from ? edge_keys : node_keys, err));
    input->place = node->place;
    TRY(doc_text_at(node, "file", &input->path, err));
    TRY(source_join(source, entry->folder, input->path, &input->path, err));
    const doc_node *one = doc_find(node, "column");
    const doc_node *several = doc_find(node, "columns");
    if (one && several)
        return fail(err, PERCH_EINVAL, "%s: give column or columns, not both", node->place);
    if (one || several)
        TRY(read_list(source_pool(source), one ? one : several, &input->columns, err));
    TRY(doc_optional_text(doc_find(node, "id"), &input->id, err));
    return read_header_rule(node, &input->header, err);
}

/* In short, a node type's input is FILE[:COLUMNS], and an edge type's is columns of its file. */
static perch_status read_input(const type_entry *entry, const doc_node *node, input_kind kind,
                               const char *name, perch_error *err)
{
    arena *pool = source_pool(entry->files->source);
    schema_input input = {kind, name, .id = entry->usual.id};
    const char *text;
    if (!node)
        return PERCH_OK;
    if (!entry->type->found->from)
        input.header = entry->usual.header;
    if (node->kind == DOC_MAP) {
        TRY(read_long_form(entry, node, &input, err));
    } else if (entry->type->found->from && kind != INPUT_SPLIT_IDS) {
        input.path = entry->usual.path;
        TRY(read_list(pool, node, &input.columns, err));
    } else {
        TRY(doc_text(node, &text, err));
        TRY(input_locate(pool, entry->folder, text, &input, err));
    }
    TRY_AT(schema_add_input(entry->files, entry->type, input, err), err, "%s", node->place);
    return PERCH_OK;
}

static perch_status read_named_inputs(const type_entry *entry, const doc_node *map, input_kind kind,
                                      perch_error *err)
{
    if (map)
        TRY(doc_expect(map, DOC_MAP, err));
    for (size_t i = 0; map && i < map->count; i++)
        TRY(read_input(entry, &map->items[i], kind, map->items[i].key, err));
    return PERCH_OK;
}

static perch_status read_time_unit(schema_type *type, const doc_node *map, perch_error *err)
{
    const char *name = NULL;
    int index;
    TRY(doc_optional_text(doc_find(map, "time_unit"), &name, err));
    if (!name)
        return PERCH_OK;
    if (!doc_find(map, "time"))
        return fail(err, PERCH_EINVAL, "%s: time_unit does not apply without time", map->place);
    TRY_AT(choose_name(name, time_unit_names, "time_unit", &index, err), err, "%s", map->place);
    type->unit = (time_unit)(UNIT_SECONDS + index);
    return PERCH_OK;
}

/* Each kind of type has already refused the keys that are not its own. */
static perch_status read_inputs(const type_entry *entry, const doc_node *map, perch_error *err)
{
    static const struct {
        const char *key;
        input_kind kind;
        const char *name;
    } known[] = {
        {"features", INPUT_FEATURES, "x"},    {"labels", INPUT_LABELS, "y"},
        {"time", INPUT_TIME, "time"},         {"weight", INPUT_WEIGHT, "weight"},
        {"columns", INPUT_EACH_COLUMN, NULL}, {"split", INPUT_SPLIT_NAMES, "split"},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        TRY(read_input(entry, doc_find(map, known[i].key), known[i].kind, known[i].name, err));
    TRY(read_time_unit(entry->type, map, err));
    if (doc_find(map, "split") && doc_find(map, "splits"))
        return fail(err, PERCH_EINVAL, "%s: give split or splits, not both", map->place);
    TRY(read_named_inputs(entry, doc_find(map, "tables"), INPUT_TABLE, err));
    return read_named_inputs(entry, doc_find(map, "splits"), INPUT_SPLIT_IDS, err);
}

static perch_status read_nodes(type_entry entry, const doc_node *map, perch_error *err)
{
    static const char *const keys[] = {"count",    "id",       "text_ids",  "features", "labels",
                                       "time",     "tables",   "split",     "splits",   "header",
                                       "first_id", "no_label", "time_unit", NULL};
    entry.files->place = map->place;
    TRY_AT(schema_add_nodes(entry.files, map->key, &entry.type, err), err, "%s", map->place);
    if (map->kind == DOC_NULL)
        return PERCH_OK;
    id_set *ids = &entry.type->ids;
    TRY(doc_check_keys(map, keys, err));
    TRY(doc_optional_text(doc_find(map, "id"), &entry.usual.id, err));
    TRY(optional_boolean(map, "text_ids", &ids->verbatim, err));
    TRY(read_header_rule(map, &entry.usual.header, err));
    if (doc_find(map, "no_label"))
        TRY(read_list(source_pool(entry.files->source), doc_find(map, "no_label"),
                      &entry.type->no_label, err));
    const char *first = NULL;
    TRY(doc_optional_text(doc_find(map, "first_id"), &first, err));
    entry.type->has_first_id_key = first;
    if (first)
        TRY_AT(first_id_parse(first, &entry.type->first_id, err), err, "%s", map->place);
    const doc_node *count = doc_find(map, "count");
    if (count) {
        TRY(doc_integer(count, 1, MOST_IDS, &ids->rows, err));
        ids->rows_origin =
            arena_printf(source_pool(entry.files->source), "according to %s", count->place);
        if (!ids->rows_origin)
            return fail_memory(err, "a message");
    }
    TRY(read_inputs(&entry, map, err));
    if (entry.usual.header && !has_text_table(entry.type))
        return fail(err, PERCH_EINVAL, "%s: header does not apply without a text table",
                    map->place);
    return PERCH_OK;
}

static perch_status read_edges(type_entry entry, const doc_node *map, perch_error *err)
{
    static const char *const keys[] = {
        "from",   "relation", "to",     "file",  "header", "source",     "destination", "time",
        "weight", "columns",  "tables", "split", "splits", "undirected", "time_unit",   NULL};
    entry.files->place = map->place;
    const char *names[3];
    schema_input *ends = &entry.usual;
    TRY(doc_check_keys(map, keys, err));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        TRY(doc_text_at(map, keys[i], &names[i], err));
    TRY_AT(schema_add_edges(entry.files, names[0], names[1], names[2], &entry.type, err), err, "%s",
           map->place);
    TRY(doc_text_at(map, "file", &ends->path, err));
    TRY(source_join(entry.files->source, entry.folder, ends->path, &ends->path, err));
    TRY(doc_optional_text(doc_find(map, "source"), &ends->columns, err));
    TRY(doc_optional_text(doc_find(map, "destination"), &ends->destination, err));
    TRY(read_header_rule(map, &ends->header, err));
    TRY(optional_boolean(map, "undirected", &entry.type->found->undirected, err));
    TRY_AT(schema_add_input(entry.files, entry.type, *ends, err), err, "%s", map->place);
    return read_inputs(&entry, map, err);
}

static perch_status read_schema(import_source *source, const char *path, perch_error *err)
{
    schema files = {source};
    static const char *const keys[] = {"nodes", "edges", NULL};
    const type_entry entry = {&files, path_folder(source_pool(source), path)};
    if (!entry.folder)
        return fail_memory(err, "a path");
    files.folder = entry.folder;
    doc_node root;
    const doc_node *types;
    TRY(document_read(source_pool(source), path, &root, err));
    TRY(doc_check_keys(&root, keys, err));
    TRY(doc_require(&root, "nodes", &types, err));
    if (types->kind != DOC_MAP || types->count == 0)
        return doc_refuse(types, "a map with a key for each type", err);
    for (size_t i = 0; i < types->count; i++)
        TRY(read_nodes(entry, &types->items[i], err));
    types = doc_find(&root, "edges");
    if (types)
        TRY(doc_expect(types, DOC_LIST, err));
    for (size_t i = 0; types && i < types->count; i++)
        TRY(read_edges(entry, &types->items[i], err));
    return schema_load(&files, err);
}

const format_reader yaml_schema_reader = {
    "a schema", TAKES_FIRST_ID | TAKES_NO_LABEL | TAKES_DATES | TAKES_DIRECTED, .read = read_schema,
    .extensions = {".yaml", ".yml"}};
