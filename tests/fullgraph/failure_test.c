/* Bad arguments, and ranks that die or differ. Each must be named, and nothing may hang. */
#include "runtime/session/session.h"
#include "tests/cluster/rig.h"
#include "tests/fullgraph/trial.h"

#include <math.h>
#include <signal.h>
#include <unistd.h>

enum { VICTIM = 2 };

static market edges;

static int make_edges(void **state)
{
    edges = random_market(120, 31, 700);
    return enter_scratch_folder(state);
}

static perch_runtime *open_market(const perch_group *group)
{
    return open_on(group, "{" MARKET_LOADER ", threads: 1, cluster: {timeout: 20s}}",
                   wrap_market(&edges));
}

static perch_status try_graph(perch_runtime *runtime, perch_graph_options options)
{
    perch_graph *graph = NULL;
    options.size = sizeof options;
    const perch_status status = perch_graph_open(runtime, &options, &graph, ERR);
    assert_true((status == PERCH_OK) == (graph != NULL));
    perch_graph_close(graph);
    return status;
}

#define OPTIONS(...) ((perch_graph_options){__VA_ARGS__})

TEST(bad_options_are_refused)
{
    perch_runtime *runtime = open_market(NULL);
    assert_fails(try_graph(runtime, OPTIONS(.division = 3)), PERCH_EINVAL, "division");
    assert_fails(try_graph(runtime, OPTIONS(.prefetch = 1)), PERCH_EINVAL, "by nodes");
    assert_fails(try_graph(runtime, OPTIONS(.division = PERCH_BY_NODES, .prefetch = -1)),
                 PERCH_EINVAL, "prefetch");
    assert_fails(try_graph(runtime, OPTIONS(.chunk_bytes = 1)), PERCH_EINVAL, "chunk_bytes");
    assert_fails(try_graph(runtime, OPTIONS(.weight = "mass")), PERCH_EINVAL, "no table 'mass'");
    assert_fails(try_graph(runtime, OPTIONS(.device = &(perch_device){PERCH_CUDA})), PERCH_EINVAL,
                 "cuda:0");
    assert_fails(perch_graph_open(runtime, NULL, NULL, ERR), PERCH_EINVAL, "out");

    perch_graph *graph;
    float row[2];
    assert_ok(perch_graph_open(runtime, NULL, &graph, ERR));
    assert_fails(perch_graph_nodes(graph, "shop", &(perch_array){0}, ERR), PERCH_EINVAL, "shop");
    assert_fails(perch_graph_read(graph, "user/z", row, sizeof row, ERR), PERCH_EINVAL, "z");
    assert_fails(perch_graph_read(graph, "user/x", row, sizeof row, ERR), PERCH_EINVAL,
                 "960 bytes");
    perch_graph_close(graph);
    perch_close(runtime);
}

#define assert_refused(change, ...)                                                                \
    do {                                                                                           \
        perch_aggregation how = trial_aggregation(&run);                                           \
        (change);                                                                                  \
        assert_fails(perch_graph_forward(graph, &how, run.of[OUT], &run.tape, ERR), PERCH_EINVAL,  \
                     __VA_ARGS__);                                                                 \
    } while (0)

TEST(bad_calls_are_refused_and_write_nothing)
{
    perch_runtime *runtime = open_market(NULL);
    perch_graph *graph = open_graph(runtime, OPTIONS(0));
    trial run = trial_begin(graph, (question){&edges.buys, PERCH_ATTENTION, 6, 1, 2});
    assert_refused(how.edge_type = NULL, "follows");
    assert_refused(how.edge_type = "sells", "sells");
    assert_refused(how.reduce = 6, "no reduction 6");
    assert_refused(how.reduce = PERCH_SUM, "PERCH_ATTENTION only");
    assert_refused(how.reduce = PERCH_NORMALISED, "within one node type", "buys");
    assert_refused(how.hops = 2, "several hops");
    assert_refused(how.hops = -1, "hops");
    assert_refused(how.rows.shape[0]--, "rows must be f32 [120, 6]", "[119, 6]");
    assert_refused(how.rows.dtype = PERCH_F64, "is f64");
    assert_refused(how.rows.data = NULL, "rows has no data");
    assert_refused(how.source_scores.shape[1] = 4, "6 columns", "4 heads");
    assert_refused(how.destination_scores = how.source_scores, "destination_scores", "[31, 2]");
    assert_refused(how.dropout = 1, "dropout");
    assert_refused(how.slope = NAN, "slope");
    assert_refused(how.stream = &how, "a stream");
    for (size_t i = 0; i < trial_bytes(&run, OUT) / sizeof(float); i++)
        assert_true(isnan(run.of[OUT][i]));
    trial_end(&run);

    run = trial_begin(graph, (question){&edges.buys, PERCH_WEIGHTED, 6});
    assert_fails(trial_forward(&run), PERCH_EINVAL, "weights");
    trial_end(&run);
    perch_graph_close(graph);
    perch_close(runtime);
}

TEST(backward_needs_its_own_tape_and_all_of_its_arrays)
{
    perch_runtime *runtime = open_market(NULL);
    perch_graph *graph = open_graph(runtime, OPTIONS(0));
    perch_graph *other = open_graph(runtime, OPTIONS(0));
    trial run = trial_begin(graph, (question){&edges.follows, PERCH_ATTENTION, 6, 1, 2});
    assert_fails(trial_backward(&run), PERCH_EINVAL, "tape");
    assert_ok(trial_forward(&run));
    trial changed = run;
    changed.graph = other;
    assert_fails(trial_backward(&changed), PERCH_EINVAL, "tape");
    changed = run;
    changed.asked.hops = 2;
    assert_fails(trial_backward(&changed), PERCH_EINVAL, "tape");
    changed = run;
    changed.of[OF_SOURCE_SCORES] = NULL;
    assert_fails(trial_backward(&changed), PERCH_EINVAL, "both scores");
    assert_ok(trial_backward(&run));
    trial_check(&run);
    perch_graph_close(other);
    perch_graph_close(graph);
    perch_close(runtime);
    trial_end(&run); /* a tape may outlive both */
}

TEST(a_bad_block_is_refused_and_leaves_no_edges)
{
    perch_runtime *runtime = open_market(NULL);
    perch_graph *whole = open_graph(runtime, OPTIONS(0));
    perch_graph *graph = NULL;
    const perch_block good = {sizeof good, 3, 2, 2, IDS(0, 2), IDS(1, 1)};
    perch_block bad = good;
    bad.source_count = 2;
    assert_fails(perch_graph_of_block(runtime, &bad, &graph, ERR), PERCH_ERANGE, "edge 1");
    assert_null(graph);
    assert_ok(perch_graph_of_block(runtime, &good, &graph, ERR));
    assert_int_equal(reported(graph, "edges"), 2);
    assert_fails(perch_graph_nodes(graph, "user", &(perch_array){0}, ERR), PERCH_EINVAL, "block");
    bad.edge_count = -1;
    assert_fails(perch_graph_of_block(runtime, &bad, &graph, ERR), PERCH_EINVAL, "negative");
    assert_int_equal(reported(graph, "edges"), 0);
    assert_fails(perch_graph_of_block(runtime, &good, &whole, ERR), PERCH_EINVAL, "used again");
    perch_graph_close(graph);
    perch_graph_close(whole);
    perch_close(runtime);
}

static void open_differently(const perch_group *group, void *context)
{
    (void)context;
    const bool is_odd = group->rank == VICTIM;
    perch_runtime *runtime = open_market(group);
    assert_fails(
        try_graph(runtime, OPTIONS(.division = is_odd ? PERCH_BY_NODES : PERCH_BY_COLUMNS)),
        PERCH_EINVAL, "the ranks differ");
    assert_fails(try_graph(runtime, OPTIONS(.division = PERCH_BY_NODES, .self_loops = is_odd)),
                 PERCH_EINVAL, "the ranks differ");
    assert_fails(try_graph(runtime, OPTIONS(.division = PERCH_BY_NODES,
                                            .weight = is_odd ? "mass" : "weight")),
                 PERCH_EINVAL, "'mass'");

    perch_graph *graph = open_graph(runtime, OPTIONS(.division = PERCH_BY_NODES));
    trial run = trial_begin(graph, (question){&edges.follows, PERCH_SUM, 4 + is_odd});
    assert_int_not_equal(trial_forward(&run), PERCH_OK);
    assert_contains(test_error.message, "not making the same call");
    trial_end(&run);
    perch_graph_close(graph);
    perch_close(runtime);
}

TEST(ranks_that_open_or_call_differently_are_told_so)
{
    run_ranks(3, open_differently, NULL);
}

/* Rank 0 takes the last reply of an opening only when rank 1 has gone as far as it can. */
static struct {
    perch_group group;
    mailbox *mail;
    int replies_left;
    _Atomic bool *is_waiting; /* rank 1, in a collective */
} slow;

static bool has_given_up(mailbox *mail)
{
    pthread_mutex_lock(&mail->lock);
    const bool has_failed = mail->failure.status != PERCH_OK;
    pthread_mutex_unlock(&mail->lock);
    return has_failed;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
perch_status __real_cluster_await_whole(cluster *peers, call *asked, perch_error *err);
perch_status __wrap_cluster_await_whole(cluster *peers, call *asked, perch_error *err);
perch_status __wrap_cluster_await_whole(cluster *peers, call *asked, perch_error *err)
{
    if (slow.is_waiting && --slow.replies_left == 0)
        while (!*slow.is_waiting && !has_given_up(slow.mail))
            usleep(1000);
    return __real_cluster_await_whole(peers, asked, err);
}

/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static perch_status reduce_in_view(void *context, void *values, size_t count, perch_dtype dtype,
                                   perch_combine how, const perch_patience *patience,
                                   perch_error *err)
{
    *slow.is_waiting = true;
    const perch_status status =
        slow.group.all_reduce(context, values, count, dtype, how, patience, err);
    *slow.is_waiting = false;
    return status;
}

static void open_beside_a_quitter(const perch_group *group, void *is_waiting)
{
    slow.group = *group;
    slow.is_waiting = is_waiting;
    perch_group own = *group;
    own.all_reduce = group->rank == 1 ? reduce_in_view : group->all_reduce;
    perch_runtime *runtime = open_market(&own);
    slow.mail = &runtime->serving.mail;
    assert_ok(try_graph(runtime, OPTIONS(.division = PERCH_BY_NODES)));
    if (group->rank == 0)
        slow.replies_left = -slow.replies_left; /* as many as that one took */
    assert_ok(try_graph(runtime, OPTIONS(.division = PERCH_BY_NODES)));
    if (group->rank == 1)
        perch_abandon(runtime, "it has had enough");
    perch_close(runtime);
}

TEST(a_slow_rank_s_opening_does_not_hear_of_a_later_failure)
{
    run_ranks(2, open_beside_a_quitter, shared_by_ranks(sizeof(bool)));
}

static void aggregate_until_struck(const perch_group *group, void *context)
{
    perch_runtime *runtime = open_market(group);
    perch_graph *graph = open_graph(runtime, *(const perch_graph_options *)context);
    const question asked = {&edges.follows, PERCH_ATTENTION, 6, 2, 2};
    assert_answers(graph, asked);
    trial run = trial_begin(graph, asked);
    perch_status status = trial_forward(&run);
    if (group->rank == VICTIM)
        raise(SIGKILL);
    assert_fails(status == PERCH_OK ? trial_backward(&run) : status, PERCH_EPEER, "rank 2");
    assert_fails(trial_forward(&run), PERCH_EPEER, "rank 2");
    trial_end(&run);
    perch_graph_close(graph);
    perch_close(runtime);
}

TEST(a_rank_that_dies_is_named)
{
    perch_graph_options ways[] = {{.division = PERCH_BY_NODES, .prefetch = 1},
                                  {.division = PERCH_BY_COLUMNS}};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        rank_crew crew = start_ranks(3, aggregate_until_struck, &ways[i]);
        finish_ranks(&crew, VICTIM);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_that_open_or_call_differently_are_told_so),
        cmocka_unit_test(a_slow_rank_s_opening_does_not_hear_of_a_later_failure),
        cmocka_unit_test(a_rank_that_dies_is_named),
        cmocka_unit_test(bad_options_are_refused),
        cmocka_unit_test(bad_calls_are_refused_and_write_nothing),
        cmocka_unit_test(backward_needs_its_own_tape_and_all_of_its_arrays),
        cmocka_unit_test(a_bad_block_is_refused_and_leaves_no_edges),
    };
    return cmocka_run_group_tests(tests, make_edges, leave_scratch_folder);
}
