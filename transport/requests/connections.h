/* What the channels with sockets share: a socket to each of their peers, watched in the channel's
 * `events`. */
#ifndef PERCH_TRANSPORT_CONNECTIONS_H
#define PERCH_TRANSPORT_CONNECTIONS_H

#include "transport/requests/channel.h"

/* Makes `events` and `connections`. Closing also follows a failure. */
perch_status connections_open(channel *base, perch_error *err);
void connections_close(channel *base);

/* Owns the socket from then on, whatever the result. Its events carry the peer's rank. */
perch_status connection_adopt(channel *base, int32_t peer, int socket, perch_error *err);

/* While it is full, the channel is also woken once it can be written to. */
void connection_set_full(channel *base, int32_t peer, bool is_full);

/* After a send that failed with `errno`. True: the fragment is lost. False: it must wait. */
bool connection_send_failed(channel *base, int32_t peer);

void connection_close(channel *base, int32_t peer);

/* Closes it, and tells the receiver. */
void connection_lose(channel *base, int32_t peer);

#endif
