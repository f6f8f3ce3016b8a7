/* Descriptors that the other ranks of a host may take. A ticket is never given twice. */
#include "transport/requests/state.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>

perch_status exchange_share_fd(exchange *self, int fd, uint64_t *ticket, perch_error *err)
{
    if (fcntl(fd, F_GETFD) < 0)
        return fail_errno(err, "cannot offer descriptor %d", fd);
    pthread_mutex_lock(&self->lock);
    int *shared_fds = reallocarray(self->shared_fds, self->shared_count + 1, sizeof *shared_fds);
    if (shared_fds) {
        self->shared_fds = shared_fds;
        shared_fds[self->shared_count++] = fd;
        *ticket = self->tickets_ended + self->shared_count;
    }
    pthread_mutex_unlock(&self->lock);
    return shared_fds ? PERCH_OK : fail_memory(err, "an offer");
}

void exchange_unshare_fds(exchange *self)
{
    pthread_mutex_lock(&self->lock);
    self->tickets_ended += self->shared_count;
    self->shared_count = 0;
    pthread_mutex_unlock(&self->lock);
}

/* A copy, because the reply may be sent after the sharing has ended and the original is closed. */
static perch_status copy_shared(const exchange *self, uint64_t ticket, int *copy, perch_error *err)
{
    const uint64_t index = ticket - self->tickets_ended - 1;
    if (index >= self->shared_count)
        return fail(err, PERCH_EINVAL, "nothing is on offer under ticket %" PRIu64, ticket);
    *copy = fcntl(self->shared_fds[index], F_DUPFD_CLOEXEC, 0);
    return *copy < 0 ? fail_errno(err, "cannot copy the descriptor on offer") : PERCH_OK;
}

void receive_fetch(exchange *self, const frame *head)
{
    if (!shares_host_with(self->options.all, head->sender))
        return;
    message *reply = message_new(self, &self->spare_messages, FRAME_REPLY, 0);
    if (!reply)
        return;
    reply->head.call = head->call;
    perch_error why;
    if (copy_shared(self, head->value, &reply->descriptor, &why) != PERCH_OK)
        turn_into_refusal(reply, &why);
    enqueue(self, head->sender, reply);
}

perch_status exchange_fetch_fd(exchange *self, int32_t peer, uint64_t ticket, int *fd,
                               perch_error *err)
{
    if (peer >= 0 && peer < rank_count(self) && !shares_host_with(self->options.all, peer))
        return fail(err, PERCH_EINVAL,
                    "rank %d is on another host, so it has no descriptor to take", peer);
    int taken = NO_DESCRIPTOR;
    call request = {.peer = peer};
    start_call(self, &request, FRAME_FETCH_FD, ticket, &taken);
    TRY(exchange_await(self, &request, err));
    if (taken == NO_DESCRIPTOR)
        return fail(err, PERCH_EIO,
                    "cannot take a descriptor from rank %d: too many files are open", peer);
    *fd = taken;
    return PERCH_OK;
}
