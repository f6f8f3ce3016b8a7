#include "tests/support/contest.h"

#include "base/file.h"
#include "tests/support/command.h"

TEST(when_everything_fits_no_hotness_is_estimated)
{
    remove_tree(".cache"); /* other tests leave estimates there */
    perch_close(open_job("dataset: graph", NULL));
    assert_string_equal(run_shell("ls .cache/perch | grep -vx checked").out, "");
    const json_t *report = plan_of("dataset: graph", MACHINE("dgx-a100"));
    assert_near(number_in(report, "predicted.share.gpu"), 1, 0);
    assert_contains(text_in(report, "reasons.0"), "no hotness");
}

TEST(on_two_cliques_with_a_tight_budget_it_beats_every_other_policy)
{
    assert_true(lead_of_auto(MACHINE("dgx1-v100"), "{gpu: 3.5MB}") > 1.05);
    assert_true(lead_of_auto(MACHINE("pcie-4gpu-pairs"), "{gpu: 5MB}") > 1.0);
}

TEST(it_is_no_worse_where_the_host_is_short_too)
{
    assert_true(lead_of_auto(MACHINE("workstation"), "{gpu: 3MB, host: 8MB}") >= 0.98);
    assert_true(lead_of_auto(write_text("cpus.yaml", "{numa: 2, cpus: 8}"), "{host: 12MB}") >=
                0.98);
}

TEST(it_uses_the_room_of_unequal_memories)
{
    const char *gpus = "{gpus: [{memory: 16MB}, {memory: 3MB}], links: []}";
    const char *nodes = "{numa: [{cpus: 2, memory: 24MB}, {cpus: 2, memory: 6MB}]}";
    assert_true(lead_of_auto(write_text("gpus.yaml", gpus), "{}") >= 0.98);
    assert_true(lead_of_auto(write_text("nodes.yaml", nodes), "{}") >= 0.98);
}

TEST(a_budget_too_small_for_ranking_plans_and_runs_unranked)
{
    const char *job = "{dataset: graph, threads: 1, loader: {batch_size: 4, fanout: [3]}, budget: "
                      "{host: 1200kB}}";
    assert_contains(text_in(plan_of(job, NULL), "reasons.0"), "too small even to rank");
    uint64_t digest;
    perch_runtime *runtime = open_job(job, NULL);
    take_digests(runtime, (perch_loader_options){.batches = 1}, &digest);
    perch_close(runtime);
}

TEST(an_attempt_that_runs_out_of_budget_leaves_no_rule_behind)
{
    const char *policy =
        write_text("attempt.lua", "return function(plan, machine, data)\n"
                                  "  local free = plan:free(machine.host)\n"
                                  "  assert(plan:attempt(function()\n"
                                  "    plan:replicate(data.tables.x:split(9), machine.host)\n"
                                  "    assert(plan:free(machine.host) < free)\n"
                                  "    plan:fitting(data.rows:ranked('blend'), machine.host)\n"
                                  "  end) == false)\n"
                                  "  assert(plan:free(machine.host) == free)\n"
                                  "end\n");
    assert_ok(try_open(text_of("{dataset: graph, threads: 1, loader: {batch_size: 4, fanout: [3]}, "
                               "budget: {host: 1200kB}, policy: %s}",
                               policy)));
}

TEST(host_rows_go_to_the_nodes_that_read_them)
{
    const json_t *report =
        plan_of("{dataset: graph, policy_options: {cache: 10%}}",
                write_text("lopsided.yaml", "{numa: 2, gpus: {count: 2, numa: 1}}"));
    assert_true(number_in(entry_named(json_at(report, "memories"), "name", "pinned1"), "rows") >
                8e6);
    assert_near(number_in(entry_named(json_at(report, "memories"), "name", "host0"), "rows"), 0, 0);
    assert_int_equal(json_array_size(json_at(report, "memories")), 2 + 2 + 1 + 1);
}

TEST(the_pipeline_follows_the_costs_and_every_choice_has_a_reason)
{
    const char *job = "{dataset: graph, policy_options: {cache: 10%}}";
    const json_t *usual = plan_of(job, MACHINE("dgx1-v100"));
    const json_t *feeble =
        plan_of(job, write_text("feeble.yaml", "{cpus: 8, gpus: 1, rates: {gpu_edges: 1e6}}"));
    assert_string_equal(text_in(usual, "pipeline.sample_on"), "gpu");
    assert_string_equal(text_in(feeble, "pipeline.sample_on"), "cpu");
    char *reasons;
    assert_ok(json_finish(json_pack("[O]", json_at(usual, "reasons")), &reasons, ERR));
    assert_contains(reasons, "ranked by 'blend'", "of the lists", "cross no link",
                    "within each clique", "Sampling runs on the GPUs", "Prefetch is 2");
    perch_free(reasons);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(when_everything_fits_no_hotness_is_estimated),
        cmocka_unit_test(on_two_cliques_with_a_tight_budget_it_beats_every_other_policy),
        cmocka_unit_test(it_is_no_worse_where_the_host_is_short_too),
        cmocka_unit_test(it_uses_the_room_of_unequal_memories),
        cmocka_unit_test(a_budget_too_small_for_ranking_plans_and_runs_unranked),
        cmocka_unit_test(an_attempt_that_runs_out_of_budget_leaves_no_rule_behind),
        cmocka_unit_test(host_rows_go_to_the_nodes_that_read_them),
        cmocka_unit_test(the_pipeline_follows_the_costs_and_every_choice_has_a_reason),
    };
    return run_tests_after(prepare_contest, tests);
}
