#include "runtime/planning/edge_reads.h"

#include "base/checked.h"
#include "runtime/sampler/kinds/kind.h"
#include "runtime/scheme/derive/stream.h"

static perch_status share_out_visits(const scheme *sampling, size_t relation, list_stretch *lists,
                                     estimate *out, perch_error *err)
{
    const edge_type *edges = &sampling->dataset->edges[relation];
    const int64_t *offsets = edges->offsets.view.data;
    const int64_t nodes = edges->offsets.view.shape[0] - 1;
    const float *visits = estimate_lists(out, relation);
    float *reads = estimate_edges(out, table_owner(sampling->data, relation));
    int32_t fanout = 0;
    for (int32_t hop = sampling->fanout.hops; fanout == 0 && hop-- > 0;)
        fanout = fanout_of(sampling->fanout, relation, hop);
    for (lists->begin = 0; lists->begin < nodes; lists->begin = lists->end) {
        lists->end = stretch_end(edges, lists->begin);
        TRY(stretch_read(lists, sampling->dataset, edges, err));
        const int64_t *ids = lists->ids.data;
        for (int64_t v = lists->begin; v < lists->end; v++) {
            const int64_t length = offsets[v + 1] - offsets[v];
            const float chance = sampling->relations[relation].kind->inclusion(
                length, fanout, sampling->job->replace);
            for (const int64_t *end = ids + length; ids < end; ids++)
                reads[*ids] += visits[v] * chance;
        }
    }
    return PERCH_OK;
}

perch_status estimate_edge_reads(const scheme *sampling, estimate *out, perch_error *err)
{
    list_stretch lists = {.sources.budget = out->values.budget, .ids.budget = out->values.budget};
    perch_status status = PERCH_OK;
    for (size_t i = 0; status == PERCH_OK && i < sampling->dataset->edge_type_count; i++)
        if (out->graph->relations[table_owner(sampling->data, i)].table_rows)
            status = share_out_visits(sampling, i, &lists, out, err);
    stretch_free(&lists);
    return status;
}
