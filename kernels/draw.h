/* Every random choice that shapes a batch. Valid as C and as CUDA, and in integers only, so that
 * all devices agree to the bit. Any change to what these functions return needs a new
 * DRAWS_VERSION. */
#ifndef PERCH_KERNELS_DRAW_H
#define PERCH_KERNELS_DRAW_H

#include "base/mix.h"

#include <stdbool.h>

enum { DRAWS_VERSION = 2 };

enum draw_purpose { DRAW_SHUFFLE = 1, DRAW_NEIGHBOURS = 2, DRAW_NEGATIVES = 3, DRAW_RIVALS = 4 };

/* The stream of one hop over one edge type. A node's own stream is mix(this, node),
 * where in a disjoint batch `node` includes its root's position. */
PORTABLE uint64_t hop_stream(uint64_t seed, int64_t epoch, int64_t batch, uint64_t hop,
                             uint64_t relation)
{
    const uint64_t of_epoch = mix(mix(mix(0, seed), DRAW_NEIGHBOURS), (uint64_t)epoch);
    return mix(mix(mix(of_epoch, (uint64_t)batch), hop), relation);
}

/* How many entries are drawn from a list of `length`. A negative fanout takes them all. */
PORTABLE int64_t draw_count(int64_t length, int64_t fanout, bool replace)
{
    if (fanout < 0 || length == 0)
        return length;
    return replace || fanout < length ? fanout : length;
}

PORTABLE bool draws_whole_list(int64_t length, int64_t fanout, bool replace)
{
    return fanout < 0 || (!replace && fanout >= length);
}

/* The node's index-th draw, from [0, top]. */
PORTABLE int64_t draw_up_to(uint64_t node_stream, int64_t index, int64_t top)
{
    return (int64_t)mix_below(mix(node_stream, (uint64_t)index), (uint64_t)top + 1);
}

/* Writes draw_count() positions in [0, length). Without replacement this is Floyd's method, which
 * makes every subset equally likely with one draw per pick, however long the list. */
PORTABLE void draw_positions(uint64_t node_stream, int64_t length, int64_t fanout, bool replace,
                             int64_t *out)
{
    const int64_t count = draw_count(length, fanout, replace);
    const bool whole = draws_whole_list(length, fanout, replace);
    for (int64_t i = 0; i < count; i++) {
        if (whole) {
            out[i] = i;
            continue;
        }
        const int64_t top = replace ? length - 1 : length - count + i;
        const int64_t drawn = draw_up_to(node_stream, i, top);
        bool taken = false;
        for (int64_t j = 0; !replace && j < i; j++)
            taken |= out[j] == drawn;
        out[i] = taken ? top : drawn;
    }
}

/* The index-th of draw_positions(), found without the others, so that each can have a thread.
 *
 * A draw is taken if an earlier pick drew the same, or if it is the top of an earlier pick whose
 * own draw was taken. That asks the same question of a smaller index. */
PORTABLE int64_t draw_position(uint64_t node_stream, int64_t length, int64_t fanout, bool replace,
                               int64_t index)
{
    if (draws_whole_list(length, fanout, replace))
        return index;
    if (replace)
        return draw_up_to(node_stream, index, length - 1);
    const int64_t first_top = length - fanout;
    const int64_t drawn = draw_up_to(node_stream, index, first_top + index);
    for (int64_t pick = index, value = drawn;;) {
        for (int64_t j = 0; j < pick; j++)
            if (draw_up_to(node_stream, j, first_top + j) == value)
                return first_top + index;
        if (value < first_top || value == first_top + pick)
            return drawn;
        pick = value - first_top;
        value = draw_up_to(node_stream, pick, value);
    }
}

/* Weights are whole numbers, laid end to end along a list. This is one entry's stretch. */
typedef struct weight_span {
    int64_t start;
    int64_t width;
} weight_span;

/* The point of a list's weights that its index-th pick falls on, and so the entry that it takes.
 *
 * Without replacement, each entry that is taken is cut out of the line, and `open` is what is left.
 * `taken` says where each cut was made, so undoing them, the last first, leads back to the whole
 * line. With replacement it is NULL. */
PORTABLE int64_t draw_weight(uint64_t node_stream, int64_t index, weight_span open,
                             weight_span *taken)
{
    const int64_t drawn = open.start + draw_up_to(node_stream, index, open.width - 1);
    int64_t point = drawn;
    if (!taken)
        return point;
    for (int64_t i = index; i-- > 0;)
        point +=
            taken[i].width & ((taken[i].start - 1 - point) >> 63); /* a coin toss, so no branch */
    taken[index].start = drawn - point;
    return point;
}

/* Cuts out the entry that the index-th pick fell on. */
PORTABLE void take_weight(weight_span entry, int64_t index, weight_span *open, weight_span *taken)
{
    taken[index].start += entry.start;
    taken[index].width = entry.width;
    open->width -= entry.width;
}

PORTABLE uint64_t negative_stream(uint64_t seed, int64_t epoch, int64_t batch)
{
    return mix(mix(mix(mix(0, seed), DRAW_NEGATIVES), (uint64_t)epoch), (uint64_t)batch);
}

PORTABLE uint64_t rival_stream(uint64_t seed, int64_t epoch)
{
    return mix(mix(mix(0, seed), DRAW_RIVALS), (uint64_t)epoch);
}

/* A split's own stream within another. */
PORTABLE uint64_t split_stream(uint64_t stream, const char *name)
{
    stream = mix(stream, UINT64_MAX); /* a position that no negative has */
    for (; *name; name++)
        stream = mix(stream, (unsigned char)*name);
    return stream;
}

PORTABLE uint64_t shuffle_stream(uint64_t seed, int64_t epoch)
{
    return mix(mix(mix(0, seed), DRAW_SHUFFLE), (uint64_t)epoch);
}

#endif
