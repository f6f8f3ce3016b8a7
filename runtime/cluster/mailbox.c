#include "runtime/cluster/mailbox.h"

#include "base/checked.h"
#include "base/clock.h"

#include <stdlib.h>

#define SECONDS_PER_LOOK 0.01

perch_status mailbox_open(mailbox *out, cluster *peers, perch_error *err)
{
    out->boxes = calloc((size_t)peers->all.ranks * MAIL_CHANNELS, sizeof *out->boxes);
    if (!out->boxes)
        return fail_memory(err, "rows for other ranks");
    out->peers = peers;
    pthread_mutex_init(&out->lock, NULL);
    pthread_cond_init(&out->changed, NULL);
    return PERCH_OK;
}

void mailbox_close(mailbox *self)
{
    if (!self->boxes)
        return;
    pthread_mutex_lock(&self->lock);
    self->is_closing = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    if (self->receiver)
        workers_wait(self->receiver, NULL);
    workers_destroy(self->receiver);
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
    buffer_free(&self->staging);
    free(self->boxes);
    self->boxes = NULL;
}

perch_status mailbox_wait_for(mailbox *self, const uint64_t *counter, uint64_t goal,
                              perch_error *err)
{
    const perch_patience *watch = &self->peers->ranks.watch;
    while (*counter < goal && self->failure.status == PERCH_OK) {
        const struct timespec until = timespec_of(clock_seconds() + SECONDS_PER_LOOK);
        if (pthread_cond_clockwait(&self->changed, &self->lock, CLOCK_MONOTONIC, &until) == 0 ||
            !watch->check)
            continue;
        perch_error cause;
        pthread_mutex_unlock(&self->lock);
        const perch_status status = watch->check(watch->context, &cause);
        pthread_mutex_lock(&self->lock);
        if (status != PERCH_OK && *counter < goal)
            return error_forward(err, &cause);
    }
    return self->failure.status == PERCH_OK ? PERCH_OK : error_forward(err, &self->failure);
}

static perch_status wait_for(mailbox *self, const uint64_t *counter, uint64_t goal,
                             perch_error *err)
{
    pthread_mutex_lock(&self->lock);
    const perch_status status = mailbox_wait_for(self, counter, goal, err);
    pthread_mutex_unlock(&self->lock);
    return status;
}

static void count_up(mailbox *self, uint64_t *counter)
{
    pthread_mutex_lock(&self->lock);
    ++*counter;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

perch_status mailbox_await(mailbox *self, uint64_t mark, perch_error *err)
{
    return wait_for(self, &self->delivered, mark, err);
}

perch_status mailbox_await_taken(mailbox *self, int32_t peer, mail_channel channel, uint64_t spared,
                                 perch_error *err)
{
    const mail_queue *box = box_of(self, peer, channel);
    return wait_for(self, &box->taken, size_sub(box->made, spared), err);
}

perch_status mailbox_offer(mailbox *self, int32_t peer, mail_channel channel, row_window rows,
                           perch_error *err)
{
    mail_queue *box = box_of(self, peer, channel);
    if (rows.count == 0 || rows.width == 0)
        return PERCH_OK;
    TRY(mailbox_await_taken(self, peer, channel, MOST_OFFERS - 1, err));
    box->offers[box->made % MOST_OFFERS] = rows;
    count_up(self, &box->made);
    const offer_request notice = {{REQUEST_NOTICE, (uint16_t)channel, 1}, {self->peers->all.rank}};
    call told = {peer, &notice, sizeof notice};
    exchange_start(self->peers->requests, &told);
    return exchange_await(self->peers->requests, &told, err);
}

perch_status mailbox_collect(mailbox *self, collection wanted, perch_error *err)
{
    if (wanted.into.count == 0 || wanted.into.width == 0)
        return PERCH_OK;
    if (!self->receiver) {
        TRY(workers_create(1, NULL, &self->receiver, err));
        workers_start(self->receiver, 1, receiver_run, self);
    }
    TRY(mailbox_await(self, size_sub(self->queued, MOST_COLLECTIONS - 1), err));
    self->queue[self->queued % MOST_COLLECTIONS] = wanted;
    count_up(self, &self->queued);
    return PERCH_OK;
}

static perch_status await_everything(mailbox *self, perch_error *err)
{
    TRY(mailbox_await(self, mailbox_mark(self), err));
    for (int32_t peer = 0; peer < self->peers->all.ranks; peer++)
        for (mail_channel channel = 0; channel < MAIL_CHANNELS; channel++)
            TRY(mailbox_await_taken(self, peer, channel, 0, err));
    return PERCH_OK;
}

perch_status mailbox_finish(mailbox *self, perch_status status, perch_error *err)
{
    if (status == PERCH_OK)
        status = await_everything(self, err);
    if (status == PERCH_OK)
        return PERCH_OK;
    const char *cause = err ? err->message : "it could not aggregate";
    if (self->peers->requests)
        exchange_abandon(self->peers->requests, cause);
    pthread_mutex_lock(&self->lock);
    if (self->failure.status == PERCH_OK)
        error_set(&self->failure, status, "%s", cause);
    pthread_cond_broadcast(&self->changed);
    while (self->serving > 0 || self->delivered < self->queued)
        pthread_cond_wait(&self->changed, &self->lock);
    pthread_mutex_unlock(&self->lock);
    return status;
}

static perch_status begin_serving(mailbox *self, const offer_request *request, row_window *out,
                                  perch_error *err)
{
    const offer_header *offer = &request->offer;
    const mail_queue *box = box_of(self, (int32_t)offer->sender, request->header.subject);
    if (self->failure.status != PERCH_OK)
        return fail(err, PERCH_EPEER, "%s", self->failure.message);
    if (offer->offer != box->taken || box->taken == box->made)
        return fail(err, PERCH_ERANGE, "a request names rows that are not on offer");
    *out = box->offers[box->taken % MOST_OFFERS];
    if (offer->rows != out->count || offer->width != out->width)
        return fail(err, PERCH_EINVAL,
                    "the ranks are not making the same call: rank %d expects %lld rows of %lld, "
                    "and is offered %lld of %lld",
                    (int)offer->sender, (long long)offer->rows, (long long)offer->width,
                    (long long)out->count, (long long)out->width);
    if (offer->first < 0 || request->header.count > out->count - offer->first)
        return fail(err, PERCH_ERANGE, "a request names rows that are not on offer");
    self->serving++;
    return PERCH_OK;
}

/* Copies the requested rows to `out`, end to end. */
static perch_status serve(mailbox *self, const offer_request *request, float *out, perch_error *err)
{
    row_window rows;
    pthread_mutex_lock(&self->lock);
    const perch_status status = begin_serving(self, request, &rows, err);
    pthread_mutex_unlock(&self->lock);
    TRY(status);
    const int64_t count = request->header.count;
    window_copy(dense_window(out, count, rows.width),
                window_rows(rows, request->offer.first, count), false);
    mail_queue *box = box_of(self, (int32_t)request->offer.sender, request->header.subject);
    pthread_mutex_lock(&self->lock);
    self->serving--;
    box->rows_served += request->header.count;
    const bool is_taken = box->rows_served >= rows.count;
    if (is_taken) {
        box->rows_served = 0;
        box->taken++;
    }
    if (is_taken || self->failure.status != PERCH_OK)
        pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    return PERCH_OK;
}

perch_status mailbox_answer(mailbox *self, const request_header *request, size_t bytes,
                            buffer *reply, size_t *reply_bytes, perch_error *err)
{
    const offer_request *whole = (const offer_request *)request;
    if (bytes != sizeof *whole || request->subject >= MAIL_CHANNELS || request->count < 1 ||
        (uint64_t)whole->offer.sender >= (uint64_t)self->peers->all.ranks)
        return fail(err, PERCH_EFORMAT, "a request is malformed");
    *reply_bytes = 0;
    if (request->kind == REQUEST_NOTICE) {
        count_up(self, &box_of(self, (int32_t)whole->offer.sender, request->subject)->announced);
        return PERCH_OK;
    }
    *reply_bytes =
        size_mul(size_mul((uint64_t)whole->offer.width, sizeof(float)), (uint64_t)request->count);
    if (*reply_bytes > LARGEST_READ)
        return fail(err, PERCH_ERANGE, "a request asks for too much at once");
    TRY(buffer_reserve(reply, *reply_bytes, "a reply", err));
    return serve(self, whole, reply->data, err);
}
