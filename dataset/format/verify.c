/* `perch verify`: every checksum, then every id. */
#include "base/options.h"
#include "dataset/format/check.h"
#include "dataset/format/integrity.h"
#include "dataset/format/parts.h"
#include "dataset/format/walk.h"

#include <perch/tools.h>

#include <inttypes.h>

static perch_status verify_lists(const perch_dataset *dataset, const edge_type *edges,
                                 perch_error *err)
{
    int64_t max_degree;
    TRY(check_offsets(edges, &max_degree, err));
    if (max_degree != edges->max_degree)
        return fail(err, PERCH_EFORMAT,
                    "%s: the longest list has %" PRId64 " entries, but the manifest says %" PRId64,
                    edges->offsets.path, max_degree, edges->max_degree);
    if (edges->sources.slices)
        return PERCH_OK;
    TRY(check_id_range(&edges->sources, dataset->nodes[edges->from].count, err));
    return edges->ids.name ? check_id_range(&edges->ids, edges->id_count, err) : PERCH_OK;
}

perch_status verify_common_ids(const perch_dataset *dataset, perch_error *err)
{
    for (size_t i = 0; i < dataset->edge_type_count; i++) {
        TRY(verify_lists(dataset, &dataset->edges[i], err));
        TRY(walk_withheld(&(list_walk){.dataset = dataset, .edges = &dataset->edges[i]}, NULL, NULL,
                          err));
    }
    for (size_t i = 0; i < dataset->node_type_count; i++) {
        TRY(check_names(&dataset->nodes[i].originals, err));
        TRY(check_names(&dataset->nodes[i].classes, err));
    }
    for (size_t i = 0; i < dataset_owner_count(dataset); i++) {
        const array_owner owner = dataset_owner_at(dataset, i);
        for (size_t k = 0; k < owner.splits->count; k++)
            TRY(check_id_range(&owner.splits->items[k], owner.rows, err));
    }
    return dataset->part_count > 1 ? check_ownership(dataset, err) : PERCH_OK;
}

perch_status verify_part(const perch_dataset *dataset, size_t part, const perch_observer *observer,
                         perch_error *err)
{
    for (array_cursor at = {dataset}; next_array(&at);) {
        if (!at.array->slices)
            continue;
        stored_array slice CLEANUP(array_unmap) = at.array->slices[part];
        TRY(array_open(&slice, err));
        TRY(array_verify(&slice, observer, err));
    }
    return check_part(dataset, part, observer, err);
}

perch_status perch_verify(const char *dataset, const perch_observer *observer, char **json,
                          perch_error *err)
{
    REQUIRE(json, err);
    perch_observer watcher;
    perch_dataset *opened CLEANUP(dataset_drop) = NULL;
    TRY(OPTIONS_COPY(&watcher, observer, err));
    TRY(perch_dataset_open(dataset, &opened, err));
    TRY(check_whole_files(opened, &watcher, err));
    TRY(verify_common_ids(opened, err));
    for (size_t part = 0; opened->part_count > 1 && part < opened->part_count; part++)
        if (part_is_present(opened, part))
            TRY(verify_part(opened, part, &watcher, err));
    TRY(confirm_whole_files(opened, err));
    return perch_dataset_describe(opened, json, err);
}
