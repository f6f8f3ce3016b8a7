#include "trainer/whole.h"

#include "base/number.h"
#include "trainer/classes.h"
#include "trainer/fit.h"
#include "trainer/forecast.h"

#include <perch/loader.h>

bool needs_whole_graph(const trainer *self)
{
    const train_settings *settings = &self->settings;
    return trains_whole(settings) ||
           (self->graph.exact &&
            (has_self_loops(settings) || settings->batch_norm || settings->normalise_inputs));
}

perch_graph_options whole_options(const train_settings *settings, train_mode mode,
                                  const perch_runtime *runtime)
{
    static const perch_division divisions[] = {[MINIBATCH] = PERCH_BY_NODES,
                                               [FULL] = PERCH_WHOLE,
                                               [SAR] = PERCH_BY_NODES,
                                               [TENSOR] = PERCH_BY_COLUMNS};
    const bool on_gpu = settings->wants_gpu && divisions[mode] != PERCH_BY_NODES;
    return (perch_graph_options){
        .size = sizeof(perch_graph_options),
        .division = divisions[mode],
        .self_loops = has_self_loops(settings),
        .prefetch = divisions[mode] == PERCH_BY_NODES ? (int32_t)settings->prefetch : 0,
        .device = on_gpu ? perch_runtime_device_at(runtime, 0) : NULL};
}

perch_status count_repeats(const trainer *self, const perch_array *nodes, buffer *out,
                           perch_error *err)
{
    const perch_array *own = &self->types[self->graph.root_type].nodes;
    const int64_t *ids = own->data;
    const size_t bytes = (size_t)(own->shape[0] + 1) * sizeof(uint32_t);
    TRY(buffer_reserve(out, bytes, "a split", err));
    uint32_t *repeats = memset(out->data, 0, bytes);
    for (int64_t i = 0; i < nodes->shape[0]; i++) {
        const int64_t node = nodes->data ? ((const int64_t *)nodes->data)[i] : i;
        int64_t low = 0;
        for (int64_t high = own->shape[0]; low < high;) {
            const int64_t middle = low + (high - low) / 2;
            if (ids[middle] < node)
                low = middle + 1;
            else
                high = middle;
        }
        repeats[low] += low < own->shape[0] && ids[low] == node;
    }
    return PERCH_OK;
}

static perch_status find_training_roots(trainer *self, perch_error *err)
{
    whole_graph *whole = &self->whole;
    perch_array roots;
    TRY(find_roots(self, &roots, err));
    whole->roots = roots.shape[0];
    for (int64_t i = 0; i < whole->roots; i++)
        whole->labelled_roots +=
            class_of(self, roots.data ? ((const int64_t *)roots.data)[i] : i) != NO_LABEL;
    return count_repeats(self, &roots, &whole->root_repeats, err);
}

static perch_status open_graph(trainer *self, perch_graph_options options, perch_error *err)
{
    TRY(perch_graph_open(self->runtime, &options, &self->whole.graph, err));
    for (size_t type = 0; type < self->graph.type_count; type++)
        TRY(perch_graph_nodes(self->whole.graph, self->graph.types[type].name,
                              &self->types[type].nodes, err));
    return PERCH_OK;
}

/* What budget.host has left once the job's loader has its buffers; -1 if they do not fit. */
static perch_status find_room_beside_loader(trainer *self, int64_t *out, perch_error *err)
{
    const perch_loader_options idle = {.size = sizeof idle, .on_request = true};
    perch_loader *loader = NULL;
    json_t *report = NULL;
    perch_status status = perch_loader_open(self->runtime, &idle, &loader, err);
    if (status == PERCH_OK)
        status = whole_report(self, &report, err);
    *out = report ? json_integer_at(report, "budget_left") : -1;
    json_decref(report);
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
    TRY(cost_of(self, MINIBATCH, self->peers.count, false, &cost, err));
    TRY(find_room_beside_loader(self, &left, err));
    const int32_t slots = MIN(options.prefetch + 1, self->peers.count - 1);
    const uint64_t needed = cost.tape_bytes + cost.work_bytes +
                            (uint64_t)(1 + BUFFERS_PER_SLOT * slots) * buffer_footprint(1);
    int64_t shortfall = (int64_t)needed - left;
    TRY(peers_reduce(&self->peers, &shortfall, 1, PERCH_I64, PERCH_COMBINE_MAX, err));
    if (shortfall > 0)
        return fail(err, PERCH_EBUDGET,
                    "beside the graph's lists, budget.host has no room for both the loader's "
                    "buffers and %s more",
                    bytes_text(needed).text);
    return PERCH_OK;
}

perch_status whole_open(trainer *self, perch_error *err)
{
    perch_graph_options options =
        whole_options(&self->settings, self->settings.mode, self->runtime);
    if (!trains_whole(&self->settings)) {
        TRY_AT(open_for_evaluation(self, options, err), err,
               "exact evaluation, which train.evaluation=sampled would spare");
        return PERCH_OK;
    }
    /* The runtime's own count has the files that it maps, which these modes do not keep resident.
     */
    options.is_counted = true;
    TRY(check_fit(self, &options.chunk_bytes, err));
    TRY(open_graph(self, options, err));
    return find_training_roots(self, err);
}

void whole_close(whole_graph *whole)
{
    perch_graph_close(whole->graph);
    buffer_free(&whole->root_repeats);
}

perch_status whole_report(const trainer *self, json_t **out, perch_error *err)
{
    char *text;
    TRY(perch_graph_report(self->whole.graph, &text, err));
    return json_adopt(text, out, err);
}
