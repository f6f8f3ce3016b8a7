#include "trainer/run/history.h"

#include <math.h>

json_t *number_or_null(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

void put_metrics(json_t **object, const trainer *self, split_role role, metrics measured)
{
    const bool valid = role == VALID;
    if (self->graph.links) {
        json_put(object, valid ? "valid_auc" : "test_auc", number_or_null(measured.auc));
        json_put(object, valid ? "valid_mrr" : "test_mrr", number_or_null(measured.mrr));
    } else {
        json_put(object, valid ? "valid_accuracy" : "test_accuracy",
                 number_or_null(measured.accuracy));
    }
}

static double metric_at(const json_t *epoch, const char *key)
{
    return json_is_real(json_object_get(epoch, key)) ? json_number_at(epoch, key) : NAN;
}

metrics validation_of(const progress *reached, int64_t epoch)
{
    const json_t *record = json_array_get(reached->epochs, (size_t)epoch);
    return (metrics){metric_at(record, "valid_loss"), metric_at(record, "valid_accuracy"),
                     metric_at(record, "valid_auc"), metric_at(record, "valid_mrr")};
}

perch_status set_validation(progress *reached, const trainer *self, int64_t epoch, metrics valid,
                            perch_error *err)
{
    json_t *record = json_incref(json_array_get(reached->epochs, (size_t)epoch));
    json_put(&record, "valid_loss", number_or_null(valid.loss));
    put_metrics(&record, self, VALID, valid);
    if (!record)
        return fail_memory(err, "the epochs' history");
    json_decref(record);
    return PERCH_OK;
}

double main_metric(const trainer *self, metrics measured)
{
    return self->graph.links ? measured.auc : measured.accuracy;
}

/* Loss breaks the many ties. With nothing to judge by, the latest is the best. */
static bool is_best(const progress *reached, const trainer *self, metrics valid)
{
    if (reached->best_epoch < 0 || isnan(main_metric(self, valid)))
        return true;
    const metrics best = validation_of(reached, reached->best_epoch);
    const double gain = main_metric(self, valid) - main_metric(self, best);
    return gain > 0 || (gain == 0 && valid.loss < best.loss);
}

perch_status validate_last_epoch(progress *reached, trainer *self, metrics valid, perch_error *err)
{
    const int64_t epoch = current_epoch(reached) - 1;
    TRY(set_validation(reached, self, epoch, valid, err));
    if (is_best(reached, self, valid)) {
        model_keep_as_best(&self->net);
        reached->best_epoch = reached->patient_since = epoch;
    }
    return PERCH_OK;
}
