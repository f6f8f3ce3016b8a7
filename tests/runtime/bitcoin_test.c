/* Temporal links on a real graph, whose times are too fine for 32 bits. */
#include "tests/support/command.h"

enum { RATINGS = 35592 };

typedef struct sightings {
    int64_t links;
    int64_t edges;
    int64_t at_root_s_time;
} sightings;

static void look_at(const perch_batch *batch, const double *times, sightings *seen)
{
    const int64_t edges = perch_batch_array(batch, NULL, "e_id")->shape[0];
    const int64_t *index = ids_of(batch, "edge_index");
    const int64_t *groups = ids_of(batch, "batch");
    const int64_t *links = ids_of(batch, "input_id");
    const int64_t *ids = ids_of(batch, "e_id");
    for (int64_t i = 0; i < edges; i++) {
        const double of_root = times[links[groups[index[edges + i]]]];
        assert_true(groups[index[i]] == groups[index[edges + i]] && times[ids[i]] <= of_root);
        seen->at_root_s_time += times[ids[i]] == of_root;
    }
    seen->links += perch_batch_array(batch, NULL, "input_id")->shape[0];
    seen->edges += edges;
}

static sightings one_epoch(const char *keys)
{
    static int64_t ids[RATINGS];
    static double times[RATINGS];
    sightings seen = {0};
    perch_loader *loader;
    perch_runtime *runtime = open_job(
        text_of("{dataset: otc, loader: {links: all, time: time, negatives: 1, fanout: [10, 5], "
                "edge_ids: true, omit: [time], %s}}",
                keys),
        NULL);
    for (int64_t i = 0; i < RATINGS; i++)
        ids[i] = i;
    assert_ok(perch_gather(runtime, "time", ids, RATINGS, times, sizeof times, ERR));
    assert_near(times[0], 1289241911.72836, 1e-6);
    assert_ok(perch_loader_open(
        runtime, &(perch_loader_options){sizeof(perch_loader_options), .epochs = 1}, &loader, ERR));
    for (perch_batch *batch;; perch_batch_release(batch, NULL)) {
        assert_ok(perch_loader_next(loader, &batch, ERR));
        if (!batch)
            break;
        look_at(batch, times, &seen);
    }
    perch_loader_close(loader);
    perch_close(runtime);
    assert_int_equal(seen.links, RATINGS);
    assert_true(seen.edges > 1000000);
    return seen;
}

TEST(over_an_epoch_no_edge_is_as_late_as_its_root)
{
    const char *line =
        text_of("import --edges %s --time 4", shared_data("graphs/soc-sign-bitcoinotc.csv.gz"));
    assert_near(number_in(perch_json(text_of("%s --undirected -o otc", line)), "edges"),
                2 * RATINGS, 0);
    assert_int_equal(one_epoch("").at_root_s_time, 0);
    assert_int_equal(one_epoch("exclude_links: false, time_strategy: last").at_root_s_time, 0);
    assert_true(
        one_epoch("exclude_links: false, time_strategy: last, time_rule: until").at_root_s_time >=
        2 * RATINGS);
}

int main(void)
{
    SKIP_WITHOUT_SHARED_DATA();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(over_an_epoch_no_edge_is_as_late_as_its_root),
    };
    return run_tests_in_scratch(tests);
}
