/* Real machines' files, against values that were worked out independently of perch. */
#include "tests/placement/machine/helpers.h"

#include "base/names.h"

static json_int_t integer_in(const json_t *list, size_t index)
{
    return json_integer_value(json_array_get(list, index));
}

static void check_gpus(const machine *host, const json_t *report, const json_t *expected)
{
    assert_int_equal(host->gpu_count, json_integer_at(expected, "gpu_count"));
    for (size_t i = 0; i < host->gpu_count; i++) {
        const machine_gpu *gpu = &host->gpus[i];
        const json_t *described = json_array_get(json_object_get(report, "gpus"), i);
        assert_true(json_equal(json_object_get(described, "numa"),
                               json_array_get(json_object_get(expected, "gpu_numa"), i)));
        assert_string_equal(
            gpu->pci ? gpu->pci : text_of("GPU%zu", i),
            json_string_value(json_array_get(json_object_get(expected, "gpu_ids"), i)));
        const json_int_t kibibytes = integer_in(json_object_get(expected, "gpu_memory_kib"), i);
        assert_int_equal(gpu->bytes.origin, kibibytes ? ORIGIN_STATED : ORIGIN_ASSUMED);
        if (kibibytes)
            assert_near(gpu->bytes.value, (double)kibibytes * KIB, 0);
    }
}

/* The weight that the file gives a pair, directly or by way of switches; 0 for none. */
static json_int_t expected_weight(const json_t *expected, json_int_t a, json_int_t b)
{
    const json_t *links = json_object_get(expected, "links");
    for (size_t i = 0; i < json_array_size(links); i++) {
        const json_t *link = json_array_get(links, i);
        if (integer_in(link, 0) == a && integer_in(link, 1) == b)
            return integer_in(link, 2);
    }
    return integer_in(json_object_get(expected, "switch_links"), a);
}

static json_int_t weight_of(const machine *host, size_t a, size_t b, const json_t *expected)
{
    const route way = machine_route(host, host->gpus[a].component, host->gpus[b].component);
    const machine_link *link = &host->links[way.steps[0].link];
    if (link->kind == LINK_PCIE || host->components[link->ends[1]].kind == COMPONENT_NUMA)
        return 0;
    const bool xgmi = same_text(json_text_at(expected, "link_kind"), "xgmi");
    assert_int_equal(link->kind, xgmi ? LINK_XGMI : LINK_NVLINK);
    const bool in_lanes = same_text(json_text_at(expected, "link_unit"), "links");
    assert_int_equal(link->bandwidth.origin, in_lanes ? ORIGIN_ASSUMED : ORIGIN_STATED);
    return in_lanes ? link->lanes : (json_int_t)(way.bandwidth / 1e6);
}

static void check_links(const machine *host, const json_t *expected)
{
    for (size_t b = 0; b < host->gpu_count; b++)
        for (size_t a = 0; a < b; a++)
            assert_int_equal(weight_of(host, a, b, expected), expected_weight(expected, a, b));
}

/* The file lists every maximal clique. On these machines, the largest ones can cover the GPUs. */
static void check_cliques(const machine *host, const json_t *report, const json_t *expected)
{
    const json_t *maximal = json_object_get(expected, "cliques");
    size_t covered = 0;
    for (size_t i = 0; i < host->clique_count; i++) {
        const json_t *found = json_array_get(json_object_get(report, "cliques"), i);
        size_t matches = 0;
        for (size_t j = 0; j < json_array_size(maximal); j++) {
            matches += json_equal(found, json_array_get(maximal, j));
            assert_true(json_array_size(found) >= json_array_size(json_array_get(maximal, j)));
        }
        assert_int_equal(matches, 1);
        for (size_t j = 0; j < host->cliques[i].count; j++, covered++)
            assert_int_equal(host->gpus[host->cliques[i].gpus[j]].clique, i);
    }
    assert_int_equal(covered, host->gpu_count);
}

static machine *shared_machine(const char *name)
{
    return machine_at(shared_data(text_of("topologies/%s", name)));
}

static void check_file(const char *name, const json_t *expected)
{
    print_message("%s\n", name);
    machine *host = shared_machine(name);
    json_t *report = machine_describe(host);
    assert_string_equal(host->format, json_text_at(expected, "format"));
    assert_int_equal(host->nic_count, json_integer_at(expected, "nic_count"));
    assert_true(
        json_equal(json_object_get(report, "numa_nodes"), json_object_get(expected, "numa_nodes")));
    check_gpus(host, report, expected);
    check_links(host, expected);
    check_cliques(host, report, expected);
    assert_routes_are_sound(host);
    assert_round_trip(host);
    json_decref(report);
    machine_free(host);
}

TEST(every_file_gives_what_is_expected)
{
    json_t *files = json_load_file(shared_data("topologies/expected.json"), 0, NULL);
    assert_true(json_object_size(files) > 0);
    for (void *at = json_object_iter(files); at; at = json_object_iter_next(files, at))
        check_file(json_object_iter_key(at), json_object_iter_value(at));
    json_decref(files);
}

TEST(bridges_become_the_switches_that_devices_share)
{
    machine *host = shared_machine("hwloc/dgx2-v3.xml");
    assert_string_equal(path_between(host, "dram0", "gpu2"), "dram0 numa0 pcie0 pcie2 gpu2");
    assert_near(route_between(host, "dram0", "gpu2").bandwidth, 15.75e9, 0.01e9);
    assert_near(host->gpus[0].bytes.value, 32.0 * GIB, 0);
    machine_free(host);
}

TEST(nvlink_to_the_cpu_carries_host_memory)
{
    machine *host = shared_machine("hwloc/power8-p100.xml");
    assert_near(route_between(host, "dram1", "gpu2").bandwidth, 40e9, 0);
    machine_free(host);
}

TEST(gaps_are_noted)
{
    static const char *const cases[][2] = {
        {"hwloc/lassen-v100.xml", "No NVLink or XGMI links are stated"},
        {"hwloc/aws-p5-h100.xml", "A PCIe switch holds gpu0 to 15.75 GB/s"},
        {"nccl/aws-g5.xml", "without a class"},
        {"nccl/azure-ncv4.xml", "lead to no other GPU"},
        {"nvidia-smi/dgx1-v100.txt", "No NUMA node is mentioned"},
        {"nvidia-smi/a100-nvswitch.txt", "NVSwitches are assumed"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        machine *host = shared_machine(cases[i][0]);
        assert_true(has_note(host, cases[i][1]));
        machine_free(host);
    }
}

int main(void)
{
    SKIP_WITHOUT_SHARED_DATA();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_file_gives_what_is_expected),
        cmocka_unit_test(bridges_become_the_switches_that_devices_share),
        cmocka_unit_test(nvlink_to_the_cpu_carries_host_memory),
        cmocka_unit_test(gaps_are_noted),
    };
    return run_tests_in_scratch(tests);
}
