/* The calls that describe a job, a dataset and a runtime in structs agree with the JSON reports. */
#include "tests/trainer/shop.h"

#include <inttypes.h>

static perch_job_info info_of(const perch_job *job)
{
    perch_job_info info = {sizeof info};
    assert_ok(perch_job_get_info(job, &info, ERR));
    return info;
}

TEST(a_job_gives_its_keys_and_says_which_were_not_given)
{
    perch_job *job = job_of("{}");
    perch_job_info info = info_of(job);
    assert_true(info.hops == 3 && info.negatives < 0 && info.hold_out_count == -1);
    assert_false(info.seed || info.threads || info.needs_gpu || info.expands_all || info.roots ||
                 info.links || info.link_labels || perch_job_hold_out_at(job, 0));
    assert_ok(perch_job_set(job, "loader.hold_out", "[]", ERR));
    assert_int_equal(info_of(job).hold_out_count, 0);
    perch_job_free(job);

    job =
        job_of("{seed: 18446744073709551615, threads: 3, device: 'cuda:1', loader: {fanout: {buys: "
               "[1, 2]}, "
               "expand: all, links: buys/train, negatives: 0, link_labels: w, hold_out: [a, b]}}");
    info = info_of(job);
    assert_true(info.seed == UINT64_MAX && info.needs_gpu && info.hops == 2 && info.expands_all);
    assert_true(info.negatives == 0 && info.hold_out_count == 2 && info.threads == 3);
    assert_string_equal(info.links, "buys/train");
    assert_string_equal(info.link_labels, "w");
    assert_string_equal(perch_job_hold_out_at(job, 1), "b");
    assert_null(perch_job_hold_out_at(job, 2));
    perch_job_free(job);
}

TEST(a_dataset_gives_its_types_in_the_order_of_its_report)
{
    const shop graph = make_shop(60);
    perch_dataset *dataset = wrap_shop(&graph);
    char *text;
    assert_ok(perch_dataset_describe(dataset, &text, ERR));
    const json_t *report = parsed(text);
    perch_dataset_info about = {sizeof about};
    assert_ok(perch_dataset_get_info(dataset, &about, ERR));
    assert_true(about.node_types == 3 && about.edge_types == 5 && about.parts == 1 && !about.path);
    perch_type_info type = {sizeof type};
    perch_type_info end = {sizeof end};
    for (int32_t i = 0; i < about.edge_types; i++) {
        const json_t *edges = json_at(report, text_of("edge_types.%d", i));
        assert_ok(perch_dataset_get_type(dataset, true, i, &type, ERR));
        assert_string_equal(type.name, json_text_at(edges, "type"));
        assert_int_equal(type.count, json_integer_at(edges, "count"));
        assert_ok(perch_dataset_get_type(dataset, false, type.from, &end, ERR));
        assert_string_equal(end.name, json_text_at(edges, "from"));
        assert_ok(perch_dataset_get_type(dataset, false, type.to, &end, ERR));
        assert_string_equal(end.name, json_text_at(edges, "to"));
        assert_true(end.count == graph.counts[type.to] && end.from == -1);
    }
    assert_fails(perch_dataset_get_type(dataset, false, 3, &type, ERR), PERCH_ERANGE,
                 "node type 3");
    assert_fails(perch_dataset_get_type(dataset, true, -1, &type, ERR), PERCH_ERANGE,
                 "edge type -1");
    perch_dataset_close(dataset);

    const test_graph plain = random_graph(1, 20, 40, 2);
    assert_ok(perch_dataset_open(import_graph(&plain, "plain"), &dataset, ERR));
    assert_ok(perch_dataset_get_info(dataset, &about, ERR));
    assert_ok(perch_dataset_describe(dataset, &text, ERR));
    report = parsed(text);
    assert_string_equal(about.path, json_text_at(report, "path"));
    assert_string_equal(text_of("%016" PRIx64, about.fingerprint),
                        json_text_at(report, "fingerprint"));
    perch_dataset_close(dataset);
}

TEST(a_runtime_gives_what_its_job_has_come_to)
{
    const shop graph = make_shop(60);
    perch_dataset *dataset = wrap_shop(&graph);
    perch_job *job = job_of("{threads: 2, device: cpu, budget: {host: 256MiB}, loader: {fanout: "
                            "{default: [3, 2], buys: [-1, 0]}, links: buys/train, time: time}}");
    perch_runtime *runtime;
    assert_ok(perch_open(job, dataset, NULL, &runtime, ERR));
    perch_runtime_info info = {sizeof info};
    assert_ok(perch_runtime_get_info(runtime, &info, ERR));
    assert_true(info.root_type == 0 && info.link_type == 0 && info.hops == 2);
    assert_memory_equal(info.fanout, ((const int32_t[]){-1, 0, 3, 2}), 4 * sizeof(int32_t));
    assert_true(info.directional && info.disjoint && info.timed && info.timed_links);
    assert_false(info.weighted || info.has_remote_rows || info.gpu_budget);
    assert_true(info.threads == 2 && info.hosts == 1 && info.host_budget == 256 * MIB);
    assert_in_range(info.host_budget_left, 1, info.host_budget);
    perch_close(runtime);
    perch_job_free(job);
    perch_dataset_close(dataset);
}

TEST(a_struct_may_grow_but_must_have_its_size)
{
    perch_job *job = job_of("seed: 7");
    struct {
        perch_job_info known;
        int64_t later;
    } grown = {{sizeof grown}, 1};
    assert_ok(perch_job_get_info(job, &grown.known, ERR));
    assert_true(grown.known.size == sizeof grown && grown.known.seed == 7 && grown.later == 0);
    perch_job_info older = {offsetof(perch_job_info, needs_gpu), .hops = -5};
    assert_ok(perch_job_get_info(job, &older, ERR));
    assert_true(older.seed == 7 && older.hops == -5);
    assert_fails(perch_job_get_info(job, &(perch_job_info){0}, ERR), PERCH_EINVAL, "out->size");
    assert_fails(perch_job_get_info(job, NULL, ERR), PERCH_EINVAL, "out");
    assert_fails(perch_job_get_info(NULL, &grown.known, ERR), PERCH_EINVAL, "job");
    assert_fails(perch_dataset_get_info(NULL, NULL, ERR), PERCH_EINVAL, "dataset");
    assert_fails(perch_dataset_get_type(NULL, false, 0, NULL, ERR), PERCH_EINVAL, "dataset");
    assert_fails(perch_runtime_get_info(NULL, NULL, ERR), PERCH_EINVAL, "runtime");
    assert_null(perch_job_hold_out_at(NULL, 0));
    perch_job_free(job);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_gives_its_keys_and_says_which_were_not_given),
        cmocka_unit_test(a_dataset_gives_its_types_in_the_order_of_its_report),
        cmocka_unit_test(a_runtime_gives_what_its_job_has_come_to),
        cmocka_unit_test(a_struct_may_grow_but_must_have_its_size),
    };
    return run_tests_in_scratch(tests);
}
