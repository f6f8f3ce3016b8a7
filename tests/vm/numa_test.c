/* Placement and binding on a machine with two NUMA nodes of two CPUs each. It runs as root in the
 * guest that run.sh boots. */
#include "tests/support/graph.h"
#include "tests/support/policies.h"
#include "tests/vm/whereabouts.h"

#include "base/names.h"
#include "runtime/session/session.h"

#include <unistd.h>

enum { NODES = 2, BATCHES = 4 };

/* Pages are interleaved whole. The lists are too small for huge pages, and x takes eight. */
enum { ROWS = 1 << 15, EDGES = 400000, FEATURES = 128 };
#define SHARE_TOLERANCE 0.02

#define TABLE "x"
#define LISTS "edge"

static perch_runtime *open_with(const char *settings)
{
    return open_job(
        text_of("{dataset: graph, loader: {fanout: [5, 3], batch_size: 64}, %s}", settings), NULL);
}

static perch_runtime *open_under(const char *lua)
{
    return open_with(text_of("policy: %s", policy_of(lua)));
}

static void confine_to(cpu_set_t cpus)
{
    assert_int_equal(sched_setaffinity(0, sizeof cpus, &cpus), 0);
}

static size_t source_named(const perch_runtime *runtime, const char *name)
{
    const catalog *data = &runtime->data;
    size_t source = 0;
    while (source < data->count && !same_text(data->sources[source].name, name))
        source++;
    assert_true(source < data->count);
    return source;
}

/* The share of a source's bytes that the kernel has on a node. */
static double found_share(const perch_runtime *runtime, const char *name, int node)
{
    const size_t source = source_named(runtime, name);
    const store *rows = &runtime->slot.current->rows;
    uint64_t bytes = 0;
    for (const row_cache *held = rows->caches; held < rows->caches + rows->cache_count; held++) {
        if (held->source != source)
            continue;
        for (cache_array which = OFFSETS; which < CACHE_ARRAYS; which++)
            bytes += bytes_on_node(&held->arrays[which], node);
    }
    return (double)bytes / (double)source_bytes(&rows->data->sources[source]);
}

/* The share that the plan's report puts there. */
static double planned_share(const perch_runtime *runtime, const char *name, int node)
{
    char *text;
    assert_ok(perch_runtime_report(runtime, &text, ERR));
    const json_t *contents = json_at(parsed(text), text_of("plan.memories.%d.contents", node));
    double bytes = 0;
    for (size_t i = 0; i < json_array_size(contents); i++)
        if (same_text(text_in(json_array_get(contents, i), "source"), name))
            bytes += number_in(json_array_get(contents, i), "bytes");
    const row_source *source = &runtime->data.sources[source_named(runtime, name)];
    return bytes / (double)source_bytes(source);
}

static void assert_shares(const perch_runtime *runtime, const char *name, double on_first,
                          double on_second)
{
    const double expected[NODES] = {on_first, on_second};
    for (int node = 0; node < NODES; node++) {
        const double tolerance = expected[node] > 0 ? SHARE_TOLERANCE : 0;
        assert_near(planned_share(runtime, name, node), expected[node], tolerance);
        assert_near(found_share(runtime, name, node), expected[node], tolerance);
    }
}

/* Closes the runtime. */
static void assert_everything_lies(perch_runtime *runtime, double on_first, double on_second)
{
    assert_shares(runtime, TABLE, on_first, on_second);
    assert_shares(runtime, LISTS, on_first, on_second);
    perch_close(runtime);
}

TEST(discovery_finds_both_nodes_and_their_cpus)
{
    machine *host;
    assert_ok(machine_discover(NULL, &host, ERR));
    assert_int_equal(host->node_count, NODES);
    for (int node = 0; node < NODES; node++) {
        const cpu_set_t cpus = cpus_of_node(node);
        assert_int_equal(host->nodes[node].id, node);
        assert_int_equal(host->nodes[node].cpu_count, 2);
        assert_true(CPU_EQUAL(&host->nodes[node].cpus, &cpus));
        assert_in_range(host->nodes[node].free_bytes, 128 * MIB, 512 * MIB);
    }
    machine_free(host);
}

TEST(rows_lie_on_the_node_that_a_rule_names)
{
    assert_everything_lies(open_under("plan:shard(data.rows, machine.host[1])"), 1, 0);
    assert_everything_lies(open_under("plan:shard(data.rows, machine.host[2])"), 0, 1);
}

TEST(lists_and_tables_can_lie_apart)
{
    perch_runtime *runtime = open_under("plan:shard(data.graph, machine.host[1])\n"
                                        "plan:shard(data.tables.x, machine.host[2])");
    assert_shares(runtime, LISTS, 1, 0);
    assert_shares(runtime, TABLE, 0, 1);
    perch_close(runtime);
}

TEST(replicating_puts_a_whole_copy_on_each_node)
{
    assert_everything_lies(open_with("policy: numa_replicate"), 1, 1);
}

TEST(interleaving_puts_half_on_each_node)
{
    assert_everything_lies(open_with("policy: numa_interleave"), 0.5, 0.5);
}

#define HOT_AND_COLD                                                                               \
    "for _, rows in ipairs { data.tables.x, data.graph } do\n"                                     \
    "  local hot, cold = rows:ranked('degree'):split { bytes = '25%' }\n"                          \
    "  plan:replicate(hot, machine.host)\n"                                                        \
    "  plan:shard(cold, machine.host)\n"                                                           \
    "end"

TEST(each_node_has_all_hot_rows_and_half_the_cold)
{
    assert_everything_lies(open_under(HOT_AND_COLD), 0.25 + 0.75 / 2, 0.25 + 0.75 / 2);
}

TEST(a_replica_has_its_directory_on_its_own_node)
{
    perch_runtime *runtime = open_under(HOT_AND_COLD);
    const store *rows = &runtime->slot.current->rows;
    for (int node = 0; node < NODES; node++) {
        const source_view *x = store_view(rows, node, source_named(runtime, TABLE));
        const buffer *directory = &x->caches[0]->arrays[DIRECTORY];
        assert_non_null(directory->data);
        assert_int_equal(bytes_on_node(directory, node), directory->capacity);
    }
    perch_close(runtime);
}

static bool has_read(const json_t *report, int node)
{
    const char *memory_name = text_of("host%d", node);
    return json_object_get(json_at(report, "traffic.tables." TABLE), memory_name) ||
           json_object_get(json_at(report, "traffic.lists." LISTS), memory_name);
}

static const json_t *report_after_a_batch(perch_loader *loader)
{
    perch_batch *batch;
    assert_ok(perch_loader_next(loader, &batch, ERR));
    perch_batch_release(batch, NULL);
    char *text;
    assert_ok(perch_loader_report(loader, &text, ERR));
    return parsed(text);
}

/* A loader must bind this many workers to each node, and read the replicas of those nodes alone. */
static void assert_workers(const char *settings, int on_first, int on_second)
{
    perch_runtime *runtime = open_with(text_of("policy: numa_replicate, %s", settings));
    const pid_t mark = newest_thread();
    perch_loader *loader;
    assert_ok(perch_loader_open(runtime, NULL, &loader, ERR));
    const int bound[NODES] = {threads_bound_to_node(mark, 0), threads_bound_to_node(mark, 1)};
    const json_t *report = report_after_a_batch(loader);
    /* A batch goes to whichever worker is free, so one may wait long for its first. */
    for (int node = 0; node < NODES; node++)
        for (int i = 0; i < 1000 && bound[node] && !has_read(report, node); i++)
            report = report_after_a_batch(loader);
    perch_loader_close(loader);
    perch_close(runtime);

    assert_int_equal(number_in(report, "workers"), on_first + on_second);
    assert_int_equal(bound[0], on_first);
    assert_int_equal(bound[1], on_second);
    assert_int_equal(has_read(report, 0), on_first > 0);
    assert_int_equal(has_read(report, 1), on_second > 0);
}

TEST(workers_are_dealt_over_the_nodes_and_read_their_own_replicas)
{
    assert_workers("threads: 1", 1, 0);
    assert_workers("threads: 2", 1, 1);
    assert_workers("threads: 4", 2, 2);
}

TEST(a_confined_process_has_workers_only_on_its_node)
{
    confine_to(cpus_of_node(0));
    assert_workers("threads: 3", 3, 0);
    confine_to(cpus_of_node(1));
    assert_workers("threads: 3", 0, 3);
}

TEST(auto_keeps_rows_beside_a_lone_thread)
{
    assert_everything_lies(open_with("policy: auto, threads: 1"), 1, 0);
    confine_to(cpus_of_node(1));
    assert_everything_lies(open_with("policy: auto, threads: 1"), 0, 1);
}

TEST(auto_replicates_when_there_is_room)
{
    assert_everything_lies(open_with("policy: auto, threads: 2"), 1, 1);
}

TEST(auto_shards_when_only_both_nodes_together_have_room)
{
    perch_runtime *runtime = open_with("policy: auto, threads: 2, budget: {host: 32MiB}");
    for (int node = 0; node < NODES; node++) {
        const double planned = planned_share(runtime, TABLE, node);
        assert_true(planned >= 0.5 && planned < 0.9);
        /* The shard may have an odd number of huge pages, each an eighth of x. */
        assert_near(found_share(runtime, TABLE, node), planned, 1.0 / 16 + SHARE_TOLERANCE);
    }
    perch_close(runtime);
}

static void digest(const char *settings, uint64_t out[BATCHES])
{
    perch_runtime *runtime = open_with(settings);
    take_digests(runtime, (perch_loader_options){.batches = BATCHES}, out);
    perch_close(runtime);
}

TEST(random_policies_change_no_batch)
{
    uint64_t expected[BATCHES];
    digest("policy: file, isa: reference, threads: 1", expected);
    assert_true(expected[0] != expected[1]);
    for (int seed = 0; seed < 12; seed++) {
        uint64_t found[BATCHES];
        digest(text_of("policy: " RANDOM_POLICY ", policy_options: {seed: %d}", seed), found);
        if (memcmp(found, expected, sizeof found) != 0)
            print_error("with seed %d\n", seed);
        assert_memory_equal(found, expected, sizeof found);
    }
}

static double default_budget(void)
{
    return number_in(plan_of("{dataset: graph, policy: file}", NULL), "budget.host");
}

/* Not the usual place, so that running this outside the guest cannot alter a real hierarchy. */
#define CGROUPS "/cgroups"

TEST(a_cgroup_bounds_the_default_budget)
{
    const double limit = 100 * MIB;
    assert_int_equal(access(CGROUPS, W_OK), 0);
    assert_true(default_budget() > 2 * limit);
    write_text(CGROUPS "/cgroup.subtree_control", "+memory");
    write_text(CGROUPS "/limited/memory.max", text_of("%.0f", limit));
    write_text(CGROUPS "/limited/cgroup.procs", text_of("%d", getpid()));
    const double budget = default_budget();
    write_text(CGROUPS "/cgroup.procs", text_of("%d", getpid()));
    assert_in_range(budget, limit / 2, limit * (1 - HOST_ROOM_FOR_MODEL));
}

static cpu_set_t every_cpu;

static int end_confinement(void **state)
{
    (void)state;
    return sched_setaffinity(0, sizeof every_cpu, &every_cpu);
}

static int prepare(void **state)
{
    if (sched_getaffinity(0, sizeof every_cpu, &every_cpu) != 0 || enter_scratch_folder(state) != 0)
        return -1;
    generate_graph("graph", ROWS, EDGES, FEATURES);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(discovery_finds_both_nodes_and_their_cpus),
        cmocka_unit_test(rows_lie_on_the_node_that_a_rule_names),
        cmocka_unit_test(lists_and_tables_can_lie_apart),
        cmocka_unit_test(replicating_puts_a_whole_copy_on_each_node),
        cmocka_unit_test(interleaving_puts_half_on_each_node),
        cmocka_unit_test(each_node_has_all_hot_rows_and_half_the_cold),
        cmocka_unit_test(a_replica_has_its_directory_on_its_own_node),
        cmocka_unit_test(workers_are_dealt_over_the_nodes_and_read_their_own_replicas),
        cmocka_unit_test_teardown(a_confined_process_has_workers_only_on_its_node, end_confinement),
        cmocka_unit_test_teardown(auto_keeps_rows_beside_a_lone_thread, end_confinement),
        cmocka_unit_test(auto_replicates_when_there_is_room),
        cmocka_unit_test(auto_shards_when_only_both_nodes_together_have_room),
        cmocka_unit_test(random_policies_change_no_batch),
        cmocka_unit_test(a_cgroup_bounds_the_default_budget),
    };
    return cmocka_run_group_tests(tests, prepare, leave_scratch_folder);
}
