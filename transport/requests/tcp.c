/* The channel between hosts: a TCP connection for each pair of ranks, on which each fragment
 * follows its frame.
 *
 * A long fragment is delivered as its bytes arrive, in shorter fragments. So one buffer serves all
 * peers, and none can hold it by stopping halfway. */
#include "transport/requests/connections.h"
#include "transport/requests/handshake.h"

#include "base/checked.h"

#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>

enum { FRAGMENT_BYTES = 256 << 10, READS_A_TURN = 4, MOST_HELD = sizeof(frame) + LONGEST_TEXT };

typedef struct stream {
    size_t sent;  /* of the fragment being sent, with its frame */
    frame coming; /* its `offset` and `bytes` are of what has yet to arrive */
    size_t held_bytes;
    char held[MOST_HELD]; /* the start of a frame, or of a short fragment, which goes whole */
} stream;

typedef struct tcp {
    channel base;
    handshakes handshaking;
    stream *streams; /* by rank */
    char arrived[MOST_HELD + FRAGMENT_BYTES];
} tcp;

static perch_status tcp_open(channel *base, perch_error *err)
{
    tcp *self = (tcp *)base;
    TRY(connections_open(base, err));
    self->streams = calloc((size_t)base->all->ranks, sizeof *self->streams);
    if (!self->streams)
        return fail_memory(err, "the ranks of other hosts");
    return handshakes_open(&self->handshaking, base, err);
}

static perch_status tcp_connect(channel *base, int32_t peer, byte_span address, perch_error *err)
{
    (void)err;
    if (peer < base->all->rank)
        handshake_call(&((tcp *)base)->handshaking, peer, address.data);
    return PERCH_OK;
}

static bool tcp_send(channel *base, int32_t peer, const fragment *next)
{
    tcp *self = (tcp *)base;
    const link_state state = self->handshaking.contacts[peer].state;
    const connection *link = &base->connections[peer];
    if (state == LINK_PENDING || !link->is_open || link->is_full)
        return state != LINK_PENDING && !link->is_open;
    size_t *sent = &self->streams[peer].sent;
    const size_t of_head = MIN(*sent, sizeof next->head);
    const size_t of_body = *sent - of_head;
    struct iovec buffers[] = {{(char *)&next->head + of_head, sizeof next->head - of_head},
                              {(char *)next->body + of_body, next->head.bytes - of_body}};
    const ssize_t bytes =
        sendmsg(link->socket, &(struct msghdr){.msg_iov = buffers, .msg_iovlen = COUNT_OF(buffers)},
                MSG_NOSIGNAL);
    const bool is_done = bytes < 0
                             ? connection_send_failed(base, peer)
                             : (*sent += (size_t)bytes) == sizeof next->head + next->head.bytes;
    if (is_done)
        *sent = 0;
    else if (bytes >= 0)
        connection_set_full(base, peer, true);
    return is_done;
}

/* Returns how many bytes it took. */
static size_t deliver_received(const channel *base, frame *coming, const char *at, size_t available)
{
    fragment received = {*coming, at, NO_DESCRIPTOR};
    received.head.bytes = MIN(coming->bytes, available);
    base->to.deliver(base->to.context, &received);
    coming->offset += received.head.bytes;
    coming->bytes -= received.head.bytes;
    return received.head.bytes;
}

/* False at a bad frame, after which nothing tells where the next one starts. */
static bool parse_stream(tcp *self, int32_t peer, const char *at, const char *end)
{
    stream *from = &self->streams[peer];
    if (from->coming.bytes)
        at += deliver_received(&self->base, &from->coming, at, (size_t)(end - at));
    while ((size_t)(end - at) >= sizeof(frame)) {
        frame head;
        memcpy(&head, at, sizeof head);
        if (!frame_parse(self->base.all, at, sizeof head, head.bytes, &head) ||
            head.sender != peer || head.bytes > FRAGMENT_BYTES)
            return false;
        const size_t available = (size_t)(end - at) - sizeof head;
        if (available < MIN(head.bytes, LONGEST_TEXT))
            break;
        from->coming = head;
        at +=
            sizeof head + deliver_received(&self->base, &from->coming, at + sizeof head, available);
    }
    from->held_bytes = (size_t)(end - at);
    memcpy(from->held, at, from->held_bytes);
    return true;
}

/* True if more may be waiting. */
static bool read_stream(tcp *self, int32_t peer)
{
    const stream *from = &self->streams[peer];
    char *fresh = self->arrived + MOST_HELD;
    const ssize_t bytes = recv(self->base.connections[peer].socket, fresh, FRAGMENT_BYTES, 0);
    if (bytes < 0 && errno == EAGAIN)
        return false;
    char *start = memcpy(fresh - from->held_bytes, from->held, from->held_bytes);
    if (bytes > 0 && parse_stream(self, peer, start, fresh + bytes))
        return bytes == FRAGMENT_BYTES;
    connection_lose(&self->base, peer);
    return false;
}

static void handle_events(tcp *self, int32_t peer, uint32_t events)
{
    if (events & EPOLLOUT)
        connection_set_full(&self->base, peer, false);
    for (int turn = 0; events != EPOLLOUT && turn < READS_A_TURN; turn++)
        if (!read_stream(self, peer))
            return;
}

static bool tcp_receive(channel *base)
{
    tcp *self = (tcp *)base;
    struct epoll_event ready[8];
    const int count = epoll_wait(base->events, ready, COUNT_OF(ready), 0);
    for (int i = 0; i < count; i++)
        if (!handshake_handle_event(&self->handshaking, ready[i].data.u32))
            handle_events(self, (int32_t)ready[i].data.u32, ready[i].events);
    return false;
}

static void tcp_close(channel *base)
{
    tcp *self = (tcp *)base;
    handshakes_close(&self->handshaking);
    free(self->streams);
    connections_close(base);
}

const channel_ops tcp_channel = {
    .size = sizeof(tcp),
    .fragment_bytes = FRAGMENT_BYTES,
    .open = tcp_open,
    .connect = tcp_connect,
    .send = tcp_send,
    .receive = tcp_receive,
    .close = tcp_close,
};
