/* The folds as their definitions read, a value at a time. */
#include "kernels/reference/fold.h"

#include "base/dtype.h"

#include <math.h>

typedef struct list_view {
    const fold_job *job;
    uint32_t target;
    int64_t first;
    int64_t end;
} list_view;

static float value_at(const fold_job *job, const float *matrix, uint32_t row, int64_t column)
{
    return matrix[row * job->width + column];
}

static void put(list_view list, int64_t column, float value)
{
    float *out = &list.job->out[list.target * list.job->width + column];
    *out = list.job->adds ? *out + value : value;
}

static void sum(list_view list, int64_t column)
{
    const fold_job *job = list.job;
    float total = 0;
    for (int64_t i = list.first; i < list.end; i++) {
        const uint32_t entry = job->lists.entries[i];
        const float scale = job->entry_scales ? job->entry_scales[entry] : 1;
        total += (job->weights ? job->weights[i] : scale) * value_at(job, job->rows, entry, column);
    }
    put(list, column, total * (job->target_scales ? job->target_scales[list.target] : 1));
}

static void largest(list_view list, int64_t column)
{
    const fold_job *job = list.job;
    const int64_t at = list.target * job->width + column;
    if (!job->adds) {
        job->out[at] = 0;
        job->winners[at] = NO_WINNER;
    }
    for (int64_t i = list.first; i < list.end; i++) {
        const uint32_t key = key_of(job->entry_keys, job->lists.entries[i]);
        const float value = value_at(job, job->rows, job->lists.entries[i], column);
        if (beats(value, key, job->out[at], job->winners[at])) {
            job->out[at] = value;
            job->winners[at] = key;
        }
    }
}

static void to_winners(list_view list, int64_t column)
{
    const fold_job *job = list.job;
    const uint32_t *entries = job->lists.entries;
    float total = 0;
    for (int64_t i = list.first; i < list.end; i++)
        if ((i == list.first || entries[i] != entries[i - 1]) &&
            job->winners[entries[i] * job->width + column] == key_of(job->target_keys, list.target))
            total += value_at(job, job->rows, entries[i], column);
    put(list, column, total);
}

/* One edge in one head. */
typedef struct attended_edge {
    uint32_t entry;
    const softmax_state *state;
    float logit;
    float slope;
    float kept;
} attended_edge;

static attended_edge edge_at(list_view list, int64_t i, int64_t head)
{
    const fold_job *job = list.job;
    const fold_attention *how = &job->attention;
    const bool reversed = job->kind == FOLD_TO_SOURCES;
    const uint32_t entry = job->lists.entries[i];
    const uint32_t entry_key = key_of(job->entry_keys, entry);
    const uint32_t target_key = key_of(job->target_keys, list.target);
    const softmax_state *state = &how->states[(reversed ? entry : list.target) * how->heads + head];
    const float summed =
        how->source_scores[(reversed ? list.target : entry) * how->heads + head] + state->score;
    return (attended_edge){entry, state, summed * slope_at(how, summed), slope_at(how, summed),
                           reversed ? kept_share(how, target_key, entry_key, head)
                                    : kept_share(how, entry_key, target_key, head)};
}

static float share_of(attended_edge edge)
{
    return expf(edge.logit - edge.state->top) / edge.state->total;
}

static void attend(list_view list, head_span span)
{
    const fold_job *job = list.job;
    const int64_t at = list.target * job->attention.heads + span.head;
    softmax_state *state = &job->attention.states[at];
    if (!job->adds)
        *state = (softmax_state){job->attention.destination_scores[at], -INFINITY};
    const softmax_state before = *state;
    for (int64_t i = list.first; i < list.end; i++)
        state->top = fmaxf(state->top, edge_at(list, i, span.head).logit);
    const float earlier = before.total == 0 ? 0 : before.total * expf(before.top - state->top);
    state->total = earlier;
    for (int64_t i = list.first; i < list.end; i++)
        state->total += expf(edge_at(list, i, span.head).logit - state->top);
    for (int64_t column = span.first; column < span.first + span.count; column++) {
        float *out = &job->out[list.target * job->width + column];
        *out = earlier == 0 ? 0 : *out * earlier / state->total;
        for (int64_t i = list.first; i < list.end; i++) {
            const attended_edge edge = edge_at(list, i, span.head);
            *out += share_of(edge) * edge.kept * value_at(job, job->rows, edge.entry, column);
        }
    }
}

static float dot_with(list_view list, const float *matrix, uint32_t row, head_span span)
{
    const fold_job *job = list.job;
    float total = 0;
    for (int64_t column = span.first; column < span.first + span.count; column++)
        total += value_at(job, job->attention.target_rows, list.target, column) *
                 value_at(job, matrix, row, column);
    return total;
}

static void to_scores(list_view list, head_span span)
{
    const fold_job *job = list.job;
    const int64_t at = list.target * job->attention.heads + span.head;
    if (job->kind == FOLD_TO_DESTINATION_SCORES && !job->adds)
        job->attention.states[at].along = dot_with(list, job->attention.results, list.target, span);
    for (int64_t i = list.first; i < list.end; i++) {
        const attended_edge edge = edge_at(list, i, span.head);
        job->attention.score_gradients[at] +=
            share_of(edge) * edge.slope *
            (edge.kept * dot_with(list, job->rows, edge.entry, span) - edge.state->along);
    }
}

static void to_sources(list_view list, head_span span)
{
    to_scores(list, span);
    for (int64_t column = span.first; column < span.first + span.count; column++) {
        float total = 0;
        for (int64_t i = list.first; i < list.end; i++) {
            const attended_edge edge = edge_at(list, i, span.head);
            total +=
                share_of(edge) * edge.kept * value_at(list.job, list.job->rows, edge.entry, column);
        }
        put(list, column, total);
    }
}

static void sum_segment(const fold_segments *job, int64_t segment, float *out)
{
    for (int64_t column = 0; column < job->width; column++) {
        float total = segment == 0 && job->carried ? out[column] : 0;
        for (int64_t i = segment_start(job, segment); i < segment_start(job, segment + 1); i++)
            total +=
                (float)dtype_real_at(job->dtype, slot_address(job->from, job->slots[i]), column);
        out[column] = total * segment_scale(job, segment);
    }
}

void reference_scatter(const fold_segments *job, const float *of_segments, float *of_rows)
{
    for (int64_t segment = 0; segment < job->count; segment++)
        for (int64_t i = segment_start(job, segment); i < segment_start(job, segment + 1); i++)
            for (int64_t column = 0; column < job->width; column++)
                of_rows[job->slots[i] * job->width + column] +=
                    of_segments[segment * job->width + column] * segment_scale(job, segment);
}

void reference_fold(const fold_job *job)
{
    static void (*const by_column[])(list_view, int64_t) = {sum, largest, to_winners};
    static void (*const by_head[])(list_view, head_span) = {attend, to_scores, to_sources};
    for (int64_t i = job->lists.first; i < job->lists.end; i++) {
        if (job->segments) {
            sum_segment(job->segments, i, job->out + i * job->segments->out_stride);
            continue;
        }
        const list_view list = {job, target_of(&job->lists, i), job->lists.offsets[i],
                                job->lists.offsets[i + 1]};
        for (int64_t column = 0; column < job->width;) {
            if (job->kind < FOLD_ATTENTION) {
                by_column[job->kind](list, column++);
                continue;
            }
            const head_span span = head_from(job, column);
            by_head[job->kind - FOLD_ATTENTION](list, span);
            column += span.count;
        }
    }
}
