/* What a graph takes and sends, against its forecast and its budget. */
#include "tests/cluster/rig.h"
#include "tests/fullgraph/trial.h"

#include "runtime/session/session.h"

enum { RANKS = 3, NODES = 2000, WIDTH = 64 };

static edge_list edges;

static int make_parts(void **state)
{
    const int status = enter_scratch_folder(state);
    const test_graph graph = random_graph(5, NODES, 12000, 1);
    edges = (edge_list){{"edge", "node", "node"},
                        {NODES, NODES},
                        graph.edges,
                        {graph.index, graph.index + graph.edges}};
    scatter(open_folder(import_graph(&graph, "whole")), RANKS, "parts");
    return status;
}

static perch_graph_cost forecast(perch_runtime *runtime, perch_graph_options options,
                                 question asked)
{
    const perch_aggregation how = trial_aggregation(&(trial){.asked = asked});
    perch_graph_cost cost = {sizeof cost};
    options.size = sizeof options;
    assert_ok(perch_graph_forecast(perch_runtime_dataset(runtime), &options,
                                   perch_runtime_ranks(runtime), &how, &cost, ERR));
    return cost;
}

static uint64_t total_of(perch_graph_cost cost)
{
    return cost.graph_bytes + cost.tape_bytes + cost.work_bytes;
}

static int64_t over_ranks(perch_runtime *runtime, int64_t value, perch_combine how)
{
    assert_ok(perch_all_reduce(runtime, &value, 1, PERCH_I64, how, ERR));
    return value;
}

/* By all the ranks, with the requests. A reply is counted before its rows can arrive. */
static double bytes_sent(perch_runtime *runtime)
{
    over_ranks(runtime, 0, PERCH_COMBINE_SUM);
    const int64_t own = (int64_t)number_in(report_of(runtime), "cluster.bytes_sent");
    return (double)over_ranks(runtime, own, PERCH_COMBINE_SUM);
}

static int64_t charged(const perch_runtime *runtime)
{
    return (int64_t)runtime->budget.used;
}

typedef struct measures {
    perch_graph_cost forecast;
    double forward_bytes; /* these two are the ranks' means */
    double backward_bytes;
    double most_bytes;
    double mean_remote_rows;
    double most_remote_rows;
} measures;

/* It runs within a budget of the forecast. That leaves out the rounding of arrays to pages. */
static measures measure(perch_runtime *runtime, perch_graph_options options, question asked)
{
    const double ranks = perch_runtime_ranks(runtime);
    const int64_t at_rest = charged(runtime);
    measures found = {forecast(runtime, options, asked)};
    runtime->budget.limit = at_rest + total_of(found.forecast) + 12 * buffer_footprint(1);
    perch_graph *graph = open_graph(runtime, options);
    trial run = trial_begin(graph, asked);
    const double before = bytes_sent(runtime);
    assert_ok(trial_forward(&run));
    const double between = bytes_sent(runtime);
    assert_ok(trial_backward(&run));
    found.forward_bytes = (between - before) / ranks;
    found.backward_bytes = (bytes_sent(runtime) - between) / ranks;
    found.most_bytes = (double)over_ranks(runtime, charged(runtime) - at_rest, PERCH_COMBINE_MAX);
    const int64_t remote = reported(graph, "remote_rows");
    found.mean_remote_rows = (double)over_ranks(runtime, remote, PERCH_COMBINE_SUM) / ranks;
    found.most_remote_rows = (double)over_ranks(runtime, remote, PERCH_COMBINE_MAX);
    assert_int_equal(over_ranks(runtime, run.nodes[SOURCE].shape[0], PERCH_COMBINE_MAX),
                     found.forecast.sources);
    trial_end(&run);
    perch_graph_close(graph);
    assert_int_equal(charged(runtime), at_rest);
    return found;
}

static void assert_forecast_is_close(const measures *found)
{
    assert_true(found->most_bytes >= 0.75 * (double)total_of(found->forecast));
}

static const question *questions(void)
{
    static const question all[] = {{&edges, PERCH_MEAN, WIDTH},
                                   {&edges, PERCH_NORMALISED, WIDTH, 3},
                                   {&edges, PERCH_MAX, WIDTH},
                                   {&edges, PERCH_ATTENTION, WIDTH, 2, 4},
                                   {0}};
    return all;
}

static void cost_by_nodes(perch_runtime *runtime, question asked, int32_t prefetch, bool is_exact)
{
    const perch_graph_options options = {.division = PERCH_BY_NODES, .prefetch = prefetch};
    const measures found = measure(runtime, options, asked);
    const double per_row = (double)(MAX(asked.hops, 1) * (asked.width + asked.heads)) * 4;
    const double backward_trips = asked.heads ? 2 : 1;
    const double mean = found.mean_remote_rows * per_row;
    assert_near(found.forward_bytes / mean, 1.01, 0.01);
    assert_near(found.backward_bytes / mean / backward_trips, 1.01, 0.01);

    const double most = found.most_remote_rows * per_row;
    assert_true((double)found.forecast.forward_bytes >= most);
    assert_near((double)found.forecast.backward_bytes,
                backward_trips * (double)found.forecast.forward_bytes, 0);
    if (is_exact) {
        assert_near((double)found.forecast.forward_bytes, most, 0);
        assert_forecast_is_close(&found);
    }
}

static void cost_by_columns(perch_runtime *runtime, question asked, uint64_t chunk_bytes)
{
    const perch_graph_options options = {.division = PERCH_BY_COLUMNS, .chunk_bytes = chunk_bytes};
    const measures found = measure(runtime, options, asked);
    assert_near(found.forward_bytes / (double)found.forecast.forward_bytes, 1, 0.03);
    assert_near(found.backward_bytes / (double)found.forecast.backward_bytes, 1, 0.03);
    assert_true(!chunk_bytes || found.forecast.work_bytes <= chunk_bytes);
    assert_forecast_is_close(&found);
}

static void cost_on_ranks(const perch_group *group, void *context)
{
    (void)context;
    perch_runtime *runtime = open_on(group, "{dataset: parts, threads: 1}", NULL);
    for (const question *asked = questions(); asked->edges; asked++) {
        cost_by_nodes(runtime, *asked, asked->hops > 0, group->ranks == RANKS);
        cost_by_columns(runtime, *asked, asked->hops ? 600000 : 0);
    }
    perch_close(runtime);
}

TEST(ranks_send_and_take_what_is_forecast_and_only_attention_fetches_rows_again)
{
    run_ranks(RANKS, cost_on_ranks, NULL);
    run_ranks(RANKS - 1, cost_on_ranks, NULL);
}

TEST(so_does_one_process)
{
    perch_runtime *runtime = open_job("dataset: whole", NULL);
    for (const question *asked = questions(); asked->edges; asked++) {
        const measures found = measure(runtime, (perch_graph_options){0}, *asked);
        assert_forecast_is_close(&found);
        assert_int_equal(found.forecast.forward_bytes + found.forecast.backward_bytes, 0);
    }
    perch_close(runtime);
}

TEST(the_least_room_that_is_forecast_will_do_and_less_is_refused)
{
    perch_runtime *runtime = open_job("dataset: whole", NULL);
    const question asked = {&edges, PERCH_ATTENTION, 8, 2, 2};
    perch_graph_options options = {.division = PERCH_BY_COLUMNS};
    const uint64_t least = forecast(runtime, options, asked).least_work_bytes;
    for (uint64_t short_by = 0; short_by < 2; short_by++) {
        options.chunk_bytes = least - short_by;
        perch_graph *graph = open_graph(runtime, options);
        trial run = trial_begin(graph, asked);
        assert_ok(trial_forward(&run));
        if (short_by)
            assert_fails(trial_backward(&run), PERCH_EBUDGET, "one column at a time needs");
        else
            assert_ok(trial_backward(&run));
        trial_end(&run);
        perch_graph_close(graph);
    }
    perch_close(runtime);
}

/* Whatever the budget, a graph is refused or works, and gives back all that it took. */
TEST(chunks_fit_what_the_budget_has_left)
{
    perch_runtime *runtime = open_job("dataset: whole", NULL);
    const perch_graph_options options = {sizeof options, PERCH_BY_COLUMNS};
    const int64_t at_rest = charged(runtime);
    int worked = 0;
    for (uint64_t room = 0; room < 400000; room += 8192) {
        runtime->budget.limit = (uint64_t)at_rest + room;
        perch_graph *graph = NULL;
        perch_status status = perch_graph_open(runtime, &options, &graph, ERR);
        if (status == PERCH_OK) {
            trial run = trial_begin(graph, (question){&edges, PERCH_SUM, 16});
            status = trial_forward(&run);
            status = status == PERCH_OK ? trial_backward(&run) : status;
            trial_end(&run);
        }
        assert_true(status == PERCH_OK || (status == PERCH_EBUDGET && worked == 0));
        worked += status == PERCH_OK;
        perch_graph_close(graph);
        assert_int_equal(charged(runtime), at_rest);
    }
    assert_true(worked > 10);
    perch_close(runtime);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            ranks_send_and_take_what_is_forecast_and_only_attention_fetches_rows_again),
        cmocka_unit_test(so_does_one_process),
        cmocka_unit_test(the_least_room_that_is_forecast_will_do_and_less_is_refused),
        cmocka_unit_test(chunks_fit_what_the_budget_has_left),
    };
    return cmocka_run_group_tests(tests, make_parts, leave_scratch_folder);
}
