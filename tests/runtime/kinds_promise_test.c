/* Placement changes speed, never results, for every kind of sampling. */
#include "tests/support/kinds.h"
#include "tests/support/policies.h"

enum { BATCHES = 3, SEEDS_ON_DISK = 11 };

static void digest(const char *loader, bool typed, const char *settings, uint64_t *out)
{
    perch_runtime *runtime = open_job(
        text_of("{dataset: follows, seed: 5, loader: {batch_size: 100, %s}, %s}", loader, settings),
        typed ? wrap_ratings() : NULL);
    take_digests(runtime, (perch_loader_options){.batches = BATCHES}, out);
    perch_close(runtime);
}

static void assert_always_same(const char *loader, bool typed, size_t seed)
{
    const char *const settings[] = {
        "threads: 8, isa: baseline, policy: file",
        "threads: 2, policy: auto, policy_options: {cache: 20%}",
        text_of("threads: 1, policy: %s",
                policy_of("plan:shard(data.rows:ranked('degree'):split('40%'), machine.host) "
                          "plan:pipeline { files = 'read' }")),
        text_of("policy: %s, policy_options: {seed: %zu}", RANDOM_POLICY, seed),
    };
    uint64_t expected[BATCHES];
    uint64_t found[BATCHES];
    digest(loader, typed, "isa: reference, threads: 1, policy: host", expected);
    assert_true(expected[0] != expected[1]);
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        digest(loader, typed, settings[i], found);
        if (memcmp(found, expected, sizeof found) != 0)
            print_error("%s with %s\n", loader, settings[i]);
        assert_memory_equal(found, expected, sizeof found);
    }
}

TEST(on_a_typed_graph_in_memory)
{
    for (size_t i = 0; typed_kinds[i]; i++)
        assert_always_same(typed_kinds[i], true, i);
}

TEST(on_a_graph_on_disk)
{
    for (size_t i = 0; plain_kinds[i]; i++)
        assert_always_same(plain_kinds[i], false, SEEDS_ON_DISK + i);
}

TEST(a_policy_places_each_edge_type_and_its_tables_by_their_reads)
{
    const char *policy = policy_of(
        "assert(data.edges.rates:tables():count() == 2400 and not data.nodes.rates)\n"
        "plan:shard(data.edges.rates:tables():ranked('blend'):split('25%'), machine.host)\n"
        "plan:shard(data.edges.follows:lists(), machine.host)");
    const json_t *report;
    perch_dataset *dataset = wrap_ratings();
    assert_ok(try_plan(text_of("{policy: %s, loader: {roots: item/all, batch_size: 8, fanout: [4], "
                               "tables: [rates/edge_attr]}}",
                               policy),
                       (perch_plan_options){.dataset = dataset, .replay = 150}, &report));
    perch_dataset_close(dataset);
    assert_string_equal(text_in(report, "rules.0.contents.0.source"), "rates/edge_attr");
    assert_string_equal(text_in(report, "rules.1.contents.0.source"), "follows");
    assert_true(number_in(report, "replayed.rules.0.share") > 0.4);
    assert_near(number_in(report, "predicted.rules.0.share"),
                number_in(report, "replayed.rules.0.share"), 0.03);
}

TEST(a_profile_keeps_its_kind_of_sampling)
{
    char *text;
    perch_job *job = job_of(text_of("{dataset: follows, loader: {%s}}", plain_kinds[2]));
    assert_ok(perch_profile(job,
                            &(perch_profile_options){sizeof(perch_profile_options), "profile.yaml"},
                            NULL, &text, ERR));
    perch_free(text);
    perch_job_free(job);
    assert_true(number_in(plan_of("{dataset: profile.yaml, loader: {links: all}}", NULL),
                          "predicted.edges_per_batch") > 0);
    assert_fails(try_plan("{dataset: profile.yaml, loader: {time_strategy: uniform}}",
                          (perch_plan_options){0}, &(const json_t *){NULL}),
                 PERCH_EINVAL, "loader.time_strategy");
}

static void prepare(void)
{
    import_follows("follows");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(on_a_typed_graph_in_memory),
        cmocka_unit_test(on_a_graph_on_disk),
        cmocka_unit_test(a_policy_places_each_edge_type_and_its_tables_by_their_reads),
        cmocka_unit_test(a_profile_keeps_its_kind_of_sampling),
    };
    return run_tests_after(prepare, tests);
}
