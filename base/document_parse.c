/* Builds the tree from libyaml's events, within the limits that document.h states. */
#include "base/document.h"

#include "base/checked.h"
#include "base/file.h"
#include "base/names.h"

#include <yaml.h>

/* How much a document or a node amounts to, with aliases expanded. */
typedef struct extent {
    size_t nodes;
    size_t bytes;
    int depth;
} extent;

typedef struct anchor {
    const char *name;
    doc_node node;
    extent size;
} anchor;

typedef struct tree_builder {
    arena *pool;
    const char *name;
    bool numbered;
    const char *text;
    yaml_parser_t parser;
    yaml_event_t event;
    anchor *anchors;
    size_t anchor_count;
    extent built; /* its depth is the deepest within the node in hand */
    const char *place;
    size_t place_line;
} tree_builder;

static const char *place_of(tree_builder *builder, yaml_mark_t mark)
{
    if (builder->place && (!builder->numbered || builder->place_line == mark.line))
        return builder->place;
    builder->place_line = mark.line;
    builder->place = builder->numbered
                         ? arena_printf(builder->pool, "%s:%zu", builder->name, mark.line + 1)
                         : arena_text(builder->pool, builder->name);
    return builder->place;
}

/* libyaml's words for these two do not name them, and neither shows on a screen. */
static const char *unseen_cause(const tree_builder *builder)
{
    if (*builder->parser.buffer.pointer == '\t')
        return "; indent with spaces, not tabs";
    return strstr(builder->text, "\xc2\xa0")
               ? "; the text has no-break spaces, which YAML takes for letters"
               : "";
}

static perch_status advance(tree_builder *builder, perch_error *err)
{
    yaml_event_delete(&builder->event);
    if (yaml_parser_parse(&builder->parser, &builder->event))
        return PERCH_OK;
    const yaml_parser_t *parser = &builder->parser;
    if (parser->error == YAML_READER_ERROR)
        return fail(err, PERCH_EFORMAT, "%s: not valid YAML: %s at byte %zu; save it as UTF-8",
                    builder->name, parser->problem, parser->problem_offset);
    const char *place = place_of(builder, parser->problem_mark);
    if (!place || !parser->problem)
        return fail_memory(err, builder->name);
    return fail(err, PERCH_EFORMAT, "%s: not valid YAML: %s%s%s%s", place, parser->problem,
                parser->context ? " " : "", parser->context ? parser->context : "",
                unseen_cause(builder));
}

static perch_status build_scalar(tree_builder *builder, doc_node *node, perch_error *err)
{
    const char *text = (const char *)builder->event.data.scalar.value;
    if (strlen(text) != builder->event.data.scalar.length)
        return fail(err, PERCH_EFORMAT, "%s: a text cannot hold a zero byte", node->place);
    builder->built.bytes += strlen(text);
    node->quoted = builder->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE;
    const bool null = !*text || same_text(text, "~") || same_text(text, "null") ||
                      same_text(text, "Null") || same_text(text, "NULL");
    node->kind = null && !node->quoted ? DOC_NULL : DOC_SCALAR;
    node->text = arena_text(builder->pool, text);
    return node->text ? PERCH_OK : fail_memory(err, builder->name);
}

static perch_status build_alias(tree_builder *builder, doc_node *node, perch_error *err)
{
    const char *name = (const char *)builder->event.data.alias.anchor;
    for (size_t i = builder->anchor_count; i-- > 0;)
        if (same_text(builder->anchors[i].name, name)) {
            *node = builder->anchors[i].node;
            builder->built.nodes += builder->anchors[i].size.nodes;
            builder->built.bytes += builder->anchors[i].size.bytes;
            builder->built.depth += builder->anchors[i].size.depth;
            return PERCH_OK;
        }
    return fail(err, PERCH_EFORMAT, "%s: the alias *%s has no anchor before it", node->place, name);
}

static perch_status build_node(tree_builder *builder, const char *key, int depth, doc_node *node,
                               perch_error *err);

static perch_status build_entry(tree_builder *builder, int depth, doc_node *value, perch_error *err)
{
    doc_node key;
    TRY(build_node(builder, "", depth, &key, err));
    if (!key.text)
        return fail(err, PERCH_EFORMAT, "%s: a key must be a plain word", key.place);
    TRY(advance(builder, err));
    TRY(build_node(builder, key.text, depth, value, err));
    value->place = key.place;
    return PERCH_OK;
}

static perch_status append_item(tree_builder *builder, doc_node *node, const doc_node *item,
                                perch_error *err)
{
    if (node->kind == DOC_MAP && node->count == DOCUMENT_MAX_KEYS)
        return fail(err, PERCH_EFORMAT, "%s: more than %d keys in one map", item->place,
                    DOCUMENT_MAX_KEYS);
    return ARENA_APPEND(builder->pool, node->items, node->count, *item, builder->name, err);
}

static const doc_node *entry_with_key(const doc_node *map, const char *key)
{
    for (size_t i = 0; i < map->count; i++)
        if (same_text(map->items[i].key, key))
            return &map->items[i];
    return NULL;
}

/* Adds the keys that `map` lacks from a map, or from each of a list of them. */
static perch_status merge_into(tree_builder *builder, doc_node *map, const doc_node *defaults,
                               perch_error *err)
{
    if (defaults->kind != DOC_LIST)
        TRY(doc_expect(defaults, DOC_MAP, err));
    for (size_t i = 0; i < defaults->count; i++)
        if (defaults->kind == DOC_LIST)
            TRY(merge_into(builder, map, &defaults->items[i], err));
        else if (!entry_with_key(map, defaults->items[i].key))
            TRY(append_item(builder, map, &defaults->items[i], err));
    return PERCH_OK;
}

/* YAML takes {epochs:1} for a key without a value, and {lr: 0,003} for two entries. */
static perch_status check_has_value(const doc_node *entry, perch_error *err)
{
    if (entry->kind != DOC_NULL || *entry->text)
        return PERCH_OK;
    return fail(err, PERCH_EFORMAT,
                "%s: '%.80s' has no value; within braces, put a space after each colon and no "
                "comma in a number, and write null for nothing",
                entry->place, entry->key);
}

static perch_status build_items(tree_builder *builder, int depth, doc_node *node, perch_error *err)
{
    doc_node defaults = {0};
    const bool in_braces =
        node->kind == DOC_MAP && builder->event.data.mapping_start.style == YAML_FLOW_MAPPING_STYLE;
    TRY(advance(builder, err));
    while (builder->event.type != YAML_SEQUENCE_END_EVENT &&
           builder->event.type != YAML_MAPPING_END_EVENT) {
        doc_node item;
        const bool is_map = node->kind == DOC_MAP;
        TRY(is_map ? build_entry(builder, depth + 1, &item, err)
                   : build_node(builder, node->key, depth + 1, &item, err));
        if (in_braces)
            TRY(check_has_value(&item, err));
        const bool merges = is_map && same_text(item.key, "<<");
        const doc_node *earlier = merges && defaults.key ? &defaults
                                  : is_map               ? entry_with_key(node, item.key)
                                                         : NULL;
        if (earlier)
            return fail(err, PERCH_EFORMAT, "%s: the key '%s' was already given at %s", item.place,
                        item.key, earlier->place);
        if (merges)
            defaults = item;
        else
            TRY(append_item(builder, node, &item, err));
        TRY(advance(builder, err));
    }
    return defaults.key ? merge_into(builder, node, &defaults, err) : PERCH_OK;
}

static const char *anchor_name(const yaml_event_t *event)
{
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return (const char *)event->data.scalar.anchor;
    case YAML_SEQUENCE_START_EVENT:
        return (const char *)event->data.sequence_start.anchor;
    case YAML_MAPPING_START_EVENT:
        return (const char *)event->data.mapping_start.anchor;
    default:
        return NULL;
    }
}

static perch_status build_content(tree_builder *builder, int depth, doc_node *node,
                                  perch_error *err)
{
    if (builder->event.type == YAML_SCALAR_EVENT)
        return build_scalar(builder, node, err);
    if (builder->event.type == YAML_ALIAS_EVENT)
        return build_alias(builder, node, err);
    node->kind = builder->event.type == YAML_MAPPING_START_EVENT ? DOC_MAP : DOC_LIST;
    return build_items(builder, depth, node, err);
}

static perch_status check_extent(extent built, const char *place, perch_error *err)
{
    if (built.depth > DOCUMENT_MAX_DEPTH)
        return fail(err, PERCH_EFORMAT, "%s: nested more than %d deep", place, DOCUMENT_MAX_DEPTH);
    if (built.nodes > DOCUMENT_MAX_NODES || built.bytes > DOCUMENT_MAX_BYTES)
        return fail(err, PERCH_EFORMAT,
                    "%s: more than %s values or %s of text, counting aliases in full", place,
                    count_text(DOCUMENT_MAX_NODES).text, bytes_text(DOCUMENT_MAX_BYTES).text);
    return PERCH_OK;
}

static perch_status add_anchor(tree_builder *builder, anchor added, perch_error *err)
{
    if (builder->anchor_count == DOCUMENT_MAX_ANCHORS)
        return fail(err, PERCH_EFORMAT, "%s: more than %d anchors", added.node.place,
                    DOCUMENT_MAX_ANCHORS);
    return ARENA_APPEND(builder->pool, builder->anchors, builder->anchor_count, added,
                        builder->name, err);
}

/* Builds the node that the current event starts. */
static perch_status build_node(tree_builder *builder, const char *key, int depth, doc_node *node,
                               perch_error *err)
{
    const char *place = place_of(builder, builder->event.start_mark);
    const char *name = anchor_name(&builder->event);
    if (!place || (name && !(name = arena_text(builder->pool, name))))
        return fail_memory(err, builder->name);
    *node = (doc_node){.place = place, .key = key};
    const extent before = builder->built;
    builder->built = (extent){before.nodes + 1, before.bytes, depth};
    TRY(check_extent(builder->built, place, err));
    TRY(build_content(builder, depth, node, err));
    TRY(check_extent(builder->built, place, err));
    node->key = key;
    const extent size = {builder->built.nodes - before.nodes, builder->built.bytes - before.bytes,
                         builder->built.depth - depth};
    builder->built.depth = MAX(builder->built.depth, before.depth);
    return name ? add_anchor(builder, (anchor){name, *node, size}, err) : PERCH_OK;
}

static perch_status build_document(tree_builder *builder, doc_node *root, perch_error *err)
{
    TRY(advance(builder, err)); /* the stream starts */
    TRY(advance(builder, err)); /* a document starts, or the stream ends */
    if (builder->event.type == YAML_STREAM_END_EVENT) {
        *root = (doc_node){.place = arena_text(builder->pool, builder->name), .key = ""};
        return root->place ? PERCH_OK : fail_memory(err, builder->name);
    }
    TRY(advance(builder, err));
    TRY(build_node(builder, "", 0, root, err));
    TRY(advance(builder, err)); /* the document ends */
    TRY(advance(builder, err));
    if (builder->event.type != YAML_STREAM_END_EVENT)
        return fail(err, PERCH_EFORMAT, "%s:%zu: a second YAML document starts here", builder->name,
                    builder->event.start_mark.line + 1);
    return PERCH_OK;
}

perch_status document_parse(arena *pool, const char *text, const char *name, bool numbered,
                            doc_node *root, perch_error *err)
{
    tree_builder builder = {.pool = pool, .name = name, .numbered = numbered, .text = text};
    if (!yaml_parser_initialize(&builder.parser))
        return fail_memory(err, name);
    yaml_parser_set_input_string(&builder.parser, (const unsigned char *)text, strlen(text));
    const perch_status status = build_document(&builder, root, err);
    yaml_event_delete(&builder.event);
    yaml_parser_delete(&builder.parser);
    return status;
}

perch_status document_read(arena *pool, const char *path, doc_node *root, perch_error *err)
{
    char *text;
    TRY(file_read_text(pool, path, DOCUMENT_MAX_BYTES, &text, err));
    return document_parse(pool, text, path, true, root, err);
}
