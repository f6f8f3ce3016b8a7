/* Requests that carry the run's token but make no sense are refused, and the rank serves on. */
#include "tests/cluster/rig.h"

#include "base/mix.h"
#include "runtime/cluster/wire.h"
#include "runtime/session/session.h"
#include "tests/support/kinds.h"

enum { NODES = 600, LISTS = 0, TABLE = 1, REPLY_BYTES = 1 << 20, RANDOM_REQUESTS = 4000 };

static test_graph graph;

typedef struct message {
    request_header header;
    int64_t words[12];
} message;

static perch_status ask(perch_runtime *runtime, const message *sent, size_t bytes)
{
    static _Alignas(8) char reply[REPLY_BYTES];
    call asked = {1, sent, bytes, reply, sizeof reply};
    exchange_start(runtime->peers.requests, &asked);
    return exchange_await(runtime->peers.requests, &asked, ERR);
}

static perch_status ask_for(perch_runtime *runtime, message sent, size_t words)
{
    return ask(runtime, &sent, sizeof sent.header + words * sizeof(int64_t));
}

static int64_t node_of(size_t part_index)
{
    int64_t node = 0;
    while (scattered_owner(0, node, 2) != part_index)
        node++;
    return node;
}

static void ask_for_bad_ids(perch_runtime *runtime)
{
    const uint16_t key = dist_array_of(&runtime->data, TABLE)->key;
    const int64_t bad[] = {-1, NODES, INT64_MAX, INT64_MIN, node_of(0)};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        assert_fails(ask_for(runtime, (message){{REQUEST_ROWS, TABLE, 2}, {node_of(1), bad[i]}}, 2),
                     PERCH_ERANGE, "rank 1", "not here");
        assert_fails(ask_for(runtime, (message){{REQUEST_DRAW, LISTS, 1, 0, 2}, {bad[i]}}, 1),
                     PERCH_ERANGE, "not here");
        assert_fails(ask_for(runtime, (message){{REQUEST_READ, key, 1}, {bad[i], 0, 1}}, 3),
                     PERCH_ERANGE, "not here");
    }
    const int64_t runs[][2] = {{1, 1}, {0, 2}, {-1, 1}, {0, 0}, {INT64_MAX, INT64_MAX}};
    for (size_t i = 0; i < COUNT_OF(runs); i++)
        assert_fails(
            ask_for(runtime,
                    (message){{REQUEST_READ, key, 1}, {node_of(1), runs[i][0], runs[i][1]}}, 3),
            PERCH_ERANGE, "not here");
    assert_ok(ask_for(runtime, (message){{REQUEST_READ, key, 1}, {node_of(1), 0, 1}}, 3));
}

static void ask_with_bad_headers(perch_runtime *runtime)
{
    const request_header bad[] = {
        {0, TABLE, 1},
        {REQUEST_OFFERED + 1, TABLE, 1},
        {REQUEST_OFFERED, 0, 1},
        {REQUEST_ROWS, LISTS, 1},
        {REQUEST_DRAW, TABLE, 1},
        {REQUEST_ROWS, UINT16_MAX, 1},
        {REQUEST_READ, UINT16_MAX, 1},
        {REQUEST_ROWS, TABLE, 0},
        {REQUEST_ROWS, TABLE, -1},
        {REQUEST_ROWS, TABLE, 2},
        {REQUEST_DRAW, LISTS, INT32_MAX},
    };
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_fails(ask_for(runtime, (message){bad[i], {node_of(1)}}, 1), PERCH_EFORMAT,
                     "malformed");
    const message good = {{REQUEST_ROWS, TABLE, 1}, {node_of(1)}};
    assert_fails(ask(runtime, &good, sizeof good.header - 1), PERCH_EFORMAT, "malformed");
    assert_fails(ask_for(runtime, (message){{REQUEST_DRAW, LISTS, 1, 0, -2}, {node_of(1)}}, 1),
                 PERCH_ERANGE, "fanout");
    assert_fails(
        ask_for(runtime, (message){{REQUEST_DRAW, LISTS, 1, 0, INT32_MAX}, {node_of(1)}}, 1),
        PERCH_ERANGE, "too much");
    assert_ok(ask_for(runtime, good, 1));
}

static void send_nonsense(const perch_group *group, void *context)
{
    (void)context;
    perch_runtime *runtime = open_on(
        group, "{dataset: parts, policy: host, cluster: {route: ucx}, loader: {replace: true}}",
        NULL);
    if (group->rank == 0) {
        ask_for_bad_ids(runtime);
        ask_with_bad_headers(runtime);
    }
    assert_ok(gather_all(runtime, &graph));
    perch_close(runtime);
}

TEST(each_field_of_a_request_is_checked)
{
    graph = random_graph(3, NODES, 20000, 4);
    scatter(wrap_graph(&graph), 2, "parts");
    run_ranks(2, send_nonsense, NULL);
}

/* Mostly small, so that requests get past the first checks. */
static int64_t plausible(uint64_t *state, int64_t below)
{
    const uint64_t bits = mix(++*state, 1);
    if (bits % 16 == 0)
        return (int64_t)mix(bits, 2) >> (bits >> 8) % 64;
    return (int64_t)((bits >> 8) % (uint64_t)below);
}

static void send_at_random(const perch_group *group, void *context)
{
    perch_runtime *runtime = open_on(
        group, text_of("{dataset: ratings, policy: host, loader: {%s}}", (const char *)context),
        NULL);
    uint64_t state = 0;
    int answered = 0;
    for (int i = 0; group->rank == 0 && i < RANDOM_REQUESTS; i++) {
        message sent = {{(uint16_t)(1 + plausible(&state, 3)), (uint16_t)plausible(&state, 8),
                         (int32_t)(1 + plausible(&state, 2)), mix(state, 3),
                         plausible(&state, 6) % 1000 - 1}};
        for (size_t k = 0; k < COUNT_OF(sent.words); k++)
            sent.words[k] = plausible(&state, i % 2 ? ITEMS : 3);
        const size_t words = (uint32_t)sent.header.count * (1 + mix(state, 4) % 4);
        const perch_status status = ask_for(runtime, sent, MIN(words, COUNT_OF(sent.words)));
        assert_int_not_equal(status, PERCH_EPEER);
        answered += status == PERCH_OK;
    }
    assert_true(group->rank > 0 || (answered > 20 && answered < RANDOM_REQUESTS / 2));
    uint64_t digest;
    take_digests(runtime, (perch_loader_options){.batches = 1}, &digest);
    perch_close(runtime);
}

TEST(random_requests_harm_no_kind_of_sampling)
{
    const char *const kinds[] = {
        "roots: user/all, batch_size: 8, disjoint: true, edge_ids: true",
        "roots: user/all, batch_size: 8, time: born, time_window: 60",
        "roots: user/all, batch_size: 8, weight: weight, time: when, root_time: 70",
    };
    scatter(wrap_ratings(), 2, "ratings");
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        run_ranks(2, send_at_random, (void *)kinds[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_field_of_a_request_is_checked),
        cmocka_unit_test(random_requests_harm_no_kind_of_sampling),
    };
    return run_tests_in_scratch(tests);
}
