/* Starting reads, keeping them going, and waiting for them. */
#include "transport/verbs/state.h"

#include "base/checked.h"
#include "base/clock.h"

#include <inttypes.h>
#include <poll.h>
#include <sys/eventfd.h>

/* A small read ends sooner than a sleeping thread wakes. */
#define SPIN_SECONDS 50e-6
/* How often a waiter looks at the clock and the communicator's health. */
#define NAP_SECONDS 0.01
/* How long an unwanted read may take to drain. Breaking the link would end it at once, but the
 * peer's own reads would then fail, and blame this rank. */
#define DRAIN_SECONDS 0.25

static void serve_event(const adapter *nic)
{
    struct ibv_cq *completions;
    void *context;
    if (ibv.get_cq_event(nic->channel, &completions, &context) != 0)
        return;
    rdma_link *link = context;
    ibv.ack_cq_events(completions, 1);
    pthread_mutex_lock(&link->lock);
    /* Armed first, or a completion between the two would wake nobody. */
    ibv_req_notify_cq(completions, 0);
    link_advance(link);
    pthread_mutex_unlock(&link->lock);
}

/* If the device vanishes this ends, and each waiter finds that out for itself. */
static perch_status run_progress(void *context, size_t task, size_t worker, perch_error *err)
{
    (void)task, (void)worker, (void)err;
    const verbs *self = context;
    struct pollfd ready[] = {{self->nic.channel->fd, POLLIN}, {self->stop_progress, POLLIN}};
    while (!ready[1].revents && !(ready[0].revents & ~POLLIN))
        if (poll(ready, COUNT_OF(ready), -1) > 0 && ready[0].revents == POLLIN)
            serve_event(&self->nic);
    return PERCH_OK;
}

perch_status progress_start(verbs *self, perch_error *err)
{
    self->stop_progress = eventfd(0, EFD_CLOEXEC);
    if (self->stop_progress < 0)
        return fail_errno(err, "cannot start the thread that serves RDMA reads");
    const perch_status status = workers_create(1, NULL, &self->progress_thread, err);
    if (status == PERCH_OK)
        workers_start(self->progress_thread, 1, run_progress, self);
    else
        close(self->stop_progress);
    return status;
}

void progress_stop(verbs *self)
{
    if (!self->progress_thread)
        return;
    eventfd_write(self->stop_progress, 1);
    workers_wait(self->progress_thread, NULL);
    workers_destroy(self->progress_thread);
    close(self->stop_progress);
}

static perch_status check_read(const verbs *self, const row_read *read, perch_error *err)
{
    TRY(verbs_refuse_child(self, err));
    TRY(verbs_reaches(self, read->peer, err));
    const uint64_t bytes = size_mul(read->count, read->row_bytes);
    if (bytes == 0)
        return PERCH_OK;
    const rdma_buffer *target = read->target;
    if (!target || size_add((uintptr_t)read->out - (uintptr_t)target->data, bytes) > target->bytes)
        return fail(err, PERCH_EINVAL, "the rows from rank %d would land outside their buffer",
                    read->peer);
    const uint64_t rows = read->from.bytes / read->row_bytes;
    for (int64_t i = 0; i < read->count; i++)
        if (read->places[i] < 0 || (uint64_t)read->places[i] >= rows)
            return fail(err, PERCH_ERANGE,
                        "row %" PRId64 " is not among the %" PRIu64 " that rank %d exposes",
                        read->places[i], rows, read->peer);
    return PERCH_OK;
}

void verbs_start(verbs *self, row_read *read)
{
    read->state = (struct read_state){0};
    read->state.is_submitted =
        check_read(self, read, NULL) == PERCH_OK && read->count && read->row_bytes;
    if (!read->state.is_submitted)
        return;
    rdma_link *link = &self->links[read->peer];
    pthread_mutex_lock(&link->lock);
    link_submit(link, read);
    pthread_mutex_unlock(&link->lock);
}

static void break_if_silent(rdma_link *link, double timeout)
{
    if (link_silence(link) <= timeout)
        return;
    perch_error failure;
    error_set(&failure, PERCH_EPEER, "rank %d has answered no RDMA read for %g s", link->peer,
              timeout);
    link_break(link, &failure);
}

/* Whether the read has ended, after at most `nap` seconds. */
static bool await_read(rdma_link *link, const row_read *read, double nap, double timeout)
{
    pthread_mutex_lock(&link->lock);
    if (nap > 0 && !read_has_ended(read)) {
        const struct timespec wake = timespec_of(clock_seconds() + nap);
        pthread_cond_clockwait(&link->read_ended, &link->lock, CLOCK_MONOTONIC, &wake);
    }
    /* Looking first, because it may be this process that has been standing still. */
    if (!read_has_ended(read))
        link_advance(link);
    if (!read_has_ended(read))
        break_if_silent(link, timeout);
    const bool ended = read_has_ended(read);
    pthread_mutex_unlock(&link->lock);
    return ended;
}

static void abandon(rdma_link *link, row_read *read, double timeout)
{
    pthread_mutex_lock(&link->lock);
    link_withdraw(link, read);
    pthread_mutex_unlock(&link->lock);
    while (!await_read(link, read, NAP_SECONDS, MIN(timeout, DRAIN_SECONDS)))
        continue;
}

perch_status verbs_await_within(verbs *self, row_read *read, double timeout, perch_error *err)
{
    if (!read->state.is_submitted)
        return check_read(self, read, err);
    TRY(verbs_refuse_child(self, err));
    rdma_link *link = &self->links[read->peer];
    const perch_patience *health = &self->ranks->health;
    const double spin_until = clock_seconds() + SPIN_SECONDS;
    for (double nap = 0; !await_read(link, read, nap, timeout);) {
        if (clock_seconds() < spin_until)
            continue;
        nap = NAP_SECONDS;
        const perch_status status =
            health->check ? health->check(health->context, err ? err : &(perch_error){0})
                          : PERCH_OK;
        if (status != PERCH_OK) {
            abandon(link, read, timeout);
            return status;
        }
    }
    return read->state.status == PERCH_OK ? PERCH_OK : error_forward(err, &link->failure);
}

perch_status verbs_await(verbs *self, row_read *read, perch_error *err)
{
    return verbs_await_within(self, read, self->ranks->timeout, err);
}
