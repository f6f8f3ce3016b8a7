/* The kernels at their plainest. They define the results, and every other set is tested against
 * them. */
#include "kernels/draw.h"
#include "kernels/labels.h"
#include "kernels/reference/fold.h"

static void pick(const pick_job *job, int64_t *slots)
{
    for (int64_t i = 0; i < job->count; i++) {
        const list_span list = job->lists[i];
        const uint64_t stream = mix(job->stream, (uint64_t)job->nodes[i]);
        draw_positions(stream, list.length, job->fanout, job->replace, slots);
        for (int64_t left = draw_count(list.length, job->fanout, job->replace); left > 0; left--)
            *slots++ += list.first;
    }
}

static void pick_from_list(const weighted_job *job, int64_t index, int64_t *slots)
{
    const pick_job *picks = &job->picks;
    const list_span list = picks->lists[index];
    const uint64_t stream = mix(picks->stream, (uint64_t)picks->nodes[index]);
    const int64_t *totals = (const int64_t *)slot_address(job->totals, list.first);
    const int64_t start = list.first == job->starts[index] ? 0 : totals[-1];
    weight_span *taken = picks->replace ? NULL : job->taken;
    weight_span open = {start, totals[list.length - 1] - start};
    for (int64_t pick = 0; pick < picks->fanout; pick++) {
        const int64_t point = draw_weight(stream, pick, open, taken);
        int64_t at = 0;
        while (totals[at] <= point)
            at++;
        const int64_t before = at ? totals[at - 1] : start;
        if (taken)
            take_weight((weight_span){before, totals[at] - before}, pick, &open, taken);
        slots[pick] = list.first + at;
    }
}

static void pick_weighted(const weighted_job *job, int64_t *slots)
{
    const pick_job *picks = &job->picks;
    for (int64_t i = 0; i < picks->count; i++) {
        const list_span list = picks->lists[i];
        if (list.length > 0 && !draws_whole_list(list.length, picks->fanout, picks->replace))
            pick_from_list(job, i, slots);
        else
            for (int64_t k = 0; k < list.length; k++)
                slots[k] = list.first + k;
        slots += draw_count(list.length, picks->fanout, picks->replace);
    }
}

static void fetch(tiers from, const int64_t *slots, int64_t count, int64_t *out)
{
    for (int64_t i = 0; i < count; i++) {
        const char *entry = slot_address(from, slots[i]);
        int64_t value = entry ? 0 : slots[i];
        if (entry)
            memcpy(&value, entry, from.row_bytes);
        out[i] = value;
    }
}

static bool relabel(label_table *table, int64_t *ids, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        if (ids[i] < 0 || ids[i] >= table->id_limit)
            return false;
        const uint32_t *cell = label_cell(table, ids[i]);
        if (*cell < table->floor)
            label_append(table, ids[i]);
        ids[i] = *cell - table->floor;
    }
    return true;
}

static void gather(tiers from, const int64_t *slots, int64_t count, void *out)
{
    for (int64_t i = 0; i < count; i++) {
        const char *row = slot_address(from, slots[i]);
        if (row)
            memcpy((char *)out + (size_t)i * from.row_bytes, row, from.row_bytes);
    }
}

const kernels reference_kernels = {
    .name = "reference",
    .pick = pick,
    .pick_weighted = pick_weighted,
    .fetch = fetch,
    .relabel = relabel,
    .gather = gather,
    .fold = reference_fold,
    .scatter = reference_scatter,
};
