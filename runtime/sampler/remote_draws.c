#include "runtime/sampler/remote_draws.h"

#include "base/checked.h"
#include "dataset/format/check.h"

#include <stdlib.h>

enum {
    CHUNKS_AHEAD = 8,
    HERE = MOST_PARTS,
    MOST_ITEM_BYTES = sizeof(int64_t) + sizeof(disjoint_root)
};

/* A reply, or the local draw, as it is merged. */
typedef struct draw_cursor {
    const uint32_t *counts;
    const char *sources;
    const char *ids;
} draw_cursor;

typedef struct asked_chunk {
    uint16_t places[CHUNK_NODES]; /* by node: its part, or HERE */
    int32_t counts[MOST_PARTS + 1];
    size_t awaited; /* the parts below this have answered */
    call *calls;    /* by part */
    buffer requests;
    buffer replies;
} asked_chunk;

/* Nothing here counts against the budget, since how much a fanout of -1 draws is only estimated. */
struct remote_draws {
    asked_chunk chunks[CHUNKS_AHEAD];
    size_t asked;
    size_t drawn;

    /* The share of a chunk that is drawn here. */
    int64_t nodes[CHUNK_NODES];
    int64_t counts[CHUNK_NODES];
    batch_edges edges;
    call calls[];
};

/* How a reply spells an edge. */
typedef struct edge_form {
    size_t source_bytes;
    size_t id_bytes; /* 0 without ids */
} edge_form;

static size_t bytes_below(int64_t limit)
{
    return limit <= UINT32_MAX ? sizeof(uint32_t) : sizeof(int64_t);
}

static edge_form form_of(const scheme *sampling, size_t relation)
{
    const edge_type *edges = &sampling->dataset->edges[relation];
    return (edge_form){bytes_below(sampling->dataset->nodes[edges->from].count),
                       sampling->data->edge_ids ? bytes_below(edges->id_count) : 0};
}

static uint64_t reply_size(edge_form form, int64_t nodes, uint64_t edges)
{
    return (uint64_t)nodes * sizeof(uint32_t) + edges * (form.source_bytes + form.id_bytes);
}

static uint64_t request_limit(const pick_job *picks)
{
    return picks->replace && picks->fanout > 0 ? MOST_DRAWN_WITH_REPLACEMENT : MOST_DRAWN;
}

size_t remote_item_bytes(const scheme *sampling, size_t relation)
{
    return sampling->relations[relation].kind->reads_roots ? MOST_ITEM_BYTES : sizeof(int64_t);
}

static perch_status need_room(sampler *self, perch_error *err)
{
    const size_t parts = self->sampling->data->divided->parts.count;
    if (self->ahead)
        return PERCH_OK;
    self->ahead = calloc(1, sizeof *self->ahead + CHUNKS_AHEAD * parts * sizeof(call));
    if (!self->ahead)
        return fail_memory(err, "draws from other ranks");
    for (size_t i = 0; i < CHUNKS_AHEAD; i++)
        self->ahead->chunks[i].calls = self->ahead->calls + i * parts;
    return PERCH_OK;
}

perch_status remote_draws_plan(sampler *self, const scheme *sampling, uint64_t edges_in_a_chunk,
                               uint64_t *total, perch_error *err)
{
    const char *what = "draws from other ranks";
    const size_t parts = sampling->data->divided->parts.count;
    const uint64_t id_bytes = size_mul(edges_in_a_chunk + PICK_SLACK, sizeof(int64_t));
    if (self)
        TRY(need_room(self, err));
    remote_draws *ahead = self ? self->ahead : NULL;
    *total = size_add(*total, sizeof(remote_draws) + CHUNKS_AHEAD * parts * sizeof(call));
    for (size_t i = 0; i < CHUNKS_AHEAD; i++) {
        TRY(buffer_plan(MEMBER_OF(ahead, chunks[i].requests),
                        parts * sizeof(request_header) + (size_t)CHUNK_NODES * MOST_ITEM_BYTES,
                        what, total, err));
        TRY(buffer_plan(MEMBER_OF(ahead, chunks[i].replies),
                        size_add(id_bytes, (CHUNK_NODES + parts) * sizeof(int64_t)), what, total,
                        err));
    }
    TRY(buffer_plan(MEMBER_OF(ahead, edges.index), id_bytes, what, total, err));
    return buffer_plan(MEMBER_OF(ahead, edges.ids), sampling->data->edge_ids ? id_bytes : 0, what,
                       total, err);
}

void remote_draws_destroy(remote_draws *ahead)
{
    if (!ahead)
        return;
    for (size_t i = 0; i < CHUNKS_AHEAD; i++) {
        buffer_free(&ahead->chunks[i].requests);
        buffer_free(&ahead->chunks[i].replies);
    }
    buffer_free(&ahead->edges.index);
    buffer_free(&ahead->edges.ids);
    free(ahead);
}

bool remote_has_room(const sampler *self)
{
    return !self->ahead || self->ahead->asked - self->ahead->drawn < CHUNKS_AHEAD;
}

/* Bounds the draws from the chunk's lists, or from those marked as remote, by their lengths in the
 * whole graph. Returns the sum, and leaves each in `ahead->counts`. */
static int64_t bound_draws(sampler *self, const frontier_chunk *work, const int64_t *nodes,
                           bool only_marked)
{
    const int64_t *offsets = dist_array_of(self->sampling->data, work->relation)->lists->whole;
    list_span *lists = self->lists.data;
    for (int64_t i = 0; i < work->picks.count; i++)
        lists[i].length =
            only_marked && !lists[i].first ? 0 : offsets[nodes[i] + 1] - offsets[nodes[i]];
    return self->sampling->relations[work->relation].kind->count(&work->picks, self->ahead->counts);
}

/* Also gives the most edges that each part can draw. An empty list is not worth asking about. */
static void place_nodes(sampler *self, const frontier_chunk *work, asked_chunk *asked,
                        uint64_t *most)
{
    const uint8_t *owners = dist_array_of(self->sampling->data, work->relation)->index->owners;
    const int64_t *nodes = plain_ids(self, work);
    memset(asked->counts, 0, sizeof asked->counts);
    reader_mark_remote(&self->reader, work->relation, nodes, work->picks.count, self->lists.data);
    bound_draws(self, work, nodes, true);
    for (int64_t i = 0; i < work->picks.count; i++) {
        const int64_t edges = self->ahead->counts[i];
        const size_t place = edges ? owners[nodes[i]] : HERE;
        asked->places[i] = (uint16_t)place;
        asked->counts[place]++;
        most[place] += (uint64_t)edges;
    }
}

/* Gives each part's call its room, and says where its nodes go. */
static perch_status lay_out_calls(const scheme *sampling, const frontier_chunk *work,
                                  asked_chunk *asked, const uint64_t *most, int64_t **nodes,
                                  perch_error *err)
{
    const part_ranks *parts = &sampling->data->divided->parts;
    uint64_t request_bytes = 0;
    uint64_t reply_bytes = 0;
    for (size_t i = 0; i < parts->count; i++) {
        if (most[i] > request_limit(&work->picks))
            return fail(err, PERCH_EUNSUPPORTED,
                        "a rank cannot draw over %s edges for %d nodes; lower the fanout",
                        count_text((int64_t)request_limit(&work->picks)).text, asked->counts[i]);
        asked->calls[i] = (call){
            .peer = parts->servers[i],
            .request_bytes = sizeof(request_header) +
                             (size_t)asked->counts[i] * remote_item_bytes(sampling, work->relation),
            .reply_capacity =
                reply_size(form_of(sampling, work->relation), asked->counts[i], most[i])};
        request_bytes += asked->calls[i].request_bytes;
        reply_bytes += asked->calls[i].reply_capacity;
    }
    TRY(buffer_reserve(&asked->requests, request_bytes, "draws from other ranks", err));
    TRY(buffer_reserve(&asked->replies, reply_bytes, "draws from other ranks", err));
    char *request = asked->requests.data;
    char *reply = asked->replies.data;
    for (size_t i = 0; i < parts->count; i++) {
        request_header *header = (request_header *)request;
        *header = (request_header){REQUEST_DRAW, (uint16_t)work->relation, asked->counts[i],
                                   work->picks.stream, work->picks.fanout};
        nodes[i] = (int64_t *)(header + 1);
        asked->calls[i].request = request;
        asked->calls[i].reply = reply;
        request += asked->calls[i].request_bytes;
        reply += asked->calls[i].reply_capacity;
    }
    return PERCH_OK;
}

perch_status remote_ask(sampler *self, const frontier_chunk *work, perch_error *err)
{
    const scheme *sampling = self->sampling;
    TRY(need_room(self, err));
    asked_chunk *asked = &self->ahead->chunks[self->ahead->asked % CHUNKS_AHEAD];
    uint64_t most[MOST_PARTS + 1] = {0};
    int64_t *nodes[MOST_PARTS];
    int32_t written[MOST_PARTS] = {0};
    place_nodes(self, work, asked, most);
    TRY(lay_out_calls(sampling, work, asked, most, nodes, err));
    const bool with_roots = sampling->relations[work->relation].kind->reads_roots;
    for (int64_t i = 0; i < work->picks.count; i++) {
        const size_t place = asked->places[i];
        if (place == HERE)
            continue;
        const int32_t at = written[place]++;
        nodes[place][at] = work->picks.nodes[i];
        if (with_roots)
            ((disjoint_root *)(nodes[place] + asked->counts[place]))[at] =
                *chunk_root(sampling, work, i);
    }
    for (size_t i = 0; i < sampling->data->divided->parts.count; i++)
        if (asked->counts[i])
            exchange_start(sampling->data->peers->requests, &asked->calls[i]);
    asked->awaited = 0;
    self->ahead->asked++;
    return PERCH_OK;
}

void remote_settle(sampler *self)
{
    for (remote_draws *ahead = self->ahead; ahead && ahead->drawn < ahead->asked; ahead->drawn++) {
        asked_chunk *asked = &ahead->chunks[ahead->drawn % CHUNKS_AHEAD];
        for (; asked->awaited < self->sampling->data->divided->parts.count; asked->awaited++)
            if (asked->counts[asked->awaited])
                exchange_await(self->sampling->data->peers->requests, &asked->calls[asked->awaited],
                               NULL);
    }
}

static perch_status open_reply(sampler *self, const frontier_chunk *work, asked_chunk *asked,
                               size_t part_index, draw_cursor *out, int64_t *edges,
                               perch_error *err)
{
    call *answered = &asked->calls[part_index];
    const edge_form form = form_of(self->sampling, work->relation);
    const int32_t nodes = asked->counts[part_index];
    asked->awaited = part_index + 1;
    TRY(exchange_await(self->sampling->data->peers->requests, answered, err));
    const uint32_t *counts = answered->reply;
    uint64_t total = 0;
    for (int32_t i = 0; i < nodes; i++)
        total += counts[i];
    if (answered->reply_bytes != reply_size(form, nodes, total))
        return fail(err, PERCH_EPEER, "rank %d sent a malformed draw", answered->peer);
    const char *sources = (const char *)(counts + nodes);
    *out = (draw_cursor){counts, sources, sources + total * form.source_bytes};
    *edges += (int64_t)total;
    if (self->reader.counts)
        traffic_add_remote(self->reader.counts, work->relation, part_index, false,
                           total * (form.source_bytes + form.id_bytes));
    return PERCH_OK;
}

static inline const char *widen(const char *from, size_t bytes, int64_t count, int64_t *out)
{
    if (bytes == sizeof(int64_t))
        memcpy(out, from, (size_t)count * bytes);
    for (int64_t i = 0; bytes == sizeof(uint32_t) && i < count; i++)
        out[i] = ((const uint32_t *)from)[i];
    return from + (size_t)count * bytes;
}

static void merge(const sampler *self, const asked_chunk *asked, draw_cursor *cursors,
                  frontier_chunk *work, batch_edges *edges)
{
    const edge_form remote = form_of(self->sampling, work->relation);
    const edge_form local = {sizeof(int64_t), remote.id_bytes ? sizeof(int64_t) : 0};
    const int64_t *local_counts = self->ahead->counts;
    int64_t at = edges->count;
    for (int64_t i = 0; i < work->picks.count; at += work->drawn[i++]) {
        const bool here = asked->places[i] == HERE;
        const edge_form form = here ? local : remote;
        draw_cursor *from = &cursors[asked->places[i]];
        const int64_t count = work->drawn[i] = here ? *local_counts++ : *from->counts++;
        from->sources =
            widen(from->sources, form.source_bytes, count, (int64_t *)edges->index.data + at);
        if (form.id_bytes)
            from->ids = widen(from->ids, form.id_bytes, count, (int64_t *)edges->ids.data + at);
    }
}

static perch_status check_edge_ids(const scheme *sampling, const frontier_chunk *work,
                                   const batch_edges *edges, perch_error *err)
{
    const edge_type *lists = &sampling->dataset->edges[work->relation];
    for (int64_t i = 0; sampling->data->edge_ids && i < work->edge_count; i++)
        if (((const uint64_t *)edges->ids.data)[edges->count + i] >= (uint64_t)lists->id_count)
            return fail(err, PERCH_EPEER, "a rank drew an edge that '%s' does not have",
                        lists->name);
    return PERCH_OK;
}

perch_status remote_draw(sampler *self, frontier_chunk *work, batch_edges *edges, perch_error *err)
{
    remote_draws *ahead = self->ahead;
    asked_chunk *asked = &ahead->chunks[ahead->drawn % CHUNKS_AHEAD];
    if (asked->counts[HERE] == work->picks.count) {
        ahead->drawn++;
        return draw_lists(self, work, edges, err);
    }
    frontier_chunk here = *work;
    here.picks.nodes = ahead->nodes;
    here.picks.count = 0;
    here.drawn = ahead->counts;
    for (int64_t i = 0; i < work->picks.count; i++) {
        ahead->nodes[here.picks.count] = work->picks.nodes[i];
        here.picks.count += asked->places[i] == HERE;
    }
    TRY(draw_lists(self, &here, &ahead->edges, err));

    draw_cursor cursors[MOST_PARTS + 1];
    cursors[HERE] = (draw_cursor){NULL, ahead->edges.index.data, ahead->edges.ids.data};
    work->edge_count = here.edge_count;
    for (size_t i = 0; i < self->sampling->data->divided->parts.count; i++)
        if (asked->counts[i])
            TRY(open_reply(self, work, asked, i, &cursors[i], &work->edge_count, err));
    ahead->drawn++;
    TRY(reserve_ids(&edges->index, edges->count + work->edge_count, err));
    if (self->sampling->data->edge_ids)
        TRY(reserve_ids(&edges->ids, edges->count + work->edge_count, err));
    merge(self, asked, cursors, work, edges);
    return check_edge_ids(self->sampling, work, edges, err);
}

static perch_status check_request(sampler *self, const frontier_chunk *work, perch_error *err)
{
    const dist_array *lists = dist_array_of(self->sampling->data, work->relation);
    const int64_t *nodes = plain_ids(self, work);
    if (work->picks.fanout < -1 || work->picks.fanout > INT32_MAX)
        return fail(err, PERCH_ERANGE, "a request has an impossible fanout");
    for (int64_t i = 0; i < work->picks.count; i++)
        if (!owner_map_holds(lists->index, nodes[i]))
            return fail(err, PERCH_ERANGE, "a request names a list that is not here");
    return (uint64_t)bound_draws(self, work, nodes, false) <= request_limit(&work->picks)
               ? PERCH_OK
               : fail(err, PERCH_ERANGE, "a request asks for too much at once");
}

/* False if a value does not fit, which only damage can cause. */
static bool narrow(const int64_t *from, int64_t count, size_t bytes, char **out)
{
    uint64_t high = 0;
    if (bytes == sizeof(int64_t))
        memcpy(*out, from, (size_t)count * bytes);
    for (int64_t i = 0; bytes == sizeof(uint32_t) && i < count; i++) {
        ((uint32_t *)*out)[i] = (uint32_t)from[i];
        high |= (uint64_t)from[i] >> 32;
    }
    *out += (size_t)count * bytes;
    return high == 0;
}

perch_status remote_serve(sampler *self, const request_header *request, buffer *reply,
                          size_t *reply_bytes, perch_error *err)
{
    const scheme *sampling = self->sampling;
    TRY(need_room(self, err));
    TRY(sampler_plan_chunk(self, sampling, &(uint64_t){0}, err));
    remote_draws *room = self->ahead;
    const int64_t *nodes = (const int64_t *)(request + 1);
    frontier_chunk work = {
        .relation = request->subject,
        .picks = {request->stream, nodes, self->lists.data, request->count, request->fanout,
                  sampling->job->replace},
        .drawn = room->counts,
        .roots = (const disjoint_root *)(nodes + request->count),
        .is_a_peers = true,
    };
    TRY(check_request(self, &work, err));
    TRY(draw_lists(self, &work, &room->edges, err));

    const edge_form form = form_of(sampling, work.relation);
    *reply_bytes = reply_size(form, request->count, (uint64_t)work.edge_count);
    TRY(buffer_reserve(reply, *reply_bytes, "a reply", err));
    char *out = reply->data;
    narrow(room->counts, request->count, sizeof(uint32_t), &out);
    if (!narrow(room->edges.index.data, work.edge_count, form.source_bytes, &out))
        return refuse_damaged_lists(&sampling->relations[work.relation].lists, false, err);
    narrow(room->edges.ids.data, work.edge_count, form.id_bytes, &out);
    return PERCH_OK;
}
