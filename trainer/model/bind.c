/* Tying a layer to the rows and edges of a pass. */
#include "trainer/model/pass.h"

/* A reduction costs by the width, so it goes on the narrower side of the weights; unless its result
 * can be kept, when it costs nothing. */
term_order order_on_whole_graph(const train_settings *settings, int64_t layer,
                                const sublayer_shape *shape, const term *each)
{
    if (!each->relation)
        return MULTIPLY_ONLY;
    const bool narrows = shape->outputs < each->width && !has_fixed_inputs(settings, layer);
    return each->heads || each->hops || narrows ? MULTIPLY_FIRST : AGGREGATE_FIRST;
}

static perch_status bind_to_whole(trainer *self, int64_t layer, sublayer *sub, perch_error *err)
{
    sub->nodes = self->types[sub->shape->type].nodes.data;
    sub->rows = self->types[sub->shape->type].nodes.shape[0];
    for (size_t i = 0; i < sub->shape->term_count; i++) {
        const term *each = &sub->shape->terms[i];
        const term_order order = order_on_whole_graph(&self->settings, layer, sub->shape, each);
        TRY(term_bind(&self->compute, sub, i, self->hidden[each->type], order, err));
        sub->terms[i].edges.graph = self->whole;
    }
    return PERCH_OK;
}

static void bind_dropout(const model_pass *pass, int64_t layer, sublayer *sub)
{
    const model *net = &pass->self->net;
    const train_settings *settings = &pass->self->settings;
    const uint64_t stream = dropout_stream(net, FOR_DROPOUT, layer, sub->shape->type);
    sub->activation = (activation){settings->model->activation,
                                   {pass->training ? settings->dropout : 0, stream, sub->nodes}};
    if (!sub->shape->terms->heads)
        return;
    perch_aggregation *how = &sub->terms->edges.how;
    how->dropout = pass->training ? (float)settings->attention_dropout : 0;
    how->dropout_key = dropout_stream(net, FOR_ATTENTION_DROPOUT, layer, 0);
}

static perch_status reserve_norm(const backend *on, sublayer *sub, perch_error *err)
{
    const int64_t width = sub->norm.width = sub->shape->outputs;
    if (!term_has_sums(sub))
        TRY(reserve_rows(on, &sub->sums, sub->rows, width, err));
    TRY(reserve_rows(on, &sub->norm.vectors, NORM_VECTORS, width, err));
    return on->ops->reserve(&sub->norm.sums, norm_statistics_size(width) * sizeof(double),
                            "batch normalisation", err);
}

perch_status bind_layer(const model_pass *pass, int64_t layer, perch_error *err)
{
    trainer *self = pass->self;
    backend *on = &self->compute;
    const hop_span hops = span_of_layer(&self->graph, layer, self->net.layer_count);
    sublayer *end = self->layers[layer] + self->net.layers[layer].count;
    for (sublayer *sub = self->layers[layer]; sub < end; sub++) {
        sub->parameters = model_values(&self->net, pass->weights) + sub->shape->start;
        TRY(pass->batch
                ? sublayer_bind_batch(on, sub, &self->graph, self->hidden, pass->batch, hops, err)
                : bind_to_whole(self, layer, sub, err));
        bind_dropout(pass, layer, sub);
        if (sub->shape->normalised)
            TRY(reserve_norm(on, sub, err));
        TRY(reserve_rows(on, &sub->out, sub->rows, sub->shape->outputs, err));
    }
    for (const sublayer *sub = self->layers[layer]; sub < end; sub++)
        self->hidden[sub->shape->type] = (row_source){
            .matrix = rows_view(&sub->out, sub->rows, sub->shape->outputs), .by_local_id = true};
    return PERCH_OK;
}

void release_layer(trainer *self, int64_t layer)
{
    for (size_t i = 0; self->layers[layer] && i < self->net.layers[layer].count; i++)
        sublayer_release(&self->compute, &self->layers[layer][i]);
}
