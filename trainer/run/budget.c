#include "trainer/run/budget.h"

#include "base/number.h"

enum { MOST_HOSTS_ADVISED = 1024 };

static uint64_t rank_room(budgets given, const mode_cost *cost)
{
    return given.host_bytes / divide_up((uint64_t)cost->ranks, (uint64_t)given.hosts);
}

static uint64_t least_bytes(const mode_cost *cost)
{
    return size_add(cost->fixed_bytes, cost->least_work_bytes);
}

static bool fits_host(budgets given, const mode_cost *cost)
{
    return least_bytes(cost) <= rank_room(given, cost);
}

static bool fits(budgets given, const mode_cost *cost)
{
    return fits_host(given, cost) && cost->least_gpu_bytes <= given.gpu_bytes;
}

/* Chunks take no more than there is room for. */
static uint64_t bytes_within(budgets given, const mode_cost *cost)
{
    return MAX(least_bytes(cost),
               MIN(size_add(cost->fixed_bytes, cost->work_bytes), rank_room(given, cost)));
}

/* Tries a rank on each of the job's hosts, and then on ever more. `ranks` is 0 if nothing fits. */
static perch_status find_what_fits(const trainer *self, budgets given, mode_cost *out,
                                   perch_error *err)
{
    const bool on_gpu = self->settings.job.needs_gpu;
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

static clause describe_shortfall(budgets given, const mode_cost *own)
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
                 settings->job.needs_gpu && !other->least_gpu_bytes ? " on device cpu" : "", where,
                 bytes_text(least_bytes(other)).text);
    return out;
}

static perch_status refuse(const trainer *self, budgets given, const mode_cost *own,
                           perch_error *err)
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

/* The ranks take the least budgets that any has, so that all come to one verdict. */
static perch_status find_budgets(trainer *self, budgets *out, perch_error *err)
{
    perch_runtime_info own = {sizeof own};
    TRY(perch_runtime_get_info(self->runtime, &own, err));
    int64_t negated[] = {-(int64_t)MIN(own.host_budget, INT64_MAX), -(int64_t)own.gpu_budget};
    TRY(group_max(&self->ranks, negated, COUNT_OF(negated), err));
    *out = (budgets){(uint64_t)-negated[0], (uint64_t)-negated[1], own.hosts};
    return PERCH_OK;
}

perch_status check_budget(trainer *self, uint64_t *chunk_bytes, perch_error *err)
{
    budgets given;
    mode_cost cost;
    TRY(find_budgets(self, &given, err));
    TRY(cost_of(self, self->settings.mode, self->ranks.count, self->settings.job.needs_gpu, &cost,
                err));
    if (!fits(given, &cost))
        return refuse(self, given, &cost, err);
    const uint64_t left = rank_room(given, &cost) - cost.fixed_bytes;
    *chunk_bytes = left < cost.work_bytes ? left : 0;
    return PERCH_OK;
}

perch_status describe_modes(const trainer *self, budgets given, int32_t ranks, json_t **plan,
                            perch_error *err)
{
    mode_cost costs[TRAIN_MODES];
    for (train_mode mode = FULL; mode < TRAIN_MODES; mode++)
        TRY(cost_of(self, mode, ranks, self->settings.job.needs_gpu, &costs[mode], err));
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
