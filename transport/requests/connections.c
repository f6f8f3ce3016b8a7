#include "transport/requests/connections.h"

#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

perch_status connections_open(channel *base, perch_error *err)
{
    base->events = epoll_create1(EPOLL_CLOEXEC);
    if (base->events < 0)
        return fail_errno(err, "cannot watch the connections to other ranks");
    base->connections = calloc((size_t)base->all->ranks, sizeof *base->connections);
    return base->connections ? PERCH_OK : fail_memory(err, "the connections to other ranks");
}

void connections_close(channel *base)
{
    for (int32_t peer = 0; base->connections && peer < base->all->ranks; peer++)
        connection_close(base, peer);
    free(base->connections);
    if (base->events >= 0)
        close(base->events);
}

static int watch_socket(const channel *base, int operation, int32_t peer)
{
    const connection *link = &base->connections[peer];
    struct epoll_event wanted = {EPOLLIN | (link->is_full ? EPOLLOUT : 0), {.u32 = (uint32_t)peer}};
    return epoll_ctl(base->events, operation, link->socket, &wanted);
}

perch_status connection_adopt(channel *base, int32_t peer, int socket, perch_error *err)
{
    base->connections[peer] = (connection){socket, true};
    if (watch_socket(base, EPOLL_CTL_ADD, peer) != 0)
        return fail_errno(err, "cannot watch the socket to rank %d", peer);
    return PERCH_OK;
}

void connection_set_full(channel *base, int32_t peer, bool is_full)
{
    base->connections[peer].is_full = is_full;
    watch_socket(base, EPOLL_CTL_MOD, peer);
}

bool connection_send_failed(channel *base, int32_t peer)
{
    if (errno == EAGAIN || errno == ENOBUFS || errno == ENOMEM) {
        connection_set_full(base, peer, true);
        return false;
    }
    /* The peer's last words may be unread, so it is left to the reader to find the end. */
    shutdown(base->connections[peer].socket, SHUT_RDWR);
    return true;
}

/* Closing alone would leave it watched while a forked child has a copy. */
void connection_close(channel *base, int32_t peer)
{
    connection *link = &base->connections[peer];
    if (!link->is_open)
        return;
    watch_socket(base, EPOLL_CTL_DEL, peer);
    close(link->socket);
    link->is_open = false;
}

void connection_lose(channel *base, int32_t peer)
{
    connection_close(base, peer);
    base->to.hang_up(base->to.context, peer);
}
