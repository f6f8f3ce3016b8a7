/* One-sided reads that work, on the Soft-RoCE device of the guest that run.sh boots. */
#include "tests/vm/readers.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { CHAINS = PAIRS_PER_LINK * CHAINS_PER_PAIR };

static void read_every_size(const perch_group *group, void *context)
{
    (void)context;
    reader self;
    reader_open(&self, group, group->rank == 1 ? 9 * MIB + 1 : 0);
    if (group->rank == 0) {
        static const size_t sizes[] = {1, 3, 7, 400, 4095, 4096, 4097, 70001};
        for (size_t i = 0; i < COUNT_OF(sizes); i++)
            assert_reads(&self, 1, sizes[i], 30);
        assert_reads(&self, 1, 400, 0);
        assert_reads(&self, 1, 400, 1);
        assert_reads(&self, 1, MIB / 3 + 1, 9); /* chains end within rows */
        assert_reads(&self, 1, MIB, 2);
        assert_reads(&self, 1, 9 * MIB + 1, 1); /* beyond the device's largest message */
    }
    reader_close(&self);
}

TEST(rows_of_odd_and_large_sizes_arrive_whole)
{
    run_ranks(2, read_every_size, NULL);
}

static unsigned chains_posted(rdma_link *link, unsigned *fewest)
{
    unsigned total = 0;
    *fewest = UINT32_MAX;
    pthread_mutex_lock(&link->lock);
    for (int i = 0; i < PAIRS_PER_LINK; i++) {
        total += link->pairs[i].posted;
        *fewest = MIN(*fewest, link->pairs[i].posted);
    }
    pthread_mutex_unlock(&link->lock);
    return total;
}

static void read_in_chains(const perch_group *group, void *context)
{
    (void)context;
    reader self;
    reader_open(&self, group, MIB);
    if (group->rank == 0) {
        rdma_link *link = &self.net->links[1];
        unsigned fewest;
        const unsigned before = chains_posted(link, &fewest);
        errand job;
        errand_open(&job, &self, 1, 5, 2 * CHAINS * LONGEST_CHAIN);
        for (int64_t i = 0; i < job.read.count; i++)
            job.places[i] = 7 + i;
        assert_ok(errand_run(&job, &self));
        errand_check(&job);
        assert_int_equal(chains_posted(link, &fewest), before + 1);

        /* Twice what may be under way at once, and nobody waits for it. */
        for (int64_t i = 0; i < job.read.count; i++)
            job.places[i] = 2 * i;
        verbs_start(self.net, &job.read);
        while (chains_posted(link, &fewest) < before + 1 + 2 * CHAINS)
            usleep(1000);
        assert_ok(verbs_await(self.net, &job.read, ERR));
        errand_check(&job);
        assert_int_equal(chains_posted(link, &fewest), before + 1 + 2 * CHAINS);
        assert_true(fewest >= CHAINS_PER_PAIR);
        errand_close(&job);
    }
    reader_close(&self);
}

TEST(neighbours_merge_and_other_rows_go_in_chains_over_every_queue_pair)
{
    run_ranks(2, read_in_chains, NULL);
}

enum { RANKS = 4, THREADS = 3, READS_PER_PEER = 2 };

static void *read_from_all(void *context)
{
    reader *self = context;
    errand jobs[(RANKS - 1) * READS_PER_PEER];
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        const int32_t peer = (self->all.rank + 1 + (int32_t)i % (RANKS - 1)) % RANKS;
        errand_open(&jobs[i], self, peer, 33 + 50 * i, 60 * (int64_t)(i + 1));
    }
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        verbs_start(self->net, &jobs[i].read);
    for (size_t i = COUNT_OF(jobs); i-- > 0;) {
        assert_ok(verbs_await(self->net, &jobs[i].read, ERR));
        errand_check(&jobs[i]);
        errand_close(&jobs[i]);
    }
    return NULL;
}

static void read_with_threads(const perch_group *group, void *context)
{
    (void)context;
    reader self;
    reader_open(&self, group, 256 * KIB);
    assert_fails(verbs_reaches(self.net, group->rank, ERR), PERCH_EUNSUPPORTED, "shares");
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, read_from_all, &self), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    reader_close(&self);
}

TEST(many_threads_read_all_peers_at_once_and_await_in_any_order)
{
    run_ranks(RANKS, read_with_threads, NULL);
}

static void share_and_read(reader *self, char *data, size_t bytes, bool make_read_only)
{
    assert_true(data && data != MAP_FAILED);
    memcpy(data, contents_of(self->all.rank), bytes);
    if (make_read_only)
        assert_int_equal(mprotect(data, bytes, PROT_READ), 0);
    reader_share(self, data, bytes);
    assert_reads(self, !self->all.rank, 100, 50);
    assert_reads(self, !self->all.rank, bytes, 1);
}

static void read_each_kind(const perch_group *group, void *context)
{
    (void)context;
    enum { BYTES = 50001, READ_WRITE = PROT_READ | PROT_WRITE };
    static char array[BYTES + 1];
    reader self;
    reader_open(&self, group, 0);
    assert_int_equal(self.regions[0].bytes, 0);
    rdma_buffer *empty;
    assert_ok(rdma_buffer_open(self.net, NULL, 0, &empty, ERR));
    rdma_buffer_close(empty);

    const int fd = memfd_create("table", 0);
    assert_int_equal(ftruncate(fd, BYTES), 0);
    share_and_read(&self, mmap(NULL, BYTES, READ_WRITE, MAP_SHARED, fd, 0), BYTES, false);
    share_and_read(&self, mmap(NULL, BYTES, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), BYTES,
                   true);
    share_and_read(&self, array + 1, BYTES, false);

    region unmade;
    self.net->nic.limits.max_mr_size = 4096;
    assert_fails(verbs_expose(self.net, array, BYTES, "table y", &unmade, ERR), PERCH_EUNSUPPORTED,
                 "table y", "rxe0:1", "at most 4");
    reader_close(&self);
}

TEST(shared_read_only_unaligned_and_empty_memory_can_be_exposed)
{
    run_ranks(2, read_each_kind, NULL);
}

static void read_from_stopped(const perch_group *group, void *context)
{
    pid_t *pids = context;
    pids[group->rank] = getpid();
    reader self;
    reader_open(&self, group, MIB);
    if (group->rank == 0) {
        stop_process(pids[1]);
        assert_reads(&self, 1, 400, 500);
        assert_true(is_stopped(pids[1]));
        kill(pids[1], SIGCONT);
    }
    reader_close(&self);
}

TEST(rows_are_still_read_from_a_stopped_peer)
{
    run_ranks(2, read_from_stopped, shared_by_ranks(2 * sizeof(pid_t)));
}

static void use_in_child(reader *self, errand *job)
{
    region unmade;
    assert_fails(verbs_await(self->net, &job->read, ERR), PERCH_EFORKED, "fork");
    assert_fails(errand_run(job, self), PERCH_EFORKED, "fork");
    assert_fails(verbs_expose(self->net, job, 8, "x", &unmade, ERR), PERCH_EFORKED, "fork");
    errand_close(job);
    reader_free(self);
    _exit(0);
}

static void fork_while_reading(const perch_group *group, void *context)
{
    (void)context;
    reader self;
    reader_open(&self, group, MIB);
    errand job;
    errand_open(&job, &self, !group->rank, 400, 200);
    verbs_start(self.net, &job.read);
    const pid_t child = fork();
    if (child == 0)
        use_in_child(&self, &job);
    assert_ok(verbs_await(self.net, &job.read, ERR));
    /* If this write moved the parent to copies of the pages, the rows would land in the old ones.
     */
    memset(job.read.out, 0, job.read.count * job.read.row_bytes);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    reader_meet(&self);
    assert_ok(errand_run(&job, &self));
    errand_check(&job);
    errand_close(&job);
    reader_close(&self);
}

TEST(a_forked_child_is_refused_and_its_parent_carries_on)
{
    run_ranks(2, fork_while_reading, NULL);
}

static void remember(void *context, perch_log_level level, const char *message)
{
    (void)level;
    snprintf(context, sizeof(perch_error), "%s", message);
}

static void assert_chooses(const perch_group *group, verbs_options options, const char *logged)
{
    char log[sizeof(perch_error)] = "";
    options.observer = &(perch_observer){sizeof(perch_observer), log, remember};
    reader self;
    assert_ok(reader_connect(&self, group, PATIENT_SECONDS, &options));
    assert_ok(verbs_reaches(self.net, !group->rank, ERR));
    assert_contains(log, "rxe0:1", logged);
    reader_close(&self);
}

static void choose_addresses(const perch_group *group, void *context)
{
    (void)context;
    assert_chooses(group, (verbs_options){.nearest = {&(near_nic){"mlx5_9"}, 1}, -1},
                   "GID 1 (RoCE v2, 192.0.2.1)");
    assert_chooses(group, (verbs_options){.nic = "rxe0:1", .gid = 0}, "GID 0 (RoCE v2, fe80::");
}

TEST(the_routable_gid_is_chosen_and_logged_unless_another_is_named)
{
    run_ranks(2, choose_addresses, NULL);
}

static void connect_unlike_ports(const perch_group *group, void *context)
{
    (void)context;
    reader self;
    reader_open(&self, group, MIB);
    rdma_link spare;
    link_init(&spare, &self.net->nic, 1);
    assert_ok(link_create(&spare, ERR));
    port_address theirs = self.net->nic.address;
    theirs.is_ethernet = false;
    assert_fails(link_connect(&spare, &theirs, &spare.end, 60, ERR), PERCH_EUNSUPPORTED,
                 "InfiniBand", "Ethernet");
    theirs.is_ethernet = true;
    theirs.mtu = 1024;
    theirs.reads_served = 4;
    assert_ok(link_connect(&spare, &theirs, &spare.end, 60, ERR));

    __typeof__(ibv_query_qp) *query;
    *(void **)&query = dlsym(dlopen("libibverbs.so.1", RTLD_NOW), "ibv_query_qp");
    struct ibv_qp_attr found;
    assert_int_equal(query(spare.pairs[0].queues, &found, IBV_QP_PATH_MTU | IBV_QP_MAX_QP_RD_ATOMIC,
                           &(struct ibv_qp_init_attr){0}),
                     0);
    assert_int_equal(self.net->nic.address.mtu, 4096);
    assert_int_equal(found.path_mtu, IBV_MTU_1024);
    assert_int_equal(found.max_rd_atomic, 4);
    link_destroy(&spare);
    reader_close(&self);
}

TEST(a_connection_keeps_within_the_limits_of_the_lesser_port)
{
    run_ranks(1, connect_unlike_ports, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_of_odd_and_large_sizes_arrive_whole),
        cmocka_unit_test(neighbours_merge_and_other_rows_go_in_chains_over_every_queue_pair),
        cmocka_unit_test(many_threads_read_all_peers_at_once_and_await_in_any_order),
        cmocka_unit_test(shared_read_only_unaligned_and_empty_memory_can_be_exposed),
        cmocka_unit_test(rows_are_still_read_from_a_stopped_peer),
        cmocka_unit_test(a_forked_child_is_refused_and_its_parent_carries_on),
        cmocka_unit_test(the_routable_gid_is_chosen_and_logged_unless_another_is_named),
        cmocka_unit_test(a_connection_keeps_within_the_limits_of_the_lesser_port),
    };
    return cmocka_run_group_tests(tests, make_contents, NULL);
}
