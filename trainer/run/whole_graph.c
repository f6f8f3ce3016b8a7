#include "trainer/run/whole_graph.h"

#include "base/number.h"
#include "trainer/run/budget.h"
#include "trainer/run/whole_job.h"
#include "trainer/tasks/nodes.h"

#include <perch/loader.h>

static perch_status open_graph(trainer *self, perch_graph_options options, perch_error *err)
{
    TRY(perch_graph_open(self->runtime, &options, &self->whole, err));
    for (size_t type = 0; type < self->graph.type_count; type++)
        TRY(perch_graph_nodes(self->whole, self->graph.types[type].name, &self->types[type].nodes,
                              err));
    return PERCH_OK;
}

/* What budget.host has left once the job's loader has its buffers; -1 if they do not fit. */
static perch_status find_room_beside_loader(trainer *self, int64_t *out, perch_error *err)
{
    const perch_loader_options idle = {.size = sizeof idle, .on_request = true};
    perch_loader *loader = NULL;
    perch_runtime_info now = {sizeof now};
    perch_status status = perch_loader_open(self->runtime, &idle, &loader, err);
    if (status == PERCH_OK)
        status = perch_runtime_get_info(self->runtime, &now, err);
    *out = status == PERCH_OK ? (int64_t)now.host_budget_left : -1;
    perch_loader_close(loader);
    return status == PERCH_EBUDGET ? PERCH_OK : status;
}

/* An evaluation allocates only when it comes, which is after an epoch of work. */
static perch_status open_for_evaluation(trainer *self, perch_graph_options options,
                                        perch_error *err)
{
    enum { BUFFERS_PER_SLOT = 4 };
    mode_cost cost;
    int64_t left;
    TRY(open_graph(self, options, err));
    TRY(cost_of(self, MINIBATCH, self->ranks.count, false, &cost, err));
    TRY(find_room_beside_loader(self, &left, err));
    const int32_t slots = MIN(options.prefetch + 1, self->ranks.count - 1);
    const uint64_t needed = cost.tape_bytes + cost.work_bytes +
                            (uint64_t)(1 + BUFFERS_PER_SLOT * slots) * buffer_footprint(1);
    int64_t shortfall = (int64_t)needed - left;
    TRY(group_max(&self->ranks, &shortfall, 1, err));
    if (shortfall > 0)
        return fail(err, PERCH_EBUDGET,
                    "beside the graph's lists, budget.host has no room for both the loader's "
                    "buffers and %s more",
                    bytes_text(needed).text);
    return PERCH_OK;
}

perch_status whole_graph_open(trainer *self, perch_error *err)
{
    perch_graph_options options =
        whole_graph_options(&self->settings, self->settings.mode, self->runtime);
    if (!trains_whole(&self->settings)) {
        if (self->graph.exact && (!reads_in_place(&self->settings) || self->settings.batch_norm))
            TRY_AT(open_for_evaluation(self, options, err), err,
                   "exact evaluation, which train.evaluation=sampled would spare");
        return PERCH_OK;
    }
    /* The runtime's own count has the files that it maps, which these modes do not keep resident.
     */
    options.is_counted = true;
    TRY(check_budget(self, &options.chunk_bytes, err));
    TRY(open_graph(self, options, err));
    return count_roots(self, err);
}

perch_status whole_graph_report(const trainer *self, json_t **out, perch_error *err)
{
    char *text;
    TRY(perch_graph_report(self->whole, &text, err));
    return json_adopt(text, out, err);
}
