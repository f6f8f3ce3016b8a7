#include "runtime/planning/edge_reads.h"

#include "runtime/sampler/kinds/kind.h"
#include "runtime/scheme/derive/stream.h"

typedef struct edge_visits {
    const scheme *sampling;
    size_t relation;
    int32_t fanout;
    estimate *out;
} edge_visits;

static perch_status share_out(void *context, const list_stretch *lists, perch_error *err)
{
    (void)err;
    const edge_visits *work = context;
    const scheme *sampling = work->sampling;
    const sampling_kind *kind = sampling->relations[work->relation].kind;
    const int64_t *offsets = sampling->dataset->edges[work->relation].offsets.view.data;
    const float *visits = estimate_lists(work->out, work->relation);
    float *reads = estimate_edges(work->out, table_owner(sampling->data, work->relation));
    const int64_t *ids = lists->ids.data;
    for (int64_t v = lists->begin; v < lists->end; v++) {
        const int64_t length = offsets[v + 1] - offsets[v];
        const float chance = kind->inclusion(length, work->fanout, sampling->job->replace);
        for (const int64_t *end = ids + length; ids < end; ids++)
            reads[*ids] += visits[v] * chance;
    }
    return PERCH_OK;
}

perch_status estimate_edge_reads(const scheme *sampling, estimate *out, perch_error *err)
{
    for (size_t i = 0; i < sampling->dataset->edge_type_count; i++) {
        edge_visits work = {sampling, i, .out = out};
        for (int32_t hop = sampling->fanout.hops; work.fanout == 0 && hop-- > 0;)
            work.fanout = fanout_of(sampling->fanout, i, hop);
        const stretch_walk walk = {&sampling->dataset->edges[i], .visit = share_out,
                                   .context = &work, .budget = out->values.budget};
        if (out->graph->relations[table_owner(sampling->data, i)].table_rows)
            TRY(walk_stretches(sampling, &walk, err));
    }
    return PERCH_OK;
}
