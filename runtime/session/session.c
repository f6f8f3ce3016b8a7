/* Opening and closing a session. */
#include "runtime/session/session.h"

#include "base/checked.h"
#include "base/file.h"
#include "runtime/job/keys.h"
#include "runtime/sampler/kinds/kind.h"
#include "runtime/store/files.h"

#include <stdlib.h>
#include <unistd.h>

bool session_is_inherited(const session *self)
{
    return self->owner != getpid();
}

snapshot *session_snapshot(const session *self)
{
    if (!session_is_inherited(self))
        return snapshot_acquire((snapshot_slot *)&self->slot);
    /* The slot's lock may never be free, and nothing swaps. */
    atomic_fetch_add(&self->slot.current->holders, 1);
    return self->slot.current;
}

perch_status session_check_process(const session *self, perch_error *err)
{
    if (session_is_inherited(self))
        return fail(err, PERCH_EFORKED,
                    "this runtime was opened before fork(); open another in the child process");
    return PERCH_OK;
}

static perch_status load_policy(session *self, const job_settings *job, perch_error *err)
{
    const open_section *options = &job->policy_options;
    doc_node *items = arena_alloc(&self->pool, options->count, sizeof *items);
    if (!items)
        return fail_memory(err, "a policy's options");
    for (size_t i = 0; i < options->count; i++) {
        items[i] = options->items[i].value;
        items[i].key = options->items[i].key;
    }
    self->policy = (policy_request){
        .options = {.kind = DOC_MAP, .items = items, .count = options->count},
        .seed = job->seed,
    };
    const char *name = job->policy.text;
    TRY_AT(policy_is_file(name) ? policy_read(&self->pool, name, &self->policy.text, err)
                                : policy_builtin(name, &self->policy.text, err),
           err, "%s", job->policy.place);
    return PERCH_OK;
}

static perch_status open_data(session *self, const session_request *request, perch_error *err)
{
    perch_status status =
        catalog_open(&self->data, request->job, request->dataset, &self->peers, err);
    if (status == PERCH_OK)
        status = scheme_open(&self->sampling, &self->data, err);
    TRY(files_explain(&self->data, status, request->observer, err));
    TRY(server_open(&self->serving, &self->sampling, &self->slot, request->observer, err));
    TRY(files_check_graph(&self->data, request->observer, err));
    TRY(scheme_resolve(&self->sampling, request->observer, err));
    choose_kinds(&self->sampling);
    return server_start(&self->serving, err);
}

static bool wants_profile(const session_request *request)
{
    const char *path = request->job->settings.dataset.text;
    return !request->to_run && !request->dataset && path && path_exists(path) &&
           !path_is_folder(path);
}

static perch_status start(session *self, const session_request *request, perch_error *err)
{
    const job_settings *job = &request->job->settings;
    TRY(cluster_join(&self->peers, job, request->to_run, err));
    TRY(load_policy(self, job, err));
    TRY(wants_profile(request) ? profile_read(&self->described, job, request->observer, err)
                               : open_data(self, request, err));
    TRY(session_open_machine(self, request, err));
    if (!request->to_run)
        return PERCH_OK;
    TRY(session_plan(self, request->observer, err));
    self->growth = (ledger){.limit = size_sub(self->host->free_bytes, self->budget.used),
                            .name = "of free memory",
                            .planned = &self->budget};
    return traffic_create(&self->data, &self->place, &self->counts, err);
}

perch_status session_open(const session_request *request, session **out, perch_error *err)
{
    session *self = calloc(1, sizeof *self);
    if (!self)
        return fail_memory(err, "a runtime");
    atomic_init(&self->holders, 1);
    self->owner = getpid();
    pthread_mutex_init(&self->slot.lock, NULL);
    pthread_mutex_init(&self->idle.lock, NULL);
    const perch_status status = cluster_settle(&self->peers, start(self, request, err), err);
    if (status == PERCH_OK)
        *out = self;
    else
        session_release(self);
    return status;
}

void session_retain(session *self)
{
    atomic_fetch_add(&self->holders, 1);
}

/* Ranks map one another's GPU memory, so all must unmap before any frees. */
static void close_stores(session *self)
{
    if (self->slot.current)
        store_leave_gpus(&self->slot.current->rows);
    if (self->unfinished)
        store_leave_gpus(&self->unfinished->rows);
    cluster_leave(&self->peers);
    server_close(&self->serving);
    snapshot_swap(&self->slot, NULL);
    snapshot_release(self->unfinished);
}

void session_release(session *self)
{
    if (!self || session_is_inherited(self) || atomic_fetch_sub(&self->holders, 1) > 1)
        return;
    pool_empty(&self->idle);
    close_stores(self);
    resources_free(&self->place);
    job_gpus_close(&self->gpus);
    machine_free(self->host);
    scheme_close(&self->sampling);
    catalog_close(&self->data);
    cluster_close(&self->peers);
    profile_free(&self->described);
    pthread_mutex_destroy(&self->idle.lock);
    pthread_mutex_destroy(&self->slot.lock);
    arena_free(&self->pool);
    free(self->counts);
    free(self);
}
