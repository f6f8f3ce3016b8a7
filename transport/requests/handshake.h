/* How two ranks make sure of each other before any frame, and so the token, crosses TCP.
 *
 * Each pair has two random words, which travel as the token does. The higher rank calls and says
 * the first; the lower says nothing until it has heard that, and then says the second. So neither
 * a stranger who calls nor one who answers learns the token. A rank listens only until its last
 * caller is in. */
#ifndef PERCH_TRANSPORT_HANDSHAKE_H
#define PERCH_TRANSPORT_HANDSHAKE_H

#include "transport/requests/channel.h"

typedef struct passwords {
    uint8_t hello[TOKEN_BYTES];
    uint8_t answer[TOKEN_BYTES];
} passwords;

/* A channel's `address`. */
typedef struct listener_info {
    ip_address address;
    passwords words[]; /* by caller */
} listener_info;

/* How many connections may wait to say hello, beyond one for each caller. */
enum { SPARE_SLOTS = 64 };

typedef enum link_state { LINK_PENDING, LINK_TRUSTED, LINK_LOST } link_state;

typedef struct contact {
    link_state state;
    /* The rest is for a peer that this rank calls. */
    ip_address address;
    passwords words;
    int calls;
} contact;

typedef struct handshakes {
    channel *base;
    contact *contacts; /* by rank */
    listener_info *own;
    int listener;
    int32_t awaited;
    /* Connections that have yet to say hello. Each takes the next slot, from whoever has been
     * there longest, so strangers cannot keep a peer out by waiting. */
    int *slots;
    size_t slot_count;
    size_t arrivals;
} handshakes;

/* Listens, and sets the channel's address. Closing also follows a failure. */
perch_status handshakes_open(handshakes *self, channel *base, perch_error *err);
void handshakes_close(handshakes *self);

/* Does not wait. */
void handshake_call(handshakes *self, int32_t peer, const listener_info *theirs);

/* Takes an event of the channel's. False if it is of a peer that is trusted already. */
bool handshake_handle_event(handshakes *self, uint32_t source);

#endif
