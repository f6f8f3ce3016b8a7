#include "trainer/run/budget.h"

#include "base/names.h"
#include "base/number.h"
#include "base/observer.h"
#include "trainer/run/forecast.h"
#include "trainer/run/whole_job.h"

enum { MOST_HOSTS_ADVISED = 1024 };

/* budget.host and budget.gpu, and the hosts that each have them. */
typedef struct room {
    uint64_t host_bytes;
    uint64_t gpu_bytes;
    int64_t hosts;
} room;

static uint64_t rank_room(room given, const mode_cost *cost)
{
    return given.host_bytes / divide_up((uint64_t)cost->ranks, (uint64_t)given.hosts);
}

static uint64_t least_bytes(const mode_cost *cost)
{
    return size_add(cost->fixed_bytes, cost->least_work_bytes);
}

static bool fits_host(room given, const mode_cost *cost)
{
    return least_bytes(cost) <= rank_room(given, cost);
}

static bool fits(room given, const mode_cost *cost)
{
    return fits_host(given, cost) && cost->least_gpu_bytes <= given.gpu_bytes;
}

/* Chunks take no more than there is room for. */
static uint64_t bytes_within(room given, const mode_cost *cost)
{
    return MAX(least_bytes(cost),
               MIN(size_add(cost->fixed_bytes, cost->work_bytes), rank_room(given, cost)));
}

/* Tries a rank on each of the job's hosts, and then on ever more. `ranks` is 0 if nothing fits. */
static perch_status find_what_fits(const trainer *self, room given, mode_cost *out,
                                   perch_error *err)
{
    const bool on_gpu = self->settings.wants_gpu;
    TRY(cost_of(self, FULL, 1, on_gpu, out, err));
    if (on_gpu && !fits(given, out))
        TRY(cost_of(self, FULL, 1, false, out, err));
    if (fits(given, out))
        return PERCH_OK;
    for (given.hosts = MAX(given.hosts, 2); given.hosts <= MOST_HOSTS_ADVISED;
         given.hosts += 1 + given.hosts / 8 * 3)
        for (train_mode mode = SAR; mode < TRAIN_MODES; mode++) {
            TRY(cost_of(self, mode, (int32_t)given.hosts, on_gpu, out, err));
            if (fits(given, out))
                return PERCH_OK;
        }
    out->ranks = 0;
    return PERCH_OK;
}

typedef struct clause {
    char text[160];
} clause;

static clause describe_shortfall(room given, const mode_cost *own)
{
    clause out;
    if (fits_host(given, own)) {
        snprintf(out.text, sizeof out.text, "%s on a GPU, but budget.gpu is %s",
                 bytes_text(own->least_gpu_bytes).text, bytes_text(given.gpu_bytes).text);
        return out;
    }
    const uint64_t sharers = divide_up((uint64_t)own->ranks, (uint64_t)given.hosts);
    char sharing[72] = "";
    if (sharers > 1)
        snprintf(sharing, sizeof sharing, " (%s for each of its %d ranks)",
                 bytes_text(least_bytes(own)).text, (int)sharers);
    snprintf(out.text, sizeof out.text, "%s on a host%s, but budget.host is %s",
             bytes_text(size_mul(sharers, least_bytes(own))).text, sharing,
             bytes_text(given.host_bytes).text);
    return out;
}

static clause describe_alternative(const train_settings *settings, const mode_cost *other)
{
    clause out = {""};
    char where[64] = "in one process";
    if (other->ranks > 1)
        snprintf(where, sizeof where, "with a rank on each of %d such hosts", other->ranks);
    if (other->ranks)
        snprintf(out.text, sizeof out.text, "train.mode %s%s, %s, would fit with %s; ",
                 mode_names[other->mode],
                 settings->wants_gpu && !other->least_gpu_bytes ? " on device cpu" : "", where,
                 bytes_text(least_bytes(other)).text);
    return out;
}

static perch_status refuse(const trainer *self, room given, const mode_cost *own, perch_error *err)
{
    mode_cost other;
    TRY(find_what_fits(self, given, &other, err));
    return fail(err, PERCH_EBUDGET,
                "train.mode %s needs %s: %strain.mode minibatch%s keeps the graph and its features "
                "within the budget",
                mode_names[own->mode], describe_shortfall(given, own).text,
                describe_alternative(&self->settings, &other).text,
                self->settings.decoupled ? ", without train.decoupled," : "");
}

/* Its GPUs count as the smallest of them. */
static room room_in(const json_t *plan, int64_t hosts)
{
    room given = {(uint64_t)json_integer_at(json_object_get(plan, "budget"), "host"), INT64_MAX,
                  MAX(hosts, 1)};
    const json_t *memories = json_object_get(plan, "memories");
    for (size_t i = 0; i < json_array_size(memories); i++) {
        const json_t *each = json_array_get(memories, i);
        if (same_text(json_text_at(each, "kind"), "gpu"))
            given.gpu_bytes = MIN(given.gpu_bytes, (uint64_t)json_integer_at(each, "capacity"));
    }
    return given;
}

/* The ranks take the least budgets that any has, so that all come to one verdict. */
static perch_status find_room(trainer *self, room *out, perch_error *err)
{
    char *text;
    json_t *report;
    TRY(perch_runtime_report(self->runtime, &text, err));
    TRY(json_adopt(text, &report, err));
    *out = room_in(json_object_get(report, "plan"),
                   json_integer_at(json_object_get(report, "cluster"), "hosts"));
    json_decref(report);
    int64_t negated[] = {-(int64_t)out->host_bytes, -(int64_t)out->gpu_bytes};
    TRY(group_max(&self->ranks, negated, COUNT_OF(negated), err));
    out->host_bytes = (uint64_t)-negated[0];
    out->gpu_bytes = (uint64_t)-negated[1];
    return PERCH_OK;
}

perch_status check_budget(trainer *self, uint64_t *chunk_bytes, perch_error *err)
{
    room given;
    mode_cost cost;
    TRY(find_room(self, &given, err));
    TRY(cost_of(self, self->settings.mode, self->ranks.count, self->settings.wants_gpu, &cost,
                err));
    if (!fits(given, &cost))
        return refuse(self, given, &cost, err);
    const uint64_t left = rank_room(given, &cost) - cost.fixed_bytes;
    *chunk_bytes = left < cost.work_bytes ? left : 0;
    return PERCH_OK;
}

static perch_status describe_modes(const trainer *self, room given, int32_t ranks, json_t **plan,
                                   perch_error *err)
{
    mode_cost costs[TRAIN_MODES];
    for (train_mode mode = FULL; mode < TRAIN_MODES; mode++)
        TRY(cost_of(self, mode, ranks, self->settings.wants_gpu, &costs[mode], err));
    json_t *modes = json_array();
    for (const mode_cost *cost = &costs[FULL]; cost < costs + TRAIN_MODES; cost++)
        json_push(&modes,
                  json_pack("{ss si sI sI sI sI sb}", "mode", mode_names[cost->mode], "ranks",
                            cost->ranks, "bytes", (json_int_t)bytes_within(given, cost),
                            "least_bytes", (json_int_t)least_bytes(cost), "least_gpu_bytes",
                            (json_int_t)cost->least_gpu_bytes, "bytes_per_epoch",
                            (json_int_t)cost->traffic, "fits", fits(given, cost)));
    json_put(plan, "training",
             json_pack("{ss sb sI so}", "model", self->settings.model->name, "decoupled",
                       self->settings.decoupled, "hosts", (json_int_t)given.hosts, "modes", modes));
    return *plan ? PERCH_OK : fail_memory(err, "a forecast");
}

/* The model's shape needs the labels, which are read on this machine whichever is planned for. */
static perch_status outline_here(trainer *out, perch_job *job, const train_settings *given,
                                 perch_error *err)
{
    if (!trains_whole(given))
        TRY(perch_job_set(job, "train", "{mode: full, evaluation: null}", err));
    TRY(perch_job_set(job, "budget", "{host: null, gpu: null}", err));
    TRY(perch_job_set(job, "device", "cpu", err));
    TRY(trainer_open_job(out, job, NULL, NULL, NULL, err));
    TRY(trainer_shape_model(out, NULL, err));
    out->settings.wants_gpu = given->wants_gpu;
    return PERCH_OK;
}

static perch_status add_forecast(perch_job *job, const train_settings *settings, int64_t ranks,
                                 json_t **plan, perch_error *err)
{
    const room given = room_in(*plan, json_integer_at(json_object_get(*plan, "machine"), "hosts"));
    if (json_is_true(json_object_get(json_object_get(*plan, "data"), "is_profile")))
        return fail(err, PERCH_EUNSUPPORTED,
                    "training on the whole graph is planned from the dataset, not from a profile");
    trainer self = {0};
    perch_status status = outline_here(&self, job, settings, err);
    if (status == PERCH_OK)
        status = describe_modes(&self, given, (int32_t)MIN(ranks ? ranks : given.hosts, INT32_MAX),
                                plan, err);
    trainer_close(&self);
    return status;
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
        TRY(settle_whole_job(settings, job, err));
        status = perch_plan(job, options, observer, &text, err);
    }
    TRY(status);
    return json_adopt(text, plan, err);
}

perch_status plan_with_training(perch_job *job, const perch_plan_options *options, int64_t ranks,
                                const perch_observer *observer, json_t **plan, perch_error *err)
{
    train_settings settings;
    perch_status status = train_settings_read(job, &settings, err);
    if (status == PERCH_OK)
        status = check_whole_device(&settings, err);
    if (status == PERCH_OK)
        status = plan_batches(job, &settings, options, observer, plan, err);
    if (status == PERCH_OK && (ranks || trains_whole(&settings)))
        status = add_forecast(job, &settings, ranks, plan, err);
    train_settings_free(&settings);
    return status;
}
