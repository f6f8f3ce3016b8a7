/* Keys that are not known here are allowed, as DGL's versions and tools each add some. */
#include "dataset/import/readers/dgl/metadata.h"

#include "base/document.h"
#include "base/file.h"
#include "base/names.h"

#include <inttypes.h>
#include <stdlib.h>

#define UNNAMED_NODES "_N"
#define UNNAMED_EDGES "_E"

/* Gives a document, for its checks and their messages. YAML includes what Jansson writes, but not
 * the surrogate pairs that Python does. */
static perch_status read_json(arena *pool, const char *path, doc_node *root, perch_error *err)
{
    char *text;
    json_t *value;
    TRY(file_read_text(pool, path, DOCUMENT_MAX_BYTES, &text, err));
    TRY(json_parse(text, strlen(text), path, &value, err));
    TRY(json_finish(value, &text, err));
    const perch_status status = document_parse(pool, text, path, false, root, err);
    free(text);
    return status;
}

static const char *node_type_name(const char *name)
{
    return same_text(name, UNNAMED_NODES) ? PLAIN_NODE_TYPE : name;
}

static perch_status add_edge_type(import_source *source, const char *name, found_type **out,
                                  perch_error *err)
{
    const char *triple[3];
    TRY(cut_triple(source_pool(source), name, ":", triple, err));
    if (!triple[0])
        return fail(err, PERCH_EUNSUPPORTED,
                    "the edge type '%s' is not FROM:RELATION:TO; if DGL wrote this before version "
                    "1.0, its tools/change_etype_to_canonical_etype.py updates it",
                    name);
    const char *relation = same_text(triple[1], UNNAMED_EDGES) ? PLAIN_EDGE_TYPE : triple[1];
    return source_add_edges(source, node_type_name(triple[0]), relation, node_type_name(triple[2]),
                            out, err);
}

static perch_status read_types(import_source *source, const doc_node *root, dgl_numbering *ids,
                               perch_error *err)
{
    const doc_node *map;
    TRY(doc_require(root, ids->of_edges ? "etypes" : "ntypes", &map, err));
    TRY(doc_expect(map, DOC_MAP, err));
    if (map->count == 0)
        return fail(err, PERCH_EFORMAT, "%s: %s is empty", map->place, map->key);
    ids->type_count = map->count;
    ids->names = arena_alloc(source_pool(source), map->count, sizeof *ids->names);
    ids->types = arena_alloc(source_pool(source), map->count, sizeof(found_type *));
    if (!ids->names || !ids->types)
        return fail_memory(err, "the types");
    for (size_t i = 0; i < map->count; i++) {
        int64_t number;
        TRY(doc_integer(&map->items[i], 0, (int64_t)map->count - 1, &number, err));
        if (ids->names[number])
            return fail(err, PERCH_EFORMAT, "%s: '%s' has the same number as '%s'",
                        map->items[i].place, map->items[i].key, ids->names[number]);
        ids->names[number] = map->items[i].key;
    }
    for (size_t i = 0; i < map->count; i++)
        TRY_AT(ids->of_edges
                   ? add_edge_type(source, ids->names[i], &ids->types[i], err)
                   : source_add_nodes(source, node_type_name(ids->names[i]), &ids->types[i], err),
               err, "%s", map->place);
    return PERCH_OK;
}

/* Appends the range that `pair` gives to those before it. An empty one may be anywhere. */
static perch_status read_range(const doc_node *pair, dgl_numbering *ids, found_type *type,
                               dgl_range *out, perch_error *err)
{
    int64_t start;
    int64_t end;
    if (pair->kind != DOC_LIST || pair->count != 2)
        return doc_refuse(pair, "a list of [start, end] pairs", err);
    TRY(doc_integer(&pair->items[0], 0, MOST_IDS, &start, err));
    TRY(doc_integer(&pair->items[1], start, MOST_IDS, &end, err));
    if (start < end && start != ids->total)
        return fail(err, PERCH_EFORMAT,
                    "%s: a range of '%s' starts at %" PRId64
                    ", but those before it, by part and then by type, end at %" PRId64,
                    pair->place, pair->key, start, ids->total);
    *out = (dgl_range){ids->total, end - start, type->count};
    ids->total += out->count;
    type->count += out->count;
    return PERCH_OK;
}

static perch_status read_ranges(arena *pool, const doc_node *root, size_t part_count,
                                dgl_numbering *ids, perch_error *err)
{
    const doc_node *map;
    TRY(doc_require(root, ids->of_edges ? "edge_map" : "node_map", &map, err));
    if (map->kind != DOC_MAP || map->count != ids->type_count)
        return fail(err, PERCH_EFORMAT, "%s: %s must give the ranges of each type, and no other",
                    map->place, map->key);
    ids->ranges = arena_alloc(pool, part_count * ids->type_count, sizeof *ids->ranges);
    if (!ids->ranges)
        return fail_memory(err, "the ranges of ids");
    for (size_t i = 0; i < part_count * ids->type_count; i++) {
        const size_t type = i % ids->type_count;
        const doc_node *list;
        TRY(doc_require(map, ids->names[type], &list, err));
        TRY(doc_expect(list, DOC_LIST, err));
        if (list->count != part_count)
            return fail(err, PERCH_EFORMAT, "%s: '%s' has %zu ranges, but num_parts is %zu",
                        list->place, list->key, list->count, part_count);
        TRY(read_range(&list->items[i / ids->type_count], ids, ids->types[type], &ids->ranges[i],
                       err));
    }
    return PERCH_OK;
}

static perch_status read_numbering(import_source *source, const doc_node *root, size_t part_count,
                                   dgl_numbering *ids, perch_error *err)
{
    const doc_node *node;
    int64_t stated;
    TRY(read_types(source, root, ids, err));
    TRY(read_ranges(source_pool(source), root, part_count, ids, err));
    TRY(doc_require(root, ids->of_edges ? "num_edges" : "num_nodes", &node, err));
    TRY(doc_integer(node, ids->of_edges ? 0 : 1, MOST_IDS, &stated, err));
    if (stated != ids->total)
        return fail(err, PERCH_EFORMAT, "%s: %s is %" PRId64 ", but the ranges hold %" PRId64,
                    node->place, node->key, stated, ids->total);
    return PERCH_OK;
}

/* Looks for the file now, so that a missing one is found before the others have been copied. */
static perch_status find_file(const import_source *source, const char *folder,
                              const doc_node *entry, const char *key, const char **out,
                              perch_error *err)
{
    const doc_node *node = doc_find(entry, key);
    const char *path;
    if (!node)
        return fail(err, PERCH_EFORMAT, "%s: %s has no %s", entry->place, entry->key, key);
    TRY(doc_text(node, &path, err));
    if (path_leaves_folder(path))
        return fail(err, PERCH_EFORMAT,
                    "%s: '%s' may leave the folder: a path must be relative to this file, and "
                    "without '..'",
                    node->place, path);
    TRY(source_join(source, folder, path, out, err));
    if (!path_exists(*out))
        return fail_errno(err, "%s: the import needs every part's files: %s", node->place, *out);
    return PERCH_OK;
}

static perch_status find_part(const import_source *source, const doc_node *root, size_t part,
                              dgl_metadata *metadata, perch_error *err)
{
    const char *key = arena_printf(source_pool(source), "part-%zu", part);
    const char *folder = path_folder(source_pool(source), metadata->path);
    const doc_node *entry;
    if (!key || !folder)
        return fail_memory(err, "a path");
    TRY(doc_require(root, key, &entry, err));
    TRY(doc_expect(entry, DOC_MAP, err));
    if (doc_find(entry, "part_graph_graphbolt") && !doc_find(entry, "part_graph"))
        return fail(err, PERCH_EUNSUPPORTED,
                    "%s: the graph of %s is saved only for GraphBolt, as a Python pickle, which "
                    "perch cannot read; partition again with use_graphbolt=False",
                    entry->place, key);
    dgl_part_files *files = &metadata->parts[part];
    TRY(find_file(source, folder, entry, "part_graph", &files->graph, err));
    TRY(find_file(source, folder, entry, "node_feats", &files->node_features, err));
    return find_file(source, folder, entry, "edge_feats", &files->edge_features, err);
}

perch_status dgl_metadata_read(import_source *source, const char *path, dgl_metadata *out,
                               perch_error *err)
{
    arena *pool = source_pool(source);
    doc_node root;
    int64_t part_count;
    TRY(read_json(pool, path, &root, err));
    if (root.kind != DOC_MAP || !doc_find(&root, "node_map"))
        return fail(err, PERCH_EFORMAT,
                    "%s has no node_map, so it is not the JSON file of a DGL partition folder",
                    path);
    TRY(doc_integer_at(&root, "num_parts", 1, MOST_PARTS, &part_count, err));
    *out = (dgl_metadata){.path = path,
                          .part_count = (size_t)part_count,
                          .parts = arena_alloc(pool, (size_t)part_count, sizeof *out->parts),
                          .edges.of_edges = true};
    const char *origin = arena_printf(pool, "according to %s", path);
    if (!out->parts || !origin)
        return fail_memory(err, "the parts");
    TRY(read_numbering(source, &root, out->part_count, &out->nodes, err));
    TRY(read_numbering(source, &root, out->part_count, &out->edges, err));
    for (size_t i = 0; i < out->nodes.type_count; i++)
        out->nodes.types[i]->count_origin = origin;
    for (size_t part = 0; part < out->part_count; part++)
        TRY(find_part(source, &root, part, out, err));
    return PERCH_OK;
}
