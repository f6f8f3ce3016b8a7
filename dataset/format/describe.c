/* What `perch info` reports. */
#include "dataset/format/dataset.h"

#include "base/mix.h"
#include "dataset/format/parts.h"

#include <inttypes.h>
#include <xxhash.h>

static uint64_t hash_array(uint64_t hash, const stored_array *array, size_t parts)
{
    const stored_array *files = array->slices ? array->slices : array;
    for (size_t i = 0; i < (array->slices ? parts : 1); i++)
        hash = mix(hash, files[i].checksum);
    if (array->in_nanoseconds)
        hash = mix(hash, 1);
    return XXH3_64bits_withSeed(array->name, strlen(array->name), hash);
}

uint64_t dataset_fingerprint(const perch_dataset *dataset)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < dataset->node_type_count; i++)
        hash = mix(hash, (uint64_t)dataset->nodes[i].count);
    for (size_t i = 0; i < dataset->edge_type_count; i++)
        hash = mix(mix(mix(hash, dataset->edges[i].from), dataset->edges[i].to),
                   (uint64_t)dataset->edges[i].reverse_of);
    for (array_cursor at = {dataset}; next_array(&at);)
        hash = hash_array(hash, at.array, dataset->part_count);
    return hash;
}

static json_t *describe_table(const char *type, const stored_array *table)
{
    const perch_array *view = &table->view;
    json_t *shape = json_pack("[I]", (json_int_t)view->shape[0]);
    if (view->ndim == 2)
        json_push(&shape, json_integer(view->shape[1]));
    return json_pack("{ss ss so sI ss*}", "type", type, "dtype", dtype_names[view->dtype], "shape",
                     shape, "bytes", (json_int_t)array_bytes(view), "unit",
                     table->in_nanoseconds ? "ns" : NULL);
}

static void put_labelled(json_t **object, arena *labels, const char *type, const char *name,
                         json_t *value)
{
    json_put(object, type ? arena_printf(labels, "%s/%s", type, name) : name, value);
}

/* Puts every type's tables and splits under their labels. */
static void describe_arrays(const perch_dataset *dataset, json_t **tables, json_t **splits)
{
    arena labels = {0};
    for (size_t i = 0; i < dataset_owner_count(dataset); i++) {
        const array_owner owner = dataset_owner_at(dataset, i);
        const char *prefix = owner.is_edges || dataset->node_type_count > 1 ? owner.name : NULL;
        for (size_t k = 0; k < owner.tables->count; k++)
            put_labelled(tables, &labels, prefix, owner.tables->items[k].name,
                         describe_table(owner.name, &owner.tables->items[k]));
        for (size_t k = 0; k < owner.splits->count; k++)
            put_labelled(splits, &labels, prefix, owner.splits->items[k].name,
                         json_integer(owner.splits->items[k].view.shape[0]));
    }
    arena_free(&labels);
}

static json_t *describe_nodes(const perch_dataset *dataset, json_int_t *total)
{
    json_t *types = json_array();
    for (size_t i = 0; i < dataset->node_type_count; i++) {
        const node_type *nodes = &dataset->nodes[i];
        *total += nodes->count;
        const stored_array *classes = array_named(&nodes->classes, NAME_STARTS);
        const char *kind = array_named(&nodes->originals, NAME_TEXT) ? "text" : "integers";
        json_push(&types, json_pack("{ss sI ss? sI}", "type", nodes->name, "count",
                                    (json_int_t)nodes->count, "original_ids",
                                    nodes->originals.count ? kind : NULL, "named_classes",
                                    (json_int_t)(classes ? classes->view.shape[0] : 0)));
    }
    return types;
}

static json_t *describe_edges(const perch_dataset *dataset, json_int_t *total)
{
    json_t *types = json_array();
    for (size_t i = 0; i < dataset->edge_type_count; i++) {
        const edge_type *edges = &dataset->edges[i];
        const char *original =
            edges->reverse_of == NOT_A_REVERSE ? NULL : dataset->edges[edges->reverse_of].name;
        *total += edges->count;
        json_push(&types,
                  json_pack("{ss ss ss sI sI sI sI ss? sI}", "type", edges->name, "from",
                            dataset->nodes[edges->from].name, "to", dataset->nodes[edges->to].name,
                            "count", (json_int_t)edges->count, "id_count",
                            (json_int_t)edges->id_count, "withheld",
                            (json_int_t)edges->withheld_count, "added_reverses",
                            (json_int_t)(edges->count - (original ? 0 : listed_id_count(edges))),
                            "reverse_of", original, "max_degree", (json_int_t)edges->max_degree));
    }
    return types;
}

static json_t *describe_parts(const perch_dataset *dataset)
{
    json_t *parts = json_array();
    for (size_t part = 0; part < dataset->part_count; part++) {
        json_int_t bytes = 0;
        for (array_cursor at = {dataset}; next_array(&at);)
            if (at.array->slices)
                bytes += (json_int_t)array_bytes(&at.array->slices[part].view);
        json_push(&parts, json_pack("{sI sI sI sb}", "edges", (json_int_t)part_edges(dataset, part),
                                    "halo", (json_int_t)part_halo(dataset, part), "bytes", bytes,
                                    "present", part_is_present(dataset, part)));
    }
    return parts;
}

perch_status perch_dataset_describe(const perch_dataset *dataset, char **json, perch_error *err)
{
    REQUIRE(dataset, err);
    REQUIRE(json, err);
    json_t *tables = json_object();
    json_t *splits = json_object();
    describe_arrays(dataset, &tables, &splits);
    json_int_t nodes = 0;
    json_int_t edges = 0;
    json_t *node_types = describe_nodes(dataset, &nodes);
    json_t *edge_types = describe_edges(dataset, &edges);
    json_int_t bytes = 0;
    for (array_cursor at = {dataset}; next_array(&at);)
        bytes += (json_int_t)array_bytes(&at.array->view);

    json_t *report = json_pack("{sI sI so so so so sI}", "nodes", nodes, "edges", edges, "tables",
                               tables, "splits", splits, "node_types", node_types, "edge_types",
                               edge_types, "bytes", bytes);
    if (dataset->part_count > 1)
        json_put(&report, "parts", describe_parts(dataset));
    if (dataset->path) {
        json_put(&report, "path", json_text(dataset->path));
        json_put(&report, "version", json_integer(DATASET_VERSION));
        json_put(&report, "fingerprint", json_sprintf("%016" PRIx64, dataset_fingerprint(dataset)));
    }
    return json_finish(report, json, err);
}
