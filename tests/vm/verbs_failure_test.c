/* One-sided reads that must fail, on the Soft-RoCE device of the guest that run.sh boots. */
#include "tests/vm/readers.h"

#include "base/clock.h"
#include "transport/verbs/locked.h"

#include <signal.h>
#include <sys/resource.h>

/* More than may be under way at once, so that a failure finds some rows still queued. */
enum { MANY_ROWS = 2 * PAIRS_PER_LINK * CHAINS_PER_PAIR * LONGEST_CHAIN, NOBODY = 65534 };

static void kill_amid_reads(const perch_group *group, void *context)
{
    const double timeout = 10;
    pid_t *pids = context;
    pids[group->rank] = getpid();
    reader self;
    assert_ok(reader_connect(&self, group, timeout, NULL));
    reader_share(&self, contents_of(group->rank), MIB);
    if (group->rank == 0) {
        errand job;
        errand_open(&job, &self, 2, 100, 300);
        kill(pids[2], SIGKILL);
        const double killed_at = clock_seconds();
        perch_status status;
        while ((status = errand_run(&job, &self)) == PERCH_OK) {
            errand_check(&job);
            memset(job.read.out, 0, job.read.count * job.read.row_bytes);
        }
        assert_fails(status, PERCH_EPEER, "rank 2", "has ended");
        assert_true(clock_seconds() - killed_at < timeout);
        assert_fails(errand_run(&job, &self), PERCH_EPEER, "rank 2");
        errand_close(&job);
        assert_reads(&self, 1, 100, 300);
        pids[0] = 0;
    }
    while (*(volatile pid_t *)pids)
        usleep(20000);
    reader_free(&self);
}

TEST(a_killed_peer_is_named_within_the_timeout_and_the_others_are_still_read)
{
    rank_crew crew = start_ranks(3, kill_amid_reads, shared_by_ranks(3 * sizeof(pid_t)));
    finish_ranks(&crew, 2);
}

static void misread_locally(reader *self)
{
    errand job;
    errand_open(&job, self, 1, 1000, 10);
    job.places[9] = MIB / 1000;
    assert_fails(errand_run(&job, self), PERCH_ERANGE, "row 1048 ", "rank 1");
    job.places[9] = -1;
    assert_fails(errand_run(&job, self), PERCH_ERANGE, "row -1 ");
    job.places[9] = 0;
    job.read.row_bytes++;
    assert_fails(errand_run(&job, self), PERCH_EINVAL, "outside their buffer");
    job.read.row_bytes--;
    job.read.peer = 3;
    assert_fails(errand_run(&job, self), PERCH_EINVAL, "no rank 3");
    assert_true(is_untouched(job.read.out, 10 * 1000));
    errand_close(&job);
    assert_reads(self, 1, 1000, 10);
}

static void misread(const perch_group *group, void *context)
{
    (void)context;
    reader self;
    reader_open(&self, group, MIB);
    if (group->rank == 0) {
        misread_locally(&self);
        errand job;
        errand_open(&job, &self, 1, 8, MANY_ROWS);
        job.read.from.key ^= 1;
        assert_fails(errand_run(&job, &self), PERCH_EPEER, "rank 1", "remote access error");
        assert_true(is_untouched(job.read.out, 8 * MANY_ROWS));
        errand_close(&job);

        /* One row lies past the true end, in the middle of a chain, where none is signalled. */
        errand_open(&job, &self, 2, 8, 100);
        job.read.from.bytes += 8;
        job.places[50] = MIB / 8;
        assert_fails(errand_run(&job, &self), PERCH_EPEER, "rank 2", "remote access error");
        errand_close(&job);
    }
    reader_close(&self);
}

TEST(a_bad_key_or_range_is_an_error)
{
    run_ranks(3, misread, NULL);
}

static void assert_write_refused(reader *self, int32_t peer)
{
    errand job;
    errand_open(&job, self, peer, 64, 1);
    struct ibv_sge source = {(uintptr_t)job.read.out, 64, job.read.target->registration->lkey};
    struct ibv_send_wr *refused;
    struct ibv_send_wr request = {.sg_list = &source,
                                  .num_sge = 1,
                                  .opcode = IBV_WR_RDMA_WRITE,
                                  .send_flags = IBV_SEND_SIGNALED,
                                  .wr.rdma = {job.read.from.address, (uint32_t)job.read.from.key}};
    rdma_link *link = &self->net->links[peer];
    struct ibv_wc completion;
    pthread_mutex_lock(&link->lock);
    assert_int_equal(ibv_post_send(link->pairs[0].queues, &request, &refused), 0);
    while (ibv_poll_cq(link->completions, 1, &completion) == 0)
        usleep(1000);
    pthread_mutex_unlock(&link->lock);
    assert_in_set(completion.status,
                  ((LargestIntegralType[]){IBV_WC_REM_ACCESS_ERR, IBV_WC_REM_INV_REQ_ERR}), 2);
    errand_close(&job);
}

/* Rank 2 lays itself open with a writable registration, which leaves it to the queue pair. */
static void try_writing(const perch_group *group, void *context)
{
    (void)context;
    reader self;
    reader_open(&self, group, KIB);
    struct ibv_mr *writable;
    assert_ok(adapter_register(&self.net->nic, self.table.data, KIB,
                               IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE, "x", &writable,
                               ERR));
    region mine = self.regions[group->rank];
    mine.key = group->rank == 2 ? writable->rkey : mine.key;
    assert_ok(comm_allgather(&self.ranks, &mine, sizeof mine, self.regions, ERR));
    for (int32_t peer = 1; group->rank == 0 && peer < group->ranks; peer++)
        assert_write_refused(&self, peer);
    reader_meet(&self);
    assert_memory_equal(self.table.data, contents_of(group->rank), KIB);
    ibv.dereg_mr(writable);
    reader_close(&self);
}

TEST(a_write_is_refused)
{
    run_ranks(3, try_writing, NULL);
}

static perch_status lose_patience(void *context, perch_error *err)
{
    (void)context;
    return fail(err, PERCH_EPEER, "rank 7 has failed");
}

static double cpu_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

static void read_from_silence(reader *self, bool is_watched)
{
    errand job;
    errand_open(&job, self, 1, 8, MANY_ROWS);
    reader_meet(self);
    verbs_start(self->net, &job.read);
    const double began = cpu_seconds();
    if (is_watched) {
        self->ranks.health.check = lose_patience;
        /* One that was never posted ends without harm to the connection. */
        row_read behind = job.read;
        verbs_start(self->net, &behind);
        assert_fails(verbs_await(self->net, &behind, ERR), PERCH_EPEER, "rank 7");
        assert_int_equal(self->net->links[1].failure.status, PERCH_OK);
        assert_fails(verbs_await(self->net, &job.read, ERR), PERCH_EPEER, "rank 7");
    } else {
        self->ranks.timeout = 1.5; /* the NIC was told of a longer one, and is still trying */
        assert_fails(verbs_await(self->net, &job.read, ERR), PERCH_EPEER, "rank 1", "for 1.5 s");
        assert_true(cpu_seconds() - began < 1);
    }
    reader_meet(self);
    reader_meet(self);
    usleep(1300000); /* for the NIC's next try, had it any left */
    assert_true(is_untouched(job.read.out, 8 * MANY_ROWS));
    errand_close(&job);
}

/* Rank 1 drops every packet for a while, as if it were cut off, and then would answer again. */
static void fall_silent(const perch_group *group, void *context)
{
    reader self;
    reader_open(&self, group, MIB);
    rdma_link *link = &self.net->links[!group->rank];
    link_end ends[2];
    assert_ok(comm_allgather(&self.ranks, &link->end, sizeof *ends, ends, ERR));
    if (group->rank == 0) {
        read_from_silence(&self, *(bool *)context);
    } else {
        for (int i = 0; i < PAIRS_PER_LINK; i++)
            assert_int_equal(ibv.modify_qp(link->pairs[i].queues,
                                           &(struct ibv_qp_attr){IBV_QPS_RESET}, IBV_QP_STATE),
                             0);
        reader_meet(&self);
        reader_meet(&self);
        assert_ok(link_connect(link, &self.net->nic.address, &ends[0], PATIENT_SECONDS, ERR));
        reader_meet(&self);
    }
    reader_close(&self);
}

TEST(a_silent_peer_is_awaited_asleep_until_the_timeout_and_nothing_lands_later)
{
    run_ranks(2, fall_silent, &(bool){false});
}

TEST(the_watch_ends_a_wait_and_nothing_lands_later)
{
    run_ranks(2, fall_silent, &(bool){true});
}

static void become_limited(rlim_t bytes)
{
    assert_int_equal(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){bytes, bytes}), 0);
    assert_true(locked_memory_limit() == UINT64_MAX);
    assert_int_equal(setuid(NOBODY), 0);
    assert_int_equal(locked_memory_limit(), bytes);
}

static void lock_too_much(const perch_group *group, void *context)
{
    (void)context;
    become_limited(64 * KIB);
    reader self;
    reader_open(&self, group, 8 * KIB);
    buffer large = {0};
    region unmade;
    rdma_buffer *target;
    assert_ok(buffer_reserve(&large, 16 * MIB, "a table", ERR));
    assert_fails(verbs_expose(self.net, large.data, 16 * MIB, "table x", &unmade, ERR),
                 PERCH_ENOMEM, "needs 16.0 MiB", "table x", "limit is 64.0 KiB", "ulimit -l");
    assert_fails(rdma_buffer_open(self.net, large.data, 16 * MIB, &target, ERR), PERCH_ENOMEM,
                 "needs 16.0 MiB", "limit is 64.0 KiB");
    buffer_free(&large);
    assert_reads(&self, !group->rank, 100, 20);
    reader_close(&self);
}

TEST(a_low_limit_on_locked_memory_is_named_with_the_need)
{
    run_ranks(2, lock_too_much, NULL);
}

/* Rank 2 can lock nothing, and rank 3 speaks IPv6 to the others' IPv4. */
static void connect_some(const perch_group *group, void *context)
{
    (void)context;
    if (group->rank == 2)
        become_limited(0);
    reader self;
    assert_ok(reader_connect(&self, group, 8, &(verbs_options){.gid = group->rank == 3 ? 0 : -1}));
    if (group->rank < 2) {
        assert_ok(verbs_reaches(self.net, !group->rank, ERR));
        assert_fails(verbs_reaches(self.net, 2, ERR), PERCH_EUNSUPPORTED, "rank 2", "limit is 0");
        assert_fails(verbs_reaches(self.net, 3, ERR), PERCH_EUNSUPPORTED, "rank 3", "192.0.2.1",
                     "fe80::", "cluster.gid");
    } else {
        assert_fails(verbs_reaches(self.net, 0, ERR), PERCH_EUNSUPPORTED, "rank 0");
    }
    reader_close(&self);
}

TEST(a_peer_that_cannot_be_reached_is_explained_at_both_ends)
{
    run_ranks(4, connect_some, NULL);
}

static void name_what_is_absent(const perch_group *group, void *context)
{
    (void)context;
    const bool is_wrong = group->rank == 1;
    reader self;
    assert_fails(reader_connect(&self, group, PATIENT_SECONDS,
                                &(verbs_options){.nic = is_wrong ? "rxe0:2" : "rxe0", .gid = -1}),
                 PERCH_EINVAL, "cluster.nic", "rxe0:2", "rxe0:1");
    reader_close(&self);
    assert_fails(
        reader_connect(&self, group, PATIENT_SECONDS, &(verbs_options){.gid = is_wrong ? 9 : 1}),
        PERCH_EINVAL, "cluster.gid is 9", "GID 1 (RoCE v2, 192.0.2.1)");
    reader_close(&self);
}

TEST(a_nic_or_gid_that_one_rank_lacks_fails_them_all)
{
    run_ranks(2, name_what_is_absent, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_killed_peer_is_named_within_the_timeout_and_the_others_are_still_read),
        cmocka_unit_test(a_bad_key_or_range_is_an_error),
        cmocka_unit_test(a_write_is_refused),
        cmocka_unit_test(a_silent_peer_is_awaited_asleep_until_the_timeout_and_nothing_lands_later),
        cmocka_unit_test(the_watch_ends_a_wait_and_nothing_lands_later),
        cmocka_unit_test(a_low_limit_on_locked_memory_is_named_with_the_need),
        cmocka_unit_test(a_peer_that_cannot_be_reached_is_explained_at_both_ends),
        cmocka_unit_test(a_nic_or_gid_that_one_rank_lacks_fails_them_all),
    };
    return cmocka_run_group_tests(tests, make_contents, NULL);
}
