/* Each worker makes whole batches by itself, so workers share nothing but this queue. A worker
 * takes an idle batch and the next index together, and so the batch that the consumer wants next is
 * always either under way or about to be. */
#include "runtime/session/session.h"

#include "base/checked.h"
#include "base/clock.h"
#include "base/options.h"
#include "runtime/loader/schedule.h"
#include "runtime/sampler/request.h"

#include <math.h>
#include <stdlib.h>

#define NONE_FAILED INT64_MAX
#define LONGEST_WAIT_SECONDS 1e9

/* A batch under way. The one with index i is at i modulo the queue's length. */
typedef struct ticket {
    perch_batch *batch;
    bool done;
} ticket;

struct perch_loader {
    perch_runtime *runtime;
    atomic_int holders; /* the caller, and each batch that it holds */
    schedule order;
    root_share share;
    batch_bounds most;
    traffic *counts;
    workers *pool;
    producer **producers; /* one per worker */
    size_t worker_count;
    gpu *device; /* NULL: the CPU */
    bool omit_tables;
    bool on_request; /* `order` then only counts the requests so far */
    void *stream;    /* the consumer's */

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t can_start;
    pthread_cond_t can_deliver;
    ticket *queue;
    int64_t queue_length;
    perch_batch *idle;
    int held;                    /* by the caller */
    int missing;                 /* from the pool, since the runtime's orphans have their room */
    kept_request *first_request; /* of those not yet started */
    kept_request *last_request;
    int64_t started;
    int64_t delivered;
    int64_t failed_at; /* the first index that failed, or NONE_FAILED */
    perch_error failure;
    bool stopping;
    stage_seconds spent;
    double wait_seconds;
    int64_t made;
};

static void drop_holder(perch_loader *loader)
{
    if (atomic_fetch_sub(&loader->holders, 1) > 1)
        return;
    pthread_cond_destroy(&loader->can_deliver);
    pthread_cond_destroy(&loader->can_start);
    pthread_mutex_destroy(&loader->lock);
    session_release(loader->runtime);
    share_close(&loader->share);
    free(loader->counts);
    free(loader->producers);
    free(loader->queue);
    free(loader);
}

static void make_idle(perch_loader *loader, perch_batch *batch)
{
    batch->next = loader->idle;
    loader->idle = batch;
    pthread_cond_signal(&loader->can_start);
}

static void give_back(perch_batch *batch)
{
    perch_loader *loader = batch->owner;
    batch_shrink(batch, &loader->most);
    pthread_mutex_lock(&loader->lock);
    loader->held--;
    const bool wanted = !loader->stopping;
    if (wanted)
        make_idle(loader, batch);
    pthread_mutex_unlock(&loader->lock);
    if (!wanted) {
        batch_destroy(batch);
        atomic_fetch_sub(&loader->runtime->orphans, 1);
    }
    drop_holder(loader);
}

static perch_status add_batch(perch_loader *loader, perch_error *err)
{
    perch_runtime *runtime = loader->runtime;
    perch_batch *batch;
    const buffer empty =
        loader->device ? gpu_loader_buffer(loader->device) : (buffer){.budget = &runtime->growth};
    TRY(batch_create(&runtime->sampling, empty, &batch, err));
    const perch_status status = batch_reserve(batch, &loader->most, true, err);
    if (status != PERCH_OK) {
        batch_destroy(batch);
        return status;
    }
    batch->runtime = runtime;
    batch->owner = loader;
    batch->give_back = give_back;
    make_idle(loader, batch);
    return PERCH_OK;
}

/* A loop over epochs opens each loader while it still holds the last batch of the one before. The
 * plan's room for such orphans is this pool's once they are released. */
static perch_status fill_pool(perch_loader *loader, perch_error *err)
{
    const int orphans = atomic_load(&loader->runtime->orphans);
    TRY(add_batch(loader, err));
    for (int left = (int)loader->queue_length - 1; left > 0 && !loader->missing; left--) {
        const perch_status status = add_batch(loader, err);
        if (status == PERCH_EBUDGET && left <= orphans)
            loader->missing = left;
        else
            TRY(status);
    }
    return PERCH_OK;
}

/* Called and returns with the lock held. */
static void make_next(perch_loader *loader, producer *self)
{
    const int64_t index = loader->started++;
    ticket *place = &loader->queue[index % loader->queue_length];
    perch_batch *batch = loader->idle;
    loader->idle = batch->next;
    *place = (ticket){batch, false};
    kept_request *asked = loader->first_request;
    if (asked)
        loader->first_request = asked->next;
    pthread_mutex_unlock(&loader->lock);

    perch_error err;
    stage_seconds spent = {0};
    const root_request request =
        asked ? asked->roots
              : job_request(batch->sampling, &loader->share, schedule_epoch(&loader->order, index),
                            schedule_number(&loader->order, index));
    const bool omit_tables = loader->omit_tables || (asked && asked->omit_tables);
    perch_status status = producer_begin(self, &err);
    if (status == PERCH_OK)
        status = producer_run(self, &request, !omit_tables, batch, &spent, &err);
    producer_end(self, status);
    free(asked);

    pthread_mutex_lock(&loader->lock);
    loader->spent.sample += spent.sample;
    loader->spent.gather += spent.gather;
    loader->made++;
    if (status != PERCH_OK && index < loader->failed_at) {
        loader->failed_at = index;
        loader->failure = err;
    }
    place->done = true;
    pthread_cond_signal(&loader->can_deliver);
}

static perch_status work(void *context, size_t task, size_t worker, perch_error *err)
{
    (void)task, (void)err;
    perch_loader *loader = context;
    pthread_mutex_lock(&loader->lock);
    while (!loader->stopping)
        if (loader->idle && loader->started < MIN(loader->order.count, loader->failed_at) &&
            loader->started - loader->delivered < loader->queue_length)
            make_next(loader, loader->producers[worker]);
        else
            pthread_cond_wait(&loader->can_start, &loader->lock);
    pthread_mutex_unlock(&loader->lock);
    return PERCH_OK;
}

static perch_status plan_batches(perch_loader *loader, const perch_loader_options *options,
                                 perch_error *err)
{
    const scheme *sampling = &loader->runtime->sampling;
    int64_t per_epoch = scheme_batches_per_epoch(sampling);
    loader->on_request = options->on_request;
    if (options->on_request)
        return options->start_epoch || options->start_batch || options->epochs || options->batches
                   ? fail(err, PERCH_EINVAL, "a loader on request has no start and no limits")
                   : PERCH_OK;
    if (roots_are_local(sampling, options->ranks) && options->rank >= 0 &&
        options->rank < options->ranks) {
        TRY(share_open(&loader->share, sampling, options->rank, options->ranks, err));
        per_epoch = loader->share.steps * options->ranks;
    }
    TRY(schedule_init(&loader->order, options, per_epoch, err));
    return cluster_is_alone(sampling->data->peers) ? schedule_check_busy(&loader->order, err)
                                                   : PERCH_OK;
}

static perch_status choose_device(perch_loader *loader, const perch_loader_options *options,
                                  perch_error *err)
{
    const perch_runtime *runtime = loader->runtime;
    const perch_device in_turn = runtime->fed_count
                                     ? runtime->fed[(size_t)options->rank % runtime->fed_count]->id
                                     : (perch_device){PERCH_CPU};
    TRY(session_find_device(runtime, options->device ? *options->device : in_turn, options->stream,
                            &loader->device, err));
    if (!loader->device && runtime->fed_count)
        return fail(err, PERCH_EINVAL, "this job's plan is for GPUs; set device: cpu for the CPU");
    return PERCH_OK;
}

/* Beginning once reserves a producer's buffers, so that it is opening that fails if they do not
 * fit.
 */
static perch_status add_producer(perch_loader *loader, size_t worker, perch_error *err)
{
    perch_runtime *runtime = loader->runtime;
    producer **added = &loader->producers[worker];
    const producer_settings settings = {
        .sampling = &runtime->sampling,
        .slot = &runtime->slot,
        .device = loader->device,
        .counts = loader->counts,
        .node = session_worker_node(runtime, loader->device, worker),
        .most = &loader->most,
        .budget = &runtime->growth,
    };
    TRY(producer_create(settings, added, err));
    return producer_end(*added, producer_begin(*added, err));
}

static perch_status start(perch_loader *loader, const perch_loader_options *options,
                          perch_error *err)
{
    perch_runtime *runtime = loader->runtime;
    snapshot *planned = snapshot_acquire(&runtime->slot);
    loader->worker_count = planned->workers_per_loader;
    loader->queue_length = (int64_t)planned->stages.prefetch + 1;
    snapshot_release(planned);
    TRY(plan_batches(loader, options, err));
    TRY(choose_device(loader, options, err));

    bounds_of_job(&runtime->sampling, &loader->most);
    loader->stream = options->stream;
    loader->omit_tables = options->omit_tables;
    loader->failed_at = NONE_FAILED;
    loader->queue = calloc((size_t)loader->queue_length, sizeof(ticket));
    loader->producers = calloc(loader->worker_count, sizeof(producer *));
    if (!loader->queue || !loader->producers)
        return fail_memory(err, "a loader");
    TRY(traffic_create(&runtime->data, &runtime->place, &loader->counts, err));
    for (size_t i = 0; i < loader->worker_count; i++)
        TRY(add_producer(loader, i, err));
    TRY(fill_pool(loader, err));
    TRY(session_start_workers(runtime, loader->device, loader->worker_count, &loader->pool, err));
    workers_start(loader->pool, loader->worker_count, work, loader);
    return PERCH_OK;
}

perch_status perch_loader_open(perch_runtime *runtime, const perch_loader_options *options,
                               perch_loader **out, perch_error *err)
{
    REQUIRE(runtime, err);
    REQUIRE(out, err);
    perch_loader_options own;
    TRY(session_check_process(runtime, err));
    TRY(OPTIONS_COPY(&own, options, err));
    const bool as_group = own.rank == 0 && own.ranks == 0;
    own.rank = as_group ? runtime->peers.all.rank : own.rank;
    own.ranks = as_group ? runtime->peers.all.ranks : own.ranks;
    perch_loader *loader = calloc(1, sizeof *loader);
    if (!loader)
        return fail_memory(err, "a loader");
    session_retain(runtime);
    loader->runtime = runtime;
    atomic_init(&loader->holders, 1);
    pthread_mutex_init(&loader->lock, NULL);
    pthread_cond_init(&loader->can_start, NULL);
    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(&loader->can_deliver, &steady);
    pthread_condattr_destroy(&steady);
    const perch_status status = start(loader, &own, err);
    if (status == PERCH_OK)
        *out = loader;
    else
        perch_loader_close(loader);
    return status;
}

int64_t perch_loader_batches_per_epoch(const perch_loader *loader)
{
    return loader ? loader->order.in_all : 0;
}

perch_status perch_loader_submit(perch_loader *loader, const perch_sample_request *request,
                                 perch_error *err)
{
    REQUIRE(loader, err);
    REQUIRE(request, err);
    perch_sample_request own;
    kept_request *kept;
    TRY(session_check_process(loader->runtime, err));
    TRY(OPTIONS_COPY(&own, request, err));
    if (!loader->on_request)
        return fail(err, PERCH_EINVAL, "this loader was not opened with on_request");
    if (own.device || own.stream)
        return fail(err, PERCH_EINVAL, "a loader's batches go to its own device and stream");
    TRY(request_keep(&loader->runtime->sampling, &own, &kept, err));
    pthread_mutex_lock(&loader->lock);
    *(loader->first_request ? &loader->last_request->next : &loader->first_request) = kept;
    loader->last_request = kept;
    loader->order.count++;
    pthread_cond_signal(&loader->can_start);
    pthread_mutex_unlock(&loader->lock);
    return PERCH_OK;
}

/* Whether a worker has the next batch in hand, or is about to. Called with the lock held. */
static bool next_is_coming(const perch_loader *loader)
{
    return loader->delivered < loader->order.count &&
           (loader->started > loader->delivered || loader->idle) &&
           !loader->queue[loader->delivered % loader->queue_length].done;
}

/* Called with the lock held. */
static perch_status grow_pool(perch_loader *loader, perch_error *err)
{
    for (; loader->missing > atomic_load(&loader->runtime->orphans); loader->missing--)
        add_batch(loader, NULL); /* the room may have gone to another loader */
    if (loader->delivered < loader->order.count && loader->started == loader->delivered &&
        !loader->idle)
        TRY_AT(add_batch(loader, err), err,
               "every batch of the loader is held, and one more does not fit");
    return PERCH_OK;
}

perch_status perch_loader_wait(perch_loader *loader, double seconds, bool *ready, perch_error *err)
{
    REQUIRE(loader, err);
    REQUIRE(ready, err);
    TRY(session_check_process(loader->runtime, err));
    const double began = clock_seconds();
    const double end = began + fmin(fmax(seconds, 0), LONGEST_WAIT_SECONDS);
    const struct timespec until = {(time_t)end, (long)((end - floor(end)) * 1e9)};
    pthread_mutex_lock(&loader->lock);
    const perch_status status = grow_pool(loader, err);
    for (int late = 0; !late && next_is_coming(loader);)
        late = pthread_cond_timedwait(&loader->can_deliver, &loader->lock, &until);
    *ready = status == PERCH_OK && !next_is_coming(loader);
    loader->wait_seconds += clock_seconds() - began;
    pthread_mutex_unlock(&loader->lock);
    return status;
}

/* Called with the lock held. */
static perch_status await_next(perch_loader *loader, perch_batch **out, perch_error *err)
{
    if (loader->delivered == loader->order.count) {
        *out = NULL;
        return PERCH_OK;
    }
    TRY(grow_pool(loader, err));
    ticket *next = &loader->queue[loader->delivered % loader->queue_length];
    while (!next->done)
        pthread_cond_wait(&loader->can_deliver, &loader->lock);
    if (loader->delivered == loader->failed_at)
        return error_forward(err, &loader->failure);
    TRY(batch_hand_to(next->batch, loader->stream, err));
    *out = next->batch;
    atomic_store(&next->batch->holders, 1);
    atomic_fetch_add(&loader->holders, 1);
    *next = (ticket){0};
    loader->held++;
    loader->delivered++;
    if (loader->idle)
        pthread_cond_signal(&loader->can_start);
    return PERCH_OK;
}

/* Held batches may keep the loader itself for long, but not its other buffers. */
static void stop(perch_loader *loader)
{
    if (loader->stopping)
        return;
    pthread_mutex_lock(&loader->lock);
    loader->stopping = true;
    loader->missing = 0;
    atomic_fetch_add(&loader->runtime->orphans, loader->held);
    pthread_cond_broadcast(&loader->can_start);
    pthread_mutex_unlock(&loader->lock);
    workers_destroy(loader->pool);

    for (size_t i = 0; loader->producers && i < loader->worker_count; i++)
        producer_destroy(loader->producers[i]);
    for (int64_t i = 0; loader->queue && i < loader->queue_length; i++)
        batch_destroy(loader->queue[i].batch);
    batch_destroy_all(loader->idle);
    loader->idle = NULL;
    for (kept_request *request; (request = loader->first_request); free(request))
        loader->first_request = request->next;
}

perch_status perch_loader_next(perch_loader *loader, perch_batch **out, perch_error *err)
{
    REQUIRE(loader, err);
    REQUIRE(out, err);
    TRY(session_check_process(loader->runtime, err));
    const double began = clock_seconds();
    pthread_mutex_lock(&loader->lock);
    const perch_status status = await_next(loader, out, err);
    loader->wait_seconds += clock_seconds() - began;
    pthread_mutex_unlock(&loader->lock);
    /* The plan has room for one loader, and the next may be opened before this one is closed. */
    if (status == PERCH_OK && !*out && !loader->on_request)
        stop(loader);
    return status;
}

perch_status perch_loader_report(perch_loader *loader, char **json, perch_error *err)
{
    REQUIRE(loader, err);
    REQUIRE(json, err);
    TRY(session_check_process(loader->runtime, err));
    pthread_mutex_lock(&loader->lock);
    json_t *report =
        json_pack("{sI sI s{sf sf sf}}", "batches", (json_int_t)loader->made, "workers",
                  (json_int_t)loader->worker_count, "seconds", "sample", loader->spent.sample,
                  "gather", loader->spent.gather, "waiting", loader->wait_seconds);
    pthread_mutex_unlock(&loader->lock);
    json_merge(&report, traffic_report(loader->counts));
    return json_finish(report, json, err);
}

void perch_loader_close(perch_loader *loader)
{
    if (!loader || session_is_inherited(loader->runtime))
        return;
    stop(loader);
    drop_holder(loader);
}
