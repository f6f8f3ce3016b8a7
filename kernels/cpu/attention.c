/* Attention, with each edge's share worked out when it is needed, a run of a list at a time.
 *
 * Lists are short, so most of the cost is in starting and ending loops. Heads are therefore taken
 * four at once, one in each lane of a vector, and narrow ones share a pass over the rows.
 *
 * The gradient of a score is a sum of dot products with one fixed row. So the other rows are summed
 * first, and there is one dot product for a run rather than one for each edge. */
#include "kernels/cpu/row_sum.h"

#include <math.h>

enum { RUN = 64, DOT_COLUMNS = 128, SCORES_AHEAD = 48 };

typedef four_floats by_head;
typedef int32_t head_mask __attribute__((vector_size(16)));

/* A run of one target's edges, in a group of heads. Spare lanes repeat the last head. */
typedef struct edge_run {
    const fold_job *job;
    head_span spans[HEADS_AT_ONCE];
    int64_t head_count;
    int64_t together; /* heads in one pass over the rows */

    uint32_t target;
    row_sum rows;
    by_head kept[RUN];
    by_head weights[RUN];
    by_head sloped[RUN]; /* the weights, times the slope */
} edge_run;

SPECIALISED by_head in_all(float value)
{
    return (by_head){value, value, value, value};
}

SPECIALISED by_head choose(head_mask where, by_head one, by_head other)
{
    return (by_head)(((head_mask)one & where) | ((head_mask)other & ~where));
}

SPECIALISED by_head larger(by_head one, by_head other)
{
    return choose(one > other, one, other);
}

SPECIALISED by_head slopes_at(const fold_attention *how, by_head summed)
{
    return choose(summed > in_all(0), in_all(1), in_all(how->slope));
}

SPECIALISED by_head exponentials(by_head exponents)
{
    float lanes[HEADS_AT_ONCE];
    memcpy(lanes, &exponents, sizeof lanes);
#pragma GCC unroll 1 /* a loop is vectorised, and its unrolled branches would not be */
    for (int lane = 0; lane < HEADS_AT_ONCE; lane++)
        lanes[lane] = exp_of_negative(lanes[lane]);
    return *(const by_head *)lanes;
}

/* A node's scores, of a matrix that has all the heads. */
SPECIALISED by_head scores_of(const edge_run *run, const float *scores, uint32_t node)
{
    const head_span *spans = run->spans;
    scores += node * run->job->attention.heads;
    if (run->head_count == HEADS_AT_ONCE)
        return *(const by_head *)(scores + spans->head);
    return (by_head){scores[spans[0].head], scores[spans[1].head], scores[spans[2].head],
                     scores[spans[3].head]};
}

SPECIALISED softmax_state *state_of(const edge_run *run, uint32_t node, int64_t lane)
{
    const fold_attention *how = &run->job->attention;
    return &how->states[node * how->heads + run->spans[lane].head];
}

typedef struct softmaxes {
    by_head score, top, total, along;
} softmaxes;

SPECIALISED softmaxes softmaxes_of(const edge_run *run, uint32_t node)
{
    by_head states[HEADS_AT_ONCE];
    for (int lane = 0; lane < HEADS_AT_ONCE; lane++)
        states[lane] = *(const by_head *)state_of(run, node, lane);
#define FIELD(i)                                                                                   \
    {                                                                                              \
        states[0][i], states[1][i], states[2][i], states[3][i]                                     \
    }
    return (softmaxes){FIELD(0), FIELD(1), FIELD(2), FIELD(3)};
#undef FIELD
}

SPECIALISED uint32_t later_entry(const edge_run *run, int64_t position)
{
    return run->rows.entries[MIN(position + SCORES_AHEAD, run->rows.readable - 1)];
}

SPECIALISED by_head source_scores_at(const edge_run *run, int64_t position)
{
    const fold_attention *how = &run->job->attention;
    __builtin_prefetch(how->source_scores + later_entry(run, position) * how->heads +
                       run->spans->head);
    return scores_of(run, how->source_scores, run->rows.entries[position]);
}

/* The sums are in sixteen lanes under every instruction set, so that they round alike. */
SPECIALISED float dot(const float *one, const float *other, int64_t count)
{
    typedef float sixteen __attribute__((vector_size(64), aligned(4), may_alias));
    union {
        sixteen all;
        four_floats quarters[4];
    } sums = {{0}};
    int64_t at = 0;
    for (; at + 16 <= count; at += 16)
        sums.all += *(const sixteen *)(one + at) * *(const sixteen *)(other + at);
    four_floats four = sums.quarters[0] + sums.quarters[1] + (sums.quarters[2] + sums.quarters[3]);
    for (; at + 4 <= count; at += 4)
        four += *(const four_floats *)(one + at) * *(const four_floats *)(other + at);
    float total = four[0] + four[1] + (four[2] + four[3]);
    for (; at < count; at++)
        total += one[at] * other[at];
    return total;
}

/* The columns are part of one head, or all of those that go together. They come as numbers: a
 * struct would be copied in one wide load, which waits for all that was stored before it. */
static void sum_heads(const edge_run *run, int64_t first, int64_t count, int64_t lane, float *out)
{
    column_block block = {first, count, lane};
    block.out = out;
    if (run->together == 1)
        sum_rows(&run->rows, BY_HEAD, block);
    else if (run->together == 2)
        sum_wide(&run->rows, BY_HEAD, 8, 4, block);
    else if (run->spans->count == VECTOR_FLOATS)
        sum_wide(&run->rows, BY_HEAD, 4, 1, block);
    else
        sum_wide(&run->rows, BY_HEAD, 8, 2, block);
}

SPECIALISED void sum_into_out(edge_run *run)
{
    float *out = run->job->out + run->target * run->job->width;
    run->rows.weights = (const float *)run->weights;
    for (int64_t lane = 0; lane < run->head_count; lane += run->together) {
        const head_span span = run->spans[lane];
        sum_heads(run, span.first, span.count * run->together, lane, out + span.first);
    }
}

/* Adds to the target's score gradients the sum over the run of sloped * (the entry's row . the
 * target's), less `against`. */
SPECIALISED void add_score_gradients(edge_run *run, by_head against)
{
    const fold_attention *how = &run->job->attention;
    const float *own = how->target_rows + run->target * run->job->width;
    float *gradients = how->score_gradients + run->target * how->heads;
    _Alignas(CACHE_LINE) float summed[DOT_COLUMNS];
    float dots[HEADS_AT_ONCE] = {0};
    run->rows.weights = (const float *)run->sloped;
    run->rows.keep = in_all(0);
    for (int64_t lane = 0; lane < run->head_count; lane += run->together)
        for (int64_t done = 0; done < run->spans[lane].count; done += DOT_COLUMNS) {
            const int64_t first = run->spans[lane].first + done;
            const int64_t each = MIN(DOT_COLUMNS, run->spans[lane].count - done);
            sum_heads(run, first, each * run->together, lane, summed);
            for (int64_t i = 0; i < run->together; i++)
                dots[lane + i] += dot(summed + i * each, own + first + i * each, each);
        }
    for (int64_t lane = 0; lane < run->head_count; lane++)
        gradients[run->spans[lane].head] += dots[lane] - against[lane];
}

static void draw_kept(edge_run *run)
{
    const fold_job *job = run->job;
    const uint32_t own = key_of(job->target_keys, run->target);
    const bool reversed = job->kind == FOLD_TO_SOURCES;
    for (int64_t lane = 0; lane < run->head_count; lane++)
        for (int64_t i = 0; i < run->rows.count; i++) {
            const uint32_t other = key_of(job->entry_keys, run->rows.entries[i]);
            run->kept[i][lane] = kept_share(&job->attention, reversed ? own : other,
                                            reversed ? other : own, run->spans[lane].head);
        }
}

static void attend(edge_run *run, bool begins)
{
    const fold_attention *how = &run->job->attention;
    const softmaxes before =
        begins
            ? (softmaxes){scores_of(run, how->destination_scores, run->target), in_all(-INFINITY)}
            : softmaxes_of(run, run->target);
    const int64_t count = run->rows.count;
    by_head top = before.top;
    for (int64_t i = 0; i < count; i++) {
        const by_head summed = source_scores_at(run, i) + before.score;
        run->weights[i] = summed * slopes_at(how, summed);
        top = larger(run->weights[i], top);
    }
    by_head earlier = in_all(0);
    if (!begins)
        earlier =
            choose(before.total == earlier, earlier, before.total * exponentials(before.top - top));
    by_head total = earlier;
    for (int64_t i = 0; i < count; i++) {
        const by_head share = exponentials(run->weights[i] - top);
        total += share;
        run->weights[i] = share * run->kept[i];
    }
    for (int64_t lane = 0; lane < run->head_count; lane++)
        *state_of(run, run->target, lane) =
            (softmax_state){before.score[lane], top[lane], total[lane], before.along[lane]};
    run->rows.scale = choose(total == in_all(0), total, 1 / total);
    run->rows.keep = earlier * run->rows.scale;
    sum_into_out(run);
}

static void to_destination_scores(edge_run *run, bool begins)
{
    const fold_attention *how = &run->job->attention;
    softmaxes own = softmaxes_of(run, run->target);
    for (int64_t lane = 0; begins && lane < run->head_count; lane++) {
        const int64_t start = run->target * run->job->width + run->spans[lane].first;
        state_of(run, run->target, lane)->along = own.along[lane] =
            dot(how->target_rows + start, how->results + start, run->spans[lane].count);
    }
    if (run->rows.count == 0)
        return;
    const by_head inverse = 1 / own.total;
    by_head shares = in_all(0);
    for (int64_t i = 0; i < run->rows.count; i++) {
        const by_head summed = source_scores_at(run, i) + own.score;
        const by_head slopes = slopes_at(how, summed);
        const by_head share = exponentials(summed * slopes - own.top) * inverse * slopes;
        shares += share;
        run->sloped[i] = share * run->kept[i];
    }
    add_score_gradients(run, shares * own.along);
}

static void to_sources(edge_run *run, bool begins)
{
    const fold_attention *how = &run->job->attention;
    const by_head own = scores_of(run, how->source_scores, run->target);
    by_head against = in_all(0);
    for (int64_t i = 0; i < run->rows.count; i++) {
        __builtin_prefetch(state_of(run, later_entry(run, i), 0));
        const softmaxes other = softmaxes_of(run, run->rows.entries[i]);
        const by_head summed = own + other.score;
        const by_head slopes = slopes_at(how, summed);
        const by_head share = exponentials(summed * slopes - other.top) / other.total;
        against += share * slopes * other.along;
        run->weights[i] = share * run->kept[i];
        run->sloped[i] = run->weights[i] * slopes;
    }
    run->rows.keep = in_all(!begins);
    sum_into_out(run);
    run->rows.readable = 1; /* the rows have just been read */
    add_score_gradients(run, against);
}

SPECIALISED void prefetch_later_target(const fold_job *job, int64_t list)
{
    const fold_attention *how = &job->attention;
    const size_t row_bytes = (size_t)job->width * sizeof(float);
    const size_t score_bytes = (size_t)how->heads * sizeof(float);
    if (job->kind != FOLD_ATTENTION) {
        prefetch_target(job, list, how->target_rows, row_bytes);
        prefetch_target(job, list, how->score_gradients, score_bytes);
    } else if (!job->adds) {
        prefetch_target(job, list, how->destination_scores, score_bytes);
    }
    if (job->kind == FOLD_TO_SOURCES)
        prefetch_target(job, list, how->source_scores, score_bytes);
    else
        prefetch_target(job, list, how->states, (size_t)how->heads * sizeof(softmax_state));
    if (job->kind != FOLD_TO_DESTINATION_SCORES)
        prefetch_target(job, list, job->out, row_bytes);
    else if (!job->adds)
        prefetch_target(job, list, how->results, row_bytes);
}

/* The first fold of a target's edges has a run even if there are none. */
static void fold_list(edge_run *run, int64_t list)
{
    const fold_job *job = run->job;
    const int64_t end = job->lists.offsets[list + 1];
    bool begins = !job->adds;
    run->target = target_of(&job->lists, list);
    for (int64_t first = job->lists.offsets[list]; begins || first < end; first += RUN) {
        aim_row_sum(&run->rows, job, first, MIN(first + RUN, end));
        if (job->attention.drop_below)
            draw_kept(run);
        if (job->kind == FOLD_ATTENTION)
            attend(run, begins);
        else if (job->kind == FOLD_TO_SOURCES)
            to_sources(run, begins);
        else
            to_destination_scores(run, begins);
        begins = false;
    }
}

/* Returns the column after the group's last. */
static int64_t take_heads(edge_run *run, int64_t column)
{
    const fold_job *job = run->job;
    const int64_t first = column;
    for (run->head_count = 0; run->head_count < HEADS_AT_ONCE && column < job->width;
         column += run->spans[run->head_count++].count)
        run->spans[run->head_count] = head_from(job, column);
    for (int64_t lane = run->head_count; lane < HEADS_AT_ONCE; lane++)
        run->spans[lane] = run->spans[run->head_count - 1];
    const int64_t width = job->attention.head_width;
    const int64_t vectors = width % VECTOR_FLOATS ? 0 : width / VECTOR_FLOATS;
    run->together = 1;
    if (column - first == HEADS_AT_ONCE * width && (vectors == 1 || vectors == 2 || vectors == 4))
        run->together = MIN(HEADS_AT_ONCE, MOST_VECTORS / vectors);
    return column;
}

void TUNED(fold_attention)(const fold_job *job)
{
    edge_run run = {job};
    for (size_t i = 0; i < RUN; i++)
        run.kept[i] = in_all(job->attention.kept_scale);
    for (int64_t column = 0; column < job->width;) {
        column = take_heads(&run, column);
        for (int64_t list = job->lists.first; list < job->lists.end; list++) {
            prefetch_later_target(job, list);
            fold_list(&run, list);
        }
    }
}
