#include "tests/transport/exchange_rig.h"

#include "base/mix.h"

#include <dirent.h>
#include <stdlib.h>
#include <time.h>

/* Cheap under the sanitizers, yet different at every place: a word's value is a hash of both. */
static void write_pattern(void *to, size_t bytes, uint64_t seed)
{
    uint64_t *words = to;
    const uint64_t first = mix(seed, 1);
    for (size_t i = 0; i < bytes / 8; i++)
        words[i] = first + i;
    memset(words + bytes / 8, (int)(first & 0xff), bytes % 8);
}

static bool is_pattern(const void *at, size_t bytes, uint64_t seed)
{
    const uint64_t *words = at;
    const uint64_t first = mix(seed, 1);
    bool is_right = true;
    for (size_t i = 0; i < bytes / 8; i++)
        is_right &= words[i] == first + i;
    for (size_t i = bytes / 8 * 8; i < bytes; i++)
        is_right &= ((const uint8_t *)at)[i] == (first & 0xff);
    return is_right;
}

static perch_status fulfil(const rig *self, const order *asked, size_t bytes, buffer *reply,
                           size_t *reply_bytes, perch_error *err)
{
    if (bytes < sizeof *asked || !is_pattern(asked + 1, bytes - sizeof *asked, asked->seed))
        return fail(err, PERCH_EFORMAT, "a garbled request of %zu bytes", bytes);
    if (asked->nap_microseconds)
        nap(asked->nap_microseconds * 1e-6);
    if (asked->refusal != PERCH_OK)
        return fail(err, asked->refusal, "refused as asked");
    TRY(buffer_reserve(reply, asked->reply_bytes, "a reply", err));
    write_pattern(reply->data, asked->reply_bytes, asked->seed + self->rank);
    *reply_bytes = asked->reply_bytes;
    return PERCH_OK;
}

static perch_status serve(void *context, size_t thread, const void *request, size_t request_bytes,
                          buffer *reply, size_t *reply_bytes, perch_error *err)
{
    rig *self = context;
    if (thread >= EXCHANGE_THREADS || (uintptr_t)request % 8 ||
        atomic_exchange(&self->is_seated[thread], true))
        abort();
    self->served++;
    while (self->is_held)
        nap(0.001);
    const perch_status status = fulfil(self, request, request_bytes, reply, reply_bytes, err);
    self->is_seated[thread] = false;
    return status;
}

void rig_prepare(rig *self, const perch_group *group, layout hosts, double timeout)
{
    *self = (rig){group->rank, {*group, AMPLE_SECONDS}, .uses_ucx = hosts == OVER_UCX};
    assert_ok(rank_map_gather(&self->ranks,
                              hosts == OWN_HOSTS || hosts == OVER_UCX ? ROUTE_TCP : ROUTE_AUTO,
                              &self->pool, &self->all, ERR));
    self->ranks.timeout = timeout;
    for (int32_t rank = 0; rank < group->ranks; rank++)
        self->hosts[rank] = rank / 2 * 2;
    if (hosts == PAIRS)
        self->all.hosts = self->hosts;
}

static perch_status be_patient(void *context, perch_error *err)
{
    (void)context;
    (void)err;
    return PERCH_OK;
}

perch_status rig_try_open(rig *self)
{
    /* On a busy machine a rank may start later than a test's short timeout allows. */
    self->ranks.watch = (perch_patience){NULL, be_patient};
    return exchange_open(
        &self->ranks,
        &(exchange_options){&self->all, serve, self, NULL, self->network, self->uses_ucx},
        &self->line, ERR);
}

void rig_open(rig *self, const perch_group *group, layout hosts, double timeout)
{
    rig_prepare(self, group, hosts, timeout);
    assert_ok(rig_try_open(self));
}

void rig_close(rig *self)
{
    exchange_close(self->line);
    arena_free(&self->pool);
}

void errand_start(rig *self, errand *trip, int32_t peer, order asked, size_t request_bytes)
{
    request_bytes = MAX(request_bytes, sizeof asked);
    order *request = malloc(request_bytes);
    void *reply = malloc(MAX(asked.reply_bytes, 1));
    if (!request || !reply)
        abort();
    *request = asked;
    write_pattern(request + 1, request_bytes - sizeof asked, asked.seed);
    *trip = (errand){{peer, request, request_bytes, reply, asked.reply_bytes}, asked};
    exchange_start(self->line, &trip->made);
}

perch_status errand_await(rig *self, errand *trip)
{
    const perch_status status = exchange_await(self->line, &trip->made, ERR);
    if (status == PERCH_OK) {
        assert_int_equal(trip->made.reply_bytes, trip->asked.reply_bytes);
        assert_true(is_pattern(trip->made.reply, trip->made.reply_bytes,
                               trip->asked.seed + trip->made.peer));
    }
    free((void *)trip->made.request);
    free(trip->made.reply);
    return status;
}

perch_status ask_for(rig *self, int32_t peer, order asked)
{
    errand trip;
    errand_start(self, &trip, peer, asked, 0);
    return errand_await(self, &trip);
}

void nap(double seconds)
{
    struct timespec left = {(time_t)seconds, (long)((seconds - (double)(time_t)seconds) * 1e9)};
    while (nanosleep(&left, &left) != 0)
        continue;
}

double busy_share(double seconds)
{
    const clock_t before = clock();
    nap(seconds);
    return (double)(clock() - before) / CLOCKS_PER_SEC / seconds;
}

size_t count_entries(const char *folder)
{
    DIR *listing = opendir(folder);
    size_t count = 0;
    while (listing && readdir(listing))
        count++;
    assert_true(listing && closedir(listing) == 0);
    return count;
}
