/* Messages that wait for a channel, and the free lists that spare them an allocation each. */
#include "transport/requests/state.h"

#include "base/checked.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static message *take_spare(message **free_list)
{
    message *spare = *free_list;
    if (spare)
        *free_list = spare->next;
    return spare ? spare : calloc(1, sizeof *spare);
}

message *message_new(exchange *self, message **free_list, frame_kind kind, size_t bytes)
{
    message *fresh = take_spare(free_list);
    if (fresh) {
        *fresh = (message){NULL, free_list, frame_of(self->options.all, kind), fresh->body,
                           NO_DESCRIPTOR};
        fresh->head.total = bytes;
        if (buffer_reserve(&fresh->body, bytes, "a message", NULL) == PERCH_OK)
            return fresh;
        message_recycle(fresh);
    }
    /* Without this message, someone would wait for ever. */
    const int32_t rank = self->options.all->rank;
    declare_failure(self, rank, "rank %d is out of memory for messages", rank);
    return NULL;
}

void message_recycle(message *used)
{
    if (used->descriptor != NO_DESCRIPTOR)
        close(used->descriptor);
    used->next = *used->free_list;
    *used->free_list = used;
}

bool message_set_text(message *outgoing, const char *text)
{
    const size_t bytes = strnlen(text, LONGEST_TEXT);
    if (buffer_reserve(&outgoing->body, bytes, "a message", NULL) != PERCH_OK)
        return false;
    memcpy(outgoing->body.data, text, bytes);
    outgoing->head.total = bytes;
    return true;
}

void message_append(message_queue *queue, message *last)
{
    last->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = last;
    queue->last = last;
}

message *message_pop(message_queue *queue)
{
    message *first = queue->first;
    if (first)
        queue->first = first->next;
    return first;
}

void enqueue(exchange *self, int32_t peer, message *outgoing)
{
    peer_state *to = &self->peers[peer];
    const bool is_bulk = outgoing->head.kind == FRAME_REQUEST || outgoing->head.kind == FRAME_REPLY;
    if (is_bulk)
        self->bytes_sent += outgoing->head.total;
    message_append(is_bulk ? &to->bulk : &to->urgent, outgoing);
}

void enqueue_signal(exchange *self, int32_t peer, frame_kind kind)
{
    message *outgoing = message_new(self, &self->spare_messages, kind, 0);
    if (outgoing)
        enqueue(self, peer, outgoing);
}

/* False if there is nothing to send. After a failure, nobody wants the bulk. */
static bool start_fragment(const exchange *self, peer_state *to)
{
    if (!to->urgent.first && (!to->bulk.first || self->has_failed))
        return false;
    to->sending = to->urgent.first ? &to->urgent : &to->bulk;
    const message *first = to->sending->first;
    const frame *head = &first->head;
    to->current = (fragment){*head, (char *)first->body.data + head->offset, first->descriptor};
    to->current.head.bytes = MIN(head->total - head->offset, to->via->ops->fragment_bytes);
    return true;
}

static void note_sent(exchange *self, peer_state *to)
{
    message *first = to->sending->first;
    first->head.offset += to->current.head.bytes;
    if (first->head.offset == first->head.total) {
        to->unsent_replies -= first->free_list == &self->spare_replies;
        message_recycle(message_pop(to->sending));
    }
    to->sending = NULL;
}

void send_messages(exchange *self)
{
    for (int32_t peer = 0; peer < rank_count(self); peer++) {
        peer_state *to = &self->peers[peer];
        while ((to->sending || start_fragment(self, to)) &&
               to->via->ops->send(to->via, peer, &to->current))
            note_sent(self, to);
    }
}

static void recycle_all(message_queue *queue)
{
    while (queue->first)
        message_recycle(message_pop(queue));
}

static void free_all(message *free_list)
{
    while (free_list) {
        message *next = free_list->next;
        buffer_free(&free_list->body);
        free(free_list);
        free_list = next;
    }
}

void free_messages(exchange *self)
{
    for (int32_t peer = 0; self->peers && peer < rank_count(self); peer++) {
        peer_state *each = &self->peers[peer];
        recycle_all(&each->urgent);
        recycle_all(&each->bulk);
        recycle_all(&each->requests);
        if (each->arriving)
            message_recycle(each->arriving);
    }
    free_all(self->spare_messages);
    free_all(self->spare_replies);
}
