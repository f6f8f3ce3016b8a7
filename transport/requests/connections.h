/* What the carriers with sockets share: a socket to each of their peers, watched in the carrier's
 * `events`. */
#ifndef PERCH_TRANSPORT_CONNECTIONS_H
#define PERCH_TRANSPORT_CONNECTIONS_H

#include "transport/requests/carrier.h"

/* Makes `events` and `connections`. Closing also follows a failure. */
perch_status connections_open(carrier *base, perch_error *err);
void connections_close(carrier *base);

/* Owns the socket from then on, whatever the result. Its events carry the peer's rank. */
perch_status connection_adopt(carrier *base, int32_t peer, int socket, perch_error *err);

/* While it is full, the carrier is also stirred once it can be written to. */
void connection_set_full(carrier *base, int32_t peer, bool is_full);

/* After a send that failed with `errno`. True if the piece is lost, and false if it must wait. */
bool connection_refused_piece(carrier *base, int32_t peer);

void connection_close(carrier *base, int32_t peer);

/* Closes it, and tells the recipient. */
void connection_lose(carrier *base, int32_t peer);

#endif
