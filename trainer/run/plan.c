#include "trainer/run/plan.h"

#include "base/names.h"
#include "base/observer.h"
#include "trainer/run/budget.h"
#include "trainer/run/trainer.h"
#include "trainer/run/whole_job.h"

/* A plan may be for another machine, which only its report describes. */
static perch_status read_budgets(json_t *plan, budgets *out, perch_error *err)
{
    json_int_t bytes;
    json_int_t hosts;
    json_t *memories;
    int is_profile;
    bool is_read =
        json_unpack(plan, "{s{sI} s{sI} s{sb} so}", "budget", "host", &bytes, "machine", "hosts",
                    &hosts, "data", "is_profile", &is_profile, "memories", &memories) == 0;
    if (is_read)
        *out = (budgets){(uint64_t)bytes, INT64_MAX, hosts};
    for (size_t i = 0; is_read && i < json_array_size(memories); i++) {
        const char *kind;
        is_read = json_unpack(json_array_get(memories, i), "{ss sI}", "kind", &kind, "capacity",
                              &bytes) == 0;
        if (is_read && same_text(kind, "gpu"))
            out->gpu_bytes = MIN(out->gpu_bytes, (uint64_t)bytes);
    }
    if (!is_read)
        return fail(err, PERCH_EFORMAT, "the plan's report lacks its budgets, hosts or memories");
    if (is_profile)
        return fail(err, PERCH_EUNSUPPORTED,
                    "training on the whole graph is planned from the dataset, not from a profile");
    return PERCH_OK;
}

/* The model's shape needs the labels, which are read on this machine whichever is planned for. */
static perch_status shape_here(trainer *out, perch_job *job, const train_settings *given,
                               perch_error *err)
{
    if (!trains_whole(given))
        TRY(perch_job_set(job, "train", "{mode: full, evaluation: null}", err));
    TRY(perch_job_set(job, "budget", "{host: null, gpu: null}", err));
    TRY(perch_job_set(job, "device", "cpu", err));
    TRY(trainer_open_job(out, job, NULL, NULL, NULL, err));
    TRY(trainer_shape_model(out, NULL, err));
    out->settings.job.needs_gpu = given->job.needs_gpu;
    return PERCH_OK;
}

static perch_status add_forecast(perch_job *job, const train_settings *settings, int64_t ranks,
                                 json_t **plan, perch_error *err)
{
    budgets given;
    trainer self CLEANUP(trainer_close) = {0};
    TRY(read_budgets(*plan, &given, err));
    TRY(shape_here(&self, job, settings, err));
    return describe_modes(&self, given, (int32_t)MIN(ranks ? ranks : given.hosts, INT32_MAX), plan,
                          err);
}

/* A job that makes no batches must not be refused for want of room for them. */
static perch_status plan_batches(perch_job *job, train_settings *settings,
                                 const perch_plan_options *options, const perch_observer *observer,
                                 json_t **plan, perch_error *err)
{
    char *text;
    perch_status status = perch_plan(job, options, observer, &text, err);
    if (status == PERCH_EBUDGET && trains_whole(settings)) {
        log_warning(observer,
                    "the job's batches would not fit its budget, but train.mode %s makes none; the "
                    "plan is for the smallest, under the policy file",
                    mode_names[settings->mode]);
        TRY(adapt_whole_job(settings, job, err));
        status = perch_plan(job, options, observer, &text, err);
    }
    TRY(status);
    return json_adopt(text, plan, err);
}

perch_status plan_with_training(perch_job *job, const perch_plan_options *options, int64_t ranks,
                                const perch_observer *observer, json_t **plan, perch_error *err)
{
    train_settings settings CLEANUP(train_settings_free) = {0};
    TRY(train_settings_read(job, &settings, err));
    TRY(check_whole_device(&settings, err));
    TRY(plan_batches(job, &settings, options, observer, plan, err));
    return ranks || trains_whole(&settings) ? add_forecast(job, &settings, ranks, plan, err)
                                            : PERCH_OK;
}
