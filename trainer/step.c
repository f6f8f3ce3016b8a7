/* One training step: forward, the task's loss, backward, the ranks' average, and Adam. */
#include "trainer/classes.h"
#include "trainer/host_batch.h"
#include "trainer/links.h"
#include "trainer/passes.h"

#include <float.h>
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
    if (!loader || first + self->peers.rank >= perch_loader_batches_per_epoch(loader))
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

perch_status trainer_gradient(trainer *self, const perch_batch *batch, score *total,
                              perch_error *err)
{
    const scene view = {self, batch, WEIGHTS, .training = true};
    TRY(forward_pass(&view, err));
    TRY(self->graph.links ? take_link_loss(self, batch, total, err)
                          : take_class_loss(self, total, err));
    return backward_pass(&view, err);
}

/* A NaN that no root reads may still reach the weights, as a product with a gradient of 0. */
static bool is_sound(const trainer *self, score reached)
{
    const float *gradient = model_values(&self->net, GRADIENT);
    int spoilt = !isfinite(reached.loss);
    for (size_t i = 0; i < self->net.size; i++)
        spoilt |= !(fabsf(gradient[i]) <= FLT_MAX);
    return !spoilt;
}

/* Every rank fails alike, so that none takes this for a lost rank, and saves the weights. `spoilt`
 * is NULL but on a rank whose own batch is. */
static perch_status refuse_together(trainer *self, const perch_batch *spoilt, perch_error *err)
{
    const perch_key own = spoilt ? perch_batch_key(spoilt) : (perch_key){0};
    int64_t last[] = {own.epoch, own.batch};
    char place[64];
    TRY(peers_reduce(&self->peers, last, COUNT_OF(last), PERCH_I64, PERCH_COMBINE_MAX, err));
    if (trains_whole(&self->settings))
        snprintf(place, sizeof place, "%" PRId64, self->net.steps);
    else
        snprintf(place, sizeof place, "%" PRId64 ", batch %" PRId64, last[0], last[1]);
    return fail(err, PERCH_EINVAL,
                "the loss or its gradient is not finite in epoch %s; look for NaN in the features, "
                "or lower train.lr",
                place);
}

perch_status score_over_ranks(trainer *self, score *total, perch_error *err)
{
    double sums[] = {total->loss, (double)total->labelled, (double)total->correct};
    TRY(peers_reduce(&self->peers, sums, COUNT_OF(sums), PERCH_F64, PERCH_COMBINE_SUM, err));
    *total = (score){sums[0], (int64_t)sums[1], (int64_t)sums[2]};
    return PERCH_OK;
}

/* A batch's gradient is that of its own mean, so it counts by its share of the loss's terms. */
static void weigh_gradient(trainer *self, score own, score all)
{
    float *gradient = model_values(&self->net, GRADIENT);
    const float share = (float)((double)own.labelled / (double)MAX(all.labelled, 1));
    for (size_t i = 0; i < self->net.size; i++)
        gradient[i] = own.labelled ? share * gradient[i] : 0;
}

static bool has_work(const trainer *self, const perch_batch *batch)
{
    return trains_whole(&self->settings) || (batch && batch_root_count(self, batch) > 0);
}

/* On the whole graph, every rank has seen the statistics of all already. */
static perch_status unite_statistics(trainer *self, bool has_worked, perch_error *err)
{
    model *net = &self->net;
    if (!net->statistics_size || trains_whole(&self->settings))
        return PERCH_OK;
    if (!has_worked)
        memset(net->seen, 0, net->statistics_size * sizeof *net->seen);
    return peers_reduce(&self->peers, net->seen, net->statistics_size, PERCH_F64, PERCH_COMBINE_SUM,
                        err);
}

perch_status trainer_observe(trainer *self, const perch_batch *batch, model_array weights,
                             perch_error *err)
{
    if (has_work(self, batch))
        TRY(forward_pass(&(scene){self, batch, weights, .training = true}, err));
    TRY(unite_statistics(self, has_work(self, batch), err));
    model_remember(&self->net, weights, 1);
    return PERCH_OK;
}

/* An epoch has all the roots, so statistics from further back would only be staler. With few steps
 * to an epoch they would lag far behind the weights. */
static double momentum_of(const trainer *self)
{
    return fmax(MOMENTUM, 1 / (double)MAX(self->steps_per_epoch, 1));
}

perch_status trainer_step(trainer *self, const perch_batch *batch, score *total, perch_error *err)
{
    const bool whole = trains_whole(&self->settings);
    score own = {0};
    if (has_work(self, batch))
        TRY(trainer_gradient(self, batch, &own, err));
    const bool is_own_sound = own.labelled == 0 || is_sound(self, own);
    score all = own;
    TRY(score_over_ranks(self, &all, err));
    if (all.labelled == 0)
        return PERCH_OK;
    if (!whole && self->peers.count > 1)
        weigh_gradient(self, own, all);
    TRY(peers_reduce(&self->peers, model_values(&self->net, GRADIENT), self->net.size, PERCH_F32,
                     PERCH_COMBINE_SUM, err));
    if (self->peers.count > 1 ? !is_sound(self, all) : !is_own_sound)
        return refuse_together(self, is_own_sound ? NULL : batch, err);
    TRY(unite_statistics(self, has_work(self, batch), err));
    model_remember(&self->net, WEIGHTS, 1 - momentum_of(self));
    model_update(&self->net, &self->settings);
    *total = (score){total->loss + all.loss, total->labelled + all.labelled,
                     total->correct + all.correct};
    return PERCH_OK;
}
