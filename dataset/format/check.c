#include "dataset/format/check.h"

#include "base/checked.h"
#include "dataset/format/integrity.h"
#include "dataset/format/walk.h"

#include <inttypes.h>

perch_status check_whole_files(const perch_dataset *dataset, const perch_observer *observer,
                               perch_error *err)
{
    for (array_cursor at = {dataset}; next_array(&at);)
        if (!at.array->slices)
            TRY(array_verify(at.array, observer, err));
    return PERCH_OK;
}

perch_status confirm_whole_files(const perch_dataset *dataset, perch_error *err)
{
    for (array_cursor at = {dataset}; next_array(&at);)
        TRY(array_confirm(at.array, err));
    return PERCH_OK;
}

perch_status check_offsets(const edge_type *edges, int64_t *max_degree, perch_error *err)
{
    const int64_t *offsets = edges->offsets.view.data;
    const int64_t nodes = edges->offsets.view.shape[0] - 1;
    if (offsets[0] != 0 || offsets[nodes] != edges->count)
        return fail(err, PERCH_EFORMAT,
                    "%s: the offsets run from %" PRId64 " to %" PRId64 ", not from 0 to %" PRId64,
                    edges->offsets.path, offsets[0], offsets[nodes], edges->count);
    *max_degree = 0;
    for (int64_t v = 0; v < nodes; v++) {
        if (offsets[v + 1] < offsets[v])
            return fail(err, PERCH_EFORMAT, "%s: node %" PRId64 "'s list ends before it starts",
                        edges->offsets.path, v);
        *max_degree = MAX(*max_degree, offsets[v + 1] - offsets[v]);
    }
    return PERCH_OK;
}

perch_status check_id_range(const stored_array *ids, int64_t limit, perch_error *err)
{
    TRY(array_check(ids, NULL, err));
    row_reader reader CLEANUP(rows_close) = ids_below(ids, limit);
    while (rows_remain(&reader))
        TRY(rows_take(&reader, INT64_MAX, &(row_run){0}, err));
    return PERCH_OK;
}

perch_status refuse_damaged_lists(const edge_type *relation, bool edge_id, perch_error *err)
{
    return fail(err, PERCH_EFORMAT, "%s: damaged: %s that does not exist",
                edge_id ? relation->ids.path : relation->sources.path,
                edge_id ? "it names an edge" : "a list names a node");
}

perch_status refuse_changed_offsets(perch_error *err)
{
    return fail(err, PERCH_EFORMAT, "the offsets of an edge type changed while they were read");
}
