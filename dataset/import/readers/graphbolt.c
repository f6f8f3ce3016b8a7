/* Reading the raw folder of a GraphBolt OnDiskDataset, as its metadata.yaml describes it. Keys that
 * are not known here are allowed, as GraphBolt keeps them as metadata. */
#include "base/document.h"
#include "base/file.h"
#include "base/names.h"
#include "base/observer.h"
#include "dataset/import/arrays/arrays.h"
#include "dataset/import/convert/convert.h"
#include "dataset/import/links/links.h"
#include "dataset/import/readers/reader.h"
#include "dataset/import/source/copy.h"

typedef struct graphbolt {
    import_source *source;
    const char *folder;
    bool has_link_labels;
} graphbolt;

/* Gives an empty list if the key is absent. */
static perch_status list_at(const doc_node *map, const char *key, const doc_node **out,
                            perch_error *err)
{
    static const doc_node empty = {.kind = DOC_LIST};
    TRY(doc_expect(map, DOC_MAP, err));
    *out = doc_find(map, key) ? doc_find(map, key) : &empty;
    return doc_expect(*out, DOC_LIST, err);
}

/* Gives `usual` if the key is absent. */
static perch_status text_or(const doc_node *map, const char *key, const char *usual,
                            const char **out, perch_error *err)
{
    *out = usual;
    TRY(doc_expect(map, DOC_MAP, err));
    return doc_optional_text(doc_find(map, key), out, err);
}

static perch_status read_entry(const graphbolt *work, const doc_node *entry, bool is_edges,
                               matrix *out, perch_error *err)
{
    const char *format;
    const char *path;
    TRY(doc_text_at(entry, "format", &format, err));
    TRY(doc_text_at(entry, "path", &path, err));
    TRY(source_join(work->source, work->folder, path, &path, err));
    if (same_text(format, "numpy"))
        return read_npy(&work->source->output, path, out, err);
    if (is_edges && same_text(format, "csv"))
        return read_numbered_edges(&work->source->output, path, out, err);
    if (same_text(format, "torch"))
        return fail(err, PERCH_EUNSUPPORTED,
                    "%s: %s is a Python pickle, which perch cannot read; save it with numpy.save, "
                    "and give it the format numpy",
                    entry->place, path);
    return doc_refuse(doc_find(entry, "format"), is_edges ? "numpy or csv" : "numpy", err);
}

static perch_status triple_of(const graphbolt *work, const doc_node *entry, const char *out[3],
                              perch_error *err)
{
    const char *type;
    TRY(text_or(entry, "type", PLAIN_NODE_TYPE ":" PLAIN_EDGE_TYPE ":" PLAIN_NODE_TYPE, &type,
                err));
    TRY(cut_triple(source_pool(work->source), type, ":", out, err));
    return out[0] ? PERCH_OK : doc_refuse(doc_find(entry, "type"), "FROM:RELATION:TO", err);
}

static perch_status owner_of(const graphbolt *work, const doc_node *entry, bool is_edges,
                             found_type **out, perch_error *err)
{
    const char *names[3];
    if (!is_edges) {
        TRY(text_or(entry, "type", PLAIN_NODE_TYPE, names, err));
        TRY_AT(source_nodes(work->source, names[0], out, err), err, "%s", entry->place);
        return PERCH_OK;
    }
    TRY(triple_of(work, entry, names, err));
    *out = source_edges(work->source, names[0], names[1], names[2]);
    if (!*out)
        return fail(err, PERCH_EINVAL, "%s: the graph has no edge type %s:%s:%s", entry->place,
                    names[0], names[1], names[2]);
    return PERCH_OK;
}

static perch_status read_nodes(const graphbolt *work, const doc_node *entry, perch_error *err)
{
    const char *name;
    const doc_node *count;
    found_type *nodes;
    TRY(text_or(entry, "type", PLAIN_NODE_TYPE, &name, err));
    TRY_AT(source_add_nodes(work->source, name, &nodes, err), err, "%s", entry->place);
    TRY(doc_require(entry, "num", &count, err));
    TRY(doc_integer(count, 0, MOST_IDS, &nodes->count, err));
    nodes->count_origin = arena_printf(source_pool(work->source), "according to %s", count->place);
    return nodes->count_origin ? PERCH_OK : fail_memory(err, "a message");
}

static perch_status read_edges(const graphbolt *work, const doc_node *entry, perch_error *err)
{
    const char *names[3];
    found_type *edges;
    matrix index;
    TRY(triple_of(work, entry, names, err));
    TRY_AT(source_add_edges(work->source, names[0], names[1], names[2], &edges, err), err, "%s",
           entry->place);
    TRY(read_entry(work, entry, true, &index, err));
    edges->has_sources_in_a_row = true;
    return edges_set(work->source, edges, &index, err);
}

static perch_status read_feature(const graphbolt *work, const doc_node *entry, perch_error *err)
{
    enum { OF_NODES, OF_EDGES, OF_THE_GRAPH };
    static const char *const domains[] = {"node", "edge", "graph", NULL};
    const doc_node *node;
    int domain;
    found_array table = {0};
    TRY(doc_require(entry, "domain", &node, err));
    TRY(doc_choice(node, domains, &domain, err));
    TRY(doc_text_at(entry, "name", &table.name, err));
    if (domain == OF_THE_GRAPH) {
        log_warning(work->source->output.observer, "%s: '%s' is left out: it is of the whole graph",
                    entry->place, table.name);
        return PERCH_OK;
    }
    found_type *owner;
    TRY(owner_of(work, entry, domain == OF_EDGES, &owner, err));
    TRY(read_entry(work, entry, false, &table.values, err));
    table.name = domain == OF_NODES ? usual_name(table.name) : table.name;
    return arrays_add(source_pool(work->source), &owner->arrays, table, err);
}

typedef perch_status (*entry_reader)(const graphbolt *work, const doc_node *entry,
                                     perch_error *err);

static perch_status read_each(const graphbolt *work, const doc_node *map, const char *key,
                              entry_reader read, perch_error *err)
{
    const doc_node *list;
    TRY(list_at(map, key, &list, err));
    for (size_t i = 0; i < list->count; i++)
        TRY(read(work, &list->items[i], err));
    return PERCH_OK;
}

/* A task's three sets for one type. For nodes, `ends[0]` holds the ids. */
typedef struct type_sets {
    link_set sets[USUAL_SPLITS];
    bool any;
    bool has_labels;
} type_sets;

/* Older versions call the seeds seed_nodes or node_pairs. */
static bool names_seeds(const char *name)
{
    return same_text(name, "seeds") || same_text(name, "seed_nodes") ||
           same_text(name, "node_pairs");
}

static perch_status read_seeds(const graphbolt *work, const doc_node *entry, const doc_node *data,
                               matrix *out, perch_error *err)
{
    for (size_t i = 0; i < data->count; i++) {
        const char *name;
        TRY(text_or(&data->items[i], "name", "", &name, err));
        if (names_seeds(name))
            return read_entry(work, &data->items[i], false, out, err);
    }
    return fail(err, PERCH_EFORMAT, "%s: the set has no data named seeds", entry->place);
}

static perch_status read_beside_seeds(const graphbolt *work, const doc_node *item,
                                      const found_type *owner, link_set *set, perch_error *err)
{
    found_array rows = {0};
    TRY(text_or(item, "name", "", &rows.name, err));
    const bool are_labels = same_text(rows.name, LINK_LABELS);
    set->is_ranked |= same_text(rows.name, "indexes");
    if (names_seeds(rows.name) || same_text(rows.name, "indexes"))
        return PERCH_OK;
    if (!are_labels && !(owner->from && arrays_table(&owner->arrays, rows.name))) {
        log_warning(work->source->output.observer,
                    "%s: '%s' is left out: it is not seeds, labels or rows of an edge feature",
                    item->place, rows.name);
        return PERCH_OK;
    }
    TRY(read_entry(work, item, false, &rows.values, err));
    if (are_labels)
        set->labels = rows.values;
    return arrays_add(source_pool(work->source), &set->tables, rows, err);
}

static perch_status read_set(const graphbolt *work, const doc_node *entry, int split,
                             type_sets *all, perch_error *err)
{
    const doc_node *data;
    link_set set = {0};
    found_type *owner;
    TRY(list_at(entry, "data", &data, err));
    TRY(read_seeds(work, entry, data, &set.ends[0], err));
    TRY(owner_of(work, entry, set.ends[0].layout.width > 1, &owner, err));
    for (size_t i = 0; i < data->count; i++)
        TRY(read_beside_seeds(work, &data->items[i], owner, &set, err));
    size_t index = 0;
    while (work->source->types[index] != owner)
        index++;
    if (all[index].sets[split].ends[0].path)
        return fail(err, PERCH_EFORMAT, "%s: a second set of the same type", entry->place);
    all[index].sets[split] = set;
    all[index].any = true;
    all[index].has_labels |= set.labels.path != NULL;
    return PERCH_OK;
}

/* GraphBolt keeps labels beside each set's seeds, and perch in a table with a row per node. */
static perch_status gather_labels(const graphbolt *work, found_type *nodes, link_set *sets,
                                  perch_error *err)
{
    dataset_builder *output = &work->source->output;
    array_writer table = {0};
    for (link_set *set = sets; set < sets + USUAL_SPLITS; set++) {
        matrix *labels = &set->labels;
        if (!labels->path || labels->layout.width == 0)
            continue;
        if (!dtype_is_real(labels->layout.dtype))
            TRY(widen_rows(output, labels, PERCH_I64, err));
        if (!table.path)
            TRY(blank_rows(output, labels, nodes->count, FILL_MISSING, &table, err));
        if (labels->layout.rows != set->ends[0].layout.rows ||
            labels->layout.dtype != table.shape.dtype ||
            labels->layout.width != array_width(&table.shape))
            return fail(err, PERCH_EFORMAT,
                        "%s must have a row for each of %s, of the same kind as the other labels",
                        labels->path, set->ends[0].path);
        TRY(place_rows(output, labels, &set->ends[0], &table, err));
    }
    if (!table.path)
        return PERCH_OK;
    return arrays_add(source_pool(work->source), &nodes->arrays,
                      (found_array){"y", writer_matrix(&table), AS_LABELS}, err);
}

static perch_status add_node_sets(const graphbolt *work, found_type *nodes, link_set *sets,
                                  perch_error *err)
{
    for (int split = 0; split < USUAL_SPLITS; split++) {
        const found_array ids = {split_names[split], sets[split].ends[0], AS_SPLIT_IDS};
        if (ids.values.path)
            TRY(arrays_add(source_pool(work->source), &nodes->arrays, ids, err));
    }
    return arrays_table(&nodes->arrays, "y") ? PERCH_OK : gather_labels(work, nodes, sets, err);
}

static perch_status read_task(graphbolt *work, const doc_node *task, perch_error *err)
{
    static const char *const keys[USUAL_SPLITS] = {"train_set", "validation_set", "test_set"};
    import_source *source = work->source;
    type_sets *all = arena_alloc(source_pool(source), source->type_count, sizeof *all);
    if (!all)
        return fail_memory(err, "a task");
    for (int split = 0; split < USUAL_SPLITS; split++) {
        const doc_node *list;
        TRY(list_at(task, keys[split], &list, err));
        for (size_t i = 0; i < list->count; i++)
            TRY(read_set(work, &list->items[i], split, all, err));
    }
    for (size_t i = 0; i < source->type_count; i++) {
        found_type *type = source->types[i];
        work->has_link_labels |= type->from && all[i].has_labels;
        if (all[i].any && !type->from)
            TRY(add_node_sets(work, type, all[i].sets, err));
        else if (all[i].has_labels || (all[i].any && source_keeps_splits(source)))
            TRY(add_link_sets(source, type, all[i].sets, err));
    }
    return PERCH_OK;
}

/* A lone task is read even if its splits are not wanted, for its labels. */
static perch_status read_chosen_task(graphbolt *work, const doc_node *root, perch_error *err)
{
    const import_source *source = work->source;
    const char *wanted = source->split.kind == ASKED_BY_NAME ? source->options.split : NULL;
    const doc_node *tasks;
    TRY(list_at(root, "tasks", &tasks, err));
    name_hint hint = hint_for(wanted ? wanted : "");
    for (size_t i = 0; i < tasks->count; i++) {
        const char *name;
        TRY(text_or(&tasks->items[i], "name", "unnamed", &name, err));
        if (wanted ? same_text(name, wanted) : tasks->count == 1)
            return read_task(work, &tasks->items[i], err);
        hint_offer(&hint, name);
    }
    if (wanted)
        return fail(err, PERCH_EINVAL, "%s: there is no task '%s'; %s", root->place, wanted,
                    hint_text(&hint));
    if (tasks->count > 0 && source_keeps_splits(source))
        return fail(err, PERCH_EINVAL, "%s: there are several tasks; with --split, %s",
                    tasks->place, hint_text(&hint));
    return PERCH_OK;
}

static perch_status read_graphbolt(import_source *source, const char *metadata, perch_error *err)
{
    graphbolt work = {source, path_folder(source_pool(source), metadata)};
    if (!work.folder)
        return fail_memory(err, "a path");
    doc_node root;
    const doc_node *graph;
    TRY(document_read(source_pool(source), metadata, &root, err));
    if (doc_find(&root, "graph_topology"))
        return fail(
            err, PERCH_EUNSUPPORTED,
            "%s is GraphBolt's preprocessed output; import the folder that it was made from",
            metadata);
    TRY(doc_require(&root, "graph", &graph, err));
    TRY(read_each(&work, graph, "nodes", read_nodes, err));
    if (source->type_count == 0)
        return fail(err, PERCH_EFORMAT, "%s: the graph has no nodes", graph->place);
    TRY(read_each(&work, graph, "edges", read_edges, err));
    TRY(read_each(&work, graph, "feature_data", read_feature, err));
    TRY(read_each(&work, &root, "feature_data", read_feature, err));
    TRY(read_chosen_task(&work, &root, err));
    if (source->options.zero_label && !work.has_link_labels)
        return fail(err, PERCH_EINVAL, "--zero-label does not apply: no links of %s have labels",
                    metadata);
    return PERCH_OK;
}

static perch_status find_metadata(const import_source *source, const char *path, const char **found,
                                  perch_error *err)
{
    if (path_is_folder(path))
        TRY(source_join(source, path, "metadata.yaml", &path, err));
    if (same_text(basename(path), "metadata.yaml") && path_exists(path))
        *found = path;
    return PERCH_OK;
}

const format_reader graphbolt_reader = {"a GraphBolt folder", TAKES_ZERO_LABEL | TAKES_NAMED_SPLIT,
                                        find_metadata, read_graphbolt};
