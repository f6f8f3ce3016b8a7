/* Fetches random rows from another process, by the exchange and by its yardstick: a plain TCP
 * socket with the same batches and the same gather. Prints the medians of alternating rounds as
 * JSON, with the time of a lone call for one row. All of it stays on loopback. */
#include "base/clock.h"
#include "base/mix.h"
#include "tests/support/ranks.h"
#include "transport/requests/exchange.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

enum { TABLE_ROWS = 500000, ROW_BYTES = 400, ROWS = 100000, BATCH_ROWS = 512, IN_FLIGHT = 4 };
enum { ROUNDS = 31, LONE_CALLS = 500, CLIENT = 0, SERVER = 1 };
enum { PLAIN, TCP, LOCAL, WAYS };

typedef struct bench {
    buffer table; /* each row starts with its id */
    int64_t ids[ROWS];
    buffer fetched;
    int socket;
    exchange *lines[WAYS];
    call calls[IN_FLIGHT];
} bench;

static void gather(const bench *self, const int64_t *ids, size_t count, char *to)
{
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * ROW_BYTES, (const char *)self->table.data + ids[i] * ROW_BYTES, ROW_BYTES);
}

static perch_status serve(void *context, size_t thread, const void *request, size_t request_bytes,
                          buffer *reply, size_t *reply_bytes, perch_error *err)
{
    (void)thread;
    const size_t count = request_bytes / sizeof(int64_t);
    *reply_bytes = count * ROW_BYTES;
    TRY(buffer_reserve(reply, *reply_bytes, "rows", err));
    gather(context, request, count, reply->data);
    return PERCH_OK;
}

static void serve_plainly(const bench *self)
{
    static int64_t ids[BATCH_ROWS];
    static char rows[BATCH_ROWS * ROW_BYTES];
    for (uint64_t count; recv(self->socket, &count, sizeof count, MSG_WAITALL) > 0;) {
        assert_in_range(count, 1, BATCH_ROWS);
        assert_int_equal(recv(self->socket, ids, count * sizeof *ids, MSG_WAITALL),
                         count * sizeof *ids);
        gather(self, ids, count, rows);
        assert_int_equal(send(self->socket, rows, count * ROW_BYTES, 0), count * ROW_BYTES);
    }
}

static void connect_plainly(bench *self, const communicator *ranks)
{
    struct sockaddr_in mine = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    struct sockaddr_in both[2];
    const int own = socket(AF_INET, SOCK_STREAM, 0);
    if (ranks->group.rank == SERVER)
        assert_true(bind(own, (struct sockaddr *)&mine, sizeof mine) == 0 && listen(own, 1) == 0 &&
                    getsockname(own, (struct sockaddr *)&mine, &(socklen_t){sizeof mine}) == 0);
    assert_ok(comm_allgather(ranks, &mine, sizeof mine, both, ERR));
    if (ranks->group.rank == CLIENT)
        assert_int_equal(connect(own, (struct sockaddr *)&both[SERVER], sizeof mine), 0);
    self->socket = ranks->group.rank == CLIENT ? own : accept(own, NULL, NULL);
    assert_int_equal(setsockopt(self->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)), 0);
}

static void start_batch(bench *self, size_t way, call *slot, size_t first, uint64_t count)
{
    *slot = (call){SERVER, self->ids + first, count * sizeof(int64_t),
                   (char *)self->fetched.data + first * ROW_BYTES, count * ROW_BYTES};
    const struct iovec parts[] = {{&count, sizeof count}, {self->ids + first, slot->request_bytes}};
    if (way == PLAIN)
        assert_int_equal(writev(self->socket, parts, 2), sizeof count + slot->request_bytes);
    else
        exchange_start(self->lines[way], slot);
}

static void await_batch(bench *self, size_t way, call *slot)
{
    if (way == PLAIN)
        assert_int_equal(recv(self->socket, slot->reply, slot->reply_capacity, MSG_WAITALL),
                         slot->reply_capacity);
    else
        assert_ok(exchange_await(self->lines[way], slot, ERR));
}

/* Returns the seconds that it took. */
static double fetch(bench *self, size_t way, size_t rows, size_t batch_rows, size_t in_flight)
{
    static uint64_t draws;
    for (size_t i = 0; i < rows; i++)
        self->ids[i] = (int64_t)(mix(1, draws++) % TABLE_ROWS);
    const size_t batches = divide_up(rows, batch_rows);
    const double began = clock_seconds();
    for (size_t i = 0; i < batches + in_flight; i++) {
        call *slot = &self->calls[i % in_flight];
        if (i >= in_flight)
            await_batch(self, way, slot);
        if (i < batches)
            start_batch(self, way, slot, i * batch_rows, MIN(batch_rows, rows - i * batch_rows));
    }
    const double seconds = clock_seconds() - began;
    for (size_t i = 0; i < rows; i++)
        assert_memory_equal((char *)self->fetched.data + i * ROW_BYTES, &self->ids[i], 8);
    return seconds;
}

static int compare_seconds(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *seconds)
{
    qsort(seconds, ROUNDS, sizeof *seconds, compare_seconds);
    return seconds[ROUNDS / 2];
}

static void measure(bench *self)
{
    static const char *const names[WAYS] = {"plain", "tcp", "local"};
    double bulk[WAYS][ROUNDS];
    double lone[WAYS][ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++)
        for (size_t way = 0; way < WAYS; way++) {
            bulk[way][round] = fetch(self, way, ROWS, BATCH_ROWS, IN_FLIGHT);
            lone[way][round] = fetch(self, way, LONE_CALLS, 1, 1) / LONE_CALLS;
        }
    printf("{\"ratio\": %.3f", median(bulk[PLAIN]) / median(bulk[TCP]));
    for (size_t way = 0; way < WAYS; way++)
        printf(",\n \"%s\": {\"bytes_per_second\": %.0f, \"seconds_per_lone_call\": %.7f}",
               names[way], ROWS * ROW_BYTES / median(bulk[way]), median(lone[way]));
    puts("}");
}

static void fill_table(bench *self)
{
    assert_ok(buffer_reserve(&self->table, (uint64_t)TABLE_ROWS * ROW_BYTES, "the table", ERR));
    for (int64_t id = 0; id < TABLE_ROWS; id++)
        memcpy((char *)self->table.data + id * ROW_BYTES, &id, sizeof id);
}

static void take_part(const perch_group *group, void *context)
{
    bench *self = context;
    if (group->rank == SERVER)
        fill_table(self);
    else
        assert_ok(buffer_reserve(&self->fetched, (uint64_t)ROWS * ROW_BYTES, "rows", ERR));
    communicator ranks = {*group, 60};
    arena pool = {0};
    rank_map all[WAYS];
    connect_plainly(self, &ranks);
    for (size_t way = TCP; way < WAYS; way++) {
        assert_ok(
            rank_map_gather(&ranks, way == TCP ? ROUTE_TCP : ROUTE_SHM, &pool, &all[way], ERR));
        assert_ok(exchange_open(&ranks, &(exchange_options){&all[way], serve, self},
                                &self->lines[way], ERR));
    }
    if (group->rank == SERVER)
        serve_plainly(self);
    else
        measure(self);
    close(self->socket);
    exchange_close(self->lines[TCP]);
    exchange_close(self->lines[LOCAL]);
    arena_free(&pool);
}

int main(void)
{
    static bench self;
    run_ranks(2, take_part, &self);
    return 0;
}
