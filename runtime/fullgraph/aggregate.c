/* Checking a call, and finding it room and a way to run. */
#include "runtime/fullgraph/pass.h"

#include "base/checked.h"
#include "base/options.h"
#include "runtime/store/files.h"

#include <stdlib.h>

enum { MOST_HOPS = 1024, WIDEST = 1 << 20 };

struct perch_tape {
    perch_runtime *runtime;
    buffer kept;
    uint64_t generation; /* of the graph, with the rest; 0 until a forward pass has ended well */
    const relation_view *edges;
    pass_shape shape;
    bool is_empty; /* the pass went by columns */
};

void perch_tape_free(perch_tape *tape)
{
    if (!tape || session_is_inherited(tape->runtime))
        return;
    buffer_free(&tape->kept);
    session_release(tape->runtime);
    free(tape);
}

static perch_status read_attention(const perch_aggregation *how, pass_shape *out, perch_error *err)
{
    const bool attends = how->reduce == PERCH_ATTENTION;
    if (!attends && (how->source_scores.data || how->destination_scores.data || how->slope != 0 ||
                     how->dropout != 0))
        return fail(err, PERCH_EINVAL, "scores, slope and dropout are for PERCH_ATTENTION only");
    if (!attends)
        return PERCH_OK;
    out->heads = array_width(&how->source_scores);
    if (out->heads < 1 || out->width % out->heads != 0 || out->heads > out->width)
        return fail(err, PERCH_EINVAL, "%lld columns cannot be divided evenly among %lld heads",
                    (long long)out->width, (long long)out->heads);
    if (!(how->slope >= 0 && how->slope <= 1 && how->dropout >= 0 && how->dropout < 1))
        return fail(err, PERCH_EINVAL,
                    "attention's slope must be from 0 to 1, and its dropout from 0 to below 1");
    return PERCH_OK;
}

perch_status read_shape(const perch_aggregation *how, const char *edges, bool is_square,
                        pass_shape *out, perch_error *err)
{
    *out = (pass_shape){how->reduce, MAX(how->hops, 1), array_width(&how->rows)};
    if ((unsigned)how->reduce > PERCH_ATTENTION)
        return fail(err, PERCH_EINVAL, "there is no reduction %d", (int)how->reduce);
    if (how->hops < 0 || how->hops > MOST_HOPS || out->width < 0 || out->width > WIDEST)
        return fail(err, PERCH_EINVAL, "an aggregation has up to %d hops and %d columns", MOST_HOPS,
                    WIDEST);
    if (!is_square && (out->hops > 1 || how->reduce == PERCH_NORMALISED))
        return fail(err, PERCH_EINVAL,
                    "%s a dataset's edge type within one node type, which '%s' is not",
                    out->hops > 1 ? "several hops need" : "PERCH_NORMALISED needs", edges);
    return read_attention(how, out, err);
}

static perch_status check_matrix(const perch_array *given, const char *name, int64_t rows,
                                 int64_t width, perch_device device, bool is_read, perch_error *err)
{
    if (given->dtype != PERCH_F32 || given->ndim < 1 || given->ndim > 2 ||
        given->shape[0] != rows || array_width(given) != width)
        return fail(err, PERCH_EINVAL, "%s must be f32 [%lld, %lld], and is %s [%lld, %lld]", name,
                    (long long)rows, (long long)width,
                    perch_dtype_name(given->dtype) ? perch_dtype_name(given->dtype) : "unknown",
                    (long long)given->shape[0], (long long)array_width(given));
    if (given->device.kind != device.kind || given->device.index != device.index)
        return fail(err, PERCH_EINVAL, "%s is not on the same device as rows", name);
    if (is_read && rows * width > 0 && (!given->data || (uintptr_t)given->data % sizeof(float)))
        return fail(err, PERCH_EINVAL, "%s has no data, or is not aligned", name);
    return PERCH_OK;
}

static perch_status check_arrays(const pass *step, const perch_aggregation *how, bool are_read,
                                 perch_error *err)
{
    const pass_shape shape = step->shape;
    const perch_device device = how->rows.device;
    TRY(check_matrix(&how->rows, "rows", shape.sources, shape.width, device, are_read, err));
    if (shape.heads) {
        TRY(check_matrix(&how->source_scores, "source_scores", shape.sources, shape.heads, device,
                         true, err));
        TRY(check_matrix(&how->destination_scores, "destination_scores", shape.destinations,
                         shape.heads, device, true, err));
    }
    if (shape.reduce == PERCH_WEIGHTED && !step->edges->has_weights)
        return fail(err, PERCH_EINVAL, "PERCH_WEIGHTED needs a graph that was given weights");
    return PERCH_OK;
}

static perch_status choose_queue(perch_graph *graph, const perch_aggregation *how, perch_error *err)
{
    gpu *device;
    TRY(session_find_device(graph->runtime, how->rows.device, how->stream, &device, err));
    if (device && device != graph->device)
        return fail(err, PERCH_EINVAL,
                    "rows is on cuda:%d, and the graph was not opened for that GPU",
                    device->id.index);
    if (device && graph->ranks > 1)
        return fail(err, PERCH_EUNSUPPORTED,
                    "a graph that ranks divide takes its arrays on the host");
    graph->queue = (gpu_queue){device, how->stream};
    return PERCH_OK;
}

static perch_status read_call(perch_graph *graph, const perch_aggregation *how, bool backward,
                              pass *out, perch_error *err)
{
    size_t relation = 0;
    TRY(session_check_process(graph->runtime, err));
    if (graph->nodes)
        TRY(dataset_edge_type(graph_dataset(graph), how->edge_type, &relation, err));
    else if (how->edge_type)
        return fail(err, PERCH_EINVAL, "a block has no edge types");
    *out = (pass){graph, &graph->relations[relation], .rows = how->rows.data};
    TRY(read_shape(how, out->edges->name, out->edges->is_square, &out->shape, err));
    out->shape.sources = out->edges->source_rows;
    out->shape.destinations = out->edges->destination_rows;
    TRY(check_arrays(out, how, !backward || reads_rows_again(how->reduce), err));
    const uint32_t drop_below = (uint32_t)((double)how->dropout * 0x1p32);
    out->attention = (fold_attention){.heads = out->shape.heads,
                                      .head_width = out->shape.width / MAX(out->shape.heads, 1),
                                      .slope = how->slope,
                                      .drop_below = drop_below,
                                      .kept_scale = (float)(1 / (1 - drop_below * 0x1p-32)),
                                      .stream = how->dropout_key,
                                      .source_scores = how->source_scores.data,
                                      .destination_scores = how->destination_scores.data};
    return choose_queue(graph, how, err);
}

static bool goes_by_columns(const perch_graph *graph, const perch_aggregation *how)
{
    return how->rows.device.kind == PERCH_CPU &&
           (graph->device || graph->options.division == PERCH_BY_COLUMNS);
}

static perch_status ready_tape(const pass *step, bool is_needed, perch_tape **tape,
                               perch_error *err)
{
    perch_graph *graph = step->graph;
    const buffer empty = executor_buffer(graph);
    if (*tape && ((*tape)->runtime != graph->runtime || (*tape)->kept.budget != empty.budget)) {
        perch_tape_free(*tape);
        *tape = NULL;
    }
    if (!*tape) {
        if (!(*tape = calloc(1, sizeof **tape)))
            return fail_memory(err, "a tape");
        **tape = (perch_tape){graph->runtime, empty};
        session_retain(graph->runtime);
    }
    (*tape)->generation = 0;
    (*tape)->edges = step->edges;
    (*tape)->shape = step->shape;
    (*tape)->is_empty = !is_needed;
    const uint64_t bytes = is_needed ? tape_bytes(step->shape) : 0;
    return bytes ? buffer_reserve(&(*tape)->kept, bytes, "a tape", err) : PERCH_OK;
}

static perch_status run_directly(pass *step, const perch_tape *tape, bool backward,
                                 perch_error *err)
{
    perch_graph *graph = step->graph;
    TRY(buffer_reserve(&graph->fold_room, spare_bytes(step->shape), "the rows between hops", err));
    step->tape = tape ? tape->kept.data : NULL;
    step->spare = graph->fold_room.data;
    graph->totals.columns += step->shape.width;
    TRY(executor_begin(graph, graph->queue, err));
    if (backward) {
        TRY(executor_clear(graph, step->of_source_scores, step->shape.sources * step->shape.heads,
                           err));
        TRY(executor_clear(graph, step->of_destination_scores,
                           step->shape.destinations * step->shape.heads, err));
    }
    TRY(backward ? pass_backward(step, err) : pass_forward(step, err));
    return executor_end(graph, err);
}

/* Peers would wait for ever for a rank that fails in mid-call, so they are made to fail too. */
static perch_status fail_together(perch_graph *graph, perch_status status, perch_error *err)
{
    return graph->ranks > 1 && status != PERCH_OK
               ? mailbox_finish(graph_mailbox(graph), status, err)
               : status;
}

perch_status perch_graph_forward(perch_graph *graph, const perch_aggregation *how, float *out,
                                 perch_tape **tape, perch_error *err)
{
    REQUIRE(graph, err);
    REQUIRE(how, err);
    perch_aggregation own;
    pass step;
    TRY(OPTIONS_COPY(&own, how, err));
    TRY(read_call(graph, &own, false, &step, err));
    if (step.shape.destinations * step.shape.width > 0)
        REQUIRE(out, err);
    step.out = out;
    tape = tape ? tape : &graph->spare_tape;
    const bool by_columns = goes_by_columns(graph, &own);
    if (graph->nodes) /* it reads no file, but may be all that a job does from here on */
        TRY(fail_together(graph, files_confirm(&graph->runtime->data, err), err));
    TRY(fail_together(graph, ready_tape(&step, !by_columns, tape, err), err));
    TRY(by_columns ? pass_by_columns(&step, false, err)
                   : fail_together(graph, run_directly(&step, *tape, false, err), err));
    (*tape)->generation = graph->generation;
    return PERCH_OK;
}

static perch_status check_tape(const pass *step, const perch_tape *tape, bool is_needed,
                               perch_error *err)
{
    const pass_shape shape = step->shape;
    if (tape && tape->generation == step->graph->generation && tape->edges == step->edges &&
        tape->shape.reduce == shape.reduce && tape->shape.hops == shape.hops &&
        tape->shape.width == shape.width && tape->shape.heads == shape.heads &&
        !(is_needed && tape->is_empty))
        return PERCH_OK;
    return fail(err, PERCH_EINVAL,
                "the tape is not that of a forward pass of this aggregation on this graph");
}

static perch_status read_gradients(pass *step, const perch_gradients *gradients, perch_error *err)
{
    const pass_shape shape = step->shape;
    perch_gradients own;
    TRY(OPTIONS_COPY(&own, gradients, err));
    const bool lacks_destinations =
        !own.of_out || (shape.heads && (!own.out || !own.of_destination_scores));
    const bool lacks_sources = !own.of_rows || (shape.heads && !own.of_source_scores);
    if (shape.width > 0 &&
        ((shape.destinations && lacks_destinations) || (shape.sources && lacks_sources)))
        return fail(err, PERCH_EINVAL, "the gradients need of_out and of_rows%s",
                    shape.heads ? ", and for attention out and those of both scores" : "");
    step->out = (float *)own.out;
    step->of_out = own.of_out;
    step->of_rows = own.of_rows;
    step->of_source_scores = own.of_source_scores;
    step->of_destination_scores = own.of_destination_scores;
    step->adds = own.adds;
    return PERCH_OK;
}

perch_status perch_graph_backward(perch_graph *graph, const perch_aggregation *how,
                                  perch_tape *tape, const perch_gradients *gradients,
                                  perch_error *err)
{
    REQUIRE(graph, err);
    REQUIRE(how, err);
    REQUIRE(gradients, err);
    perch_aggregation own;
    pass step;
    TRY(OPTIONS_COPY(&own, how, err));
    TRY(read_call(graph, &own, true, &step, err));
    TRY(read_gradients(&step, gradients, err));
    const bool by_columns = goes_by_columns(graph, &own);
    if (reads_rows_again(own.reduce))
        TRY(check_tape(&step, tape, !by_columns, err));
    TRY(fail_together(graph, shards_reverse(graph, step.edges, err), err));
    return by_columns ? pass_by_columns(&step, true, err)
                      : fail_together(graph, run_directly(&step, tape, true, err), err);
}
