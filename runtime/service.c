#include "runtime/service.h"

#include "base/checked.h"
#include "runtime/sample/away_draws.h"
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

static perch_status serve_read(const division *divided, const request_header *request, size_t bytes,
                               buffer *reply, size_t *reply_bytes, perch_error *err)
{
    TRY(check_length(request, bytes, MOST_RUNS, sizeof(piece_run), err));
    if (request->subject >= divided->most_spreads ||
        !atomic_load(&divided->spreads[request->subject].is_open))
        return refuse(err);
    return spread_serve(&divided->spreads[request->subject], (const piece_run *)(request + 1),
                        request->count, reply, reply_bytes, err);
}

static perch_status serve_rows(sampler *hands, const request_header *request, size_t bytes,
                               buffer *reply, size_t *reply_bytes, perch_error *err)
{
    const spread *table = source_spread(hands->data, request->subject);
    const int64_t *ids = (const int64_t *)(request + 1);
    TRY(check_length(request, bytes, MOST_REQUESTED_ROWS, sizeof *ids, err));
    if (request->count > 1 && (size_t)request->count * table->item_bytes > LARGEST_READ)
        return fail(err, PERCH_ERANGE, "a request asks for too much at once");
    for (int32_t i = 0; i < request->count; i++)
        if (!book_holds(table->index, ids[i]))
            return fail(err, PERCH_ERANGE, "a request names rows that are not here");
    *reply_bytes = (size_t)request->count * table->item_bytes;
    TRY(buffer_reserve(reply, *reply_bytes, "a reply", err));
    return reader_gather(&hands->reader, request->subject, ids, request->count, reply->data, err);
}

/* The thread's sampler, on the store that is now being served. */
static perch_status take_sampler(service *self, size_t thread, const store *rows, sampler **out,
                                 perch_error *err)
{
    sampler **own = &self->samplers[thread];
    if (*own && (*own)->reader.rows != rows) {
        sampler_destroy(*own);
        *own = NULL;
    }
    if (!*own)
        TRY(sampler_create(rows, NULL, NULL, own, err));
    (*own)->reader.node = rows->place ? site_current_node(rows->place) : 0;
    *out = *own;
    return PERCH_OK;
}

perch_status service_answer(void *context, size_t thread, const void *request, size_t request_bytes,
                            buffer *reply, size_t *reply_bytes, perch_error *err)
{
    service *self = context;
    const catalog *data = self->data;
    const request_header *header = request;
    if (request_bytes < sizeof *header)
        return refuse(err);
    if (header->kind == REQUEST_NOTICE || header->kind == REQUEST_OFFERED)
        return post_answer(&self->office, header, request_bytes, reply, reply_bytes, err);
    if (!data->divided)
        return refuse(err);
    TRY(files_confirm_indexes(data, err));
    if (header->kind == REQUEST_READ) {
        TRY(serve_read(data->divided, header, request_bytes, reply, reply_bytes, err));
        return files_confirm_indexes(data, err);
    }

    const store *rows = atomic_load(&self->rows);
    if (!rows || header->subject >= data->count || !source_spread(data, header->subject) ||
        header->kind != (data->sources[header->subject].table ? REQUEST_ROWS : REQUEST_DRAW))
        return refuse(err);
    sampler *hands;
    TRY(take_sampler(self, thread, rows, &hands, err));
    if (header->kind == REQUEST_ROWS)
        return serve_rows(hands, header, request_bytes, reply, reply_bytes, err);
    TRY(check_length(header, request_bytes, CHUNK_NODES, away_item_bytes(data, header->subject),
                     err));
    return reader_end_sampling(&hands->reader, false,
                               away_serve(hands, header, reply, reply_bytes, err), err);
}

perch_status service_start(service *self, perch_error *err)
{
    if (!catalog_has_away(self->data))
        return PERCH_OK;
    /* Mapped pages would count against a budget that the plan has yet to divide. */
    TRY(store_at_home(&self->at_home, self->data, !self->data->job.host_budget.given, err));
    atomic_store(&self->rows, &self->at_home);
    return PERCH_OK;
}

void service_close(service *self)
{
    for (size_t i = 0; i < EXCHANGE_THREADS; i++) {
        sampler_destroy(self->samplers[i]);
        self->samplers[i] = NULL;
    }
    post_close(&self->office);
    store_free(&self->at_home);
    self->at_home = (store){0};
}
