/* From a policy to a snapshot. The first rank of each host plans, and all of its ranks fill. */
#include "runtime/session/session.h"

#include "base/observer.h"
#include "placement/report.h"

#include <string.h>

perch_status session_open_planning(session *self, int32_t host, const perch_observer *observer,
                                   planning *out, perch_error *err)
{
    const planning_inputs inputs = {.sampling = self->described.path ? NULL : &self->sampling,
                                    .described = &self->described,
                                    .place = &self->place,
                                    .budget = &self->budget,
                                    .hosts = self->hosts,
                                    .host = host,
                                    .observer = observer};
    return planning_open(out, &inputs, err);
}

perch_status session_decide(const session *self, planning *context, plan *out, perch_error *err)
{
    const perch_status status = planning_run(context, self->policy, out, err);
    /* On a host without GPUs this is no news, and must not distract from a failure. */
    const bool surprising = self->host->gpu_count > 0;
    if (self->gpus.why_none.status != PERCH_OK && (surprising || status == PERCH_OK))
        (surprising ? log_warning : log_info)(context->given.observer, "batches go to the CPU: %s",
                                              self->gpus.why_none.message);
    return status;
}

/* What the first rank of a host tells the others of its plan, after the plan's JSON. */
typedef struct plan_summary {
    pipeline stages;
    bool gpus_need_help;
    size_t workers_per_loader;
    uint64_t buffer_bytes; /* of each rank, on the host */
    uint64_t fed;          /* a bit for each GPU that takes batches */
} plan_summary;

/* Only a full store can be registered for RDMA, and the coverage is gone by the time that a device
 * refuses it. So the report of the plan is made for both outcomes. */
static perch_status describe_plan(resources *place, const coverage *covered, const usage *used,
                                  snapshot *next, perch_error *err)
{
    TRY(json_finish(report_plan(covered, used), &next->plan_json, err));
    if (!place->reads_by_rdma)
        return PERCH_OK;
    place->reads_by_rdma = false;
    const perch_status status =
        json_finish(report_plan(covered, used), &next->plan_json_without_rdma, err);
    place->reads_by_rdma = true;
    return status;
}

/* Planning's memory is freed before the stores take theirs. */
static perch_status decide(session *self, plan_summary *out, const perch_observer *observer,
                           perch_error *err)
{
    planning context CLEANUP(planning_close) = {0};
    coverage covered CLEANUP(coverage_free) = {0};
    plan chosen;
    usage used;
    TRY(session_open_planning(self, 0, observer, &context, err));
    TRY(session_decide(self, &context, &chosen, err));
    TRY(coverage_find(&covered, &chosen, NULL, err));
    TRY(usage_of(&covered, &used, err));
    if (used.sample_on != chosen.pipeline.sample_on)
        log_info(observer, "%s", why_on_the_cpu(&context.work));
    out->stages = chosen.pipeline;
    out->stages.place = NULL;
    out->stages.sample_on = used.sample_on;
    out->gpus_need_help = used.gpus_need_help;
    out->workers_per_loader = plan_workers_per_loader(&chosen);
    out->buffer_bytes = plan_host_buffer_bytes(&chosen, used.gpus_need_help) / self->place.ranks;
    for (size_t i = 0; i < self->place.gpu_count; i++)
        out->fed |= (uint64_t)plan_feeds_gpu(&chosen, i) << i;
    TRY(describe_plan(&self->place, &covered, &used, self->unfinished, err));
    return store_lay_out(&self->unfinished->rows, &covered, &used, observer, err);
}

/* `*text` may be NULL on the host's first rank, and then stays so on all. */
static perch_status share_text(cluster *peers, char **text, arena *pool, perch_error *err)
{
    byte_span told;
    TRY(cluster_tell_host(peers, (byte_span){*text, *text ? strlen(*text) : 0}, pool, &told, err));
    if (!*text && told.bytes && !(*text = strdup(told.data)))
        return fail_memory(err, "a plan");
    return PERCH_OK;
}

static perch_status share_plan(session *self, plan_summary *summary, perch_error *err)
{
    arena pool CLEANUP(arena_free) = {0};
    snapshot *next = self->unfinished;
    byte_span told;
    TRY(share_text(&self->peers, &next->plan_json, &pool, err));
    TRY(share_text(&self->peers, &next->plan_json_without_rdma, &pool, err));
    TRY(cluster_tell_host(&self->peers, (byte_span){summary, sizeof *summary}, &pool, &told, err));
    memmove(summary, told.data, sizeof *summary);
    next->stages = summary->stages;
    next->gpus_need_help = summary->gpus_need_help;
    next->workers_per_loader = summary->workers_per_loader;
    const bool is_first = self->fed_count == 0;
    for (size_t i = 0; is_first && i < self->place.gpu_count; i++)
        if (summary->fed >> i & 1 && store_drives(&next->rows, i))
            self->fed[self->fed_count++] = &self->gpus.open[i];
    return PERCH_OK;
}

static perch_status start_snapshot(session *self, perch_error *err)
{
    snapshot_release(self->unfinished);
    TRY(snapshot_create(&self->unfinished, err));
    store *rows = &self->unfinished->rows;
    *rows = (store){.place = &self->place,
                    .budget = &self->budget,
                    .gpus = self->gpus.open,
                    .gpu_count = self->place.gpu_count,
                    .own_gpu = self->gpus.own,
                    .keeps_own_gpu = self->gpus.keeps_own};
    return store_start(rows, &self->data, resources_reader_count(&self->place), err);
}

static perch_status fill(session *self, const plan_summary *summary, const perch_observer *observer,
                         perch_error *err)
{
    store *rows = &self->unfinished->rows;
    workers *pool;
    TRY(session_start_workers(self, NULL, self->affinity.threads, &pool, err));
    const perch_status status = store_fill(rows, pool, observer, err);
    workers_destroy(pool);
    TRY(status);
    return store_charge(rows, summary->buffer_bytes * (self->place.ranks - 1),
                        "the other ranks' buffers", err);
}

perch_status session_plan(session *self, const perch_observer *observer, perch_error *err)
{
    plan_summary summary;
    memset(&summary, 0, sizeof summary);
    TRY(start_snapshot(self, err));
    if (self->peers.local.index == 0)
        TRY(decide(self, &summary, observer, err));
    TRY(share_plan(self, &summary, err));
    TRY(fill(self, &summary, observer, err));
    snapshot_swap(&self->slot, self->unfinished);
    self->unfinished = NULL;
    TRY(cluster_meet(&self->peers, err));
    scheme_release_pages(&self->sampling);
    return PERCH_OK;
}
