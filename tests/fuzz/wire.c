/* What a peer sends: frames, and requests to a rank that holds one of two parts. The messages are
 * handed to the parsers directly, and the other rank is a thread that only takes part in opening.
 */
#include "tests/fuzz/fuzz.h"

#include "runtime/session/session.h"
#include "transport/requests/frame.h"

#include <stdlib.h>

enum { RANKS = 2 };

static const char *const loaders[] = {
    "{fanout: [2, 2], edge_ids: true, tables: [x, weight]}",
    "{fanout: [2, 2], replace: true, disjoint: true}",
    "{fanout: [2, 2], time: time, root_time: 1711000000, time_window: 900000, weight: weight}",
};

static perch_runtime *runtimes[RANKS][COUNT_OF(loaders)];
static pthread_barrier_t barrier;
static const void *offered[RANKS];

static perch_status all_gather(void *rank, const void *mine, size_t bytes, void *all,
                               const perch_patience *patience, perch_error *err)
{
    (void)patience, (void)err;
    offered[*(int32_t *)rank] = mine;
    pthread_barrier_wait(&barrier);
    for (size_t i = 0; i < RANKS && bytes > 0; i++)
        memmove((char *)all + i * bytes, offered[i], bytes);
    pthread_barrier_wait(&barrier);
    return PERCH_OK;
}

/* Opening reduces only integers. */
static perch_status all_reduce(void *rank, void *values, size_t count, perch_dtype dtype,
                               perch_combine how, const perch_patience *patience, perch_error *err)
{
    assert_int_equal(dtype, PERCH_I64);
    for (int64_t *value = values; count-- > 0; value++) {
        int64_t both[RANKS];
        all_gather(rank, value, sizeof *value, both, patience, err);
        *value = how == PERCH_COMBINE_SUM ? both[0] + both[1] : MAX(both[0], both[1]);
    }
    return PERCH_OK;
}

static void *open_as(void *context)
{
    const int32_t rank = *(int32_t *)context;
    const perch_group group = {sizeof group, context, rank, RANKS, all_gather, all_reduce};
    for (size_t i = 0; i < COUNT_OF(loaders); i++) {
        perch_job *job;
        assert_ok(perch_job_create(&job, ERR));
        assert_ok(perch_job_set(job, "dataset", "1/shop-parts", ERR));
        assert_ok(perch_job_set(job, "policy", i ? "host" : "file", ERR));
        assert_ok(perch_job_set(job, "loader", loaders[i], ERR));
        assert_ok(perch_job_set_group(job, &group, ERR));
        assert_ok(perch_open(job, NULL, NULL, &runtimes[rank][i], ERR));
        perch_job_free(job);
    }
    return NULL;
}

static void open_ranks(void)
{
    static int32_t ranks[RANKS] = {0, 1};
    pthread_t other;
    pthread_barrier_init(&barrier, NULL, RANKS);
    assert_int_equal(pthread_create(&other, NULL, open_as, &ranks[1]), 0);
    open_as(&ranks[0]);
    pthread_join(other, NULL);
}

static void parse_frame(input message)
{
    static const rank_map all = {0, RANKS};
    const size_t head_bytes = MIN(message.size, sizeof(frame));
    frame head;
    if (frame_parse(&all, message.data, head_bytes, message.size - head_bytes, &head))
        assert_true(head.sender == 1 && size_add(head.offset, head.bytes) <= head.total);
}

void fuzz_wire(input message)
{
    if (!runtimes[0][0])
        open_ranks();
    parse_frame(message);
    static buffer reply;
    void *aligned = memcpy(malloc(message.size), message.data, message.size);
    for (size_t i = 0; i < COUNT_OF(loaders); i++) {
        size_t bytes = 0;
        const perch_status status =
            server_answer(&runtimes[0][i]->serving, 0, aligned, message.size, &reply, &bytes, ERR);
        assert_true(settle(status, NULL) != PERCH_OK || bytes <= reply.capacity);
    }
    free(aligned);
}
