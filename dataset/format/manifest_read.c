/* Reading a manifest, and holding it to the rules of the format. */
#include "dataset/format/manifest.h"

#include "base/file.h"
#include "base/names.h"
#include "dataset/format/manifest_array.h"

#include <xxhash.h>

typedef enum vector_kind { OF_I64, OF_IDS, OF_U8 } vector_kind;

/* What the format asks of a one-dimensional array. */
typedef struct vector_rule {
    vector_kind kind;
    int64_t rows;
    array_form form;
} vector_rule;

static perch_status check_vector(const doc_node *entry, const stored_array *array, vector_kind kind,
                                 perch_error *err)
{
    static const char *const names[] = {"i64", "u32 or i64", "u8"};
    const perch_dtype dtype = array->view.dtype;
    if (array->view.ndim == 1 &&
        (dtype == (kind == OF_U8 ? PERCH_U8 : PERCH_I64) || (kind == OF_IDS && dtype == PERCH_U32)))
        return PERCH_OK;
    return fail(err, PERCH_EFORMAT, "%s: '%s' must be a one-dimensional array of %s", entry->place,
                array->name, names[kind]);
}

static perch_status read_vector(perch_dataset *dataset, const doc_node *map, const char *key,
                                vector_rule rule, stored_array *out, perch_error *err)
{
    const doc_node *entry;
    TRY(doc_require(map, key, &entry, err));
    TRY(read_array(dataset, entry, rule.rows, rule.form, out, err));
    return check_vector(entry, out, rule.kind, err);
}

static perch_status read_arrays(perch_dataset *dataset, const doc_node *map,
                                const array_owner *owner, array_list *list, perch_error *err)
{
    if (!map)
        return PERCH_OK;
    TRY(doc_expect(map, DOC_MAP, err));
    const bool are_splits = list == owner->splits;
    for (size_t i = 0; i < map->count; i++) {
        stored_array array;
        const array_form form = are_splits ? WHOLE : owner->is_edges ? DIVIDED : DIVIDED_IF_WIDE;
        TRY(read_array(dataset, &map->items[i], are_splits ? ANY_ROWS : owner->rows, form, &array,
                       err));
        if (are_splits)
            TRY(check_vector(&map->items[i], &array, owner->is_edges ? OF_IDS : OF_I64, err));
        TRY_AT(dataset_add_array(dataset, list, &array, err), err, "%s", map->items[i].place);
    }
    return PERCH_OK;
}

/* Reads the tables and splits of the type that was added last. */
static perch_status read_owned(perch_dataset *dataset, const doc_node *entry, perch_error *err)
{
    const array_owner owner = dataset_owner_at(dataset, dataset_owner_count(dataset) - 1);
    TRY(read_arrays(dataset, doc_find(entry, "tables"), &owner, owner.tables, err));
    return read_arrays(dataset, doc_find(entry, "splits"), &owner, owner.splits, err);
}

static perch_status read_names(perch_dataset *dataset, const doc_node *map, int64_t rows,
                               array_list *list, perch_error *err)
{
    static const char *const as_numbers[] = {NAME_NUMBERS, NULL};
    static const char *const as_text[] = {NAME_STARTS, NAME_TEXT, NULL};
    if (!map)
        return PERCH_OK;
    const char *const *keys = doc_find(map, NAME_NUMBERS) ? as_numbers : as_text;
    TRY(doc_check_keys(map, keys, err));
    const vector_rule rules[] = {{OF_I64, rows}, {OF_U8, ANY_ROWS}};
    for (size_t i = 0; keys[i]; i++) {
        stored_array array;
        TRY(read_vector(dataset, map, keys[i], rules[i], &array, err));
        TRY(dataset_add_array(dataset, list, &array, err));
    }
    return PERCH_OK;
}

/* Reads what a type has if, and only if, the dataset has several parts and it is no mirror. */
static perch_status read_of_parts(perch_dataset *dataset, const doc_node *entry, const char *key,
                                  vector_rule rule, stored_array *out, perch_error *err)
{
    if (dataset->part_count > 1 && !doc_find(entry, "reverse_of"))
        return read_vector(dataset, entry, key, rule, out, err);
    if (!doc_find(entry, key))
        return PERCH_OK;
    return fail(err, PERCH_EFORMAT,
                "%s: '%s' belongs only in a dataset of several parts, and not in a reverse type",
                doc_find(entry, key)->place, key);
}

static perch_status read_node_type(perch_dataset *dataset, const doc_node *entry, perch_error *err)
{
    static const char *const keys[] = {"type",    "count",  "tables", "splits", "originals",
                                       "classes", "owners", "halo",   NULL};
    const char *name;
    int64_t count;
    TRY(doc_check_keys(entry, keys, err));
    TRY(doc_text_at(entry, "type", &name, err));
    TRY(doc_integer_at(entry, "count", 0, MOST_IDS, &count, err));
    TRY_AT(dataset_add_node_type(dataset, name, count, err), err, "%s", entry->place);
    node_type *nodes = &dataset->nodes[dataset->node_type_count - 1];
    TRY(read_names(dataset, doc_find(entry, "originals"), count, &nodes->originals, err));
    TRY(read_names(dataset, doc_find(entry, "classes"), ANY_ROWS, &nodes->classes, err));
    const vector_rule halo = {OF_IDS, ANY_ROWS, DIVIDED};
    TRY(read_of_parts(dataset, entry, "owners", (vector_rule){OF_U8, count}, &nodes->owners, err));
    TRY(read_of_parts(dataset, entry, "halo", halo, &nodes->halo, err));
    return read_owned(dataset, entry, err);
}

static perch_status read_end(const perch_dataset *dataset, const doc_node *entry, const char *key,
                             size_t *type, perch_error *err)
{
    const char *name;
    TRY(doc_text_at(entry, key, &name, err));
    TRY_AT(dataset_node_type(dataset, name, type, err), err, "%s", entry->place);
    return PERCH_OK;
}

static perch_status read_lists(perch_dataset *dataset, const doc_node *entry, edge_type *edges,
                               perch_error *err)
{
    const vector_rule offsets = {OF_I64, dataset->nodes[edges->to].count + 1};
    const vector_rule entries = {OF_IDS, edges->count, DIVIDED};
    TRY(read_vector(dataset, entry, "offsets", offsets, &edges->offsets, err));
    TRY(read_vector(dataset, entry, "sources", entries, &edges->sources, err));
    if (!doc_find(entry, "ids"))
        return PERCH_OK;
    return read_vector(dataset, entry, "ids", entries, &edges->ids, err);
}

static perch_status read_ascending(perch_dataset *dataset, const doc_node *entry, edge_type *edges,
                                   perch_error *err)
{
    if (edges->count == listed_id_count(edges) && !doc_find(entry, "ascending"))
        return PERCH_OK;
    const vector_rule bits = {OF_U8, (edges->id_count + 7) / 8};
    const doc_node *ids;
    TRY(doc_require(entry, "ids", &ids, err));
    return read_vector(dataset, entry, "ascending", bits, &edges->ascending, err);
}

static perch_status read_reverse_of(const perch_dataset *dataset, const doc_node *entry,
                                    edge_type *edges, perch_error *err)
{
    const doc_node *node = doc_find(entry, "reverse_of");
    if (!node)
        return PERCH_OK;
    const char *name;
    size_t index;
    TRY(doc_text(node, &name, err));
    TRY_AT(dataset_edge_type(dataset, name, &index, err), err, "%s", node->place);
    const edge_type *original = &dataset->edges[index];
    if (original->reverse_of != NOT_A_REVERSE || original->from != edges->to ||
        original->to != edges->from || original->id_count != edges->id_count ||
        doc_find(entry, "tables") || doc_find(entry, "splits"))
        return fail(err, PERCH_EFORMAT,
                    "%s: the reverse of '%s' must have its ends swapped, its id_count, and no "
                    "tables or splits",
                    node->place, name);
    edges->reverse_of = (int64_t)index;
    edges->withheld_count = original->withheld_count;
    return PERCH_OK;
}

static perch_status read_withheld(perch_dataset *dataset, const doc_node *entry, edge_type *edges,
                                  perch_error *err)
{
    const doc_node *node = doc_find(entry, "withheld");
    if (node) {
        const perch_array *view = &edges->withheld.view;
        TRY(read_array(dataset, node, ANY_ROWS, WHOLE, &edges->withheld, err));
        if (view->dtype != PERCH_I64 || array_width(view) != 2 ||
            view->shape[0] > edges->id_count || edges->reverse_of != NOT_A_REVERSE)
            return fail(err, PERCH_EFORMAT,
                        "%s: 'withheld' must be two columns of i64, of at most id_count rows, and "
                        "not in a reverse type",
                        node->place);
        edges->withheld_count = view->shape[0];
    }
    /* Every other id has an entry. */
    return doc_integer_at(entry, "id_count", 0, edges->count + edges->withheld_count,
                          &edges->id_count, err);
}

static perch_status read_edge_type(perch_dataset *dataset, const doc_node *entry, perch_error *err)
{
    static const char *const keys[] = {"type",     "from",       "to",         "count",
                                       "id_count", "max_degree", "reverse_of", "offsets",
                                       "sources",  "ids",        "ascending",  "withheld",
                                       "tables",   "splits",     "owners",     NULL};
    edge_type edges = {.reverse_of = NOT_A_REVERSE};
    TRY(doc_check_keys(entry, keys, err));
    TRY(doc_text_at(entry, "type", &edges.name, err));
    TRY(read_end(dataset, entry, "from", &edges.from, err));
    TRY(read_end(dataset, entry, "to", &edges.to, err));
    TRY(doc_integer_at(entry, "count", 0, MOST_IDS, &edges.count, err));
    TRY(doc_integer_at(entry, "id_count", 0, MOST_IDS, &edges.id_count, err));
    TRY(doc_integer_at(entry, "max_degree", 0, edges.count, &edges.max_degree, err));
    TRY(read_lists(dataset, entry, &edges, err));
    TRY(read_reverse_of(dataset, entry, &edges, err));
    TRY(read_withheld(dataset, entry, &edges, err));
    TRY(read_ascending(dataset, entry, &edges, err));
    const vector_rule owners = {OF_U8, edges.id_count};
    TRY(read_of_parts(dataset, entry, "owners", owners, &edges.owners, err));
    TRY_AT(dataset_add_edge_type(dataset, &edges, err), err, "%s", entry->place);
    return read_owned(dataset, entry, err);
}

/* Comes before the other keys are looked at, because a later version may have more of them. */
static perch_status check_version(const doc_node *root, const char *path, perch_error *err)
{
    const doc_node *format = doc_find(root, "format");
    if (!format || !format->text || !same_text(format->text, MANIFEST_FORMAT))
        return fail(err, PERCH_EFORMAT,
                    "%s: not a manifest: it lacks 'format: " MANIFEST_FORMAT "'", path);
    int64_t version;
    TRY(doc_integer_at(root, "version", 0, INT32_MAX, &version, err));
    if (version != DATASET_VERSION)
        return fail(err, PERCH_EUNSUPPORTED,
                    "%s: the dataset has format version %d, and this perch reads version %d", path,
                    (int)version, DATASET_VERSION);
    return PERCH_OK;
}

static perch_status read_description(const char *text, const char *path, perch_dataset *dataset,
                                     perch_error *err)
{
    static const char *const keys[] = {"format", "version", "parts", "nodes",
                                       "edges",  "xxh3",    NULL};
    doc_node root;
    const doc_node *types;
    TRY(document_parse(&dataset->pool, text, path, true, &root, err));
    TRY(check_version(&root, path, err));
    TRY(doc_check_keys(&root, keys, err));
    if (!doc_find(&root, "xxh3"))
        return fail(err, PERCH_EFORMAT, "%s: truncated: it lacks its last line, 'xxh3'", path);
    int64_t parts;
    TRY(doc_integer_at(&root, "parts", 1, MOST_PARTS, &parts, err));
    dataset->part_count = (size_t)parts;

    TRY(doc_require(&root, "nodes", &types, err));
    if (types->kind != DOC_LIST || types->count == 0)
        return doc_refuse(types, "a list of at least one type", err);
    for (size_t i = 0; i < types->count; i++)
        TRY(read_node_type(dataset, &types->items[i], err));

    TRY(doc_require(&root, "edges", &types, err));
    TRY(doc_expect(types, DOC_LIST, err));
    for (size_t i = 0; i < types->count; i++)
        TRY(read_edge_type(dataset, &types->items[i], err));
    return PERCH_OK;
}

static perch_status check_ending(const char *text, const char *path, perch_dataset *dataset,
                                 perch_error *err)
{
    const char *line_end = strstr(text, "\nxxh3:");
    const size_t length = line_end ? (size_t)(line_end + 1 - text) : strlen(text);
    char expected[32];
    dataset->manifest_checksum = XXH3_64bits(text, length);
    snprintf(expected, sizeof expected, MANIFEST_ENDING, dataset->manifest_checksum);
    if (same_text(text + length, expected) || dataset->takes_files_as_found)
        return PERCH_OK;
    return fail(err, PERCH_EFORMAT, "%s: damaged: its checksum is wrong. " ACCEPT_ADVICE("%s"),
                path, dataset->path);
}

/* The checksum comes last, because the other checks can say what is wrong. */
perch_status manifest_parse(const char *text, const char *path, perch_dataset *dataset,
                            perch_error *err)
{
    TRY(read_description(text, path, dataset, err));
    return check_ending(text, path, dataset, err);
}

perch_status manifest_read(const char *path, perch_dataset *dataset, perch_error *err)
{
    char *text;
    TRY(file_read_text(&dataset->pool, path, DOCUMENT_MAX_BYTES, &text, err));
    return manifest_parse(text, path, dataset, err);
}
