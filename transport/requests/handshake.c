#include "transport/requests/handshake.h"

#include "transport/requests/connections.h"

#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <unistd.h>

/* A caller that lost its slot to a crowd tries again. */
enum { MOST_CALLS = 100, ARRIVALS_A_TURN = 16 };

/* The sources of events that are no rank: the listener, and after it the slots. */
#define LISTENER (UINT32_C(1) << 31)
#define FIRST_SLOT (LISTENER + 1)

static bool is_awaited(const handshakes *self, int32_t peer)
{
    const rank_map *all = self->base->all;
    return peer > all->rank && !shares_host_with(all, peer) &&
           self->contacts[peer].state == LINK_PENDING;
}

static bool watch(const handshakes *self, int socket, uint32_t source)
{
    return epoll_ctl(self->base->events, EPOLL_CTL_ADD, socket,
                     &(struct epoll_event){EPOLLIN, {.u32 = source}}) == 0;
}

static int unwatch(const handshakes *self, int *place)
{
    const int socket = *place;
    epoll_ctl(self->base->events, EPOLL_CTL_DEL, socket, NULL);
    *place = NO_DESCRIPTOR;
    return socket;
}

/* Shutting it down also ends a forked child's copy. */
static void close_socket(const handshakes *self, int *place)
{
    if (*place == NO_DESCRIPTOR)
        return;
    shutdown(*place, SHUT_RDWR);
    close(unwatch(self, place));
}

static void stop_listening(handshakes *self)
{
    close_socket(self, &self->listener);
    for (size_t slot = 0; slot < self->slot_count; slot++)
        close_socket(self, &self->slots[slot]);
}

static perch_status start_listening(handshakes *self, perch_error *err)
{
    const size_t ranks = (size_t)self->base->all->ranks;
    const size_t bytes = sizeof(listener_info) + ranks * sizeof(passwords);
    self->own = calloc(1, bytes);
    self->slots = calloc((size_t)self->awaited + SPARE_SLOTS, sizeof *self->slots);
    if (!self->own || !self->slots)
        return fail_memory(err, "the ranks of other hosts");
    while (self->slot_count < (size_t)self->awaited + SPARE_SLOTS)
        self->slots[self->slot_count++] = NO_DESCRIPTOR;
    for (size_t peer = 0; peer < ranks; peer++)
        if (getrandom(&self->own->words[peer], sizeof(passwords), 0) != sizeof(passwords))
            return fail_errno(err, "cannot draw a password");
    TRY(endpoint_listen(self->base->place, &self->listener, &self->own->address, err));
    self->base->address = (byte_span){self->own, bytes};
    return watch(self, self->listener, LISTENER) ? PERCH_OK
                                                 : fail_errno(err, "cannot watch for other hosts");
}

perch_status handshakes_open(handshakes *self, channel *base, perch_error *err)
{
    *self = (handshakes){.base = base, .listener = NO_DESCRIPTOR};
    self->contacts = calloc((size_t)base->all->ranks, sizeof *self->contacts);
    if (!self->contacts)
        return fail_memory(err, "the ranks of other hosts");
    for (int32_t peer = 0; peer < base->all->ranks; peer++)
        self->awaited += is_awaited(self, peer);
    return self->awaited ? start_listening(self, err) : PERCH_OK;
}

void handshakes_close(handshakes *self)
{
    if (self->base)
        stop_listening(self);
    free(self->slots);
    free(self->own);
    free(self->contacts);
}

static void give_up_on(handshakes *self, int32_t peer)
{
    self->contacts[peer].state = LINK_LOST;
    connection_lose(self->base, peer);
}

static bool adopt(handshakes *self, int32_t peer, int socket)
{
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return connection_adopt(self->base, peer, socket, NULL) == PERCH_OK;
}

static bool send_word(int socket, const uint8_t *word)
{
    return send(socket, word, TOKEN_BYTES, MSG_NOSIGNAL) == TOKEN_BYTES;
}

/* The connection counts as full until it is made. */
static void dial(handshakes *self, int32_t peer)
{
    contact *callee = &self->contacts[peer];
    connection_close(self->base, peer);
    const int fd =
        socket(callee->address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0 && adopt(self, peer, fd) && callee->calls++ < MOST_CALLS &&
        (connect(fd, &callee->address.any, sizeof callee->address) == 0 || errno == EINPROGRESS))
        connection_set_full(self->base, peer, true);
    else
        give_up_on(self, peer);
}

void handshake_call(handshakes *self, int32_t peer, const listener_info *theirs)
{
    self->contacts[peer] =
        (contact){LINK_PENDING, theirs->address, theirs->words[self->base->all->rank]};
    dial(self, peer);
}

static void go_on_calling(handshakes *self, int32_t peer)
{
    const connection *link = &self->base->connections[peer];
    contact *callee = &self->contacts[peer];
    if (link->is_full) {
        if (send_word(link->socket, callee->words.hello))
            connection_set_full(self->base, peer, false);
        else if (errno == ECONNRESET || errno == EPIPE)
            dial(self, peer);
        else if (errno != EAGAIN)
            give_up_on(self, peer);
        return;
    }
    uint8_t heard[TOKEN_BYTES];
    const ssize_t bytes = recv(link->socket, heard, sizeof heard, 0);
    if (bytes == sizeof heard && same_secret(heard, callee->words.answer))
        callee->state = LINK_TRUSTED;
    else if (bytes > 0)
        give_up_on(self, peer);
    else if (bytes == 0 || errno != EAGAIN)
        dial(self, peer);
}

/* The word alone tells who is calling, so a stranger's bytes are only ever compared. */
static int32_t caller_of(const handshakes *self, const uint8_t *hello)
{
    int32_t caller = -1;
    for (int32_t peer = 0; peer < self->base->all->ranks; peer++)
        if (same_secret(hello, self->own->words[peer].hello) && is_awaited(self, peer))
            caller = peer;
    return caller;
}

/* A hello is sent in one segment, so less than a whole one is a stranger's. */
static void read_hello(handshakes *self, int *slot)
{
    if (*slot == NO_DESCRIPTOR)
        return;
    uint8_t heard[TOKEN_BYTES];
    const ssize_t bytes = recv(*slot, heard, sizeof heard, 0);
    if (bytes < 0 && errno == EAGAIN)
        return;
    const int32_t peer = bytes == sizeof heard ? caller_of(self, heard) : -1;
    if (peer < 0 || !send_word(*slot, self->own->words[peer].answer)) {
        close_socket(self, slot);
        return;
    }
    self->contacts[peer].state = LINK_TRUSTED;
    if (!adopt(self, peer, unwatch(self, slot)))
        give_up_on(self, peer);
    if (--self->awaited == 0)
        stop_listening(self);
}

/* Each slot is emptied before the next arrival is accepted. So if descriptors run out, going round
 * the slots frees one. */
static void admit_arrivals(handshakes *self)
{
    for (int turn = 0; turn < ARRIVALS_A_TURN && self->listener != NO_DESCRIPTOR; turn++) {
        const size_t number = self->arrivals++ % self->slot_count;
        int *slot = &self->slots[number];
        read_hello(self, slot);
        close_socket(self, slot);
        *slot = accept4(self->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (*slot < 0 && errno == EAGAIN) {
            self->arrivals--;
            return;
        }
        if (*slot >= 0 && !watch(self, *slot, FIRST_SLOT + (uint32_t)number))
            close_socket(self, slot);
    }
}

bool handshake_handle_event(handshakes *self, uint32_t source)
{
    if (source >= FIRST_SLOT)
        read_hello(self, &self->slots[source - FIRST_SLOT]);
    else if (source == LISTENER)
        admit_arrivals(self);
    else if (self->contacts[source].state == LINK_PENDING)
        go_on_calling(self, (int32_t)source);
    else
        return self->contacts[source].state == LINK_LOST;
    return true;
}
