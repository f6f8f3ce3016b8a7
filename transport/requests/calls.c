/* The asking side. A reply reaches a call only while that is on its peer's list. */
#include "transport/requests/state.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* Whether a call can be made, and if not, why. */
static perch_status check_call(exchange *self, const call *request, perch_error *err)
{
    const rank_map *all = self->options.all;
    if (getpid() != self->process)
        return fail(err, PERCH_EFORKED, "a child process cannot ask the ranks of its parent");
    if (request->peer < 0 || request->peer >= all->ranks || request->peer == all->rank)
        return fail(err, PERCH_EINVAL, "rank %d of %d has no peer %d", all->rank, all->ranks,
                    request->peer);
    if (request->request_bytes > LARGEST_REQUEST)
        return fail(err, PERCH_EINVAL, "a request of %zu bytes is over the limit of %d",
                    request->request_bytes, LARGEST_REQUEST);
    return self->has_failed ? error_forward(err, &self->failure) : PERCH_OK;
}

/* The call may be gone as soon as this has posted. */
static void end_call(call *request, perch_status status)
{
    request->state.status = status;
    sem_post(&request->state.ended);
}

static void add_call(exchange *self, call *request, frame_kind kind, uint64_t value)
{
    message *outgoing = message_new(self, &self->spare_messages, kind, request->request_bytes);
    if (self->has_failed) {
        if (outgoing)
            message_recycle(outgoing);
        end_call(request, PERCH_EPEER);
        return;
    }
    outgoing->head.call = request->state.id = ++self->calls_started;
    outgoing->head.value = value;
    if (request->request_bytes)
        memcpy(outgoing->body.data, request->request, request->request_bytes);
    TAILQ_INSERT_TAIL(&self->peers[request->peer].calls, request, state.in_peer);
    enqueue(self, request->peer, outgoing);
}

void start_call(exchange *self, call *request, frame_kind kind, uint64_t value, int *descriptor)
{
    request->reply_bytes = 0;
    request->state = (struct call_state){0};
    request->state.descriptor = descriptor;
    sem_init(&request->state.ended, 0, 0);
    const perch_status status = check_call(self, request, NULL);
    if (status != PERCH_OK) {
        end_call(request, status);
        return;
    }
    pthread_mutex_lock(&self->lock);
    add_call(self, request, kind, value);
    send_messages(self);
    wake_if_needed(self);
    pthread_mutex_unlock(&self->lock);
}

void exchange_start(exchange *self, call *request)
{
    start_call(self, request, FRAME_REQUEST, request->reply_capacity, NULL);
}

static perch_status read_refusal(exchange *self, const call *request, perch_error *err)
{
    message *refusal = request->state.refusal;
    error_set(err, request->state.status, "rank %d: %.*s", request->peer, (int)refusal->head.total,
              (const char *)refusal->body.data);
    pthread_mutex_lock(&self->lock);
    message_recycle(refusal);
    pthread_mutex_unlock(&self->lock);
    return request->state.status;
}

perch_status exchange_await(exchange *self, call *request, perch_error *err)
{
    while (sem_wait(&request->state.ended) != 0)
        continue; /* a signal of the application's */
    sem_destroy(&request->state.ended);
    if (request->state.status == PERCH_OK)
        return PERCH_OK;
    return request->state.refusal ? read_refusal(self, request, err)
                                  : check_call(self, request, err);
}

/* True once the reply is whole. */
static bool add_to_reply(call *request, const fragment *arrived)
{
    const frame *head = &arrived->head;
    if (head->total > request->reply_capacity || head->offset != request->reply_bytes)
        return false;
    if (head->bytes)
        memcpy((char *)request->reply + head->offset, arrived->body, head->bytes);
    request->reply_bytes += head->bytes;
    if (request->state.descriptor && arrived->descriptor != NO_DESCRIPTOR)
        *request->state.descriptor = fcntl(arrived->descriptor, F_DUPFD_CLOEXEC, 0);
    return request->reply_bytes == head->total;
}

/* False: the exchange has failed, and the call has ended with it. */
static bool keep_refusal(exchange *self, call *request, const fragment *arrived)
{
    message *refusal = message_new(self, &self->spare_messages, FRAME_REFUSAL, arrived->head.bytes);
    if (!refusal)
        return false;
    if (arrived->head.bytes)
        memcpy(refusal->body.data, arrived->body, arrived->head.bytes);
    request->state.refusal = refusal;
    return true;
}

void receive_answer(exchange *self, const fragment *arrived)
{
    peer_state *from = &self->peers[arrived->head.sender];
    call *request = TAILQ_FIRST(&from->calls);
    /* Replies come nearly in order, so this is short. */
    while (request && request->state.id != arrived->head.call)
        request = TAILQ_NEXT(request, state.in_peer);
    const bool is_reply = arrived->head.kind == FRAME_REPLY;
    if (request &&
        (is_reply ? add_to_reply(request, arrived) : keep_refusal(self, request, arrived))) {
        TAILQ_REMOVE(&from->calls, request, state.in_peer);
        end_call(request, is_reply ? PERCH_OK : (perch_status)arrived->head.value);
    }
}

void fail_calls(exchange *self)
{
    for (int32_t peer = 0; peer < rank_count(self); peer++)
        for (call *request; (request = TAILQ_FIRST(&self->peers[peer].calls));) {
            TAILQ_REMOVE(&self->peers[peer].calls, request, state.in_peer);
            end_call(request, PERCH_EPEER);
        }
}

uint64_t exchange_bytes_sent(const exchange *self)
{
    return self->bytes_sent;
}
