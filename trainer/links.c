#include "trainer/links.h"

#include "base/dtype.h"

#include <cblas.h>
#include <math.h>

/* A score is SHARPNESS * cosine + OFFSET. Unrelated rows are near right angles, so the offset lets
 * them count as negatives without having to point apart, which only a few could. */
static const float SHARPNESS = 5;
static const float OFFSET = -2;

/* Added to a squared length, so that a row of zeros has a gradient of a sane size. */
static const float LEAST_SQUARE = 1e-6F;

static perch_status normalise(part_state *part, int64_t width, perch_error *err)
{
    TRY(reserve_rows(&part->lengths, part->rows, 1, err));
    float *lengths = part->lengths.data;
    for (int64_t row = 0; row < part->rows; row++) {
        float *values = rows_at(&part->out, row, width);
        lengths[row] = sqrtf(cblas_sdot((int)width, values, 1, values, 1) + LEAST_SQUARE);
        for (int64_t i = 0; i < width; i++)
            values[i] /= lengths[row];
    }
    return PERCH_OK;
}

/* Replaces the unit rows with the gradient at the rows that they were made from. */
static void normalise_backward(part_state *part, int64_t width, const buffer *unit_gradient)
{
    const float *lengths = part->lengths.data;
    for (int64_t row = 0; row < part->rows; row++) {
        float *values = rows_at(&part->out, row, width);
        const float *gradient = rows_at(unit_gradient, row, width);
        const float along = cblas_sdot((int)width, values, 1, gradient, 1);
        for (int64_t i = 0; i < width; i++)
            values[i] = (gradient[i] - along * values[i]) / lengths[row];
    }
}

link_batch read_pairs(const trainer *self, const perch_batch *batch)
{
    const edge_kind *relation = self->graph.links;
    link_batch out = {.links = perch_batch_array(batch, relation->name, "input_id")->shape[0],
                      .parts = {part_of_end(relation, 0), part_of_end(relation, 1)},
                      .width = self->net.outputs};
    for (size_t end = 0; end < 2; end++)
        out.rows[end] = output_parts(self)[out.parts[end]].out.data;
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
    for (size_t i = 0; i < output_part_count(self); i++)
        TRY(normalise(&output_parts(self)[i], self->net.outputs, err));
    return PERCH_OK;
}

perch_status links_of(trainer *self, const perch_batch *batch, link_batch *out, perch_error *err)
{
    TRY(normalise_outputs(self, err));
    *out = read_pairs(self, batch);
    return PERCH_OK;
}

node_pair pair_at(const link_batch *pairs, int64_t index)
{
    const int64_t negative = index - pairs->links;
    if (negative < 0)
        return (node_pair){pairs->sources[index], pairs->destinations[index]};
    return (node_pair){pairs->sources[pairs->per_link ? negative / pairs->per_link : index],
                       pairs->negative_destinations[negative]};
}

float pair_score(const link_batch *pairs, node_pair pair)
{
    const float cosine = cblas_sdot((int)pairs->width, pairs->rows[0] + pair.source * pairs->width,
                                    1, pairs->rows[1] + pair.destination * pairs->width, 1);
    return SHARPNESS * cosine + OFFSET;
}

/* `slope` is the loss's, at the pair's score. */
static void push_slope(const link_batch *pairs, node_pair pair, double slope,
                       const buffer *gradients)
{
    if (!gradients || fabs(slope) < 1e-20) /* subnormal floats would slow every product */
        return;
    const int64_t ends[] = {pair.source, pair.destination};
    for (size_t end = 0; end < 2; end++)
        cblas_saxpy((int)pairs->width, SHARPNESS * (float)slope,
                    pairs->rows[1 - end] + ends[1 - end] * pairs->width, 1,
                    rows_at(&gradients[pairs->parts[end]], ends[end], pairs->width), 1);
}

/* Adds -log(sigmoid(margin)) to the total, and returns its slope. */
static double logistic_loss(double margin, score *total)
{
    total->loss += log1p(exp(-fabs(margin))) + (margin < 0 ? -margin : 0);
    total->labelled++;
    return -1 / (1 + exp(margin));
}

static void binary_loss(const link_batch *pairs, const buffer *gradients, score *total)
{
    const int64_t count = pairs->links + pairs->negatives;
    for (int64_t i = 0; i < count; i++) {
        const node_pair pair = pair_at(pairs, i);
        const double sign = i < pairs->links ? 1 : -1;
        const double slope = logistic_loss(sign * pair_score(pairs, pair), total);
        push_slope(pairs, pair, sign * slope / (double)count, gradients);
    }
}

static void triplet_loss(const link_batch *pairs, const buffer *gradients, score *total)
{
    for (int64_t i = 0; i < pairs->negatives; i++) {
        const node_pair link = pair_at(pairs, i / pairs->per_link);
        const node_pair negative = pair_at(pairs, pairs->links + i);
        const double margin = (double)pair_score(pairs, link) - pair_score(pairs, negative);
        const double slope = logistic_loss(margin, total) / (double)pairs->negatives;
        push_slope(pairs, link, slope, gradients);
        push_slope(pairs, negative, -slope, gradients);
    }
}

void link_loss(const link_batch *pairs, const buffer *gradients, score *total)
{
    (pairs->per_link ? triplet_loss : binary_loss)(pairs, gradients, total);
}

perch_status take_link_loss(trainer *self, const perch_batch *batch, score *total, perch_error *err)
{
    link_batch pairs;
    TRY(links_of(self, batch, &pairs, err));
    const size_t part_count = output_part_count(self);
    part_state *parts = output_parts(self);
    for (size_t i = 0; i < part_count; i++) {
        TRY(reserve_rows(&self->link_gradients[i], parts[i].rows, pairs.width, err));
        memset(self->link_gradients[i].data, 0,
               (size_t)(parts[i].rows * pairs.width) * sizeof(float));
    }
    link_loss(&pairs, self->link_gradients, total);
    for (size_t i = 0; i < part_count; i++)
        normalise_backward(&parts[i], pairs.width, &self->link_gradients[i]);
    return PERCH_OK;
}
