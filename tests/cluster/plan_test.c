/* Plans for a described cluster, and whether real ranks do what they say. */
#include "tests/cluster/rig.h"

#include "placement/resources.h"
#include "tests/support/command.h"
#include "tests/support/policies.h"

enum { HOSTS = 3, BATCHES = 40 };

static int make_parts(void **state)
{
    const int status = enter_scratch_folder(state);
    generate_graph("whole", 6000, 60000, 32);
    perch_json("partition whole --parts 3 -o parts");
    write_text("plain.yaml", "{hosts: 3, cpus: 2, memory: 16GiB}");
    write_text("fast.yaml", "{extends: plain.yaml, nics: [{name: mlx5_0, bandwidth: 100Gb/s}]}");
    return status;
}

static const char *job_with(const char *policy, const char *cache, const char *way)
{
    return text_of("{dataset: parts, threads: 1, policy: %s, policy_options: {cache: %s}, "
                   "loader: {fanout: [5, 5], batch_size: 32, tables: [x]}, "
                   "cluster: {roots: local, route: %s}}",
                   policy, cache, way);
}

typedef struct forecast {
    const char *job;
    double remote_share[HOSTS];
    double network_bytes; /* per batch, the mean over hosts */
} forecast;

static void load_as_forecast(const perch_group *group, void *context)
{
    const forecast *planned = context;
    perch_runtime *runtime = open_on(group, planned->job, NULL);
    assert_ok(perch_all_reduce(runtime, &(double){0}, 1, PERCH_F64, PERCH_COMBINE_SUM, ERR));
    double sent = -number_in(report_of(runtime), "cluster.bytes_sent");
    assert_ok(perch_all_reduce(runtime, &(double){0}, 1, PERCH_F64, PERCH_COMBINE_SUM, ERR));
    perch_loader *loader;
    assert_ok(perch_loader_open(
        runtime, &(perch_loader_options){sizeof(perch_loader_options), .batches = BATCHES}, &loader,
        ERR));
    for (int i = 0; i < BATCHES; i++) {
        perch_batch *batch;
        assert_ok(perch_loader_next(loader, &batch, ERR));
        perch_batch_release(batch, NULL);
    }
    assert_near(number_in(report_of_loader(loader), "share.remote"),
                planned->remote_share[group->rank], 0.03);
    perch_loader_close(loader);
    assert_ok(perch_all_reduce(runtime, &(double){0}, 1, PERCH_F64, PERCH_COMBINE_SUM, ERR));
    sent += number_in(report_of(runtime), "cluster.bytes_sent");
    assert_ok(perch_all_reduce(runtime, &sent, 1, PERCH_F64, PERCH_COMBINE_SUM, ERR));
    assert_near(sent / (HOSTS * BATCHES) / planned->network_bytes, 1, 0.15);
    perch_close(runtime);
}

static double traffic_under(const char *policy, const char *cache)
{
    forecast planned = {job_with(policy, cache, "ucx")};
    const json_t *hosts = json_at(plan_of(planned.job, "plain.yaml"), "hosts");
    assert_int_equal(json_array_size(hosts), HOSTS);
    for (size_t i = 0; i < HOSTS; i++) {
        const json_t *host = json_array_get(hosts, i);
        assert_int_equal(number_in(host, "parts.0"), i);
        planned.remote_share[i] = number_in(host, "share.remote");
        planned.network_bytes += number_in(host, "network_bytes_per_batch") / HOSTS;
    }
    run_ranks(HOSTS, load_as_forecast, &planned);
    return planned.network_bytes;
}

TEST(ranks_send_what_the_plan_predicts_and_less_with_a_cache)
{
    const double uncached = traffic_under("partition_cache", "0");
    assert_true(traffic_under("partition_cache", "15%") < 0.7 * uncached);
    assert_true(traffic_under("auto", "15%") < 0.7 * uncached);
}

TEST(with_room_for_all_nothing_crosses_the_network)
{
    const json_t *report = plan_of("{dataset: parts}", "plain.yaml");
    assert_near(number_in(report, "predicted.network_bytes_per_batch"), 0, 0);
    assert_near(number_in(entry_named(json_at(report, "memories"), "name", "remote"), "used"), 0,
                0);
}

TEST(only_rows_that_their_owner_keeps_in_memory_are_planned_as_one_sided)
{
    const json_t *cost =
        json_at(plan_of(job_with("partition_cache", "0", "auto"), "fast.yaml"), "predicted");
    const double remote =
        number_in(cost, "share.remote") * number_in(cost, "feature_bytes_per_batch");
    assert_near(number_in(cost, "one_sided_bytes_per_batch") / remote, 1, 1e-6);

    const json_t *report = plan_of("{dataset: parts, policy: file}", "fast.yaml");
    assert_near(number_in(report, "predicted.one_sided_bytes_per_batch"), 0, 0);
    assert_contains(text_in(report, "reasons.1"), "part of x is not in its memory", "must request");
    report = plan_of(job_with("partition_cache", "0", "ucx"), "fast.yaml");
    assert_near(number_in(report, "predicted.one_sided_bytes_per_batch"), 0, 0);
    assert_fails(try_plan(job_with("auto", "0", "shm"),
                          (perch_plan_options){.machine = "fast.yaml"}, &report),
                 PERCH_EINVAL, "cluster.route is shm", "3 hosts");
}

TEST(a_policy_sees_each_host_s_own_rows_and_the_others)
{
    const char *policy = policy_of("local x = data.tables.x\n"
                                   "assert(x:owned():count() + x:remote():count() == x:count())\n"
                                   "assert(math.abs(x:owned():count() - 2000) < 100)\n"
                                   "plan:shard(x:remote(), machine.host)");
    const json_t *report = plan_of(
        text_of("{dataset: parts, policy: %s, loader: {tables: [x]}}", policy), "plain.yaml");
    assert_near(number_in(report, "predicted.share.host"), 2.0 / 3, 0.1);
    assert_near(number_in(report, "predicted.share.remote"), 0, 0);
}

TEST(the_text_and_the_page_show_every_host)
{
    const outcome shown = run_shell("perch plan parts --machine fast.yaml --set "
                                    "policy_options.cache=5% --html page.html && cat page.html");
    assert_int_equal(shown.status, 0);
    assert_contains(shown.out, "the slowest of 3", "remote x", "by RDMA", "<h2>Hosts</h2>",
                    "</i>remote x");
}

static const char *nearest_nic(const resources *place, size_t reader, size_t turn)
{
    size_t order[4];
    resources_nics_for(place, reader, turn, order);
    return place->host->nics[order[0]].name;
}

TEST(a_reader_takes_the_nearest_nic_and_equals_in_turn)
{
    machine *host;
    resources place;
    assert_ok(machine_read(
        write_text("nics.yaml",
                   "{cpus: 8, memory: 64GiB, numa: 2, switches: [{numa: 0}, {numa: 0}], links: [],"
                   " gpus: [{memory: 16GiB, switch: 1}, {memory: 16GiB, switch: 0}],"
                   " nics: [{name: a, switch: 0}, {name: b, switch: 1}, {name: c, numa: 1}, {name: "
                   "d, numa: 1}]}"),
        &host, ERR));
    assert_ok(resources_init(&place, host, &(resources_request){.use_gpus = true}, NULL, ERR));
    assert_string_equal(nearest_nic(&place, 0, 0), "b");
    assert_string_equal(nearest_nic(&place, 1, 1), "a");
    assert_string_equal(nearest_nic(&place, resources_host_memory(&place, 1), 0), "c");
    assert_string_equal(nearest_nic(&place, resources_host_memory(&place, 1), 1), "d");
    resources_free(&place);
    machine_free(host);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_send_what_the_plan_predicts_and_less_with_a_cache),
        cmocka_unit_test(with_room_for_all_nothing_crosses_the_network),
        cmocka_unit_test(only_rows_that_their_owner_keeps_in_memory_are_planned_as_one_sided),
        cmocka_unit_test(a_policy_sees_each_host_s_own_rows_and_the_others),
        cmocka_unit_test(the_text_and_the_page_show_every_host),
        cmocka_unit_test(a_reader_takes_the_nearest_nic_and_equals_in_turn),
    };
    return cmocka_run_group_tests(tests, make_parts, leave_scratch_folder);
}
