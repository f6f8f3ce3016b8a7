#include "runtime/serve/server.h"

#include "runtime/sampler/remote_draws.h"
#include "runtime/store/files.h"

static perch_status refuse(perch_error *err)
{
    return fail(err, PERCH_EFORMAT, "a request is malformed");
}

static perch_status check_length(const request_header *request, size_t bytes, int32_t most,
                                 size_t item_bytes, perch_error *err)
{
    return request->count > 0 && request->count <= most &&
                   bytes == sizeof *request + (size_t)request->count * item_bytes
               ? PERCH_OK
               : refuse(err);
}

static perch_status serve_read(const parts_view *divided, const request_header *request,
                               size_t bytes, buffer *reply, size_t *reply_bytes, perch_error *err)
{
    TRY(check_length(request, bytes, MOST_RUNS, sizeof(entry_run), err));
    if (request->subject >= divided->most_arrays ||
        !atomic_load(&divided->arrays[request->subject].is_open))
        return refuse(err);
    return dist_array_serve(&divided->arrays[request->subject], (const entry_run *)(request + 1),
                            request->count, reply, reply_bytes, err);
}

static perch_status serve_rows(sampler *own, const request_header *request, size_t bytes,
                               buffer *reply, size_t *reply_bytes, perch_error *err)
{
    const dist_array *table = dist_array_of(own->sampling->data, request->subject);
    const int64_t *ids = (const int64_t *)(request + 1);
    TRY(check_length(request, bytes, MOST_REQUESTED_ROWS, sizeof *ids, err));
    if (request->count > 1 && (size_t)request->count * table->item_bytes > LARGEST_READ)
        return fail(err, PERCH_ERANGE, "a request asks for too much at once");
    for (int32_t i = 0; i < request->count; i++)
        if (!owner_map_holds(table->index, ids[i]))
            return fail(err, PERCH_ERANGE, "a request names rows that are not here");
    *reply_bytes = (size_t)request->count * table->item_bytes;
    TRY(buffer_reserve(reply, *reply_bytes, "a reply", err));
    return reader_gather(&own->reader, request->subject, ids, request->count, reply->data, err);
}

static perch_status serve_from_store(producer *own, const request_header *request, size_t bytes,
                                     buffer *reply, size_t *reply_bytes, perch_error *err)
{
    TRY(producer_begin(own, err));
    if (request->kind == REQUEST_ROWS)
        return serve_rows(own->host, request, bytes, reply, reply_bytes, err);
    TRY(check_length(request, bytes, CHUNK_NODES,
                     remote_item_bytes(own->host->sampling, request->subject), err));
    return reader_end_sampling(&own->host->reader, false,
                               remote_serve(own->host, request, reply, reply_bytes, err), err);
}

perch_status server_answer(void *context, size_t thread, const void *request, size_t request_bytes,
                           buffer *reply, size_t *reply_bytes, perch_error *err)
{
    server *self = context;
    const catalog *data = self->sampling->data;
    const request_header *header = request;
    if (request_bytes < sizeof *header)
        return refuse(err);
    if (header->kind == REQUEST_NOTICE || header->kind == REQUEST_OFFERED)
        return mailbox_answer(&self->mail, header, request_bytes, reply, reply_bytes, err);
    if (!data->divided)
        return refuse(err);
    TRY(files_confirm_indexes(data, err));
    if (header->kind == REQUEST_READ) {
        TRY(serve_read(data->divided, header, request_bytes, reply, reply_bytes, err));
        return files_confirm_indexes(data, err);
    }

    if (!self->has_rows || header->subject >= data->count ||
        !dist_array_of(data, header->subject) ||
        header->kind != (data->sources[header->subject].table ? REQUEST_ROWS : REQUEST_DRAW))
        return refuse(err);
    producer **own = &self->producers[thread];
    if (!*own)
        TRY(producer_create((producer_settings){self->sampling, self->slot, .node = CURRENT_NODE},
                            own, err));
    return producer_end(*own,
                        serve_from_store(*own, header, request_bytes, reply, reply_bytes, err));
}

perch_status server_open(server *out, const scheme *sampling, snapshot_slot *slot,
                         const perch_observer *observer, perch_error *err)
{
    out->sampling = sampling;
    out->slot = slot;
    TRY(mailbox_open(&out->mail, sampling->data->peers, err));
    return cluster_serve(sampling->data->peers, server_answer, out, observer, err);
}

perch_status server_start(server *self, perch_error *err)
{
    const catalog *data = self->sampling->data;
    snapshot *at_home;
    if (!catalog_has_remote_parts(data))
        return PERCH_OK;
    TRY(snapshot_create(&at_home, err));
    snapshot_swap(self->slot, at_home);
    /* Mapped pages would count against a budget that the plan has yet to divide. */
    TRY(store_at_home(&at_home->rows, data, !data->job.host_budget.given, err));
    self->has_rows = true;
    return PERCH_OK;
}

void server_close(server *self)
{
    for (size_t i = 0; i < EXCHANGE_THREADS; i++)
        producer_destroy(self->producers[i]);
    mailbox_close(&self->mail);
}
