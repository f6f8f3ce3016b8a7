/* CUDA's GPUs against the machine's. */
#include "tests/gpu/standin_setup.h"

#include "base/file.h"
#include "placement/machine/readers/readers.h"
#include "runtime/tools/probe.h"
#include "tests/support/policies.h"

#include <cuda.h>

static const json_t *topo(void)
{
    char *text;
    assert_ok(perch_topo(NULL, NULL, &text, ERR));
    return parsed(text);
}

static void assert_cliques(const json_t *report, const char *expected)
{
    char *text = json_dumps(json_at(report, "cliques"), JSON_COMPACT);
    assert_string_equal(text, expected);
    free(text);
}

static void show_only(const char *visible)
{
    standin_reset();
    set_or_unset("CUDA_VISIBLE_DEVICES", visible);
}

/* The stand-in faults on any read of a peer that is not linked. */
TEST(no_plan_reads_across_cliques)
{
    const test_graph graph = random_graph(2, 300, 2000, 4);
    import_graph(&graph, "graph");
    const char *job = "dataset: graph, loader: {batch_size: 8, fanout: [3]}";
    const char *across = text_of(
        "policy: %s",
        policy_of("plan:shard(data.rows, machine.gpus) plan:shard(data.graph, machine.pinned)"));
    model_gpus(4, "0-3,1-2");
    assert_cliques(topo(), "[[0,3],[1,2]]");
    assert_as_on_the_cpu(job, across, NULL);
    assert_near(number_in(plan_of(text_of("{%s, %s}", job, across), NULL), "predicted.share.file"),
                0.5, 1e-9);
    model_gpus(3, "0-1,1-2");
    assert_cliques(topo(), "[[0,1],[2]]");
    assert_as_on_the_cpu(job, "policy: p2p_clique_replicate", NULL);
}

TEST(ordinals_follow_cuda_visible_devices)
{
    model_gpus(4, "0-3,1-2");
    const char *third = text_of("%s", text_in(topo(), "gpus.3.pci"));
    show_only("3,1");
    assert_string_equal(text_in(topo(), "gpus.0.pci"), third);
    assert_cliques(topo(), "[[0],[1]]");
    show_only("3,1,0");
    assert_cliques(topo(), "[[0,2],[1]]");
    assert_as_on_the_cpu("dataset: graph, loader: {batch_size: 8}", "policy: p2p_clique_replicate",
                         NULL);
    const json_t *one = plan_of("{dataset: graph, device: 'cuda:2'}", NULL);
    assert_true(json_array_size(json_at(one, "machine.gpus")) == 1 &&
                number_in(one, "machine.gpus.0.cuda") == 2);

    show_only("");
    assert_cliques(topo(), "[]");
    assert_string_equal(text_in(plan_of("dataset: graph", NULL), "pipeline.device"), "cpu");
}

TEST(one_visible_gpu_is_known_by_its_address_whether_named_by_number_or_uuid)
{
    model_gpus(2, NULL);
    const char *second = text_of("%s", text_in(topo(), "gpus.1.pci"));
    CUuuid uuid;
    assert_int_equal(cuDeviceGetUuid(&uuid, 1), CUDA_SUCCESS);
    const char *name = "GPU-";
    for (size_t i = 0; i < sizeof uuid.bytes; i++)
        name = text_of("%s%s%02x", name, i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "",
                       (unsigned char)uuid.bytes[i]);
    show_only(name);
    assert_string_equal(text_in(topo(), "gpus.0.pci"), second);
    show_only("0");
    assert_string_not_equal(text_in(topo(), "gpus.0.pci"), second);
    assert_cliques(topo(), "[[0]]");
}

/* Four GPUs, two to a NUMA node, as CUDA would offer those at `buses`. */
static const json_t *offered(const char *links, const char *buses, uint64_t peers)
{
    machine_spec *spec;
    doc_node root;
    gpu_survey usable = {.count = strlen(buses)};
    machine *host;
    for (size_t i = 0; i < usable.count; i++) {
        usable.gpus[i] = (gpu_facts){.ordinal = (int)i, .bytes = GIB, .peers = peers};
        snprintf(usable.gpus[i].pci, sizeof usable.gpus[i].pci, "00000000:0%c:00.0", buses[i]);
    }
    assert_ok(spec_create(&spec, ERR));
    const char *text =
        text_of("{numa: 2, gpus: {count: 4, numa: [0, 0, 1, 1], pci: ['0000:0a:00.0', "
                "'0000:0b:00.0', '0000:0c:00.0', '0000:0d:00.0']}, %s}",
                links);
    assert_ok(document_read(&spec->pool, write_text("host.yaml", text), &root, ERR));
    assert_ok(read_yaml(spec, &root, ERR));
    assert_ok(read_cuda(spec, &usable, ERR));
    assert_ok(machine_build(spec, &host, ERR));
    char *json;
    assert_ok(json_finish(machine_describe(host), &json, ERR));
    machine_free(host);
    spec_free(spec);
    return parsed(json);
}

TEST(an_ordinal_gets_the_links_and_numa_node_of_its_own_gpu)
{
    const json_t *report = offered("links: [{between: [gpu1, gpu3], lanes: 2}]", "DBA", UINT64_MAX);
    assert_true(number_in(report, "gpus.0.numa") == 1 && number_in(report, "gpus.1.numa") == 0);
    assert_cliques(report, "[[0,1],[2]]"); /* being allowed to read a peer makes no link */
}

TEST(a_link_that_cuda_will_not_read_over_is_left_out)
{
    const json_t *report = offered("links: [{between: [gpu1, gpu3], lanes: 2}]", "DBA", 0);
    assert_cliques(report, "[[0],[1],[2]]");
    assert_contains(text_in(report, "notes.0"), "refuses peer access");
    assert_cliques(offered("nvswitch: {lanes: 6}", "ABC", 3), "[[0,1],[2]]");
}

TEST(probing_the_cpus_leaves_the_gpus_alone)
{
    model_gpus(1, NULL);
    machine *host;
    assert_ok(machine_discover(NULL, &host, ERR));
    host->free_bytes = 0; /* for the smallest graph, and the fewest batches */
    host->cpu_count = 1;
    const uint64_t before = standin_take_inventory().allocation_calls;
    assert_ok(probe_cpus(host, NULL, ERR));
    assert_int_equal(standin_take_inventory().allocation_calls, before);
    machine_free(host);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_plan_reads_across_cliques),
        cmocka_unit_test(ordinals_follow_cuda_visible_devices),
        cmocka_unit_test(one_visible_gpu_is_known_by_its_address_whether_named_by_number_or_uuid),
        cmocka_unit_test(an_ordinal_gets_the_links_and_numa_node_of_its_own_gpu),
        cmocka_unit_test(a_link_that_cuda_will_not_read_over_is_left_out),
        cmocka_unit_test(probing_the_cpus_leaves_the_gpus_alone),
    };
    return run_tests_in_scratch(tests);
}
