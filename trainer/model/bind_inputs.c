/* The first layer's inputs in a pass. GraphSAGE on a batch reads them where they are. Anything else
 * needs a matrix of the pass's nodes, which may be normalised, and have dropout. */
#include "trainer/model/pass.h"

typedef struct preparation {
    const type_state *state;
    int64_t width;
    bool gathers;
    bool normalises;
    dropout drop;
    const buffer *dropped;
} preparation;

static perch_status prepare_tile(const void *context, tile at, perch_error *err)
{
    const preparation *job = context;
    float *rows = rows_at(&job->state->inputs, at.first, job->width);
    if (job->gathers)
        TRY(at.ops->aggregation->forward_tile(at, &job->state->gather, err));
    if (job->normalises)
        at.ops->activation->normalise_inputs(at, job->width, rows);
    if (job->drop.rate > 0)
        at.ops->activation->drop_out(at, job->width, &job->drop, rows,
                                     rows_at(job->dropped, at.first, job->width));
    return PERCH_OK;
}

/* Reads the rows, or else has the tiles gather them. */
static perch_status find_rows(const model_pass *pass, size_t type, int64_t count, preparation *job,
                              perch_error *err)
{
    trainer *self = pass->self;
    backend *on = &self->compute;
    type_state *state = &self->types[type];
    row_source input = state->source;
    TRY(reserve_rows(on, &state->inputs, count, job->width, err));
    job->normalises = self->settings.normalise_inputs;
    if (pass->batch)
        input = input_in(pass->batch, &self->graph.types[type], input);
    else if (input.table)
        return perch_graph_read(self->whole, input.table, state->inputs.data,
                                (size_t)(count * job->width) * sizeof(float), err);
    job->gathers = true;
    state->gather.from = input;
    state->gather.out = rows_view(&state->inputs, count, job->width);
    const perch_block own_rows = {.destination_count = count, .source_ids = job->drop.nodes};
    TRY(on->ops->aggregation->set_edges(on, &state->gather, &own_rows, OWN_ROWS, err));
    return on->ops->aggregation->forward(&state->gather, err);
}

static perch_status make_matrix(const model_pass *pass, size_t type, perch_error *err)
{
    trainer *self = pass->self;
    const train_settings *settings = &self->settings;
    const node_kind *kind = &self->graph.types[type];
    type_state *state = &self->types[type];
    const int64_t count =
        pass->batch ? nodes_before(pass->batch, kind, MAX_LAYERS) : state->nodes.shape[0];
    preparation job = {.state = state,
                       .width = kind->width,
                       .drop = {pass->training ? settings->input_dropout : 0,
                                dropout_stream(&self->net, FOR_INPUT_DROPOUT, 0, type),
                                pass->batch ? global_ids(pass->batch, kind) : state->nodes.data}};
    if (!state->keeps_inputs)
        TRY(find_rows(pass, type, count, &job, err));
    buffer *result = job.drop.rate > 0 && !pass->batch ? &state->dropped : &state->inputs;
    TRY(reserve_rows(&self->compute, result, count, kind->width, err));
    job.dropped = result;
    if (job.gathers || job.normalises || job.drop.rate > 0)
        TRY(for_tiles(&self->compute, count, prepare_tile, &job, err));
    state->keeps_inputs = trains_whole(settings);
    self->hidden[type] =
        (row_source){.matrix = rows_view(result, count, kind->width), .by_local_id = true};
    return PERCH_OK;
}

perch_status bind_inputs(const model_pass *pass, perch_error *err)
{
    trainer *self = pass->self;
    const train_settings *settings = &self->settings;
    const bool needs_matrix = !pass->batch || !reads_in_place(settings) ||
                              (pass->training && settings->input_dropout > 0);
    if (pass->batch)
        TRY(inputs_for_batch(self, pass->batch, err));
    for (size_t type = 0; type < self->graph.type_count; type++) {
        self->hidden[type] = self->types[type].source;
        if (needs_matrix && layer_reads(self->net.layers, type))
            TRY(make_matrix(pass, type, err));
    }
    return PERCH_OK;
}

void release_inputs(trainer *self)
{
    for (size_t type = 0; self->types && type < self->graph.type_count; type++) {
        self->compute.ops->aggregation->release(&self->types[type].gather);
        buffer_free(&self->types[type].inputs);
        buffer_free(&self->types[type].dropped);
        buffer_free(&self->types[type].gradient);
    }
}
