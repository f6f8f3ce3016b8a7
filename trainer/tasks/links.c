#include "trainer/tasks/links.h"

#include "base/dtype.h"

link_batch read_pairs(const trainer *self, const perch_batch *batch)
{
    const edge_kind *relation = self->graph.links;
    link_batch out = {.links = perch_batch_array(batch, relation->name, "input_id")->shape[0],

                      .width = self->net.outputs};
    for (int end = SOURCES; end < ENDS; end++)
        out.rows[end] = output_layer(self)[sublayer_of_end(relation, end)].out.data;
    const perch_array *index = perch_batch_array(batch, relation->name, "edge_label_index");
    if (index) {
        out.negatives = index->shape[1] - out.links;
        out.sources = index->data;
        out.destinations = out.sources + index->shape[1];
        out.negative_destinations = out.destinations + out.links;
        return out;
    }
    const perch_array *negatives = perch_batch_array(batch, relation->name, "dst_neg_index");
    out.per_link = array_width(negatives);
    out.negatives = out.links * out.per_link;
    out.sources = perch_batch_array(batch, relation->name, "src_index")->data;
    out.destinations = perch_batch_array(batch, relation->name, "dst_pos_index")->data;
    out.negative_destinations = negatives->data;
    return out;
}

perch_status normalise_outputs(trainer *self, perch_error *err)
{
    backend *on = &self->compute;
    for (size_t i = 0; i < output_type_count(self); i++) {
        sublayer *sub = &output_layer(self)[i];
        TRY(reserve_rows(on, &sub->lengths, sub->rows, 1, err));
        on->ops->loss->to_unit_length(tile_of(on, sub->rows), self->net.outputs, sub->out.data,
                                      sub->lengths.data);
    }
    return PERCH_OK;
}

perch_status take_link_loss(trainer *self, const perch_batch *batch, loss_totals *total,
                            perch_error *err)
{
    backend *on = &self->compute;
    const sublayer *last = output_layer(self);
    buffer *gradients = self->task->link_gradients;
    TRY(normalise_outputs(self, err));
    const link_batch pairs = read_pairs(self, batch);
    for (size_t i = 0; i < output_type_count(self); i++) {
        TRY(reserve_rows(on, &gradients[i], last[i].rows, pairs.width, err));
        on->ops->dense->fill(tile_of(on, last[i].rows), pairs.width, NULL, gradients[i].data);
    }
    float *const of_rows[ENDS] = {gradients[sublayer_of_end(self->graph.links, SOURCES)].data,
                                  gradients[sublayer_of_end(self->graph.links, DESTINATIONS)].data};
    on->ops->loss->link_loss(all_pairs(on, &pairs), &pairs, of_rows, total);
    for (size_t i = 0; i < output_type_count(self); i++)
        on->ops->loss->unit_length_backward(tile_of(on, last[i].rows), pairs.width,
                                            last[i].lengths.data, gradients[i].data,
                                            last[i].out.data);
    return PERCH_OK;
}
