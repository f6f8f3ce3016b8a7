/* Going on from a checkpoint of version 1. That has no running statistics, and its figures may have
 * been measured otherwise: by batches of the job's size, or with a link in sight. */
#include "trainer/run/checkpoint.h"

#include "base/observer.h"
#include "trainer/eval/evaluate.h"

#include <math.h>

enum { MOST_STEPS = 20 }; /* running statistics reach back about as far */

static perch_status observe_steps(trainer *self, perch_loader *loader, perch_error *err)
{
    const int64_t ranks = self->ranks.count;
    const int64_t batches = loader ? perch_loader_batches_per_epoch(loader) : 1;
    for (int64_t first = 0; first < MIN(batches, MOST_STEPS * ranks); first += ranks) {
        perch_batch *batch CLEANUP(release_batch) = NULL;
        TRY(next_training_batch(self, loader, first, &batch, err));
        TRY(trainer_observe(self, batch, WEIGHTS, err));
        TRY(trainer_observe(self, batch, BEST_WEIGHTS, err));
    }
    return PERCH_OK;
}

static perch_status gather_statistics(trainer *self, perch_error *err)
{
    perch_loader *loader;
    TRY(open_training_batches(self, 0, 0, &loader, err));
    const perch_status status = observe_steps(self, loader, err);
    perch_loader_close(loader);
    return status;
}

/* Another processor may round otherwise. */
static bool is_alike(double one, double other)
{
    return isnan(one) ? isnan(other) : fabs(one - other) <= 1e-5 * (1 + fabs(one));
}

/* The weights of the other epochs are gone, so their figures cannot be made comparable. Nor is it
 * known any longer that they were worse, so patience starts afresh. */
static perch_status restate_history(trainer *self, progress *reached, held_out *valid, metrics best,
                                    const perch_observer *observer, perch_error *err)
{
    const int64_t last = current_epoch(reached) - 1;
    for (int64_t epoch = 0; epoch <= last; epoch++)
        TRY(set_validation(reached, self, epoch,
                           epoch == reached->best_epoch ? best : metrics_of((loss_totals){0}),
                           err));
    reached->patient_since = last;
    if (reached->next_batch > 0 || reached->best_epoch == last)
        return PERCH_OK;
    metrics latest;
    TRY(evaluate(self, valid, WEIGHTS, false, observer, &latest, err));
    return validate_last_epoch(reached, self, latest, err);
}

perch_status migrate_run(trainer *self, progress *reached, held_out *valid,
                         const perch_observer *observer, perch_error *err)
{
    if (self->net.statistics_size > 0)
        TRY(gather_statistics(self, err));
    if (reached->best_epoch < 0)
        return PERCH_OK;
    const metrics stored = validation_of(reached, reached->best_epoch);
    metrics best;
    TRY(evaluate(self, valid, BEST_WEIGHTS, false, observer, &best, err));
    if (is_alike(best.loss, stored.loss) &&
        is_alike(main_metric(self, best), main_metric(self, stored)))
        return PERCH_OK;
    log_info(first_ranks_observer(&self->ranks, observer),
             "%s was validated in another way, so its weights are measured again, and the other "
             "epochs' figures are dropped",
             self->settings.checkpoint);
    return restate_history(self, reached, valid, best, observer, err);
}
