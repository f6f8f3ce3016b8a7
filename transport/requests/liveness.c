/* Who lives, who is leaving, and who is at fault.
 *
 * A peer that is waited for and has been quiet is pinged, and its threads answer however busy it
 * is. Whoever learns of a failure tells all the others, and lingers until they have told it back,
 * so that none finds it gone without knowing why. */
#include "transport/requests/state.h"

#include "base/checked.h"
#include "base/clock.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/timerfd.h>
#include <unistd.h>

/* Shares of the timeout. With a tick before each of the first two, they come to less than one. */
#define QUIET_SHARE 0.075
#define ANSWER_SHARE 0.75
#define LINGER_SHARE 0.1
#define TICK_SHARE 0.025

#define LONGEST_TICK_SECONDS 1.0
#define LONGEST_LINGER_SECONDS 1.0

/* How long the verdict on a peer that hung up waits for word that another is at fault. */
#define HEARING_SECONDS 0.05

static double tick_seconds(const exchange *self)
{
    return MIN(TICK_SHARE * self->timeout, LONGEST_TICK_SECONDS);
}

void schedule_ticks(exchange *self, double delay)
{
    const double shortest = 1e-4; /* zero would stop the timer */
    const struct itimerspec times = {timespec_of(MAX(tick_seconds(self), shortest)),
                                     timespec_of(MAX(delay, shortest))};
    timerfd_settime(self->timer, 0, &times, NULL);
}

static void enqueue_failure(exchange *self, int32_t peer)
{
    message *notice = message_new(self, &self->spare_messages, FRAME_FAILURE, LONGEST_TEXT);
    if (!notice)
        return;
    notice->head.value = (uint64_t)self->culprit;
    message_set_text(notice, self->failure.message);
    enqueue(self, peer, notice);
}

void declare_failure(exchange *self, int32_t culprit, const char *format, ...)
{
    if (self->has_failed)
        return;
    va_list args;
    va_start(args, format);
    vsnprintf(self->failure.message, sizeof self->failure.message, format, args);
    va_end(args);
    self->failure.status = PERCH_EPEER;
    self->culprit = culprit;
    self->failed_at = clock_seconds();
    self->has_failed = true;
    for (int32_t peer = 0; peer < rank_count(self); peer++)
        if (self->peers[peer].via)
            enqueue_failure(self, peer);
    fail_calls(self);
    pthread_cond_broadcast(&self->peers_changed);
}

static void blame_suspect(exchange *self)
{
    if (self->suspect != NO_RANK)
        declare_failure(self, self->suspect, "rank %d has died, or the connection to it is lost",
                        self->suspect);
}

void note_heard(exchange *self, int32_t peer)
{
    peer_state *from = &self->peers[peer];
    from->silence = 0;
    from->is_asked = false;
}

void note_hang_up(exchange *self, int32_t peer)
{
    peer_state *from = &self->peers[peer];
    from->has_hung_up = true;
    if (self->suspect == NO_RANK && !(self->is_leaving && from->is_leaving)) {
        self->suspect = peer;
        schedule_ticks(self, MIN(HEARING_SECONDS, LINGER_SHARE * self->timeout));
    }
    pthread_cond_broadcast(&self->peers_changed);
}

void receive_signal(exchange *self, const fragment *arrived)
{
    const frame *head = &arrived->head;
    peer_state *from = &self->peers[head->sender];
    if (head->kind == FRAME_PING) {
        enqueue_signal(self, head->sender, FRAME_PONG);
        return;
    }
    if (head->kind == FRAME_PONG && from->has_greeted)
        return;
    from->has_greeted |= head->kind == FRAME_PONG;
    from->knows_we_leave |= head->kind == FRAME_LEAVING_ACK;
    if (head->kind == FRAME_LEAVING) {
        from->is_leaving = true;
        if (self->first_leaver == NO_RANK)
            self->first_leaver = head->sender;
        enqueue_signal(self, head->sender, FRAME_LEAVING_ACK);
    }
    if (head->kind == FRAME_FAILURE) {
        from->knows_of_failure = true;
        declare_failure(self, (int32_t)head->value, "%.*s", (int)head->bytes,
                        (const char *)arrived->body);
    }
    pthread_cond_broadcast(&self->peers_changed);
}

static void ask(exchange *self, int32_t peer)
{
    self->peers[peer].is_asked = true;
    self->peers[peer].silence = 0;
    enqueue_signal(self, peer, FRAME_PING);
}

static bool is_waited_for(const exchange *self, const peer_state *peer)
{
    return !TAILQ_EMPTY(&peer->calls) || (self->is_greeting && !peer->has_greeted) ||
           (self->is_leaving && !peer->is_leaving);
}

void tick(exchange *self)
{
    /* Time in which this process did not run, as when the whole job is suspended, is no peer's
     * silence. */
    const double now = clock_seconds();
    const double passed = MIN(now - self->last_tick, 4 * tick_seconds(self));
    self->last_tick = now;
    const bool is_checked = atomic_exchange(&self->is_checked, false);
    blame_suspect(self);
    for (int32_t peer = 0; peer < rank_count(self) && !self->has_failed; peer++) {
        peer_state *each = &self->peers[peer];
        if (!each->via || each->has_hung_up)
            continue;
        each->silence += passed;
        if (each->is_asked && each->silence >= ANSWER_SHARE * self->timeout)
            declare_failure(self, peer, "rank %d has not answered within cluster.timeout, %g s",
                            peer, self->timeout);
        else if (!each->is_asked && each->silence >= QUIET_SHARE * self->timeout &&
                 (is_checked || is_waited_for(self, each)))
            ask(self, peer);
    }
}

static perch_status verdict(const exchange *self, perch_error *err)
{
    return self->has_failed ? error_forward(err, &self->failure) : PERCH_OK;
}

perch_status exchange_check(exchange *self, perch_error *err)
{
    if (!self->is_checked)
        self->is_checked = true;
    return verdict(self, err);
}

void exchange_abandon(exchange *self, const char *reason)
{
    if (getpid() != self->process)
        return;
    const int32_t rank = self->options.all->rank;
    pthread_mutex_lock(&self->lock);
    blame_suspect(self); /* whose end is the likely cause */
    declare_failure(self, rank, "rank %d gave up: %s", rank, reason ? reason : "it gave no reason");
    send_messages(self);
    pthread_mutex_unlock(&self->lock);
}

/* A rank may go to close while the others finish the collective that it was last in, but it will
 * never join another. */
perch_status watch_collective(void *context, perch_error *err)
{
    exchange *self = context;
    const int32_t leaver = self->first_leaver;
    if (leaver != NO_RANK && self->leaver_seen_at == 0)
        self->leaver_seen_at = clock_seconds();
    if (leaver != NO_RANK &&
        clock_seconds() - self->leaver_seen_at > ANSWER_SHARE * self->timeout) {
        pthread_mutex_lock(&self->lock);
        declare_failure(self, leaver, "rank %d has closed while others wait for it in a collective",
                        leaver);
        send_messages(self);
        pthread_mutex_unlock(&self->lock);
    }
    return exchange_check(self, err);
}

static void wait_for_peers(exchange *self)
{
    send_messages(self);
    for (int32_t peer = 0; peer < rank_count(self); peer++)
        while (self->peers[peer].via && is_waited_for(self, &self->peers[peer]) &&
               !self->has_failed)
            pthread_cond_wait(&self->peers_changed, &self->lock);
}

perch_status greet_peers(exchange *self, perch_error *err)
{
    pthread_mutex_lock(&self->lock);
    self->is_greeting = true;
    for (int32_t peer = 0; peer < rank_count(self); peer++)
        if (self->peers[peer].via)
            ask(self, peer);
    wait_for_peers(self);
    pthread_mutex_unlock(&self->lock);
    return verdict(self, err);
}

static bool knows_why_we_leave(const exchange *self, int32_t peer)
{
    const peer_state *each = &self->peers[peer];
    return !each->via || each->has_hung_up ||
           (self->has_failed ? each->knows_of_failure || peer == self->culprit
                             : each->knows_we_leave);
}

static void linger(exchange *self)
{
    const double since = self->has_failed ? self->failed_at : clock_seconds();
    const struct timespec until =
        timespec_of(since + MIN(LINGER_SHARE * self->timeout, LONGEST_LINGER_SECONDS));
    for (int32_t peer = 0; peer < rank_count(self); peer++)
        while (!knows_why_we_leave(self, peer))
            if (pthread_cond_clockwait(&self->peers_changed, &self->lock, CLOCK_MONOTONIC,
                                       &until) != 0)
                return;
}

perch_status exchange_leave(exchange *self, perch_error *err)
{
    if (getpid() != self->process)
        return fail(err, PERCH_EFORKED, "a child process cannot leave the ranks of its parent");
    pthread_mutex_lock(&self->lock);
    if (!self->is_leaving) {
        self->is_leaving = true;
        for (int32_t peer = 0; peer < rank_count(self) && !self->has_failed; peer++)
            if (self->peers[peer].via)
                enqueue_signal(self, peer, FRAME_LEAVING);
        wait_for_peers(self);
        linger(self);
    }
    pthread_mutex_unlock(&self->lock);
    return verdict(self, err);
}
