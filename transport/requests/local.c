/* The channel within a host: a connected pair of Unix sockets for each pair of ranks.
 *
 * The sockets keep the bounds of packets, so a bad one spoils nothing after it. Their names are
 * abstract, so nothing outlives the process, and nobody listens once the peers have connected. */
#include "transport/requests/connections.h"

#include "base/checked.h"

#include <inttypes.h>
#include <stdalign.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { FRAGMENT_BYTES = 64 << 10, SOCKET_BYTES = 1 << 20, FRAGMENTS_A_TURN = 4 };

typedef struct local {
    channel base;
    int listener;
    struct sockaddr_un name;
    char body[FRAGMENT_BYTES];
} local;

typedef struct descriptor_room {
    alignas(struct cmsghdr) char bytes[CMSG_SPACE(sizeof(int))];
} descriptor_room;

static int new_socket(void)
{
    return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static bool is_same_user(int socket)
{
    struct ucred peer;
    return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
           peer.uid == geteuid();
}

static perch_status local_open(channel *base, perch_error *err)
{
    local *self = (local *)base;
    self->listener = new_socket();
    if (self->listener < 0)
        return fail_errno(err, "cannot make a socket for the ranks of this host");
    TRY(connections_open(base, err));
    uint64_t random[2];
    if (getrandom(random, sizeof random, 0) != sizeof random)
        return fail_errno(err, "cannot draw a name for a socket");
    self->name.sun_family = AF_UNIX;
    const int length = snprintf(self->name.sun_path + 1, sizeof self->name.sun_path - 1,
                                "perch-%016" PRIx64 "%016" PRIx64, random[0], random[1]);
    base->address = (byte_span){&self->name, offsetof(struct sockaddr_un, sun_path) + 1 + length};
    if (bind(self->listener, (struct sockaddr *)&self->name, (socklen_t)base->address.bytes) != 0 ||
        listen(self->listener, SOMAXCONN) != 0)
        return fail_errno(err, "cannot listen for the ranks of this host");
    return PERCH_OK;
}

static perch_status adopt(local *self, int32_t peer, int socket, perch_error *err)
{
    /* The kernel grants what its limit allows, and even its default holds a fragment. */
    setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &(int){SOCKET_BYTES}, sizeof(int));
    return connection_adopt(&self->base, peer, socket, err);
}

/* The higher rank calls, and says who it is. Neither step waits for the lower one. */
static perch_status local_connect(channel *base, int32_t peer, byte_span address, perch_error *err)
{
    if (peer > base->all->rank)
        return PERCH_OK;
    const int socket = new_socket();
    if (socket < 0)
        return fail_errno(err, "cannot make a socket to rank %d", peer);
    TRY(adopt((local *)base, peer, socket, err));
    if (connect(socket, (const struct sockaddr *)address.data, (socklen_t)address.bytes) != 0)
        return fail_errno(err, "cannot connect to rank %d, on this host", peer);
    if (!is_same_user(socket))
        return fail(err, PERCH_EPEER, "the socket of rank %d belongs to another user", peer);
    const frame greeting = frame_of(base->all, FRAME_PING);
    if (send(socket, &greeting, sizeof greeting, MSG_NOSIGNAL) < 0)
        return fail_errno(err, "cannot greet rank %d, on this host", peer);
    return PERCH_OK;
}

static bool is_awaited(const local *self, int32_t peer)
{
    const rank_map *all = self->base.all;
    return peer > all->rank && shares_host_with(all, peer) && !self->base.connections[peer].is_open;
}

static perch_status admit(local *self, int socket, perch_error *err)
{
    frame greeting;
    const ssize_t bytes = recv(socket, &greeting, sizeof greeting, MSG_TRUNC);
    if (is_same_user(socket) && bytes > 0 &&
        frame_parse(self->base.all, &greeting, (size_t)bytes, 0, &greeting) &&
        is_awaited(self, greeting.sender))
        return adopt(self, greeting.sender, socket, err);
    close(socket);
    return PERCH_OK;
}

static perch_status local_accept(channel *base, perch_error *err)
{
    local *self = (local *)base;
    for (int32_t peer = 0; peer < base->all->ranks; peer++)
        while (is_awaited(self, peer)) {
            const int socket = accept4(self->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
            if (socket < 0 && errno == EAGAIN)
                return fail(err, PERCH_EPEER, "rank %d did not connect with the run's token", peer);
            if (socket < 0)
                return fail_errno(err, "cannot accept the connection of rank %d", peer);
            TRY(admit(self, socket, err));
        }
    close(self->listener);
    self->listener = NO_DESCRIPTOR;
    return PERCH_OK;
}

static void attach(struct msghdr *packet, descriptor_room *room, int descriptor)
{
    packet->msg_control = room;
    packet->msg_controllen = sizeof *room;
    struct cmsghdr *rights = CMSG_FIRSTHDR(packet);
    *rights = (struct cmsghdr){CMSG_LEN(sizeof descriptor), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
}

static bool local_send(channel *base, int32_t peer, const fragment *next)
{
    const connection *link = &base->connections[peer];
    if (!link->is_open || link->is_full)
        return !link->is_open;
    struct iovec buffers[] = {{(void *)&next->head, sizeof next->head},
                              {(void *)next->body, next->head.bytes}};
    struct msghdr packet = {.msg_iov = buffers, .msg_iovlen = COUNT_OF(buffers)};
    descriptor_room room = {0};
    if (next->descriptor != NO_DESCRIPTOR)
        attach(&packet, &room, next->descriptor);
    return sendmsg(link->socket, &packet, MSG_NOSIGNAL) >= 0 || connection_send_failed(base, peer);
}

/* The first of a packet's descriptors. The padding of their room holds a second. */
static int detach(struct msghdr *packet)
{
    int descriptors[2] = {NO_DESCRIPTOR, NO_DESCRIPTOR};
    const struct cmsghdr *rights = CMSG_FIRSTHDR(packet);
    if (rights && rights->cmsg_level == SOL_SOCKET && rights->cmsg_type == SCM_RIGHTS)
        memcpy(descriptors, CMSG_DATA(rights),
               MIN(rights->cmsg_len - CMSG_LEN(0), sizeof descriptors));
    if (descriptors[1] != NO_DESCRIPTOR)
        close(descriptors[1]);
    return descriptors[0];
}

/* False if no packet was waiting. */
static bool read_packet(local *self, int32_t peer)
{
    fragment arrived = {.body = self->body};
    struct iovec buffers[] = {{&arrived.head, sizeof arrived.head},
                              {self->body, sizeof self->body}};
    descriptor_room room;
    struct msghdr packet = {NULL, 0, buffers, COUNT_OF(buffers), &room, sizeof room};
    const ssize_t bytes = recvmsg(self->base.connections[peer].socket, &packet, MSG_CMSG_CLOEXEC);
    if (bytes < 0)
        return errno == ECONNRESET; /* which comes before the packets that are left */
    arrived.descriptor = detach(&packet);
    const size_t head_bytes = MIN((size_t)bytes, sizeof arrived.head);
    if (!(packet.msg_flags & MSG_TRUNC) &&
        frame_parse(self->base.all, &arrived.head, head_bytes, bytes - head_bytes, &arrived.head) &&
        arrived.head.sender == peer)
        self->base.to.deliver(self->base.to.context, &arrived);
    if (arrived.descriptor != NO_DESCRIPTOR)
        close(arrived.descriptor);
    return bytes > 0;
}

static void handle_events(local *self, int32_t peer, uint32_t events)
{
    if (events & EPOLLOUT)
        connection_set_full(&self->base, peer, false);
    for (int turn = 0; turn < FRAGMENTS_A_TURN; turn++)
        if (!read_packet(self, peer)) {
            /* Reading cannot tell an empty packet from the end. */
            if (events & EPOLLHUP)
                connection_lose(&self->base, peer);
            return;
        }
}

static bool local_receive(channel *base)
{
    struct epoll_event ready[8];
    const int count = epoll_wait(base->events, ready, COUNT_OF(ready), 0);
    for (int i = 0; i < count; i++)
        handle_events((local *)base, (int32_t)ready[i].data.u32, ready[i].events);
    return false;
}

static void local_close(channel *base)
{
    const local *self = (local *)base;
    if (self->listener >= 0)
        close(self->listener);
    connections_close(base);
}

const channel_ops local_channel = {
    .size = sizeof(local),
    .fragment_bytes = FRAGMENT_BYTES,
    .open = local_open,
    .connect = local_connect,
    .accept = local_accept,
    .send = local_send,
    .receive = local_receive,
    .close = local_close,
};
