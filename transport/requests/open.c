/* Opening and closing. Each step that can fail on one rank is agreed on before the next. */
#include "transport/requests/state.h"

#include "base/clock.h"
#include "base/observer.h"

#include <stdlib.h>
#include <unistd.h>

#define UNREACHED "the ranks cannot all reach one another"

static exchange *exchange_new(const exchange_options *options, double timeout)
{
    exchange *self = malloc(sizeof *self);
    if (!self)
        return NULL;
    *self = (exchange){
        .options = *options,
        .timeout = timeout,
        .process = getpid(),
        .events = NO_DESCRIPTOR,
        .wakeup = NO_DESCRIPTOR,
        .timer = NO_DESCRIPTOR,
        .last_tick = clock_seconds(),
        .first_leaver = NO_RANK,
        .suspect = NO_RANK,
    };
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->peers_changed, NULL);
    return self;
}

static void exchange_free(exchange *self)
{
    stop_threads(self);
    for (size_t i = 0; i < CHANNELS; i++) {
        if (self->channels[i])
            self->channels[i]->ops->close(self->channels[i]);
        free(self->channels[i]);
    }
    free_messages(self);
    free(self->shared_fds);
    free(self->peers);
    pthread_cond_destroy(&self->peers_changed);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

static perch_status open_channel(exchange *self, size_t kind, perch_error *err)
{
    const channel_ops *far = self->options.uses_ucx ? &ucx_channel : &tcp_channel;
    const channel_ops *ops = kind == LOCAL ? &local_channel : far;
    channel *via = self->channels[kind] = calloc(1, ops->size);
    if (!via)
        return fail_memory(err, "the connections to other ranks");
    *via =
        (channel){ops, self->options.all, receiver_of(self), &self->place, .events = NO_DESCRIPTOR};
    return ops->open(via, err);
}

static perch_status open_channels(exchange *self, perch_error *err)
{
    const rank_map *all = self->options.all;
    self->peers = calloc((size_t)all->ranks, sizeof *self->peers);
    if (!self->peers)
        return fail_memory(err, "the connections to other ranks");
    for (int32_t peer = 0; peer < all->ranks; peer++) {
        const size_t kind = shares_host_with(all, peer) ? LOCAL : NETWORK;
        TAILQ_INIT(&self->peers[peer].calls);
        if (peer == all->rank)
            continue;
        if (!self->channels[kind])
            TRY(open_channel(self, kind, err));
        self->peers[peer].via = self->channels[kind];
    }
    return PERCH_OK;
}

static perch_status connect_peers(exchange *self, channel *via, const byte_span *addresses,
                                  perch_error *err)
{
    for (int32_t peer = 0; via && peer < rank_count(self); peer++)
        if (self->peers[peer].via == via)
            TRY(via->ops->connect(via, peer, addresses[peer], err));
    return PERCH_OK;
}

static perch_status connect_channel(exchange *self, const communicator *ranks, channel *via,
                                    perch_error *err)
{
    arena pool CLEANUP(arena_free) = {0};
    const byte_span *addresses;
    TRY(comm_allgather_each(ranks, via ? via->address : (byte_span){0}, &pool, &addresses, err));
    return comm_agree(ranks, connect_peers(self, via, addresses, err), err);
}

static perch_status start_serving(exchange *self, perch_error *err)
{
    for (size_t i = 0; i < CHANNELS; i++)
        if (self->channels[i] && self->channels[i]->ops->accept)
            TRY(self->channels[i]->ops->accept(self->channels[i], err));
    return start_threads(self, err);
}

static perch_status check_health(void *context, perch_error *err)
{
    return exchange_check(context, err);
}

static int32_t count_far_peers(const rank_map *all)
{
    return all->ranks - local_rank_of(all, all->hosts, all->rank).count;
}

static perch_status reach_peers(exchange *self, const communicator *watched, perch_error *err)
{
    /* A rank whose greeting fails tells the others, and stays out of the barrier. */
    perch_status status = greet_peers(self, err);
    if (status == PERCH_OK)
        status = comm_barrier(watched, err);
    const interface *link = &self->place.link;
    if (self->channels[NETWORK] && self->options.uses_ucx)
        error_prefix(err, status, UNREACHED " over UCX (without cluster.requests, they use TCP)");
    else if (self->channels[NETWORK])
        error_prefix(err, status,
                     UNREACHED
                     " (this one is at %s, on %s; cluster.interface and "
                     "cluster.ports choose another network, or ports that a firewall lets in)",
                     address_text(&link->address).text, link->name);
    else
        error_prefix(err, status, UNREACHED);
    return status;
}

static perch_status join(exchange *self, communicator *ranks, perch_error *err)
{
    if (count_far_peers(self->options.all) && !self->options.uses_ucx)
        TRY(endpoint_choose(ranks, self->options.all, self->options.network, &self->place, err));
    TRY(comm_agree(ranks, open_channels(self, err), err));
    communicator watched = *ranks;
    watched.watch = (perch_patience){self, watch_collective};
    if (rank_count(self) > 1) {
        for (size_t i = 0; i < CHANNELS; i++)
            TRY(connect_channel(self, ranks, self->channels[i], err));
        TRY(comm_agree(ranks, start_serving(self, err), err));
        TRY(reach_peers(self, &watched, err));
    }
    ranks->watch = watched.watch;
    ranks->health = (perch_patience){self, check_health};
    return PERCH_OK;
}

static void describe(const exchange *self, const perch_observer *observer)
{
    const rank_map *all = self->options.all;
    const int32_t far = count_far_peers(all);
    if (all->ranks > 1)
        log_info(observer,
                 "requests go to %d of the other ranks over local sockets, and %d over %s%s%s",
                 all->ranks - far - 1, far, self->options.uses_ucx ? "UCX" : "TCP",
                 *self->place.link.name ? " on " : "", self->place.link.name);
}

perch_status exchange_open(communicator *ranks, const exchange_options *options, exchange **out,
                           perch_error *err)
{
    perch_error cause; /* the others are told it, even if the caller does not ask */
    exchange *self = exchange_new(options, ranks->timeout);
    if (!self) {
        comm_agree(ranks, fail_memory(&cause, "the connections to other ranks"), &cause);
        return error_forward(err, &cause);
    }
    if (join(self, ranks, &cause) != PERCH_OK) {
        if (self->is_greeting) {
            exchange_abandon(self, cause.message);
            exchange_leave(self, NULL);
        }
        exchange_free(self);
        return error_forward(err, &cause);
    }
    describe(self, options->observer);
    *out = self;
    return PERCH_OK;
}

/* In a forked child the threads are missing and the sockets are the parent's, so all is let be. */
void exchange_close(exchange *self)
{
    if (self && exchange_leave(self, NULL) != PERCH_EFORKED)
        exchange_free(self);
}
