#include "transport/requests/frame.h"

#include <string.h>

_Static_assert(sizeof(frame) == 64, "a frame has no padding to leak");

bool same_secret(const uint8_t *a, const uint8_t *b)
{
    volatile uint8_t difference = 0;
    for (size_t i = 0; i < TOKEN_BYTES; i++)
        difference |= a[i] ^ b[i];
    return difference == 0;
}

static bool suits_kind(const frame *head, int32_t ranks)
{
    const bool is_text = head->bytes == head->total && head->total <= LONGEST_TEXT;
    switch (head->kind) {
    case FRAME_REQUEST:
        return head->total <= LARGEST_REQUEST;
    case FRAME_REPLY:
        return true; /* its bound is the call's */
    case FRAME_REFUSAL:
        return is_text && head->value != PERCH_OK && head->value <= UINT8_MAX;
    case FRAME_FAILURE:
        return is_text && head->total > 0 && head->value < (uint64_t)ranks;
    case FRAME_FETCH_FD:
    case FRAME_PING:
    case FRAME_PONG:
    case FRAME_LEAVING:
    case FRAME_LEAVING_ACK:
        return head->total == 0;
    default:
        return false;
    }
}

bool frame_parse(const rank_map *all, const void *head, size_t head_bytes, size_t body_bytes,
                 frame *out)
{
    frame read;
    if (head_bytes != sizeof read)
        return false;
    memcpy(&read, head, sizeof read);
    const bool from_peer = read.sender >= 0 && read.sender < all->ranks && read.sender != all->rank;
    const bool fits = read.bytes == body_bytes && read.offset <= read.total &&
                      read.bytes <= read.total - read.offset && (read.bytes > 0 || read.total == 0);
    if (!same_secret(read.token, all->token) || !from_peer || !fits ||
        !suits_kind(&read, all->ranks))
        return false;
    *out = read;
    return true;
}

frame frame_of(const rank_map *all, frame_kind kind)
{
    frame head = {.kind = kind, .sender = all->rank};
    memcpy(head.token, all->token, sizeof head.token);
    return head;
}
