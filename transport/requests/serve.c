/* The answering side: requests are put together, and served to the peers in turn. */
#include "transport/requests/state.h"

#include <inttypes.h>
#include <string.h>

/* A peer that does not take its replies is not served further, and so ties up only this many. */
enum { MOST_UNSENT_REPLIES = EXCHANGE_THREADS + 1 };

static message *begin_request(exchange *self, const frame *head)
{
    message *request = message_new(self, &self->spare_messages, FRAME_REQUEST, head->total);
    if (request)
        request->head = *head;
    return request;
}

static bool continues(const message *request, const frame *head)
{
    return request && request->head.call == head->call && request->head.total == head->total &&
           request->head.offset == head->offset;
}

void receive_request(exchange *self, const fragment *arrived)
{
    const frame *head = &arrived->head;
    peer_state *from = &self->peers[head->sender];
    if (head->offset == 0) {
        if (from->arriving)
            message_recycle(from->arriving);
        from->arriving = begin_request(self, head);
    }
    message *request = from->arriving;
    if (!continues(request, head))
        return;
    if (head->bytes)
        memcpy((char *)request->body.data + head->offset, arrived->body, head->bytes);
    request->head.offset += head->bytes;
    if (request->head.offset == head->total) {
        message_append(&from->requests, request);
        from->arriving = NULL;
        self->waiting_requests++;
    }
}

static size_t free_slot(const exchange *self)
{
    size_t slot = 0;
    while (slot < EXCHANGE_THREADS && self->is_serving[slot])
        slot++;
    return slot;
}

static int32_t next_in_turn(const exchange *self)
{
    for (int32_t step = 1; step <= rank_count(self); step++) {
        const int32_t peer = (self->served_last + step) % rank_count(self);
        const peer_state *from = &self->peers[peer];
        if (from->requests.first && from->unsent_replies < MOST_UNSENT_REPLIES)
            return peer;
    }
    return NO_RANK;
}

bool can_serve(const exchange *self)
{
    return self->waiting_requests && !self->has_failed && free_slot(self) < EXCHANGE_THREADS &&
           next_in_turn(self) != NO_RANK;
}

void turn_into_refusal(message *reply, const perch_error *why)
{
    reply->head.kind = FRAME_REFUSAL;
    reply->head.value = why->status;
    if (!message_set_text(reply, why->message))
        reply->head.total = 0;
}

static perch_status run_handler(const exchange_options *options, size_t slot,
                                const message *request, message *reply, perch_error *err)
{
    size_t bytes = 0;
    TRY(options->serve(options->context, slot, request->body.data, request->head.total,
                       &reply->body, &bytes, err));
    if (bytes > request->head.value)
        return fail(err, PERCH_EINVAL,
                    "a reply of %zu bytes is longer than the %" PRIu64 " expected", bytes,
                    request->head.value);
    reply->head.total = bytes;
    return PERCH_OK;
}

void serve_next(exchange *self)
{
    message *reply = message_new(self, &self->spare_replies, FRAME_REPLY, 0);
    if (!reply)
        return;
    const size_t slot = free_slot(self);
    const int32_t peer = self->served_last = next_in_turn(self);
    message *request = message_pop(&self->peers[peer].requests);
    self->waiting_requests--;
    self->peers[peer].unsent_replies++;
    self->is_serving[slot] = true;
    wake_if_needed(self);
    pthread_mutex_unlock(&self->lock);

    perch_error why;
    why.message[0] = '\0';
    why.status = run_handler(&self->options, slot, request, reply, &why);
    if (why.status != PERCH_OK)
        turn_into_refusal(reply, &why);
    reply->head.call = request->head.call;

    pthread_mutex_lock(&self->lock);
    self->is_serving[slot] = false;
    message_recycle(request);
    enqueue(self, peer, reply);
    send_messages(self);
}
