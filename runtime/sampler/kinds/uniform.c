/* Uniform sampling: up to `fanout` of a list's entries, each as likely as any other. */
#include "runtime/sampler/kinds/kind.h"

#include <math.h>

static bool always(const scheme *sampling, const sampled_relation *edges)
{
    (void)sampling, (void)edges;
    return true;
}

int64_t count_by_fanout(const pick_job *picks, int64_t *counts)
{
    int64_t total = 0;
    for (int64_t i = 0; i < picks->count; i++)
        total += counts[i] = draw_count(picks->lists[i].length, picks->fanout, picks->replace);
    return total;
}

perch_status pick_uniformly(const draw_tools *with, const frontier_chunk *work, int64_t *slots,
                            perch_error *err)
{
    (void)err;
    with->sampling->data->compute->pick(&work->picks, slots);
    return PERCH_OK;
}

float uniform_inclusion(int64_t length, int32_t fanout, bool replace)
{
    if (fanout < 0)
        return 1;
    if (replace)
        return 1 - powf(1 - 1 / (float)length, (float)fanout);
    return fminf(1, (float)fanout / (float)length);
}

const sampling_kind uniform_kind = {
    .applies = always,
    .count = count_by_fanout,
    .pick = pick_uniformly,
    .inclusion = uniform_inclusion,
};
