/* Predicting links: a pair of nodes is scored by the cosine of their rows of the last layer.
 *
 * A plain dot product starts at the scale of the features squared. With small features its gradient
 * is then weaker than weight decay, and the model barely learns. */
#ifndef PERCH_TRAINER_LINKS_H
#define PERCH_TRAINER_LINKS_H

#include "trainer/trainer.h"

/* A batch's links and negatives, by local id, with their ends' rows at unit length. */
typedef struct link_batch {
    int64_t links;
    int64_t negatives;
    int64_t per_link; /* triplets' negatives, which keep their link's source; 0 for binary ones */
    const int64_t *sources; /* of the links, then of binary negatives */
    const int64_t *destinations;
    const int64_t *negative_destinations;
    size_t parts[2]; /* of the last layer: the sources' and the destinations' */
    const float *rows[2];
    int64_t width;
} link_batch;

typedef struct node_pair {
    int64_t source;
    int64_t destination;
} node_pair;

/* After a forward pass: scales its output to unit length. */
perch_status normalise_outputs(trainer *self, perch_error *err);

/* Which part of the last layer has the links' sources, for an `end` of 0, or their destinations. */
static inline size_t part_of_end(const edge_kind *links, size_t end)
{
    return end ? links->to > links->from : links->from > links->to;
}

/* A batch's pairs, with the last layer's rows as they are. */
link_batch read_pairs(const trainer *self, const perch_batch *batch);

/* Both of those. */
perch_status links_of(trainer *self, const perch_batch *batch, link_batch *out, perch_error *err);

/* Pairs are numbered with the links first, and then the negatives. */
node_pair pair_at(const link_batch *pairs, int64_t index);
float pair_score(const link_batch *pairs, node_pair pair);

/* Adds the loss to `*total`, and the gradient of its mean to `gradients`, by part, unless NULL. */
void link_loss(const link_batch *pairs, const buffer *gradients, score *total);

/* After a forward pass: adds the loss to `*total`, and leaves its gradient in place of the rows. */
perch_status take_link_loss(trainer *self, const perch_batch *batch, score *total,
                            perch_error *err);

#endif
