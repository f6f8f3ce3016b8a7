/* `perch plan`, and the two commands that show what goes into one: `topo` and `policy`. */
#include "base/checked.h"
#include "base/options.h"
#include "base/plain_locale.h"
#include "placement/hit_curve.h"
#include "placement/report.h"
#include "runtime/session/session.h"

#include <perch/tools.h>

#include <math.h>

perch_status perch_topo(const perch_topo_options *options, const perch_observer *observer,
                        char **json, perch_error *err)
{
    USE_PLAIN_LOCALE();
    REQUIRE(json, err);
    (void)observer; /* it is quick, and whatever it has to say is in its notes */
    perch_topo_options own;
    machine *host;
    TRY(OPTIONS_COPY(&own, options, err));
    TRY(own.machine ? machine_read(own.machine, &host, err) : discover_as_offered(&host, err));
    json_t *report = machine_describe(host);
    machine_free(host);
    return json_finish(report, json, err);
}

perch_status perch_policies(char **json, perch_error *err)
{
    REQUIRE(json, err);
    json_t *policies = json_object();
    for (const policy_text *builtin = builtin_policies; builtin->name; builtin++)
        json_put(&policies, builtin->name, json_string(builtin->code));
    return json_finish(
        json_pack("{so ss}", "policies", policies, "definitions", policy_definitions), json, err);
}

/* What really sampled batches read. One replay serves every plan, since no plan changes a batch. */
typedef struct replay {
    const scheme *sampling;
    estimate reads;
    trial_totals totals;
    halved_demand halved;
    demand_source source;
} replay;

typedef struct inquiry {
    session *job;
    planning context; /* for the host in hand */
    perch_plan_options options;
    perch_observer observer;
    replay replayed;
    json_t *report;
} inquiry;

static perch_status replayed_demand(void *context, size_t source, bool per_item, demand *out,
                                    perch_error *err)
{
    (void)per_item, (void)err;
    const replay *counted = context;
    *out = trial_demand(counted->sampling, source, &counted->totals, &counted->reads);
    return PERCH_OK;
}

static perch_status run_replay(inquiry *asked, perch_error *err)
{
    planning *context = &asked->context;
    replay *counted = &asked->replayed;
    if (asked->job->described.path)
        return fail(err, PERCH_EINVAL, "a replay needs the data, and %s is a profile",
                    asked->job->described.path);
    trial_request trials = context->estimates.trials;
    trials.batches = asked->options.replay;
    counted->sampling = context->given.sampling;
    counted->source =
        halve_demand(&counted->halved, &context->work, (demand_source){counted, replayed_demand});
    buffer_free(&counted->reads.values);
    TRY(estimator_blank(&context->estimates, &counted->reads, err));
    return trial_run(&trials, &counted->reads, &counted->totals, err);
}

/* Puts the plan's cost under `key`, and with `in_full` the plan itself beside it. */
static perch_status add_cost(const plan *chosen, const demand_source *reads, const char *key,
                             bool in_full, json_t **report, perch_error *err)
{
    priced_plan priced;
    const perch_status status = price_plan(chosen, reads, &priced, err);
    if (status == PERCH_OK && in_full)
        json_merge(report, report_plan(&priced.covered, &priced.used));
    if (status == PERCH_OK)
        json_put(report, key, report_cost(&priced));
    coverage_free(&priced.covered);
    return status;
}

static perch_status add_costs(inquiry *asked, const plan *chosen, bool in_full, json_t **report,
                              perch_error *err)
{
    TRY(add_cost(chosen, &asked->context.work.expected, "predicted", in_full, report, err));
    return asked->options.replay
               ? add_cost(chosen, &asked->replayed.source, "replayed", false, report, err)
               : PERCH_OK;
}

/* A built-in gets the job's `hotness` and `cache`. One that cannot plan here is reported as
 * refused. */
static perch_status try_builtin(inquiry *asked, const policy_text *builtin, json_t **entry,
                                perch_error *err)
{
    policy_request request = asked->job->policy;
    request.text = *builtin;
    request.may_leave_options = true;
    plan other;
    perch_error refusal;
    const perch_status status = planning_run(&asked->context, request, &other, &refusal);
    if (status == PERCH_OK)
        return add_costs(asked, &other, false, entry, err);
    if (status != PERCH_EPOLICY && status != PERCH_EBUDGET)
        return error_forward(err, &refusal);
    json_put(entry, "refused", json_text(refusal.message));
    return PERCH_OK;
}

static double seconds_of(const json_t *entry)
{
    const json_t *replayed = json_object_get(entry, "replayed");
    const json_t *priced = replayed ? replayed : json_object_get(entry, "predicted");
    return priced ? json_number_at(priced, "seconds_per_batch") : INFINITY;
}

static perch_status compare_one(inquiry *asked, const policy_text *policy, const plan *made,
                                json_t *ranked, perch_error *err)
{
    json_t *entry = json_pack("{so}", "policy", json_text(policy->name));
    const perch_status status =
        made ? add_costs(asked, made, false, &entry, err) : try_builtin(asked, policy, &entry, err);
    size_t at = 0;
    while (at < json_array_size(ranked) &&
           seconds_of(json_array_get(ranked, at)) <= seconds_of(entry))
        at++;
    const bool kept = json_array_insert_new(ranked, at, entry) == 0;
    TRY(status);
    return kept ? PERCH_OK : fail_memory(err, "a report");
}

static perch_status add_comparison(inquiry *asked, const plan *chosen, perch_error *err)
{
    const policy_text *own = &asked->job->policy.text;
    json_put(&asked->report, "compare", json_array());
    json_t *ranked = json_object_get(asked->report, "compare");
    TRY(compare_one(asked, own, chosen, ranked, err));
    for (const policy_text *builtin = builtin_policies; builtin->name; builtin++)
        if (builtin->code != own->code)
            TRY(compare_one(asked, builtin, NULL, ranked, err));
    return PERCH_OK;
}

static perch_status add_curves(inquiry *asked, perch_error *err)
{
    static const char *const rankings_shown[] = {"blend", "degree"};
    const size_t count = asked->job->described.path ? 1 : COUNT_OF(rankings_shown);
    json_put(&asked->report, "curves", json_array());
    for (size_t i = 0; i < 2 * count; i++) {
        const bool tables = i < count;
        json_t *points;
        TRY(hit_curve(&asked->context.shared.known, rankings_shown[i % count], tables, &points,
                      err));
        json_t *entry = json_pack("{ss ss so}", "of", tables ? "tables" : "lists", "hotness",
                                  rankings_shown[i % count], "points", points);
        if (json_array_append_new(json_object_get(asked->report, "curves"), entry) != 0)
            return fail_memory(err, "a report");
    }
    return PERCH_OK;
}

static json_t *describe_data(const session *job)
{
    json_t *sources = json_array();
    const bool from_data = job->data.dataset;
    for (size_t i = 0; i < (from_data ? job->data.count : job->described.work.source_count); i++) {
        const row_source *source =
            from_data ? &job->data.sources[i] : &job->described.work.sources[i];
        json_push(&sources, json_pack("{ss sb sI sI}", "source", source->name, "lists",
                                      !source->table, "rows", (json_int_t)source->rows, "bytes",
                                      (json_int_t)source_bytes(source)));
    }
    const profile *described = &job->described;
    return json_pack("{so sb ss so}", "path",
                     json_text(from_data ? job->data.dataset->path : described->path), "is_profile",
                     described->path != NULL, "skew",
                     described->path && !described->skew_is_measured ? "assumed" : "measured",
                     "sources", sources);
}

static perch_status answer_for_host(inquiry *asked, int32_t host, perch_error *err)
{
    planning *context = &asked->context;
    plan chosen;
    planning_close(context);
    asked->job->budget.limit = asked->job->place.host_budget;
    TRY(session_open_planning(asked->job, host, &asked->observer, context, err));
    TRY(session_decide(asked->job, context, &chosen, err));
    /* The policy had the memory that it would have in a real run. Reporting on it is no part of
     * that. */
    asked->job->budget.limit = UINT64_MAX;
    if (asked->options.replay)
        TRY(run_replay(asked, err));
    asked->report = json_object();
    TRY(add_costs(asked, &chosen, true, &asked->report, err));
    if (asked->options.compare)
        TRY(add_comparison(asked, &chosen, err));
    if (asked->options.curves)
        TRY(add_curves(asked, err));
    json_put(&asked->report, "data", describe_data(asked->job));
    json_put(&asked->report, "machine", machine_describe(asked->job->host));
    return PERCH_OK;
}

static json_t *summarise_host(const planning *context, const json_t *report, int32_t host)
{
    json_t *parts = json_array();
    for (size_t i = 0; i < MOST_PARTS; i++)
        if (context->scope.on_host[i])
            json_push(&parts, json_integer((json_int_t)i));
    const json_t *replayed = json_object_get(report, "replayed");
    const json_t *priced = replayed ? replayed : json_object_get(report, "predicted");
    return json_pack("{si so sf sO sf sf}", "host", host, "parts", parts, "seconds_per_batch",
                     seconds_of(report), "share", json_object_get(priced, "share"),
                     "network_bytes_per_batch", json_number_at(priced, "network_bytes_per_batch"),
                     "one_sided_bytes_per_batch",
                     json_number_at(priced, "one_sided_bytes_per_batch"));
}

/* The slowest host sets the pace, so its plan is the one shown in full. */
static perch_status answer_for_cluster(inquiry *asked, json_t **hosts, json_t **slowest,
                                       perch_error *err)
{
    for (int32_t host = 0; host < asked->job->hosts; host++) {
        TRY_AT(answer_for_host(asked, host, err), err, "host %d", host);
        json_push(hosts, summarise_host(&asked->context, asked->report, host));
        json_put(&asked->report, "host", json_integer(host));
        if (!*slowest || seconds_of(asked->report) > seconds_of(*slowest)) {
            json_decref(*slowest);
            *slowest = json_incref(asked->report);
        }
        json_decref(asked->report);
        asked->report = NULL;
    }
    return PERCH_OK;
}

static perch_status answer(inquiry *asked, perch_error *err)
{
    if (asked->job->hosts == 1)
        return answer_for_host(asked, 0, err);
    json_t *hosts = json_array();
    json_t *slowest = NULL;
    const perch_status status = answer_for_cluster(asked, &hosts, &slowest, err);
    json_decref(asked->report);
    asked->report = slowest;
    json_put(&asked->report, "hosts", hosts);
    return status;
}

perch_status perch_plan(const perch_job *job, const perch_plan_options *options,
                        const perch_observer *observer, char **json, perch_error *err)
{
    USE_PLAIN_LOCALE();
    REQUIRE(job, err);
    REQUIRE(json, err);
    inquiry asked = {0};
    TRY(OPTIONS_COPY(&asked.options, options, err));
    TRY(OPTIONS_COPY(&asked.observer, observer, err));
    if (asked.options.replay < 0)
        return fail(err, PERCH_EINVAL, "cannot replay a negative number of batches");
    const session_request request = {job, asked.options.dataset, asked.options.machine,
                                     .observer = &asked.observer};
    TRY(session_open(&request, &asked.job, err));
    const perch_status status = answer(&asked, err);
    buffer_free(&asked.replayed.reads.values);
    planning_close(&asked.context);
    session_release(asked.job);
    if (status == PERCH_OK)
        return json_finish(asked.report, json, err);
    json_decref(asked.report);
    return status;
}
