#include "runtime/store/remote.h"

#include "base/checked.h"

#include <stdlib.h>

enum {
    TRANSFERS = 8,
    TRANSFER_BYTES = 256 << 10,
    REQUEST_BYTES = sizeof(request_header) + MOST_REQUESTED_ROWS * sizeof(int64_t),
    BY_REQUEST = MOST_EXPORTS, /* a part has a channel for each export, and then this one */
    CHANNELS_PER_PART = MOST_EXPORTS + 1,
    MOST_CHANNELS = MOST_PARTS * CHANNELS_PER_PART,
    ROWS_AHEAD = 8,
};

typedef struct transfer {
    size_t channel;
    int64_t first;
    int64_t count;
    char *rows;
    call asked;
    row_read read;
} transfer;

struct remote_reader {
    const store *rows;
    const part_ranks *parts;
    buffer requests;
    buffer staging;
    rdma_buffer *target; /* NULL: it requests every row */
    bool has_tried_locking;

    /* The job's rows, sorted by channel: where each goes, and its id or its place in an export. */
    buffer targets;
    buffer names;
    int64_t next[MOST_CHANNELS];
    int64_t ends[MOST_CHANNELS];
    int64_t unsent;
    size_t turn;

    remote_job job;
    size_t row_bytes;
    transfer transfers[TRANSFERS];
    size_t sent;
    size_t received;
};

static size_t transfer_bytes(const catalog *data)
{
    return MAX(TRANSFER_BYTES, round_up(catalog_widest_row(data), 64));
}

static perch_status plan_buffers(remote_reader *reader, const catalog *data, uint64_t slots,
                                 uint64_t *total, perch_error *err)
{
    const char *what = "rows from other ranks";
    const uint64_t id_bytes = size_mul(slots, sizeof(int64_t));
    TRY(buffer_plan(MEMBER_OF(reader, requests), (uint64_t)TRANSFERS * REQUEST_BYTES, what, total,
                    err));
    TRY(buffer_plan(MEMBER_OF(reader, staging), TRANSFERS * transfer_bytes(data), what, total,
                    err));
    TRY(buffer_plan(MEMBER_OF(reader, targets), id_bytes, what, total, err));
    return buffer_plan(MEMBER_OF(reader, names), id_bytes, what, total, err);
}

uint64_t remote_reader_bytes(const catalog *data, uint64_t rows)
{
    uint64_t total = 0;
    plan_buffers(NULL, data, rows, &total, NULL);
    return total;
}

perch_status remote_try_locking(const catalog *data, size_t readers, perch_error *err)
{
    const uint64_t bytes = size_mul(readers, TRANSFERS * transfer_bytes(data));
    buffer room = {0};
    rdma_buffer *target = NULL;
    TRY(buffer_reserve(&room, bytes, "rows from other ranks", err));
    const perch_status status =
        rdma_buffer_open(data->peers->reads, room.data, bytes, &target, err);
    rdma_buffer_close(target);
    buffer_free(&room);
    return status;
}

/* The job opened with room for one loader's buffers. Readers beyond the limit request their rows,
 * unless the route is forced. */
static perch_status lock_staging(remote_reader *self, perch_error *err)
{
    const catalog *data = self->rows->data;
    bool is_needed = false;
    for (size_t source = 0; source < data->count; source++)
        is_needed |= self->rows->homes[source].exports != NULL;
    if (!is_needed || self->has_tried_locking)
        return PERCH_OK;
    const bool is_forced = data->job.route == ROUTE_RDMA;
    const perch_status status =
        rdma_buffer_open(data->peers->reads, self->staging.data, TRANSFERS * transfer_bytes(data),
                         &self->target, is_forced ? err : NULL);
    self->has_tried_locking = status == PERCH_OK || !is_forced;
    return is_forced ? status : PERCH_OK;
}

perch_status remote_reader_reserve(remote_reader **reader, const store *rows, uint64_t slots,
                                   ledger *budget, perch_error *err)
{
    if (!*reader) {
        if (!(*reader = calloc(1, sizeof **reader)))
            return fail_memory(err, "rows from other ranks");
        (*reader)->rows = rows;
        (*reader)->parts = &rows->data->divided->parts;
        (*reader)->requests = (*reader)->staging = (*reader)->targets = (*reader)->names =
            (buffer){.budget = budget};
    }
    remote_reader *self = *reader;
    TRY(plan_buffers(self, rows->data, slots, &(uint64_t){0}, err));
    return lock_staging(self, err);
}

void remote_reader_destroy(remote_reader *reader)
{
    if (!reader)
        return;
    if (reader->target)
        rdma_buffer_close(reader->target);
    buffer_free(&reader->requests);
    buffer_free(&reader->staging);
    buffer_free(&reader->targets);
    buffer_free(&reader->names);
    free(reader);
}

static inline size_t channel_of(const uint8_t *owners, const export_list *exports, int64_t id,
                                int64_t *name)
{
    const size_t owner = owners[id];
    for (size_t i = 0; exports && i < exports[owner].count; i++) {
        const directory_word *directory = exports[owner].items[i].directory;
        *name = id;
        if (!directory || directory_find(directory[id >> 6], id, name))
            return owner * CHANNELS_PER_PART + i;
    }
    *name = id;
    return owner * CHANNELS_PER_PART + BY_REQUEST;
}

static void sort_by_channel(remote_reader *self)
{
    const remote_job *job = &self->job;
    const uint8_t *owners = dist_array_of(self->rows->data, job->source)->index->owners;
    const export_list *exports = self->target ? self->rows->homes[job->source].exports : NULL;
    const size_t channels = self->parts->count * CHANNELS_PER_PART;
    int64_t name;
    memset(self->ends, 0, channels * sizeof *self->ends);
    for (int64_t i = 0; i < job->count; i++)
        if (slot_tier(job->slots[i]) == job->tier)
            self->ends[channel_of(owners, exports, slot_index(job->slots[i]), &name)]++;
    self->unsent = 0;
    for (size_t channel = 0; channel < channels; channel++) {
        const int64_t count = self->ends[channel];
        self->next[channel] = self->ends[channel] = self->unsent;
        self->unsent += count;
    }
    for (int64_t i = 0; i < job->count; i++)
        if (slot_tier(job->slots[i]) == job->tier) {
            const int64_t at =
                self->ends[channel_of(owners, exports, slot_index(job->slots[i]), &name)]++;
            ((int64_t *)self->targets.data)[at] = i;
            ((int64_t *)self->names.data)[at] = name;
        }
}

static bool is_requested(const transfer *moving)
{
    return moving->channel % CHANNELS_PER_PART == BY_REQUEST;
}

static void send_transfer(remote_reader *self, transfer *moving, request_header *header)
{
    const size_t owner = moving->channel / CHANNELS_PER_PART;
    const int32_t peer = self->parts->servers[owner];
    const int64_t *names = (const int64_t *)self->names.data + moving->first;
    const size_t count = (size_t)moving->count;
    if (is_requested(moving)) {
        *header = (request_header){REQUEST_ROWS, (uint16_t)self->job.source, (int32_t)count};
        memcpy(header + 1, names, count * sizeof *names);
        moving->asked = (call){peer, header, sizeof *header + count * sizeof *names, moving->rows,
                               count * self->row_bytes};
        exchange_start(self->parts->peers->requests, &moving->asked);
        return;
    }
    const export_list *exports = &self->rows->homes[self->job.source].exports[owner];
    moving->read = (row_read){peer,
                              exports->items[moving->channel % CHANNELS_PER_PART].rows,
                              self->row_bytes,
                              names,
                              moving->count,
                              self->target,
                              moving->rows};
    verbs_start(self->parts->peers->reads, &moving->read);
}

static void send_more(remote_reader *self)
{
    const size_t room = transfer_bytes(self->rows->data);
    const int64_t most =
        (int64_t)MIN(MOST_REQUESTED_ROWS, MAX(1, TRANSFER_BYTES / self->row_bytes));
    while (self->unsent > 0 && self->sent - self->received < TRANSFERS) {
        do
            self->turn = (self->turn + 1) % (self->parts->count * CHANNELS_PER_PART);
        while (self->next[self->turn] == self->ends[self->turn]);
        const size_t index = self->sent++ % TRANSFERS;
        transfer *moving = &self->transfers[index];
        moving->channel = self->turn;
        moving->first = self->next[self->turn];
        moving->count = MIN(most, self->ends[self->turn] - moving->first);
        moving->rows = (char *)self->staging.data + index * room;
        self->next[self->turn] += moving->count;
        self->unsent -= moving->count;
        send_transfer(self, moving,
                      (request_header *)((char *)self->requests.data + index * REQUEST_BYTES));
    }
}

void remote_start(remote_reader *reader, const remote_job *job)
{
    reader->job = *job;
    reader->row_bytes = reader->rows->data->sources[job->source].row_bytes;
    reader->sent = reader->received = 0;
    sort_by_channel(reader);
    send_more(reader);
}

static void add_to_batches(const remote_reader *self, const transfer *arrived)
{
    const int64_t *targets = (const int64_t *)self->targets.data + arrived->first;
    const size_t bytes = self->row_bytes;
    char *out = self->job.out;
    for (int64_t i = 0; i < arrived->count; i++) {
        __builtin_prefetch(out + targets[MIN(i + ROWS_AHEAD, arrived->count - 1)] * bytes, 1);
        memcpy(out + targets[i] * bytes, arrived->rows + i * bytes, bytes);
    }
    if (self->job.counts)
        traffic_add_remote(self->job.counts, self->job.source, arrived->channel / CHANNELS_PER_PART,
                           !is_requested(arrived), (uint64_t)arrived->count * bytes);
}

perch_status remote_finish(remote_reader *reader, perch_error *err)
{
    cluster *peers = reader->parts->peers;
    perch_status status = PERCH_OK;
    while (reader->received < reader->sent) {
        transfer *oldest = &reader->transfers[reader->received++ % TRANSFERS];
        perch_error *first_error = status == PERCH_OK ? err : NULL;
        const perch_status arrived = is_requested(oldest)
                                         ? cluster_await_whole(peers, &oldest->asked, first_error)
                                         : verbs_await(peers->reads, &oldest->read, first_error);
        status = status == PERCH_OK ? arrived : status;
        if (status != PERCH_OK)
            continue;
        add_to_batches(reader, oldest);
        send_more(reader);
    }
    return status;
}
