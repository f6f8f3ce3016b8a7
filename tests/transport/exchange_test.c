/* Calls and descriptors between ranks that all behave. */
#include "tests/transport/exchange_rig.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static void ask_every_size(const perch_group *group, void *context)
{
    /* Around the ends of a fragment, on either channel. */
    static const size_t sizes[] = {0,     1,      4096,   65535,  65536,
                                   65537, 262143, 262144, 262145, LARGEST_REQUEST};
    rig self;
    rig_open(&self, group, LAYOUT(context), AMPLE_SECONDS);
    uint64_t bytes = 0;
    for (int32_t step = 1; step < group->ranks; step++)
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            errand trip;
            errand_start(&self, &trip, (self.rank + step) % group->ranks, (order){i, sizes[i]},
                         sizes[COUNT_OF(sizes) - 1 - i]);
            bytes += trip.made.request_bytes + sizes[i];
            assert_ok(errand_await(&self, &trip));
        }
    assert_ok(exchange_leave(self.line, ERR));
    assert_int_equal(exchange_bytes_sent(self.line), bytes);
    rig_close(&self);
}

TEST(every_size_arrives_whole)
{
    run_ranks(4, ask_every_size, *state);
}

static void flood(const perch_group *group, void *context)
{
    enum { CALLS = 100 };
    rig self;
    rig_open(&self, group, LAYOUT(context), AMPLE_SECONDS);
    errand trips[CALLS];
    for (int32_t i = 0; i < CALLS; i++)
        errand_start(&self, &trips[i], (self.rank + 1 + i % 2) % 3,
                     (order){i, i == 0 ? 20 * MIB : 100 * KIB},
                     i < 12 ? LARGEST_REQUEST : 100 * KIB);
    for (int32_t i = CALLS; i-- > 0;)
        assert_ok(errand_await(&self, &trips[i]));
    rig_close(&self);
}

TEST(ranks_that_flood_one_another_do_not_deadlock)
{
    run_ranks(3, flood, *state);
}

static void *keep_asking(void *context)
{
    enum { IN_FLIGHT = 8, CALLS = 200 };
    static _Atomic uint64_t seeds;
    rig *self = context;
    errand trips[IN_FLIGHT];
    for (int32_t i = 0; i < CALLS + IN_FLIGHT; i++) {
        if (i >= IN_FLIGHT)
            assert_ok(errand_await(self, &trips[i % IN_FLIGHT]));
        if (i < CALLS)
            errand_start(self, &trips[i % IN_FLIGHT], (self->rank + 1 + i % 2) % 3,
                         (order){atomic_fetch_add(&seeds, 10) + 10, (uint64_t)i * 401}, 4096);
    }
    return NULL;
}

static void ask_from_threads(const perch_group *group, void *context)
{
    rig self;
    rig_open(&self, group, LAYOUT(context), AMPLE_SECONDS);
    pthread_t threads[3];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, keep_asking, &self), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    assert_ok(exchange_leave(self.line, ERR));
    assert_int_equal(self.served, 600);
    rig_close(&self);
}

TEST(many_threads_ask_at_once)
{
    run_ranks(3, ask_from_threads, *state);
}

static perch_status make_call(rig *self, call request)
{
    exchange_start(self->line, &request);
    return exchange_await(self->line, &request, ERR);
}

static void ask_wrongly(const perch_group *group, void *context)
{
    rig self;
    rig_open(&self, group, LAYOUT(context), AMPLE_SECONDS);
    const int32_t peer = 1 - self.rank;
    assert_fails(ask_for(&self, peer, (order){.refusal = PERCH_ERANGE}), PERCH_ERANGE,
                 peer ? "rank 1: refused as asked" : "rank 0: refused as asked");
    assert_fails(make_call(&self, (call){peer}), PERCH_EFORMAT, "a garbled request of 0 bytes");
    char room[8] = "intact";
    const order more = {.reply_bytes = sizeof room + 1};
    assert_fails(make_call(&self, (call){peer, &more, sizeof more, room, sizeof room}),
                 PERCH_EINVAL, "a reply of 9 bytes is longer than the 8 expected");
    assert_string_equal(room, "intact");
    assert_fails(make_call(&self, (call){peer, room, LARGEST_REQUEST + 1}), PERCH_EINVAL,
                 "over the limit");
    assert_fails(make_call(&self, (call){self.rank}), PERCH_EINVAL, "has no peer");
    assert_fails(make_call(&self, (call){2}), PERCH_EINVAL, "has no peer 2");
    assert_fails(make_call(&self, (call){-1}), PERCH_EINVAL, "has no peer -1");
    assert_ok(ask_for(&self, peer, (order){1, 100}));
    assert_ok(exchange_leave(self.line, ERR));
    rig_close(&self);
}

TEST(a_call_that_fails_spoils_no_other)
{
    run_ranks(2, ask_wrongly, *state);
}

static void pass_descriptors(const perch_group *group, void *context)
{
    rig self;
    rig_open(&self, group, LAYOUT(context), AMPLE_SECONDS);
    const int mine = memfd_create("offered", MFD_CLOEXEC);
    assert_int_equal(write(mine, &self.rank, sizeof self.rank), sizeof self.rank);
    uint64_t ticket;
    uint64_t tickets[4];
    assert_fails(exchange_share_fd(self.line, -1, &ticket, ERR), PERCH_EIO, "cannot offer");
    assert_ok(exchange_share_fd(self.line, mine, &ticket, ERR));
    assert_ok(comm_allgather(&self.ranks, &ticket, sizeof ticket, tickets, ERR));

    const int32_t near = self.rank ^ 1;
    const int32_t far = self.rank ^ 2;
    int taken;
    int32_t owner;
    assert_ok(exchange_fetch_fd(self.line, near, tickets[near], &taken, ERR));
    assert_int_equal(pread(taken, &owner, sizeof owner, 0), sizeof owner);
    assert_int_equal(owner, near);
    close(taken);
    assert_fails(exchange_fetch_fd(self.line, far, tickets[far], &taken, ERR), PERCH_EINVAL,
                 "on another host");
    assert_fails(exchange_fetch_fd(self.line, near, 0, &taken, ERR), PERCH_EINVAL,
                 "nothing is on offer");

    assert_ok(comm_barrier(&self.ranks, ERR));
    exchange_unshare_fds(self.line);
    assert_ok(exchange_share_fd(self.line, mine, &ticket, ERR));
    assert_ok(comm_barrier(&self.ranks, ERR));
    assert_fails(exchange_fetch_fd(self.line, near, tickets[near], &taken, ERR), PERCH_EINVAL,
                 "nothing is on offer");
    rig_close(&self);
}

TEST(descriptors_pass_within_a_host_until_withdrawn)
{
    run_ranks(4, pass_descriptors, *state);
}

static void open_two(const perch_group *group, void *context)
{
    rig first;
    rig second;
    rig_open(&first, group, LAYOUT(context), AMPLE_SECONDS);
    rig_open(&second, group, LAYOUT(context), AMPLE_SECONDS);
    assert_ok(ask_for(&first, 1 - group->rank, (order){1, 1000}));
    assert_ok(ask_for(&second, 1 - group->rank, (order){2, 1000}));
    rig_close(&first);
    assert_ok(ask_for(&second, 1 - group->rank, (order){3, 1000}));
    assert_ok(exchange_leave(second.line, ERR));
    assert_true(first.served == 1 && second.served == 2);
    rig_close(&second);
}

TEST(two_exchanges_live_side_by_side)
{
    run_ranks(2, open_two, *state);
}

static void ask_from_child(const perch_group *group, void *context)
{
    rig self;
    rig_open(&self, group, LAYOUT(context), AMPLE_SECONDS);
    const pid_t child = fork();
    if (child == 0) {
        const perch_status status = make_call(&self, (call){1 - self.rank});
        exchange_abandon(self.line, "the child is done");
        exchange_close(self.line);
        _exit(status);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(WEXITSTATUS(status), PERCH_EFORKED);
    assert_ok(ask_for(&self, 1 - self.rank, (order){1, 100}));
    assert_ok(exchange_leave(self.line, ERR));
    rig_close(&self);
}

TEST(a_forked_child_is_refused_and_the_parent_carries_on)
{
    run_ranks(2, ask_from_child, *state);
}

TEST(a_lone_rank_starts_nothing)
{
    const size_t threads = count_entries("/proc/self/task");
    const size_t descriptors = count_entries("/proc/self/fd");
    rig self;
    rig_open(&self, &(perch_group){.ranks = 1}, ONE_HOST, AMPLE_SECONDS);
    assert_int_equal(count_entries("/proc/self/task"), threads);
    assert_int_equal(count_entries("/proc/self/fd"), descriptors);
    assert_ok(exchange_check(self.line, ERR));
    exchange_abandon(self.line, "enough");
    assert_fails(exchange_check(self.line, ERR), PERCH_EPEER, "rank 0 gave up: enough");
    rig_close(&self);
    exchange_close(NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_ALL_CARRIERS(every_size_arrives_whole),
        ON_LAYOUT(every_size_arrives_whole, PAIRS),
        ON_ALL_CARRIERS(ranks_that_flood_one_another_do_not_deadlock),
        ON_BOTH_CARRIERS(many_threads_ask_at_once),
        ON_BOTH_CARRIERS(a_call_that_fails_spoils_no_other),
        ON_LAYOUT(descriptors_pass_within_a_host_until_withdrawn, PAIRS),
        ON_BOTH_CARRIERS(two_exchanges_live_side_by_side),
        ON_BOTH_CARRIERS(a_forked_child_is_refused_and_the_parent_carries_on),
        cmocka_unit_test(a_lone_rank_starts_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
