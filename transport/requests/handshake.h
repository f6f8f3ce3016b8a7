/* How two ranks make sure of each other before any frame, and so the token, crosses TCP.
 *
 * Each pair has two random words, which travel as the token does. The higher rank calls and says
 * the first; the lower says nothing until it has heard that, and then says the second. So neither
 * a stranger who calls nor one who answers learns the token. A rank listens only until its last
 * caller is in. */
#ifndef PERCH_TRANSPORT_HANDSHAKE_H
#define PERCH_TRANSPORT_HANDSHAKE_H

#include "transport/requests/carrier.h"

typedef struct passwords {
    uint8_t knock[TOKEN_BYTES];
    uint8_t answer[TOKEN_BYTES];
} passwords;

/* A carrier's `address`. */
typedef struct invitation {
    ip_address address;
    passwords words[]; /* by caller */
} invitation;

/* How many connections may wait to knock, beyond one for each caller. */
enum { SPARE_SEATS = 64 };

typedef enum link_state { LINK_PENDING, LINK_TRUSTED, LINK_LOST } link_state;

typedef struct contact {
    link_state state;
    /* The rest is for a peer that this rank calls. */
    ip_address address;
    passwords words;
    int calls;
} contact;

typedef struct handshakes {
    carrier *base;
    contact *contacts; /* by rank */
    invitation *own;
    int listener;
    int32_t awaited;
    /* Connections that have yet to knock. Each arrival takes the next seat, from whoever has sat
     * there longest, so strangers cannot keep a peer out by waiting. */
    int *seats;
    size_t seat_count;
    size_t arrivals;
} handshakes;

/* Listens, and sets the carrier's address. Closing also follows a failure. */
perch_status handshakes_open(handshakes *self, carrier *base, perch_error *err);
void handshakes_close(handshakes *self);

/* Does not wait. */
void handshake_call(handshakes *self, int32_t peer, const invitation *theirs);

/* Takes an event of the carrier's. False if it is of a peer that is trusted already. */
bool handshake_attend(handshakes *self, uint32_t source);

#endif
