#include "tests/vm/readers.h"

#include "base/mix.h"

#include <stdlib.h>

enum { SHIFT_PER_RANK = 1001, MARGIN = 3 };

static uint64_t contents[(LARGEST_TABLE + MOST_TEST_RANKS * SHIFT_PER_RANK) / sizeof(uint64_t)];

int make_contents(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(contents); i++)
        contents[i] = mix(1, i);
    return 0;
}

const char *contents_of(int32_t rank)
{
    return (const char *)contents + rank * SHIFT_PER_RANK;
}

perch_status reader_connect(reader *self, const perch_group *group, double timeout,
                            const verbs_options *options)
{
    *self = (reader){{*group, PATIENT_SECONDS}};
    assert_ok(rank_map_gather(&self->ranks, ROUTE_RDMA, &self->pool, &self->all, ERR));
    self->ranks.timeout = timeout;
    verbs_options chosen = options ? *options : (verbs_options){.gid = -1};
    chosen.all = &self->all;
    return verbs_open(&self->ranks, &chosen, &self->net, ERR);
}

void reader_share(reader *self, const void *data, size_t bytes)
{
    region mine;
    assert_ok(verbs_expose(self->net, data, bytes, "table x", &mine, ERR));
    assert_ok(comm_allgather(&self->ranks, &mine, sizeof mine, self->regions, ERR));
}

void reader_open(reader *self, const perch_group *group, size_t table_bytes)
{
    assert_ok(reader_connect(self, group, PATIENT_SECONDS, NULL));
    assert_ok(buffer_reserve(&self->table, table_bytes + 1, "a table", ERR));
    memcpy(self->table.data, contents_of(group->rank), table_bytes);
    reader_share(self, self->table.data, table_bytes);
}

void reader_meet(reader *self)
{
    const communicator patient = {self->ranks.group, PATIENT_SECONDS};
    assert_ok(comm_barrier(&patient, ERR));
}

void reader_close(reader *self)
{
    reader_meet(self);
    reader_free(self);
}

void reader_free(reader *self)
{
    verbs_close(self->net);
    buffer_free(&self->table);
    arena_free(&self->pool);
}

void errand_open(errand *job, reader *self, int32_t peer, size_t row_bytes, int64_t count)
{
    static _Atomic uint64_t errands;
    const uint64_t seed = errands++;
    const uint64_t rows = self->regions[peer].bytes / row_bytes;
    *job = (errand){.places = calloc(count + 1, sizeof *job->places)};
    assert_non_null(job->places);
    for (int64_t i = 0; i < count; i++) {
        const uint64_t draw = mix(seed, i);
        const uint64_t step = draw % 8; /* 0 repeats a row, and 1 takes its neighbour */
        job->places[i] = (int64_t)((i && step < 2 ? job->places[i - 1] + step : draw / 8) % rows);
    }
    const size_t bytes = count * row_bytes + 2 * MARGIN;
    assert_ok(buffer_reserve(&job->room, bytes, "rows", ERR));
    memset(job->room.data, UNTOUCHED, bytes);
    job->read = (row_read){peer,      self->regions[peer],
                           row_bytes, job->places,
                           count,     .out = (char *)job->room.data + MARGIN};
    assert_ok(rdma_buffer_open(self->net, job->room.data, bytes, &job->read.target, ERR));
}

perch_status errand_run(errand *job, reader *self)
{
    verbs_start(self->net, &job->read);
    return verbs_await(self->net, &job->read, ERR);
}

bool is_untouched(const void *data, size_t bytes)
{
    const uint8_t *first = data;
    return *first == UNTOUCHED && memcmp(first, first + 1, bytes - 1) == 0;
}

void errand_check(const errand *job)
{
    const row_read *read = &job->read;
    const char *out = read->out;
    for (int64_t i = 0; i < read->count; i++, out += read->row_bytes)
        assert_true(memcmp(out, contents_of(read->peer) + read->places[i] * read->row_bytes,
                           read->row_bytes) == 0);
    assert_true(is_untouched(job->room.data, MARGIN) && is_untouched(out, MARGIN));
}

void errand_close(errand *job)
{
    rdma_buffer_close(job->read.target);
    buffer_free(&job->room);
    free(job->places);
}

void assert_reads(reader *self, int32_t peer, size_t row_bytes, int64_t count)
{
    errand job;
    errand_open(&job, self, peer, row_bytes, count);
    assert_ok(errand_run(&job, self));
    errand_check(&job);
    errand_close(&job);
}
