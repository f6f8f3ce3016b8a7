/* The folds other than attention. */
#include "kernels/cpu/row_sum.h"

SPECIALISED void sum_as(const fold_job *job, weighting kind)
{
    const fold_lists *lists = &job->lists;
    for (int64_t i = lists->first; i < lists->end; i++) {
        const uint32_t target = target_of(lists, i);
        row_sum run;
        aim_row_sum(&run, job, lists->offsets[i], lists->offsets[i + 1]);
        run.weights = kind == BY_POSITION ? job->weights + lists->offsets[i] : job->entry_scales;
        run.scale[0] = job->target_scales ? job->target_scales[target] : 1;
        prefetch_target(job, i, job->out, (size_t)job->width * sizeof(float));
        sum_rows(&run, kind, (column_block){0, job->width, 0, job->out + target * job->width});
    }
}

static void sum_stored(const fold_job *job)
{
    const fold_segments *all = job->segments;
    const int64_t last = segment_start(all, all->count);
    for (int64_t i = 0; i < all->count; i++) {
        const int64_t first = segment_start(all, i);
        const row_sum run = {.count = segment_start(all, i + 1) - first,
                             .readable = last - first,
                             .scale = {segment_scale(all, i)},
                             .from = all->from,
                             .slots = all->slots + first};
        sum_rows(&run, STORED, (column_block){0, job->width, 0, job->out + i * all->out_stride});
    }
}

SPECIALISED void prefetch_entry(const fold_job *job, int64_t at, const void *matrix)
{
    const size_t row_bytes = (size_t)job->width * sizeof(float);
    const int64_t later = MIN(at + rows_ahead(row_bytes), job->lists.offsets[job->lists.end] - 1);
    prefetch_bytes((const char *)matrix + job->lists.entries[later] * row_bytes, row_bytes);
}

static void keep_larger(const float *restrict row, uint32_t key, int64_t width,
                        float *restrict best, uint32_t *restrict winners)
{
    for (int64_t column = 0; column < width; column++) {
        const bool wins = beats(row[column], key, best[column], winners[column]);
        best[column] = wins ? row[column] : best[column];
        winners[column] = wins ? key : winners[column];
    }
}

static void largest(const fold_job *job, int64_t list)
{
    const int64_t start = target_of(&job->lists, list) * job->width;
    if (!job->adds) {
        memset(job->out + start, 0, (size_t)job->width * sizeof(float));
        memset(job->winners + start, UINT8_MAX, (size_t)job->width * sizeof(uint32_t));
    }
    for (int64_t i = job->lists.offsets[list]; i < job->lists.offsets[list + 1]; i++) {
        const uint32_t entry = job->lists.entries[i];
        prefetch_entry(job, i, job->rows);
        keep_larger(job->rows + entry * job->width, key_of(job->entry_keys, entry), job->width,
                    job->out + start, job->winners + start);
    }
}

static void add_won(const float *restrict row, const uint32_t *restrict winners, uint32_t key,
                    int64_t width, float *restrict out)
{
    for (int64_t column = 0; column < width; column++) {
        const float value = row[column];
        out[column] += winners[column] == key ? value : 0;
    }
}

static void to_winners(const fold_job *job, int64_t list)
{
    const uint32_t target = target_of(&job->lists, list);
    const uint32_t *entries = job->lists.entries;
    float *out = job->out + target * job->width;
    if (!job->adds)
        memset(out, 0, (size_t)job->width * sizeof *out);
    for (int64_t i = job->lists.offsets[list]; i < job->lists.offsets[list + 1]; i++) {
        prefetch_entry(job, i, job->rows);
        prefetch_entry(job, i, job->winners);
        if (i == job->lists.offsets[list] || entries[i] != entries[i - 1])
            add_won(job->rows + entries[i] * job->width, job->winners + entries[i] * job->width,
                    key_of(job->target_keys, target), job->width, out);
    }
}

void TUNED(fold)(const fold_job *job)
{
    if (job->kind >= FOLD_ATTENTION)
        TUNED(fold_attention)(job);
    else if (job->kind != FOLD_SUM)
        for (int64_t i = job->lists.first; i < job->lists.end; i++)
            (job->kind == FOLD_MAX ? largest : to_winners)(job, i);
    else if (job->segments && (job->segments->dtype != PERCH_F32 || job->segments->carried))
        TUNED(fold_widening)(job);
    else if (job->segments)
        sum_stored(job);
    else if (job->weights)
        sum_as(job, BY_POSITION);
    else if (job->entry_scales)
        sum_as(job, BY_ENTRY);
    else
        sum_as(job, UNWEIGHTED);
}
