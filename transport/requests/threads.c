/* The threads of an exchange. All sleep in one epoll set, and an event wakes one of them.
 *
 * The thread that reads a request also serves it, which saves waking another. There is one thread
 * more than may serve at once, so the peers are heard and answered however slow the handler is. */
#include "transport/requests/state.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum { THREADS = EXCHANGE_THREADS + 1, TURNS_ALONE = 4 };

/* The sources of events, after the channels. */
enum { WAKEUP = CHANNELS, TIMER };

static void deliver(void *context, const fragment *arrived)
{
    exchange *self = context;
    note_heard(self, arrived->head.sender);
    switch (arrived->head.kind) {
    case FRAME_REQUEST:
        receive_request(self, arrived);
        break;
    case FRAME_FETCH_FD:
        receive_fetch(self, &arrived->head);
        break;
    case FRAME_REPLY:
    case FRAME_REFUSAL:
        receive_answer(self, arrived);
        break;
    default:
        receive_signal(self, arrived);
    }
}

static void hang_up(void *context, int32_t peer)
{
    note_hang_up(context, peer);
}

receiver receiver_of(exchange *self)
{
    return (receiver){self, deliver, hang_up};
}

static int watch_source(const exchange *self, int operation, int fd, uint32_t source)
{
    /* A channel is muted while a thread reads it. `wakeup` is never read: each write is an edge. */
    const uint32_t mode = source < CHANNELS ? EPOLLONESHOT : EPOLLET;
    return epoll_ctl(self->events, operation, fd,
                     &(struct epoll_event){EPOLLIN | mode, {.u32 = source}});
}

static void wake_a_thread(const exchange *self)
{
    eventfd_write(self->wakeup, 1);
}

void wake_if_needed(exchange *self)
{
    if (can_serve(self))
        wake_a_thread(self);
}

static void drain_channel(exchange *self, uint32_t source)
{
    channel *via = self->channels[source];
    for (size_t turn = 0; via->ops->receive(via) && !self->is_stopping; turn++) {
        send_messages(self);
        /* This thread would rather serve what it has read itself, but cannot while more comes. */
        if (turn % TURNS_ALONE == TURNS_ALONE - 1)
            wake_if_needed(self);
        pthread_mutex_unlock(&self->lock);
        pthread_mutex_lock(&self->lock);
    }
    watch_source(self, EPOLL_CTL_MOD, via->events, source);
}

static void wait_for_event(exchange *self)
{
    struct epoll_event event;
    pthread_mutex_unlock(&self->lock);
    const int count = epoll_wait(self->events, &event, 1, -1);
    pthread_mutex_lock(&self->lock);
    if (count != 1)
        return;
    uint64_t ticks;
    if (event.data.u32 < CHANNELS)
        drain_channel(self, event.data.u32);
    else if (event.data.u32 == TIMER && read(self->timer, &ticks, sizeof ticks) > 0)
        tick(self);
    send_messages(self);
}

static perch_status run_thread(void *context, size_t task, size_t worker, perch_error *err)
{
    (void)task;
    (void)worker;
    (void)err;
    exchange *self = context;
    pthread_mutex_lock(&self->lock);
    while (!self->is_stopping)
        if (can_serve(self))
            serve_next(self);
        else
            wait_for_event(self);
    wake_a_thread(self); /* for the next to stop */
    pthread_mutex_unlock(&self->lock);
    return PERCH_OK;
}

static bool make_events(exchange *self)
{
    self->events = epoll_create1(EPOLL_CLOEXEC);
    self->wakeup = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    self->timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    bool is_made = self->events >= 0 && self->wakeup >= 0 && self->timer >= 0 &&
                   watch_source(self, EPOLL_CTL_ADD, self->wakeup, WAKEUP) == 0 &&
                   watch_source(self, EPOLL_CTL_ADD, self->timer, TIMER) == 0;
    for (uint32_t i = 0; is_made && i < CHANNELS; i++)
        is_made = !self->channels[i] ||
                  watch_source(self, EPOLL_CTL_ADD, self->channels[i]->events, i) == 0;
    return is_made;
}

perch_status start_threads(exchange *self, perch_error *err)
{
    if (!make_events(self))
        return fail_errno(err, "cannot wait for requests");
    cpu_set_t anywhere[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        if (sched_getaffinity(0, sizeof *anywhere, &anywhere[i]) != 0)
            return fail_errno(err, "cannot tell which CPUs this thread may use");
    TRY(workers_create(THREADS, anywhere, &self->threads, err));
    schedule_ticks(self, 0);
    workers_start(self->threads, THREADS, run_thread, self);
    return PERCH_OK;
}

void stop_threads(exchange *self)
{
    if (self->threads) {
        pthread_mutex_lock(&self->lock);
        self->is_stopping = true;
        wake_a_thread(self);
        pthread_mutex_unlock(&self->lock);
        workers_destroy(self->threads);
    }
    const int descriptors[] = {self->events, self->wakeup, self->timer};
    for (size_t i = 0; i < sizeof descriptors / sizeof *descriptors; i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
}
