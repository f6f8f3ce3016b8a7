/* Working out what each of a plain graph's arrays is, from its name and its length. */
#include "base/checked.h"
#include "base/names.h"
#include "base/observer.h"
#include "dataset/import/arrays/arrays.h"
#include "dataset/import/text/cells.h"

#include <inttypes.h>
#include <strings.h>

const char *usual_name(const char *name)
{
    static const char *const aliases[][2] = {
        {"x", "x"},
        {"node_feat", "x"},
        {"features", "x"},
        {"feat", "x"},
        {"y", "y"},
        {"node_label", "y"},
        {"labels", "y"},
        {"label", "y"},
        {"edges", "edge_index"},
        {"edge_idx", "edge_index"},
        {"edge_feat", "edge_attr"},
        {"num_nodes_list", "num_nodes"},
        {"num_node_list", "num_nodes"},
        {"num_edges_list", "num_edges"},
        {"num_edge_list", "num_edges"},
    };
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (strcasecmp(name, aliases[i][0]) == 0)
            return aliases[i][1];
    return name;
}

/* The usual splits go by many names: val_mask, idx_train, Test_Indices, or just train. */
const char *perch_usual_split(const char *name, bool *is_mask)
{
    static const char *const masks[] = {"mask", "masks", NULL};
    static const char *const lists[] = {"idx", "index", "indices", "ids", NULL};
    if (!name)
        return NULL;
    const size_t head = strcspn(name, "_");
    const cell words[2] = {{name, (uint32_t)head}, cell_of(name + head + (name[head] == '_'))};
    for (int i = 0; i < 2; i++) {
        const split_code code = split_called(words[i].text, words[i].length);
        const bool says_mask = cell_is_any(&words[!i], masks);
        if (code == SPLIT_NONE || !(says_mask || !name[head] || cell_is_any(&words[!i], lists)))
            continue;
        if (is_mask)
            *is_mask = says_mask;
        return split_names[code];
    }
    return NULL;
}

/* A bare name such as "test" may well be a table's, so there the values decide too. */
static bool recognise_split(found_array *array)
{
    bool is_mask;
    const char *split = perch_usual_split(array->name, &is_mask);
    const npy_header *shape = &array->values.layout;
    if (!split || (!strchr(array->name, '_') && (shape->width != 1 || dtype_is_real(shape->dtype))))
        return false;
    array->name = split;
    array->use = is_mask ? AS_SPLIT_MASK : AS_SPLIT_IDS;
    return true;
}

perch_status classify_array(arena *pool, found_array *array, perch_error *err)
{
    if (recognise_split(array))
        return PERCH_OK;
    const char *name = array->name = usual_name(array->name);
    const bool is_mask = ends_with(name, "_mask") && !starts_with(name, "edge_");
    if (!is_mask && !ends_with(name, "_idx"))
        return PERCH_OK;
    array->use = is_mask ? AS_SPLIT_MASK : AS_SPLIT_IDS;
    array->name = arena_printf(pool, "%.*s", (int)(strrchr(name, '_') - name), name);
    return array->name ? PERCH_OK : fail_memory(err, "a name");
}

perch_status raise_to_largest(const matrix *ids, int end, const perch_observer *observer,
                              int64_t *largest, perch_error *err)
{
    enum { ROWS = 2048 };
    int64_t chunk[2 * ROWS];
    for (int64_t first = 0; first < ids->layout.rows; first += ROWS) {
        const int64_t rows = MIN(ROWS, ids->layout.rows - first);
        TRY(matrix_read_integers(ids, first, rows, chunk, err));
        for (int64_t i = end == DESTINATIONS; i < 2 * rows; i += end == BOTH_ENDS ? 1 : 2)
            *largest = MAX(*largest, chunk[i]);
        TRY(report_progress(observer, "counting nodes", first + rows, ids->layout.rows, err));
    }
    return PERCH_OK;
}

static perch_status count_by_ids(const found_type *edges, const perch_observer *observer,
                                 found_type *nodes, perch_error *err)
{
    /* Beyond this, the ids are labels rather than rows, and their offsets alone could fill a disk.
     */
    const int64_t plausible = 1000 * edges->count + 10000000;
    int64_t largest = -1;
    TRY(raise_to_largest(&edges->pairs, BOTH_ENDS, observer, &largest, err));
    if (largest >= plausible)
        return fail(err, PERCH_ERANGE,
                    "%s: the largest id is %" PRId64 " in only %" PRId64
                    " edges; import it with --edges to have the ids numbered, or give the number "
                    "of nodes with --nodes",
                    edges->pairs.path, largest, edges->count);
    nodes->count = largest + 1;
    nodes->count_origin = "by the largest id of an edge (--nodes gives another number)";
    return PERCH_OK;
}

/* The array whose rows are most surely the nodes. */
static const matrix *per_node_array(const array_set *arrays, const found_type *edges)
{
    const matrix *found = arrays_table(arrays, arrays_table(arrays, "x") ? "x" : "y");
    for (size_t i = 0; !found && i < arrays->count; i++) {
        const found_array *array = &arrays->items[i];
        const bool per_edge = starts_with(array->name, "edge_") ||
                              (edges && array->values.layout.rows == edges->count);
        if (array->use == AS_SPLIT_MASK || (array->use == AS_TABLE && !per_edge) ||
            (array->values.layout.dtype == PERCH_BOOL && array->use == AS_SPLIT_IDS))
            found = &array->values;
    }
    return found;
}

static perch_status count_nodes(const import_source *source, const matrix *stated,
                                const matrix *table, const found_type *edges, found_type *nodes,
                                perch_error *err)
{
    if (source->options.nodes) {
        nodes->count = source->options.nodes;
        nodes->count_origin = "according to --nodes";
    } else if (stated || table) {
        if (stated)
            TRY(read_count(stated, &nodes->count, err));
        else
            nodes->count = table->layout.rows;
        nodes->count_origin =
            arena_printf(source_pool(source), "according to %s", (stated ? stated : table)->path);
    } else if (edges) {
        TRY(count_by_ids(edges, source->output.observer, nodes, err));
    }
    if (nodes->count <= 0)
        return fail(err, PERCH_EFORMAT,
                    "%s has no nodes: no table has rows, and there are no edges",
                    source->options.source);
    return nodes->count_origin ? PERCH_OK : fail_memory(err, "a message");
}

/* Puts edge_index and the counts in `structure`, and the tables and splits in `rest`. */
static perch_status sort_out(const import_source *source, const array_set *found,
                             array_set *structure, array_set *rest, perch_error *err)
{
    for (size_t i = 0; i < found->count; i++) {
        found_array array = found->items[i];
        TRY(classify_array(source_pool(source), &array, err));
        if (same_text(array.name, "edge_index") || same_text(array.name, "num_nodes") ||
            same_text(array.name, "num_edges"))
            TRY(arrays_add(source_pool(source), structure, array, err));
        else if (array.values.layout.ndim == 0 && is_table(array.use))
            log_warning(source->output.observer, "%s is left out: it is a single number",
                        array.values.path);
        else
            TRY(arrays_add(source_pool(source), rest, array, err));
    }
    return PERCH_OK;
}

static bool is_per_edge(const found_array *array, const found_type *nodes, const found_type *edges)
{
    const char *name = array->name;
    const int64_t rows = array->values.layout.rows;
    if (!is_table(array->use) || same_text(name, "x") || same_text(name, "y") ||
        starts_with(name, "node_"))
        return false;
    return starts_with(name, "edge_") || (edges && rows != nodes->count && rows == edges->count);
}

static perch_status add_edges(import_source *source, const array_set *structure, found_type **out,
                              perch_error *err)
{
    const matrix *index = arrays_table(structure, "edge_index");
    const matrix *stated = arrays_table(structure, "num_edges");
    *out = NULL;
    if (!index) {
        log_info(source->output.observer, "there is no edge_index, so the dataset has tables only");
        return PERCH_OK;
    }
    TRY(source_add_edges(source, PLAIN_NODE_TYPE, PLAIN_EDGE_TYPE, PLAIN_NODE_TYPE, out, err));
    TRY(edges_set(source, *out, index, err));
    return stated ? check_edge_count(*out, stated, err) : PERCH_OK;
}

perch_status add_plain_graph(import_source *source, const array_set *found, perch_error *err)
{
    array_set structure = {0};
    array_set rest = {0};
    found_type *nodes;
    found_type *edges;
    TRY(sort_out(source, found, &structure, &rest, err));
    TRY(source_add_nodes(source, PLAIN_NODE_TYPE, &nodes, err));
    TRY(add_edges(source, &structure, &edges, err));
    TRY(count_nodes(source, arrays_table(&structure, "num_nodes"), per_node_array(&rest, edges),
                    edges, nodes, err));
    for (size_t i = 0; i < rest.count; i++) {
        found_type *owner = is_per_edge(&rest.items[i], nodes, edges) ? edges : nodes;
        if (!owner)
            return fail(err, PERCH_EFORMAT, "%s has a row per edge, but there is no edge_index",
                        rest.items[i].values.path);
        TRY(arrays_add(source_pool(source), &owner->arrays, rest.items[i], err));
    }
    return PERCH_OK;
}
