/* Reading a manifest, and holding it to the rules of the format. */
#include "dataset/format/manifest.h"

#include "base/file.h"
#include "base/names.h"
#include "dataset/format/manifest_array.h"

#include <xxhash.h>

static perch_status check_ids(const doc_node *entry, const stored_array *array, bool may_be_narrow,
                              perch_error *err)
{
    const perch_array *view = &array->view;
    if (view->ndim == 1 &&
        (view->dtype == PERCH_I64 || (may_be_narrow && view->dtype == PERCH_U32)))
        return PERCH_OK;
    return fail(err, PERCH_EFORMAT, "%s: '%s' must be a one-dimensional array of %s", entry->place,
                array->name, may_be_narrow ? "u32 or i64" : "i64");
}

static perch_status check_bytes(const doc_node *entry, const stored_array *array, perch_error *err)
{
    if (array->view.ndim == 1 && array->view.dtype == PERCH_U8)
        return PERCH_OK;
    return fail(err, PERCH_EFORMAT, "%s: '%s' must be a one-dimensional array of u8", entry->place,
                array->name);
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
            TRY(check_ids(&map->items[i], &array, owner->is_edges, err));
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

static perch_status read_name_array(perch_dataset *dataset, const doc_node *map, const char *key,
                                    int64_t rows, array_list *list, perch_error *err)
{
    const doc_node *node;
    stored_array array;
    TRY(doc_require(map, key, &node, err));
    TRY(read_array(dataset, node, rows, WHOLE, &array, err));
    TRY(same_text(key, NAME_TEXT) ? check_bytes(node, &array, err)
                                  : check_ids(node, &array, false, err));
    return dataset_add_array(dataset, list, &array, err);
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
    TRY(read_name_array(dataset, map, keys[0], rows, list, err));
    return keys[1] ? read_name_array(dataset, map, keys[1], ANY_ROWS, list, err) : PERCH_OK;
}

/* Finds a key that a type has if, and only if, it is `needed`. */
static perch_status find_of_parts(const doc_node *entry, const char *key, bool needed,
                                  const doc_node **out, perch_error *err)
{
    if (needed)
        return doc_require(entry, key, out, err);
    *out = doc_find(entry, key);
    if (!*out)
        return PERCH_OK;
    return fail(err, PERCH_EFORMAT,
                "%s: '%s' belongs only in a dataset of several parts, and not in a reverse type",
                (*out)->place, key);
}

static perch_status read_owners(perch_dataset *dataset, const doc_node *entry, bool is_mirror,
                                int64_t rows, stored_array *owners, perch_error *err)
{
    const doc_node *node;
    TRY(find_of_parts(entry, "owners", dataset->part_count > 1 && !is_mirror, &node, err));
    if (!node)
        return PERCH_OK;
    TRY(read_array(dataset, node, rows, WHOLE, owners, err));
    return check_bytes(node, owners, err);
}

static perch_status read_halo(perch_dataset *dataset, const doc_node *entry, stored_array *halo,
                              perch_error *err)
{
    const doc_node *node;
    TRY(find_of_parts(entry, "halo", dataset->part_count > 1, &node, err));
    if (!node)
        return PERCH_OK;
    TRY(read_array(dataset, node, ANY_ROWS, DIVIDED, halo, err));
    return check_ids(node, halo, true, err);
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
    TRY(read_owners(dataset, entry, false, count, &nodes->owners, err));
    TRY(read_halo(dataset, entry, &nodes->halo, err));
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
    const doc_node *node;
    TRY(doc_require(entry, "offsets", &node, err));
    TRY(read_array(dataset, node, dataset->nodes[edges->to].count + 1, WHOLE, &edges->offsets,
                   err));
    TRY(check_ids(node, &edges->offsets, false, err));
    TRY(doc_require(entry, "sources", &node, err));
    TRY(read_array(dataset, node, edges->count, DIVIDED, &edges->sources, err));
    TRY(check_ids(node, &edges->sources, true, err));
    node = doc_find(entry, "ids");
    if (!node)
        return PERCH_OK;
    TRY(read_array(dataset, node, edges->count, DIVIDED, &edges->ids, err));
    return check_ids(node, &edges->ids, true, err);
}

static perch_status read_ascending(perch_dataset *dataset, const doc_node *entry, edge_type *edges,
                                   perch_error *err)
{
    if (edges->count == listed_id_count(edges) && !doc_find(entry, "ascending"))
        return PERCH_OK;
    const doc_node *node;
    TRY(doc_require(entry, "ids", &node, err));
    TRY(doc_require(entry, "ascending", &node, err));
    TRY(read_array(dataset, node, (edges->id_count + 7) / 8, WHOLE, &edges->ascending, err));
    return check_bytes(node, &edges->ascending, err);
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
    TRY(read_owners(dataset, entry, edges.reverse_of != NOT_A_REVERSE, edges.id_count,
                    &edges.owners, err));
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
