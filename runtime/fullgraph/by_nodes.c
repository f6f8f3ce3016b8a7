/* Sequential aggregation: a hop folds this rank's own shard, and then one peer's at a time, while
 * the next few travel. Nothing of a peer's is kept, so a gradient that depends on its rows fetches
 * them again. A graph that is not split by nodes has only the first round. */
#include "runtime/fullgraph/pass.h"

#include "base/checked.h"
#include "base/clock.h"

perch_status await_rows(perch_graph *graph, uint64_t mark, perch_error *err)
{
    const double began = clock_seconds();
    TRY(mailbox_await(graph_mailbox(graph), mark, err));
    graph->totals.waiting += clock_seconds() - began;
    return PERCH_OK;
}

/* A block's ids may repeat, so they cannot name a winner. */
static const uint32_t *keys_for(const pass *step, const row_info *info)
{
    return step->shape.reduce == PERCH_MAX && !step->graph->nodes ? NULL : info->keys.readable;
}

static const float *scales_for(const pass *step, const row_info *info)
{
    if (step->shape.reduce == PERCH_NORMALISED)
        return info->inverse_roots.readable;
    return step->shape.reduce == PERCH_MEAN ? info->inverse_degrees.readable : NULL;
}

static perch_status fold_shard(const pass *step, int32_t round, fold_job job, bool reversed,
                               perch_error *err)
{
    const shard *edges = &step->edges->shards[round];
    const list_set *lists = reversed ? &edges->reversed : &edges->lists;
    const row_info *entries = reversed ? &step->edges->destinations : &edges->sources;
    const row_info *targets = reversed ? &edges->sources : &step->edges->destinations;
    job.weights = step->shape.reduce == PERCH_WEIGHTED ? lists->weights.readable : NULL;
    job.entry_scales = scales_for(step, entries);
    job.target_scales = scales_for(step, targets);
    job.entry_keys = keys_for(step, entries);
    job.target_keys = keys_for(step, targets);
    return executor_run(step->graph, job, lists, err);
}

static shard_slot *slot_of(const pass *step, int32_t round)
{
    return &step->graph->slots[round % (step->graph->options.prefetch + 1)];
}

static row_window sent_window(const pass *step, int32_t round, const float *matrix, int64_t width)
{
    const fold_array *sent = &step->edges->shards[round].sent;
    return (row_window){(float *)matrix, width, width, (int64_t)(sent->bytes / sizeof(uint32_t)),
                        sent->host.data};
}

/* A slot's rooms are for rows and for scores in turn. */
static int64_t room_width(const pass *step, int room)
{
    return room % 2 ? step->shape.heads : step->shape.width;
}

static perch_status reserve_slots(const pass *step, bool with_gradients, perch_error *err)
{
    int64_t rows = 0;
    for (int32_t round = 1; round < step->edges->shard_count; round++)
        rows = MAX(rows, step->edges->shards[round].sources.count);
    const int32_t used = MIN(step->graph->options.prefetch + 1, step->edges->shard_count - 1);
    for (int32_t round = 1; round <= used; round++)
        for (int i = 0; i < (with_gradients ? SLOT_ROOMS : SLOT_GRADIENT); i++) {
            buffer *room = &slot_of(step, round)->rooms[i];
            const uint64_t bytes = (uint64_t)(rows * room_width(step, i)) * sizeof(float);
            if (bytes > room->capacity) /* growing would hold both sizes, and copy */
                buffer_free(room);
            room->budget = step->graph->budget;
            TRY(buffer_reserve(room, bytes, "a peer's rows", err));
        }
    return PERCH_OK;
}

static row_window slot_window(const pass *step, int32_t round, int room)
{
    return dense_window(slot_of(step, round)->rooms[room].data,
                        step->edges->shards[round].sources.count, room_width(step, room));
}

static perch_status fetch(const pass *step, int32_t round, perch_error *err)
{
    if (round < 1 || round >= step->edges->shard_count)
        return PERCH_OK;
    mailbox *mail = graph_mailbox(step->graph);
    const int32_t sender = rank_after(step->graph, -round);
    for (int room = SLOT_ROWS; room <= SLOT_SCORES; room++)
        TRY(mailbox_collect(mail, (collection){sender, OUTWARD, slot_window(step, round, room)},
                            err));
    slot_of(step, round)->mark = mailbox_mark(mail);
    return PERCH_OK;
}

static perch_status send_and_prefetch(const pass *step, const float *rows, perch_error *err)
{
    mailbox *mail = graph_mailbox(step->graph);
    for (int32_t round = 1; round < step->edges->shard_count; round++) {
        const int32_t reader = rank_after(step->graph, round);
        TRY(mailbox_offer(mail, reader, OUTWARD, sent_window(step, round, rows, step->shape.width),
                          err));
        TRY(mailbox_offer(
            mail, reader, OUTWARD,
            sent_window(step, round, step->attention.source_scores, step->shape.heads), err));
    }
    for (int32_t round = 1; round <= step->graph->options.prefetch; round++)
        TRY(fetch(step, round, err));
    return PERCH_OK;
}

static perch_status take_round(const pass *step, int32_t round, perch_error *err)
{
    TRY(fetch(step, round + step->graph->options.prefetch, err));
    return await_rows(step->graph, slot_of(step, round)->mark, err);
}

/* Sent rows may be overwritten after this, and gradients have come home. */
static perch_status end_hop(const pass *step, perch_error *err)
{
    if (step->edges->shard_count == 1)
        return PERCH_OK;
    const double began = clock_seconds();
    TRY(mailbox_finish(graph_mailbox(step->graph), PERCH_OK, err));
    step->graph->totals.waiting += clock_seconds() - began;
    return PERCH_OK;
}

perch_status hop_forward(const pass *step, fold_job job, perch_error *err)
{
    TRY(reserve_slots(step, false, err));
    TRY(send_and_prefetch(step, job.rows, err));
    TRY(fold_shard(step, 0, job, false, err));
    job.adds = true;
    for (int32_t round = 1; round < step->edges->shard_count; round++) {
        TRY(take_round(step, round, err));
        job.rows = slot_of(step, round)->rooms[SLOT_ROWS].data;
        job.attention.source_scores = slot_of(step, round)->rooms[SLOT_SCORES].data;
        TRY(fold_shard(step, round, job, false, err));
    }
    return end_hop(step, err);
}

static perch_status fold_gradient(const pass *step, int32_t round, fold_job job, perch_error *err)
{
    if (job.kind == FOLD_TO_SOURCES) {
        fold_job first = job;
        first.kind = FOLD_TO_DESTINATION_SCORES;
        first.adds = round > 0;
        first.rows = job.attention.target_rows;
        first.attention.target_rows = job.rows;
        first.attention.score_gradients = step->of_destination_scores;
        TRY(fold_shard(step, round, first, false, err));
    }
    return fold_shard(step, round, job, true, err);
}

/* Works out the gradient of a peer's rows, and has the two ranks pass such gradients on. */
static perch_status return_gradient(const pass *step, int32_t round, fold_job home,
                                    perch_error *err)
{
    perch_graph *graph = step->graph;
    mailbox *mail = graph_mailbox(graph);
    const int64_t heads = step->shape.heads;
    const shard_slot *slot = slot_of(step, round);
    const row_window gradient = slot_window(step, round, heads ? SLOT_GRADIENT : SLOT_ROWS);
    const row_window of_scores = slot_window(step, round, SLOT_SCORE_GRADIENT);
    const int32_t last_in_slot = round - graph->options.prefetch - 1;
    if (last_in_slot > 0)
        TRY(mailbox_await_taken(mail, rank_after(graph, -last_in_slot), HOMEWARD, 0, err));
    TRY(executor_clear(graph, of_scores.data, of_scores.count * heads, err));

    fold_job job = home;
    job.adds = false;
    job.out = gradient.data;
    job.attention.target_rows = slot->rooms[SLOT_ROWS].data;
    job.attention.source_scores = slot->rooms[SLOT_SCORES].data;
    job.attention.score_gradients = of_scores.data;
    TRY(fold_gradient(step, round, job, err));

    const int32_t reader = rank_after(graph, round);
    TRY(mailbox_offer(mail, rank_after(graph, -round), HOMEWARD, gradient, err));
    TRY(mailbox_offer(mail, rank_after(graph, -round), HOMEWARD, of_scores, err));
    TRY(mailbox_collect(
        mail, (collection){reader, HOMEWARD, sent_window(step, round, home.out, home.width), true},
        err));
    return mailbox_collect(mail,
                           (collection){reader, HOMEWARD,
                                        sent_window(step, round, step->of_source_scores, heads),
                                        true},
                           err);
}

/* The winners of a maximum are on the tape, so only attention needs the rows again. */
perch_status hop_backward(const pass *step, fold_job job, perch_error *err)
{
    const bool fetches = job.kind == FOLD_TO_SOURCES;
    TRY(reserve_slots(step, fetches, err));
    if (fetches)
        TRY(send_and_prefetch(step, job.attention.target_rows, err));
    TRY(fold_gradient(step, 0, job, err));
    for (int32_t round = 1; round < step->edges->shard_count; round++) {
        if (fetches)
            TRY(take_round(step, round, err));
        TRY(return_gradient(step, round, job, err));
    }
    return end_hop(step, err);
}
