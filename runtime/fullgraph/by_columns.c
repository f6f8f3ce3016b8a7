/* Tensor parallelism: ranks exchange their rows of all columns for all rows of their columns, fold
 * those alone, and exchange back. A share is done in chunks, so that it fits its room, and so that
 * the chunks before and after travel while one is folded. A GPU's chunks take turns in two streams,
 * so that one's copies pass beside the other's folds. A lone rank does the same for its GPU. */
#include "runtime/fullgraph/pass.h"

#include "base/checked.h"

enum {
    NARROWEST_WORTH_SPLITTING = 32,
    STAGES_WITH_PEERS = 2,
    STAGES_WITH_GPU = 4,
    ALIGNMENT = 256
};

/* A chunk's matrices, with all rows. One that the call has no use for is NULL. */
typedef struct chunk_set {
    float *rows;
    float *of_out;
    float *result; /* `out` forward, and `of_rows` backward */
} chunk_set;

typedef struct score_set {
    float *of[2]; /* the sources, and the destinations */
    float *gradient[2];
} score_set;

typedef struct chunk_memory {
    chunk_set on_host[2]; /* chunks take turns */
    score_set scores;
    chunk_set folded[2]; /* for the CPU, these two are those above */
    score_set folded_scores;
    float *out_again;
    void *tape;
    void *spare;
} chunk_memory;

/* Hands out room, or with no `base` only counts it. */
typedef struct cursor {
    char *base;
    uint64_t used;
} cursor;

static void *take_bytes(cursor *room, uint64_t bytes)
{
    void *start = room->base && bytes ? room->base + room->used : NULL;
    room->used = size_add(room->used, round_up(bytes, ALIGNMENT));
    return start;
}

static float *take_rows(cursor *room, int64_t rows, int64_t width)
{
    return take_bytes(room, size_mul((uint64_t)rows, (uint64_t)width * sizeof(float)));
}

static chunk_set take_chunk(cursor *room, pass_shape chunk, bool backward)
{
    chunk_set set;
    set.rows = take_rows(room, !backward || reads_rows_again(chunk.reduce) ? chunk.sources : 0,
                         chunk.width);
    set.of_out = take_rows(room, backward ? chunk.destinations : 0, chunk.width);
    set.result = take_rows(room, backward ? chunk.sources : chunk.destinations, chunk.width);
    return set;
}

static score_set take_scores(cursor *room, pass_shape chunk, bool backward)
{
    score_set set;
    for (int end = 0; end < 2; end++) {
        const int64_t rows = end ? chunk.destinations : chunk.sources;
        set.of[end] = take_rows(room, rows, chunk.heads);
        set.gradient[end] = take_rows(room, backward ? rows : 0, chunk.heads);
    }
    return set;
}

/* `folding` is where folds run; for the CPU it is `host`. */
static chunk_memory lay_out_memory(cursor *host, cursor *folding, pass_shape chunk, int64_t chunks,
                                   bool backward)
{
    chunk_memory layout = {0};
    const bool is_apart = folding != host;
    for (int64_t turn = 0; turn < MIN(chunks, 2); turn++) {
        layout.on_host[turn] = take_chunk(host, chunk, backward);
        layout.folded[turn] =
            is_apart ? take_chunk(folding, chunk, backward) : layout.on_host[turn];
    }
    layout.scores = take_scores(host, chunk, backward);
    layout.folded_scores = is_apart ? take_scores(folding, chunk, backward) : layout.scores;
    layout.out_again = take_rows(
        folding, backward && reads_rows_again(chunk.reduce) ? chunk.destinations : 0, chunk.width);
    layout.tape = take_bytes(folding, tape_bytes(chunk));
    layout.spare = take_bytes(folding, spare_bytes(chunk));
    return layout;
}

static pass_shape widest_chunk(pass_shape shape, int32_t ranks, int64_t chunks)
{
    shape.width =
        (int64_t)divide_up(divide_up((uint64_t)shape.width, (uint64_t)ranks), (uint64_t)chunks);
    return shape;
}

chunking choose_chunks(pass_shape shape, int32_t ranks, bool on_gpu, bool backward, uint64_t room)
{
    const int64_t share = MAX(1, widest_chunk(shape, ranks, 1).width);
    int64_t stages = ranks > 1 ? STAGES_WITH_PEERS : 1;
    if (on_gpu)
        stages = STAGES_WITH_GPU;
    chunking chosen = {MAX(1, MIN(stages, share / NARROWEST_WORTH_SPLITTING))};
    for (; chosen.chunks <= share; chosen.chunks++) {
        cursor host = {0};
        cursor device = {0};
        lay_out_memory(&host, on_gpu ? &device : &host, widest_chunk(shape, ranks, chosen.chunks),
                       chosen.chunks, backward);
        chosen.bytes = buffer_footprint(MAX(host.used, device.used));
        if (chosen.bytes <= room)
            return chosen;
    }
    chosen.chunks = 0;
    return chosen;
}

typedef struct column_pass {
    const pass *step;
    perch_graph *graph;
    bool backward;
    pass_shape whole;
    int64_t chunks;
    chunk_memory layout;
    uint64_t marks[2];
} column_pass;

typedef struct column_span {
    int64_t first;
    int64_t count;
} column_span;

static column_span chunk_of(const column_pass *job, int32_t rank, int64_t chunk)
{
    const int64_t share = share_size(job->whole.width, rank, job->graph->ranks);
    return (column_span){share_start(job->whole.width, rank, job->graph->ranks) +
                             share_start(share, chunk, job->chunks),
                         share_size(share, chunk, job->chunks)};
}

/* A rank's rows, in a matrix that has all `rows`. */
static row_window rows_of(const column_pass *job, int32_t rank, float *matrix, int64_t rows,
                          int64_t width)
{
    const int32_t ranks = job->graph->ranks;
    return dense_window(matrix ? matrix + share_start(rows, rank, ranks) * width : NULL,
                        share_size(rows, rank, ranks), width);
}

/* A rank's chunk, in the caller's matrix. */
static row_window columns_of(const column_pass *job, int32_t rank, int64_t chunk, const float *own,
                             int64_t rows)
{
    const column_span span = chunk_of(job, rank, chunk);
    return (row_window){own ? (float *)own + span.first : NULL, job->whole.width, span.count,
                        share_size(rows, job->graph->rank, job->graph->ranks)};
}

/* Gives rows to the rank so many rounds on, and takes those of the rank as many back. */
static perch_status send_and_receive(const column_pass *job, int32_t round, row_window given,
                                     collection wanted, perch_error *err)
{
    if (round == 0)
        return executor_copy(job->graph, wanted.into, given, wanted.adds, err);
    TRY(mailbox_offer(graph_mailbox(job->graph), rank_after(job->graph, round), wanted.channel,
                      given, err));
    return mailbox_collect(graph_mailbox(job->graph), wanted, err);
}

static perch_status split(const column_pass *job, int64_t chunk, const float *own, float *all,
                          int64_t rows, perch_error *err)
{
    const int64_t width = chunk_of(job, job->graph->rank, chunk).count;
    for (int32_t round = 0; round < job->graph->ranks; round++) {
        const int32_t from = rank_after(job->graph, -round);
        TRY(send_and_receive(
            job, round, columns_of(job, rank_after(job->graph, round), chunk, own, rows),
            (collection){from, OUTWARD, rows_of(job, from, all, rows, width)}, err));
    }
    return PERCH_OK;
}

static perch_status request_chunk(column_pass *job, int64_t chunk, perch_error *err)
{
    if (chunk >= job->chunks)
        return PERCH_OK;
    const chunk_set *set = &job->layout.on_host[chunk % 2];
    if (!job->backward || reads_rows_again(job->whole.reduce))
        TRY(split(job, chunk, job->step->rows, set->rows, job->whole.sources, err));
    if (job->backward)
        TRY(split(job, chunk, job->step->of_out, set->of_out, job->whole.destinations, err));
    if (job->graph->ranks > 1)
        job->marks[chunk % 2] = mailbox_mark(graph_mailbox(job->graph));
    return PERCH_OK;
}

static int64_t rows_at_end(const column_pass *job, int end)
{
    return end ? job->whole.destinations : job->whole.sources;
}

static perch_status return_chunk(const column_pass *job, int64_t chunk, perch_error *err)
{
    const int64_t width = chunk_of(job, job->graph->rank, chunk).count;
    const int64_t rows = rows_at_end(job, !job->backward);
    const float *own = job->backward ? job->step->of_rows : job->step->out;
    float *all = job->layout.on_host[chunk % 2].result;
    for (int32_t round = 0; round < job->graph->ranks; round++) {
        const int32_t from = rank_after(job->graph, -round);
        TRY(send_and_receive(
            job, round, rows_of(job, rank_after(job->graph, round), all, rows, width),
            (collection){from, HOMEWARD, columns_of(job, from, chunk, own, rows), job->step->adds},
            err));
    }
    return PERCH_OK;
}

/* Every rank gets all the scores. With `home`, each gets its own nodes' gradients, added up. */
static perch_status exchange_scores(const column_pass *job, bool home, perch_error *err)
{
    const pass *step = job->step;
    const float *const scores[] = {step->attention.source_scores,
                                   step->attention.destination_scores};
    const float *const gradients[] = {step->of_source_scores, step->of_destination_scores};
    for (int end = 0; step->shape.heads && end < 2; end++) {
        const int64_t rows = rows_at_end(job, end);
        const int64_t heads = step->shape.heads;
        const row_window own =
            dense_window(home ? gradients[end] : scores[end],
                         share_size(rows, job->graph->rank, job->graph->ranks), heads);
        float *all = home ? job->layout.scores.gradient[end] : job->layout.scores.of[end];
        for (int32_t round = 0; round < job->graph->ranks; round++) {
            const int32_t to = rank_after(job->graph, round);
            const int32_t from = rank_after(job->graph, -round);
            TRY(home ? send_and_receive(job, round, rows_of(job, to, all, rows, heads),
                                        (collection){from, HOMEWARD, own, round > 0}, err)
                     : send_and_receive(
                           job, round, own,
                           (collection){from, OUTWARD, rows_of(job, from, all, rows, heads)}, err));
        }
    }
    return PERCH_OK;
}

/* These two have nothing to do for the CPU, or for a matrix that the call has no use for. */
static perch_status upload(const column_pass *job, gpu_queue queue, float *to, const float *from,
                           int64_t count, perch_error *err)
{
    const pin *room = &job->graph->chunk_room.held;
    return to == from ? PERCH_OK
                      : queue_upload(queue, to, room, (size_t)((const char *)from - room->on_host),
                                     (size_t)count * sizeof *to, err);
}

static perch_status download(const column_pass *job, gpu_queue queue, const float *to,
                             const float *from, int64_t count, perch_error *err)
{
    const pin *room = &job->graph->chunk_room.held;
    return to == from ? PERCH_OK
                      : queue_download(queue, room, (size_t)((const char *)to - room->on_host),
                                       from, (size_t)count * sizeof *to, err);
}

static perch_status begin_scores(const column_pass *job, perch_error *err)
{
    const score_set *folded = &job->layout.folded_scores;
    for (int end = 0; end < 2; end++) {
        const int64_t count = rows_at_end(job, end) * job->whole.heads;
        TRY(upload(job, job->graph->queue, folded->of[end], job->layout.scores.of[end], count,
                   err));
        TRY(executor_clear(job->graph, folded->gradient[end], job->backward ? count : 0, err));
    }
    return PERCH_OK;
}

static perch_status end_scores(const column_pass *job, perch_error *err)
{
    for (int end = 0; end < 2; end++)
        TRY(download(job, job->graph->queue, job->layout.scores.gradient[end],
                     job->layout.folded_scores.gradient[end],
                     rows_at_end(job, end) * job->whole.heads, err));
    return PERCH_OK;
}

static perch_status fold_set(const column_pass *job, column_span span, const chunk_set *set,
                             perch_error *err)
{
    const score_set *scores = &job->layout.folded_scores;
    pass chunk = {job->graph,
                  job->step->edges,
                  job->whole,
                  set->rows,
                  job->backward ? job->layout.out_again : set->result,
                  job->step->attention,
                  set->of_out,
                  set->result,
                  scores->gradient[0],
                  scores->gradient[1],
                  false,
                  job->layout.tape,
                  job->layout.spare};
    chunk.shape.width = span.count;
    chunk.attention.first_column = span.first;
    chunk.attention.source_scores = scores->of[0];
    chunk.attention.destination_scores = scores->of[1];
    if (!job->backward || reads_rows_again(job->whole.reduce))
        TRY(pass_forward(&chunk, err));
    return job->backward ? pass_backward(&chunk, err) : PERCH_OK;
}

/* A result's room is free once it has been taken. The CPU has by then offered the chunk between,
 * unless that is empty. */
static perch_status await_chunk(const column_pass *job, int64_t chunk, perch_error *err)
{
    perch_graph *graph = job->graph;
    const bool spares_one =
        !graph->device && chunk > 0 && chunk_of(job, graph->rank, chunk - 1).count > 0;
    for (int32_t round = 1; round < graph->ranks; round++)
        TRY(mailbox_await_taken(graph_mailbox(graph), rank_after(graph, round), HOMEWARD,
                                spares_one, err));
    return graph->ranks > 1 ? await_rows(graph, job->marks[chunk % 2], err) : PERCH_OK;
}

/* The CPU has folded it when this returns, and a GPU has only been told to. */
static perch_status start_chunk(const column_pass *job, int64_t chunk, perch_error *err)
{
    perch_graph *graph = job->graph;
    const column_span span = chunk_of(job, graph->rank, chunk);
    const chunk_set *on_host = &job->layout.on_host[chunk % 2];
    const chunk_set *folded = &job->layout.folded[chunk % 2];
    const gpu_queue queue = graph->own_queues[chunk % 2];
    graph->totals.columns += span.count;
    graph->totals.chunks++;
    TRY(await_chunk(job, chunk, err));
    TRY(upload(job, queue, folded->rows, on_host->rows, job->whole.sources * span.count, err));
    TRY(upload(job, queue, folded->of_out, on_host->of_out, job->whole.destinations * span.count,
               err));
    TRY(executor_begin(graph, queue, err));
    if (chunk == 0)
        TRY(begin_scores(job, err));
    TRY(fold_set(job, span, folded, err));
    TRY(executor_end(graph, err));
    if (chunk + 1 == job->chunks)
        TRY(end_scores(job, err));
    TRY(download(job, queue, on_host->result, folded->result,
                 rows_at_end(job, !job->backward) * span.count, err));
    return graph->device ? queue_record(queue, graph->returned[chunk % 2], err) : PERCH_OK;
}

static perch_status finish_chunk(column_pass *job, int64_t chunk, perch_error *err)
{
    if (job->graph->device)
        TRY(event_await(job->graph->returned[chunk % 2], err));
    TRY(return_chunk(job, chunk, err));
    return request_chunk(job, chunk + 2, err);
}

static perch_status reserve_rooms(perch_graph *graph, uint64_t on_host, uint64_t on_gpu,
                                  perch_error *err)
{
    const char *what = "a chunk of columns";
    if (on_host > graph->chunk_room.room.capacity) /* growing would hold both sizes, and copy */
        pinned_free(&graph->chunk_room);
    if (!graph->device)
        return buffer_reserve(&graph->chunk_room.room, on_host, what, err);
    TRY(pinned_plan(&graph->chunk_room, on_host, what, &(uint64_t){0}, err));
    return buffer_reserve(&graph->fold_room, on_gpu, what, err);
}

static perch_status reserve_memory(column_pass *job, perch_error *err)
{
    perch_graph *graph = job->graph;
    const pass_shape chunk = widest_chunk(job->whole, graph->ranks, job->chunks);
    cursor host = {0};
    cursor device = {0};
    cursor *folding = graph->device ? &device : &host;
    lay_out_memory(&host, folding, chunk, job->chunks, job->backward);
    TRY(reserve_rooms(graph, host.used, device.used, err));
    host = (cursor){graph->chunk_room.room.data};
    device = (cursor){graph->fold_room.data};
    job->layout = lay_out_memory(&host, folding, chunk, job->chunks, job->backward);
    /* A call in the caller's stream may still be using the room that the first copies go to. */
    for (size_t turn = 0; turn < COUNT_OF(graph->own_queues); turn++)
        TRY(executor_begin(graph, graph->own_queues[turn], err));
    return PERCH_OK;
}

static perch_status run_chunks(column_pass *job, perch_error *err)
{
    const int64_t lag =
        job->graph->device ? 1 : 0; /* a GPU is given a chunk before the last is back */
    TRY(reserve_memory(job, err));
    TRY(exchange_scores(job, false, err));
    TRY(request_chunk(job, 0, err));
    TRY(request_chunk(job, 1, err));
    for (int64_t chunk = 0; chunk < job->chunks + lag; chunk++) {
        if (chunk < job->chunks)
            TRY(start_chunk(job, chunk, err));
        if (chunk >= lag)
            TRY(finish_chunk(job, chunk - lag, err));
    }
    if (job->backward)
        TRY(exchange_scores(job, true, err));
    return job->graph->ranks > 1
               ? await_rows(job->graph, mailbox_mark(graph_mailbox(job->graph)), err)
               : PERCH_OK;
}

perch_status pass_by_columns(const pass *step, bool backward, perch_error *err)
{
    perch_graph *graph = step->graph;
    column_pass job = {step, graph, backward, step->shape};
    job.whole.sources = step->edges->shards[0].sources.count;
    job.whole.destinations = step->edges->destinations.count;
    const chunking chosen =
        choose_chunks(job.whole, graph->ranks, graph->device, backward, graph->options.chunk_bytes);
    if (chosen.chunks == 0)
        return fail(err, PERCH_EBUDGET,
                    "aggregating one column at a time needs %s, but there is room for %s",
                    bytes_text(chosen.bytes).text, bytes_text(graph->options.chunk_bytes).text);
    job.chunks = chosen.chunks;
    graph->totals.layout_changes += graph->options.division == PERCH_BY_COLUMNS ? 2 : 0;
    const perch_status status = run_chunks(&job, err);
    if (status != PERCH_OK && graph->device)
        gpu_drain(graph->device);
    return graph->ranks > 1 ? mailbox_finish(graph_mailbox(graph), status, err) : status;
}
