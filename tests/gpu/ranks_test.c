/* Ranks that each feed a GPU, share a clique's shards, and read other hosts' rows. */
#include "tests/cluster/rig.h"
#include "tests/gpu/standin_setup.h"
#include "tests/support/kinds.h"
#include "tests/support/policies.h"

#include <stdio.h>

enum { NODES = 1200, WIDTH = 24, BATCHES = 4 };

static test_graph graph;
static int host_number;

/* One machine stands for several hosts by having several names. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int __wrap_gethostname(char *name, size_t room);
int __wrap_gethostname(char *name, size_t room)
{
    return snprintf(name, room, "host%d", host_number) < 0;
}

/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static int make_parts(void **state)
{
    const int status = enter_scratch_folder(state);
    graph = random_graph(3, NODES, 9000, WIDTH);
    scatter(open_folder(import_graph(&graph, "whole")), 4, "parts");
    scatter(wrap_ratings(), 4, "ratings");
    return status;
}

typedef struct trial {
    const char *dataset;
    const char *loader;
    const char *placed;
    int32_t ranks;
    int32_t ranks_per_host;
    bool sees_one_gpu;
    void (*inspect)(const perch_group *group, perch_runtime *runtime, const json_t *loaded);
    uint64_t digests[BATCHES];
} trial;

static const char *job_of_trial(const trial *run, const char *more)
{
    return text_of("{dataset: %s, threads: 2, loader: {batch_size: 24, %s}, %s}", run->dataset,
                   run->loader, more);
}

static void feed_a_gpu(const perch_group *group, void *context)
{
    const trial *run = context;
    const int32_t local_rank = group->rank % run->ranks_per_host;
    host_number = group->rank / run->ranks_per_host;
    model_gpus(2, NULL);
    set_or_unset("CUDA_VISIBLE_DEVICES", run->sees_one_gpu ? text_of("%d", local_rank) : NULL);
    perch_runtime *runtime =
        open_on(group, job_of_trial(run, text_of("device: cuda, %s", run->placed)), NULL);
    assert_int_equal(perch_runtime_device_at(runtime, 0)->kind, PERCH_CUDA);
    assert_int_equal(perch_runtime_device_at(runtime, 0)->index,
                     run->sees_one_gpu ? 0 : local_rank % 2);
    assert_null(perch_runtime_device_at(runtime, 1));

    const perch_loader_options options = {sizeof options, .batches = BATCHES / group->ranks};
    perch_loader *loader;
    assert_ok(perch_loader_open(runtime, &options, &loader, ERR));
    for (int32_t number = group->rank; number < BATCHES; number += group->ranks) {
        perch_batch *batch;
        assert_ok(perch_loader_next(loader, &batch, ERR));
        const uint64_t digest = digest_of(batch);
        if (digest != run->digests[number])
            print_error("batch %d of %s\n", number, job_of_trial(run, run->placed));
        assert_int_equal(digest, run->digests[number]);
        perch_batch_release(batch, NULL);
    }
    if (run->inspect)
        run->inspect(group, runtime, report_of_loader(loader));
    perch_loader_close(loader);
    perch_close(runtime);
    assert_nothing_alive();
}

static void assert_as_on_one_cpu(trial run)
{
    perch_runtime *alone =
        open_job(job_of_trial(&run, "device: cpu, isa: reference, policy: host"), NULL);
    take_digests(alone, (perch_loader_options){.batches = BATCHES}, run.digests);
    perch_close(alone);
    run_ranks(run.ranks, feed_a_gpu, &run);
}

static void assert_half_is_the_peer_s(const perch_group *group, perch_runtime *runtime,
                                      const json_t *loaded)
{
    (void)runtime;
    assert_near(number_in(loaded, "share.gpu"), 0.5, 0.15);
    assert_near(number_in(loaded, "share.peer") + number_in(loaded, "share.gpu"), 1, 1e-9);
    assert_true(bytes_from(loaded, "lists", text_of("gpu%d", !group->rank)) > 0);
    assert_true(standin_take_inventory().imports > 0);
}

TEST(two_processes_share_a_clique_s_shards)
{
    for (int i = 0; i < 2; i++)
        assert_as_on_one_cpu((trial){i ? "parts" : "whole", "fanout: [4, 3], tables: [x]",
                                     placing("gpu", 100, "sharded", "pinned"), 2, 2, false,
                                     assert_half_is_the_peer_s});
}

static void assert_all_is_its_own(const perch_group *group, perch_runtime *runtime,
                                  const json_t *loaded)
{
    (void)runtime;
    assert_near(number_in(loaded, "share.gpu"), 1, 0);
    assert_true(bytes_from(loaded, "tables", text_of("gpu%d", group->rank)) > 0);
    assert_int_equal(standin_take_inventory().imports, 0);
}

TEST(processes_that_each_see_one_gpu_are_told_apart_and_assume_no_peer_access)
{
    assert_as_on_one_cpu((trial){"parts", "fanout: [4, 3], tables: [x]",
                                 placing("gpu", 100, "sharded", "pinned"), 2, 2, true,
                                 assert_all_is_its_own});
}

static void gather_from_every_tier(const perch_group *group, perch_runtime *runtime,
                                   const json_t *loaded)
{
    consumer *trainer = consumer_open(group->rank % 2);
    int64_t ids[NODES];
    for (int64_t i = 0; i < NODES; i++)
        ids[i] = i;
    const size_t bytes = sizeof(float) * NODES * WIDTH;
    buffer on_gpu = consumer_buffer(trainer, sizeof ids);
    buffer rows = consumer_buffer(trainer, bytes);
    const perch_array wanted = ids_on(trainer, &on_gpu, ids, NODES);
    assert_ok(
        perch_gather_on_gpu(runtime, "x", &wanted, rows.data, bytes, trainer->queue.stream, ERR));
    assert_memory_equal(consumer_read(trainer, rows.data, bytes), graph.x, bytes);
    buffer_free(&on_gpu);
    buffer_free(&rows);
    consumer_close(trainer);

    const char *const tiers[] = {"share.gpu", "share.peer", "share.host", "share.remote"};
    for (size_t i = 0; i < COUNT_OF(tiers); i++)
        assert_true(number_in(loaded, tiers[i]) > 0.03);
    const double shares[] = {0.125, 0.125, 0.25, 0.5};
    for (size_t i = 0; i < COUNT_OF(tiers); i++)
        assert_near(number_in(report_of(runtime), tiers[i]), shares[i], 0.04);
}

TEST(one_gather_mixes_gpu_peer_pinned_and_remote_rows)
{
    const char *policy =
        policy_of("local hot, rest = data.tables.x:owned():ranked('random'):split('50%')\n"
                  "plan:shard(hot, machine.cliques[1].gpus)\n"
                  "plan:shard(rest, machine.pinned)");
    assert_as_on_one_cpu((trial){"parts", "fanout: [4, 3], tables: [x]",
                                 text_of("policy: %s", policy), 4, 2, false,
                                 gather_from_every_tier});
}

TEST(built_in_policies_give_the_same_batches_of_every_kind)
{
    const char *const policies[] = {"auto", "partition_cache", "p2p_clique_replicate",
                                    "device_replicate"};
    const int32_t layouts[][2] = {{4, 2}, {2, 2}, {2, 1}};
    for (size_t i = 0; typed_kinds[i]; i++)
        assert_as_on_one_cpu((trial){
            "ratings", typed_kinds[i],
            text_of("policy: %s, policy_options: {cache: 30%%}", policies[i % COUNT_OF(policies)]),
            layouts[i % COUNT_OF(layouts)][0], layouts[i % COUNT_OF(layouts)][1]});
}

TEST(more_ranks_than_gpus_take_them_in_turn)
{
    assert_as_on_one_cpu((trial){"parts", "fanout: [4, 3]", "policy: auto", 4, 4});
    assert_as_on_one_cpu(
        (trial){"whole", "fanout: [4, 3]", placing("gpu", 50, "sharded", "pinned"), 4, 4});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_processes_share_a_clique_s_shards),
        cmocka_unit_test(processes_that_each_see_one_gpu_are_told_apart_and_assume_no_peer_access),
        cmocka_unit_test(one_gather_mixes_gpu_peer_pinned_and_remote_rows),
        cmocka_unit_test(built_in_policies_give_the_same_batches_of_every_kind),
        cmocka_unit_test(more_ranks_than_gpus_take_them_in_turn),
    };
    return cmocka_run_group_tests(tests, make_parts, leave_scratch_folder);
}
