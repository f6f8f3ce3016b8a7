/* The inside of an exchange.
 *
 * One lock guards all of it, the channels too. Nothing blocks while holding it, and a handler runs
 * without it. Unless it says otherwise, a function here is called with the lock held. */
#ifndef PERCH_TRANSPORT_REQUESTS_STATE_H
#define PERCH_TRANSPORT_REQUESTS_STATE_H

#include "base/workers.h"
#include "transport/requests/channel.h"
#include "transport/requests/exchange.h"

#include <pthread.h>

enum { NO_RANK = -1 };

/* A message on its way out, or a request that has come in. It owns its body, so no channel ever
 * holds a caller's memory, and a call can end at any moment. */
typedef struct message {
    struct message *next;
    struct message **free_list; /* of spare ones, to which it returns */
    frame head;                 /* its offset: how much has been sent, or has arrived */
    buffer body;
    int descriptor; /* owned */
} message;

typedef struct message_queue {
    message *first;
    message *last;
} message_queue;

typedef struct peer_state {
    channel *via; /* NULL for this rank itself */

    message_queue urgent; /* these overtake the bulk between two fragments */
    message_queue bulk;
    message_queue *sending; /* whose first message `current` is of; NULL: there is none */
    fragment current;

    TAILQ_HEAD(, call) calls; /* unanswered, oldest first */

    message *arriving;
    message_queue requests;
    size_t unsent_replies; /* those being written too */

    double silence; /* seconds since it was last heard, or since it was asked if it lives */
    bool is_asked;
    bool has_greeted;
    bool is_leaving;
    bool knows_we_leave;
    bool knows_of_failure;
    bool has_hung_up;
} peer_state;

enum { LOCAL, NETWORK, CHANNELS };

struct exchange {
    exchange_options options;
    double timeout;
    pid_t process;
    pthread_mutex_t lock;
    pthread_cond_t peers_changed; /* a rank's state did, or the exchange failed */
    peer_state *peers;            /* by rank */
    tcp_endpoint place;           /* zeroed unless TCP is used */
    channel *channels[CHANNELS];  /* NULL: no peer is reached that way */

    /* Replies are piled apart, so that only a few buffers grow to their size. */
    message *spare_messages;
    message *spare_replies;
    uint64_t calls_started;
    _Atomic uint64_t bytes_sent;

    workers *threads;
    int events; /* the epoll set in which they sleep */
    int wakeup;
    int timer;
    bool is_stopping;
    bool is_serving[EXCHANGE_THREADS];
    size_t waiting_requests;
    int32_t served_last;

    int *shared_fds;
    size_t shared_count;
    uint64_t tickets_ended;

    double last_tick;
    atomic_bool is_checked; /* since that tick */
    bool is_greeting;
    bool is_leaving;
    _Atomic int32_t first_leaver;
    double leaver_seen_at; /* when a collective first saw it; only collectives touch this */
    int32_t suspect;       /* the first to hang up unbidden */
    int32_t culprit;
    double failed_at;
    atomic_bool has_failed; /* after which `failure` may be read without the lock */
    perch_error failure;
};

static inline int32_t rank_count(const exchange *self)
{
    return self->options.all->ranks;
}

/* messages.c */

/* One with room for `bytes`. NULL: memory has run out, and the exchange has failed. */
message *message_new(exchange *self, message **free_list, frame_kind kind, size_t bytes);
void message_recycle(message *used);
void message_append(message_queue *queue, message *last);
message *message_pop(message_queue *queue);

/* These only queue. */
void enqueue(exchange *self, int32_t peer, message *outgoing);
void enqueue_signal(exchange *self, int32_t peer, frame_kind kind);

/* Makes a message's body a copy of the text. False: memory has run out. */
bool message_set_text(message *outgoing, const char *text);

/* Sends what the channels will take. */
void send_messages(exchange *self);
void free_messages(exchange *self);

/* calls.c */

/* Called without the lock. */
void start_call(exchange *self, call *request, frame_kind kind, uint64_t value, int *descriptor);
void receive_answer(exchange *self, const fragment *arrived);
void fail_calls(exchange *self);

/* serve.c */

void receive_request(exchange *self, const fragment *arrived);

/* Turns a reply into a refusal. */
void turn_into_refusal(message *reply, const perch_error *why);

bool can_serve(const exchange *self);

/* Only if can_serve. It lets go of the lock meanwhile. */
void serve_next(exchange *self);

/* descriptors.c */

void receive_fetch(exchange *self, const frame *head);

/* threads.c */

receiver receiver_of(exchange *self);
perch_status start_threads(exchange *self, perch_error *err);
void stop_threads(exchange *self); /* without the lock */

/* Wakes a thread if there is a request that it could serve. */
void wake_if_needed(exchange *self);

/* liveness.c */

/* The next tick is after `delay`, and the rest at the usual pace. */
void schedule_ticks(exchange *self, double delay);
void tick(exchange *self);
void note_heard(exchange *self, int32_t peer);
void note_hang_up(exchange *self, int32_t peer);
void receive_signal(exchange *self, const fragment *arrived);
void declare_failure(exchange *self, int32_t culprit, const char *format, ...) PRINTF_LIKE(3, 4);

/* Waits until every peer has been heard from. Both are called without the lock. */
perch_status greet_peers(exchange *self, perch_error *err);
perch_status watch_collective(void *context, perch_error *err);

#endif
