/* Attention. A span is a head, so one team owns each softmax and each score's gradient, and nothing
 * is added atomically. It goes through the list again for each stretch of a head that is too wide
 * to take at once. As on the CPU, rows are summed before their one dot product is taken. */
#pragma once

#include "kernels/cuda/teams.cuh"

template <int PACK, typename Fold> DEVICE void for_each_stretch(const team &own, Fold fold)
{
#pragma unroll 1
    for (int32_t first = own.first_column; first < own.end_column; first += own.lanes * PACK)
        fold(first + (int32_t)own.lane * PACK);
}

DEVICE int64_t in_head(const fold_job &job, const team &own, uint32_t row)
{
    return (int64_t)((uint64_t)row * (uint32_t)job.attention.heads) + own.span;
}

DEVICE float logit_of(const fold_job &job, float summed_scores)
{
    return __fmul_rn(summed_scores, slope_at(&job.attention, summed_scores));
}

DEVICE float kept_of(const fold_job &job, const team &own, uint32_t entry, bool reversed)
{
    if (!job.attention.drop_below)
        return job.attention.kept_scale;
    const uint32_t near = key_of(job.target_keys, own.target);
    const uint32_t far = key_of(job.entry_keys, entry);
    return kept_share(&job.attention, reversed ? near : far, reversed ? far : near, own.span);
}

template <int PACK>
DEVICE void add_weighted(pack<float, PACK> &sums, float weight, pack<float, PACK> row)
{
    FOR_EACH_IN_PACK (i)
        sums.at[i] += weight * row.at[i];
}

/* This lane's share of a dot product with the target's row. */
template <int PACK>
DEVICE float dot_with_target(const fold_job &job, const team &own, int32_t column,
                             pack<float, PACK> other)
{
    const auto row = load_pack<PACK>(job.attention.target_rows + own.target * job.width + column);
    float total = 0;
    FOR_EACH_IN_PACK (i)
        total += row.at[i] * other.at[i];
    return total;
}

DEVICE float largest_logit(const fold_job &job, const team &own, float own_score)
{
    float largest = -INFINITY;
#pragma unroll 2
    for (int64_t i = own.first + own.lane; i < own.end; i += own.lanes) {
        const uint32_t entry = __ldg(job.lists.entries + i);
        const float score = __ldg(job.attention.source_scores + in_head(job, own, entry));
        largest = fmaxf(largest, logit_of(job, score + own_score));
    }
    return across_team(own, largest, [](float a, float b) { return fmaxf(a, b); });
}

template <int PACK> DEVICE void attend(const fold_job &job, const team &own)
{
    const fold_attention &how = job.attention;
    const int64_t place = in_head(job, own, own.target);
    softmax_state state =
        job.adds ? how.states[place] : softmax_state{how.destination_scores[place], -INFINITY};
    const float top = fmaxf(state.top, largest_logit(job, own, state.score));
    const float earlier = state.total == 0 ? 0 : state.total * exp_of_negative(state.top - top);
    state.top = top;
    for_each_stretch<PACK>(own, [&](int32_t column) {
        pack<float, PACK> sums = {};
        float total = 0;
        walk_list(
            job, own, column,
            [&](int64_t, uint32_t entry) {
                const float summed =
                    __ldg(how.source_scores + in_head(job, own, entry)) + state.score;
                const float share = exp_of_negative(logit_of(job, summed) - top);
                total += share;
                return share * kept_of(job, own, entry, false);
            },
            [&](int64_t at) { return load_pack<PACK>(job.rows + at); },
            [&](float weight, pack<float, PACK> row) { add_weighted(sums, weight, row); });
        state.total = earlier + team_sum(own, total);
        if (column >= own.end_column)
            return;
        float *out = job.out + own.target * job.width + column;
        if (earlier != 0)
            add_weighted(sums, earlier, load_own<PACK>(out));
        const float scale = state.total == 0 ? 0 : 1 / state.total;
        FOR_EACH_IN_PACK (i)
            sums.at[i] *= scale;
        store_own(out, sums);
    });
    __syncwarp(own.mask); /* every lane has read the state */
    if (own.lane == 0)
        how.states[place] = state;
}

template <int PACK> DEVICE float along_result(const fold_job &job, const team &own)
{
    float total = 0;
    for_each_stretch<PACK>(own, [&](int32_t column) {
        if (column < own.end_column)
            total += dot_with_target(
                job, own, column,
                load_pack<PACK>(job.attention.results + own.target * job.width + column));
    });
    return team_sum(own, total);
}

template <int PACK> DEVICE void to_destination_scores(const fold_job &job, const team &own)
{
    const fold_attention &how = job.attention;
    const int64_t place = in_head(job, own, own.target);
    const softmax_state *state = &how.states[place];
    const float own_score = state->score;
    const float top = state->top;
    const float along = job.adds ? state->along : along_result<PACK>(job, own);
    float gradient = 0;
    for_each_stretch<PACK>(own, [&](int32_t column) {
        const bool is_first = column < own.first_column + (int32_t)own.lanes * PACK;
        pack<float, PACK> sums = {};
        walk_list(
            job, own, column,
            [&](int64_t, uint32_t entry) {
                const float summed =
                    __ldg(how.source_scores + in_head(job, own, entry)) + own_score;
                const float sloped =
                    exp_of_negative(logit_of(job, summed) - top) * slope_at(&how, summed);
                gradient -= is_first ? sloped * along : 0;
                return sloped * kept_of(job, own, entry, false);
            },
            [&](int64_t at) { return load_pack<PACK>(job.rows + at); },
            [&](float weight, pack<float, PACK> row) { add_weighted(sums, weight, row); });
        if (column < own.end_column)
            gradient += dot_with_target(job, own, column, sums);
    });
    gradient = team_sum(own, gradient);
    if (own.lane == 0 && !job.adds)
        how.states[place].along = along;
    if (own.lane == 0 && own.end > own.first)
        how.score_gradients[place] += gradient / state->total;
}

template <int PACK> DEVICE void to_sources(const fold_job &job, const team &own)
{
    const fold_attention &how = job.attention;
    const float own_score = how.source_scores[in_head(job, own, own.target)];
    float gradient = 0;
    for_each_stretch<PACK>(own, [&](int32_t column) {
        const bool is_first = column < own.first_column + (int32_t)own.lanes * PACK;
        pack<float, PACK> sums = {};
        pack<float, PACK> sloped_sums = {};
        walk_list(
            job, own, column,
            [&](int64_t, uint32_t entry) {
                const auto state = load_pack<GPU_PACK>(&how.states[in_head(job, own, entry)].score);
                const softmax_state its = {state.at[0], state.at[1], state.at[2], state.at[3]};
                const float summed = own_score + its.score;
                const float share = exp_of_negative(logit_of(job, summed) - its.top) / its.total;
                const float slope = slope_at(&how, summed);
                const float weight = share * kept_of(job, own, entry, true);
                gradient -= is_first ? share * slope * its.along : 0;
                return float2{weight, weight * slope};
            },
            [&](int64_t at) { return load_pack<PACK>(job.rows + at); },
            [&](float2 weights, pack<float, PACK> row) {
                add_weighted(sums, weights.x, row);
                add_weighted(sloped_sums, weights.y, row);
            });
        if (column >= own.end_column)
            return;
        float *out = job.out + own.target * job.width + column;
        gradient += dot_with_target(job, own, column, sloped_sums);
        if (job.adds)
            add_weighted(sums, 1, load_own<PACK>(out));
        store_own(out, sums);
    });
    gradient = team_sum(own, gradient);
    if (own.lane == 0 && own.end > own.first)
        how.score_gradients[in_head(job, own, own.target)] += gradient;
}

/* With four blocks at a time, there would be too few registers. */
FOLD_KERNEL(fold_attend, attend, 3)
FOLD_KERNEL(fold_to_destination_scores, to_destination_scores, 3)
FOLD_KERNEL(fold_to_sources, to_sources, 3)
