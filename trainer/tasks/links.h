/* Predicting links: a pair of nodes is scored by the cosine of their rows of the last layer.
 *
 * A plain dot product starts at the scale of the features squared. With small features its gradient
 * is then weaker than weight decay, and the model barely learns. */
#ifndef PERCH_TRAINER_TASKS_LINKS_H
#define PERCH_TRAINER_TASKS_LINKS_H

#include "trainer/tasks/task.h"

/* After a forward pass: scales its output to unit length. */
perch_status normalise_outputs(trainer *self, perch_error *err);

/* Which sublayer of the last layer has the links' SOURCES or DESTINATIONS. */
static inline size_t sublayer_of_end(const edge_kind *links, int end)
{
    return end == DESTINATIONS ? links->to > links->from : links->from > links->to;
}

/* A batch's pairs, with the last layer's rows as they are. */
link_batch read_pairs(const trainer *self, const perch_batch *batch);

static inline tile all_pairs(backend *on, const link_batch *pairs)
{
    return tile_of(on, pairs->links + pairs->negatives);
}

/* After a forward pass: adds the loss to `*total`, and leaves its gradient in place of the rows. */
perch_status take_link_loss(trainer *self, const perch_batch *batch, loss_totals *total,
                            perch_error *err);

#endif
