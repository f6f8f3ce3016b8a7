/* What a rank does for the others: it answers their requests, on the exchange's threads. */
#ifndef PERCH_RUNTIME_SERVE_SERVER_H
#define PERCH_RUNTIME_SERVE_SERVER_H

#include "runtime/cluster/mailbox.h"
#include "runtime/sampler/sampler.h"

/* A zeroed one may be closed. */
typedef struct server {
    const catalog *data;
    store at_home;             /* serves while the real store is being planned and filled */
    const store *_Atomic rows; /* NULL while the lists are being derived */
    sampler *samplers[EXCHANGE_THREADS];
    mailbox mail;
} server;

/* A request_handler, whose context is a service with its `data` set and its `mail` open. */
perch_status server_answer(void *context, size_t thread, const void *request, size_t request_bytes,
                           buffer *reply, size_t *reply_bytes, perch_error *err);

/* Once the catalog is resolved, starts on rows and draws. */
perch_status server_start(server *self, perch_error *err);

/* The exchange must be closed. */
void server_close(server *self);

#endif
