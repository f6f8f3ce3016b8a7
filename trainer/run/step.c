/* One training step: forward, the task's loss, backward, the ranks' average, and Adam. */
#include "trainer/model/pass.h"
#include "trainer/run/host_batch.h"
#include "trainer/run/trainer.h"
#include "trainer/tasks/links.h"
#include "trainer/tasks/nodes.h"

#include <inttypes.h>
#include <math.h>

static const double MOMENTUM = 0.1; /* of batch normalisation, as in PyTorch */

perch_status open_training_batches(const trainer *self, int64_t epoch, int64_t batch,
                                   perch_loader **out, perch_error *err)
{
    const perch_loader_options start = {.size = sizeof start,
                                        .start_epoch = epoch,
                                        .start_batch = batch,
                                        .omit_tables = !carries_features(&self->graph)};
    *out = NULL;
    return trains_whole(&self->settings) ? PERCH_OK
                                         : perch_loader_open(self->runtime, &start, out, err);
}

perch_status next_training_batch(const trainer *self, perch_loader *loader, int64_t first,
                                 perch_batch **out, perch_error *err)
{
    *out = NULL;
    if (!loader || first + self->ranks.rank >= perch_loader_batches_per_epoch(loader))
        return PERCH_OK;
    TRY(perch_loader_next(loader, out, err));
    return move_to_host(out, err);
}

int64_t batch_root_count(const trainer *self, const perch_batch *batch)
{
    const edge_kind *links = self->graph.links;
    return links ? perch_batch_array(batch, links->name, "input_id")->shape[0]
                 : nodes_before(batch, root_kind(self), 0);
}

perch_status trainer_gradient(trainer *self, const perch_batch *batch, loss_totals *total,
                              perch_error *err)
{
    const model_pass view = {self, batch, WEIGHTS, .training = true};
    TRY(forward_pass(&view, err));
    TRY(self->graph.links ? take_link_loss(self, batch, total, err)
                          : take_class_loss(self, total, err));
    return backward_pass(&view, err);
}

/* A NaN that no root reads may still reach the weights, as a product with a gradient of 0. */
static bool is_finite(const trainer *self, loss_totals reached)
{
    return isfinite(reached.loss) && model_gradient_is_finite(&self->net);
}

/* Every rank fails alike, so that none takes this for a lost rank, and saves the weights. `culprit`
 * is NULL but on a rank whose own batch is not finite. */
static perch_status refuse_together(trainer *self, const perch_batch *culprit, perch_error *err)
{
    const perch_key own = culprit ? perch_batch_key(culprit) : (perch_key){0};
    int64_t last[] = {own.epoch, own.batch};
    char place[64];
    TRY(group_max(&self->ranks, last, COUNT_OF(last), err));
    if (trains_whole(&self->settings))
        snprintf(place, sizeof place, "%" PRId64, self->net.steps);
    else
        snprintf(place, sizeof place, "%" PRId64 ", batch %" PRId64, last[0], last[1]);
    return fail(err, PERCH_EINVAL,
                "the loss or its gradient is not finite in epoch %s; look for NaN in the features, "
                "or lower train.lr",
                place);
}

static bool has_work(const trainer *self, const perch_batch *batch)
{
    return trains_whole(&self->settings) || (batch && batch_root_count(self, batch) > 0);
}

/* On the whole graph, every rank has seen the statistics of all already. */
static perch_status join_statistics(trainer *self, bool has_worked, perch_error *err)
{
    model *net = &self->net;
    if (!net->statistics_size || trains_whole(&self->settings))
        return PERCH_OK;
    if (!has_worked)
        memset(net->seen, 0, net->statistics_size * sizeof *net->seen);
    return group_sum(&self->ranks, net->seen, net->statistics_size, PERCH_F64, err);
}

perch_status trainer_observe(trainer *self, const perch_batch *batch, model_array weights,
                             perch_error *err)
{
    if (has_work(self, batch))
        TRY(forward_pass(&(model_pass){self, batch, weights, .training = true}, err));
    TRY(join_statistics(self, has_work(self, batch), err));
    model_remember(&self->net, weights, 1);
    return PERCH_OK;
}

/* An epoch has all the roots, so statistics from further back would only be staler. With few steps
 * to an epoch they would lag far behind the weights. */
static double momentum_of(const trainer *self)
{
    return fmax(MOMENTUM, 1 / (double)MAX(self->net.steps_per_epoch, 1));
}

perch_status trainer_step(trainer *self, const perch_batch *batch, loss_totals *total,
                          perch_error *err)
{
    const bool whole = trains_whole(&self->settings);
    loss_totals own = {0};
    if (has_work(self, batch))
        TRY(trainer_gradient(self, batch, &own, err));
    const bool is_own_finite = own.labelled == 0 || is_finite(self, own);
    loss_totals all = own;
    TRY(group_add_totals(&self->ranks, &all, err));
    if (all.labelled == 0)
        return PERCH_OK;
    /* A batch's gradient is that of its own mean, so it counts by its share of the loss's terms. */
    if (!whole && self->ranks.count > 1)
        model_scale_gradient(&self->net, (float)((double)own.labelled / (double)all.labelled));
    TRY(group_sum(&self->ranks, model_values(&self->net, GRADIENT), self->net.size, PERCH_F32,
                  err));
    if (self->ranks.count > 1 ? !is_finite(self, all) : !is_own_finite)
        return refuse_together(self, is_own_finite ? NULL : batch, err);
    TRY(join_statistics(self, has_work(self, batch), err));
    model_remember(&self->net, WEIGHTS, 1 - momentum_of(self));
    model_update(&self->net);
    *total = (loss_totals){total->loss + all.loss, total->labelled + all.labelled,
                           total->correct + all.correct};
    return PERCH_OK;
}
