/* What travels between ranks. A message goes in fragments, in order, each behind a frame. */
#ifndef PERCH_TRANSPORT_REQUESTS_FRAME_H
#define PERCH_TRANSPORT_REQUESTS_FRAME_H

#include "transport/rank_map.h"

typedef enum frame_kind {
    FRAME_REQUEST = 1, /* value: the most bytes that the reply may have */
    FRAME_FETCH_FD,    /* value: the ticket of a descriptor */
    FRAME_REPLY,
    FRAME_REFUSAL, /* value: a perch_status; body: its message */
    FRAME_PING,
    FRAME_PONG,
    FRAME_LEAVING,     /* the sender has come to close */
    FRAME_LEAVING_ACK, /* the sender has heard that */
    FRAME_FAILURE,     /* value: the rank at fault; body: the message */
} frame_kind;

enum { LARGEST_REQUEST = 1 << 20 };

/* The longest body of a refusal or a failure, which is text without its zero. */
enum { LONGEST_TEXT = sizeof((perch_error){0}.message) - 1 };

/* Little-endian, as every rank is. */
typedef struct frame {
    uint8_t token[TOKEN_BYTES];
    uint32_t kind;
    int32_t sender;
    uint64_t call; /* the caller's number for it */
    uint64_t value;
    uint64_t total;  /* of the message's body */
    uint64_t offset; /* of this fragment within it */
    uint64_t bytes;  /* of this fragment */
} frame;

/* Compares TOKEN_BYTES. It takes as long wherever they differ, so timing it tells nothing. */
bool same_secret(const uint8_t *a, const uint8_t *b);

/* Whether `head`, which may be any bytes at any address, is a frame that another rank of `all`
 * could have put before a fragment of `body_bytes`. If so, it is copied to `out`. */
bool frame_parse(const rank_map *all, const void *head, size_t head_bytes, size_t body_bytes,
                 frame *out);

/* The frame of a message with no body. */
frame frame_of(const rank_map *all, frame_kind kind);

#endif
