#include "runtime/fullgraph/lists.h"

#include "base/checked.h"

enum { LISTS_PER_TASK = 4096 };
static const char *const WHAT = "the graph's lists";

perch_status fold_array_reserve(fold_array *array, uint64_t count, size_t item_bytes,
                                ledger *budget, perch_error *err)
{
    array->host.budget = budget;
    array->bytes = size_mul(count, item_bytes);
    return buffer_reserve(&array->host, MAX(array->bytes, 1), WHAT, err);
}

void fold_array_free(fold_array *array)
{
    unpin(&array->held);
    buffer_free(&array->on_gpu);
    buffer_free(&array->host);
    *array = (fold_array){0};
}

perch_status lists_reserve(list_set *out, list_room room, perch_error *err)
{
    const uint64_t lists = (uint64_t)room.lists;
    const uint64_t entries = (uint64_t)room.entries;
    out->count = room.lists;
    TRY(fold_array_reserve(&out->offsets, lists + 1, sizeof(int64_t), room.budget, err));
    TRY(fold_array_reserve(&out->targets, room.has_targets ? lists : 0, sizeof(uint32_t),
                           room.budget, err));
    TRY(fold_array_reserve(&out->entries, entries, sizeof(uint32_t), room.budget, err));
    return fold_array_reserve(&out->weights, room.has_weights ? entries : 0, sizeof(float),
                              room.budget, err);
}

void lists_free(list_set *lists)
{
    fold_array_free(&lists->offsets);
    fold_array_free(&lists->targets);
    fold_array_free(&lists->entries);
    fold_array_free(&lists->weights);
    lists->count = 0;
}

list_arrays arrays_of(const list_set *lists)
{
    return (list_arrays){lists->offsets.host.data, lists->entries.host.data,
                         lists->targets.bytes ? lists->targets.host.data : NULL,
                         lists->weights.bytes ? lists->weights.host.data : NULL};
}

typedef struct move {
    list_arrays from;
    list_arrays to;
    int64_t count;
} move;

static perch_status move_lists(void *context, size_t task, size_t worker, perch_error *err)
{
    (void)worker, (void)err;
    const move *job = context;
    const int64_t end = MIN(((int64_t)task + 1) * LISTS_PER_TASK, job->count);
    for (int64_t i = (int64_t)task * LISTS_PER_TASK; i < end; i++) {
        const int64_t start = job->from.offsets[job->to.targets[i]];
        const size_t length = (size_t)(job->to.offsets[i + 1] - job->to.offsets[i]);
        memcpy(job->to.entries + job->to.offsets[i], job->from.entries + start,
               length * sizeof(uint32_t));
        if (job->from.weights)
            memcpy(job->to.weights + job->to.offsets[i], job->from.weights + start,
                   length * sizeof(float));
    }
    return PERCH_OK;
}

perch_status lists_reorder(list_set *lists, const uint32_t *order, workers *pool, perch_error *err)
{
    list_set old CLEANUP(lists_free) = *lists;
    const list_arrays from = arrays_of(&old);
    *lists = (list_set){0};
    const list_room room = {old.count, lists_entry_count(&old), true, from.weights,
                            old.offsets.host.budget};
    TRY(lists_reserve(lists, room, err));
    move job = {from, arrays_of(lists), old.count};
    for (int64_t i = 0; i < old.count; i++) {
        ((uint32_t *)lists->targets.host.data)[i] = order[i];
        job.to.offsets[i + 1] =
            job.to.offsets[i] + from.offsets[order[i] + 1] - from.offsets[order[i]];
    }
    return workers_run(pool, divide_up((uint64_t)old.count, LISTS_PER_TASK), move_lists, &job, err);
}

/* Leaves in `next` where each row's reversed list starts. */
static void lay_out_reverse(const list_set *lists, const uint32_t *order, list_set *out,
                            int64_t *next)
{
    const list_arrays from = arrays_of(lists);
    const list_arrays to = arrays_of(out);
    const int64_t entries = lists_entry_count(lists);
    for (int64_t i = 0; i < entries; i++)
        next[from.entries[i]]++;
    if (order && out->count > 0)
        memcpy(out->targets.host.data, order, (size_t)out->count * sizeof *order);
    to.offsets[0] = 0;
    for (int64_t i = 0; i < out->count; i++) {
        const int64_t row = order ? order[i] : i;
        to.offsets[i + 1] = to.offsets[i] + next[row];
        next[row] = to.offsets[i];
    }
}

static void fill_reverse(const list_set *lists, int64_t target_rows, int64_t *list_of,
                         int64_t *next, list_arrays to)
{
    const list_arrays from = arrays_of(lists);
    for (int64_t i = 0; i < lists->count; i++)
        list_of[from.targets ? from.targets[i] : i] = i + 1;
    for (int64_t row = 0; row < target_rows; row++) {
        if (list_of[row] == 0)
            continue;
        for (int64_t i = from.offsets[list_of[row] - 1]; i < from.offsets[list_of[row]]; i++) {
            const int64_t at = next[from.entries[i]]++;
            to.entries[at] = (uint32_t)row;
            if (from.weights)
                to.weights[at] = from.weights[i];
        }
    }
}

perch_status lists_reverse(const list_set *lists, int64_t target_rows, int64_t rows,
                           const uint32_t *order, list_set *out, perch_error *err)
{
    ledger *budget = lists->offsets.host.budget;
    TRY(lists_reserve(
        out, (list_room){rows, lists_entry_count(lists), order, lists->weights.bytes, budget},
        err));
    buffer scratch CLEANUP(buffer_free) = {.budget = budget};
    TRY(buffer_reserve(&scratch, (uint64_t)(rows + target_rows + 1) * sizeof(int64_t), WHAT, err));
    int64_t *next = scratch.data;
    lay_out_reverse(lists, order, out, next);
    fill_reverse(lists, target_rows, next + rows, next, arrays_of(out));
    return PERCH_OK;
}
