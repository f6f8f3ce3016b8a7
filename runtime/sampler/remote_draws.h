/* Drawing from lists that other ranks hold. Draws are keyed by the node, so its owner draws just
 * what this rank would have. Several chunks' requests go out ahead, and each chunk's replies are
 * then merged with its local draws in the frontier's order. */
#ifndef PERCH_RUNTIME_SAMPLER_REMOTE_DRAWS_H
#define PERCH_RUNTIME_SAMPLER_REMOTE_DRAWS_H

#include "runtime/sampler/draw.h"

/* Adds up the room that these take, and reserves it unless `self` is NULL. */
perch_status remote_draws_plan(sampler *self, const scheme *sampling, uint64_t edges_in_a_chunk,
                               uint64_t *total, perch_error *err);
void remote_draws_destroy(remote_draws *ahead);

/* Whether another chunk can be asked for before the oldest is drawn. */
bool remote_has_room(const sampler *self);

/* Asks for those of the chunk's draws that cannot be made here. */
perch_status remote_ask(sampler *self, const frontier_chunk *work, perch_error *err);

/* As draw_lists, for the oldest chunk that was asked for. */
perch_status remote_draw(sampler *self, frontier_chunk *work, batch_edges *edges, perch_error *err);

/* After a failure, waits out whatever is still under way. */
void remote_settle(sampler *self);

/* Answers a REQUEST_DRAW, of which only the length is checked yet. */
perch_status remote_serve(sampler *self, const request_header *request, buffer *reply,
                          size_t *reply_bytes, perch_error *err);

/* The bytes of each of such a request's items. */
size_t remote_item_bytes(const scheme *sampling, size_t relation);

#endif
