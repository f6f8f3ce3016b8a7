/* The batches that users have today: a digest for every kind of sampling. The promise tests compare
 * each way of making a batch with the reference, and these keep the reference itself from moving.
 * A new kind of sampling adds a line here. No line that is here may change. */
#include "tests/support/kinds.h"

#include "base/mix.h"

#include <inttypes.h>

typedef struct pinned_job {
    uint64_t digest; /* of every batch in two epochs */
    const char *loader;
} pinned_job;

typedef struct pinned_request {
    uint64_t digest;
    const char *loader;
    perch_sample_request request;
} pinned_request;

static const char *const kernel_settings[] = {"isa: reference, threads: 1, policy: host",
                                              "threads: 2"};

static perch_dataset *open_follows(void)
{
    perch_dataset *dataset;
    assert_ok(perch_dataset_open("follows", &dataset, ERR));
    return dataset;
}

/* Edges, and the same ones again under a name that does not say so. */
static perch_dataset *wrap_mirrored(void)
{
    const test_graph graph = random_graph(7, USERS, FOLLOWS, 2);
    int64_t *reversed = test_memory(2 * FOLLOWS, sizeof *reversed);
    for (int64_t i = 0; i < 2 * FOLLOWS; i++)
        reversed[i] = graph.index[(i + FOLLOWS) % (2 * FOLLOWS)];
    const perch_array index = matrix_of(PERCH_I64, reversed, 2, FOLLOWS);
    perch_dataset *dataset = wrap_graph(&graph);
    assert_ok(
        perch_dataset_add_edges(dataset, &(perch_relation){.type = "back"}, &index, false, ERR));
    return dataset;
}

static perch_runtime *open_loader_job(const char *loader, const char *settings,
                                      perch_dataset *dataset)
{
    return open_job(text_of("{seed: 9, loader: {batch_size: 128, %s}, %s}", loader, settings),
                    dataset);
}

static uint64_t digest_of_two_epochs(perch_runtime *runtime)
{
    perch_loader *loader;
    const perch_loader_options options = {sizeof options, .epochs = 2};
    assert_ok(perch_loader_open(runtime, &options, &loader, ERR));
    uint64_t digest = 0;
    for (;;) {
        perch_batch *batch;
        assert_ok(perch_loader_next(loader, &batch, ERR));
        if (!batch)
            break;
        digest = mix(digest, digest_of(batch));
        perch_batch_release(batch, NULL);
    }
    perch_loader_close(loader);
    return digest;
}

static bool differs(uint64_t found, uint64_t pinned, const char *loader, const char *settings)
{
    if (found != pinned)
        print_error("0x%016" PRIx64 " is not 0x%016" PRIx64 ": {%s} with %s\n", found, pinned,
                    loader, settings);
    return found != pinned;
}

/* Goes on after a difference, since which kinds have moved says much about why. */
static void check_jobs(const pinned_job *jobs, size_t count, perch_dataset *(*dataset)(void))
{
    size_t moved = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < COUNT_OF(kernel_settings); k++) {
            perch_runtime *runtime = open_loader_job(jobs[i].loader, kernel_settings[k], dataset());
            moved += differs(digest_of_two_epochs(runtime), jobs[i].digest, jobs[i].loader,
                             kernel_settings[k]);
            perch_close(runtime);
        }
    assert_int_equal(moved, 0);
    /* Two equal digests would mean that a key does nothing on this graph, and so is not pinned. */
    for (size_t i = 0; i < count; i++)
        for (size_t earlier = 0; earlier < i; earlier++)
            assert_int_not_equal(jobs[i].digest, jobs[earlier].digest);
}

TEST(uniform_draws)
{
    const pinned_job jobs[] = {
        {0xf56229a29e3e6647, "fanout: [4, 3]"},
        {0xf8b3cbcfd38ae3a5, "fanout: [40, 2]"},
        {0x459d81d7cd4c52aa, "fanout: [4, 3], replace: true"},
        {0x869f80893f60bc00, "fanout: [40, 2], replace: true"},
        {0xf0209dd7a3a5a287, "fanout: [-1, -1]"},
        {0x152de08ce11419c7, "fanout: [-1, 0, 2], expand: all"},
        {0x3c29d2287fad5809, "fanout: [4, 3], expand: all"},
        {0xe5882d1db270433f, "fanout: [4, 3], shuffle: false"},
        {0xc40ed6137c195b73, "fanout: [4, 3], roots: all"},
        {0xb6d6e5ee24a4fad1, "fanout: [4, 3], edge_ids: true"},
        {0x9dc1c9f828eb109b, "fanout: [4, 3], tables: [x, edge_weight]"},
    };
    check_jobs(jobs, COUNT_OF(jobs), open_follows);
}

TEST(subgraphs)
{
    const pinned_job jobs[] = {
        {0x9b29e0bde1db6f7c, "fanout: [4, 3], disjoint: true"},
        {0x8a158d494feab700, "fanout: [2, -1], disjoint: true"},
        {0x40c10d0915564de9, "fanout: [3, 2], subgraph: induced, edge_ids: true"},
        {0x1841e58b3860ba05, "fanout: [3, 2], subgraph: induced, disjoint: true"},
        {0x9a1d25ead3dd96e8, "fanout: [3, 2], subgraph: induced, weight: edge_weight"},
        {0x7c0977a874804786, "fanout: [3, 2], subgraph: bidirectional"},
        {0x3396373e24b648d8, "fanout: [3, 2], subgraph: bidirectional, disjoint: true"},
    };
    check_jobs(jobs, COUNT_OF(jobs), open_follows);
}

TEST(weighted_draws)
{
    const pinned_job jobs[] = {
        {0x9f142942d0272b30, "fanout: [4, 3], weight: edge_weight"},
        {0x137a1b1f138810c6, "fanout: [40], weight: edge_weight"},
        {0x2f6db8cd3589b138, "fanout: [4, 3], weight: edge_weight, replace: true"},
        {0x82745521a658336d, "fanout: [-1], weight: edge_weight"},
        {0x6f634b7df3ca10d2, "fanout: [4, 3], weight: edge_weight, time: edge_when, root_time: 60"},
        {0x9e8418f934a0ec71,
         "fanout: [4], weight: edge_weight, time: edge_when, root_time: 60, replace: true"},
    };
    check_jobs(jobs, COUNT_OF(jobs), open_follows);
}

#define BY_EDGE_TIME "roots: user/all, time: when, root_time: born, "
#define BY_NODE_TIME "roots: user/all, time: born, "

TEST(draws_in_time)
{
    const pinned_job jobs[] = {
        {0xbe10f1f5fbe70282, BY_EDGE_TIME "fanout: [3, 2]"},
        {0x52cc2be38153c797, BY_EDGE_TIME "fanout: [3, 2], replace: true"},
        {0x12d12286bae8ce1a, BY_EDGE_TIME "fanout: [-1]"},
        {0xb67d9c3906b0f19f, BY_EDGE_TIME "fanout: [3, 2], time_rule: until"},
        {0x4f6d1a5e5f0ac501, BY_EDGE_TIME "fanout: [3, 2], time_window: 30"},
        {0x172b0ef29ca8f276, BY_EDGE_TIME "fanout: [3, 2], time_strategy: last"},
        {0xb598b5f4a770bf29, BY_EDGE_TIME "fanout: [3, 2], time_strategy: last, replace: true"},
        {0xc59675ea83477960,
         BY_EDGE_TIME "fanout: [3, 2], time_strategy: last, weight: weight, replace: true"},
        {0x8d187626ca506319, BY_EDGE_TIME "fanout: [3, 2], subgraph: induced"},
        {0x7659bb8898cf8442, BY_NODE_TIME "fanout: [3, 2]"},
        {0xf8f033738fc244a1, BY_NODE_TIME "fanout: [3, 2], replace: true"},
        {0xa370cbecad8d60e6, BY_NODE_TIME "fanout: [3, 2], time_rule: until"},
        {0x977338caa0caaf61, BY_NODE_TIME "fanout: [3, 2], time_window: 30"},
        {0xe63098274c935d41, BY_NODE_TIME "fanout: [3, 2], time_strategy: last"},
        {0x835c297cf9133308, BY_NODE_TIME "fanout: [3, 2], root_time: 50"},
    };
    check_jobs(jobs, COUNT_OF(jobs), wrap_ratings);
}

TEST(typed_graphs)
{
    const pinned_job jobs[] = {
        {0x819ce882b37b4558, "roots: user/all, fanout: [3, 2]"},
        {0x1f418742b7c64979, "roots: item/all, fanout: [3, 2]"},
        {0x79769123bbce7851, "roots: user/all, fanout: {default: [3, 2], follows: [0, -1]}"},
        {0x3ff9967b51e0327d, "roots: user/all, fanout: [3, 2], replace: true, expand: all"},
        {0x8abca64764eb31be, "roots: user/all, fanout: [3, 2], tables: [item/x, rates/edge_attr]"},
        {0xaeecbe22447299c7, "roots: user/all, fanout: [3, 2], weight: weight"},
        {0x497d60f39ce9c86b, "roots: user/all, fanout: [3, 2], disjoint: true"},
        {0x71bb3cf095cc2c8e, "roots: user/all, fanout: [2, 2], subgraph: induced"},
        {0x82a5fc6381b52717, "roots: user/all, fanout: [2, 2], subgraph: bidirectional"},
    };
    check_jobs(jobs, COUNT_OF(jobs), wrap_ratings);
}

TEST(links_and_negatives)
{
    const pinned_job jobs[] = {
        {0x25e97cad9e1e18d7, "fanout: [3, 2], links: train"},
        {0xa6b22a6847946936, "fanout: [3, 2], links: all"},
        {0x7b7f06c5a8a96ef1, "fanout: [3, 2], links: train, exclude_links: false"},
        {0x7b1917fab75a02e4, "fanout: [3, 2], links: train, negatives: 1"},
        {0x544d76ef4ad3dca8, "fanout: [3, 2], links: valid, negatives: 1"},
        {0xa565c634a6daf7bb, "fanout: [3, 2], links: train, negatives: 0.3"},
        {0x360dbbfc75198e9c, "fanout: [3, 2], links: train, negatives: 1, strict_negatives: true"},
        {0x188c478d654701d7,
         "fanout: [3, 2], links: train, negatives: 1, link_labels: edge_weight"},
        {0x3487a142146702ab, "fanout: [3, 2], links: train, negatives: 1, disjoint: true"},
        {0x1a9b6c32c8edf0b3, "fanout: [3, 2], links: train, negatives: 1, subgraph: induced"},
        {0xebff8d2a8acb95d2, "fanout: [3, 2], links: train, negative_mode: triplet"},
        {0xd866d7f5937c0018, "fanout: [3, 2], links: train, negative_mode: triplet, negatives: 3"},
        {0x1680f02c75f6b90c,
         "fanout: [3, 2], links: train, negative_mode: triplet, strict_negatives: true"},
        {0xb1df0a2eecb6882c,
         "fanout: [3, 2], links: train, negative_mode: triplet, disjoint: true"},
    };
    check_jobs(jobs, COUNT_OF(jobs), open_follows);
}

#define OF_RATINGS "fanout: [3, 2], links: rates/train, negatives: 1"

TEST(typed_and_timed_links)
{
    const pinned_job jobs[] = {
        {0xee9d271a8ecf0fd9, OF_RATINGS},
        {0x607874cea858385c, OF_RATINGS ", strict_negatives: true"},
        {0x2b4e155ae3ed457e, OF_RATINGS ", negative_mode: triplet"},
        {0x6aabf4b858067faa, OF_RATINGS ", subgraph: bidirectional"},
        {0x8be0cf39abb19115, OF_RATINGS ", weight: weight"},
        {0x9836501d552a3923, OF_RATINGS ", time: when"},
        {0xdec66bf647960fc7, OF_RATINGS ", time: when, exclude_links: false"},
        {0xc98886fa6f8fa734, OF_RATINGS ", time: when, time_strategy: last"},
        {0x918d49909861bc45, OF_RATINGS ", time: born"},
        {0xc83ed68a8ad2e6db,
         OF_RATINGS ", time: born, negative_mode: triplet, strict_negatives: true"},
    };
    check_jobs(jobs, COUNT_OF(jobs), wrap_ratings);
}

TEST(held_out_links_and_their_mirrors)
{
    const pinned_job jobs[] = {
        {0x1d897babda3ca2c3, "fanout: [3, 2], links: edge/train"},
        {0x8441538a515c890f, "fanout: [3, 2], links: edge/train, mirrors: []"},
        {0x07af02a9a03a5349, "fanout: [3, 2], links: edge/train, hold_out: []"},
        {0xa94be26b9f7043b7, "fanout: [3, 2], links: edge/train, hold_out: [test]"},
        {0x22e99c11a3394574,
         "fanout: [3, 2], links: edge/train, subgraph: bidirectional, reverse_type: back"},
        {0x7607973cf9351273, "fanout: [3, 2]"},
        {0x0245cae2c2b67380, "fanout: [3, 2], hold_out: [edge/valid, edge/test]"},
    };
    check_jobs(jobs, COUNT_OF(jobs), wrap_mirrored);
}

TEST(single_requests)
{
    const int64_t *roots = IDS(0, 119, 0, 38);
    const int64_t *items = IDS(3, 1, 4, 15);
    const perch_array times = ID_VECTOR(90, 50, 20, 70);
    const pinned_request requests[] = {
        {0xd5d95ced1491bd51, "roots: user/all, fanout: [3, 2]", {.roots = roots, .root_count = 4}},
        {0xcb57e5ec85b72856,
         "roots: user/all, fanout: [3, 2]",
         {.roots = roots, .root_count = 4, .fanout = (int32_t[]){-1, 1, 5}, .hops = 3}},
        {0xec029a554c954998,
         BY_EDGE_TIME "fanout: [3, 2]",
         {.roots = roots, .root_count = 4, .times = &times}},
        {0xaf43d50d7f8372f0, OF_RATINGS, {.roots = roots, .root_count = 4, .destinations = items}},
        {0x63b416f3d45fcbca, OF_RATINGS, {.split = "test"}},
        {0xfce7d5f4eb63ab32, OF_RATINGS, {.split = "test", .first_link = 3, .link_count = 9}},
        {0x4d1ae2db0f153e89,
         OF_RATINGS,
         {.split = "test", .first_link = 3, .link_count = 9, .rivals = 20}},
        {0xd5015b5ce1085a09,
         OF_RATINGS ", time: when",
         {.split = "valid", .link_count = 9, .rivals = 20}},
    };
    size_t moved = 0;
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        for (size_t k = 0; k < COUNT_OF(kernel_settings); k++) {
            const pinned_request *pinned = &requests[i];
            perch_runtime *runtime =
                open_loader_job(pinned->loader, kernel_settings[k], wrap_ratings());
            perch_sample_request request = pinned->request;
            request.size = sizeof request;
            request.key = (perch_key){.seed = 9, .epoch = 2, .batch = 1};
            perch_batch *batch;
            assert_ok(perch_sample(runtime, &request, &batch, ERR));
            moved += differs(digest_of(batch), pinned->digest, pinned->loader, kernel_settings[k]);
            perch_batch_release(batch, NULL);
            perch_close(runtime);
        }
    assert_int_equal(moved, 0);
}

static void prepare(void)
{
    import_follows("follows");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(uniform_draws),         cmocka_unit_test(subgraphs),
        cmocka_unit_test(weighted_draws),        cmocka_unit_test(draws_in_time),
        cmocka_unit_test(typed_graphs),          cmocka_unit_test(links_and_negatives),
        cmocka_unit_test(typed_and_timed_links), cmocka_unit_test(held_out_links_and_their_mirrors),
        cmocka_unit_test(single_requests),
    };
    return run_tests_after(prepare, tests);
}
