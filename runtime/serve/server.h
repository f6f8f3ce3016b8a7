/* What a rank does for the others: it answers their requests, on the exchange's threads. */
#ifndef PERCH_RUNTIME_SERVE_SERVER_H
#define PERCH_RUNTIME_SERVE_SERVER_H

#include "runtime/cluster/mailbox.h"
#include "runtime/producer/producer.h"

/* A zeroed one may be closed. */
typedef struct server {
    const scheme *sampling;
    snapshot_slot *slot;
    atomic_bool has_rows; /* false while the lists are being derived */
    producer *producers[EXCHANGE_THREADS];
    mailbox mail;
} server;

/* Starts answering for the catalog's arrays. A collective. */
perch_status server_open(server *out, const scheme *sampling, snapshot_slot *slot,
                         const perch_observer *observer, perch_error *err);

/* Once the scheme is resolved, starts on rows and draws. Until a plan's snapshot is swapped in, it
 * takes them from the dataset itself. */
perch_status server_start(server *self, perch_error *err);

/* A request_handler, whose context is a server. */
perch_status server_answer(void *context, size_t thread, const void *request, size_t request_bytes,
                           buffer *reply, size_t *reply_bytes, perch_error *err);

/* The exchange must be closed. */
void server_close(server *self);

#endif
