/* The channel between hosts on an RDMA fabric: each fragment is one eager active message, with its
 * frame as the header.
 *
 * UCX sets up a connection for whoever asks, and parses what comes before the token can be checked.
 * So it is used only where a job chooses it. */
#include "transport/requests/channel.h"

#include "base/clock.h"
#include "transport/requests/ucx_library.h"

#include <stdlib.h>

#define LONGEST_CLOSING_SECONDS 0.1

typedef struct endpoint {
    struct network *owner;
    ucp_ep_h handle;
    void *sending; /* the request of a fragment that UCX still reads */
    bool is_broken;
    bool is_wired; /* something has come from the peer */
} endpoint;

typedef struct network {
    channel base;
    ucx_instance instance;
    ucp_address_t *address;
    endpoint *endpoints; /* by rank */
    bool has_news;       /* of an endpoint that is broken */
} network;

/* A rendezvous is never ours. Returning without having asked for its data turns it down. */
static ucs_status_t on_message(void *context, const void *head, size_t head_bytes, void *body,
                               size_t body_bytes, const ucp_am_recv_param_t *how)
{
    network *self = context;
    const channel *base = &self->base;
    fragment arrived = {.body = body, .descriptor = NO_DESCRIPTOR};
    if (!(how->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) && body_bytes <= UCX_FRAGMENT_BYTES &&
        frame_parse(base->all, head, head_bytes, body_bytes, &arrived.head) &&
        !shares_host_with(base->all, arrived.head.sender)) {
        self->endpoints[arrived.head.sender].is_wired = true;
        base->to.deliver(base->to.context, &arrived);
    }
    return UCS_OK;
}

static void note_broken(endpoint *link)
{
    link->is_broken = true;
    link->owner->has_news = true;
}

static void on_error(void *context, ucp_ep_h handle, ucs_status_t code)
{
    (void)handle;
    (void)code;
    note_broken(context);
}

static perch_status network_open(channel *base, perch_error *err)
{
    network *self = (network *)base;
    self->endpoints = calloc((size_t)base->all->ranks, sizeof *self->endpoints);
    if (!self->endpoints)
        return fail_memory(err, "the ranks of other hosts");
    TRY(ucx_start(&self->instance, true, err));
    ucp_worker_h worker = self->instance.worker;
    const ucp_am_handler_param_t handler = {
        .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                      UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG,
        .id = UCX_MESSAGE_ID,
        .flags = UCP_AM_FLAG_WHOLE_MSG,
        .cb = on_message,
        .arg = base,
    };
    TRY(ucx_check(ucx.ucp_worker_set_am_recv_handler(worker, &handler), "take messages", err));
    TRY(ucx_check(ucx.ucp_worker_get_efd(worker, &base->events), "wait for messages", err));
    TRY(ucx_check(ucx.ucp_worker_get_address(worker, &self->address, &base->address.bytes),
                  "tell its address", err));
    base->address.data = self->address;
    return PERCH_OK;
}

static perch_status network_connect(channel *base, int32_t peer, byte_span address,
                                    perch_error *err)
{
    network *self = (network *)base;
    endpoint *link = &self->endpoints[peer];
    link->owner = self;
    const ucp_ep_params_t wanted = {
        .field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                      UCP_EP_PARAM_FIELD_ERR_HANDLER,
        .address = address.data,
        .err_mode = UCP_ERR_HANDLING_MODE_PEER,
        .err_handler = {on_error, link},
    };
    const ucs_status_t code = ucx.ucp_ep_create(self->instance.worker, &wanted, &link->handle);
    TRY_AT(ucx_check(code, "connect", err), err, "on the way to rank %d", peer);
    ucx.ucp_worker_signal(self->instance.worker); /* so that `receive` is called a first time */
    return PERCH_OK;
}

static ucs_status_t start_sending(endpoint *link, const fragment *next)
{
    const ucp_request_param_t eagerly = {
        .op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS | UCP_OP_ATTR_FIELD_MEMORY_TYPE,
        .flags = UCP_AM_SEND_FLAG_EAGER,
        .memory_type = UCS_MEMORY_TYPE_HOST,
    };
    void *request = ucx.ucp_am_send_nbx(link->handle, UCX_MESSAGE_ID, &next->head,
                                        sizeof next->head, next->body, next->head.bytes, &eagerly);
    if (!UCS_PTR_IS_PTR(request))
        return UCS_PTR_STATUS(request);
    link->sending = request;
    /* What is left to do was not known when the worker was armed. */
    ucx.ucp_worker_signal(link->owner->instance.worker);
    return UCS_INPROGRESS;
}

static ucs_status_t finish_sending(endpoint *link)
{
    const ucs_status_t code = ucx.ucp_request_check_status(link->sending);
    if (code != UCS_INPROGRESS) {
        ucx.ucp_request_free(link->sending);
        link->sending = NULL;
    }
    return code;
}

static bool network_send(channel *base, int32_t peer, const fragment *next)
{
    network *self = (network *)base;
    endpoint *link = &self->endpoints[peer];
    if (link->is_broken && !link->sending)
        return true;
    const ucs_status_t code = link->sending ? finish_sending(link) : start_sending(link, next);
    if (code != UCS_OK && code != UCS_INPROGRESS) {
        note_broken(link);
        ucx.ucp_worker_signal(self->instance.worker);
    }
    return code != UCS_INPROGRESS;
}

static bool network_receive(channel *base)
{
    network *self = (network *)base;
    const bool progressed = ucx.ucp_worker_progress(self->instance.worker) != 0;
    for (int32_t peer = 0; self->has_news && peer < base->all->ranks; peer++)
        if (self->endpoints[peer].is_broken)
            base->to.hang_up(base->to.context, peer);
    self->has_news = false;
    return progressed || ucx.ucp_worker_arm(self->instance.worker) == UCS_ERR_BUSY;
}

/* By force, which waits for no peer: whatever had to arrive has been acknowledged. */
static void disconnect(network *self, endpoint *link, double deadline)
{
    const ucp_request_param_t by_force = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                          .flags = UCP_EP_CLOSE_FLAG_FORCE};
    void *closing = ucx.ucp_ep_close_nbx(link->handle, &by_force);
    if (UCS_PTR_IS_PTR(closing)) {
        while (ucx.ucp_request_check_status(closing) == UCS_INPROGRESS &&
               clock_seconds() < deadline)
            ucx.ucp_worker_progress(self->instance.worker);
        ucx.ucp_request_free(closing);
    }
    if (link->sending)
        ucx.ucp_request_free(link->sending);
}

static bool is_stuck_connecting(const network *self)
{
    for (int32_t peer = 0; self->endpoints && peer < self->base.all->ranks; peer++)
        if (self->endpoints[peer].handle && !self->endpoints[peer].is_wired)
            return true;
    return false;
}

static void shut_down(network *self)
{
    const double deadline = clock_seconds() + LONGEST_CLOSING_SECONDS;
    for (int32_t peer = 0; self->endpoints && peer < self->base.all->ranks; peer++)
        if (self->endpoints[peer].handle)
            disconnect(self, &self->endpoints[peer], deadline);
    if (self->address)
        ucx.ucp_worker_release_address(self->instance.worker, self->address);
    ucx_stop(&self->instance);
}

/* UCX aborts the process if an endpoint is closed while its set-up is unanswered. Such a worker is
 * left as it is, and calls nothing of ours, since it is never progressed again. */
static void network_close(channel *base)
{
    network *self = (network *)base;
    if (!is_stuck_connecting(self))
        shut_down(self);
    free(self->endpoints);
}

const channel_ops ucx_channel = {
    .size = sizeof(network),
    .fragment_bytes = UCX_FRAGMENT_BYTES,
    .open = network_open,
    .connect = network_connect,
    .send = network_send,
    .receive = network_receive,
    .close = network_close,
};
